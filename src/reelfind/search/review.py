"""Lay judgements over a ranking: a person's word counts for more than a score."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reelfind.intervals import Intervals
from reelfind.store.saved.records import Mark
from reelfind.store.scope import path_filter
from reelfind.store.snapshot import Snapshot
from reelfind.types import Hit, Interval, Results, Scope

_Place: TypeAlias = tuple[str, Path, str | None]


def _place(one: Hit | Mark) -> _Place:
    return one.query, one.file, one.region


def _covering(stretches: ArrayLike, other: Hit | Mark) -> NDArray[np.bool_]:
    """Which of the [n, 2] stretches hold half of the other, or more. A still covers itself."""
    starts, ends = np.reshape(stretches, (-1, 2)).T
    shared = Intervals([(other.start, other.end)]).overlap(starts, ends)
    return (shared >= (other.end - other.start) / 2) & (starts <= other.end) & (other.start <= ends)


class Judged:
    """Finds the judgement on a hit, even if a later run has moved the hit's ends."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        self.marks = [mark for mark in marks if mark.role != "example"]
        self._owners: dict[_Place, list[Mark]] = defaultdict(list)
        stretches = defaultdict(list)
        for mark in self.marks:
            for stretch in filter(None, [Interval(mark.start, mark.end), mark.was]):
                self._owners[_place(mark)].append(mark)
                stretches[_place(mark)].append(stretch)
        self._stretches = {place: np.array(pairs) for place, pairs in stretches.items()}

    def of(self, hit: Hit | Mark) -> Mark | None:
        """The latest, if there are several."""
        if (place := _place(hit)) not in self._stretches:
            return None
        covering = np.flatnonzero(_covering(self._stretches[place], hit))
        return self._owners[place][covering[-1]] if len(covering) else None


def _window(snapshot: Callable[[], Snapshot], scope: Scope, mark: Mark) -> Interval:
    """Stored hits can be shown without the index, so it is opened only for limits that need it."""
    start, end = scope.start, scope.end
    if scope.by_provenance or isinstance(start, str) or isinstance(end, str):
        return snapshot().window(scope, snapshot().recordings_of(mark.file)[0].id)
    return Interval(start, end)


def reviewed(
    results: Results, marks: Iterable[Mark], snapshot: Callable[[], Snapshot], top: int | None = None
) -> Results:
    """Without the hits judged wrong. Those judged right lead as matches, with their adjusted ends."""
    judged = Judged(marks)
    if not judged.marks:
        return results
    found: dict[str, Hit] = {}
    open_hits: dict[str, list[Hit]] = {query: [] for query in results.queries}
    matches = defaultdict(list)
    best: dict[str, float] = {}
    for hit in results:
        best.setdefault(hit.query, hit.score)
        if mark := judged.of(hit):
            found.setdefault(mark.id, hit)
        else:
            open_hits.setdefault(hit.query, []).append(hit)
            if hit.verdict == "match":
                matches[_place(hit)].append((hit.start, hit.end))

    accepted = defaultdict(list)
    fits = path_filter(results.scope)
    for mark in judged.marks:
        inside = Interval(mark.start, mark.end).within(_window(snapshot, results.scope, mark))
        if not inside or not fits(str(mark.file)):
            continue
        start, end = inside
        within_match = _covering(matches[_place(mark)], mark).any()
        stands = mark.role == "right" and judged.of(mark) is mark  # a later judgement overrules it
        if stands and (mark.id in found or not within_match):
            shown = mark.at is not None and start <= mark.at <= end
            at, box = (mark.at or 0.0, mark.box) if shown else ((start + end) / 2, None)
            # The best score keeps scores in the order of ranks, as TREC runs need.
            score = best.get(mark.query, 1.0)
            accepted[mark.query].append(
                Hit(mark.query, 0, mark.file, start, end, score, "match", at, box, mark.region)
            )
    hits = [
        replace(hit, rank=rank)
        for query, others in open_hits.items()
        for rank, hit in enumerate([*accepted[query], *others][:top], 1)
    ]
    corrected = results.with_hits(hits)
    corrected.known = [hit for hit in results.known if not judged.of(hit)]
    return corrected
