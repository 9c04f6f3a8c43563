"""A library of every format there has been opens, whole. `scripts/keep_library.py` writes them."""

import hashlib
import io
import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from care.kept_footage import SLIDES, THING
from PIL import Image

from reelfind import Example, Library
from reelfind.channels import DEFAULT
from reelfind.store.keyframes import keyframe_rows, keyframe_table
from reelfind.store.schema import FORMAT

CODEBOOKS = {
    1: {"keypoints/quantiser.safetensors": "ac315a2ee877dc2f", "motion/vocabulary.npz": "aad9560568bcf553"}
}
"""By format, how the SHA-256 sums begin of the files that give stored codes their meaning."""
CODEBOOKS[2] = CODEBOOKS[1]


def test_another_codebook_needs_another_format():
    for name, expected in CODEBOOKS[FORMAT].items():
        assert hashlib.sha256((files("reelfind.channels") / name).read_bytes()).hexdigest()[:16] == expected


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_kept_library_opens_whole(tmp_path, version):
    shutil.unpack_archive(Path(__file__).parent / "kept" / f"format-{version}.zip", tmp_path)
    library = Library(tmp_path)
    assert library.verify().whole
    status = library.status()
    assert (status.files, status.seconds, len(status.skipped), status.unfinished) == (3, 21, 1, [])
    assert sorted(status.channels) == sorted(DEFAULT)

    hit = library.find(THING, method="keypoints")[0]
    assert (hit.file.name, hit.verdict) == ("things.mp4", "match")
    assert (hit.start, hit.end) == pytest.approx((2, 4), abs=0.3)
    hit = library.detect([Example("actions.mp4", *slide, "slide") for slide in SLIDES[:2]])[0]
    assert hit.file.name == "actions.mp4" and (hit.start, hit.end) == pytest.approx(SLIDES[2], abs=1)
    (judgement,) = library.saved["thing"].judgements
    assert (judgement.file.name, judgement.right) == ("things.mp4", True)

    snapshot = library.snapshot()
    table = keyframe_table(snapshot)
    for channel in ("appearance", "meaning"):  # searching these needs the models' weights
        rows = keyframe_rows(snapshot, channel, "whole")
        vectors = rows.whole("whole") * rows.whole("steps")[:, :1]
        assert np.linalg.norm(vectors, axis=1) == pytest.approx(np.ones(len(table)), abs=0.02)
    assert all(Image.open(io.BytesIO(table.thumbnail(it))).width for it in range(len(table)))
    assert library.remove("/footage/still.png") == 1 and library.verify().whole
