"""A search keeps the cores busy with its own threads. Those of BLAS would only spin beside them."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_lock, _limits, _searches = threading.Lock(), ExitStack(), set[object]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last of several searches at once restores it."""
    with _lock:
        if not _searches:
            _limits.enter_context(threadpool_limits(1, "blas"))
        _searches.add(search := object())
    try:
        yield
    finally:
        with _lock:
            _searches.remove(search)
            if not _searches:
                _limits.close()
