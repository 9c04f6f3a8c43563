"""Editors' formats, against frame counts worked out by hand and as OpenTimelineIO reads them back."""

import json
from fractions import Fraction
from xml.etree import ElementTree

import pytest
from numbered import numbered, write
from PIL import Image

from reelfind import Hit, Library, Results
from reelfind.errors import InputError
from reelfind.formats import edl

otio = pytest.importorskip("opentimelineio", reason="it has no wheels for the newest Python")

NTSC = 30_000 / 1001
MIXED = [("a", "pal.mov", 1.0, 2.48), ("a", "ntsc.mov", 0.5005, 2.002), ("b", "cine.mov", 1.5, 4.0)]
# 10 h at 25 is 900,000 frames. 01:00:59;00 is 107,892 + 59 * 30 = 109,662, and the cut starts 15 later.
SOURCE_RANGES = [(900_025, 37, 25), (109_677, 45, NTSC), (27, 45, 18)]


def ranges(timeline):
    found = [clip.source_range for clip in timeline.video_tracks()[0].find_clips()]
    return [(round(one.start_time.value), round(one.duration.value), one.start_time.rate) for one in found]


def indexed(folder, footage, **options):
    library = Library(folder / "library")
    library.add(footage, channels="keyframes", jobs=1, **options)
    return library


def events(path):
    return [line.split() for line in path.read_text().splitlines() if line[:3].isdigit()]


def test_one_edl_for_each_rate(archive, tmp_path):
    paths = archive.library.export(archive.results(*MIXED, ("a", "pal.mov", 0, 1)), tmp_path / "cut.edl")
    assert [path.name for path in paths] == ["cut-25fps.edl", "cut-29.97fps.edl", "cut-18fps.edl"]
    assert [
        " ".join([number, reel[:3], *rest]) for path in paths for number, reel, *rest in events(path)
    ] == [
        "001 PAL AA/V C 10:00:01:00 10:00:02:12 00:00:00:00 00:00:01:12",
        "002 PAL AA/V C 10:00:00:00 10:00:01:00 00:00:01:12 00:00:02:12",
        "001 NTS V C 01:00:59;15 01:01:01;02 00:00:00;00 00:00:01;15",
        "001 CIN V C 00:00:01:09 00:00:04:00 00:00:00:00 00:00:02:09",
    ]
    assert "FCM: DROP FRAME" in paths[1].read_text() and "FCM: NON-DROP FRAME" in paths[0].read_text()
    for path, source_range in zip(paths[:2], SOURCE_RANGES, strict=False):  # the adapter cannot read 18
        assert ranges(otio.adapters.read_from_file(str(path), rate=source_range[2]))[0] == source_range
    with pytest.raises(InputError, match="need 3 edl files"):
        archive.library.export(archive.results(*MIXED), format="edl")


def read_otio(path):
    """Also checks that OpenTimelineIO would write the same itself, but for an empty `color`."""

    def parsed(text):
        return json.loads(
            text, object_pairs_hook=lambda pairs: dict(it for it in pairs if it != ("color", None))
        )

    timeline = otio.adapters.read_from_file(str(path))
    assert parsed(otio.core.serialize_json_to_string(timeline)) == parsed(path.read_bytes())
    return timeline


def test_otio_reads_back_to_the_frame(archive, tmp_path):
    (path,) = archive.library.export(archive.results(*MIXED), tmp_path / "cut.otio")
    timeline = read_otio(path)
    assert ranges(timeline) == SOURCE_RANGES
    assert timeline.video_tracks()[0][0].media_reference.target_url.endswith("/day%201/pal.mov")
    assert len(timeline.audio_tracks()[0].find_clips()) == 1


def test_fcp7_reads_back_within_a_frame_of_the_sequence(archive, tmp_path):
    # The adapter cannot read a timecode at 18.
    (path,) = archive.library.export(archive.results(*MIXED[:2]), tmp_path / "cut.xml")
    timeline = otio.adapters.read_from_file(str(path))
    pal, ntsc = ranges(timeline)
    assert ntsc == SOURCE_RANGES[1]
    assert (pal[0] / pal[2], pal[1] / pal[2]) == pytest.approx((36_001, 1.48), abs=1 / NTSC)
    assert len(timeline.audio_tracks()[0].find_clips()) == 1


def test_fcp7_counts_in_and_out_at_the_rate_of_the_sequence(archive, tmp_path):
    (path,) = archive.library.export(
        archive.results(*MIXED, ("<&\x01>", "still.png", 0, 0)), tmp_path / "a.xml"
    )
    items = ElementTree.parse(path).findall("sequence/media/video/track/clipitem")
    assert {(item.findtext("rate/timebase"), item.findtext("rate/ntsc")) for item in items} == {
        ("30", "TRUE")
    }
    tags = "name", "in", "out", "start", "end", "file/rate/timebase", "file/timecode/displayformat"
    assert [" ".join(item.findtext(tag) for tag in tags) for item in items] == [
        "a 30 75 0 45 25 NDF",  # 1 to 2.48 s
        "a 15 60 45 90 30 DF",
        "b 45 120 90 165 18 NDF",  # 1.5 to 4 s
        "<& > 0 60 165 225 30 NDF",
    ]


@pytest.mark.parametrize(
    ("rate", "timecode", "expected"),
    [
        (Fraction(24_000, 1001), "00:59:59:20", ["01:00:00:02", "01:00:00:14"]),
        (Fraction(30_000, 1001), "00:00:59:26", ["00:01:00:02", "00:01:00:14"]),
        (Fraction(30_000, 1001), "00:09:59;26", ["00:10:00;02", "00:10:00;14"]),
        (Fraction(60_000, 1001), "00:00:59;50", ["00:00:59;56", "00:01:00;12"]),
    ],
)
def test_television_rates(tmp_path, rate, timecode, expected):
    file = write(tmp_path / "a.mov", range(20), rate=rate, metadata={"timecode": timecode})
    library = indexed(tmp_path, file)
    found = Results(
        [Hit("a", 1, file, round(float(6 / rate), 3), round(float(18 / rate), 3), 1, "match", 0.2)]
    )
    assert events(library.export(found, tmp_path / "a.edl")[0])[0][4:6] == expected
    first = otio.opentime.from_timecode(expected[0], float(rate)).value
    for name in ("a.otio", "a.xml"):
        (path,) = library.export(found, tmp_path / name)
        assert ranges(otio.adapters.read_from_file(str(path))) == [(first, 12, pytest.approx(float(rate)))]


def test_stills_share_the_edl_of_the_videos(archive, tmp_path):
    (path,) = archive.library.export(archive.results(("a", "still.png", 0, 0), MIXED[1]), tmp_path / "a.edl")
    assert [event[4:6] for event in events(path)] == [
        ["00:00:00:00", "00:00:02:00"],
        ["01:00:59;15", "01:01:01;02"],
    ]


def test_rounding_makes_no_flash_frame_of_the_next_part(archive, tmp_path):
    (path,) = archive.library.export(archive.results(("a", "GX010007.MP4", 1, 2.001)), tmp_path / "a.edl")
    assert [event[4:6] for event in events(path)] == [["02:00:01:00", "02:00:02:00"]]


def test_numbered_frames_in_otio_are_the_files_that_exist(tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for index in range(6):
        Image.fromarray(numbered(index)).save(folder / f"take #{100 + 5 * index}.png")
    library = indexed(tmp_path, folder, frame_rate=2)
    found = Results([Hit("a", 1, folder, 1, 2, 1, "match", 1)])
    (clip,) = read_otio(library.export(found, tmp_path / "a.otio")[0]).find_clips()
    images = clip.media_reference
    urls = [images.target_url_for_image_number(it) for it in range(images.number_of_images_in_sequence())]
    assert urls == [path.as_uri() for path in sorted(folder.iterdir())]
    assert images.frame_for_time(clip.source_range.start_time) == 110


def test_hit_across_two_parts_is_cut_from_each(archive, tmp_path):
    (path,) = archive.library.export(
        archive.results(("a", "GX010007.MP4", 1.6, 3)), tmp_path / "a.edl", padding=1.2
    )
    assert [tuple(event[4:6]) for event in events(path)] == [
        ("02:00:00:10", "02:00:02:00"),
        ("02:00:02:00", "02:00:04:00"),
    ]
    assert len({event[1] for event in events(path)}) == 2


def test_long_edl_is_split_and_a_label_cannot_add_an_event(archive, tmp_path):
    row = ("a\n002  EVIL V C 00:00:00:00", "gone.mp4", 0, 1)
    paths = archive.library.export(archive.results(*[row] * (edl.MOST_EVENTS + 1)), tmp_path / "a.edl")
    assert [len(events(path)) for path in paths] == [999, 1]
