import csv
import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest

from reelfind import Hit, Library, Results, Scope, __version__
from reelfind.errors import InputError


@pytest.fixture
def results(folder):
    def hit(start, end, verdict="match"):
        return Hit("=rear$x^$", 1, folder / "match.mp4", start, end, 1.0, verdict, start)

    found = Results([hit(1.5, 3.5), hit(3, 4.5), hit(7, 8, "maybe")], "actions")
    found.examples = [replace(hit(6, 7), judged="example")]
    found.settings = {"method": "fused", "channels": ["keypoints"]}
    return found


def figures(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def test_counts_durations_and_latency(library, results):
    report = library.report(results)
    columns = "searched_seconds", "count", "seconds", "share_of_time", "mean_duration", "longest"
    broken, match, other = figures(report.rows(), *columns, "latency")
    assert match == (8, 2, 4, 0.5, 2, 3, 1.5)
    assert other == (2, 0, 0, 0, None, None, None)
    assert broken == (None,) * 7 and report.rows()[0]["status"].startswith("not searched: not a video")
    assert figures(report.rows("totals"), "files", *columns) == [(2, 10, 2, 4, 0.4, 2, 3)]
    assert figures(report.rows("occurrences"), "start", "end", "source") == [
        (1.5, 4.5, "detected"),
        (6, 7, "example"),
    ]


def test_bins_count_starts_and_split_seconds(library, results):
    results.scope = Scope(("match.mp4",), start=1)
    report = library.report(results, bin=3)
    assert figures(report.rows("bins"), "start", "end", "count", "seconds") == [
        (1, 4, 1, 2.5),
        (4, 7, 1, 1.5),
        (7, 8, 0, 0),
    ]
    assert figures(report.rows(), "searched_seconds", "latency") == [(7, 0.5)]


def test_a_copy_has_its_row_and_counts_once_in_the_totals(library, folder, results, tmp_path):
    twice = Library(shutil.copytree(library.path, tmp_path / "library"))
    copy = Path(shutil.copy(folder / "match.mp4", tmp_path))
    twice.add(copy, jobs=1)
    results += [replace(hit, file=copy) for hit in results]
    results.examples.append(replace(results.known[0], file=copy))
    report = twice.report(results)
    assert [row["count"] for row in report.rows()].count(2) == 2
    assert report.rows("totals") == library.report(results).rows("totals")
    assert "The totals leave out 1 copy of other files." in report.notes


def test_footage_that_the_channel_has_not_indexed_is_not_zero(library, results):
    results.settings["channels"] = ["motion"]
    report = library.report(results, bin=4)
    assert figures(report.rows()[1:], "status", "count") == [("not searched", None)] * 2
    assert {row["count"] for row in report.rows("bins") + report.rows("totals")} == {None}
    assert "all or part of 3 files" in report.notes[0]


@pytest.mark.parametrize(("bin", "message"), [(0, "more than 0"), (1e-9, "more than the limit")])
def test_wrong_bins(library, results, bin, message):
    with pytest.raises(InputError, match=message):
        library.report(results, bin=bin)


def test_every_form_has_the_figures_and_the_settings(library, results, tmp_path, capsys):
    report, version = library.report(results), f"reelfind {__version__}"
    report.save()
    table = capsys.readouterr().out
    assert "50.00%" in table and "not searched" in table and version in table
    for suffix in ("csv", "json", "xlsx", "png"):
        report.save(tmp_path / f"a.{suffix}")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert figures(rows, "label", "count", "version") == [
        ("'=rear$x^$", count, version) for count in ("", "2", "0")
    ]
    assert json.loads((tmp_path / "a.json").read_bytes())["files"] == report.rows()
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert list(book["Files"].values)[1:] == [tuple(row.values()) for row in report.rows()]
    assert ("version", version) in book["About"].values and book["Files"]["A2"].data_type == "s"
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert archive.read("xl/media/image1.png") == (tmp_path / "a.png").read_bytes()
