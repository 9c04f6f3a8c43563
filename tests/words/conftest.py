import pytest
from care.conftest import pool  # noqa: F401

from reelfind import Library


@pytest.fixture
def library(tmp_path, pool):  # noqa: F811
    return Library(tmp_path / "library")
