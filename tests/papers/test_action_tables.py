"""The action paper's windows and look-up table, against their definitions."""

import made_up
import numpy as np
import pytest

from reelfind.actions.timeline import timeline_of
from reelfind.papers.action.tables import TableSvm, score_every_window
from reelfind.papers.action.windows import window_histograms

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def scattered(tmp_path_factory):
    return made_up.scattered(tmp_path_factory.mktemp("scattered") / "library")


def test_a_table_gives_the_scores_of_its_support_vectors(scattered):
    timeline = timeline_of(scattered)
    windows = window_histograms(timeline, np.arange(len(timeline)))
    support, coefficients = windows[::40], RANDOM.normal(size=len(range(0, len(timeline), 40)))
    expected = sum(
        c * np.minimum(row, windows.toarray()).sum(axis=1)
        for c, row in zip(coefficients, support.toarray(), strict=True)
    )
    np.testing.assert_allclose(
        score_every_window(scattered, TableSvm.of(support, coefficients, 0.5)), expected + 0.5, atol=1e-5
    )


def test_a_window_is_the_mean_of_six_normalised_cells(scattered):
    timeline = timeline_of(scattered)
    moving = timeline.rows.gather("trajectories", np.arange(len(timeline))) > 0
    sums = window_histograms(timeline, np.arange(10, 500)).sum(axis=1)
    np.testing.assert_allclose(
        sums, [moving[cell - 2 : cell + 4].mean() for cell in range(10, 500)], atol=1e-5
    )
