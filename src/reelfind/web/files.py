"""A file of the library as the app sees it: where it is, whether it may be read, and if not, why."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Self

from reelfind.errors import ChangedError, UnreachableError
from reelfind.library import Library
from reelfind.media.identity import confirm
from reelfind.store import lookup
from reelfind.store.status import Presence
from reelfind.types import Box, Interval, MediaInfo, Source

State = Literal["indexed", "unfinished", "skipped", "offline", "changed"]

OUTDATED = "The library has indexed other footage at this path since the page was loaded. Load it again."


def version_of(known: lookup.KnownFile) -> str:
    return hashlib.sha256(known.fingerprint.encode()).hexdigest()[:16]


class Footage(NamedTuple):
    known: lookup.KnownFile
    info: MediaInfo

    def confirmed(self) -> Source:
        """Where the indexed content can be read just now. Raises UnreachableError, in whole sentences."""
        try:
            return confirm(self.known.source)
        except UnreachableError as error:
            raise UnreachableError(self._why_not(error)) from error

    @contextmanager
    def reading(self) -> Iterator[Source]:
        """Checks afterwards too: a card may be swapped meanwhile, and a browser keeps what it is sent."""
        source = self.confirmed()
        try:
            yield source
        finally:
            self.confirmed()

    def _why_not(self, error: UnreachableError) -> str:
        source = self.known.source
        if Presence().state(source, self.known.folders) != "offline":
            if isinstance(error, ChangedError):
                return (
                    "This file has changed since it was indexed. "
                    "It is not played, because the index and its times belong to what it held before."
                )
            return f"This file cannot be read: {error}."
        if source.volume:
            return f"This file is offline, on “{source.volume}”. Connect that card or drive to play it."
        if isinstance(error, ChangedError):
            return (
                "This file is offline, and other footage lies in its place. Bring its folder back to play it."
            )
        return "This file is offline. It can be searched, but not played until its drive is back."


@dataclass
class FileView:
    id: int
    path: str
    name: str
    state: State
    reason: str | None
    volume: str | None = None
    """The name of the card or drive that holds it."""
    replaced: bool = False
    """Whether the index of an earlier content at this path is kept, and not searched."""
    remarks: list[str] = field(default_factory=list)
    """Sentences on its state."""
    version: str = ""
    """Changes with the content. Add it as `v` to a media address, which browsers may then keep.

    Empty for a file that has not been read.
    """
    width: int = 0
    height: int = 0
    duration: float = 0.0
    rate: float | None = None
    rate_origin: Literal["file", "given", "assumed"] = "file"
    codec: str = ""
    timecode: str | None = None
    sound: bool = False
    regions: dict[str, Box] | None = None
    unreadable: list[Interval] = field(default_factory=list)
    """The time without pictures, which is not searched."""

    @classmethod
    def of(cls, known: lookup.KnownFile) -> Self:
        """As the catalogue has it, without asking the drive."""
        source, info = known.source, known.info
        if info is None:
            state: State = "skipped" if known.reason else "unfinished"
            return cls(known.id, str(source.path), source.path.name, state, known.reason, source.volume)
        return cls(
            id=known.id,
            path=str(source.path),
            name=source.path.name,
            state="indexed",
            reason=known.reason,
            volume=source.volume,
            version=version_of(known),
            width=info.width,
            height=info.height,
            duration=info.duration,
            rate=float(info.rate) if info.rate else None,
            rate_origin=info.rate_origin,
            codec=info.codec,
            timecode=info.timecode,
            sound=info.has_sound,
            regions=known.regions or None,
            unreadable=list(known.unreadable),
        )


def file_views(library: Library, paths: Iterable[Path]) -> list[FileView]:
    return [FileView.of(known) for known in lookup.by_path(library.path, paths).values()]


def current_views(library: Library, files: list[lookup.KnownFile]) -> list[FileView]:
    """With the states that `status` gives, for which it asks the drives."""
    if not files:
        return []
    snapshot, presence, views = library.snapshot(), Presence(), []
    unfinished = snapshot.memo("unfinished paths", lambda: set(snapshot.unfinished_files()))
    replaced = snapshot.memo("replaced paths", lambda: set(snapshot.replaced()))
    for known in files:
        views.append(view := FileView.of(known))
        if view.state == "indexed":
            if (state := presence.state(known.source, known.folders)) != "online":
                view.state = state
            elif known.source.path in unfinished:
                view.state = "unfinished"
        view.replaced = known.source.path in replaced
        view.remarks = list(_remarks(view))
    return views


def _remarks(view: FileView) -> Iterator[str]:
    if view.state == "unfinished":
        yield "Only what has been indexed of it is searched." if view.version else "It has not been read yet."
    if view.state == "changed":
        yield "Until it is indexed again, searches show what it held before it changed."
    if view.replaced:
        yield "It has replaced other footage at this path, whose index is kept but not searched."
    if view.unreadable:
        seconds = sum(gap.length for gap in view.unreadable)
        yield f"{seconds:,.1f} s of it cannot be read. That time is not searched."
    if view.rate_origin == "assumed":
        yield f"It states no frame rate, so {view.rate:g} a second is assumed. Add it again to give one."
