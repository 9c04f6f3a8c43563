"""The kernels that describe and score snippets, against NumPy."""

import made_up
import numpy as np
import pytest

from reelfind.actions.features import embedding, motion
from reelfind.actions.snippets import Snippets
from reelfind.actions.timeline import timeline_of
from reelfind.channels.motion.layout import FLOW_SIZE, WORDS
from reelfind.intervals import Intervals

CELLS = Intervals([(0, 20), (100, 400), (490, 520), (700, 770), (1100, 1130), (1760, 1770)])


@pytest.fixture(scope="module")
def scattered(tmp_path_factory):
    return made_up.scattered(tmp_path_factory.mktemp("scattered") / "library")


def plain_cell(timeline, cell):
    (index,), (row,) = timeline.rows.locate(np.array([cell]))
    segment = timeline.rows.segments[index]
    flow = segment["flow"][segment["flow_row"][row]] if segment["moving"][row] else np.zeros(FLOW_SIZE)
    words = segment["words"][segment["word_bounds"][row] : segment["word_bounds"][row + 1]].ravel()
    return np.append(flow, np.bincount(words, minlength=WORDS) / np.sqrt(max(len(words), 1)))


def test_a_snippet_is_described_by_means_over_three_windows(scattered):
    timeline, first = timeline_of(scattered), 1110  # snippets of two cells, across two segments
    cells = np.array([plain_cell(timeline, cell) for cell in range(first, first + 18)])
    before, around, after = cells.reshape(3, 6, -1).mean(axis=1)
    expected = np.concatenate([before[:FLOW_SIZE], around[:FLOW_SIZE], after[:FLOW_SIZE], around[FLOW_SIZE:]])
    np.testing.assert_allclose(motion.describe(timeline, np.array([first + 9]), 2)[0], expected, atol=1e-4)


@pytest.mark.parametrize("stride", [1, 2, 3, 5])
@pytest.mark.parametrize("outputs", [1, 5, 32, 43])
def test_scoring_equals_describing(scattered, stride, outputs):
    """Weights are rounded to 16 bits."""
    random, timeline = np.random.default_rng(stride), timeline_of(scattered)
    snippets = Snippets.covering(timeline, CELLS, stride)
    weights = random.standard_normal((motion.FLOW_FEATURES + WORDS, outputs), np.float32)
    weights[: motion.FLOW_FEATURES] /= 1000
    scores = np.ones((len(snippets), outputs), np.float32)
    motion.add_scores(scattered, snippets, weights, scores)
    expected = 1 + motion.describe(timeline, snippets.middles, stride) @ weights
    np.testing.assert_allclose(scores, expected, atol=3e-3)

    weights = random.standard_normal((384, outputs), np.float32)
    embedding.add_scores(scattered, "appearance", snippets, weights, scores)
    expected += embedding.describe(scattered, "appearance", snippets.middles) @ weights
    np.testing.assert_allclose(scores, expected, atol=5e-3)


@pytest.mark.parametrize("stride", [1, 2, 5])
def test_snippets_cover_their_cells_and_keep_to_their_files(scattered, stride):
    timeline = timeline_of(scattered)
    snippets = Snippets.covering(timeline, CELLS, stride)
    first, end = snippets.cells_of(np.arange(len(snippets))).T
    assert not CELLS - Intervals(np.column_stack([first, end]))
    assert (CELLS.overlap(first, end) > 0).all()
    assert (timeline.recording(first) == timeline.recording(end - 1)).all()
    some = Intervals([(2, 11), (50, 101), (399, 701), (1769, 5000)])
    assert (snippets.inside(some) == some.contains(snippets.middles)).all()
