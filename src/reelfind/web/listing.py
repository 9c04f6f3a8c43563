"""The library's files in the order that people count, narrowed by words and by state."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from reelfind.library import Library
from reelfind.store import lookup
from reelfind.store.paths import folded
from reelfind.store.status import Shelf

Concern = Literal["unfinished", "offline", "changed", "skipped", "unreadable", "replaced"]
Kind = Literal["all", "videos"] | Concern

_NUMBER = re.compile(r"[0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")


class Survey(NamedTuple):
    generation: str
    volumes: list[Shelf]
    paths: dict[Concern, set[str]]


class _Row(NamedTuple):
    order: str
    text: str
    file: lookup.Listed


def _plain(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", folded(text)))


def _row(file: lookup.Listed) -> _Row:
    text = _plain(file.path)
    return _Row(_NUMBER.sub(lambda digits: digits[0].zfill(20), text).replace("/", "\0"), text, file)


class Lister:
    """Keeps the order until the library changes, and what the drives said until they are asked again."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._rows: tuple[str, list[_Row]] = ("", [])
        self._survey = Survey("", [], {})

    def survey(self) -> Survey:
        """Asks the drives about every file."""
        if not (generation := lookup.generation(self._library.path)):
            return self._survey
        status = self._library.status()
        found: dict[Concern, Collection[Path]] = {
            "unfinished": status.unfinished,
            "offline": status.offline,
            "changed": status.changed,
            "skipped": [skipped.file for skipped in status.skipped],
            "unreadable": [part.file for part in status.partial] + [gap.file for gap in status.unreadable],
            "replaced": status.replaced,
        }
        paths = {concern: set(map(str, files)) for concern, files in found.items()}
        self._survey = Survey(generation, status.volumes, paths)
        return self._survey

    def files(self, containing: str = "", kind: Kind = "all") -> list[lookup.Listed]:
        """Those of a kind that have all these words in their path, in any case, with or without accents."""
        generation = lookup.generation(self._library.path)
        if self._rows[0] != generation:
            self._rows = generation, sorted(map(_row, lookup.listed(self._library.path)))
        rows = self._rows[1]
        for word in _plain(containing).split():
            rows = [row for row in rows if word in row.text]
        if kind == "all" or kind == "videos":
            return [row.file for row in rows if kind == "all" or row.file.moves]
        survey = self._survey if self._survey.generation == generation else self.survey()
        return [row.file for row in rows if row.file.path in survey.paths[kind]]
