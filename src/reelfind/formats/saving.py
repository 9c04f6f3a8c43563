"""Put finished documents where the user asked, whole or not at all, and never over what must stay."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from reelfind.errors import InputError
from reelfind.media.files import replacing
from reelfind.store import catalogue, lookup
from reelfind.store.paths import same_file
from reelfind.types import PathLike

IN_FOLDERS = (".eaf", ".txt")
"""The suffixes of the examples that may be given as a folder: ELAN's and THUMOS's."""


def protect(
    outputs: Iterable[Path | None], library: Path | None = None, inputs: Iterable[PathLike | None] = ()
) -> None:
    """Refuse to write over any library's own files, this library's footage, or what the query was read from.

    Among the `inputs`, a folder stands for its files of examples.
    """
    paths = [path for path in outputs if path]
    for path in paths:
        if catalogue.is_own_file(Path(os.path.realpath(path))):
            raise InputError(f"{path} belongs to a library, and is never written to. Choose another name.")
    existing = list(filter(os.path.isfile, paths))
    for path in lookup.holds(library, existing) if library else ():
        raise InputError(f"{path} is footage in the library, and is never written to. Choose another name.")
    read = [Path(one) for one in inputs if one and existing]
    read += [file for one in read if one.is_dir() for it in IN_FOLDERS for file in one.glob(f"*{it}")]
    for path in existing:
        if any(same_file(path, one) for one in read):
            raise InputError(f"That would write over {path}, which the search reads. Choose another name.")


def save(content: str | bytes, output: Path | None, keep_old: bool = False) -> list[Path]:
    """To a file, or else to standard output. Text is UTF-8 in both. `keep_old` makes a NAME.1.bak."""
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    if output is None:
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.flush()
            sys.stdout.buffer.write(data)
        else:  # a notebook
            sys.stdout.write(str(content))
        sys.stdout.flush()
        return []
    with replacing(output) as path:
        path.write_bytes(data)
        if keep_old and output.is_file() and output.read_bytes() != data:
            backups = (output.with_name(f"{output.name}.{number}.bak") for number in count(1))
            shutil.copy2(output, next(backup for backup in backups if not backup.exists()))
    return [output]


def chosen_format(suffixes: Mapping[str, tuple[str, ...]], format: str | None, output: Path | None) -> str:
    """The format that was named, or else the first to claim the output's suffix. The default is a table."""
    if format is None and output is not None:
        for name, own in suffixes.items():
            if output.suffix.lower() in own:
                return name
        raise InputError(
            f"The name {output.name} does not imply a format. Give --format, one of {', '.join(suffixes)}."
        )
    if (name := (format or "table").lower()) not in suffixes:
        raise InputError(f"There is no format {format!r}. The formats are {', '.join(suffixes)}.")
    return name
