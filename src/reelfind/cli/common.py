"""Options and helpers that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from reelfind.library import Library
    from reelfind.types import Scope

LibraryOption = Annotated[
    Path | None,
    typer.Option(
        "--library", envvar="REELFIND_LIBRARY", metavar="DIR", help="By default, in your data folder."
    ),
]
ClusterOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler.")]
TopOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Hits for each query. By default, every match.")
]
MethodOptions = Annotated[
    list[str] | None, typer.Option("--option", metavar="NAME=VALUE", help="For the method.")
]
InOption = Annotated[
    list[str] | None, typer.Option("--in", metavar="PATH", help="Search only this file, folder or pattern.")
]
FromOption = Annotated[str | None, typer.Option("--from", metavar="TIME", help="Search each file from here.")]
ToOption = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Search each file up to here.")]
SaveOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Keep the search, to judge its hits and run it again.")
]
ReplaceOption = Annotated[
    bool, typer.Option("--replace", help="With --save: take over that search and its judgements.")
]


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


def check_saving(save: str | None, replace: bool) -> None:
    if replace and save is None:
        raise typer.BadParameter("--replace goes with --save NAME")


def parse_scope(paths: list[str] | None, start: str | None, end: str | None) -> Scope:
    from reelfind.types import Scope

    scope = Scope(tuple(paths or ()), _seconds(start or "0"), _seconds(end) if end else float("inf"))
    if not scope.start < scope.end:
        raise typer.BadParameter("--to must be later than --from")
    return scope


def _seconds(text: str) -> float:
    try:
        return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not seconds or HH:MM:SS.mmm") from None
