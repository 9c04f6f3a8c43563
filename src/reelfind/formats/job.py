"""What every writer of results is given, and what it gives back."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from reelfind import __version__
from reelfind.formats.labelled import MAYBE
from reelfind.formats.text import Value
from reelfind.media.parts import pieces
from reelfind.types import Hit, Interval, Recording, Results, Settings, Source

if TYPE_CHECKING:
    from reelfind.store.snapshot import Snapshot

Documents: TypeAlias = dict[str, str | bytes]
"""The files to write, by a name that tells them apart. The name of an only one is not used."""


@dataclass(frozen=True)
class Job:
    results: Results
    hits: list[Hit]
    """Those of the results that the format is to hold."""
    snapshot: Snapshot
    output: Path | None
    options: Settings

    def recording(self, hit: Hit) -> Recording:
        return self.snapshot.memo(
            ("recording of", hit.file, hit.region), lambda: self.snapshot.resolve(hit.file, hit.region)
        )

    def source(self, hit: Hit) -> Source:
        sources = self.recording(hit).sources
        return next((source for source in sources if source.path == hit.file), sources[0])

    def padded(self, hit: Hit) -> Interval:
        """The hit with the padding that was asked for, as far as the file goes."""
        padding, length = self.options.get("padding", 0.0), self.recording(hit).info.duration
        return Interval(max(hit.start - padding, 0.0), max(min(hit.end + padding, length), hit.end))

    def by_query(self) -> dict[str, list[Hit]]:
        """With an empty list for a query without hits."""
        groups: dict[str, list[Hit]] = {query: [] for query in self.results.queries}
        for hit in self.hits:
            groups.setdefault(hit.query, []).append(hit)
        return groups

    def by_part(self) -> dict[Path, list[tuple[Interval, Hit]]]:
        """For each video file, in order of time, what it holds of the hits on its own clock."""
        groups: dict[Path, list[tuple[Interval, Hit]]] = {}
        for hit in sorted(self.hits, key=lambda hit: (hit.file, hit.start, hit.end)):
            for piece in pieces(self.source(hit), self.recording(hit).info, Interval(hit.start, hit.end)):
                groups.setdefault(piece.path, []).append((piece.interval, hit))
        return groups


def about(results: Results) -> dict[str, Value]:
    """What it takes to get the same results again."""
    scope = results.scope
    values = {"version": f"reelfind {__version__}"} | results.settings
    values |= {
        "in": scope.paths,
        "from": scope.start or None,
        "to": scope.end if scope.end < math.inf else None,
    }
    return {name: _plain(value) for name, value in values.items() if value not in (None, (), [], {})}


def _plain(value: object) -> Value:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return value if isinstance(value, int | float) else str(value)


def label_of(hit: Hit) -> str:
    """What to call a hit where a format has room for nothing but a name."""
    return hit.query + (f" [{hit.region}]" if hit.region else "") + MAYBE * (hit.verdict == "maybe")


def by_stem(documents: Mapping[Path, str]) -> Documents:
    return dict(zip(distinct(path.stem for path in documents), documents.values(), strict=True))


def distinct(names: Iterable[str]) -> Iterator[str]:
    """The names, with a number after any that would repeat on a file system that ignores case."""
    taken: set[str] = set()
    for name in names:
        unique, count = name, 1
        while unique.casefold() in taken:
            count += 1
            unique = f"{name}-{count}"
        taken.add(unique.casefold())
        yield unique
