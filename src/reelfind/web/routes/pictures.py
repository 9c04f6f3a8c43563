"""Example pictures and masks, which searches name by digest."""

from dataclasses import dataclass

import numpy as np
from fastapi import APIRouter, Response

from reelfind.errors import InputError, MediaError
from reelfind.media.frame import fitted, resized
from reelfind.media.pictures import read_picture, read_sample
from reelfind.store.saved.pictures import opened
from reelfind.store.saved.records import Digest
from reelfind.types import Array, Sample
from reelfind.web.routes.media import frame_of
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
    rgb = frame_of(footage, time).rgb()
    return Stored(library.saved.put_picture(encoded(rgb, "PNG")))


@router.get("/pictures/{digest}", response_class=Response)
def preview(library: TheLibrary, digest: Digest) -> Response:
    """Upright and scaled down. The headers give the full size, in which boxes are measured."""
    pixels = _pixels(library.saved.picture(digest))
    height, width, depth = pixels.shape
    small = resized(pixels, fitted(width, height, _PREVIEW_SIDE))
    size = {"Picture-Width": str(width), "Picture-Height": str(height)}
    if depth == 4:
        return lasting(encoded(small, "PNG"), "image/png", size)
    return lasting(encoded(small, "JPEG"), "image/jpeg", size)


@router.get("/pictures/{digest}/marked", response_class=Response)
def marked(library: TheLibrary, digest: Digest, mask: Digest) -> Response:
    """The part of a picture that a mask marks, as a search reads it: white there, and else transparent."""
    image, given = (opened(library.saved.picture(one)) for one in (digest, mask))
    levels = read_sample(Sample(image, mask=given)).mask * np.uint8(255)
    small = resized(levels, fitted(levels.shape[1], levels.shape[0], _PREVIEW_SIDE))
    return lasting(encoded(np.dstack([small] * 4), "PNG"), "image/png")
