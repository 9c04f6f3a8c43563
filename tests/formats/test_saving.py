"""No writer replaces footage, a library's own file, or what the search read."""

import os
import stat
import sys

import pytest
from numbered import numbered, write
from PIL import Image

from reelfind import Hit, Library, Results
from reelfind.errors import InputError
from reelfind.formats.saving import save
from reelfind.store.saved.records import Query

WRITERS = {
    "export": lambda library, results, path: library.export(results, path, "csv"),
    "report": lambda library, results, path: library.report(results).save(path, "csv"),
    "searches": lambda library, results, path: library.saved.export(path),
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (footage := home / "footage").mkdir()
    for name, first in (("part1.mp4", 0), ("part2.mp4", 25), ("a_001_part1_00-00-00.mp4", 50)):
        write(footage / name, range(first, first + 25))
    for path in (footage / "still.png", home / "logo.png"):
        Image.fromarray(numbered(3)).save(path)
    (footage / "skipped.mp4").write_text("damaged")
    (home / "labels").mkdir()
    (home / "labels" / "a.eaf").write_text("work")
    library = Library(home / "library")
    library.add(footage, channels="keyframes", join_parts=True, jobs=1)
    library.saved.create("kept", Query(kind="actions"))
    return home


@pytest.fixture
def results(home):
    found = Results([Hit("a", 1, home / "footage" / "part1.mp4", 0.2, 0.6, 1.0, "match", 0.4)], "actions")
    found.inputs = [home / "logo.png", home / "labels"]
    return found


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize(
    "pattern",
    [
        "footage/still.png",
        "footage/part2.mp4",
        "footage/skipped.mp4",
        "labels/../footage/still.png",
        "library/catalogue.sqlite",
        "library/saved.sqlite",
        "library/backup-*",
        "library/segments/*",
        "logo.png",
        "labels/a.eaf",
    ],
)
def test_what_must_stay_is_refused(home, results, writer, pattern):
    (path,) = home.glob(pattern)
    before = path.read_bytes()
    with pytest.raises(InputError, match="Choose another name"):
        writer(Library(home / "library"), results, path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_an_earlier_output_is_replaced_even_beside_a_library_or_under_a_name_of_its_footage(
    home, results, writer
):
    path = home / "library" / "still.png"
    for _ in range(2):
        assert writer(Library(home / "library"), results, path)
    path.unlink()


def test_a_clip_does_not_replace_one_that_was_added(home, results):
    with pytest.raises(InputError, match="is footage in the library"):
        Library(home / "library").export(results, home / "footage", "clips")


def test_a_run_does_not_replace_its_table_of_shots(home, results, tmp_path):
    (shots := tmp_path / "shots.csv").write_text("shot,file,start,end\ns1,part1.mp4,0,1")
    with pytest.raises(InputError, match="which the search reads"):
        Library(home / "library").export(results, shots, "trec", shots=shots)


def test_saved_searches_do_not_replace_a_workbook(home, results, tmp_path):
    library = Library(home / "library")
    with pytest.raises(InputError, match="not an export"):
        library.saved.export(*library.export(results, tmp_path / "labels.xlsx"))


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such modes")
def test_a_replaced_file_keeps_its_mode_and_a_protected_one_its_content(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").touch(0o600)
    save("private", path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    monkeypatch.setattr(os, "access", lambda *_: False)  # as for anyone but root
    with pytest.raises(InputError, match="write-protected"):
        save("other", path)
    assert path.read_text() == "private"
