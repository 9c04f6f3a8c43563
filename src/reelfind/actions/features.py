"""What a detector sees at a tick, and the linear function of that which it learns.

It sees the mean flow histograms in each of three boxes, the mean words in the middle box, and the
keyframe vectors. `describe` spells that out for training.
"""

from typing import NamedTuple

import numpy as np

from reelfind.actions.ticks import boxes
from reelfind.actions.timeline import Timeline, spread, timeline_of
from reelfind.actions.windows import cell_words
from reelfind.channels.embedding import unit
from reelfind.channels.motion.layout import FLOW_SIZE
from reelfind.channels.motion.sums import sum_flow, sum_words
from reelfind.store.keyframes import keyframe_rows, keyframe_table
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Columns

PICTURE_CHANNELS = ("appearance", "meaning")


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


def keyframes_at(snapshot: Snapshot, cells: Array) -> Array:
    def first_cells() -> Array:
        table, timeline = keyframe_table(snapshot), timeline_of(snapshot)
        return timeline.nearest(table.span, table.start)

    return np.maximum(
        np.searchsorted(snapshot.memo("keyframe cells", first_cells), cells, side="right") - 1, 0
    )


def picture_vectors(snapshot: Snapshot, channel: str, cells: Array) -> Array:
    """The unit vectors of the keyframes that stand for these cells."""
    return unit(keyframe_rows(snapshot, channel, "whole").gather("whole", keyframes_at(snapshot, cells)))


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
