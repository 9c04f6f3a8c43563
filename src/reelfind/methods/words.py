"""`find` for topics that name what is said or written, alone or with other kinds of query."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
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
from reelfind.types import Cue, Hit, Interval, Request, Results, Scope, Topic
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
    parts = []
    for cue, words in topic.wordings.items():
        wording = Wording(topic.name, Phrase.spellings(words))
        parts.append(
            _find_words(
                snapshot,
                cue,
                wording,
                Request(top=None if combined else top, scope=request.scope),
                _DEPTH if combined else LEAST_HITS + judged,
            )
        )
    hits = list(parts[0])
    for part in parts[1:]:
        hits = _at_once(hits, part, lambda hit: 2 * hit.score - (hit.verdict == "match"))
    if topic.seen:
        # A hit that was judged wrong may have had the right picture and the wrong words.
        right = tuple(judgement for judgement in request.judgements if judgement.right)
        scope = _narrowed(request.scope, hits)
        parts.append(
            find_seen(snapshot, [topic.seen], replace(request, top=_DEPTH, scope=scope, judgements=right))
        )
        hits = _at_once(hits, parts[-1], lambda hit: 1 / (1 + _RANK_DECAY * (hit.rank - 1)))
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


def _at_once(hits: Sequence[Hit], others: Iterable[Hit], likeness: Callable[[Hit], float]) -> list[Hit]:
    """What each hit shares with the best of the others that it overlaps. A match is one in both."""
    by_place = defaultdict(list)
    for other in others:
        by_place[other.file, other.region].append(other)
    both = []
    for hit in hits:
        for other in by_place[hit.file, hit.region]:
            start, end = shared = Interval(max(hit.start, other.start), min(hit.end, other.end))
            if shared.length > 0 or not other.end:
                match = hit.verdict == other.verdict == "match"
                at = next((it for it in (other.at, hit.at) if start <= it <= end), (start + end) / 2)
                # Speech is not cut where a shot ends.
                start, end = (start, end) if hit.box else (hit.start, hit.end)
                both.append(
                    replace(
                        hit,
                        start=start,
                        end=end,
                        score=score_of((2 * hit.score - (hit.verdict == "match")) * likeness(other), match),
                        verdict="match" if match else "maybe",
                        at=at,
                        box=other.box or hit.box,
                        text=" | ".join(filter(None, [hit.text, other.text])),
                    )
                )
                break
    both.sort(key=lambda hit: -hit.score)
    return [replace(hit, rank=rank) for rank, hit in enumerate(both, 1)]
