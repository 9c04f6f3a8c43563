"""The one writer. Segments are written and synced first, then published in one transaction."""

import os
import sqlite3
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from reelfind.errors import LibraryError
from reelfind.store import catalogue
from reelfind.store.segment import (
    Layout,
    Piece,
    Segment,
    checksum,
    delete_unless_held,
    open_segment,
    write_segment,
)

_SUFFIX = ".safetensors"


class Writer:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self.database = folder, database

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.database:
            self.database.execute("BEGIN IMMEDIATE")
            yield
            self.database.execute("UPDATE state SET generation = hex(randomblob(8))")

    def write(self, channel: str, pieces: Sequence[Piece], pack: Layout) -> tuple[str, str, int, str]:
        """Write a segment that no reader sees until `publish` is given the returned row."""
        path = self.folder / catalogue.SEGMENTS / f"{channel}-{uuid.uuid4().hex}{_SUFFIX}"
        write_segment(path, pieces, pack)
        if sys.platform != "win32":
            descriptor = os.open(path.parent, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        return path.name, channel, path.stat().st_size, checksum(path)

    def publish(self, added: Sequence[tuple[str, str, int, str]], dropped: Sequence[str] = ()) -> None:
        """Call inside a transaction."""
        self.database.executemany("INSERT INTO segments VALUES (?, ?, ?, ?)", added)
        self.database.executemany("DELETE FROM segments WHERE name = ?", [(name,) for name in dropped])

    def segments(self, channel: str) -> list[Segment]:
        names = self.database.execute("SELECT name FROM segments WHERE channel = ?", (channel,)).fetchall()
        return [open_segment(self.folder / catalogue.SEGMENTS / name) for (name,) in names]

    def sweep(self) -> None:
        """Delete the segments that were merged away or never published, and what was derived from them."""
        live = {name for (name,) in self.database.execute("SELECT name FROM segments")}
        for folder in (catalogue.SEGMENTS, catalogue.DERIVED):
            for path in (self.folder / folder).glob(f"*{_SUFFIX}*"):
                if path.name.partition(_SUFFIX)[0] + _SUFFIX not in live:
                    delete_unless_held(path)


@contextmanager
def writing(folder: Path, create: bool = False) -> Iterator[Writer]:
    try:
        with ExitStack() as stack:
            if create:
                (folder / catalogue.SEGMENTS).mkdir(parents=True, exist_ok=True)
            else:
                stack.enter_context(catalogue.connect(folder))
            stack.enter_context(FileLock(folder / "writer.lock", timeout=0))
            writer = Writer(folder, stack.enter_context(catalogue.connect(folder, create)))
            writer.sweep()
            yield writer
            writer.sweep()
    except Timeout as error:
        raise LibraryError(
            f"Another process is writing to the library at {folder}. Try again when it has finished."
        ) from error
    except OSError as error:
        raise LibraryError(
            f"Cannot write to the library at {folder}: {error.strerror}. What it held is safe."
        ) from error
