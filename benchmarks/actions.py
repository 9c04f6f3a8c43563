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
from scoring import Targets

from reelfind import Library
from reelfind.actions.detector import detector_for
from reelfind.actions.examples import resolve_examples
from reelfind.actions.fused import run
from reelfind.actions.paper.detector import train_detector
from reelfind.actions.paper.intersection import intersections
from reelfind.actions.paper.merging import detections
from reelfind.actions.paper.retrieval import PaperOptions, Retrieval, searchable_windows
from reelfind.actions.scan import Search, scan, within
from reelfind.actions.shortlist import shortlisted
from reelfind.actions.tables import score_every_window
from reelfind.actions.timeline import spread, timeline_of
from reelfind.actions.windows import window_histograms
from reelfind.channels.motion.layout import CELLS_PER_SECOND
from reelfind.formats.examples import read_examples
from reelfind.search.hits import ranked_hits
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Scope

LABELS, TOP = ("standup", "falling"), 100
"""A label about as common as the paper's two, and one that is twenty times rarer."""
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


def real_motion(data, work):
    """A library of both sets, and a perturber of its files that have no examples."""
    real = Library(work / "real")
    real.add(data / "actions/room/videos", data / "actions/fights/videos", channels="motion")
    snapshot = real.snapshot()
    taught = {snapshot.resolve(it.file).id for it in examples_in(data / "actions/room/examples.csv")}
    others = sorted(
        (it for it in snapshot.recordings() if it.id not in taught), key=lambda it: it.sources[0].path
    )
    return real, Perturber(snapshot, [it.id for it in others])


def libraries(data, work, millions):
    real, perturber = real_motion(data, work)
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
    return within(found.ranges[np.argsort(found.first)], truth.peak).mean()


def default_figures(snapshot, teaching):
    """For each label: time and agreement for the top hits, and the shortlist's recall of every match."""
    detector = detector_for(snapshot, teaching, LABELS[0])

    def search(label):
        return Search(snapshot, detector, teaching.lessons[label], Scope())

    def top_hits(label):
        own = search(label)
        found, scored = run([own], TOP, in_full=False)[label]
        ranked_hits(snapshot, label, own.findings(found), Scope(), TOP)
        return found.only(slice(TOP)), scored

    def in_full(label):
        return scan([search(label)], search(label).everything(), TOP)[0]

    figures, windows = {}, len(timeline_of(snapshot))
    for label in LABELS:
        full_seconds, truth = timed(lambda label=label: in_full(label), 2)
        seconds, (found, scored) = timed(lambda label=label: top_hits(label), 7)
        positive = spread(truth.ranges[truth.score >= search(label).tuning.match])
        for_matches = shortlisted(search(label), None)[1].stretches
        figures[label] = {
            "full scan": full_seconds,
            "seconds": seconds,
            "agreement": shared_hits(found, truth.only(slice(TOP))),
            "share scored": np.diff(scored.stretches).sum() / windows,
            "positive share": len(positive) / windows,
            "recall": within(for_matches, positive).mean(),
            "scored per positive": np.diff(for_matches).sum() / len(positive),
        }
        print(f"  {label}: " + ", ".join(f"{name} {value:.3f}" for name, value in figures[label].items()))
    return figures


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
    targets = Targets()
    targets.at_least("`exhaustive` against every support vector, times as fast", by_vectors / by_table, 100)
    targets.at_most("  largest difference in score", gap, 0.001)
    for label in LABELS:
        own, large = middle[label], largest[label]
        print(f"{label}, which {own['positive share']:.1%} of the windows show:")
        targets.at_least("  top 100, against `exhaustive`, times as fast", exhaustive / own["seconds"], 10)
        targets.at_least("  share of its own full scan's hits", own["agreement"], 0.95)
        targets.at_most("  time in the largest library over that", large["seconds"] / own["seconds"], 3)
        targets.at_least("  share of the full scan's hits there", large["agreement"], 0.95)
        targets.at_least("  the shortlist's recall of the positive windows", own["recall"], 0.95)
        targets.at_most("  windows scored for each positive one", own["scored per positive"], 1.6)
    targets.at_most("Training from 100 examples, seconds", training_seconds(folders[-2], data), 2.5)
    targets.at_most("Peak memory in the largest library, GB", peak_gigabytes(folders[-1], examples), 2)
    return targets.status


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
