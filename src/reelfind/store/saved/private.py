"""While a library is read-only, a user's changes to its saved searches go to a private copy of them."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import platformdirs

from reelfind.errors import InputError, ReelfindError
from reelfind.store.catalogue import DamagedError
from reelfind.store.saved import database, rescue
from reelfind.store.saved.merging import merge
from reelfind.store.saved.tables import Tables


class SavedFiles:
    """Opens the library's file or the private copy, whichever is due at that moment, and merges them."""

    def __init__(self, shared: Path, read_only: Callable[[], bool]) -> None:
        name = hashlib.sha256(os.fsencode(shared.parent)).hexdigest()[:32]
        self.shared = shared
        self.private = platformdirs.user_data_path("reelfind") / "saved" / f"{name}.sqlite"
        self._read_only = read_only
        self._taken: tuple[int, ...] | None = None
        """The stamp of the library's file when the copy last took its changes."""

    def reading(self) -> AbstractContextManager[Tables]:
        return database.reading(self._settled(write=False))

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        path = self._settled(write=True)
        with database.writing(path) as tables:
            if path == self.private:
                # An id that neither the library nor another user's copy has, so it survives the merge.
                tables.least_id = time.time_ns() // 1000
            yield tables

    def verify(self, repair: bool) -> rescue.Health:
        health = rescue.Health()
        rescue.verify(self.shared, repair and not self._read_only(), health)
        if database.is_used(self.private):
            if repair and rescue.damage_in(self.private):
                health.notes.append("What you deleted while the library was read-only may come back.")
            rescue.verify(self.private, repair, health)
        elif repair and self._read_only() and rescue.damage_in(self.shared):
            rescue.copy_rescued(self.shared, self.private, health)
            health.notes.append("The library is read-only, so the rescued searches are in your private copy.")
        return health

    def _is_private(self) -> bool:
        """A copy stays in use until the library can take it."""
        return self._read_only() or (
            database.is_used(self.private)
            and self.shared.parent.is_dir()
            and not database.is_writable(self.shared)
        )

    def _settled(self, write: bool) -> Path:
        copied = database.is_used(self.private)
        if not self._is_private():
            if copied and self.shared.parent.is_dir():
                self._hand_over()
            return self.shared
        if not (copied or write):
            return self.shared
        stamp = self._stamp()
        if not copied or stamp != self._taken:
            self._refresh()
            self._taken = stamp
        return self.private

    def _stamp(self) -> tuple[int, ...]:
        with suppress(OSError):
            status = self.shared.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return ()

    def _refresh(self) -> None:
        with database.locked(self.private):
            copied = database.is_used(self.private)
            opening = database.changing if copied else database.drafting
            try:
                with database.reading(self.shared) as library, opening(self.private) as private:
                    merge(library, private, target=private)
            except (DamagedError, InputError) as error:
                # Damage that only the library's owner can repair must not keep a user from a sound copy.
                if not copied or rescue.damage_in(self.private):
                    raise self._culprit(error) from error

    def _hand_over(self) -> None:
        """If this is cut short, it is done again with the same result."""
        with database.locked(self.private):
            if not database.is_used(self.private):  # another thread or process came first
                return
            try:
                with database.reading(self.private) as private, database.writing(self.shared) as library:
                    merge(library, private, target=library)
            except (DamagedError, InputError) as error:
                raise self._culprit(error) from error
            database.discard(self.private)

    def _culprit(self, error: ReelfindError) -> ReelfindError:
        """A merge cannot tell which of its two files is damaged, nor a lost picture from an expired one."""
        return rescue.damage_in(self.private) or rescue.damage_in(self.shared) or error
