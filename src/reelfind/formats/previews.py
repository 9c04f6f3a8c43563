"""A small picture of a hit."""

import io
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from PIL import Image

from reelfind.errors import MediaError, UnreachableError
from reelfind.formats.job import Job
from reelfind.formats.text import counted
from reelfind.media.frame import fitted
from reelfind.media.identity import reachable
from reelfind.media.reader import frame_at
from reelfind.store.keyframes import thumbnail_at
from reelfind.types import Box, Hit


class Preview(NamedTuple):
    image: Image.Image
    """Of the recording's own region."""
    box: Box | None
    """In fractions of `image`."""


def preview(job: Job, hit: Hit, side: int, prefer_video: bool) -> Preview | None:
    """The video has the very frame. The library has a keyframe near it, quickly and also offline."""
    recording = job.recording(hit)
    thumbnail = thumbnail_at(job.snapshot, recording.id, hit.at)
    image: Image.Image | None = Image.open(io.BytesIO(thumbnail)) if thumbnail else None
    if prefer_video or image is None or (hit.text and hit.box):  # writing may not be in the keyframe
        with suppress(MediaError, UnreachableError):
            frame = frame_at(reachable(recording), recording.info, hit.at).cropped(recording.area)
            image = Image.fromarray(frame.rgb(fitted(frame.width, frame.height, side)))
    box = hit.box and hit.box.relative_to(recording.area)
    return None if image is None else Preview(image, box)


def unread_notes(job: Job, hits: Iterable[Hit]) -> list[str]:
    """A sentence, if some of these hits are not pictured from their videos."""
    reasons = []
    for hit in {(hit.file, hit.region): hit for hit in hits}.values():
        try:
            reachable(job.recording(hit))
        except UnreachableError as error:
            reasons.append(f"{hit.file.name}: {error}")
    if not reasons:
        return []
    files = counted(len(reasons), "file")
    return [f"The pictures of {files} are the library's thumbnails, from near the hits. {reasons[0]}."]
