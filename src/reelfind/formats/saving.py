"""Put finished documents where the user asked, whole or not at all."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from reelfind.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def save(content: str | bytes, output: Path | None) -> list[Path]:
    """To a file, or else to standard output. Text is UTF-8 in both."""
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    if output is None:
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.flush()
            sys.stdout.buffer.write(data)
        else:  # a notebook
            sys.stdout.write(str(content))
        sys.stdout.flush()
        return []
    with writing(output):
        if output.exists() and not output.is_file():  # a pipe or a device cannot be replaced
            output.write_bytes(data)
            return [output]
        target = output.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_name(f".{target.name}.{os.getpid()}.part")
        try:
            unfinished.write_bytes(data)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)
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
