"""`add`: bring a library up to date with some files."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from reelfind.errors import InputError
from reelfind.indexing.joining import sources_of
from reelfind.indexing.ledger import Ledger, is_known, known_sources
from reelfind.indexing.merging import merge
from reelfind.indexing.places import size_in, stamp_of
from reelfind.indexing.progress import Progress
from reelfind.indexing.run import AddReport, Run
from reelfind.indexing.settings import forget_unused_channels, names_in_use, requested, settle_channels
from reelfind.indexing.spans import check_region
from reelfind.indexing.tasks import warm_up
from reelfind.indexing.walk import Walk, passed_over_sentence, walk
from reelfind.indexing.workers import Pool, workers
from reelfind.store.writer import Writer, writing
from reelfind.types import Box, Settings, Source

__all__ = ["AddOptions", "AddReport", "Progress", "add"]
_EARLY_WORKERS = 4


@dataclass(frozen=True)
class AddOptions:
    channels: Sequence[str] = ()
    preset: str | None = None
    exclude: Sequence[str] = ()
    regions: Mapping[str, Box] = field(default_factory=dict)
    """In pixels of the displayed picture, or in fractions of it."""
    join_parts: bool = False
    frame_rate: float | None = None
    options: Settings = field(default_factory=dict)
    """For channels: `models`, `interval`, `height`."""
    jobs: int | None = None
    cluster: str | None = None
    progress: Callable[[Progress], None] | None = None
    cancel: threading.Event | None = None

    def __post_init__(self) -> None:
        if self.frame_rate is not None and not 0 < self.frame_rate < math.inf:
            raise InputError(f"The frame rate must be above zero, not {self.frame_rate}.")
        for name, box in self.regions.items():
            check_region(name, box)


def add(folder: Path, paths: Sequence[Path], options: AddOptions) -> AddReport:
    """Without paths, or with a channel that is new to the library, its known files are brought up to date."""
    if not paths and (options.regions or options.join_parts or options.frame_rate):
        raise InputError("Name the files or folders to which the regions, parts or frame rate apply.")
    found = walk(paths, options.exclude)
    if paths and not found.files:
        raise InputError(_nothing_found(paths, found))
    report = AddReport(passed_over=found.passed_over)
    with _interruption() as interrupted, writing(folder, create=bool(paths)) as writer:

        def stopped() -> bool:
            return interrupted.is_set() or bool(options.cancel and options.cancel.is_set())

        with workers(options.jobs, options.cluster) as pool:
            ledger = _index(writer, pool, found, options, report, stopped)
        if paths and not (report.indexed or report.unchanged or report.cancelled):
            _fail(ledger, report)
        ledger.commit()
        if not report.cancelled:
            ledger.forget_skipped((path.resolve() for path in paths), {it.file for it in report.skipped})
            writer.drop_orphans()
            merge(writer, final=True)
    return report


def _index(
    writer: Writer,
    pool: Pool,
    found: Walk,
    options: AddOptions,
    report: AddReport,
    stopped: Callable[[], bool],
) -> Ledger:
    joined = known_sources(writer, "parts IS NOT NULL AND (content IS NOT NULL OR stamp = '')")
    named, notes = sources_of(found.files, options.join_parts, options.frame_rate, joined)
    new = list(islice((source for source in named if not is_known(writer, source)), _EARLY_WORKERS))
    report.notes += notes if new or options.join_parts or options.frame_rate else []
    wanted, defaults = requested(options.channels, options.preset)
    if wanted:
        forget_unused_channels(writer)
    for _ in range(min(_useful_workers(new), pool.slots())):
        pool.submit(warm_up, names_in_use(writer, wanted))
    channels, grown = settle_channels(writer, wanted, options.options, defaults)
    ledger = Ledger(writer, channels)
    run = Run(ledger, pool, report)
    for folder in found.unreadable:
        run.postpone(Source(folder.file), folder.reason)
    queue = [(source, options.regions) for source in named]
    if grown or not named:
        queue += [(source, {}) for source in _others(writer, named, report)]
    for source, regions in queue:
        if not stopped():
            run.consider(source, regions)
    run.work(stopped, options.progress or (lambda progress: None))
    return ledger


def _useful_workers(new: Sequence[Source]) -> int:
    """How many processes are worth starting before the tasks are known."""
    with suppress(OSError):
        if any(size_in(stamp_of(source)) > 1 << 20 for source in new):
            return _EARLY_WORKERS
    return len(new)


def _others(writer: Writer, named: Sequence[Source], report: AddReport) -> list[Source]:
    """The library's files that were not named, as far as they are within reach."""
    taken = {path for source in named for path in (source.path, *source.parts)}
    known = [it for it in known_sources(writer, "content IS NOT NULL OR stamp = ''") if it.path not in taken]
    present = [it for it in known if os.path.isfile(it.parts[0] if it.parts else it.path)]  # noqa: PTH113
    if absent := len(known) - len(present):
        report.notes.append(f"Left as they are, being out of reach: {absent} of the library's files.")
    return present


def _fail(ledger: Ledger, report: AddReport) -> None:
    """Remember the damaged files, but not a new channel that has indexed nothing."""
    if ledger.writer.database.execute("SELECT 1 FROM segments").fetchone():
        ledger.database.execute("DELETE FROM channels WHERE name NOT IN (SELECT channel FROM segments)")
        ledger.writer.drop_orphans()
        ledger.writer.commit()
    reasons = [f"{skipped.file}: {skipped.reason}" for skipped in report.skipped[:10]]
    reasons += [f"and {len(report.skipped) - 10} more"] * (len(report.skipped) > 10)
    raise InputError("Nothing could be read.\n  " + "\n  ".join(reasons))


def _nothing_found(paths: Sequence[Path], found: Walk) -> str:
    sentences = [f"Found no videos or pictures in {', '.join(map(str, paths))}."]
    sentences += [f"{it.file}: {it.reason}." for it in found.unreadable[:1]]
    if found.passed_over:
        sentences.append(passed_over_sentence(found.passed_over))
    return " ".join(sentences)


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Put off the first Ctrl-C until the end of the block, so that what is finished can be committed."""
    interrupted = threading.Event()
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield interrupted
        return

    def note(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        interrupted.set()

    signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupted.is_set():
        raise KeyboardInterrupt
