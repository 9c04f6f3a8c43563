"""What the fitted weights must do, whatever they were fitted on."""

from itertools import combinations

import numpy as np
import pytest

from reelfind.objects import evidence, verdicts
from reelfind.objects.embeddings.aim import Fixed
from reelfind.objects.keypoints.geometry import NO_FIT, Fit
from reelfind.objects.query import CHANNELS

UNRELATED, ALIKE = Fixed(0.2, 0.2, 0.2, 0.7), Fixed(0.95, 0.7, 0.6, 0.7)


def odds(channels, likeness, fit):
    columns = evidence.fit_columns([fit] if "keypoints" in channels else [])
    for channel in {*channels} - {"keypoints"}:
        columns |= {f"fixed {channel} {part}": np.array([it]) for part, it in likeness._asdict().items()}
    return verdicts.log_odds(columns)[0]


@pytest.mark.parametrize("channels", [it for count in (1, 2, 3) for it in combinations(CHANNELS, count)])
def test_every_choice_of_channels_tells_the_thing_from_an_unrelated_picture(channels):
    strong = Fit(40.0, 0.9, None, 600)
    assert odds(channels, UNRELATED, NO_FIT) < -3
    assert odds(channels, ALIKE, strong) > 0
    assert (odds(channels, UNRELATED, strong) > 0) == ("keypoints" in channels)


@pytest.mark.parametrize("searched", [3, 1000, 10_000_000])
def test_clear_cases_stay_clear_in_a_library_of_any_size(searched):
    assert verdicts.matches(np.array([6.0, -6, -6]), searched).tolist() == [True, False, False]
    assert not verdicts.matches(np.array([-1.0, -2, -2]), searched).any()
    assert verdicts.matches(np.full(searched // 3, 6.0), searched).all()


def test_a_doubtful_frame_goes_with_its_neighbours_in_the_ranking():
    ranked = np.r_[np.full(5, 5.0), -1, np.full(25, 5.0), np.full(200, -6.0), 1]
    assert verdicts.matches(ranked, 1000)[[5, -1]].tolist() == [True, False]
