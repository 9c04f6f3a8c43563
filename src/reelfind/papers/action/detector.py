"""The action paper's detector: an SVM with the intersection kernel (its equation 1)."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array
from sklearn.svm import SVC

from reelfind.actions.annotations import Annotations
from reelfind.actions.timeline import cells_in, timeline_of
from reelfind.errors import InputError
from reelfind.intervals import Intervals
from reelfind.papers.action.intersection import kernel_matrix
from reelfind.papers.action.tables import TableSvm
from reelfind.papers.action.windows import window_histograms
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Array

_PENALTIES, _FOLDS = (1.0, 0.1, 10.0, 0.01), 3
"""Of equally good penalties, the first is taken."""
_MOST_POSITIVES, _MOST_NEGATIVES = 1500, 3000
"""Beyond these, windows are taken at even steps. Neighbours share five sixths of their frames."""


@dataclass(frozen=True)
class Detector:
    support: csr_array
    coefficients: Array
    """The paper's beta."""
    bias: float
    norm: float
    """Of the hyperplane's normal vector in feature space."""
    positives: csr_array
    """The positive training windows."""
    positive_kernel: Array

    @cached_property
    def table(self) -> TableSvm:
        return TableSvm.of(self.support, self.coefficients, self.bias)


def fit_svm(gram: Array, positive: Array, penalty: float) -> tuple[Array, Array, float]:
    """The indices of the support vectors, their coefficients and the bias. Both classes weigh the same."""
    svm = SVC(kernel="precomputed", C=penalty, class_weight="balanced").fit(gram, positive)
    return svm.support_, svm.dual_coef_[0], float(svm.intercept_[0])


def validated_penalty(gram: Array, positive: Array) -> float:
    """The one with the best balanced accuracy on held-out windows.

    Each class is cut into unbroken stretches, since a window is nearly the same as its neighbours.
    """
    if min(positive.sum(), (~positive).sum()) < _FOLDS:
        return _PENALTIES[0]
    fold = np.empty(len(positive), int)
    for own in (positive, ~positive):
        fold[own] = np.arange(own.sum()) * _FOLDS // own.sum()
    right = np.empty((len(_PENALTIES), len(positive)), bool)
    for held in range(_FOLDS):
        taught, tested = np.flatnonzero(fold != held), np.flatnonzero(fold == held)
        fit = partial(fit_svm, gram[np.ix_(taught, taught)], positive[taught])
        for row, (support, beta, bias) in zip(right, threads().map(fit, _PENALTIES), strict=True):
            row[tested] = (gram[np.ix_(tested, taught[support])] @ beta + bias > 0) == positive[tested]
    return _PENALTIES[np.argmax(right[:, positive].mean(axis=1) + right[:, ~positive].mean(axis=1))]


def in_path_order(snapshot: Snapshot, windows: Array) -> Array:
    """So that what is drawn from them does not depend on the order in which files were added."""
    timeline = timeline_of(snapshot)
    ordered: Array = windows[np.argsort(timeline.path_rank[timeline.rows.span_of(windows)], kind="stable")]
    return ordered


def train_detector(snapshot: Snapshot, label: Annotations, penalty: float = 0.0) -> Detector:
    """A penalty of 0 is chosen by validation. Without known negatives, the whole library stands in."""
    timeline = timeline_of(snapshot)
    rest = Intervals([(0, len(timeline))]) - label.positive - timeline.unreadable
    others = cells_in(label.negative - timeline.unreadable or rest)
    if not len(others):
        raise InputError(f"The examples of {label.label!r} cover the whole library. Add more footage.")
    positives = _at_most(
        in_path_order(snapshot, cells_in(label.positive - timeline.unreadable)), _MOST_POSITIVES
    )
    windows = np.concatenate([positives, _at_most(in_path_order(snapshot, others), _MOST_NEGATIVES)])
    histograms, count = window_histograms(timeline, windows), len(positives)
    gram = kernel_matrix(histograms)
    positive = np.arange(len(windows)) < count
    support, beta, bias = fit_svm(gram, positive, penalty or validated_penalty(gram, positive))
    norm = float(np.sqrt(max(beta @ gram[np.ix_(support, support)] @ beta, 0.0)))
    return Detector(histograms[support], beta, bias, norm, histograms[:count], gram[:count, :count].copy())


def _at_most(windows: Array, count: int) -> Array:
    taken: Array = windows[np.linspace(0, len(windows) - 1, min(count, len(windows))).round().astype(int)]
    return taken
