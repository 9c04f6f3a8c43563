"""The default method for things, with all of a library's picture channels or with one alone."""

from dataclasses import dataclass

from reelfind.errors import LibraryError, MediaError, UnreachableError
from reelfind.objects.appearances import appearances
from reelfind.objects.feedback import judged_keyframes
from reelfind.objects.query import CHANNELS, Query
from reelfind.objects.ranking import Ranker
from reelfind.store.hits import ranked_hits
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Hit, Request, Settings, Topic, parse_options


@dataclass(frozen=True)
class _NoOptions:
    pass


class Fused:
    def __init__(self, snapshot: Snapshot, request: Request) -> None:
        self._snapshot, self._request = snapshot, request
        self.settings: Settings = vars(parse_options(_NoOptions, request.options))
        if request.method in CHANNELS:
            snapshot.require(request.method)
        self.channels = [it for it in CHANNELS if snapshot.segments(it) and request.method in (it, "fused")]
        if not self.channels:
            raise LibraryError(
                "The library has no footage indexed for finding things. "
                f"Run `reelfind add --channels {','.join(CHANNELS)}` on your files."
            )

    def find(self, topic: Topic, notes: list[str]) -> list[Hit]:
        snapshot, request = self._snapshot, self._request
        table, query = keyframe_table(snapshot), Query.of(snapshot, topic, self.channels)
        if topic.text and query.text is None:
            notes.append(f"The words of {topic.name!r} were not used: that takes the meaning channel.")
        judged = judged_keyframes(snapshot, [it for it in request.judgements if it.query == topic.name])
        ranker = Ranker(snapshot, query, table.within(snapshot, request.scope), judged)
        findings = appearances(table, ranker.rank(2 * (request.top or 0)))
        hits = ranked_hits(snapshot, topic.name, findings, request.scope, request.top)
        return self._exact(query, hits, notes) if request.exact else hits

    def _exact(self, query: Query, hits: list[Hit], notes: list[str]) -> list[Hit]:
        from reelfind.objects.watch import Watcher

        watcher = Watcher(self._snapshot, query)

        def refined(hit: Hit) -> Hit:
            try:
                return watcher.exact(hit, self._request.scope) if hit.verdict == "match" else hit
            except (UnreachableError, MediaError):
                notes.append(f"{hit.file} cannot be read now, so its times come from the index alone.")
                return hit

        return list(threads().map(refined, hits))
