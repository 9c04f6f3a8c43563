import subprocess
import sys

import pytest
from PIL import Image

from reelfind import Library, ReelfindError
from reelfind.demo import make_demo


def test_the_demo_finds_its_logo_its_flowers_and_its_spins(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "reelfind", "demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for line in "kestrel: 6 matches", "an orange flower: 5 matches", "spin: 3 matches":
        assert line in done.stdout
    assert Image.open(tmp_path / "reelfind-demo/contact-sheet.jpg").width > 500
    spins = sorted(
        (hit.start, hit.end) for hit in Library(tmp_path / "reelfind-demo/library").run("Spinning", top=3)
    )
    assert spins == [pytest.approx(truth, abs=0.7) for truth in [(5, 8), (15, 17), (22, 25)]]


def test_the_demo_leaves_other_peoples_folders_alone(tmp_path):
    (tmp_path / "examples.csv").write_text("mine")
    with pytest.raises(ReelfindError, match="holds other files"):
        make_demo(tmp_path)
