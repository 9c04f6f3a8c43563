"""Comparing a query with stored codes, against plain NumPy on the decoded vectors."""

import numpy as np
import pytest

from reelfind.channels.embedding import encode, rotated, unit
from reelfind.channels.meaning import Meaning
from reelfind.objects.embeddings.codes import Codes
from reelfind.objects.embeddings.localisation import localise
from reelfind.objects.embeddings.query_embedding import QueryEmbedding
from reelfind.objects.embeddings.scan import decode_regions, products
from reelfind.objects.embeddings.whitening import Whitening


def test_products_from_codes_are_those_of_the_vectors():
    random = np.random.default_rng(0)
    vectors = rotated(random.normal(size=(30, 1, 768)) + random.normal(size=(30, 12, 768)))
    columns = encode(vectors)
    directions, rows, by_region = vectors[7, [0, 5]], np.arange(30), np.empty((30, 11), np.float32)
    found = products(columns, directions, rows, by_region)
    assert found[:, 0] == pytest.approx(vectors[:, 0] @ directions[0], abs=0.002)
    assert by_region == pytest.approx(vectors[:, 1:] @ directions[1], abs=0.08)
    assert by_region[:, 4] == pytest.approx(
        decode_regions(columns, rows, np.full(30, 4)) @ directions[1], abs=0.02
    )
    assert np.array_equal(found[:, 1], by_region.max(axis=1))
    assert by_region[7, 4] == pytest.approx(1, abs=0.02)


def test_a_keyframes_codes_do_not_depend_on_its_batch():
    vectors = rotated(np.random.default_rng(0).normal(size=(5, 6, 128)))
    for name, column in encode(vectors).items():
        assert np.array_equal(column[3:4], encode(vectors[3:4])[name])


def test_whitening_evens_out_the_variances():
    vectors = np.float32(np.random.default_rng(0).normal(3, np.geomspace(0.1, 10, 200), (2000, 200)))
    whitened = Whitening.fit(vectors, np.ones(2000), 1e-6).apply(vectors)
    assert np.cov(whitened.T) * 200 == pytest.approx(np.eye(200), abs=0.01)


@pytest.fixture
def scattered():
    """Frames in two sources, of which the eighth is not indexed, and a query."""
    random, frames = np.random.default_rng(0), np.arange(300)
    vectors = rotated(random.normal(size=(300, 6, 128)) + 0.3)
    codes = Codes(
        [encode(vectors[half::2]) for half in (0, 1)], np.where(frames == 7, -1, frames % 2), frames // 2
    )
    assert codes.vectors(frames) == pytest.approx(vectors[:, 0] * (frames != 7)[:, None], abs=0.005)
    return codes, QueryEmbedding(
        Whitening.fit(vectors[:, 0], np.ones(300), 1), unit(random.normal(size=(2, 128)))
    )


def test_products_are_those_of_the_whitened_vectors(scattered):
    codes, query = scattered
    frames, (whole, by_region) = np.arange(len(codes)), query.products(codes)
    assert whole == pytest.approx(query.whitening.apply(codes.vectors(frames)) @ query.vectors[0], abs=0.003)
    third = query.whitening.apply(codes.vectors(frames, np.full(len(codes), 2)))
    assert by_region[:, 2] == pytest.approx(third @ query.vectors[1], abs=0.05)


def test_feedback_draws_the_query_to_right_frames_and_spares_the_wholes_that_do_not_teach(scattered):
    codes, query = scattered
    judged = Codes.of(codes.vectors(np.arange(6)))
    taught = query.with_feedback(judged, np.zeros(1, int), np.ones(1, bool), wholes=np.zeros(1, bool))
    assert taught.products(judged)[1][0, 0] > query.products(judged)[1][0, 0] + 0.4
    assert taught.vectors[0] == pytest.approx(query.vectors[0], abs=1e-6)


@pytest.mark.parametrize("box", [(0.15, 0.57, 0.14, 0.14), (0.45, 0.1, 0.5, 0.4), (0.05, 0.05, 0.9, 0.9)])
def test_a_box_has_the_place_and_about_the_size_of_the_thing(box):
    regions, box = Meaning.regions, np.array(box)
    sides = np.minimum(regions[:, :2] + regions[:, 2:], box[:2] + box[2:]) - np.maximum(
        regions[:, :2], box[:2]
    )
    filled = np.maximum(sides, 0).prod(axis=1) / regions[:, 2] ** 2
    (found,) = localise(np.sqrt(filled)[None], regions)  # a part of a thing is already much like it
    assert found[:2] + found[2:] / 2 == pytest.approx(box[:2] + box[2:] / 2, abs=0.06)
    assert found[2:] == pytest.approx(box[2:], abs=0.15)
