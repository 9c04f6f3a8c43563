"""Damage to what a library stores is noticed by whoever reads it, and a change that is made is no failure."""

import errno
import os
import sys

import pytest
from care.rig import clip, names

from reelfind import Library
from reelfind.errors import LibraryError
from reelfind.store import backup, catalogue, segment, writer


def overwrite(path, start, data):
    """Leaves the size and the time of change as they were."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(start)
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def sums(monkeypatch):
    """Every segment counts as large. Gives the list of those that readers sum in full."""
    summed, checksum = [], segment.checksum
    monkeypatch.setattr(segment, "SEALED_BYTES", 0)
    monkeypatch.setattr(segment, "checksum", lambda path: summed.append(path) or checksum(path))
    return summed


@pytest.mark.parametrize("share", [0.5, 0.0001])
def test_a_damaged_segment_stops_a_library_that_is_open_and_one_that_is_not(sums, filled, share):
    (path,) = [it.path for it in filled.snapshot().segments("keyframes")]
    size = path.stat().st_size
    overwrite(
        path, size // 2, bytes(255 - it for it in path.read_bytes()[size // 2 :][: int(share * size) + 1])
    )
    for library in (filled, Library(filled.path)):
        with pytest.raises(LibraryError, match="verify --repair"):
            library.snapshot()


def test_a_large_segment_is_summed_only_once_after_it_was_copied(sums, filled, tmp_path):
    filled.status()
    assert sums == []
    for seal in filled.path.rglob("*.seal"):
        seal.unlink()
    filled.status(), filled.status()
    assert len(sums) == 1


@pytest.mark.parametrize("has_backup", [True, False])
def test_a_value_of_the_catalogue_that_turned_into_another_is_not_believed(filled, media, has_backup):
    path = filled.path / catalogue.CATALOGUE
    for copy in () if has_backup else filled.path.glob(catalogue.BACKUPS):
        copy.unlink()
    overwrite(path, path.read_bytes().index(b'"duration":4') + 11, b"5")
    for action in (filled.status, lambda: filled.add(clip(media / "d.mp4", 9))):
        with pytest.raises(LibraryError, match="verify --repair"):
            action()


def full_disk(*arguments):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("step", [(writer, "write_segment"), (backup, "back_up")])
def test_a_removal_that_cannot_tidy_up_is_made_and_says_so(filled, media, monkeypatch, step):
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="is made, but .* No space"):
        patch.setattr(*step, full_disk)
        assert filled.remove(media / "a.mp4") == 1
    assert names(filled.path) == ["b.mp4", "c.mp4"] and filled.verify().whole
    filled.add()
    assert [len(it.spans) for it in filled.snapshot().segments("keyframes")] == [2]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows always has locks")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP])
def test_one_writer_at_a_time_on_a_file_system_without_locks(filled, media, monkeypatch, code):
    def no_locks(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", no_locks)
    with writer.writing(filled.path), pytest.raises(LibraryError, match="Another process"):
        filled.remove(media / "a.mp4")
    assert filled.remove(media / "a.mp4") == 1
