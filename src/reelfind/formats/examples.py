"""Labelled intervals, from a table or from an annotation tool's own file."""

from pathlib import Path

from reelfind.formats.tables import Layout, beside, read_tables
from reelfind.types import Example

_LAYOUT = Layout(
    {"file": (), "start": (), "end": (), "label": (), "region": ()},
    ("file", "start", "end", "label"),
    ("start", "end"),
)


def read_examples(path: Path) -> list[Example]:
    return [
        Example(
            beside(path, row.text("file", True)),
            row.seconds("start"),
            row.seconds("end"),
            row.name("label"),
            row.text("region") or None,
            row.origin,
        )
        for table in read_tables(path, _LAYOUT)
        for row in table.rows
    ]
