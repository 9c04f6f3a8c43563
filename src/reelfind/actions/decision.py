"""The last stage: the score from which a bout is a match, and what may be claimed for the matches.

`detect`, reports and the app's curves all take their verdicts from `operating_point`.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from reelfind.actions.hyperparameters import Hyperparameters
from reelfind.actions.inference.bouts import THRESHOLD, Bouts
from reelfind.actions.queries import ActionQueries
from reelfind.actions.timeline import Timeline
from reelfind.actions.training.folds import LEAST_EXAMPLES
from reelfind.actions.verifier import Evidence, LabelEvidence
from reelfind.channels.motion.layout import CELLS_PER_SECOND
from reelfind.search.stages import Finding, Outcome
from reelfind.types import Array


class OperatingPoint(NamedTuple):
    match_score: float
    held_out: int = 0
    """How many examples were tested; 0 where there are too few to tell."""
    precision: float | None = None
    """Of the held-out matches; None where there were none, or no time is known to lack the label."""
    recall: float | None = None


def operating_point(evidence: LabelEvidence) -> OperatingPoint:
    held_out, tuned = evidence.held_out, evidence.detector.training.tuned
    scores, right = held_out.scores, held_out.right
    if held_out.examples < LEAST_EXAMPLES:
        return OperatingPoint(tuned.default_match)
    if held_out.has_surroundings:
        match_score = _even_odds(scores, right, tuned)
    else:
        # Little could go wrong in such a test, so a match must score as the examples typically do.
        match_score = max(tuned.default_match, float(np.median(scores[right])) if right.any() else THRESHOLD)
    matches = right[scores >= match_score]
    precision = float(matches.mean()) if held_out.has_negatives and len(matches) else None
    return OperatingPoint(match_score, held_out.examples, precision, float(matches.sum() / held_out.examples))


def _even_odds(scores: Array, right: Array, tuned: Hyperparameters) -> float:
    """The score at which a bout is as likely right as wrong, by Platt scaling of the held-out ones.

    Scores are log odds already, so only their offset is fitted. Its Gaussian prior is `default_match`.
    """
    likely = scores > THRESHOLD

    def slope(offset: float) -> float:
        surplus = (expit(scores[likely] - offset) - right[likely]).sum()
        return float(surplus - tuned.match_penalty * (offset - tuned.default_match))

    if slope(THRESHOLD) <= 0:
        return THRESHOLD
    return float(brentq(slope, THRESHOLD, tuned.default_match + 1 + len(scores) / tuned.match_penalty))


@dataclass(frozen=True)
class ThresholdDecision:
    windows: int
    """The cells of the scope."""
    started: float = field(default_factory=time.perf_counter)

    def decide(self, queries: ActionQueries, evidence: Evidence) -> Iterator[Outcome]:
        training_seconds = time.perf_counter() - self.started - evidence.scoring_seconds
        shared = {
            "windows": self.windows,
            "share_scored": 1.0,
            "training_seconds": training_seconds,
            "scoring_seconds": evidence.scoring_seconds,
        }
        for name, training in queries.items():
            own = evidence.labels[name]
            point = operating_point(own)
            found = findings(training.targets.timeline, own.bouts, point.match_score)
            yield Outcome(
                name,
                _continuing(found, own),
                [f"{name}: {note}" for note in _notes(own, point)],
                _details(own, point) | shared,
            )


def findings(timeline: Timeline, bouts: Bouts, match_score: float) -> Iterator[Finding]:
    first, end = bouts.cells.T
    starts, ends = timeline.start(first), timeline.end(end - 1)
    moments = np.clip(timeline.start(bouts.peak), starts, ends)
    columns = timeline.recording(first), starts, ends, bouts.score, bouts.score >= match_score, moments
    return map(Finding, *(column.tolist() for column in columns))


def _continuing(found: Iterable[Finding], evidence: LabelEvidence) -> Iterator[Finding]:
    """A bout that reaches a marked occurrence touches it, and so is not counted as another.

    Marked time is left out of the search by whole snippets, which may leave a little of it between them.
    """
    targets = evidence.detector.training.targets
    marked, slack = targets.annotations[evidence.label].bouts, targets.snippets.stride // 2 + 1
    ends = {(one.recording, one.end_cell + gap): one.end for one in marked for gap in range(slack)}
    starts = {(one.recording, one.first_cell - gap): one.start for one in marked for gap in range(slack)}
    for finding, cells in zip(found, evidence.bouts.cells, strict=True):
        start = ends.get((finding.recording, cells[0]), finding.start)
        end = starts.get((finding.recording, cells[1]), finding.end)
        yield finding._replace(start=min(start, finding.start), end=max(end, finding.end))


def _notes(evidence: LabelEvidence, point: OperatingPoint) -> Iterator[str]:
    tested = f"on {point.held_out} held-out examples"
    if point.recall is None:
        count = evidence.detector.training.targets.bout_counts[evidence.label]
        yield (
            f"too few examples ({count}) to tell how well it is found. "
            f"That takes at least {LEAST_EXAMPLES} separate ones."
        )
    elif point.precision is not None:
        yield f"matches have precision {point.precision:.2f} and recall {point.recall:.2f} {tested}."
    elif evidence.held_out.has_negatives:
        yield f"no hit was sure enough for a match {tested}. Add examples, or judge some hits."
    else:
        yield (
            f"matches have recall {point.recall:.2f} {tested}. Precision cannot be told without time "
            "that is known to lack it: add `reviewed` rows or other labels."
        )
    channels = evidence.detector.channels.values()
    if all(2 * scores.support[evidence.label] < 1 for scores in channels):
        yield from (scores.advice for scores in channels)


def _details(evidence: LabelEvidence, point: OperatingPoint) -> dict[str, Any]:
    detector, label = evidence.detector, evidence.label
    targets, shares = detector.training.targets, detector.fusion.channel_weights[:, label].round(3).tolist()
    return {
        "examples": int(targets.bout_counts[label]),
        **point._asdict(),
        "channel_weights": dict(zip(detector.channels, shares, strict=True)),
        "smoothing": detector.bridge(label) * targets.snippets.stride / CELLS_PER_SECOND,
        "threshold": THRESHOLD,
    }
