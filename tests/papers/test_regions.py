import cv2
import numpy as np
import pytest
from footage import texture

from reelfind.channels import channel_class
from reelfind.channels.presets import RUNS, combined, nearest_run
from reelfind.channels.regions import ColourHessian, ColourMser, SiftHessian, picture
from reelfind.channels.regions.hessian import hessian_laplace
from reelfind.channels.regions.mser import stable_regions
from reelfind.channels.regions.picture import Picture
from reelfind.channels.regions.sift import Pyramid, colour_sift
from reelfind.errors import InputError
from reelfind.media.frame import Frame
from reelfind.types import Interval

SCENE = cv2.GaussianBlur(texture(1, (300, 300)), (0, 0), 0.8)


def grey(rgb):
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def radii(regions):
    return np.sqrt(np.abs(np.linalg.det(regions[:, :, :2])))


@pytest.mark.parametrize("detector", [hessian_laplace, stable_regions])
@pytest.mark.parametrize(("angle", "scale"), [(30, 1.0), (0, 1.5), (115, 1.25)])
def test_points_and_descriptors_repeat_under_rotation_and_scaling(detector, angle, scale):
    warp = cv2.getRotationMatrix2D((150, 150), angle, scale)
    warped = cv2.warpAffine(SCENE, warp, (300, 300), flags=cv2.INTER_CUBIC)
    before, after = detector(grey(SCENE)), detector(grey(warped))
    before = before[np.linalg.norm(before[:, :, 2] - 150, axis=1) < 80]
    expected = before[:, :, 2] @ warp[:, :2].T + warp[:, 2]
    same = np.linalg.norm(expected[:, None] - after[:, :, 2], axis=2) < 2
    same &= np.abs(np.log(scale * radii(before)[:, None] / radii(after))) < 0.2
    repeated = same.any(axis=1)
    assert len(before) > 30
    assert repeated.mean() > 0.6

    first, second = colour_sift(Pyramid.of(SCENE), before), colour_sift(Pyramid.of(warped), after)
    nearest = np.abs(first[:, None].astype(np.int16) - second).sum(axis=2).argmin(axis=1)
    assert same[np.arange(len(before)), nearest][repeated].mean() > 0.75


@pytest.mark.parametrize("sigma", [3.0, 5.0, 9.0])
def test_hessian_laplace_finds_a_blobs_centre_and_scale(sigma):
    y, x = np.mgrid[:160, :160]
    blob = 30 + 200 * np.exp(-((x - 70.4) ** 2 + (y - 81.0) ** 2) / (2 * sigma**2))
    (region,) = hessian_laplace(np.rint(blob).astype(np.uint8))
    assert region[:, 2] == pytest.approx([70.4, 81.0], abs=0.3)
    assert region[0, 0] / 6 == pytest.approx(sigma, rel=0.08)


@pytest.mark.parametrize("shade", [20, 235])
def test_mser_fits_dark_and_bright_ellipses_once(shade):
    pixels = cv2.ellipse(np.full((200, 200), 128, np.uint8), (90, 110), (24, 10), 30, 0, 360, shade, -1)
    regions = stable_regions(cv2.GaussianBlur(pixels, (0, 0), 0.6))
    assert len(regions) <= 2
    directions, axes, _ = np.linalg.svd(regions[0, :, :2] / 2.5)
    assert regions[0, :, 2] == pytest.approx([90, 110], abs=0.3)
    assert axes == pytest.approx([24, 10], abs=1.5)
    assert np.degrees(np.arctan(directions[1, 0] / directions[0, 0])) == pytest.approx(30, abs=2)


def test_colour_sift_extends_sift_and_is_silent_on_grey():
    colourful, plain = Picture(SCENE), Picture(np.dstack([grey(SCENE)] * 3))
    sift, colour = SiftHessian.describe(colourful)[1], ColourHessian.describe(colourful)[1]
    assert (sift.shape[1], colour.shape[1]) == (128, 192)
    assert np.array_equal(sift, colour[:, :128])
    assert np.linalg.norm(sift.astype(float), axis=1) == pytest.approx(512, abs=3)
    assert colour[:, 128:].any(axis=1).all()
    assert not ColourHessian.describe(plain)[1][:, 128:].any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2), (40, 40)])
def test_tiny_and_blank_pictures_have_no_points(shape):
    for channel in (ColourHessian, ColourMser):
        assert channel.describe(Picture(np.zeros((*shape, 3), np.uint8)))[1].shape == (0, 192)


def sampled_times(span, frames, interval):
    extractor = SiftHessian({"interval": interval, "height": 32}).extractor(span)
    for time, duration in frames:
        extractor.feed(Frame.of(SCENE[:64, :64], time, duration))
    return np.unique(extractor.finish()["time"]).tolist()


def test_sampling_takes_the_frames_on_screen_whatever_the_spans():
    frames = [(index / 25, 1 / 25) for index in range(150)]
    whole = sampled_times(Interval(0, np.inf), frames, 1.5)
    assert whole == pytest.approx([0, 1.48, 3, 4.48])
    for cut in (2, 3):
        halves = Interval(0, cut), Interval(cut, np.inf)
        assert [time for span in halves for time in sampled_times(span, frames, 1.5)] == whole
    assert sampled_times(Interval(0, np.inf), [(0, 0)], 5) == [0]
    assert sampled_times(Interval(0, np.inf), [(0, 10), (10, 10)], 0.5) == [0, 10]


def test_channels_share_the_work_on_a_frame(monkeypatch):
    described = []
    monkeypatch.setattr(picture, "colour_sift", lambda *given: described.append(1) or colour_sift(*given))
    frame = Frame.of(SCENE)
    for name in RUNS["four90px"].channels:
        channel_class(name)({"interval": 5, "height": 90}).extractor(Interval(0, np.inf)).feed(frame)
    assert len(described) == 2


def test_options_may_be_text_and_default_to_the_librarys():
    assert SiftHessian.prepare({"height": "90", "models": "x"}, None) == {"interval": 0.5, "height": 90}
    assert SiftHessian.prepare({}, {"interval": 5.0, "height": 90}) == {"interval": 5.0, "height": 90}
    for wrong in ({"height": "tall"}, {"height": 10**6}, {"interval": "0"}, {"interval": "nan"}):
        with pytest.raises(InputError, match=next(iter(wrong))):
            SiftHessian.prepare(wrong, None)


def test_a_library_is_recognised_as_its_preset():
    for name, run in RUNS.items():
        channels, options, _ = combined([name])
        assert nearest_run(dict.fromkeys(channels, options)) == run
    with pytest.raises(InputError, match="two280px"):
        combined(["three"])
