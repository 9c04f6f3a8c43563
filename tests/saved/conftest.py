import shutil
from pathlib import Path

import pytest
from saved.people import work

from reelfind import Library


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def old(tmp_path):
    """Of format 1, with the search "thing" and one hit judged right."""
    shutil.unpack_archive(Path(__file__).parents[1] / "care" / "kept" / "format-1.zip", tmp_path / "library")
    return Library(tmp_path / "library")


@pytest.fixture
def library(old):
    return work(old)
