"""`find` for topics that name what is said or written, alone or with other kinds of query."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from reelfind.channels import SUBTITLES, channel_class
from reelfind.errors import InputError, LibraryError
from reelfind.formats.text import counted
from reelfind.search.hits import LEAST_HITS
from reelfind.search.running import Search, gathered, run_search
from reelfind.search.stages import Method
from reelfind.store.snapshot import Snapshot
from reelfind.types import Cue, Hit, Request, Results, Scope, Topic
from reelfind.words.decision import WordDecision, score_of
from reelfind.words.phrases import Phrase
from reelfind.words.retrieval import AlignmentVerifier, Wording

_DEPTH = 2000
"""The hits that are asked of each kind of query, besides its matches, when several must hold at once."""
_MOST_FILES = 200
"""Up to so many files that have the words, only those are searched for the pictures."""
_RANK_DECAY = 0.01
_MISSING: dict[Cue, str] = {
    "said": "The library has no subtitles, and its speech is not indexed.",
    "written": "The library's writing is not indexed.",
}
_ADVICE = "Run `reelfind add --preset archive`."


def find(snapshot: Snapshot, topics: Sequence[Topic], request: Request, find_seen: Search) -> Results:
    """`find_seen` answers topics without words that are said or written."""
    if not any(topic.seen for topic in topics) and (request.method != "fused" or request.options):
        raise InputError("A method and its options apply to pictures and --text, not to --said or --written.")
    plain = [topic for topic in topics if not topic.wordings]
    parts = [find_seen(snapshot, plain, request)] if plain else []
    parts += [_find_topic(snapshot, topic, request, find_seen) for topic in topics if topic.wordings]
    order = {topic.name: place for place, topic in enumerate(topics)}
    results = gathered(
        parts, sorted((hit for part in parts for hit in part), key=lambda hit: order[hit.query])
    )
    results.queries, results.scope = list(order), request.scope
    return results


def _find_topic(snapshot: Snapshot, topic: Topic, request: Request, find_seen: Search) -> Results:
    began = time.perf_counter()
    judged = sum(judgement.query == topic.name for judgement in request.judgements)
    top = request.top and request.top + judged  # the review takes those away
    combined = len(topic.wordings) + bool(topic.seen) > 1
    asked = Request(top=None if combined else top, scope=request.scope)
    least = _DEPTH if combined else LEAST_HITS + judged
    parts = [
        _find_words(snapshot, cue, Wording(topic.name, Phrase.spellings(words)), asked, least)
        for cue, words in topic.wordings.items()
    ]
    hits = list(parts[0])
    for part in parts[1:]:
        hits = _at_once(hits, part, bool(topic.said))
    if topic.seen:
        # A hit that was judged wrong may have had the right picture and the wrong words.
        right = tuple(judgement for judgement in request.judgements if judgement.right)
        scope = _narrowed(request.scope, hits)
        parts.append(
            find_seen(snapshot, [topic.seen], replace(request, top=_DEPTH, scope=scope, judgements=right))
        )
        hits = _at_once(hits, parts[-1], bool(topic.said))
    results = gathered(
        parts, hits[: top or max(LEAST_HITS + judged, sum(hit.verdict == "match" for hit in hits))]
    )
    results.details = {topic.name: {"seconds": time.perf_counter() - began}}
    return results


def _find_words(snapshot: Snapshot, cue: Cue, wording: Wording, request: Request, least: int) -> Results:
    names = {name: channel_class(name).retrievers.get(cue) for name in snapshot.channels}
    channels = [name for name, retriever in names.items() if retriever]
    retrievers = {
        name: resolve_name(str(names[name]))(snapshot, name, request.scope)
        for name in sorted(channels, key=lambda name: name != SUBTITLES)
        if snapshot.segments(name)
    }
    if not retrievers:
        raise LibraryError(f"{_MISSING[cue]} {_ADVICE}")
    method = Method(channels, retrievers, AlignmentVerifier(), WordDecision(request.top, least))
    results = run_search(snapshot, "things", method, [wording], request, least)
    if channels == [SUBTITLES] and (unheard := _without_subtitles(snapshot, request.scope)):
        results.notes.append(
            f"Only subtitles were searched, and there are none for {counted(unheard, 'video')}. "
            "To search speech, run `reelfind add --preset archive`."
        )
    return results


def _without_subtitles(snapshot: Snapshot, scope: Scope) -> int:
    spans = snapshot.spans
    subtitled = spans.recording[np.diff(snapshot.rows(SUBTITLES, "start").first) > 0]
    return len(np.setdiff1d(spans.recording[snapshot.spans_within(scope) & (spans.end > 0)], subtitled))


def _narrowed(scope: Scope, hits: Sequence[Hit]) -> Scope:
    """A search for pictures has a shortlist, which other files should not fill."""
    files = {str(hit.file) for hit in hits if hit.verdict == "match"} or {str(hit.file) for hit in hits}
    return replace(scope, paths=tuple(sorted(files))) if 0 < len(files) <= _MOST_FILES else scope


def _likeness(hit: Hit) -> float:
    """The reverse of `score_of`."""
    return 2 * hit.score - (hit.verdict == "match")


def _at_once(hits: Sequence[Hit], others: Iterable[Hit], spoken: bool) -> list[Hit]:
    """What the hits share with the others. A `spoken` hit stays whole, and goes with the best of them."""
    by_place = defaultdict(list)
    for other in others:
        by_place[other.file, other.region].append(other)
    both = []
    for hit in hits:
        near = [
            other
            for other in by_place[hit.file, hit.region]
            if max(hit.start, other.start) < min(hit.end, other.end) or not other.end
        ]
        both += [_joined(hit, other, spoken) for other in near[: 1 if spoken else None]]
    both.sort(key=lambda hit: -hit.score)
    return [replace(hit, rank=rank) for rank, hit in enumerate(both, 1)]


def _joined(hit: Hit, other: Hit, spoken: bool) -> Hit:
    start, end = max(hit.start, other.start), min(hit.end, other.end)
    at = next((it for it in (other.at, hit.at) if start <= it <= end), (start + end) / 2)
    match = hit.verdict == other.verdict == "match"
    # The scores of pictures have another scale, so their ranks stand in for them.
    likeness = _likeness(other) if other.text else 1 / (1 + _RANK_DECAY * (other.rank - 1))
    timed = hit if spoken else max(hit, other, key=lambda one: one.start)
    return replace(
        hit,
        start=timed.start,
        end=hit.end if spoken else end,
        timecode=timed.timecode,
        score=score_of(_likeness(hit) * likeness, match),
        verdict="match" if match else "maybe",
        at=at,
        box=hit.box or (other.box if other.text or at == other.at else None),  # a thing may have moved
        text=" | ".join(filter(None, [hit.text, other.text])),
    )
