"""Pictures: however a frame is stored, it looks as a player shows it."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from numbered import SIZE, numbered, write

from reelfind.media import pixels
from reelfind.media.reader import frame_at, probe, read_frames
from reelfind.types import Source

PICTURE = cv2.GaussianBlur(numbered(0b10011), (0, 0), 1.5)


def first_frame(path):
    return frame_at(Source(path), probe(Source(path)), 0)


def assert_shows(path, picture=PICTURE, error=3):
    frame = first_frame(path)
    assert (frame.width, frame.height) == SIZE
    assert np.abs(frame.rgb().astype(int) - picture).mean() < error
    assert np.abs(frame.grey(SIZE).astype(int) - cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)).mean() < error
    small = (SIZE[0] // 4, SIZE[1] // 4)
    expected = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), small, interpolation=cv2.INTER_AREA)
    assert np.abs(frame.grey(small).astype(int) - expected).mean() < error


def with_matrix(path, a, b, c, d):
    data = path.read_bytes()
    at = data.rindex(b"tkhd") + 44
    path.write_bytes(data[:at] + struct.pack(">5i", a << 16, b << 16, 0, c << 16, d << 16) + data[at + 20 :])
    return path


@pytest.mark.parametrize(
    ("matrix", "stored"),
    [
        ((0, 1, -1, 0), np.rot90(PICTURE, 1)),
        ((-1, 0, 0, -1), np.rot90(PICTURE, 2)),
        ((0, -1, 1, 0), np.rot90(PICTURE, 3)),
        ((-1, 0, 0, 1), PICTURE[:, ::-1]),
        ((1, 0, 0, -1), PICTURE[::-1]),
        ((0, 1, 1, 0), PICTURE.transpose(1, 0, 2)),
        ((0, -1, -1, 0), PICTURE[::-1, ::-1].transpose(1, 0, 2)),
    ],
)
def test_turned_and_mirrored(tmp_path, matrix, stored):
    assert_shows(with_matrix(write(tmp_path / "a.mp4", [np.ascontiguousarray(stored)]), *matrix))


@pytest.mark.parametrize("turned", [False, True])
def test_pixels_that_are_not_square(tmp_path, turned):
    def wide(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    stored = cv2.resize(np.rot90(PICTURE, turned), None, fx=3 / 4, fy=1)
    path = write(tmp_path / "a.mp4", [stored], prepare=wide)
    assert_shows(with_matrix(path, 0, 1, -1, 0) if turned else path)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.mkv", "ffv1", "yuv420p10le"),
        ("a.mkv", "ffv1", "yuv444p16le"),
        ("a.mkv", "ffv1", "bgr0"),
        ("a.mov", "prores", "yuv422p10le"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.avi", "rawvideo", "uyvy422"),
        ("a.avi", "rawvideo", "bgr24"),
        ("a.nut", "rawvideo", "nv12"),
    ],
)
def test_pixel_formats(tmp_path, name, codec, pix_fmt):
    assert_shows(write(tmp_path / name, [PICTURE], codec, pix_fmt=pix_fmt))


def test_odd_size(tmp_path):
    frame = first_frame(write(tmp_path / "a.avi", [PICTURE[:95, :159].copy()], "mjpeg", pix_fmt="yuvj420p"))
    assert frame.rgb().shape == (95, 159, 3)
    assert np.abs(frame.rgb().astype(int) - PICTURE[:95, :159]).mean() < 3


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    """BT.2100 in full: the display's gamma acts on luminance."""
    luminance = (nits / 1000) @ [0.2627, 0.6780, 0.0593]
    scene = nits / 1000 * luminance[..., None] ** (1 / 1.2 - 1)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize(("transfer", "curve"), [(16, pq), (18, hlg)])
def test_high_dynamic_range(tmp_path, transfer, curve):
    def tagged(stream):
        stream.codec_context.color_trc = transfer
        stream.codec_context.color_primaries = stream.codec_context.colorspace = 9

    wide = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    signal = (curve(203 * (PICTURE / 255) ** 2.4 @ wide.T) * 65535).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(signal, format="rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")
    assert_shows(write(tmp_path / "a.mkv", [frame], "ffv1", pix_fmt="yuv420p10le", prepare=tagged), error=5)


def test_interlaced_frames_have_no_combs(tmp_path):
    woven = np.full_like(PICTURE, 40)
    woven[0::2, 20:60] = woven[1::2, 100:140] = 220
    path = write(tmp_path / "a.ts", [woven] * 5, flags="+ildct+ilme")
    frames = list(read_frames(Source(path), probe(Source(path))))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08, 0.12, 0.16])
    for picture in (frames[2].rgb()[..., 1], frames[2].grey(SIZE)):
        assert picture.shape == (96, 160)
        assert np.abs(np.diff(picture[4:-4].astype(int), axis=0)).max() < 30


def test_reading_converts_nothing_and_grey_is_the_decoders_own_plane(tmp_path, monkeypatch):
    source = Source(write(tmp_path / "a.mp4", range(10)))
    monkeypatch.setattr(pixels.Presenter, "_rgb", lambda *_: pytest.fail("converted"))
    frames = list(read_frames(source, probe(source)))
    assert np.shares_memory(frames[3].load_grey(None), frames[3].load_grey(None))
