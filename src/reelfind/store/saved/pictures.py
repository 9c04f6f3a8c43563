"""Example pictures are kept themselves, byte for byte, so that a search outlives their files."""

import hashlib
import io
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from reelfind.errors import InputError
from reelfind.media.pictures import FORMATS, read_picture
from reelfind.store.saved.records import Picture, Query, Thing
from reelfind.types import PictureLike, Sample, Topic

_UNUSED_SECONDS = 24 * 3600
"""How long an uploaded picture waits for a search to use it."""


def put(database: sqlite3.Connection, data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()
    database.execute(
        "INSERT INTO pictures VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET added = excluded.added",
        (digest, time.time(), data),
    )
    return digest


def get(database: sqlite3.Connection, digest: str) -> bytes:
    row = database.execute("SELECT bytes FROM pictures WHERE digest = ?", (digest,)).fetchone()
    if row is None:
        raise InputError("One of the example pictures is no longer in the library. Add it again.")
    return bytes(row[0])


def sweep(database: sqlite3.Connection, released: Iterable[str] = ()) -> None:
    """Delete the pictures that no search uses: at once if one has let go of them, or else after a while."""
    old = database.execute("SELECT digest FROM pictures WHERE added < ?", (time.time() - _UNUSED_SECONDS,))
    unused = {*released, *(digest for (digest,) in old)}
    for (query,) in database.execute("SELECT query FROM searches"):
        unused -= Query.from_json(query).digests()
    database.executemany("DELETE FROM pictures WHERE digest = ?", [(digest,) for digest in unused])


def encoded(picture: PictureLike) -> bytes:
    if not isinstance(picture, np.ndarray | Image.Image):
        return Path(picture).read_bytes()
    rgb, opacity = read_picture(picture)
    data = io.BytesIO()
    Image.fromarray(rgb if opacity is None else np.dstack([rgb, opacity])).save(data, "PNG", compress_level=1)
    return data.getvalue()


def opened(data: bytes) -> Image.Image:
    """Reads only the header."""
    try:
        return Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError("The picture has too many pixels. Scale it down first.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError("That is not a picture, or is a damaged one.") from error


def store_topic(database: sqlite3.Connection, topic: Topic) -> Thing:
    pictures = (
        Picture(
            image=put(database, encoded(sample.image)),
            box=sample.box,
            mask=None if sample.mask is None else put(database, encoded(sample.mask)),
        )
        for sample in topic.samples
    )
    return Thing(name=topic.name, pictures=tuple(pictures), text=topic.text)


def load_topic(database: sqlite3.Connection, thing: Thing) -> Topic:
    samples = (
        Sample(
            opened(get(database, one.image)), one.box, opened(get(database, one.mask)) if one.mask else None
        )
        for one in thing.pictures
    )
    return Topic(thing.name, tuple(samples), thing.text)
