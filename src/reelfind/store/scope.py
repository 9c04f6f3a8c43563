"""Which files and times the user means by paths, patterns and a range."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from pathlib import Path

from reelfind.store.paths import comparable
from reelfind.types import Scope


def pattern_filter(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Tells whether a path, or the end of it, fits one of the glob patterns."""
    tidied = [comparable(pattern).removeprefix("./").rstrip("/") for pattern in patterns]
    tidied += [f"*/{pattern}" for pattern in tidied]
    return lambda path: any(fnmatch(comparable(path), pattern) for pattern in tidied)


def path_filter(scope: Scope) -> Callable[[str], bool]:
    """Tells whether a file is one of the scope's paths, lies in one, or fits one as a pattern."""
    roots = tuple(
        comparable(str(Path(path).expanduser().resolve())).rstrip("/") + "/" for path in scope.paths
    )
    fits = pattern_filter(scope.paths)
    return lambda file: not roots or f"{comparable(file)}/".startswith(roots) or fits(file)
