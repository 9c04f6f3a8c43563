"""Synthetic motion for large libraries: real cells, perturbed and written through the real store."""

import numpy as np
from filler import new_spans

from reelfind.actions.features.motion import mean_flow
from reelfind.actions.timeline import concatenated_ranges, timeline_of
from reelfind.channels.motion import Motion
from reelfind.channels.motion.layout import CELLS_PER_SECOND, FLOW_SIZE, MIRRORED
from reelfind.compiled import kernel
from reelfind.indexing.ledger import Ledger
from reelfind.indexing.merging import SEGMENT_BYTES
from reelfind.papers.action.windows import cell_words
from reelfind.store import catalogue
from reelfind.store.segment import Piece
from reelfind.store.writer import writing

PASSAGE = 30 * CELLS_PER_SECOND


@kernel
def _blend(flow, words, bounds, own, other, share, gains, seed):
    """Each cell takes a share of its flow, and of its trajectories' words, from another."""
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator)
    mixed = np.empty((len(own), flow.shape[1]), np.uint8)
    chosen = np.empty(((bounds[own + 1] - bounds[own]).sum(), 4), np.uint16)
    used = 0
    for i in range(len(own)):
        mine, theirs, gain, part = flow[own[i]], flow[other[i]], gains[i // PASSAGE], share[i]
        for j in range(len(mine)):
            mixed[i, j] = np.uint8(min((mine[j] + part * (np.float32(theirs[j]) - mine[j])) * gain[j], 255))
        spare = bounds[other[i] + 1] - bounds[other[i]]
        for row in range(bounds[own[i]], bounds[own[i] + 1]):
            draw = np.random.random()  # noqa: NPY002
            source = bounds[other[i]] + int(draw / part * spare) if draw < part and spare else row
            for column in range(4):
                chosen[used, column] = words[source, column]
            used += 1
    return mixed, chosen


class Perturber:
    """Passages of 30 s, each with its own start, speed, side, donor passage and gain on every column."""

    def __init__(self, snapshot, recordings):
        timeline = timeline_of(snapshot)
        ranges = [timeline.rows.of_recording(recording) for recording in recordings]
        cells = concatenated_ranges(np.array([(it.start, it.stop) for it in ranges]))
        self.flow = mean_flow(timeline, np.stack([cells, cells + 1], axis=1)).astype(np.uint8)
        self.words, self.bounds = cell_words(timeline, cells)
        self.moving = timeline.rows.gather("moving", cells)
        self.random = np.random.default_rng(0)

    def columns(self, count):
        random, passages = self.random, -(-count // PASSAGE)
        speeds = np.exp(random.uniform(-0.25, 0.25, (2, passages, 1)))
        starts = random.uniform(0, len(self.flow), (2, passages, 1))
        own, other = (starts + speeds * np.arange(PASSAGE)).astype(int).reshape(2, -1)[:, :count] % len(
            self.flow
        )
        share = np.repeat(random.uniform(0.05, 0.35, passages).astype(np.float32), PASSAGE)[:count]
        gains = random.lognormal(0, 0.03, (passages, FLOW_SIZE)).astype(np.float32)
        flow, words = _blend(
            self.flow, self.words, self.bounds, own, other, share, gains, random.integers(2**31)
        )
        for passage in np.flatnonzero(random.random(passages) < 0.5) * PASSAGE:
            flow[passage : passage + PASSAGE] = flow[passage : passage + PASSAGE].take(MIRRORED, axis=1)
        moving = self.moving[own]
        trajectories = np.diff(self.bounds)[own].astype(np.uint8)
        return {"trajectories": trajectories, "words": words, "moving": moving, "flow": flow[moving > 0]}


def write_motion(writer, perturber, spans):
    """For each span's id, start and end, in segments as large as merging would leave them."""
    waiting, size = [], 0
    for index, (span, start, end) in enumerate(spans, 1):
        waiting.append(Piece(span, perturber.columns(round((end - start) * CELLS_PER_SECOND))))
        size += sum(array.nbytes for array in waiting[-1].columns.values())
        if size > 0.97 * SEGMENT_BYTES or index == len(spans):
            writer.publish([writer.write("motion", waiting, Motion.pack)])
            waiting, size = [], 0
    writer.commit()


def add_filler(folder, perturber, hours):
    """Append hour-long files."""
    with writing(folder) as writer:
        ledger = Ledger(writer, catalogue.channels(writer.database))
        paths = [folder.parent / "synthetic" / f"{hour:04}.mp4" for hour in range(hours)]
        write_motion(
            writer, perturber, [span for path in paths for span in new_spans(ledger, path, 320, 240)]
        )
