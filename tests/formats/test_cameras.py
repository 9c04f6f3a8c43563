"""What cameras record beside the picture reaches the editor: timecode, date and every channel of sound."""

import struct
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from numbered import numbered, write

from reelfind import Hit, Library, Results
from reelfind.formats.job import Job
from reelfind.media.reader import probe
from reelfind.types import Source


def indexed(folder, *files):
    library = Library(folder / "library")
    library.add(files, channels="keyframes", jobs=1)
    return library


def hits(*rows):
    return Results(Hit("a", rank, file, a, b, 1, "match", a) for rank, (file, a, b) in enumerate(rows, 1))


def events(path):
    return [line.split() for line in path.read_text().splitlines() if line[:3].isdigit()]


@pytest.fixture(params=["format 2", "format 1"])
def any_format(request, monkeypatch):
    """A library of format 1 knows neither what a timecode counts nor how many channels there are."""
    recording = Job.recording

    def older(job, hit):
        found = recording(job, hit)
        return replace(found, info=replace(found.info, timecode_rate=None, sound_channels=None))

    if request.param == "format 1":
        monkeypatch.setattr(Job, "recording", older)


def with_half_rate_timecode(path, rate, count):
    """As cameras write it: the track counts pairs of frames, and starts at `count` of them."""
    timecode = "00:00:01;00" if rate.denominator > 1 else "00:00:01:00"
    data = bytearray(write(path, range(50), rate=rate, metadata={"timecode": timecode}).read_bytes())
    at = data.rindex(b"tmcd") + 24
    length, frames = struct.unpack_from(">IB", data, at)
    struct.pack_into(">IB", data, at, 2 * length, frames // 2)
    with av.open(str(path)) as container:
        struct.pack_into(">I", data, next(container.demux(container.streams.data[0])).pos, count)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("rate", "count", "stated", "expected"),
    [
        (Fraction(50), 900_024, "10:00:00:24", "10:00:01:18"),
        (Fraction(60_000, 1001), 1_799, "00:00:59;29", "00:01:00;26"),
    ],
)
def test_a_timecode_that_counts_pairs_of_frames(tmp_path, rate, count, stated, expected, any_format):
    file = with_half_rate_timecode(tmp_path / "a.mov", rate, count)
    info = probe(Source(file))
    assert (info.timecode, info.timecode_rate) == (stated, round(rate / 2))
    library, found = indexed(tmp_path, file), hits((file, 0.4, 0.8))
    assert events(library.export(found, tmp_path / "a.edl")[0])[0][4] == expected
    assert probe(Source(library.export(found, tmp_path / "clips", "clips")[0])).timecode == expected
    (xml,) = library.export(found, tmp_path / "a.xml")
    assert ElementTree.parse(xml).findtext(".//file/timecode/frame") == str(2 * count)


def test_mxf_states_what_its_timecode_counts(tmp_path):
    file = write(tmp_path / "a.mxf", range(5), "mpeg2video", rate=50, metadata={"timecode": "00:00:10:00"})
    file.write_bytes(file.read_bytes().replace(b"\x15\x02\0\x02\0\x32", b"\x15\x02\0\x02\0\x19"))
    info = probe(Source(file))
    assert (info.rate, info.timecode, info.timecode_rate) == (50, "00:00:20:00", 25)


@pytest.mark.parametrize(
    ("rate", "timecode", "counted", "expected"),
    [
        (25, "23:59:59:00", 25, ["23:59:59:10", "24:00:00:10"]),
        (Fraction(30_000, 1001), "23:59:59;00", 30_000 / 1001, ["23:59:59;12", "24:00:00;12"]),
        (120, "01:00:00:60", 60, ["01:00:00:54", "01:00:01:54"]),
        (100, "01:00:00:50", 50, ["01:00:00:45", "01:00:01:45"]),
        (Fraction(120_000, 1001), "01:00:00:00", 60_000 / 1001, ["01:00:00:24", "01:00:01:24"]),
        (15, "01:00:00:03", 30, ["01:00:00:18", "01:00:01:18"]),
    ],
)
def test_an_edl_can_be_read_across_midnight_and_at_any_speed(tmp_path, rate, timecode, counted, expected):
    file = write(tmp_path / "a.mov", range(round(1.5 * rate)), rate=rate, metadata={"timecode": timecode})
    (path,) = indexed(tmp_path, file).export(hits((file, 0.4, 1.4)), tmp_path / "a.edl")
    assert events(path)[0][4:6] == expected and f"reelfind {counted:.5g}fps" in path.read_text()
    otio = pytest.importorskip("opentimelineio")
    (clip,) = otio.adapters.read_from_file(str(path), rate=counted).find_clips()
    assert clip.duration().value == round(counted)


def test_a_file_has_the_same_reel_in_every_edl(tmp_path):
    for card in "ab":
        (tmp_path / card).mkdir()
    a, b = (write(tmp_path / card / "C0001.MP4", [number] * 10) for number, card in enumerate("ab"))
    library = indexed(tmp_path, a, b)

    def reels(*files):
        (path,) = library.export(hits(*((file, 0, 0.2) for file in files)), tmp_path / "a.edl")
        return [event[1] for event in events(path)]

    first, second = reels(a, b)
    assert first != second and len(first) == 8 and reels(b, a) == [second, first]
    library.relink(tmp_path / "b", (tmp_path / "b").rename(tmp_path / "c"))
    assert reels(tmp_path / "c/C0001.MP4") == [second]


def with_sound(path, *layouts):
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", 25, width=160, height=96)
        sounds = [container.add_stream("pcm_s16le", 48_000, layout=layout) for layout in layouts]
        for number in range(10):
            container.mux(video.encode(av.VideoFrame.from_ndarray(numbered(number))))
        container.mux(video.encode())
        for sound in sounds:
            silence = av.AudioFrame.from_ndarray(
                np.zeros((1, 19_200 * sound.codec_context.channels), np.int16),
                layout=sound.codec_context.layout.name,
            )
            silence.sample_rate, silence.pts = 48_000, 0
            container.mux(sound.encode(silence))
    return path


def test_fcp7_has_a_track_for_each_channel(tmp_path, any_format):
    stereo, four = (
        with_sound(tmp_path / "a.mov", "stereo"),
        with_sound(tmp_path / "b.mov", "stereo", "mono", "mono"),
    )
    silent = write(tmp_path / "c.mov", range(10))
    library = indexed(tmp_path, stereo, four, silent)
    for files, layout, expected in (
        ((silent, stereo), "Stereo", [["1"], ["2"]]),
        ((stereo, silent, four), "Mono", [["1", "1"], ["2", "2"], ["3"], ["4"]]),
    ):
        (path,) = library.export(hits(*((file, 0, 0.2) for file in files)), tmp_path / "a.xml")
        media = ElementTree.parse(path).find("sequence/media")
        tracks = media.findall("audio/track")
        assert [
            [it.text for it in track.iterfind("*/sourcetrack/trackindex")] for track in tracks
        ] == expected
        assert {track.get("premiereTrackType") for track in tracks} == {layout}
        for link in media.iter("link"):  # each names the same item by its id and by its place
            track = media.findall(f"{link.findtext('mediatype')}/track")[int(link.findtext("trackindex")) - 1]
            assert track[int(link.findtext("clipindex")) - 1].get("id") == link.findtext("linkclipref")
    tags = "video/samplecharacteristics/width", "video/samplecharacteristics/height", "audio/channelcount"
    described = [[file.findtext(tag) for tag in tags] for file in media.iterfind(".//file/media")]
    assert described == [["160", "96", "2"], ["160", "96", None], ["160", "96", "4"]]


def test_a_clip_has_the_timecode_and_date_of_its_first_frame(tmp_path):
    tags = {"timecode": "10:00:00:05", "creation_time": "2019-03-01T12:00:00Z"}
    file = write(tmp_path / "a.mov", range(100), metadata=tags)
    (clip,) = indexed(tmp_path, file).export(hits((file, 3, 3.5)), tmp_path / "clips", "clips", padding=1)
    assert probe(Source(clip)).timecode == "10:00:02:05"
    with av.open(str(clip)) as container:
        assert container.metadata["creation_time"].startswith("2019-03-01T12:00:02")
