"""Finding things from start to finish, with the real models."""

import cv2
import numpy as np
import pytest
from footage import pasted, write_video
from PIL import Image
from sklearn.datasets import load_sample_image

from reelfind import Box, Judgement, Library, ReelfindError, Sample, Scope, Topic
from reelfind.demo.footage import logo

CHANNELS = "keypoints,appearance,meaning"
KESTREL = logo("Kestrel", "RIVER FERRIES", (20, 70, 140), 3)
MALLOW = logo("Mallow", "garden teas", (150, 30, 70), 6)
ABSENT = logo("Quartz", "fine watches", (20, 110, 60), 4)
SIGN, OTHER_SIGN = (cv2.resize(it, (192, 80), interpolation=cv2.INTER_AREA) for it in (KESTREL, MALLOW))
TOWN, FLOWER = (cv2.resize(load_sample_image(f"{name}.jpg"), (960, 640)) for name in ("china", "flower"))
SCENES = [
    np.ascontiguousarray(picture[top : top + 360, left : left + 640])
    for picture, left, top in [
        (TOWN, 0, 40),
        (FLOWER, 160, 140),
        (TOWN, 320, 280),
        (TOWN[:, ::-1], 300, 100),
        (TOWN, 60, 270),
        (TOWN[:, ::-1], 0, 200),
    ]
]
"""The second shows a flower."""


def matches(hits):
    return [hit for hit in hits if hit.verdict == "match"]


def ranges(hits):
    return sorted((round(hit.start, 2), round(hit.end, 2)) for hit in matches(hits))


def stills(folder, pictures, channels=CHANNELS):
    folder.mkdir(exist_ok=True)
    for name, picture in pictures.items():
        Image.fromarray(picture).save(folder / f"{name}.png")
    library = Library(folder / "library")
    library.add(folder, channels=channels, jobs=1)
    return library


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    shots = [
        (SCENES[0], 30),
        (pasted(SCENES[0], SIGN, (320, 90)), 43),
        (SCENES[1], 27),
        (pasted(SCENES[2], OTHER_SIGN, (64, 180)), 25),
        (pasted(SCENES[3], SIGN, (64, 36)), 25),
        (pasted(SCENES[4], SIGN, (384, 252)), 25),
    ]
    write_video(folder / "town.mp4", [frame for frame, count in shots for _ in range(count)])
    library = Library(folder / "library")
    library.add(folder, channels=CHANNELS, jobs=1)
    return library


@pytest.mark.parametrize("method", ["fused", "keypoints"])
def test_each_appearance_is_one_hit_with_its_times_and_box(library, method):
    hits = library.find(KESTREL, method=method)
    assert ranges(hits) == [(1.2, 2.92), (5, 7)]
    first = min(matches(hits), key=lambda hit: hit.start)
    assert first.start <= first.at < first.end
    assert first.box == pytest.approx((0.5, 0.25, 0.3, 80 / 360), abs=0.015)
    assert [hit.rank for hit in hits] == list(range(1, len(hits) + 1))


def test_meaning_alone_ranks_the_thing_first_and_says_roughly_where(library):
    (best,) = library.find(MALLOW, method="meaning", top=1)
    assert (best.start, best.end) == pytest.approx((4, 5))
    assert (
        best.box.x < 0.25 < best.box.x + best.box.width and best.box.y < 0.61 < best.box.y + best.box.height
    )


def test_a_thing_that_is_not_there_has_only_maybes(library):
    hits = library.find(ABSENT)
    assert hits and not matches(hits)


def test_a_box_a_mask_and_transparency_each_choose_the_thing(library):
    both = np.vstack([KESTREL, MALLOW])
    mask = np.repeat(np.uint8([0, 255]), 200)[:, None].repeat(480, axis=1)
    for sample in (
        Sample(both, Box(0, 200, 480, 200)),
        Sample(both, mask=mask),
        Sample(np.dstack([both, mask])),
    ):
        assert ranges(library.find(sample)) == [(4, 5)]


def test_words_find_a_thing_alone_or_beside_a_picture(library):
    assert ranges(library.find(text="an orange flower")) == [(2.92, 4)]
    assert not matches(library.find(text="a steam locomotive"))
    assert ranges(library.find(MALLOW, text="Mallow garden teas")) == [(4, 5)]


def test_a_scope_cuts_hits_to_its_time_range(library):
    assert ranges(library.find(KESTREL, scope=Scope(start=2, end=4.5))) == [(2, 2.92)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": "a flower", "method": "keypoints"}, "can search by words"),
        ({"text": "word " * 100}, "40 words"),
        ({"text": "a flower", "method": "magic"}, "no method 'magic'"),
        ({"text": "a flower", "options": {"k": 5}}, "no option 'k'"),
        ({"topics": [Topic("empty")]}, "neither a picture nor words"),
    ],
)
def test_a_wrong_request_says_why(library, options, message):
    with pytest.raises(ReelfindError, match=message):
        library.find(**options)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (200, 200)])
def test_a_blank_or_tiny_picture_matches_nothing(library, shape):
    assert not matches(library.find(np.full((*shape, 3), 90, np.uint8)))


def test_verdicts_hold_in_three_pictures_and_when_most_show_the_thing(tmp_path):
    library = stills(
        tmp_path, {"with0": pasted(SCENES[0], SIGN, (50, 50)), "no0": SCENES[1], "no1": SCENES[2]}
    )
    assert [hit.file.stem for hit in matches(library.find(KESTREL))] == ["with0"]
    stills(tmp_path, {f"with{i}": pasted(SCENES[i % 6], SIGN, (50 * i, 30 * i)) for i in range(1, 8)})
    assert sorted(hit.file.stem for hit in matches(library.find(KESTREL))) == [f"with{i}" for i in range(8)]


def test_judgements_move_the_hits_that_look_like_them(tmp_path):
    signs = {"kestrel": SIGN, "mallow": OTHER_SIGN}
    pictures = {
        f"{name}{i}": pasted(SCENES[i], it, (90 * i, 50)) for name, it in signs.items() for i in range(3)
    }
    library = stills(tmp_path, pictures, "meaning")
    topics = [Topic("sign", (Sample(ABSENT),))]
    hits = {hit.file.stem: hit for hit in library.find(topics=topics)}
    for right, wrong in ("kestrel", "mallow"), ("mallow", "kestrel"):
        judgements = [Judgement.of(hits[f"{right}0"], True), Judgement.of(hits[f"{wrong}0"], False)]
        again = library.find(topics=topics, judgements=judgements)
        assert [hit.file.stem[:-1] for hit in again] == [right] * 3 + [wrong] * 2
        assert again[0].verdict == "match"


def test_scores_do_not_depend_on_the_order_of_adding(tmp_path):
    pictures = {f"scene{i}": scene for i, scene in enumerate(SCENES)} | {
        "sign": pasted(SCENES[0], SIGN, (9, 9))
    }
    forwards, backwards = stills(tmp_path / "pictures", pictures, "meaning"), Library(tmp_path / "backwards")
    for name in "sign", "scene4", "":
        backwards.add(tmp_path / "pictures" / (name and f"{name}.png"), channels="meaning", jobs=1)
    first, second = ({hit.file: hit.score for hit in it.find(KESTREL)} for it in (forwards, backwards))
    assert first == pytest.approx(second, abs=1e-3)
