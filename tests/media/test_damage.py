"""The time that no frame covers is the unreadable time, no more and no less."""

from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from numbered import number_of, numbered, write

from reelfind.channels.keyframes import KeyframeExtractor
from reelfind.channels.motion.layout import STEPS_PER_SECOND
from reelfind.channels.motion.steps import Stepper
from reelfind.intervals import Intervals
from reelfind.media.clips import write_clip
from reelfind.media.reader import frame_at, probe, read_frames
from reelfind.types import Interval, Source


def uncovered(source, info=None):
    info = info or probe(source)
    frames = list(read_frames(source, info))
    edges = [info.picture_start, *(edge for it in frames for edge in (it.time, it.end)), info.duration]
    pairs = zip(edges[::2], edges[1::2], strict=True)
    return [(round(start, 2), round(end, 2)) for start, end in pairs if abs(end - start) > 0.01]


def grainy(count):
    """Frames of a realistic weight, so that a loss is more than a container's padding."""
    pictures = [numbered(number) for number in range(count)]
    for number, picture in enumerate(pictures):
        picture[40:, 110:] = np.random.default_rng(number).integers(0, 255, (56, 50, 1))
    return pictures


def places(path):
    """Each video packet's position and size, in the order of decoding."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, start, end, filler=bytes):
    data = bytearray(path.read_bytes())
    data[start:end] = filler(end - start)
    path.write_bytes(data)


def assert_spans_agree(source, every=0.9):
    info = probe(source)
    whole = [(it.time, it.duration) for it in read_frames(source, info)]
    for start in np.arange(0.01, info.duration, every):
        expected = [(time, length) for time, length in whole if start < time + length and time < start + 1]
        found = [(it.time, it.duration) for it in read_frames(source, info, start, start + 1)]
        assert np.array(found) == pytest.approx(np.array(expected), abs=1e-3), start


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {}),
        ("a.mp4", "mpeg4", {}),
        ("a.mp4", "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8"}),
        ("a.mov", "mpeg2video", {"sc_threshold": "1000000000"}),
        ("a.mov", "mjpeg", {"pix_fmt": "yuvj420p"}),
        ("a.mov", "rawvideo", {"pix_fmt": "uyvy422"}),
        ("a.avi", "mpeg4", {}),
    ],
)
def test_zeroed_packets_are_uncovered(tmp_path, name, codec, options):
    path = write(tmp_path / name, range(120), codec, **options)
    for position, size in places(path)[40:80]:
        overwrite(path, position, position + size)
    assert uncovered(Source(path)) == [(1.6, 3.2)]
    assert_spans_agree(Source(path))


@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.ts", "libx264", {}),
        ("sound.ts", "libx264", {"sound": "mp2"}),
        ("a.m2ts", "mpeg2video", {"bf": "2"}),
        ("a.mkv", "libx264", {}),
        ("sound.mkv", "libx264", {"sound": "aac"}),
        ("a.mp4", "libx264", {"sound": "aac"}),
        ("fragmented.mp4", "libx264", {"sound": "aac", "muxer": {"movflags": "frag_keyframe+empty_moov"}}),
        ("a.mpg", "mpeg2video", {"bf": "2"}),
        ("a.avi", "mpeg4", {}),
        ("a.flv", "flv", {}),
        ("a.wmv", "wmv2", {}),
        ("a.nut", "mpeg4", {}),
        ("a.mxf", "mpeg2video", {}),
    ],
)
def test_an_overwritten_fifth_is_uncovered_and_the_rest_keeps_its_times(
    tmp_path, name, codec, options, filler
):
    path = write(tmp_path / name, grainy(250), codec, **options)
    origin = probe(Source(path)).picture_start
    size = path.stat().st_size
    overwrite(path, size * 2 // 5, size * 3 // 5, filler)
    ((start, end),) = [gap for gap in uncovered(Source(path)) if gap[1] - gap[0] >= 0.5]
    assert 3.6 <= start <= 4.2 and 5.8 <= end <= 7.3  # it lasts until a keyframe
    later = list(read_frames(Source(path), probe(Source(path)), end))
    assert [number_of(it) for it in later] == [round((it.time - origin) * 25) for it in later]
    assert number_of(later[-1]) == 249


def test_an_mxf_file_of_equal_frames_keeps_its_times_after_a_loss(tmp_path):
    pictures = [cv2.resize(numbered(number), (320, 192)) for number in range(100)]
    path = write(tmp_path / "a.mxf", pictures, "dnxhd", pix_fmt="yuv422p", profile="dnxhr_lb")
    packets = places(path)
    overwrite(path, packets[40][0], packets[70][0] - 600)
    assert uncovered(Source(path)) == [(1.6, 2.8)]
    assert_spans_agree(Source(path))


@pytest.mark.parametrize("codec", ["mpeg2video", "libx264"])
def test_an_mxf_file_keeps_its_times_where_a_part_of_its_index_is_lost(tmp_path, codec):
    path = write(tmp_path / "a.mxf", grainy(600), codec, bf="0", g="10")
    packets = places(path)
    overwrite(path, packets[200][0], packets[300][0])
    frames = list(read_frames(Source(path), probe(Source(path))))
    assert len(frames) > 480
    assert [number_of(it) for it in frames] == [round(it.time * 25) % 256 for it in frames]


def test_an_mxf_file_whose_count_leaps_without_a_loss_plays_on(tmp_path):
    pictures = [cv2.resize(numbered(number), (320, 192)) for number in range(20)]
    path = write(tmp_path / "a.mxf", pictures, "dnxhd", pix_fmt="yuv422p", profile="dnxhr_lb")
    data = bytearray(path.read_bytes())
    for position, _ in places(path)[10:]:
        data[data.rindex(bytes.fromhex("0d01030104010100"), 0, position) + 17] += 1
    path.write_bytes(data)
    assert (uncovered(Source(path)), probe(Source(path)).duration) == ([], 0.8)


def test_a_long_loss_in_a_transport_stream_is_not_taken_for_a_join(tmp_path):
    path = write(tmp_path / "a.ts", grainy(200), rate=5, muxer={"muxrate": "4000000"}, bf="0")
    packets = places(path)
    overwrite(path, packets[60][0], packets[140][0])
    assert packets[140][0] - packets[60][0] > 7 << 20
    assert uncovered(Source(path)) == [(12, 28)]
    assert (probe(Source(path)).duration, probe(Source(path)).seekable) == (40, True)
    assert_spans_agree(Source(path))


def test_a_dropout_in_a_broadcast_is_uncovered(tmp_path):
    path = write(tmp_path / "a.ts", grainy(120), sound="mp2", bf="0")
    packets, data = places(path), path.read_bytes()
    path.write_bytes(data[: packets[41][0]] + data[packets[80][0] :])
    assert uncovered(Source(path)) == [pytest.approx((1.64, 3.2), abs=0.02)]


def test_zeroed_tape_is_uncovered(tmp_path):
    path = write(tmp_path / "a.dv", [cv2.resize(numbered(n), (720, 576)) for n in range(40)], "dvvideo")
    overwrite(path, 10 * 144_000, 27 * 144_000)
    assert uncovered(Source(path)) == [(0.4, 1.08)]
    assert_spans_agree(Source(path))


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_nothing_is_painted_over_the_scene_before_a_lost_keyframe(tmp_path, codec):
    path = write(tmp_path / "a.mp4", range(100), codec)
    position, size = places(path)[40]
    overwrite(path, position, position + size)
    assert uncovered(Source(path)) == [(1.6, 2.4)]
    assert_spans_agree(Source(path))


@pytest.mark.parametrize(("lost", "expected"), [(slice(0, 40), (0, 1.6)), (slice(60, 100), (2.4, 4))])
def test_damage_at_either_end_is_uncovered(tmp_path, lost, expected):
    path = write(tmp_path / "a.mp4", range(100))
    for position, size in places(path)[lost]:
        overwrite(path, position, position + size)
    assert uncovered(Source(path)) == [expected]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"muxer": {"movflags": "faststart"}}),
        ("a.mkv", "libx264", {}),
        ("sound.mkv", "libx264", {"sound": "aac"}),
        ("a.avi", "mpeg4", {}),
        ("a.flv", "flv", {}),
        ("a.wmv", "wmv2", {}),
    ],
)
def test_a_truncated_tail_is_uncovered(tmp_path, name, codec, options):
    path = write(tmp_path / name, grainy(100), codec, **options)
    path.write_bytes(path.read_bytes()[: places(path)[60][0]])
    assert uncovered(Source(path)) == [pytest.approx((2.4, 4), abs=0.05)]


@pytest.mark.parametrize("sound", [False, True], ids=["silent", "sound"])
@pytest.mark.parametrize(
    ("name", "codec", "sound_codec", "options"),
    [
        ("a.mp4", "libx264", "aac", {}),
        ("a.mkv", "libx264", "pcm_s16le", {}),
        ("a.webm", "libvpx", "libopus", {"deadline": "realtime"}),
        ("a.ts", "libx264", "mp2", {"bf": "0"}),
        ("padded.m2ts", "libx264", "ac3", {"bf": "0", "muxer": {"muxrate": "2000000"}}),
        ("a.avi", "mpeg4", "mp2", {}),
        ("a.flv", "libx264", "aac", {"bf": "0"}),
        ("a.wmv", "wmv2", "mp2", {}),
        ("a.nut", "mpeg4", "mp2", {}),
    ],
)
def test_a_held_frame_is_no_gap(tmp_path, name, codec, sound_codec, options, sound):
    ticks = [*range(30), *range(270, 300), *range(350, 600, 50)]
    sound = sound_codec if sound else None
    path = write(tmp_path / name, grainy(len(ticks)), codec, ticks=ticks, sound=sound, **options)
    assert uncovered(Source(path)) == []
    frames = list(read_frames(Source(path), probe(Source(path))))
    assert len(frames) == len(ticks) and frames[29].duration == pytest.approx(9.64, abs=0.01)
    assert_spans_agree(Source(path), every=4)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_time_lapse_has_no_gaps(tmp_path, name):
    source = Source(write(tmp_path / name, range(30), rate="1/4"))
    assert uncovered(source) == []
    assert [b.time - a.time for a, b in pairwise(read_frames(source, probe(source)))] == [4] * 29


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv", "a.nut"])
def test_sound_before_and_after_the_pictures_is_no_gap(tmp_path, name):
    path = write(tmp_path / name, range(50), ticks=range(50, 100), sound="aac", sound_seconds=9)
    info = probe(Source(path))
    assert (info.picture_start, info.duration) == pytest.approx((2, 4), abs=0.1)
    assert uncovered(Source(path)) == []


def test_sound_before_a_later_parts_pictures_is_no_gap(tmp_path):
    first = write(tmp_path / "1.mp4", range(25), sound="aac", sound_seconds=3)
    second = write(tmp_path / "2.mp4", range(25, 50), ticks=range(25, 50), sound="aac")
    assert uncovered(Source(first, (first, second))) == []
    assert_spans_agree(Source(first, (first, second)))


def test_keyframes_and_motion_stop_at_a_gap(tmp_path):
    scene = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 60, 3), np.uint8), (480, 96))
    pan = [scene[:, n : n + 160].copy() for n in range(100)]
    path = write(tmp_path / "a.mov", pan, "mjpeg", pix_fmt="yuvj420p")
    for position, size in places(path)[40:60]:
        overwrite(path, position, position + size)
    chooser, steps = KeyframeExtractor(Interval(0, 4), {}, None), {}
    stepper = Stepper(steps.__setitem__)
    for frame in read_frames(Source(path), probe(Source(path))):
        chooser.feed(frame)
        stepper.feed(frame)
    keyframes = chooser.finish()
    stretches = Intervals(map(Interval, keyframes["start"].round(3), keyframes["end"].round(3)))
    assert list(stretches) == [(0, 1.6), (2.4, 4)]
    moving = [number / STEPS_PER_SECOND for number, step in steps.items() if step]
    assert min(moving) < 0.2 and max(moving) > 3.5 and not [time for time in moving if 1.6 <= time < 2.4]


def test_a_clip_is_black_in_a_gap(tmp_path):
    path = write(tmp_path / "a.mp4", range(120))
    for position, size in places(path)[40:80]:
        overwrite(path, position, position + size)
    clip = Source(tmp_path / "clip.mp4")
    write_clip(Source(path), probe(Source(path)), Interval(1, 4), clip.path)
    shown = [frame_at(clip, probe(clip), time) for time in (0.57, 0.61, 2.19, 2.21)]
    assert [number_of(it) if it.rgb().max() > 5 else None for it in shown] == [39, None, None, 80]
