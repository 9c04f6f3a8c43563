"""Options and helpers that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from reelfind.library import Library

LibraryOption = Annotated[
    Path | None,
    typer.Option(
        "--library", envvar="REELFIND_LIBRARY", metavar="DIR", help="By default, in your data folder."
    ),
]
ClusterOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler.")]


def open_library(path: Path | None) -> Library:
    from reelfind.library import Library

    return Library(path)


def say(message: str) -> None:
    """Messages go to standard error, as plain text."""
    typer.echo(message, err=True)


def parse_box(text: str) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not four numbers X,Y,W,H") from None
    return x, y, width, height


def parse_pairs(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or []:
        if "=" not in pair:
            raise typer.BadParameter(f"{pair!r} is not NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs or [])
