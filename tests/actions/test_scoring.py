"""The fast ways of scoring, against plain ones, in libraries that are written straight into the store."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from reelfind import Library
from reelfind.actions import activities, ridge, shortlist
from reelfind.actions.features import Linear, describe
from reelfind.actions.response import Response
from reelfind.actions.sequence import Chain, occurrences
from reelfind.actions.tables import TableSvm, score_every_window
from reelfind.actions.ticks import Ticks
from reelfind.actions.timeline import timeline_of
from reelfind.actions.windows import window_histograms
from reelfind.channels import channel_class
from reelfind.channels.motion import sketch
from reelfind.channels.motion.layout import FLOW_SIZE, WORDS
from reelfind.indexing.ledger import Ledger
from reelfind.indexing.tasks import Inspection
from reelfind.simd.lanes import LANES
from reelfind.store.segment import Piece
from reelfind.store.writer import writing
from reelfind.types import Example, Identity, MediaInfo, Scope, Source

RANDOM = np.random.default_rng(0)
KINDS = np.random.default_rng(1).uniform(40, 160, (12, FLOW_SIZE))


def motion(kinds, strength=1.0):
    """Columns for cells of these kinds of movement; kind 0 is still."""
    moving = kinds > 0
    counts = (RANDOM.integers(0, 49, len(kinds)) * moving).astype(np.uint8)
    words = (
        RANDOM.integers(0, 120, (counts.sum(), 4))
        + np.repeat(kinds, counts)[:, None] * 60
        + np.arange(4) * 1000
    )
    flow = (
        100
        + (KINDS[kinds] - 100) * np.reshape(strength, (-1, 1))
        + RANDOM.normal(0, 15, (len(kinds), FLOW_SIZE))
    )
    return {
        "trajectories": counts,
        "words": words.astype(np.uint16),
        "moving": moving.astype(np.uint8),
        "flow": flow[moving].clip(0, 255).astype(np.uint8),
    }


def keyframes(starts, end):
    columns = {
        "time": starts,
        "start": starts,
        "end": np.append(starts[1:], end),
        "crop": np.zeros((len(starts), 4)),
    }
    return columns | dict.fromkeys(["cut", "thumbnail_size"], np.zeros(len(starts), np.uint8))


def stored(folder, durations, columns_of, channels=("motion",), segments=2):
    """Spans go to the segments in turn. `columns_of(file, start, end)` gives each channel's columns."""
    with writing(folder, create=True) as writer:
        writer.database.executemany("INSERT INTO channels VALUES (?, '{}')", [(name,) for name in channels])
        ledger, pieces = Ledger(writer, {name: {} for name in channels}), []
        for file, duration in enumerate(durations):
            source, info = Source(folder / f"{file}.mp4"), MediaInfo(160, 120, duration, 25, seekable=True)
            content = ledger.admit(source, Inspection(Identity(str(file), "0:0"), info))
            for task in ledger.tasks(source, content):
                pieces.append(
                    (
                        task.views[0].span,
                        columns_of(file, task.interval.start, min(task.interval.end, duration)),
                    )
                )
        for name, index in product(channels, range(segments)):
            own = [Piece(span, columns[name]) for span, columns in pieces[index::segments]]
            writer.publish([writer.write(name, own, channel_class(name).pack)])
    return Library(folder)


@pytest.fixture(scope="module")
def scattered(tmp_path_factory):
    def columns_of(_, start, end):
        starts = np.arange(start, end, 3.0)
        return {
            "motion": motion(RANDOM.integers(0, 4, round((end - start) * 5))),
            "keyframes": keyframes(starts, end),
            "appearance": {"whole": RANDOM.integers(-127, 128, (len(starts), 384), np.int8)},
        }

    folder, channels = tmp_path_factory.mktemp("scattered") / "library", ("motion", "keyframes", "appearance")
    return stored(folder, [0.6, 101.4, 2, 50], columns_of, channels).snapshot()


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


@pytest.mark.parametrize("size", [1, 2, 3, 5])
@pytest.mark.parametrize(
    ("outputs", "channels", "tolerance"), [(5, [], 2e-3), *((it, ["appearance"], 5e-3) for it in (1, 32, 43))]
)
def test_responding_equals_describing(scattered, size, outputs, channels, tolerance):
    """Weights are rounded to 16 bits, so each further channel adds to the error."""
    random = np.random.default_rng(size)
    shapes = {"flow": (1e-3, 3 * FLOW_SIZE), "words": (1, WORDS)} | dict.fromkeys(channels, (1, 384))
    weights = {name: random.normal(0, spread, (rows, outputs)) for name, (spread, rows) in shapes.items()}
    function = Linear(
        {name: it.astype(np.float32) for name, it in weights.items()}, np.arange(outputs, dtype=np.float32)
    )
    ranges = np.array([[0, 3], [3, 20], [100, 400], [490, 510], [510, 520], [700, 770]])
    ticks = Ticks.covering(timeline_of(scattered), ranges, size)
    expected = function.of(describe(scattered, ticks.middles, size, channels))
    np.testing.assert_allclose(Response(function).at(scattered, ticks)[:, :outputs], expected, atol=tolerance)


def test_leaving_a_fold_out_equals_training_without_it(scattered):
    features = describe(scattered, np.arange(0, 600, 10), 2, [])
    groups, targets = ridge.groups_of(features), RANDOM.normal(size=(60, 2)).astype(np.float32)
    penalties, fold, rest = RANDOM.uniform(0.5, 2, 60), np.arange(20), np.arange(20, 60)
    fit = ridge.fit(groups, dict.fromkeys(groups, 1), targets, penalties, [fold])
    gram = 10 + np.mean([group.gram for group in groups.values()], axis=0)
    expected = gram[:20, rest] @ np.linalg.solve(gram[20:, rest] + np.diag(penalties[rest]), targets[rest])
    np.testing.assert_allclose(fit.held_out[fold], expected, atol=1e-3)
    _, without = ridge.blend(features, groups, [fit], np.ones((1, 2)))
    np.testing.assert_allclose(without.of(features)[fold], expected, atol=1e-3)


def test_decoding_equals_summing_over_every_path():
    chain = Chain(
        np.array([0, 3, 4, 5]),
        RANDOM.uniform(0.1, 0.7, 5),
        (1 - np.eye(3)) * [[0, 0.3, 0.7], [0.4, 0, 0.6], [0.9, 0.1, 0]],
    )
    label, moves = np.array([0, 0, 0, 1, 2]), np.diag(1 - chain.leave)
    moves[[0, 1], [1, 2]] = chain.leave[:2]
    moves[2:, [0, 3, 4]] += chain.leave[2:, None] * chain.follow
    evidence, paths = (
        RANDOM.normal(0, 2, (7, 5)).astype(np.float32),
        np.array(list(product(range(5), repeat=5))),
    )
    logs = evidence[np.arange(2, 7), paths].sum(axis=1) - np.log(3) * (paths[:, 0] < 3)
    logs += np.log(moves[paths[:, :-1], paths[:, 1:]] + 1e-300).sum(axis=1)
    expected = [
        [logsumexp(logs[at == it]) - logsumexp(logs[at != it]) for it in range(3)] for at in label[paths].T
    ]
    filled = np.pad(evidence, ((0, 0), (0, LANES - 5)), constant_values=-1e30)
    np.testing.assert_allclose(
        chain.odds(filled, np.array([0, 2, 7]), range(3)).decoded.T[2:], expected, atol=1e-3
    )


def test_more_classes_than_lanes_decode_as_few_do():
    """Labels that nothing leads to, and that have no evidence, change nothing."""
    leave, evidence = RANDOM.uniform(0.1, 0.7, 43), np.full((50, 2 * LANES), -1e30, np.float32)
    evidence[:, 39:43] = RANDOM.normal(0, 2, (50, 4))
    follow = np.zeros((15, 15))
    follow[:, 13], follow[13] = 1, np.eye(15)[14]
    many = Chain(np.append(np.arange(0, 43, 3), 43), leave, follow)
    few = Chain(np.array([0, 3, 4]), leave[39:], follow[13:, 13:])
    bounds, alone = np.array([0, 20, 50]), np.ascontiguousarray(np.roll(evidence, -39, axis=1)[:, :LANES])
    np.testing.assert_allclose(many.odds(evidence, bounds, [13]), few.odds(alone, bounds, [0]), atol=1e-3)


def test_occurrences_bridge_dips_and_stop_at_known_time_and_at_stretches():
    odds = np.array([-9, 2, 3, -2, 1, np.nan, 4, 2, -9, -9, -5, -5.5, -9], np.float32)
    found, scores = occurrences(odds, odds, np.array([0, 7, 13]), 0.0, 1)
    assert sorted(found.tolist()) == [[1, 5, 2], [6, 7, 6], [7, 8, 7], [10, 12, 10]]
    assert sorted(scores) == [-5.25, 1, 2, 4]


def test_ten_motionless_minutes_are_one_bout_and_an_empty_scene_is_none(tmp_path):
    scenes = {
        0: [(0, "empty"), (30, "animal"), (50, "empty")],
        1: [(0, "empty"), (100, "animal"), (700, "empty")],
        2: [(0, "empty")],
    }
    looks = {"empty": RANDOM.normal(0, 20, 384)}
    looks["animal"] = looks["empty"] + RANDOM.normal(0, 8, 384)

    def columns_of(file, start, end):
        starts = np.array([start, *(time for time, _ in scenes[file] if start < time < end)], float)
        shown = [max(it for it in scenes[file] if it[0] <= time)[1] for time in starts]
        whole = np.array([looks[it] + RANDOM.normal(0, 2, 384) for it in shown]).astype(np.int8)
        return {
            "motion": motion(np.zeros(round((end - start) * 5), int)),
            "keyframes": keyframes(starts, end),
            "appearance": {"whole": whole},
        }

    library = stored(tmp_path / "library", [80, 800, 900], columns_of, ("motion", "keyframes", "appearance"))
    for complete in True, False:
        results = library.detect([Example("0.mp4", 30, 50, "asleep")], complete=complete)
        matches = [(hit.file.name, hit.start, hit.end) for hit in results if hit.verdict == "match"]
        assert matches == [("1.mp4", pytest.approx(100, abs=1), pytest.approx(700, abs=1))]


def test_a_common_activity_is_found_in_scenes_that_no_example_shows(tmp_path, monkeypatch):
    """Every clip has its own scene and the same motion. Even ones also look a little like one activity."""
    random, activity = np.random.default_rng(0), activities._activities()[7]

    def columns_of(file, start, end):
        whole = random.normal(0, 20, (1, 768)) + 60 * activity * (file % 2 == 0)
        return {
            "motion": motion(np.ones(round((end - start) * 5), int)),
            "keyframes": keyframes(np.array([start], float), end),
            "meaning": {"whole": whole.astype(np.int8)},
        }

    folder = stored(tmp_path / "library", [2] * 160, columns_of, ("motion", "keyframes", "meaning")).path
    examples = [Example(f"{file}.mp4", 0, 2, "odd" if file % 2 else "even") for file in range(60)]

    def share_right():
        hits = Library(folder).detect(examples, labels="even", top=40)
        return np.mean([int(hit.file.stem) % 2 == 0 for hit in hits])

    with_activities = share_right()
    monkeypatch.setattr(activities, "_SIGNIFICANT", np.inf)
    assert with_activities >= 0.9 > 0.8 > share_right()


def test_a_shortlist_finds_what_a_full_scan_does_while_scoring_little(tmp_path, monkeypatch):
    monkeypatch.setattr(sketch, "LEAST_CELLS", 5000)
    for limit, value in ("LEAST_CELLS", 5000), ("LEAST_CELLS_FOR_ALL", 5000), ("_LEAST_LEADS", 50):
        monkeypatch.setattr(shortlist, limit, value)
    bouts = RANDOM.integers(0, len(KINDS), (3, 600))
    bouts[1, 100:115] = 1
    kinds, strengths = (
        np.repeat(bouts, 20, axis=1),
        np.repeat(RANDOM.uniform(0.5, 1, bouts.shape), 20, axis=1),
    )

    def columns_of(file, start, end):
        cells = file, slice(round(start * 5), round(end * 5))
        return {"motion": motion(kinds[cells], strengths[cells])}

    library = stored(tmp_path / "library", [2400] * 3, columns_of)
    examples = [Example("0.mp4", 4 * it, 4 * it + 4, "one") for it in np.flatnonzero(bouts[0, :150] == 1)]
    examples.append(Example("0.mp4", 0, 600, "reviewed"))
    for top, most in (20, 0.35), (None, 0.5):
        short, full = (library.detect(examples, top=top, options={"full_scan": it}) for it in (0, 1))
        assert full.details["one"]["share_scored"] == 1
        assert short.details["one"]["share_scored"] < most
        shared = {(it.file, it.start, it.end) for it in short} & {(it.file, it.start, it.end) for it in full}
        assert len(shared) >= 0.95 * len(full) and len(short) <= 1.05 * len(full)
    assert max(hit.end - hit.start for hit in short) >= 59


def test_a_shortlist_leaves_out_removed_files_and_keeps_to_its_scope(tmp_path, monkeypatch):
    monkeypatch.setattr(sketch, "LEAST_CELLS", 5000)
    monkeypatch.setattr(shortlist, "LEAST_CELLS", 1000)
    kinds = np.repeat(RANDOM.integers(0, len(KINDS), (3, 600)), 20, axis=1)

    def columns_of(file, start, end):
        return {"motion": motion(kinds[file, round(start * 5) : round(end * 5)])}

    library = stored(tmp_path / "library", [2400] * 3, columns_of)
    with writing(library.path) as writer:  # as after a removal that has yet to be merged away
        writer.database.execute("DELETE FROM files WHERE path LIKE '%1.mp4'")
    examples = [Example("0.mp4", 4 * it, 4 * it + 4, "one") for it in np.flatnonzero(kinds[0, :3000:20] == 1)]
    examples.append(Example("0.mp4", 0, 600, "reviewed"))
    hits = library.detect(examples, top=30, scope=Scope(start=1000, end=2000))
    assert hits.details["one"]["share_scored"] < 1
    assert len(hits) == 30 and {hit.file.name for hit in hits} == {"0.mp4", "2.mp4"}
    for hit in hits:
        assert 1000 <= hit.start < hit.end <= 2000
        assert kinds[int(hit.file.stem), int(hit.at * 5)] == 1
