"""The decide stage: fuse the evidence into log odds, and join the keyframes into findings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from reelfind.errors import MediaError, UnreachableError
from reelfind.objects import fusion
from reelfind.objects.appearances import ScoredKeyframes, appearances
from reelfind.objects.query import Query
from reelfind.objects.retrieval import Matcher
from reelfind.objects.verification import Candidates
from reelfind.search.hits import ties_by_path
from reelfind.search.stages import Finding, Outcome
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Interval, Request


def score(candidates: Candidates) -> ScoredKeyframes:
    keyframes, observations = candidates
    odds, scores = fusion.log_odds(observations, len(keyframes)), fusion.scores(observations, len(keyframes))
    return ScoredKeyframes(keyframes, odds, scores, fusion.boxes(observations))


@dataclass(frozen=True)
class FusedDecision:
    snapshot: Snapshot
    request: Request

    def decide(self, queries: Sequence[Query], evidence: Iterable[Candidates]) -> Iterator[Outcome]:
        for query, candidates in zip(queries, evidence, strict=True):
            name, notes = query.topic.name, []
            matchers = [matcher for matcher, _ in candidates.observations]
            if query.topic.text and not any(matcher.cue == "words" for matcher in matchers):
                notes.append(f"The words of {name!r} were not used: that takes the meaning channel.")
            findings = appearances(keyframe_table(self.snapshot), score(candidates))
            if self.request.exact:
                findings = self._exact(matchers, ties_by_path(self.snapshot, findings), notes)
            yield Outcome(name, findings, notes)

    def _exact(
        self, matchers: list[Matcher], findings: Iterator[Finding], notes: list[str]
    ) -> Iterator[Finding]:
        """As many as are wanted, of those that still lie in the scope once their ends are exact."""
        from reelfind.objects.video.boundaries import with_exact_ends
        from reelfind.objects.video.viewing import Viewing

        scope, top, table = self.request.scope, self.request.top, keyframe_table(self.snapshot)

        def refined(finding: Finding) -> Finding:
            if not finding.match:
                return finding
            recording = self.snapshot.recording(finding.recording)
            try:
                return with_exact_ends(Viewing(matchers, recording, finding.at), table, finding)
            except (UnreachableError, MediaError) as error:
                file = recording.sources[0].path
                notes.append(f"{file} cannot be read now ({error}), so its times come from the index alone.")
                return finding

        kept: list[Finding] = []
        while batch := list(islice(findings, top and top - len(kept))):
            kept += [
                it
                for it in threads().map(refined, batch)
                if Interval(it.start, it.end).within(self.snapshot.window(scope, it.recording))
            ]
        return iter(kept)
