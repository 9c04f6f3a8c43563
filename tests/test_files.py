"""Where and how reelfind writes for itself."""

import os
import tempfile

from reelfind.folders import keep_to_cache_folder
from reelfind.media.files import replacing


def test_new_content_is_on_the_disk_before_it_takes_the_old_name(tmp_path, monkeypatch):
    path, synced = tmp_path / "hits.csv", []
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_size, path.read_text())))
    with replacing(path) as unfinished:
        unfinished.write_text("newer")
    assert (synced, path.read_text()) == ([(len("newer"), "old")], "newer")


def test_temporary_files_go_to_the_cache_and_abandoned_ones_are_cleared(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"REELFIND_CACHE": str(tmp_path)})
    monkeypatch.setattr(tempfile, "tempdir", None)
    keep_to_cache_folder()
    abandoned, in_use = tempfile.mkdtemp(), tempfile.mkdtemp()
    os.utime(abandoned, (0, 0))
    keep_to_cache_folder()
    assert [str(path) for path in (tmp_path / "temporary").iterdir()] == [in_use]
