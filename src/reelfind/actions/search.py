"""Find actions from example intervals."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from reelfind.actions.detector import Detector, detector_for
from reelfind.actions.examples import resolve_examples
from reelfind.actions.features import picture_channels
from reelfind.actions.scan import Found, Search, scan
from reelfind.actions.shortlist import shortlisted, worthwhile
from reelfind.actions.ticks import Ticks
from reelfind.actions.timeline import timeline_of
from reelfind.actions.validation import LEAST_EXAMPLES
from reelfind.channels.motion.layout import CELLS_PER_SECOND
from reelfind.errors import InputError
from reelfind.store.hits import LEAST_HITS, ranked_hits, unsearched_note
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Example, Hit, Judgement, PathLike, Request, Results, Scope, parse_options

_PAPER_METHODS = ("exhaustive", "hamming", "probe", "probe-expand")
_CURVE_LIMIT = 12.0
_CONSIDERED = 2000
"""Hits among which the informative ones are chosen."""


@dataclass(frozen=True)
class Options:
    full_scan: int = 0
    """1 scores every window, also in a library that is large enough for a shortlist."""


class Curve(NamedTuple):
    times: Array
    scores: Array
    threshold: float
    """An occurrence is a match if its mean score is this high."""


def _held_out_note(search: Search) -> str:
    label, tuning, count = search.lesson.label, search.tuning, len(search.lesson.bouts)
    if tuning.recall is None:
        return (
            f"{label}: too few examples ({count}) to tell how well it is found. "
            f"That takes at least {LEAST_EXAMPLES} separate ones."
        )
    tested = f"on {tuning.tested} held-out examples"
    if tuning.precision is not None:
        return (
            f"{label}: matches have precision {tuning.precision:.2f} and recall {tuning.recall:.2f} {tested}."
        )
    if len(search.lesson.negative):
        return f"{label}: no hit was sure enough for a match {tested}. Add examples, or judge some hits."
    return (
        f"{label}: matches have recall {tuning.recall:.2f} {tested}. Precision cannot be told without time "
        "that is known to lack it: add `reviewed` rows or other labels."
    )


def _notes(search: Search) -> list[str]:
    notes = [_held_out_note(search)]
    if search.detector.still[search.label] and len(search.detector.channel_weights[search.label]) == 1:
        notes.append(
            f"{search.lesson.label}: little moves in its examples, and motion alone cannot tell that from an "
            "empty scene. Run `reelfind add --channels appearance` on all the footage."
        )
    return notes


def _details(search: Search) -> dict[str, Any]:
    tuning, detector = search.tuning, search.detector
    return {
        "examples": len(search.lesson.bouts),
        "held_out": tuning.tested,
        "precision": tuning.precision,
        "recall": tuning.recall,
        "channel_weights": detector.channel_weights[search.label],
        "smoothing": tuning.reading.bridge * detector.tick / CELLS_PER_SECOND,
        "threshold": tuning.reading.threshold,
        "match_score": tuning.match,
    }


def _run(searches: Sequence[Search], top: int | None, in_full: bool) -> dict[str, tuple[Found, Ticks]]:
    """Each label's occurrences, and the ticks that were scored to find them."""
    outcomes = {}
    sharing: dict[Detector, list[Search]] = defaultdict(list)
    for search in searches:
        if not in_full and worthwhile(search, top):
            outcomes[search.lesson.label] = shortlisted(search, top)
        else:
            sharing[search.detector].append(search)
    for group in sharing.values():
        ticks = group[0].everything()
        for search, found in zip(group, scan(group, ticks, top or LEAST_HITS), strict=True):
            outcomes[search.lesson.label] = found, ticks
    return outcomes


def detect(
    snapshot: Snapshot, examples: Sequence[Example], labels: Sequence[str], complete: bool, request: Request
) -> Results:
    if request.method in _PAPER_METHODS:
        from reelfind.actions.paper import detect_by_paper

        return detect_by_paper(snapshot, examples, labels, complete, request)
    if request.method != "fused":
        known = ", ".join(["fused", *_PAPER_METHODS])
        raise InputError(f"There is no method {request.method!r} for actions. The methods are {known}.")
    options, scope = parse_options(Options, request.options), request.scope
    teaching = resolve_examples(snapshot, examples, labels, complete, request.judgements)
    results = Results(kind="actions")
    results.queries, results.scope = teaching.wanted, scope
    results.settings = {
        "method": request.method,
        "channels": ["motion", *picture_channels(snapshot)],
    } | asdict(options)
    results.notes = teaching.notes + unsearched_note(snapshot, ["motion"], scope)

    started = time.perf_counter()
    searches = [
        Search(snapshot, detector_for(snapshot, teaching, label), teaching.lessons[label], scope)
        for label in teaching.wanted
    ]
    trained = time.perf_counter()
    outcomes = _run(searches, request.top, bool(options.full_scan))
    seconds = {"training_seconds": trained - started, "scoring_seconds": time.perf_counter() - trained}
    for search in searches:
        label = search.lesson.label
        found, scored = outcomes[label]
        results += ranked_hits(snapshot, label, search.findings(found), scope, request.top)
        results.known += search.lesson.known_hits(snapshot, scope)
        results.notes += _notes(search)
        share = min(int(np.diff(scored.stretches).sum()) / max(search.size, 1), 1.0)
        results.details[label] = _details(search) | {"windows": search.size, "share_scored": share} | seconds
    return results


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
    found, _ = _run([search], _CONSIDERED, in_full=False)[label]
    found = found.only(np.argsort(np.abs(found.score - search.tuning.match / 2), kind="stable")[: 3 * count])
    recordings = search.timeline.recording(found.first)
    repeats = np.tril(recordings[:, None] == recordings, -1).sum(axis=1)
    found = found.only(np.argsort(np.arange(len(repeats)) + 2 * repeats, kind="stable"))
    return ranked_hits(snapshot, label, search.findings(found), Scope(), count)
