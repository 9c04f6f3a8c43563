"""The methods `votes` and `votes-exact` (the instance paper's sections 2.2 and 2.3)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from reelfind.channels import channel_class
from reelfind.channels.presets import BEST_RUN, REGION_CHANNELS, nearest_run
from reelfind.channels.regions import RegionChannel
from reelfind.channels.regions.picture import Picture, scaled_size
from reelfind.errors import InputError, LibraryError
from reelfind.media.frame import resized
from reelfind.media.pictures import read_sample
from reelfind.papers.instance.neighbours import NOBODY, points_of
from reelfind.papers.instance.partitions import Points
from reelfind.search.stages import Finding, Method, Outcome
from reelfind.store.order import ranks_by_path
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Request, Sample, Settings, Topic, parse_options

TOP = 1000
"""How many files the paper reports, and so what `top` is for these methods unless it is given."""
_INSIDE, _NEAR, _OUTSIDE = 2.0, 1.5, 1.0
_MOST_NEIGHBOURS, _MOST_PIVOTS = 10_000, 100


@dataclass(frozen=True)
class VoteOptions:
    k: int = 50
    pivots: int = 5
    T: float = BEST_RUN.share
    partitions: int = BEST_RUN.partitions

    def __post_init__(self) -> None:
        if not 1 <= self.k <= _MOST_NEIGHBOURS:
            raise InputError(f"k must be from 1 to {_MOST_NEIGHBOURS}, not {self.k}.")
        if not 1 <= self.pivots <= _MOST_PIVOTS:
            raise InputError(f"pivots must be from 1 to {_MOST_PIVOTS}, not {self.pivots}.")
        if not 0 < self.T <= 1:
            raise InputError(f"T is a share above 0 and up to 1 (0.01 for 1%), not {self.T}.")
        if self.partitions < 1:
            raise InputError(f"partitions must be at least 1, not {self.partitions}.")


def vote_channels(snapshot: Snapshot) -> dict[str, Settings]:
    """The paper's channels that the library has, with their settings."""
    channels = {name: snapshot.channels[name] for name in REGION_CHANNELS if snapshot.segments(name)}
    if not channels:
        raise LibraryError(
            "The library has none of the channels that votes need. Run `reelfind add --preset two280px`."
        )
    return channels


def vote_options(snapshot: Snapshot, given: Settings) -> VoteOptions:
    """T and the number of partitions default to those of the library's preset."""
    run = nearest_run(vote_channels(snapshot))
    return parse_options(VoteOptions, {"T": run.share, "partitions": run.partitions, **given})


class Ballots(NamedTuple):
    """One entry for each neighbour of each query point."""

    recordings: Array
    times: Array
    weights: Array


def votes_method(snapshot: Snapshot, request: Request) -> Method[Sequence[Topic], Any, Any]:
    if request.exact:
        raise InputError(f"The method {request.method} ranks whole files, which have no exact ends to find.")
    channels, options, views = vote_channels(snapshot), vote_options(snapshot, request.options), _Views()
    retrievers = {name: _NeighbourRetriever(snapshot, name, request, options, views) for name in channels}
    return Method(list(channels), retrievers, _LateFusion(), _FileRanking(snapshot), asdict(options), TOP)


class _Views:
    """Keeps the latest topic's views, so that the channels share their detection and description."""

    def __init__(self) -> None:
        self._topic: Topic | None = None
        self._by_height: dict[int, list[tuple[Picture, Array]]] = {}

    def of(self, topic: Topic, height: int) -> list[tuple[Picture, Array]]:
        if topic is not self._topic:
            self._topic, self._by_height = topic, {}
        if height not in self._by_height:
            self._by_height[height] = [view for sample in topic.samples for view in _views(sample, height)]
        return self._by_height[height]


@dataclass(frozen=True)
class _NeighbourRetriever:
    snapshot: Snapshot
    channel: str
    request: Request
    options: VoteOptions
    views: _Views

    def retrieve(self, queries: Sequence[Topic]) -> Iterator[Ballots]:
        return map(self._ballots, queries)

    def _ballots(self, topic: Topic) -> Ballots:
        snapshot, method, options = self.snapshot, self.request.method, self.options
        if not topic.samples:
            raise InputError(f"The method {method} needs a picture, and {topic.name!r} has only words.")
        views = self.views.of(topic, snapshot.channels[self.channel]["height"])
        queries, weights = query_points(self.channel, views)
        points = _points(snapshot, self.channel, self.request, options)
        pivots = None if method == "votes-exact" else options.pivots
        keys = points.nearest(snapshot, queries, options.k, pivots, options.T)
        voter, place = np.nonzero(keys != NOBODY)
        return Ballots(*points.locate(points_of(keys[voter, place])), weights[voter])


class _LateFusion:
    """The paper verifies nothing. It pools the channels' votes."""

    def verify(
        self, queries: Sequence[Topic], proposals: Mapping[str, Iterator[Ballots]]
    ) -> Iterator[Ballots]:
        for by_channel in zip(*proposals.values(), strict=True):
            yield Ballots(*map(np.concatenate, zip(*by_channel, strict=True)))


@dataclass(frozen=True)
class _FileRanking:
    """One finding for each file with votes. The paper only ranks, so none is called a match."""

    snapshot: Snapshot

    def decide(self, queries: Sequence[Topic], evidence: Iterator[Ballots]) -> Iterator[Outcome]:
        for topic, ballots in zip(queries, evidence, strict=True):
            yield Outcome(topic.name, _count(self.snapshot, *ballots))


def _points(snapshot: Snapshot, channel: str, request: Request, options: VoteOptions) -> Points:
    """Only the latest division is kept: its pivot tables are a tenth of the size of the descriptors."""
    latest: dict[object, Points] = snapshot.memo(("vote points", channel), dict)
    key = request.scope, options.partitions
    if (points := latest.get(key)) is None:
        latest.clear()
        points = latest[key] = Points(snapshot, channel, *key)
    return points


def _views(sample: Sample, height: int) -> list[tuple[Picture, Array]]:
    """The example and its mirror image at the library's height, each with the vote of every pixel."""
    marked = read_sample(sample)
    rgb = marked.rgb
    if marked.opacity is not None:
        # On grey, black and white shapes both keep their outlines.
        rgb = (128 + (rgb - np.float32(128)) * (marked.opacity[..., None] / np.float32(255))).astype(np.uint8)
    size = scaled_size(rgb.shape[1], rgb.shape[0], height)
    rgb, weights = resized(rgb, size), vote_weights(resized(marked.mask * np.uint8(255), size) > 127)
    return [(Picture(rgb), weights), (Picture(cv2.flip(rgb, 1)), weights[:, ::-1])]


def vote_weights(mask: Array) -> Array:
    near = cv2.dilate(mask.astype(np.uint8), np.ones((5, 5), np.uint8))
    return np.where(mask, _INSIDE, np.where(near, _NEAR, _OUTSIDE))


def query_points(channel: str, views: list[tuple[Picture, Array]]) -> tuple[Array, Array]:
    """The descriptors of all views, inside the mask or not, and the weight of each one's votes."""
    kind = channel_class(channel)
    assert issubclass(kind, RegionChannel)
    descriptors, weights = [], []
    for picture, weight_at in views:
        centres, described = kind.describe(picture)
        x, y = np.rint(centres).astype(int).T
        descriptors.append(described)
        weights.append(weight_at[y, x])
    return np.concatenate(descriptors), np.concatenate(weights)


def _count(snapshot: Snapshot, recordings: Array, times: Array, weights: Array) -> Iterator[Finding]:
    """A file is shown by its frame with the most votes."""
    moments, moment_of = np.unique(times, return_inverse=True)
    frames, frame_of = np.unique(recordings * len(moments) + moment_of, return_inverse=True)
    frame_votes = np.bincount(frame_of, weights)
    owners, moment = np.divmod(frames, max(len(moments), 1))
    files, first, file_of = np.unique(owners, return_index=True, return_inverse=True)
    votes = np.bincount(file_of, frame_votes)
    best_times = moments[moment[np.lexsort((-frame_votes, owners))[first]]]
    ranks = ranks_by_path(snapshot)
    for index in np.lexsort((np.array([ranks[file] for file in files]), -votes)):
        recording = snapshot.recording(files[index])
        yield Finding(recording.id, 0.0, recording.info.duration, votes[index], False, best_times[index])
