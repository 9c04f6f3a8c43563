import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from reelfind.channels.models.ocr import read_text
from reelfind.media.fonts import font_folder


def lettered(text, size=30, angle=0):
    picture = Image.new("RGB", (480, 270), (30, 60, 110))
    font = ImageFont.truetype(font_folder() / "DejaVuSans.ttf", size)
    ImageDraw.Draw(picture).text((240, 135), text, "white", font, "mm")
    return np.asarray(picture.rotate(angle, Image.Resampling.BICUBIC, fillcolor=(30, 60, 110)))


@pytest.mark.parametrize(("size", "angle"), [(30, 0), (14, 0), (56, 0), (30, 20), (30, -20), (24, -90)])
def test_a_line_is_read_at_any_size_and_slant(size, angle):
    (line,) = read_text(lettered("Café Müller 1984", size, angle))
    assert line.text == "Café Müller 1984"
    box = line.box()
    assert (box.x + box.width / 2, box.y + box.height / 2) == pytest.approx((0.5, 0.5), abs=0.03)


def test_a_word_has_a_box_of_its_own():
    (line,) = read_text(lettered("HARBOUR HARBOUR"))
    first, second = line.box(0, 7), line.box(8)
    assert first.x + first.width == pytest.approx(0.49, abs=0.03)
    assert second.x == pytest.approx(0.51, abs=0.03)


def test_a_picture_without_text_has_no_lines():
    noise = np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8)
    assert read_text(noise) == read_text(np.zeros((1, 1, 3), np.uint8)) == []
