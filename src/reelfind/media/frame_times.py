"""When each frame comes on, in a video whose rate varies, as a phone's or a screen recording's does."""

from fractions import Fraction
from pathlib import Path

from reelfind.media.container import opened

_A_PACKET_A_FRAME = {"mov", "matroska"}


def uneven_frame_times(path: Path, rate: Fraction) -> list[float]:
    """On the player's clock. Empty if every frame is within half a frame of where `rate` puts it."""
    with opened(path) as video:
        if video.format not in _A_PACKET_A_FRAME or (
            video.stream.frames and video.stream.average_rate == rate
        ):
            return []
        packets = video.packets(video.stream)
        times = sorted(video.time_of(packet) for packet in packets if not packet.is_discard)
    return times if any(abs((time - times[0]) * rate - at) > 0.5 for at, time in enumerate(times)) else []
