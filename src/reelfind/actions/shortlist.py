"""Search a large library without scoring most of it.

Around the best leads, the whole detector runs on the sketches, which gives guesses. The best guesses are
then scored exactly. Each of the two stages goes deeper for as long as that is likely to add hits.
"""

import numpy as np

from reelfind.actions.leads import Leads, sketched_segments
from reelfind.actions.response import Shortcut
from reelfind.actions.scan import Found, Search, scan, within
from reelfind.actions.ticks import Ticks
from reelfind.search.hits import LEAST_HITS
from reelfind.store.cores import one_blas_thread
from reelfind.types import Array

LEAST_CELLS, LEAST_CELLS_FOR_ALL = 1_000_000, 20_000_000
"""A full scan misses nothing. Where every match is wanted, as for counting, that is worth some seconds."""
_LEAST_MOTION = 0.6
"""Leads know nothing of pictures, so they serve only a label that gives motion this much weight."""
_LEADS_A_HIT, _LEAST_LEADS, _SPARE_GUESSES = 8, 600, 70
"""How deep the stages go at first."""
_MISSED, _MISSED_OF_ALL = (0.04, 0.015), (0.01, 0.02)
"""The shares of the hits that each stage may lose. Thousands of hits make the second stage the dearer."""
_DEEPER = 1.35
"""Leads go so much deeper than the rest of the hits needed."""
_CONTEXT, _EXACT_CONTEXT, _CONTEXT_BUDGET = 26, 8, 1000
"""Ticks decoded on each side of a guess; those of them scored exactly; and the most of those for all hits."""
_NEAR_MISS = 0.6
"""How far below the result an unfinished occurrence may score, and still be finished."""


def worthwhile(search: Search, top: int | None, labels: int) -> bool:
    """Each of the `labels` needs its own shortlist, where one full scan serves them all."""
    weights = search.detector.channel_weights[search.label]
    sketched = len(sketched_segments(search.timeline)) > 0
    moves = weights["motion"] >= _LEAST_MOTION and not search.detector.still[search.label]
    return sketched and moves and search.size >= max(LEAST_CELLS * labels, 0 if top else LEAST_CELLS_FOR_ALL)


def first_overlapping(ranges: Array, others: Array) -> Array:
    """For each of `others`, the least index among the ranges that overlap it; -1 if none does."""
    order = np.argsort(ranges[:, 0])
    before = np.searchsorted(np.maximum.accumulate(ranges[order, 1]), others[:, 0], side="right")
    after = np.searchsorted(ranges[order, 0], others[:, 1])
    least = np.minimum.reduceat(np.append(order, -1), np.stack([before, after], axis=1).ravel())
    return np.where(after > before, least[::2], -1)


class _Shortlist:
    def __init__(self, search: Search, top: int | None) -> None:
        self._search, self._top, self._count = search, top, top or LEAST_HITS
        self._missed_by_leads, self._missed_by_guesses = _MISSED if top else _MISSED_OF_ALL
        self._leads, self._followed = Leads(search), np.zeros((0, 2), np.int64)
        self._guessed = self._tried = self.scored = Ticks(search.detector.tick, self._followed)
        self._guesses = self._cut = self.found = Found.joined([])

    def run(self) -> None:
        search, leads = self._search, self._leads
        unsketched = search.ranges[~np.isin(search.timeline.rows.segment_of_span, list(leads.projections))]
        depth = max(_LEADS_A_HIT * self._count, _LEAST_LEADS)
        while True:
            if len(self._followed) < min(depth, len(leads)):
                self._follow(depth)
            elif len(ranges := np.vstack([unsketched, self._cut.ranges, self._promising().ranges])):
                self._score(ranges)
                unsketched = unsketched[:0]
            else:
                return
            depth = self._leads_needed(self.found if len(self.scored) else self._guesses)

    def _covering(self, *ranges: Array, margin: int = 0) -> Ticks:
        return Ticks.covering(self._search.timeline, np.vstack(ranges), self.scored.size, margin)

    def _cutoff(self, scores: Array) -> float:
        """The least of these that gets into the result."""
        count = self._count
        last = float(np.partition(scores, -count)[-count]) if len(scores) >= count else -np.inf
        return last if self._top else min(last, self._search.tuning.match)

    def _result(self, found: Found) -> Found:
        return found.only(found.score >= self._cutoff(found.score))

    def _occurrences(self, ticks: Ticks, exact: Array) -> Found:
        """By the sketches, except in the `exact` stretches."""
        return scan([self._search], ticks, self._count, Shortcut(self._leads.projections, exact))[0]

    def _follow(self, depth: int) -> None:
        done, self._followed = len(self._followed), self._leads.best(depth)
        new, ends = self._followed[done:], self._followed[done:] - [0, 1]
        wanted = within(self._search.searchable, ends).any(axis=1)
        ticks = self._covering(
            new[wanted & ~within(self._guessed.stretches, ends).all(axis=1)], margin=self._leads.margin
        )
        self._guesses = Found.joined([self._guesses, self._occurrences(ticks, new[:0])]).distinct()
        self._guessed = self._covering(self._guessed.stretches, ticks.stretches)

    def _leads_needed(self, found: Found) -> int:
        """Going by how far down among them the hits so far were."""
        depth, ranks = len(self._followed), first_overlapping(self._followed, self._result(found).ranges)
        if len(self._guesses.score) < self._count or not len(ranks):
            return 4 * depth
        shortfall = _DEEPER * np.sort(ranks)[int((1 - self._missed_by_leads) * len(ranks))] / depth
        return int(1.2 * depth * shortfall**2) if shortfall > 1 else depth

    def _promising(self) -> Found:
        """The guesses to score next, going by how far the latest scores lay above their guesses."""
        tried = within(self._tried.stretches, self._guesses.peak)
        done, waiting = self._guesses.only(tried), self._guesses.only(~tried)
        known, count = Found.joined([self.found, self._cut]), len(done.score)
        if not count or len(known.score) < self._count:
            return waiting.only(slice(len(self._result(waiting).score) + _SPARE_GUESSES + count))
        scores = np.full(count + 1, -np.inf)  # the spare last one takes what no guess led to
        np.maximum.at(scores, first_overlapping(done.ranges, known.ranges), known.score)
        latest, waiting = scores[count // 2 : -1], waiting.only(slice(count))
        gains = latest - done.score[count // 2 :]
        expected = np.append(known.score, waiting.score + np.resize(gains, len(waiting.score)))
        cutoff = self._cutoff(expected)
        allowed = self._missed_by_guesses * np.count_nonzero(expected >= cutoff)
        missed = np.cumsum(1 - np.searchsorted(np.sort(gains), cutoff - waiting.score[::-1]) / len(gains))
        needed = np.count_nonzero(missed > allowed)
        # One stray gain can promise hits from thousands of guesses, where the latest half gave next to none.
        fruitful = np.count_nonzero(latest >= cutoff) > 4 * allowed
        return waiting.only(slice(needed if fruitful and needed > count // 20 else 0))

    def _score(self, ranges: Array) -> None:
        margin = min(_CONTEXT_BUDGET // (len(self._result(self._guesses).score) + 1), _EXACT_CONTEXT)
        exact = self._covering(ranges, margin=margin).stretches
        found = self._occurrences(self._covering(ranges, margin=_CONTEXT), exact)
        self._tried = self._covering(self._tried.stretches, ranges)
        self.scored = self._covering(self.scored.stretches, exact)
        # What lies only in the context is dropped, and what outgrows the exact part is scored again.
        found = found.only(first_overlapping(ranges, found.ranges) >= 0)
        first, last = exact[np.searchsorted(exact[:, 0], found.last) - 1].T
        cut = (found.first < first) | (found.last > last)
        self.found = Found.joined([self.found, found.only(~cut)]).distinct()
        cut &= found.score > self._cutoff(np.append(self.found.score, found.score[cut])) - _NEAR_MISS
        self._cut = found._replace(
            first=np.minimum(found.first, first), last=np.maximum(found.last, last)
        ).only(cut)


@one_blas_thread()
def shortlisted(search: Search, top: int | None) -> tuple[Found, Ticks]:
    """The occurrences that belong in a result, as far as the sketches lead to them, and what was scored."""
    shortlist = _Shortlist(search, top)
    shortlist.run()
    return shortlist.found, shortlist.scored
