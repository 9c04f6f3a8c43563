"""Run a method, and gather what it decides into results."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from reelfind.search.hits import LEAST_HITS, ranked_hits
from reelfind.search.searched import require_footage, unsearched_note
from reelfind.search.stages import Method, Queries
from reelfind.store.snapshot import Snapshot
from reelfind.types import Hit, Kind, Request, Results, Topic

Search = Callable[[Snapshot, Sequence[Topic], Request], Results]


def run_search(
    snapshot: Snapshot,
    kind: Kind,
    method: Method[Queries, Any, Any],
    queries: Queries,
    request: Request,
    least: int = LEAST_HITS,
) -> Results:
    require_footage(snapshot, kind, request.scope)
    results = Results(kind=kind)
    results.scope = request.scope
    results.settings = {"method": request.method, "channels": list(method.channels), **method.settings}
    results.notes = unsearched_note(snapshot, method.channels, request.scope)
    top = request.top or method.top
    for outcome in method.outcomes(queries):
        results += ranked_hits(snapshot, outcome.query, outcome.findings, request.scope, top, least)
        results.queries.append(outcome.query)
        results.notes += outcome.notes
        results.details[outcome.query] = dict(outcome.details)
    results.notes = list(dict.fromkeys(results.notes))
    return results


def gathered(parts: Sequence[Results], hits: Iterable[Hit]) -> Results:
    """These hits, with the notes and details of all the searches that led to them."""
    results = parts[0].with_hits(hits)
    results.notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    results.details = {name: details for part in parts for name, details in part.details.items()}
    channels = (name for part in parts for name in part.settings["channels"])
    results.settings["channels"] = list(dict.fromkeys(channels))
    return results
