import cv2
import numpy as np
import pytest
from footage import pasted, texture
from PIL import Image

from reelfind import Library, Sample
from reelfind.channels.keypoints import Keypoints
from reelfind.channels.keypoints.quantiser import decode_geometry, encode_geometry, quantiser
from reelfind.channels.keypoints.sift import Points, frame_points
from reelfind.objects.exemplar import Exemplar
from reelfind.objects.keypoints.geometry import VERIFIED, fits
from reelfind.objects.keypoints.neighbours import InvertedFile, count_votes
from reelfind.objects.keypoints.probes import Reach
from reelfind.objects.keypoints.stored import stored_points
from reelfind.objects.keypoints.views import views_of
from reelfind.store.keyframes import keyframe_table

THING = texture(50, (200, 150))
PLAIN = np.full((360, 640, 3), 128, np.uint8)


def placements(frame, view=0, copies=1):
    geometry, descriptors = frame_points(np.ascontiguousarray(frame))
    view = views_of(Exemplar.of(Sample(THING)))[view]
    found = fits(view, Points(geometry, quantiser().rotate(descriptors)), copies)
    return [np.array(fit.box) * 640 for fit in found if fit.strength >= VERIFIED]


def test_a_turned_and_shrunken_thing_is_placed_to_a_few_pixels():
    warp = cv2.getRotationMatrix2D((100, 75), 30, 0.8) + np.array([[0, 0, 250], [0, 0, 100]])
    frame = cv2.warpAffine(THING, warp, (640, 360), texture(1, (640, 360)), borderMode=cv2.BORDER_TRANSPARENT)
    corners = cv2.transform(np.float32([[[0, 0], [200, 0], [0, 150], [200, 150]]]), warp)[0]
    (box,) = placements(frame)
    assert box == pytest.approx([*corners.min(axis=0), *np.ptp(corners, axis=0)], abs=4)


def test_a_negative_fits_the_second_view_only():
    frame = pasted(PLAIN, 255 - THING, (40, 60))
    assert not placements(frame, view=0)
    assert placements(frame, view=1)[0] == pytest.approx([40, 60, 200, 150], abs=3)


def test_neither_a_mirror_image_nor_another_picture_fits():
    assert not placements(pasted(PLAIN, THING[:, ::-1], (40, 60)))
    assert not placements(texture(1, (640, 360)))


def test_every_copy_is_found():
    frame = pasted(pasted(PLAIN, THING, (10, 20)), THING, (400, 190))
    assert sorted(round(box[0], -1) for box in placements(frame, copies=5)) == [10, 400]


def test_geometry_survives_its_32_bits():
    geometry = frame_points(THING).geometry
    assert (np.abs(decode_geometry(encode_geometry(geometry)) - geometry) <= [1e-3, 1e-3, 0.06, 0.05]).all()


def test_unpack_undoes_pack():
    parts = [Keypoints({}).describe(picture) for picture in (texture(1), PLAIN, texture(2))]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    restored = Keypoints.unpack(Keypoints.pack(columns))
    assert columns["count"][1] == 0
    for name, column in columns.items():
        assert np.array_equal(restored[name], column)


def test_the_inverted_file_finds_the_neighbours_that_a_full_comparison_does(tmp_path):
    for seed in range(12):
        Image.fromarray(texture(seed)).save(tmp_path / f"{seed}.png")
    library = Library(tmp_path / "library")
    library.add(tmp_path, channels="keypoints", jobs=1)
    snapshot = library.snapshot()
    count = len(keyframe_table(snapshot))
    stored = [stored_points(snapshot, keyframe)[0].descriptors for keyframe in range(count)]
    owners = np.repeat(np.arange(count), [len(vectors) for vectors in stored])
    queries = quantiser().rotate(frame_points(cv2.resize(texture(5), None, fx=0.9, fy=0.9)).descriptors)
    similarity = queries @ np.concatenate(stored).T

    found = InvertedFile(snapshot, np.ones(count, bool)).nearest(queries, 10, Reach(100_000, 192))
    best = found.similarity.argmax(axis=1)
    assert np.mean(found.keyframe[np.arange(len(best)), best] == owners[similarity.argmax(axis=1)]) > 0.9
    assert np.median(np.abs(found.similarity.max(axis=1) - similarity.max(axis=1))) < 0.002
    allowed = np.arange(count) % 2 == 0
    assert set(
        InvertedFile(snapshot, allowed).nearest(queries, 10, Reach(100_000, 192)).keyframe.ravel()
    ) <= {
        -1,
        *range(0, count, 2),
    }


def test_a_point_votes_once_for_a_keyframe_by_its_lead_on_the_last_neighbour():
    similarity = np.float32([[0.95, 0.93, 0.90, 0.85], [0.80, 0.80, 0.80, 0.90]])
    keyframes = np.int32([[0, 0, 1, 2], [-1, -1, -1, 1]])
    assert count_votes(similarity, keyframes, 3) == pytest.approx([0.1**2, 0.05**2 + 0.1**2, 0], abs=1e-6)
