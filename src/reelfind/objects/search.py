"""`find`: choose the method, and run it for each topic."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from reelfind.errors import InputError, LibraryError, MediaError, UnreachableError
from reelfind.objects.appearances import appearances
from reelfind.objects.feedback import judged_keyframes
from reelfind.objects.query import CHANNELS, Query
from reelfind.objects.ranking import Ranker
from reelfind.store.hits import ranked_hits, unsearched_note
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot
from reelfind.types import Hit, Request, Results, Topic, parse_options

_PAPER_METHODS = ("votes", "votes-exact")
METHODS = ("fused", *CHANNELS, *_PAPER_METHODS)


@dataclass(frozen=True)
class _NoOptions:
    pass


def find(snapshot: Snapshot, topics: Sequence[Topic], request: Request) -> Results:
    if request.method not in METHODS:
        raise InputError(f"There is no method {request.method!r} for things. They are {', '.join(METHODS)}.")
    results = Results(kind="things")
    results.queries, results.scope = [topic.name for topic in topics], request.scope
    results.settings = {"method": request.method, "exact": request.exact}
    if request.method in _PAPER_METHODS:
        from reelfind.objects import votes

        channels = list(votes.vote_channels(snapshot))
        results.settings |= asdict(votes.vote_options(snapshot, request.options))
    else:
        parse_options(_NoOptions, request.options)
        channels = _channels(snapshot, request.method)
    results.settings["channels"] = channels
    results.notes += unsearched_note(snapshot, channels, request.scope)
    for topic in topics:
        began = time.perf_counter()
        if request.method in _PAPER_METHODS:
            findings = votes.find_by_votes(snapshot, topic, request)
            results += ranked_hits(snapshot, topic.name, findings, request.scope, request.top or votes.TOP)
        else:
            results += _find_topic(snapshot, topic, channels, request, results.notes)
        results.details[topic.name] = {"seconds": time.perf_counter() - began}
    return results


def _channels(snapshot: Snapshot, method: str) -> list[str]:
    if method != "fused":
        snapshot.require(method)
        return [method]
    channels = [name for name in CHANNELS if snapshot.segments(name)]
    if not channels:
        raise LibraryError(
            "The library has no footage indexed for finding things. "
            f"Run `reelfind add --channels {','.join(CHANNELS)}` on your files."
        )
    return channels


def _find_topic(
    snapshot: Snapshot, topic: Topic, channels: Sequence[str], request: Request, notes: list[str]
) -> list[Hit]:
    table, query = keyframe_table(snapshot), Query.of(snapshot, topic, channels)
    if topic.text and query.text is None:
        notes.append(f"The words of {topic.name!r} were not used: that takes the meaning channel.")
    judged = judged_keyframes(snapshot, [it for it in request.judgements if it.query == topic.name])
    ranker = Ranker(snapshot, channels, query, table.within(snapshot, request.scope), judged)
    ranking = ranker.rank(2 * (request.top or 0))
    hits = ranked_hits(snapshot, topic.name, appearances(table, ranking), request.scope, request.top)
    return _exact(snapshot, query, hits, notes) if request.exact else hits


def _exact(snapshot: Snapshot, query: Query, hits: list[Hit], notes: list[str]) -> list[Hit]:
    from reelfind.objects.watch import Watcher

    watcher, refined = Watcher(snapshot, query), []
    for hit in hits:
        try:
            refined.append(watcher.exact(hit) if hit.verdict == "match" else hit)
        except (UnreachableError, MediaError):
            refined.append(hit)
            if (
                note := f"{hit.file} cannot be read now, so its times come from the index alone."
            ) not in notes:
                notes.append(note)
    return refined
