import cv2
import pytest
from footage import pasted, texture, write_video
from PIL import Image

from reelfind import Library

LOGO = texture(1, (120, 90))
"""It covers 0.047 of a frame."""


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """In match.mp4, of 8 s, the logo shows from 1 to 3 s, and then twice over from 3.4 to 5 s."""
    folder = tmp_path_factory.mktemp("footage")
    plain = cv2.GaussianBlur(texture(2, (640, 360)), (0, 0), 2)
    once = pasted(plain, LOGO, (40, 30))
    twice = pasted(once, LOGO, (400, 220))
    shots = ((plain, 10), (once, 20), (plain, 4), (twice, 16), (plain, 30))
    write_video(folder / "match.mp4", [frame for frame, count in shots for _ in range(count)], 10)
    write_video(folder / "other.mp4", [texture(3, (640, 360))] * 20, 10)
    (folder / "broken.mp4").write_bytes(b"not a video")
    return folder


@pytest.fixture(scope="session")
def logo(tmp_path_factory):
    Image.fromarray(LOGO).save(path := tmp_path_factory.mktemp("query") / "logo.png")
    return path


@pytest.fixture(scope="session")
def library(folder, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("library"))
    library.add(folder, channels="keypoints", jobs=1)
    return library
