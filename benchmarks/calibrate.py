"""Fit the rules behind the default verdict again: `python benchmarks/calibrate.py DATA WORK`.

It prints weights for `reelfind.objects.verdicts.VERDICTS`, from every topic's likeliest 120 pictures,
and what each set's precision and recall would be had the rules been fitted without it.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax
from scoring import relevance
from things import Bench

from reelfind.formats.topics import read_topics
from reelfind.objects import evidence, verdicts
from reelfind.objects.embeddings.aim import gather
from reelfind.objects.feedback import judged_keyframes
from reelfind.objects.keypoints.geometry import NO_FIT
from reelfind.objects.keypoints.search import KeypointSearch
from reelfind.objects.query import CHANNELS, LEARNED, Query
from reelfind.objects.ranking import Ranker
from reelfind.store.keyframes import keyframe_table

RULES = verdicts.VERDICTS[0][:2]
NAMES = sorted({name for _, weights in RULES for name in weights})
START = np.array([[*(weights.get(name, 0) for name in NAMES), bias] for bias, weights in RULES])
CAUTION = 0.7
"""Taken off the fitted log odds: a match must be likelier than not by a margin."""


def observations(library, folder):
    """Evidence with a column of ones, and whether each picture is right."""
    snapshot, known, rows, right = library.snapshot(), relevance(folder), [], []
    table = keyframe_table(snapshot)
    allowed, unjudged = np.ones(len(table), bool), judged_keyframes(snapshot, [])
    for topic in read_topics(folder / "queries.csv"):
        query = Query.of(snapshot, topic, CHANNELS)
        best = Ranker(snapshot, CHANNELS, query, allowed, unjudged).rank(0).keyframes[:120]
        search = KeypointSearch(snapshot, query.views, allowed)
        search.verify_in_order(best)
        columns = evidence.fit_columns([search.fits.get(keyframe, NO_FIT) for keyframe in best.tolist()])
        for channel in LEARNED:
            columns |= evidence.fixed_columns(query, channel, gather(snapshot, channel, best))
        labels = np.array(
            [known[topic.name][snapshot.recording(it).sources[0].path] for it in table.recording[best]]
        )
        rows.append(np.column_stack([*(columns[name] for name in NAMES), np.ones(len(best))])[labels >= 0])
        right.append(labels[labels >= 0])
    return np.concatenate(rows), np.concatenate(right)


def fit(sets):
    """Logistic regression on a soft maximum of the rules. Every set weighs the same."""
    rows, right = (np.concatenate(parts) for parts in zip(*sets, strict=True))
    weights = np.concatenate([np.where(labels, 1, 0.6) * 200 / labels.sum() for _, labels in sets])
    free, rules = START != 0, np.zeros_like(START)

    def loss(values):
        rules[free] = values
        each = 3 * rows @ rules.T
        odds = logsumexp(each, axis=1) / 3
        slope = (softmax(each, axis=1).T * weights * (expit(odds) - right)) @ rows
        return weights @ (np.logaddexp(0, odds) - right * odds) + 0.01 * values @ values, slope[
            free
        ] + 0.02 * values

    rules[free] = minimize(loss, START[free], jac=True).x
    rules[:, -1] -= CAUTION
    return rules


if __name__ == "__main__":
    bench = Bench(*(Path(argument).resolve() for argument in sys.argv[1:3]))
    seen = {folder.name: observations(bench.library(folder), folder) for folder in [*bench.sets, bench.small]}
    for rule in fit(list(seen.values())).round(1).tolist():
        print((rule[-1], {name: weight for name, weight in zip(NAMES, rule, strict=False) if weight}))
    for name, (rows, right) in seen.items():
        called = (rows @ fit([it for other, it in seen.items() if other != name]).T).max(axis=1) > 0
        print(
            f"{name}, held out: precision {right[called].mean():.3f}, recall {called[right > 0].mean():.3f}"
        )
