"""Which of a library's files is meant by a name, a stem, or a path from another computer."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from reelfind.errors import InputError
from reelfind.store.paths import folded, folded_name


class _File(NamedTuple):
    path: str
    size: int | None
    """None where it is not known, and for parts."""
    recordings: list[int]


class Names:
    def __init__(self, rows: Iterable[tuple[str, int | None, int]]) -> None:
        """From each file's path and size, once for each of its recordings."""
        files: dict[str, _File] = {}
        for path, size, recording in rows:
            files.setdefault(path, _File(path, size, [])).recordings.append(recording)
        self._by_name: dict[str, list[_File]] = defaultdict(list)
        for file in files.values():
            name = folded_name(file.path)
            for key in {name, name.rpartition(".")[0] or name}:
                self._by_name[key].append(file)

    def recordings(self, given: str) -> list[int]:
        """Those of the file of that name whose folders agree furthest with the ones given."""
        name, *folders = folded(given).split("/")[::-1]
        namesakes = [file for file in self._by_name.get(name, []) if _may_be(given, file)]
        if not namesakes:
            raise InputError(f"{given} is not in the library. Add it first.")
        agreement = [shared_folders(folders, folded(file.path).split("/")[-2::-1]) for file in namesakes]
        most = max(agreement)
        first, *others = (file for file, count in zip(namesakes, agreement, strict=True) if count == most)
        for other in others:
            if other.recordings != first.recordings:
                raise InputError(f"{given} could be {first.path} or {other.path}. Give its folder too.")
        return first.recordings


def _may_be(given: str, file: _File) -> bool:
    """A file that is there and has another size is other footage, as cameras repeat their names."""
    with suppress(OSError, ValueError):
        if os.path.isabs(given) and os.path.isfile(given):  # noqa: PTH113, PTH117
            return file.size in (None, os.path.getsize(given))  # noqa: PTH202
    return True


def shared_folders(one: Iterable[str], other: Iterable[str]) -> int:
    """How many folders agree, from the innermost, before the first that differs."""
    return [*(a.casefold() == b.casefold() for a, b in zip(one, other, strict=False)), False].index(False)
