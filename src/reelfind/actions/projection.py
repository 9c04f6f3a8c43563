"""A detector's function of motion, within one segment.

Each tick is multiplied by the weights once, and the boxes add up the few numbers that result. What is
read is a table of pieces: unbroken parts of runs, each with its first row in the segment.
"""

from typing import NamedTuple, Protocol

import numpy as np

from reelfind.actions.features import Linear
from reelfind.actions.ticks import BOX, CONTEXT
from reelfind.channels.motion.layout import CELLS_PER_SECOND, FLOW_SIZE
from reelfind.channels.motion.sketch import CODE
from reelfind.compiled import kernel
from reelfind.simd.lanes import LANES, aligned, load, padded, splat, store, widened
from reelfind.simd.products import Packed, multiply
from reelfind.store.segment import Segment
from reelfind.types import Array

_LAST = FLOW_SIZE - LANES
_WORD_RANGE = 8191
"""A trajectory's four words add up within 16 bits."""


class Pieces(NamedTuple):
    """Cells and ticks count from the start of the piece's run."""

    row: Array
    first: Array
    last: Array
    run_length: Array
    first_tick: Array
    last_tick: Array
    """The ticks that are wanted, and whose boxes reach the piece."""


class Projection(Protocol):
    def of(self, segment: Segment, pieces: Pieces, size: int) -> Array:
        """For each tick with a cell in a piece, what it adds to a box before, around and after a tick.

        The three lie end to end in a row. A spare row follows the last, so that lanes can reach past it.
        """


class Exact(NamedTuple):
    outputs: int
    flow: Packed
    """[FLOW_SIZE, 3 * outputs]: the three boxes' weights, end to end."""
    words: Array
    word_steps: Array

    @classmethod
    def applying(cls, function: Linear) -> "Exact":
        outputs = len(function.bias)
        words = np.pad(function.weights["words"], ((0, 0), (0, padded(outputs) - outputs)))
        steps = np.abs(words).max(axis=0) / _WORD_RANGE + np.float32(1e-30)
        table = aligned(np.rint(words / steps).astype(np.int16))
        return cls(outputs, Packed.of(np.hstack(np.split(function.weights["flow"], 3))), table, steps)

    def of(self, segment: Segment, pieces: Pieces, size: int) -> Array:
        rows = _tick_rows(pieces, size)
        projected = _project_flow(segment["flow"], segment["flow_row"], rows, *self.flow)
        words = segment["words"], segment["word_bounds"]
        _add_words(*words, rows, self.words, self.word_steps, projected, self.outputs)
        return projected


class Sketched(NamedTuple):
    """A guess at the same from one segment's sketch, for a fifth of the work."""

    weights: Packed
    constant: Array

    def of(self, segment: Segment, pieces: Pieces, size: int) -> Array:
        return _project_codes(segment["sketch_codes"], _tick_rows(pieces, size), *self.weights, self.constant)


def respond_in(segment: Segment, projection: Projection, pieces: Pieces, size: int, outputs: int) -> Array:
    """What the pieces add to their wanted ticks, in rows of `padded(outputs)` with only those meaningful."""
    return _add_boxes(projection.of(segment, pieces, size), pieces, size, outputs, padded(outputs))


@kernel
def _tick_rows(pieces: Pieces, size: int) -> Array:
    """[ticks, 2]: the rows that each tick has in each piece."""
    rows = np.empty((((pieces.last - 1) // size - pieces.first // size + 1).sum(), 2), np.int64)
    used = 0
    for piece in range(len(pieces.row)):
        first, last, shift = pieces.first[piece], pieces.last[piece], pieces.row[piece] - pieces.first[piece]
        for cell in range(first - first % size, last, size):
            rows[used, 0], rows[used, 1] = max(cell, first) + shift, min(cell + size, last) + shift
            used += 1
    return rows


@kernel
def _project_flow(flow: Array, flow_row: Array, ranges: Array, pairs: Array, steps: Array) -> Array:
    projected = np.empty((len(ranges) + 1, len(steps)), np.float32)
    projected[-1] = 0
    sums = np.zeros((32, 2 * pairs.shape[1]), np.int16)  # few enough to stay in the cache
    for start in range(0, len(ranges), len(sums)):
        count = min(len(sums), len(ranges) - start)
        sums[:count] = 0
        for i in range(count):
            for cell in range(ranges[start + i, 0], ranges[start + i, 1]):
                if flow_row[cell] >= 0:
                    row, place = flow_row[cell] * FLOW_SIZE, i * sums.shape[1]
                    # The last lanes overlap those before them, so they are read first and written last.
                    end = load(sums, place + _LAST) + widened(load(flow, row + _LAST), np.int16)
                    for at in range(0, _LAST, LANES):
                        store(
                            sums, place + at, load(sums, place + at) + widened(load(flow, row + at), np.int16)
                        )
                    store(sums, place + _LAST, end)
        multiply(sums[:count], pairs, steps, projected[start:])
    return projected


@kernel
def _add_words(
    words: Array, bounds: Array, ranges: Array, table: Array, steps: Array, projected: Array, column: int
) -> None:
    """A cell's words count as in `sum_words`."""
    width = table.shape[1]
    for i in range(len(ranges)):
        for lane in range(0, width, LANES):
            total = splat(np.float32(0))
            for cell in range(ranges[i, 0], ranges[i, 1]):
                own = splat(np.int32(0))
                for row in range(np.uint64(bounds[cell]), np.uint64(bounds[cell + 1])):
                    four = load(table, words[row, 0] * width + lane) + load(
                        table, words[row, 1] * width + lane
                    )
                    four += load(table, words[row, 2] * width + lane) + load(
                        table, words[row, 3] * width + lane
                    )
                    own += widened(four, np.int32)
                count = np.float32(max(4 * (bounds[cell + 1] - bounds[cell]), 1))
                total += widened(own, np.float32) * splat(np.float32(1) / np.sqrt(count))
            place = i * projected.shape[1] + column + lane
            store(projected, place, load(projected, place) + total * load(steps, lane))


@kernel
def _project_codes(codes: Array, ranges: Array, pairs: Array, steps: Array, constant: Array) -> Array:
    width = len(steps)
    projected = np.empty((len(ranges) + 1, width), np.float32)
    projected[-1] = 0
    seconds, by_second = np.empty((64, CODE), np.int16), np.empty((64, width), np.float32)
    start = 0
    while start < len(ranges):
        # As many ticks as follow on from each other, within the seconds that there is room for.
        first, end = ranges[start, 0] // CELLS_PER_SECOND, start + 1
        limit = (first + len(seconds)) * CELLS_PER_SECOND
        while end < len(ranges) and ranges[end, 0] == ranges[end - 1, 1] and ranges[end, 1] <= limit:
            end += 1
        count = (ranges[end - 1, 1] - 1) // CELLS_PER_SECOND + 1 - first
        for place in range(0, count * CODE, LANES):
            store(seconds, place, widened(load(codes, first * CODE + place), np.int16))
        multiply(seconds[:count], pairs, steps, by_second)
        for i in range(start, end):
            # No tick is longer than a second.
            second, cells = ranges[i, 0] // CELLS_PER_SECOND - first, ranges[i, 1] - ranges[i, 0]
            own = min(cells, CELLS_PER_SECOND - ranges[i, 0] % CELLS_PER_SECOND)
            for lane in range(0, width, LANES):
                total = load(constant, lane) * splat(np.float32(cells))
                total += load(by_second, second * width + lane) * splat(np.float32(own))
                total += load(by_second, min(second + 1, count - 1) * width + lane) * splat(
                    np.float32(cells - own)
                )
                store(projected, i * width + lane, total)
        start = end
    return projected


@kernel
def _add_boxes(projected: Array, pieces: Pieces, size: int, outputs: int, width: int) -> Array:
    added = np.empty(((pieces.last_tick - pieces.first_tick).sum(), width), np.float32)
    row = used = 0
    for piece in range(len(pieces.row)):
        low, high = pieces.first[piece] // size, (pieces.last[piece] - 1) // size + 1
        length = pieces.run_length[piece]
        count = (length - 1) // size + 1
        for tick in range(pieces.first_tick[piece], pieces.last_tick[piece]):
            for lane in range(0, width, LANES):
                total = splat(np.float32(0))
                for box in range(3):
                    start = tick + box * BOX - CONTEXT
                    first = min(max(start, 0), count - 1)
                    last = min(max(start + BOX, first + 1), count)
                    scale = splat(np.float32(1) / np.float32(min(last * size, length) - first * size))
                    for other in range(row + max(first, low) - low, row + min(last, high) - low):
                        total += load(projected, other * projected.shape[1] + box * outputs + lane) * scale
                store(added, used * width + lane, total)
            used += 1
        row += high - low
    return added
