"""Ridge regression on a weighted sum of groups of features, with exact cross-validation.

There are far fewer samples than features, so it is solved in the dual. One inverse then gives the answer
for every output, and for every fold left out.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from reelfind.actions.features import Linear
from reelfind.channels.motion.layout import FLOW_SIZE, MIRRORED, PARTS, WORDS, WORDS_PER_DESCRIPTOR
from reelfind.types import Array, Columns

Mixture = Mapping[str, float]
"""A weight for each group."""


class Group:
    """Some columns of one feature array, centred and scaled to a mean square length of one.

    With `mirror`, each column is added to (1) or taken from (-1) its counterpart in mirrored footage. A
    detector trained on the sums is the one that would come from adding every example's mirror image.
    """

    def __init__(
        self, features: Columns, source: str, columns: Array, evenness: float, mirror: int = 0
    ) -> None:
        """`evenness` is how far rare or faint columns are raised to the level of the others."""
        self.source, self._columns, self._mirror = source, columns, mirror
        values = features[source][:, columns]
        if mirror:
            self._twins = columns // FLOW_SIZE * FLOW_SIZE + MIRRORED[columns % FLOW_SIZE]
            values += mirror * features[source][:, self._twins]
        self._mean = values.mean(axis=0)
        values -= self._mean
        spread = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        scale = 1 / (evenness * spread + (1 - evenness) * spread.mean() + 1e-9)
        # Footage that hardly varies must not have its noise blown up.
        floor = 0.1 * np.linalg.norm(self._mean * scale)
        self._scale = scale / max(float(np.linalg.norm(spread * scale)), float(floor), 1e-9)
        self.values = values * self._scale
        self.gram: Array = self.values @ self.values.T

    def add_to(self, function: Linear, coefficients: Array) -> None:
        weights = (self.values.T @ coefficients.astype(np.float32)) * self._scale[:, None]
        function.weights[self.source][self._columns] += weights
        if self._mirror:
            function.weights[self.source][self._twins] += self._mirror * weights
        function.bias[:] -= self._mean @ weights


def _flow_columns(names: Sequence[str], once: bool = False) -> Array:
    columns = np.concatenate([PARTS[name] for name in names])
    columns = columns[columns <= MIRRORED[columns]] if once else columns
    return (np.arange(3)[:, None] * FLOW_SIZE + columns).ravel()


def groups_of(features: Columns) -> dict[str, Group]:
    grids, places = ["grid_flow", "grid_boundaries", "grid_edges", "outward"], ["place"]
    rest = [name for name in PARTS if name not in grids + places]
    boundaries = WORDS - WORDS_PER_DESCRIPTOR
    return {
        "pattern": Group(features, "flow", _flow_columns(rest, once=True), EV, 1),
        "region": Group(features, "flow", _flow_columns(["region"]), EV),
        "layout": Group(features, "flow", _flow_columns(grids, once=True), EV, 1),
        "sides": Group(features, "flow", _flow_columns([*grids, "radial"], once=True), EV, -1),
        "place": Group(features, "flow", _flow_columns(places), EV),
        "words": Group(features, "words", np.arange(boundaries), WV),
        "boundary words": Group(features, "words", np.arange(boundaries, WORDS), WV),
    } | {
        name: Group(features, name, np.arange(values.shape[1]), 0.0)
        for name, values in features.items()
        if name not in ("flow", "words")
    }


EV = 0.75
WV = 0.3


class Fit(NamedTuple):
    shares: dict[str, float]
    """The mixture, as shares of the groups that there are."""
    coefficients: Array
    """[1 + folds, samples, outputs]: from all the samples, then without each fold."""
    held_out: Array
    """[samples, outputs]: each sample's prediction by the fit that lacks its fold."""


def shares_of(groups: Mapping[str, Group], mixture: Mixture) -> dict[str, float]:
    total = sum(weight for name, weight in mixture.items() if name in groups)
    return {name: weight / total for name, weight in mixture.items() if name in groups}


def fit(
    groups: Mapping[str, Group], mixture: Mixture, targets: Array, penalties: Array, folds: Sequence[Array]
) -> Fit:
    """`penalties` is the ridge over each sample's weight; `folds` lists each fold's samples."""
    shares = shares_of(groups, mixture)
    system = np.ones((len(targets), len(targets)), np.float32)  # a constant feature, for the bias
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
    return Fit(shares, coefficients, held_out)


def blend(features: Columns, groups: Mapping[str, Group], fits: Sequence[Fit], trust: Array) -> list[Linear]:
    """The functions from all samples and without each fold. `trust` is [fits, outputs]."""
    versions, _, outputs = fits[0].coefficients.shape
    weighted = [np.hstack(list(one.coefficients * own)) for one, own in zip(fits, trust, strict=True)]
    weights = {name: np.zeros((it.shape[1], versions * outputs), np.float32) for name, it in features.items()}
    together = Linear(weights, np.sum(weighted, axis=(0, 1)).astype(np.float32))
    for name, group in groups.items():
        group.add_to(
            together,
            np.sum([one.shares.get(name, 0) * it for one, it in zip(fits, weighted, strict=True)], axis=0),
        )
    return [
        Linear({name: it[:, part].copy() for name, it in weights.items()}, together.bias[part])
        for part in (slice(first, first + outputs) for first in range(0, versions * outputs, outputs))
    ]
