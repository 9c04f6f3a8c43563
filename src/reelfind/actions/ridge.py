"""Ridge regression on a weighted sum of groups of features, with exact cross-validation.

There are far fewer samples than features, so it is solved in the dual. One inverse then gives the answer
for every output, and for every fold left out.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.sparse import csc_array, eye_array, kron, sparray

from reelfind.actions.features import Linear
from reelfind.channels.motion.layout import FLOW_SIZE, MIRRORED, PARTS, WORDS_PER_DESCRIPTOR
from reelfind.channels.motion.vocabulary import folded_words
from reelfind.types import Array, Columns

Mixture = Mapping[str, float]
"""A weight for each group."""


_LEVEL = np.array([[1.0], [1.0], [1.0]]) / 3**0.5
_CHANGE = np.array([[-1.0, -1.0], [0.0, 2.0], [1.0, -1.0]]) / [2**0.5, 6**0.5]
"""Ways of combining the three boxes: their mean; and their rise, and the middle one's excess."""
_CONSTANT = 10.0
"""The square of a constant feature. It gives the bias, and is large so that the ridge hardly shrinks that."""
_FLOW_EVENNESS, _WORD_EVENNESS = 0.75, 0.3


class Group:
    """A linear map of one feature array, centred and scaled to a mean square length of one."""

    def __init__(self, features: Columns, source: str, reading: sparray, evenness: float) -> None:
        """`evenness` is how far rare or faint columns are raised to the level of the others."""
        self.source, self._reading = source, reading.astype(np.float32)
        values = self._reading.T @ features[source]
        self._mean = values.mean(axis=1)
        values -= self._mean[:, None]
        spread = np.sqrt(np.einsum("ij,ij->i", values, values) / values.shape[1])
        scale = 1 / (evenness * spread + (1 - evenness) * spread.mean() + 1e-6)
        # Footage that hardly varies must not have its noise blown up.
        floor = 0.1 * np.linalg.norm(self._mean * scale)
        self._scale = scale / max(float(np.linalg.norm(spread * scale)), float(floor), 1e-6)
        values *= self._scale[:, None]
        self._values = values
        self.gram: Array = values.T @ values

    def add_to(self, function: Linear, coefficients: Array) -> None:
        weights = (self._values @ coefficients.astype(np.float32)) * self._scale[:, None]
        function.weights[self.source] += self._reading @ weights
        function.bias[:] -= self._mean @ weights


def _flow_reading(names: Sequence[str], boxes: Array, mirror: int = 0) -> sparray:
    """With `mirror`, each column is added to (1) or taken from (-1) its counterpart in mirrored footage.

    A detector trained on the sums is the one that would come from adding every example's mirror image.
    """
    columns, identity = np.concatenate([PARTS[name] for name in names]), eye_array(FLOW_SIZE, format="csc")
    if mirror:
        columns = columns[columns < MIRRORED[columns] + (mirror > 0)]
    return kron(boxes, identity[:, columns] + mirror * identity[:, MIRRORED[columns]], format="csc")


def groups_of(features: Columns, activities: Sequence[Array] = ()) -> dict[str, Group]:
    """`activities` are directions in `meaning` that get a group of their own."""
    grids = ["grid_flow", "grid_boundaries", "grid_edges", "outward"]
    rest = [name for name in PARTS if name not in [*grids, "place"]]
    columns = {name: np.ascontiguousarray(values.T) for name, values in features.items()}
    both, folded = np.hstack([_LEVEL, _CHANGE]), folded_words()
    flow = {
        "pattern": _flow_reading(rest, _LEVEL, 1),
        "change": _flow_reading(rest, _CHANGE, 1),
        "region": _flow_reading(["region"], both),
        "layout": _flow_reading(grids, _LEVEL, 1),
        "layout change": _flow_reading(grids, _CHANGE, 1),
        "sides": _flow_reading([*grids, "radial"], both, -1),
        "place": _flow_reading(["place"], both),
    }
    groups = {name: Group(columns, "flow", reading, _FLOW_EVENNESS) for name, reading in flow.items()}
    groups["words"] = Group(columns, "words", folded[:, :-WORDS_PER_DESCRIPTOR], _WORD_EVENNESS)
    groups["boundary words"] = Group(columns, "words", folded[:, -WORDS_PER_DESCRIPTOR:], _WORD_EVENNESS)
    for name in sorted(set(features) - {"flow", "words"}):
        groups[name] = Group(columns, name, eye_array(len(columns[name]), format="csc"), 0.0)
    if len(activities):
        groups["activities"] = Group(columns, "meaning", csc_array(np.transpose(activities)), 1.0)
    return groups


class Fit(NamedTuple):
    shares: dict[str, float]
    """The mixture, as shares of the groups that there are."""
    coefficients: Array
    """[1 + folds, samples, outputs]: from all the samples, then without each fold."""
    held_out: Array
    """[samples, outputs]: each sample's prediction by the fit that lacks its fold."""
    fitted: Array
    """Likewise, by the fit from all the samples."""

    def share_of(self, groups: Mapping[str, Group], source: str) -> float:
        return sum(share for name, share in self.shares.items() if groups[name].source == source)


def shares_of(groups: Mapping[str, Group], mixture: Mixture) -> dict[str, float]:
    total = sum(weight for name, weight in mixture.items() if name in groups)
    return {name: weight / total for name, weight in mixture.items() if name in groups}


def fit(
    groups: Mapping[str, Group], mixture: Mixture, targets: Array, penalties: Array, folds: Sequence[Array]
) -> Fit:
    """`penalties` is the ridge over each sample's weight; `folds` lists each fold's samples."""
    shares = shares_of(groups, mixture)
    system = np.full((len(targets), len(targets)), _CONSTANT, np.float32)
    for name, share in shares.items():
        system += np.float32(share) * groups[name].gram
    system[np.diag_indices_from(system)] += penalties
    factor, _ = lapack.spotrf(system.T, lower=True, overwrite_a=True)
    inverse, _ = lapack.spotri(factor, lower=True, overwrite_c=True)
    inverse += np.tril(inverse, -1).T
    coefficients = np.repeat([inverse @ targets], 1 + len(folds), axis=0)
    held_out = np.zeros_like(targets)
    for without, fold in zip(coefficients[1:], folds, strict=True):
        if len(fold):
            columns = inverse[:, fold]
            residuals = cho_solve(cho_factor(columns[fold]), without[fold])
            held_out[fold] = targets[fold] - residuals
            without -= columns @ residuals
    return Fit(shares, coefficients, held_out, targets - penalties[:, None] * coefficients[0])


def blend(features: Columns, groups: Mapping[str, Group], fits: Sequence[Fit], trust: Array) -> list[Linear]:
    """The functions from all samples and without each fold. `trust` is [fits, outputs]."""
    versions, _, outputs = fits[0].coefficients.shape
    weighted = [np.hstack(list(one.coefficients * own)) for one, own in zip(fits, trust, strict=True)]
    weights = {name: np.zeros((it.shape[1], versions * outputs), np.float32) for name, it in features.items()}
    together = Linear(weights, np.asarray(_CONSTANT * np.sum(weighted, axis=(0, 1)), np.float32))
    for name, group in groups.items():
        group.add_to(
            together,
            np.sum([one.shares.get(name, 0) * it for one, it in zip(fits, weighted, strict=True)], axis=0),
        )
    return [
        Linear({name: it[:, part].copy() for name, it in weights.items()}, together.bias[part])
        for part in (slice(first, first + outputs) for first in range(0, versions * outputs, outputs))
    ]
