"""A table's times as seconds. Frame numbers and SMPTE timecodes count on the clock of the row's video."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path

from reelfind.errors import InputError, MediaError, UnreachableError
from reelfind.formats.tables import FRAMES, Layout, Row, Table, beside
from reelfind.formats.videos import Video, Videos
from reelfind.media.identity import confirm
from reelfind.media.smpte import (
    frames_in_a_day,
    frames_to_timecode,
    is_drop_frame,
    start_count,
    timecode_to_frames,
)
from reelfind.types import Interval, MediaInfo

FILE = ("file name", "video", "video file", "video name", "path", "file path", "clip")
RATE = ("frame rate", "fps frame/s")
TIMES = {
    "start": ("start time", "begin", "begin time", "onset", "from", "in", "source in", "first"),
    "end": ("end time", "stop", "stop time", "offset", "to", "out", "source out", "last"),
    "duration": ("length", "dur"),
}
_TIMECODE = re.compile(r"(\d\d?)[:;]([0-5]\d)[:;]([0-5]\d)[:;](\d\d\d?)")
_SAME_RATE = 0.002
"""A table says 30 or 29.97 of a file that has 30000/1001."""


def timed_layouts(
    columns: dict[str, Sequence[str]], required: Sequence[str], names: Sequence[str] = ()
) -> list[Layout]:
    """With a file, a start, and an end or a duration, beside the given columns."""
    columns = {"file": FILE, "fps": RATE} | TIMES | columns
    numeric = (*TIMES, "fps", "score")
    return [
        Layout(columns, ("file", "start", last, *required), numeric, names, (*TIMES,))
        for last in ("end", "duration")
    ]


def intervals(
    document: Path, table: Table, videos: Videos, notes: list[str]
) -> list[tuple[Row, Path, Interval]]:
    """Each row, with its video and its seconds there."""
    found: dict[int, tuple[Row, Path, Interval]] = {}
    for clock in clocks(document, table, videos, notes):
        found |= {row.line: (row, clock.file, clock.interval(row)) for row in clock.rows}
    if FRAMES in (table.units["start"], table.units.get("end")):
        last = "is included" if _includes_last(table) else "is the first after the interval"
        notes.append(f"{table.name}: frames were counted from 0, and the one that ends a row {last}.")
    return [found[row.line] for row in table.rows]


def clocks(
    document: Path, table: Table, videos: Videos, notes: list[str], default: str = ""
) -> list["Clock"]:
    """One for each video. `default` is that of a table without a column of files."""
    by_name: dict[str, list[Row]] = {}
    for row in table.rows:
        by_name.setdefault(default or row.text("file", required=True), []).append(row)
    return [Clock(beside(document, name), rows, videos, notes) for name, rows in by_name.items()]


def _includes_last(table: Table) -> bool:
    return table.units.get("end") == FRAMES and "last" in str(table.headings["end"]).casefold()


class Clock:
    """Reads the times of one video's rows. The video is looked up only if they need it."""

    def __init__(self, file: Path, rows: list[Row], videos: Videos, notes: list[str]) -> None:
        self.file, self.rows, self._videos, self._notes = file, rows, videos, notes

    def interval(self, row: Row) -> Interval:
        units, start = row.table.units, self.seconds(row, "start")
        last = "end" if "end" in units else "duration"
        if units["start"] in ("ms", "min", FRAMES) and not units[last] and ":" not in row.text(last):
            raise row.error(
                f"the {last} {row.text(last, required=True)} could be seconds or {units['start']}. "
                f"Name its column `{last} (s)` or `{last} ({units['start']})`"
            )
        if last == "end":
            return row.interval(start, self.seconds(row, "end", shift=_includes_last(row.table)))
        if row.is_blank("duration"):  # as BORIS writes a point event
            return Interval(start, start)
        if _TIMECODE.fullmatch(row.text("duration")):
            length = float(self._count(row, "duration", self._drops) / self._rate(row))
        elif units["duration"] != FRAMES or ":" in row.text("duration"):
            length = row.seconds("duration")
        elif units["start"] == FRAMES:
            return row.interval(start, self.seconds(row, "start", shift=frame_number(row, "duration")))
        else:
            length = float(frame_number(row, "duration") / self._rate(row))
        return row.interval(start, round(start + length, 9))

    def seconds(self, row: Row, column: str, shift: int = 0) -> float:
        """`shift` is added to a frame number."""
        if _TIMECODE.fullmatch(text := row.text(column)):
            return self._since_first_frame(row, self._timecode_frame(row, column, self._origin))
        if row.table.units[column] == FRAMES and ":" not in text:
            return self.frame_time(row, frame_number(row, column) + shift)
        return row.seconds(column)

    def frame_time(self, row: Row, frame: int) -> float:
        """When the frame of that number, from 0, comes on."""
        if self._rate(row) == (self._info and self._info.rate) and (times := self._uneven_times):
            last = min(frame, len(times) - 1)
            return times[last] + float((frame - last) / self._rate(row))
        return self._since_first_frame(row, frame)

    def _since_first_frame(self, row: Row, frames: int) -> float:
        return float(frames / self._rate(row)) + (self._info.picture_start if self._info else 0.0)

    @cached_property
    def _video(self) -> Video | InputError:
        try:
            return self._videos.find(self.file)
        except InputError as error:
            return error

    @property
    def _info(self) -> MediaInfo | None:
        return self._video.info if isinstance(self._video, Video) else None

    @cached_property
    def _uneven_times(self) -> list[float]:
        from reelfind.media.frame_times import uneven_frame_times

        if isinstance(video := self._video, Video) and video.info.rate and not video.source.parts:
            try:
                return uneven_frame_times(confirm(video.source).path, video.info.rate)
            except (MediaError, UnreachableError) as error:
                self._notes.append(
                    f"The frames of {self.file.name} were taken to be evenly spaced, as {error}."
                )
        return []

    def _rate(self, row: Row) -> Fraction:
        """The video's own, unless the table says that it was labelled at another."""
        from reelfind.media.probing import exact_rate

        own = self._info and self._info.rate
        if row.is_blank("fps"):
            if not own:
                reason = f"{self.file} is a still" if self._info else self._video
                raise row.error(
                    f"frames need the video's rate, but {reason}. A column `fps` can give the rate"
                )
            return own
        if not 0.001 <= (stated := row.number("fps")) <= 1e6:
            raise row.error(f"the fps {stated:g} is not a frame rate")
        return own if own and abs(stated / own - 1) < _SAME_RATE else exact_rate(stated)

    @property
    def _drops(self) -> bool:
        return bool(self._info and ";" in (self._info.timecode or ""))

    def _count(self, row: Row, column: str, drops: bool) -> int:
        """The frames from 00:00:00:00 to a cell's timecode. Editors may write drop-frame with colons."""
        text, rate = row.text(column), self._rate(row)
        *clock, frame = map(int, re.split("[:;]", text))
        drops = is_drop_frame(";" if drops else text, rate)
        timecode = "{:02}:{:02}:{:02}".format(*clock) + f"{';' if drops else ':'}{frame:02}"
        count = timecode_to_frames(timecode, rate)
        if frames_to_timecode(count, rate, drops) != timecode:
            kind = "drop-frame timecode" if drops else "timecode"
            raise row.error(f"the {column} {text} is no {kind} at {float(rate):.5g} frames a second")
        return count

    def _timecode_frame(self, row: Row, column: str, origin: int | None) -> int:
        """The number of the frame, where the first has the count `origin` on the video's own timecode."""
        if origin is None:
            return self._count(row, column, drops=False)
        rate = self._rate(row)
        day = frames_in_a_day(rate, self._drops and is_drop_frame(";", rate))
        return (self._count(row, column, self._drops) - origin) % day

    @cached_property
    def _origin(self) -> int | None:
        """The count of the video's start timecode. None if the rows fit the video only by counting from 0."""
        cells = [
            (row, at)
            for row in self.rows
            for at in ("start", "end", "time")
            if _TIMECODE.fullmatch(row.text(at))
        ]
        first, rate = cells[0][0], self._rate(cells[0][0])
        if not (info := self._info):
            self._notes.append(f"{first.table.name}: {self._video}, so its timecode was taken to start at 0.")
            return None

        def outside(origin: int | None) -> list[tuple[Row, str]]:
            return [cell for cell in cells if self._timecode_frame(*cell, origin) > info.duration * rate + 1]

        origin = start_count(info, rate)
        if origin is not None and (info.timecode_rate or round(rate)) != round(rate):
            self._notes.append(
                f"{first.table.name}: the timecodes of {self.file.name} were read at the video's "
                f"{round(rate)} frames a second, not at the {info.timecode_rate} of its timecode track."
            )
        if not (misfits := outside(origin)):
            return origin
        if origin and not outside(None):
            self._notes.append(
                f"{first.table.name}: the timecodes of {self.file.name} were counted from 0, "
                f"as they lie outside the video's own, which start at {info.timecode}."
            )
            return None
        row, column = misfits[0]
        raise row.error(
            f"the {column} {row.text(column)} is outside {self.file.name}, "
            f"which starts at {info.timecode or '00:00:00:00'} and lasts {info.duration:g} s"
        )


def frame_number(row: Row, column: str) -> int:
    if (number := row.number(column)) < 0 or not number.is_integer():
        raise row.error(f"the {column} {row.text(column)} is not a whole number of frames")
    return int(number)
