"""`reelfind add`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reelfind.cli.common import ClusterOption, LibraryOption, open_library, parse_box, parse_pairs, say
from reelfind.formats.text import counted

if TYPE_CHECKING:
    from reelfind.indexing.progress import Progress

commands = typer.Typer()
_LOG_SECONDS = 30


def _rate(text: str) -> float:
    try:
        rate = float(Fraction(text))
    except (ValueError, ZeroDivisionError):
        rate = 0
    if rate <= 0:
        raise typer.BadParameter(f"{text!r} is not a rate such as 25, 29.97 or 30000/1001")
    return rate


@commands.command()
def add(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", show_default=False, readable=False)
    ] = None,
    channels: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="Of keypoints, appearance, meaning and motion. By default the library's own, or all.",
        ),
    ] = None,
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="A run of the instance paper.")] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Pass over the files and folders that fit.")
    ] = None,
    region: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=X,Y,W,H", help="Index this part of the picture on its own."),
    ] = None,
    join_parts: Annotated[
        bool, typer.Option("--join-parts", help="Take a camera's numbered parts as one recording.")
    ] = False,
    frame_rate: Annotated[
        float | None,
        typer.Option(metavar="RATE", parser=_rate, help="Take each folder of numbered frames as one video."),
    ] = None,
    models: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take the models' weights from here; download nothing.")
    ] = None,
    option: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="For a channel.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="By default, all cores.")] = None,
    cluster: ClusterOption = None,
    library: LibraryOption = None,
) -> None:
    """Index videos, stills and folders. Without a path, finish the files that the library has."""
    from reelfind.indexing.walk import passed_over_sentence

    regions = {name: parse_box(box) for name, box in parse_pairs(region).items()}
    if len(regions) < len(region or ()):
        raise typer.BadParameter("each --region needs a name of its own")
    with indexing_progress() as progress:
        report = open_library(library).add(
            paths or [],
            channels=channels or (),
            preset=preset,
            exclude=exclude or (),
            regions=regions,
            join_parts=join_parts,
            frame_rate=frame_rate,
            options=parse_pairs(option) | ({"models": str(models)} if models else {}),
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
    for skipped in report.skipped:
        say(f"Skipped {skipped.file}: {skipped.reason}.")
    for note in report.notes:
        say(note)
    if report.passed_over:
        say(passed_over_sentence(report.passed_over))
    say(
        f"Indexed {counted(report.indexed, 'file')}; {report.unchanged:,} already in the library; "
        f"{len(report.skipped):,} skipped."
    )


@contextmanager
def indexing_progress() -> Iterator[Callable[[Progress], None]]:
    """A bar with the time left on a terminal, and a line now and then in a log."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[left]}"),
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    task, logged = bar.add_task("", total=None, left=""), time.monotonic()

    def show(progress: Progress) -> None:
        nonlocal logged
        files = f"{progress.files_done:,} of {counted(progress.files, 'file')}"
        seconds = progress.seconds_left
        left = "" if seconds is None else f"{timedelta(seconds=round(seconds))} left"
        bar.update(task, completed=progress.done, total=progress.total, description=files, left=left)
        bar.start()  # only now: a model's download has a bar of its own
        if bar.disable and left and time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            say(f"Indexed {files} ({progress.done / progress.total:.0%}, {left})")

    try:
        yield show
    except KeyboardInterrupt:
        bar.live.stop()
        say("Stopped. What was finished is kept; run the same command to go on.")
        raise typer.Exit(130) from None
    finally:
        bar.live.stop()
