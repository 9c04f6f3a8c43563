"""A library as it was at one moment. A search reads one snapshot, whatever a writer does meanwhile."""

from __future__ import annotations

import copy
import json
import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from reelfind.errors import InputError, LibraryError
from reelfind.intervals import Intervals
from reelfind.store import catalogue, checks
from reelfind.store.catalogue import SOURCE, VIEWS
from reelfind.store.contents import ContentTable, joined_gaps
from reelfind.store.files import FileRecord, FileTable
from reelfind.store.naming import Names
from reelfind.store.rows import Rows, Spans
from reelfind.store.scope import path_filter, provenance_filter, window_in
from reelfind.store.segment import Segment, allow_open, open_segment
from reelfind.types import Array, Box, Interval, PathLike, Provenance, Recording, Scope, Settings, Source

T = TypeVar("T")
Spread = Callable[..., Iterator[Any]]
"""Like `Executor.map`, with segments as the first iterable."""
_NO_TIME = Intervals()


@cache
def cores() -> int:
    from loky import cpu_count

    return int(cpu_count())


@cache
def threads() -> ThreadPoolExecutor:
    """One thread a core, for kernels that release the GIL. A task must not wait for another one here."""
    return ThreadPoolExecutor(cores())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=threads.cache_clear)  # a fork inherits the pool, but not its threads


class _Copy:
    """The catalogue in memory. Copying its pages is many times quicker than making objects of its rows."""

    def __init__(self, folder: Path, original: sqlite3.Connection) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._database = catalogue.open_database(":memory:")
        original.backup(self._database)

    def __del__(self) -> None:
        self._database.close()

    @contextmanager
    def __call__(self) -> Iterator[sqlite3.Connection]:
        with self._lock, catalogue.explained(self._folder):
            yield self._database


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.derived = folder / catalogue.DERIVED
        """For what can be computed again. A file named after a segment, plus a suffix, goes when it goes."""
        self._spread: Spread | None = None
        self._memo: dict[Hashable, Any] = {}
        self._segments: dict[str, list[Segment]] = defaultdict(list)
        # No writer can commit, and so none can delete a segment, while the catalogue is being read.
        with checks.reading(folder) as database:
            self.generation = catalogue.generation(database)
            self.channels: dict[str, Settings] = dict(catalogue.channels(database))
            self._catalogue = _Copy(folder, database)
            entries = checks.segment_entries(database)
            allow_open(len(entries))
            # Summing them can take long, and a writer need wait only until they are held.
            held = [open_segment(folder / catalogue.SEGMENTS / name) for name, *_ in entries]
        for segment, (_, channel, checksum) in zip(held, entries, strict=True):
            segment.check(checksum)
            self._segments[channel].append(segment)
        self.spans = _span_arrays(
            self._query(
                "SELECT id, recording, start, end FROM spans"
                " WHERE recording IN (SELECT recording FROM views) ORDER BY recording, start"
            )
        )

    def _query(self, sql: str, *values: Any) -> list[Any]:
        with self._catalogue() as database:
            return database.execute(sql, values).fetchall()

    def is_current(self) -> bool:
        with catalogue.connect(self.folder) as database:
            same = catalogue.generation(database) == self.generation
        return same and all(segment.is_checked() for it in self._segments.values() for segment in it)

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once for this state of the library."""
        if key not in self._memo:
            self._memo[key] = compute()
        value: T = self._memo[key]
        return value

    def segments(self, channel: str) -> list[Segment]:
        return self._segments.get(channel, [])

    def require(self, channel: str) -> None:
        if not self.segments(channel):
            raise LibraryError(
                f"The library has no footage indexed with the {channel} channel. "
                f"Run `reelfind add --channels {channel}` on your files."
            )

    def rows(self, channel: str, column: str) -> Rows:
        return self.memo(("rows", channel, column), lambda: Rows(self.spans, self.segments(channel), column))

    def spread_by(self, spread: Spread) -> Snapshot:
        """The same snapshot, with `map` running elsewhere."""
        other = copy.copy(self)
        other._spread = spread
        return other

    def map(self, search: Callable[..., T], segments: Sequence[Segment], *others: Iterable[Any]) -> list[T]:
        """`search(segment, *other)` for each segment, on all cores or on a cluster. All must pickle."""
        return list((self._spread or threads().map)(search, segments, *others))

    def recording(self, recording: int) -> Recording:
        return self.memo(("recording", recording), lambda: self._recording(int(recording)))

    def _recording(self, recording: int) -> Recording:
        rows = self._query(
            f"SELECT region, area, info, {SOURCE} FROM {VIEWS}"
            " JOIN contents ON contents.id = files.content WHERE recordings.id = ? ORDER BY path",
            recording,
        )
        if not rows:
            raise KeyError(recording)
        sources = tuple(catalogue.source_from_row(*row[3:]) for row in rows)
        region, area, info = rows[0][:3]
        return Recording(recording, sources, catalogue.info_from_json(info), region, Box(*json.loads(area)))

    def unreadable(self, recording: int) -> Intervals:
        """The time in which the recording has no pictures that can be read."""
        return self.gaps_of(self.damaged().get(int(recording)))

    def damaged(self) -> dict[int, int]:
        """The content of each recording that has gaps."""
        query = "SELECT id, content FROM recordings WHERE content IN (SELECT content FROM gaps)"
        return self.memo("damaged", lambda: dict(self._query(query)))

    def gaps_of(self, content: int | None) -> Intervals:
        return self.memo("gaps", self._gaps).get(content, _NO_TIME)

    def _gaps(self) -> dict[int | None, Intervals]:
        pairs = defaultdict(list)
        for content, *pair in self._query("SELECT content, start, end FROM gaps"):
            pairs[content].append(pair)
        return {content: joined_gaps(own) for content, own in pairs.items()}

    def files(self) -> list[FileRecord]:
        with self._catalogue() as database:
            return FileTable(database).all()

    def source_at(self, path: Path) -> Source | None:
        with self._catalogue() as database:
            file = FileTable(database).at(path)
        return file.source if file else None

    def unread_files(self) -> list[FileRecord]:
        """Those that were skipped, which have a reason, and those that an `add` has yet to open."""
        with self._catalogue() as database:
            return FileTable(database).unread()

    def replaced(self) -> list[Path]:
        """Where other content took the place of some whose index is kept."""
        with self._catalogue() as database:
            return [Path(path) for _, path in ContentTable(database).replaced()]

    def recordings(self) -> Iterator[Recording]:
        return map(self._recording, np.unique(self.spans.recording).tolist())

    def _paths(self) -> list[tuple[str, int]]:
        """Every file with each of its recordings."""
        sql = f"SELECT path, recording FROM {VIEWS} ORDER BY 2, 1"
        return self.memo("paths", lambda: self._query(sql))

    def unindexed(self, channel: str) -> Array:
        """For each span position, whether the channel has yet to index it."""
        sparse = self.channels.get(channel, {}).get("sparse")  # it has pieces only where there is something
        missing = np.full(len(self.spans.id) + 1, not sparse)
        for segment in self.segments(channel):
            missing[self.spans.positions(segment)] = False  # removed spans land on the spare last one
        return missing[:-1]

    def unfinished_files(self) -> list[Path]:
        lacking = {it for name in self.channels for it in self.spans.recording[self.unindexed(name)].tolist()}
        begun = {path for path, recording in self._paths() if recording in lacking} if lacking else set()
        waiting = {file.path for file in self.unread_files() if file.reason is None}
        return [Path(path) for path in sorted(begun | waiting)]

    def recordings_of(self, file: PathLike) -> list[Recording]:
        """A file's recordings, one for each region, by its path or else by a unique end of its path."""
        sql = f"SELECT recording FROM {VIEWS} WHERE path = CAST(? AS TEXT)"
        rows = self._query(sql, catalogue.key(Path(file).resolve())) or self._query(
            sql, catalogue.key(str(file))
        )
        found = sorted(recording for (recording,) in rows)
        found = found or self.memo("names", self._names).recordings(os.fspath(file))
        return [self.recording(recording) for recording in found]

    def set_aside(self) -> list[FileRecord]:
        with self._catalogue() as database:
            return FileTable(database).set_aside()

    def resolve(self, file: PathLike, region: str | None = None) -> Recording:
        recordings = self.recordings_of(file)
        for recording in recordings:
            if recording.region == region or (region is None and len(recordings) == 1):
                return recording
        names = ", ".join(recording.region for recording in recordings if recording.region)
        if not names:
            raise InputError(f"{file} was indexed whole and has no region {region!r}.")
        raise InputError(f"{file} was indexed by region. Name one of {names}.")

    def _names(self) -> Names:
        size = "CASE WHEN parts IS NULL AND stamp != '' THEN CAST(stamp AS INTEGER) END"
        return Names(self._query(f"SELECT path, {size}, recording FROM {VIEWS} ORDER BY 1, 3"))

    def provenances(self) -> dict[int, Provenance | None]:
        """By recording; None until an `add` has read it. Of copies, one that has a sidecar counts."""

        def read() -> dict[int, Provenance | None]:
            rows = self._query(
                f"SELECT recording, sidecars, recorded, camera FROM {VIEWS}"
                " ORDER BY sidecars != '', recorded IS NOT NULL, path DESC"
            )
            return {row[0]: None if row[1] is None else Provenance(*row[2:]) for row in rows}

        return self.memo("provenances", read)

    def file_provenances(self, scope: Scope = Scope()) -> list[Provenance | None]:
        """One for each file in the scope."""
        known, fits = self.provenances(), path_filter(scope)
        inside = set(self.spans.recording[self.spans_within(scope)].tolist())
        return list({path: known[it] for path, it in self._paths() if it in inside and fits(path)}.values())

    def _chosen(self, scope: Scope) -> set[int] | None:
        """The recordings that fit the scope's paths, date and camera. None where it names none of those."""
        chosen = None
        if scope.paths:
            fits = path_filter(scope)
            if not (chosen := {recording for path, recording in self._paths() if fits(path)}):
                raise InputError(f"No file in the library fits {' or '.join(scope.paths)}.")
        if scope.by_provenance:
            made_so = cache(provenance_filter(scope))
            fitting = {recording for recording, it in self.provenances().items() if it and made_so(it)}
            chosen = fitting if chosen is None else chosen & fitting
        return chosen

    def window(self, scope: Scope, recording: int) -> Interval:
        """The time of a recording that lies in the scope. Nothing lies within it if the recording is out."""
        chosen = self.memo(("chosen", scope.paths, scope.recorded, scope.camera), lambda: self._chosen(scope))
        if chosen is not None and recording not in chosen:
            return Interval(0.0, 0.0)
        return window_in(scope, lambda: self.recording(recording).info)

    def span_windows(self, scope: Scope) -> Array:
        """float [2, spans]: the start and the end of each span's `window`."""

        def compute() -> Array:
            recordings, of_span = np.unique(self.spans.recording, return_inverse=True)
            windows = [self.window(scope, recording) for recording in recordings.tolist()]
            return np.array(windows, np.float64).reshape(-1, 2)[of_span].T

        return self.memo(("windows", scope), compute)

    def spans_within(self, scope: Scope) -> Array:
        """For each span position, whether some of the span lies in the scope."""
        start, end = self.span_windows(scope)
        inside: Array = (self.spans.end >= start) & (np.maximum(self.spans.start, start) < end)
        return inside


def _span_arrays(rows: Iterable[tuple[int, int, float, float]]) -> Spans:
    table = np.fromiter(chain.from_iterable(rows), np.float64).reshape(-1, 4).T
    ids, recordings = table[:2].astype(np.int64)
    position_of_id = np.full(ids.max(initial=0) + 2, -1)
    position_of_id[ids] = np.arange(len(ids))
    return Spans(ids, recordings, table[2].copy(), table[3].copy(), position_of_id)
