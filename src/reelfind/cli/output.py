"""The options with which every search chooses where its results go, and in what form."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reelfind.cli.common import say
from reelfind.errors import InputError

if TYPE_CHECKING:
    from reelfind.library import Library
    from reelfind.types import Results

FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="NAME",
        help="table (the default), csv, json, xlsx, html, sheet, clips, edl, otio, fcp7, vtt, elan, boris "
        "or trec.",
    ),
]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here. The suffix implies the format."),
]
MaybesOption = Annotated[
    bool, typer.Option("--maybes", help="Put maybes too into formats that have no verdict, such as edl.")
]
ShotsOption = Annotated[
    Path | None, typer.Option("--shots", metavar="FILE", help="For trec: the table of reference shots.")
]
PaddingOption = Annotated[
    float,
    typer.Option("--padding", min=0, metavar="SECONDS", help="For clips and editors: add this at both ends."),
]


def check_output(format: str | None, output: Path | None, *inputs: Path | None) -> str:
    """The format's name. Call it before a search, so that a wrong option costs no wait."""
    from reelfind.formats.export import format_of

    with checking(output, *inputs):
        return format_of(output, format)


@contextmanager
def checking(output: Path | None, *inputs: Path | None) -> Iterator[None]:
    """What is wrong with the output is wrong usage."""
    if output and any(path and _is_read(output, path) for path in inputs):
        raise typer.BadParameter(f"--output would write over {output}, which the search reads")
    try:
        yield
    except InputError as error:
        raise typer.BadParameter(str(error)) from error


def _is_read(output: Path, given: Path) -> bool:
    """By identity, since a file system may ignore case. A folder of examples stands for its text files."""
    with suppress(OSError):
        return any(map(output.samefile, given.glob("*.txt") if given.is_dir() else [given]))
    return output.resolve() == given.resolve()


def pictures_in(topics: Path | None, output: Path | None) -> list[Path]:
    """The pictures and masks of a table of topics, if there is a file that the output would replace."""
    if not (topics and output and os.path.isfile(output)):  # noqa: PTH113 (never raises)
        return []
    from reelfind.formats.topics import read_topics

    samples = [sample for topic in read_topics(topics) for sample in topic.samples]
    return [one for sample in samples for one in (sample.image, sample.mask) if isinstance(one, Path)]


def show(
    library: Library,
    results: Results,
    format: str | None = None,
    output: Path | None = None,
    maybes: bool = False,
    shots: Path | None = None,
    padding: float = 0.0,
) -> None:
    """Results go to standard output or the file; whatever else the user must know, to standard error."""
    from reelfind.formats.export import FORMATS
    from reelfind.formats.text import counted, one_line

    name = check_output(format, output)
    written = library.export(results, output, name, maybes=maybes, shots=shots, padding=padding)
    if name == "table" and output is None:
        return
    for note in results.notes:
        say(one_line(note))
    left_out = [hit for hit in results if not FORMATS[name].holds(hit, maybes)]
    if not any(hit.verdict == "match" for hit in results) and not FORMATS[name].ranking:
        say("There is no match.")
    if stills := sum(not FORMATS[name].holds(hit, True) for hit in left_out):
        say(f"Left out {counted(stills, 'still')}, for which {name} has no place.")
    if len(left_out) > stills:
        say(f"Left out {counted(len(left_out) - stills, 'maybe')}; --maybes puts them in.")
    if len(written) > 5:
        say(f"Wrote {len(written):,} files in {written[0].parent}")
    else:
        for path in written:
            say(f"Wrote {path}")
