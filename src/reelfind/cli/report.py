"""`reelfind report`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from reelfind.cli import common, output

commands = typer.Typer()


def _seconds(help: str) -> object:
    return typer.Option(min=0, metavar="SECONDS", help=help, show_default=False)


@commands.command()
def report(
    images: Annotated[list[Path] | None, typer.Argument(metavar="IMAGE...", show_default=False)] = None,
    box: Annotated[list[str] | None, typer.Option(metavar="X,Y,W,H", help="One for each picture.")] = None,
    topics: Annotated[Path | None, typer.Option(metavar="FILE", help="Several things, as for find.")] = None,
    examples: Annotated[Path | None, typer.Option(metavar="FILE", help="Actions, as for detect.")] = None,
    saved: Annotated[str | None, typer.Option(metavar="NAME", help="A saved search of either kind.")] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only these actions.")] = None,
    complete: Annotated[bool, typer.Option("--complete", help="As for detect.")] = False,
    step: Annotated[float, _seconds("Things: look this often. By default 0.2.")] = 0.2,
    shortest: Annotated[float, _seconds("Things: leave out shorter appearances.")] = 0.0,
    gap: Annotated[float, _seconds("Things: bridge absences up to this long.")] = 0.0,
    bin: Annotated[float | None, _seconds("Actions: also count in time bins of this length.")] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="As for find or detect.")] = "fused",
    within: common.InOption = None,
    start: common.FromOption = None,
    end: common.ToOption = None,
    format: Annotated[str | None, typer.Option(metavar="NAME", help="table, csv, json, xlsx or png.")] = None,
    destination: output.OutputOption = None,
    library: common.LibraryOption = None,
) -> None:
    """Sum up how long a thing is on screen, or how often an action happens."""
    from reelfind.formats.export import protect_footage
    from reelfind.reports.report import format_of
    from reelfind.types import Box, Sample, Scope, Topic

    if sum(map(bool, (images, topics, examples, saved))) != 1:
        raise typer.BadParameter("give one of pictures, --topics, --examples and --saved")
    if len(box or []) > len(images or []):
        raise typer.BadParameter("there are more boxes than pictures")
    if (label or complete) and not examples:
        raise typer.BadParameter("--label and --complete go with --examples")
    with output.checking(
        destination, topics, examples, *(images or []), *output.pictures_in(topics, destination)
    ):
        name = format_of(destination, format)
    opened, scope = common.open_library(library), common.parse_scope(within, start, end)
    protect_footage([destination], opened.snapshot())
    query = opened.saved[saved].query if saved else None
    of_actions = bool(examples) or (query is not None and query.kind == "actions")
    if (step, shortest, gap) != (0.2, 0.0, 0.0) if of_actions else bin is not None:
        raise typer.BadParameter("--step, --shortest and --gap are for things, and --bin is for actions")

    results = opened.every_match(saved, None if scope == Scope() else scope) if saved else None
    if examples:
        results = opened.detect(examples, labels=label or (), complete=complete, method=method, scope=scope)
    if of_actions and results is not None:
        made = opened.action_report(results, bin)
    else:
        boxes = [Box(*common.parse_box(one)) for one in box or []]
        samples = tuple(Sample(*sample) for sample in zip_longest(images or [], boxes))
        wanted = (
            opened.saved.topics(query) if query else [Topic(one.stem, samples) for one in (images or [])[:1]]
        )
        with _looking() as progress:
            made = opened.screen_time(
                topics or wanted,
                results,
                step=step,
                shortest=shortest,
                gap=gap,
                progress=progress,
                method=method,
                scope=scope,
            )
    written = made.save(destination, name)
    if written or name != "table":
        for message in (*made.notes, *(f"Wrote {path}" for path in written)):
            common.say(message)


@contextmanager
def _looking() -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Looking through the matches", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
