"""A phrase to find, and which letters are taken for one another in speech and in writing."""

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from reelfind.channels.words.columns import term_of
from reelfind.channels.words.letters import letters_of, word_places
from reelfind.errors import InputError
from reelfind.types import Array
from reelfind.words.kernels import ALIKE

MOST_LETTERS = 500
_EXACT_LETTERS, _ERRORS_A_LETTER = 4, 0.2
"""A phrase of so few letters is a match only as it is spelt. Each further letter allows this cost."""
_LEAST_TOLERANCE = 0.15
_UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NAMES = [*_UNITS, *(f"{tens} {unit}".strip() for tens in _TENS for unit in ["", *_UNITS[1:10]])]
_NUMBERS = {name: number for number, name in enumerate(_NAMES)}
_SPELT = re.compile(rf"\b(?:{'|'.join(reversed(_NAMES)).replace(' ', '[ -]+')})\b", re.IGNORECASE | re.ASCII)


class Confusions(NamedTuple):
    alike: str
    """Groups of letters, with spaces between."""
    faint: str
    """Letters that easily come and go."""
    guess: float
    """The cost of agreeing with a letter that was only guessed."""


SOUNDS = Confusions("aeiouy ckqxg sz fvw bp dt mn", "aeiouyhw", 0.0)
SHAPES = Confusions("o0qdcg6 il1jt ea s5 b8 z2 mnh uvyw fp rk", "il1", 1.0)


@cache
def cost_tables(confusions: Confusions) -> tuple[Array, Array]:
    """By letter: its group, and the cost of its absence."""
    kin, gaps = np.zeros(1 << 16, np.uint8), np.ones(1 << 16, np.float32)
    for number, group in enumerate(confusions.alike.split(), 1):
        kin[list(map(ord, group))] = number
    gaps[list(map(ord, confusions.faint))] = ALIKE
    return kin, gaps


@dataclass(frozen=True)
class Phrase:
    letters: Array
    """uint16"""
    terms: tuple[int, ...]
    """Its words, as the column `term` has them. The longest, which is likely the rarest, is first."""

    @classmethod
    def of(cls, text: str) -> "Phrase":
        text = text[: 20 * MOST_LETTERS]
        letters = np.array([letter.code for letter in letters_of(text)], np.uint16)
        if not 0 < len(letters) <= MOST_LETTERS:
            raise InputError(f"Give from 1 to {MOST_LETTERS} letters or digits to find, not {text[:80]!r}.")
        words = filter(None, (letters_of(text[first:last]) for first, last in word_places(text)))
        return cls(letters, tuple(dict.fromkeys(map(term_of, sorted(words, key=len, reverse=True)))))

    @classmethod
    def spellings(cls, text: str) -> list["Phrase"]:
        """As given, and with English numbers up to 99 in digits and in words. A year is two of those."""
        given = cls.of(text)
        digits = _SPELT.sub(lambda found: str(_NUMBERS[re.sub(r"[ -]+", " ", found[0].lower())]), text)
        words = re.sub(r"\b[1-9]?\d\b", lambda found: _NAMES[int(found[0])], text)
        return [given, *(cls.of(other) for other in (digits, words) if other != text)]

    @property
    def tolerance(self) -> float:
        """The greatest cost of a match."""
        return _ERRORS_A_LETTER * max(len(self.letters) - _EXACT_LETTERS, 0) + _LEAST_TOLERANCE

    def likeness(self, cost: Array) -> Array:
        """1 for the very phrase."""
        return 1 - cost / (2 * len(self.letters))
