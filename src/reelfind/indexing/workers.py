"""Run work in child processes, so that a decoder that crashes or hangs costs only its own task."""

import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import loky

from reelfind.errors import UnreachableError

T = TypeVar("T")
STALL_SECONDS = 300.0
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
)
_last_beat = time.monotonic()


def beat() -> None:
    """Tasks call this as they get on, to show that they have not hung."""
    global _last_beat
    _last_beat = time.monotonic()


def _start_child(pulse: Path, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C stops

    def watch() -> None:
        while os.getppid() == parent:
            if time.monotonic() - _last_beat < 2:
                pulse.touch()
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Child:
    """One process, replaced after a crash or a stall."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="reelfind-")
        self._pulse = Path(self._scratch.name) / "pulse"
        self._executor: Any = None

    def run(self, task: Callable[..., T], *arguments: Any) -> T:
        self._executor = self._executor or loky.ProcessPoolExecutor(
            1, env=_ONE_THREAD, initializer=_start_child, initargs=(self._pulse, os.getpid())
        )
        self._pulse.touch()
        future = self._executor.submit(task, *arguments)
        while True:
            try:
                result: T = future.result(timeout=1)
                return result
            except BrokenExecutor as error:
                self.kill()
                raise UnreachableError("the process that read it crashed") from error
            except TimeoutError as error:
                if time.time() - self._pulse.stat().st_mtime > STALL_SECONDS:
                    self.kill()
                    raise UnreachableError(f"reading it stalled for {STALL_SECONDS:.0f} s") from error

    def kill(self) -> None:
        executor, self._executor = self._executor, None
        if executor:
            executor.shutdown(kill_workers=True)


_children: dict[threading.Thread, Child] = {}


def in_child(task: Callable[..., T], *arguments: Any) -> T:
    """Run the task in the calling thread's own child process."""
    thread = threading.current_thread()
    if thread not in _children:
        _children[thread] = Child()
    return _children[thread].run(task, *arguments)


@contextmanager
def workers(jobs: int | None, cluster: str | None) -> Iterator[tuple[Executor, int]]:
    """An executor to submit `in_child` to, and how many tasks it runs at once."""
    count, slots = jobs or loky.cpu_count(), []
    executor = ThreadPoolExecutor(count, initializer=lambda: slots.append(threading.current_thread()))
    try:
        yield executor, count
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        for thread in slots:
            if child := _children.pop(thread, None):
                child.kill()
