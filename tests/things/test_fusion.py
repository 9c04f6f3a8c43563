"""Fusion, and what the shipped calibrations must do whatever they were fitted on."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from reelfind.channels import channel_class
from reelfind.channels.calibration import Calibration, Platt, read_calibrations
from reelfind.objects.fusion import CONTINUITY, PRIOR_LOG_ODDS, continues, pooled_log_odds
from reelfind.objects.keypoints.retriever import features_of

CHANNELS = ("keypoints", "appearance", "meaning")


def opinion(weight, *log_odds):
    return Calibration(weight, {"odds": Platt(1, 0)}), {"odds": np.array(log_odds)}


def test_a_lone_channel_keeps_its_own_odds_whatever_its_weight():
    assert pooled_log_odds([opinion(0.1, 2, -7)], 2) == pytest.approx([2, -7])


def test_opinions_are_pooled_by_stouffers_rule_and_a_missing_one_is_left_out():
    pooled = pooled_log_odds([opinion(3, 0, 1, np.nan), opinion(4, 5, np.nan, np.nan)], 3)
    lead = (3 * (0 - PRIOR_LOG_ODDS) + 4 * (5 - PRIOR_LOG_ODDS)) / 5
    assert pooled == pytest.approx([PRIOR_LOG_ODDS + lead, 1, PRIOR_LOG_ODDS])


def test_conclusive_evidence_is_hardly_talked_down_but_can_be_added_to():
    calibration, features = opinion(1, 1, 1, -3)
    pooled = pooled_log_odds(
        [(replace(calibration, conclusive_above=-2), features), opinion(1, -9, 3, -9)], 3
    )
    assert 0 > pooled[0] > PRIOR_LOG_ODDS + 4 and pooled[1] > 3 and pooled[2] < PRIOR_LOG_ODDS


def test_a_doubt_lowers_the_verdicts_odds_but_not_the_rankings():
    calibration = Calibration(1, {"odds": Platt(1, 0)}, doubts={"other": Platt(1, 0)})
    opinions = [(calibration, {"odds": np.full(3, 2.0), "other": np.array([-30, 0, np.nan])})]
    assert pooled_log_odds(opinions, 3, doubting=True) == pytest.approx([2, 2 - np.log(2), 2])
    assert pooled_log_odds(opinions, 3) == pytest.approx([2, 2, 2])


def test_a_misspelt_feature_or_field_is_an_error(tmp_path):
    with pytest.raises(KeyError, match="hole"):
        Calibration(1, {"hole": Platt(1, 0)}).log_odds({"whole": np.zeros(1)})
    line = {"slope": 1, "intercept": 0}
    for fields in {"wieght": 1, "features": {}}, {"weight": 1, "features": {"whole": line | {"bias": 2}}}:
        (tmp_path / "fitted.json").write_text(json.dumps({"pictures": fields}))
        with pytest.raises(TypeError, match=r"wieght|bias"):
            read_calibrations(tmp_path / "fitted.json")


def odds(channels, similarity, inlier_score, coverage=0.9):
    alike = {"whole": np.array([similarity]), "region": np.array([similarity / 2]), "scene": np.zeros(1)}
    fit = features_of(np.array([inlier_score]), np.array([coverage]), np.array([600]))
    opinions = [
        (channel_class(it).calibrations["pictures"], fit if it == "keypoints" else alike) for it in channels
    ]
    return pooled_log_odds(opinions, 1)[0]


@pytest.mark.parametrize("channels", [it for count in (1, 2, 3) for it in combinations(CHANNELS, count)])
def test_every_choice_of_channels_tells_the_thing_from_an_unrelated_picture(channels):
    assert odds(channels, 0.05, 0) < -CONTINUITY
    assert odds(channels, 0.9, 40) > 0
    assert (odds(channels, 0.1, 60) > 0) == ("keypoints" in channels)


def test_a_wide_fit_outranks_a_look_alike_and_a_fit_in_a_corner_is_no_match():
    assert odds(CHANNELS, 0.25, 30) > odds(CHANNELS, 0.6, 1.5)
    assert odds(["keypoints"], 0, 30, coverage=0.05) < 0


def test_a_faint_frame_continues_an_appearance_more_readily_within_its_shot():
    assert continues(0.1 - CONTINUITY, peak=9) and not continues(0.1 - CONTINUITY, peak=9, across_cut=True)
    assert continues(0.1, peak=9, across_cut=True) and not continues(-CONTINUITY - 0.1, peak=9)
    assert continues(-CONTINUITY - 1, peak=-2)
