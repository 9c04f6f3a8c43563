"""Following a thing by its pixels."""

from functools import reduce

import cv2
import numpy as np
import pytest
from footage import pasted, texture, write_video

from reelfind import Box, Hit, Library, Sample, Topic
from reelfind.media.frame import Frame
from reelfind.objects.keypoints.retriever import KeypointMatcher
from reelfind.objects.video.templates import Template
from reelfind.objects.video.tracking import Watcher
from reelfind.types import WHOLE

GROUND, THING = texture(1, (640, 360)), texture(2, (160, 90))
SCENE, PLACE = pasted(GROUND, THING, (160, 90)), Box(0.25, 0.25, 0.25, 0.25)


def test_the_box_goes_with_a_thing_that_moves_and_grows():
    template = Template(Frame.of(SCENE), PLACE, 48, PLACE)
    for step in range(1, 4):
        size, corner = (160 + 8 * step, 90 + round(4.5 * step)), (160 + 90 * step, 90 + 20 * step)
        assert template.follow(Frame.of(pasted(GROUND, cv2.resize(THING, size), corner)))
        assert template.box == pytest.approx(np.divide([*corner, *size], [640, 360] * 2), abs=0.006)


@pytest.mark.parametrize(
    "later",
    [GROUND, pasted(SCENE, texture(3, (50, 50)), (200, 110)), SCENE // 3, np.zeros_like(SCENE)],
    ids=["gone", "covered", "faded", "black"],
)
def test_a_thing_that_no_longer_looks_the_same_is_not_followed(later):
    assert not Template(Frame.of(SCENE), PLACE, 48, PLACE).follow(Frame.of(later))


def test_a_whole_picture_is_followed_through_a_pan_but_not_when_a_small_part_changes():
    template, panned = Template(Frame.of(SCENE), WHOLE, 120, PLACE), np.roll(SCENE, 16, axis=1)
    assert not template.follow(Frame.of(pasted(panned, np.zeros((24, 24, 3), np.uint8), (300, 200))))
    assert template.follow(Frame.of(panned))
    assert template.box == pytest.approx(PLACE._replace(x=0.275), abs=0.005)


@pytest.mark.parametrize("box", [Box(0.5, 0.5, 0, 0), Box(0.999, 0.2, 0.001, 0.5)])
def test_a_box_too_small_to_tell_by_is_not_followed(box):
    assert not Template(Frame.of(SCENE), box, 48, box).follow(Frame.of(SCENE))


def test_watching_a_moving_thing_describes_few_frames_and_misses_nothing(tmp_path, monkeypatch):
    def shown(index):
        """It drifts, is away for a moment, and comes back with a second copy."""
        first = [] if 40 <= index < 50 else [(20 + 2 * index, 40)]
        return first + [(400, 240)] * (index >= 65)

    frames = [reduce(lambda rgb, at: pasted(rgb, THING, at), shown(index), GROUND) for index in range(100)]
    library = Library(tmp_path / "library")
    library.add(video := write_video(tmp_path / "drift.mp4", frames), channels="keypoints", jobs=1)
    watcher = Watcher(library.snapshot(), Topic("thing", (Sample(THING),)), ["keypoints"])
    described, inspect = [], KeypointMatcher.inspect
    monkeypatch.setattr(KeypointMatcher, "inspect", lambda *given: described.append(1) or inspect(*given))
    (sightings,) = watcher.sightings([Hit("thing", 1, video, 0.0, 4.0, 1.0, "match", 1.0)], step=0.04)
    assert len(sightings) == 100
    for index, sighting in enumerate(sightings):
        corners = np.array(sorted((box.x * 640, box.y * 360) for box in sighting.boxes))
        assert corners == pytest.approx(np.array(shown(index)), abs=4)
    assert len(described) < 20
