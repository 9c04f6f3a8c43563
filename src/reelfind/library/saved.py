"""Saved searches that can be run: the store of them, joined to the library that they search."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from reelfind.errors import InputError
from reelfind.store.saved import rows
from reelfind.store.saved.records import Query, SavedSearch
from reelfind.store.saved.rows import Key
from reelfind.store.saved.searches import SavedSearches
from reelfind.types import Hit, PathLike, Request, Results, Scope

if TYPE_CHECKING:
    from reelfind.actions.review import Curve
    from reelfind.library import Library


class Saved(SavedSearches):
    def __init__(self, library: Library, path: Path | None = None) -> None:
        super().__init__(library.path, library.snapshot, path)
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
