"""Run each fold's detector over time that it never saw, and set smoothing and thresholds by that."""

from itertools import product
from typing import NamedTuple

import numpy as np

from reelfind.actions.response import Response
from reelfind.actions.sequence import Chain, Odds, Reading, occurrences
from reelfind.actions.syllabus import Syllabus
from reelfind.actions.ticks import Ticks
from reelfind.actions.training import Evidence
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array

LEAST_EXAMPLES = 4
"""Occurrences that must be tested before held-out figures mean anything."""
_UNTESTED_MATCH, _USUAL_MATCH, _LEAST_MATCH = 2.5, 1.5, 0.3
"""Scores, which are log odds."""
_PRECISION, _PRIOR_HITS = 0.85, 5
_LEAST_OVERLAP = 0.3
_SHORTEST = 5
"""Cells to which shorter intervals are widened when they are compared."""
_MARGIN, _MOST_TICKS = 8, 60_000


class Tuning(NamedTuple):
    reading: Reading
    match: float
    """The score from which a hit is a match."""
    tested: int = 0
    """How many occurrences were held out; 0 where there are too few to tell."""
    precision: float | None = None
    """Of the matches; None where there were none, or no time is known to lack the label."""
    recall: float | None = None


class HeldOut(NamedTuple):
    ticks: Ticks
    odds: Odds
    """NaN where a label could not be tested."""


def held_out_odds(snapshot: Snapshot, syllabus: Syllabus, evidence: Evidence) -> HeldOut:
    timeline, known = syllabus.timeline, syllabus.ticks
    # Hours of known background would take long and add little: test all of it that lies near occurrences.
    chosen = syllabus.labels >= 0
    if len(known) > _MOST_TICKS:
        part = np.arange(len(known)) // 500
        labelled = np.bincount(part, syllabus.bout_of >= 0) > 0
        chosen &= labelled[part] | (part % -(-len(known) // _MOST_TICKS) == 0)
    odds = np.full((2, syllabus.background + 1, len(known)), np.nan, np.float32)
    for fold, function in enumerate(evidence.without_fold):
        (own,) = np.nonzero(chosen & (evidence.folds == fold))
        if len(own):
            others = evidence.folds != fold
            around = Ticks.covering(timeline, known.cells[own], known.size, _MARGIN)
            taught = np.unique(syllabus.labels[others & (syllabus.labels >= 0)])
            responses = Response(function).at(snapshot, around)
            decoded = Chain.of(syllabus, others).odds(responses, around.bounds, taught.tolist())
            odds[:, taught[:, None], own] = np.array(decoded)[..., around.before(known.cells[own, 0])]
    return HeldOut(known, Odds(*odds))


def _comparable(ranges: Array) -> Array:
    widened: Array = ranges + np.maximum(_SHORTEST - np.diff(ranges), 0) * [-0.5, 0.5]
    return widened


def _judged(held_out: HeldOut, label: int, bouts: Array, reading: Reading) -> tuple[Array, Array]:
    """The held-out hits' scores, best first, and whether each is the first to find an occurrence."""
    odds, scores = (it[label] for it in held_out.odds)
    found, scores = occurrences(odds, scores, held_out.ticks.bounds, *reading)
    order, cells = np.argsort(-scores, kind="stable"), held_out.ticks.cells
    found, scores = found[order], scores[order]
    hits, bouts = (
        _comparable(np.stack([cells[found[:, 0], 0], cells[found[:, 1] - 1, 1]], axis=1)),
        _comparable(bouts),
    )
    after = np.searchsorted(bouts[:, 0], hits.mean(axis=1))
    near = np.clip(after[:, None] + [-2, -1, 0, 1], 0, len(bouts) - 1)
    starts, ends = (np.broadcast_arrays(bouts[near, side], hits[:, side, None]) for side in (0, 1))
    overlap = (np.min(ends, axis=0) - np.max(starts, axis=0)) / (
        np.max(ends, axis=0) - np.min(starts, axis=0)
    )
    (fitting,) = np.nonzero(overlap.max(axis=1) >= _LEAST_OVERLAP)
    right = np.zeros(len(hits), bool)
    right[fitting[np.unique(near[fitting, overlap[fitting].argmax(axis=1)], return_index=True)[1]]] = True
    return scores, right


def _match_score(scores: Array, right: Array) -> float:
    """The lowest score down to which held-out hits are precise enough, drawn towards the usual one."""
    count = np.arange(1, len(right) + 1)
    (precise,) = np.nonzero(right & (np.cumsum(right) >= _PRECISION * count))
    if not len(precise):
        return float(scores.max(initial=_USUAL_MATCH)) + 1
    score, support = float(scores[precise[-1]]), int(count[precise[-1]])
    drawn = (support * score + _PRIOR_HITS * _USUAL_MATCH) / (support + _PRIOR_HITS)
    return max(score, drawn, _LEAST_MATCH)


def _whole_runs(syllabus: Syllabus) -> bool:
    """Whether most of the known time is in files that are known from end to end."""
    stretches = syllabus.ticks.stretches
    low, high = syllabus.timeline.run_bounds(stretches[:, 0])
    lengths = stretches[:, 1] - stretches[:, 0]
    return bool(lengths[lengths > 0.8 * (high - low)].sum() > lengths.sum() / 2) and syllabus.background > 1


def _tuning(reading: Reading, match: float, count: int, matches: Array, contested: bool) -> Tuning:
    """`matches` says of each held-out match whether it was right."""
    precision = float(matches.mean()) if contested and len(matches) else None
    return Tuning(reading, match, count, precision, float(matches.sum() / count))


def tune(syllabus: Syllabus, held_out: HeldOut, label: int) -> Tuning:
    length = float(np.median(syllabus.lengths[label]))
    usual = Reading(bridge=int(length / 8))
    tested = np.isfinite(held_out.odds.decoded[label])
    count = len(np.unique(syllabus.bout_of[tested & (syllabus.labels == label)]))
    if count < LEAST_EXAMPLES:
        return Tuning(usual, _UNTESTED_MATCH)
    # Without known time around the examples, most of what could be mistaken for them was never tested.
    if not (tested & (syllabus.labels == syllabus.background)).any() and not _whole_runs(syllabus):
        scores, right = _judged(held_out, label, syllabus.bouts[label], usual)
        contested = (tested & (syllabus.labels != label)).any()
        typical = float(np.median(scores[right])) if right.any() else _UNTESTED_MATCH
        match = max(_USUAL_MATCH if contested else _UNTESTED_MATCH, typical)
        return _tuning(usual, match, count, right[scores >= match], contested)

    def merit(reading: Reading) -> float:
        """Average precision. The usual reading is left only for a gain of more than one occurrence."""
        _, right = _judged(held_out, label, syllabus.bouts[label], reading)
        precisions = np.arange(1, right.sum() + 1) / (np.flatnonzero(right) + 1)
        return float(precisions.sum() + (reading == usual) * (1 + 0.02 * count))

    thresholds, bridges = (
        (usual.threshold, -1.5, 1.0, 2.5),
        dict.fromkeys((usual.bridge, 0, int(length / 3) + 1)),
    )
    reading = max((Reading(*pair) for pair in product(thresholds, bridges)), key=merit)
    scores, right = _judged(held_out, label, syllabus.bouts[label], reading)
    match = _match_score(scores, right)
    return _tuning(reading, match, count, right[scores >= match], True)
