"""The decide stage for words: one finding for each time that they are said or shown, best first."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from reelfind.intervals import Intervals
from reelfind.search.stages import Finding, Outcome
from reelfind.types import Array, Interval
from reelfind.words.corpus import Corpus
from reelfind.words.retrieval import SCATTERED, Evidence, Occurrences, Wording

_OUT_OF_STEP = 2.0
"""Seconds by which subtitles may differ from the speech, or from other subtitles, and be the same words."""
_FLICKER = 1.2
"""Seconds for which writing may go unread, which is one look, and still be one appearance."""
_SHORTEST = 0.1
_APART = 1e6
"""Seconds that put each recording's times beyond those of the last."""


class _Candidate(NamedTuple):
    corpus: Corpus
    words: Array
    stretch: Interval
    likeness: float
    match: bool


def score_of(likeness: float, match: bool) -> float:
    """Matches lie above a half, and maybes below."""
    return (match + likeness) / 2


@dataclass(frozen=True)
class WordDecision:
    """Many findings have the very same score, so it must itself stop at as many as are wanted."""

    top: int | None
    least: int
    """Without `top` it gives every match, and maybes up to this many."""

    def decide(self, queries: Sequence[Wording], evidence: Iterable[Evidence]) -> Iterator[Outcome]:
        for query, own in zip(queries, evidence, strict=True):
            matches, maybes = _candidates(query, own)
            taken: dict[int, list[_Candidate]] = defaultdict(list)
            findings = list(islice(_findings(matches, taken), self.top))
            findings += islice(_findings(maybes, taken), max((self.top or self.least) - len(findings), 0))
            yield Outcome(query.name, findings)


def _candidates(query: Wording, evidence: Evidence) -> tuple[Iterator[_Candidate], Iterator[_Candidate]]:
    """The matches and the maybes, best first. Scattered words are sought only when they are wanted."""
    parts = [(own, *_appearances(own)) for own in evidence.phrases]
    rows = np.concatenate([np.arange(len(own.first)) for own in evidence.phrases])
    part = np.repeat(np.arange(len(parts)), [len(own.first) for own in evidence.phrases])
    likeness = np.concatenate([own.likeness for own in evidence.phrases])
    match = np.concatenate([own.match for own in evidence.phrases])
    recordings = np.concatenate([own.corpus.recording_of(own.first) for own in evidence.phrases])
    order = np.lexsort((evidence.retrievers[0].path_ranks(recordings), -likeness, ~match))
    better = int((match | (likeness >= SCATTERED)).sum())

    def phrases(chosen: Array) -> Iterator[_Candidate]:
        for at in chosen:
            (own, starts, ends), row = parts[part[at]], rows[at]
            words = np.arange(own.first[row], own.last[row] + 1)
            stretch = Interval(round(float(starts[row]), 3), round(float(ends[row]), 3))
            yield _Candidate(own.corpus, words, stretch, round(float(likeness[at]), 6), bool(match[at]))

    def maybes() -> Iterator[_Candidate]:
        yield from phrases(order[match.sum() : better])
        for retriever in evidence.retrievers:
            corpus = retriever.corpus
            for words in retriever.scattered(query.spellings[0]):
                yield _Candidate(
                    corpus, words, corpus.interval(words, together=corpus.has_boxes), SCATTERED, False
                )
        yield from phrases(order[better:])

    return phrases(order[: match.sum()]), maybes()


def _appearances(own: Occurrences) -> tuple[Array, Array]:
    """The start and end of each. Writing that stays on screen was read many times, and these are joined."""
    corpus = own.corpus
    starts, ends = corpus.start[own.first].astype(float), corpus.end[own.last].astype(float)
    if corpus.has_boxes and own.match.any():
        offsets = corpus.recording_of(own.first[own.match]) * _APART
        joined = Intervals(np.column_stack([starts[own.match], ends[own.match]]) + offsets[:, None], _FLICKER)
        index = np.searchsorted(joined.starts, starts[own.match] + offsets, side="right") - 1
        starts[own.match], ends[own.match] = joined.starts[index] - offsets, joined.ends[index] - offsets
    return starts, ends


def _findings(candidates: Iterable[_Candidate], taken: dict[int, list[_Candidate]]) -> Iterator[Finding]:
    """Without those that only repeat a better one. `taken` gathers each recording's, in order of time."""
    for one in candidates:
        corpus, words, (start, end) = one.corpus, one.words, one.stretch
        recording = int(corpus.recording_of(words[:1])[0])
        place = bisect(taken[recording], one.stretch, key=lambda other: other.stretch)
        if not any(_repeats(one, other) for other in taken[recording][max(place - 2, 0) : place + 2]):
            taken[recording].insert(place, one)
            end = end if corpus.has_boxes else max(end, start + _SHORTEST)
            score, at = score_of(one.likeness, one.match), sum(corpus.interval(words)) / 2
            yield Finding(recording, start, end, score, one.match, at, corpus.box(words), _text_of(one))


def _text_of(one: _Candidate) -> str:
    first, last = one.words[[0, -1]]
    if one.corpus.has_boxes and last - first >= len(one.words):  # what is stored between is no context
        return " … ".join(dict.fromkeys(one.corpus.in_context(word, word) for word in one.words))
    return one.corpus.in_context(first, last)


def _repeats(one: _Candidate, other: _Candidate) -> bool:
    gap = max(one.stretch.start, other.stretch.start) - min(one.stretch.end, other.stretch.end)
    if one.corpus.has_boxes:
        return gap < 0 or one.stretch == other.stretch
    # Words that one track has twice in quick succession were said twice.
    in_one_track = one.corpus is other.corpus and one.corpus.in_order(one.words[0], other.words[0])
    return gap < (-1e-3 if in_one_track else _OUT_OF_STEP)
