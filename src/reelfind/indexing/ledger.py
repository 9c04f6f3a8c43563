"""The catalogue's side of `add`: what is known of each file, what is left to do, and what has been done."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from reelfind.channels import KEYFRAMES, channel_class
from reelfind.errors import InputError
from reelfind.indexing.tasks import Inspection, SpanResult, SpanTask, View
from reelfind.store import catalogue
from reelfind.store.segment import Piece
from reelfind.store.writer import Writer
from reelfind.types import WHOLE, Box, Columns, Interval, MediaInfo, Settings, Source

SPAN_SECONDS = 120


def stamp_of(source: Source) -> str:
    """Changes whenever the content may have. Raises OSError."""
    stats = [path.stat() for path in source.parts or [source.path]]
    size, changed = sum(stat.st_size for stat in stats), max(stat.st_mtime_ns for stat in stats)
    return f"{size}:{changed}:{len(stats)}:{source.frame_rate or ''}"


def span_intervals(info: MediaInfo) -> list[Interval]:
    """Spans depend only on the file, and start on whole seconds."""
    count = math.ceil(info.duration / SPAN_SECONDS) if info.seekable else 1
    # An even count keeps two cores equally busy on one file.
    count = max(1, count + count % 2 if info.duration > SPAN_SECONDS else count)
    starts = [float(round(info.duration * index / count)) for index in range(count)]
    return [Interval(*pair) for pair in zip(starts, [*starts[1:], info.duration], strict=True)]


def _area(name: str, box: Box, info: MediaInfo) -> Box:
    if max(box) > 1:
        box = Box(box.x / info.width, box.y / info.height, box.width / info.width, box.height / info.height)
    if min(box) < 0 or min(box[2:]) == 0 or max(box.x + box.width, box.y + box.height) > 1.001:
        raise InputError(f"the region {name} does not lie inside its picture of {info.width}x{info.height}")
    return box


class Ledger:
    """Results wait in memory until `commit`. Other methods write at once, so call them in a transaction."""

    def __init__(self, writer: Writer, channels: Mapping[str, Settings]) -> None:
        self.writer, self.database, self.channels = writer, writer.database, channels
        self.done = {
            name: {span for segment in writer.segments(name) for span in segment.spans.tolist()}
            for name in channels
        }
        self.pending_bytes = 0
        self._pieces: dict[str, list[Piece]] = defaultdict(list)
        self._updates: list[Callable[[], None]] = []

    def sources(self) -> list[Source]:
        rows = self.database.execute("SELECT path, parts FROM files WHERE content IS NOT NULL ORDER BY path")
        return [catalogue.source_from_row(*row) for row in rows]

    def lookup(self, source: Source, stamp: str) -> tuple[int | None, str | None] | None:
        """The content and the reason recorded for an unchanged file; None for a new or changed one."""
        query = "SELECT content, reason FROM files WHERE path = ? AND stamp = ?"
        row: tuple[int | None, str | None] | None
        row = self.database.execute(query, (str(source.path), stamp)).fetchone()
        return row

    def info(self, content: int) -> MediaInfo:
        (text,) = self.database.execute("SELECT info FROM contents WHERE id = ?", (content,)).fetchone()
        return catalogue.info_from_json(text)

    def _record_file(self, source: Source, stamp: str, content: int | None, reason: str | None) -> None:
        self.database.execute(
            "INSERT INTO files VALUES (?1, ?2, ?3, ?4, ?5)"
            " ON CONFLICT DO UPDATE SET stamp = ?2, parts = ?3, content = ?4, reason = ?5",
            (str(source.path), stamp, catalogue.parts_to_json(source), content, reason),
        )

    def admit(self, source: Source, stamp: str, inspection: Inspection) -> int:
        """Record a new or changed file. Other paths of its content that are gone count as moved here."""
        self.database.execute(
            "INSERT OR IGNORE INTO contents (fingerprint, info) VALUES (?, ?)",
            (inspection.fingerprint, catalogue.info_to_json(inspection.info)),
        )
        query = "SELECT id FROM contents WHERE fingerprint = ?"
        (content,) = self.database.execute(query, (inspection.fingerprint,)).fetchone()
        others = self.database.execute("SELECT path FROM files WHERE content = ?", (content,)).fetchall()
        gone = [row for row in others if not Path(row[0]).exists()]
        self.database.executemany("DELETE FROM files WHERE path = ?", gone)
        self._record_file(source, stamp, content, None)
        return int(content)

    def skip(self, source: Source, stamp: str, reason: str) -> None:
        """Remember a damaged file until it changes."""
        self._record_file(source, stamp, None, reason)

    def postpone(self, source: Source, reason: str) -> None:
        """Keep what the file has in the index, and look at it again next time."""
        query = (
            "SELECT content, spans.id FROM files JOIN recordings USING (content)"
            " JOIN spans ON recording = recordings.id WHERE path = ?"
        )
        rows = self.database.execute(query, (str(source.path),)).fetchall()
        indexed = [content for content, span in rows if any(span in done for done in self.done.values())]
        self._record_file(source, "", indexed[0] if indexed else None, reason)

    def lay_out(self, content: int, regions: Mapping[str, Box]) -> None:
        """Give the content its recordings and spans. Named regions take the place of the whole picture."""
        info = self.info(content)
        query = "SELECT region, area FROM recordings WHERE content = ?"
        present = {name: Box(*json.loads(area)) for name, area in self.database.execute(query, (content,))}
        wanted: dict[str | None, Box] = {name: _area(name, box, info) for name, box in regions.items()}
        query = (
            "SELECT start, max(end) FROM spans JOIN recordings ON recordings.id = recording"
            " WHERE content = ? GROUP BY start"
        )
        intervals = self.database.execute(query, (content,)).fetchall() or span_intervals(info)
        for name, area in (wanted or present or {None: WHOLE}).items():
            if present.get(name) == area:
                continue
            self.database.execute(
                "DELETE FROM recordings WHERE content = ? AND (region IS NULL OR region = ?)", (content, name)
            )
            recording = self.database.execute(
                "INSERT INTO recordings VALUES (NULL, ?, ?, ?)", (content, name, json.dumps(area))
            ).lastrowid
            self.database.executemany(
                "INSERT INTO spans VALUES (NULL, ?, ?, ?)", [(recording, *interval) for interval in intervals]
            )

    def tasks(self, source: Source, content: int) -> list[SpanTask]:
        """One for each stretch of the file that some channel has yet to index."""
        views: dict[float, list[View]] = {}
        for span, start, area in self.database.execute(
            "SELECT spans.id, start, area FROM spans JOIN recordings ON recordings.id = recording"
            " WHERE content = ? ORDER BY start",
            (content,),
        ).fetchall():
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
        if result.reached < task.interval.end and not task.info.still:
            self._updates.append(partial(self._settle_length, task, result.reached))

    def _settle_length(self, task: SpanTask, reached: float) -> None:
        """Headers lie about durations, so the frames that were read decide."""
        for view in task.views:
            self.database.execute("UPDATE spans SET end = ? WHERE id = ?", (reached, view.span))
        row = self.database.execute(
            "SELECT content, max(other.end) FROM spans JOIN recordings ON recordings.id = spans.recording"
            " JOIN spans AS other USING (recording) WHERE spans.id = ? AND other.end > other.start",
            (task.views[0].span,),
        ).fetchone()
        if row[0] is None:
            return
        content, length = row
        info = catalogue.info_to_json(replace(task.info, duration=length))
        self.database.execute("UPDATE contents SET info = ? WHERE id = ?", (info, content))
        if length < task.info.duration - 0.5:
            reason = f"its pictures end at {length:.1f} s of {task.info.duration:.1f} s"
            self.database.execute("UPDATE files SET reason = ? WHERE content = ?", (reason, content))

    def commit(self) -> None:
        pieces, updates = self._pieces, self._updates
        self._pieces, self._updates, self.pending_bytes = defaultdict(list), [], 0
        added = [self.writer.write(name, pieces[name], channel_class(name).pack) for name in pieces]
        with self.writer.transaction():
            self.writer.publish(added)
            for update in updates:
                update()

    def drop_orphans(self) -> None:
        """Forget the contents that no file has any more."""
        self.database.execute(
            "DELETE FROM contents WHERE id NOT IN (SELECT content FROM files WHERE content IS NOT NULL)"
        )
