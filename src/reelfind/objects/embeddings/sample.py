"""The whitened spaces of one library, from a sample of its keyframes."""

import numpy as np

from reelfind.objects.embeddings.codes import Codes
from reelfind.objects.embeddings.space import Space, spaces
from reelfind.store.keyframes import keyframe_rows
from reelfind.store.snapshot import Snapshot

_SAMPLE, _LEAST_SAMPLE = 1500, 500
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


def library_spaces(snapshot: Snapshot, channel: str) -> tuple[Space, Space]:
    def fit() -> tuple[Space, Space]:
        rows = keyframe_rows(snapshot, channel, "whole")
        indexed = np.flatnonzero(np.repeat(rows.segment_of_span >= 0, np.diff(rows.first)))
        # Lots are drawn from the stored numbers themselves, so that the order of adding cannot matter.
        lots = rows.whole("steps")[indexed].view(np.uint64)[:, 0] * _SCRAMBLER >> np.uint64(16)
        lots, first = (it[:_SAMPLE] for it in np.unique(lots.astype(np.int64), return_index=True))
        codes, count = Codes.stored(snapshot, channel, indexed[first]), rows.segments[0]["sizes"].shape[1]
        # In a small library, each frame gives several regions.
        rounds = min(max(_LEAST_SAMPLE // max(len(lots), 1), 1), count)
        turns, frames = np.divmod(np.arange(rounds * len(lots)), len(lots))
        parts = codes.vectors(frames, (lots[frames] + turns * count // rounds) % count)
        return spaces(channel, np.stack([codes.vectors(frames), parts], axis=1))

    return snapshot.memo(("spaces", channel), fit)
