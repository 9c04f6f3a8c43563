"""Learn the evidence for each class from a syllabus, and choose each label's mixture of channels."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from reelfind.actions import ridge
from reelfind.actions.activities import resembled
from reelfind.actions.features import PICTURE_CHANNELS, Linear
from reelfind.actions.folds import FOLDS
from reelfind.actions.samples import IGNORED, Samples, draw_samples
from reelfind.actions.setting import Setting
from reelfind.actions.syllabus import Syllabus
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array

_RIDGE = 3.0
_MOTION = {
    "pattern": 0.6,
    "change": 0.4,
    "region": 0.3,
    "boundary words": 1.1,
    "words": 0.3,
    "layout": 0.35,
    "layout change": 0.2,
    "place": 0.1,
    "sides": 0.03,
}
_MIXTURES: list[tuple[float, ridge.Mixture]] = [
    (1.0, _MOTION),
    (0.2, _MOTION | {"words": 3, "boundary words": 3}),
    (0.2, _MOTION | {"layout": 2, "layout change": 1, "place": 1, "sides": 1.5}),
    (0.25, _MOTION | {"appearance": 0.4, "meaning": 0.4}),
    (0.05, _MOTION | {"appearance": 5, "meaning": 2.5}),
]
"""Each with how much it is trusted before cross-validation. The last ones need picture channels."""
_TRUST = 8.0
"""How far held-out average precision moves that, times the root of the number of occurrences."""
_ACTIVITY_SHARE = 0.35
"""Of the evidence for a label that resembles a common activity."""
_STILL = 0.5
"""A label with less than this share of moving cells is a state, which only pictures can show."""
_LEAST_BACKGROUND = 10
_LOOKALIKE = 0.5
"""The share of a label's usual answer from which an unknown tick may be an occurrence."""
_CARRIED_OVER = 0.5
"""The share of the examples' answer that new occurrences are taken to get, if none can be held out."""
_USUAL_SLOPE, _FIRMNESS = 3.5, 2.0
_PRIOR_KEPT = 0.3
"""How much of the classes' frequencies stays in the evidence; the chain brings the rest."""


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
    setting: Setting | None


def _targets(syllabus: Syllabus, classes: Array) -> Array:
    """Half for the phase, and half shared among the label's phases, which are much alike."""
    label = syllabus.label_of_class
    table = (np.eye(len(label)) + (label[:, None] == label) / syllabus.phases[label]) / 2
    targets: Array = table[classes].astype(np.float32)
    return targets


def _by_label(syllabus: Syllabus, outputs: Array) -> Array:
    return np.add.reduceat(outputs, np.cumsum(syllabus.phases) - syllabus.phases, axis=-1)


def _without_lookalikes(
    syllabus: Syllabus, samples: Samples, groups: dict[str, ridge.Group], mixture: ridge.Mixture, still: Array
) -> Samples:
    """Let unknown time stand in for the background only where it resembles no label."""
    (unknown,), labels = np.nonzero(~samples.known), samples.labels
    if not len(unknown):
        return samples
    # Where the background has examples of its own, the known time alone can tell what is like the labels.
    taught = (labels[samples.known] == syllabus.background).sum() >= _LEAST_BACKGROUND
    weights = np.where(samples.known | ~taught, samples.weights, samples.weights / 30)
    parts = np.array_split(unknown, min(len(unknown), 30))
    fit = ridge.fit(groups, mixture, _targets(syllabus, samples.classes), _RIDGE / weights, parts)
    own = _by_label(syllabus, fit.fitted)[np.arange(len(labels)), labels]
    usual = np.bincount(labels, own) / np.maximum(np.bincount(labels), 1)
    usual = np.where(usual > 0, usual, 1)
    # New occurrences get less than the examples do; the best unknown ticks show how much.
    answers = np.maximum(_by_label(syllabus, fit.held_out[unknown]), 0)
    likeness = (answers / np.clip(np.quantile(answers, 0.97, axis=0), 0.3 * usual, usual))[:, :-1]
    likeness *= (samples.moving[unknown, None] > 0) | still  # stillness is no unlabelled movement
    weights = samples.weights.copy()
    weights[unknown[(likeness.sum(axis=1) if taught else likeness.max(axis=1)) > _LOOKALIKE]] = IGNORED
    return samples._replace(weights=weights)


def _trust(syllabus: Syllabus, samples: Samples, fits: list[ridge.Fit], prior: Array) -> Array:
    """[fits, labels]. Held-out results move the weights off the prior as far as the examples can tell."""
    tested = samples.testable
    scores = _by_label(syllabus, np.array([fit.held_out[tested] for fit in fits]))
    counts, merit = [len(bouts) for bouts in syllabus.bouts], np.log(prior)
    for label, count in enumerate([*counts, min(sum(counts), 10)]):
        if (right := samples.labels[tested] == label).any():
            ranks = np.nonzero(right[np.argsort(-scores[..., label], axis=1)])[1].reshape(len(fits), -1) + 1
            merit[:, label] += _TRUST * count**0.5 * (np.arange(1, right.sum() + 1) / ranks).mean(axis=1)
    trust: Array = softmax(merit, axis=0)
    return trust


def _calibration(syllabus: Syllabus, samples: Samples, held_out: Array) -> tuple[Array, Array]:
    """A slope and an offset for each class, which turn outputs into log likelihoods."""
    count = held_out.shape[1]
    shares = np.bincount(samples.classes, samples.weights, count) + 0.5
    shares /= shares.sum()
    scale = (shares + 0.02) ** -0.5
    outputs, truth = (held_out - shares) * scale, np.eye(count)[samples.classes]
    # Neighbouring ticks say the same, so an occurrence counts as ten observations however long it is.
    weights = samples.weights * min(1, 10 * (3 + sum(map(len, syllabus.bouts))) / samples.weights.sum())
    usual = np.append(_USUAL_SLOPE, np.zeros(count))

    def loss(values: Array) -> tuple[float, Array]:
        logs = log_softmax(values[0] * outputs + np.log(shares) + values[1:], axis=1)
        errors, strain = (np.exp(logs) - truth) * weights[:, None], _FIRMNESS * (values - usual)
        gradient = np.append((errors * outputs).sum(), errors.sum(axis=0)) + strain
        return -(logs * truth).sum(axis=1) @ weights + strain @ (values - usual) / 2, gradient

    limits = [(1.0, 2 * _USUAL_SLOPE), *[(-np.inf, np.inf)] * count]
    values = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=limits).x
    return values[0] * scale, values[1:] - values[0] * scale * shares + _PRIOR_KEPT * np.log(shares)


def learn_evidence(snapshot: Snapshot, syllabus: Syllabus) -> Evidence:
    samples, folds = draw_samples(snapshot, syllabus)
    channels = [name for name in PICTURE_CHANNELS if name in samples.features]
    priors, mixtures = zip(*(it for it in _MIXTURES if channels or "appearance" not in it[1]), strict=True)
    still = np.bincount(samples.labels, samples.moving - _STILL, syllabus.background + 1)[:-1] < 0
    needs_pictures = np.outer(["appearance" in it for it in mixtures], np.append(still, still.any()))
    prior = np.array(priors)[:, None] * np.where(needs_pictures, 100, 1)

    activities = resembled(syllabus, samples)
    groups = ridge.groups_of(samples.features, list(activities.values()))
    samples = _without_lookalikes(
        syllabus, samples, groups, mixtures[-1 if needs_pictures.any() else 0], still
    )
    members = [np.flatnonzero(samples.folds == fold) for fold in range(FOLDS)]
    targets = _targets(syllabus, samples.classes)
    fits = [ridge.fit(groups, it, targets, _RIDGE / samples.weights, members) for it in mixtures]
    trust = _trust(syllabus, samples, fits, prior)
    # Fitted apart, since beside the many features of motion they would have nothing left to explain.
    if activities:
        fits.append(ridge.fit(groups, {"activities": 1}, targets, _RIDGE / samples.weights, members))
        share = _ACTIVITY_SHARE * np.isin(np.arange(trust.shape[1]), list(activities))
        trust = np.vstack([trust * (1 - share), share])
    by_class = trust[:, syllabus.label_of_class]
    held_out, fitted = np.einsum("fksc,fc->ksc", [(fit.held_out, fit.fitted) for fit in fits], by_class)
    guessed, nothing = samples.known & ~samples.testable, np.eye(targets.shape[1])[-1]
    held_out[guessed] = nothing + _CARRIED_OVER * (fitted[guessed] - nothing)
    slope, offset = _calibration(syllabus, samples, held_out)
    functions = ridge.blend(samples.features, groups, fits, by_class * slope)
    functions = [it._replace(bias=it.bias + offset.astype(np.float32)) for it in functions]

    pictures = {name: np.array([fit.share_of(groups, name) for fit in fits]) @ trust for name in channels}
    shares = {"motion": 1 - sum(pictures.values(), np.zeros(trust.shape[1]))} | pictures
    weights = [
        {name: round(float(it[label]), 3) for name, it in shares.items()} for label in range(len(still))
    ]
    return Evidence(functions[0], functions[1:], folds, weights, still, Setting.of(samples))
