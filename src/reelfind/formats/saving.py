"""Put finished documents where the user asked, whole or not at all."""

import shutil
import sys
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from reelfind.errors import InputError
from reelfind.media.files import replacing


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
