"""Files as BORIS, ELAN and trec_eval write and read them. The expected values follow their sources."""

import json
import re
import zipfile
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from numbered import write

from reelfind.errors import InputError
from reelfind.evaluation import evaluate
from reelfind.formats.examples import read_examples

CREATED = 1_700_000_000


def read(path, text):
    path.write_text(text, encoding="utf-8")
    found = read_examples(path)
    read.notes = " ".join(found.notes)
    return sorted((one.file.name, one.start, one.end, one.label) for one in found)


def project(times, files=("a.mp4",), media=(), **more):
    observation = {
        "type": "MEDIA",
        "file": {"1": files, "2": []},
        "time offset": 0,
        "events": [[time, "", "walk", "", ""] for time in times],
        "media_info": {"length": {"a.mp4": 60, "b.mp4": 30}, "offset": {"1": 0}} | dict(media),
    } | more
    ethogram = {"0": {"code": "walk", "type": "State event with coding map"}}
    return json.dumps({"behaviors_conf": ethogram, "observations": {"o": observation}})


@pytest.mark.parametrize(
    ("offset", "interval", "reviewed"),
    [
        (20, [0, 30], [("a.mp4", 0, 30)]),
        (-5, [10, 70], [("a.mp4", 10, 60), ("b.mp4", 0, 10)]),
        (0, [10, 0], [("a.mp4", 10, 60), ("b.mp4", 0, 30)]),
        (0, [70, 500], [("b.mp4", 10, 30)]),
        (None, [None, None], []),
    ],
)
def test_an_observations_interval_is_media_time(tmp_path, offset, interval, reviewed):
    settings = {"time offset": offset, "observation time interval": interval}
    found = read(tmp_path / "a.boris", project([25, 28], ["a.mp4", "b.mp4"], **settings))
    walk = ("a.mp4", 25 - (offset or 0), 28 - (offset or 0), "walk")
    assert found == sorted([walk, *((*one, "reviewed") for one in reviewed)])


def test_only_a_further_players_offset_moves_events(tmp_path):
    assert read(tmp_path / "a.boris", project([25, 28], media={"offset": {"1": 5}})) == [
        ("a.mp4", 25, 28, "walk")
    ]
    media = {"offset": {"1": 3, "2": 5}, "hasVideo": {"a.wav": False}}
    text = project([25, 28], media=media, file={"1": ["a.wav"], "2": ["a.mp4"]})
    assert read(tmp_path / "a.boris", text) == [("a.mp4", 20, 23, "walk")]


def test_an_event_without_a_time_is_reported(tmp_path):
    assert read(tmp_path / "a.boris", project([25, float("nan"), 28])) == [("a.mp4", 25, 28, "walk")]
    assert "event 2: left out walk, which has no time" in read.notes


def test_a_project_that_counts_from_creation_dates(tmp_path):
    def dated(second, times):
        media = {"media_creation_time": {"a.mp4": CREATED, "b.mp4": CREATED + second}}
        settings = {"media_creation_date_as_offset": True, "observation time interval": [50, 0]}
        return read(
            tmp_path / "a.boris",
            project([CREATED + time for time in times], ["a.mp4", "b.mp4"], media, **settings),
        )

    assert dated(1000, [25.125, 28, 1001, 1002]) == [
        ("a.mp4", 25.125, 28, "walk"),
        ("a.mp4", 50, 60, "reviewed"),
        ("b.mp4", 0, 30, "reviewed"),
        ("b.mp4", 1, 2, "walk"),
    ]
    with pytest.raises(InputError, match=r"a\.mp4 and b\.mp4 overlap"):
        dated(10, [25, 28])


def export(frames=("NA", "NA"), start=CREATED, source="a.mp4"):
    header = "Source\tTime offset (s)\tMedia duration (s)\tFPS\tSubject\tBehavior\t"
    header += "Behavior type\tTime\tMedia file name\tImage index"
    rows = zip(("START", "STOP"), (start + 1, start + 1.4), frames, strict=True)
    return header + "".join(
        f"\nplayer #1:{source}\t0\t2.000\t25.000\t\twalk\t{status}\t{time:.3f}\t{source}\t{frame}"
        for status, time, frame in rows
    )


def test_an_export_that_counts_from_creation_dates(tmp_path):
    walk = [("a.mp4", 1, 1.4, "walk")]
    assert read(tmp_path / "a.tsv", export(frames=(25, 34))) == walk
    with pytest.raises(InputError, match=r"times are dates.*Give the \.boris project"):
        read(tmp_path / "a.tsv", export())
    write(
        tmp_path / "a.mp4",
        range(50),
        metadata={"creation_time": datetime.fromtimestamp(CREATED, UTC).isoformat()},
    )
    for zone in (0, 5.5, -8):  # where it was coded
        assert read(tmp_path / "a.tsv", export(start=CREATED - zone * 3600)) == walk
    with pytest.raises(InputError, match="times are dates"):
        read(tmp_path / "a.tsv", export(start=CREATED + 100))


def test_an_export_saved_again_with_decimal_commas(tmp_path):
    assert read(tmp_path / "a.tsv", re.sub(r"\.(?=\d)", ",", export(start=0))) == [("a.mp4", 1, 1.4, "walk")]


def test_an_exports_separators_in_a_files_name(tmp_path):
    assert read(tmp_path / "a.tsv", export(start=0, source="a;b|c.mp4")) == [("a;b|c.mp4", 1, 1.4, "walk")]


def test_our_project_has_points_and_no_bars(archive, tmp_path):
    hits = archive.results(("in|out", "pal.mov", 1, 2), ("peck", "pal.mov", 3, 3))
    (path,) = archive.library.export(hits, tmp_path / "a.boris")
    written = json.loads(path.read_bytes())
    kinds = {one["code"]: one["type"] for one in written["behaviors_conf"].values()}
    assert kinds == {"in\N{BROKEN BAR}out": "State event", "peck": "Point event"}
    assert [event[0] for event in written["observations"]["pal"]["events"]] == [1, 2, 3]


def eaf(media, tiers=""):
    return f"""<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR {media}/></HEADER><TIME_ORDER>
    <TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="0"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="3000"/></TIME_ORDER>
    <TIER TIER_ID="bout"><ANNOTATION>
    <ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2"/>
    </ANNOTATION></TIER>{tiers}</ANNOTATION_DOCUMENT>"""


def test_a_symbolic_subdivision_shares_its_parents_time(tmp_path):
    def tier(name, *annotations):
        return (
            f'<TIER TIER_ID="{name}">'
            + "".join(
                f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{own}" ANNOTATION_REF="{parent}" {more}>'
                f"<ANNOTATION_VALUE>{own}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
                for own, parent, more in annotations
            )
            + "</TIER>"
        )

    tiers = tier("phase", ("fall", "a1", 'PREVIOUS_ANNOTATION="rise"'), ("rise", "a1", "")) + tier(
        "manner", ("slow", "fall", "")
    )
    found = read(tmp_path / "a.eaf", eaf('MEDIA_URL="file:///a.mp4"', tiers))
    assert [one[1:] for one in found] == [
        (0, 1.5, "rise"),
        (0, 3, "bout"),
        (1.5, 3, "fall"),
        (1.5, 3, "slow"),
    ]


@pytest.mark.parametrize(
    ("media", "video"),
    [
        ('MEDIA_URL="file:///HOME/take%201.mp4"', "take%201.mp4"),
        ('MEDIA_URL="file:///HOME/take%201.mp4"', "take 1.mp4"),
        ('MEDIA_URL="file:///C:/old/a.mp4"', "notes/a.mp4"),
        ('MEDIA_URL="file:///C:/old/a.mp4"', "Media/a.mp4"),
        ('MEDIA_URL="file:///C:/old/a.mp4" RELATIVE_MEDIA_URL="file:/../tapes/a.mp4"', "tapes/a.mp4"),
        ('MEDIA_URL="file:///x.wav" MIME_TYPE="audio/x-wav" EXTRACTED_FROM="file:///HOME/a.mp4"', "a.mp4"),
    ],
)
def test_the_video_is_found_where_elan_finds_it(tmp_path, media, video):
    for file in (tmp_path / video, tmp_path / "notes/a.eaf"):
        file.parent.mkdir(exist_ok=True)
        file.write_text(eaf(media.replace("HOME", tmp_path.as_posix().lstrip("/"))))
    assert read_examples(file)[0].file == tmp_path / video


def test_our_elan_files_link_by_plain_paths_and_are_read_from_a_zip(archive, tmp_path):
    hits = archive.results(("a", "pal.mov", 1, 2), ("b", "cine.mov", 3, 3))
    paths = archive.library.export(hits, tmp_path / "hits.eaf")
    link = ElementTree.parse(paths[1]).find("HEADER/MEDIA_DESCRIPTOR").attrib
    assert link["MEDIA_URL"].endswith("/day 1/pal.mov") and link["RELATIVE_MEDIA_URL"].startswith("../")
    with zipfile.ZipFile(tmp_path / "hits.zip", "w") as bundle:
        for path in paths:
            bundle.write(path, path.name)
    found = read_examples(tmp_path / "hits.zip")
    assert {(one.file, one.start, one.end) for one in found} == {
        (hit.file, hit.start, hit.end) for hit in hits
    }


@pytest.mark.parametrize(
    ("run", "qrels", "expected"),
    [
        ("q Q0 a 1 0.999999991 r\nq Q0 b 2 0.999999990 r\nq Q0 c 3 0.999999989 r", "q 0 a 1\nq 0 b 0", 1),
        ("q Q0 a 1 1 r\nq Q0 b 2 1 r", "q 0 a 1", 0.5),
        ("# run 4\nq 0 b - 2e0 r more fields\nq 0 a - 1 r", "q 0.5 a 1.0\nq x b -1", 0.5),
        ("q Q0 a 1 -inf r\nq Q0 b 2 -9 r", "q 0 a 1", 0.5),
        (
            "q Q0 A 1 4 r\nq Q0 b.txt 2 3 r\nq Q0 x/c 3 2 r\nq Q0 d 4 1 r",
            "q 0 a 1\nq 0 b 1\nq 0 c 1\nq 0 d 1",
            1 / 16,
        ),
        ("q Q0 a\u3000b 1 1 r", "q 0 a\u3000b 1", 1),
        ("q Q0 a 1 1 r", "q 0 a.mp4 1", 1),
    ],
    ids=["doubles", "ties", "unused fields", "infinity", "exact ids", "wide space", "no id agrees"],
)
def test_runs_are_scored_as_by_trec_eval(tmp_path, run, qrels, expected):
    for name, text in (("run.txt", run), ("qrels.txt", qrels)):
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert evaluate(tmp_path / "run.txt", tmp_path / "qrels.txt").means == {"AP": expected}


def test_a_topic_is_not_written_as_a_comment(archive, tmp_path):
    hits = archive.results(("#1 fan", "pal.mov", 1, 2))
    (path,) = archive.library.export(hits, tmp_path / "run.trec")
    (tmp_path / "truth.csv").write_text("topic,file,relevance\n#1 fan,pal.mov,1")
    assert path.read_text().startswith("_1_fan ")
    assert evaluate(path, tmp_path / "truth.csv").scores == {"#1 fan": {"AP": 1}}
