"""The default method for actions, on motion and whichever picture channels the library has."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from reelfind.actions.detector import Detector, detector_for
from reelfind.actions.examples import Teaching
from reelfind.actions.features import picture_channels
from reelfind.actions.scan import Found, Search, scan
from reelfind.actions.shortlist import shortlisted, worthwhile
from reelfind.actions.ticks import Ticks
from reelfind.actions.validation import LEAST_EXAMPLES
from reelfind.channels.motion.layout import CELLS_PER_SECOND
from reelfind.methods.actions import Outcome
from reelfind.search.hits import LEAST_HITS
from reelfind.store.snapshot import Snapshot
from reelfind.types import Request, parse_options


@dataclass(frozen=True)
class Options:
    full_scan: int = 0
    """1 scores every window, also in a library that is large enough for a shortlist."""


class Fused:
    def __init__(self, snapshot: Snapshot, request: Request) -> None:
        self._snapshot, self._request = snapshot, request
        self._options = parse_options(Options, request.options)
        self.settings = {"channels": ["motion", *picture_channels(snapshot)]} | asdict(self._options)

    def detect(self, teaching: Teaching) -> Iterator[Outcome]:
        snapshot, request, started = self._snapshot, self._request, time.perf_counter()
        searches = [
            Search(snapshot, detector_for(snapshot, teaching, label), teaching.lessons[label], request.scope)
            for label in teaching.wanted
        ]
        trained = time.perf_counter()
        outcomes = run(searches, request.top, bool(self._options.full_scan))
        seconds = {"training_seconds": trained - started, "scoring_seconds": time.perf_counter() - trained}
        for search in searches:
            found, scored = outcomes[search.lesson.label]
            share = min(int(np.diff(scored.stretches).sum()) / max(search.size, 1), 1.0)
            details = _details(search) | {"windows": search.size, "share_scored": share} | seconds
            yield Outcome(search.findings(found), _notes(search), details)


def run(searches: Sequence[Search], top: int | None, in_full: bool) -> dict[str, tuple[Found, Ticks]]:
    """Each label's occurrences, and the ticks that were scored to find them."""
    outcomes = {}
    sharing: dict[Detector, list[Search]] = defaultdict(list)
    for search in searches:
        if not in_full and worthwhile(search, top, len(searches)):
            outcomes[search.lesson.label] = shortlisted(search, top)
        else:
            sharing[search.detector].append(search)
    for group in sharing.values():
        ticks = group[0].everything()
        for search, found in zip(group, scan(group, ticks, top or LEAST_HITS), strict=True):
            outcomes[search.lesson.label] = found, ticks
    return outcomes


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
