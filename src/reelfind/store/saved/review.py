"""Lay judgements over a ranking: a person's word counts for more than a score."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from reelfind.store.saved.records import Mark, with_hits
from reelfind.store.scope import path_filter
from reelfind.types import Hit, Interval, Results


def _place(one: Hit | Mark) -> tuple[str, Path, str | None]:
    return one.query, one.file, one.region


def _covers(start: float, end: float, other: Hit | Mark) -> bool:
    """Whether half of the other, or more, lies in the interval. A still covers itself."""
    return min(end, other.end) - max(start, other.start) >= (other.end - other.start) / 2


class Judged:
    """Finds the judgement on a hit, even if a later run has moved the hit's ends."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        self.marks = [mark for mark in marks if mark.role != "example"]
        self._by_place = defaultdict(list)
        for mark in self.marks:
            self._by_place[_place(mark)].append(mark)

    def of(self, hit: Hit | Mark) -> Mark | None:
        """The latest, if there are several."""
        for mark in reversed(self._by_place.get(_place(hit), [])):
            if _covers(mark.start, mark.end, hit) or (mark.was and _covers(*mark.was, hit)):
                return mark
        return None


def reviewed(results: Results, marks: Iterable[Mark], top: int | None = None) -> Results:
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
                matches[_place(hit)].append(hit)

    accepted = defaultdict(list)
    fits, scope = path_filter(results.scope), results.scope
    for mark in judged.marks:
        inside = Interval(mark.start, mark.end).within(scope)
        if not inside or not fits(str(mark.file)):
            continue
        start, end = inside
        within_match = any(_covers(hit.start, hit.end, mark) for hit in matches[_place(mark)])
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
    return with_hits(results, results.kind, hits, [hit for hit in results.known if not judged.of(hit)])
