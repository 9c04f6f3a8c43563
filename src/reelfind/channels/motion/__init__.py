"""The `motion` channel: trajectory words and flow histograms, in cells of 0.2 s."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from reelfind.channels.base import Extractor, FrameChannel
from reelfind.types import Columns, Interval, Kind


class Motion(FrameChannel):
    """Cells start with their span and follow each other without a gap.

    trajectories   for each cell, how many rows of `words` are its own
    words          for each trajectory, its shape, HOG, HOF and MBH words
    moving         for each cell, 1 if it has a row of `flow`; a still cell stores nothing more
    flow           the square roots of a cell's flow histograms, in bytes
    """

    retrievers: ClassVar[Mapping[str, str]] = {"actions": "reelfind.actions.retrievers:MotionRetriever"}
    priors: ClassVar[Mapping[Kind, Mapping[str, float]]] = {
        "actions": {"ridge_penalty": 2.0, "unfolded_weight": 0.15, "flow_standardisation": 0.75}
    }
    lead_in = 2.0
    lead_out = 1.5

    def extractor(self, span: Interval) -> Extractor:
        from reelfind.channels.motion.extractor import MotionExtractor

        return MotionExtractor(span)

    @staticmethod
    def pack(columns: Columns) -> Columns:
        moving = columns["moving"]
        return columns | {
            "word_bounds": np.append(0, np.cumsum(columns["trajectories"], dtype=np.int64)).astype(np.int32),
            "flow_row": np.where(moving, np.cumsum(moving, dtype=np.int32) - 1, -1).astype(np.int32),
        }
