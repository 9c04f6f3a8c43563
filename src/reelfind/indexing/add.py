"""`add`: walk the paths, hand out the work, and commit the results as they come."""

import json
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from reelfind.channels import DEFAULT, KEYFRAMES, channel_class
from reelfind.channels.base import PictureChannel
from reelfind.errors import InputError, LibraryError, MediaError, UnreachableError
from reelfind.indexing.ledger import Ledger, stamp_of
from reelfind.indexing.merging import merge
from reelfind.indexing.tasks import Inspection, SpanResult, SpanTask, index_span, inspect
from reelfind.indexing.walk import walk
from reelfind.indexing.workers import in_child, workers
from reelfind.store.status import Skipped
from reelfind.store.writer import Writer, writing
from reelfind.types import Box, Settings, Source

COMMIT_SECONDS, COMMIT_BYTES = 10.0, 64 << 20


class Progress(NamedTuple):
    done: float
    """In bytes of the files that need work."""
    total: float
    file: Path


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


@dataclass
class AddReport:
    indexed: int = 0
    unchanged: int = 0
    """Files whose content the library already had, under this name or another."""
    skipped: list[Skipped] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    cancelled: bool = False


def add(folder: Path, paths: Sequence[Path], options: AddOptions) -> AddReport:
    """Without paths, or with a channel that is new to the library, its known files are brought up to date."""
    found = walk(paths, options.exclude)
    report = AddReport(skipped=found.unreadable, passed_over=found.passed_over)
    sources = {path: Source(path) for path in found.files}
    if paths and not sources:
        raise InputError(f"Found no videos or pictures in {', '.join(map(str, paths))}.")
    with writing(folder, create=bool(paths)) as writer:
        channels, grown = _settle_channels(writer, options)
        ledger = Ledger(writer, channels)
        if grown or not paths:
            sources = {source.path: source for source in ledger.sources() if source.path.exists()} | sources
        with workers(options.jobs, options.cluster) as (executor, slots):
            try:
                _Run(ledger, options, report).work(list(sources.values()), executor, slots)
            finally:
                ledger.commit()
        if not report.cancelled:
            with writer.transaction():
                ledger.drop_orphans()
            merge(writer, final=True)
    if paths and not (report.indexed or report.unchanged or report.cancelled):
        first = report.skipped[0]
        others = f" (and {len(report.skipped) - 1} more)" if len(report.skipped) > 1 else ""
        raise InputError(f"Nothing could be read. {first.file}: {first.reason}{others}.")
    return report


def _settle_channels(writer: Writer, options: AddOptions) -> tuple[dict[str, Settings], bool]:
    """The library's channels with the requested ones among them, and whether any is new."""
    stored = {name: json.loads(text) for name, text in writer.database.execute("SELECT * FROM channels")}
    wanted, given = list(options.channels), dict(options.options)
    if options.preset:
        from reelfind.channels.presets import preset

        names, values = preset(options.preset)
        wanted, given = [*wanted, *names], values | given
    names = list(dict.fromkeys([*stored, *wanted] or DEFAULT))
    if any(issubclass(channel_class(name), PictureChannel) for name in names):
        names.append(KEYFRAMES)
    channels = {name: channel_class(name).prepare(given, stored.get(name)) for name in names}
    for name in stored:
        if channels[name] != stored[name]:
            raise LibraryError(
                f"The library's {name} channel was made with {stored[name]}, and cannot be mixed with "
                f"{channels[name]}. Use a new library for that."
            )
    with writer.transaction():
        rows = [(name, json.dumps(settings)) for name, settings in channels.items()]
        writer.database.executemany("INSERT OR IGNORE INTO channels VALUES (?, ?)", rows)
    return channels, len(channels) > len(stored)


class _Job(NamedTuple):
    source: Source
    stamp: str
    weight: float
    task: Callable[[Any], Any]
    argument: Any
    finish: Callable[[Any], None]


class _Run:
    """Files are inspected a few ahead of their spans, so that hits come early and caches stay warm."""

    def __init__(self, ledger: Ledger, options: AddOptions, report: AddReport) -> None:
        self.ledger, self.options, self.report = ledger, options, report
        self.inspections: deque[_Job] = deque()
        self.spans: deque[_Job] = deque()
        self.planned: set[int] = set()
        self.working: set[Path] = set()
        self.failed: set[Path] = set()
        self.done = self.total = 0.0

    def work(self, sources: Sequence[Source], executor: Executor, slots: int) -> None:
        with self.ledger.writer.transaction():
            for source in sources:
                self._consider(source)
        running: dict[Future[Any], _Job] = {}
        committed = time.monotonic()
        while running or self.spans or self.inspections:
            if self.options.cancel and self.options.cancel.is_set():
                self.report.cancelled = True
                break
            # One spare task a slot keeps the workers busy during a commit.
            while len(running) < 2 * slots and (self.spans or self.inspections):
                job = (self.spans or self.inspections).popleft()
                if job.source.path not in self.failed:
                    running[executor.submit(in_child, job.task, job.argument)] = job
            for future in wait(running, 0.2, FIRST_COMPLETED).done:
                self._finish(running.pop(future), future)
            overdue = self.ledger.pending_bytes and time.monotonic() - committed > COMMIT_SECONDS
            if overdue or self.ledger.pending_bytes > COMMIT_BYTES:
                self.ledger.commit()
                merge(self.ledger.writer, final=False)
                committed = time.monotonic()
        self.report.indexed = len(self.working - self.failed)

    def _consider(self, source: Source) -> None:
        try:
            stamp = stamp_of(source)
        except OSError as error:
            self._fail(source, "", UnreachableError(error.strerror))
            return
        size = float(stamp.partition(":")[0])
        match self.ledger.lookup(source, stamp):
            case None:
                self.total += size
                finish = partial(self._admit, source, stamp, size)
                self.inspections.append(_Job(source, stamp, 0.0, inspect, source, finish))
            case (None, reason):
                self.report.skipped.append(Skipped(source.path, reason or ""))
            case (int(content), _):
                self._plan(source, stamp, size, content)

    def _admit(self, source: Source, stamp: str, size: float, inspection: Inspection) -> None:
        self.total -= size
        with self.ledger.writer.transaction():
            self._plan(source, stamp, size, self.ledger.admit(source, stamp, inspection))

    def _plan(self, source: Source, stamp: str, size: float, content: int) -> None:
        try:
            self.ledger.lay_out(content, self.options.regions)
        except InputError as error:
            self._fail(source, stamp, error)
            return
        tasks = [] if content in self.planned else self.ledger.tasks(source, content)
        self.planned.add(content)
        if not tasks:
            self.report.unchanged += 1
            return
        self.working.add(source.path)
        self.total += size
        for task in tasks:
            finish = partial(self._keep, task)
            self.spans.append(_Job(source, stamp, size / len(tasks), index_span, task, finish))

    def _keep(self, task: SpanTask, result: SpanResult) -> None:
        if task.source.path not in self.failed:
            self.ledger.keep(task, result)

    def _finish(self, job: _Job, future: Future[Any]) -> None:
        try:
            job.finish(future.result())
        except (MediaError, UnreachableError) as error:
            with self.ledger.writer.transaction():
                self._fail(job.source, job.stamp, error)
        self.done += job.weight
        if self.options.progress:
            self.options.progress(Progress(self.done, self.total, job.source.path))

    def _fail(self, source: Source, stamp: str, error: Exception) -> None:
        if source.path in self.failed:
            return
        self.failed.add(source.path)
        self.report.skipped.append(Skipped(source.path, str(error)))
        if isinstance(error, MediaError):
            self.ledger.skip(source, stamp, str(error))
        else:
            self.ledger.postpone(source, str(error))
