"""The `reelfind` command. Command modules import the rest of the package only when they run."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from reelfind import __version__
from reelfind.cli.common import say
from reelfind.errors import ReelfindError

# Each module has a Typer named `commands`.
_MODULES = ("add", "find", "detect", "saved", "report", "care", "evaluate", "serve", "demo")

app = typer.Typer(
    help="Index video archives once, then find things and actions in them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for module in _MODULES:
    app.add_typer(import_module(f"reelfind.cli.{module}").commands)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"reelfind {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except ReelfindError as error:
        say(*f"reelfind: {error}".split("\n"))
        sys.exit(1)
    except OSError as error:  # such as a full disk under redirected output
        say(f"reelfind: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(1)
