"""`reelfind serve`."""

import sys
from typing import Annotated

import typer

from reelfind.cli import common

commands = typer.Typer()


@commands.command()
def serve(
    port: common.PortOption = 8765,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other computers connect.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="REELFIND_TOKEN",
            metavar="SECRET",
            help="A lasting token for programs. REELFIND_TOKEN is the safer way to give it.",
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the app, when started from a terminal.")] = True,
    library: common.LibraryOption = None,
) -> None:
    """Search, watch and correct in a web browser."""
    if token and any(token in argument for argument in sys.argv):
        from setproctitle import setproctitle

        setproctitle("reelfind serve")  # every account can read a command line
    from reelfind.web import server

    server.serve(common.open_library(library), host, port, browser and sys.stderr.isatty(), token)
