"""Saved searches that can be run: the store of them, joined to the library that they search."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from reelfind.errors import InputError, LibraryError, ReelfindError
from reelfind.search.review import Judged, reviewed
from reelfind.search.searched import has_grown
from reelfind.store import lookup
from reelfind.store.catalogue import SAVED
from reelfind.store.paths import comparable
from reelfind.store.saved import pictures, rows
from reelfind.store.saved.places import locate, look_of
from reelfind.store.saved.records import Limits, Mark, Query, Run, SavedSearch
from reelfind.store.saved.rows import Key
from reelfind.store.saved.searches import SavedSearches
from reelfind.types import Hit, Judgement, PathLike, Request, Results, Scope, Topic

if TYPE_CHECKING:
    from reelfind.actions.review import Curve
    from reelfind.library import Library


class Saved(SavedSearches):
    def __init__(self, library: Library, path: Path | None = None) -> None:
        super().__init__(path or library.path / SAVED)
        self._library = library

    @classmethod
    def of(cls, library: Library) -> Saved:
        """While a library is read-only, a user's searches are kept in their data folder instead."""
        name = hashlib.sha256(os.fsencode(library.path)).hexdigest()[:32]
        shared = cls(library)
        own = cls(library, platformdirs.user_data_path("reelfind") / "saved" / f"{name}.sqlite")
        if library.read_only:
            own._take(shared, [one.id for one in shared if one.kept and one.name not in own])
            return own
        if own.path.exists() and library.path.exists():
            shared._take(own, [one.id for one in own if one.kept])
            own.path.unlink(missing_ok=True)
        return shared

    def _take(self, other: SavedSearches, keys: list[int]) -> None:
        if keys:
            with tempfile.TemporaryDirectory(prefix="reelfind-") as scratch:
                other.export(archive := Path(scratch, "searches.zip"), keys)
                self.import_from(archive)

    def __getitem__(self, key: Key) -> SavedSearch:
        with self.reading() as database:
            number, name, kept, query = rows.find(database, key)
            stored = rows.marks(database, number)
        places = locate(self._library.path, ((mark.file, fingerprint) for mark, fingerprint in stored))
        marks, missing, changed = [], set(), set()
        for mark, fingerprint in stored:
            place = places.get((mark.file, fingerprint))
            if place is None:
                missing.add(mark.file)
            elif place.changed and not (mark.look and mark.look == look_of(self._library.snapshot(), mark)):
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
        return SavedSearch(number, name, kept, query, marks, notes)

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
        if exists := rows.checked_name(name) in self:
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
        results = search(request)
        located = self._fingerprinted(marks)
        with self.writing() as database:
            query = Query(
                kind=results.kind,
                things=tuple(pictures.store_topic(database, topic) for topic in topics),
                labels=tuple(labels),
                complete=complete,
                method=request.method,
                top=request.top,
                exact=request.exact,
                limits=Limits.of(request.scope),
                options={option: str(value) for option, value in request.options.items()},
            )
            number = (
                rows.set_query(database, name, query) if exists else rows.insert(database, name, query, True)
            )
            rows.set_kept(database, number)
            rows.drop_examples(database, number)
            rows.put_marks(database, number, located)
        return self.conclude(self[number], results, request.top)

    def judge(
        self, key: Key, right: Iterable[Hit] = (), wrong: Iterable[Hit] = (), forget: Iterable[Hit] = ()
    ) -> None:
        """Each judgement takes the place of any earlier one on its hit."""
        earlier, right, wrong = Judged(self[key].marks), list(right), list(wrong)
        put = [
            Mark.of(Judgement.of(hit, good)) for good, hits in ((True, right), (False, wrong)) for hit in hits
        ]
        self.mark(key, put, [mark.id for hit in (*right, *wrong, *forget) if (mark := earlier.of(hit))])

    def corrected(self, search: SavedSearch, found: Results, top: int | None = None) -> Results:
        """What a search has found, corrected by its judgements."""
        results = reviewed(found, search.marks, top)
        results.notes += search.notes
        return results

    def conclude(self, search: SavedSearch, found: Results, top: int | None) -> Results:
        """Correct what a search has found, and remember that as its last run."""
        results = self.corrected(search, found, top)
        files = lookup.by_path(self._library.path, {hit.file for hit in (*results, *results.known)})
        run = Run.of(results, [(path, file.fingerprint) for path, file in files.items()])
        try:
            with self.writing() as database:
                rows.put_run(database, rows.find(database, search.id).id, run)
        except LibraryError as error:
            results.notes.append(f"These hits cannot be judged by rank. {error}")
        return results

    def last_run(self, key: Key) -> Results | None:
        """As it was shown, with the files where they lie now, without those that were removed or changed."""
        with self.reading() as database:
            number, _, _, query = rows.find(database, key)
            run = rows.run(database, number)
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
        return results

    def results(self, key: Key) -> Results:
        """The last run, corrected by every judgement. It searches nothing."""
        search, results = self[key], self.last_run(key)
        if results is None:
            raise InputError(f"The saved search {search.name!r} has no results yet. Run it first.")
        return reviewed(results, search.marks)

    def relink(self, old: str, new: Path) -> None:
        """Searches that are limited to a folder follow it. Marks and hits follow their footage unaided."""

        def moved(path: str) -> str:
            for spelling in (old, os.path.realpath(os.path.expanduser(old))):  # noqa: PTH111 (never raises)
                root = comparable(spelling).rstrip("/") + "/"
                if f"{comparable(path)}/".startswith(root):
                    return str(new.joinpath(*path.replace("\\", "/").split("/")[root.count("/") :]))
            return path

        for summary in self:
            query = self[summary.id].query
            limits = query.limits.model_copy(update={"paths": tuple(map(moved, query.limits.paths))})
            if limits != query.limits:
                self.change(summary.id, query.model_copy(update={"limits": limits}))

    def _fingerprinted(self, marks: Sequence[Mark]) -> list[tuple[Mark, str]]:
        files = lookup.by_path(self._library.path, (mark.file for mark in marks))
        for path in {mark.file for mark in marks} - files.keys():
            raise InputError(f"{path} is not in the library. Add it first.")
        snapshot = self._library.snapshot() if marks else None
        return [
            (
                mark.model_copy(update={"look": snapshot and look_of(snapshot, mark)}),
                files[mark.file].fingerprint,
            )
            for mark in marks
        ]

    def mark(self, key: Key, put: Sequence[Mark] = (), drop: Iterable[str] = ()) -> None:
        """Add or overwrite the marks in `put`, and delete those with the ids in `drop`."""
        self.put_marks(key, self._fingerprinted(put), drop)

    def query(self, key: Key) -> Query:
        """Quicker than the whole search, which has to find the footage of every mark."""
        with self.reading() as database:
            return rows.find(database, key).query

    def run(
        self, key: Key, *, top: int | None = None, scope: Scope | None = None, cluster: str | None = None
    ) -> Results:
        """Search all that the library holds now, learning from the judgements."""
        search = self[key]
        request = search.request(top, scope)
        return self.conclude(search, self._search(search, request, request.top, cluster), request.top)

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
        results = Results(hits, "actions")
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


def _listed(paths: set[Path]) -> str:
    names = sorted(path.name for path in paths)
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
