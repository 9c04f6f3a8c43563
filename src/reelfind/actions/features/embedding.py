"""A snippet's look: the unit vector of the keyframe that stands for it, from a channel's `whole` column."""

from itertools import repeat

import numpy as np

from reelfind.actions.features.tasks import segment_tasks
from reelfind.actions.snippets import Snippets
from reelfind.actions.timeline import timeline_of
from reelfind.channels.embedding import unit
from reelfind.compiled import kernel
from reelfind.simd.lanes import LANES
from reelfind.simd.products import Packed, multiply
from reelfind.store.keyframes import keyframe_rows, keyframe_table
from reelfind.store.segment import Segment
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array

_TASK_KEYFRAMES = 3000
"""About as much work as a task of the motion channel."""


def _first_cells(snapshot: Snapshot) -> Array:
    """int64 [keyframes]: the cell from which each stands for the footage."""

    def locate() -> Array:
        table = keyframe_table(snapshot)
        return timeline_of(snapshot).nearest(table.span, table.start)

    return snapshot.memo("keyframe cells", locate)


def _keyframes_at(snapshot: Snapshot, cells: Array) -> Array:
    return np.maximum(np.searchsorted(_first_cells(snapshot), cells, side="right") - 1, 0)


def describe(snapshot: Snapshot, channel: str, cells: Array) -> Array:
    """float32 [cells, dimensions]."""
    return unit(keyframe_rows(snapshot, channel, "whole").gather("whole", _keyframes_at(snapshot, cells)))


def add_scores(snapshot: Snapshot, channel: str, snippets: Snippets, weights: Array, into: Array) -> None:
    """Add `describe(...) @ weights` to float32 [snippets, outputs], by one product for each keyframe."""
    first, last = _keyframes_at(snapshot, snippets.middles_of(np.array([0, len(snippets) - 1])))
    bounds = np.concatenate([[0], snippets.count_before(_first_cells(snapshot)[first + 1 : last + 1])])
    counts = np.diff(bounds, append=len(snippets))
    rows = keyframe_rows(snapshot, channel, "whole")
    segment_of, local = rows.locate(np.arange(first, last + 1))
    tasks = segment_tasks(segment_of, counts > 0, _TASK_KEYFRAMES)
    parts = snapshot.map(
        _score_keyframes,
        [rows.segments[segment] for segment, _ in tasks],
        [local[keyframes] for _, keyframes in tasks],
        repeat(Packed.of(weights)),
    )
    for (_, keyframes), part in zip(tasks, parts, strict=True):
        _add_repeated(part, bounds[keyframes], counts[keyframes], into)


def _score_keyframes(segment: Segment, keyframes: Array, weights: Packed) -> Array:
    return _unit_products(segment["whole"], keyframes, *weights)


@kernel
def _unit_products(vectors: Array, keyframes: Array, pairs: Array, steps: Array) -> Array:
    """float32 [keyframes, padded(outputs)]: int8 `vectors`, scaled to unit length, times the weights."""
    products = np.empty((len(keyframes), len(steps)), np.float32)
    rows, lengths = np.zeros((LANES, 2 * pairs.shape[1]), np.int16), np.empty(LANES, np.float32)
    for start in range(0, len(keyframes), len(rows)):
        count = min(len(rows), len(keyframes) - start)
        for index in range(count):
            vector, row, squares = vectors[keyframes[start + index]], rows[index], np.int32(0)
            for axis in range(len(vector)):
                row[axis] = vector[axis]
                squares = np.int32(squares + np.int32(vector[axis]) * np.int32(vector[axis]))
            lengths[index] = np.sqrt(np.maximum(squares, 1))
        multiply(rows[:count], pairs, steps, products[start:])
        for index in range(count):
            for column in range(len(steps)):
                products[start + index, column] /= lengths[index]
    return products


@kernel
def _add_repeated(added: Array, places: Array, counts: Array, into: Array) -> None:
    """Add each row of `added`, without its padding, to so many rows from its place on."""
    for index in range(len(places)):
        for row in range(places[index], places[index] + counts[index]):
            source, target = added[index], into[row]
            for column in range(len(target)):
                target[column] += source[column]
