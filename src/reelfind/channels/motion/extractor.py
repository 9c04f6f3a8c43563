"""Frames to cells, at a fixed rate whatever the file's own."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from reelfind.channels.motion import statistics
from reelfind.channels.motion.flow import FlowMeter, Step, brightened, working_size
from reelfind.channels.motion.layout import CELLS_PER_SECOND, DESCRIPTORS, STEPS_PER_CELL, STEPS_PER_SECOND
from reelfind.channels.motion.trajectories import LENGTH, Tracker, descriptors
from reelfind.channels.motion.vocabulary import words_of
from reelfind.media.frame import Frame
from reelfind.types import Array, Columns, Interval

_SLACK = 1e-3
"""Seconds by which containers round a frame's time."""
LONGEST_GAP = 1.05
"""Seconds between frames beyond which they are separate pictures, not motion."""
_BATCH = 64


class Stepper:
    """Measures step `n`: from the frame on screen at `n / STEPS_PER_SECOND` to the one a step later.

    Where a frame lasts several steps, its flow to the next frame is shared among them.
    """

    def __init__(self, take: Callable[[int, Step | None], None]) -> None:
        self._take, self._meter = take, FlowMeter()
        self._newest: Frame | None = None
        self._held: tuple[int, float, Array, float] | None = None
        """The last frame used: its first step, its time, its picture and its gain."""

    def feed(self, frame: Frame) -> None:
        if self._newest is not None:
            if frame.time <= self._newest.time:
                return
            self._shown(self._newest, frame.time)
        self._newest = frame

    def finish(self) -> None:
        if self._newest is not None and self._newest.duration:
            self._shown(self._newest, self._newest.time + self._newest.duration)

    def _shown(self, frame: Frame, until: float) -> None:
        number = math.ceil((frame.time - _SLACK) * STEPS_PER_SECOND)
        if number >= (until - _SLACK) * STEPS_PER_SECOND:
            return
        size = working_size(frame) if self._held is None else self._held[2].shape[::-1]
        grey, gain = brightened(frame, (size[0], size[1]))
        if self._held is not None:
            first, time, before, gain_before = self._held
            step = None
            if frame.time - time <= LONGEST_GAP:
                before = (
                    before if gain == gain_before else cv2.convertScaleAbs(before, alpha=gain / gain_before)
                )
                step = self._meter.step(before, grey, 1 / STEPS_PER_SECOND / (frame.time - time), gain)
            for covered in range(first, number if step else min(number, first + LENGTH)):
                self._take(covered, step)
        self._held = number, frame.time, grey, gain


class MotionExtractor:
    def __init__(self, span: Interval) -> None:
        self._span, self._first = span, round(span.start * CELLS_PER_SECOND)
        self._stepper = Stepper(self._take)
        self._tracker: Tracker | None = None
        self._before: Array | None = None
        self._reached = 0.0
        self._sums: dict[int, list[Array]] = {}
        self._flow: dict[int, Array] = {}
        self._waiting: list[Sequence[Array]] = []
        self._words = [np.zeros((0, len(DESCRIPTORS)), np.uint16)]
        self._trajectories: dict[int, int] = {}

    def feed(self, frame: Frame) -> None:
        self._reached = max(self._reached, frame.time + frame.duration)
        self._stepper.feed(frame)

    def _cell(self, step: int) -> int | None:
        cell = step // STEPS_PER_CELL
        return cell - self._first if self._first <= cell < self._span.end * CELLS_PER_SECOND else None

    def _take(self, number: int, step: Step | None) -> None:
        before, self._before = self._before, None if step is None else step.flow
        if self._tracker is None:
            if step is None:
                return
            self._tracker = Tracker(step.grey.shape[1], step.grey.shape[0])
        blocks = self._tracker.add(number, step)
        if step is not None and (cell := self._cell(number)) is not None and step.moving.any():
            before = step.flow if before is None else before
            values = statistics.step_statistics(
                step.flow, before, step.camera, step.moving, step.error, blocks
            )
            if cell not in self._sums:
                self._close_cells()
            self._sums.setdefault(cell, []).append(values)
        if (cell := self._cell(number - LENGTH // 2)) is not None and (
            ending := self._tracker.ending(number)
        ):
            self._trajectories[cell] = self._trajectories.get(cell, 0) + len(ending[0])
            self._waiting.append(ending)
            if len(self._waiting) == _BATCH:
                self._assign_words()

    def _close_cells(self) -> None:
        for cell, steps in self._sums.items():
            self._flow[cell] = np.rint(255 * np.sqrt(np.minimum(sum(steps) / len(steps), 1))).astype(np.uint8)
        self._sums.clear()

    def _assign_words(self) -> None:
        if self._waiting:
            self._words.append(words_of(descriptors(*map(np.concatenate, zip(*self._waiting, strict=True)))))
            self._waiting.clear()

    def finish(self) -> Columns:
        self._stepper.finish()
        self._close_cells()
        self._assign_words()
        end = min(self._reached, self._span.end)
        count = max(math.ceil((end - _SLACK) * CELLS_PER_SECOND) - self._first, 0)
        trajectories, moving = np.zeros((2, count), np.uint8)
        trajectories[list(self._trajectories)] = list(self._trajectories.values())
        moving[list(self._flow)] = 1
        return {
            "trajectories": trajectories,
            "words": np.concatenate(self._words),
            "moving": moving,
            "flow": np.array(list(self._flow.values()), np.uint8).reshape(-1, statistics.SIZE),
        }
