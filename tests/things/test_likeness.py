"""Comparing a query with stored codes, against plain NumPy on the decoded vectors."""

import numpy as np
import pytest

from reelfind.channels.embedding import encode, rotated, unit
from reelfind.channels.meaning import Meaning
from reelfind.objects.embeddings.codes import Codes
from reelfind.objects.embeddings.placing import placed
from reelfind.objects.embeddings.space import Space


def test_lengths_and_cosines_are_those_of_the_whitened_vectors():
    random, count = np.random.default_rng(0), 600
    encoded = [encode(it) for it in rotated(random.normal(size=(count, 6, 128)))]
    sources = [
        {name: np.concatenate([it[name] for it in encoded[half::2]]) for name in encoded[0]}
        for half in (0, 1)
    ]
    frames = np.arange(count)
    codes = Codes(sources, np.where(frames == 7, -1, frames % 2), frames // 2)
    wholes = unit(np.concatenate([it["whole"] for it in encoded])) * (frames != 7)[:, None]
    assert codes.vectors(frames) == pytest.approx(wholes)

    space = Space.fit(wholes[:200] + 0.1, np.ones(200), 1)
    assert codes.whole_lengths(space) == pytest.approx(np.linalg.norm(space.whiten(wholes), axis=1), rel=1e-4)
    for _ in range(2):  # the second query finds some lengths known
        query, regions = unit(random.normal(size=128)), random.integers(5, size=count)
        expected = unit(space.whiten(codes.vectors(frames, regions))) @ query
        assert codes.region_cosines(space, query, regions) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("box", [(0.15, 0.57, 0.14, 0.14), (0.45, 0.1, 0.5, 0.4), (0.05, 0.05, 0.9, 0.9)])
def test_a_box_has_the_place_and_about_the_size_of_the_thing(box):
    regions, box = Meaning.regions, np.array(box)
    sides = np.minimum(regions[:, :2] + regions[:, 2:], box[:2] + box[2:]) - np.maximum(
        regions[:, :2], box[:2]
    )
    filled = np.maximum(sides, 0).prod(axis=1) / regions[:, 2] ** 2
    (found,) = placed(np.sqrt(filled)[None], regions)  # a part of a thing is already much like it
    assert found[:2] + found[2:] / 2 == pytest.approx(box[:2] + box[2:] / 2, abs=0.06)
    assert found[2:] == pytest.approx(box[2:], abs=0.15)
