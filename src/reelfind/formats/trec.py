"""TREC runs and relevance judgements, as trec_eval reads them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from reelfind.errors import InputError
from reelfind.formats.grids import lines_of, read_text
from reelfind.formats.job import Documents, Job
from reelfind.formats.names import distinct, paired_files, short_names, without_spaces
from reelfind.formats.tables import read_tables
from reelfind.formats.timing import intervals, timed_layouts
from reelfind.formats.videos import Videos
from reelfind.types import Hit

_SHOTS = timed_layouts({"shot": ("shot id", "id")}, ["shot"])
RUN, QRELS = "topic Q0 document rank score run ...", "topic 0 document relevance"


class Shot(NamedTuple):
    name: str
    start: float
    end: float


def write_run(job: Job) -> Documents:
    """Each document once, at its best hit. Scores count down to 1, because trec_eval ignores ranks."""
    files = [source.path for recording in job.snapshot.recordings() for source in recording.sources]
    if table := job.options.get("shots"):
        shots = _read_shots(Path(table), files, Videos(job.snapshot))
        documents = [_shots_of(hit, shots.get(hit.file, [])) for hit in job.hits]
    else:
        names = document_names(files)
        documents = [[names[hit.file]] for hit in job.hits]
    rankings: dict[str, list[str]] = defaultdict(list)
    for hit, own in zip(job.hits, documents, strict=True):
        rankings[hit.query] += own
    run = without_spaces(f"reelfind-{job.results.settings.get('method', 'run')}")
    lines = []
    for topic, repeating in zip(distinct(map(topic_id, rankings)), rankings.values(), strict=True):
        ranking = dict.fromkeys(repeating)
        lines += [
            f"{topic} Q0 {name} {at + 1} {len(ranking) - at} {run}\n" for at, name in enumerate(ranking)
        ]
    return {"": "".join(lines)}


def topic_id(query: str) -> str:
    """A line that begins with `#` is a comment."""
    return re.sub("^#", "_", without_spaces(query))


def document_names(files: Iterable[Path]) -> dict[Path, str]:
    return short_names(files, without_spaces)


def _read_shots(path: Path, files: list[Path], videos: Videos) -> dict[Path, list[Shot]]:
    shots: dict[str, list[Shot]] = defaultdict(list)
    for table in read_tables(path, *_SHOTS):
        for row, _, interval in intervals(path, table, videos, notes=[]):
            shots[row.path()].append(Shot(without_spaces(row.text("shot", True)), *interval))
    pairs = paired_files(map(str, files), shots)
    if not pairs:
        raise InputError(f"None of the files in {path.name}, such as {next(iter(shots))}, is in the library.")
    return {Path(file): shots[name] for file, name in pairs.items()}


def _shots_of(hit: Hit, shots: list[Shot]) -> list[str]:
    """The shot that shows the hit best, then those that share half of their time or of the hit's."""
    best = [shot for shot in shots if shot.start <= hit.at < shot.end or shot.start == hit.at]
    others = [
        shot
        for shot in shots
        if 2 * (min(shot.end, hit.end) - max(shot.start, hit.start))
        > min(shot.end - shot.start, hit.end - hit.start)
    ]
    return [shot.name for shot in best + others]


def read_run(path: Path) -> dict[str, list[str]]:
    """Each topic's documents in trec_eval's order: by score, then by id, both falling."""
    return {
        topic: sorted(scores, key=lambda document: (scores[document], document), reverse=True)
        for topic, scores in _by_topic(path, RUN, 4).items()
    }


def read_qrels(path: Path) -> dict[str, dict[str, float]]:
    return _by_topic(path, QRELS, 3)


def _by_topic(path: Path, layout: str, column: int) -> dict[str, dict[str, float]]:
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for origin, fields in spaced_rows(path, layout):
        if fields[2] in values[fields[0]]:
            raise InputError(f"{origin}: the topic {fields[0]} has the document {fields[2]} twice.")
        infinite = re.fullmatch(r"[+-]?inf(inity)?", text := fields[column], re.IGNORECASE)
        values[fields[0]][fields[2]] = float(text) if infinite else finite_number(origin, text)
    return dict(values)


def spaced_lines(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Where each line is, and its fields. Only ASCII's spaces part them, and `#` begins a comment line."""
    for number, line in enumerate(lines_of(read_text(path).replace("\0", "")), 1):
        fields = list(filter(None, map(str.strip, re.split(r"[ \t\v\f]+", line))))
        if fields and not fields[0].startswith("#"):
            yield f"{path.name}, line {number}", fields


def fits(fields: list[str], layout: str) -> bool:
    """Whether they are as many as the layout's. If it ends in `...`, there may be more."""
    count = len(layout.removesuffix(" ...").split())
    return len(fields) == count or (len(fields) > count and layout.endswith("..."))


def spaced_rows(path: Path, layout: str) -> Iterator[tuple[str, list[str]]]:
    for origin, fields in spaced_lines(path):
        if not fits(fields, layout):
            raise InputError(f"{origin}: expected `{layout.removesuffix(' ...')}`, with spaces between.")
        yield origin, fields


def finite_number(origin: str, value: object) -> float:
    try:
        if math.isfinite(number := float(str(value))):
            return number
    except ValueError:
        pass
    raise InputError(f"{origin}: {value!r} is not a number.")
