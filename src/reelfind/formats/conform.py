"""Choose, of the hits for a clip, one source for each of its moments: together they rebuild it."""

from collections.abc import Iterable
from dataclasses import replace

from reelfind.intervals import Intervals
from reelfind.types import Hit, Interval

_LEAST_OF_A_RIVAL = 0.25
"""Seconds. Where two sources hold the same footage, their ends may differ by a few frames."""


def is_of_clips(hits: Iterable[Hit]) -> bool:
    return any(hit.in_clip for hit in hits)


def conformed(hits: Iterable[Hit]) -> list[Hit]:
    """In the clip's order. Each hit keeps the time that no better one has taken."""
    taken, kept = Intervals(), []
    for hit in sorted(hits, key=lambda hit: hit.rank):
        if not (whole := hit.in_clip):
            continue
        for part in Intervals([whole]) - taken:
            if part.length >= min(_LEAST_OF_A_RIVAL, whole.length / 2):
                kept.append((part.start, _cut_to(hit, whole, part)))
        taken |= Intervals([whole])
    return [hit for _, hit in sorted(kept, key=lambda pair: pair[0])]


def _cut_to(hit: Hit, whole: Interval, part: Interval) -> Hit:
    start, end = part.mapped(whole, Interval(hit.start, hit.end))
    return replace(hit, start=start, end=end, query_start=part.start, query_end=part.end)
