"""A second export replaces the first, and no export shows footage that is not what was indexed."""

import shutil

import numpy as np
import pytest
from numbered import number_of, write
from PIL import Image

from reelfind import Hit, Library, Results, Scope
from reelfind.errors import InputError
from reelfind.media.reader import frame_at, probe
from reelfind.types import Source

PAL, NTSC, CINE = (("walk", name, 1, 1.2) for name in ("pal.mov", "ntsc.mov", "cine.mov"))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_rejected_clips_go_and_the_rest_are_not_doubled(archive, tmp_path):
    export, results = archive.library.export, archive.results
    export(results(PAL, NTSC, CINE), tmp_path, "clips")
    export(results(("run", "pal.mov", 0, 0.2)), tmp_path, "clips")
    elsewhere = results(("walk", "pal.mov", 3, 3.2))
    elsewhere.scope = Scope(start=3)
    export(elsewhere, tmp_path, "clips")
    shutil.copy2(tmp_path / "walk_001_pal_00-00-01.mp4", tmp_path / "mine.mp4")
    (tmp_path / "walk_003_cine_00-00-01.mp4").write_bytes(b"graded since")
    export(results(NTSC), tmp_path, "clips")
    others = [
        "mine.mp4",
        "run_001_pal_00-00-00.mp4",
        "walk_001_pal_00-00-03.mp4",
        "walk_003_cine_00-00-01.mp4",
    ]
    assert names(tmp_path) == sorted([*others, "walk_001_ntsc_00-00-01.mp4"])
    nothing = Results()
    nothing.queries = ["walk"]
    export(nothing, tmp_path, "clips")
    assert names(tmp_path) == others


@pytest.mark.parametrize("suffix", [".vtt", ".eaf", ".edl"])
def test_files_of_an_earlier_export_go(archive, tmp_path, suffix):
    export, results, output = archive.library.export, archive.results, tmp_path / f"hits{suffix}"
    other = export(results(PAL), tmp_path / f"hits-final{suffix}")
    for rows in ([PAL], [PAL, NTSC, CINE], [NTSC, CINE], [NTSC]):
        written = export(results(*rows), output)
        assert sorted(tmp_path.glob(f"*{suffix}")) == sorted(written + other)


@pytest.fixture
def changed(tmp_path):
    """Two hits, of which the first lies in a file that has been replaced since its clip was cut."""
    a, b = write(tmp_path / "a.mp4", [0] * 25), write(tmp_path / "b.mp4", [15] * 25)
    library = Library(tmp_path / "library")
    library.add(a, b, channels="keyframes", jobs=1)
    found = Results(Hit("x", rank, file, 0, 1, 1, "match", 0.5) for rank, file in enumerate((a, b), 1))
    library.export(found, tmp_path / "clips", "clips")
    write(a, [np.full((96, 160, 3), (0, 255, 0), np.uint8)] * 25)
    return library, found


def test_no_clip_is_cut_from_a_changed_file_and_its_old_clip_stays(changed, tmp_path):
    library, found = changed
    with pytest.raises(InputError, match=r"Wrote 1 clip .*a\.mp4: it has changed"):
        library.export(found, tmp_path / "clips", "clips")
    clips = [Source(path) for path in sorted((tmp_path / "clips").iterdir())]
    assert [number_of(frame_at(clip, probe(clip), 0)) for clip in clips] == [0, 15]


def test_pictures_of_a_changed_file_are_of_what_was_indexed(changed, tmp_path):
    library, found = changed
    sheet = np.asarray(Image.open(library.export(found, tmp_path / "a.png")[0]))
    assert not (np.abs(sheet.astype(int) - (0, 255, 0)).max(axis=2) < 30).any()
    found.kind = "actions"
    assert "a.mp4: it has changed" in library.export(found, tmp_path / "a.html")[0].read_text(
        encoding="utf-8"
    )
