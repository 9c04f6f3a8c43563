"""All the words of one channel, end to end in order of recording and time."""

from functools import cached_property

import numpy as np

from reelfind.channels.words.columns import LONGEST_PAUSE, PASSAGE, WORD, Word
from reelfind.store.rows import Rows
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Box, Interval

_CONTEXT = 6
"""Words on either side of a hit."""


class Corpus:
    """It is joined in memory, so that a phrase is found across the edge of a span or of a segment."""

    def __init__(self, snapshot: Snapshot, channel: str) -> None:
        self.spans = snapshot.spans
        self.words, self.letter_rows, self._text = (
            snapshot.rows(channel, column) for column in ("start", "letters", "text")
        )
        self.has_boxes = "box" in self.words.segments[0].arrays
        self.start, self.end = _joined(self.words, "start"), _joined(self.words, "end")
        self.letters, self.certainty, self.boundary = (
            _joined(self.letter_rows, column) for column in ("letters", "certainty", "boundary")
        )
        self.first_letter = np.concatenate(
            [[0], np.cumsum(_joined(self.words, "letter_count"), dtype=np.int64)]
        )
        if not self.has_boxes:
            self._join_passages()

    def _join_passages(self) -> None:
        """Each span begins a passage, but speech runs on into the next."""
        positions = np.flatnonzero(np.diff(self.letter_rows.first))
        firsts = self.words.first[positions[1:]]
        same = np.diff(self.spans.recording[positions]) == 0
        runs_on = same & (self.start[firsts] - self.end[firsts - 1] <= LONGEST_PAUSE)
        self.boundary[self.letter_rows.first[positions[1:]][runs_on]] = WORD

    @cached_property
    def terms(self) -> Array:
        return _joined(self.words, "term")

    def recording_of(self, words: Array) -> Array:
        recordings: Array = self.spans.recording[self.words.span_of(words)]
        return recordings

    def word_at(self, letters: Array) -> Array:
        return np.searchsorted(self.first_letter, letters, side="right") - 1

    def in_order(self, *words: int) -> bool:
        """Whether no other track of subtitles begins between them."""
        return bool((np.diff(self.start[min(words) : max(words) + 1]) > -LONGEST_PAUSE).all())

    def in_context(self, first: int, last: int) -> str:
        """The words from `first` to `last` inclusive, among their neighbours in the passage."""
        begin, end = max(first - _CONTEXT, 0), min(last + 1 + _CONTEXT, len(self.start))
        letters = slice(self.first_letter[begin], self.first_letter[end])
        openings = self.word_at(letters.start + np.flatnonzero(self.boundary[letters] == PASSAGE))
        begin, end = (
            openings[openings <= first].max(initial=begin),
            openings[openings > last].min(initial=end),
        )
        return " ".join("".join(_texts(self.words, self._text, range(begin, end))).split())

    def box(self, words: Array) -> Box | None:
        return Box.around(self.words.gather("box", words).tolist()) if self.has_boxes else None

    def interval(self, words: Array, together: bool = False) -> Interval:
        """In which any of them is there, or else all `together`. To the millisecond."""
        starts, ends = self.start[words].tolist(), self.end[words].tolist()
        start, end = (max(starts), min(ends)) if together else (min(starts), max(ends))
        return Interval(round(start, 3), round(end, 3))


def corpus_of(snapshot: Snapshot, channel: str) -> Corpus:
    return snapshot.memo(("corpus", channel), lambda: Corpus(snapshot, channel))


def words_of(snapshot: Snapshot, channel: str, recording: int) -> list[Word]:
    """One recording's, without joining those of the whole library."""
    rows = snapshot.rows(channel, "start")
    if not (own := rows.of_recording(recording)):
        return []
    starts, ends = (rows.gather(column, np.array(own)).tolist() for column in ("start", "end"))
    return list(map(Word, _texts(rows, snapshot.rows(channel, "text"), own), starts, ends))


def _texts(rows: Rows, text_rows: Rows, words: range) -> list[str]:
    """Each with the space or line break before it."""
    texts = []
    for position in np.unique(rows.span_of(np.array(words))):
        sizes, text = _piece(rows, "text_size", position), _piece(text_rows, "text", position)
        own = slice(max(words.start - rows.first[position], 0), words.stop - rows.first[position])
        ends = np.cumsum(sizes[: own.stop], dtype=np.int64)[own].tolist()
        pairs = zip(ends, sizes[own].tolist(), strict=True)
        texts += [text[end - size : end].tobytes().decode() for end, size in pairs]
    return texts


def _piece(rows: Rows, column: str, position: int) -> Array:
    first, count = rows.local_first[position], rows.first[position + 1] - rows.first[position]
    values: Array = rows.segments[rows.segment_of_span[position]][column]
    return values[first : first + count]


def _joined(rows: Rows, column: str) -> Array:
    """As `Rows.whole`, but without numbering every row."""
    pieces = [_piece(rows, column, position) for position in np.flatnonzero(np.diff(rows.first)).tolist()]
    return np.concatenate([rows.segments[0][column][:0], *pieces])
