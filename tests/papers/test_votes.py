import pickle
from collections import Counter

import cv2
import numpy as np
import pytest
from footage import pasted, texture, write_video
from PIL import Image

from reelfind import Library
from reelfind.channels import channel_class
from reelfind.channels.regions.picture import Picture
from reelfind.errors import InputError, LibraryError
from reelfind.methods.things import find
from reelfind.papers.instance.votes import vote_options, vote_weights
from reelfind.types import Box, Request, Sample, Scope, Topic

THING = texture(100, (70, 60))
EXAMPLE = pasted(texture(50, (120, 90)), THING, (30, 20))
TOPIC = Topic("thing", (Sample(EXAMPLE, Box(30, 20, 70, 60)),))


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    for seed in range(8):
        Image.fromarray(texture(seed, (120, 90))).save(folder / f"other{seed}.png")
    Image.fromarray(pasted(texture(8, (120, 90)), THING, (5, 5))[:, ::-1]).save(folder / "mirrored.png")
    shown = pasted(texture(9, (120, 90)), THING, (40, 25))
    write_video(folder / "clip.mp4", [texture(10, (120, 90))] * 10 + [shown] * 5, rate=2)
    return folder


@pytest.fixture(scope="module")
def library(footage, tmp_path_factory):
    made = Library(tmp_path_factory.mktemp("library"))
    made.add(footage, preset="four90px", jobs=1)
    return made


def votes(snapshot, method="votes-exact", scope=Scope(), **options):
    hits = find(snapshot, [TOPIC], Request(method, scope=scope, options=options))
    return [(hit.file.name, hit.score, hit.at) for hit in hits]


def test_votes_equal_a_plain_count(library):
    snapshot, expected = library.snapshot(), Counter()
    mask = np.zeros((90, 120), bool)
    mask[20:80, 30:100] = True
    for name in ("ch", "cm", "sh", "sm"):
        rows = snapshot.rows(name, "time")
        owners = snapshot.spans.recording[rows.span_of(np.arange(len(rows)))]
        files = np.array([snapshot.recording(owner).sources[0].path.name for owner in owners])
        order = np.argsort(files, kind="stable")
        points = rows.whole("descriptors")[order].astype(np.int16)
        for rgb, inside in ((EXAMPLE, mask), (cv2.flip(EXAMPLE, 1), mask[:, ::-1])):
            for centre, query in zip(*channel_class(name).describe(Picture(rgb)), strict=True):
                x, y = np.rint(centre).astype(int)
                near = inside[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3].any()
                for file in files[order][np.argsort(np.abs(points - query).sum(axis=1), kind="stable")[:3]]:
                    expected[file] += 2 if inside[y, x] else 1.5 if near else 1
    assert {file: score for file, score, _ in votes(snapshot, k=3)} == expected


@pytest.mark.parametrize(("method", "options"), [("votes-exact", {}), ("votes", {"T": "0.1"})])
def test_the_thing_and_its_mirror_image_come_first(library, method, options):
    found = library.find(topics=[TOPIC], method=method, options=options | {"k": 2})
    assert {hit.file.name for hit in found[:2]} == {"clip.mp4", "mirrored.png"}
    assert len({hit.file for hit in found}) == len(found)
    (clip,) = (hit for hit in found if hit.file.name == "clip.mp4")
    assert (clip.start, clip.end, clip.at) == (0, 7.5, 5)
    assert found.details["thing"]["seconds"] > 0


def test_partitions_change_no_exact_result(library):
    snapshot = library.snapshot()
    whole = votes(snapshot, partitions=1)
    assert votes(snapshot, partitions=3) == votes(snapshot, partitions=10**30) == whole
    assert votes(snapshot, "votes", partitions=4, T=1) == whole
    assert votes(snapshot, "votes", partitions=4) != whole


def test_neither_the_order_of_adding_nor_removed_files_matter(library, footage, tmp_path):
    Image.fromarray(EXAMPLE).save(tmp_path / "gone.png")
    other, files = Library(tmp_path / "library"), sorted(footage.iterdir())
    other.add(files[5:], tmp_path / "gone.png", preset="four90px", jobs=1)
    other.add(files[:5], jobs=1)
    other.remove(tmp_path / "gone.png")
    for method in ("votes", "votes-exact"):
        assert votes(other.snapshot(), method, partitions=3) == votes(
            library.snapshot(), method, partitions=3
        )


def test_tasks_survive_being_sent_elsewhere(library):
    def elsewhere(search, *arguments):
        return (search(*pickle.loads(pickle.dumps(task))) for task in zip(*arguments, strict=True))

    assert votes(library.snapshot().spread_by(elsewhere), "votes") == votes(library.snapshot(), "votes")


def test_only_points_in_the_scope_are_neighbours(library):
    snapshot = library.snapshot()
    ((file, score, at),) = votes(snapshot, scope=Scope(("clip.mp4",), 0, 4), k=1)
    assert (file, at) == ("clip.mp4", 0)
    assert score == sum(score for _, score, _ in votes(snapshot, k=1))
    assert votes(snapshot, scope=Scope(start=6)) == []


def test_a_blank_example_finds_nothing(library):
    blank = Topic("blank", (Sample(np.zeros((50, 50, 3), np.uint8)),))
    assert library.find(topics=[blank], method="votes") == []


def test_votes_weigh_by_the_mask_and_its_dilation():
    mask = np.zeros((9, 9), bool)
    mask[4, 4] = True
    assert vote_weights(mask)[4].tolist() == [1, 1, 1.5, 1.5, 2, 1.5, 1.5, 1, 1]


def test_defaults_follow_the_preset_and_wrong_requests_say_why(library, footage, tmp_path):
    snapshot = library.snapshot()
    assert vars(vote_options(snapshot, {})) == {"k": 50, "pivots": 5, "T": 0.005, "partitions": 1}
    for name, value in (("k", 0), ("T", 5), ("T", "nan"), ("pivots", 0), ("partitions", -1), ("t", 1)):
        with pytest.raises(InputError, match=name):
            vote_options(snapshot, {name: value})
    with pytest.raises(InputError, match="needs a picture"):
        library.find(text="cat", method="votes")
    Library(tmp_path).add(footage / "clip.mp4", channels="motion", jobs=1)
    with pytest.raises(LibraryError, match="--preset"):
        votes(Library(tmp_path).snapshot())
