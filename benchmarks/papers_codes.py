"""The instance paper's open question: are unquantised neighbours better than codes, at an equal cost?

Only the search for neighbours differs between the rows. All have the `keypoints` channel's RootSIFT points,
50 neighbours and the same weighted votes, without verification. To cost less, an unquantised search keeps
only each picture's strongest points. Time is processor time for the neighbours alone.
"""

import time
from functools import partial

import numpy as np

from reelfind.channels.keypoints.quantiser import quantiser
from reelfind.channels.keypoints.sift import frame_points
from reelfind.evaluation.inputs import read_truth
from reelfind.evaluation.metrics import Occurrence
from reelfind.evaluation.scoring import BY_FILE, Rankings, evaluate
from reelfind.formats.topics import read_topics
from reelfind.media.pictures import read_picture, read_sample
from reelfind.objects.keypoints.inverted_file import LEAST_SIMILARITY, InvertedFile, ProbeBudget
from reelfind.objects.keypoints.voting import count_votes
from reelfind.papers.instance.neighbours import NOBODY, empty_heaps, points_of, scan
from reelfind.papers.instance.pivots import PivotTable
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import threads

K, LENGTH, BUDGET = 50, 128, ProbeBudget(points=10_000, lists=192)
PIVOTS, SHARE = 5, 0.01


def as_bytes(descriptors):
    return np.minimum(descriptors * 512 + 0.5, 255).astype(np.uint8)


def points_in_box(sample):
    marked = read_sample(sample)
    rows, columns = np.nonzero(marked.mask)
    return frame_points(
        marked.rgb[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    ).descriptors


class Unquantised:
    """The strongest `kept` share of each picture's points, searched exactly or with pivots."""

    def __init__(self, pictures, kept, pivots):
        own = [points[: round(kept * len(points))] for points in pictures]
        self.counts = np.array([len(points) for points in own])
        self.points, self.owners = (
            np.concatenate(own),
            np.repeat(np.arange(len(own), dtype=np.int32), self.counts),
        )
        self.addresses = self.points.ctypes.data + LENGTH * np.arange(len(self.points))
        self.table = PivotTable(self.addresses, LENGTH, PIVOTS) if pivots else None
        self.bytes = self.points.nbytes + self.owners.nbytes + (self.table.table.nbytes if pivots else 0)

    def search(self, queries):
        heaps = empty_heaps(len(queries), K)
        if self.table:
            self.table.search(0, as_bytes(queries), SHARE, heaps)
        else:
            scan(self.addresses, 0, as_bytes(queries), heaps)
        return heaps

    def neighbours(self, queries, heaps):
        found = heaps != NOBODY
        points = np.where(found, points_of(heaps), 0)
        vectors = self.points[points].astype(np.float32)
        similarity = np.einsum("qkd,qd->qk", vectors, queries) / np.linalg.norm(vectors, axis=2)
        found &= similarity > LEAST_SIMILARITY
        return np.where(found, similarity, LEAST_SIMILARITY), np.where(found, self.owners[points], -1)


class Codes:
    def __init__(self, snapshot):
        self.snapshot, self.counts = snapshot, snapshot.rows("keypoints", "count").whole("count")
        columns = ("code", "gain", "owner", "list_start")
        self.bytes = sum(
            segment[name].nbytes for segment in snapshot.segments("keypoints") for name in columns
        )

    def search(self, queries):
        index = InvertedFile(self.snapshot, "keypoints", np.ones(len(self.counts), bool))
        return index.nearest(quantiser().rotate(queries), K, BUDGET)

    def neighbours(self, queries, found):
        return found


def measure(files, queries, truth, index):
    """MAP, and processor seconds a topic."""
    index.search(next(iter(queries.values()))[:10])
    hits, seconds = {}, 0.0
    for topic, points in queries.items():
        started = time.process_time()
        found = index.search(points)
        seconds += time.process_time() - started
        votes = count_votes(*index.neighbours(points, found), len(files)) / np.sqrt(
            np.maximum(index.counts, 1)
        )
        hits[topic] = [Occurrence(str(files[at])) for at in np.argsort(-votes, kind="stable") if votes[at]]
    return evaluate(Rankings(hits), truth).means[BY_FILE], seconds / len(queries)


def compare_with_codes(snapshot, folder):
    """The heading and rows of a table, for a library of stills that has the `keypoints` channel."""
    files = [snapshot.recording(one).sources[0].path for one in keyframe_table(snapshot).recording]
    pictures = list(
        threads().map(lambda file: as_bytes(frame_points(read_picture(file)[0]).descriptors), files)
    )
    topics = read_topics(folder / "queries.csv")
    queries = {topic.name: np.concatenate([*map(points_in_box, topic.samples)]) for topic in topics}
    run = partial(measure, files, queries, read_truth(folder / "qrels.csv", ()))

    def row(name, kept, index, measured):
        return [name, f"{kept:.1%}", f"{index.bytes / 1e6:.1f}", f"{measured[1] * 1e3:.0f}", measured[0]]

    codes = Codes(snapshot)
    _, allowed = measured = run(codes)
    rows = [row("Codes", 1, codes, measured)]
    for name, pivots in (("exact", False), (f"pivots, T = {SHARE:.0%}", True)):
        whole = Unquantised(pictures, 1, pivots)
        rows.append(row(f"Unquantised, {name}", 1, whole, measured := run(whole)))
        kept = codes.bytes / whole.bytes
        index = Unquantised(pictures, kept, pivots)
        rows.append(row(f"Unquantised, {name}, equal memory", kept, index, measured := run(index)))
        # Time is not quite in proportion to the points, so the share is corrected a few times.
        for _ in range(3):
            kept = min(kept * allowed / measured[1], 1)
            measured = run(index := Unquantised(pictures, kept, pivots))
        rows.append(row(f"Unquantised, {name}, equal time", kept, index, measured))
    return ["Neighbours", "Points kept", "MB", "ms a topic", "MAP"], rows
