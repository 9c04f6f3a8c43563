"""Video for a browser: the file itself if it plays with the right times, or else short transcoded pieces."""

import io

import av

from reelfind.media.clips import write_clip
from reelfind.media.container import opened
from reelfind.types import Interval, MediaInfo, Source

LONGEST_SIDE = 960

_NATIVE = {
    "video/mp4": ((".mp4", ".m4v", ".mov"), ("h264", "vp9"), ("aac", "mp3")),
    "video/webm": ((".webm",), ("vp8", "vp9"), ("opus", "vorbis")),
}


def native_type(source: Source, info: MediaInfo) -> str | None:
    """The file's media type, if browsers play all of it on the same clock as the index."""
    if source.parts or not info.seekable or info.still:
        return None
    for media_type, (suffixes, pictures, sounds) in _NATIVE.items():
        if source.path.suffix.lower() in suffixes:
            with opened(source.path) as video:
                coder, container = video.stream.codec_context, video.container
                fits = (
                    video.format in ("mov", "matroska")
                    and len(container.streams.video) == 1
                    and coder.name in pictures
                    and coder.pix_fmt in ("yuv420p", "yuvj420p")
                    and all(
                        s.codec_context and s.codec.canonical_name in sounds for s in container.streams.audio
                    )
                    and abs(video.origin) < video.step / 2
                    and abs((container.duration or 0) / av.time_base - info.duration) < 0.5
                )
                return media_type if fits else None
    return None


def piece(source: Source, info: MediaInfo, interval: Interval) -> tuple[bytes, Interval]:
    """Fragmented MP4 for Media Source Extensions, and the stretch of the file that it holds."""
    fragments = io.BytesIO()
    held = write_clip(source, info, interval, fragments, longest=LONGEST_SIDE, fragmented=True)
    return fragments.getvalue(), held
