"""Grouped cross-validation: no snippet is tested by a model that has seen footage just like it."""

import numpy as np

from reelfind.actions.training.targets import Targets
from reelfind.types import Array

FOLDS = 5
LEAST_EXAMPLES = 4
"""Bouts that must be held out before figures on them mean anything."""
_LONGEST_GROUP = 150
"""Snippets of background. Longer stretches are cut, so that every fold gets some."""


def assign_folds(targets: Targets, scenes: Array | None) -> Array:
    """int64 [snippets]. `scenes` is int64 [recordings], and is equal for those that look alike."""
    groups = np.unique(_groups(targets, scenes), return_inverse=True)[1]
    labelled = targets.label >= 0
    # Stratified: the largest groups go first, each to the fold that has least of its labels.
    pairs, counts = np.unique([groups[labelled], targets.label[labelled]], axis=1, return_counts=True)
    shares = counts / np.bincount(pairs[1], counts)[pairs[1]]
    bounds = np.searchsorted(pairs[0], np.arange(groups.max() + 2))
    largest = np.zeros(groups.max() + 1)
    np.maximum.at(largest, pairs[0], shares)
    fold_of, held = np.zeros(len(largest), np.int64), np.zeros((FOLDS, targets.background + 1))
    sizes = np.zeros(FOLDS)
    for group in np.argsort(-largest, kind="stable"):
        own = slice(bounds[group], bounds[group + 1])
        fold = fold_of[group] = np.lexsort((sizes, held[:, pairs[1, own]] @ shares[own]))[0]
        held[fold, pairs[1, own]] += shares[own]
        sizes[fold] += shares[own].sum()
    folds: Array = fold_of[groups]
    return folds


def _groups(targets: Targets, scenes: Array | None) -> Array:
    """Each snippet's scene if there are enough, or else its recording, or else its bout."""
    recordings, bouts = targets.recording, targets.bout_counts
    if scenes is not None and (_spread(targets, scenes[recordings]) >= np.minimum(bouts, FOLDS)).all():
        return np.asarray(scenes[recordings])
    confined = np.flatnonzero((_spread(targets, recordings) < 2) & (bouts >= LEAST_EXAMPLES))
    split = np.isin(recordings, recordings[np.isin(targets.label, confined)]) | (recordings.max() < 2)
    numbers = np.arange(len(targets.snippets))
    age = numbers - targets.snippets.bounds[targets.snippets.sequence_of(numbers)]
    starts_bout = np.diff(targets.bout, prepend=-1) != 0
    cuts = (age == 0) | np.where(targets.bout >= 0, starts_bout, age % _LONGEST_GROUP == 0)
    return np.asarray(recordings * (len(numbers) + 1) + split * np.cumsum(cuts))


def _spread(targets: Targets, groups: Array) -> Array:
    """int64 [labels]: in how many groups each label lies."""
    inside = targets.bout >= 0
    return np.bincount(
        np.unique([targets.label[inside], groups[inside]], axis=1)[0], None, targets.background
    )
