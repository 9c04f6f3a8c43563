import pytest
from care.rig import InlinePool

from reelfind import Library
from reelfind.indexing import add


@pytest.fixture
def pool(monkeypatch):
    inline = InlinePool()
    monkeypatch.setattr(add, "workers", inline.workers)
    return inline


@pytest.fixture
def library(tmp_path, pool):
    return Library(tmp_path / "library")
