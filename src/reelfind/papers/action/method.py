"""The action paper's searches as stages. Each is a generator, so that one label is in memory at a time."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, TypeAlias

from reelfind.actions.annotations import Annotations, Supervision
from reelfind.actions.timeline import timeline_of
from reelfind.papers.action.detector import train_detector
from reelfind.papers.action.merging import Scored, detections
from reelfind.papers.action.retrieval import PaperOptions, Retrieval, searchable_windows
from reelfind.search.stages import Method, Outcome
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Request, parse_options

Labels: TypeAlias = Sequence[Annotations]


class Candidates(NamedTuple):
    search: Retrieval
    windows: Array
    started: float


Verified: TypeAlias = Iterator[tuple[Candidates, Scored]]


@dataclass(frozen=True)
class _Stages:
    snapshot: Snapshot
    request: Request
    options: PaperOptions

    def retrieve(self, queries: Labels) -> Iterator[Candidates]:
        """Every window, or those that the hash tables choose."""
        for label in queries:
            started = time.perf_counter()
            searchable = searchable_windows(self.snapshot, label, self.request.scope)
            detector = train_detector(self.snapshot, label, self.options.C)
            search = Retrieval(self.snapshot, detector, searchable, self.options)
            yield Candidates(search, search.candidates(self.request.method), started)

    def verify(self, queries: Labels, proposals: Mapping[str, Iterator[Candidates]]) -> Verified:
        """The SVM's exact score for each."""
        return ((own, own.search.verify(self.request.method, own.windows)) for own in proposals["motion"])

    def decide(self, queries: Labels, evidence: Verified) -> Iterator[Outcome]:
        """Positive windows that overlap are one match."""
        for label, (candidates, scored) in zip(queries, evidence, strict=True):
            count, total = len(scored.windows), int(candidates.search.searchable.sum())
            share = count / max(total, 1)
            notes = [f"{label.label}: scored {count:,} of {total:,} windows ({share:.1%})."]
            if total and not count:
                notes.append(
                    f"{label.label}: the probed buckets hold no window to search, as is common in a small "
                    "library. Use fewer bits (--option D=8) or more probes (--option P=200)."
                )
            seconds = time.perf_counter() - candidates.started
            yield Outcome(
                label.label,
                detections(timeline_of(self.snapshot), scored),
                notes,
                {"seconds": seconds, "windows": total, "share_scored": share},
            )


def paper(
    snapshot: Snapshot, supervision: Supervision, request: Request
) -> tuple[Method[Labels, Iterator[Candidates], Verified], Labels]:
    options = parse_options(PaperOptions, request.options)
    stages = _Stages(snapshot, request, options)
    labels = [supervision.annotations[label] for label in supervision.wanted]
    return Method(["motion"], {"motion": stages}, stages, stages, asdict(options)), labels
