"""What examples and judgements say of each label: where it happens, where it does not, and no more."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from reelfind.actions.timeline import Timeline, spread, timeline_of
from reelfind.errors import InputError
from reelfind.search.hits import ranked_hits
from reelfind.search.stages import Finding
from reelfind.store.snapshot import Snapshot
from reelfind.types import REVIEWED, Array, Example, Hit, Judgement, Recording, Scope

_LATE = 1.0
"""Seconds by which an example may overrun its file: annotation tools round."""


class Bout(NamedTuple):
    """An interval of a recording, in seconds and in cells."""

    recording: int
    start: float
    end: float
    first: int
    last: int
    """Exclusive."""


def cell_ranges(bouts: Iterable[Bout]) -> Array:
    return np.array([(bout.first, bout.last) for bout in bouts], np.int64).reshape(-1, 2)


def _cells(bouts: Iterable[Bout]) -> Array:
    return np.unique(spread(cell_ranges(bouts)))


@dataclass(frozen=True)
class Lesson:
    """What is known of one label. Cells are sorted; those in neither array are unknown."""

    label: str
    bouts: list[Bout]
    """Its occurrences in order; overlapping ones are joined."""
    positive: Array
    negative: Array

    @cached_property
    def known(self) -> Array:
        """The cells that a ranking leaves out."""
        return np.union1d(self.positive, self.negative)

    def known_hits(self, snapshot: Snapshot, scope: Scope) -> list[Hit]:
        """The occurrences, for `Results.known`."""
        findings = (
            Finding(b.recording, b.start, b.end, 1.0, True, (b.start + b.end) / 2) for b in self.bouts
        )
        return ranked_hits(snapshot, self.label, findings, scope, None)


class Teaching(NamedTuple):
    lessons: dict[str, Lesson]
    """For every label of the examples, asked for or not."""
    wanted: list[str]
    notes: list[str]


def _place(timeline: Timeline, recording: Recording, example: Example) -> Bout:
    length = float(timeline.spans.end[timeline.spans.of_recording(recording.id)].max(initial=0.0))
    if not 0 <= example.start <= example.end:
        raise InputError(f"{example.start:g} to {example.end:g} s is not an interval of a video.")
    if recording.info.still:
        raise InputError(f"{example.file} is a still picture, and an action needs video.")
    if example.start > length or (example.end > length + _LATE and example.label != REVIEWED):
        raise InputError(
            f"{example.start:g} to {example.end:g} s goes past the end of {example.file}, "
            f"which lasts {length:.2f} s. Times are in seconds."
        )
    end = min(example.end, length)
    cells = timeline.cells(recording.id, example.start, end)
    if not cells:
        raise InputError(
            f"The motion channel has yet to index {example.file} at {example.start:g} s. "
            "Run `reelfind add --channels motion` on it."
        )
    return Bout(recording.id, example.start, end, cells.start, cells.stop)


def _joined(bouts: Iterable[Bout]) -> list[Bout]:
    joined: list[Bout] = []
    for bout in sorted(set(bouts)):
        if joined and joined[-1].recording == bout.recording and bout.start < joined[-1].end:
            last = joined[-1]
            joined[-1] = last._replace(end=max(last.end, bout.end), last=max(last.last, bout.last))
        else:
            joined.append(bout)
    return joined


def _doubts(snapshot: Snapshot, bouts: Sequence[Bout], whole: Sequence[Bout]) -> list[str]:
    """Question `complete` where a file's labels stop long before it does, or start long after."""
    covered: dict[int, tuple[float, float]] = {}
    for bout in bouts:
        start, end = covered.get(bout.recording, (math.inf, 0.0))
        covered[bout.recording] = min(start, bout.start), max(end, bout.end)
    doubtful = [
        (file, start, end)
        for file in whole
        for start, end in [covered[file.recording]]
        if end - start < file.end / 2 and file.end - (end - start) > 60
    ]
    if not doubtful:
        return []
    file, start, end = doubtful[0]
    others = f" (likewise in {len(doubtful) - 1} more)" if len(doubtful) > 1 else ""
    return [
        f"Is --complete right? The labels of {snapshot.recording(file.recording).sources[0].path.name} cover "
        f"only {start:.0f} to {end:.0f} s of its {file.end:.0f} s{others}, and the rest was taken to hold no "
        f"occurrence. If nobody watched it, drop --complete and add a `{REVIEWED}` row for the part watched."
    ]


def resolve_examples(
    snapshot: Snapshot,
    examples: Sequence[Example],
    labels: Sequence[str],
    complete: bool,
    judgements: Iterable[Judgement] = (),
) -> Teaching:
    """A hit judged right is one more example. One judged wrong is a negative for its own label only."""
    timeline, recording_of = timeline_of(snapshot), cache(snapshot.resolve)

    def placed(example: Example) -> Bout:
        try:
            return _place(timeline, recording_of(os.fspath(example.file), example.region), example)
        except InputError as error:
            raise InputError(f"{example.origin}: {error}" if example.origin else str(error)) from error

    given: dict[str, list[Bout]] = defaultdict(list)
    for example in examples:
        reviewed = example.label.casefold() == REVIEWED
        example = replace(example, label=REVIEWED) if reviewed else example
        given[example.label].append(placed(example))
    labelled = [bout for bouts in given.values() for bout in bouts]
    given.pop(REVIEWED, None)
    if not given:
        raise InputError(
            f"There is no example to learn from. Give an interval with a label other than {REVIEWED}."
        )
    for label in labels:
        if label not in given:
            raise InputError(f"No example has the label {label!r}. The labels are {', '.join(given)}.")

    whole = []
    for recording in sorted({bout.recording for bout in labelled}) if complete else []:
        cells = timeline.rows.of_recording(recording)
        length = float(timeline.end(np.array(cells.stop - 1)))
        whole.append(Bout(recording, 0.0, length, cells.start, cells.stop))
    watched = _cells([*labelled, *whole])

    verdicts: dict[tuple[str, Bout], bool] = {}
    for judgement in judgements:
        if judgement.query in given:
            hit = Example(judgement.file, judgement.start, judgement.end, REVIEWED, judgement.region)
            try:
                verdicts[judgement.query, placed(hit)] = judgement.right
            except InputError:
                continue  # a saved judgement outlives the removal of its file
    lessons = {}
    for label, bouts in given.items():
        right, wrong = (
            [b for (of, b), it in verdicts.items() if (of, it) == (label, v)] for v in (True, False)
        )
        positive = _cells([*bouts, *right])
        negative = np.setdiff1d(np.union1d(watched, _cells(wrong)), positive, assume_unique=True)
        lessons[label] = Lesson(label, _joined([*bouts, *right]), positive, negative)
    return Teaching(lessons, list(dict.fromkeys(labels or given)), _doubts(snapshot, labelled, whole))
