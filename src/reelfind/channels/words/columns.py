"""Words as columns.

For each word:

    start, end       float32 seconds
    box              float16 [4] in fractions; only for writing
    term             uint32: a sum of its letters
    letter_count     how many rows of the letters' columns are its own
    text_size        how many bytes of the column `text` are its own: UTF-8, after any space or line break

For each letter:

    letters          uint16, as `letters_of` gives them
    certainty        uint8: the recogniser's probability, in 255ths
    boundary         uint8: what begins with it, if anything: a WORD or a PASSAGE
"""

import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from reelfind.channels.words.letters import Letter, letters_of
from reelfind.types import Array, Box, Columns

WORD, PASSAGE = 1, 2
"""No phrase runs from one passage into the next."""
LONGEST_PAUSE = 5.0
"""Seconds within a passage of speech."""


class Word(NamedTuple):
    text: str
    """With the space or line break that comes before it."""
    start: float
    end: float
    certainty: float | Array = 1.0
    """For the word, or for each of its characters."""
    box: Box | None = None


def term_of(letters: Sequence[Letter]) -> int:
    return zlib.crc32(b"".join(letter.code.to_bytes(2, "little") for letter in letters))


def passages_of(spoken: Iterable[Word]) -> list[list[Word]]:
    """Words in order of time, parted at long pauses."""
    passages: list[list[Word]] = []
    for word in spoken:
        if not passages or word.start - passages[-1][-1].end > LONGEST_PAUSE:
            passages.append([])
        passages[-1].append(word)
    return passages


def word_columns(passages: Iterable[Sequence[Word]], boxes: bool = False) -> Columns:
    words: list[Word] = []
    codes: list[int] = []
    terms, counts, certainties, boundaries = [], [], [], []
    for passage in passages:
        first = len(codes)
        for word in passage:
            letters = letters_of(word.text)
            words.append(word)
            terms.append(term_of(letters))
            counts.append(len(letters))
            for letter in letters:
                boundaries.append(PASSAGE if len(codes) == first else WORD * letter.begins_word)
                codes.append(letter.code)
                sure = word.certainty
                certainties.append(sure[letter.character] if isinstance(sure, np.ndarray) else sure)
    texts = [word.text.encode(errors="replace") for word in words]
    columns: Columns = {
        "start": np.array([word.start for word in words], np.float32),
        "end": np.array([word.end for word in words], np.float32),
        "term": np.array(terms, np.uint32),
        "letter_count": np.array(counts, np.uint32),
        "text_size": np.array([len(text) for text in texts], np.uint32),
        "text": np.frombuffer(b"".join(texts), np.uint8),
        "letters": np.array(codes, np.uint16),
        "certainty": np.rint(np.multiply(certainties, 255)).astype(np.uint8),
        "boundary": np.array(boundaries, np.uint8),
    }
    if boxes:
        columns["box"] = np.array([word.box for word in words], np.float16).reshape(-1, 4)
    return columns
