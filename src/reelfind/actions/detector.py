"""A trained detector for some competing labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reelfind.actions.examples import Teaching
from reelfind.actions.features import Linear
from reelfind.actions.response import Response
from reelfind.actions.sequence import Chain
from reelfind.actions.setting import Setting
from reelfind.actions.syllabus import Syllabus, rivals
from reelfind.actions.timeline import timeline_of
from reelfind.actions.training import learn_evidence
from reelfind.actions.validation import Tuning, held_out_odds, tune
from reelfind.simd.products import Packed
from reelfind.store.cores import one_blas_thread
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array

_REMEMBERED = 8
"""Detectors kept with a snapshot: the app asks for one again with every file that it shows."""


@dataclass(frozen=True, eq=False)
class Detector:
    labels: tuple[str, ...]
    tick: int
    """In cells."""
    function: Linear
    chain: Chain
    tunings: list[Tuning]
    channel_weights: list[dict[str, float]]
    still: Array
    setting: Setting | None
    lengths: Array
    """Each label's median length in cells."""

    @cached_property
    def response(self) -> Response:
        return Response(self.function)

    @cached_property
    def word_weights(self) -> Packed:
        """To multiply a sketch by. The response looks them up instead."""
        return Packed.of(self.function.weights["words"])


@one_blas_thread()  # NumPy and SciPy each bring a BLAS, and the threads of one spin while the other works
def _train(snapshot: Snapshot, syllabus: Syllabus) -> Detector:
    evidence = learn_evidence(snapshot, syllabus)
    held_out = held_out_odds(snapshot, syllabus, evidence)
    return Detector(
        labels=tuple(lesson.label for lesson in syllabus.lessons),
        tick=syllabus.ticks.size,
        function=evidence.function,
        chain=Chain.of(syllabus, np.ones(len(syllabus.ticks), bool)),
        tunings=[tune(syllabus, held_out, label) for label in range(syllabus.background)],
        channel_weights=evidence.channel_weights,
        still=evidence.still,
        setting=evidence.setting,
        lengths=np.array([np.median(np.diff(bouts)) for bouts in syllabus.bouts]),
    )


def detector_for(snapshot: Snapshot, teaching: Teaching, label: str) -> Detector:
    """Labels share one detector, unless they overlap in time or have had different hits rejected."""
    lessons = [teaching.lessons[name] for name in rivals(teaching, label)]
    known = teaching.lessons[label].known
    key = (*((lesson.label, *lesson.bouts) for lesson in lessons), known.tobytes())
    recent: dict[object, Detector] = snapshot.memo("detectors", dict)
    detector = recent.pop(key, None) or _train(snapshot, Syllabus(timeline_of(snapshot), lessons, known))
    recent[key] = detector
    for stale in list(recent)[:-_REMEMBERED]:
        recent.pop(stale, None)
    return detector
