"""The annotations of two public benchmarks: THUMOS text and ActivityNet JSON."""

import os
import re
from pathlib import Path
from typing import Any

from reelfind.errors import InputError
from reelfind.formats.grids import lines_of, read_text
from reelfind.formats.labelled import Examples, expecting
from reelfind.formats.tables import beside

_ROW = re.compile(r"(\S.*?)\s+(\d+(?:\.\d*)?)\s+(\d+(?:\.\d*)?)")
_SUBSET = re.compile(r"_(val|validation|test|train)$")


def is_thumos(path: Path) -> bool:
    if path.suffix.lower() != ".txt":
        return os.path.isdir(path)  # noqa: PTH112 (never raises)
    return bool(_ROW.fullmatch(next(lines_of(read_text(path).strip()), "")[:1000].strip()))


def read_thumos(path: Path, found: Examples) -> None:
    """One class's file, `CLASS_SUBSET.txt`, or a folder of them."""
    files = [path] if path.is_file() else sorted(f for f in path.glob("[!.]*.txt") if _SUBSET.search(f.stem))
    for file in files:
        label = _SUBSET.sub("", file.stem)
        if label == "Ambiguous":
            found.notes.append(f"{file.name} was left out: its intervals are examples of nothing.")
            continue
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if row := _ROW.fullmatch(line.strip()[:1000]):
                found.add(
                    beside(file, row[1]), float(row[2]), float(row[3]), label, f"{file.name}, row {number}"
                )
            elif line.strip():
                raise InputError(f"{file.name}, row {number}: it is not a video, a start and an end.")


def read_activitynet(path: Path, document: Any, found: Examples) -> None:
    """A video's id is taken for the name of its file, without the suffix."""
    with expecting(path.name, "an ActivityNet file"):
        videos = document["database"].items()
    for video, entry in videos:
        with expecting(f"{path.name}, video {video}", "an ActivityNet entry"):
            for number, annotation in enumerate(entry["annotations"], 1):
                start, end = map(float, annotation["segment"])
                origin = f"{path.name}, video {video}, annotation {number}"
                found.add(beside(path, video), start, end, annotation["label"], origin)
