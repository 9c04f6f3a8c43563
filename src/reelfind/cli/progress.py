"""Bars on standard error, when that is a terminal."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

import typer

from reelfind.cli.common import say
from reelfind.formats.text import counted

if TYPE_CHECKING:
    from reelfind.indexing.progress import Progress

_LOG_SECONDS = 30


@contextmanager
def _bar() -> Iterator[Callable[[str, float, float, str], None]]:
    """Gives a function of a title, the work done, its total, and a remark. A log gets a line now and then."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    bar = bars.Progress(
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[remark]}"),
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    task, logged = bar.add_task("", total=None, remark=""), time.monotonic()

    def show(title: str, done: float, total: float, remark: str) -> None:
        nonlocal logged
        bar.update(task, description=title, completed=done, total=total, remark=remark)
        bar.start()  # only now: a model's download has a bar of its own
        if bar.disable and total and time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            say(f"{title} ({done / total:.0%}{remark and ', '}{remark})")

    try:
        yield show
    finally:
        bar.live.stop()


@contextmanager
def indexing_progress() -> Iterator[Callable[[Progress], None]]:
    def advance(progress: Progress) -> None:
        seconds = progress.seconds_left
        left = "" if seconds is None else f"{timedelta(seconds=round(seconds))} left"
        title = f"Indexed {progress.files_done:,} of {counted(progress.files, 'file')}"
        show(title, progress.done, progress.total, left)

    try:
        with _bar() as show:
            yield advance
    except KeyboardInterrupt:
        say("Stopped. What was finished is kept; run the same command to go on.")
        raise typer.Exit(130) from None


@contextmanager
def report_progress() -> Iterator[Callable[[int, int], None]]:
    with _bar() as show:
        yield lambda done, total: show(f"Looked through {done:,} of {total:,} matches", done, total, "")
