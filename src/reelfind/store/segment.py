"""A segment: one channel's columns for many spans, in one immutable, memory-mapped safetensors file."""

from __future__ import annotations

import errno
import hashlib
import json
import mmap
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reelfind.errors import LibraryError, UnreachableError
from reelfind.media.identity import Look, look_at, sample_of
from reelfind.store import seals
from reelfind.store.catalogue import DamagedError
from reelfind.types import Array, Columns, Source

if sys.platform != "win32":
    import fcntl
    import resource

SEALED_BYTES = 2 << 20
_SPANS, _BOUNDS = "spans", "bounds/"
_KINDS = {"U": "u", "I": "i", "F": "f"}

Packing = Callable[[Columns], Columns]


class Piece(NamedTuple):
    """One channel's columns for one span."""

    span: int
    columns: Columns


class Segment:
    """Holding one keeps its file from being deleted. It pickles as its path."""

    def __init__(self, path: Path, hold: bool = True) -> None:
        self.path = path
        self._checked: Look | None = None
        try:
            descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            try:
                if hold:
                    _lock(descriptor, exclusive=False)
                # The map keeps its own copy of the descriptor, and with it the lock.
                self.arrays = _mapped_arrays(mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ))
            finally:
                os.close(descriptor)
            self.spans: Array = self.arrays[_SPANS]
            """The id of each piece's span. A removed span stays here until the segment is rewritten."""
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise DamagedError(f"The segment {path} is missing or damaged.") from error
        except OSError as error:
            raise LibraryError(f"Cannot read the segment {path}: {error.strerror}.") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return _borrowed, (self.path,)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def check(self, expected: str) -> None:
        """Raises DamagedError unless the file has this checksum, or is sealed as having it."""
        if self._checked is not None:
            return
        look, seal = _seal_of(self.path, expected)
        if seal is None or seal not in seals.read(self.path):
            if checksum(self.path) != expected:
                raise DamagedError(f"The segment {self.path} is damaged.")
            if seal:
                seals.remember(self.path, seal)
        self._checked = look

    def is_checked(self) -> bool:
        """Whether nothing has touched the file since `check`."""
        with suppress(UnreachableError):
            return self._checked == look_at(Source(self.path))
        return False

    def bounds(self, column: str) -> Array:
        """Piece `i` owns rows `bounds[i]` up to `bounds[i + 1]` of the column."""
        return self.arrays[_BOUNDS + column]

    def pieces(self, unpack: Packing = lambda stored: stored) -> list[Piece]:
        columns = unpack(self.arrays)
        bounds = {
            name.removeprefix(_BOUNDS): array.tolist()
            for name, array in self.arrays.items()
            if name.startswith(_BOUNDS)
        }
        return [
            Piece(span, {name: columns[name][rows[i] : rows[i + 1]] for name, rows in bounds.items()})
            for i, span in enumerate(self.spans.tolist())
        ]


_open_segments: weakref.WeakValueDictionary[Path, Segment] = weakref.WeakValueDictionary()


def open_segment(path: Path) -> Segment:
    """The segment at `path`, shared with whoever in this process has it open. `check` it before use."""
    segment = _open_segments.get(path)
    if segment is None or not segment.is_checked():
        segment = _open_segments[path] = Segment(path)
    return segment


def _seal_of(path: Path, expected: str) -> tuple[Look, str | None]:
    """A small segment has no seal, since it is as quickly summed."""
    try:
        look = look_at(source := Source(path))
        if look.size <= SEALED_BYTES:
            return look, None
        return look, f"{expected} {look.stamp} {look.touched} {sample_of(source, look.size)}"
    except UnreachableError as error:
        raise LibraryError(f"Cannot read the segment {path}: {error}.") from error


_borrowed_segments: dict[Path, Segment] = {}


def _borrowed(path: Path) -> Segment:
    """A cluster's worker keeps segments mapped between searches, and leaves holding them to its client."""
    segment = _borrowed_segments.get(path)
    if segment is None:
        for other in list(_borrowed_segments):
            if not other.exists():
                _borrowed_segments.pop(other, None)
        allow_open(len(_borrowed_segments))
        segment = _borrowed_segments[path] = Segment(path, hold=False)
    return segment


def allow_open(segments: int) -> None:
    """Each map takes a file descriptor, and a process starts with as few as 256."""
    if sys.platform != "win32":
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 2 * segments + 128
        if soft != resource.RLIM_INFINITY and soft < wanted:
            limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))


def _mapped_arrays(memory: mmap.mmap) -> Columns:
    """Views of a safetensors file. The library's own reader would copy them."""
    start = 8 + int.from_bytes(memory[:8], "little")
    arrays = {}
    for name, entry in json.loads(memory[8:start]).items():
        dtype = np.dtype(f"<{_KINDS[entry['dtype'][0]]}{int(entry['dtype'][1:]) // 8}")
        first, last = entry["data_offsets"]
        flat = np.frombuffer(memory, dtype, (last - first) // dtype.itemsize, start + first)
        arrays[name] = flat.reshape(entry["shape"])
    return arrays


def write_segment(path: Path, pieces: Sequence[Piece], pack: Packing) -> str:
    """Write, sync, and return the checksum. Columns are integers or floats; pieces go in order of span id."""
    pieces = sorted(pieces, key=lambda piece: piece.span)
    names = list(pieces[0].columns)
    arrays = dict(pack({name: np.concatenate([piece.columns[name] for piece in pieces]) for name in names}))
    arrays[_SPANS] = np.array([piece.span for piece in pieces], np.int64)
    for name in names:
        arrays[_BOUNDS + name] = np.cumsum([0, *(len(piece.columns[name]) for piece in pieces)])
    digest = hashlib.sha256()
    with path.open("xb") as file:
        for block in _blocks(arrays):
            file.write(block)
            digest.update(block)
        file.flush()
        os.fsync(file.fileno())
    if seal := _seal_of(path, digest.hexdigest())[1]:
        seals.write(path, seal)
    return digest.hexdigest()


def _blocks(arrays: Columns) -> Iterator[bytes | memoryview]:
    """A safetensors file, piece by piece. The library's own writer would copy it all in memory, twice."""
    # The widest types come first, so that every array is aligned.
    ordered = sorted(arrays.items(), key=lambda item: (-item[1].itemsize, item[0]))
    letters = {kind: letter for letter, kind in _KINDS.items()}
    entries, offset = {}, 0
    for name, array in ordered:
        dtype = f"{letters[array.dtype.kind]}{8 * array.itemsize}"
        entries[name] = {
            "dtype": dtype,
            "shape": array.shape,
            "data_offsets": (offset, offset + array.nbytes),
        }
        offset += array.nbytes
    header = json.dumps(entries).encode()
    header += b" " * (-(8 + len(header)) % 64)
    yield len(header).to_bytes(8, "little") + header
    for _, array in ordered:
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def delete_unless_held(path: Path) -> None:
    """Leave the file for a later sweep while any reader has it mapped. Windows refuses by itself."""
    with suppress(OSError):
        with path.open("r+b") as file:
            _lock(file.fileno(), exclusive=True)
        path.unlink()


def has_locks(folder: Path) -> bool:
    if sys.platform == "win32":
        return True
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return _lock(descriptor, exclusive=False)
    finally:
        os.close(descriptor)


def _lock(descriptor: int, exclusive: bool) -> bool:
    """False on a file system without locks."""
    if sys.platform != "win32":
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if exclusive else fcntl.LOCK_SH)
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOTSUP, errno.ENOLCK):
                raise
            return False
    return True
