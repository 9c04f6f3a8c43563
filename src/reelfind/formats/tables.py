"""Tables as people save them: any delimiter, decimal mark and column order, under any title."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice, product
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from reelfind.errors import InputError
from reelfind.formats.grids import Cell, Grid, HoursOrMinutes, Line, read_grids
from reelfind.formats.text import name_key, tidy
from reelfind.types import Interval

MOST_ROWS = 200_000
HEADER_WITHIN = 100
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"}
_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[.,\s'\u2019])\d{3}((?P=group)\d{3})*(?P<rest>[.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)\s*([ap]m)?", re.IGNORECASE)
FRAMES = "frames"
_UNITS = {
    "": ("", "hh:mm:ss", "h:mm:ss", "mm:ss", "hh:mm:ss.ms", "ss.msec"),
    "ms": ("ms", "msec", "millis", "milliseconds"),
    "min": ("min", "mins", "minutes"),
    "timecode": ("timecode", "tc", "smpte", "hh:mm:ss:ff"),
    FRAMES: ("frame", "frames", "frame number", "frame no", "frame index", "frame idx", "frame id"),
}
"""What the heading of a time may say before or after its name. Of several columns, the first here is read."""
_UNIT_WORDS = {re.sub(r"\W", "", word): unit for unit, words in _UNITS.items() for word in words}
_UNIT_WORDS |= dict.fromkeys(("s", "sec", "secs", "seconds"), "s") | dict.fromkeys(("px", "pixels"), "")
_TOTALS = {"total", "totals", "sum", "mean", "average"}
_SECONDS_IN = {"ms": 0.001, "min": 60.0}
_IN_SECONDS = re.compile(r"[(\[ _](s|secs?|seconds|px)[)\]]?$", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table."""

    columns: Mapping[str, Sequence[str]]
    """Each column's name, and the other headings that it goes by."""
    required: Sequence[str]
    numeric: Sequence[str]
    names: Sequence[str] = ()
    """Those whose values are typed over and over, and not always alike."""
    times: Sequence[str] = ()
    """Those whose headings may name a unit."""

    @cached_property
    def _headings(self) -> dict[str, dict[str, str]]:
        """For each column, the unit that each of its headings implies, the likeliest heading first."""
        headings: dict[str, dict[str, str]] = {column: {} for column in self.columns}
        for column, others in self.columns.items():
            for unit, words in (_UNITS if column in self.times else {"": ("",)}).items():
                for name, word in product((column, *others), words):
                    for heading in (f"{name}-{word}", f"{word}-{name}"):
                        headings[column].setdefault(_heading(heading), unit)
        return headings

    def positions(self, header: Sequence[Cell]) -> dict[str, list[int]]:
        """Where each column is: under its own name, or else under the first of its others."""
        places: dict[str, list[int]] = {}
        for index, cell in enumerate(header):
            places.setdefault(_heading(cell), []).append(index)
        found = {}
        for column, headings in self._headings.items():
            if present := [heading for heading in headings if heading in places]:
                found[column] = places[present[0]]
                if {"", "min"} <= {headings[heading] for heading in present}:  # may be two halves of a time
                    found[column] = [index for heading in present for index in places[heading]]
        return found

    def missing(self, header: Sequence[Cell]) -> list[str]:
        present = self.positions(header)
        return [column for column in self.required if column not in present]

    def unit(self, column: str, heading: Cell) -> str:
        """Empty if the heading names none."""
        return self._headings[column].get(_heading(heading)) or "s" * bool(_IN_SECONDS.search(str(heading)))


@dataclass
class Table:
    name: str
    layout: Layout
    preamble: list[list[Cell]]
    """The rows above the header."""
    rows: list[Row] = field(default_factory=list)
    decimal_marks: set[str] = field(default_factory=set)
    """As its numbers use them beyond doubt. These two settle what 1,234 and 1.234 mean."""
    thousands_marks: set[str] = field(default_factory=set)
    headings: dict[str, Cell] = field(default_factory=dict)
    """Of the layout's columns that it has."""
    units: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    table: Table = field(repr=False)
    line: int
    cells: dict[str, Cell]

    @property
    def origin(self) -> str:
        return f"{self.table.name}, row {self.line}"

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.origin}: {cause}.")

    def text(self, column: str, required: bool = False) -> str:
        cell = self.cells.get(column, "")
        text = f"{cell:.15g}" if isinstance(cell, float) else cell
        if required and not text:
            raise self.error(f"the {column} is empty")
        return text

    def name(self, column: str) -> str:
        return tidy(self.text(column, required=True))

    def path(self) -> str:
        """The file as it is written, whether as a path or as a URL."""
        return without_scheme(self.text("file", required=True))

    def interval(self, start: float, end: float) -> Interval:
        if end < start:
            raise self.error(f"it ends at {end:g} s, before it starts at {start:g} s")
        return Interval(start, end)

    def is_blank(self, column: str) -> bool:
        return self.text(column).casefold() in _BLANKS

    def number(self, column: str) -> float:
        cell = self.cells.get(column, "")
        if isinstance(cell, float):
            return cell
        text = _bare(self.text(column, required=True))
        if grouped := _GROUPED.fullmatch(text):
            mark, table = grouped["group"], self.table
            if not _DECIMAL.fullmatch(text) or mark in table.thousands_marks - table.decimal_marks:
                text = text.replace(mark, "")
            elif mark not in table.decimal_marks - table.thousands_marks:
                raise self.error(
                    f"the {column} {text} could be {text.replace(mark, '')} or have three decimals. "
                    "Write it with a decimal mark like the other rows' and no thousands separator"
                )
        if not _DECIMAL.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
            raise self.error(f"the {column} {cell!r} is not a number")
        return value

    def seconds(self, column: str) -> float:
        cell = self.cells.get(column, "")
        if isinstance(cell, HoursOrMinutes):
            raise self.error(
                f"the {column} {cell} could be hours and minutes, or minutes and seconds. "
                "Write it as H:MM:SS, in a cell that shows seconds"
            )
        if isinstance(cell, float) or ":" not in _bare(cell):
            return self.number(column) * _SECONDS_IN.get(self.table.units.get(column, ""), 1.0)
        time = _CLOCK.fullmatch(_bare(cell))
        if not time or (time[1] and int(time[2]) > 59) or (time[4] and not time[1]):
            raise self.error(f"the {column} {cell!r} is not seconds, HH:MM:SS.mmm or HH:MM:SS:FF")
        hours = int(time[1] or 0)
        if time[4]:  # a spreadsheet shows 0:00:05 as 12:00:05 AM
            hours = hours % 12 + 12 * (time[4].lower() == "pm")
        return round(hours * 3600 + int(time[2]) * 60 + float(time[3].replace(",", ".")), 9)


def _bare(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    return re.sub(r"^'|\s*(s|secs?|seconds|px)$", "", text).replace("\u2212", "-")


def _letters(cell: Cell) -> str:
    return re.sub(r"[\W_]+", "", str(cell).casefold())


@lru_cache(4096)
def _heading(cell: Cell) -> str:
    return _letters(_IN_SECONDS.sub("", unicodedata.normalize("NFKC", str(cell))))


class NoHeader(InputError):
    """No row of a file names the columns that are needed."""


def _headers(path: Path, layouts: Sequence[Layout]) -> Iterator[tuple[Table, Grid, Line]]:
    """Of the layouts that fit, the most demanding is taken. If none does, the first is recommended."""
    nearest, empty = list(layouts[0].required), True
    for grid in read_grids(path):
        preamble: list[list[Cell]] = []
        for header in islice(grid.lines, HEADER_WITHIN):
            missing = [layout.missing(header.cells) for layout in layouts]
            if fitting := [layout for layout, names in zip(layouts, missing, strict=True) if not names]:
                layout = max(fitting, key=lambda layout: len(layout.required))
                yield Table(grid.name, layout, preamble), grid, header
                if grid.delimiter:
                    return
                nearest = []
                break
            alike = (
                names
                for one, names in zip(layouts, missing, strict=True)
                if one.columns is layouts[0].columns
            )
            nearest = min(nearest, *alike, key=len)
            empty &= not any(header.cells)
            preamble.append(header.cells)
    if nearest:
        cause = "is empty" if empty else f"has no column named {' or '.join(nearest)}"
        raise NoHeader(
            f"{path.name} {cause}. It needs a header row with at least {','.join(layouts[0].required)}."
        )


def has_header(path: Path, *layouts: Layout) -> bool:
    try:
        return bool(next(_headers(path, layouts)))
    except NoHeader:
        return False


def read_tables(path: Path, *layouts: Layout) -> list[Table]:
    """The file's table, or one for each sheet that has one."""
    tables: list[Table] = []
    for table, grid, header in _headers(path, layouts):
        for _ in fill(table, grid, header, MOST_ROWS - sum(len(other.rows) for other in tables)):
            pass
        tables.append(table)
    if not any(table.rows for table in tables):
        raise InputError(f"{path.name} has no rows under its header.")
    return tables


def fill(table: Table, grid: Grid, header: Line, room: int) -> Iterator[tuple[Row, list[Cell]]]:
    """Adds the grid's remaining lines to the table, and shows each new row with all of its cells."""
    positions = table.layout.positions(header.cells)
    for column, found in positions.items():
        if len(found) > 1:
            raise InputError(f"{grid.name}, row {header.number}: two columns are named {column}. Remove one.")
        table.headings[column] = header.cells[found[0]]
        if column in table.layout.times:
            table.units[column] = table.layout.unit(column, table.headings[column])
    for number, cells, unclosed in grid.lines:
        row = Row(table, number, {name: cells[at] for name, (at,) in positions.items() if at < len(cells)})
        if unclosed:
            raise row.error("a quotation mark is left open")
        filled = [cell for cell in cells if cell != ""]
        is_comment = len(filled) == 1 and str(cells[0]).startswith(("#", "```"))
        if not filled or is_comment or cells == header.cells or _is_total(row, filled):
            continue
        if not table.rows and all(_letters(cell) in _UNIT_WORDS for cell in filled):  # a row of units
            for column in table.units:
                table.units[column] = _UNIT_WORDS[_letters(row.text(column))] or table.units[column]
            continue
        if grid.delimiter and any(cells[len(header.cells) :]):
            raise row.error(
                f"it has more cells than the header. Put any value with {grid.delimiter!r} in quotation marks"
            )
        if len(table.rows) == room:
            raise InputError(f"{grid.name} has more than the limit of {MOST_ROWS:,} rows. Split it.")
        table.rows.append(row)
        yield row, cells
    table.decimal_marks, table.thousands_marks = _marks(table, grid.delimiter)
    for column in table.layout.names:
        if column in positions:
            _unify(table.rows, column)


def _is_total(row: Row, filled: list[Cell]) -> bool:
    """A row of sums under the others. One that is complete is about something named Total."""
    if not row.table.rows or str(filled[0]).casefold().rstrip(":") not in _TOTALS:
        return False
    required = row.table.layout.required
    numbers = all(isinstance(cell, float) or not re.search(r"[^\W\d]", cell) for cell in filled[1:])
    return numbers and not (required and all(map(row.text, required)))


def _marks(table: Table, delimiter: str) -> tuple[set[str], set[str]]:
    cells = (row.cells.get(column) for row in table.rows for column in table.layout.numeric)
    numbers = [_bare(cell) for cell in cells if isinstance(cell, str) and cell.casefold() not in _BLANKS]
    decimal, thousands = set(), set()
    for text in numbers:
        if grouped := _GROUPED.fullmatch(text):
            thousands.update([] if _DECIMAL.fullmatch(text) else [grouped["group"]])
            text = grouped["rest"] or ""
        decimal.update(re.findall("[.,]", text)[-1:])
    whole = ",000" if delimiter == ";" else ".000"
    for column in (column for column, unit in table.units.items() if unit == FRAMES):  # 1.250 is no frame
        groups = (_GROUPED.fullmatch(row.text(column)) for row in table.rows)
        thousands.update(match["group"] for match in groups if match and not match[0].endswith(whole))
    # Semicolons go with decimal commas, unless every number has a point.
    usual = "," if delimiter == ";" and not all("." in text for text in numbers) else "."
    return decimal or {usual} - thousands, thousands


def _unify(rows: list[Row], column: str) -> None:
    """Gives each name its commonest spelling."""
    spellings: dict[str, list[Row]] = {}
    for row in rows:
        spellings.setdefault(name_key(row.text(column)), []).append(row)
    for alike in spellings.values():
        counts = Counter(row.cells.get(column, "") for row in alike)
        commonest = max(counts, key=lambda cell: (counts[cell], _plainness(str(cell))))
        for row in alike:
            row.cells[column] = commonest


def _plainness(name: str) -> tuple[bool, ...]:
    """Decides between spellings that are equally common."""
    return not name.endswith("."), unicodedata.is_normalized("NFKC", name), not name.isupper()


def without_scheme(written: str) -> str:
    if not written.startswith("file:"):
        return written
    path = unquote(written.removeprefix("file:"), errors="surrogateescape")
    return re.sub(r"^/{1,3}(?=[A-Za-z]:)|^//(localhost)?(?=/)", "", path)


def beside(document: Path, written: str) -> Path:
    """A path as a document gives it, from any operating system. A relative one starts at the document."""
    written = without_scheme(written)
    if os.path.exists(literal := document.absolute().parent / written):  # noqa: PTH110 (never raises)
        return Path(os.path.normpath(literal))
    if PureWindowsPath(written).drive:
        return Path(written)
    return Path(os.path.normpath(document.absolute().parent / os.path.expanduser(written.replace("\\", "/"))))  # noqa: PTH111
