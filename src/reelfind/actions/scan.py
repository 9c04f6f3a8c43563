"""Apply a detector to stretches of the library, and read off a label's occurrences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reelfind.actions.detector import Detector
from reelfind.actions.examples import Lesson
from reelfind.actions.response import NO_SHORTCUT, Shortcut
from reelfind.actions.sequence import occurrences
from reelfind.actions.ticks import Ticks, middles_of
from reelfind.actions.timeline import Timeline, stretches, timeline_of
from reelfind.actions.validation import Tuning
from reelfind.search.stages import Finding
from reelfind.store.cores import one_blas_thread
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Array, Scope

_BATCH_CELLS, _TASK_CELLS = 400_000, 20_000
_SCOPE_MARGIN = 25
"""Ticks decoded beyond a scope's time range, so that it does not change the scores inside."""
_SLIVER = 0.25
"""The share of a label's usual length below which a maybe is not worth showing."""
_FOREIGN = 2.0
"""Hits in foreign footage are put about this far below a match, in their own order."""
_UNLIKELY = -4.0
"""The score below which a maybe is kept only if the result has room for it."""


class Found(NamedTuple):
    """Occurrences, in cells."""

    first: Array
    last: Array
    peak: Array
    score: Array

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> "Found":
        """Best first."""
        cells = np.zeros(0, np.int64)
        empty = cls(cells, cells, cells, np.zeros(0, np.float32))
        found = cls(*map(np.concatenate, zip(empty, *parts, strict=True)))
        return found.only(np.lexsort((found.first, -found.score)))

    @property
    def ranges(self) -> Array:
        return np.stack([self.first, self.last], axis=1)

    def only(self, chosen: Array | slice) -> "Found":
        return Found(*(column[chosen] for column in self))

    def distinct(self) -> "Found":
        """Without those that start inside another: the same occurrence, seen from overlapping stretches."""
        order = np.lexsort((-self.last, self.first))
        reached = np.maximum.accumulate(np.append(0, self.last[order]))[:-1]
        return self.only(np.sort(order[self.first[order] >= reached]))


def within(ranges: Array, cells: Array) -> Array:
    """Whether each cell lies in one of some ordered ranges."""
    inside: Array = np.searchsorted(ranges.ravel(), cells, side="right") % 2 == 1
    return inside


@dataclass(frozen=True)
class Search:
    """One label, sought in the part of a scope that is not known."""

    snapshot: Snapshot
    detector: Detector
    lesson: Lesson
    scope: Scope

    @cached_property
    def timeline(self) -> Timeline:
        return timeline_of(self.snapshot)

    @cached_property
    def label(self) -> int:
        return self.detector.labels.index(self.lesson.label)

    @property
    def tuning(self) -> Tuning:
        return self.detector.tunings[self.label]

    @cached_property
    def ranges(self) -> Array:
        """The scope, as one range of cells for each span."""
        return self.timeline.scope_ranges(self.snapshot, self.scope)

    @cached_property
    def known(self) -> Array:
        return stretches(self.timeline, self.lesson.known)

    @cached_property
    def positive(self) -> Array:
        return stretches(self.timeline, self.lesson.positive)

    @cached_property
    def size(self) -> int:
        """Of the scope, in cells."""
        return int(np.diff(self.ranges).sum())

    def everything(self) -> Ticks:
        return Ticks.covering(self.timeline, self.ranges, self.detector.tick, _SCOPE_MARGIN)

    @cached_property
    def searchable(self) -> Array:
        """The scope without the known time, as ordered ranges of cells."""
        # Spans that touch are joined first, which leaves few edges to sort.
        scope = self.ranges[self.ranges[:, 1] > self.ranges[:, 0]]
        apart = np.ones(len(scope) + 1, bool)
        apart[1:-1] = scope[1:, 0] != scope[:-1, 1]
        edges = np.unique(np.concatenate([scope[apart[:-1], 0], scope[apart[1:], 1], self.known.ravel()]))
        wanted = within(self.ranges, edges) & ~within(self.known, edges)
        return edges[np.diff(wanted, prepend=False)].reshape(-1, 2)

    def read(self, ticks: Ticks, decoded: Array, scores: Array, room: int) -> Found:
        """The likely occurrences in the label's `Odds`, and others up to `room`."""
        own = np.where(ticks.inside(self.searchable), decoded, np.float32("nan"))
        found, scores = occurrences(own, scores, ticks.bounds, *self.tuning.reading)
        likely = scores > _UNLIKELY
        kept = self._kept(ticks, found[likely], scores[likely])
        if len(kept.score) >= room or likely.all():
            return kept
        others = Found.joined([self._kept(ticks, found[~likely], scores[~likely])])
        return Found.joined([kept, others.only(slice(room - len(kept.score)))])

    def _kept(self, ticks: Ticks, found: Array, scores: Array) -> Found:
        first, last = ticks.cells_of(found[:, 0])[:, 0], ticks.cells_of(found[:, 1] - 1)[:, 1]
        peak = middles_of(ticks.cells_of(found[:, 2]))
        (likely,) = np.nonzero(scores > self.tuning.match - _FOREIGN)
        if self.detector.setting and len(likely):
            foreign = likely[self.detector.setting.foreign(self.snapshot, peak[likely])]
            scores[foreign] = (
                self.tuning.match - _FOREIGN + np.tanh((scores[foreign] - self.tuning.match) / 20) + 0.1
            )
        # A tick may reach a little into known time.
        edges = np.append(self.known.ravel(), 0)
        first = np.where(within(self.known, first), edges[np.searchsorted(edges[:-1], first, "right")], first)
        last = np.where(within(self.known, last - 1), edges[np.searchsorted(edges[:-1], last) - 1], last)
        # What an example left over of its own occurrence is not a new one.
        low, high = self.timeline.run_bounds(first)
        before, after = np.maximum(first - ticks.size - 1, low), np.minimum(last + ticks.size, high - 1)
        touching = within(self.positive, before) | within(self.positive, after)
        share = (last - first) / self.detector.lengths[self.label]
        leftover, sliver = touching & (share < 1), (share < _SLIVER) & (scores < self.tuning.match)
        return Found(first, last, peak, scores).only(~leftover & ~sliver & (share > 0))

    def findings(self, found: Found) -> Iterator[Finding]:
        timeline = self.timeline
        for start in range(0, len(found.score), 256):
            part = found.only(slice(start, start + 256))
            starts, ends = timeline.start(part.first), timeline.end(part.last - 1)
            moments = np.clip(timeline.start(part.peak), starts, ends)
            columns = (
                timeline.recording(part.first),
                starts,
                ends,
                part.score,
                part.score >= self.tuning.match,
            )
            yield from map(Finding, *(column.tolist() for column in (*columns, moments)))


def _decode(searches: Sequence[Search], ticks: Ticks, evidence: Array, room: int) -> list[Found]:
    """For searches that share a detector, the likely occurrences, and others up to `room`."""
    chain, labels = searches[0].detector.chain, [search.label for search in searches]

    def decode_part(part: Ticks, own: Array) -> list[Found]:
        odds = chain.odds(own, part.bounds, labels)
        return [it.read(part, odds.decoded[row], odds.scores[row], room) for row, it in enumerate(searches)]

    parts = ticks.batches(_TASK_CELLS)
    found = threads().map(decode_part, parts, np.split(evidence, np.cumsum([len(it) for it in parts])[:-1]))
    return [Found.joined(own) for own in zip(*found, strict=True)]


@one_blas_thread()
def scan(
    searches: Sequence[Search], ticks: Ticks, room: int, shortcut: Shortcut = NO_SHORTCUT
) -> list[Found]:
    """Score the ticks once for all the searches."""
    snapshot, response = searches[0].snapshot, searches[0].detector.response
    found = [
        _decode(searches, it, response.at(snapshot, it, shortcut), room) for it in ticks.batches(_BATCH_CELLS)
    ]
    return [Found.joined([own[index] for own in found]) for index in range(len(searches))]
