"""Join ranked keyframes into appearances."""

from collections.abc import Iterator

import numpy as np

from reelfind.objects.ranking import Ranking
from reelfind.search.stages import Finding
from reelfind.store.keyframes import KeyframeTable
from reelfind.types import Box

_BRIDGED_SECONDS = 1.0
_IN_THE_SHOT, _AFTER_A_CUT = (-6.4, 0.35), (-2.5, 0.55)
"""A thing that was just there is likely to be there still. Next to a match, these log odds are enough,
together with this share of its score."""
_ALIKE = 0.7
"""The share that is enough within a shot, whatever the odds."""


def appearances(table: KeyframeTable, ranking: Ranking) -> Iterator[Finding]:
    """Best first, and matches before maybes. Each grows from its best keyframe, which no other then takes."""
    score, odds = np.full(len(table), -np.inf), np.full(len(table), -np.inf)
    score[ranking.keyframes], odds[ranking.keyframes] = ranking.score, ranking.odds
    match, taken = np.zeros((2, len(table)), bool)
    match[ranking.keyframes] = ranking.match

    def belongs(keyframe: int, peak: int, after_cut: bool) -> bool:
        least_odds, least_share = _AFTER_A_CUT if after_cut else _IN_THE_SHOT
        share = 1 - (score[peak] - score[keyframe]) / max(abs(score[peak]), 1e-6)
        likely = match[peak] and odds[keyframe] > least_odds and share >= least_share
        return bool(match[keyframe] or likely or (share >= _ALIKE and not after_cut))

    def reach(peak: int, step: int) -> int:
        """The furthest keyframe of the appearance in one direction."""
        last = keyframe = peak
        gap, cuts = 0.0, 0
        while 0 <= keyframe + step < len(table):
            keyframe += step
            if taken[keyframe] or table.recording[keyframe] != table.recording[peak]:
                break
            cuts += int(table.cut[max(keyframe, keyframe - step)])
            # A moment of blur or occlusion is bridged; a cut away and back makes two appearances.
            if cuts < 2 and belongs(keyframe, peak, cuts > 0):
                last, gap, cuts = keyframe, 0.0, 0
                continue
            gap += table.end[keyframe] - table.start[keyframe]
            if gap > _BRIDGED_SECONDS or cuts > 1:
                break
        return last

    for index in np.argsort(~ranking.match, kind="stable").tolist():
        peak = int(ranking.keyframes[index])
        if taken[peak]:
            continue
        first, last = reach(peak, -1), reach(peak, 1)
        taken[first : last + 1] = True
        box = ranking.boxes[index]
        yield Finding(
            recording=int(table.recording[peak]),
            start=table.start[first],
            end=table.end[last],
            score=score[peak],
            match=bool(match[peak]),
            at=max(table.time[peak], table.start[peak]),
            box=None if np.isnan(box[0]) else Box(*box).inside(Box(*table.crop[peak])),
        )
