"""Run saved searches for requests that may overlap."""

import threading
from collections import defaultdict

from reelfind.library import Library
from reelfind.store.saved.records import SavedSearch
from reelfind.types import Results


class Runner:
    """A search's runs and renamings take turns, so the run that is stored is the one that was shown last."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._turns = defaultdict[int, threading.Lock](threading.Lock)
        self._taught: dict[int, SavedSearch] = {}

    def run(self, number: int, least: int | None) -> None:
        """Every match, filled up to `least` with maybes, unless the search has a `top` of its own."""
        with self._turns[number]:
            search = self._library.saved[number]
            self._library.saved.run(number, least=least)
            self._taught = {number: search}

    def every_match(self, number: int) -> Results:
        with self._turns[number]:
            return self._library.saved.every_match(number)

    def rename_label(self, number: int, old: str, new: str, merge: bool) -> None:
        with self._turns[number]:
            self._library.saved.rename_label(number, old, new, merge)
            self._taught = {}

    def rename(self, number: int, name: str) -> None:
        with self._turns[number]:
            self._library.saved.rename(number, name)

    def as_taught(self, number: int) -> SavedSearch:
        """With the marks of its last run, a detector fits the hits on show and needs no new training."""
        return self._taught.get(number) or self._library.saved[number]
