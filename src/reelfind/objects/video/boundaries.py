"""The very frames at which a thing comes and goes."""

from collections.abc import Callable
from copy import copy

import numpy as np

from reelfind.media.frame import Frame
from reelfind.objects.video.templates import Template
from reelfind.objects.video.viewing import Viewing
from reelfind.search.stages import Finding
from reelfind.store.keyframes import KeyframeTable
from reelfind.types import Array

_REACH_SECONDS, _INSTANT = 2.0, 1e-4
_COMES, _GOES = -1, 1


def with_exact_ends(viewing: Viewing, table: KeyframeTable, finding: Finding) -> Finding:
    """From the first frame that shows the thing to the last, with the tightest box to be had."""
    copies = viewing.peak().copies(tight=True)
    if viewing.peak().log_odds > 0 and finding.box:
        finding = finding._replace(box=copies[0].box)
    if viewing.recording.info.still:
        return finding
    own = np.array(table.of_recording(finding.recording))
    # What lies beyond a sudden change was described when it was indexed, and need not be again.
    cuts = np.r_[table.start[own[0]], table.start[own][table.cut[own] > 0], table.end[own[-1]]]

    def end(near: float, direction: int) -> float:
        boundary = _Boundary(viewing, copies, cuts, near, direction)
        return near if near in cuts and boundary.is_last() else boundary.searched()

    return finding._replace(start=end(finding.start, _COMES), end=end(finding.end, _GOES))


class _Boundary:
    """One end of an appearance, which the index puts `near` this time."""

    def __init__(
        self, viewing: Viewing, copies: list[Template], cuts: Array, near: float, direction: int
    ) -> None:
        self._viewing, self._cuts, self._near, self._direction = viewing, cuts, near, direction
        self._copies = list(map(copy, copies))
        """As they were last seen."""
        self._shows: dict[float, bool] = {}

    def _is_inside(self, start: float, end: float) -> bool:
        return self._direction * (self._near - (start + end) / 2) > 0

    def _followed(self, frame: Frame) -> bool:
        return any(template.follow(frame) for template in self._copies)

    def _look(self, frame: Frame) -> bool:
        if frame.time not in self._shows:
            middle = frame.time + frame.duration / 2
            across_cut = (
                (self._direction * (self._cuts - self._near) >= 0)
                & (self._direction * (middle - self._cuts) > 0)
            ).any()
            found = self._copies if self._followed(frame) else self._viewing.copies(frame, bool(across_cut))
            self._shows[frame.time], self._copies = bool(found), found or self._copies
        return self._shows[frame.time]

    def is_last(self) -> bool:
        """Whether the outermost frame shows the thing, and its pixels do not lead on to the next."""
        frames = list(self._viewing.frames(max(self._near - _INSTANT, 0), self._near + _INSTANT))
        inner = [it for it in frames if self._is_inside(it.time, it.time + it.duration)]
        outer = [it for it in frames if it not in inner]
        return any(map(self._look, inner)) and not any(map(self._followed, outer))

    def searched(self) -> float:
        """No further in than the moment that shows the thing best."""
        viewing, direction = self._viewing, self._direction
        low, high = max(self._near - _REACH_SECONDS, 0), self._near + _REACH_SECONDS
        low, high = (max(low, viewing.at), high) if direction > 0 else (low, min(high, viewing.at + _INSTANT))
        # From the inside outwards.
        times = [(it.time, it.time + it.duration) for it in viewing.frames(low, high)][::direction]
        guess = sum(self._is_inside(*it) for it in times)
        inside = _count_true(
            lambda index: self._look(viewing.frame_at(sum(times[index]) / 2)), len(times), guess
        )
        return times[inside - 1][direction > 0] if inside else self._near


def _count_true(test: Callable[[int], bool], length: int, guess: int) -> int:
    """How many of the first indexes pass the test, by bisection that begins on both sides of the guess."""
    low, high = 0, length
    while low < high:
        middle = next((hint for hint in (guess, guess - 1) if low <= hint < high), (low + high) // 2)
        low, high = (middle + 1, high) if test(middle) else (low, middle)
    return low
