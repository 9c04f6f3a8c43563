"""The catalogue's contents: what is indexed, whichever files hold it, with its recordings, spans and gaps."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from reelfind.intervals import Intervals
from reelfind.store import catalogue
from reelfind.types import SHORTEST_GAP, Box, Interval, MediaInfo

_SPANS = "spans JOIN recordings ON recordings.id = recording"
_VIEWED = "EXISTS (SELECT 1 FROM views WHERE views.recording = recordings.id)"
_WITHOUT_FILE = "NOT EXISTS (SELECT 1 FROM files WHERE files.content = contents.id)"

Areas = Mapping[str | None, Box]
"""By the name of the region; None stands for the whole picture."""


class Span(NamedTuple):
    id: int
    start: float
    area: Box


def joined_gaps(pairs: Iterable[Iterable[float]]) -> Intervals:
    """Gaps are stored as each span found them."""
    return Intervals(gap for gap in Intervals(pairs) if gap.length >= SHORTEST_GAP)


class ContentTable:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def find(self, fingerprint: str, prefix: bool = False) -> int | None:
        """The content with this fingerprint, or the newest whose fingerprint starts so."""
        query = "SELECT max(id) FROM contents WHERE fingerprint BETWEEN ? AND ?"
        found: int | None = self._run(query, (fingerprint, fingerprint + "~" * prefix)).fetchone()[0]
        return found

    def create(self, fingerprint: str, info: MediaInfo) -> int:
        query = "INSERT INTO contents (fingerprint, info) VALUES (?, ?)"
        return int(self._run(query, (fingerprint, catalogue.info_to_json(info))).lastrowid or 0)

    def info(self, content: int) -> MediaInfo:
        (text,) = self._run("SELECT info FROM contents WHERE id = ?", (content,)).fetchone()
        return catalogue.info_from_json(text)

    def describe(self, content: int, info: MediaInfo, note: str | None) -> None:
        query = "UPDATE contents SET info = ?, note = coalesce(?, note) WHERE id = ?"
        self._run(query, (catalogue.info_to_json(info), note, content))

    def keep_sample(self, content: int, sample: str | None) -> None:
        self._run("UPDATE contents SET sample = ? WHERE id = ? AND sample IS NULL", (sample, content))

    def retire(self, content: int) -> None:
        """No file will be taken for it again."""
        self._run("UPDATE contents SET fingerprint = fingerprint || '~' || id WHERE id = ?", (content,))

    def mark_replaced(self, content: int, path: str | None) -> None:
        """With a path, it is kept when no file has it any more."""
        query = "UPDATE contents SET replaced_at = CAST(? AS TEXT) WHERE id = ?"
        self._run(query, (catalogue.key(path), content))

    def replaced(self) -> list[tuple[int, str]]:
        query = f"SELECT id, replaced_at FROM contents WHERE replaced_at IS NOT NULL AND {_WITHOUT_FILE}"
        return self._run(f"{query} ORDER BY 2, 1").fetchall()

    def drop_unused(self) -> None:
        """They stay until an `add` ends, in case they turn up under another name."""
        self._run(f"DELETE FROM contents WHERE replaced_at IS NULL AND {_WITHOUT_FILE}")
        self._run(f"DELETE FROM recordings WHERE NOT {_VIEWED} AND content IN (SELECT content FROM files)")

    def areas(self, content: int) -> Areas:
        rows = self._run("SELECT region, area FROM recordings WHERE content = ?", (content,))
        return {name: Box(*json.loads(area)) for name, area in rows}

    def areas_of_file(self, file: int) -> Areas:
        rows = self._run(f"SELECT region, area FROM {catalogue.VIEWS} WHERE file = ?", (file,))
        return {name: Box(*json.loads(area)) for name, area in rows}

    def view(self, file: int, content: int, areas: Areas, intervals: Iterable[Interval]) -> None:
        """Make these the file's recordings. Those that no copy of it has yet get spans at the intervals."""
        self._run("DELETE FROM views WHERE file = ?", (file,))
        for name, area in areas.items():
            values = content, name, json.dumps(area)
            query = "SELECT max(id) FROM recordings WHERE content = ? AND region IS ? AND area = ?"
            if (recording := self._run(query, values).fetchone()[0]) is None:
                recording = self._run("INSERT INTO recordings VALUES (NULL, ?, ?, ?)", values).lastrowid
                for interval in intervals:
                    self._run("INSERT INTO spans VALUES (NULL, ?, ?, ?)", (recording, *interval))
            self._run("INSERT INTO views VALUES (?, ?)", (file, recording))

    def intervals(self, content: int) -> list[Interval]:
        query = f"SELECT start, max(end) FROM {_SPANS} WHERE content = ? GROUP BY start ORDER BY start"
        return [Interval(*row) for row in self._run(query, (content,))]

    def spans(self, content: int) -> list[Span]:
        """Of the recordings that some file has, in order of time."""
        query = f"SELECT spans.id, start, area FROM {_SPANS} WHERE content = ? AND {_VIEWED} ORDER BY start"
        return [
            Span(span, start, Box(*json.loads(area))) for span, start, area in self._run(query, (content,))
        ]

    def span_contents(self) -> dict[int, int]:
        """The content of every span, by the span's id."""
        return dict(self._run(f"SELECT spans.id, content FROM {_SPANS}"))

    def end_span(self, span: int, end: float) -> None:
        self._run("UPDATE spans SET end = ? WHERE id = ?", (end, span))

    def gaps(self, content: int) -> Intervals:
        return joined_gaps(self._run("SELECT start, end FROM gaps WHERE content = ?", (content,)))

    def add_gaps(self, content: int, gaps: Iterable[Interval]) -> None:
        for gap in gaps:
            self._run("INSERT OR IGNORE INTO gaps VALUES (?, ?, ?)", (content, *gap))
