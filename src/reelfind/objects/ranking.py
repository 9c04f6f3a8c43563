"""Rank a library's keyframes for one topic: scan all, look closely at the best, and widen while they match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reelfind.objects import evidence
from reelfind.objects.embeddings.aim import Aim, gather, library_spaces, region_boxes
from reelfind.objects.keypoints.geometry import NO_FIT
from reelfind.objects.keypoints.search import KeypointSearch
from reelfind.objects.query import Query, embedding
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Columns

_SHORTLIST, _BLOCK = 1000, 4096
_CHECKED_BY_VOTES, _CHECKED_BY_LIKENESS = 50, 30
_VERIFIED = 4.0
"""The strength of a fit that is seldom chance."""


class Ranking(NamedTuple):
    """Keyframes, best first."""

    keyframes: Array
    score: Array
    odds: Array
    """Log odds that each shows the thing."""
    boxes: Array
    """In fractions of the picture inside its bars; NaN where unknown."""


def _best(scores: Array, count: int) -> Array:
    """Indexes of the highest scores above minus infinity, in order."""
    (usable,) = np.nonzero(scores > -np.inf)
    if count < len(usable):
        usable = np.sort(usable[np.argpartition(-scores[usable], count)[:count]])
    return usable[np.argsort(-scores[usable], kind="stable")]


class Ranker:
    def __init__(self, snapshot: Snapshot, query: Query, allowed: Array) -> None:
        self._snapshot, self._query, self._allowed = snapshot, query, allowed
        self._keypoints = KeypointSearch(snapshot, query.views, allowed) if query.views else None
        self._aims = {
            (name, name): Aim.of_pictures(name, library_spaces(snapshot, name), pictures)
            for name, pictures in query.vectors.items()
        }
        """By the name of their evidence, and their channel."""
        if query.text is not None:
            self._aims["words", "meaning"] = Aim.of_words(library_spaces(snapshot, "meaning"), query.text)

    def learn(self, keyframes: Array, weights: Array) -> None:
        for key, aim in self._aims.items():
            self._aims[key] = aim.moved(gather(self._snapshot, key[1], keyframes), weights)

    def rank(self, least: int, include: Sequence[int] = ()) -> Ranking:
        """At least so many keyframes, where there are that many, and every one that matches."""
        rough = np.where(self._allowed, np.float32(0), np.float32(-np.inf))
        for (name, channel), aim in self._aims.items():
            weights = [evidence.RANKING[f"{name} {kind}"] for kind in ("whole", "region")]
            rough += aim.scan(self._snapshot, channel) @ np.array(weights, np.float32)
        size = max(least, _SHORTLIST)
        voted = self._verify_by_votes(size)
        while True:
            likely = _best(rough, size) if self._aims else voted[:0]
            keyframes = np.unique(np.concatenate([likely, voted, np.array(include, np.int64)]))
            if not len(keyframes):
                return Ranking(keyframes, np.zeros(0), np.zeros(0), np.zeros((0, 4)))
            columns, boxes = self._compare(keyframes)
            self._verify_by_likeness(keyframes, columns)
            ranking = self._judge(keyframes, columns, boxes)
            if (
                len(likely) < size
                or not (ranking.odds[np.isin(ranking.keyframes, likely[size * 2 // 3 :])] > 0).mean() > 0.02
            ):
                return ranking
            size *= 4

    def _verify_by_votes(self, least: int) -> Array:
        """The keyframes with most votes, verified from the top for as long as they hold."""
        if not (search := self._keypoints):
            return np.zeros(0, np.int64)
        batch = _CHECKED_BY_VOTES
        while True:
            votes = np.where(search.votes > 0, search.votes, -np.inf)
            checked = np.array(list(search.fits), np.int64)
            fresh = votes.copy()
            fresh[checked] = -np.inf
            held = np.array([fit.strength >= _VERIFIED for fit in search.verify(_best(fresh, batch))], bool)
            if held[len(held) // 2 :].sum() < max(0.06 * batch, 2):
                return np.union1d(_best(votes, least), np.array(list(search.fits), np.int64))
            verified = sum(fit.strength >= _VERIFIED for fit in search.fits.values())
            if verified > search.neighbours:
                search.widen(8 * verified)
            batch = max(_CHECKED_BY_VOTES, verified // 2)

    def _verify_by_likeness(self, keyframes: Array, columns: Columns) -> None:
        if not (search := self._keypoints) or not self._aims:
            return
        order = keyframes[np.argsort(-evidence.weighted(columns, evidence.RANKING), kind="stable")]
        order = order[~np.isin(order, list(search.fits))]
        for start in range(0, len(order), _CHECKED_BY_LIKENESS):
            if (
                sum(
                    fit.strength >= _VERIFIED
                    for fit in search.verify(order[start : start + _CHECKED_BY_LIKENESS])
                )
                < 2
            ):
                return

    def _compare(self, keyframes: Array) -> tuple[Columns, Array]:
        """The learned channels' evidence, and where they see the thing."""
        blocks: list[Columns] = []
        for start in range(0, len(keyframes), _BLOCK):
            block: Columns = {"boxes": np.full((len(keyframes[start : start + _BLOCK]), 4), np.nan)}
            for channel in dict.fromkeys(channel for _, channel in self._aims):
                frames = gather(self._snapshot, channel, keyframes[start : start + _BLOCK])
                block |= evidence.fixed_columns(self._query, channel, frames)
                for (name, own), aim in reversed(self._aims.items()):
                    if own == channel:
                        likeness = aim.likeness(frames)
                        block |= {f"{name} whole": likeness.whole, f"{name} region": likeness.region}
                        block["boxes"] = region_boxes(
                            likeness.by_region, embedding(self._snapshot, channel).regions
                        )
            blocks.append(block)
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        return columns, columns.pop("boxes")

    def _judge(self, keyframes: Array, columns: Columns, boxes: Array) -> Ranking:
        tie_break: Array | float = 0.0
        if search := self._keypoints:
            fits = [search.fits.get(keyframe, NO_FIT) for keyframe in keyframes.tolist()]
            columns = columns | evidence.fit_columns(fits)
            for index, fit in enumerate(fits):
                if fit.box and (fit.strength >= _VERIFIED or not self._aims):
                    boxes[index] = fit.box
            if not self._aims:
                tie_break = 0.3 * search.votes[keyframes] / max(search.votes.max(), 1e-12)
        score = evidence.weighted(columns, evidence.RANKING) + tie_break
        order = np.argsort(-score, kind="stable")
        return Ranking(keyframes[order], score[order], evidence.log_odds(columns)[order], boxes[order])
