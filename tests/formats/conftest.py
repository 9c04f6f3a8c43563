import shutil
from fractions import Fraction

import pytest
from numbered import numbered, write
from PIL import Image

from reelfind import Hit, Library, Results


class Archive:
    """Sources at 18, 25 and 29.97 frames a second, a still, a camera's two parts, and one that has gone."""

    def __init__(self, root):
        self.folder = root / "day 1"
        self.folder.mkdir()
        write(self.folder / "cine.mov", range(72), rate=18)
        write(self.folder / "pal.mov", range(100), sound="aac", metadata={"timecode": "10:00:00:00"})
        ntsc = Fraction(30_000, 1001)
        write(self.folder / "ntsc.mov", range(120), rate=ntsc, metadata={"timecode": "01:00:59;00"})
        write(self.folder / "GX010007.MP4", range(50), metadata={"timecode": "02:00:00:00"})
        write(self.folder / "GX020007.MP4", range(50, 100), metadata={"timecode": "02:00:02:00"})
        write(self.folder / "gone.mp4", [255] * 50)
        Image.fromarray(numbered(3)).save(self.folder / "still.png")
        self.library = Library(root / "library")
        self.library.add(self.folder, channels="keyframes", join_parts=True, jobs=1)
        shutil.move(self.folder / "gone.mp4", root)

    def results(self, *rows):
        """From rows of query, file name, start and end, and perhaps a verdict and a box."""
        return Results(
            Hit(query, rank, self.folder / name, start, end, 1 / rank, (*more, "match")[0], start, *more[1:])
            for rank, (query, name, start, end, *more) in enumerate(rows, 1)
        )


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    return Archive(tmp_path_factory.mktemp("archive"))
