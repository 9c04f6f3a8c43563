"""The library and its files: list, add, relink and remove."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field

from reelfind.channels import DEFAULT, KEYFRAMES
from reelfind.errors import InputError
from reelfind.formats import typed
from reelfind.indexing.care import Relinked
from reelfind.store import lookup
from reelfind.store.saved.records import Record
from reelfind.store.status import Shelf
from reelfind.types import Box
from reelfind.web.background import Indexer, Indexing
from reelfind.web.files import FileView, current_views
from reelfind.web.guard import LARGEST_UPLOAD
from reelfind.web.shapes import TheFootage, TheLibrary

router = APIRouter(tags=["Library"])
_MOST_FOLDERS, _MOST_LISTED = 2000, 20
_CHANNEL_USES = {
    "keypoints": "Logos, signs, buildings",
    "appearance": "Things that look alike",
    "meaning": "Kinds of things, and words",
    "motion": "Actions",
}


async def _indexer(request: Request) -> Indexer:
    indexer: Indexer = request.app.state.indexer
    return indexer


TheIndexer = Annotated[Indexer, Depends(_indexer)]


@dataclass
class ChannelChoice:
    name: str
    use: str
    chosen: bool
    """Whether an addition that names no channel indexes it."""
    fixed: bool
    """Whether every addition does."""


@dataclass
class Overview(lookup.Totals):
    path: str
    default_channels: tuple[str, ...]
    channel_choices: list[ChannelChoice]
    takes_words: bool
    """Whether things can be described in words."""
    read_only: bool
    largest_upload: int
    """In bytes. A browser does not show the refusal of an upload that it is still sending."""


@dataclass
class FilePage:
    total: int
    files: list[FileView]


@dataclass
class Listing:
    count: int
    first: list[Path]


@dataclass
class Condition:
    volumes: list[Shelf]
    offline: Listing
    changed: Listing
    replaced: Listing
    unreadable: Listing


@dataclass
class Folder:
    path: str
    parent: str | None
    folders: dict[str, str]
    """Paths by name."""


class Move(Record):
    old: Annotated[str, Field(min_length=1)]
    new: Annotated[str, Field(min_length=1)]


class Addition(Record):
    paths: list[Annotated[str, Field(min_length=1, pattern=r"^[^\x00]+$")]]
    """With none, the files that the library has are brought up to date."""
    channels: tuple[str, ...] | None = None
    """By default the library's own, or all."""
    preset: str | None = None
    exclude: tuple[str, ...] = ()
    regions: dict[str, Box] | list[str] | None = None
    """Boxes in pixels by name, or each as `NAME=X,Y,W,H`."""
    join_parts: bool = False
    frame_rate: Annotated[float, Field(gt=0)] | str | None = None
    """Text may be a fraction, such as `30000/1001`."""
    volume: str | None = None
    """What to call the card or drive that holds them."""


@router.get("/library")
def overview(library: TheLibrary) -> Overview:
    """What the library holds."""
    totals = lookup.totals(library.path)
    own = totals.channels = [name for name in totals.channels if name != KEYFRAMES]
    return Overview(
        path=str(library.path),
        **vars(totals),
        default_channels=DEFAULT,
        channel_choices=[
            ChannelChoice(name, _CHANNEL_USES.get(name, ""), name in (own or DEFAULT), name in own)
            for name in DEFAULT
        ],
        takes_words="meaning" in own or not totals.files,
        read_only=library.read_only,
        largest_upload=LARGEST_UPLOAD,
    )


@router.get("/files")
def list_files(
    library: TheLibrary,
    containing: str = "",
    kind: Literal["all", "skipped", "videos"] = "all",
    offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> FilePage:
    """A page of the library's files, in order of path."""
    total, files = lookup.page(library.path, containing, kind, offset, limit)
    return FilePage(total, current_views(library, files))


@router.get("/status")
def status(library: TheLibrary) -> Condition:
    """The cards and drives, and the files that need a look. It asks the drives about every file."""
    found = library.status()
    damaged = list(dict.fromkeys(gap.file for gap in found.unreadable))
    listings = (found.offline, found.changed, found.replaced, damaged)
    return Condition(found.volumes, *(Listing(len(paths), paths[:_MOST_LISTED]) for paths in listings))


@router.delete("/replaced", status_code=204)
def erase_replaced(library: TheLibrary) -> None:
    """Erase the index of what replaced files held before."""
    library.remove(replaced=True)


@router.delete("/files/{file}", status_code=204)
def remove_file(library: TheLibrary, footage: TheFootage) -> None:
    """Take a file out of the index. The file itself stays untouched."""
    library.remove(footage.known.source.path)


@router.post("/relink")
def relink(library: TheLibrary, move: Move) -> Relinked:
    """Say that what lay at or under `old` now lies at `new`."""
    return library.relink(move.old, move.new)


@router.get("/folders")
def list_folders(path: str = "~") -> Folder:
    """The folders in a folder of the server's computer, for choosing one to add."""
    try:
        folder = Path(path).expanduser().resolve()
        with os.scandir(folder) as entries:
            names = [
                one.name for one in entries if one.name.isprintable() and one.name[0] != "." and one.is_dir()
            ]
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot open {path}: {getattr(error, 'strerror', error)}.") from error
    folders = {name: str(folder / name) for name in sorted(names, key=str.casefold)[:_MOST_FOLDERS]}
    return Folder(str(folder), None if folder.parent == folder else str(folder.parent), folders)


@router.get("/indexing")
async def indexing(indexer: TheIndexer) -> Indexing:
    """The progress of the current addition, or the outcome of the last."""
    return indexer.status()


@router.post("/indexing", status_code=202)
def add(library: TheLibrary, indexer: TheIndexer, addition: Addition) -> Indexing:
    """Start to index files and folders of the server's computer."""
    if addition.channels == () and not addition.preset and not lookup.totals(library.path).channels:
        raise InputError("Choose at least one channel.")
    options = addition.model_dump(exclude={"paths"}, exclude_none=True)
    if isinstance(addition.regions, list):
        options["regions"] = typed.regions(addition.regions)
    if isinstance(addition.frame_rate, str):
        options["frame_rate"] = typed.frame_rate(addition.frame_rate)
    indexer.start(addition.paths, options)
    return indexer.status()


@router.delete("/indexing")
async def cancel(indexer: TheIndexer) -> Indexing:
    """Stop adding. What is indexed stays, and adding the same folder again carries on from there."""
    indexer.cancel()
    return indexer.status()
