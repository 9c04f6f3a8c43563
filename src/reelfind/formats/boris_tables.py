"""The tables that BORIS exports: aggregated and tabular events, in old and new layouts."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from statistics import median_low

from reelfind.errors import ReelfindError
from reelfind.formats.boris import Event, Observation, timed
from reelfind.formats.labelled import Examples, expecting
from reelfind.formats.tables import Layout, Row, Table, beside
from reelfind.formats.videos import Videos
from reelfind.media.identity import confirm

_MODIFIERS = {f"modifier {number}": () for number in range(1, 10)} | {"modifiers": ()}
_COMMON: dict[str, tuple[str, ...]] = {
    "observation id": (),
    "source": (),
    "media duration": (),
    "media file name": ("media file path", "media file"),
    "image index": ("image index start",),
    "fps": ("fps frame/s",),
    "total length": (),
    "time offset": (),
    "subject": (),
    "behavior": (),
}
_NEEDED = ("media file name", "subject", "behavior")
_AGGREGATED = Layout(_COMMON | {"start": (), "stop": ()}, (*_NEEDED, "start", "stop"), ("start", "stop"))
_TABULAR = Layout(
    _COMMON | _MODIFIERS | {"time": (), "status": ("behavior type",)}, (*_NEEDED, "time", "status"), ("time",)
)
LAYOUTS = (_AGGREGATED, _TABULAR)
_PLAYER = re.compile(r"(?:^|\|)player #\d+:")
_WEEK = 7 * 86_400
"""BORIS takes a later time for a date."""
_ZONES = range(-12 * 3600, 14 * 3600 + 1, 900)


def read_export(path: Path, table: Table, videos: Videos, found: Examples) -> None:
    table.decimal_marks = {".", ","} - table.thousands_marks  # BORIS writes three decimals, and no groups
    observations: dict[str, list[Row]] = {}
    for row in table.rows:
        observations.setdefault(row.text("observation id"), []).append(row)
    for name, rows in observations.items():
        if not any(map(_has_media, rows)):
            found.notes.append(f"{table.name}: left out the observation {name}, which has no video.")
            continue
        if _PLAYER.match(rows[0].text("source")):
            observation = _from_source(path, rows, videos, found)
        else:
            observation = _from_named_files(path, rows, videos)
        if table.layout is _TABULAR:
            observation.add_events(found, map(_event, rows))
            continue
        for row in rows:
            event = Event(_time(row), row.text("subject"), row.name("behavior"), "", True, row.origin)
            if list(timed([event], found)):
                interval = row.interval(event.time, row.seconds("stop"))
                observation.add(found, interval, event.behaviour, event.subject, row.origin)


def _has_media(row: Row) -> bool:
    named = not row.is_blank("media file name") and row.text("media file name").upper() != "LIVE"
    return named or bool(_PLAYER.match(row.text("source")))


def _time(row: Row) -> float:
    column = "time" if row.table.layout is _TABULAR else "start"
    return math.nan if row.text(column).upper() in ("NA", "NAN") else row.seconds(column)


def _event(row: Row) -> Event:
    status = row.text("status").upper()
    if status not in ("START", "STOP", "POINT"):
        raise row.error(f"the status {status!r} is not START, STOP or POINT")
    modifiers = "|".join(map(row.text, _MODIFIERS))
    time, subject, behaviour = _time(row), row.text("subject"), row.name("behavior")
    return Event(time, subject, behaviour, modifiers, status != "POINT", row.origin, status == "STOP")


def _offset(row: Row) -> float:
    """In a column, or in old tabular exports above the header."""
    for cells in row.table.preamble:
        if len(cells) > 1 and str(cells[0]).casefold() == "time offset (s)":
            row = Row(row.table, row.line, {"time offset": cells[1]})
    return 0.0 if row.is_blank("time offset") else row.seconds("time offset")


def _from_source(path: Path, rows: list[Row], videos: Videos, found: Examples) -> Observation:
    """Newer exports list each player's files, with their lengths."""
    first, offset = rows[0], _offset(rows[0])
    _, player, *others = _PLAYER.split(first.text("source"))
    if others:
        found.notes.append(f"{first.origin}: of {len(others) + 1} players, only the first gives examples.")
    stated = first.text("media duration").split("|")[0].split(";")
    names = re.split(r"(?<=\.\w{2});|(?<=\.\w{3});|(?<=\.\w{4});", player)  # a name may hold a semicolon
    files = [beside(path, name.strip()) for name in names]
    with expecting(first.origin, "a row of BORIS's"):
        lengths = [
            videos.length(file) or math.inf if text in ("", "NA") else float(text.replace(",", "."))
            for file, text in zip(files, stated if stated != [""] else stated * len(files), strict=True)
        ]
    if math.inf in lengths[:-1]:
        raise first.error("this export does not say how long its videos are. Add them to the library")
    times = [time - offset for row in rows if not math.isnan(time := _time(row))]
    if min(times, default=0) < _WEEK or min(times) < sum(lengths) < math.inf:
        return Observation.end_to_end(files, lengths, offset)
    dates = _dates_by_frames(rows, names, offset) or _dates_by_tags(first, files, lengths, times, videos)
    dated = sorted(dates)
    starts = [dates[at] + offset for at in dated]
    return Observation.dated([files[at] for at in dated], [lengths[at] for at in dated], starts, first.origin)


def _dates_by_frames(rows: list[Row], names: list[str], offset: float) -> dict[int, float]:
    """The creation date of each file with events, by its position. An event's frame says how far in it is."""
    dates: dict[int, list[float]] = {}
    for row in rows:
        name = names[0] if len(names) == 1 else row.text("media file name")
        if name not in names or (offset and len(names) > 1):  # BORIS forgets the offset as it names the file
            return {}
        own = dates.setdefault(at := names.index(name), [])
        with suppress(ValueError, ArithmeticError, IndexError):  # BORIS did not know the frame or the rate
            rate = float(row.text("fps").split("|")[0].split(";")[at].replace(",", "."))
            own.append(round(_time(row) - offset - float(row.text("image index")) / rate))
    return {at: median_low(own) for at, own in dates.items()} if all(dates.values()) else {}


def _dates_by_tags(
    row: Row, files: list[Path], lengths: list[float], times: list[float], videos: Videos
) -> dict[int, float]:
    """BORIS reads a file's tag as local time. If this computer's zone does not fit, only one other may."""
    from reelfind.media.container import opened

    try:
        tags = []
        for file in files:
            with opened(confirm(videos.find(file).source).path) as video:
                tags.append(datetime.fromisoformat(video.container.metadata["creation_time"][:19]))
    except (ReelfindError, KeyError, ValueError):
        tags = []

    def fits(dates: list[float]) -> bool:
        return all(
            any(0 <= time - date <= length for date, length in zip(dates, lengths, strict=False))
            for time in times
        )

    here = [tag.timestamp() for tag in tags]
    anywhere = [[tag.replace(tzinfo=UTC).timestamp() - zone for tag in tags] for zone in _ZONES]
    if len(fitting := [here] if fits(here) else list(filter(fits, anywhere))) != 1:
        raise row.error(
            f"its times are dates, counted from the creation date of {files[0].name}, which neither this "
            "export nor the video settles. Give the .boris project instead"
        )
    return dict(enumerate(fitting[0]))


def _from_named_files(path: Path, rows: list[Row], videos: Videos) -> Observation:
    """Old exports name only files with events in them, and give no file's length."""
    first, in_order = rows[0], sorted(rows, key=_time)
    files = [
        beside(path, name) for name in dict.fromkeys(row.text("media file name", True) for row in in_order)
    ]
    lengths = [videos.length(file) or 0.0 for file in files]
    stated = None if first.is_blank("total length") else first.number("total length")
    complete = all(lengths) and (stated is None or abs(sum(lengths) - stated) < 1)
    if not complete and (len(files) > 1 or lengths[0]):
        raise first.error(
            "the observation runs over several files, and this export does not say where each begins. "
            "Give the .boris project instead"
        )
    return Observation.end_to_end(files, lengths, _offset(first))
