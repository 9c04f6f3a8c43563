import pytest
from care.rig import InlinePool, clip

from reelfind import Library
from reelfind.indexing import add


@pytest.fixture
def pool(monkeypatch):
    inline = InlinePool()
    monkeypatch.setattr(add, "workers", inline.workers)
    return inline


@pytest.fixture
def media(tmp_path):
    for seed, name in enumerate(["a.mp4", "b.mp4", "sub/c.mp4"]):
        clip(tmp_path / "media" / name, seed)
    return tmp_path / "media"


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "library")


@pytest.fixture
def filled(library, media, pool):
    library.add(media, channels="keyframes")
    pool.take()
    return library
