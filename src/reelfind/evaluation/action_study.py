"""The action paper's experiment: what each search finds, against the share of the windows that it scores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product, takewhile
from typing import NamedTuple

import numpy as np

from reelfind.actions.annotations import resolve_examples
from reelfind.actions.timeline import timeline_of
from reelfind.errors import InputError
from reelfind.evaluation.metrics import Occurrence, average_precision, interval_gains, overlap_rule
from reelfind.evaluation.scoring import Truth, in_terms_of_library
from reelfind.methods.actions import detect
from reelfind.papers.action.buckets import draw_tables
from reelfind.papers.action.detector import train_detector
from reelfind.papers.action.merging import Scored, detections
from reelfind.papers.action.retrieval import PaperOptions, Retrieval, searchable_windows
from reelfind.search.hits import ranked_hits
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Example, Hit, Request, Scope, Settings, parse_options

SEEDS = 5
_PROTOTYPES, _PROBES = (5, 15, 25), (5, 10, 20, 30)
_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
DEFAULT, EXHAUSTIVE = "default", "exhaustive"


class Trial(NamedTuple):
    label: str
    curve: str
    setting: float
    """What changes along the curve: P, or the share asked for."""
    seed: int
    share: float
    recall: float
    """Of exhaustive search's positive windows; 1 for the default, which scores every window."""
    average_precision: float
    """Of the matches, by the paper's overlap rule."""


@dataclass
class ActionStudy:
    trials: list[Trial] = field(default_factory=list)
    distances: dict[str, Array] = field(default_factory=dict)
    """[2, D + 1] for each label: how many positive windows, and how many others, lie at each Hamming
    distance from the detector, summed over tables and seeds."""


def _settings(options: PaperOptions) -> Iterator[tuple[str, str, float, PaperOptions]]:
    for share in _SHARES:
        yield "hamming", "hamming", share, replace(options, share=share)
    for method, count, probes in product(("probe", "probe-expand"), _PROTOTYPES, _PROBES):
        yield method, f"{method} K={count}", probes, replace(options, K=count, P=probes)


def _matches(hits: Iterable[Hit]) -> list[Occurrence]:
    return [Occurrence.of(hit) for hit in hits if hit.verdict == "match"]


def study_actions(
    snapshot: Snapshot,
    examples: Sequence[Example],
    complete: bool,
    truth: Truth,
    settings: Settings,
    tell: Callable[[str], None],
) -> ActionStudy:
    """For the labels that both the examples and the truth have."""
    if not truth.timed:
        raise InputError("The truth of actions needs a start and an end for each occurrence.")
    options = parse_options(PaperOptions, settings)
    annotations = resolve_examples(snapshot, examples, (), complete).annotations
    truth = in_terms_of_library(snapshot, truth, annotations)
    tell("Searching with the default")
    default = detect(snapshot, examples, list(truth.right), complete, Request())
    study, subjects = ActionStudy(), []
    for label in truth.right:
        tell(f"Searching for {label} exhaustively")
        detector = train_detector(snapshot, annotations[label], options.C)
        search = Retrieval(
            snapshot, detector, searchable_windows(snapshot, annotations[label], Scope()), options
        )
        subject = _Subject(label, truth, search, search.run(EXHAUSTIVE))
        study.trials.append(subject.trial(EXHAUSTIVE, 0, 0, subject.everything))
        matches = _matches(hit for hit in default if hit.query == label)
        study.trials.append(Trial(label, DEFAULT, 0, 0, 1.0, 1.0, subject.precision(matches)))
        subjects.append(subject)
    for seed in range(options.seed, options.seed + SEEDS):
        tell(f"Hashing and searching with seed {seed}")
        tables = draw_tables(snapshot, options.hash_shape, seed)
        for subject in subjects:
            search = replace(subject.search, drawn=tables, options=replace(options, seed=seed))
            study.distances[subject.label] = study.distances.get(subject.label, 0) + subject.distances(search)
            for method, curve, setting, varied in _settings(search.options):
                scored = replace(search, options=varied).run(method)
                study.trials.append(subject.trial(curve, setting, seed, scored))
    return study


@dataclass
class _Subject:
    """One label's detector, and what its exhaustive search found."""

    label: str
    truth: Truth
    search: Retrieval
    everything: Scored

    def precision(self, ranking: list[Occurrence]) -> float:
        right, ambiguous = self.truth.right[self.label], self.truth.ignored.get(self.label, [])
        return average_precision(interval_gains(ranking, right, overlap_rule, ambiguous), len(right))

    def trial(self, curve: str, setting: float, seed: int, scored: Scored) -> Trial:
        snapshot = self.search.snapshot
        matches = takewhile(lambda finding: finding.match, detections(timeline_of(snapshot), scored))
        precision = self.precision(_matches(ranked_hits(snapshot, self.label, matches, Scope(), None)))
        share = len(scored.windows) / max(len(self.everything.windows), 1)
        recall = len(scored.positive) / max(len(self.everything.positive), 1)
        return Trial(self.label, curve, setting, seed, share, recall, precision)

    def distances(self, search: Retrieval) -> Array:
        apart, positive = search.hamming_distances(self.everything.windows), self.everything.scores > 0
        bins = search.options.D + 1
        return np.array([np.bincount(apart[own].ravel(), minlength=bins) for own in (positive, ~positive)])
