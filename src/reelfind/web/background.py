"""Work that outlasts a request: adding footage, and getting ready to search."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from PIL import Image

from reelfind.errors import LibraryError, ReelfindError
from reelfind.indexing.walk import passed_over_sentence
from reelfind.library import Library
from reelfind.web.messages import explained

if TYPE_CHECKING:
    from reelfind.indexing.add import Progress


def warm_up(library: Library) -> None:
    """Load the models, kernels and index now, so that the first search is as quick as the rest."""
    blotches = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    # A library that is empty, or lacks a channel, has nothing to load for it.
    with suppress(ReelfindError):
        library.find(Image.fromarray(blotches).resize((320, 240), Image.Resampling.BICUBIC), top=1)
    with suppress(ReelfindError):
        library.find(text="a street", top=1)
    import_module("reelfind.actions.review")


@dataclass(frozen=True)
class Indexing:
    state: Literal["idle", "running", "cancelling", "done", "cancelled", "failed"] = "idle"
    paths: list[str] = field(default_factory=list)
    share: float | None = None
    """From 0 to 1; None until the work has been counted."""
    file: str | None = None
    seconds: float = 0.0
    seconds_left: float | None = None
    indexed: int = 0
    unchanged: int = 0
    skipped: int = 0
    messages: list[str] = field(default_factory=list)


class Indexer:
    """Runs one `add` at a time. Searches go on meanwhile, on what has been committed."""

    def __init__(self, library: Library) -> None:
        self._library, self._lock, self._cancel = library, threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._status, self._started = Indexing(), 0.0
        self._options: dict[str, Any] = {}

    def status(self) -> Indexing:
        status = self._status
        if status.state != "running":
            return status
        status = replace(status, seconds=time.monotonic() - self._started)
        return replace(status, state="cancelling") if self._cancel.is_set() else status

    def start(self, paths: list[str], options: dict[str, Any]) -> None:
        with self._lock:
            if self._status.state == "running":
                raise LibraryError("Footage is being added already. Wait for that, or cancel it.")
            self._cancel.clear()
            self._options = options
            self._status, self._started = Indexing("running", paths), time.monotonic()
            self._thread = threading.Thread(target=self._add, args=[paths, options])
            self._thread.start()

    def carry_on(self) -> None:
        if self._status.state == "cancelled":
            self.start(self._status.paths, self._options)
        else:
            self.start([], {})

    def cancel(self) -> None:
        self._cancel.set()

    def stop(self) -> None:
        """Cancel, and wait until what was indexed so far is committed."""
        self.cancel()
        if self._thread:
            self._thread.join()

    def _advance(self, progress: "Progress") -> None:
        share = min(progress.done / progress.total, 1.0) if progress.total else None
        self._status = replace(
            self._status, share=share, file=progress.file.name, seconds_left=progress.seconds_left
        )

    def _add(self, paths: list[str], options: dict[str, Any]) -> None:
        try:
            report = self._library.add(paths, **options, progress=self._advance, cancel=self._cancel)
        except Exception as error:
            if not isinstance(error, ReelfindError):
                logging.getLogger("uvicorn.error").exception("Adding footage failed")
            self._status = Indexing("failed", paths, messages=[explained(error)])
            return
        passed_over = [passed_over_sentence(report.passed_over)] if report.passed_over else []
        self._status = Indexing(
            "cancelled" if report.cancelled else "done",
            paths,
            seconds=time.monotonic() - self._started,
            indexed=report.indexed,
            unchanged=report.unchanged,
            skipped=len(report.skipped),
            messages=[*report.notes, *passed_over],
        )
        if not report.cancelled:
            warm_up(self._library)
