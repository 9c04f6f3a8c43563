"""Split the known time for cross-validation, so that nothing is tested on footage just like its training."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from reelfind.actions.syllabus import Syllabus
from reelfind.channels.embedding import unit
from reelfind.types import Array

FOLDS = 5
_SAME_SCENE = 0.8
"""The cosine between two files' mean appearance above which they are taken for one camera."""
_LONGEST_GROUP = 150
"""Ticks of background."""


def _spread_out(groups: Array, labels: Array, least: Array) -> Array:
    """Whether each label lies in at least so many groups."""
    spread: Array = (
        np.array([len(np.unique(groups[labels == label])) for label in range(len(least))]) >= least
    )
    return spread


def _groups(syllabus: Syllabus, sampled: Array, appearance: Array | None) -> Array:
    """Each tick's scene if there are enough, or else its file, or else its occurrence."""
    ticks, labels, files = syllabus.ticks, syllabus.labels, syllabus.files
    bouts = np.array([len(bouts) for bouts in syllabus.bouts])
    if appearance is not None and files.max() >= FOLDS:
        looks = np.zeros((files.max() + 1, appearance.shape[1]), np.float32)
        np.add.at(looks, files[sampled], appearance)
        seen = np.flatnonzero(looks.any(axis=1))
        scenes = len(looks) + np.arange(len(looks))
        scenes[seen] = connected_components(unit(looks[seen]) @ unit(looks[seen]).T > _SAME_SCENE)[1]
        if _spread_out(scenes[files], labels, np.minimum(bouts, FOLDS)).all():
            return np.asarray(scenes[files])
    confined = np.flatnonzero(~_spread_out(files, labels, np.where(bouts >= 4, 2, 1)))
    split = np.isin(files, files[np.isin(labels, confined)]) | (files.max() < 2)
    # Cut where an occurrence starts, and through long background.
    bout_of = syllabus.bout_of
    cuts = (np.diff(bout_of, prepend=-1) != 0) & (bout_of >= 0) | (np.diff(ticks.stretch, prepend=-1) != 0)
    cuts |= (bout_of < 0) & ((np.arange(len(ticks)) - ticks.bounds[ticks.stretch]) % _LONGEST_GROUP == 0)
    return np.asarray(files * (len(ticks) + 1) + split * np.cumsum(cuts))


def folds_of(syllabus: Syllabus, sampled: Array, appearance: Array | None) -> Array:
    """Each tick's fold. `appearance` holds the vectors of the ticks that `sampled` numbers."""
    groups = np.unique(_groups(syllabus, sampled, appearance), return_inverse=True)[1]
    known = syllabus.labels >= 0
    shares = np.zeros((groups.max() + 1, syllabus.background + 1))
    np.add.at(shares, (groups[known], syllabus.labels[known]), 1)
    shares /= np.maximum(shares.sum(axis=0), 1)
    # The largest groups first, each to the fold that has least of its labels.
    fold_of, held = np.zeros(len(shares), int), np.zeros((FOLDS, shares.shape[1]))
    for group in np.argsort(-shares.max(axis=1), kind="stable"):
        fold_of[group] = np.argmin(held @ (shares[group] + 1e-3))
        held[fold_of[group]] += shares[group]
    return np.asarray(fold_of[groups])
