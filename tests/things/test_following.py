"""Following a thing by its pixels."""

import cv2
import numpy as np
import pytest
from footage import pasted, texture

from reelfind import Box
from reelfind.media.frame import Frame
from reelfind.objects.following import Patch
from reelfind.types import WHOLE

GROUND, THING = texture(1, (640, 360)), texture(2, (160, 90))
SCENE, PLACE = pasted(GROUND, THING, (160, 90)), Box(0.25, 0.25, 0.25, 0.25)


def test_the_box_goes_with_a_thing_that_moves_and_grows():
    patch = Patch(Frame.of(SCENE), PLACE, 48, PLACE)
    for step in range(1, 4):
        size, corner = (160 + 8 * step, 90 + round(4.5 * step)), (160 + 90 * step, 90 + 20 * step)
        assert patch.follow(Frame.of(pasted(GROUND, cv2.resize(THING, size), corner)))
        assert patch.box == pytest.approx(np.divide([*corner, *size], [640, 360] * 2), abs=0.006)


@pytest.mark.parametrize(
    "later",
    [GROUND, pasted(SCENE, texture(3, (50, 50)), (200, 110)), SCENE // 3, np.zeros_like(SCENE)],
    ids=["gone", "covered", "faded", "black"],
)
def test_a_thing_that_no_longer_looks_the_same_is_not_followed(later):
    assert not Patch(Frame.of(SCENE), PLACE, 48, PLACE).follow(Frame.of(later))


def test_a_whole_picture_is_followed_through_a_pan_but_not_when_a_small_part_changes():
    patch, panned = Patch(Frame.of(SCENE), WHOLE, 120, PLACE), np.roll(SCENE, 16, axis=1)
    assert not patch.follow(Frame.of(pasted(panned, np.zeros((24, 24, 3), np.uint8), (300, 200))))
    assert patch.follow(Frame.of(panned))
    assert patch.box == pytest.approx(PLACE._replace(x=0.275), abs=0.005)


@pytest.mark.parametrize("box", [Box(0.5, 0.5, 0, 0), Box(0.999, 0.2, 0.001, 0.5)])
def test_a_box_too_small_to_tell_by_is_not_followed(box):
    assert not Patch(Frame.of(SCENE), box, 48, box).follow(Frame.of(SCENE))
