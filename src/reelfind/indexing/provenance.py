"""Read the dates and cameras of indexed files that lack them, or whose sidecars have changed."""

import os
from collections.abc import Callable, Container
from contextlib import suppress
from functools import cache
from pathlib import Path

from reelfind.errors import MediaError, UnreachableError
from reelfind.indexing.ledger import Ledger
from reelfind.indexing.tasks import ProvenanceTask, provenance_of
from reelfind.indexing.workers import Pool

_AT_A_TIME = 64


def catch_up(ledger: Ledger, pool: Pool, named: Container[Path], stopped: Callable[[], bool]) -> None:
    """Sidecars are looked for beside the `named` files, and those that were never looked at."""
    stamps, there, due = ledger.files.sidecar_stamps(), cache(os.path.isdir), []
    for file in ledger.files.all():
        if file.content is None or file.home or not (stamps[file.id] is None or Path(file.path) in named):
            continue
        if (
            there(file.source.folder)
            and (found := ledger.sidecars.beside(file.source)).stamp != stamps[file.id]
        ):
            due.append((file.id, ProvenanceTask(file.source, ledger.contents.info(file.content), found)))
    for first in range(0, len(due), _AT_A_TIME):
        if stopped():
            return
        batch = due[first : first + _AT_A_TIME]
        futures = [pool.submit(provenance_of, task, task.source.path) for _, task in batch]
        for (file_id, task), future in zip(batch, futures, strict=True):
            with suppress(MediaError, UnreachableError):  # it stays due
                ledger.files.describe(file_id, future.result(), task.sidecars.stamp)
