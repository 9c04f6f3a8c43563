"""The tables that BORIS exports: aggregated and tabular events, in old and new layouts."""

import re
from collections.abc import Callable
from pathlib import Path

from reelfind.formats.boris import Event, Observation
from reelfind.formats.labelled import Examples, expecting
from reelfind.formats.tables import Layout, Row, Table, beside

_MODIFIERS = {f"modifier {number}": () for number in range(1, 10)} | {"modifiers": ()}
_COMMON: dict[str, tuple[str, ...]] = {
    "observation id": (),
    "source": (),
    "media duration": (),
    "media": ("media file name", "media file path", "media file"),
    "total length": (),
    "time offset": (),
    "subject": (),
    "behavior": (),
}
_NEEDED = ("media", "subject", "behavior")
_AGGREGATED = Layout(_COMMON | {"start": (), "stop": ()}, (*_NEEDED, "start", "stop"), ("start", "stop"))
_TABULAR = Layout(
    _COMMON | _MODIFIERS | {"time": (), "status": ("behavior type",)}, (*_NEEDED, "time", "status"), ("time",)
)
LAYOUTS = (_AGGREGATED, _TABULAR)
Measure = Callable[[Path], float | None]
"""A file's length in seconds, if it can be learnt."""


def read_export(path: Path, table: Table, measure: Measure, found: Examples) -> None:
    observations: dict[str, list[Row]] = {}
    for row in table.rows:
        observations.setdefault(row.text("observation id"), []).append(row)
    for name, rows in observations.items():
        if all(row.is_blank("media") or row.text("media").upper() == "LIVE" for row in rows):
            found.notes.append(f"{table.name}: left out the observation {name}, which has no video.")
            continue
        observation = _observation(path, rows, measure, found)
        if table.layout is _TABULAR:
            observation.add_events(found, map(_event, rows))
            continue
        for row in rows:
            interval = row.interval("start", "stop")
            observation.add(found, interval, row.name("behavior"), row.text("subject"), row.origin)


def _event(row: Row) -> Event:
    status = row.text("status").upper()
    if status not in ("START", "STOP", "POINT"):
        raise row.error(f"the status {status!r} is not START, STOP or POINT")
    modifiers = "|".join(map(row.text, _MODIFIERS))
    time, subject, behaviour = row.seconds("time"), row.text("subject"), row.name("behavior")
    return Event(time, subject, behaviour, modifiers, status != "POINT", row.origin, status == "STOP")


def _offset(row: Row) -> float:
    """In a column, or in old tabular exports above the header."""
    for cells in row.table.preamble:
        if len(cells) > 1 and str(cells[0]).casefold() == "time offset (s)":
            row = Row(row.table, row.line, {"time offset": cells[1]})
    return 0.0 if row.is_blank("time offset") else row.seconds("time offset")


def _observation(path: Path, rows: list[Row], measure: Measure, found: Examples) -> Observation:
    first = rows[0]
    if first.text("source") and first.text("media duration"):
        player, *others = first.text("source").split("|")
        if others:
            found.notes.append(
                f"{first.origin}: of {len(others) + 1} players, only the first gives examples."
            )
        files = [beside(path, name.strip()) for name in re.sub(r"^player #\d+:", "", player).split(";")]
        with expecting(first.origin, "a row of BORIS's"):
            written = first.text("media duration").split("|")[0].split(";")
            lengths = [float(written[index]) for index in range(len(files) - 1)]
        return Observation.of(files, lengths, _offset(first))

    # Old exports name only files with events in them, and give no file's length.
    time = "time" if first.table.layout is _TABULAR else "start"
    names = dict.fromkeys(row.text("media", True) for row in sorted(rows, key=lambda row: row.seconds(time)))
    files = [beside(path, name) for name in names]
    lengths = [measure(file) or 0.0 for file in files]
    stated = None if first.is_blank("total length") else first.number("total length")
    complete = all(lengths) and (stated is None or abs(sum(lengths) - stated) < 1)
    if not complete and (len(files) > 1 or lengths[0]):
        raise first.error(
            "the observation runs over several files, and this export does not say where each begins. "
            "Give the .boris project instead"
        )
    return Observation.of(files, lengths, _offset(first))
