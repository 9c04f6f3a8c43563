"""Labelled intervals, from a table or from an annotation tool's own file."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from reelfind.errors import InputError, ReelfindError
from reelfind.formats import boris, boris_tables, datasets, elan
from reelfind.formats.labelled import MAYBE, Examples, read_json
from reelfind.formats.tables import Layout, beside, read_tables
from reelfind.formats.text import counted
from reelfind.store.paths import folded, folded_name, pure
from reelfind.types import Example, Source

if TYPE_CHECKING:
    from reelfind.store.snapshot import Snapshot

_PLAIN = Layout(
    {
        "file": ("file name", "video", "video file", "path", "file path", "clip"),
        "start": ("start time", "begin", "begin time", "onset", "from"),
        "end": ("end time", "stop", "stop time", "offset", "to"),
        "label": ("behavior", "behaviour", "action", "class", "query", "topic"),
        "region": (),
        "verdict": (),
    },
    required=("file", "start", "end", "label"),
    numeric=("start", "end"),
    names=("label",),
)


def read_examples(path: Path, snapshot: Snapshot | None = None) -> Examples:
    """Raises InputError, naming the place, for anything wrong or ambiguous.

    With a library's `snapshot`, an example in one of a recording's numbered parts gets the recording's clock.
    """
    found, suffix = Examples(), path.suffix.lower()
    if documents := sorted(path.glob("[!.]*.eaf")) if os.path.isdir(path) else [path] * (suffix == ".eaf"):  # noqa: PTH112
        for document in documents:
            elan.read_elan(document, found)
    elif suffix in (".boris", ".gz", ".json"):
        values = read_json(path)
        if isinstance(values, dict) and "database" in values:
            datasets.read_activitynet(path, values, found)
        else:
            boris.read_project(path, values, found)
    elif datasets.is_thumos(path):
        datasets.read_thumos(path, found)
    else:
        _read_table(path, snapshot, found)
    if maybes := sum(example.label.endswith(MAYBE) for example in found):
        found[:] = [example for example in found if not example.label.endswith(MAYBE)]
        found.notes.append(f"{path.name}: left out {counted(maybes, 'interval')} still marked{MAYBE}.")
    if not found:
        raise InputError(" ".join([f"{path.name} holds no examples.", *found.notes]))
    if snapshot:
        parts = snapshot.memo("parts by name", partial(_parts_by_name, snapshot))
        found[:] = [_on_one_clock(example, parts, snapshot) for example in found] if parts else found
        _refuse_namesakes(found, path.absolute().parent, snapshot)
    return found


def _read_table(path: Path, snapshot: Snapshot | None, found: Examples) -> None:
    for table in read_tables(path, _PLAIN, *boris_tables.LAYOUTS):
        if table.layout is not _PLAIN:
            boris_tables.read_export(path, table, partial(_length, snapshot), found)
            continue
        for row in table.rows:
            file = beside(path, row.text("file", required=True))
            region = None if row.is_blank("region") else row.name("region")
            label = row.name("label") + MAYBE * (row.text("verdict").casefold() == "maybe")
            found.add(file, *row.interval(), label, row.origin, region)


def _refuse_namesakes(found: Examples, home: Path, snapshot: Snapshot) -> None:
    """If the library has only one of day1/cam.mp4 and day2/cam.mp4, it must not get the labels of both."""
    meant: dict[tuple[int, int], str] = {}
    for file, origin in {os.fspath(example.file): example.origin for example in found}.items():
        if os.path.exists(file) or Path(file).parent == home:  # noqa: PTH110 (never raises)
            continue  # the library checks what exists, and a bare name is in no folder
        try:
            recording = snapshot.recordings_of(file)[0]
        except InputError:
            continue  # the search reports it, unless it has no use for this example
        other = meant.setdefault((recording.id, len(pure(file).parts)), file)
        if len(recording.sources) == 1 and folded(str(pure(other).parent)) != folded(str(pure(file).parent)):
            raise InputError(
                f"{origin}: {file} and {other} would both be {recording.sources[0].path}. "
                "Add the one that the library lacks or, if they are one video, name it in one way."
            )


def _length(snapshot: Snapshot | None, file: Path) -> float | None:
    from reelfind.media.reader import probe

    with suppress(ReelfindError):
        return (snapshot.recordings_of(file)[0].info if snapshot else probe(Source(file))).duration
    return None


_Parts = dict[str, dict[Path, tuple[Path, float]]]
"""By a later part's name and path: its recording's file, and when it begins there."""


def _parts_by_name(snapshot: Snapshot) -> _Parts:
    parts: _Parts = {}
    for recording in snapshot.recordings():
        for source in recording.sources:
            for part, offset in zip(
                source.parts[1:], accumulate(recording.info.part_durations), strict=False
            ):
                parts.setdefault(folded_name(part), {})[part] = source.path, offset
    return parts


def _on_one_clock(example: Example, parts: _Parts, snapshot: Snapshot) -> Example:
    named = parts.get(folded_name(example.file), {})
    path = Path(example.file).resolve()
    if path not in named:
        with suppress(InputError):
            snapshot.recordings_of(example.file)
            return example
        if len(named) != 1 or _differ(path, *named):
            return example
        (path,) = named
    file, offset = named[path]
    return replace(example, file=file, start=example.start + offset, end=example.end + offset)


def _differ(one: Path, other: Path) -> bool:
    """Every card of a camera has its own 00001.MTS."""
    with suppress(OSError):
        return one.stat().st_size != other.stat().st_size
    return False
