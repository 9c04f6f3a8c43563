"""The action paper's detector and its four searches: `exhaustive`, `hamming`, `probe` and `probe-expand`."""

import time
from collections.abc import Iterator
from dataclasses import asdict

from reelfind.actions.examples import Lesson, Teaching
from reelfind.actions.paper.detector import train_detector
from reelfind.actions.paper.merging import detections
from reelfind.actions.paper.retrieval import METHODS, PaperOptions, Retrieval, searchable_windows
from reelfind.actions.timeline import timeline_of
from reelfind.methods.actions import Outcome
from reelfind.store.snapshot import Snapshot
from reelfind.types import Request, parse_options


class Paper:
    def __init__(self, snapshot: Snapshot, request: Request) -> None:
        self._snapshot, self._request = snapshot, request
        self._options = parse_options(PaperOptions, request.options)
        self.settings = asdict(self._options)

    def detect(self, teaching: Teaching) -> Iterator[Outcome]:
        return (self._outcome(teaching.lessons[label]) for label in teaching.wanted)

    def _outcome(self, lesson: Lesson) -> Outcome:
        snapshot, options, started = self._snapshot, self._options, time.perf_counter()
        searchable = searchable_windows(snapshot, lesson, self._request.scope)
        retrieval = Retrieval(snapshot, train_detector(snapshot, lesson, options.C), searchable, options)
        scored = METHODS[self._request.method](retrieval)
        findings = detections(timeline_of(snapshot), scored)
        count, total = len(scored.windows), int(searchable.sum())
        share = count / max(total, 1)
        notes = [f"{lesson.label}: scored {count:,} of {total:,} windows ({share:.1%})."]
        if total and not count:
            notes.append(
                f"{lesson.label}: the probed buckets hold no window to search, as is common in a small "
                "library. Use fewer bits (--option D=8) or more probes (--option P=200)."
            )
        details = {"seconds": time.perf_counter() - started, "windows": total, "share_scored": share}
        return Outcome(findings, notes, details)
