"""The public face. Packages are imported where they are used, so that each command loads only its own."""

from __future__ import annotations

import dataclasses
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from reelfind.errors import InputError
from reelfind.store import status
from reelfind.store.snapshot import Snapshot
from reelfind.types import (
    Box,
    Example,
    Hit,
    Judgement,
    PathLike,
    PictureLike,
    Request,
    Results,
    Sample,
    Scope,
    Settings,
    Topic,
)

if TYPE_CHECKING:
    from reelfind.actions.search import Curve
    from reelfind.indexing.add import AddReport, Progress
    from reelfind.indexing.care import Relinked
    from reelfind.indexing.verify import Verification
    from reelfind.reports.report import Report
    from reelfind.store.saved.records import SavedSearch
    from reelfind.store.saved.searches import SavedSearches

_OPENING = threading.Lock()


class Library:
    """An index of footage in one folder. Any number of threads and processes may search it at once."""

    def __init__(self, path: PathLike | None = None) -> None:
        """The default is `REELFIND_LIBRARY`, or else a folder among the user's data."""
        path = (
            path or os.environ.get("REELFIND_LIBRARY") or platformdirs.user_data_path("reelfind") / "library"
        )
        self.path = Path(path).expanduser().resolve()
        self._snapshot: Snapshot | None = None

    def snapshot(self) -> Snapshot:
        """The library as it is now."""
        snapshot = self._snapshot
        if snapshot is None or not snapshot.is_current():
            with _OPENING:
                # Threads that ask at once must share one, and with it all that searches keep ready.
                if (newer := self._snapshot) is None or not newer.is_current():
                    newer = self._snapshot = Snapshot(self.path)
            return newer
        return snapshot

    def release(self) -> None:
        """Let go of a state that has been superseded, so that the next writer can delete its files."""
        if (snapshot := self._snapshot) and not snapshot.is_current():
            self._snapshot = None

    @cached_property
    def saved(self) -> SavedSearches:
        """Saved searches, with their examples and judgements."""
        from reelfind.store.saved.searches import SavedSearches

        return SavedSearches(self.path, self.snapshot)

    @contextmanager
    def _searching(self, cluster: str | None) -> Iterator[Snapshot]:
        if cluster is None:
            yield self.snapshot()
            return
        from reelfind.indexing.cluster import spreading

        with spreading(cluster, self.path) as spread:
            yield self.snapshot().spread_by(spread)

    def add(
        self,
        *paths: PathLike | Iterable[PathLike],
        channels: str | Sequence[str] = (),
        preset: str | None = None,
        exclude: str | Sequence[str] = (),
        regions: Mapping[str, Sequence[float]] | None = None,
        join_parts: bool = False,
        frame_rate: float | None = None,
        options: Settings | None = None,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Callable[[Progress], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> AddReport:
        """Index videos, stills and folders. What the library already has is not decoded again."""
        from reelfind.indexing.add import AddOptions, add

        self._snapshot = None
        settings = AddOptions(
            channels=channels.split(",") if isinstance(channels, str) else channels,
            preset=preset,
            exclude=[exclude] if isinstance(exclude, str) else exclude,
            regions={name: Box(*box) for name, box in (regions or {}).items()},
            join_parts=join_parts,
            frame_rate=frame_rate,
            options=options or {},
            jobs=jobs,
            cluster=cluster,
            progress=progress,
            cancel=cancel,
        )
        return add(self.path, _flat(paths), settings)

    def find(
        self,
        *pictures: PictureLike | Sample | Sequence[PictureLike | Sample],
        box: Sequence[float] | None = None,
        mask: PictureLike | None = None,
        text: str | None = None,
        topics: PathLike | Iterable[Topic] | None = None,
        method: str = "fused",
        top: int | None = None,
        exact: bool = False,
        scope: Scope = Scope(),
        judgements: Iterable[Judgement] = (),
        options: Settings | None = None,
        cluster: str | None = None,
        save: str | None = None,
        replace: bool = False,
    ) -> Results:
        """Find one thing from pictures and words, or several from `topics`.

        `save` keeps the search under that name; `replace` lets it take over a saved one and its judgements.
        """
        if topics is not None and (_each(pictures) or text):
            raise InputError("Give topics, or pictures and words, but not both.")
        wanted = [_topic(pictures, box, mask, text)] if topics is None else _topics(topics)
        request = Request(method, top, scope, exact, tuple(judgements), options or {})
        if save is None:
            return self._find(wanted, request, cluster)
        return self.saved.keep(
            save, replace, request, lambda judged: self._find(wanted, judged, cluster), topics=wanted
        )

    def detect(
        self,
        examples: PathLike | Iterable[Example],
        *,
        labels: str | Sequence[str] = (),
        complete: bool = False,
        method: str = "fused",
        top: int | None = None,
        scope: Scope = Scope(),
        judgements: Iterable[Judgement] = (),
        options: Settings | None = None,
        cluster: str | None = None,
        save: str | None = None,
        replace: bool = False,
    ) -> Results:
        """Find more occurrences of each label, or of those in `labels`. `save` is as in `find`."""
        if isinstance(examples, str | os.PathLike):
            from reelfind.formats.examples import read_examples

            examples = read_examples(Path(examples), self.snapshot())
        given, wanted = list(examples), (labels,) if isinstance(labels, str) else tuple(labels)
        request = Request(method, top, scope, False, tuple(judgements), options or {})

        def search(judged: Request) -> Results:
            results = self._detect(given, wanted, complete, judged, cluster)
            results.notes[:0] = getattr(examples, "notes", [])
            return results

        if save is None:
            return search(request)
        from reelfind.store.saved.places import example_marks

        marks = example_marks(self.snapshot(), given)
        return self.saved.keep(
            save, replace, request, search, examples=marks, labels=wanted, complete=complete
        )

    def run(
        self,
        name: str | int,
        *,
        top: int | None = None,
        scope: Scope | None = None,
        cluster: str | None = None,
    ) -> Results:
        """Run a saved search, with its judgements, on all that the library holds now."""
        search = self.saved[name]
        request = search.request(top, scope)
        return self.saved.conclude(search, self._rerun(search, request, cluster), request.top)

    def every_match(self, name: str | int, scope: Scope | None = None) -> Results:
        """As `run`, for reports: no saved `top` cuts it short, and the last run keeps its ranks."""
        search = self.saved[name]
        request = dataclasses.replace(search.request(scope=scope), top=None)
        return self.saved.corrected(search, self._rerun(search, request, None))

    def _rerun(self, search: SavedSearch, request: Request, cluster: str | None) -> Results:
        query = search.query
        if query.kind == "things":
            return self._find(self.saved.topics(query), request, cluster)
        return self._detect(search.examples, query.labels, query.complete, request, cluster)

    def score_curve(
        self, search: SavedSearch, label: str, file: PathLike, region: str | None = None
    ) -> Curve:
        """A saved detector's score for a label through one file."""
        from reelfind.actions.search import score_curve

        examples, complete, judgements = search.examples, search.query.complete, search.judgements
        return score_curve(self.snapshot(), examples, label, complete, judgements, file, region)

    def informative(self, search: SavedSearch, label: str, count: int = 10) -> list[Hit]:
        """The windows whose judgement would teach a saved detector most."""
        from reelfind.actions.search import informative

        examples, complete, judgements = search.examples, search.query.complete, search.judgements
        return informative(self.snapshot(), examples, label, complete, judgements, count)

    def _find(self, topics: list[Topic], request: Request, cluster: str | None) -> Results:
        from reelfind.objects.search import find

        with self._searching(cluster) as snapshot:
            return find(snapshot, topics, request)

    def _detect(
        self,
        examples: list[Example],
        labels: Sequence[str],
        complete: bool,
        request: Request,
        cluster: str | None,
    ) -> Results:
        from reelfind.actions.search import detect

        with self._searching(cluster) as snapshot:
            return detect(snapshot, examples, labels, complete, request)

    def export(
        self, results: Results, output: PathLike | None = None, format: str | None = None, **options: Any
    ) -> list[Path]:
        """Write results to a file, or to standard output. Returns the files written."""
        from reelfind.formats.export import export

        return export(results, self.snapshot(), Path(output) if output else None, format, options)

    def screen_time(
        self,
        topics: PathLike | Iterable[Topic],
        results: Results | None = None,
        *,
        step: float = 0.2,
        shortest: float = 0.0,
        gap: float = 0.0,
        progress: Callable[[int, int], None] | None = None,
        **search: Any,
    ) -> Report:
        """How long and how large each thing is on screen. Without `results`, `search` goes to `find`."""
        from reelfind.reports.screen_time import Looking, screen_time

        wanted, looking = _topics(topics), Looking(step, shortest, gap)
        results = self.find(topics=wanted, **search) if results is None else results
        return screen_time(self.snapshot(), wanted, results, looking, progress)

    def action_report(self, results: Results, bin: float | None = None) -> Report:
        """Counts, durations and latency for each label and file, also in time bins of `bin` seconds."""
        from reelfind.reports.actions import action_report

        return action_report(self.snapshot(), results, bin)

    def status(self) -> status.Status:
        return status.status(self.path)

    def remove(self, *paths: PathLike | Iterable[PathLike]) -> int:
        """Forget these files, or all under these folders, and return how many. The media stay untouched."""
        from reelfind.indexing.care import remove

        self._snapshot = None
        return remove(self.path, _flat(paths))

    def relink(self, old: PathLike, new: PathLike) -> Relinked:
        """Tell the library that what lay at or under `old` now lies at `new`."""
        from reelfind.indexing.care import relink

        report = relink(self.path, os.fspath(old), Path(new))
        self.saved.relink(os.fspath(old), Path(new).resolve())
        return report

    def verify(
        self, repair: bool = False, progress: Callable[[Progress], None] | None = None
    ) -> Verification:
        """Check the catalogue and every segment. A repair indexes the affected files again."""
        from reelfind.indexing.verify import verify

        self._snapshot = None
        return verify(self.path, repair, progress)


def _flat(paths: Iterable[PathLike | Iterable[PathLike]]) -> list[Path]:
    groups = ([group] if isinstance(group, str | os.PathLike) else group for group in paths)
    return [Path(path).expanduser() for group in groups for path in group]


def _topics(topics: PathLike | Iterable[Topic]) -> list[Topic]:
    if not isinstance(topics, str | os.PathLike):
        return list(topics)
    from reelfind.formats.topics import read_topics

    return read_topics(Path(topics))


def _each(pictures: Sequence[Any]) -> list[Any]:
    return [one for group in pictures for one in (group if isinstance(group, list | tuple) else [group])]


def _topic(
    pictures: Sequence[Any], box: Sequence[float] | None, mask: PictureLike | None, text: str | None
) -> Topic:
    given, text = _each(pictures), (text or "").strip() or None
    if not given and not text:
        raise InputError("Give a picture, some words, or topics to find.")
    if not given and (box is not None or mask is not None):
        raise InputError("A box or a mask needs a picture.")
    samples = [one if isinstance(one, Sample) else Sample(one) for one in given]
    if box is not None or mask is not None:
        samples[0] = Sample(samples[0].image, None if box is None else Box(*box), mask)
    first = samples[0].image if samples else None
    name = text or (Path(first).stem if isinstance(first, str | os.PathLike) else "picture")
    return Topic(name, tuple(samples), text)
