"""Sets of time: union, difference and overlap for everything that has a start and an end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reelfind.types import Interval

_ROUNDING = 1e-6
"""Ends that are this close touch: sums of frame durations are not exact."""


class Intervals:
    """An immutable set of half-open intervals, in order and apart. The unit is the caller's.

    An interval of no length is a moment, such as a still or a point event. It lies in the intervals that
    hold its time, and takes nothing away from them.
    """

    __slots__ = ("ends", "starts")

    def __init__(self, pairs: Iterable[Iterable[float]] = (), gap: float = 0.0) -> None:
        """Joins the pairs that overlap, touch or are at most `gap` apart. They may be an [n, 2] array."""
        table = np.array(pairs if isinstance(pairs, np.ndarray) else list(pairs), np.float64).reshape(-1, 2)
        starts, ends = table[np.argsort(table[:, 0], kind="stable")].T
        reach = np.maximum.accumulate(ends)
        apart = np.ones(len(starts) + 1, bool)
        apart[1:-1] = starts[1:] > reach[:-1] + gap + _ROUNDING
        self.starts: NDArray[np.float64] = starts[apart[:-1]]
        self.ends: NDArray[np.float64] = reach[apart[1:]]

    def __iter__(self) -> Iterator[Interval]:
        return map(Interval, self.starts.tolist(), self.ends.tolist())

    def __len__(self) -> int:
        return len(self.starts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Intervals) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return f"Intervals({[tuple(interval) for interval in self]})"

    def __or__(self, other: Intervals) -> Intervals:
        return Intervals(np.vstack([self.pairs, other.pairs]))

    def __and__(self, other: Intervals) -> Intervals:
        return self._part(other, inside=True) | Intervals(other._moments(self, inside=True))

    def __sub__(self, other: Intervals) -> Intervals:
        return self._part(other, inside=False)

    @property
    def pairs(self) -> NDArray[np.float64]:
        """[n, 2]"""
        return np.column_stack([self.starts, self.ends])

    @property
    def total(self) -> float:
        return float((self.ends - self.starts).sum())

    def within(self, window: Interval) -> Intervals:
        return self & Intervals([(window.start, window.end)])

    def contains(self, times: ArrayLike) -> NDArray[np.bool_]:
        """For each time, whether it lies in the set."""
        times = np.asarray(times)
        last = np.searchsorted(self.starts, times, side="right")
        starts, ends = np.append(np.nan, self.starts)[last], np.append(np.nan, self.ends)[last]
        inside: NDArray[np.bool_] = (times < ends) | (times == starts)
        return inside

    def overlap(self, starts: ArrayLike, ends: ArrayLike) -> NDArray[np.float64]:
        """For each interval from a start to an end, the length of it that lies in the set."""
        lengths: NDArray[np.float64] = self._length_before(ends) - self._length_before(starts)
        return lengths

    def _length_before(self, times: ArrayLike) -> NDArray[np.float64]:
        last = np.searchsorted(self.starts, times, side="right")
        starts, lengths = np.append(0.0, self.starts), np.append(0.0, self.ends - self.starts)
        earlier = np.append(0.0, np.cumsum(lengths[:-1]))
        before: NDArray[np.float64] = earlier[last] + np.clip(times - starts[last], 0, lengths[last])
        return before

    def _part(self, other: Intervals, inside: bool) -> Intervals:
        """What lies inside the other set, or outside it."""
        wide = other.ends > other.starts
        edges = np.unique(np.concatenate([self.starts, self.ends, other.starts[wide], other.ends[wide]]))
        pieces = np.column_stack([edges[:-1], edges[1:]])[np.diff(edges) > _ROUNDING]
        probes = pieces[:, 0] + _ROUNDING / 2
        kept = pieces[self.contains(probes) & (other.contains(probes) == inside)]
        return Intervals(np.vstack([kept, self._moments(other, inside)]))

    def _moments(self, other: Intervals, inside: bool) -> NDArray[np.float64]:
        chosen = (self.starts == self.ends) & (other.contains(self.starts) == inside)
        return self.pairs.compress(chosen, axis=0)
