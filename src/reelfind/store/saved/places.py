"""Marks and hits know their footage by content, so they follow it through moves, repairs and libraries."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from reelfind.errors import InputError
from reelfind.store import lookup
from reelfind.store.saved.records import Mark
from reelfind.store.snapshot import Snapshot
from reelfind.types import Example


class Place(NamedTuple):
    path: Path
    changed: bool
    """Whether the content is another now, as when a recording has grown or its metadata were edited."""


def locate(folder: Path, footage: Iterable[tuple[Path, str]]) -> dict[tuple[Path, str], Place]:
    """Where the footage of each path and fingerprint lies now. What the library lacks is left out."""
    wanted = set(footage)
    copies = lookup.by_fingerprint(folder, (fingerprint for _, fingerprint in wanted))
    same_path = lookup.by_path(folder, (path for path, fingerprint in wanted if fingerprint not in copies))
    places = {}
    for path, fingerprint in wanted:
        if paths := copies.get(fingerprint):
            places[path, fingerprint] = Place(path if path in paths else paths[0], False)
        elif path in same_path:
            places[path, fingerprint] = Place(path, True)
    return places


def example_marks(snapshot: Snapshot, examples: Iterable[Example]) -> list[Mark]:
    """Examples may name a file loosely; a mark has its path in the library."""
    paths: dict[str, Path] = {}
    marks = []
    for example in examples:
        try:
            if str(example.file) not in paths:
                copies = [source.path for source in snapshot.recordings_of(example.file)[0].sources]
                given = Path(example.file).resolve()
                paths[str(example.file)] = given if given in copies else copies[0]
        except InputError as error:
            raise InputError(f"{example.origin}: {error}" if example.origin else str(error)) from error
        marks.append(
            Mark(
                role="example",
                query=example.label,
                file=paths[str(example.file)],
                start=example.start,
                end=example.end,
                region=example.region,
            )
        )
    return marks
