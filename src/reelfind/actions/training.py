"""Learn the evidence for each class from a syllabus, and choose each label's mixture of channels."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from reelfind.actions import ridge
from reelfind.actions.features import PICTURE_CHANNELS, Linear, describe, picture_channels
from reelfind.actions.folds import FOLDS, folds_of
from reelfind.actions.syllabus import Syllabus
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Columns

_MOST_KNOWN, _MOST_UNKNOWN = 1400, 300
"""Samples. Training takes the cube of their number."""
_RIDGE = 3.0
_UNKNOWN_WEIGHT = 0.3
_LOOKALIKE = 0.3
_USUAL_SLOPE = 3.5
_PRIOR_KEPT = 0.3
"""How much of the classes' frequencies stays in the evidence; the chain brings the rest."""
_TRUST = 8.0
MIX = 0.5
BAL = 0.5

_MOTION = {
    "pattern": 0.6,
    "change": 0.4,
    "layout change": 0.03,
    "region": 0.3,
    "boundary words": 0.7,
    "words": 0.3,
    "layout": 0.1,
    "place": 0.1,
    "sides": 0.03,
}
_MIXTURES: list[tuple[float, ridge.Mixture]] = [
    (1.0, _MOTION),
    (0.3, _MOTION | {"words": 2, "boundary words": 2}),
    (0.3, _MOTION | {"layout": 1.5, "place": 0.7, "sides": 1}),
    (0.5, _MOTION | {"appearance": 0.4, "meaning": 0.4}),
    (0.1, _MOTION | {"appearance": 4, "meaning": 2}),
]
"""Each with how much it is trusted before cross-validation. The last ones need picture channels."""
_STILL = 0.5
"""A label with less than this share of moving cells is a state, which only pictures can show."""


class Samples(NamedTuple):
    features: Columns
    classes: Array
    weights: Array
    folds: Array
    known: Array


class Evidence(NamedTuple):
    function: Linear
    """Gives each class's log likelihood, up to a constant."""
    without_fold: list[Linear]
    folds: Array
    """Of each of the syllabus's ticks."""
    channel_weights: list[dict[str, float]]
    """For each label."""
    still: Array
    """For each label, whether its examples are mostly motionless."""


def _known_sample(syllabus: Syllabus) -> Array:
    """Ticks spread evenly over each label, and over its occurrences as the roots of their lengths."""
    (ticks,) = np.nonzero(syllabus.labels >= 0)
    labels, bouts = syllabus.labels[ticks], syllabus.bout_of[ticks] + 1
    need = np.where(bouts > 0, np.bincount(bouts)[bouts] ** -0.5, 1)
    need *= (np.bincount(labels) ** 0.5)[labels] / np.bincount(labels, need)[labels]
    chance = np.ones(len(ticks))
    if len(ticks) > _MOST_KNOWN:
        chance = need / need.sum()
        for _ in range(8):  # what short occurrences cannot use goes to the others
            chance = np.minimum(chance * _MOST_KNOWN / chance.sum(), 1)
    order = np.argsort(labels, kind="stable")
    return np.sort(ticks[order[np.diff(np.floor(np.cumsum(chance[order]) + 0.5), prepend=0) > 0]])


def _unknown_sample(syllabus: Syllabus) -> Array:
    """The middles of ticks from all over the library, with moving ones not much rarer than still ones."""
    timeline, size = syllabus.timeline, syllabus.ticks.size
    cells = np.unique(((np.arange(20 * _MOST_UNKNOWN) * 0.6180339887 % 1) * len(timeline)).astype(np.int64))
    low, high = timeline.run_bounds(cells)
    first = cells - (cells - low) % size
    cells = np.setdiff1d((first + np.minimum(first + size, high)) // 2, syllabus.ticks.middles)
    moving = timeline.rows.gather("moving", cells) > 0
    chosen = []
    for kind in cells[moving], cells[~moving]:
        share = len(kind) ** 0.5 / max(moving.sum() ** 0.5 + (~moving).sum() ** 0.5, 1)
        count = min(len(kind), round(share * _MOST_UNKNOWN))
        chosen.append(kind[np.arange(count) * len(kind) // max(count, 1)])
    return np.concatenate(chosen)


def _targets(syllabus: Syllabus, classes: Array) -> Array:
    """Half for the phase, and half shared among the label's phases, which are much alike."""
    label = syllabus.label_of_class
    table = (1 - MIX) * np.eye(len(label)) + MIX * (label[:, None] == label) / syllabus.phases[label]
    targets: Array = table[classes].astype(np.float32)
    return targets


def _by_label(syllabus: Syllabus, outputs: Array) -> Array:
    return np.add.reduceat(outputs, np.cumsum(syllabus.phases) - syllabus.phases, axis=-1)


def _weights(labels: Array, known: Array) -> Array:
    """Rare labels count for more, and unknown time for little."""
    weights = np.zeros(len(labels))
    weights[known] = np.bincount(labels[known])[labels[known]] ** -BAL
    weights /= weights[known].mean()
    weights[~known] = _UNKNOWN_WEIGHT
    return weights


def _without_lookalikes(
    syllabus: Syllabus, samples: Samples, groups: dict[str, ridge.Group], mixture: ridge.Mixture
) -> Array:
    """Weights under which unknown time stands in for the background only where it resembles no label."""
    weights, known = samples.weights.copy(), samples.known
    (unknown,) = np.nonzero(~known)
    labels, targets = syllabus.label_of_class[samples.classes], _targets(syllabus, samples.classes)
    for _ in range(ROUNDS if len(unknown) else 0):
        one = ridge.fit(
            groups, mixture, targets, _RIDGE / weights, np.array_split(unknown, min(len(unknown), 30))
        )
        labelled = 1 - _by_label(syllabus, one.held_out[unknown])[:, -1]
        weights[unknown[labelled > _LOOKALIKE]] = 1e-4
    return weights


ROUNDS = 1


def _average_precision(scores: Array, right: Array) -> float:
    (ranks,) = np.nonzero(right[np.argsort(-scores)])
    return float(np.mean(np.arange(1, len(ranks) + 1) / (ranks + 1)))


def _testable(labels: Array, samples: Samples) -> Array:
    """The known samples whose label is still taught when their fold is left out."""
    taught = np.zeros((labels.max() + 1, FOLDS), bool)
    taught[labels[samples.weights > 1e-3], samples.folds[samples.weights > 1e-3]] = True
    testable: Array = samples.known & (taught.sum(axis=1) > 1)[labels]
    return testable


def _trust(syllabus: Syllabus, samples: Samples, fits: list[ridge.Fit], prior: Array) -> Array:
    """[fits, labels]. Held-out results move the weights off the prior as far as the examples can tell."""
    labels = syllabus.label_of_class[samples.classes]
    tested = _testable(labels, samples)
    scores = _by_label(syllabus, np.array([one.held_out[tested] for one in fits]))
    counts = [len(bouts) for bouts in syllabus.bouts]
    merit = np.log(prior)
    for label, count in enumerate([*counts, min(sum(counts), 10)]):
        if (right := labels[tested] == label).any():
            precisions = np.array([_average_precision(own[:, label], right) for own in scores])
            merit[:, label] += _TRUST * count**0.5 * precisions
    trust: Array = softmax(merit, axis=0)
    return trust


def _calibration(syllabus: Syllabus, samples: Samples, held_out: Array) -> tuple[Array, Array]:
    """A slope and an offset for each class, which turn outputs into log likelihoods."""
    count = held_out.shape[1]
    shares = np.bincount(samples.classes, samples.weights, count) + 0.5
    shares /= shares.sum()
    scale = (shares + 0.02) ** -0.5
    tested = _testable(syllabus.label_of_class[samples.classes], samples)
    outputs, weights = (held_out[tested] - shares) * scale, samples.weights[tested]
    truth = np.eye(count)[samples.classes[tested]]
    # Neighbouring ticks say the same, so an occurrence counts as a few observations however long it is.
    weights = weights * min(1, NOBS * sum(map(len, syllabus.bouts)) / max(weights.sum(), 1))
    usual, firmness = np.append(_USUAL_SLOPE, np.zeros(count)), np.append(FIRM, np.full(count, FIRMB))

    def loss(values: Array) -> tuple[float, Array]:
        logs = log_softmax(values[0] * outputs + np.log(shares) + values[1:], axis=1)
        errors, strain = (np.exp(logs) - truth) * weights[:, None], firmness * (values - usual)
        gradient = np.append((errors * outputs).sum(), errors.sum(axis=0)) + strain
        return -(logs * truth).sum(axis=1) @ weights + strain @ (values - usual) / 2, gradient

    limits = [(1.0, 2 * _USUAL_SLOPE)] + [(None, None)] * count
    values = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=limits).x
    return values[0] * scale, values[1:] - values[0] * scale * shares + _PRIOR_KEPT * np.log(shares)


NOBS = 10
FIRM = 2.0
FIRMB = 5.0


def learn_evidence(snapshot: Snapshot, syllabus: Syllabus) -> Evidence:
    sampled, unknown = _known_sample(syllabus), _unknown_sample(syllabus)
    cells = np.append(syllabus.ticks.middles[sampled], unknown)
    channels = picture_channels(snapshot)
    features = describe(snapshot, cells, syllabus.ticks.size, channels)
    known = np.arange(len(cells)) < len(sampled)
    classes = np.append(syllabus.classes[sampled], np.full(len(unknown), len(syllabus.label_of_class) - 1))
    labels = syllabus.label_of_class[classes]
    folds = folds_of(syllabus, sampled, features["appearance"][known] if "appearance" in channels else None)
    samples = Samples(
        features,
        classes,
        _weights(labels, known),
        np.append(folds[sampled], np.arange(len(unknown)) % FOLDS),
        known,
    )

    moving = syllabus.timeline.rows.gather("moving", cells)
    still = np.bincount(labels, moving, syllabus.background + 1) < _STILL * np.bincount(
        labels, None, syllabus.background + 1
    )
    still[-1] = False
    groups = ridge.groups_of(features)
    mixtures = [(prior, it) for prior, it in _MIXTURES if channels or not set(it) & set(PICTURE_CHANNELS)]
    pictured = np.array([bool(set(it) & set(channels)) for _, it in mixtures])
    prior = np.array([[prior] for prior, _ in mixtures]) * np.where(np.outer(pictured, still), 100, 1)

    first = mixtures[-1 if still.any() and channels else 0][1]
    samples = samples._replace(weights=_without_lookalikes(syllabus, samples, groups, first))
    members = [np.flatnonzero(samples.folds == fold) for fold in range(FOLDS)]
    targets = _targets(syllabus, classes)
    fits = [ridge.fit(groups, it, targets, _RIDGE / samples.weights, members) for _, it in mixtures]
    trust = _trust(syllabus, samples, fits, prior)
    by_class = trust[:, syllabus.label_of_class]
    held_out = np.einsum("fsc,fc->sc", [one.held_out for one in fits], by_class)
    slope, offset = _calibration(syllabus, samples, held_out)
    functions = [
        it._replace(bias=it.bias + offset.astype(np.float32))
        for it in ridge.blend(features, groups, fits, by_class * slope)
    ]

    pictures = {name: np.array([one.shares.get(name, 0.0) for one in fits]) @ trust for name in channels}
    shares = {"motion": 1 - sum(pictures.values(), np.zeros(trust.shape[1]))} | pictures
    weights = [
        {name: round(float(it[label]), 3) for name, it in shares.items()}
        for label in range(syllabus.background)
    ]
    return Evidence(functions[0], functions[1:], folds, weights, still[:-1])
