"""Average precision, and the rules that say which intervals of a ranking are right."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from reelfind.types import Hit

Place: TypeAlias = tuple[str, str | None]


class Occurrence(NamedTuple):
    """An interval of a file, found or true. Where only files count, the times are ignored."""

    file: str
    start: float = 0.0
    end: float = 0.0
    region: str | None = None

    @classmethod
    def of(cls, hit: Hit) -> "Occurrence":
        return cls(str(hit.file), hit.start, hit.end, hit.region)

    @property
    def place(self) -> Place:
        return self.file, self.region

    @property
    def length(self) -> float:
        return self.end - self.start

    def shared(self, other: "Occurrence") -> float:
        """Seconds in both; negative by the gap between them."""
        return min(self.end, other.end) - max(self.start, other.start)


Rule: TypeAlias = Callable[[Occurrence, Sequence[Occurrence], Collection[int]], list[int]]
"""From a hit, its file's true intervals and the indices of those already found, to those that it finds."""


def average_precision(gains: Sequence[int], total: int, interpolated: bool = False) -> float:
    """`gains` says how many of the `total` true items each hit is the first to find."""
    found = np.asarray(gains, int)
    precision = np.cumsum(found > 0) / np.arange(1, len(found) + 1)
    if interpolated:
        precision = np.maximum.accumulate(precision[::-1])[::-1]
    return float(precision @ found) / total if total else 0.0


def intersection_over_union(a: Occurrence, b: Occurrence) -> float:
    union = max(a.end, b.end) - min(a.start, b.start)
    return max(a.shared(b), 0.0) / union if union else 1.0


def iou_rule(least: float) -> Rule:
    """A hit finds the one free interval that it overlaps most, if that is enough."""

    def rule(hit: Occurrence, truth: Sequence[Occurrence], taken: Collection[int]) -> list[int]:
        free = {at: intersection_over_union(hit, true) for at, true in enumerate(truth) if at not in taken}
        best = max(free, key=free.__getitem__, default=None)
        return [best] if best is not None and round(free[best], 9) >= least else []

    return rule


def overlap_rule(hit: Occurrence, truth: Sequence[Occurrence], taken: Collection[int]) -> list[int]:
    """The action paper's: a hit that is over 20% true finds every interval that lies over half inside it."""
    shared = [max(hit.shared(true), 0.0) for true in truth]
    if sum(shared) <= 0.2 * hit.length:
        return []
    return [at for at, true in enumerate(truth) if at not in taken and shared[at] > 0.5 * true.length]


def interval_gains(
    ranking: Sequence[Occurrence],
    truth: Sequence[Occurrence],
    rule: Rule,
    ambiguous: Iterable[Occurrence] = (),
) -> list[int]:
    """Each true interval is found once. A wrong hit that touches an ambiguous one is left out.

    Regions are told apart if both sides name them.
    """
    if not all(any(one.region for one in side) for side in (ranking, truth)):
        ranking, truth = ([one._replace(region=None) for one in side] for side in (ranking, truth))
    true_in, ambiguous_in = _by_place(truth), _by_place(ambiguous)
    taken: dict[Place, set[int]] = defaultdict(set)
    gains = []
    for hit in ranking:
        found = rule(hit, true_in[hit.place], taken[hit.place])
        taken[hit.place].update(found)
        if found or not any(hit.shared(other) > 0 for other in ambiguous_in[hit.place]):
            gains.append(len(found))
    return gains


def _by_place(occurrences: Iterable[Occurrence]) -> dict[Place, list[Occurrence]]:
    groups = defaultdict(list)
    for occurrence in occurrences:
        groups[occurrence.place].append(occurrence)
    return groups
