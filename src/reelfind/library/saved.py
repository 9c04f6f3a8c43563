"""Saved searches that can be run: the store of them, joined to the library that they search."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reelfind.errors import InputError, LibraryError, ReelfindError
from reelfind.media.smpte import timecode_at
from reelfind.search.review import Judged, reviewed
from reelfind.search.searched import has_grown
from reelfind.store import lookup
from reelfind.store.catalogue import SAVED
from reelfind.store.saved import pictures
from reelfind.store.saved.entries import Entry, Key, MarkRow, checked_name
from reelfind.store.saved.moves import follow_move, remembering_places
from reelfind.store.saved.places import footage_of, locate, look_of, mark_rows
from reelfind.store.saved.private import SavedFiles
from reelfind.store.saved.records import Limits, Mark, Query, Run, SavedSearch
from reelfind.store.saved.rescue import Health
from reelfind.store.saved.searches import SavedSearches
from reelfind.store.snapshot import Snapshot
from reelfind.types import Hit, Judgement, PathLike, Request, Results, Scope, Topic

if TYPE_CHECKING:
    from reelfind.actions.review import Curve
    from reelfind.library import Library


class Saved(SavedSearches):
    def __init__(self, library: Library, path: Path | None = None) -> None:
        """`path` keeps them in another file than the library's."""
        super().__init__(SavedFiles(path or library.path / SAVED, lambda: library.read_only and not path))
        self._library = library

    def __getitem__(self, key: Key) -> SavedSearch:
        with self.files.reading() as tables:
            entry = tables.entry(key)
            query, stored = entry.head.query, [(row.mark, row.fingerprint) for row in entry.marks]
        places = locate(self._library.path, ((mark.file, fingerprint) for mark, fingerprint in stored))
        marks, missing, changed = [], set(), set()
        for mark, fingerprint in stored:
            place = places.get((mark.file, fingerprint))
            if place is None:
                missing.add(mark.file)
            elif place.changed and not self._looks_the_same(mark):
                changed.add(mark.file)
            else:
                marks.append(mark.model_copy(update={"file": place.path}))
        notes = []
        if missing:
            notes.append(
                f"Marks are kept but not used for footage that the library lacks: {_listed(missing)}."
            )
        if changed:
            notes.append(f"Marks are kept but not used where the footage has changed: {_listed(changed)}.")
        return SavedSearch(entry.id, entry.head.name, bool(entry.head.kept), query, marks, notes)

    def keep(
        self,
        name: str,
        overwrite: bool,
        request: Request,
        search: Callable[[Request], Results],
        topics: Sequence[Topic] = (),
        examples: Sequence[Mark] = (),
        labels: Sequence[str] = (),
        complete: bool = False,
    ) -> Results:
        """Run a search and, only if it works, save it. An overwritten search keeps its judgements."""
        marks = [*examples, *map(Mark.of, request.judgements)]
        if exists := checked_name(name) in self:
            if not overwrite:
                raise InputError(
                    f"There is already a saved search called {name!r}. Choose another name, or give "
                    "--replace to change what it looks for and keep its judgements."
                )
            old = self[name]
            only = {"query": topics[0].name} if len(old.query.things) == len(topics) == 1 else {}
            earlier = [
                mark.model_copy(update=only).judgement() for mark in old.marks if mark.role != "example"
            ]
            request = replace(request, judgements=(*earlier, *request.judgements))
        before = self._library.snapshot()
        rows = mark_rows(self._library.snapshot, self._library.path, marks)
        results = search(request)
        with self.files.writing() as tables:
            query = Query(
                kind=results.kind,
                things=tuple(pictures.store_topic(tables, topic) for topic in topics),
                labels=tuple(labels),
                complete=complete,
                method=request.method,
                top=request.top,
                exact=request.exact,
                limits=Limits.of(request.scope),
                options={option: str(value) for option, value in request.options.items()},
            )
            entry = tables.entry(name).with_query(query) if exists else tables.new(name, query, kept=True)
            old_examples = [row.id for row in entry.marks if row.mark.role == "example"]
            tables.put(entry.with_marks(rows, old_examples).kept())
        return self.conclude(self[entry.id], results, request.top, before)

    def mark(self, key: Key, put: Sequence[Mark] = (), drop: Iterable[str] = ()) -> None:
        """Add or overwrite the marks in `put`, and delete those with the ids in `drop`."""
        rows = mark_rows(self._library.snapshot, self._library.path, put)
        with self.files.writing() as tables:
            entry = tables.entry(key)
            self._refuse_stale(entry, tables.run(entry.id) if rows else None, rows)
            tables.put(entry.with_marks(rows, drop).kept())

    def _refuse_stale(self, entry: Entry, run: Run | None, rows: Sequence[MarkRow]) -> None:
        """A page, or a program, may still hold a hit or a mark of what lay at a path before."""
        stored = {row.id: row for row in entry.marks}
        shown = dict(run.fingerprints) if run else {}
        for row in rows:
            mark, old = row.mark, stored[row.id].mark if row.id in stored else None
            if old and old.file == mark.file:
                stale = stored[row.id].fingerprint != row.fingerprint and not self._looks_the_same(old)
            elif run and not old and shown.get(mark.file, row.fingerprint) != row.fingerprint:
                stale = any(map(Judged([mark]).of, run.hits))
            else:
                stale = False
            if stale:
                raise _stale(mark.file)

    def _looks_the_same(self, mark: Mark) -> bool:
        return bool(mark.look) and mark.look == look_of(self._library.snapshot(), mark)

    def judge(
        self, key: Key, right: Iterable[Hit] = (), wrong: Iterable[Hit] = (), forget: Iterable[Hit] = ()
    ) -> None:
        """Each judgement takes the place of any earlier one on its hit."""
        earlier, right, wrong = Judged(self[key].marks), list(right), list(wrong)
        hits = [*right, *wrong, *forget]
        for hit, now in zip(hits, self._with_volumes(Results(hits)), strict=True):
            if hit.volume not in (None, now.volume):
                raise _stale(hit.file)
        put = [
            Mark.of(Judgement.of(hit, good)) for good, some in ((True, right), (False, wrong)) for hit in some
        ]
        self.mark(key, put, [mark.id for hit in hits if (mark := earlier.of(hit))])

    def corrected(self, search: SavedSearch, found: Results, top: int | None = None) -> Results:
        """What a search has found, corrected by its judgements."""
        results = self._with_volumes(reviewed(found, search.marks, self._library.snapshot, top))
        results.notes += search.notes
        return results

    def _with_volumes(self, results: Results) -> Results:
        """Marks do not know their card or timecode, and a stored hit's card may have got another name."""
        files = lookup.by_path(self._library.path, (hit.file for hit in results))
        return results.with_hits(
            replace(hit, volume=file.source.volume, timecode=timecode_at(info, hit.start))
            if (file := files.get(hit.file)) and (info := file.info)
            else hit
            for hit in results
        )

    def conclude(
        self, search: SavedSearch, found: Results, top: int | None, before: Snapshot | None = None
    ) -> Results:
        """Correct what a search has found, and remember that as its last run. It began after `before`."""
        results = self.corrected(search, found, top)
        now = self._library.snapshot()
        run = Run.of(results, footage_of([*results, *results.known], before or now, now))
        try:
            with self.files.writing() as tables:
                tables.put_run(tables.id_of(search.id), run)
        except LibraryError as error:
            results.notes.append(f"These hits cannot be judged by rank. {error}")
        return results

    def last_run(self, key: Key) -> Results | None:
        """As it was shown, with the files where they lie now, without those that were removed or changed."""
        with self.files.reading() as tables:
            number = tables.id_of(key)
            query, run = tables.heads[number].query, tables.run(number)
        if run is None:
            return None
        located = locate(self._library.path, run.fingerprints)
        places = {path: place.path for (path, _), place in located.items() if not place.changed}
        hits, known = (
            [replace(hit, file=places[hit.file]) for hit in group if hit.file in places]
            for group in (run.hits, run.known)
        )
        results = run.model_copy(update={"hits": hits, "known": known}).results(query.kind)
        if changed := {place.path for place in located.values() if place.changed}:
            results.notes.append(f"Run the search again for footage that has changed: {_listed(changed)}.")
        with suppress(ReelfindError):  # the hits can be shown without the index
            if has_grown(self._library.snapshot(), results):
                results.notes.append("Footage has been added since this run. Run the search again.")
        return self._with_volumes(results)

    def results(self, key: Key) -> Results:
        """The last run, corrected by every judgement. It searches nothing."""
        search, results = self[key], self.last_run(key)
        if results is None:
            raise InputError(f"The saved search {search.name!r} has no results yet. Run it first.")
        return self._with_volumes(reviewed(results, search.marks, self._library.snapshot))

    def relink(self, old: str, new: Path) -> list[str]:
        """Follow a move that the library has made. The move stands, so a failure here is only a note."""
        try:
            follow_move(self.files, self._library.path, old, new)
        except LibraryError as error:
            return [
                f"{error} Marks follow their footage all the same, but a saved search that is limited to "
                f"{old} keeps that limit."
            ]
        return []

    def removing(self) -> AbstractContextManager[None]:
        """Around a removal of footage."""
        return remembering_places(self.files, self._library.path)

    def verify(self, repair: bool = False) -> Health:
        """Check them and their backup. A repair rescues what is sound, and keeps the damaged file."""
        return self.files.verify(repair)

    def run(
        self, key: Key, *, top: int | None = None, scope: Scope | None = None, cluster: str | None = None
    ) -> Results:
        """Search all that the library holds now, learning from the judgements."""
        search, before = self[key], self._library.snapshot()
        request = search.request(top, scope)
        return self.conclude(search, self._search(search, request, request.top, cluster), request.top, before)

    def every_match(self, key: Key, *, scope: Scope | None = None, cluster: str | None = None) -> Results:
        """As `run`, for reports: no saved `top` cuts it short, and the last run keeps its ranks."""
        search = self[key]
        return self.corrected(search, self._search(search, search.request(scope=scope), None, cluster))

    def _search(self, search: SavedSearch, request: Request, top: int | None, cluster: str | None) -> Results:
        query = search.query
        how: dict[str, Any] = vars(request) | {"top": top, "cluster": cluster}
        if query.kind == "things":
            return self._library.find(topics=self.topics(query), **how)
        del how["exact"]
        return self._library.detect(search.examples, labels=query.labels, complete=query.complete, **how)

    def examples(self, key: Key) -> Results:
        """A detector's examples and reviewed time as matches, so that they can be exported."""
        search, ranks, hits = self[key], Counter[str](), []
        if not search.examples:
            raise InputError(f"The saved search {search.name!r} has no examples in the library's footage.")
        for one in sorted(search.examples, key=lambda one: (one.label, os.fspath(one.file), one.start)):
            ranks[one.label] += 1
            place, middle = (Path(one.file), one.start, one.end), (one.start + one.end) / 2
            hits.append(Hit(one.label, ranks[one.label], *place, 1.0, "match", middle, region=one.region))
        results = self._with_volumes(Results(hits, "actions"))
        results.notes += search.notes
        return results

    def informative(self, key: Key, label: str, count: int = 10) -> list[Hit]:
        """The windows whose judgement would teach a detector most."""
        from reelfind.actions.review import informative

        search = self._detector(key)
        examples, complete, judgements = search.examples, search.query.complete, search.judgements
        return informative(self._library.snapshot(), examples, label, complete, judgements, count)

    def score_curve(
        self, key: Key | SavedSearch, label: str, file: PathLike, region: str | None = None
    ) -> Curve:
        """A detector's score for a label through one file."""
        from reelfind.actions.review import score_curve

        search = self._detector(key)
        examples, complete, judgements = search.examples, search.query.complete, search.judgements
        return score_curve(self._library.snapshot(), examples, label, complete, judgements, file, region)

    def _detector(self, key: Key | SavedSearch) -> SavedSearch:
        search = key if isinstance(key, SavedSearch) else self[key]
        if search.query.kind != "actions":
            raise InputError(f"The saved search {search.name!r} finds things, not actions.")
        return search


def _stale(path: Path) -> InputError:
    return InputError(f"{path} holds other footage than when this was shown. Run the search again.")


def _listed(paths: set[Path]) -> str:
    names = sorted(path.name for path in paths)
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
