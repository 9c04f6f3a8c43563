"""Decode competing labels together, with their usual lengths and order: a hidden Markov model.

Its states are the classes: each label is a chain of its phases. So a brief dip does not cut an occurrence
in two, a flicker is none, and a label is likelier after one that it tends to follow.
"""

from typing import NamedTuple

import numpy as np

from reelfind.actions.syllabus import Syllabus
from reelfind.compiled import kernel
from reelfind.types import Array

_PRIOR_FOLLOWERS = 3.0
"""Imagined observations of what follows a label, shared among all the others."""
_USUAL_GAP = 25
"""Ticks of background, imagined once."""
_DECODED_SHARE = 0.25
_FLOOR = -30.0
"""The least evidence for a class, relative to the best. It keeps every path possible."""


class Odds(NamedTuple):
    """Log odds of each label, as float32 [ticks, labels]."""

    decoded: Array
    """Given the evidence in the tick's whole stretch. They say where an occurrence starts and ends."""
    scores: Array
    """Mostly from the tick's own evidence. An occurrence's score is their mean."""


class Chain(NamedTuple):
    first: Array
    """Label `l` owns classes `first[l]` up to `first[l + 1]`."""
    leave: Array
    """For each class, the chance of moving on at a tick."""
    follow: Array
    """[labels, labels]: the chance of each label coming next."""

    @classmethod
    def of(cls, syllabus: Syllabus, use: Array) -> "Chain":
        """Learn from the ticks where `use` is set."""
        labels, count = np.where(use, syllabus.labels, -1), syllabus.background + 1
        changes = (np.diff(labels) != 0) & (np.diff(syllabus.ticks.stretch) == 0)
        changes &= (labels[:-1] >= 0) & (labels[1:] >= 0)
        follow = np.full((count, count), _PRIOR_FOLLOWERS / count)
        np.add.at(follow, (labels[:-1][changes], labels[1:][changes]), 1)
        np.fill_diagonal(follow, 0)
        gaps = ((labels == count - 1).sum() + _USUAL_GAP) / ((labels[:-1][changes] == count - 1).sum() + 1)
        lengths = np.array([*(lengths.mean() for lengths in syllabus.lengths), gaps])
        leave = np.clip(syllabus.phases / lengths, 1e-3, 0.8)[syllabus.label_of_class]
        return cls(
            np.append(0, np.cumsum(syllabus.phases)), leave, follow / follow.sum(axis=1, keepdims=True)
        )

    def odds(self, evidence: Array, bounds: Array) -> Odds:
        """Decode each stretch of log evidence on its own."""
        likelihoods = np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), np.float32(_FLOOR)))
        decoded, local = np.log(_forward_backward(likelihoods, bounds, *self))
        return Odds(decoded, local + _DECODED_SHARE * (decoded - local))


@kernel
def _set_odds(odds: Array, shares: Array) -> None:
    best, total, rest = np.argmax(shares), shares.sum(), 0.0
    for label in range(len(shares)):  # subtracting would lose the digits that rank sure hits
        rest += shares[label] if label != best else 0.0
    for label in range(len(shares)):
        odds[label] = min(
            max(shares[label] / (rest if label == best else total - shares[label]), 1e-30), 1e30
        )


@kernel
def _forward_backward(likelihoods: Array, bounds: Array, first: Array, leave: Array, follow: Array) -> Array:
    classes, labels = len(leave), len(follow)
    odds = np.empty((2, len(likelihoods), labels), np.float32)
    forward = np.empty((np.max(bounds[1:] - bounds[:-1]), classes))
    now, moved, shares = np.empty(classes), np.empty(classes), np.empty(labels)
    for stretch in range(len(bounds) - 1):
        own = likelihoods[bounds[stretch] : bounds[stretch + 1]]
        for label in range(labels):
            now[first[label] : first[label + 1]] = 1 / (first[label + 1] - first[label])
        for tick in range(len(own)):
            total = 0.0
            for k in range(classes):
                now[k] *= own[tick, k]
                total += now[k]
            for k in range(classes):
                forward[tick, k] = now[k] / total
                moved[k] = forward[tick, k] * leave[k]
                now[k] = forward[tick, k] - moved[k]
            for label in range(labels):
                for k in range(first[label] + 1, first[label + 1]):
                    now[k] += moved[k - 1]
                entering = 0.0
                for other in range(labels):
                    entering += moved[first[other + 1] - 1] * follow[other, label]
                now[first[label]] += entering
        now[:] = 1
        for tick in range(len(own) - 1, -1, -1):
            for label in range(labels):
                shares[label] = 0
                for k in range(first[label], first[label + 1]):
                    shares[label] += forward[tick, k] * now[k]
            _set_odds(odds[0, bounds[stretch] + tick], shares)
            for label in range(labels):
                shares[label] = 0
                for k in range(first[label], first[label + 1]):
                    shares[label] += own[tick, k]
            _set_odds(odds[1, bounds[stretch] + tick], shares)
            total = 0.0
            for k in range(classes):
                moved[k] = now[k] * own[tick, k]
                total += moved[k]
            for label in range(labels):
                for k in range(first[label], first[label + 1] - 1):
                    now[k] = (moved[k] + leave[k] * (moved[k + 1] - moved[k])) / total
                onward, k = 0.0, first[label + 1] - 1
                for other in range(labels):
                    onward += follow[label, other] * moved[first[other]]
                now[k] = (moved[k] * (1 - leave[k]) + leave[k] * onward) / total
    return odds


class Reading(NamedTuple):
    """How one label's odds become occurrences."""

    threshold: float = -0.2
    """The log odds above which an occurrence goes on."""
    bridge: int = 0
    """Smoothing: a dip of up to so many ticks does not end it."""


@kernel
def occurrences(
    odds: Array, scores: Array, bounds: Array, threshold: float, bridge: int
) -> tuple[Array, Array]:
    """The first tick, end and peak of each, as [n, 3], and its score. Ticks whose odds are NaN are in none.

    Peaks are taken from the highest down. One that is near or below the threshold still gives an
    occurrence, as far as its odds stay near the peak's, so that a ranking can go on past the likely ones.
    """
    found = np.empty((len(odds), 3), np.int64)
    means = np.empty(len(odds), np.float32)
    taken, count = np.zeros(len(odds), np.bool_), 0
    for stretch in range(len(bounds) - 1):
        low, high = bounds[stretch], bounds[stretch + 1]
        peaks = np.array(
            [
                tick
                for tick in range(low, high)
                if not np.isnan(odds[tick])
                and not (tick > low and odds[tick - 1] >= odds[tick])
                and not (tick + 1 < high and odds[tick + 1] > odds[tick])
            ],
            np.int64,
        )
        for peak in peaks[np.argsort(-odds[peaks], kind="mergesort")]:
            level, free = min(threshold, odds[peak] - 1), not taken[peak]
            for side, step in enumerate((-1, 1)):
                edge, tick = peak, peak + step
                while (
                    free
                    and low <= tick < high
                    and abs(tick - edge) <= bridge + 1
                    and not np.isnan(odds[tick])
                ):
                    if odds[tick] > level:
                        edge, free = tick, not taken[tick]
                    tick += step
                found[count, side] = edge + side
            if free:
                taken[found[count, 0] : found[count, 1]] = True
                found[count, 2], means[count] = peak, scores[found[count, 0] : found[count, 1]].mean()
                count += 1
    return found[:count], means[:count]
