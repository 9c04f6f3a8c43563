"""The action paper's detector: an SVM with the intersection kernel (its equation 1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from reelfind.actions.examples import Lesson
from reelfind.actions.paper.intersection import intersections
from reelfind.actions.tables import TableSvm
from reelfind.actions.timeline import timeline_of
from reelfind.actions.windows import window_histograms
from reelfind.errors import InputError
from reelfind.store.order import ranks_by_path
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array

PENALTY = 1.0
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
    from sklearn.svm import SVC

    svm = SVC(kernel="precomputed", C=penalty, class_weight="balanced").fit(gram, positive)
    return svm.support_, svm.dual_coef_[0], float(svm.intercept_[0])


def in_path_order(snapshot: Snapshot, windows: Array) -> Array:
    """So that what is drawn from them does not depend on the order in which files were added."""
    ranks = ranks_by_path(snapshot)
    span_ranks = np.array([ranks[recording] for recording in snapshot.spans.recording])
    ordered: Array = windows[
        np.argsort(span_ranks[timeline_of(snapshot).rows.span_of(windows)], kind="stable")
    ]
    return ordered


def train_detector(snapshot: Snapshot, lesson: Lesson, penalty: float = PENALTY) -> Detector:
    """Where no time is known to be negative, windows from all over the library stand in."""
    timeline = timeline_of(snapshot)
    others = lesson.negative if len(lesson.negative) else np.delete(np.arange(len(timeline)), lesson.positive)
    if not len(others):
        raise InputError(f"The examples of {lesson.label!r} cover the whole library. Add more footage.")
    positives = _at_most(in_path_order(snapshot, lesson.positive), _MOST_POSITIVES)
    windows = np.concatenate([positives, _at_most(in_path_order(snapshot, others), _MOST_NEGATIVES)])
    histograms, count = window_histograms(timeline, windows), len(positives)
    gram = intersections(histograms)
    support, beta, bias = fit_svm(gram, np.arange(len(windows)) < count, penalty)
    norm = float(np.sqrt(max(beta @ gram[np.ix_(support, support)] @ beta, 0.0)))
    return Detector(histograms[support], beta, bias, norm, histograms[:count], gram[:count, :count].copy())


def _at_most(windows: Array, count: int) -> Array:
    taken: Array = windows[np.linspace(0, len(windows) - 1, min(count, len(windows))).round().astype(int)]
    return taken
