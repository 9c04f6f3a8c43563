"""`find`: choose the method, and run it for each topic."""

import time
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Protocol

from reelfind.errors import InputError
from reelfind.search.searched import unsearched_note
from reelfind.store.cores import one_blas_thread
from reelfind.store.snapshot import Snapshot
from reelfind.types import Hit, Request, Results, Settings, Topic

# Imported on first use.
METHODS = {
    "fused": "fused:Fused",
    "keypoints": "fused:Fused",
    "appearance": "fused:Fused",
    "meaning": "fused:Fused",
    "votes": "by_votes:Votes",
    "votes-exact": "by_votes:Votes",
}


class Method(Protocol):
    """Made from a snapshot and a request."""

    channels: list[str]
    """Those that it searches."""
    settings: Settings

    def find(self, topic: Topic, notes: list[str]) -> list[Hit]:
        """It adds to the notes whatever the user should know."""


def find(snapshot: Snapshot, topics: Sequence[Topic], request: Request) -> Results:
    if request.method not in METHODS:
        raise InputError(f"There is no method {request.method!r} for things. They are {', '.join(METHODS)}.")
    method: Method = resolve_name(f"reelfind.objects.{METHODS[request.method]}")(snapshot, request)
    results = Results(kind="things")
    results.queries, results.scope = [topic.name for topic in topics], request.scope
    results.settings = {
        "method": request.method,
        "exact": request.exact,
        "channels": method.channels,
        **method.settings,
    }
    results.notes += unsearched_note(snapshot, method.channels, request.scope)
    for topic in topics:
        began = time.perf_counter()
        with one_blas_thread():
            results += method.find(topic, results.notes)
        results.details[topic.name] = {"seconds": time.perf_counter() - began}
    results.notes = list(dict.fromkeys(results.notes))
    return results
