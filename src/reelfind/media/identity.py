"""Whether what lies at a path is the footage that was indexed there.

Three things tell, from the cheapest up: what the file system says, a sample of the bytes, and the sum of all.
"""

import hashlib
import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from reelfind.errors import ChangedError, UnreachableError
from reelfind.types import Identity, Recording, Source

SMALL = 16 << 20
"""Summing so many bytes takes no time that a person would notice."""
_BLOCKS, _BLOCK_BYTES = 16, 16 << 10


class Look(NamedTuple):
    """What the file system says of a source."""

    stamp: str
    """Its size and time of change, which a faithful copy shares."""
    touched: int
    """When it was last written, copied or moved. No program can set that back."""
    inode: tuple[int, int]

    @property
    def size(self) -> int:
        return size_in(self.stamp)


def size_in(stamp: str) -> int:
    return int(stamp.partition(":")[0])


def time_in(stamp: str) -> float:
    return int(stamp.split(":")[1]) / 1e9


def look_at(source: Source) -> Look:
    with _reading(source):
        stats = [path.stat() for path in source.files]
    size, changed = sum(stat.st_size for stat in stats), max(stat.st_mtime_ns for stat in stats)
    stamp = f"{size}:{changed}:{len(stats)}:{source.frame_rate or ''}"
    return Look(stamp, max(stat.st_ctime_ns for stat in stats), (stats[0].st_dev, stats[0].st_ino))


def sum_of(source: Source, size: int, beat: Callable[[], None] = lambda: None) -> str:
    """SHA-256 of the first `size` bytes. An edit inside a DV or MXF file need not show in anything less."""
    digest = hashlib.sha256(str(source.frame_rate or "").encode())
    with _reading(source):
        for path in source.files:
            with path.open("rb") as file:
                while block := file.read(min(size, 1 << 20)):
                    digest.update(block)
                    size -= len(block)
                    beat()
    return digest.hexdigest()


def sum_in(fingerprint: str) -> str:
    """A fingerprint is that sum, and after it whatever else the index depends on."""
    return re.split("[@~]", fingerprint)[0]


def sample_of(source: Source, size: int) -> str:
    """A sum of blocks that are spread evenly over the first `size` bytes."""
    digest, last = hashlib.sha256(), max(size - _BLOCK_BYTES, 0)
    with _reading(source):
        starts = [0, *accumulate(path.stat().st_size for path in source.files[:-1])]
        for offset in sorted({last * block // (_BLOCKS - 1) for block in range(_BLOCKS)}):
            part = bisect_right(starts, offset) - 1
            with source.files[part].open("rb") as file:
                file.seek(offset - starts[part])
                digest.update(file.read(min(_BLOCK_BYTES, size)))
    return digest.hexdigest()[:32]


def at_home(source: Source) -> Source:
    return source.at(source.home) if source.home else source


def confirm(source: Source) -> Source:
    """The source as it can be opened now, if it has the content that was indexed, perhaps with more after it.

    Raises UnreachableError, with the reason, where it has not.
    """
    here = at_home(source)
    if source.identity is None:
        return here
    if not os.path.exists(here.path):  # noqa: PTH110 (never raises)
        raise _offline(source)
    if not _has_content(here, source.identity, look_at(here)):
        if source.home:
            raise _offline(source)
        away = f", or {source.volume} is not the card or drive that is there now" if source.volume else ""
        raise ChangedError(f"it has changed since it was indexed{away}")
    return here


def reachable(recording: Recording) -> Source:
    """The first copy that can be read. Raises UnreachableError, with the reason, where there is none."""
    failures = []
    for source in recording.sources:
        try:
            return confirm(source)
        except UnreachableError as error:
            failures.append(error)
    raise failures[0]


def begins_with_indexed(source: Source, beat: Callable[[], None]) -> bool:
    """Whether every byte that was indexed is still there. It may read the whole file."""
    if source.identity is None or not source.identity.stamp:
        return False
    size = size_in(source.identity.stamp)
    try:
        alike = source.identity.sample in (None, sample_of(source, size))
        return alike and sum_of(source, size, beat) == sum_in(source.identity.fingerprint)
    except UnreachableError:
        return False


def is_untouched(source: Source) -> bool:
    """Whether the file system has noted nothing of it since it was indexed, not even a new name."""
    try:
        look, known = look_at(at_home(source)), source.identity
    except UnreachableError:
        return False
    return known is not None and look.stamp == known.stamp and known.touched in (None, look.touched)


def has_grown(source: Source) -> bool:
    """Whether it is a recording that has gone on since it was indexed."""
    here, known = at_home(source), source.identity
    try:
        look = look_at(here)
        is_longer = known is not None and known.stamp != "" and look.size > size_in(known.stamp)
        return is_longer and _has_content(here, known, look)
    except UnreachableError:
        return False


def resembles(source: Source) -> bool:
    """A quick `confirm` for whole cards. It takes a sample's word, and so may miss an edit."""
    here, known = at_home(source), source.identity
    try:
        look = look_at(here)
        if known is None or (look.stamp == known.stamp and known.touched in (None, look.touched)):
            return True
        if known.stamp and look.size != size_in(known.stamp):
            return False
        if known.sample:
            return sample_of(here, look.size) == known.sample
        return look.size > SMALL or _has_content(here, known, look)
    except UnreachableError:
        return False


def has_changed(source: Source) -> bool:
    """Whether `add` has to look at a file again. It reads little. Raises UnreachableError."""
    here, known = at_home(source), source.identity
    look = look_at(here)
    if known is None or look.stamp == known.stamp:
        return not resembles(source)
    return look.size > SMALL or not (resembles(source) and _has_content(here, known, look))


@lru_cache(maxsize=1024)
def _has_content(source: Source, known: Identity, look: Look) -> bool:
    size = size_in(known.stamp) if known.stamp else look.size
    if look.size < size or (known.sample and sample_of(source, size) != known.sample):
        return False
    if look.stamp == known.stamp and (look.touched == known.touched or size > SMALL):
        return True
    # A long recording that is still being written would otherwise be summed for every frame that is read.
    growing = look.size > size > SMALL and known.sample is not None
    return growing or sum_of(source, size) == sum_in(known.fingerprint)


def _offline(source: Source) -> UnreachableError:
    return UnreachableError(f"it is offline, on {source.volume}" if source.volume else "it is offline")


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        part = f"its part {os.path.basename(error.filename)}: " if source.parts and error.filename else ""  # noqa: PTH119
        raise UnreachableError(part + (error.strerror or str(error))) from error
