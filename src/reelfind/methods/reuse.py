"""`find --clip`: the stretches of the library that have the same footage as a video."""

from collections.abc import Sequence
from dataclasses import replace

from reelfind.errors import InputError
from reelfind.reuse.clip import Clip
from reelfind.reuse.decision import ReuseDecision
from reelfind.reuse.retrieval import KeyframeRetriever
from reelfind.reuse.verification import AlignmentVerifier
from reelfind.search.running import Search, gathered, run_search
from reelfind.search.stages import Method
from reelfind.store.cores import one_blas_thread
from reelfind.store.snapshot import Snapshot
from reelfind.types import Hit, Interval, Request, Results, Topic

CHANNEL = "appearance"


def find(snapshot: Snapshot, topics: Sequence[Topic], request: Request, find_others: Search) -> Results:
    """`find_others` answers topics without a clip."""
    rests = [replace(topic, clip=None) for topic in topics if topic.seen or topic.wordings or not topic.clip]
    if not rests and (request.method != "fused" or request.options):
        raise InputError("A method and its options apply to pictures and --text, not to --clip.")
    snapshot.require(CHANNEL)
    clips = {topic.name: Clip(topic.name, topic.clip, snapshot) for topic in topics if topic.clip}
    retrievers = {CHANNEL: KeyframeRetriever(snapshot, CHANNEL, request.scope)}
    method = Method(
        [CHANNEL], retrievers, AlignmentVerifier(snapshot, request.scope), ReuseDecision(snapshot)
    )
    every_match, parts = replace(request, top=None), []
    if plain := [topic for topic in rests if topic.name not in clips]:
        parts.append(find_others(snapshot, plain, request))
    for topic in filter(lambda topic: topic.clip, topics):
        rest = [it for it in rests if it.name == topic.name]
        with one_blas_thread():
            found = run_search(
                snapshot, "things", method, [clips[topic.name]], every_match if rest else request
            )
        parts.append(
            _holding_too(found, find_others(snapshot, rest, every_match), request.top) if rest else found
        )
    order = {topic.name: place for place, topic in enumerate(topics)}
    results = gathered(
        parts, sorted((hit for part in parts for hit in part), key=lambda hit: order[hit.query])
    )
    results.queries = list(order)
    return results


def _holding_too(reused: Results, others: Results, top: int | None) -> Results:
    """The reused stretches in which the topic's pictures or words have a match too."""
    hits: list[Hit] = []
    for hit in reused:
        for other in others:
            at_once = not hit.end or Interval(other.start, other.end).within(Interval(hit.start, hit.end))
            if other.verdict == "match" and (other.file, other.region) == (hit.file, hit.region) and at_once:
                hits.append(replace(hit, rank=len(hits) + 1, text=other.text))
                break
    return gathered([others, reused], hits[:top])
