from types import SimpleNamespace

import numpy as np
import pytest
from acting import film

from reelfind import Library
from reelfind.types import Example


def _script(seed):
    random, script = np.random.default_rng(seed), []
    for action in random.permutation(["slide", "shake", "hop"] * 2):
        script += [
            ("rest", random.integers(10, 25) / 5),
            (action, 0.6 if action == "hop" else random.integers(12, 20) / 5),
        ]
    return [*script, ("rest", 3)]


@pytest.fixture(scope="session")
def stage(tmp_path_factory):
    """Five clips with two slides, shakes and hops each. The first three are the usual examples."""
    folder = tmp_path_factory.mktemp("stage")
    truth = []
    for index in range(5):
        path = folder / f"take{index}.mp4"
        truth += [
            Example(path, start, end, action)
            for action, start, end in film(path, _script(index), index)
            if action != "rest"
        ]
    library = Library(tmp_path_factory.mktemp("library") / "library")
    library.add(folder, channels="motion", jobs=1)
    return SimpleNamespace(
        library=library, folder=folder, truth=truth, examples=truth[:18], unseen=truth[18:]
    )
