"""Text as it is compared: letters and digits alone, without case or accents."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

_UNSPACED = (
    "\u0e00-\u0eff\u0f00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
"""Scripts that put no spaces between words. Each of their characters counts as a word."""
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_WORD = re.compile(rf"[{_UNSPACED}][^\s\w]*|[^\s{_UNSPACED}]+")
# Unicode does not take these apart into a letter and an accent.
_PLAIN = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ħ": "h", "\u0131": "i"}
)


class Letter(NamedTuple):
    code: int
    """16 bits. The few letters beyond them share codes."""
    begins_word: bool
    character: int
    """Where it came from in the text."""


def word_places(text: str) -> list[tuple[int, int]]:
    """Where each word begins and ends, with its punctuation."""
    return [found.span() for found in _WORD.finditer(text)]


def letters_of(text: str) -> list[Letter]:
    """A word also begins after a hyphen, at a capital within a word, and between a letter and a digit."""
    letters, before = [], " "
    for place, character in enumerate(text):
        if unicodedata.combining(character):
            continue
        begins = (
            not _folded(before)
            or (before.islower() and character.isupper())
            or before.isdigit() != character.isdigit()
            or bool(_IS_UNSPACED.search(before + character))
        )
        letters += [Letter(code, begins and not at, place) for at, code in enumerate(_folded(character))]
        before = character
    return letters


@cache
def _folded(character: str) -> tuple[int, ...]:
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return tuple(
        ord(str(unicodedata.decimal(part, part))) & 0xFFFF
        for part in parts.translate(_PLAIN)
        if unicodedata.category(part)[0] in "LNM" and not unicodedata.combining(part)
    )
