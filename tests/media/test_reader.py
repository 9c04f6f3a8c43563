"""Times: every container and every odd clock gives the frames that a player shows, when it shows them."""

import errno
import io
import os
import re
from fractions import Fraction

import av
import cv2
import pytest
from numbered import number_of, numbered, write
from PIL import Image

from reelfind.errors import MediaError, UnreachableError
from reelfind.media import container
from reelfind.media.kinds import SUFFIXES
from reelfind.media.parts import parts_in
from reelfind.media.reader import frame_at, probe, read_frames
from reelfind.types import Interval, Source


def shown(source, info, *interval):
    return [(number_of(frame), round(frame.time, 3)) for frame in read_frames(source, info, *interval)]


def assert_plays(source, count=100, tolerance=0.0):
    """In one pass and in spans, frame n is on screen from n / 25 s."""
    source = source if isinstance(source, Source) else Source(source)
    info = probe(source)
    whole = shown(source, info)
    assert [number for number, _ in whole] == list(range(count))
    assert [time for _, time in whole] == pytest.approx([n / 25 for n in range(count)], abs=tolerance + 1e-9)
    for first in range(3, count - 10, 9):
        start = whole[first][1] + 0.01
        assert shown(source, info, start, start + 0.2) == whole[first : first + 6]
    return info


@pytest.mark.parametrize(
    ("name", "codec", "options", "seekable"),
    [
        ("a.mp4", "libx264", {}, True),
        ("open gop.mp4", "libx264", {"x264-params": "open-gop=1:keyint=17"}, True),
        ("refresh.ts", "libx264", {"x264-params": "intra-refresh=1"}, True),
        (
            "12:30 Día 海.MOV".replace(":", "." if os.name == "nt" else ":"),
            "libx264",
            {"format": "mov"},
            True,
        ),
        ("a.mkv", "libx264", {}, True),
        ("offset.mkv", "libx264", {"muxer": {"output_ts_offset": "100"}}, True),
        ("a.flv", "flv", {}, True),
        ("a.wmv", "wmv2", {}, True),
        ("a.nut", "ffv1", {}, True),
        ("a.y4m", "wrapped_avframe", {}, True),
        ("a.mxf", "mpeg2video", {"bf": "2"}, True),
        ("a.ts", "libx264", {}, True),
        ("a.m2ts", "mpeg2video", {"bf": "2"}, True),
        ("a.mpg", "mpeg2video", {"bf": "2"}, True),
        ("h264.avi", "libx264", {}, True),
        ("xvid.avi", "mpeg4", {"bf": "2"}, True),
        ("mjpeg.avi", "mjpeg", {"pix_fmt": "yuvj422p"}, True),
        ("live.webm", "libvpx", {"muxer": {"live": "1"}, "deadline": "realtime"}, True),
        ("offset.ts", "libx264", {"muxer": {"output_ts_offset": "3600"}}, True),
        ("wrapped.ts", "libx264", {"muxer": {"output_ts_offset": f"{2**33 / 90_000 - 2:.2f}"}}, True),
        ("a.h264", "libx264", {}, False),
        ("a.m2v", "mpeg2video", {"bf": "2"}, False),
        ("a.rm", "rv20", {}, False),
        ("a.gif", "gif", {"pix_fmt": "rgb8"}, False),
    ],
)
def test_containers(tmp_path, name, codec, options, seekable):
    path = write(tmp_path / name, range(100), codec, **options)
    info = assert_plays(path)
    assert (info.width, info.height, info.rate, info.seekable) == (160, 96, 25, seekable)
    assert path.suffix.lower() in SUFFIXES
    assert info.duration == pytest.approx(4, abs=0.05)


def test_dv_has_its_rate_shape_and_timecode(tmp_path):
    def widescreen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(64, 45)

    pictures = [cv2.resize(numbered(n), (720, 576)) for n in range(15)]
    path = write(
        tmp_path / "a.dv", pictures, "dvvideo", prepare=widescreen, metadata={"timecode": "10:00:00:05"}
    )
    info = assert_plays(path, 15)
    assert (info.width, info.height, info.rate, info.timecode) == (1024, 576, 25, "10:00:00:05")


@pytest.mark.parametrize("second_clock", [900, 10, 11], ids=["leap", "restart", "overlap"])
def test_spliced_stream_plays_on_and_is_not_seekable(tmp_path, second_clock):
    halves = [
        write(tmp_path / "half.ts", numbers, muxer={"output_ts_offset": str(clock)}).read_bytes()
        for numbers, clock in ((range(50), 10), (range(50, 100), second_clock))
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(halves))
    info = assert_plays(tmp_path / "a.ts")
    assert (info.seekable, info.duration) == (False, 4)


def test_stream_that_turns_up_late(tmp_path):
    first = write(tmp_path / "a.ts", range(200), muxer={"output_ts_offset": "10"}).read_bytes()
    later = write(tmp_path / "a.ts", range(200, 250), sound="ac3", muxer={"output_ts_offset": "18"})
    later.write_bytes(first + later.read_bytes())
    assert [number for number, _ in shown(Source(later), probe(Source(later)))] == list(range(250))


def test_garbled_timestamp_does_not_stretch_the_clock(tmp_path):
    data = bytearray(write(tmp_path / "a.ts", range(100), bf="0").read_bytes())
    header = [found.start() for found in re.finditer(b"\0\0\1\xe0", data)][50]
    data[header + 10] ^= 0x40  # hours, in the presentation time
    (tmp_path / "a.ts").write_bytes(data)
    assert assert_plays(tmp_path / "a.ts").duration == 4


def test_frames_may_change_size(tmp_path):
    small = [cv2.resize(numbered(n), (80, 48)) for n in range(50, 100)]
    halves = [
        write(tmp_path / "half.ts", pictures, muxer={"output_ts_offset": str(clock)}).read_bytes()
        for pictures, clock in ((range(50), 10), (small, 12))
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(halves))
    assert frame_at(Source(tmp_path / "a.ts"), assert_plays(tmp_path / "a.ts"), 3).rgb().shape == (48, 80, 3)


def test_each_frame_of_variable_rate_lasts_until_the_next(tmp_path):
    source = Source(write(tmp_path / "a.mp4", range(5), ticks=[0, 1, 2, 50, 51], bf="0"))
    info = probe(source)
    frames = [(frame.time, frame.duration) for frame in read_frames(source, info)]
    assert frames[1:4] == [(0.04, 0.04), (0.08, 1.92), (2.0, 0.04)]
    assert shown(source, info, 1.0, 1.5) == [(2, 0.08)]


def test_frames_hidden_by_an_edit_list_are_left_out(tmp_path):
    assert_plays(write(tmp_path / "a.mp4", [255] * 10 + list(range(100)), ticks=range(-10, 100)))


def test_pictures_that_start_after_the_sound_keep_their_times(tmp_path):
    source = Source(write(tmp_path / "a.mp4", range(25, 50), ticks=range(25, 50), sound="aac"))
    info = probe(source)
    assert info.has_sound and shown(source, info)[0] == (25, 1.0)
    assert [number_of(frame_at(source, info, time)) for time in (0, 1.5, 2, 99)] == [25, 37, 49, 49]


def test_drop_frame_timecode(tmp_path):
    rate = Fraction(30_000, 1001)
    info = probe(Source(write(tmp_path / "a.mov", range(5), rate=rate, metadata={"timecode": "01:00:00;00"})))
    assert (info.rate, info.timecode, info.container, info.codec) == (rate, "01:00:00;00", "mov", "h264")


def with_cover(path, video):
    with av.open(str(path), "w") as output:
        cover = output.add_stream("mjpeg", width=320, height=320, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic
        with av.open(str(video)) as original:
            streams = original.streams.audio or original.streams.video
            copy = output.add_stream_from_template(streams[0])
            output.mux(cover.encode(av.VideoFrame(320, 320, "yuvj420p")) + cover.encode())
            for packet in original.demux(streams[0]):
                if packet.size:
                    packet.stream = copy
                    output.mux(packet)
    return path


def test_cover_art_is_not_the_video(tmp_path):
    assert_plays(with_cover(tmp_path / "film.mp4", write(tmp_path / "a.mp4", range(100))))
    with pytest.raises(MediaError, match="sound but no video"):
        probe(Source(with_cover(tmp_path / "song.mp4", write(tmp_path / "b.mp4", range(5), sound="aac"))))


def test_title_that_is_not_utf8(tmp_path):
    path = write(tmp_path / "a.avi", range(100), "mpeg4", metadata={"title": "Caf_"})
    path.write_bytes(path.read_bytes().replace(b"Caf_", b"Caf\xe9"))
    assert_plays(path)


def test_truncated_file_keeps_what_is_there(tmp_path):
    path = write(tmp_path / "a.mp4", range(100), muxer={"movflags": "faststart"}, bf="0")
    with av.open(str(path)) as whole:
        packet = list(whole.demux())[70]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size // 2])
    assert shown(Source(path), assert_plays(path, 70), 3.5) == []


def test_damage_in_the_middle_costs_only_its_own_frames(tmp_path):
    path = write(tmp_path / "a.mp4", range(100), bf="0")
    with av.open(str(path)) as whole:
        packet = list(whole.demux())[30]
    data = bytearray(path.read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(data)
    frames = shown(Source(path), probe(Source(path)))
    assert frames[:30] + frames[-60:] == [(n, n / 25) for n in (*range(30), *range(40, 100))]


def test_unusable_files_are_refused_with_a_reason(tmp_path):
    whole = write(tmp_path / "whole.mp4", range(5)).read_bytes()
    start, end = whole.index(b"mdat") + 4, whole.rindex(b"moov") - 4
    for content, reason in (
        (b"", "empty"),
        (b"This download has expired.\n" * 40, "not a video"),
        (whole[:end], "unfinished"),
        (whole[:start] + bytes(end - start) + whole[end:], "none of its frames"),
        (b"ffconcat version 1.0\nfile whole.mp4\n", "not a video"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nwhole.mp4\n#EXT-X-ENDLIST\n", "not a video"),
        (b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n", "over the limit of 67 million pixels"),
    ):
        for name in ("bad.mp4", "bad.m3u8"):
            (tmp_path / name).write_bytes(content)
            with pytest.raises(MediaError, match=reason):
                probe(Source(tmp_path / name))


@pytest.mark.parametrize("name", ["gone.mp4", "gone.jpg"])
def test_missing_file_is_unreachable(tmp_path, name):
    with pytest.raises(UnreachableError):
        probe(Source(tmp_path / name))


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.mp4"])
def test_failing_drive_is_not_taken_for_the_end_of_the_file(tmp_path, monkeypatch, name):
    class Failing(io.FileIO):
        def read(self, size):
            if self.tell() > os.fstat(self.fileno()).st_size // 2:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(min(size, 1000))

    source = Source(write(tmp_path / name, range(100)))
    info = probe(source)
    monkeypatch.setattr(container, "open_file", Failing)
    with pytest.raises(UnreachableError, match="Input/output"):
        list(read_frames(source, info))


def test_content_decides_between_still_and_video(tmp_path):
    assert_plays(write(tmp_path / "video.jpg", range(100), format="mp4"))
    for name, format in (("a.mp4", "JPEG"), ("a.jpg", "PNG"), ("a.gif", "GIF"), ("a.mov", "HEIF")):
        Image.fromarray(numbered(7)).save(tmp_path / name, format)
        info = probe(source := Source(tmp_path / name))
        assert (info.width, info.height, info.duration, info.rate) == (160, 96, 0, None)
        assert shown(source, info) == [(7, 0)]


@pytest.mark.parametrize("suffix", [".mp4", ".ts", ".h264"])
def test_parts_play_on_one_clock(tmp_path, suffix):
    parts = tuple(write(tmp_path / f"{a}{suffix}", range(a, b)) for a, b in ((0, 30), (30, 75), (75, 100)))
    info = assert_plays(source := Source(parts[0], parts))
    assert info.part_durations == pytest.approx((1.2, 1.8, 1.0))
    found = [(part.path, *part.interval) for part in parts_in(source, info, Interval(1, 3))]
    assert found == [(parts[0], 1, 1.2), (parts[1], 0, 1.8)]


def test_numbered_frames(tmp_path):
    parts = tuple(tmp_path / f"{number}.png" for number in range(30))
    for number, path in enumerate(parts):
        Image.fromarray(numbered(number)).save(path)
    info = assert_plays(source := Source(tmp_path, parts, 25.0), 30)
    assert info.duration == 1.2
    assert probe(Source(tmp_path, parts, 29.97)).rate == Fraction(30_000, 1001)
    parts[10].write_bytes(b"damaged")
    assert shown(source, info, 0.4, 0.48) == [(11, 0.44)]
