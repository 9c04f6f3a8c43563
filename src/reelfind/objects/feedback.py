"""A person's judgements, in terms of keyframes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Box, Judgement

_MOST_TEACHING = 500
"""The latest judgements that move the query. Its regression is cubic in their number."""
_ROUNDING = 0.002
"""In seconds: the ends of a judgement, and its moment, were rounded when they were written down."""
_NONE = np.zeros(0, np.int64)


class Feedback(NamedTuple):
    shown: Array
    """The keyframes that the person saw, which teach the ranking."""
    right: Array
    """bool, for each of those."""
    boxes: list[Box | None]
    """Likewise, in fractions of the picture inside its bars."""
    judged: Array
    """The keyframes that stand only for judged time, and need not be searched."""


NO_FEEDBACK = Feedback(_NONE, _NONE.astype(bool), [], _NONE)


def feedback_of(snapshot: Snapshot, judgements: Sequence[Judgement]) -> Feedback:
    """A judgement teaches by one keyframe whose own picture lies in it, and by none if there is none.

    They come as `Review.judgements` has them.
    """
    table = keyframe_table(snapshot)
    teaching: dict[int, tuple[bool, Box | None]] = {}
    judged = [_NONE]
    for judgement in judgements:
        recording = snapshot.resolve(judgement.file, judgement.region)
        own = np.array(table.of_recording(recording.id), np.int64)
        start, end = judgement.start - _ROUNDING, judgement.end
        judged.append(own[(table.start[own] >= start) & (table.end[own] <= end + _ROUNDING)])
        pictured = np.maximum(table.time[own], table.start[own])
        inside = (pictured >= start) & ((pictured < end - _ROUNDING) | (table.end[own] <= end))
        if not inside.any():
            continue
        at = (judgement.start + end) / 2 if judgement.at is None else judgement.at + _ROUNDING
        best, box = int(table.at(recording.id, np.array(at))), judgement.box
        if not inside[best - own[0]]:
            best, box = int(own[inside][np.abs(pictured[inside] - at).argmin()]), None
        teaching[best] = (
            judgement.right,
            box and box.relative_to(Box(*table.crop[best]).inside(recording.area)),
        )
    latest = list(teaching)[-_MOST_TEACHING:]
    return Feedback(
        shown=np.array(latest, np.int64),
        right=np.array([teaching[keyframe][0] for keyframe in latest], bool),
        boxes=[teaching[keyframe][1] for keyframe in latest],
        judged=np.concatenate(judged),
    )
