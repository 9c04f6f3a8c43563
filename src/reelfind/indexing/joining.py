"""Which files are one recording: a camera's numbered parts, or a folder of numbered frames."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median_low
from typing import TypeAlias

from reelfind.errors import MediaError, UnreachableError
from reelfind.media.film import stated_rate
from reelfind.media.kinds import FILM_SUFFIXES, PICTURE_SUFFIXES, may_hold_frames
from reelfind.media.parts import split_number
from reelfind.media.reader import probe
from reelfind.types import Source

_GOPRO = re.compile(r"G(?:OPR|([PHXS])(\d\d))(\d{4})", re.IGNORECASE)
"""The chapter comes before the recording's number: GH010042, GH020042. Older ones go GOPR0042, GP010042."""
_PART_NAME = re.compile(
    r"(G[PHXS]\d{6}|VTS_\d+_\d|(.*[^a-z])?(part|pt|chapter|cd)[ _.-]?\d+\)?)\.\w+|\d{5}\.m2?ts", re.IGNORECASE
)
"""Names that say that a file is a part. A mere number does not: cameras number separate takes too."""
_FRAME_NAME = re.compile(r"frame|seq|\.\d{4,}\.\w+$", re.IGNORECASE)
"""Likewise for a frame with its folder, as against a camera's numbered photos."""
_PHOTO_NAME = re.compile(r"_?(IMG|DSC[A-Z]?|DJI|GOPR|P)_?\d+", re.IGNORECASE)
_LEAST_FRAMES_TO_SUGGEST, _LEAST_FILM_FRAMES = 25, 3
_FILM_RATE = 24.0


_Series: TypeAlias = list[tuple[int, Path]]


def _pattern(path: Path) -> tuple[str, str, str]:
    """What the names of a series have in common."""
    before, _, after = split_number(path.stem)
    return before, after, path.suffix.lower()


def _series(files: Sequence[Path]) -> Iterator[_Series]:
    """Files of one folder whose names differ only in a number, in order of it."""
    series: dict[tuple[str, ...], _Series] = defaultdict(list)
    for path in files:
        folder, suffix = str(path)[: -len(path.name)], path.suffix.lower()
        if suffix not in PICTURE_SUFFIXES and (gopro := _GOPRO.fullmatch(path.stem)):
            series[folder, suffix, (gopro[1] or "P").upper(), gopro[3], ""].append((int(gopro[2] or 0), path))
            continue
        before, digits, after = split_number(path.stem)
        if digits:
            series[folder, suffix, before, after].append((int(digits), path))
    return (sorted(numbered) for numbered in series.values() if len(numbered) > 1)


def _parts(series: _Series) -> Iterator[Source]:
    """A missing number ends a recording: joining across it would shift every later time."""
    if series[0][1].stem.upper().startswith("VTS_") and series[0][0] == 0:
        series = series[1:]  # a DVD's menu
    for _, run in groupby(enumerate(series), lambda item: item[1][0] - item[0]):
        parts = tuple(path for _, (_, path) in run)
        if len(parts) > 1:
            yield Source(parts[0], parts)


def _steps(series: _Series) -> list[int]:
    return [b - a for (a, _), (b, _) in pairwise(series)]


def _is_film(series: _Series) -> bool:
    """A scan or a render: frames in a format that is made for them, counted one by one."""
    first = series[0][1]
    return (
        first.suffix.lower() in FILM_SUFFIXES
        and len(series) >= _LEAST_FILM_FRAMES
        and len(split_number(series[-1][1].stem)[1]) >= 2
        and median_low(_steps(series)) == 1
        and not _PHOTO_NAME.fullmatch(first.stem)
    )


def _is_stack(path: Path) -> bool:
    """Numbered files that each hold many frames are recordings, and not frames of one."""
    with suppress(MediaError, UnreachableError):
        return may_hold_frames(path) and not probe(Source(path)).still
    return False


def _film_rate(first: Path) -> tuple[float, str]:
    """With the words that say where it is from."""
    with suppress(MediaError, UnreachableError):
        if rate := stated_rate(first):
            return float(rate), f"Their header says {float(rate):.5g} frames a second."
    return (
        _FILM_RATE,
        f"They state no rate, so {_FILM_RATE:g} a second was assumed. --frame-rate sets another.",
    )


def _sequences(
    folder: Path, found: list[_Series], frame_rate: float | None, known: Sequence[Source], notes: list[str]
) -> Iterator[Source]:
    """The recordings that a folder's series of pictures make: every film, and on request the longest.

    An only one goes by the folder's name. Where there are more, they go by their first frames.
    """
    before = {_pattern(source.parts[0]): source for source in known}
    longest = max(found, key=len)
    chosen = [
        series
        for series in found
        if _pattern(series[0][1]) in before
        or _is_film(series)
        or (frame_rate and series is longest and not _is_stack(series[0][1]))
    ]
    for series in chosen:
        frames = tuple(path for _, path in series)
        old = before.get(_pattern(frames[0]))
        if not (rate := frame_rate or (old.frame_rate if old else None)):
            rate, origin = _film_rate(frames[0])
            notes.append(
                f"{frames[0].name} to {frames[-1].name} in {folder} are taken as one video. {origin}"
            )
        if len(set(_steps(series))) > 1:
            notes.append(f"The numbers of the frames in {folder} have gaps. They play without a pause.")
        by_folder = old.path == folder if old else len(chosen) == 1 and not known
        yield Source(folder if by_folder else frames[0], frames, float(rate))


def _looks_like_frames(series: _Series) -> bool:
    first = series[0][1]
    return (
        len(series) >= _LEAST_FRAMES_TO_SUGGEST
        and len(set(_steps(series))) == 1
        and bool(_FRAME_NAME.search(f"{first.parent.name}/{first.name}"))
    )


def _has_lost_parts(source: Source, named: set[Path]) -> bool:
    """Whether some of its parts are named, and the others are gone and not merely left unnamed."""
    left_out = [part for part in source.parts if part not in named]
    return 0 < len(left_out) < len(source.parts) and not any(map(os.path.exists, left_out))


def sources_of(
    files: Sequence[Path], join_parts: bool, frame_rate: float | None, known: Sequence[Source]
) -> tuple[list[Source], list[str]]:
    """The files as sources, and notes on them. What is `known` as joined stays so, and may grow."""
    firsts = {source.path for source in known}
    joined: list[Source] = []
    pictures: dict[Path, list[_Series]] = defaultdict(list)
    notes: list[str] = []
    suggestions = {}
    for series in _series(files):
        if (first := series[0][1]).suffix.lower() in PICTURE_SUFFIXES:
            pictures[first.parent].append(series)
            continue
        for source in _parts(series):
            if join_parts or source.path in firsts:
                joined.append(source)
            elif _PART_NAME.fullmatch(source.parts[1].name):
                suggestions["parts"] = (
                    f"{source.path.name} to {source.parts[-1].name} in {source.path.parent} look like "
                    "parts of one recording. To index them as one, add them with --join-parts."
                )
    owners: dict[Path, Source] = {}
    sequences: dict[Path, list[Source]] = defaultdict(list)
    named = set(files)
    for source in known:
        if source.frame_rate:
            sequences[source.parts[0].parent].append(source)
        # A recording loses parts only when asked.
        if not ((frame_rate if source.frame_rate else join_parts) and _has_lost_parts(source, named)):
            owners |= dict.fromkeys(source.parts, source)
    for folder, found in pictures.items():
        joined += (made := list(_sequences(folder, found, frame_rate, sequences[folder], notes)))
        if not (made or frame_rate) and _looks_like_frames(max(found, key=len)):
            suggestions["frames"] = (
                f"{folder} looks like numbered frames. To index them as one video, add it with --frame-rate."
            )
    for source in joined:
        before = owners.get(source.parts[0])
        if not before or set(before.parts) <= set(source.parts):
            owners |= dict.fromkeys(source.parts, source)
    sources = {source.path: source for source in (owners.get(path) or Source(path) for path in files)}
    lengths = [len(source.parts) for source in sources.values() if source.parts]
    if join_parts or (frame_rate and lengths):
        notes.append(f"Numbered files joined: {sum(lengths):,}. Recordings made of them: {len(lengths):,}.")
    return list(sources.values()), [*notes, *suggestions.values()]
