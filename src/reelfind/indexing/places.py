"""What the file system says of a source, without reading it."""

import os
from pathlib import Path

from reelfind.types import Source


def stamp_of(source: Source) -> str:
    """Changes whenever the content may have. Raises OSError."""
    stats = [path.stat() for path in source.parts or [source.path]]
    size, changed = sum(stat.st_size for stat in stats), max(stat.st_mtime_ns for stat in stats)
    return f"{size}:{changed}:{len(stats)}:{source.frame_rate or ''}"


def size_in(stamp: str) -> int:
    return int(stamp.partition(":")[0])


def drive_of(folder: Path) -> str:
    """Where the folder's file system is mounted."""
    return str(next((path for path in (folder, *folder.parents) if os.path.ismount(path)), folder.anchor))


def is_gone(path: str, drive: str | None) -> bool:
    """Whether the file was moved or deleted, rather than being out of reach on an unplugged drive."""
    try:
        Path(path).stat()
    except (FileNotFoundError, NotADirectoryError):
        # Windows takes any drive letter for a mount point, whether or not a drive has it.
        return drive is not None and os.path.ismount(drive) and os.path.isdir(drive)  # noqa: PTH112
    except OSError:
        return False
    return False
