"""Rank a library's keyframes for a topic: scan all, look closely at the best, widen while they match."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from reelfind.objects import evidence, verdicts
from reelfind.objects.embeddings.aim import Aim, gather, library_spaces, region_boxes
from reelfind.objects.embeddings.space import fixed_spaces
from reelfind.objects.feedback import Judged
from reelfind.objects.keypoints.geometry import NO_FIT, VERIFIED
from reelfind.objects.keypoints.search import KeypointSearch
from reelfind.objects.keypoints.stored import stored_points
from reelfind.objects.keypoints.views import View, view_in_frame
from reelfind.objects.order import best_first
from reelfind.objects.query import LEARNED, Query, embedding
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Columns

_SHORTLIST, _BLOCK = 1000, 4096
_EXPANSION, _JUDGED_VIEWS = 20, 3
_LEAST_WITNESSES, _WITNESSES = 3, 60
_HEARSAY = 1.0
"""Log odds taken off for resembling other matches rather than the example."""
_DOUBT_OF_A_MATCH, _DOUBT_OF_A_JUDGEMENT = 1.5, 0.1
_ODDS_A_POINT = 0.3
"""How far the log odds move with each point of score that judgements add or take away."""

Aims = dict[tuple[str, str], Aim]
"""By the name of their evidence, and their channel."""


class Ranking(NamedTuple):
    """Keyframes, best first."""

    keyframes: Array
    score: Array
    odds: Array
    """Log odds that each shows the thing: above 0 for a match."""
    boxes: Array
    """In fractions of the picture inside its bars; NaN where unknown."""


class Ranker:
    def __init__(
        self, snapshot: Snapshot, channels: Sequence[str], query: Query, allowed: Array, judged: Judged
    ) -> None:
        self._snapshot, self._query, self._judged = snapshot, query, judged
        self._accepted = judged.accepted[allowed[judged.accepted]]
        self._allowed = allowed.copy()
        self._allowed[judged.rejected] = False
        self._aims: Aims = {} if query.text is None else {("words", "meaning"): Aim.of_words(query.text)}
        for name in LEARNED:
            if name in query.vectors:
                self._aims[name, name] = Aim.of_pictures(
                    name, library_spaces(snapshot, name), query.vectors[name]
                )
            elif name in channels and name == "meaning" and len(judged.shown):
                self._aims[name, name] = Aim.untaught(library_spaces(snapshot, name))
        views = query.views + (self._judged_views() if query.views else [])
        self._keypoints = KeypointSearch(snapshot, views, self._allowed) if views else None

    def _judged_views(self) -> list[View]:
        judged = self._judged
        boxed = [
            (it, box)
            for it, right, box in zip(judged.shown, judged.right, judged.boxes, strict=True)
            if right and box
        ]
        stored = [(stored_points(self._snapshot, keyframe), box) for keyframe, box in boxed[-_JUDGED_VIEWS:]]
        return [view_in_frame(*points, box) for points, box in stored if points]

    def _taught(self, matches: Array) -> Aims:
        """The aims once they have learned from the judgements, and from these matches."""
        matches = matches[~np.isin(matches, self._judged.shown)][:_EXPANSION]
        keyframes = np.concatenate([self._judged.shown, matches])
        right = np.concatenate([self._judged.right, np.ones(len(matches))])
        doubt = np.repeat([_DOUBT_OF_A_JUDGEMENT, _DOUBT_OF_A_MATCH], [len(self._judged.shown), len(matches)])
        taught = dict(self._aims)
        for (name, channel), aim in self._aims.items():
            if name != "words" and len(keyframes):
                frames = gather(self._snapshot, channel, keyframes)
                pointer = aim if aim.vectors.any() else self._aims["words", channel]
                taught[name, channel] = aim.taught(aim.shown(frames, pointer), right, doubt)
        return taught

    def rank(self, least: int) -> Ranking:
        """At least so many keyframes, where there are that many, and every one that matches."""
        aims = self._taught(np.zeros(0, np.int64))
        rough = np.where(self._allowed & bool(aims), np.float32(0), np.float32(-np.inf))
        for (name, channel), aim in aims.items():
            weights = [evidence.RANKING[f"{name} {kind}"] for kind in ("whole", "region")]
            rough += aim.scan(self._snapshot, channel) @ np.array(weights, np.float32)
        size, chosen = max(least, _SHORTLIST), self._accepted
        if search := self._keypoints:
            search.verify_by_votes()
            voted = search.most_voted(size // 5 if aims else size)
            chosen = np.concatenate([chosen, voted, np.array(list(search.fits), np.int64)])
        while True:
            likely = best_first(rough, size)
            keyframes = np.union1d(likely, chosen)
            if not len(keyframes):
                return Ranking(keyframes, np.zeros(0), np.zeros(0), np.zeros((0, 4)))
            ranking = self._look_closely(keyframes, aims)
            last_third = np.isin(ranking.keyframes, likely[size * 2 // 3 :])
            if len(likely) < size or (ranking.odds[last_third] > 0).mean() < 0.02:
                return ranking
            size *= 4

    def _look_closely(self, keyframes: Array, aims: Aims) -> Ranking:
        columns = self._likenesses(keyframes, aims) | self._by_block(
            keyframes, lambda channel, frames: evidence.fixed_columns(self._query, channel, frames)
        )
        lesson: Array | float = 0.0
        if len(self._judged.shown) and aims:
            before = evidence.weighted(self._likenesses(keyframes, self._aims), evidence.RANKING)
            lesson = _ODDS_A_POINT * (evidence.weighted(columns, evidence.RANKING) - before)
        fits = []
        if search := self._keypoints:
            if aims:
                search.verify_in_order(
                    keyframes[best_first(evidence.weighted(columns, evidence.RANKING), len(keyframes))]
                )
            fits = [search.fits.get(keyframe, NO_FIT) for keyframe in keyframes.tolist()]
            columns |= evidence.fit_columns(fits)
        odds, score = verdicts.log_odds(columns) + lesson, evidence.weighted(columns, evidence.RANKING)
        if self._query.vectors and (teachers := (odds > 0) & verdicts.looks_alike(columns)).any():
            matches = keyframes[best_first(np.where(teachers, score, -np.inf), 2 * _EXPANSION)]
            columns |= self._likenesses(keyframes, self._taught(matches))
            score = evidence.weighted(columns, evidence.RANKING)
            if "meaning" in self._query.vectors and teachers.sum() >= _LEAST_WITNESSES:
                witnesses = keyframes[best_first(np.where(teachers, odds, -np.inf), len(odds))]
                second = verdicts.log_odds(columns | self._like_witnesses(keyframes, witnesses)) + lesson
                odds = np.maximum(odds, np.minimum(second - _HEARSAY, odds + verdicts.CERTAIN))
        if search and not aims:
            score += 0.3 * search.votes[keyframes] / max(search.votes.max(), 1e-12)

        boxes = columns.get("boxes", np.full((len(keyframes), 4), np.nan))
        for index, fit in enumerate(fits):
            if fit.box and (fit.strength >= VERIFIED or not aims):
                boxes[index] = fit.box
        odds[np.isin(keyframes, self._accepted)] = 2 * verdicts.CERTAIN
        order = np.argsort(-score, kind="stable")
        return Ranking(
            keyframes[order],
            score[order],
            verdicts.settled(odds[order], int(self._allowed.sum())),
            boxes[order],
        )

    def _like_witnesses(self, keyframes: Array, witnesses: Array) -> Columns:
        """The verdict's likeness of regions, once strong and weak matches have shown how the thing varies."""
        witnesses = witnesses[np.linspace(0, len(witnesses) - 1, min(len(witnesses), _WITNESSES)).astype(int)]
        aim = Aim.of_pictures("meaning", fixed_spaces("meaning"), self._query.vectors["meaning"])
        shown, ones = aim.shown(gather(self._snapshot, "meaning", witnesses), aim), np.ones(len(witnesses))
        aim = aim.taught(shown, ones, ones * _DOUBT_OF_A_MATCH)
        return self._by_block(
            keyframes, lambda _, frames: {"fixed meaning region": aim.cosines(frames)[1]}, ["meaning"]
        )

    def _likenesses(self, keyframes: Array, aims: Aims) -> Columns:
        """In the library's spaces, and the `boxes` in which the last aim sees the thing."""

        def compare(channel: str, frames: Columns) -> Columns:
            columns: Columns = {}
            for (name, own), aim in aims.items():
                if own == channel:
                    likeness = aim.likeness(frames)
                    boxes = region_boxes(likeness.by_region, embedding(self._snapshot, channel).regions)
                    columns |= {
                        f"{name} whole": likeness.whole,
                        f"{name} region": likeness.region,
                        "boxes": boxes,
                    }
            return columns

        return self._by_block(keyframes, compare)

    def _by_block(
        self, keyframes: Array, compare: Callable[[str, Columns], Columns], channels: Sequence[str] = ()
    ) -> Columns:
        """Each learned channel's columns for the keyframes, a few at a time so that memory stays flat."""
        columns: Columns = {}
        for channel in channels or sorted({channel for _, channel in self._aims}):
            blocks = [
                compare(channel, gather(self._snapshot, channel, keyframes[start : start + _BLOCK]))
                for start in range(0, len(keyframes), _BLOCK)
            ]
            columns |= {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        return columns
