"""What one detector is taught: labels that exclude each other, cut into ticks, phases and folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reelfind.actions.examples import Lesson, Teaching, cell_ranges
from reelfind.actions.ticks import Ticks
from reelfind.actions.timeline import Timeline, spread, stretches
from reelfind.types import Array

PHASES = 3
"""An occurrence has a beginning, a middle and an end, each with its own look."""
_TICKS_A_BOUT, _LONGEST_TICK = 7, 5
_EDGE = 5
"""The most ticks in a beginning or an end."""
_SHORTEST_BOUT = 3
"""Cells to which a point event is widened: nobody marks one to the frame."""
_MOST_OVERLAP = 0.25


def _exclusive(one: Lesson, other: Lesson) -> bool:
    shared = len(np.intersect1d(one.positive, other.positive, assume_unique=True))
    return shared <= _MOST_OVERLAP * min(len(one.positive), len(other.positive))


def rivals(teaching: Teaching, label: str) -> tuple[str, ...]:
    """The label and as many others as possible, of which no two happen at once. In a fixed order."""
    chosen = [teaching.lessons[label]]
    for name, lesson in sorted(teaching.lessons.items()):
        if name != label and all(_exclusive(lesson, other) for other in chosen):
            chosen.append(lesson)
    return tuple(sorted(lesson.label for lesson in chosen))


def _widened(timeline: Timeline, ranges: Array) -> Array:
    low, high = timeline.run_bounds(ranges[:, 0])
    extra = np.maximum(_SHORTEST_BOUT - np.diff(ranges)[:, 0], 0)
    first, last = ranges[:, 0] - extra // 2, ranges[:, 1] + (extra + 1) // 2
    return np.stack([np.maximum(first, low), np.minimum(last, high)], axis=1)


@dataclass(frozen=True)
class Syllabus:
    """Labels are numbered in order. One more, the background, stands for everything else."""

    timeline: Timeline
    lessons: list[Lesson]
    known: Array
    """The cells of which it is known which of these labels they have, if any."""

    @property
    def background(self) -> int:
        return len(self.lessons)

    @cached_property
    def bouts(self) -> list[Array]:
        """For each label, its occurrences as ranges of cells."""
        return [_widened(self.timeline, cell_ranges(lesson.bouts)) for lesson in self.lessons]

    @cached_property
    def ticks(self) -> Ticks:
        """The known time, in ticks short enough for the briefest label."""
        lengths = []
        for bouts in self.bouts:
            low, high = self.timeline.run_bounds(bouts[:, 0])
            # A trimmed clip has no ends to find, and is best judged in one look.
            trimmed = (bouts[:, 0] == low) & (bouts[:, 1] >= high - 1)
            lengths.append(np.median(np.diff(bouts)[:, 0] * np.where(trimmed, 2.5, 1)))
        size = int(np.clip(round(min(lengths) / _TICKS_A_BOUT), 1, _LONGEST_TICK))
        ranges = np.concatenate([stretches(self.timeline, self.known), *self.bouts])
        return Ticks.covering(self.timeline, ranges, size)

    @cached_property
    def files(self) -> Array:
        """Of each tick, numbered from 0 in order of path."""
        ranks = self.timeline.path_rank[self.timeline.rows.span_of(self.ticks.middles)]
        return np.unique(ranks, return_inverse=True)[1]

    @cached_property
    def lengths(self) -> list[Array]:
        """For each label, the lengths of its occurrences in ticks."""
        return [np.diff(bouts)[:, 0] / self.ticks.size for bouts in self.bouts]

    @cached_property
    def phases(self) -> Array:
        """How many each label has, and the background."""
        return np.array([PHASES if np.median(it) >= PHASES + 1 else 1 for it in self.lengths] + [1])

    @cached_property
    def label_of_class(self) -> Array:
        """A class is one phase of one label."""
        return np.repeat(np.arange(len(self.phases)), self.phases)

    @cached_property
    def _classes_and_bouts(self) -> tuple[Array, Array]:
        middles = self.ticks.middles
        classes = np.where(np.isin(middles, self.known), len(self.label_of_class) - 1, -1)
        bout_of = np.full(len(middles), -1)
        numbered = np.cumsum([0, *map(len, self.bouts)])
        # Where two labels overlap a little, the rarer one keeps the time.
        for label in np.argsort([-lengths.sum() for lengths in self.lengths], kind="stable"):
            ranges = np.searchsorted(middles, self.bouts[label])
            missed = ranges[:, 0] == ranges[:, 1]
            holding = np.searchsorted(self.ticks.cells[:, 1], self.bouts[label][missed, :1], side="right")
            ranges[missed] = holding + np.arange(2)
            ticks, counts = spread(ranges), np.diff(ranges)[:, 0]
            length, age = np.repeat(counts, counts), ticks - np.repeat(ranges[:, 0], counts) + 0.5
            edge = np.minimum(length / PHASES, _EDGE)
            phase = (age > edge).astype(int) + (age > length - edge)
            classes[ticks] = self.phases[:label].sum() + phase * (self.phases[label] > 1)
            bout_of[ticks] = numbered[label] + np.repeat(np.arange(len(ranges)), counts)
        return classes, bout_of

    @property
    def classes(self) -> Array:
        """Of each tick; -1 for one at the edge of the known time that lies mostly outside it."""
        return self._classes_and_bouts[0]

    @property
    def bout_of(self) -> Array:
        """Of each tick, numbered across the labels; -1 for the background."""
        return self._classes_and_bouts[1]

    @cached_property
    def labels(self) -> Array:
        return np.where(self.classes >= 0, self.label_of_class[self.classes], -1)
