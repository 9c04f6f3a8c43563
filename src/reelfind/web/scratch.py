"""The one place where the server writes outside the library."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A new folder that only this account can enter. It is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="reelfind-") as folder:
        yield Path(folder).resolve()
