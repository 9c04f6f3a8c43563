"""Examples from annotation tools and benchmarks."""

import gzip
import json

import pytest
from numbered import write

from reelfind.errors import InputError
from reelfind.formats.examples import read_examples


def read(path, text=None):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    found = read_examples(path)
    return [(one.file.name, one.start, one.end, one.label) for one in found], " ".join(found.notes)


EAF = """<ANNOTATION_DOCUMENT><HEADER>
<MEDIA_DESCRIPTOR MEDIA_URL="file:///a.wav" MIME_TYPE="audio/x-wav"/>
<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/old/day%201.mp4" RELATIVE_MEDIA_URL="./day 1.mp4" TIME_ORIGIN="500"/>
</HEADER><TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="2250"/>
<TIME_SLOT TIME_SLOT_ID="t3"/></TIME_ORDER>
<TIER TIER_ID="rear"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
<ANNOTATION_VALUE/></ALIGNABLE_ANNOTATION></ANNOTATION>
<ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="t2" TIME_SLOT_REF2="t3"/></ANNOTATION></TIER>
<TIER TIER_ID="kind"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a3" ANNOTATION_REF="a1">
<ANNOTATION_VALUE> at wall </ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"""


def test_elan(tmp_path):
    (tmp_path / "day 1.mp4").touch()
    examples, notes = read(tmp_path / "a.eaf", EAF)
    assert examples == [("day 1.mp4", 1.5, 2.75, "rear"), ("day 1.mp4", 1.5, 2.75, "at wall")]
    assert "tier rear: left out 1 annotation" in notes
    assert read_examples(tmp_path / "a.eaf")[0].file == tmp_path / "day 1.mp4"
    sound_only = EAF.replace('TIME_ORIGIN="500"', 'MIME_TYPE="audio/mp4"')
    assert read(tmp_path / "a.eaf", sound_only)[0][0] == ("a", 1, 2.25, "rear")
    with pytest.raises(InputError, match="circle"):
        read(tmp_path / "a.eaf", EAF.replace('ANNOTATION_REF="a1"', 'ANNOTATION_REF="a3"'))


def project(events, **more):
    observation = {
        "type": "MEDIA",
        "file": {"1": ["a.mp4", "b.mp4"], "2": ["side.mp4"]},
        "time offset": 100,
        "media_info": {"length": {"a.mp4": 60, "b.mp4": 30}, "offset": {"1": 0, "2": 5}},
        "events": events,
    }
    return {
        "behaviors_conf": {
            "0": {"code": "walk", "type": "State event"},
            "1": {"code": "peck", "type": "Point event"},
        },
        "observations": {"day": observation | more, "field": {"type": "LIVE", "file": [], "events": [[1]]}},
    }


def test_boris_project(tmp_path):
    events = [
        [101, "ann", "walk", "", ""],
        [102, "bob", "walk", "", "", 50],
        [103, "ann", "walk", "", ""],
        [160, "", "peck", "", ""],
        [165, "bob", "walk", "", ""],
        [170, "bob", "walk", "fast", ""],
    ]
    text = json.dumps(project(events, **{"observation time interval": [0, 80]}))
    examples, notes = read(tmp_path / "a.boris", text)
    assert sorted(examples) == [
        ("a.mp4", 0, 60, "reviewed"),
        ("a.mp4", 1, 3, "walk"),
        ("a.mp4", 2, 60, "walk"),
        ("b.mp4", 0, 0, "peck"),
        ("b.mp4", 0, 5, "walk"),
        ("b.mp4", 0, 20, "reviewed"),
    ]
    for words in ("event 6: left out walk, which has no stop", "without video: field", "2 players"):
        assert words in notes
    (tmp_path / "a.boris.gz").write_bytes(gzip.compress(text.encode()))
    assert read(tmp_path / "a.boris.gz")[0] == examples


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ([101, "", "fly", "", ""], "fly is not in the ethogram"),
        ([5, "", "peck", "", ""], "a.mp4 only at 100 s"),
        ([], "day is not"),
    ],
)
def test_wrong_boris_events(tmp_path, event, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.boris", json.dumps(project([event])))


SPLIT = [("a.mp4", 1, 2, "walk"), ("b.mp4", 0, 0.5, "walk"), ("b.mp4", 1, 1, "peck")]
NEW = (
    "Observation id,Source,Time offset (s),Media duration (s),video,"
    "Subject,Behavior,Behavior type,Media file name,"
)
DAY = "day,player #1:a.mp4;b.mp4,10,2.000;3.000,x,No focal subject"


def test_boris_exports(tmp_path):
    aggregated = f"{NEW}Start (s),Stop (s)\n{DAY},walk,STATE,a.mp4,11,12.5\n{DAY},peck,POINT,b.mp4,13,13\n"
    assert read(tmp_path / "a.csv", aggregated) == (SPLIT, "")
    assert read(tmp_path / "a.csv", aggregated.replace("STATE,a.mp4", "STATE,NA")) == (SPLIT, "")
    rows = ["walk,STOP,a.mp4,10.5", "walk,START,a.mp4,11", "walk,STOP,b.mp4,12.5", "peck,POINT,b.mp4,13"]
    examples, notes = read(tmp_path / "a.csv", f"{NEW}Time\n" + "".join(f"{DAY},{row}\n" for row in rows))
    assert examples == SPLIT and "row 2: left out walk, which has no start" in notes


def test_old_boris_export_needs_the_lengths_of_its_files(tmp_path):
    text = (
        "Observation id,day\n\nTime offset (s),10.0\n\n"
        "Time,Media file path,Total length,Subject,Behavior,Status\n"
        "11,a.mp4,5.0,,walk,START\n12.5,b.mp4,5.0,,walk,STOP\n13,b.mp4,5.0,,peck,POINT\n"
    )
    with pytest.raises(InputError, match="does not say where each begins"):
        read(tmp_path / "a.csv", text)
    write(tmp_path / "a.mp4", range(50))
    write(tmp_path / "b.mp4", range(75))
    assert read(tmp_path / "a.csv", text) == (SPLIT, "")
    with pytest.raises(InputError, match="does not say where each begins"):  # the first file has no events
        read(tmp_path / "a.csv", text.replace("a.mp4", "b.mp4"))


def test_thumos(tmp_path):
    swings = [("video_1", 0.2, 1.1, "Golf_Swing"), ("video_2", 11, 12.5, "Golf_Swing")]
    assert read(tmp_path / "Golf_Swing_val.txt", "video_1  0.2 1.1\r\n\nvideo_2\t11 12.5\n")[0] == swings
    (tmp_path / "Ambiguous_val.txt").write_text("video_1 3 4")
    (tmp_path / "detclasslist.txt").write_text("7 Golf_Swing")
    examples, notes = read(tmp_path)
    assert examples == swings and "Ambiguous_val.txt was left out" in notes
    with pytest.raises(InputError, match="row 2"):
        read(tmp_path / "Dive_val.txt", "video_1 1 2\nvideo_2 3\n")


def test_activitynet(tmp_path):
    videos = {"abc": {"annotations": [{"label": "Surfing", "segment": [1.5, 9]}]}, "xyz": {"annotations": []}}
    assert read(tmp_path / "a.json", json.dumps({"database": videos}))[0] == [("abc", 1.5, 9, "Surfing")]
    videos["abc"]["annotations"][0]["segment"] = [9, 1]
    with pytest.raises(InputError, match="video abc, annotation 1: it ends at 1 s"):
        read(tmp_path / "a.json", json.dumps({"database": videos}))
