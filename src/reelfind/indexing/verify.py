"""`verify`: find damage to a library, and mend it by indexing the affected files again."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from reelfind.channels import KEYFRAMES, channel_class
from reelfind.channels.base import PictureChannel
from reelfind.indexing.merging import rewrite
from reelfind.indexing.progress import Progress
from reelfind.store import backup, catalogue, checks
from reelfind.store.catalogue import DamagedError
from reelfind.store.segment import Segment, allow_open, checksum
from reelfind.store.snapshot import threads
from reelfind.store.writer import Writer, locked, writing
from reelfind.types import Array


@dataclass
class Verification:
    problems: list[str] = field(default_factory=list)
    """What is wrong now: after a repair, what it could not mend."""
    affected: list[Path] = field(default_factory=list)
    """The files whose index lay in damaged segments."""
    repaired: list[str] = field(default_factory=list)
    """What was wrong before the repair."""
    notes: list[str] = field(default_factory=list)
    segments: int = 0

    @property
    def whole(self) -> bool:
        return not self.problems


@dataclass
class _Examination:
    report: Verification = field(default_factory=Verification)
    catalogue_damaged: bool = False
    backup_damaged: Path | None = None
    damaged: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The names of each channel's damaged segments."""
    indexed: dict[str, Array] = field(default_factory=dict)
    """The spans in each channel's sound segments."""


def verify(
    folder: Path, repair: bool = False, progress: Callable[[Progress], None] | None = None
) -> Verification:
    """Without `repair` this only reads, and may run beside a writer."""
    found = _examine(folder)
    if found.report.whole or not repair:
        return found.report
    before, notes, lost = found.report, [], []
    if found.catalogue_damaged:
        with locked(folder):
            if backup.restore(folder):
                notes.append(
                    "The catalogue was restored from its backup. Repeat any `add` that did not finish."
                )
            else:
                lost.append(
                    "The catalogue had no backup, so the library is empty now. Add your footage again."
                )
        found = _examine(folder)
    with writing(folder) as writer:
        if found.backup_damaged:
            found.backup_damaged.unlink(missing_ok=True)
        writer.erase_derived()
        _drop_damaged(writer, found)
    if found.report.affected:
        from reelfind.indexing.add import AddOptions, add

        added = add(folder, [], AddOptions(progress=progress))
        notes += [
            f"Could not index {it.file} again: {it.reason}."
            for it in added.skipped
            if it.file in found.report.affected
        ]
        if absent := [path for path in found.report.affected if not path.exists()]:
            notes.append(
                f"Not searchable until `reelfind add` can reach them: {len(absent)} of the affected files, "
                f"such as {absent[0]}."
            )
    after = _examine(folder).report
    mended = [problem for problem in before.problems if problem not in after.problems]
    return Verification(after.problems + lost, found.report.affected, mended, notes, after.segments)


def _examine(folder: Path) -> _Examination:
    found = _Examination()
    try:
        found.backup_damaged = checks.examine_catalogue(folder)
        if found.backup_damaged:
            found.report.problems.append(f"The catalogue's backup {found.backup_damaged} is damaged.")
        with checks.reading(folder) as database:  # keeps a writer from deleting a segment before it is held
            entries, spans = checks.segment_entries(database), checks.span_paths(database)
            allow_open(len(entries))
            held = [_held(folder / catalogue.SEGMENTS / name) for name, *_ in entries]
    except DamagedError as error:
        found.catalogue_damaged = True
        found.report.problems.append(error.damage)
    else:
        _check_segments(folder, entries, held, found)
        sound = [set(found.indexed[channel].tolist()) for channel in found.damaged]
        affected = {path for span, path in spans if not all(span in it for it in sound)}
        found.report.affected = sorted(map(Path, affected))
    return found


def _held(path: Path) -> Segment | None:
    try:
        return Segment(path)
    except DamagedError:
        return None


def _sum_of(segment: Segment | None) -> str | None:
    try:
        return checksum(segment.path) if segment else None
    except OSError:
        return None


def _check_segments(
    folder: Path, entries: list[tuple[str, str, str]], held: list[Segment | None], found: _Examination
) -> None:
    spans: dict[str, list[Array]] = {channel: [np.zeros(0, np.int64)] for _, channel, _ in entries}
    sums = threads().map(_sum_of, held)
    for (name, channel, expected), segment, actual in zip(entries, held, sums, strict=True):
        if segment and actual == expected:
            spans[channel].append(segment.spans)
            continue
        path = folder / catalogue.SEGMENTS / name
        how = "does not match its checksum" if actual else "cannot be read" if path.exists() else "is missing"
        found.report.problems.append(f"The {channel} segment {path} {how}.")
        found.damaged[channel].append(name)
    found.indexed = {channel: np.concatenate(parts) for channel, parts in spans.items()}
    found.report.segments = len(entries)


def _drop_damaged(writer: Writer, found: _Examination) -> None:
    """Keyframes go last, after what describes them, so that a kill leaves no description without one."""
    writer.publish([], [name for it, names in found.damaged.items() if it != KEYFRAMES for name in names])
    if KEYFRAMES not in found.damaged:
        return
    kept = found.indexed[KEYFRAMES]
    for channel in writer.channels():
        for segment in writer.segments(channel) if issubclass(channel_class(channel), PictureChannel) else []:
            if not np.isin(segment.spans, kept).all():
                rewrite(writer, channel, [segment], kept)
    writer.publish([], found.damaged[KEYFRAMES])
