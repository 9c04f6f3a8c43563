"""The action paper's detector and its four searches: `exhaustive`, `hamming`, `probe` and `probe-expand`."""

import time
from collections.abc import Sequence
from dataclasses import asdict

from reelfind.actions.examples import resolve_examples
from reelfind.actions.paper.detector import train_detector
from reelfind.actions.paper.merging import detections
from reelfind.actions.paper.retrieval import METHODS, PaperOptions, Retrieval, searchable_windows
from reelfind.actions.timeline import timeline_of
from reelfind.store.hits import ranked_hits, unsearched_note
from reelfind.store.snapshot import Snapshot
from reelfind.types import Example, Request, Results, parse_options


def detect_by_paper(
    snapshot: Snapshot, examples: Sequence[Example], labels: Sequence[str], complete: bool, request: Request
) -> Results:
    options = parse_options(PaperOptions, request.options)
    teaching = resolve_examples(snapshot, examples, labels, complete, request.judgements)
    results = Results(kind="actions")
    results.queries, results.scope = teaching.wanted, request.scope
    results.settings = {"method": request.method} | asdict(options)
    results.notes = teaching.notes + unsearched_note(snapshot, ["motion"], request.scope)
    for label in teaching.wanted:
        started, lesson = time.perf_counter(), teaching.lessons[label]
        searchable = searchable_windows(snapshot, lesson, request.scope)
        retrieval = Retrieval(snapshot, train_detector(snapshot, lesson, options.C), searchable, options)
        scored = METHODS[request.method](retrieval)
        findings = detections(timeline_of(snapshot), scored)
        results += ranked_hits(snapshot, label, findings, request.scope, request.top)
        results.known += lesson.known_hits(snapshot, request.scope)
        count, total = len(scored.windows), int(searchable.sum())
        share = count / max(total, 1)
        results.details[label] = {
            "seconds": time.perf_counter() - started,
            "windows": total,
            "share_scored": share,
        }
        results.notes.append(f"{label}: scored {count:,} of {total:,} windows ({share:.1%}).")
        if total and not count:
            results.notes.append(
                f"{label}: the probed buckets hold no window to search, as is common in a small library. "
                "Use fewer bits (--option D=8) or more probes (--option P=200)."
            )
    return results
