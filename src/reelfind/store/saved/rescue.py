"""Find damage to saved searches, and make a new file of what is sound in the old one and in its backup."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from reelfind.errors import InputError, LibraryError
from reelfind.store.catalogue import DamagedError
from reelfind.store.saved import backup, database
from reelfind.store.saved.entries import (
    CorruptionError,
    Entry,
    Head,
    MarkRow,
    Seal,
    checked_name,
    checksum,
    free_name,
    parsed,
)
from reelfind.store.saved.records import Mark, Query, Record, Run, Thing
from reelfind.store.saved.salvage import salvage
from reelfind.store.saved.tables import Tables, digest_of, entry_from_json


@dataclass
class Health:
    """Sentences for the user."""

    problems: list[str] = field(default_factory=list)
    """What is wrong now, and what a repair had to give up."""
    repaired: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def verify(path: Path, repair: bool, health: Health) -> None:
    """Check the file and its backup whole. Without `repair` this only reads."""
    try:
        _verify_file(path, repair, health)
        _verify_backup(path, repair, health)
    except DamagedError as error:
        health.problems.append(error.damage)
    except LibraryError as error:
        health.problems.append(str(error))


def damage_in(path: Path) -> DamagedError | None:
    try:
        with database.reading(path) as tables:
            tables.check_structure()
            for number, entry in tables.entries().items():
                for row in entry.marks:
                    _ = row.mark
                tables.summary(number)
                tables.run(number)
            for digest in tables.used_pictures() | tables.waiting_pictures():
                tables.picture(digest)
            tables.origins()
        database.check_header(path)
    except DamagedError as error:
        return error
    return None


def copy_rescued(path: Path, copy: Path, health: Health) -> None:
    """For a damaged file that cannot be written: start a private copy with what can be rescued."""
    with database.locked(copy), database.drafting(copy) as tables:
        _Rescue(path, health).fill(tables)
        tables.set_origins(tables.entries().values())


def _verify_file(path: Path, repair: bool, health: Health) -> None:
    if damage := damage_in(path):
        if not (repair and database.is_writable(path)):
            raise damage
        with database.locked(path):
            if damage_in(path):  # unless another repair came first
                _rebuild(path, health)
        health.repaired.append(damage.damage)


def _rebuild(path: Path, health: Health) -> None:
    found = Health()
    kept = path.with_name(f"{path.name}.damaged-{datetime.now():%Y%m%d-%H%M%S-%f}")
    with database.drafting(path) as tables:
        _Rescue(path, found).fill(tables)
        if path.exists() and path.stat().st_size:
            shutil.copy(path, kept)
            found.notes.append(f"The damaged file is kept as {kept}. Delete it when you no longer need it.")
    health.problems += found.problems
    health.notes += found.notes


def _verify_backup(path: Path, repair: bool, health: Health) -> None:
    with database.reading(path) as tables:
        if not tables.sealed:
            return
        wanted = backup.wanted(tables)
    readers = {
        **dict.fromkeys(backup.searches(path), backup.read_search),
        **dict.fromkeys(backup.pictures(path), backup.read_picture),
    }
    # A file that has gone meanwhile was replaced by a writer.
    damaged = [file for file, read in readers.items() if read(file) is None and file.exists()]
    problems = [f"The saved searches' backup {file} is damaged." for file in damaged]
    if repair and database.is_writable(path) and (damaged or wanted.keys() != {one.name for one in readers}):
        with database.writing(path):
            for file in damaged:
                file.unlink(missing_ok=True)
        health.repaired += problems
    else:
        health.problems += problems
    if not all((backup.folder_of(path) / name).exists() for name in wanted):
        health.notes.append(
            f"The backup in {backup.folder_of(path)} lacks the latest changes to the saved searches. "
            "The next change renews it, as does `reelfind verify --repair`, if the folder can be written."
        )


class _Rescue:
    """A sound seal says exactly which rows make up its search. Each may come from the file or the backup."""

    def __init__(self, path: Path, health: Health) -> None:
        self._path, self._health = path, health
        self._rows = rows = salvage(path.read_bytes() if path.exists() else b"")
        files = sorted(backup.searches(path), key=lambda file: file.stat().st_mtime_ns)
        copies = list(filter(None, map(backup.read_search, files)))
        self._backed_up = {int(file.name.partition("-")[0]) for file in files}
        self._copies = {entry.id: entry for entry in copies}
        self._seals = {seal.search: seal for seal in (Seal(*row[1:]) for row in rows.seals) if seal.sound}
        heads = [*(Head(*row[1:]) for row in rows.searches), *(entry.head for entry in copies)]
        marks = [*(MarkRow(*row[1:]) for row in rows.marks), *(row for one in copies for row in one.marks)]
        self._heads = {checksum(*head): head for head in heads}
        self._marks = {checksum(*row): row for row in marks if _is_mark(row)}
        self._pictures = {digest_of(picture): picture for (picture,) in rows.pictures if picture}

        claimed = {one for seal in self._seals.values() for one in (seal.head, *seal.of_each_mark())}
        self._loose_heads = {
            number: Head(*head)
            for number, *head in rows.searches
            if isinstance(number, int) and any(head) and checksum(*head) not in claimed
        }
        self._loose_marks: dict[int, list[MarkRow]] = {}
        for number, *row in rows.marks:
            if isinstance(number, int) and checksum(*row) not in claimed:
                self._loose_marks.setdefault(number, []).append(MarkRow(*row))

    def fill(self, tables: Tables) -> None:
        numbers = {*self._seals, *self._backed_up, *self._loose_heads, *self._loose_marks}
        for number in sorted(numbers):
            seal = self._seals.get(number)
            if entry := self._by_seal(seal) if seal else self._unsealed(number):
                entry = self._with_pictures(entry, tables)
                tables.put(entry.named(free_name(entry.head.name, tables.names())))
        self._put_runs(tables)
        if not numbers:
            self._health.problems.append(f"No search could be rescued from {self._path} or from a backup.")
        if numbers - self._seals.keys() - self._copies.keys():
            self._health.notes.append(
                "Some rescued searches had neither checksums nor a backup. Check that nothing is missing."
            )
        # What was lost from a private copy must not pass for something that its user deleted.
        if not self._health.problems:
            sound = (text for text, expected in self._rows.origins if checksum(text) == expected)
            tables.set_origins(map(entry_from_json, sound))

    def _by_seal(self, seal: Seal) -> Entry | None:
        number, wanted = seal.search, seal.of_each_mark()
        marks = [self._marks[one] for one in wanted if one in self._marks]
        if head := self._heads.get(seal.head):
            return self._entry(number, head, marks, len(wanted))
        if not seal.kept:
            self._health.notes.append("A recent search, which nobody had named or marked, was dropped.")
            return None
        head = self._copies[number].head if number in self._copies else self._loose_heads.get(number)
        if entry := self._entry(number, head, marks, len(wanted)):
            self._health.problems.append(f"The name or the query of {entry.head.name!r} may have changed.")
        return entry and entry.kept()

    def _unsealed(self, number: int) -> Entry | None:
        rows = self._loose_marks.get(number, [])
        if (copy := self._copies.get(number)) is None:
            return self._entry(number, self._loose_heads.get(number), list(filter(_is_mark, rows)), len(rows))
        self._health.notes.append(f"{copy.head.name!r} was restored from its backup.")
        # A mark that the backup lacks is either newer than it or damaged, and nothing tells which.
        if doubtful := len(set(rows) - set(copy.marks)):
            self._health.problems.append(f"{copy.head.name!r} had {_count(doubtful)} unlike the backup's.")
        return self._entry(number, copy.head, list(filter(_is_mark, copy.marks)), len(copy.marks))

    def _entry(self, number: int, head: Head | None, marks: list[MarkRow], expected: int) -> Entry | None:
        """Marks outlive the name and the query of their search."""
        name, kept, text = head or Head("", 1, "")
        name = name if _is_name(name) else "rescued"
        if not _is_valid(Query, text):
            if not marks:
                self._health.problems.append(
                    f"The search {name!r} was lost." if head else "A search was lost."
                )
                return None
            self._health.problems.append(
                f"{name!r} has its marks, but has lost its query. Give it one with --save and --replace."
            )
            text = _query_for([row.mark for row in marks]).to_json()
        if len(marks) < expected:
            self._health.problems.append(f"{name!r} has lost {_count(expected - len(marks))}.")
        return Entry(number, Head(name, int(bool(kept or marks)), text)).with_marks(marks)

    def _with_pictures(self, entry: Entry, tables: Tables) -> Entry:
        """A picture that is lost is taken out of the query, so that the others can still be used."""
        query, lost = entry.head.query, set()
        for digest in query.digests():
            copy = backup.folder_of(self._path) / digest
            if picture := self._pictures.get(digest) or backup.read_picture(copy):
                tables.put_picture(picture)
            else:
                lost.add(digest)
        if not lost:
            return entry
        told = self._health.problems if entry.head.kept else self._health.notes
        told.append(f"{entry.head.name!r} has lost {_count(len(lost), 'example picture')}.")
        return replace(entry, head=entry.head._replace(text=query.without(lost).to_json()))

    def _put_runs(self, tables: Tables) -> None:
        """They have no backup, since they can be made again."""
        expected = {row[1]: row[0] for row in self._rows.seals}
        texts = dict(self._rows.runs)
        for number, head in tables.heads.items():
            if number in texts and (not expected or expected.get(number) == checksum(texts[number])):
                with suppress(CorruptionError):
                    tables.put_run(number, parsed(Run, texts[number]))
                    continue
            if number in texts or expected.get(number):
                self._health.notes.append(f"The last run of {head.name!r} was damaged. Run it again.")


def _query_for(marks: list[Mark]) -> Query:
    if any(mark.role == "example" for mark in marks):
        return Query(kind="actions")
    return Query(
        kind="things", things=tuple(Thing(name=name) for name in sorted({mark.query for mark in marks}))
    )


def _is_name(name: object) -> bool:
    with suppress(InputError):
        return isinstance(name, str) and bool(checked_name(name))
    return False


def _is_valid(kind: type[Record], text: object) -> bool:
    with suppress(CorruptionError):
        return isinstance(text, str) and bool(parsed(kind, text))
    return False


def _is_mark(row: MarkRow) -> bool:
    return all(isinstance(value, str) for value in row) and _is_valid(Mark, row.text)


def _count(number: int, noun: str = "mark") -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
