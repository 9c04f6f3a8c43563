"""The action paper's four ways to choose the windows that a detector scores."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from reelfind.actions.annotations import Annotations
from reelfind.actions.timeline import Timeline, cells_in, concatenated_ranges, timeline_of
from reelfind.errors import InputError
from reelfind.papers.action.buckets import HashTables, hash_tables
from reelfind.papers.action.detector import Detector
from reelfind.papers.action.merging import Scored
from reelfind.papers.action.probing import probe_sequence, prototypes
from reelfind.papers.action.rmmh import codes_of
from reelfind.papers.action.tables import score_every_window, score_windows
from reelfind.papers.action.windows import WINDOW_CELLS, window_cells
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Scope

METHODS = ("exhaustive", "hamming", "probe", "probe-expand")
_EXPANSIONS = 2
_LIMITS = {"L": (1, 64), "D": (1, 32), "M": (2, 128), "K": (1, 200), "P": (1, 1000), "seed": (0, 2**32 - 1)}


@dataclass(frozen=True)
class PaperOptions:
    C: float = 0.0
    """The SVM's penalty; 0 chooses it by cross-validation."""
    L: int = 16
    """Hash tables."""
    D: int = 24
    """Hash functions in a table."""
    M: int = 32
    """Windows from which a hash function is learned."""
    K: int = 5
    """Prototypes."""
    P: int = 30
    """Buckets probed for each prototype in each table."""
    share: float = 0.1
    """Of the windows, that `hamming` scores."""
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from {least} to {most}, not {getattr(self, name)}.")
        if not 0 < self.share <= 1:
            raise InputError(f"share must be above 0 and up to 1 (0.1 for 10%), not {self.share}.")
        if not 0 <= self.C <= 1e4:
            raise InputError(f"C must be from 0 to 10000, not {self.C}.")

    @property
    def hash_shape(self) -> tuple[int, int, int]:
        return self.L, self.D, self.M


def searchable_windows(snapshot: Snapshot, label: Annotations, scope: Scope) -> Array:
    """For each window, whether it is in the scope, holds no known time, and is not the one before again."""
    timeline = timeline_of(snapshot)
    every = snapshot.memo(
        "distinct windows",
        lambda: np.diff(window_cells(timeline, np.arange(len(timeline)))[:, 0], prepend=-1) > 0,
    )
    searchable: Array = every.copy()
    if scope != Scope():
        # Where windows repeat, the first stands for them all.
        inside = concatenated_ranges(timeline.scope_ranges(snapshot, scope))
        searchable = np.zeros_like(every)
        searchable[np.flatnonzero(every)[np.cumsum(every)[inside] - 1]] = True
    known = cells_in(label.known)
    near = _around(timeline, known)
    first, last = np.searchsorted(known, window_cells(timeline, near).T)
    searchable[near[last > first]] = False
    return searchable


def _around(timeline: Timeline, windows: Array) -> Array:
    """The windows that overlap these."""
    low, high = timeline.run_bounds(windows)
    first, last = np.maximum(windows - WINDOW_CELLS + 1, low), np.minimum(windows + WINDOW_CELLS, high)
    return np.unique(concatenated_ranges(np.stack([first, last], axis=1)))


@dataclass
class Retrieval:
    """One detector's search of a library. Every method gives exact scores for the windows that it chose."""

    snapshot: Snapshot
    detector: Detector
    searchable: Array
    options: PaperOptions
    drawn: HashTables | None = None
    """To use instead of the library's stored tables."""

    @property
    def tables(self) -> HashTables:
        return self.drawn or hash_tables(self.snapshot, self.options.hash_shape, self.options.seed)

    @cached_property
    def _query_codes(self) -> Array:
        return codes_of(self.tables.functions.detector_values(self.detector))

    def hamming_distances(self, windows: Array) -> Array:
        """[n, L]: between each window's code and the detector's, in each table."""
        distances: Array = np.bitwise_count(self.tables.codes[windows] ^ self._query_codes)
        return distances

    def estimates(self, windows: Array) -> Array:
        """Equation 6, over the bits of all tables."""
        differing = self.hamming_distances(windows).mean(axis=1) / self.options.D
        estimates: Array = np.cos(np.pi * differing) * self.detector.norm + self.detector.bias
        return estimates

    def _scored(self, windows: Array) -> Scored:
        return Scored(windows, score_windows(timeline_of(self.snapshot), self.detector.table, windows))

    def run(self, method: str) -> Scored:
        return self.verify(method, self.candidates(method))

    def candidates(self, method: str) -> Array:
        """int64 [n], sorted: the windows that are worth an exact score."""
        if method == "exhaustive":
            return np.flatnonzero(self.searchable)
        return self.nearest_codes() if method == "hamming" else self.probed()

    def verify(self, method: str, windows: Array) -> Scored:
        if method == "exhaustive":
            return Scored(windows, score_every_window(self.snapshot, self.detector.table)[windows])
        return self.expanded(self._scored(windows)) if method == "probe-expand" else self._scored(windows)

    def nearest_codes(self) -> Array:
        windows = np.flatnonzero(self.searchable)
        order = np.argsort(self.hamming_distances(windows).sum(axis=1, dtype=np.uint16), kind="stable")
        return np.sort(windows[order[: math.ceil(round(self.options.share * len(windows), 6))]])

    def probed(self) -> Array:
        functions, options = self.tables.functions, self.options
        chosen = prototypes(self.detector.positive_kernel, options.K, options.seed)
        values = functions.values(self.detector.positives[chosen])
        margins = (values / functions.norms).reshape(-1, options.D)
        flips = np.array([list(islice(probe_sequence(row), options.P)) for row in margins], np.uint32)
        probes = codes_of(values)[..., None] ^ flips.reshape(len(chosen), options.L, -1)
        windows = self.tables.members(probes.swapaxes(1, 2))
        searchable: Array = windows[self.searchable[windows]]
        return searchable

    def expanded(self, scored: Scored) -> Scored:
        parts = [scored]
        unscored = self.searchable.copy()
        for _ in range(_EXPANSIONS):
            unscored[parts[-1].windows] = False
            neighbours = _around(timeline_of(self.snapshot), parts[-1].positive)
            neighbours = neighbours[unscored[neighbours]]
            parts.append(self._scored(neighbours[self.estimates(neighbours) > 0]))
        windows, scores = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(windows)
        return Scored(windows[order], scores[order])
