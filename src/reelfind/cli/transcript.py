"""`reelfind transcript`."""

from pathlib import Path
from typing import Annotated

import typer

from reelfind.cli import common, output

commands = typer.Typer()


@commands.command()
def transcript(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file of the library, by its path or name.")],
    format: Annotated[str | None, typer.Option(metavar="NAME", help="txt, vtt or srt.")] = None,
    track: Annotated[
        str | None, typer.Option(metavar="N", help="A number, subtitles or speech. By default the first.")
    ] = None,
    destination: output.OutputOption = None,
    library: common.LibraryOption = None,
) -> None:
    """Show what is said in a file, from its subtitles or its speech."""
    from reelfind.formats.saving import chosen_format, save
    from reelfind.formats.transcripts import SUFFIXES, transcript_text

    opened = common.open_library(library)
    with output.checking(destination, opened, [file]):
        name = chosen_format(SUFFIXES, format, destination) if format or destination else "txt"
    found = opened.transcript(file, track)
    if not found.complete:
        common.say("Some of its speech is not indexed yet. Run `reelfind add` to finish.")
    elif not found.lines:
        common.say("No speech was heard in it.")
    common.say(
        *(f"Wrote {path}" for path in save(transcript_text(found.lines, name), destination, keep_old=True))
    )
