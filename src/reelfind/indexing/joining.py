"""Which files are one recording: a camera's numbered parts, or a folder of numbered frames."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path

from reelfind.media.parts import split_number
from reelfind.media.pictures import SUFFIXES as PICTURE_SUFFIXES
from reelfind.types import Source

_GOPRO = re.compile(r"G(?:OPR|([PHXS])(\d\d))(\d{4})", re.IGNORECASE)
"""The chapter comes before the recording's number: GH010042, GH020042. Older ones go GOPR0042, GP010042."""
_PART_NAME = re.compile(
    r"(G[PHXS]\d{6}|VTS_\d+_\d|(.*[^a-z])?(part|pt|chapter|cd)[ _.-]?\d+\)?)\.\w+|\d{5}\.m2?ts", re.IGNORECASE
)
"""Names that say that a file is a part. A mere number does not: cameras number separate takes too."""
_FRAME_NAME = re.compile(r"frame|seq|\.\d{4,}\.\w+$|\.(dpx|exr)$", re.IGNORECASE)
"""Likewise for a frame with its folder, as against a camera's numbered photos."""
_LEAST_FRAMES_TO_SUGGEST = 25


def _series(files: Sequence[Path]) -> Iterator[list[tuple[int, Path]]]:
    """Files of one folder whose names differ only in a number, in order of it."""
    series: dict[tuple[str, ...], list[tuple[int, Path]]] = defaultdict(list)
    for path in files:
        folder, suffix = str(path)[: -len(path.name)], path.suffix.lower()
        if suffix not in PICTURE_SUFFIXES and (gopro := _GOPRO.fullmatch(path.stem)):
            series[folder, suffix, (gopro[1] or "P").upper(), gopro[3], ""].append((int(gopro[2] or 0), path))
            continue
        before, digits, after = split_number(path.stem)
        if digits:
            series[folder, suffix, before, after].append((int(digits), path))
    return (sorted(numbered) for numbered in series.values() if len(numbered) > 1)


def _parts(series: list[tuple[int, Path]]) -> Iterator[Source]:
    """A missing number ends a recording: joining across it would shift every later time."""
    if series[0][1].stem.upper().startswith("VTS_") and series[0][0] == 0:
        series = series[1:]  # a DVD's menu
    for _, run in groupby(enumerate(series), lambda item: item[1][0] - item[0]):
        parts = tuple(path for _, (_, path) in run)
        if len(parts) > 1:
            yield Source(parts[0], parts)


def sources_of(
    files: Sequence[Path], join_parts: bool, frame_rate: float | None, known: Sequence[Source]
) -> tuple[list[Source], list[str]]:
    """The files as sources, and notes on them. What is `known` as joined stays so, and may grow."""
    owners = {part: source for source in known for part in source.parts}
    rates = {source.path: source.frame_rate for source in known}
    joined: list[Source] = []
    frames: dict[Path, list[tuple[int, Path]]] = {}
    notes, suggestions = [], {}
    for series in _series(files):
        first = series[0][1]
        if first.suffix.lower() in PICTURE_SUFFIXES:
            frames[first.parent] = max(frames.get(first.parent, []), series, key=len)
            continue
        for source in _parts(series):
            if join_parts or source.path in rates:
                joined.append(source)
            elif _PART_NAME.fullmatch(source.parts[1].name):
                suggestions["parts"] = (
                    f"{source.path.name} to {source.parts[-1].name} in {source.path.parent} look like "
                    "parts of one recording. To index them as one, add them with --join-parts."
                )
    for folder, series in frames.items():
        even = len({b - a for (a, _), (b, _) in pairwise(series)}) == 1
        if rate := frame_rate or rates.get(folder):
            joined.append(Source(folder, tuple(path for _, path in series), float(rate)))
            if not even:
                notes.append(f"The numbers of the frames in {folder} have gaps. They play without a pause.")
        elif (
            even
            and len(series) >= _LEAST_FRAMES_TO_SUGGEST
            and _FRAME_NAME.search(f"{folder.name}/{series[0][1].name}")
        ):
            suggestions["frames"] = (
                f"{folder} looks like numbered frames. To index them as one video, add it with --frame-rate."
            )
    for source in joined:
        before = owners.get(source.parts[0])
        left_out = set(before.parts) - set(source.parts) if before else set()
        # A recording loses parts only when asked, and only those that are gone, not merely left unnamed.
        asked = frame_rate if source.frame_rate else join_parts
        if not left_out or (asked and not any(part.exists() for part in left_out)):
            owners |= dict.fromkeys(source.parts, source)
    sources = {source.path: source for source in (owners.get(path) or Source(path) for path in files)}
    if join_parts or frame_rate:
        lengths = [len(source.parts) for source in sources.values() if source.parts]
        notes.append(f"Numbered files joined: {sum(lengths):,}. Recordings made of them: {len(lengths):,}.")
    return list(sources.values()), [*notes, *suggestions.values()]
