"""Synthetic footage: real keyframes' features, perturbed and written through the real store."""

import numpy as np

from reelfind.channels import channel_class
from reelfind.channels.embedding import rounded, unit
from reelfind.channels.keypoints.quantiser import CENTRES, GAIN_STEP, LEAST_GAIN, PARTS, quantiser
from reelfind.compiled import kernel
from reelfind.indexing.ledger import Ledger
from reelfind.indexing.merging import SEGMENT_BYTES
from reelfind.indexing.tasks import Inspection
from reelfind.store import catalogue
from reelfind.store.segment import Piece
from reelfind.store.writer import writing
from reelfind.types import Identity, MediaInfo, Source

CHANNELS = ("keyframes", "keypoints", "appearance", "meaning")
KEYFRAME_SECONDS = 3.5
"""As measured on reels."""
FILE_SECONDS = 3600


def real_keyframes(snapshot):
    """For each channel, the columns of each of a library's stills, in one order."""
    return {
        name: [
            piece.columns
            for piece in sorted(
                (
                    it
                    for segment in snapshot.segments(name)
                    for it in segment.pieces(channel_class(name).unpack)
                ),
                key=lambda it: it.span,
            )
        ]
        for name in CHANNELS
    }


@kernel
def _cross(lists, codes, gains, donors, donor_start, choices, coarse, fine, parts, share):
    """Give each point a share of the code of another real point that has the same coarse centre."""
    for point in range(len(lists)):
        first, second = lists[point] // CENTRES, lists[point] % CENTRES
        choice = choices[point]
        donor = donor_start[first] + (choice >> 32) % (donor_start[first + 1] - donor_start[first])
        length = np.float32(0)
        for part in range(PARTS):
            if (choice >> 2 * part) & 3 < 4 * share:
                codes[point, part] = donors[donor, part]
            for axis in range(8):
                at = 8 * part + axis
                length += (coarse[first, at] + fine[second, at] + parts[part, codes[point, part], axis]) ** 2
        gains[point] = min(max((1 / np.sqrt(length) - LEAST_GAIN) / GAIN_STEP, 0), 255)


class Perturber:
    """`share` of each keypoint's code comes from another; vectors drift towards other pictures'."""

    def __init__(self, real, share=0.5, seed=0):
        self.real, self.share, self.random = real, share, np.random.default_rng(seed)
        lists, codes = (np.concatenate([it[name] for it in real["keypoints"]]) for name in ("list", "code"))
        order = np.argsort(lists, kind="stable")
        self.donors = codes[order]
        self.donor_start = np.searchsorted(lists[order] // CENTRES, np.arange(CENTRES + 1))

    def _joined(self, channel, chosen):
        parts = [self.real[channel][index] for index in chosen]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def span(self, chosen, edges):
        """Each channel's columns for shots of the chosen pictures, which change at the `edges`."""
        columns = {name: self._joined(name, chosen) for name in CHANNELS}
        columns["keyframes"] |= {"time": edges[:-1], "start": edges[:-1], "end": edges[1:]}
        columns["keyframes"]["cut"][:] = 1
        points, model = columns["keypoints"], quantiser()
        choices = self.random.integers(0, 2**63, len(points["list"]))
        tables = self.donors, self.donor_start, choices, model.coarse, model.fine, model.parts
        _cross(points["list"], points["code"], points["gain"], *tables, self.share)
        others = self.random.integers(len(self.real["keyframes"]), size=(2, len(chosen)))
        for name in ("appearance", "meaning"):
            own, first, second = columns[name], self._joined(name, others[0]), self._joined(name, others[1])
            for kind, column in enumerate(("whole", "base")):
                drift = self.share * 0.7 * (unit(first[column]) - unit(second[column]))
                length = np.linalg.norm(own[column] * own["steps"][:, kind, None], axis=1, keepdims=True)
                own[column], own["steps"][:, kind] = rounded(unit(unit(own[column]) + drift) * length)
            flips = self.random.integers(
                0, 2**64, (3 if self.share >= 0.5 else 5, *own["signs"].shape), np.uint64
            )
            own["signs"] ^= np.bitwise_and.reduce(flips)
        return columns


def new_spans(ledger, path, width, height):
    """Enter an hour-long file in the catalogue, and give the id, start and end of each of its spans."""
    source, info = Source(path), MediaInfo(width, height, FILE_SECONDS, 25, seekable=True)
    content = ledger.admit(source, Inspection(Identity(path.name, "0:0"), info))
    return [
        (task.views[0].span, task.interval.start, min(task.interval.end, FILE_SECONDS))
        for task in ledger.tasks(source, content)
    ]


def add_filler(folder, perturber, hours, name, choose=None):
    """Append hour-long files, and return each shot's file, start, end and picture.

    `choose(count)` picks the pictures of so many shots.
    """
    choose = choose or (lambda count: perturber.random.integers(len(perturber.real["keyframes"]), size=count))
    shots = []
    with writing(folder) as writer:
        ledger = Ledger(writer, catalogue.channels(writer.database))
        waiting, sizes = {channel: [] for channel in CHANNELS}, dict.fromkeys(CHANNELS, 0)

        def flush(least):
            for channel in CHANNELS:
                if sizes[channel] > least:
                    writer.publish([writer.write(channel, waiting[channel], channel_class(channel).pack)])
                    waiting[channel], sizes[channel] = [], 0

        for index in range(hours):
            path = folder.parent / "synthetic" / f"{name}-{index:03}.mp4"
            for span, start, end in new_spans(ledger, path, 640, 360):
                edges = np.linspace(start, end, round((end - start) / KEYFRAME_SECONDS) + 1)
                chosen = choose(len(edges) - 1)
                shots += [(path, *shot) for shot in zip(edges, edges[1:], chosen, strict=False)]
                for channel, columns in perturber.span(chosen, edges).items():
                    waiting[channel].append(Piece(span, columns))
                    sizes[channel] += sum(array.nbytes for array in columns.values())
                flush(0.8 * SEGMENT_BYTES)
        flush(0)
        writer.commit()
    return shots
