"""Steps of flow to the rows of a span's cells."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from reelfind.channels.motion.flow import Step
from reelfind.channels.motion.layout import (
    CELLS_PER_SECOND,
    DESCRIPTORS,
    FLOW_SIZE,
    PARTS,
    STEPS_PER_CELL,
)
from reelfind.channels.motion.statistics import step_statistics, tube_statistics
from reelfind.channels.motion.steps import SLACK, Stepper
from reelfind.channels.motion.trajectories import LENGTH, Tracker, descriptors
from reelfind.channels.motion.vocabulary import words_of
from reelfind.media.frame import Frame
from reelfind.types import Array, Columns, Interval

_BATCH = 16
"""Cells whose trajectories are described together."""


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
        self._step: Step | None = None
        self._before: Step | None = None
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
        if step is not self._step:  # steps that share one flow also share the one before it
            self._before, self._step = self._step, step
        if self._tracker is None:
            if step is None:
                return
            self._tracker = Tracker(step.grey.shape[1], step.grey.shape[0])
        blocks = self._tracker.add(number, step)
        if step is not None and step.moving.any():
            before = (self._before or step).flow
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
        count = max(math.ceil((end - SLACK) * CELLS_PER_SECOND) - self._first, 0)
        trajectories, moving = np.zeros((2, count), np.uint8)
        trajectories[self._cells], moving[self._cells] = self._counts, 1
        return {
            "trajectories": trajectories,
            "words": np.concatenate(self._words),
            "moving": moving,
            "flow": np.concatenate(self._flow),
        }
