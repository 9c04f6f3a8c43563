"""Rank a library's keyframes for a topic: scan all, look closely at the best, widen while they match."""

from functools import partial
from typing import NamedTuple

import numpy as np

from reelfind.objects import evidence, verdicts
from reelfind.objects.embeddings.aim import Aim, Aims
from reelfind.objects.embeddings.codes import Codes
from reelfind.objects.embeddings.sample import library_spaces
from reelfind.objects.feedback import Judged
from reelfind.objects.keypoints.geometry import NO_FIT, VERIFIED, Fit
from reelfind.objects.keypoints.search import ALONE, WITH_LIKENESS, KeypointSearch
from reelfind.objects.keypoints.stored import stored_points
from reelfind.objects.keypoints.views import View, view_in_frame
from reelfind.objects.order import best_first
from reelfind.objects.query import Query
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Columns

_SHORTLIST = 1000
_EXPANSION, _JUDGED_VIEWS = 20, 3
_LEAST_WITNESSES, _WITNESSES = 3, 200
_HEARSAY, _MOST_HEARSAY = 1.0, 3.0
"""Log odds taken off for resembling other matches rather than the example, and the most that this adds."""
_ACCEPTED = 6.0
"""The log odds of what a person judged right."""
_DOUBT_OF_A_MATCH, _DOUBT_OF_A_JUDGEMENT = 1.5, 0.1
_ODDS_A_POINT = 0.3
"""How far the log odds move with each point of score that judgements add or take away."""


class Ranking(NamedTuple):
    """Keyframes, best first."""

    keyframes: Array
    score: Array
    odds: Array
    """Log odds that each shows the thing, whatever its place."""
    match: Array
    boxes: Array
    """In fractions of the picture inside its bars; NaN where unknown."""
    evidence: Columns
    """What the odds rest on."""


class Ranker:
    def __init__(self, snapshot: Snapshot, query: Query, allowed: Array, judged: Judged) -> None:
        self._snapshot, self._query, self._judged = snapshot, query, judged
        self._accepted = judged.accepted[allowed[judged.accepted]]
        self._allowed = allowed.copy()
        self._allowed[judged.rejected] = False
        self._aims = query.aims(partial(library_spaces, snapshot))
        if len(judged.shown) and self._aims.keys() == {"words"}:  # words stay; judgements get their own aim
            self._aims["meaning"] = Aim.untaught("meaning", library_spaces(snapshot, "meaning"))
        views = query.views + (self._judged_views() if query.views else [])
        effort = WITH_LIKENESS if self._aims else ALONE
        self._keypoints = KeypointSearch(snapshot, views, self._allowed, effort) if views else None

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
        for name, aim in self._aims.items():
            if name != "words" and len(keyframes):
                codes = Codes.stored(self._snapshot, aim.channel, keyframes)
                pointer = aim if aim.vectors.any() else self._aims["words"]
                taught[name] = aim.taught(codes, pointer.best_regions(codes), right, doubt)
        return taught

    def rank(self, least: int) -> Ranking:
        """At least so many keyframes, where there are that many, and every one that matches."""
        aims = self._taught(np.zeros(0, np.int64))
        rough = np.where(self._allowed & bool(aims), np.float32(0), np.float32(-np.inf))
        for name, aim in aims.items():
            weights = [evidence.RANKING[f"{name} {part}"] for part in ("whole", "region")]
            rough += aim.scan(self._snapshot) @ np.array(weights, np.float32)
        size, chosen = max(least, _SHORTLIST), self._accepted
        if search := self._keypoints:
            search.verify_by_votes()
            voted = search.most_voted(size // 5 if aims else size)
            chosen = np.concatenate([chosen, voted, np.array(list(search.fits), np.int64)])
        while True:
            likely = best_first(rough, size)
            keyframes = np.union1d(likely, chosen)
            if not len(keyframes):
                return Ranking(keyframes, np.zeros(0), np.zeros(0), np.zeros(0, bool), np.zeros((0, 4)), {})
            ranking = self._look_closely(keyframes, aims)
            last_third = np.isin(ranking.keyframes, likely[size * 2 // 3 :])
            if len(likely) < size or ranking.match[last_third].mean() < 0.02:
                return ranking
            size *= 4

    def _look_closely(self, keyframes: Array, aims: Aims) -> Ranking:
        codes = {aim.channel: Codes.stored(self._snapshot, aim.channel, keyframes) for aim in aims.values()}
        columns = evidence.likeness_columns(aims, codes)
        lesson: Array | float = 0.0
        if len(self._judged.shown) and aims:
            before = evidence.score(evidence.likeness_columns(self._aims, codes))
            lesson = _ODDS_A_POINT * (evidence.score(columns) - before)
        fits = self._fits(keyframes, columns)
        columns |= evidence.fixed_columns(self._query.fixed_aims, codes) | evidence.fit_columns(fits)
        odds, score = verdicts.log_odds(columns) + lesson, evidence.score(columns)
        if self._query.vectors and (teachers := (odds > 0) & verdicts.looks_alike(columns)).any():
            aims = self._taught(keyframes[best_first(np.where(teachers, score, -np.inf), 2 * _EXPANSION)])
            score = evidence.score(columns | evidence.likeness_columns(aims, codes))
            if "meaning" in self._query.vectors and teachers.sum() >= _LEAST_WITNESSES:
                witnesses = keyframes[best_first(np.where(teachers, odds, -np.inf), len(odds))]
                region = self._witnessed(witnesses).fixed(codes["meaning"]).region
                second = verdicts.log_odds(columns | {"fixed meaning region": region}) + lesson
                odds = np.maximum(odds, np.minimum(second - _HEARSAY, odds + _MOST_HEARSAY))
        if self._keypoints and not aims:
            votes = self._keypoints.votes
            score += 0.3 * votes[keyframes] / max(votes.max(), 1e-12)
        accepted = np.isin(keyframes, self._accepted)
        odds[accepted] = _ACCEPTED
        order = np.argsort(-score, kind="stable")
        return Ranking(
            keyframes[order],
            score[order],
            odds[order],
            verdicts.matches(odds[order], int(self._allowed.sum())) | accepted[order],
            _boxes(aims, codes, fits)[order],
            {name: values[order] for name, values in columns.items()},
        )

    def _fits(self, keyframes: Array, likenesses: Columns) -> list[Fit]:
        """Once those that look most alike have been verified too. None without keypoints."""
        if not (search := self._keypoints):
            return []
        if likenesses:
            search.verify_in_order(keyframes[best_first(evidence.score(likenesses), len(keyframes))])
        return [search.fits.get(keyframe, NO_FIT) for keyframe in keyframes.tolist()]

    def _witnessed(self, witnesses: Array) -> Aim:
        """The verdict's aim, once strong and weak matches have shown how the thing varies."""
        witnesses = witnesses[np.linspace(0, len(witnesses) - 1, min(len(witnesses), _WITNESSES)).astype(int)]
        aim, codes = self._query.fixed_aims["meaning"], Codes.stored(self._snapshot, "meaning", witnesses)
        ones = np.ones(len(witnesses))
        return aim.taught(codes, aim.best_regions(codes), ones, ones * _DOUBT_OF_A_MATCH)


def _boxes(aims: Aims, codes: dict[str, Codes], fits: list[Fit]) -> Array:
    """Where keypoints fit, and else where the last aim sees the thing."""
    boxes = np.full((len(fits), 4), np.nan)
    for aim in list(aims.values())[-1:]:
        boxes = aim.boxes(codes[aim.channel])
    for index, fit in enumerate(fits):
        if fit.box and (fit.strength >= VERIFIED or not aims):
            boxes[index] = fit.box
    return boxes
