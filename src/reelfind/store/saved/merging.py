"""Join two sets of saved searches: a library's with an export, or with a private copy of them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from reelfind.store.saved.entries import Entry, Head, MarkRow, free_name, names_like
from reelfind.store.saved.tables import Tables

_Value = TypeVar("_Value")


def take_in(tables: Tables, entry: Entry) -> str:
    """Overwrites nothing: the same search gains the marks that it lacks. Returns its name in the tables."""
    taken = tables.names()
    name = next(
        name for name in names_like(entry.head.name) if name not in taken or _same(tables.entry(name), entry)
    )
    own = tables.entry(name) if name in taken else tables.new(name, entry.head.query, kept=True)
    ids, stretches = {row.id for row in own.marks}, set(map(_stretch, own.marks))
    new = [row for row in entry.marks if row.id not in ids and _stretch(row) not in stretches]
    tables.put(own.with_marks(new).kept())
    return name


class _Versions(NamedTuple):
    """One search in the library, in the private copy, and in the library when the copy last took it."""

    theirs: Entry | None
    mine: Entry | None
    origin: Entry | None


def merge(library: Tables, private: Tables, target: Tables) -> None:
    """A three-way merge, written to one of the two. Where both have changed, the private copy wins."""
    theirs, mine, origins = library.entries(), private.entries(), private.origins()
    other, current = (private, theirs) if target is library else (library, mine)
    merged: dict[int, Entry] = {}
    runs = {}
    for versions in _versions(theirs, mine, origins):
        if entry := _merged(versions):
            if versions.theirs is None and (entry.id in theirs or entry.id in merged):
                entry = replace(entry, id=max(library.next_id(), private.next_id(), *merged) + 1)
            entry = entry.named(free_name(entry.head.name, {one.head.name for one in merged.values()}))
            merged[entry.id] = entry
            sides = [
                (side, one.id) for side, one in ((library, versions.theirs), (private, versions.mine)) if one
            ]
            times = {when: (side, number) for side, number in sides if (when := side.run_time(number))}
            if times and (current.get(entry.id) != entry or target.run_time(entry.id) != max(times)):
                side, number = times[max(times)]
                runs[entry.id] = side.run(number)

    before = target.used_pictures()
    needed = {digest for entry in merged.values() for digest in entry.head.query.digests()}
    for digest in (needed - before) | (other.waiting_pictures() - target.waiting_pictures() - before):
        target.put_picture(other.picture(digest))
    # Whatever changes is deleted first, as one search may take the name or the id of another.
    for number in [number for number, entry in current.items() if merged.get(number) != entry]:
        target.delete(number)
    for number in merged.keys() - target.heads.keys():
        target.put(merged[number])
    for number, run in runs.items():
        if run:
            target.put_run(number, run)
    target.sweep_pictures(before)
    if target is private and origins != theirs:
        private.set_origins(theirs.values())


def _versions(
    theirs: dict[int, Entry], mine: dict[int, Entry], origins: dict[int, Entry]
) -> Iterator[_Versions]:
    """The library's searches come first, so that they keep their names and ids."""
    unpaired = dict(mine)
    for number, entry in theirs.items():
        # The same id may be another search's, where another library has taken this one's place.
        if (origin := origins.get(number)) and _related(origin, entry):
            yield _Versions(entry, unpaired.pop(number, None), origin)
            continue
        # A copy of format 1 has no origins, and ids of its own.
        alike = (
            one.id
            for one in unpaired.values()
            if one.id not in origins
            and (one.head.name == entry.head.name or one.id == number)
            and (_share_a_mark(one, entry) or (one.head.name == entry.head.name and _same(one, entry)))
        )
        yield _Versions(entry, unpaired.pop(next(alike, -1), None), None)
    for number, entry in unpaired.items():
        yield _Versions(None, entry, origins.get(number))


def _merged(versions: _Versions) -> Entry | None:
    theirs, mine, origin = versions
    if theirs == origin:
        return mine
    if mine == origin:
        return theirs
    if theirs is None or mine is None:  # work on a search counts for more than its deletion
        return theirs or mine
    if origin is None:
        origin = Entry(theirs.id, theirs.head)
    head = Head._make(map(_newer, theirs.head, mine.head, origin.head))
    theirs, mine, origin = (entry.with_query(head.query) for entry in (theirs, mine, origin))
    before, still = set(origin.marks), {row.id for row in mine.marks}
    known = before.union(theirs.marks)
    changed = [row for row in mine.marks if row not in known]
    overruled = set(map(_stretch, changed))
    drop = [
        row.id
        for row in theirs.marks
        if (row in before and row.id not in still) or (row not in before and _stretch(row) in overruled)
    ]
    return replace(theirs, head=head._replace(kept=theirs.head.kept | mine.head.kept)).with_marks(
        changed, drop
    )


def _newer(theirs: _Value, mine: _Value, origin: _Value) -> _Value:
    return theirs if mine == origin else mine


def _related(earlier: Entry, later: Entry) -> bool:
    """Whether a search can have become the other by being edited."""
    if earlier.head == later.head:
        return True
    old, new = earlier.head.query, later.head.query
    return old.kind == new.kind and (
        earlier.head.name == later.head.name
        or _share_a_mark(earlier, later)
        or (not earlier.marks and old == new)
        or bool(old.digests() & new.digests())
    )


def _share_a_mark(one: Entry, other: Entry) -> bool:
    return not {row.id for row in one.marks}.isdisjoint(row.id for row in other.marks)


def _same(one: Entry, other: Entry) -> bool:
    """Detectors' queries are all alike, so they must also share an example."""
    if one.head.query != other.head.query:
        return False
    own, others = (
        {_stretch(row) for row in entry.marks if row.mark.role == "example"} for entry in (one, other)
    )
    return own == others or bool(own & others)


def _stretch(row: MarkRow) -> tuple[object, ...]:
    mark = row.mark
    return mark.role == "example", mark.query, row.fingerprint, mark.region, mark.start, mark.end
