"""Pictures and video of the library's files, which are named by number and never by path."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from reelfind.errors import InputError, MediaError, UnreachableError
from reelfind.media.frame import Frame, fitted
from reelfind.media.reader import frame_at
from reelfind.media.smpte import timecode_at
from reelfind.store.keyframes import thumbnail_at
from reelfind.types import WHOLE, Interval
from reelfind.web import playback
from reelfind.web.files import FileView, Footage, current_views
from reelfind.web.shapes import TheFootage, TheLibrary, Time, encoded, lasting
from reelfind.words.transcript import Track, tracks_of

router = APIRouter(tags=["Media"], prefix="/files/{file}")


@dataclass
class Playable:
    file: FileView
    native: bool
    """Whether to play `original`, rather than one `piece` after another."""
    piece_type: str
    """The media type of the pieces."""
    phase: float = 0.0
    """Frames begin at this time plus whole numbers of frame times."""
    longest_piece: float = playback.LONGEST_PIECE
    problem: str | None = None
    """Why it cannot be played just now."""


def _route(footage: Footage) -> playback.Route:
    with footage.reading() as source, suppress(MediaError):
        route = playback.route(source, footage.info)
        # Browsers stop at damage, or show its debris.
        return route._replace(media_type=None) if footage.known.unreadable else route
    return playback.Route()


def frame_of(footage: Footage, time: float) -> Frame:
    if footage.known.unreadable.contains(time):
        raise MediaError("This part of the file cannot be read.")
    with footage.reading() as source:
        return frame_at(source, footage.info, time)


@router.get("")
def describe(library: TheLibrary, footage: TheFootage) -> Playable:
    """A file as it is just now, and how to play it."""
    (view,) = current_views(library, [footage.known])
    piece_type = playback.piece_type(footage.info)
    try:
        route = _route(footage)
    except UnreachableError as error:
        return Playable(view, False, piece_type, problem=str(error))
    return Playable(view, route.media_type is not None, piece_type, route.phase)


@router.get("/timecodes")
def timecodes(footage: TheFootage, start: Time, count: Annotated[int, Query(ge=1, le=1000)] = 1) -> list[str]:
    """Those of the frames from a time on. None for a file without timecode."""
    info = footage.info
    times = [start + float(step / info.rate) for step in range(count)] if info.rate else []
    return [label for time in times if (label := timecode_at(info, time))]


@router.get("/transcript")
def transcript(library: TheLibrary, footage: TheFootage) -> list[Track]:
    """Each track of subtitles, and then the speech. From the index, so also of an offline file."""
    return tracks_of(library.snapshot(), next(iter(footage.known.recordings.values())))


@router.get("/thumbnail", response_class=Response)
def thumbnail(
    library: TheLibrary, footage: TheFootage, time: Time = 0, region: str | None = None
) -> Response:
    """A small picture from the index, also of a file that is offline. No content where there is none."""
    recordings = footage.known.recordings
    region = region if region in recordings else next(iter(recordings))
    if footage.known.unreadable.contains(time):
        return Response(status_code=204)
    if stored := thumbnail_at(library.snapshot(), recordings[region], time):
        return lasting(stored, "image/webp")
    return frame(footage, time, region, 224)


@router.get("/frame", response_class=Response)
def frame(
    footage: TheFootage,
    time: Time = 0,
    region: str | None = None,
    longest: Annotated[int, Query(ge=16, le=4096, description="The longer side, in pixels.")] = 1920,
) -> Response:
    """The frame on screen at a time. No content if it cannot be read, or the file is not what was indexed."""
    try:
        shown = frame_of(footage, time)
    except (MediaError, UnreachableError):
        return Response(status_code=204)
    shown = shown.cropped(footage.known.regions.get(region or "", WHOLE))
    return lasting(encoded(shown.rgb(fitted(shown.width, shown.height, longest)), "JPEG"), "image/jpeg")


@router.get("/original", response_class=Response)
def original(footage: TheFootage) -> Response:
    """The file itself, in ranges, if browsers can play it."""
    if media_type := _route(footage).media_type:
        return playback.Original(footage.confirmed().path, media_type, footage.confirmed)
    raise HTTPException(404, "Browsers cannot play this file as it is. Ask for pieces.")


@router.get("/piece", response_class=Response)
def piece(footage: TheFootage, start: Time, end: Time) -> Response:
    """Up to ten seconds as fragmented MP4. The headers say which stretch of the file it holds."""
    if not 0 < end - start <= playback.LONGEST_PIECE:
        raise InputError(f"A piece must end after it starts, and within {playback.LONGEST_PIECE:g} s.")
    try:
        with footage.reading() as source:
            content, held = playback.piece(source, footage.info, Interval(start, end))
    except MediaError:  # damage, or sound that outlasts the pictures: the player moves on
        return Response(status_code=204)
    headers = {"Piece-Start": held.start, "Piece-End": held.end}
    return lasting(content, "video/mp4", {name: str(value) for name, value in headers.items()})
