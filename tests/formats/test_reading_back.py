"""What reelfind writes, it reads back, whatever the names."""

import csv
import json
import os
import sys
from dataclasses import replace

import openpyxl
import pytest
from numbered import write

from reelfind import Example, Hit, Library, Results
from reelfind.errors import InputError
from reelfind.evaluation import evaluate
from reelfind.formats import page
from reelfind.formats.examples import read_examples
from reelfind.formats.workbook import Sheet, workbook

NAMES = [b"a\rb.mp4", b"c,\r\n,d,\n.mp4", b"caf\xe9.mp4", b"caf\xe8.mp4", b"e\x1b%41.mp4", b'"f" _x0041_.mp4']
LABELS = ["walk", "=1+1", "#1", "in|out", "NA", 'a "b", c']


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("other systems have no such names")
    folder = tmp_path_factory.mktemp("odd")
    files = [
        write(folder / "a.mp4", range(25 + at)).rename(folder / os.fsdecode(name))
        for at, name in enumerate(NAMES)
    ]
    library = Library(folder / "library")
    library.add(files, channels="keyframes", jobs=1)
    pairs = zip(LABELS, files, strict=True)
    return library, Results(Hit(label, 1, file, 0.2, 0.6, 1.0, "match", 0.4) for label, file in pairs)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json", ".boris", ".eaf"])
def test_results_are_read_as_examples_and_as_truth(odd, tmp_path, suffix):
    library, hits = odd
    paths = library.export(hits, tmp_path / f"hits{suffix}")
    path = paths[0] if len(paths) == 1 else tmp_path
    assert set(read_examples(path, library.snapshot())) == {
        Example(hit.file, 0.2, 0.6, hit.query) for hit in hits
    }
    assert evaluate(hits, path).means["IoU 0.7"] == 1


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json", ".trec"])
def test_results_are_read_as_results(odd, tmp_path, suffix):
    library, hits = odd
    (truth,), (path,) = (library.export(hits, tmp_path / name) for name in ("truth.boris", f"hits{suffix}"))
    assert evaluate(path, truth, by_file=True).scores == {hit.query: {"AP": 1} for hit in hits}


def test_csv_is_utf8_with_a_row_for_each_hit(odd, tmp_path):
    library, hits = odd
    with library.export(hits, tmp_path / "a.csv")[0].open(encoding="utf-8", newline="") as file:
        files = [row["file"] for row in csv.DictReader(file)]
    assert len(files) == len(hits) and files[:2] == [str(hit.file) for hit in hits[:2]]
    assert files[2].startswith("file:///") and files[2].endswith("/caf%E9.mp4")


def test_an_apostrophe_of_the_users_survives(archive, tmp_path):
    (path,) = archive.library.export(archive.results(("'=a", "pal.mov", 1, 2)), tmp_path / "a.csv")
    assert read_examples(path)[0].label == "'=a"


def test_a_quotation_mark_left_open_in_an_unread_column(tmp_path):
    (tmp_path / "a.csv").write_text('file,start,end,label,note\na,1,2,walk,"slow\nb,3,4,walk,\n')
    with pytest.raises(InputError, match="row 2: a quotation mark is left open"):
        read_examples(tmp_path / "a.csv")


def test_a_reports_time_bins_are_not_examples(tmp_path):
    columns = "label", "file", "start", "end"
    sheets = {
        "occurrences": Sheet(columns, [("walk", "a.mp4", 1, 2)]),
        "bins": Sheet((*columns, "searched_seconds"), [("walk", "a.mp4", 0, 60, 60)]),
    }
    (tmp_path / "a.xlsx").write_bytes(workbook(sheets))
    assert read_examples(tmp_path / "a.xlsx") == [Example(tmp_path / "a.mp4", 1, 2, "walk")]


def test_truth_in_frames_takes_its_rate_from_the_results_files(archive, tmp_path):
    (tmp_path / "truth.csv").write_text("video,start_frame,end_frame,label\ncine,18,36,Walk")
    (tmp_path / "hits.csv").write_text(
        f"query,file,start,duration,score\nwalk,{archive.folder}/cine.mov,1,1,9"
    )
    assert evaluate(tmp_path / "hits.csv", tmp_path / "truth.csv", ious=[1]).means["IoU 1"] == 1


def test_the_volume_is_the_last_column_if_any_hit_has_one(archive, tmp_path, monkeypatch):
    plain = archive.results(*[("a", "pal.mov", 1, 2)] * 3)
    hits = Results([replace(plain[0], volume="CARD <A>"), plain[1], replace(plain[2], volume="=B")])
    monkeypatch.setattr(page, "PICTURED", 1)

    def written(results, suffix):
        return archive.library.export(results, tmp_path / f"a{suffix}")[0]

    rows = list(csv.reader(written(hits, ".csv").read_text().splitlines()))
    assert rows[0][-2] == "height" and [row[-1] for row in rows] == ["volume", "CARD <A>", "", "'=B"]
    assert [one["volume"] for one in json.loads(written(hits, ".json").read_bytes())] == [
        "CARD <A>",
        None,
        "=B",
    ]
    sheet = openpyxl.load_workbook(written(hits, ".xlsx"))["Hits"]
    assert [row[-1] for row in sheet.values] == ["volume", "CARD <A>", None, "=B"]
    heading, first = written(hits, ".txt").read_text().splitlines()[1:3]
    assert heading.endswith("volume") and first.endswith("CARD <A>")
    html = written(hits, ".html").read_text()
    assert "CARD &lt;A&gt;" in html and "<th>Volume</th>" in html and "<td>=B</td>" in html
    for suffix in (".csv", ".json", ".txt", ".html"):
        assert "volume" not in written(plain, suffix).read_text().casefold()
    hits[1] = replace(hits[1], region="left")
    assert written(hits, ".csv").read_text().splitlines()[0].endswith("height,region,volume")
