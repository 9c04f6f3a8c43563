"""Which files and times the user means by paths, patterns, a date, a camera and a range."""

import glob
import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from pathlib import Path

from reelfind.errors import InputError
from reelfind.media.dates import Period
from reelfind.media.smpte import time_at
from reelfind.store.paths import comparable
from reelfind.types import Interval, MediaInfo, Provenance, Scope


def pattern_filter(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Tells whether a path, or the end of it, fits one of the glob patterns."""
    tidied = [comparable(pattern).removeprefix("./").rstrip("/") for pattern in patterns]
    tidied += [f"*/{pattern}" for pattern in tidied]
    return lambda path: any(fnmatch(comparable(path), pattern) for pattern in tidied)


def path_filter(scope: Scope) -> Callable[[str], bool]:
    """Tells whether a file is one of the scope's paths, lies in one, or fits one as a pattern.

    What names no folder from here may stand for a folder anywhere in the file's path.
    """
    places = {path: Path(path).expanduser().resolve() for path in scope.paths}
    roots = tuple(comparable(str(place)).rstrip("/") + "/" for place in places.values())
    names = [comparable(path).rstrip("/") for path, place in places.items() if not os.path.isdir(place)]  # noqa: PTH112
    fits = pattern_filter([*scope.paths, *(f"{name}/*" for name in [*names, *map(glob.escape, names)])])
    return lambda file: not roots or f"{comparable(file)}/".startswith(roots) or fits(file)


def provenance_filter(scope: Scope) -> Callable[[Provenance], bool]:
    """Footage without a date fits no dates, and footage without a camera no camera."""
    period = None if scope.recorded is None else Period.of(scope.recorded)
    words = [_tokens(word) for word in (scope.camera or "").split() if _tokens(word).strip()]
    if scope.camera is not None and not words:
        raise InputError(f"Name a camera by words of its make or model, not {scope.camera!r}.")

    def fits(provenance: Provenance) -> bool:
        dated = period is None or (provenance.recorded is not None and period.meets(provenance.recorded))
        return dated and all(word in _tokens(provenance.camera or "") for word in words)

    return fits


def _tokens(name: str) -> str:
    """Runs of letters or of digits, between spaces: FX3 is then found in ILME-FX3, and not in FX30."""
    runs = re.findall(r"[^\W\d_]+|\d+", name.casefold())
    return f" {' '.join(runs)} "


def window_in(scope: Scope, info: Callable[[], MediaInfo]) -> Interval:
    """The scope's range on one file's clock. `info` is asked for only where a timecode needs it."""
    start, end = (time_at(info(), it) if isinstance(it, str) else it for it in (scope.start, scope.end))
    return Interval(start, max(start, end))
