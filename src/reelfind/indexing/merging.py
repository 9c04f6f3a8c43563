"""Keep segments few, and free the space of removed files."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress

import numpy as np

from reelfind.channels import channel_class
from reelfind.store.catalogue import DamagedError
from reelfind.store.segment import Piece, Segment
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


def rewrite(writer: Writer, channel: str, segments: Sequence[Segment], live: Array) -> None:
    """Replace the segments with one that holds those of their spans that are `live`."""
    kind = channel_class(channel)
    pieces: list[Piece] = []
    for segment in segments:
        kept = np.isin(segment.spans, live)
        if kept.any():
            # Damage that was copied into a new segment would get a valid checksum, and never be found.
            if not writer.is_sound(segment):
                raise DamagedError(f"The segment {segment.path} is damaged.")
            pieces += compress(segment.pieces(kind.unpack), kept)
    added = [writer.write(channel, pieces, kind.pack)] if pieces else []
    writer.publish(added, [segment.path.name for segment in segments])
    writer.commit()


def _merge_once(writer: Writer, channel: str, live: Callable[[], Array], final: bool) -> bool:
    segments = writer.segments(channel)
    group = _next_group(segments, eager=final)
    if final and not group:
        group = [segment for segment in segments if not np.isin(segment.spans, live()).all()][:1]
    if group:
        rewrite(writer, channel, group, live())
    return bool(group)


def merge(writer: Writer, final: bool) -> None:
    """A `final` merge is more thorough, and also erases every trace of removed spans."""

    @cache
    def live() -> Array:
        return np.fromiter(writer.contents.span_contents(), np.int64)

    writer.commit()
    for channel in writer.channels():
        while _merge_once(writer, channel, live, final):
            writer.sweep()  # after each step, so that the disk needs room for only one more segment


def compact(writer: Writer) -> None:
    """The end of a change. It is committed, and what no file has any more is erased."""
    writer.contents.drop_unused()
    with writer.tidying("the index is not compacted, so what was removed may still take up space"):
        merge(writer, final=True)
