"""Search a large library without scoring most of it.

The detector is applied to the means of each segment's lists, then to the codes of the seconds in the best
lists, and exactly only around the best of those. Each stage widens for as long as that still adds hits.
"""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from reelfind.actions.features import motion_only
from reelfind.actions.scan import Found, Search, scan, within
from reelfind.actions.ticks import Ticks
from reelfind.actions.timeline import spread
from reelfind.channels.motion.layout import CELLS_PER_SECOND, FLOW_SIZE
from reelfind.channels.motion.sketch import CODE
from reelfind.compiled import kernel
from reelfind.store.cores import one_blas_thread
from reelfind.store.hits import LEAST_HITS
from reelfind.store.segment import Segment
from reelfind.types import Array

LEAST_CELLS = 500_000
"""A smaller scope takes about a second to scan in full, which misses nothing."""
_LEAST_MOTION = 0.6
"""The sketch knows nothing of pictures, so it serves only a label that gives motion this much weight."""
_FIRST_PROBE = 32
"""Seconds whose codes are read at first, as a multiple of the root of their number."""
_SEEDS = 4
"""One in so many of those is looked at with its neighbours."""
_NEGLIGIBLE, _DEEPER, _WIDER = 0.04, 1.5, 2.5
"""A stage stops when its last part gave only this share of the hits, and otherwise grows so much."""
_MARGIN = 14
"""Ticks scored on either side of a candidate: what surrounds an occurrence bears on its score."""
_GOES_ON = -1.0
_WIDEST = 5


class Candidates(NamedTuple):
    """Stretches in which the codes suggest an occurrence, best first."""

    ranges: Array
    guess: Array
    """The score that the codes give it."""
    source: Array
    """The rating of the best list that leads to it."""


class _Query(NamedTuple):
    first: int
    last: int
    """The label's classes."""
    width: int
    """Seconds in the core of a usual occurrence."""


def worthwhile(search: Search) -> bool:
    weights = search.detector.channel_weights[search.label]
    sketched = any("sketch_codes" in segment.arrays for segment in search.timeline.rows.segments)
    moves = weights["motion"] >= _LEAST_MOTION and not search.detector.still[search.label]
    return sketched and moves and search.size >= LEAST_CELLS


def _rate_lists(
    segment: Segment, flow: Array, words: Array, bias: Array, query: _Query
) -> tuple[Array, Array]:
    """The detector as a function of three codes and a one, and the score that it gives each list."""
    axes = segment["sketch_axes"]
    before, middle, after = np.split(axes[:FLOW_SIZE].T @ flow, 3, axis=1)
    middle += axes[FLOW_SIZE:].T @ words
    weights = np.vstack(
        [before[:CODE], middle[:CODE], after[:CODE], before[CODE] + middle[CODE] + after[CODE] + bias]
    )
    return weights, _margins(segment["sketch_means"] @ weights[:-1] + weights[-1], query.first, query.last)


@kernel
def _margins(evidence: Array, first: int, last: int) -> Array:
    """For each row, the log odds of classes `first` up to `last` against the others."""
    margins = np.empty(len(evidence), np.float32)
    for i, row in enumerate(evidence):
        own_best = rest_best = np.float32(-1e30)
        for k in range(len(row)):
            if first <= k < last:
                own_best = max(own_best, row[k])
            else:
                rest_best = max(rest_best, row[k])
        own = rest = np.float32(0)
        for k in range(len(row)):
            if first <= k < last:
                own += np.exp(row[k] - own_best)
            elif row[k] > rest_best - 3:
                rest += np.exp(row[k] - rest_best)
        margins[i] = own_best - rest_best + np.log(own / rest)
    return margins


@kernel
def _score_seconds(codes: Array, seconds: Array, weights: Array, first: int, last: int) -> Array:
    """The label's log odds by each second's code, between those of its neighbours."""
    scores, batch = np.empty(len(seconds), np.float32), np.ones((256, 3 * CODE + 1), np.float32)
    for start in range(0, len(seconds), len(batch)):
        part = seconds[start : start + len(batch)]
        for i, second in enumerate(part):
            for step in range(3):
                code, into = codes[min(max(second + step - 1, 0), len(codes) - 1)], batch[i, step * CODE :]
                for axis in range(CODE):
                    into[axis] = code[axis]
        scores[start : start + len(part)] = _margins(batch[: len(part)] @ weights, first, last)
    return scores


@kernel
def _stretches(scores: Array, seeds: Array, reach: int, width: int) -> tuple[Array, Array]:
    """The promising seconds around each row's middle one, and their best mean over `width` seconds."""
    ends, guesses = np.empty((len(seeds), 2), np.int64), np.empty(len(seeds), np.float32)
    for i, row in enumerate(scores):
        best, at = -np.inf, reach
        for start in range(reach - width + 1, reach + 1):
            if row[start : start + width].mean() > best:
                best, at = row[start : start + width].mean(), start
        first, last, level = at, at + width, min(_GOES_ON, best - 1)
        while first > 0 and row[first - 1] > level:
            first -= 1
        while last < len(row) and row[last] > level:
            last += 1
        ends[i, 0], ends[i, 1], guesses[i] = seeds[i] - reach + first, seeds[i] - reach + last, best
    return ends, guesses


@kernel
def _apart(seconds: Array, order: Array, total: int, gap: int) -> Array:
    """Those of `order` whose second is not within `gap` of an earlier one's."""
    near, kept = np.zeros(total, np.bool_), np.zeros(len(order), np.bool_)
    for i, second in enumerate(seconds[order]):
        if not near[second]:
            kept[i] = near[max(second - gap, 0) : second + gap + 1] = True
    return order[kept]


def _probe(segment: Segment, weights: Array, rating: Array, level: float, query: _Query) -> Candidates:
    """From the lists that are rated at least `level`, the most promising stretches, in rows."""
    (chosen,), codes = np.nonzero(rating >= level), segment["sketch_codes"]
    lists = segment["sketch_bounds"][chosen[:, None] + np.arange(2)]
    seconds = segment["sketch_lists"][spread(lists)].astype(np.int64)
    scores = _score_seconds(codes, seconds, weights, query.first, query.last)
    count = len(scores) // _SEEDS + 1
    seeds, reach = _apart(seconds, np.argsort(-scores)[:count], len(codes), query.width), query.width + 1
    around = (seconds[seeds, None] + np.arange(-reach, reach + 1)).ravel()
    nearby = _score_seconds(codes, around, weights, query.first, query.last).reshape(-1, 2 * reach + 1)
    ends, guesses = _stretches(nearby, seconds[seeds], reach, query.width)
    rated = np.full(len(codes), -np.inf, np.float32)
    rated[seconds] = np.repeat(rating[chosen], lists[:, 1] - lists[:, 0])
    sources = np.where(
        nearby > guesses[:, None] - 1, rated.take(around, mode="clip").reshape(nearby.shape), -np.inf
    ).max(axis=1)
    return Candidates(np.maximum(ends, 0) * CELLS_PER_SECOND, guesses, sources)


class Prober:
    """The lists of all segments, rated once, from which ever more can be read."""

    def __init__(self, search: Search) -> None:
        self._search, detector = search, search.detector
        self._segments = [it for it in search.timeline.rows.segments if "sketch_codes" in it.arrays]
        width = int(np.clip(round(0.7 * detector.lengths[search.label] / CELLS_PER_SECOND), 1, _WIDEST))
        self._query = _Query(
            int(detector.chain.first[search.label]), int(detector.chain.first[search.label + 1]), width
        )
        function = motion_only(search.snapshot, detector.function, search.lesson.positive)
        given = (
            np.hstack(np.split(function.weights["flow"], 3)),
            function.weights["words"],
            function.bias,
            self._query,
        )
        self._rated = search.snapshot.map(_rate_lists, self._segments, *map(repeat, given))
        scores = np.concatenate([scores for _, scores in self._rated])
        sizes = np.concatenate([np.diff(segment["sketch_bounds"]) for segment in self._segments])
        order = np.argsort(-scores)
        self._levels, self._totals = scores[order], np.cumsum(sizes[order])
        self.seconds = int(self._totals[-1])

    def level(self, seconds: float) -> float:
        """The score down to which the lists hold so many seconds."""
        return float(self._levels[min(int(np.searchsorted(self._totals, seconds)), len(self._levels) - 1)])

    def candidates(self, seconds: float) -> Candidates:
        search, given = self._search, (self.level(seconds), self._query)
        probed = search.snapshot.map(
            _probe, self._segments, *zip(*self._rated, strict=True), *map(repeat, given)
        )
        parts = []
        for segment, (rows, guess, source) in zip(self._segments, probed, strict=True):
            owner, cells = search.timeline.from_segment(segment, rows)
            parts.append((cells, guess[owner], source[owner]))
        cells, guess, source = map(np.concatenate, zip(*parts, strict=True))
        (wanted,) = np.nonzero(search.searchable(cells[:, 0]) | search.searchable(cells[:, 1] - 1))
        wanted = wanted[np.argsort(-guess[wanted], kind="stable")]
        return Candidates(cells[wanted], guess[wanted], source[wanted])


class _Scorer:
    """Scores stretches exactly, and keeps the occurrences that it has seen from end to end."""

    def __init__(self, search: Search, top: int | None) -> None:
        self._search, self._top = search, top
        self.found = Found.joined([])
        self.scored = Ticks(search.detector.tick, np.zeros((0, 2), np.int64))

    @property
    def cutoff(self) -> float:
        """The least score that gets into the result, so far."""
        count, scores = self._top or LEAST_HITS, self.found.score
        last = float(scores[count - 1]) if len(scores) >= count else -np.inf
        return last if self._top else min(last, self._search.tuning.match)

    def score(self, ranges: Array) -> None:
        search, size = self._search, self.scored.size
        margin = _MARGIN
        while len(ticks := Ticks.covering(search.timeline, ranges, size, margin)):
            (found,) = scan([search], ticks, self._top or LEAST_HITS)
            self.scored = Ticks.covering(
                search.timeline, np.vstack([self.scored.stretches, ticks.stretches]), size
            )
            around = ticks.stretches[np.searchsorted(ticks.stretches[:, 0], found.first, side="right") - 1]
            ends, limits = (
                np.stack([found.first, found.last], axis=1),
                search.timeline.run_bounds(found.first),
            )
            cut = (
                (np.abs(ends - around) <= search.tuning.reading.bridge * size)
                & (around != np.stack(limits, axis=1))
            ).any(axis=1)
            self.found = Found.joined([self.found, found.only(~cut)]).distinct()
            # An occurrence that reaches the edge of what was scored is scored again with more around it.
            ranges, margin = ends[cut & (found.score > self.cutoff - 1)], 3 * margin

    def leads(self, candidates: Candidates) -> Array:
        """For each hit in the result so far, the first of the candidates that overlap it, if any does."""
        hits, ranges = self.found.only(self.found.score >= self.cutoff), candidates.ranges
        order = np.argsort(ranges[:, 0])
        before = np.searchsorted(np.maximum.accumulate(ranges[order, 1]), hits.first, side="right")
        after = np.searchsorted(ranges[order, 0], hits.last)
        overlapping = np.stack([before, after], axis=1)[after > before]
        return np.minimum.reduceat(np.append(order, 0), overlapping.ravel())[::2]


@one_blas_thread()
def shortlisted(search: Search, top: int | None) -> tuple[Found, Ticks]:
    """The occurrences that belong in a result, as far as the sketch leads to them, and what was scored."""
    prober, scorer, timeline = Prober(search), _Scorer(search, top), search.timeline
    unsketched = [index for index, it in enumerate(timeline.rows.segments) if "sketch_codes" not in it.arrays]
    if unsketched:
        scorer.score(search.ranges[np.isin(timeline.rows.segment_of_span, unsketched)])
    seconds, depth = _FIRST_PROBE * prober.seconds**0.5, 3 * (top or LEAST_HITS)
    candidates = prober.candidates(seconds)
    while True:
        ranges, done = candidates.ranges[:depth], scorer.scored.stretches
        scorer.score(ranges[~(within(done, ranges[:, 0]) & within(done, ranges[:, 1] - 1))])
        leads = scorer.leads(candidates)
        needed = int(_DEEPER * np.quantile(leads, 1 - _NEGLIGIBLE)) if len(leads) else 0
        needed = needed if np.isfinite(scorer.cutoff) else 2 * depth
        late = np.count_nonzero(candidates.source[leads] < prober.level(seconds / 2))
        if seconds < prober.seconds and (needed > len(candidates.guess) or late > _NEGLIGIBLE * len(leads)):
            seconds *= _WIDER
            candidates = prober.candidates(seconds)
        elif min(needed, len(candidates.guess)) <= depth:
            return scorer.found, scorer.scored
        if needed > depth:
            depth = needed * 5 // 4
