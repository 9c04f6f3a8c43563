"""A library's hash tables: made at first use, stored, extended as it grows, redrawn when it has doubled."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from reelfind.actions.timeline import Timeline, concatenated_ranges, timeline_of
from reelfind.errors import InputError, LibraryError
from reelfind.media.files import replacing
from reelfind.papers.action.detector import in_path_order
from reelfind.papers.action.rmmh import HashFunctions
from reelfind.store.segment import Segment
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Columns


class HashTables:
    def __init__(self, stored: Columns) -> None:
        self.functions = HashFunctions.of_columns(stored)
        self.codes = stored["codes"]
        """uint32 [windows, L]."""
        self._keys, self._bounds, self._members = stored["keys"], stored["bounds"], stored["members"]

    def members(self, codes: Array) -> Array:
        """The windows, sorted, in any of these buckets: `codes` has a column for each table."""
        keys = np.unique(_keys(codes))
        buckets = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        buckets = buckets[self._keys[buckets] == keys]
        places = concatenated_ranges(np.stack([self._bounds[buckets], self._bounds[buckets + 1]], axis=1))
        return np.unique(self._members[places]).astype(np.int64)


def hash_tables(snapshot: Snapshot, shape: tuple[int, int, int], seed: int) -> HashTables:
    """`shape` is the paper's L, D and M."""
    return snapshot.memo(("hash tables", shape, seed), lambda: HashTables(_current(snapshot, shape, seed)))


def _keys(codes: Array) -> Array:
    keys: Array = codes + (np.arange(codes.shape[-1], dtype=np.int64) << 32)
    return keys


def draw_tables(snapshot: Snapshot, shape: tuple[int, int, int], seed: int) -> HashTables:
    """New tables that are not stored."""
    return HashTables(_made(snapshot, shape, seed, None))


def _runs(timeline: Timeline) -> Array:
    """A window's words depend only on its run of cells, which its first span and its length identify."""
    first_spans = timeline.spans.id[timeline.rows.span_of(timeline.run_first[:-1])]
    return np.stack([first_spans, np.diff(timeline.run_first)], axis=1)


def _current(snapshot: Snapshot, shape: tuple[int, int, int], seed: int) -> Columns:
    path = snapshot.derived / "rmmh-L{}-D{}-M{}-seed{}.tables".format(*shape, seed)
    stored = _read(path)
    if stored and np.array_equal(stored["spans"], _runs(timeline_of(snapshot))):
        return stored
    made = _made(snapshot, shape, seed, stored)
    _store(path, made)
    return made


def _made(snapshot: Snapshot, shape: tuple[int, int, int], seed: int, stored: Columns | None) -> Columns:
    timeline = timeline_of(snapshot)
    if stored and len(timeline) < 2 * stored["drawn_from"][0]:
        functions, drawn_from = HashFunctions.of_columns(stored), stored["drawn_from"]
    else:
        stored, drawn_from = None, np.array([len(timeline)])
        # Still windows are all alike, and no hyperplane passes between them.
        moving = timeline.rows.whole("trajectories") > 0
        windows = in_path_order(snapshot, np.flatnonzero(moving | ~moving.any()))
        functions = HashFunctions.draw(timeline, windows, shape, seed)
    runs = _runs(timeline)
    codes = _codes(timeline, functions, runs, stored)
    return functions.columns() | _buckets(codes) | {"codes": codes, "spans": runs, "drawn_from": drawn_from}


def _codes(timeline: Timeline, functions: HashFunctions, runs: Array, stored: Columns | None) -> Array:
    """Only runs that were not stored are hashed."""
    codes = np.empty((len(timeline), len(functions.alphas)), np.uint32)
    new = np.ones(len(timeline), bool)
    if stored:
        lengths = stored["spans"][:, 1]
        places = dict(zip(map(tuple, stored["spans"].tolist()), np.cumsum(lengths) - lengths, strict=True))
        for (span, length), first in zip(runs.tolist(), timeline.run_first, strict=False):
            if (place := places.get((span, length))) is not None:
                codes[first : first + length] = stored["codes"][place : place + length]
                new[first : first + length] = False
    if new.any():
        codes[new] = functions.hash_windows(timeline, np.flatnonzero(new))
    return codes


def _buckets(codes: Array) -> Columns:
    members = np.argsort(codes.T, axis=1).astype(np.int32)
    keys = _keys(np.take_along_axis(codes, members.T, axis=0)).T.ravel()
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    return {"keys": keys[first], "bounds": np.append(first, len(keys)), "members": members.ravel()}


def _digest(columns: Columns) -> Array:
    """uint8 [32], of the names, types, shapes and values."""
    digest = hashlib.sha256()
    for name, array in sorted(columns.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return np.frombuffer(digest.digest(), np.uint8)


def _read(path: Path) -> Columns | None:
    """None where the tables are missing or damaged."""
    try:
        stored = dict(Segment(path).arrays)
    except LibraryError:
        return None
    expected = stored.pop("digest", ())
    return stored if np.array_equal(expected, _digest(stored)) else None


def _store(path: Path, columns: Columns) -> None:
    """Whole or not at all. A library that cannot be written to is searched from memory."""
    from safetensors.numpy import save

    arrays = {name: np.ascontiguousarray(array) for name, array in columns.items()}
    with suppress(InputError), replacing(path) as unfinished:
        unfinished.write_bytes(save(arrays | {"digest": _digest(arrays)}))
