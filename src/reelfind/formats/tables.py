"""Tables as people save them: any delimiter, decimal mark and column order, under any title."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from reelfind.errors import InputError
from reelfind.formats.grids import Cell, Grid, HoursOrMinutes, Line, read_grids
from reelfind.formats.text import tidy
from reelfind.types import Interval

MOST_ROWS = 200_000
_HEADER_WITHIN = 100
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"}
_DECIMAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<group>[.,\s'\u2019])\d{3}((?P=group)\d{3})*(?P<rest>[.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)\s*([ap]m)?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The columns of one kind of table."""

    columns: Mapping[str, Sequence[str]]
    """Each column's name, and the other headings that it goes by."""
    required: Sequence[str]
    numeric: Sequence[str]
    names: Sequence[str] = ()
    """Those whose values are typed over and over, and not always alike."""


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
        text = f"{cell:.15g}" if isinstance(cell, float) else re.sub(r"^'(?=[=+@-])", "", cell)
        if required and not text:
            raise self.error(f"the {column} is empty")
        return text

    def name(self, column: str) -> str:
        return tidy(self.text(column, required=True))

    def interval(self, start: str = "start", end: str = "end") -> Interval:
        interval = Interval(self.seconds(start), self.seconds(end))
        if interval.end < interval.start:
            raise self.error(f"it ends at {interval.end:g} s, before it starts at {interval.start:g} s")
        return interval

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
            return self.number(column)
        time = _CLOCK.fullmatch(_bare(cell))
        if not time or (time[1] and int(time[2]) > 59) or (time[4] and not time[1]):
            raise self.error(f"the {column} {cell!r} is neither seconds nor HH:MM:SS.mmm")
        hours = int(time[1] or 0)
        if time[4]:  # a spreadsheet shows 0:00:05 as 12:00:05 AM
            hours = hours % 12 + 12 * (time[4].lower() == "pm")
        return round(hours * 3600 + int(time[2]) * 60 + float(time[3].replace(",", ".")), 9)


def _bare(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    return re.sub(r"^'|\s*(s|secs?|seconds|px)$", "", text).replace("\u2212", "-")


@lru_cache(4096)
def _heading(cell: Cell) -> str:
    text = unicodedata.normalize("NFKC", str(cell)).casefold()
    return re.sub(r"[\W_]+", "", re.sub(r"[(\[ _](s|secs?|seconds|px)[)\]]?$", "", text))


def _positions(cells: list[Cell], layout: Layout) -> dict[str, list[int]]:
    """Where each column is: under its own name if that is there, or else under the first of its others."""
    headings = [_heading(cell) for cell in cells]
    found = {}
    for column, others in layout.columns.items():
        for wanted in map(_heading, (column, *others)):
            if wanted in headings:
                found[column] = [index for index, heading in enumerate(headings) if heading == wanted]
                break
    return found


def read_tables(path: Path, *layouts: Layout) -> list[Table]:
    """The file's table, or one for each sheet that has one.

    Of the layouts that fit, the most demanding is taken. If none does, the first is recommended.
    """
    tables: list[Table] = []
    nearest: list[str] = list(layouts[0].required)
    for grid in read_grids(path):
        preamble: list[list[Cell]] = []
        for header in islice(grid.lines, _HEADER_WITHIN):
            missing = [[c for c in one.required if c not in _positions(header[1], one)] for one in layouts]
            if fitting := [one for one, lacks in zip(layouts, missing, strict=True) if not lacks]:
                table = Table(grid.name, max(fitting, key=lambda one: len(one.required)), preamble)
                tables.append(_filled(table, grid, header, MOST_ROWS - sum(len(t.rows) for t in tables)))
                break
            nearest = min(nearest, missing[0], key=len)
            preamble.append(header[1])
        if tables and grid.delimiter:
            break
    if not tables:
        raise InputError(
            f"{path.name} has no column named {' or '.join(nearest)}. "
            f"It needs a header row with at least {','.join(layouts[0].required)}."
        )
    if not any(table.rows for table in tables):
        raise InputError(f"{path.name} has no rows under its header.")
    return tables


def _filled(table: Table, grid: Grid, header: Line, room: int) -> Table:
    positions = _positions(header[1], table.layout)
    for column, found in positions.items():
        if len(found) > 1:
            raise InputError(f"{grid.name}, row {header[0]}: two columns are named {column}. Remove one.")
    for number, cells in grid.lines:
        filled = [cell for cell in cells if cell != ""]
        is_comment = len(filled) == 1 and str(cells[0]).startswith("#")
        if not filled or is_comment or cells == header[1]:
            continue
        row = Row(table, number, {name: cells[at] for name, (at,) in positions.items() if at < len(cells)})
        if grid.delimiter and any(cells[len(header[1]) :]):
            raise row.error(
                f"it has more cells than the header. Put any value with {grid.delimiter!r} in quotation marks"
            )
        if grid.delimiter and any(
            "\n" in str(cell) and grid.delimiter in str(cell) for cell in row.cells.values()
        ):
            raise row.error("a quotation mark is left open")
        if len(table.rows) == room:
            raise InputError(f"{grid.name} has more than the limit of {MOST_ROWS:,} rows. Split it.")
        table.rows.append(row)
    table.decimal_marks, table.thousands_marks = _marks(table, grid.delimiter)
    for column in table.layout.names:
        _unify(table.rows, column)
    return table


def _marks(table: Table, delimiter: str) -> tuple[set[str], set[str]]:
    cells = (row.cells.get(column) for row in table.rows for column in table.layout.numeric)
    numbers = [_bare(cell) for cell in cells if isinstance(cell, str) and cell.casefold() not in _BLANKS]
    decimal, thousands = set(), set()
    for text in numbers:
        if grouped := _GROUPED.fullmatch(text):
            thousands.update([] if _DECIMAL.fullmatch(text) else [grouped["group"]])
            text = grouped["rest"] or ""
        decimal.update(re.findall("[.,]", text)[-1:])
    # Semicolons go with decimal commas, unless every number has a point.
    usual = "," if delimiter == ";" and not all("." in text for text in numbers) else "."
    return decimal or {usual} - thousands, thousands


def _unify(rows: list[Row], column: str) -> None:
    """Walk, WALK and walk. get the commonest spelling. In codes of one or two letters, case counts."""
    spellings: dict[str, list[Row]] = {}
    for row in rows:
        name = unicodedata.normalize("NFKC", tidy(row.text(column))).removesuffix(".")
        spellings.setdefault(name.casefold() if len(name) > 2 else name, []).append(row)
    for alike in spellings.values():
        counts = Counter(row.cells.get(column, "") for row in alike)
        commonest = max(counts, key=lambda cell: (counts[cell], _plainness(str(cell))))
        for row in alike:
            row.cells[column] = commonest


def _plainness(name: str) -> tuple[bool, ...]:
    """Decides between spellings that are equally common."""
    return not name.endswith("."), unicodedata.is_normalized("NFKC", name), not name.isupper()


def beside(document: Path, written: str) -> Path:
    """A path as a document gives it, from any operating system. A relative one starts at the document."""
    if written.startswith("file:"):
        written = re.sub(
            r"^///?(?=[A-Za-z]:)|^//(localhost)?(?=/)", "", unquote(written[5:], errors="surrogateescape")
        )
    if os.path.exists(literal := document.absolute().parent / written):  # noqa: PTH110 (never raises)
        return Path(os.path.normpath(literal))
    if PureWindowsPath(written).drive:
        return Path(written)
    return Path(os.path.normpath(document.absolute().parent / os.path.expanduser(written.replace("\\", "/"))))  # noqa: PTH111
