"""What a detector sees at a tick, and the linear function of that which it learns.

It sees the mean flow histograms in each of three boxes, the mean words in the middle box, and the
keyframe vectors. `describe` spells that out for training. `respond` gives the function's value without
doing so: each tick is multiplied by the weights once, and the boxes add up the few numbers that result.
"""

from itertools import repeat
from typing import NamedTuple

import numpy as np

from reelfind.actions.ticks import BOX, CONTEXT, Ticks, boxes
from reelfind.actions.timeline import Timeline, spread, timeline_of
from reelfind.actions.windows import cell_words
from reelfind.channels.embedding import unit
from reelfind.channels.motion.layout import FLOW_SIZE
from reelfind.channels.motion.sums import sum_flow, sum_words, words_times
from reelfind.compiled import kernel
from reelfind.store.keyframes import keyframe_rows, keyframe_table
from reelfind.store.segment import Segment
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Columns

PICTURE_CHANNELS = ("appearance", "meaning")
_BATCH = 512
"""Ticks whose flow is multiplied at once; they stay in the cache."""


class Linear(NamedTuple):
    weights: Columns
    """float32 [features, outputs] for `flow`, `words` and each picture channel in use."""
    bias: Array

    def of(self, features: Columns) -> Array:
        outputs: Array = sum(features[name] @ weights for name, weights in self.weights.items()) + self.bias
        return outputs


def picture_channels(snapshot: Snapshot) -> list[str]:
    """Those that cover all the footage that has motion cells; a detector cannot use one with gaps."""
    indexed = ~snapshot.unindexed("motion")
    return [
        channel
        for channel in PICTURE_CHANNELS
        if snapshot.segments(channel) and not (snapshot.unindexed(channel) & indexed).any()
    ]


def _keyframes_at(snapshot: Snapshot, cells: Array) -> Array:
    def first_cells() -> Array:
        table, timeline = keyframe_table(snapshot), timeline_of(snapshot)
        return timeline.nearest(table.span, table.start)

    return np.maximum(
        np.searchsorted(snapshot.memo("keyframe cells", first_cells), cells, side="right") - 1, 0
    )


def _vectors(snapshot: Snapshot, channel: str, keyframes: Array) -> Array:
    return unit(keyframe_rows(snapshot, channel, "whole").gather("whole", keyframes))


def picture_vectors(snapshot: Snapshot, channel: str, cells: Array) -> Array:
    """The unit vectors of the keyframes that stand for these cells."""
    return _vectors(snapshot, channel, _keyframes_at(snapshot, cells))


def mean_flow(timeline: Timeline, ranges: Array) -> Array:
    owner, segment_of, local = timeline.to_segments(ranges)
    sums = np.zeros((len(owner), FLOW_SIZE), np.float32)
    for index in np.unique(segment_of[segment_of >= 0]):
        segment, here = timeline.rows.segments[index], segment_of == index
        sums[here] = sum_flow(segment["flow"], segment["flow_row"], local[here])
    totals = np.add.reduceat(sums, np.searchsorted(owner, np.arange(len(ranges))))
    means: Array = totals / np.diff(ranges).astype(np.float32)
    return means


def describe(snapshot: Snapshot, cells: Array, size: int, channels: list[str]) -> Columns:
    """The features of the ticks whose middles these cells are."""
    timeline = timeline_of(snapshot)
    ranges = boxes(timeline, cells, size)
    central = np.unique(spread(ranges[:, 1]))
    return {
        "flow": mean_flow(timeline, ranges.reshape(-1, 2)).reshape(len(cells), -1),
        "words": sum_words(*cell_words(timeline, central), np.searchsorted(central, ranges[:, 1]))
        / np.diff(ranges[:, 1]).astype(np.float32),
    } | {channel: picture_vectors(snapshot, channel, cells) for channel in channels}


def motion_only(snapshot: Snapshot, function: Linear, cells: Array) -> Linear:
    """The function with its picture features fixed at their mean over these cells."""
    weights, bias = dict(function.weights), function.bias
    for channel in set(weights).intersection(PICTURE_CHANNELS):
        usual = picture_vectors(snapshot, channel, cells[:: len(cells) // 200 + 1]).mean(axis=0)
        bias = bias + usual @ weights.pop(channel)
    return Linear(weights, bias)


def _project(segment: Segment, ranges: Array, flow_weights: Array, word_weights: Array) -> Array:
    """[ranges, 3, outputs]: what each range of rows adds to a box before, around and after a tick."""
    outputs = flow_weights.shape[1] // 3
    projected = np.empty((len(ranges), 3 * outputs), np.float32)
    for start in range(0, len(ranges), _BATCH):
        sums = sum_flow(segment["flow"], segment["flow_row"], ranges[start : start + _BATCH])
        np.matmul(sums, flow_weights, out=projected[start : start + _BATCH])
    words = words_times(segment["words"], segment["word_bounds"], ranges, word_weights)
    projected[:, outputs : 2 * outputs] += words[:, :outputs]
    return projected.reshape(len(ranges), 3, outputs)


@kernel
def _accumulate(into: Array, rows: Array, values: Array) -> None:
    for i, row in enumerate(rows):
        for box in range(3):
            for k in range(into.shape[2]):
                into[row, box, k] += values[i, box, k]


@kernel
def _add_boxes(projected: Array, cells: Array, bounds: Array, stretch: Array, ticks: Array) -> Array:
    outputs = np.zeros((len(ticks), projected.shape[2]), np.float32)
    for i, tick in enumerate(ticks):
        low, high = bounds[stretch[tick]], bounds[stretch[tick] + 1]
        for box in range(3):
            start = tick + box * BOX - CONTEXT
            first = min(max(start, low), high - 1)
            last = min(max(start + BOX, first + 1), high)
            scale = np.float32(1 / (cells[last - 1, 1] - cells[first, 0]))
            for other in range(first, last):
                for k in range(outputs.shape[1]):
                    outputs[i, k] += projected[other, box, k] * scale
    return outputs


def respond(snapshot: Snapshot, function: Linear, ticks: Ticks) -> Array:
    """float32 [ticks, outputs]: equal to `function.of(describe(...))`, at a fraction of the cost."""
    timeline, outputs = timeline_of(snapshot), len(function.bias)
    wider = Ticks.covering(timeline, ticks.stretches, ticks.size, CONTEXT)
    owner, segment_of, local = timeline.to_segments(wider.cells)
    used = np.unique(segment_of[segment_of >= 0])
    members = [np.flatnonzero(segment_of == index) for index in used]
    flow = np.hstack(np.split(function.weights["flow"], 3))
    words = np.pad(function.weights["words"], ((0, 0), (0, -outputs % 16)))  # whole vector registers
    segments = [timeline.rows.segments[index] for index in used]
    parts = snapshot.map(_project, segments, [local[here] for here in members], repeat(flow), repeat(words))
    projected = np.zeros((len(wider), 3, outputs), np.float32)
    for here, part in zip(members, parts, strict=True):
        _accumulate(projected, owner[here], part)
    values = _add_boxes(projected, wider.cells, wider.bounds, wider.stretch, ticks.places_in(wider))
    if channels := [channel for channel in PICTURE_CHANNELS if channel in function.weights]:
        keyframes, which = np.unique(_keyframes_at(snapshot, ticks.middles), return_inverse=True)
        for channel in channels:
            values += (_vectors(snapshot, channel, keyframes) @ function.weights[channel])[which]
    values += function.bias
    return values
