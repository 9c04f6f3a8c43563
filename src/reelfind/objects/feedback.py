"""A person's judgements, in terms of keyframes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reelfind.errors import InputError
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Box, Judgement

_MOST_TEACHING = 500
"""The latest judgements that move the query. Its regression is cubic in their number."""
_INWARDS, _ROUNDING = 0.05, 0.002
"""In seconds: the ends of a judgement, and its moment, were rounded when they were written down."""
_NONE = np.zeros(0, np.int64)


class Feedback(NamedTuple):
    shown: Array
    """The keyframes that the person saw, which teach the ranking."""
    right: Array
    """bool, for each of those."""
    boxes: list[Box | None]
    """Likewise, in fractions of the picture inside its bars."""
    accepted: Array
    """Every keyframe in a hit that was judged right."""
    rejected: Array


NO_FEEDBACK = Feedback(_NONE, _NONE.astype(bool), [], _NONE, _NONE)


def feedback_of(snapshot: Snapshot, judgements: Sequence[Judgement]) -> Feedback:
    """A later judgement overrules an earlier one. Those of files that are gone are passed over."""
    table = keyframe_table(snapshot)
    teaching: dict[int, tuple[bool, Box | None]] = {}
    covered: dict[int, bool] = {}
    for judgement in judgements:
        try:
            recording = snapshot.resolve(judgement.file, judgement.region)
        except InputError:
            continue
        if not table.of_recording(recording.id):
            continue
        middle = (judgement.start + judgement.end) / 2
        inner = min(judgement.start + _INWARDS, middle), max(judgement.end - _INWARDS, middle)
        at = middle if judgement.at is None else np.clip(judgement.at + _ROUNDING, *inner)
        first, last, shown = table.at(recording.id, np.array([*inner, at])).tolist()
        covered |= dict.fromkeys(range(first, last + 1), judgement.right)
        seen = Box(*table.crop[shown]).inside(recording.area)
        teaching.pop(shown, None)
        teaching[shown] = judgement.right, judgement.box and judgement.box.relative_to(seen)
    latest = list(teaching)[-_MOST_TEACHING:]
    return Feedback(
        shown=np.array(latest, np.int64),
        right=np.array([teaching[keyframe][0] for keyframe in latest], bool),
        boxes=[teaching[keyframe][1] for keyframe in latest],
        accepted=np.array([keyframe for keyframe, right in covered.items() if right], np.int64),
        rejected=np.array([keyframe for keyframe, right in covered.items() if not right], np.int64),
    )
