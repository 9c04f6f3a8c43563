"""Damage to saved searches is noticed, and a repair brings back all that is sound or has a backup."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from saved.people import (
    everything,
    example,
    files_in,
    flip,
    flipped,
    picture,
    put_back,
    seeded_flips,
    thing,
    verdicts,
)
from typer.testing import CliRunner

from reelfind import Library
from reelfind.cli.app import app
from reelfind.errors import InputError, LibraryError
from reelfind.store.saved import archive, backup
from reelfind.store.saved.records import Query

SEEDS = [(0, 90), *(pytest.param(seed, 300, marks=pytest.mark.slow) for seed in range(1, 10))]


def format_of(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def read_or_refuse(read):
    try:
        return read()
    except LibraryError as error:
        assert "verify --repair" in str(error)
        return None


@pytest.mark.parametrize(("seed", "count"), SEEDS)
def test_no_flipped_bit_is_silently_wrong_and_a_repair_undoes_each(library, seed, count):
    saved, files = library.saved, files_in(library.path)
    truth, hits, noticed = everything(saved), saved.last_run("thing"), 0
    for where, content in seeded_flips(files[saved.path], count, seed):
        put_back(library.path, files)
        saved.path.write_bytes(content)
        found = (
            read_or_refuse(lambda: everything(saved)),
            read_or_refuse(lambda: saved.last_run("thing") or []),
        )
        assert found[0] in (truth, None) and found[1] in (hits, None), where
        assert saved.verify().problems or None not in found, where
        noticed += None in found

        # Work goes on meanwhile. It must neither be lost, nor give the damage a checksum or a backup.
        late = example(12)
        marked = read_or_refuse(lambda: saved.mark("slides", [late]) or True)  # noqa: B023
        health = saved.verify(repair=True)
        assert health.problems == saved.verify().problems == [], where
        if marked:
            assert saved["slides"].marks[-1].id == late.id, where
            saved.mark("slides", drop=[late.id])
        assert everything(saved) == truth, where
        assert saved.last_run("thing") == hits or "last run of 'thing'" in " ".join(health.notes), where
    assert noticed > count / 3


@pytest.mark.parametrize(("seed", "count"), SEEDS)
def test_without_a_backup_a_repair_says_what_it_lost_and_invents_nothing(library, seed, count):
    shutil.rmtree(library.path / "saved-backup")
    saved, files = library.saved, files_in(library.path)
    truth = everything(saved)
    marks = {mark for _, search, _ in truth.values() for mark in search.marks}
    for where, content in seeded_flips(files[saved.path], count, seed + 10):
        put_back(library.path, files)
        saved.path.write_bytes(content)
        health = saved.verify(repair=True)
        found = everything(saved)
        assert saved.verify().problems == [], where
        assert found == truth or health.problems or "Check that" in " ".join(health.notes), where
        assert {mark for _, search, _ in found.values() for mark in search.marks} <= marks, where


@pytest.mark.parametrize(("seed", "count"), SEEDS)
def test_a_flipped_bit_in_format_1_gives_no_traceback_and_no_wrong_picture(old, seed, count):
    saved, files = old.saved, files_in(old.path)
    pictures = everything(saved)["thing"][2]
    for where, content in seeded_flips(files[saved.path], count, seed + 20):
        put_back(old.path, files)
        saved.path.write_bytes(content)
        found = read_or_refuse(lambda: everything(saved))
        assert found is not None or saved.verify().problems, where
        saved.verify(repair=True)
        assert saved.verify().problems == [], where
        assert all(own in (pictures, {}) for *_, own in everything(saved).values()), where


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: flip(path, picture(1)[-200:-100]),
        lambda path: flip(path, b'"start": 9.75', 7),
        lambda path: path.write_bytes(path.read_bytes().replace(b'"role": "wrong"', b'"role": "right"')),
        lambda path: path.write_bytes(b""),
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b"junk" * 5000),
        lambda path: os.truncate(path, path.stat().st_size // 2),
        lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"\0")),
        lambda path: flip(path, 63),  # format 2 reads as 3
    ],
)
def test_verify_names_the_damage_an_export_stays_and_a_repair_restores_all(library, tmp_path, damage):
    saved, export = library.saved, tmp_path / "export.zip"
    truth = everything(saved)
    saved.export(export)
    good = export.read_bytes()
    damage(saved.path)
    damaged = files_in(library.path).get(saved.path)

    (problem,) = library.verify().problems
    assert problem.startswith(f"The saved searches in {saved.path} are damaged")
    with pytest.raises(LibraryError, match="verify --repair"):
        saved.export(export)
    assert export.read_bytes() == good
    assert files_in(library.path).get(saved.path) == damaged

    report = library.verify(repair=True)
    assert report.whole and report.repaired == [problem]
    assert everything(Library(library.path).saved) == truth
    assert [path.read_bytes() for path in library.path.glob("saved.sqlite.damaged-*")] == [damaged] * bool(
        damaged
    )


def test_without_a_backup_only_the_bad_mark_and_the_bad_picture_are_lost(library):
    saved = library.saved
    truth = everything(saved)
    shutil.rmtree(library.path / "saved-backup")
    flip(saved.path, picture(1)[-200:-100])
    saved.path.write_bytes(saved.path.read_bytes().replace(b'"start": 9.75', b'"start": 9.25'))
    assert library.verify(repair=True).problems == [
        "'slides' has lost 1 mark.",
        "'logo' has lost 1 example picture.",
    ]
    assert saved["slides"].marks == truth["slides"][1].marks[:-1]
    assert (verdicts(saved, "logo"), saved["logo"].query.digests()) == ([(4, False)], set())
    assert everything(saved)["thing"] == truth["thing"] and library.verify().whole


def test_marks_newer_than_the_backup_are_kept_beside_one_that_only_the_backup_has(library, monkeypatch):
    saved = library.saved

    def full(_):
        raise InputError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(backup, "replacing", full)
        saved.mark("slides", [example(12)], drop=[saved["slides"].marks[0].id])
    truth = everything(saved)
    assert library.verify().whole and "lacks the latest changes" in library.verify().notes[0]
    flip(saved.path, b'"start": 9.75')
    assert library.verify(repair=True).whole and everything(saved) == truth
    assert library.verify().notes == []


@pytest.mark.parametrize("pattern", ["*.json.gz", "[0-9a-f]" * 64])
def test_a_damaged_backup_is_named_and_written_again(library, pattern):
    file = min((library.path / "saved-backup").glob(pattern))
    flip(file, 40)
    assert library.verify().problems == [f"The saved searches' backup {file} is damaged."]
    assert library.verify(repair=True).whole and library.verify().whole
    truth = everything(library.saved)
    library.saved.path.unlink()
    assert library.verify(repair=True).whole and everything(library.saved) == truth


def test_a_deleted_search_leaves_the_backup_and_other_files_there_stay(library):
    (folder := library.path / "saved-backup").joinpath("mine.zip").touch()
    library.saved.create("recent", thing(library.saved, "recent", 2), kept=False)
    for name in ("thing", "slides", "logo"):
        library.saved.delete(name)
    assert [path.name for path in folder.iterdir()] == ["mine.zip"]


@pytest.mark.parametrize(
    ("damage", "name", "judged", "problems"),
    [
        (lambda path: flip(path, 3), "thing", [(2, True)], []),
        (lambda path: flip(path, b"CREATE TABLE marks"), "thing", [(2, True)], []),
        (lambda path: flip(path, b'"role"', 7), "thing", [], ["has lost 1 mark"]),
        (lambda path: flip(path, b'"labels"'), "thing", [(2, True)], ["has lost its query"]),
        (lambda path: flip(path, b"IDAT"), "thing", [(2, True)], ["has lost 1 example picture"]),
        (lambda path: path.write_bytes(b""), None, [], ["No search could be rescued"]),
    ],
)
def test_what_is_sound_is_rescued_from_format_1(old, damage, name, judged, problems):
    damage(old.saved.path)
    assert not old.verify().whole
    found = old.verify(repair=True).problems
    assert len(found) == len(problems) and all(map(str.__contains__, found, problems))
    assert {one.name: verdicts(old.saved) for one in old.saved} == ({name: judged} if name else {})
    assert old.verify().whole


def test_format_1_is_read_untouched_and_migrates_whole_with_the_first_change(old, tmp_path):
    saved, files = old.saved, files_in(old.path)
    truth, hits = everything(saved), saved.last_run("thing")
    assert verdicts(saved) == [(2, True)] and len(hits) == 1 and saved.verify(repair=True).problems == []
    saved.export(tmp_path / "export.zip")
    assert files_in(old.path) == files
    saved.put_picture(picture(2))
    assert (format_of(saved.path), everything(saved), saved.last_run("thing")) == (2, truth, hits)
    saved.path.unlink()
    assert saved.verify(repair=True).problems == [] and everything(saved) == truth


def test_a_migration_that_is_killed_loses_nothing(old):
    truth = everything(old.saved)
    script = (
        "import os, sys, pathlib; from reelfind.store.saved import database\n"
        "with database.writing(pathlib.Path(sys.argv[1])) as tables:\n"
        "    tables.put_picture(bytes(8 << 20))\n"  # more than SQLite's cache, so the file is written to
        "    os._exit(9)"
    )
    size = old.saved.path.stat().st_size
    assert subprocess.run([sys.executable, "-c", script, old.saved.path]).returncode == 9
    assert old.saved.path.stat().st_size > size
    assert everything(old.saved) == truth and format_of(old.saved.path) == 1 and old.verify().whole


def test_the_option_full_scan_is_dropped(old):
    with closing(sqlite3.connect(old.saved.path)) as database, database:
        options = '{"full_scan": "1", "probes": "3"}'
        database.execute("UPDATE searches SET query = json_set(query, '$.options', json(?))", (options,))
    assert old.saved["thing"].request().options == {"probes": "3"}


def test_first_writers_and_readers_may_come_at_once(tmp_path):
    def use(step):
        saved = Library(tmp_path / "new").saved
        list(saved)
        saved.create(f"search {step}", Query(kind="actions"))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(use, range(12)))
    saved = Library(tmp_path / "new").saved
    assert len(list(saved)) == len(backup.searches(saved.path)) == 12


def test_a_newer_format_is_not_taken_for_damage_and_is_not_repaired(library):
    with closing(sqlite3.connect(library.saved.path)) as database:
        (application,) = database.execute("PRAGMA application_id").fetchone()
        database.executescript(f"PRAGMA user_version = 3; PRAGMA application_id = {application + 1}")
    files = files_in(library.path)
    assert "Upgrade reelfind" in library.saved.verify(repair=True).problems[0]
    assert files_in(library.path) == files


def test_an_export_that_could_not_be_imported_replaces_nothing(library, tmp_path, monkeypatch):
    library.saved.export(export := tmp_path / "export.zip", ["logo"])
    good = export.read_bytes()
    monkeypatch.setattr(archive, "LARGEST_MEMBER", 1000)
    with pytest.raises(InputError, match="Nothing was written"):
        library.saved.export(export)
    assert export.read_bytes() == good


def test_a_flipped_bit_in_an_export_is_refused_or_harmless(library, tmp_path):
    library.saved.export(export := tmp_path / "export.zip", ["logo"])
    content, truth, chance, refused = export.read_bytes(), everything(library.saved), random.Random(0), 0
    for at in [
        *chance.sample(range(len(content)), 20),
        *range(0, 44),
        *range(len(content) - 200, len(content)),
    ]:
        export.write_bytes(flipped(content, at, chance.randrange(8)))
        try:
            assert library.saved.import_from(export) == ["logo"]
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused > 50 and everything(library.saved) == truth


@pytest.mark.parametrize(
    "command",
    [
        "saved list",
        "saved run logo",
        "saved judge logo --forget-all",
        "saved examples logo",
        "saved rename logo other",
        "report --saved logo",
    ],
)
def test_a_command_that_meets_a_bad_byte_in_a_mark_says_what_to_do(library, command):
    flip(library.saved.path, b'"role": "wrong"', 7)
    with pytest.raises(LibraryError, match=r"saved searches .* are damaged.*verify --repair"):
        CliRunner().invoke(app, [*command.split(), "--library", str(library.path)], catch_exceptions=False)
