"""The cache folder, which holds whatever reelfind writes for its own use and can make again."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

_ABANDONED_SECONDS = 7 * 24 * 3600


def cache_folder() -> Path:
    return Path(os.environ.get("REELFIND_CACHE") or platformdirs.user_cache_path("reelfind")).absolute()


def keep_to_cache_folder() -> None:
    """Send this process's temporary files, and Matplotlib's list of fonts, to the cache folder.

    Only the command does this. A program that imports reelfind keeps its own settings.
    """
    scratch = cache_folder() / "temporary"
    with suppress(OSError):
        scratch.mkdir(parents=True, exist_ok=True)
        for left in scratch.iterdir():  # by a command that was killed
            if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                (shutil.rmtree if left.is_dir() else os.unlink)(left)
    if os.access(scratch, os.W_OK):
        tempfile.tempdir = os.environ["SQLITE_TMPDIR"] = str(scratch)
        os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))
