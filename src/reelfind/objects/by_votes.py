"""The instance paper's search as a method."""

from dataclasses import asdict

from reelfind.errors import InputError
from reelfind.objects import votes
from reelfind.search.hits import ranked_hits
from reelfind.store.snapshot import Snapshot
from reelfind.types import Hit, Request, Settings, Topic


class Votes:
    def __init__(self, snapshot: Snapshot, request: Request) -> None:
        if request.exact:
            raise InputError(
                f"The method {request.method} ranks whole files, which have no exact ends to find."
            )
        self._snapshot, self._request = snapshot, request
        self.channels = list(votes.vote_channels(snapshot))
        self.settings: Settings = asdict(votes.vote_options(snapshot, request.options))

    def find(self, topic: Topic, notes: list[str]) -> list[Hit]:
        snapshot, request = self._snapshot, self._request
        findings = votes.find_by_votes(snapshot, topic, request)
        return ranked_hits(snapshot, topic.name, findings, request.scope, request.top or votes.TOP)
