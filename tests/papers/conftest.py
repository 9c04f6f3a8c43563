import numpy as np
import pytest
from footage import pasted, texture, write_video

from reelfind import Library
from reelfind.types import Example

RATE, SECONDS = 10, 12
SHAKES = {"taught.mp4": [(2, 5), (8, 11)], "first.mp4": [(4, 8)], "second.mp4": [(1, 4)]}


def _frames(seed, shakes):
    """A patch that drifts sideways, and at times shakes up and down."""
    background, patch = texture(seed, (160, 120)) // 3, texture(77, (40, 40))
    for time in np.arange(SECONDS * RATE) / RATE:
        shaking = any(start <= time < end for start, end in shakes)
        x, y = (60, 40 + 14 * np.sin(7 * time)) if shaking else (60 + 45 * np.sin(time + seed), 40)
        yield pasted(background, patch, (round(x), round(y)))


@pytest.fixture(scope="package")
def shaking_footage(tmp_path_factory):
    """With `examples.csv` for one file, and `truth.csv` for the other two."""
    folder = tmp_path_factory.mktemp("shaking")
    rows = []
    for seed, (name, shakes) in enumerate(SHAKES.items()):
        write_video(folder / name, _frames(seed, shakes), RATE)
        rows += [f"{name},{start},{end},shake\n" for start, end in shakes]
    for name, own in (("examples.csv", rows[:2]), ("truth.csv", rows[2:])):
        (folder / name).write_text("".join(["file,start,end,label\n", *own]))
    return folder


@pytest.fixture(scope="package")
def shaking_library(shaking_footage, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("library"))
    library.add(shaking_footage, channels="motion", jobs=1)
    return library


@pytest.fixture(scope="package")
def shakes():
    return [Example("taught.mp4", start, end, "shake") for start, end in SHAKES["taught.mp4"]]
