"""Fit the verdicts' weights: `python benchmarks/calibrate.py DATA WORK [check]`.

It writes the package's `verdicts.json`. First come the rules for a frame on its own, from the sets of stills.
Then, with those, the weights of a frame's context: from the same searches, from searches in which the thing
is absent, and from synthetic libraries that are large or full of it.

check   Also the default's precision and recall on each set, where the fit saw only the other half of the
        topics, and where it saw only the other sets.
"""

import json
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filler import Perturber, add_filler, real_keyframes
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax
from scoring import relevance
from things import Bench
from things_at_scale import grown

from reelfind import Topic
from reelfind.formats.topics import read_topics
from reelfind.objects import verdicts
from reelfind.objects.feedback import judged_keyframes
from reelfind.objects.query import CHANNELS, Query
from reelfind.objects.ranking import Ranker
from reelfind.store.snapshot import Snapshot

COST, WARY = 1.25, 3.5
"""Of a wrong match against a missed one: as a rule, and where a likeness lacks a channel to check it."""
PENALTY = 5e-5
HOPELESS = -7
"""Frames below these log odds are left out of the fit of the context."""
LARGE_HOURS, CROWDED_HOURS = 40, 4


class Search(NamedTuple):
    group: str
    """Each weighs the same in a fit."""
    source: str
    half: int
    """The set of which it is made, and the half of that set's topics."""
    snapshot: Snapshot
    query: Query
    truth: np.ndarray
    """For each keyframe: 1 for right, 0 for wrong, -1 for neither."""
    allowed: np.ndarray

    def run(self):
        ranking = Ranker(self.snapshot, self.query, self.allowed, judged_keyframes(self.snapshot, [])).rank(0)
        return ranking, self.truth[ranking.keyframes]


class Observed(NamedTuple):
    search: Search
    columns: dict
    right: np.ndarray

    @classmethod
    def of(cls, search, columns, labels, kept=True):
        kept = kept & (labels >= 0)
        return cls(search, {name: values[kept] for name, values in columns.items()}, labels[kept])


def frames_of(search):
    ranking, labels = search.run()
    return Observed.of(search, ranking.evidence, labels)


def context_of(search):
    ranking, labels = search.run()
    columns = verdicts.context_columns(ranking.odds, search.allowed.sum())
    return Observed.of(search, columns, labels, ranking.odds > HOPELESS)


def fitted(shapes, observed, cost, penalty=PENALTY):
    """Logistic regression on a soft maximum of rules, each of which weighs the columns that a shape names."""
    names, wanted = list(dict.fromkeys(name for shape in shapes for name in shape)), Counter()
    for it in observed:
        wanted[it.search.group] += (it.search.truth > 0).sum()
    rows = np.vstack(
        [np.column_stack([*map(it.columns.get, names), np.ones(len(it.right))]) for it in observed]
    )
    right = np.concatenate([it.right for it in observed])
    weights = np.concatenate([np.where(it.right, 1, cost) / wanted[it.search.group] for it in observed])
    free = np.array([[name in shape for name in names] + [True] for shape in shapes])
    rules = np.array([[10.0 * (name == shape[0]) for name in names] + [-8] for shape in shapes])

    def loss(values):
        rules[free] = values
        each = 3 * rows @ rules.T
        odds = logsumexp(each, axis=1) / 3
        slope = (softmax(each, axis=1).T * weights * (expit(odds) - right)) @ rows
        error = weights @ (np.logaddexp(0, odds) - right * odds)
        return error + penalty * values @ values, slope[free] + 2 * penalty * values

    rules[free] = minimize(loss, rules[free], jac=True, tol=1e-7).x
    return [
        {name: round(weight, 2) for name, weight in zip([*names, "bias"], rule, strict=True) if weight}
        for rule in rules.tolist()
    ]


def rule_shapes(channels):
    """One rule is for a thing that fills the frame, and the others for a thing that is a part of it."""
    # The regions of `appearance` say what kind of scene or surface it is. What counts is being alike beyond.
    scene = ["fixed appearance whole", "fixed appearance region"]
    if "appearance" in channels and "meaning" in channels:
        shapes = [["fixed meaning whole", *scene], ["fixed meaning region", "fixed appearance region"]]
    elif "appearance" in channels:
        shapes = [scene]
    elif "meaning" in channels:
        shapes = [[f"fixed meaning {part}", "fixed meaning emblem"] for part in ("whole", "region")]
        shapes.append(["fixed meaning standout"])
    else:
        return [["surprise"]]
    return [[*shape, "spread"] for shape in shapes] if "keypoints" in channels else shapes


def picture_rules(frames):
    # A fit that is enough alone is enough beside channels that missed the thing, or have yet to index it.
    rules, fit_alone = {}, fitted([["spread"]], frames, WARY)
    for channels in (it for count in range(len(CHANNELS), 0, -1) for it in combinations(CHANNELS, count)):
        own = fitted(rule_shapes(channels), frames, COST if channels in (CHANNELS, ("keypoints",)) else WARY)
        rules[" ".join(channels)] = own + fit_alone if "keypoints" in channels and channels[1:] else own
    return rules


def context_rule(contexts):
    return fitted([list(contexts[0].columns)], contexts, COST)[0]


def pictures_of(library):
    """Of a library of stills, in the order in which they were indexed."""
    snapshot = library.snapshot()
    recordings = snapshot.spans.recording[np.argsort(snapshot.spans.id)]
    return [snapshot.recording(it).sources[0].path for it in recordings]


def searches(group, folder, library, queries, filler=()):
    """`filler` names the pictures that follow the library's own stills."""
    snapshot, known = library.snapshot(), relevance(folder)
    stills = [it.sources[0].path for it in snapshot.recordings() if it.info.still]
    for index, (name, query) in enumerate(queries.items()):
        truth = np.array([known[name][picture] for picture in [*stills, *map(Path, filler)]])
        yield Search(group, folder.name, index % 2, snapshot, query, truth, np.ones(len(truth), bool))


def with_filler(path, seed, source, hours, chances):
    """The seed library and hours of perturbed copies of the source's pictures, and which each copy is of."""
    pictures = pictures_of(source)

    def grow(folder):
        perturber, shares = Perturber(real_keyframes(source.snapshot())), np.array([*map(chances, pictures)])

        def choose(count):
            return perturber.random.choice(len(pictures), count, p=shares / shares.sum())

        return [str(pictures[shot[-1]]) for shot in add_filler(folder, perturber, hours, "filler", choose)]

    return grown(path, seed, grow), json.loads((path / "truth.json").read_text())


def synthetic_searches(bench, libraries, queries):
    """The logos among many other things, and in footage that shows some brands often and others seldom."""
    others = libraries[next(it for it in bench.sets if it != bench.logos)]
    library, filler = with_filler(
        bench.work / "large", libraries[bench.logos], others, LARGE_HOURS, lambda _: 1
    )
    yield from searches("large", bench.logos, library, queries[bench.logos], filler)
    for folder in bench.logos, bench.small:
        boosts = {
            picture: 64 * 0.5**index
            for index, own in enumerate(relevance(folder).values())
            for picture in own
        }
        path, seed = bench.work / f"crowded-{folder.name}", libraries[folder]
        library, filler = with_filler(path, seed, seed, CROWDED_HOURS, lambda it, at=boosts: at.get(it, 1))
        yield from searches(path.name, folder, library, queries[folder], filler)


def check(frames, contexts):
    sources = list(dict.fromkeys(it.search.source for it in frames))
    for field, folds in ("half", (0, 1)), ("source", sources):
        counts = {source: np.zeros(3) for source in sources}
        for fold in folds:
            seen = [[it for it in kind if getattr(it.search, field) != fold] for kind in (frames, contexts)]
            verdicts.RULES, verdicts.CONTEXT = picture_rules(seen[0]), context_rule(seen[1])
            for search in (it.search for it in frames if getattr(it.search, field) == fold):
                ranking, labels = search.run()
                called = labels[ranking.match]
                counts[search.source] += (called > 0).sum(), (called >= 0).sum(), (search.truth > 0).sum()
        for source, (right, called, wanted) in counts.items():
            print(
                f"{source}, its {field} held out: precision {right / called:.3f}, recall {right / wanted:.3f}"
            )


def main(bench, checking):
    libraries, queries, stills = {it: bench.library(it) for it in [*bench.sets, bench.small]}, {}, []
    for folder, library in libraries.items():
        topics = read_topics(folder / "queries.csv")
        queries[folder] = {it.name: Query.of(library.snapshot(), it, CHANNELS) for it in topics}
        stills += searches(folder.name, folder, library, queries[folder])
    logos = libraries[bench.logos]
    names = {it: Query.of(logos.snapshot(), Topic(it, text=it), CHANNELS) for it in queries[bench.logos]}
    words = [frames_of(search) for search in searches("words", bench.logos, logos, names)]
    frames = [frames_of(search) for search in stills]
    verdicts.RULES = picture_rules(frames) | {"words": fitted([["words"]], words, COST, penalty=0)}

    absent = [it._replace(group=f"no {it.group}", allowed=it.truth == 0) for it in stills]
    contexts = [*map(context_of, [*stills, *absent, *synthetic_searches(bench, libraries, queries)])]
    weights = {"rules": verdicts.RULES, "context": context_rule(contexts)}
    Path(verdicts.__file__).with_suffix(".json").write_text(json.dumps(weights, indent=1) + "\n")
    if checking:
        check(frames, contexts)


if __name__ == "__main__":
    main(Bench(*(Path(argument).resolve() for argument in sys.argv[1:3])), "check" in sys.argv[3:])
