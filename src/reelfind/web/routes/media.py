"""Pictures and video of the library's files, which are named by number and never by path."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse

from reelfind.errors import InputError, MediaError, UnreachableError
from reelfind.media.frame import fitted
from reelfind.media.reader import frame_at
from reelfind.store.keyframes import thumbnail_at
from reelfind.types import WHOLE, Interval
from reelfind.web import playback
from reelfind.web.shapes import FileView, TheFootage, TheLibrary, Time, encoded, lasting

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


@router.get("")
def describe(footage: TheFootage) -> Playable:
    """A file, and how to play it."""
    view = FileView.of(footage.known, look=True)
    try:
        route = playback.route(footage.source, footage.info)
    except (MediaError, UnreachableError):
        route = playback.Route()
    return Playable(view, route.media_type is not None, playback.piece_type(footage.info), route.phase)


@router.get("/thumbnail", response_class=Response)
def thumbnail(
    library: TheLibrary, footage: TheFootage, time: Time = 0, region: str | None = None
) -> Response:
    """A small picture from the index, also of a file that is offline. No content where there is none."""
    snapshot = library.snapshot()
    recordings = snapshot.recordings_of(footage.source.path)
    recording = next((one for one in recordings if one.region == region), recordings[0])
    if stored := thumbnail_at(snapshot, recording.id, time):
        return lasting(stored, "image/webp")
    return frame(footage, time, recording.region, 224)


@router.get("/frame", response_class=Response)
def frame(
    footage: TheFootage,
    time: Time = 0,
    region: str | None = None,
    longest: Annotated[int, Query(ge=16, le=4096, description="The longer side, in pixels.")] = 1920,
) -> Response:
    """The frame on screen at a time. No content if the file cannot be read."""
    try:
        shown = frame_at(footage.source, footage.info, time)
    except (MediaError, UnreachableError):
        return Response(status_code=204)
    shown = shown.cropped(footage.known.regions.get(region or "", WHOLE))
    return lasting(encoded(shown.rgb(fitted(shown.width, shown.height, longest)), "JPEG"), "image/jpeg")


@router.get("/original", response_class=Response)
def original(footage: TheFootage) -> Response:
    """The file itself, in ranges, if browsers can play it."""
    if media_type := playback.route(footage.source, footage.info).media_type:
        return FileResponse(footage.source.path, media_type=media_type)
    raise HTTPException(404, "Browsers cannot play this file as it is. Ask for pieces.")


@router.get("/piece", response_class=Response)
def piece(footage: TheFootage, start: Time, end: Time) -> Response:
    """Up to ten seconds as fragmented MP4. The headers say which stretch of the file it holds."""
    if not 0 < end - start <= playback.LONGEST_PIECE:
        raise InputError(f"A piece must end after it starts, and within {playback.LONGEST_PIECE:g} s.")
    try:
        content, held = playback.piece(footage.source, footage.info, Interval(start, end))
    except MediaError:  # damage, or sound that outlasts the pictures: the player moves on
        return Response(status_code=204)
    headers = {"Piece-Start": held.start, "Piece-End": held.end}
    return lasting(content, "video/mp4", {name: str(value) for name, value in headers.items()})
