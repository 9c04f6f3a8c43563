"""What other systems' shells do to paths, and Windows leaves to the program.

There the program cannot tell what was quoted. So patterns are expanded only in a command's list of files, and
never in `--exclude`, `--in` or words.
"""

import glob
import os
import re


def expand_home(argument: str) -> str:
    at_home = os.name == "nt" and re.match(r"~($|[/\\])", argument)
    return os.path.expanduser(argument) if at_home else argument  # noqa: PTH111 (keeps the rest as typed)


def expand_patterns(paths: list[str] | None) -> list[str] | None:
    if os.name != "nt" or not paths:
        return paths
    return [match for path in paths for match in _matches(os.fspath(path))]


def _matches(path: str) -> list[str]:
    """No file on Windows has `*` or `?` in its name, but many have brackets."""
    return sorted(glob.glob(path.replace("[", "[[]"), recursive=True)) or [path]  # noqa: PTH207
