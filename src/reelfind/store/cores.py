"""A search keeps the cores busy with its own threads. Those of BLAS would only spin beside them."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_lock, _limits, _searches = threading.Lock(), ExitStack(), set[object]()


@lru_cache(1)
def _controller(modules: int) -> ThreadpoolController:
    """Looking for the loaded libraries takes milliseconds, and only an import can load another."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last of several searches at once restores it."""
    with _lock:
        if not _searches:
            _limits.enter_context(_controller(len(sys.modules)).limit(limits=1, user_api="blas"))
        _searches.add(search := object())
    try:
        yield
    finally:
        with _lock:
            _searches.remove(search)
            if not _searches:
                _limits.close()
