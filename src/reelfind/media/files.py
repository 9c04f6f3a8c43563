"""Open files to read and to write, with failures in the user's terms."""

import errno
import io
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reelfind.errors import InputError, MediaError, UnreachableError


def open_file(path: Path) -> io.FileIO:
    """Tells a file that is of no use from one that is out of reach."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise MediaError("it is not a regular file")
        if not status.st_size:
            raise MediaError("the file is empty")
        return io.FileIO(path)
    except OSError as error:
        raise UnreachableError(error.strerror) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An absolute path to write to, which becomes `path` only once it is whole and on the disk."""
    try:
        if path.exists() and not path.is_file() and not path.is_dir():  # a pipe or a device stays what it is
            yield path.absolute()
            return
        target = path.resolve()
        if target.exists() and not os.access(target, os.W_OK):  # renaming would pay no heed to that
            raise PermissionError(errno.EACCES, "it is write-protected")
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            yield unfinished
            with unfinished.open("r+b") as written:  # or a power cut could leave the new name on no content
                os.fsync(written.fileno())
            with suppress(OSError):  # there may be no old file, and some file systems have no modes
                shutil.copymode(target, unfinished)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
