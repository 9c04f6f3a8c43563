"""Make, read, change and delete saved searches. Every change is one transaction."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from reelfind.errors import InputError, LibraryError, ReelfindError
from reelfind.search.hits import has_grown
from reelfind.store import lookup
from reelfind.store.catalogue import SAVED
from reelfind.store.paths import comparable
from reelfind.store.saved import pictures, rows
from reelfind.store.saved.database import transaction
from reelfind.store.saved.places import locate, look_of
from reelfind.store.saved.records import (
    Limits,
    Mark,
    Query,
    Run,
    SavedSearch,
    Summary,
    plain,
    ranges_of,
    with_hits,
)
from reelfind.store.saved.review import Judged, reviewed
from reelfind.store.saved.rows import Key
from reelfind.store.snapshot import Snapshot
from reelfind.types import Hit, Judgement, PathLike, Request, Results, Topic

RECENT = 50
"""How many searches are remembered that nobody has named or marked."""


class SavedSearches:
    def __init__(self, folder: Path, snapshot: Callable[[], Snapshot], path: Path | None = None) -> None:
        self.folder, self._snapshot, self.path = folder, snapshot, path or folder / SAVED

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.path)

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        return transaction(self.path, write=True)

    def __iter__(self) -> Iterator[Summary]:
        """Newest first."""
        with self.reading() as database:
            listed = database.execute(
                "SELECT searches.id, name, json_extract(query, '$.kind'), kept,"
                " total(json_extract(mark, '$.role') = 'example'), count(mark), time FROM searches"
                " LEFT JOIN marks ON marks.search = searches.id LEFT JOIN runs ON runs.search = searches.id"
                " GROUP BY searches.id ORDER BY searches.id DESC"
            ).fetchall()
        for number, name, kind, kept, examples, marks, time in listed:
            ran = time and datetime.fromisoformat(time)
            yield Summary(number, name, kind, bool(kept), int(examples), marks - int(examples), ran)

    def __contains__(self, name: str) -> bool:
        with self.reading() as database:
            return bool(database.execute("SELECT 1 FROM searches WHERE name = ?", (name,)).fetchone())

    def __getitem__(self, key: Key) -> SavedSearch:
        with self.reading() as database:
            number, name, kept, query = rows.find(database, key)
            stored = rows.marks(database, number)
        places = locate(self.folder, ((mark.file, fingerprint) for mark, fingerprint in stored))
        marks, missing, changed = [], set(), set()
        for mark, fingerprint in stored:
            place = places.get((mark.file, fingerprint))
            if place is None:
                missing.add(mark.file)
            elif place.changed and not (mark.look and mark.look == look_of(self._snapshot(), mark)):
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

    def create(self, name: str, query: Query, kept: bool = True) -> int:
        """The name gets a number if it is taken. Returns the new search's id."""
        with self.writing() as database:
            number = rows.insert(database, name, query, kept)
            stale = "FROM searches WHERE NOT kept ORDER BY id DESC LIMIT -1 OFFSET ?"
            if database.execute(f"DELETE FROM searches WHERE id IN (SELECT id {stale})", (RECENT,)).rowcount:
                pictures.sweep(database)
            return number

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
            database.execute(
                "DELETE FROM marks WHERE search = ? AND json_extract(mark, '$.role') = 'example'", (number,)
            )
            rows.put_marks(database, number, located)
        return self.conclude(self[number], results, request.top)

    def change(self, key: Key, query: Query) -> None:
        with self.writing() as database:
            rows.set_query(database, key, query)

    def rename(self, key: Key, name: str) -> None:
        """A search for one thing calls the thing by the new name too, as results and exports show it."""
        with self.writing() as database:
            number, _, _, query = rows.find(database, key)
            rows.checked_name(name)
            if database.execute(
                "SELECT 1 FROM searches WHERE name = ? AND id != ?", (name, number)
            ).fetchone():
                raise InputError(f"There is already a saved search called {name!r}.")
            database.execute("UPDATE searches SET name = ?, kept = 1 WHERE id = ?", (name, number))
            if len(query.things) == 1:
                thing = query.things[0].model_copy(update={"name": name})
                rows.set_query(database, number, query.model_copy(update={"things": (thing,)}))

    def delete(self, key: Key) -> None:
        with self.writing() as database:
            number, _, _, query = rows.find(database, key)
            database.execute("DELETE FROM searches WHERE id = ?", (number,))
            pictures.sweep(database, query.digests())

    def mark(self, key: Key, put: Sequence[Mark] = (), drop: Iterable[str] = ()) -> None:
        """Add or overwrite the marks in `put`, and delete those with the ids in `drop`."""
        located = self._fingerprinted(put)
        with self.writing() as database:
            number = rows.find(database, key).id
            database.executemany(
                "DELETE FROM marks WHERE search = ? AND id = ?", [(number, one) for one in drop]
            )
            rows.put_marks(database, number, located)
            rows.set_kept(database, number)

    def judge(
        self, key: Key, right: Iterable[Hit] = (), wrong: Iterable[Hit] = (), forget: Iterable[Hit] = ()
    ) -> None:
        """Each judgement takes the place of any earlier one on its hit."""
        earlier, right, wrong = Judged(self[key].marks), list(right), list(wrong)
        put = [
            Mark.of(Judgement.of(hit, good)) for good, hits in ((True, right), (False, wrong)) for hit in hits
        ]
        self.mark(key, put, [mark.id for hit in (*right, *wrong, *forget) if (mark := earlier.of(hit))])

    def topics(self, query: Query) -> list[Topic]:
        with self.reading() as database:
            return [pictures.load_topic(database, thing) for thing in query.things]

    def put_picture(self, data: bytes) -> str:
        with self.writing() as database:
            return pictures.put(database, data)

    def picture(self, digest: str) -> bytes:
        with self.reading() as database:
            return pictures.get(database, digest)

    def corrected(self, search: SavedSearch, found: Results, top: int | None = None) -> Results:
        """What a search has found, corrected by its judgements."""
        results = reviewed(found, search.marks, top)
        results.notes += search.notes
        return results

    def conclude(self, search: SavedSearch, found: Results, top: int | None) -> Results:
        """Correct what a search has found, and remember that as its last run."""
        results = self.corrected(search, found, top)
        files = lookup.by_path(self.folder, {hit.file for hit in (*results, *results.known)})
        run = Run.model_construct(
            hits=list(results),
            known=results.known,
            queries=results.queries,
            notes=results.notes,
            details=plain(results.details),
            settings=plain(results.settings),
            limits=Limits.of(results.scope),
            fingerprints=[(path, file.fingerprint) for path, file in files.items()],
            searched=None if results.searched is None else ranges_of(results.searched),
        )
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
        located = locate(self.folder, run.fingerprints)
        places = {path: place.path for (path, _), place in located.items() if not place.changed}
        hits, known = (
            [replace(hit, file=places[hit.file]) for hit in group if hit.file in places]
            for group in (run.hits, run.known)
        )
        results = with_hits(run, query.kind, hits, known)
        if changed := {place.path for place in located.values() if place.changed}:
            results.notes.append(f"Run the search again for footage that has changed: {_listed(changed)}.")
        with suppress(ReelfindError):  # the hits can be shown without the index
            if has_grown(self._snapshot(), results):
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

    def export(self, output: PathLike, names: Sequence[Key] = ()) -> list[str]:
        """Write these searches, or all that are kept, with their pictures and marks. Returns their names."""
        from reelfind.store.saved.archive import write_archive

        keys = names or [summary.id for summary in self if summary.kept]
        with self.reading() as database:
            return write_archive(database, keys, Path(output))

    def import_from(self, archive: PathLike) -> list[str]:
        """Overwrites nothing: the same search gains the marks it lacks, and another one gets a new name."""
        from reelfind.store.saved.archive import read_archive

        with self.writing() as database:
            return read_archive(database, Path(archive))

    def _fingerprinted(self, marks: Sequence[Mark]) -> list[tuple[Mark, str]]:
        files = lookup.by_path(self.folder, (mark.file for mark in marks))
        for path in {mark.file for mark in marks} - files.keys():
            raise InputError(f"{path} is not in the library. Add it first.")
        snapshot = self._snapshot() if marks else None
        return [
            (
                mark.model_copy(update={"look": snapshot and look_of(snapshot, mark)}),
                files[mark.file].fingerprint,
            )
            for mark in marks
        ]


def _listed(paths: set[Path]) -> str:
    names = sorted(path.name for path in paths)
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
