"""Reads results and truth, whichever tool wrote them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from reelfind.errors import InputError
from reelfind.evaluation.metrics import Occurrence
from reelfind.evaluation.scoring import Rankings, Truth
from reelfind.formats import datasets, trec
from reelfind.formats.examples import read_examples
from reelfind.formats.grids import WORKBOOKS, read_grids, read_text
from reelfind.formats.labelled import Examples, expecting, read_json
from reelfind.formats.names import paired_files
from reelfind.formats.tables import Layout, beside, read_tables
from reelfind.formats.text import tidy
from reelfind.types import REVIEWED, Example

_HITS = Layout(
    {
        "query": ("topic", "label"),
        "file": ("video",),
        "start": (),
        "end": (),
        "rank": (),
        "score": (),
        "region": (),
    },
    required=("query", "file"),
    numeric=("start", "end", "score"),
    names=("query",),
)
_RELEVANCE = Layout(
    {"topic": ("query",), "file": ("document", "image"), "relevance": ()},
    required=("topic", "file", "relevance"),
    numeric=("relevance",),
    names=("topic",),
)
_RUN_ROW = re.compile(r"\S+\s+\S+\s+\S+\s+\d+\s+[-+.\deE]+\s+\S+")
_THUMOS_ROW = re.compile(r"\S+(\s+[-+.\deE]+){4}")
_QRELS_ROW = re.compile(r"\S+\s+(\d+|Q0)\s+\S+\s+-?\d+")
_ACTIVITYNET_IOUS = tuple(percent / 100 for percent in range(50, 100, 5))

_Placed = tuple[str, float, Occurrence]
"""A query, a key by which its hits are sorted, and a hit."""


def _first_line(path: Path) -> str:
    """Of a text file that may have its fields between spaces."""
    if path.suffix.lower() in (*WORKBOOKS, ".json", ".gz", ".csv", ".eaf", ".boris") or path.is_dir():
        return ""
    line = re.search(r"^\s*([^#\s].{0,1000})", read_text(path), re.MULTILINE)
    return line[1].strip() if line else ""


def read_rankings(path: Path, truth: Path) -> Rankings:
    """THUMOS results number their classes as does `detclasslist.txt`, which lies with the truth."""
    line = _first_line(path)
    if _RUN_ROW.fullmatch(line):
        return Rankings(
            {topic: list(map(Occurrence, own)) for topic, own in trec.read_run(path).items()}, False
        )
    if _THUMOS_ROW.fullmatch(line):
        return _ranked(_thumos_hits(path, (truth if truth.is_dir() else truth.parent) / "detclasslist.txt"))
    if path.suffix.lower() == ".json":
        document = read_json(path)
        with expecting(path.name, "a list of hits or an ActivityNet result"):
            return _ranked(_json_hits(path.name, document))
    rows = [row for table in read_tables(path, _HITS) for row in table.rows]
    timed = all({"start", "end"} <= row.cells.keys() for row in rows)
    hits = (
        (
            row.name("query"),
            row.number("rank") if "rank" in row.cells else -row.number("score"),
            Occurrence(
                row.text("file", True),
                *(row.interval() if timed else (0.0, 0.0)),
                None if row.is_blank("region") else row.name("region"),
            ),
        )
        for row in rows
    )
    return replace(_ranked(hits), timed=timed)


def _ranked(placed: Iterable[_Placed]) -> Rankings:
    placed = list(placed)
    hits: dict[str, list[Occurrence]] = {query: [] for query, _, _ in placed}
    for query, _, hit in sorted(placed, key=lambda one: one[1]):
        hits[query].append(hit)
    return Rankings(hits)


def _hit(
    origin: str, query: str, key: float, file: str, times: Iterable[object], region: str | None = None
) -> _Placed:
    start, end = (trec.finite_number(origin, time) for time in times)
    if end < start:
        raise InputError(f"{origin}: a hit in {file} ends at {end:g} s, before it starts at {start:g} s.")
    return tidy(query), key, Occurrence(str(file), start, end, region)


def _json_hits(name: str, document: Any) -> Iterable[_Placed]:
    if isinstance(document, list):
        for hit in document:
            rank = trec.finite_number(name, hit["rank"])
            yield _hit(name, hit["query"], rank, hit["file"], (hit["start"], hit["end"]), hit.get("region"))
        return
    for video, hits in document["results"].items():
        for hit in hits:
            yield _hit(name, hit["label"], -trec.finite_number(name, hit["score"]), video, hit["segment"])


def _thumos_hits(path: Path, class_list: Path) -> Iterable[_Placed]:
    classes = {number: name for _, (number, name) in trec.spaced_rows(class_list, "number class")}
    for origin, (video, start, end, number, score) in trec.spaced_rows(path, "video start end class score"):
        yield _hit(
            origin, classes.get(number, number), -trec.finite_number(origin, score), video, (start, end)
        )


def read_truth(path: Path, searched: Iterable[str]) -> Truth:
    """Of an ActivityNet file's subsets, only those count that hold one of the `searched` files."""
    if _QRELS_ROW.fullmatch(_first_line(path)):
        return _by_relevance(trec.read_qrels(path), ignoring=False)
    if path.suffix.lower() == ".json":
        document = read_json(path)
        if isinstance(document, dict) and "database" in document:
            return _activitynet(path, document, searched)
    elif _has_relevance(path):
        relevance: dict[str, dict[str, float]] = defaultdict(dict)
        for row in (row for table in read_tables(path, _RELEVANCE) for row in table.rows):
            relevance[row.name("topic")][row.text("file", True)] = row.number("relevance")
        return _by_relevance(relevance, ignoring=True)
    return _by_interval(read_examples(path), _ambiguous(path) if datasets.is_thumos(path) else ())


def _ambiguous(path: Path) -> Iterable[Occurrence]:
    """THUMOS's doubtful intervals, for a folder of classes or for one class's file."""
    folder, ending = (path, "*.txt") if path.is_dir() else (path.parent, path.name.rpartition("_")[2])
    for file in folder.glob(f"Ambiguous_{ending}"):
        for origin, (video, *times) in trec.spaced_rows(file, "video start end"):
            start, end = (trec.finite_number(origin, time) for time in times)
            yield Occurrence(str(beside(file, video)), start, end)


def _has_relevance(path: Path) -> bool:
    if path.suffix.lower() not in (*WORKBOOKS, ".csv", ".tsv", ".txt"):
        return False
    cells = (cell for grid in read_grids(path) for _, line in islice(grid.lines, 20) for cell in line)
    return any(str(cell).casefold() == "relevance" for cell in cells)


def _by_relevance(relevance: dict[str, dict[str, float]], ignoring: bool) -> Truth:
    """trec_eval counts a document of negative relevance as wrong. In a table, it is left out."""
    right = {topic: [Occurrence(file) for file in own if own[file] >= 1] for topic, own in relevance.items()}
    junk = {topic: [Occurrence(file) for file in own if own[file] < 0] for topic, own in relevance.items()}
    files = frozenset(file for own in relevance.values() for file in own)
    return Truth(right, False, junk if ignoring else {}, files)


def _by_interval(examples: Iterable[Example], ambiguous: Iterable[Occurrence] = ()) -> Truth:
    right: dict[str, list[Occurrence]] = defaultdict(list)
    files = set()
    for example in dict.fromkeys(examples):
        files.add(str(example.file))
        if example.label.casefold() != REVIEWED:
            right[example.label].append(
                Occurrence(str(example.file), example.start, example.end, example.region)
            )
    ignored = list(ambiguous)
    return Truth(dict(right), True, dict.fromkeys(right, ignored), frozenset(files))


def _activitynet(path: Path, document: dict[str, Any], searched: Iterable[str]) -> Truth:
    with expecting(path.name, "an ActivityNet file"):
        videos = document["database"]
        subsets = {videos[video].get("subset") for video in paired_files(searched, videos).values()}
        chosen = {
            name: entry for name, entry in videos.items() if not subsets or entry.get("subset") in subsets
        }
    datasets.read_activitynet(path, {"database": chosen}, examples := Examples())
    return replace(_by_interval(examples), ious=_ACTIVITYNET_IOUS, interpolated=True)
