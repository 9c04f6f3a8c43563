"""Excel workbooks, in which text is never a formula."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import xlsxwriter

from reelfind.errors import InputError
from reelfind.formats.job import Documents, Job, about
from reelfind.formats.plain import hit_rows, summary
from reelfind.formats.text import Value, spelt

_MOST_ROWS = 1_048_575


class Sheet(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[Value]]


def about_sheet(settings: Mapping[str, Value], notes: Sequence[str]) -> Sheet:
    return Sheet(("setting", "value"), [*settings.items(), *(("note", note) for note in notes)])


def workbook(sheets: Mapping[str, Sheet], pictures: Mapping[str, bytes] | None = None) -> bytes:
    """Each of the PNG `pictures` gets a sheet of its own. Columns named as shares show percentages."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        heading = book.add_format({"bold": True, "bottom": 1})
        percent = book.add_format({"num_format": "0.00%"})
        for name, (columns, rows) in sheets.items():
            if len(rows) > _MOST_ROWS:
                raise InputError(f"Excel holds {_MOST_ROWS:,} rows, and there are {len(rows):,}. Use CSV.")
            sheet = book.add_worksheet(name.capitalize())
            for column, title in enumerate(columns):
                sheet.write_string(0, column, title, heading)
                style = percent if "share" in title else None
                for row, cells in enumerate(rows, 1):
                    if isinstance(cell := cells[column], str):
                        sheet.write_string(row, column, spelt(cell))
                    elif cell is not None:
                        sheet.write(row, column, cell, style)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(rows), len(columns) - 1)
            sheet.autofit(600)
        for name, png in (pictures or {}).items():
            book.add_worksheet(name.capitalize()).insert_image(
                0, 0, f"{name}.png", {"image_data": io.BytesIO(png)}
            )
    return data.getvalue()


def write_xlsx(job: Job) -> Documents:
    queries = Sheet(("query", "found"), [(query, summary(hits)) for query, hits in job.by_query().items()])
    settings = about_sheet(about(job.results), job.results.notes)
    return {"": workbook({"hits": Sheet(*hit_rows(job.hits)), "queries": queries, "about": settings})}
