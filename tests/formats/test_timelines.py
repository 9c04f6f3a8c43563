"""FCPXML and ALE, and the timelines that conform a clip, as OpenTimelineIO's adapters read them."""

from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import pytest

from reelfind.errors import InputError

otio = pytest.importorskip("opentimelineio", reason="it has no wheels for the newest Python")

NTSC = Fraction(30_000, 1001)
MIXED = [("a <&>\tb", "pal.mov", 1.0, 2.48), ("a", "ntsc.mov", 0.5005, 2.002), ("b", "cine.mov", 1.5, 4.0)]


def frames(time_range):
    return round(time_range.start_time.value), round(time_range.duration.value)


def seconds(element, name):
    return Fraction(element.get(name).removesuffix("s"))


def test_fcpxml_reads_back_to_the_frame(archive, tmp_path):
    results = archive.results(MIXED[0], ("b", "GX010007.MP4", 1, 3))
    (path,) = archive.library.export(results, tmp_path / "cut.fcpxml")
    clips = list(otio.adapters.read_from_file(str(path))[0].find_clips())
    assert [(clip.name, *frames(clip.source_range)) for clip in clips] == [
        ("pal", 900_025, 37),
        ("GX010007", 180_025, 25),
        ("GX020007", 180_050, 25),
    ]
    assert clips[0].markers[0].name == "a <&> b"


def test_fcpxml_keeps_to_the_frames_of_its_project_and_of_each_file(archive, tmp_path):
    results = archive.results(*MIXED, ("c", "still.png", 0, 0), MIXED[0])
    root = ElementTree.parse(*archive.library.export(results, tmp_path / "cut.fcpxml")).getroot()
    resources = {element.get("id"): element for element in root.find("resources")}
    assert seconds(resources[root.find(".//sequence").get("format")], "frameDuration") == 1 / NTSC
    clips, reached = list(root.find(".//spine")), 0
    assert [clip.tag for clip in clips] == ["asset-clip"] * 3 + ["video", "asset-clip"]
    for clip in clips:
        assert seconds(clip, "offset") == reached and (seconds(clip, "duration") * NTSC).denominator == 1
        reached += seconds(clip, "duration")
    assert [seconds(clip, "start") for clip in clips[:3]] == [36_001, 109_677 / NTSC, 1.5]
    assert [clip.get("tcFormat") for clip in clips[:2]] == ["NDF", "DF"]
    pal = resources[clips[-1].get("ref")]
    assert (seconds(pal, "start"), seconds(pal, "duration"), pal.get("audioChannels")) == (36_000, 4, "1")
    assert pal.find("media-rep").get("src") == (archive.folder / "pal.mov").as_uri()
    assert len(root.findall(".//asset")) == 4


def test_an_ale_for_each_rate(archive, tmp_path):
    paths = archive.library.export(archive.results(*MIXED[:2]), tmp_path / "bin.ale")
    assert [path.name for path in paths] == ["bin-25fps.ale", "bin-29.97fps.ale"]
    (pal,), (ntsc,) = (otio.adapters.read_from_file(str(path)) for path in paths)
    assert (pal.name, *frames(pal.source_range)) == ("pal", 900_025, 37)
    assert (ntsc.name, *frames(ntsc.source_range)) == ("ntsc", 109_677, 45)
    assert pal.media_reference.target_url == "pal.mov"
    assert (pal.metadata["ALE"]["Tracks"], pal.metadata["ALE"]["Query"]) == ("VA1", "a <&> b")


@pytest.fixture
def sources(archive):
    """Of a programme: a gap, a cut at double speed, a cut, and a worse source that adds one second."""
    rows = [("pal.mov", 0, 1, 2, 3), ("pal.mov", 2, 4, 1, 2), ("gone.mp4", 0, 2, 2, 4)]
    results = archive.results(*(("programme", *row[:3]) for row in rows))
    pairs = zip(results, rows, strict=True)
    return results.with_hits(replace(hit, query_start=row[3], query_end=row[4]) for hit, row in pairs)


@pytest.mark.parametrize("suffix", ["edl", "otio"])
def test_a_conform_puts_each_source_where_the_clip_has_it(archive, sources, tmp_path, suffix):
    (path,) = archive.library.export(sources, tmp_path / f"conform.{suffix}")
    timeline = otio.adapters.read_from_file(str(path), **{"rate": 25} if suffix == "edl" else {})
    clips = list(timeline.video_tracks()[0].find_clips())
    assert [frames(clip.source_range) for clip in clips] == [(900_050, 25), (900_000, 25), (25, 25)]
    assert [[effect.time_scalar for effect in clip.effects] for clip in clips] == [[2], [], []]
    if suffix == "otio":
        assert [frames(clip.range_in_parent()) for clip in clips] == [(25, 25), (50, 25), (75, 25)]
    else:
        events = [line.split()[-2:] for line in path.read_text().splitlines() if line[:3].isdigit()]
        assert events == [[f"00:00:0{start}:00", f"00:00:0{start + 1}:00"] for start in (1, 2, 3)]


def test_a_conform_in_fcpxml(archive, sources, tmp_path):
    spine = ElementTree.parse(*archive.library.export(sources, tmp_path / "a.fcpxml")).find(".//spine")
    assert [(it.tag, seconds(it, "offset")) for it in spine][:2] == [("gap", 0), ("asset-clip", 1)]
    points = [(seconds(it, "time"), seconds(it, "value")) for it in spine.iter("timept")]
    assert points == [(36_002, 36_002), (36_003, 36_004)]


def test_each_clip_has_a_conform_of_its_own_without_padding(archive, sources, tmp_path):
    both = sources.with_hits([*sources, replace(sources[0], query="trailer")])
    paths = archive.library.export(both, tmp_path / "cut.otio")
    assert [path.name for path in paths] == ["cut-programme.otio", "cut-trailer.otio"]
    with pytest.raises(InputError, match="no padding"):
        archive.library.export(both, tmp_path / "cut.edl", padding=1)
