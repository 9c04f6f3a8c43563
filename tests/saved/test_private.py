"""What is done to saved searches while a library is read-only is still there when it is writable again."""

import hashlib
import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from saved.people import everything, example, files_in, flip, picture, put_back, seeded_flips, thing, verdicts

from reelfind import Library
from reelfind.errors import LibraryError
from reelfind.store.saved import backup, database
from reelfind.store.saved.records import Query


class Visitor(Library):
    read_only = True


@pytest.fixture
def visitor(library):
    return Visitor(library.path)


@pytest.fixture
def owner(library, tmp_path, monkeypatch):
    """Another account, with a data folder of its own."""
    with monkeypatch.context() as patch:
        patch.setattr("platformdirs.user_data_path", lambda _: tmp_path / "owner")
        return Library(library.path).saved


def starts(saved):
    return sorted(mark.start for mark in saved["slides"].marks)


@pytest.mark.parametrize("fixture", ["old", "library"])
def test_a_changed_judgement_stays_changed(request, fixture, data_folder):
    visitor = Visitor(request.getfixturevalue(fixture).path)
    saved, shared = visitor.saved, visitor.path / "saved.sqlite"
    before, names = shared.read_bytes(), sorted(visitor.path.iterdir())
    hits = saved.last_run("thing")
    assert verdicts(saved) == [(2, True)] and not data_folder.exists()
    saved.judge("thing", wrong=hits)
    assert verdicts(saved) == verdicts(Visitor(visitor.path).saved) == [(2, False)]
    assert saved.last_run("thing") == hits
    assert (shared.read_bytes(), sorted(visitor.path.iterdir())) == (before, names)

    visitor.read_only = False
    assert verdicts(saved) == [(2, False)] and saved.last_run("thing") == hits
    assert [path.suffix for path in (data_folder / "saved").iterdir()] == [".lock"]
    visitor.read_only = True
    saved.judge("thing", forget=hits)
    assert verdicts(Library(visitor.path).saved) == []


def test_every_kind_of_change_arrives_under_the_same_ids(visitor):
    saved = visitor.saved
    saved.rename("thing", "spare")
    saved.rename("logo", "thing")
    saved.rename("spare", "logo")
    saved.change("thing", thing(saved, "thing", 5))
    saved.delete("slides")
    saved.mark(saved.create("slides", Query(kind="actions")), [example(13, "new")])
    recent, waiting = saved.create("recent", Query(kind="things"), kept=False), saved.put_picture(picture(6))
    truth = everything(saved)
    writable = Library(visitor.path).saved
    assert everything(writable) == truth and writable.verify().problems == []
    assert writable[recent].name == "recent" and writable.picture(waiting) == picture(6)
    assert {hit.query for hit in writable.last_run("logo")} == {"logo"}


def test_both_sides_changes_are_kept_and_the_private_copy_wins_a_conflict(visitor, owner):
    saved = visitor.saved
    hits, (first, second, *_) = owner.last_run("thing"), owner["slides"].marks
    saved.mark("slides", [example(12)], drop=[first.id])
    saved.judge("thing", wrong=hits)
    saved.create("new", thing(saved, "new", 2))
    saved.delete("logo")
    owner.mark("slides", [example(13)], drop=[second.id])
    owner.judge("thing", right=hits)
    owner.rename("thing", "renamed")
    owner.create("new", thing(owner, "new", 3))
    owner.rename("logo", "brand")  # which outweighs its deletion

    for side in (saved, Library(visitor.path).saved, owner):
        assert starts(side) == [*(step / 4 for step in range(2, 40)), 12, 13]
        assert [(one.query, one.right) for one in side["renamed"].judgements] == [("renamed", False)]
        assert {
            name: list(own.values()) for name, (*_, own) in everything(side).items() if "new" in name
        } == {
            "new": [picture(3)],
            "new (2)": [picture(2)],
        }
        assert verdicts(side, "brand") == [(4, False)]


def test_what_the_copy_left_alone_follows_the_library(visitor, owner):
    visitor.saved.mark("slides", [example(12)])
    owner.judge("thing", wrong=owner.last_run("thing"))
    owner.delete("logo")
    for side in (visitor.saved, Library(visitor.path).saved):
        assert verdicts(side) == [(2, False)] and "logo" not in side


@pytest.mark.parametrize("seed", range(3))
def test_marks_made_and_dropped_at_random_on_both_sides_add_up(visitor, owner, seed):
    chance, expected = random.Random(seed), set(starts(owner))
    for step in range(40):
        saved = chance.choice([visitor.saved, owner])
        if chance.random() < 0.2:
            visitor.read_only = not visitor.read_only
        elif chance.random() < 0.5:
            saved.mark("slides", [example(10 + step / 16)])
            expected.add(10 + step / 16)
        else:
            saved.mark("slides", drop=[(mark := chance.choice(saved["slides"].marks)).id])
            expected.discard(mark.start)
    assert starts(Library(visitor.path).saved) == starts(owner) == sorted(expected)


def test_a_handover_that_is_cut_short_is_done_again_without_doubling(visitor, monkeypatch):
    saved = visitor.saved
    saved.create("new", thing(saved, "new", 2))
    saved.judge("thing", wrong=saved.last_run("thing"))
    saved.rename("thing", "other")
    truth = everything(saved)
    with monkeypatch.context() as patch:
        patch.setattr(database, "discard", lambda _: None)
        assert everything(Library(visitor.path).saved) == truth
    assert everything(Library(visitor.path).saved) == truth


@pytest.mark.parametrize("read_only", [True, False])
def test_a_copy_of_format_1_is_taken_in_and_its_judgement_wins(old, data_folder, read_only):
    name = hashlib.sha256(os.fsencode(old.path)).hexdigest()[:32]
    (data_folder / "saved").mkdir(parents=True)
    copy = shutil.copy(old.path / "saved.sqlite", data_folder / "saved" / f"{name}.sqlite")
    with closing(sqlite3.connect(copy)) as private:
        private.executescript(
            "UPDATE searches SET id = 7; UPDATE runs SET search = 7;"
            "UPDATE marks SET search = 7, id = 'a', mark = json_set(mark, '$.id', 'a', '$.role', 'wrong');"
            """INSERT INTO searches VALUES (1, 'own', 1, '{"kind": "actions"}')"""
        )
    saved = (Visitor if read_only else Library)(old.path).saved
    for side in (saved, Library(old.path).saved):
        assert [(one.name, one.judgements) for one in side] == [("own", 0), ("thing", 1)]
        assert side[1].name == "thing" and verdicts(side) == [(2, False)]


def test_marks_do_not_go_to_a_search_of_another_library_at_the_same_path(visitor, owner):
    visitor.saved.mark("slides", [example(12)])
    marks, number = visitor.saved["slides"].marks, visitor.saved["slides"].id
    database.discard(owner.path)
    while owner.create("walks", Query(kind="actions")) < number:
        pass
    saved = Library(visitor.path).saved
    assert saved[number].marks == [] and saved["slides"].marks == marks and "logo" not in saved


@pytest.mark.parametrize("damaged", ["private", "shared"])
def test_damage_on_either_side_stops_the_handover_until_it_is_repaired(visitor, damaged):
    visitor.saved.judge("thing", wrong=visitor.saved.last_run("thing"))
    visitor.saved.mark("slides", drop=[visitor.saved["slides"].marks[0].id])
    truth, path = everything(visitor.saved), getattr(visitor.saved.files, damaged)
    path.write_bytes(path.read_bytes().replace(b'"start": 9.75', b'"start": 9.25'))
    library = Library(visitor.path)
    with pytest.raises(LibraryError, match=f"{path.name} are damaged"):
        list(library.saved)
    assert not library.verify().whole and library.verify(repair=True).whole
    assert everything(library.saved) == truth


@pytest.mark.parametrize(("seed", "count"), [(0, 30), pytest.param(1, 900, marks=pytest.mark.slow)])
def test_no_flipped_bit_in_the_copy_silently_changes_the_library(visitor, tmp_path, seed, count):
    saved, copy = visitor.saved, visitor.saved.files.private
    saved.judge("thing", wrong=saved.last_run("thing"))
    saved.mark("slides", [example(12)], drop=[saved["slides"].marks[0].id])
    truth, files, library = everything(saved), files_in(tmp_path), Library(visitor.path)
    for where, content in seeded_flips(files[copy], count, seed):
        put_back(tmp_path, files)
        copy.write_bytes(content)
        try:
            assert everything(library.saved) == truth, where
        except LibraryError:
            health = library.saved.verify(repair=True)
            assert health.problems == [] and "may come back" in health.notes[0], where
            assert verdicts(library.saved) == [(2, False)], where
            assert set(starts(library.saved)) - {0} == {mark.start for mark in truth["slides"][1].marks}, (
                where
            )


def test_what_a_copy_has_lost_is_not_deleted_from_the_library(visitor):
    truth = everything(visitor.saved)
    visitor.saved.put_picture(picture(2))
    backup.discard(copy := visitor.saved.files.private)
    flip(copy, b'"start": 9.75')
    assert visitor.saved.verify(repair=True).problems == ["'slides' has lost 1 mark."]
    assert everything(Library(visitor.path).saved) == truth


def test_a_damaged_file_that_cannot_be_written_is_rescued_into_the_copy(visitor):
    saved, shared = visitor.saved, visitor.path / "saved.sqlite"
    truth = everything(saved)
    flip(shared, b'"start": 9.75')
    damaged = shared.read_bytes()
    for _ in range(2):
        with pytest.raises(LibraryError, match="damaged"):
            saved.put_picture(picture(2))
    assert "in your private copy" in saved.verify(repair=True).notes[-1]
    assert everything(saved) == truth and shared.read_bytes() == damaged
