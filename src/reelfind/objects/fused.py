"""The default method for things, with all of a library's picture channels or with one alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from reelfind.errors import LibraryError, MediaError, UnreachableError
from reelfind.objects.appearances import appearances
from reelfind.objects.feedback import judged_keyframes
from reelfind.objects.query import CHANNELS, Query
from reelfind.objects.ranking import Ranker
from reelfind.search.hits import ranked_hits, ties_by_path
from reelfind.search.stages import Finding
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Hit, Interval, Request, Settings, Topic, parse_options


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
        if request.exact:
            findings = self._exact(query, ties_by_path(snapshot, findings), notes)
        return ranked_hits(snapshot, topic.name, findings, request.scope, request.top)

    def _exact(self, query: Query, findings: Iterator[Finding], notes: list[str]) -> Iterator[Finding]:
        """As many as are wanted, of those that still lie in the scope once their ends are exact."""
        from reelfind.objects.edges import exact
        from reelfind.objects.spotting import Spotter
        from reelfind.objects.viewing import Viewing

        snapshot, scope, top = self._snapshot, self._request.scope, self._request.top
        spotter, table = Spotter(snapshot, query), keyframe_table(snapshot)

        def refined(finding: Finding) -> Finding:
            if not finding.match:
                return finding
            recording = snapshot.recording(finding.recording)
            try:
                return exact(Viewing(spotter, recording, finding.at), table, finding)
            except (UnreachableError, MediaError):
                file = recording.sources[0].path
                notes.append(f"{file} cannot be read now, so its times come from the index alone.")
                return finding

        kept: list[Finding] = []
        while batch := list(islice(findings, top and top - len(kept))):
            kept += [it for it in threads().map(refined, batch) if Interval(it.start, it.end).within(scope)]
        return iter(kept)
