"""Frames to cells, at a fixed rate whatever the file's own."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from reelfind.channels.motion.flow import FlowMeter, Step, brightened, working_size
from reelfind.channels.motion.layout import (
    CELLS_PER_SECOND,
    DESCRIPTORS,
    FLOW_SIZE,
    PARTS,
    STEPS_PER_CELL,
    STEPS_PER_SECOND,
)
from reelfind.channels.motion.statistics import step_statistics, tube_statistics
from reelfind.channels.motion.trajectories import LENGTH, Tracker, descriptors
from reelfind.channels.motion.vocabulary import words_of
from reelfind.media.frame import Frame
from reelfind.types import Array, Columns, Interval

_SLACK = 1e-3
"""Seconds by which containers round a frame's time."""
LONGEST_GAP = 1.05
"""Seconds between frames beyond which they are separate pictures, not motion."""
_BATCH = 16
"""Cells whose trajectories are described together."""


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


@dataclass
class _Cell:
    steps: list[Array] = field(default_factory=list)
    trajectories: list[Sequence[Array]] = field(default_factory=list)


class MotionExtractor:
    """A step belongs to the cell in which it starts, and a trajectory to the cell of its middle."""

    def __init__(self, span: Interval) -> None:
        self._span, self._first = span, round(span.start * CELLS_PER_SECOND)
        self._stepper = Stepper(self._take)
        self._tracker: Tracker | None = None
        self._before: Array | None = None
        self._reached = 0.0
        self._open: dict[int, _Cell] = defaultdict(_Cell)
        self._cells: list[int] = []
        """Those in which something moves; the lists below follow them."""
        self._counts: list[int] = []
        self._flow = [np.zeros((0, FLOW_SIZE), np.uint8)]
        self._words = [np.zeros((0, len(DESCRIPTORS)), np.uint16)]

    def feed(self, frame: Frame) -> None:
        self._reached = max(self._reached, frame.time + frame.duration)
        self._stepper.feed(frame)

    def _take(self, number: int, step: Step | None) -> None:
        before, self._before = self._before, None if step is None else step.flow
        if self._tracker is None:
            if step is None:
                return
            self._tracker = Tracker(step.grey.shape[1], step.grey.shape[0])
        blocks = self._tracker.add(number, step)
        if step is not None and step.moving.any():
            before = step.flow if before is None else before
            values = step_statistics(step.flow, before, step.camera, step.moving, step.error, blocks)
            self._open[number // STEPS_PER_CELL].steps.append(values)
        middle = (number - LENGTH // 2) // STEPS_PER_CELL
        if ending := self._tracker.ending(number):
            self._open[middle].trajectories.append(ending)
        if len(self._open) > _BATCH:
            self._close(middle)

    def _close(self, before: float) -> None:
        """Turn the open cells before this one into rows."""
        done = {cell: self._open.pop(cell) for cell in sorted(self._open) if cell < before}
        done = {
            cell: it for cell, it in done.items() if self._first <= cell < self._span.end * CELLS_PER_SECOND
        }
        rows = np.zeros((len(done), FLOW_SIZE), np.float32)
        for row, cell in zip(rows, done.values(), strict=True):
            row += sum(cell.steps) / max(len(cell.steps), 1)
        counts = np.array([sum(len(moves) for moves, _ in cell.trajectories) for cell in done.values()], int)
        if batches := [batch for cell in done.values() for batch in cell.trajectories]:
            moves, sums = map(np.concatenate, zip(*batches, strict=True))
            self._words.append(words_of(descriptors(moves, sums)))
            some = counts > 0
            totals = np.add.reduceat(tube_statistics(moves, sums), (np.cumsum(counts) - counts)[some])
            rows[some, PARTS["tubes"].start :] = totals / counts[some, None]
        self._flow.append(np.rint(255 * np.sqrt(np.minimum(rows, 1))).astype(np.uint8))
        self._cells += [cell - self._first for cell in done]
        self._counts += counts.tolist()

    def finish(self) -> Columns:
        self._stepper.finish()
        self._close(math.inf)
        end = min(self._reached, self._span.end)
        count = max(math.ceil((end - _SLACK) * CELLS_PER_SECOND) - self._first, 0)
        trajectories, moving = np.zeros((2, count), np.uint8)
        trajectories[self._cells], moving[self._cells] = self._counts, 1
        return {
            "trajectories": trajectories,
            "words": np.concatenate(self._words),
            "moving": moving,
            "flow": np.concatenate(self._flow),
        }
