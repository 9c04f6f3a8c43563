"""The instance paper's experiment: the accuracy and the search time of its five runs."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from reelfind.channels.presets import RUNS
from reelfind.errors import InputError
from reelfind.evaluation.scoring import BY_FILE, Rankings, Truth, evaluate, in_terms_of_library
from reelfind.indexing.add import AddOptions, add
from reelfind.methods.things import find
from reelfind.papers.instance.votes import TOP
from reelfind.store.snapshot import Snapshot
from reelfind.types import Request, Settings, Topic


class Outcome(NamedTuple):
    average_precision: dict[str, float]
    """For each topic, by file."""
    seconds: dict[str, float]

    @property
    def mean_precision(self) -> float:
        return fmean(self.average_precision.values())

    @property
    def mean_seconds(self) -> float:
        return fmean(self.seconds.values())


def try_method(snapshot: Snapshot, topics: Sequence[Topic], truth: Truth, request: Request) -> Outcome:
    """The first topic is searched once beforehand, so that loading models and tables is not timed."""
    find(snapshot, topics[:1], request)
    rankings, seconds = Rankings({}), {}
    for topic in topics:
        started = time.perf_counter()
        results = find(snapshot, [topic], request)
        seconds[topic.name] = time.perf_counter() - started
        rankings.hits.update(Rankings.of(results).hits)
    scores = evaluate(rankings, truth.only(seconds), by_file=True).scores
    return Outcome({name: own[BY_FILE] for name, own in scores.items()}, seconds)


def preset_library(snapshot: Snapshot, preset: str, folder: Path) -> Snapshot:
    """The same files indexed as one of the paper's runs, in a library that later calls bring up to date."""
    files = {source.path for recording in snapshot.recordings() for source in recording.sources}
    report = add(folder / preset, sorted(files), AddOptions(preset=preset))
    if report.skipped:
        raise InputError(
            f"The runs need the same footage: {report.skipped[0].file}: {report.skipped[0].reason}."
        )
    made = Snapshot(folder / preset)
    if any(source.path not in files for recording in made.recordings() for source in recording.sources):
        raise InputError(f"{folder / preset} holds other footage too. Delete it, or choose another folder.")
    return made


def study_instances(
    snapshot: Snapshot,
    topics: Sequence[Topic],
    truth: Truth,
    folder: Path,
    options: Settings,
    tell: Callable[[str], None],
) -> dict[str, Outcome]:
    """The library's default search, and `votes` for each preset, whose libraries are kept in `folder`."""
    truth = in_terms_of_library(snapshot, truth, [topic.name for topic in topics])
    topics = [topic for topic in topics if topic.name in truth.right]
    tell("Searching with the default")
    outcomes = {"default": try_method(snapshot, topics, truth, Request(top=TOP))}
    for preset in reversed(RUNS):
        tell(f"Indexing and searching as {preset}")
        library = preset_library(snapshot, preset, folder)
        outcomes[preset] = try_method(library, topics, truth, Request("votes", TOP, options=options))
    return outcomes
