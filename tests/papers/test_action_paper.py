import shutil
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.sparse import csr_array

from reelfind import Library
from reelfind.actions.annotations import resolve_examples
from reelfind.actions.timeline import concatenated_ranges, timeline_of
from reelfind.errors import InputError
from reelfind.methods.actions import detect
from reelfind.papers.action.buckets import draw_tables, hash_tables
from reelfind.papers.action.detector import train_detector, validated_penalty
from reelfind.papers.action.intersection import intersections, kernel_matrix
from reelfind.papers.action.merging import merge_windows
from reelfind.papers.action.probing import kernel_k_means, probe_sequence, prototypes
from reelfind.papers.action.retrieval import METHODS, PaperOptions, Retrieval, searchable_windows
from reelfind.papers.action.rmmh import HashFunctions, codes_of
from reelfind.papers.action.windows import MASS, MOST_COUNT, window_histograms
from reelfind.store.snapshot import Snapshot
from reelfind.types import Request, Scope

SMALL = {"L": 4, "D": 8, "M": 8}
SHAPE = tuple(SMALL.values())


@pytest.fixture(scope="module")
def search(shaking_library, shakes):
    snapshot = shaking_library.snapshot()
    label = resolve_examples(snapshot, shakes, (), True).annotations["shake"]
    searchable = searchable_windows(snapshot, label, Scope())
    return Retrieval(snapshot, train_detector(snapshot, label), searchable, PaperOptions(**SMALL))


def histograms(search, windows):
    return window_histograms(timeline_of(search.snapshot), windows)


def plain_kernel(first, second):
    return np.array([np.minimum(row, second.toarray()).sum(axis=1, dtype=float) for row in first.toarray()])


def feature_map(windows):
    """Counts written in unary, whose inner products are the intersection kernel."""
    counts = np.rint(windows.data * MASS).astype(int)
    ones = concatenated_ranges(np.c_[windows.indices * MOST_COUNT, windows.indices * MOST_COUNT + counts])
    rows = np.append(0, np.cumsum(counts))[windows.indptr]
    return csr_array(
        (np.full(len(ones), MASS**-0.5), ones, rows), (len(rows) - 1, windows.shape[1] * MOST_COUNT)
    )


def test_the_kernel_is_the_sum_of_minima(search):
    some, others = histograms(search, np.arange(70)), histograms(search, np.arange(100, 110))
    assert intersections(some, others) == pytest.approx(plain_kernel(some, others), abs=1e-6)
    assert kernel_matrix(some) == pytest.approx(plain_kernel(some, some), abs=1e-6)


def test_look_up_scores_equal_the_kernel_sum(search):
    windows, scores = search.run("exhaustive")
    detector = search.detector
    expected = plain_kernel(histograms(search, windows), detector.support) @ detector.coefficients
    assert scores == pytest.approx(expected + detector.bias, abs=1e-4)


def test_equation_5_equals_hashing_the_explicit_normal_vector(search):
    detector, functions = search.detector, search.tables.functions
    normal = feature_map(detector.support).T @ detector.coefficients
    products = (feature_map(functions.samples) @ normal).reshape(SHAPE)
    expected = (functions.alphas * products).sum(axis=2) + functions.biases
    assert functions.detector_values(detector) == pytest.approx(expected, abs=1e-3)
    assert detector.norm == pytest.approx(np.linalg.norm(normal))


def test_stored_codes_are_the_signs_of_equation_3(search):
    functions, windows = search.tables.functions, np.arange(0, 180, 9)
    products = plain_kernel(histograms(search, windows), functions.samples).reshape(-1, *SHAPE)
    values = (products * functions.alphas).sum(axis=3) + functions.biases
    bits = search.tables.codes[windows][..., None] >> np.arange(8) & 1
    assert np.array_equal(bits[np.abs(values) > 1e-3], (values > 0)[np.abs(values) > 1e-3])
    assert functions.values(histograms(search, windows)) == pytest.approx(values, abs=1e-3)
    assert 0.3 < bits.mean() < 0.7


def test_codes_do_not_depend_on_how_many_functions_are_applied_at_once(search):
    tables = draw_tables(search.snapshot, (5, 32, 4), 0)
    expected = codes_of(tables.functions.values(histograms(search, np.arange(180))))
    assert np.bitwise_count(tables.codes ^ expected).mean() < 0.01


def test_validation_prefers_a_soft_margin_only_for_noisy_classes():
    random, positive = np.random.default_rng(0), np.arange(240) < 30
    noisy = random.normal(0, 0.3, (240, 200)) + 0.04 * positive[:, None]
    assert validated_penalty(noisy @ noisy.T, positive) < 1
    # Here the classes differ only along an axis whose scale is tiny.
    fine = np.c_[random.normal(0, 1, 240), 0.05 * positive]
    assert validated_penalty(fine @ fine.T, positive) > 1
    assert validated_penalty(fine @ fine.T, np.arange(240) < 2) == 1


def test_probes_come_in_order_of_probability():
    margins = np.random.default_rng(0).normal(size=9)
    costs = (np.arange(512)[:, None] >> np.arange(9) & 1) @ margins**2
    assert list(probe_sequence(margins)) == np.argsort(costs).tolist()


def test_prototypes_are_the_most_central_members_of_their_clusters():
    random = np.random.default_rng(0)
    points = np.repeat(np.eye(3), 10, axis=0) + random.uniform(0, 0.05, (30, 3))
    gram = np.minimum(points[:, None], points).sum(axis=2)
    assert len(set(zip(kernel_k_means(gram, 3, 0), np.arange(30) // 10, strict=True))) == 3
    central = [first + gram[first : first + 10, first : first + 10].sum(1).argmax() for first in (0, 10, 20)]
    assert sorted(prototypes(gram, 3, 0)) == central
    assert len(prototypes(np.ones((4, 4)), 25, 0)) == 1


def test_windows_merge_only_above_half_overlap_and_sum_their_scores():
    first = np.array([0, 2, 3, 6, 20])
    unions, sums, best = merge_windows(np.c_[first, first + 6], np.array([1.0, 3, 2, 4, 5]))
    assert (unions.tolist(), sums.tolist(), best.tolist()) == (
        [[0, 9], [6, 12], [20, 26]],
        [6, 4, 5],
        [1, 3, 4],
    )


def test_hamming_scores_the_nearest_share(search):
    everything = search.run("exhaustive")
    some = replace(search, options=PaperOptions(**SMALL, share=0.2)).run("hamming")
    chosen, apart = (
        np.isin(everything.windows, some.windows),
        search.hamming_distances(everything.windows).sum(1),
    )
    assert chosen.mean() == pytest.approx(0.2, abs=0.01)
    assert apart[chosen].max() <= apart[~chosen].min()
    assert some.scores == pytest.approx(everything.scores[chosen], abs=1e-5)
    assert len(some.positive) > 0.8 * len(some.windows)


def test_probe_scores_the_windows_in_the_probed_buckets(search):
    options = PaperOptions(**SMALL, K=2, P=3)
    functions, detector = search.tables.functions, search.detector
    expected = np.zeros(len(search.searchable), bool)
    for values in functions.values(detector.positives[prototypes(detector.positive_kernel, 2, 0)]):
        for table, code in enumerate(codes_of(values)):
            for flips in islice(probe_sequence(values[table] / functions.norms[table]), 3):
                expected |= search.tables.codes[:, table] == code ^ flips
    found = replace(search, options=options).run("probe").windows
    assert found.tolist() == np.flatnonzero(expected & search.searchable).tolist()
    assert 0 < len(found) < search.searchable.sum()


def test_expansion_adds_only_neighbours_of_positives_that_pass_equation_6(search, monkeypatch):
    everything = search.run("exhaustive")
    start = everything.scores == everything.scores.max()
    monkeypatch.setattr(Retrieval, "probed", lambda _: everything.windows[start])
    passing = everything.windows[search.estimates(everything.windows) > 0]
    expected = set(everything.windows[start])
    for _ in range(2):
        positive = expected & set(everything.positive)
        expected |= {w for w in passing for p in positive if abs(w - p) < 6 and w // 60 == p // 60}
    assert search.run("probe-expand").windows.tolist() == sorted(expected)
    assert 10 < len(expected) < len(everything.positive)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_action_and_reports_its_share(shaking_library, shakes, method):
    found = shaking_library.detect(shakes, complete=True, method=method, options=SMALL | {"share": "0.5"})
    best = {hit.file.name: (hit.start, hit.end) for hit in found[:2] if hit.verdict == "match"}
    assert best == {"first.mp4": pytest.approx((4, 8), abs=1), "second.mp4": pytest.approx((1, 4), abs=1)}
    assert all(hit.file.name != "taught.mp4" for hit in found)
    assert [hit.score for hit in found] == sorted((hit.score for hit in found), reverse=True)
    assert (found.details["shake"]["share_scored"] == 1) == (method == "exhaustive")


def test_scope_and_known_time_are_left_out_without_negatives(shaking_library, shakes):
    request = Request("exhaustive", 50, Scope(("taught.mp4", "first.mp4"), 3, 12))
    found = detect(shaking_library.snapshot(), shakes[:1], (), False, request)
    assert {hit.file.name for hit in found} == {"taught.mp4", "first.mp4"}
    assert min(hit.start for hit in found if hit.file.name == "taught.mp4") >= 5
    assert min(hit.start for hit in found) >= 3


def test_tables_are_stored_extended_and_drawn_again_when_doubled(shaking_footage, tmp_path, monkeypatch):
    hashed, original = [], HashFunctions.hash_windows
    monkeypatch.setattr(
        HashFunctions, "hash_windows", lambda *given: hashed.append(len(given[2])) or original(*given)
    )

    def tables_with(name):
        Library(tmp_path).add(shaking_footage / name, channels="motion", jobs=1)
        return hash_tables(Snapshot(tmp_path), SHAPE, 0)

    first, doubled, extended = map(tables_with, ("first.mp4", "second.mp4", "taught.mp4"))
    stored = hash_tables(snapshot := Snapshot(tmp_path), SHAPE, 0)
    assert hashed == [60, 120, 60]
    assert not np.array_equal(doubled.functions.alphas, first.functions.alphas)
    assert np.array_equal(extended.functions.alphas, doubled.functions.alphas)
    assert np.array_equal(stored.codes, original(stored.functions, timeline_of(snapshot), np.arange(180)))


def test_damaged_or_unwritable_tables_do_not_stop_a_search(search, shaking_library, tmp_path):
    expected = search.tables.codes
    shutil.copytree(shaking_library.path, tmp_path / "copy")
    snapshot = Snapshot(tmp_path / "copy")
    for stored in snapshot.derived.glob("*.tables"):
        stored.write_bytes(stored.read_bytes()[:5000])
    assert np.array_equal(hash_tables(snapshot, SHAPE, 0).codes, expected)
    snapshot = Snapshot(tmp_path / "copy")
    snapshot.derived = stored / "not a folder"
    assert np.array_equal(hash_tables(snapshot, SHAPE, 0).codes, expected)


def test_tables_with_one_bit_flipped_are_made_again(search, shaking_library, tmp_path):
    expected = search.tables.codes
    shutil.copytree(shaking_library.path, tmp_path / "copy")
    (path,) = (tmp_path / "copy/derived").glob("rmmh-L{}-D{}-M{}-seed0.tables".format(*SHAPE))
    whole = path.read_bytes()
    for place in 6, whole.index(b"codes"), whole.index(b"U32"), len(whole) // 2, len(whole) - 100:
        path.unlink()
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        assert np.array_equal(hash_tables(Snapshot(tmp_path / "copy"), SHAPE, 0).codes, expected)
        assert path.read_bytes() == whole


@pytest.mark.parametrize("wrong", [{"D": 33}, {"M": 1}, {"share": 0}, {"C": float("nan")}, {"seed": -1}])
def test_wrong_options_are_named(wrong):
    with pytest.raises(InputError, match=f"^{next(iter(wrong))} must"):
        PaperOptions(**wrong)
