"""A person's judgements, in terms of keyframes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reelfind.errors import InputError
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Box, Judgement

_MOST_LESSONS = 500


class Judged(NamedTuple):
    shown: Array
    """The keyframes that the person saw, which teach the ranking."""
    right: Array
    """bool, for each of those."""
    boxes: list[Box | None]
    """Likewise, in fractions of the picture inside its bars."""
    accepted: Array
    """Every keyframe in a hit that was judged right."""
    rejected: Array


def judged_keyframes(snapshot: Snapshot, judgements: Sequence[Judgement]) -> Judged:
    """A later judgement overrules an earlier one. Those of files that are gone are passed over."""
    table = keyframe_table(snapshot)
    lessons: dict[int, tuple[bool, Box | None]] = {}
    covered: dict[int, bool] = {}
    for judgement in judgements:
        try:
            recording = snapshot.resolve(judgement.file, judgement.region)
        except InputError:
            continue
        if not table.of_recording(recording.id):
            continue
        middle = (judgement.start + judgement.end) / 2
        # A little inwards, since times that were written down are rounded.
        inner = min(judgement.start + 0.05, middle), max(judgement.end - 0.05, middle)
        at = middle if judgement.at is None else np.clip(judgement.at + 0.002, *inner)
        first, last, shown = table.at(recording.id, np.array([*inner, at])).tolist()
        covered |= dict.fromkeys(range(first, last + 1), judgement.right)
        seen = Box(*table.crop[shown]).inside(recording.area)
        lessons.pop(shown, None)
        lessons[shown] = judgement.right, judgement.box and judgement.box.relative_to(seen)
    latest = list(lessons)[-_MOST_LESSONS:]
    return Judged(
        shown=np.array(latest, np.int64),
        right=np.array([lessons[keyframe][0] for keyframe in latest], bool),
        boxes=[lessons[keyframe][1] for keyframe in latest],
        accepted=np.array([keyframe for keyframe, right in covered.items() if right], np.int64),
        rejected=np.array([keyframe for keyframe, right in covered.items() if not right], np.int64),
    )
