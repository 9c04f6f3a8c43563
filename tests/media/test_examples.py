"""What people give as the example: drawings, HDR photographs and frames of videos."""

import base64
import gzip
import io
import pickle
import struct
import zlib

import av
import numpy as np
import pillow_heif
import pytest
from footage import texture
from numbered import numbered, write
from PIL import Image
from typer.testing import CliRunner

from reelfind import Library
from reelfind.cli.find import commands
from reelfind.errors import InputError
from reelfind.media.pictures import FORMATS, read_picture, read_sample
from reelfind.media.reader import frame_at, probe
from reelfind.types import Sample, Source

SHAPES = '<rect width="10" height="10" fill="#f00"/><rect x="20" width="10" height="10" fill="#00f"/>'


def svg(content=SHAPES, size='viewBox="0 0 30 10"'):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:l="http://www.w3.org/1999/xlink"'
    return f"<svg {spaces} {size}>{content}</svg>"


def sample_of(data, **options):
    return read_sample(Sample(Image.open(io.BytesIO(data), formats=FORMATS), **options))


@pytest.mark.parametrize(
    "data",
    [
        svg().encode(),
        gzip.compress(svg().encode()),
        svg().encode("utf-8-sig"),
        svg().encode("utf-16"),
        f'<svg viewBox="0 0 30 10">{SHAPES}</svg>'.encode(),
        b'<?xml version="1.0"?><!DOCTYPE svg [<!ENTITY red "#f00">]>'
        + svg().replace("#f00", "&red;").encode(),
    ],
    ids=["plain", "compressed", "marked", "utf-16", "no namespace", "entities"],
)
def test_a_drawing_is_sharp_from_a_file_or_from_bytes(tmp_path, data):
    (path := tmp_path / "logo.svg").write_bytes(data)
    for marked in (read_sample(Sample(path)), sample_of(data)):
        assert marked.rgb.shape[1] == 1024 and marked.rgb[100, [100, 900]].tolist() == [
            [255, 0, 0],
            [0, 0, 255],
        ]
        assert marked.mask[100, [100, 500, 900]].tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("size", "width"),
    [
        ("", 30),
        ('width="300" height="100"', 300),
        ('height="0.5in"', 144),
        ('width="100%" height="100%"', 30),
    ],
)
def test_a_drawings_box_is_in_its_own_pixels(tmp_path, size, width):
    (path := tmp_path / "logo.svg").write_text(svg(size=f'viewBox="0 0 30 10" {size}'))
    assert read_picture(path)[0].shape == (width / 3, width, 3)
    marked = read_sample(Sample(path, (width / 2, 0, width / 2, width)))
    assert marked.rgb[marked.mask].mean(axis=0) == pytest.approx((0, 0, 255), abs=1)
    assert marked.mask.mean() == pytest.approx(1 / 3, abs=0.01)


def test_a_saved_search_keeps_its_drawing(tmp_path):
    corners = np.random.default_rng(0).integers(0, 24, (40, 3, 2))
    shapes = [
        f'<polygon points="{str(it.ravel())[1:-1]}" fill="#{n % 10}{n * 7 % 10}f"/>'
        for n, it in enumerate(corners)
    ]
    (logo := tmp_path / "logo.svg").write_text(svg("".join(shapes), 'width="24" height="24"'))
    drawing = pickle.loads(pickle.dumps(Image.open(logo)))
    scene, small = Image.fromarray(texture(0, (640, 400))), drawing.sharp.resize((300, 300))
    scene.save(tmp_path / "without.png")
    scene.paste(small, (200, 50), small)
    scene.save(tmp_path / "with.png")
    library = Library(tmp_path / "library")
    library.add(tmp_path.glob("*.png"), channels="keypoints", jobs=1)
    library.find(logo, save="logo")
    logo.unlink()
    assert [hit.file.stem for hit in library.saved.run("logo") if hit.verdict == "match"] == ["with"]


def test_a_drawings_text_shows_without_its_font():
    assert (
        sample_of(svg('<text y="9" font-size="9" font-family="Absent">Reel</text>').encode()).mask.mean()
        > 0.05
    )


def test_a_drawing_opens_no_other_file(tmp_path):
    Image.new("RGB", (4, 4), "lime").save(other := tmp_path / "other.png")

    def image(target):
        return f'<image l:href="{target}" width="30" height="10" preserveAspectRatio="none"/>'

    def embedded(kind, data):
        return image(f"data:image/{kind};base64,{base64.b64encode(data).decode()}")

    assert sample_of(svg(embedded("png", other.read_bytes())).encode()).rgb[100, 500].tolist() == [0, 255, 0]
    nested = svg(SHAPES + embedded("svg+xml", svg(image(other)).encode()))
    assert not sample_of(nested.encode()).mask[100, 500]
    (path := tmp_path / "logo.svg").write_text(svg(image(other)))
    with pytest.raises(InputError, match=r"logo\.svg: it links to .*Embed"):
        read_sample(Sample(path))


@pytest.mark.parametrize(
    "text", [svg()[:-9], svg(""), "<html><svg/></html>", svg(size='width="0" height="0"')]
)
def test_a_bad_drawing_is_named(tmp_path, text):
    (path := tmp_path / "logo.svg").write_text(text)
    with pytest.raises(InputError, match=r"logo\.svg: not a picture"):
        read_sample(Sample(path))


@pytest.mark.parametrize(("transfer", "white"), [(16, 148), (18, 191)], ids=["PQ", "HLG"])
@pytest.mark.parametrize("suffix", [".hif", ".avif", ".png"])
def test_white_in_an_hdr_photograph_is_as_light_as_in_video(tmp_path, suffix, transfer, white):
    picture, path = Image.new("RGB", (64, 64), (white,) * 3), tmp_path / f"a{suffix}"
    if suffix == ".hif":
        tags = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
        pillow_heif.from_pillow(picture).save(path, save_nclx_profile=True, full_range_flag=1, **tags)
    else:
        picture.save(path)
        data = bytearray(path.read_bytes())
        if suffix == ".avif":
            struct.pack_into(">HH", data, data.index(b"colrnclx") + 8, 9, transfer)
        else:
            chunk = b"cICP" + bytes([9, transfer, 0, 1])
            data[33:33] = struct.pack(">I8sI", 4, chunk, zlib.crc32(chunk))
        path.write_bytes(data)
    stored = Image.open(io.BytesIO(path.read_bytes()), formats=FORMATS)
    still = frame_at(Source(path), probe(Source(path)), 0).rgb()
    for rgb in (still, read_picture(path)[0], read_picture(stored)[0], read_picture(stored)[0]):
        assert rgb[32, 32] == pytest.approx([241] * 3, abs=3)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(
    ("size", "yuv"),
    [((1280, 720), (73, 115, 202)), ((720, 1280), (73, 115, 202)), ((720, 576), (86, 107, 202))],
    ids=["HD", "upright HD", "SD"],
)
def test_untagged_video_has_the_colours_that_players_give_it(tmp_path, size, yuv, interlaced):
    """The values are (200, 30, 40) by the formulas of BT.709, and of BT.601."""
    frame = av.VideoFrame(*size, "yuv420p")
    for plane, value in zip(frame.planes, yuv, strict=True):
        plane.update(bytes([value]) * plane.buffer_size)
    source = Source(write(tmp_path / "a.mp4", [frame], **{"x264-params": "tff=1"} if interlaced else {}))
    assert frame_at(source, probe(source), 0).rgb()[9, 9] == pytest.approx((200, 30, 40), abs=3)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    left, right, other = (texture(seed, (240, 240)) for seed in range(3))
    write(
        folder / "query.mp4",
        [numbered(0).repeat(3, 0).repeat(3, 1)[:240]] * 25 + [np.hstack([left, right])] * 25,
    )
    for name, picture in (("left", left), ("right", right), ("other", other)):
        Image.fromarray(picture).save(folder / f"{name}.png")
    library = Library(folder / "library")
    library.add(folder.glob("*.png"), channels="keypoints", jobs=1)
    return library, folder / "query.mp4"


def test_a_frame_of_a_video_is_the_example(scenes):
    library, video = scenes
    found = library.find(video, at=1.5, box=(240, 0, 240, 240), save="frame")
    assert [(hit.query, hit.file.stem) for hit in found if hit.verdict == "match"] == [("query", "right")]
    arguments = [str(video), "--at", "0:01.5", "--box", "0,0,240,240", "--format", "csv"]
    rows = CliRunner().invoke(commands, [*arguments, "--library", str(library.path)]).stdout.splitlines()
    assert [("left.png" in row) for row in rows if ",match," in row] == [True]
    with pytest.raises(InputError, match="which the search reads"):
        library.export(found, video, "csv")


def test_a_frame_of_joined_parts_is_on_the_clock_of_their_hits(tmp_path):
    parts = [write(tmp_path / f"GH0{n}0042.MP4", [texture(n, (240, 240))] * 25) for n in (1, 2)]
    library = Library(tmp_path / "library")
    library.add(parts, join_parts=True, channels="keypoints", jobs=1)
    best = library.find(parts[0], at=1.5)[0]
    assert (best.start, best.end) == pytest.approx((1, 2), abs=0.05)


def test_a_video_needs_a_time_that_it_has(scenes):
    library, video = scenes
    for picture, at, message in (
        (video, None, "is a video. Give --at TIME"),
        (video, 2, "lasts 2.00 s, so it has no frame at 2 s"),
        (video, float("nan"), "no frame"),
        (video, [1, 1.5], "more times than videos"),
        (video, "soon", "time in seconds"),
        (video.with_name("left.png"), 1, "is a still picture"),
        (video.with_name("absent.mp4"), 1, "absent.mp4: No such file"),
    ):
        with pytest.raises(InputError, match=message):
            library.find(picture, at=at)
