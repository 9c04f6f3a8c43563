"""Example pictures and masks, which searches name by digest."""

from dataclasses import dataclass

import numpy as np
from fastapi import APIRouter, Response

from reelfind.errors import InputError, MediaError
from reelfind.media.frame import fitted, resized
from reelfind.media.pictures import read_picture
from reelfind.media.reader import frame_at
from reelfind.store.saved.pictures import opened
from reelfind.store.saved.records import Digest
from reelfind.types import Array
from reelfind.web.shapes import TheFootage, TheLibrary, Time, Upload, encoded, lasting

router = APIRouter(tags=["Example pictures"])
_PREVIEW_SIDE = 1600


@dataclass
class Stored:
    digest: str


def _pixels(data: bytes) -> Array:
    try:
        rgb, opacity = read_picture(opened(data))
    except MediaError as error:
        raise InputError(f"Cannot use the picture: {error}.") from error
    return rgb if opacity is None else np.dstack([rgb, opacity])


@router.post("/pictures", status_code=201)
def upload(library: TheLibrary, data: Upload) -> Stored:
    """Store a picture or a mask, sent as the body."""
    _pixels(data)
    return Stored(library.saved.put_picture(data))


@router.post("/files/{file}/picture", status_code=201)
def take_frame(library: TheLibrary, footage: TheFootage, time: Time = 0) -> Stored:
    """Store the frame of an indexed file, at full size, as a picture."""
    rgb = frame_at(footage.source, footage.info, time).rgb()
    return Stored(library.saved.put_picture(encoded(rgb, "PNG")))


@router.get("/pictures/{digest}", response_class=Response)
def preview(library: TheLibrary, digest: Digest) -> Response:
    """Upright and scaled down. The headers give the full size, in which boxes are measured."""
    pixels = _pixels(library.saved.picture(digest))
    height, width, depth = pixels.shape
    small = resized(pixels, fitted(width, height, _PREVIEW_SIDE))
    size = {"Picture-Width": str(width), "Picture-Height": str(height)}
    if depth == 4 or small.max() < 32:  # transparency, or a mask that numbers its objects
        return lasting(encoded(small, "PNG"), "image/png", size)
    return lasting(encoded(small, "JPEG"), "image/jpeg", size)
