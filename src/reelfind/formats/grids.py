"""A text file, a workbook or a JSON list as rows of cells."""

import csv
import datetime
import gzip
import io
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from reelfind.errors import InputError
from reelfind.formats.text import FORMULA

MOST_BYTES = 100_000_000
MOST_COLUMNS = 1000
_MOST_LINES, _LONGEST_LINE = 2**20 + 1, 2**20  # a spreadsheet may save all its empty rows
WORKBOOKS = (".xlsx", ".xlsm")
_ESCAPE = re.compile(f"^'(?={FORMULA})")


class HoursOrMinutes(str):
    """A time cell shown as 1:30, which the spreadsheet took for hours and its author may not have."""


Cell = str | float


class Line(NamedTuple):
    number: int
    """As an editor or a spreadsheet shows it."""
    cells: list[Cell]
    unclosed: bool = False
    """Whether it has swallowed further lines, because a quotation mark is left open."""


class Grid(NamedTuple):
    name: str
    lines: Iterator[Line]
    delimiter: str = ""


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    check_size(path, len(data))
    return data


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path} holds more than the limit of {MOST_BYTES // 10**6} MB. Split it.")


def read_text(path: Path) -> str:
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'{path.name}, line {line}: this is not UTF-8 text. Save it as "CSV UTF-8" or as xlsx.'
        ) from error
    return text.rstrip("\x1a")


def read_json(path: Path) -> Any:
    data = read_bytes(path)
    try:
        if path.suffix.lower() == ".gz":
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MOST_BYTES + 1)
            check_size(path, len(data))
        return json.loads(data)
    except (ValueError, OSError, EOFError, RecursionError, zlib.error) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}.") from error


def lines_of(text: str) -> Iterator[str]:
    """With their ends, which may be of any system."""
    return (line[0] for line in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text))


def read_grids(path: Path) -> Iterator[Grid]:
    """Each sheet of a workbook, or a text file split at each of the usual delimiters."""
    if path.suffix.lower() in WORKBOOKS:
        yield from _sheets(path)
    elif path.suffix.lower() == ".json":
        yield Grid(path.name, _records(path))
    elif path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"Cannot read {path.suffix} files. Save {path.name} as xlsx or CSV.")
    else:
        text = read_text(path)
        for delimiter in ",;\t|":
            yield Grid(path.name, _split(path, text, delimiter), delimiter)


def _text(cell: str) -> str:
    cell = cell.replace("\0", "").strip()
    return _ESCAPE.sub("", cell).strip() if cell.startswith("'") else cell


def _split(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    def lines() -> Iterator[str]:
        for count, line in enumerate(lines_of(text), 1):
            if count > _MOST_LINES or len(line) > _LONGEST_LINE:
                raise InputError(f"{path.name} has too many lines, or too long a line, to be a table.")
            taken.append(line)
            yield line

    taken: list[str] = []
    number = 1
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            yield Line(number, list(map(_text, cells)), len(taken) > 1 and not _closed(taken, delimiter))
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        raise InputError(f"{path.name}, row {number}: {error}. Is a quotation mark left open?") from error


def _closed(lines: list[str], delimiter: str) -> bool:
    try:
        next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _records(path: Path) -> Iterator[Line]:
    records = read_json(path)
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path.name} is not a list of rows, each with named values.")
    keys = list(dict.fromkeys(key for record in records for key in record))[:MOST_COLUMNS]
    yield Line(0, keys)
    for number, record in enumerate(records, 1):
        values = (record.get(key) for key in keys)
        yield Line(number, [v if isinstance(v, float) else "" if v is None else str(v) for v in values])


def _sheets(path: Path) -> Iterator[Grid]:
    import openpyxl

    data = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(data) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(f"{path} is not an xlsx workbook, or a damaged one.") from error
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some writers state a wrong size
            name = f"{path.name}, sheet {sheet.title}" if len(book.worksheets) > 1 else path.name
            yield Grid(name, _sheet_lines(name, sheet.iter_rows()))


def _sheet_lines(name: str, rows: Iterable[Any]) -> Iterator[Line]:
    try:
        for number, row in enumerate(rows, 1):
            yield Line(number, [_cell(cell) for cell in row[:MOST_COLUMNS]])
    except (zipfile.BadZipFile, ValueError, SyntaxError, IndexError) as error:
        raise InputError(f"{name} is damaged.") from error


def _cell(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.year <= 1900:  # a time of a day or more
        value -= datetime.datetime(1899, 12, 31)
    elif isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds()
        if seconds and not re.search("s", cell.number_format, re.IGNORECASE):
            return HoursOrMinutes(f"{seconds // 3600:.0f}:{seconds // 60 % 60:02.0f}")
        return seconds
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else _text(str(value).replace("_x000D_", "\r"))  # openpyxl leaves it escaped
