"""The `reelfind` command. Command modules import the rest of the package only when they run."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from reelfind.errors import ReelfindError

# Each module has a Typer named `commands`.
_MODULES = ("add", "find", "detect", "saved", "report", "care", "evaluate", "serve", "demo")

app = typer.Typer(
    help="Index video archives once, then find things and actions in them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in _MODULES:
    if find_spec(f"reelfind.cli.{module}"):
        app.add_typer(import_module(f"reelfind.cli.{module}").commands)


@app.callback()
def _root() -> None:
    pass


def main() -> None:
    try:
        app()
    except ReelfindError as error:
        print(f"reelfind: {error}", file=sys.stderr)
        sys.exit(1)
