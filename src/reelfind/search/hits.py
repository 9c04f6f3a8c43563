"""The last step of every search: findings in recordings become ranked hits in files."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from reelfind.search.stages import Finding
from reelfind.store.scope import path_filter
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Box, Hit, Interval, Results, Scope

LEAST_HITS = 20
"""Without `top`, a result holds every match and is filled up to this many hits with maybes."""


def ties_by_path(snapshot: Snapshot, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Otherwise equal scores would be ordered by which file a worker happened to finish first."""

    def place(finding: Finding) -> tuple[str, str, float]:
        recording = snapshot.recording(finding.recording)
        return str(recording.sources[0].path), recording.region or "", finding.start

    for _, (first, *tied) in groupby(findings, lambda finding: (finding.match, finding.score)):
        yield from sorted([first, *tied], key=place) if tied else [first]


def ranked_hits(
    snapshot: Snapshot, query: str, findings: Iterable[Finding], scope: Scope, top: int | None
) -> list[Hit]:
    """`findings` come best first, matches before maybes, and are read only as far as needed.

    Each is cut to the scope's time range, and gives a hit in every copy of its file that the scope has.
    """
    fits = path_filter(scope)
    hits: list[Hit] = []
    for finding in ties_by_path(snapshot, findings):
        if len(hits) >= (top or LEAST_HITS) and (top or not finding.match):
            break
        if not (inside := Interval(finding.start, finding.end).within(scope)):
            continue
        start, end = inside
        recording = snapshot.recording(finding.recording)
        at = float(finding.at) if start <= finding.at < end else (start + end) / 2
        box = None if finding.box is None else Box(*map(float, finding.box.inside(recording.area)))
        for source in recording.sources:
            if fits(str(source.path)):
                hits.append(
                    Hit(
                        query=query,
                        rank=len(hits) + 1,
                        file=source.path,
                        start=start,
                        end=end,
                        score=float(finding.score),
                        verdict="match" if finding.match else "maybe",
                        at=at,
                        box=box,
                        region=recording.region,
                    )
                )
    return hits[:top]


def searched_spans(snapshot: Snapshot, results: Results) -> Array:
    """The ids of the spans that every channel of a search had indexed."""
    channels = results.settings.get("channels") or (
        ["motion"] if results.kind == "actions" else snapshot.channels
    )
    return snapshot.spans.id[~_unindexed(snapshot, channels)]


def has_grown(snapshot: Snapshot, results: Results) -> bool:
    """Whether the same search would now see footage that these results have not."""
    if results.searched is None:
        return False
    unseen = np.setdiff1d(searched_spans(snapshot, results), results.searched)
    return bool(snapshot.spans_within(results.scope)[snapshot.spans.position_of_id[unseen]].any())


def _unindexed(snapshot: Snapshot, channels: Iterable[str]) -> Array:
    missing = np.zeros(len(snapshot.spans.id), bool)
    for channel in channels:
        missing |= snapshot.unindexed(channel)
    return missing


def unsearched_note(snapshot: Snapshot, channels: Iterable[str], scope: Scope) -> list[str]:
    """Sentences on footage in the scope that one of the channels has yet to index, or that was skipped."""
    missing = _unindexed(snapshot, channels)
    begun = len(np.unique(snapshot.spans.recording[missing & snapshot.spans_within(scope)]))
    fits = path_filter(scope)
    unread = snapshot.query("SELECT path, reason IS NULL FROM files WHERE content IS NULL")
    waiting = [waits for path, waits in unread if fits(path)]
    counts = {
        "not fully indexed yet. Run `reelfind add` to finish": begun + sum(waiting),
        "skipped. `reelfind status` says why": len(waiting) - sum(waiting),
    }
    return [
        f"Some footage was not searched: {count:,} {'files are' if count > 1 else 'file is'} {state}."
        for state, count in counts.items()
        if count
    ]
