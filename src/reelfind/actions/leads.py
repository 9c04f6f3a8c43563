"""Where a label may be: the moments at which its own evidence peaks, going by the sketches alone."""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from reelfind.actions.projection import Sketched
from reelfind.actions.scan import Search
from reelfind.actions.ticks import BOX
from reelfind.actions.timeline import Timeline
from reelfind.channels.motion.layout import CELLS_PER_SECOND
from reelfind.channels.motion.sketch import CODE
from reelfind.compiled import kernel
from reelfind.simd.products import UNIT, Packed, multiply
from reelfind.store.segment import Segment
from reelfind.types import Array

_WIDEST = 5
"""Seconds over which the evidence is summed, at most."""
_MARGIN, _WIDEST_MARGIN = 6, 20


class _Query(NamedTuple):
    outputs: int
    first: int
    last: int
    """The label's classes."""
    step: int
    """Seconds from one box to the next."""
    width: int
    """Seconds in the core of a usual occurrence."""


@kernel
def _on_codes(
    flow_axes: Array, word_axes: Array, steps: Array, flow: Packed, words: Packed, outputs: int
) -> Array:
    """The weights of the three boxes, end to end, on each number of a code and on a one."""
    weights = np.empty((CODE + 1, len(flow.steps)), np.float32)
    of_words = np.empty((CODE + 1, len(words.steps)), np.float32)
    multiply(flow_axes, flow.pairs, flow.steps, weights)
    multiply(word_axes, words.pairs, words.steps, of_words)
    for axis in range(CODE + 1):
        for column in range(weights.shape[1]):
            weights[axis, column] *= steps[0, axis]
        for column in range(outputs):
            weights[axis, outputs + column] += of_words[axis, column] * steps[1, axis]
    return weights


@kernel
def _peaks(codes: Array, weights: Array, query: _Query) -> tuple[Array, Array]:
    """The seconds at which the label's evidence, summed over `width` seconds, peaks; and its values there."""
    own = np.zeros((3, CODE + 1), np.float32)
    for box in range(3):
        for axis in range(CODE + 1):
            for column in range(query.first, query.last):
                own[box, axis] += weights[axis, box * query.outputs + column]
    unit = np.float32(1e-30)
    for box in range(3):
        for axis in range(CODE):
            unit = max(unit, abs(own[box, axis]) / np.float32(UNIT))
    whole = np.empty((3, CODE), np.int16)
    for box in range(3):
        for axis in range(CODE):
            whole[box, axis] = np.rint(own[box, axis] / unit)

    count, constant = len(codes), (own[0, CODE] + own[1, CODE] + own[2, CODE]) * query.width
    totals = np.zeros(count + 1, np.int64)
    for second in range(count):
        before, after = np.uint64(max(second - query.step, 0)), np.uint64(min(second + query.step, count - 1))
        value = np.int32(0)
        for axis in range(CODE):
            value = np.int32(
                value
                + np.int32(codes[before, axis]) * np.int32(whole[0, axis])
                + np.int32(codes[np.uint64(second), axis]) * np.int32(whole[1, axis])
                + np.int32(codes[after, axis]) * np.int32(whole[2, axis])
            )
        totals[second + 1] = totals[second] + value

    seconds, values, found = np.empty(count, np.int32), np.empty(count, np.float32), 0
    earlier = now = -(2**62)
    for start in range(count - query.width + 2):
        later = totals[start + query.width] - totals[start] if start + query.width <= count else -(2**62)
        seconds[found], values[found] = start - 1, np.float32(now) * unit + constant
        found += (now > earlier) & (now >= later)
        earlier, now = now, later
    return seconds[:found].copy(), values[:found].copy()


def _survey(segment: Segment, flow: Packed, words: Packed, query: _Query) -> tuple[Sketched, Array, Array]:
    axes = segment["sketch_flow"], segment["sketch_words"], segment["sketch_steps"]
    weights = _on_codes(*axes, flow, words, query.outputs)
    seconds, values = _peaks(segment["sketch_codes"], weights, query)
    return Sketched(Packed.of(weights[:CODE]), weights[CODE]), seconds, values


def sketched_segments(timeline: Timeline) -> Array:
    """The indices of those that are large enough to have a sketch."""
    return np.flatnonzero(["sketch_codes" in it.arrays for it in timeline.rows.segments])


class Leads:
    """Those of one search, from one pass over every sketch."""

    def __init__(self, search: Search) -> None:
        self._timeline, detector = search.timeline, search.detector
        segments, classes = self._timeline.rows.segments, detector.chain.first.tolist()
        self._indices = sketched_segments(self._timeline)
        self._width = int(np.clip(round(0.7 * detector.lengths[search.label] / CELLS_PER_SECOND), 1, _WIDEST))
        self.margin = _MARGIN + min(int(0.7 * detector.lengths[search.label] / detector.tick), _WIDEST_MARGIN)
        """Ticks around a lead within which its occurrence should end."""
        step = round(BOX * detector.tick / CELLS_PER_SECOND)
        query = _Query(classes[-1], classes[search.label], classes[search.label + 1], step, self._width)
        given = map(repeat, (detector.response.exact.flow, detector.word_weights, query))
        surveys = search.snapshot.map(_survey, [segments[index] for index in self._indices.tolist()], *given)
        sketched, seconds, values = zip(*surveys, strict=True)
        self.projections = dict(zip(self._indices.tolist(), sketched, strict=True))
        """The detector on each segment's sketch, by the segment's index."""
        self._ends, self._values = np.cumsum([len(it) for it in values]), np.concatenate(values)
        self._seconds, self._order = np.concatenate(seconds), np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self._values)

    def best(self, count: int) -> Array:
        """[count, 2] ranges of cells, best first. One in footage that was removed is empty."""
        if len(self._order) < min(count, len(self)):
            rest = max(len(self) - 6 * count, 0)
            (chosen,) = np.nonzero(self._values >= np.partition(self._values, rest)[rest])
            self._order = chosen[np.argsort(-self._values[chosen], kind="stable")]
        chosen, length = self._order[:count], self._width * CELLS_PER_SECOND
        segments = self._indices[np.searchsorted(self._ends, chosen, side="right")]
        middles = self._timeline.from_segments(
            segments, self._seconds[chosen] * CELLS_PER_SECOND + length // 2
        )
        low, high = self._timeline.run_bounds(np.maximum(middles, 0))
        ranges = np.stack(
            [np.maximum(middles - length // 2, low), np.minimum(middles + (length + 1) // 2, high)], 1
        )
        return np.where(middles[:, None] >= 0, ranges, 0)
