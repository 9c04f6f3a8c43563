"""Run a method, and gather what it decides into results."""

from typing import Any

from reelfind.search.hits import LEAST_HITS, ranked_hits
from reelfind.search.searched import require_footage, unsearched_note
from reelfind.search.stages import Method, Queries
from reelfind.store.snapshot import Snapshot
from reelfind.types import Kind, Request, Results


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
