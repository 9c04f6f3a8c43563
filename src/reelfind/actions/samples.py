"""The ticks that a detector is trained on: known ones, and unknown ones that may stand in for background."""

from typing import NamedTuple

import numpy as np

from reelfind.actions.features import describe, picture_channels
from reelfind.actions.folds import FOLDS, folds_of
from reelfind.actions.syllabus import Syllabus
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Columns

_MOST_KNOWN, _MOST_UNKNOWN = 1400, 300
"""Training takes the cube of their number."""
_UNKNOWN_WEIGHT = 0.3
_LEAST_WEIGHT = 25
"""Of all a label's samples together, however few they are."""
IGNORED = 1e-4
"""The weight of a sample that is to count for nothing."""


class Samples(NamedTuple):
    features: Columns
    classes: Array
    labels: Array
    weights: Array
    folds: Array
    known: Array
    moving: Array

    @property
    def testable(self) -> Array:
        """The known samples whose label is still taught when their fold is left out."""
        taught, counted = np.zeros((self.labels.max() + 1, FOLDS), bool), self.weights > IGNORED
        taught[self.labels[counted], self.folds[counted]] = True
        testable: Array = self.known & (taught.sum(axis=1) > 1)[self.labels]
        return testable


def _known_sample(syllabus: Syllabus) -> Array:
    """Ticks spread over the labels, and over each one's occurrences, as the roots of their lengths."""
    (ticks,) = np.nonzero(syllabus.labels >= 0)
    ticks = ticks[np.lexsort((syllabus.files[ticks], syllabus.labels[ticks]))]
    if len(ticks) <= _MOST_KNOWN:
        return ticks
    labels, bouts = syllabus.labels[ticks], syllabus.bout_of[ticks] + 1
    chance = np.where(bouts > 0, np.bincount(bouts)[bouts] ** -0.5, 1)
    chance *= np.bincount(labels)[labels] ** 0.5 / np.bincount(labels, chance)[labels]
    for _ in range(8):  # what short occurrences cannot use goes to the others
        chance = np.minimum(chance * _MOST_KNOWN / chance.sum(), 1)
    return np.asarray(ticks[np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0])


def _unknown_sample(syllabus: Syllabus) -> Array:
    """The middles of ticks from all over the library, with moving ones not much rarer than still ones."""
    timeline, size = syllabus.timeline, syllabus.ticks.size
    cells = timeline.at_shares(np.sort(np.arange(20 * _MOST_UNKNOWN) * 0.6180339887 % 1))
    low, high = timeline.run_bounds(cells)
    first = cells - (cells - low) % size
    cells = (first + np.minimum(first + size, high)) // 2
    cells = cells[(np.diff(cells, prepend=-1) != 0) & ~np.isin(cells, syllabus.ticks.middles)]
    moving = timeline.rows.gather("moving", cells) > 0
    chosen = []
    for kind in cells[moving], cells[~moving]:
        share = len(kind) ** 0.5 / max(moving.sum() ** 0.5 + (~moving).sum() ** 0.5, 1)
        count = min(len(kind), round(share * _MOST_UNKNOWN))
        chosen.append(kind[np.arange(count) * len(kind) // max(count, 1)])
    return np.concatenate(chosen)


def _weights(labels: Array, known: Array) -> Array:
    """Rare labels count for more, and unknown time for little."""
    own = np.bincount(labels[known])[labels[known]] ** -0.5
    own /= own.mean()
    weights = np.full(len(labels), _UNKNOWN_WEIGHT)
    weights[known] = own * np.maximum(_LEAST_WEIGHT / np.bincount(labels[known], own)[labels[known]], 1)
    return weights


def draw_samples(snapshot: Snapshot, syllabus: Syllabus) -> tuple[Samples, Array]:
    """The samples, and the fold of each of the syllabus's ticks."""
    sampled, unknown = _known_sample(syllabus), _unknown_sample(syllabus)
    cells = np.append(syllabus.ticks.middles[sampled], unknown)
    features = describe(snapshot, cells, syllabus.ticks.size, picture_channels(snapshot))
    known = np.arange(len(cells)) < len(sampled)
    classes = np.append(syllabus.classes[sampled], np.full(len(unknown), len(syllabus.label_of_class) - 1))
    labels = syllabus.label_of_class[classes]
    folds = folds_of(syllabus, sampled, features["appearance"][known] if "appearance" in features else None)
    own_folds = np.append(folds[sampled], np.arange(len(unknown)) % FOLDS)
    moving = syllabus.timeline.rows.gather("moving", cells)
    return Samples(features, classes, labels, _weights(labels, known), own_folds, known, moving), folds
