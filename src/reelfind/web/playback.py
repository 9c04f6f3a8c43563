"""Video for a browser: the file itself if it plays with the right times, or else short transcoded pieces."""

import asyncio
import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
from starlette.responses import FileResponse
from starlette.types import Message, Receive, Scope, Send

from reelfind.errors import UnreachableError
from reelfind.media.clips import write_clip
from reelfind.media.container import Video, opened
from reelfind.media.reader import is_pictures
from reelfind.types import Interval, MediaInfo, Source

LONGEST_SIDE = 960
LONGEST_PIECE = 10.0

_ROUNDING = 0.001
_MP4 = ("video/mp4", ("h264", "vp9"), ("aac", "mp3"))
_NATIVE = {
    **{("mov", suffix): _MP4 for suffix in (".mp4", ".m4v", ".mov")},
    ("matroska", ".webm"): ("video/webm", ("vp8", "vp9"), ("opus", "vorbis")),
}


class Original(FileResponse):
    """A browser reads on for as long as it plays, so the file is checked before each chunk is sent."""

    chunk_size = 1 << 20

    def __init__(self, path: Path, media_type: str, check: Callable[[], object]) -> None:
        super().__init__(path, media_type=media_type)
        self._check = check

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_checked(message: Message) -> None:
            await asyncio.to_thread(self._check)
            await send(message)

        with suppress(UnreachableError):  # the connection breaks, and the player's next request is told why
            await super().__call__(scope, receive, send_checked)


class Route(NamedTuple):
    media_type: str | None = None
    """Set if browsers play the file as it is, on the same clock as the index."""
    phase: float = 0.0
    """Frames begin this long after each whole number of frame times, as when the sound starts first."""


def route(source: Source, info: MediaInfo) -> Route:
    if is_pictures(info):
        return Route()
    with opened(source.path) as video:
        first = float((video.stream.start_time or 0) * (video.stream.time_base or 0)) - video.origin
        phase = first % video.step
        whole = info.seekable and not source.parts
        whole &= abs((video.container.duration or 0) / av.time_base - info.duration) < 0.5
        media_type = _native_type(video, source.path.suffix.lower()) if whole else None
        return Route(media_type, phase if _ROUNDING < phase < video.step - _ROUNDING else 0.0)


def _native_type(video: Video, suffix: str) -> str | None:
    media_type, pictures, sounds = _NATIVE.get((video.format, suffix), (None, (), ()))
    coder, streams = video.stream.codec_context, video.container.streams
    fits = (
        len(streams.video) == 1
        and coder.name in pictures
        and coder.pix_fmt in ("yuv420p", "yuvj420p")
        and all(
            sound.codec_context and sound.codec_context.codec.canonical_name in sounds
            for sound in streams.audio
        )
        and abs(video.origin) < video.step / 4
    )
    return media_type if fits else None


def piece_type(info: MediaInfo) -> str:
    return f'video/mp4; codecs="avc1.42E028{",mp4a.40.2" if info.has_sound else ""}"'


def piece(source: Source, info: MediaInfo, interval: Interval) -> tuple[bytes, Interval]:
    """Fragmented MP4 for Media Source Extensions, and the stretch of the file that it holds."""
    fragments = io.BytesIO()
    held = write_clip(source, info, interval, fragments, longest=LONGEST_SIDE, fragmented=True)
    return fragments.getvalue(), held
