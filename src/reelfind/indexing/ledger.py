"""The catalogue's side of `add`: what is known of each file, what is left to do, and what has been done."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

from reelfind.channels import KEYFRAMES, channel_class
from reelfind.errors import MediaError
from reelfind.indexing.places import drive_of, is_gone
from reelfind.indexing.spans import area_of, span_intervals
from reelfind.indexing.tasks import Inspection, SpanResult, SpanTask, View
from reelfind.store import catalogue
from reelfind.store.catalogue import key
from reelfind.store.paths import folded, same_file
from reelfind.store.segment import Piece
from reelfind.store.writer import Writer
from reelfind.types import WHOLE, Box, Columns, Interval, MediaInfo, Settings, Source

_SPANS = "spans JOIN recordings ON recordings.id = recording"
_AT_PATH = "path = CAST(? AS TEXT)"


def known_sources(writer: Writer, condition: str) -> list[Source]:
    rows = writer.database.execute(f"SELECT path, parts FROM files WHERE {condition} ORDER BY path")
    return [catalogue.source_from_row(*row) for row in rows]


def is_known(writer: Writer, source: Source) -> bool:
    return bool(
        writer.database.execute(f"SELECT 1 FROM files WHERE {_AT_PATH}", (key(source.path),)).fetchone()
    )


class Ledger:
    """Nothing lasts, and no reader sees it, until `commit`."""

    def __init__(self, writer: Writer, channels: Mapping[str, Settings]) -> None:
        self.writer, self.database, self.channels = writer, writer.database, channels
        self.done = {
            name: {span for segment in writer.segments(name) for span in segment.spans.tolist()}
            for name in channels
        }
        self.pending_bytes = 0
        self._pieces: dict[str, list[Piece]] = defaultdict(list)
        self._drive_of = cache(drive_of)
        self._copies: dict[int, dict[str, list[str]]] = {}
        """A content's paths by where they lead: another case or a link may lead to the very same file."""

    def unfinished(self) -> set[int]:
        """The contents that some channel has yet to index in full."""
        whole = set.intersection(*self.done.values())
        rows = self.database.execute(f"SELECT spans.id, content FROM {_SPANS}")
        return {content for span, content in rows if span not in whole}

    def lookup(self, source: Source, stamp: str) -> tuple[int | None, str | None] | None:
        """The content and the reason recorded for an unchanged file; None for a new or changed one."""
        query = f"SELECT content, reason FROM files WHERE {_AT_PATH} AND stamp = ?"
        row = self.database.execute(query, (key(source.path), stamp)).fetchone()
        return (row[0], row[1]) if row else None

    def info(self, content: int) -> MediaInfo:
        (text,) = self.database.execute("SELECT info FROM contents WHERE id = ?", (content,)).fetchone()
        return catalogue.info_from_json(text)

    def regions(self, source: Source) -> dict[str, Box]:
        """Those by which the file was indexed before. They carry over when it changes or grows."""
        query = f"SELECT region, area FROM files JOIN recordings USING (content) WHERE {_AT_PATH}"
        rows = self.database.execute(query, (key(source.path),))
        return {name: Box(*json.loads(area)) for name, area in rows if name is not None}

    def _record_file(self, source: Source, stamp: str, content: int | None, reason: str | None) -> None:
        path, parts, drive = (
            key(source.path),
            catalogue.parts_to_json(source),
            self._drive_of(source.path.parent),
        )
        self.database.execute(
            "INSERT INTO files VALUES (NULL, CAST(? AS TEXT), ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT))"
            " ON CONFLICT (path) DO UPDATE SET (stamp, parts, content, reason, drive)"
            " = (excluded.stamp, excluded.parts, excluded.content, excluded.reason, excluded.drive)",
            (path, stamp, parts, content, reason and key(reason), key(drive)),
        )

    def announce(self, source: Source) -> None:
        """List a new file before it is opened, so that an interrupted `add` knows what it has left."""
        self.database.execute(
            "INSERT OR IGNORE INTO files (path, stamp, parts) VALUES (CAST(? AS TEXT), '', ?)",
            (key(source.path), catalogue.parts_to_json(source)),
        )

    def _forget(self, paths: Iterable[Path | str]) -> None:
        self.database.executemany(f"DELETE FROM files WHERE {_AT_PATH}", [(key(path),) for path in paths])

    def admit(self, source: Source, stamp: str, inspection: Inspection) -> int:
        """Record a new or changed file. Other paths of its content that are gone count as moved here."""
        query = "SELECT id FROM contents WHERE fingerprint = ?"
        if row := self.database.execute(query, (inspection.fingerprint,)).fetchone():
            content = int(row[0])
        else:
            values = (inspection.fingerprint, catalogue.info_to_json(inspection.info))
            cursor = self.database.execute("INSERT INTO contents (fingerprint, info) VALUES (?, ?)", values)
            content = int(cursor.lastrowid or 0)
        if row:
            self._forget_old_paths(source.path, content)
        self._forget(part for part in source.parts if part != source.path)
        self._record_file(source, stamp, content, None)
        return content

    def _forget_old_paths(self, file: Path, content: int) -> None:
        if content not in self._copies:  # once, for there may be thousands
            copies = self._copies.setdefault(content, defaultdict(list))
            rows = self.database.execute("SELECT path, drive FROM files WHERE content = ?", (content,))
            for path, drive in rows.fetchall():
                if is_gone(path, drive):
                    self._forget([path])
                else:
                    copies[folded(os.path.realpath(path))].append(path)
        alike = self._copies[content].get(folded(str(file)), [])
        self._forget(path for path in alike if path != str(file) and same_file(path, file))

    def skip(self, source: Source, stamp: str, reason: str) -> None:
        """Remember a damaged file until it changes."""
        self._record_file(source, stamp, None, reason)

    def postpone(self, source: Source, reason: str) -> None:
        """Keep what the file has in the index, and look at it again next time."""
        query = f"SELECT content, spans.id FROM {_SPANS} JOIN files USING (content) WHERE {_AT_PATH}"
        rows = self.database.execute(query, (key(source.path),)).fetchall()
        if any(span in done for _, span in rows for done in self.done.values()):
            self.database.execute(
                f"UPDATE files SET stamp = '', reason = CAST(? AS TEXT) WHERE {_AT_PATH}",
                (key(reason), key(source.path)),
            )
        else:
            self._record_file(source, "", None, reason)

    def distrust(self, content: int) -> None:
        """The file changed while it was read, so its index need not be that of its fingerprint."""
        self.database.execute(
            "UPDATE contents SET fingerprint = hex(randomblob(32)) WHERE id = ?", (content,)
        )
        self.database.execute("UPDATE files SET stamp = '' WHERE content = ?", (content,))

    def forget_skipped(self, roots: Iterable[Path], still_skipped: set[Path]) -> None:
        """Drop what was skipped under these folders and is there no more, or no longer in the way."""
        rows = self.database.execute("SELECT path FROM files WHERE content IS NULL").fetchall()
        paths, tops = [Path(path) for (path,) in rows], set(roots)
        self._forget(it for it in paths if it not in still_skipped and not tops.isdisjoint((it, *it.parents)))

    def lay_out(self, content: int, regions: Mapping[str, Box]) -> None:
        """Give the content its recordings and spans. Named regions take the place of the whole picture."""
        info = self.info(content)
        query = "SELECT region, area FROM recordings WHERE content = ?"
        present = {name: Box(*json.loads(area)) for name, area in self.database.execute(query, (content,))}
        wanted: dict[str | None, Box] = {name: area_of(name, box, info) for name, box in regions.items()}
        intervals = self.intervals(content) if present else span_intervals(info)
        for name, area in (wanted or present or {None: WHOLE}).items():
            if present.get(name) == area:
                continue
            if present:
                query = "DELETE FROM recordings WHERE content = ? AND (region IS NULL OR region = ?)"
                self.database.execute(query, (content, name))
            recording = self.database.execute(
                "INSERT INTO recordings VALUES (NULL, ?, ?, ?)", (content, name, json.dumps(area))
            ).lastrowid
            self.database.executemany(
                "INSERT INTO spans VALUES (NULL, ?, ?, ?)", [(recording, *interval) for interval in intervals]
            )

    def intervals(self, content: int) -> list[Interval]:
        query = f"SELECT start, max(end) FROM {_SPANS} WHERE content = ? GROUP BY start ORDER BY start"
        return [Interval(*row) for row in self.database.execute(query, (content,))]

    def tasks(self, source: Source, content: int) -> list[SpanTask]:
        """One for each stretch of the file that some channel has yet to index."""
        views: dict[float, list[View]] = {}
        query = f"SELECT spans.id, start, area FROM {_SPANS} WHERE content = ? ORDER BY start"
        for span, start, area in self.database.execute(query, (content,)).fetchall():
            here = views.setdefault(start, [])
            if missing := {name: it for name, it in self.channels.items() if span not in self.done[name]}:
                here.append(View(span, Box(*json.loads(area)), missing, self._keyframes(span)))
        info, ends = self.info(content), [*list(views)[1:], math.inf]
        return [
            SpanTask(source, info, Interval(start, end), tuple(here))
            for (start, here), end in zip(views.items(), ends, strict=True)
            if here
        ]

    def _keyframes(self, span: int) -> Columns | None:
        for segment in self.writer.segments(KEYFRAMES) if span in self.done.get(KEYFRAMES, ()) else []:
            piece = segment.spans.searchsorted(span)
            if piece < len(segment.spans) and segment.spans[piece] == span:
                rows = slice(*segment.bounds("time")[piece : piece + 2])
                return {name: segment[name][rows].copy() for name in ("time", "crop")}
        return None

    def keep(self, task: SpanTask, result: SpanResult) -> None:
        for (span, channel), columns in result.columns.items():
            self._pieces[channel].append(Piece(span, columns))
            self.done[channel].add(span)
            self.pending_bytes += sum(array.nbytes for array in columns.values())
        if result.reached < task.interval.end - 1e-3 and not task.info.still:
            ends = [(result.reached, view.span) for view in task.views]
            self.database.executemany("UPDATE spans SET end = ? WHERE id = ?", ends)

    def finish(self, content: int, info: MediaInfo) -> str | None:
        """Headers lie about durations, so the frames that were read decide. Returns what they lacked."""
        if info.still:
            return None
        read = [interval for interval in self.intervals(content) if interval.end > interval.start]
        if not read:
            raise MediaError("none of its pictures can be decoded")
        length = read[-1].end
        gaps = [(a.end, b.start) for a, b in pairwise([Interval(0, 0), *read]) if b.start - a.end > 2]
        lacks = [f"it has no readable pictures from {start:.1f} to {end:.1f} s" for start, end in gaps[:1]]
        if info.duration - length > min(max(0.5, 0.02 * info.duration), 5.0):
            lacks.append(f"its pictures end early, at {length:.1f} s of {info.duration:.1f} s")
        note = ", and ".join(lacks) or None
        self.database.execute(
            "UPDATE contents SET info = ?, note = coalesce(?, note) WHERE id = ?",
            (catalogue.info_to_json(replace(info, duration=length)), note, content),
        )
        return note

    def commit(self) -> None:
        pieces, self._pieces, self.pending_bytes = self._pieces, defaultdict(list), 0
        self.writer.publish([self.writer.write(it, pieces[it], channel_class(it).pack) for it in pieces])
        self.writer.commit()
