"""`detect`: choose the method, and teach it from the examples."""

from collections.abc import Iterable, Iterator, Sequence
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

from reelfind.actions.examples import Teaching, resolve_examples
from reelfind.errors import InputError
from reelfind.search.hits import ranked_hits
from reelfind.search.searched import unsearched_note
from reelfind.search.stages import Finding
from reelfind.store.snapshot import Snapshot
from reelfind.types import Example, Request, Results, Settings

# Imported on first use.
METHODS = {
    "fused": "fused:Fused",
    "exhaustive": "paper:Paper",
    "hamming": "paper:Paper",
    "probe": "paper:Paper",
    "probe-expand": "paper:Paper",
}


class Outcome(NamedTuple):
    """Of one label."""

    findings: Iterable[Finding]
    notes: list[str]
    details: dict[str, Any]


class Method(Protocol):
    """Made from a snapshot and a request."""

    settings: Settings

    def detect(self, teaching: Teaching) -> Iterator[Outcome]:
        """One for each wanted label, in order."""


def detect(
    snapshot: Snapshot, examples: Sequence[Example], labels: Sequence[str], complete: bool, request: Request
) -> Results:
    if request.method not in METHODS:
        raise InputError(
            f"There is no method {request.method!r} for actions. The methods are {', '.join(METHODS)}."
        )
    method: Method = resolve_name(f"reelfind.actions.{METHODS[request.method]}")(snapshot, request)
    teaching = resolve_examples(snapshot, examples, labels, complete, request.judgements)
    results = Results(kind="actions")
    results.queries, results.scope = teaching.wanted, request.scope
    results.settings = {"method": request.method, **method.settings}
    results.notes = teaching.notes + unsearched_note(snapshot, ["motion"], request.scope)
    for label, outcome in zip(teaching.wanted, method.detect(teaching), strict=True):
        results += ranked_hits(snapshot, label, outcome.findings, request.scope, request.top)
        results.known += teaching.lessons[label].known_hits(snapshot, request.scope)
        results.notes += outcome.notes
        results.details[label] = outcome.details
    return results
