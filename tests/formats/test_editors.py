"""Editors' formats, against frame counts worked out by hand and as OpenTimelineIO reads them back."""

from xml.etree import ElementTree

import opentimelineio as otio
import pytest

from reelfind.errors import InputError
from reelfind.formats import edl

NTSC = 30_000 / 1001
MIXED = [("a", "pal.mov", 1.0, 2.48), ("a", "ntsc.mov", 0.5005, 2.002), ("b", "cine.mov", 1.5, 4.0)]
# 10 h at 25 is 900,000 frames. 01:00:59;00 is 107,892 + 59 * 30 = 109,662, and the cut starts 15 later.
SOURCE_RANGES = [(900_025, 37, 25), (109_677, 45, NTSC), (27, 45, 18)]


def ranges(timeline):
    found = [clip.source_range for clip in timeline.video_tracks()[0].find_clips()]
    return [(round(one.start_time.value), round(one.duration.value), one.start_time.rate) for one in found]


def events(path):
    return [line.split() for line in path.read_text().splitlines() if line[:3].isdigit()]


def test_one_edl_for_each_rate(archive, tmp_path):
    paths = archive.library.export(archive.results(*MIXED, ("a", "pal.mov", 0, 1)), tmp_path / "cut.edl")
    assert [path.name for path in paths] == ["cut-25fps.edl", "cut-29.97fps.edl", "cut-18fps.edl"]
    assert [" ".join(event) for path in paths for event in events(path)] == [
        "001 PAL_1 AA/V C 10:00:01:00 10:00:02:12 00:00:00:00 00:00:01:12",
        "002 PAL_1 AA/V C 10:00:00:00 10:00:01:00 00:00:01:12 00:00:02:12",
        "001 NTSC_2 V C 01:00:59;15 01:01:01;02 00:00:00;00 00:00:01;15",
        "001 CINE_3 V C 00:00:01:09 00:00:04:00 00:00:00:00 00:00:02:09",
    ]
    assert "FCM: DROP FRAME" in paths[1].read_text() and "FCM: NON-DROP FRAME" in paths[0].read_text()
    for path, source_range in zip(paths[:2], SOURCE_RANGES, strict=False):  # the adapter cannot read 18
        assert ranges(otio.adapters.read_from_file(str(path), rate=source_range[2]))[0] == source_range
    with pytest.raises(InputError, match="need 3 edl files"):
        archive.library.export(archive.results(*MIXED), format="edl")


@pytest.mark.parametrize("name", ["cut.otio", "cut.xml"])
def test_timelines_read_back_to_the_frame(archive, tmp_path, name):
    rows = MIXED if name == "cut.otio" else MIXED[:2]  # the adapter cannot read a timecode at 18
    (path,) = archive.library.export(archive.results(*rows), tmp_path / name)
    timeline = otio.adapters.read_from_file(str(path))
    assert ranges(timeline) == SOURCE_RANGES[: len(rows)]
    assert timeline.video_tracks()[0][0].media_reference.target_url.endswith("/day%201/pal.mov")
    assert len(timeline.audio_tracks()[0].find_clips()) == 1


def test_fcp7_counts_sources_from_their_start_and_the_sequence_at_its_own_rate(archive, tmp_path):
    (path,) = archive.library.export(
        archive.results(*MIXED, ("<&\x01>", "still.png", 0, 0)), tmp_path / "a.xml"
    )
    items = ElementTree.parse(path).findall("sequence/media/video/track/clipitem")
    tags = "name", "in", "out", "start", "end", "rate/timebase", "rate/ntsc", "file/timecode/displayformat"
    assert [" ".join(item.findtext(tag) for tag in tags) for item in items] == [
        "a 25 62 0 44 25 FALSE NDF",
        "a 15 60 44 89 30 TRUE DF",
        "b 27 72 89 164 18 FALSE NDF",
        "<& > 0 50 164 224 25 FALSE NDF",
    ]


def test_hit_across_two_parts_is_cut_from_each(archive, tmp_path):
    (path,) = archive.library.export(
        archive.results(("a", "GX010007.MP4", 1.6, 3)), tmp_path / "a.edl", padding=1.2
    )
    assert [(event[1], *event[4:6]) for event in events(path)] == [
        ("GX0100_1", "02:00:00:10", "02:00:02:00"),
        ("GX0200_2", "02:00:02:00", "02:00:04:00"),
    ]


def test_long_edl_is_split_and_a_label_cannot_add_an_event(archive, tmp_path):
    row = ("a\n002  EVIL V C 00:00:00:00", "gone.mp4", 0, 1)
    paths = archive.library.export(archive.results(*[row] * (edl.MOST_EVENTS + 1)), tmp_path / "a.edl")
    assert [len(events(path)) for path in paths] == [999, 1]
