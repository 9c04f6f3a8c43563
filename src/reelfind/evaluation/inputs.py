"""Reads results and truth, whichever tool wrote them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from reelfind.errors import InputError
from reelfind.evaluation.metrics import Occurrence
from reelfind.evaluation.scoring import Rankings, Truth
from reelfind.formats import datasets, trec
from reelfind.formats.examples import TABLES, read_examples
from reelfind.formats.grids import WORKBOOKS, read_json
from reelfind.formats.labelled import LABEL, Examples, expecting
from reelfind.formats.names import paired_files
from reelfind.formats.tables import Layout, Row, Table, beside, has_header, read_tables
from reelfind.formats.text import tidy
from reelfind.formats.timing import FILE, intervals, timed_layouts
from reelfind.formats.videos import Videos
from reelfind.types import REVIEWED, Example, Interval

_TIMED_HITS = timed_layouts(
    {"query": ("topic", "label", *LABEL), "rank": (), "score": ("confidence",), "region": ()},
    ["query"],
    ["query"],
)
_HITS = replace(_TIMED_HITS[0], required=("query", "file"))
_RELEVANCE = Layout(
    {"topic": ("query",), "file": ("document", "image", *FILE), "relevance": ()},
    required=("topic", "file", "relevance"),
    numeric=("relevance",),
    names=("topic",),
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?(inf|infinity|nan)", re.IGNORECASE)
_THUMOS = "video start end class score"
_ACTIVITYNET_IOUS = tuple(percent / 100 for percent in range(50, 100, 5))

_Placed = tuple[str, float, Occurrence]
"""A query, a key by which its hits are sorted, and a hit."""


def _may_be_table(path: Path) -> bool:
    return path.suffix.lower() not in (".json", ".gz", ".zip", ".eaf", ".boris") and not os.path.isdir(path)  # noqa: PTH112


def _is_spaced(path: Path, layout: str, numbers: slice, *tables: Layout) -> bool:
    """Whether the first line has these fields between spaces, and is not the title of one of the `tables`."""
    if not _may_be_table(path) or path.suffix.lower() in (*WORKBOOKS, ".csv"):
        return False
    _, fields = next(trec.spaced_lines(path), ("", []))
    return (
        trec.fits(fields, layout)
        and all(map(_NUMBER.fullmatch, fields[numbers]))
        and not has_header(path, *tables)
    )


def read_rankings(path: Path, truth: Path) -> Rankings:
    """THUMOS results number their classes as does `detclasslist.txt`, which lies with the truth."""
    if _is_spaced(path, trec.RUN, slice(4, 5), _HITS):
        hits = {topic: list(map(Occurrence, own)) for topic, own in trec.read_run(path).items()}
        return Rankings(hits, timed=False, by_id=True)
    if _is_spaced(path, _THUMOS, slice(1, 5), _HITS):
        return _ranked(_thumos_hits(path, (truth if truth.is_dir() else truth.parent) / "detclasslist.txt"))
    if path.suffix.lower() == ".json" and not isinstance(document := read_json(path), list):
        with expecting(path.name, "a list of hits or an ActivityNet result"):
            return _ranked(_activitynet_hits(path.name, document))
    tables, notes = read_tables(path, _HITS, *_TIMED_HITS), list[str]()
    placed = [hit for table in tables for hit in _table_hits(path, table, notes)]
    return replace(_ranked(placed), timed=all(table.layout is not _HITS for table in tables), notes=notes)


def _table_hits(path: Path, table: Table, notes: list[str]) -> Iterable[_Placed]:
    if not table.headings.keys() & {"rank", "score"}:
        raise InputError(f"{table.name} has no column named rank or score, so its hits have no order.")
    timed: Iterable[tuple[Row, Interval]] = ((row, Interval(0.0, 0.0)) for row in table.rows)
    if table.layout is not _HITS:
        timed = ((row, interval) for row, _, interval in intervals(path, table, Videos(), notes))
    elif alone := table.headings.keys() & {"start", "end"}:
        raise InputError(f"{table.name} has a column named {alone.pop()}, but not both start and end.")
    for row, interval in timed:
        key = row.number("rank") if "rank" in table.headings else -row.number("score")
        region = None if row.is_blank("region") else row.name("region")
        yield row.name("query"), key, Occurrence(row.path(), *interval, region)


def _ranked(placed: Iterable[_Placed]) -> Rankings:
    placed = list(placed)
    hits: dict[str, list[Occurrence]] = {query: [] for query, _, _ in placed}
    for query, _, hit in sorted(placed, key=lambda one: one[1]):
        hits[query].append(hit)
    return Rankings(hits)


def _hit(origin: str, query: str, score: object, file: str, times: Iterable[object]) -> _Placed:
    start, end = (trec.finite_number(origin, time) for time in times)
    if end < start:
        raise InputError(f"{origin}: a hit in {file} ends at {end:g} s, before it starts at {start:g} s.")
    return tidy(query), -trec.finite_number(origin, score), Occurrence(file, start, end)


def _activitynet_hits(name: str, document: Any) -> Iterable[_Placed]:
    for video, hits in document["results"].items():
        for hit in hits:
            yield _hit(name, hit["label"], hit["score"], video, hit["segment"])


def _thumos_hits(path: Path, class_list: Path) -> Iterable[_Placed]:
    classes = {number: name for _, (number, name) in trec.spaced_rows(class_list, "number class")}
    for origin, (video, start, end, number, score) in trec.spaced_rows(path, _THUMOS):
        yield _hit(origin, classes.get(number, number), score, video, (start, end))


def read_truth(path: Path, searched: Iterable[str]) -> Truth:
    """Of an ActivityNet file's subsets, only those count that hold one of the `searched` files.

    Those files also give the rates of a table that counts in frames.
    """
    if _is_spaced(path, trec.QRELS, slice(3, 4), _RELEVANCE, *TABLES) and not _is_thumos_class(path):
        return replace(_by_relevance(trec.read_qrels(path), ignoring=False), by_id=True)
    if path.suffix.lower() == ".json":
        document = read_json(path)
        if isinstance(document, dict) and "database" in document:
            return _activitynet(path, document, searched)
    elif _may_be_table(path) and has_header(path, replace(_RELEVANCE, required=("relevance",))):
        return _by_relevance(_relevance_table(path), ignoring=True)
    examples = read_examples(path, videos=Videos(known=searched))
    return replace(
        _by_interval(examples, _ambiguous(path) if datasets.is_thumos(path) else ()), notes=examples.notes
    )


def _is_thumos_class(path: Path) -> bool:
    """`my video 12 15` has as many fields as qrels. Their second is a round's number, or Q0."""
    second = next(trec.spaced_lines(path))[1][1]
    return datasets.is_thumos(path) and not _NUMBER.fullmatch(second.lstrip("Qq"))


def _relevance_table(path: Path) -> dict[str, dict[str, float]]:
    relevance: dict[str, dict[str, float]] = defaultdict(dict)
    for row in (row for table in read_tables(path, _RELEVANCE) for row in table.rows):
        topic, value = row.name("topic"), row.number("relevance")
        if relevance[topic].setdefault(row.path(), value) != value:
            raise row.error(f"an earlier row gives {row.path()} another relevance to {topic}")
    return relevance


def _ambiguous(path: Path) -> Iterable[Occurrence]:
    """THUMOS's doubtful intervals, for a folder of classes or for one class's file."""
    folder, ending = (path, "*.txt") if path.is_dir() else (path.parent, path.name.rpartition("_")[2])
    for file in folder.glob(f"Ambiguous_{ending}"):
        for origin, (video, *times) in trec.spaced_rows(file, "video start end"):
            start, end = (trec.finite_number(origin, time) for time in times)
            yield Occurrence(str(beside(file, video)), start, end)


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
