"""Users' names and labels stay text: in terminals, spreadsheets, line-based formats and file names."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

Value = str | int | float | None


def one_line(text: str) -> str:
    """Without line breaks and control codes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]+", " ", text)


def valid(text: str) -> str:
    """For formats that must be Unicode, which a file's name need not be."""
    return text.encode(errors="replace").decode()


def tidy(name: str) -> str:
    """Labels and topics that look the same are the same."""
    return " ".join(unicodedata.normalize("NFC", one_line(name)).split())


def file_name(text: str) -> str:
    """Safe as part of a name on any operating system."""
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "_.-" else " " for c in tidy(text))
    return "_".join("".join(kept).split()).strip("._-").encode()[:80].decode(errors="ignore") or "_"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def as_csv(rows: Iterable[Sequence[Value]]) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [
            f"'{cell}" if isinstance(cell, str) and re.match(r"[\t\r\0]|\s*[=+@-]", cell) else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue()


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """Lines with the cells in columns, leaving out those that are empty below the heading."""
    columns = []
    for index, column in enumerate(zip(*rows, strict=True)):
        if any(column[1:]):
            cells = [one_line(cell) for cell in column]
            width = max(map(_width, cells))
            gaps = [" " * (width - _width(cell)) for cell in cells]
            columns.append([g + c if index in right else c + g for c, g in zip(cells, gaps, strict=True)])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
