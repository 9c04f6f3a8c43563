"""Share out a scan among threads, or among a cluster's workers."""

import numpy as np

from reelfind.types import Array


def segment_tasks(segment_of: Array, work: Array, most: int) -> list[tuple[int, Array]]:
    """A segment's index and some items' indices for each task of about `most` work.

    `segment_of` and `work` are integers [items]. Items without a segment (-1) or without work are left out.
    """
    items = np.flatnonzero((segment_of >= 0) & (work > 0))
    items = items[np.argsort(segment_of[items], kind="stable")]
    cuts = np.flatnonzero(np.diff(segment_of[items] + np.cumsum(work[items]) // most)) + 1
    return [(int(segment_of[part[0]]), part) for part in np.split(items, cuts) if len(part)]
