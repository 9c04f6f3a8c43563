"""The value of a detector's function at many ticks, without spelling out their features."""

from collections.abc import Mapping
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from reelfind.actions.features import PICTURE_CHANNELS, Linear, keyframes_at
from reelfind.actions.projection import Exact, Pieces, Projection, respond_in
from reelfind.actions.ticks import CONTEXT, Ticks
from reelfind.actions.timeline import Timeline, cut_at, timeline_of
from reelfind.compiled import kernel
from reelfind.simd.lanes import LANES, load, padded, splat, store, total, widened
from reelfind.simd.products import Packed, multiply
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.segment import Segment
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array

_TASK_CELLS, _TASK_KEYFRAMES = 12_000, 3000
_NEVER = -1e30
"""The evidence for the classes that only fill up the lanes."""


class Shortcut(NamedTuple):
    projections: Mapping[int, Projection]
    """To use instead of the exact one, by the index of their segment."""
    exact: Array
    """Ordered stretches of whole ticks in which they are not used."""


NO_SHORTCUT = Shortcut({}, np.zeros((0, 2), np.int64))


class Response:
    def __init__(self, function: Linear) -> None:
        self.exact, outputs = Exact.applying(function), len(function.bias)
        self._pictures = {
            it: Packed.of(function.weights[it]) for it in PICTURE_CHANNELS if it in function.weights
        }
        self._bias = np.full(padded(outputs), _NEVER, np.float32)
        self._bias[:outputs] = function.bias

    def at(self, snapshot: Snapshot, ticks: Ticks, shortcut: Shortcut = NO_SHORTCUT) -> Array:
        """float32 [ticks, padded(outputs)]: `function.of(describe(...))`, at a fraction of the cost."""
        timeline = timeline_of(snapshot)
        groups, places, pieces = _pieces(timeline, ticks, shortcut.exact)
        tasks = _tasks(groups, pieces.last - pieces.first, _TASK_CELLS)
        parts = snapshot.map(
            respond_in,
            [timeline.rows.segments[group // 2] for group, _ in tasks],
            [
                self.exact if group % 2 else shortcut.projections.get(group // 2, self.exact)
                for group, _ in tasks
            ],
            [Pieces(*(column[own] for column in pieces)) for _, own in tasks],
            repeat(ticks.size),
            repeat(self.exact.outputs),
        )
        values = self._of_pictures(snapshot, ticks)
        counts = pieces.last_tick - pieces.first_tick
        for (_, own), part in zip(tasks, parts, strict=True):
            _add_rows(values, places[own], counts[own], part)
        return values

    def _of_pictures(self, snapshot: Snapshot, ticks: Ticks) -> Array:
        """With the bias."""
        if not self._pictures:
            return np.repeat(self._bias[None], len(ticks), axis=0)
        shown = keyframes_at(snapshot, ticks.middles)
        (changes,) = np.nonzero(np.diff(shown, prepend=-1))
        values = np.repeat(self._bias[None], len(changes), axis=0)
        for channel, weights in self._pictures.items():
            rows = keyframe_rows(snapshot, channel, "whole")
            segment_of, local = rows.locate(shown[changes])
            order = np.argsort(segment_of, kind="stable")[np.count_nonzero(segment_of < 0) :]
            tasks = _tasks(segment_of[order], np.ones(len(order), int), _TASK_KEYFRAMES)
            segments = [rows.segments[index] for index, _ in tasks]
            parts = snapshot.map(
                _respond_to, segments, [local[order[own]] for _, own in tasks], repeat(weights)
            )
            for (_, own), part in zip(tasks, parts, strict=True):
                _add_rows(values, order[own], np.ones(len(part), np.int64), part)
        return np.repeat(values, np.diff(changes, append=len(ticks)), axis=0)


def _pieces(timeline: Timeline, whole: Ticks, exact: Array) -> tuple[Array, Array, Pieces]:
    """What the ticks see, in order of group, with each piece's group and its first wanted tick's number.

    A group is twice the index of a segment, plus one in the `exact` stretches.
    """
    rows, size, edges = timeline.rows, whole.size, np.concatenate([[0], exact.ravel(), [len(timeline)]])
    _, part, offsets = cut_at(edges, whole.stretches)
    (kept,) = np.nonzero(offsets[:, 1] > offsets[:, 0])
    ticks = Ticks(size, edges[part[kept], None] + offsets[kept])
    low, high = timeline.run_bounds(ticks.stretches[:, 0])
    seen = np.clip(ticks.stretches + np.array([-CONTEXT, CONTEXT]) * size, low[:, None], high[:, None])
    stretch, span, offsets = cut_at(rows.first, seen)
    groups = 2 * rows.segment_of_span[span] + part[kept[stretch]] % 2
    order = np.argsort(groups, kind="stable")
    order = order[offsets[order, 1] > offsets[order, 0]]
    stretch, span, offsets, low = stretch[order], span[order], offsets[order], low[stretch[order]]
    first, last = (rows.first[span] - low + it for it in offsets.T)
    start = (ticks.stretches[stretch, 0] - low) // size
    first_tick = np.maximum(first // size - CONTEXT, start)
    last_tick = np.minimum((last - 1) // size + 1 + CONTEXT, start + np.diff(ticks.bounds)[stretch])
    row = rows.local_first[span] + offsets[:, 0]
    pieces = Pieces(row, first, last, high[stretch] - low, first_tick, last_tick)
    return groups[order], ticks.bounds[stretch] + first_tick - start, pieces


def _tasks(groups: Array, work: Array, most: int) -> list[tuple[int, slice]]:
    """Divide what is in order of group into parts of one group, and of about `most` work at most."""
    (starts,) = np.nonzero(np.diff(groups + np.cumsum(work) // most, prepend=-1))
    bounds = [*starts.tolist(), len(work)]
    return [(int(groups[first]), slice(first, last)) for first, last in pairwise(bounds)]


@kernel
def _add_rows(values: Array, places: Array, counts: Array, added: Array) -> None:
    """Add so many rows of `added` in turn at each place."""
    used = 0
    for i in range(len(places)):
        for place in range(places[i] * values.shape[1], (places[i] + counts[i]) * values.shape[1], LANES):
            store(values, place, load(values, place) + load(added, used))
            used += LANES


def _respond_to(segment: Segment, keyframes: Array, weights: Packed) -> Array:
    return _unit_products(segment["whole"], keyframes, *weights)


@kernel
def _unit_products(vectors: Array, keyframes: Array, pairs: Array, steps: Array) -> Array:
    products, width = np.empty((len(keyframes), len(steps)), np.float32), vectors.shape[1]
    rows, lengths = np.empty((16, width), np.int16), np.empty(16, np.float32)
    for start in range(0, len(keyframes), len(rows)):
        part = keyframes[start : start + len(rows)]
        for i, keyframe in enumerate(part):
            squares = splat(np.int32(0))
            for lane in range(0, width, LANES):
                values = widened(load(vectors, keyframe * width + lane), np.int16)
                squares += widened(values * values, np.int32)
                store(rows, i * width + lane, values)
            lengths[i] = np.sqrt(max(total(squares), 1))
        multiply(rows[: len(part)], pairs, steps, products[start:])
        for i in range(len(part)):
            products[start + i] *= np.float32(1) / lengths[i]
    return products
