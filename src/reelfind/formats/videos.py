"""The videos that a document names: their rates, lengths and clocks, from the library or from the files."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reelfind.errors import InputError, MediaError, UnreachableError
from reelfind.formats.names import paired_files
from reelfind.media.identity import confirm, reachable
from reelfind.store.paths import folded_name
from reelfind.types import Example, MediaInfo, Recording, Source

if TYPE_CHECKING:
    from reelfind.store.snapshot import Snapshot


class Video(NamedTuple):
    source: Source
    info: MediaInfo


class _LaterPart(NamedTuple):
    whole: Video
    number: int
    offset: float
    """When it begins on the recording's clock."""

    def video(self) -> Video:
        """The library knows its rate and length. Only the file knows its timecode."""
        from reelfind.media.reader import probe

        try:
            source = Source(confirm(self.whole.source).parts[self.number])
            return Video(source, probe(source))
        except (MediaError, UnreachableError):
            length = self.whole.info.part_durations[self.number]
            return Video(
                self.whole.source, replace(self.whole.info, duration=length, part_durations=(), timecode=None)
            )


class Videos:
    def __init__(self, snapshot: Snapshot | None = None, known: Iterable[str] = ()) -> None:
        """`known` are paths that a bare name may mean where there is no library."""
        self.snapshot, self._known = snapshot, list(dict.fromkeys(known))
        self.find = cache(self._find)

    def _find(self, file: Path) -> Video:
        """Raises InputError with the reason. The first of a camera's parts stands for the whole recording."""
        from reelfind.media.reader import probe

        reason = f"there is no video {file}"
        if part := self._later_part(file):
            return part.video()
        if self.snapshot:
            try:
                recording = self.snapshot.recordings_of(file)[0]
                return Video(_best_copy(recording), recording.info)
            except InputError as error:
                reason = str(error).removesuffix(".")
        if not (path := self._on_disk(file)):
            raise InputError(reason)
        try:
            return Video(Source(path), probe(Source(path)))
        except (MediaError, UnreachableError) as error:
            raise InputError(f"{path} cannot be read: {error}") from error

    def _on_disk(self, file: Path) -> Path | None:
        from reelfind.media.kinds import SUFFIXES

        if os.path.isfile(file):  # noqa: PTH113 (never raises)
            return file
        namesakes = map(Path, glob.glob(f"{glob.escape(str(file))}.*"))  # noqa: PTH207
        paths = [*self._known, *(str(path) for path in namesakes if path.suffix.lower() in SUFFIXES)]
        return next(map(Path, filter(os.path.isfile, paired_files(paths, [str(file)]))), None)

    def length(self, file: Path) -> float | None:
        """Of that one file, if it can be learnt."""
        with suppress(InputError):
            info = self.find(file).info
            return (*info.part_durations, info.duration)[0]
        return None

    def on_recording(self, example: Example) -> Example:
        """An example in one of a recording's numbered parts gets the recording's file and clock."""
        if part := self._later_part(Path(example.file)):
            start, end = example.start + part.offset, example.end + part.offset
            return replace(example, file=part.whole.source.path, start=start, end=end)
        return example

    def _later_part(self, file: Path) -> _LaterPart | None:
        if not self.snapshot:
            return None
        parts = self.snapshot.memo("parts by name", partial(_later_parts, self.snapshot))
        if not (named := parts.get(folded_name(file))):
            return None
        if (path := file.resolve()) in named:
            return named[path]
        with suppress(InputError):
            self.snapshot.recordings_of(file)
            return None
        first, *others = named
        return None if others or _differ(path, first) else named[first]


def _best_copy(recording: Recording) -> Source:
    try:
        return reachable(recording)
    except UnreachableError:
        return recording.sources[0]


def _later_parts(snapshot: Snapshot) -> dict[str, dict[Path, _LaterPart]]:
    """By name, and then by path."""
    parts: dict[str, dict[Path, _LaterPart]] = {}
    for recording in snapshot.recordings():
        for source in recording.sources:
            whole, offsets = Video(source, recording.info), accumulate(recording.info.part_durations)
            for number, (path, offset) in enumerate(zip(source.parts[1:], offsets, strict=False), 1):
                parts.setdefault(folded_name(path), {})[path] = _LaterPart(whole, number, offset)
    return parts


def _differ(one: Path, other: Path) -> bool:
    """Every card of a camera has its own 00001.MTS."""
    with suppress(OSError):
        return one.stat().st_size != other.stat().st_size
    return False
