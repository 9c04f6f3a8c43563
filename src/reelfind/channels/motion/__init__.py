"""The `motion` channel: trajectory words and flow histograms, in cells of 0.2 s."""

import numpy as np

from reelfind.channels.base import Extractor, FrameChannel
from reelfind.types import Columns, Interval


class Motion(FrameChannel):
    """Cells start with their span and follow each other without a gap.

    trajectories   for each cell, how many rows of `words` are its own
    words          for each trajectory, its shape, HOG, HOF and MBH words
    moving         for each cell, 1 if it has a row of `flow`; a still cell stores nothing more
    flow           the square roots of a cell's flow histograms, in bytes
    """

    lead_in = 2.0
    lead_out = 1.5

    def extractor(self, span: Interval) -> Extractor:
        from reelfind.channels.motion.extractor import MotionExtractor

        return MotionExtractor(span)

    @staticmethod
    def pack(columns: Columns) -> Columns:
        from reelfind.channels.motion.sketch import sketch_of

        moving = columns["moving"]
        packed = columns | {
            "word_bounds": np.append(0, np.cumsum(columns["trajectories"], dtype=np.int64)).astype(np.int32),
            "flow_row": np.where(moving, np.cumsum(moving, dtype=np.int32) - 1, -1).astype(np.int32),
        }
        return packed | sketch_of(packed)
