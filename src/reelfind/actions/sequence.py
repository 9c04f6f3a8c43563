"""Decode competing labels together, with their usual lengths and order: a hidden Markov model.

Its states are the classes: each label is a chain of its phases. So a brief dip does not cut an occurrence
in two, a flicker is none, and a label is likelier after one that it tends to follow.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reelfind.actions.syllabus import Syllabus
from reelfind.compiled import kernel
from reelfind.simd.lanes import LANES, aligned, largest, load, maximum, padded, splat, store, total
from reelfind.types import Array

_PRIOR_FOLLOWERS = 3.0
"""Imagined observations of what follows a label, shared among all the others."""
_USUAL_GAP = 25
"""Ticks of background, imagined once."""
_DECODED_SHARE = 0.25
_FLOOR = -30.0
"""The least evidence for a class, relative to the best. It keeps every path possible."""
_LEAST_CHANCE = 1e-17
"""The product of two stays within the range of float32."""


class Odds(NamedTuple):
    """Log odds of each label, as float32 [labels, ticks]."""

    decoded: Array
    """Given the evidence in the tick's whole stretch. They say where an occurrence starts and ends."""
    scores: Array
    """Mostly from the tick's own evidence. An occurrence's score is their mean."""


@dataclass(frozen=True, eq=False)
class Chain:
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

    @cached_property
    def _members(self) -> Array:
        """bool [labels, padded(classes)]."""
        classes = np.arange(padded(len(self.leave)))
        members: Array = (classes >= self.first[:-1, None]) & (classes < self.first[1:, None])
        return members

    @cached_property
    def _moves(self) -> tuple[Array, Array, Array]:
        """The chance of each class at first; from each class to each other; and the same the other way."""
        classes, ends = len(self.leave), self.first[1:] - 1
        moves = np.eye(classes, k=1)
        moves[ends] = 0
        moves[ends[:, None], self.first[:-1]] = self.follow
        moves = moves * self.leave[:, None] + np.diag(1 - self.leave)
        start = (1 / np.diff(self.first)) @ self._members
        ahead, back = (np.pad(it, ((0, 0), (0, len(start) - classes))) for it in (moves, moves.T))
        return start.astype(np.float32), aligned(ahead.astype(np.float32)), aligned(back.astype(np.float32))

    def odds(self, evidence: Array, bounds: Array, labels: Sequence[int]) -> Odds:
        """Decode each stretch of log evidence, as a `Response` gives it, on its own."""
        likelihoods = _below_best(evidence)
        np.exp(likelihoods, out=likelihoods)
        own = self._members[list(labels)]
        # The others are summed, since subtracting from the total would lose the digits that rank sure hits.
        sides = np.vstack([own, self._members.any(axis=0) & ~own]).astype(np.float32)
        shares = (sides @ it.T for it in (_forward_backward(likelihoods, bounds, *self._moves), likelihoods))
        decoded, local = (np.subtract(*np.split(np.log(it), 2)) for it in shares)
        return Odds(decoded, local + _DECODED_SHARE * (decoded - local))


@kernel
def _below_best(evidence: Array) -> Array:
    relative, width = np.empty_like(evidence), evidence.shape[1]
    for row in range(0, evidence.size, width):
        best = load(evidence, row)
        for place in range(row + LANES, row + width, LANES):
            best = maximum(best, load(evidence, place))
        best = splat(largest(best))
        for place in range(row, row + width, LANES):
            store(relative, place, maximum(load(evidence, place) - best, splat(np.float32(_FLOOR))))
    return relative


@kernel
def _forward_backward(likelihoods: Array, bounds: Array, start: Array, ahead: Array, back: Array) -> Array:
    """Each class's chance at each tick, up to a factor. The two passes go in step, to fill the processor."""
    width, least = len(start), splat(np.float32(_LEAST_CHANCE))
    chances, coming = np.empty_like(likelihoods), np.empty(width, np.float32)
    onward = np.empty((np.max(bounds[1:] - bounds[:-1]) + 1, width), np.float32)
    later = np.empty(width, np.float32)
    for stretch in range(len(bounds) - 1):
        low, count = bounds[stretch], bounds[stretch + 1] - bounds[stretch]
        for lane in range(0, width, LANES):
            store(coming, lane, load(start, lane))
            store(onward, count * width + lane, splat(np.float32(1)))
        for step in range(count):
            # Forward at tick `step`, and backward as far from the end. A tick's row of `onward` is one later.
            row, mirrored = (low + step) * width, (low + count - 1 - step) * width
            known = (count - step) * width
            forward = backward = splat(np.float32(0))
            for lane in range(0, width, LANES):
                forward += load(coming, lane) * load(likelihoods, row + lane)
                backward += load(onward, known + lane) * load(likelihoods, mirrored + lane)
            forward, backward = splat(np.float32(1) / total(forward)), splat(np.float32(1) / total(backward))
            for lane in range(0, width, LANES):
                now = load(coming, lane) * load(likelihoods, row + lane) * forward
                store(chances, row + lane, maximum(now, least))
                now = load(onward, known + lane) * load(likelihoods, mirrored + lane) * backward
                store(later, lane, maximum(now, least))
            for lane in range(0, width, LANES):
                forward = backward = splat(np.float32(0))
                for k in range(len(ahead)):
                    forward += splat(chances[np.uint64(low + step), k]) * load(ahead, k * width + lane)
                    backward += splat(later[k]) * load(back, k * width + lane)
                store(coming, lane, forward)
                store(onward, known - width + lane, backward)
        for place in range(0, count * width, LANES):
            store(
                chances, low * width + place, load(chances, low * width + place) * load(onward, width + place)
            )
    return chances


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
