"""Keep segments few, and free the space of removed files."""

from collections.abc import Sequence

import numpy as np

from reelfind.channels import channel_class
from reelfind.store.segment import Segment
from reelfind.store.writer import Writer
from reelfind.types import Array

SEGMENT_BYTES = 256 << 20
"""No merge makes a larger segment, which bounds its memory."""


def _size(segment: Segment) -> int:
    return sum(array.nbytes for array in segment.arrays.values())


def _next_group(segments: Sequence[Segment], eager: bool) -> list[Segment]:
    """The smallest segments, as far as the last is not much larger than the others together.

    A byte is thus rewritten a logarithmic number of times as a library grows.
    """
    ordered = sorted(segments, key=_size)
    sizes = np.array([_size(segment) for segment in ordered])
    totals = np.cumsum(sizes)
    balanced = sizes <= np.maximum((totals - sizes) * (4 if eager else 0.3), (8 << 20) if eager else 0)
    (fitting,) = np.nonzero(balanced & (totals <= SEGMENT_BYTES))
    return ordered[: fitting[-1] + 1] if len(fitting) and fitting[-1] > 0 else []


def _rewrite(writer: Writer, channel: str, segments: Sequence[Segment], live: Array) -> None:
    layout = channel_class(channel)
    pieces = [
        piece
        for segment in segments
        for piece, keep in zip(segment.pieces(layout.unpack), np.isin(segment.spans, live), strict=True)
        if keep
    ]
    added = [writer.write(channel, pieces, layout.pack)] if pieces else []
    with writer.transaction():
        writer.publish(added, [segment.path.name for segment in segments])


def _merge_channel(writer: Writer, channel: str, live: Array, final: bool) -> None:
    while group := _next_group(writer.segments(channel), eager=final):
        _rewrite(writer, channel, group, live)
    for segment in writer.segments(channel) if final else []:
        if not np.isin(segment.spans, live).all():
            _rewrite(writer, channel, [segment], live)


def merge(writer: Writer, final: bool) -> None:
    """A `final` merge is more thorough, and also erases every trace of removed spans."""
    live = np.array([span for (span,) in writer.database.execute("SELECT id FROM spans")], np.int64)
    for (channel,) in writer.database.execute("SELECT name FROM channels").fetchall():
        _merge_channel(writer, channel, live, final)
    writer.sweep()
