"""Tell data that is lost from a picture that is held. Both show as a leap in the packets' times."""

import struct
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import Any, TypeAlias

import av

Packet: TypeAlias = "av.Packet[Any]"
ReadAt: TypeAlias = Callable[[int, int], bytes]
"""Gives so many bytes from a position."""

_LOOK_BACK = 16
"""Packets. After a loss, a demuxer may go on counting the old clock until it next reads a time."""
_UNPADDED = ("matroska", "flv")
_PACKET_HEADER, _FRAMING, _PADDING = 24, 256, 8192
"""The most bytes that an intact file has before each packet, and in one place without and with padding."""
_TRANSPORT_SIZES = (188, 192, 204)
_TRANSPORT_SYNC = 0x47
_MOST_CHECKED = 8 << 20
_SYSTEM_ITEM = bytes.fromhex("060e2b34020501010d01030104010100")
"""The key of what stands before each frame of an MXF file, and counts the frames (SMPTE 326M and 385M)."""
_SYSTEM_BYTES = 4096
COUNTS = 1 << 16


def is_blank(packet: Packet) -> bool:
    """Zeros, as a rescued disk or an unfinished copy leaves them. A short packet may be zeros by chance."""
    data = memoryview(packet)
    return packet.size >= 32 and not any(data[:32]) and not bytes(data).strip(b"\0")


def boxes(read_at: ReadAt, size: int, position: int = 0) -> Iterator[tuple[bytes, int, int]]:
    """An MP4's outermost boxes as far as they are intact: the type, start and end of each."""
    while position < size and len(head := read_at(position, 16)) == 16:
        length, kind, long_length = struct.unpack(">I4sQ", head)
        length = long_length if length == 1 else length
        if length < 8 or not kind.isalnum():
            return
        yield kind, position, (position := position + length)


def bridges(read_at: ReadAt, size: int) -> dict[int, bytes]:
    """Headers, by position, that make padding of the damage between a fragmented MP4's intact fragments.

    FFmpeg finds each fragment from the one before, and so would stop at the first damage.
    """
    found, position = {}, 0
    while intact := list(boxes(read_at, size, position)):
        end = intact[-1][2]
        if (
            all(kind != b"moof" for kind, _, _ in intact)
            or (position := _next_fragment(read_at, size, end)) < 0
        ):
            break
        found[end] = struct.pack(">I4sQ", 1, b"free", position - end)
    return found


def _next_fragment(read_at: ReadAt, size: int, after: int) -> int:
    for start in range(after + 16, size, _MOST_CHECKED):
        if (at := read_at(start, _MOST_CHECKED + 16).find(b"moof\0\0\0\x10mfhd", 4)) >= 0:
            return start + at - 4
    return -1


class FrameCounter:
    """An MXF file's own count of its frames. The demuxer's may go on as if nothing had been lost."""

    def __init__(self, read_at: ReadAt, sound_bytes: int) -> None:
        """`sound_bytes` is the most that goes with one frame."""
        self._read_at, self._beside = read_at, sound_bytes + _PADDING

    def numbered(self, packets: Iterator[Packet]) -> Iterator[tuple[Packet, int | None]]:
        """Each with its place in the file, modulo COUNTS, from the first loss on."""
        counted = ((packet, self._count_of(packet)) for packet in packets)
        first = last = None
        for (packet, count), (_, following) in pairwise(chain(counted, [(None, None)])):
            assert packet is not None
            if count is None and following is not None:
                count = following - 1
            leaps = count is not None and (last is None or (count - last) % COUNTS != 1)
            if first is None and leaps and self._follows_loss(packet):
                first = _count_in(self._read_at(0, _MOST_CHECKED))
            last = count
            yield packet, None if first is None or count is None else count - first

    def _count_of(self, packet: Packet) -> int | None:
        near = self._before(packet, _SYSTEM_BYTES)
        return _count_in(near[max(near.rfind(_SYSTEM_ITEM), 0) :])

    def _follows_loss(self, packet: Packet) -> bool:
        """The count also leaps where a whole file was cut together. There the frame before is still found."""
        size = packet.size + self._beside
        return (packet.pos or 0) > size and self._before(packet, size).count(_SYSTEM_ITEM) < 2

    def _before(self, packet: Packet, size: int) -> bytes:
        position = packet.pos or 0
        return self._read_at(max(position - size, 0), min(size, position))


def _count_in(data: bytes) -> int | None:
    """Of the first system item. It follows the key, a length and five bytes of flags."""
    if (found := data.find(_SYSTEM_ITEM)) < 0 or len(item := data[found + 16 : found + 32]) < 16:
        return None
    start = 6 + max(item[0] - 0x80, 0)
    return int.from_bytes(item[start : start + 2])


class ByteAudit:
    """Accounts for the bytes between a video stream's latest packets, which a demuxer skips silently."""

    def __init__(self, format: str, read_at: ReadAt) -> None:
        self._format, self._read_at = format, read_at
        self._pictures: list[int] = []
        """The positions of the video stream's packets."""
        self._delivered: list[tuple[int, int, bool]] = []
        """Every stream's packets: position, size, and whether the demuxer found it corrupt."""

    def add(self, packet: Packet, is_picture: bool) -> None:
        position = packet.pos
        if position is None:  # it was cut from the same bytes as the one before
            position = self._delivered[-1][0] if self._delivered else 0
        elif is_picture:
            self._pictures.append(position)
        size = packet.size
        if self._format == "matroska":  # where transparency lies beside the packet
            size += sum(side.data_size for side in packet.iter_sidedata())
        self._delivered.append((position, size, packet.is_corrupt))
        if len(self._pictures) > 2 * _LOOK_BACK:
            self._keep(_LOOK_BACK)

    def _keep(self, count: int) -> None:
        self._pictures = self._pictures[-count:]
        self._delivered = [entry for entry in self._delivered if entry[0] >= self._pictures[0]]

    def lost_bytes(self) -> int:
        """About how many were lost among the latest packets, since this was last asked. 0 if none were."""
        if len(self._pictures) < 2:
            return 0
        start, end = self._pictures[-_LOOK_BACK:][0], self._pictures[-1]
        entries = sorted(entry for entry in self._delivered if entry[0] >= start)
        self._keep(1)
        corrupt = any(corrupt for _, _, corrupt in entries)
        within = [(position, size) for position, size, _ in entries if position < end]
        sizes = [size for _, size in within]
        skipped = end - start - sum(sizes)
        if self._format == "mpegts":  # which may hold any amount of padding
            return int(corrupt) if self._is_in_sync(start, end) else max(skipped, 1)
        # Padding is spread between the packets, and a loss lies in one place.
        widest = max((b - a - size for (a, size), (b, _) in pairwise([*within, (end, 0)])), default=0)
        if self._format in _UNPADDED:
            is_lost = widest > _FRAMING and skipped > _FRAMING + _PACKET_HEADER * len(sizes)
        else:  # one packet may lie in pieces between others
            is_lost = widest > _PADDING + max(sizes, default=0) and skipped > _PADDING
        return skipped if is_lost else int(corrupt)

    def _is_in_sync(self, start: int, end: int) -> bool:
        """Whether transport packets follow each other without a break. A long stretch is sampled."""
        for size in _TRANSPORT_SIZES:
            length = size * 256
            stride = length * (1 + (end - start) // _MOST_CHECKED)
            blocks = (self._read_at(at, min(length, end - at)) for at in range(start, end, stride))
            lead = 4 if size == 192 else 0  # Blu-ray and AVCHD put a time of arrival first
            if all(set(block[lead::size]) <= {_TRANSPORT_SYNC} for block in blocks):
                return True
        return False
