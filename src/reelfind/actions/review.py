"""What helps a person to correct a detector: its scores through a file, and the most telling hits."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from reelfind.actions.annotations import resolve_examples
from reelfind.actions.decision import findings, operating_point
from reelfind.actions.method import fused
from reelfind.actions.snippets import Snippets
from reelfind.actions.verifier import LabelEvidence
from reelfind.intervals import Intervals
from reelfind.search.hits import ranked_hits
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Example, Hit, Judgement, PathLike, Request, Scope

_CURVE_LIMIT = 12.0
"""Log odds. Beyond this a curve shows nothing more."""
_CONSIDERED = 2000
"""Hits among which the informative ones are chosen."""
_NO_TIME = Scope(start=-2, end=-1)
"""For a detector without a search."""


class Curve(NamedTuple):
    times: Array
    scores: Array
    threshold: float
    """A bout is a match if its mean score is this high."""


def _evidence(
    snapshot: Snapshot,
    examples: Sequence[Example],
    label: str,
    complete: bool,
    judgements: Iterable[Judgement],
    request: Request,
) -> LabelEvidence:
    method, queries = fused(
        snapshot, resolve_examples(snapshot, examples, [label], complete, judgements), request
    )
    proposals = {name: retriever.retrieve(queries) for name, retriever in method.retrievers.items()}
    return method.verifier.verify(queries, proposals).labels[label]


def score_curve(
    snapshot: Snapshot,
    examples: Sequence[Example],
    label: str,
    complete: bool,
    judgements: Iterable[Judgement],
    file: PathLike,
    region: str | None = None,
) -> Curve:
    """A label's log odds through one file, known time included."""
    evidence = _evidence(snapshot, examples, label, complete, judgements, Request(scope=_NO_TIME))
    detector, threshold = evidence.detector, operating_point(evidence).match_score
    timeline, stride = detector.training.targets.timeline, detector.training.targets.snippets.stride
    cells = timeline.rows.of_recording(snapshot.resolve(file, region).id)
    if not cells:
        return Curve(np.zeros(0), np.zeros(0), threshold)
    snippets = Snippets.covering(timeline, Intervals([(cells.start, cells.stop)]), stride)
    _, (scores,) = detector.log_odds(snippets, detector.emissions(snippets), [evidence.label])
    first, end = snippets.cells_of(np.arange(len(snippets))).T
    times = (timeline.start(first) + timeline.end(end - 1)) / 2
    return Curve(times, np.clip(scores, -_CURVE_LIMIT, max(_CURVE_LIMIT, threshold + 1)), threshold)


def informative(
    snapshot: Snapshot, examples: Sequence[Example], label: str, complete: bool, request: Request
) -> list[Hit]:
    """Uncertainty sampling: the bouts between even odds and a match, from as many files as possible.

    A larger `request.top` only adds to them.
    """
    considered = Request(top=_CONSIDERED, scope=request.scope)
    evidence = _evidence(snapshot, examples, label, complete, request.judgements, considered)
    timeline, threshold = evidence.detector.training.targets.timeline, operating_point(evidence).match_score
    doubt = np.abs(evidence.bouts.score - threshold / 2)
    bouts = evidence.bouts.take(np.argsort(doubt, kind="stable")[:_CONSIDERED])
    recordings = timeline.recording(bouts.peak)
    repeats = np.tril(recordings[:, None] == recordings, -1).sum(axis=1)
    bouts = bouts.take(np.argsort(np.arange(len(repeats)) + 2 * repeats, kind="stable"))
    return ranked_hits(snapshot, label, findings(timeline, bouts, threshold), request.scope, request.top)
