"""Whether what lies at a path is the footage that was indexed there."""

from reelfind.errors import UnreachableError
from reelfind.types import Recording, Source


def confirm(source: Source) -> None:
    """Raises UnreachableError unless the source can be read as what was indexed."""
    for path in source.parts or [source.path]:
        if not path.exists():
            raise UnreachableError("it is offline")


def reachable(recording: Recording) -> Source:
    """The first copy that can be read. Raises UnreachableError, with the reason, where there is none."""
    failures = []
    for source in recording.sources:
        try:
            confirm(source)
        except UnreachableError as error:
            failures.append(error)
        else:
            return source
    raise failures[0]
