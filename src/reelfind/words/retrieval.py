"""The retrieve and verify stages for words: where a channel may have the phrase, and how closely it does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from reelfind.intervals import Intervals
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Scope
from reelfind.words.corpus import Corpus, corpus_of
from reelfind.words.kernels import BLOCK, LONGEST_SCANNED, alignments, least_distances
from reelfind.words.phrases import SHAPES, SOUNDS, Confusions, Phrase, cost_tables

_SHORTLIST = 3000
"""Blocks that are aligned besides those that have nearly the phrase."""
_NEARLY, _FURTHEST = 0.25, 0.6
"""Edit distances, as shares of the phrase's letters."""
_LEAST_LIKENESS, SCATTERED = 0.65, 0.85
"""The second is the likeness of the right words in the wrong order or apart."""
APART = 1e6
"""Seconds that put each recording's times beyond those of the last."""


class Wording(NamedTuple):
    name: str
    spellings: list[Phrase]
    """The first is as it was given."""


class Occurrences(NamedTuple):
    """In one channel, with a row for each."""

    corpus: Corpus
    first: Array
    last: Array
    """Words, inclusive."""
    likeness: Array
    match: Array


class Proposal(NamedTuple):
    retriever: "WordRetriever"
    blocks: list[Array]
    """For each spelling."""


class WordRetriever:
    """A channel names its subclass in `Channel.retrievers`, under "said" or "written"."""

    confusions: ClassVar[Confusions]
    reach: ClassVar[float]
    """Seconds within which scattered words belong together."""

    def __init__(self, snapshot: Snapshot, channel: str, scope: Scope) -> None:
        self.corpus, self._scope = corpus_of(snapshot, channel), scope
        self._windows = snapshot.span_windows(scope)

    def allowed(self, first: Array, last: Array) -> Array:
        """Whether the stretches from these words to those touch the scope."""
        corpus = self.corpus
        start, end = self._windows[:, corpus.words.span_of(last)]
        inside: Array = (corpus.end[last] >= start) & (np.maximum(corpus.start[first], start) < end)
        return inside

    def retrieve(self, queries: Sequence[Wording]) -> Iterator[Proposal]:
        for query in queries:
            yield Proposal(self, list(map(self._blocks, query.spellings)))

    def _blocks(self, phrase: Phrase) -> Array:
        scanned, masks = phrase.letters[-LONGEST_SCANNED:], np.zeros(1 << 16, np.uint64)
        np.bitwise_or.at(masks, scanned, np.uint64(1) << np.arange(len(scanned), dtype=np.uint64))
        distances = least_distances(self.corpus.letters, masks, len(scanned))
        chosen, count = [np.zeros(0, np.int64)], 0
        for distance in range(int(_FURTHEST * len(scanned)) + 1):
            nearly = distance <= _NEARLY * (len(scanned) - 1)
            if count >= _SHORTLIST and not nearly:
                break
            blocks = self._in_scope(np.flatnonzero(distances == distance))
            chosen.append(blocks if nearly else blocks[:_SHORTLIST])
            count += len(blocks)
        return np.sort(np.concatenate(chosen))

    def _in_scope(self, blocks: Array) -> Array:
        if self._scope == Scope():
            return blocks
        corpus = self.corpus
        ends = np.minimum((blocks + 1) * BLOCK, len(corpus.letters)) - 1
        first, last = corpus.word_at(blocks * BLOCK), corpus.word_at(ends)
        kept: Array = blocks[
            self.allowed(first, first) | self.allowed(last, last) | self.allowed(first, last)
        ]
        return kept

    def aligned(self, phrase: Phrase, blocks: Array) -> Occurrences:
        corpus, limit = self.corpus, 2 * len(phrase.letters) * (1 - _LEAST_LIKENESS)
        text = corpus.letters, corpus.certainty, corpus.boundary
        firsts, lasts, costs = alignments(
            *text, phrase.letters, *cost_tables(self.confusions), self.confusions.guess, blocks, limit
        )
        first, last = corpus.word_at(firsts), corpus.word_at(lasts)
        kept = self.allowed(first, last)
        costs = costs[kept]
        return Occurrences(corpus, first[kept], last[kept], phrase.likeness(costs), costs <= phrase.tolerance)

    def scattered(self, phrase: Phrase) -> Iterator[Array]:
        """Groups of words that hold all those of the phrase, within `reach` of one another."""
        corpus, own = self.corpus, []
        for term in sorted(phrase.terms) if len(phrase.terms) > 1 else ():
            own.append(np.flatnonzero(corpus.terms == term))
            if not len(own[-1]):
                return
        together, shown = None, []
        for words in sorted(own, key=len):
            recordings = corpus.recording_of(words)
            near = np.isin(recordings, np.floor(together.ends / APART)) if together else slice(None)
            words, offsets = words[near], recordings[near] * APART
            times = np.column_stack([corpus.start[words] + offsets, corpus.end[words] + offsets + self.reach])
            together = Intervals(times) if together is None else together & Intervals(times)
            if not together:
                return
            shown.append((words, times))
        for moment in together.starts + 1e-4 if together else ():
            distances = (
                (words, np.abs(times - moment).sum(axis=1) - np.diff(times)[:, 0]) for words, times in shown
            )
            group = np.sort([words[distance.argmin()] for words, distance in distances])
            if self.allowed(group, group).all():
                yield group


class SpokenRetriever(WordRetriever):
    confusions, reach = SOUNDS, 8.0


class WrittenRetriever(WordRetriever):
    confusions, reach = SHAPES, 0.0


class Evidence(NamedTuple):
    phrases: list[Occurrences]
    retrievers: list[WordRetriever]


@dataclass(frozen=True)
class AlignmentVerifier:
    def verify(
        self, queries: Sequence[Wording], proposals: Mapping[str, Iterator[Proposal]]
    ) -> Iterator[Evidence]:
        for query, *own in zip(queries, *proposals.values(), strict=True):
            phrases = [
                retriever.aligned(*pair)
                for retriever, blocks in own
                for pair in zip(query.spellings, blocks, strict=True)
            ]
            yield Evidence(phrases, [proposal.retriever for proposal in own])
