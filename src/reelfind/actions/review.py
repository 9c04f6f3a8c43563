"""What helps a person to correct a detector: its scores through a file, and the most telling hits."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from reelfind.actions.detector import detector_for
from reelfind.actions.examples import resolve_examples
from reelfind.actions.fused import run
from reelfind.actions.scan import Search
from reelfind.actions.ticks import Ticks
from reelfind.actions.timeline import timeline_of
from reelfind.search.hits import ranked_hits
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Example, Hit, Judgement, PathLike, Scope

_CURVE_LIMIT = 12.0
_CONSIDERED = 2000
"""Hits among which the informative ones are chosen."""


class Curve(NamedTuple):
    times: Array
    scores: Array
    threshold: float
    """An occurrence is a match if its mean score is this high."""


def _search(
    snapshot: Snapshot,
    examples: Sequence[Example],
    label: str,
    complete: bool,
    judgements: Iterable[Judgement],
) -> Search:
    teaching = resolve_examples(snapshot, examples, [label], complete, judgements)
    return Search(snapshot, detector_for(snapshot, teaching, label), teaching.lessons[label], Scope())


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
    search, timeline = _search(snapshot, examples, label, complete, judgements), timeline_of(snapshot)
    spans = snapshot.spans.of_recording(snapshot.resolve(file, region).id)
    ticks = Ticks.covering(timeline, search.ranges[spans.start : spans.stop], search.detector.tick)
    if not len(ticks):
        return Curve(np.zeros(0), np.zeros(0), search.tuning.match)
    limit = max(_CURVE_LIMIT, search.tuning.match + 1)
    odds = search.detector.chain.odds(
        search.detector.response.at(snapshot, ticks), ticks.bounds, [search.label]
    )
    scores = np.clip(odds.scores[0], -_CURVE_LIMIT, limit)
    times = (timeline.start(ticks.cells[:, 0]) + timeline.end(ticks.cells[:, 1] - 1)) / 2
    return Curve(times, scores, search.tuning.match)


def informative(
    snapshot: Snapshot,
    examples: Sequence[Example],
    label: str,
    complete: bool,
    judgements: Iterable[Judgement],
    count: int,
) -> list[Hit]:
    """The occurrences of which the detector is least sure, from as many files as possible."""
    search = _search(snapshot, examples, label, complete, judgements)
    found, _ = run([search], _CONSIDERED, in_full=False)[label]
    found = found.only(np.argsort(np.abs(found.score - search.tuning.match / 2), kind="stable")[: 3 * count])
    recordings = search.timeline.recording(found.first)
    repeats = np.tril(recordings[:, None] == recordings, -1).sum(axis=1)
    found = found.only(np.argsort(np.arange(len(repeats)) + 2 * repeats, kind="stable"))
    return ranked_hits(snapshot, label, search.findings(found), Scope(), count)
