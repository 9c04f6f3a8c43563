"""The video whose footage is sought."""

from collections.abc import Iterator
from pathlib import Path

from reelfind.channels.change import ChangeDetector, Stretch
from reelfind.errors import InputError, MediaError, UnreachableError
from reelfind.media.frame import Frame
from reelfind.media.reader import probe, read_frames
from reelfind.reuse.film import Film
from reelfind.store.paths import same_file
from reelfind.store.snapshot import Snapshot
from reelfind.types import Interval, Source


class Clip:
    def __init__(self, name: str, path: Path, snapshot: Snapshot) -> None:
        self.name, self.path, self._source = name, path, Source(path)
        try:
            self.info = probe(self._source)
        except (MediaError, UnreachableError) as error:
            raise InputError(f"Cannot read the clip {path}: {error}.") from error
        if self.info.still:
            raise InputError(f"{path} is a still picture, and a clip must be a video. Find it as a picture.")
        if self.info.sound_only:
            raise InputError(f"{path} has only sound, and a clip is found by its pictures.")
        listed = snapshot.source_at(path.resolve())
        is_listed = listed and listed.identity and not listed.parts and same_file(path, listed.path)
        self.own = {it.id for it in snapshot.recordings_of(path)} if is_listed else set()
        """Its own recordings, if it is in the library. They would only hide its sources."""

    def film(self) -> Film:
        return Film(self._source, self.info)

    def keyframes(self) -> Iterator[tuple[Frame, Interval]]:
        """Chosen as the library's are, each with the stretch for which it stands."""
        last = None
        for stretch in self._stretches():
            if last:
                yield last.frame, Interval(last.start, stretch.start)
            last = stretch
        if last:
            yield last.frame, Interval(last.start, self.info.duration)

    def _stretches(self) -> Iterator[Stretch]:
        detector = ChangeDetector()
        for frame in read_frames(self._source, self.info):
            yield from detector.feed(frame)
        yield from detector.finish()
