import struct
import zlib

import cv2
import numpy as np
import pytest
from numbered import numbered
from PIL import ExifTags, Image

from reelfind.errors import InputError, MediaError
from reelfind.media.pictures import read_picture, read_sample
from reelfind.media.reader import frame_at, probe
from reelfind.types import Box, Sample, Source

RGB = cv2.GaussianBlur(numbered(5), (0, 0), 2)
GREY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
THING = np.zeros(GREY.shape, bool)
THING[16:64, 32:96] = True


def assert_close(rgb, expected):
    assert rgb.dtype == np.uint8 and rgb.shape == RGB.shape
    assert np.abs(rgb.astype(int) - np.atleast_3d(expected)).mean() < 3


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("cmyk.jpg", Image.fromarray(RGB).convert("CMYK"), RGB),
        ("palette.png", Image.fromarray(RGB).quantize(256), RGB),
        ("grey.jpg", Image.fromarray(GREY), GREY),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257), GREY),
        ("float.tif", Image.fromarray(GREY.astype(np.float32) / 255), GREY),
        ("a.webp", Image.fromarray(RGB), RGB),
        ("a.heic", Image.fromarray(RGB), RGB),
    ],
)
def test_ways_to_save(tmp_path, name, image, expected):
    image.save(tmp_path / name)
    assert_close(read_picture(tmp_path / name)[0], expected)
    assert_close(frame_at(source := Source(tmp_path / name), probe(source), 0).rgb(), expected)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_exif_turns_the_picture(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / name, exif=exif)
    assert_close(read_picture(tmp_path / name)[0], RGB)
    with Image.open(tmp_path / name) as image:
        assert_close(read_picture(image)[0], RGB)
    info = probe(Source(tmp_path / name))
    assert (info.width, info.height) == (160, 96)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (RGB / 255, RGB),
        (RGB.astype(np.float32), RGB),
        (RGB.astype(np.int64), RGB),
        (RGB.astype(np.uint16) * 257, RGB),
        (RGB.transpose(2, 0, 1)[None] / 255, RGB),
        (RGB[..., ::-1], RGB[..., ::-1]),
        (GREY, GREY),
        (GREY[..., None], GREY),
        (THING, THING * 255),
    ],
)
def test_arrays(array, expected):
    assert_close(read_sample(Sample(array)).rgb, expected)


@pytest.mark.parametrize(
    "mask",
    [
        THING,
        THING.astype(np.uint8),
        THING * 255,
        THING * 0.9 + 0.05,
        np.dstack([np.zeros_like(RGB), THING.astype(np.uint8) * 255]),
        (THING[..., None] * [128, 0, 0]).astype(np.uint8),
        THING[::2, ::2],
    ],
    ids=["bool", "ones", "white", "soft", "alpha", "coloured", "half size"],
)
def test_masks(mask):
    assert np.array_equal(read_sample(Sample(RGB, mask=mask)).mask, THING)


def test_transparency_and_box_both_limit_the_mask():
    marked = read_sample(Sample(np.dstack([RGB, THING.astype(np.uint8) * 255]), Box(64, -10, 500, 500)))
    assert marked.mask.sum() == marked.mask[16:64, 64:96].size


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (Sample(RGB, mask=THING.T), "mask is 96x160, but the example picture is 160x96"),
        (Sample(RGB, mask=THING & False), "leaves nothing"),
        (Sample(RGB, mask="no mask.png"), "Cannot read no mask.png"),
        (Sample(RGB, Box(200, 0, 10, 10)), "outside the example picture, which is 160x96"),
        (Sample(RGB, Box(5, 5, -3, 10)), "above 0"),
        (Sample(RGB, Box(5, float("nan"), 3, 10)), "above 0"),
        (Sample(RGB, Box(0.1, 0.1, 0.8, 0.8)), "in pixels"),
        (Sample(np.zeros((9, 9, 4), np.uint8)), "transparent"),
        (Sample(np.zeros(9)), "is not a picture"),
        (Sample(np.zeros((0, 9, 3), np.uint8)), "is not a picture"),
        (Sample(RGB / 50 - 2), "values run from"),
        (Sample(RGB * np.nan), "values run from"),
    ],
)
def test_wrong_samples(sample, message):
    with pytest.raises(InputError, match=message):
        read_sample(sample)


def test_a_transparent_still_hides_what_is_under_it(tmp_path):
    Image.fromarray(np.dstack([RGB, THING.astype(np.uint8) * 255])).save(tmp_path / "a.png")
    rgb = frame_at(source := Source(tmp_path / "a.png"), probe(source), 0).rgb()
    assert np.array_equal(rgb[THING], RGB[THING]) and (rgb[~THING] == 255).all()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 60_000])
def test_huge_picture_is_refused_from_its_header(tmp_path, side):
    Image.fromarray(RGB).save(path := tmp_path / "a.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">2I", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(MediaError, match="over the limit of 120 million pixels"):
        probe(Source(path))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.heic"])
def test_truncated_picture_is_refused(tmp_path, name):
    Image.fromarray(RGB).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(MediaError, match="damaged"):
        frame_at(Source(path), probe(Source(path)), 0)
