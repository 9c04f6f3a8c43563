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
from reelfind.channels.motion.layout import CELLS_PER_SECOND, FLOW_SIZE
from reelfind.channels.motion.sketch import CODE
from reelfind.compiled import kernel
from reelfind.store.hits import LEAST_HITS
from reelfind.store.segment import Segment
from reelfind.types import Array

LEAST_CELLS = 100_000
"""A smaller scope is quick to scan in full."""
_LEAST_MOTION = 0.6
"""The sketch knows nothing of pictures, so it serves only a label that gives motion this much weight."""
_FIRST_PROBE = 16
"""Seconds whose codes are read at first, as a multiple of the root of their number."""
_NEGLIGIBLE = 0.04
_MARGIN = 5
"""Cells scored on either side of a candidate."""
_GOES_ON = -0.5


class Candidates(NamedTuple):
    """Stretches in which the codes suggest an occurrence, best first."""

    ranges: Array
    guess: Array
    """The score that the codes give it."""
    source: Array
    """The score of the list in which it was found."""


def worthwhile(search: Search) -> bool:
    weights = search.detector.channel_weights[search.label]
    sketched = any("sketch_codes" in segment.arrays for segment in search.timeline.rows.segments)
    moves = weights["motion"] >= _LEAST_MOTION and not search.detector.still[search.label]
    return sketched and moves and search.size >= LEAST_CELLS


def _rate_lists(segment: Segment, flow: Array, words: Array, bias: Array, own: slice) -> tuple[Array, Array]:
    """The detector as a function of three codes and a one, and the score that it gives each list."""
    axes = segment["sketch_axes"]
    before, middle, after = np.split(axes[:FLOW_SIZE].T @ flow, 3, axis=1)
    middle += axes[FLOW_SIZE:].T @ words
    weights = np.vstack(
        [before[:CODE], middle[:CODE], after[:CODE], before[CODE] + middle[CODE] + after[CODE] + bias]
    )
    return weights, _margins(segment["sketch_means"] @ weights[:-1] + weights[-1], own.start, own.stop)


@kernel
def _margins(evidence: Array, first: int, last: int) -> Array:
    """For each row, the log odds of classes `first` up to `last` against the others."""
    margins = np.empty(len(evidence), np.float32)
    for i in range(len(evidence)):
        best, own, rest = evidence[i].max(), 1e-9, 1e-9
        for k in range(evidence.shape[1]):
            if evidence[i, k] > best - 20:
                if first <= k < last:
                    own += np.exp(evidence[i, k] - best)
                else:
                    rest += np.exp(evidence[i, k] - best)
        margins[i] = np.log(own / rest)
    return margins


@kernel
def _gathered(codes: Array, seconds: Array) -> Array:
    """float32 [seconds, 3 * CODE]: each one's code between its neighbours'."""
    gathered = np.empty((len(seconds), 3, CODE), np.float32)
    for i, second in enumerate(seconds):
        for step in range(3):
            code = codes[min(max(second + step - 1, 0), len(codes) - 1)]
            for axis in range(CODE):
                gathered[i, step, axis] = code[axis]
    return gathered.reshape(len(seconds), 3 * CODE)


@kernel
def _probe_lists(
    codes: Array, lists: Array, bounds: Array, chosen: Array, weights: Array, first: int, last: int
) -> tuple[Array, Array, Array]:
    """Grow a stretch from each promising second of the chosen lists: its seconds, mean score and list."""
    scores = np.full(len(codes), np.nan, np.float32)
    taken = np.zeros(len(codes), np.bool_)
    room = (bounds[chosen + 1] - bounds[chosen]).sum()
    ranges, guesses, sources = (
        np.empty((room, 2), np.int64),
        np.empty(room, np.float32),
        np.empty(room, np.int64),
    )
    count = 0
    for index in chosen:
        seconds = lists[bounds[index] : bounds[index + 1]].astype(np.int64)
        scores[seconds] = _margins(_gathered(codes, seconds) @ weights[:-1] + weights[-1], first, last)
        level = min(_GOES_ON, np.median(scores[seconds]))
        for second in seconds:
            if taken[second] or scores[second] < level:
                continue
            ends = np.array([second, second])
            for side, step in enumerate((-1, 1)):
                while 0 <= ends[side] + step < len(codes) and not taken[ends[side] + step]:
                    other = ends[side] + step
                    if np.isnan(scores[other]):
                        ahead = np.minimum(np.maximum(other + step * np.arange(4), 0), len(codes) - 1)
                        scores[ahead] = _margins(
                            _gathered(codes, ahead) @ weights[:-1] + weights[-1], first, last
                        )
                    if scores[other] < _GOES_ON:
                        break
                    ends[side] = other
            taken[ends[0] : ends[1] + 1] = True
            ranges[count, 0], ranges[count, 1] = ends[0], ends[1] + 1
            guesses[count], sources[count] = scores[ends[0] : ends[1] + 1].mean(), index
            count += 1
    return ranges[:count], guesses[:count], sources[:count]


def _probe(segment: Segment, weights: Array, chosen: Array, own: slice) -> tuple[Array, Array, Array]:
    sketch = segment["sketch_codes"], segment["sketch_lists"], segment["sketch_bounds"]
    return _probe_lists(*sketch, chosen, weights, own.start, own.stop)


class _Prober:
    """The lists of all segments, rated once, from which ever more can be read."""

    def __init__(self, search: Search) -> None:
        self._search, detector = search, search.detector
        self._segments = [it for it in search.timeline.rows.segments if "sketch_codes" in it.arrays]
        self._own = slice(*detector.chain.first[search.label : search.label + 2].tolist())
        function = motion_only(search.snapshot, detector.function, search.lesson.positive)
        given = (
            np.hstack(np.split(function.weights["flow"], 3)),
            function.weights["words"],
            function.bias,
            self._own,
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
        search, level = self._search, self.level(seconds)
        chosen = [np.argsort(-scores)[: np.count_nonzero(scores >= level)] for _, scores in self._rated]
        weights = [weights for weights, _ in self._rated]
        probed = search.snapshot.map(_probe, self._segments, weights, chosen, repeat(self._own))
        parts = []
        for segment, (_, scores), (ranges, guess, source) in zip(
            self._segments, self._rated, probed, strict=True
        ):
            owner, cells = search.timeline.from_segment(segment, ranges * CELLS_PER_SECOND)
            parts.append((cells, guess[owner], scores[source[owner]]))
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
        margin = -(-_MARGIN // size)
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
            ranges, margin = ends[cut & (found.score > self.cutoff - 1)], 4 * margin

    def slack(self, candidates: Candidates) -> float:
        """By how much the codes may underrate an occurrence, judging by the best hits so far."""
        order = np.argsort(candidates.ranges[:, 0])
        best = self.found.only(slice(max(LEAST_HITS, 2 * np.count_nonzero(self.found.score >= self.cutoff))))
        index = order[
            np.maximum(np.searchsorted(candidates.ranges[order, 0], best.peak, side="right") - 1, 0)
        ]
        own = (candidates.ranges[index, 0] <= best.peak) & (best.peak < candidates.ranges[index, 1])
        errors = (best.score - candidates.guess[index])[own]
        return float(np.quantile(errors, SLQ)) if len(errors) >= 5 else np.inf


SLQ = 0.97


def shortlisted(search: Search, top: int | None) -> tuple[Found, Ticks]:
    """The occurrences that belong in a result, as far as the sketch leads to them, and what was scored."""
    prober, scorer, timeline = _Prober(search), _Scorer(search, top), search.timeline
    unsketched = [index for index, it in enumerate(timeline.rows.segments) if "sketch_codes" not in it.arrays]
    if unsketched:
        scorer.score(search.ranges[np.isin(timeline.rows.segment_of_span, unsketched)])
    seconds, count = _FIRST_PROBE * prober.seconds**0.5, 2 * (top or LEAST_HITS)
    candidates = prober.candidates(seconds)
    while True:
        floor = scorer.cutoff - scorer.slack(candidates) if len(candidates.guess) else -np.inf
        hopeful = candidates.guess >= floor
        done = scorer.scored.stretches
        fresh = hopeful & ~(within(done, candidates.ranges[:, 0]) & within(done, candidates.ranges[:, 1] - 1))
        if fresh.any():
            scorer.score(candidates.ranges[fresh][:count])
            count *= 2
            continue
        late = np.count_nonzero(hopeful & (candidates.source < prober.level(seconds / 2)))
        if seconds >= prober.seconds or (np.isfinite(floor) and late <= _NEGLIGIBLE * hopeful.sum()):
            return scorer.found, scorer.scored
        seconds *= 3
        candidates = prober.candidates(seconds)
