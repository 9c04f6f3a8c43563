"""`reelfind add`."""

from pathlib import Path
from typing import Annotated

import typer

from reelfind.cli.common import ClusterOption, LibraryOption, open_library, parse_box, parse_pairs, say

commands = typer.Typer()


@commands.command()
def add(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="PATH...", show_default=False)] = None,
    channels: Annotated[str | None, typer.Option(metavar="A,B", help="By default the library's own.")] = None,
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="A run of the instance paper.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="GLOB")] = None,
    region: Annotated[
        list[str] | None, typer.Option(metavar="NAME=X,Y,W,H", help="Index this part on its own.")
    ] = None,
    option: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="For a channel.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="By default, all cores.")] = None,
    cluster: ClusterOption = None,
    library: LibraryOption = None,
) -> None:
    """Index videos, stills and folders. Without a path, finish the files that the library has."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Indexing", total=None)
        report = open_library(library).add(
            paths or [],
            channels=channels or (),
            preset=preset,
            exclude=exclude or (),
            regions={name: parse_box(box) for name, box in parse_pairs(region).items()},
            options=parse_pairs(option),
            jobs=jobs,
            cluster=cluster,
            progress=lambda progress: bar.update(task, completed=progress.done, total=progress.total),
        )
    for skipped in report.skipped:
        say(f"Skipped {skipped.file}: {skipped.reason}")
    say(f"Indexed {report.indexed} files; {report.unchanged} unchanged; {len(report.skipped)} skipped.")
