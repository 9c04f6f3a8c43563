"""Time `detect` on synthetic libraries: `python benchmarks/actions.py DATA [WORK] [--millions 0.13 1.3 13]`.

DATA holds actions/room and actions/fights. Their motion is indexed, and the files without examples are
perturbed into libraries of so many million windows (about 0.7 GB a million). WORK keeps them for the next
run. Each figure is printed beside its target, and the exit status is 1 if one falls short. Targets for
1.3 and 13 million windows are applied to the two largest sizes.
"""

import argparse
import shutil
import sys
import tempfile
import time
import tracemalloc
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from actions_filler import Perturber, add_filler
from filler import FILE_SECONDS

from reelfind import Library
from reelfind.actions.detector import detector_for
from reelfind.actions.examples import resolve_examples
from reelfind.actions.paper.detector import train_detector
from reelfind.actions.paper.intersection import intersections
from reelfind.actions.paper.merging import detections
from reelfind.actions.paper.retrieval import PaperOptions, Retrieval, searchable_windows
from reelfind.actions.scan import Search, scan, within
from reelfind.actions.shortlist import Prober, shortlisted
from reelfind.actions.tables import score_every_window
from reelfind.actions.timeline import spread, timeline_of
from reelfind.actions.windows import window_histograms
from reelfind.channels.motion.layout import CELLS_PER_SECOND
from reelfind.formats.examples import read_examples
from reelfind.store.hits import ranked_hits
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Scope

LABELS, TOP = ("falling", "standup"), 100
SAMPLED_WINDOWS = 4000


def timed(work, repeats=3):
    """The least time of several runs after a first one, and the result."""
    result, times = work(), []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times), result


def examples_in(table):
    return [replace(it, file=table.parent / "videos" / Path(it.file).name) for it in read_examples(table)]


def libraries(data, work, millions):
    real = Library(work / "real")
    real.add(data / "actions/room/videos", data / "actions/fights/videos", channels="motion")
    snapshot = real.snapshot()
    taught = {snapshot.resolve(it.file).id for it in examples_in(data / "actions/room/examples.csv")}
    others = sorted(
        (it for it in snapshot.recordings() if it.id not in taught), key=lambda it: it.sources[0].path
    )
    perturber = Perturber(snapshot, [it.id for it in others])
    for size in millions:
        folder, partial = work / f"{size:g}-million", work / "partial"
        if not folder.exists():
            print(f"Writing {size:g} million windows", file=sys.stderr)
            shutil.rmtree(partial, ignore_errors=True)
            shutil.copytree(real.path, partial)
            add_filler(partial, perturber, max(2, round(size * 1e6 / CELLS_PER_SECOND / FILE_SECONDS)))
            partial.rename(folder)
        yield folder


def paper_times(snapshot, lesson):
    """Seconds for `exhaustive`, for its scores alone, and by every support vector; the scores' gap."""
    detector, timeline = train_detector(snapshot, lesson), timeline_of(snapshot)

    def exhaustive():
        retrieval = Retrieval(
            snapshot, detector, searchable_windows(snapshot, lesson, Scope()), PaperOptions()
        )
        return ranked_hits(snapshot, lesson.label, detections(timeline, retrieval.exhaustive()), Scope(), TOP)

    def by_support_vectors(windows):
        histograms = window_histograms(timeline, windows)
        return detector.coefficients @ intersections(detector.support, histograms) + detector.bias

    sample = np.linspace(0, len(timeline) - 1, SAMPLED_WINDOWS).astype(int)
    slow, exact = timed(
        lambda: np.concatenate(list(threads().map(by_support_vectors, np.array_split(sample, 4)))), 1
    )
    fast, scores = timed(lambda: score_every_window(snapshot, detector.table), 1)
    return (
        timed(exhaustive, 1)[0],
        fast,
        slow * len(timeline) / len(sample),
        np.abs(scores[sample] - exact).max(),
    )


def shared_hits(found, truth):
    """The share of `truth` that a hit in `found` covers at its peak."""
    ranges = np.stack([found.first, found.last], axis=1)
    return within(ranges[np.argsort(found.first)], truth.peak).mean()


def recall_of_proposals(search, positive):
    """Of the positive windows, among the best that the sketch proposes, before context is added."""
    prober = Prober(search)
    proposed = spread(prober.candidates(prober.seconds / 5).ranges)
    proposed = proposed[np.sort(np.unique(proposed, return_index=True)[1])]
    return {
        f"recall in {times}x proposed": np.isin(positive, proposed[: int(times * len(positive))]).mean()
        for times in (1.6, 3.3)
    }


def default_figures(snapshot, teaching):
    """Means over the labels: times and agreement for the top hits, and recall when every match is wanted."""
    detector = detector_for(snapshot, teaching, LABELS[0])

    def search(label):
        return Search(snapshot, detector, teaching.lessons[label], Scope())

    def top_hits(label):
        own = search(label)
        found, scored = shortlisted(own, TOP)
        ranked_hits(snapshot, label, own.findings(found), Scope(), TOP)
        return found.only(slice(TOP)), scored

    start = time.perf_counter()
    every = scan([search(label) for label in LABELS], search(LABELS[0]).everything(), TOP)
    full_seconds, rows = time.perf_counter() - start, []
    for label, truth in zip(LABELS, every, strict=True):
        seconds, (found, scored) = timed(lambda label=label: top_hits(label))
        matches = truth.only(truth.score >= search(label).tuning.match)
        positive = spread(np.stack([matches.first, matches.last], axis=1))
        _, for_matches = shortlisted(search(label), None)
        row = {
            "seconds": seconds,
            "agreement": shared_hits(found, truth.only(slice(TOP))),
            "share scored": np.diff(scored.stretches).sum() / len(timeline_of(snapshot)),
            "positive share": len(positive) / len(timeline_of(snapshot)),
            "recall": within(for_matches.stretches, positive).mean(),
            "scored per positive": np.diff(for_matches.stretches).sum() / len(positive),
        }
        row |= recall_of_proposals(search(label), positive)
        print(f"  {label}: " + ", ".join(f"{name} {value:.3f}" for name, value in row.items()))
        rows.append(row)
    print(f"  a full scan of all labels takes {full_seconds:.2f} s")
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def training_seconds(folder, data):
    examples = examples_in(data / "actions/room/examples.csv") + examples_in(data / "actions/room/truth.csv")
    examples = [it for it in examples if it.file in {one.file for one in examples[:100]}]

    def train():
        snapshot = Snapshot(folder)
        detector_for(snapshot, resolve_examples(snapshot, examples, [], True), LABELS[0])

    print(f"  training on {len(examples)} examples")
    return timed(train, 2)[0]


def peak_gigabytes(folder, examples):
    """Allocated by a whole `detect` of every match; mapped pages are not counted."""
    tracemalloc.start()
    Library(folder).detect(examples, labels=LABELS[0], complete=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def main(data, work, millions):
    examples, figures = examples_in(data / "actions/room/examples.csv"), []
    folders = list(libraries(data, work, sorted(millions)))
    for folder in folders:
        snapshot = Snapshot(folder)
        print(
            f"{len(timeline_of(snapshot)):,} synthetic windows in {len(snapshot.segments('motion'))} segments"
        )
        figures.append(default_figures(snapshot, resolve_examples(snapshot, examples, [], True)))
    (middle, largest), snapshot = figures[-2:], Snapshot(folders[-2])
    lesson = resolve_examples(snapshot, examples, [], True).lessons[LABELS[0]]
    exhaustive, by_table, by_vectors, gap = paper_times(snapshot, lesson)
    print(f"`exhaustive` takes {exhaustive:.2f} s; every support vector {by_vectors:.0f} s, from a sample")
    rows = [
        ("`exhaustive` against every support vector, times as fast", by_vectors / by_table, ">=", 100),
        ("  largest difference in score", gap, "<=", 0.001),
        ("Default, top 100, against `exhaustive`, times as fast", exhaustive / middle["seconds"], ">=", 10),
        ("  share of its own full scan's hits", middle["agreement"], ">=", 0.95),
        (
            "Time in the largest library over that in the one before",
            largest["seconds"] / middle["seconds"],
            "<=",
            3,
        ),
        ("  share of its own full scan's hits", largest["agreement"], ">=", 0.95),
        ("Recall of the full scan's positive windows", middle["recall"], ">=", 0.95),
        ("  windows scored for each positive one", middle["scored per positive"], "<=", 1.6),
        ("Training from 100 examples, seconds", training_seconds(folders[-2], data), "<=", 2.5),
        ("Peak memory in the largest library, GB", peak_gigabytes(folders[-1], examples), "<=", 2),
    ]
    met = [value >= target if sign == ">=" else value <= target for _, value, sign, target in rows]
    for (name, value, sign, target), good in zip(rows, met, strict=True):
        print(f"{name:60}{value:10.3g}   target {sign} {target:<6g}{'' if good else 'SHORT'}")
    return 0 if all(met) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, nargs="?")
    parser.add_argument("--millions", type=float, nargs="+", default=[0.13, 1.3, 13])
    given = parser.parse_args()
    if len(given.millions) < 2:
        parser.error("--millions needs at least two sizes")
    with ExitStack() as stack:
        scratch = given.work or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sys.exit(main(given.data.resolve(), scratch.resolve(), given.millions))
