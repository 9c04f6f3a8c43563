"""Detect in the annotated time with models that have not seen it, and tell the right bouts from the wrong."""

from typing import NamedTuple

import numpy as np

from reelfind.actions.detector import Detector
from reelfind.actions.inference.bouts import Bouts
from reelfind.actions.snippets import Snippets
from reelfind.actions.training.targets import Targets
from reelfind.channels.motion.layout import CELLS_PER_SECOND
from reelfind.types import Array

LEAST_IOU = 0.3
"""At which a bout is right. Shorter intervals than a second are first widened to one."""


class HeldOut(NamedTuple):
    """One label's cross-validation."""

    scores: Array
    """float32 [bouts], best first."""
    right: Array
    """bool [bouts]: whether each is the first to find an example."""
    examples: int
    """How many were held out."""
    has_negatives: bool
    """Whether any time that is known to lack the label was tested."""
    has_surroundings: bool
    """Whether the time around the examples was, where most of what could be mistaken for them lies."""


def cross_validate(detector: Detector) -> list[HeldOut]:
    """For each label of the detector."""
    targets = detector.training.targets
    labels = range(targets.background)

    def decode(snippets: Snippets, emissions: Array) -> list[Bouts]:
        posteriors, scores = detector.log_odds(snippets, emissions, labels)
        labelled, found = snippets.inside(targets.labelled), []
        for label, own in enumerate(targets.annotations):
            usable = labelled | snippets.inside(own.rejected)
            bouts = detector.group(label, snippets, posteriors[label], scores[label], usable)
            found.append(bouts.best(len(own.bouts)))
        return found

    parts = list(detector.scan(targets.snippets, detector.held_out_emissions, decode))
    tested = (targets.bout_counts * detector.training.samples.testable[:-1]).tolist()
    surrounded = bool((targets.label == targets.background).any()) or _fills_its_recordings(targets)
    held_out = []
    for label, own in enumerate(targets.annotations):
        bouts = Bouts.ranked(part[label] for part in parts)
        right = _first_finds(bouts.cells, targets.bouts[label])
        negatives = surrounded or len(labels) > 1 or bool(own.rejected)
        held_out.append(
            HeldOut(bouts.score, right, tested[label], negatives, surrounded or bool(own.rejected))
        )
    return held_out


def _fills_its_recordings(targets: Targets) -> bool:
    """Whether several labels share out most of their recordings, as in a set of trimmed clips."""
    runs = np.unique(targets.timeline.run_of(targets.snippets.sequences[:, 0]))
    length = np.diff(targets.timeline.run_first)[runs].sum()
    return targets.background > 1 and bool(2 * targets.labelled.total > length)


def _first_finds(found: Array, examples: Array) -> Array:
    """bool [found], for ranked ranges of cells and for ranges in order of time."""
    found, examples = (
        ranges + np.maximum(CELLS_PER_SECOND - np.diff(ranges), 0) * [-1, 1] / 2
        for ranges in (found, examples)
    )
    after = np.searchsorted(examples[:, 0], found.mean(axis=1))
    near = np.clip(after[:, None] + np.arange(-2, 2), 0, len(examples) - 1)
    earlier, later = np.minimum(examples[near], found[:, None]), np.maximum(examples[near], found[:, None])
    iou = (earlier[..., 1] - later[..., 0]) / (later[..., 1] - earlier[..., 0])
    fitting = np.flatnonzero(iou.max(axis=1) >= LEAST_IOU)
    right = np.zeros(len(found), bool)
    right[fitting[np.unique(near[fitting, iou[fitting].argmax(axis=1)], return_index=True)[1]]] = True
    return right
