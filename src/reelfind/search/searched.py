"""What a search saw of the library, and what it must say of the rest."""

import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from reelfind.errors import InputError
from reelfind.intervals import Intervals
from reelfind.store.scope import path_filter, provenance_filter
from reelfind.store.snapshot import Snapshot
from reelfind.store.status import state_of
from reelfind.types import Array, Kind, Results, Scope

_FILES_LOOKED_AT, _PATIENCE_SECONDS = 200, 2.0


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


def require_footage(snapshot: Snapshot, kind: Kind, scope: Scope) -> None:
    """Otherwise the answer would be "no match"."""
    spans, inside = snapshot.spans, snapshot.spans_within(scope)
    if kind == "actions":
        inside = inside & (spans.end > spans.start)
    for at in np.flatnonzero(inside):
        span = Intervals([(spans.start[at], spans.end[at])])
        if span.within(snapshot.window(scope, spans.recording[at])) - snapshot.unreadable(
            spans.recording[at]
        ):
            return
    what = "video" if kind == "actions" else "footage"
    where = f" in {' or '.join(scope.paths)}" if scope.paths else ""
    where += f" recorded in {scope.recorded}" * (scope.recorded is not None)
    where += f" of a camera called {scope.camera}" * (scope.camera is not None)
    hints = []
    for word, time in {"from": scope.start, "up to": scope.end}.items():
        if isinstance(time, str):
            where += f" {word} the timecode {time}"
        elif 0 < time < np.inf:
            where, hints = f"{where} {word} {time:g} s", ["Times count from the start of each file."]
    if scope.by_provenance:
        hints += [*_provenance_notes(snapshot, scope), "`reelfind status` lists dates and cameras."]
    raise InputError(" ".join([f"Nothing was searched: the library has no readable {what}{where}.", *hints]))


def _provenance_notes(snapshot: Snapshot, scope: Scope) -> list[str]:
    """On the files that are left out only because they do not say when or with what they were made."""
    if not scope.by_provenance:
        return []
    files = Counter(snapshot.file_provenances(replace(scope, recorded=None, camera=None)))
    dated, named = map(provenance_filter, (Scope(recorded=scope.recorded), Scope(camera=scope.camera)))
    counts = Counter({"no date or camera yet. Run `reelfind add` to read them": files[None]})
    for made, count in files.items():
        if made and not dated(made) and not made.recorded and (named(made) or not made.camera):
            counts["no date"] += count
        elif made and dated(made) and not named(made) and not made.camera:
            counts["no camera's name"] += count
    return [
        f"Some footage was not searched: {count:,} {'files have' if count > 1 else 'file has'} {lack}."
        for lack, count in counts.items()
        if count
    ]


def unsearched_note(snapshot: Snapshot, channels: Iterable[str], scope: Scope) -> list[str]:
    """Sentences on footage in the scope that one of the channels has yet to index, or that cannot be read."""
    inside = snapshot.spans_within(scope)
    begun = len(np.unique(snapshot.spans.recording[_unindexed(snapshot, channels) & inside]))
    fits = path_filter(scope)
    waiting = [file.reason is None for file in snapshot.unread_files() if fits(file.path)]
    damaged = np.intersect1d(list(snapshot.damaged()), snapshot.spans.recording[inside])
    counts = {
        "not fully indexed yet. Run `reelfind add` to finish": begun + sum(waiting),
        "skipped. `reelfind status` says why": len(waiting) - sum(waiting),
        "unreadable in part. `reelfind status` says where": sum(
            bool(snapshot.unreadable(recording).within(snapshot.window(scope, recording)))
            for recording in damaged
        ),
    }
    return [
        f"Some footage was not searched: {count:,} {'files are' if count > 1 else 'file is'} {state}."
        for state, count in counts.items()
        if count
    ] + _provenance_notes(snapshot, scope)


def changed_notes(snapshot: Snapshot, results: Results) -> list[str]:
    """On the files of the best hits that are no longer what was indexed."""
    paths = list(dict.fromkeys(hit.file for hit in sorted(results, key=lambda hit: hit.rank)))
    sources = [snapshot.source_at(path) for path in paths[:_FILES_LOOKED_AT]]
    changed: list[Path] = []

    def look() -> None:
        for source in sources:
            if source and state_of(source) == "changed":
                changed.append(source.path)

    # A search must not wait for a network drive that is down.
    looking = threading.Thread(target=look, daemon=True)
    looking.start()
    looking.join(_PATIENCE_SECONDS)
    more = f" and {len(changed) - 1:,} more" * (len(changed) > 1)
    return [
        f"Changed since indexing, or on another card by now: {path}{more}. "
        "The hits are in what was there before. Run `reelfind add` to index what is there now."
        for path in changed[:1]
    ]
