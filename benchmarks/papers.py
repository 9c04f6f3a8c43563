"""Measure the papers' methods beside ours, and renew the tables and figures of docs/methods.md.

    python benchmarks/papers.py DATA WORK [things] [actions] [figures] [codes] [--again]

DATA/objects/SET has images/, queries.csv and qrels.csv, and DATA/objects/distractors only images/.
DATA/actions/SET has videos/, examples.csv, truth.csv and scoring.json (labels, and maybe an IoU).

Libraries are kept in WORK; WORK/SET/default may be a link to one that exists. So are the scores of `votes`
and `votes-exact`, which take most of the time: they are measured again only with --again.
"""

import argparse
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from papers_codes import compare_with_codes

from reelfind import Library
from reelfind.channels.presets import RUNS
from reelfind.evaluation.action_study import study_actions
from reelfind.evaluation.figures import draw_actions, draw_instances
from reelfind.evaluation.inputs import read_truth
from reelfind.evaluation.instance_study import study_instances
from reelfind.evaluation.scoring import BY_FILE, Rankings, evaluate, iou_measure
from reelfind.formats.examples import read_examples
from reelfind.formats.topics import read_topics
from reelfind.papers.action.retrieval import METHODS

DOCS = Path(__file__).resolve().parent.parent / "docs"
STEPS = ("things", "actions", "figures", "codes")
TOP = 1000


def renew(name, heading, rows):
    """Replace the table between the page's two markers of that name."""
    lines = [heading, ["---"] * len(heading), *rows]
    cells = ([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in line] for line in lines)
    table = "".join(f"| {' | '.join(line)} |\n" for line in cells)
    print(table, flush=True)
    page = DOCS / "methods.md"
    between = rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)"
    page.write_text(re.sub(between, table, page.read_text("utf-8"), flags=re.DOTALL), "utf-8")


class Bench:
    def __init__(self, data, work, again):
        self.work, self.distractors = work, data / "objects/distractors/images"
        self.object_sets = sorted(path.parent for path in data.glob("objects/*/qrels.csv"))
        self.action_sets = sorted(path.parent for path in data.glob("actions/*/truth.csv"))
        self.record = work / "measured.json"
        self.measured = json.loads(self.record.read_text()) if self.record.exists() and not again else {}

    def library(self, folder, preset=None):
        """An object set's begins as a copy of the distractors', which are so indexed once."""
        path = self.work / folder.name / (f"libraries/{preset}" if preset else "default")
        if folder in self.object_sets and not path.exists():
            shared = Library(self.work / "distractors" / (preset or "default"))
            shared.add(self.distractors, preset=preset)
            shutil.copytree(shared.path, path)
        library = Library(path)
        library.add(folder / ("images" if folder in self.object_sets else "videos"))
        return library

    def find(self, folder, method, preset=None):
        key = f"{folder.name}: {method} {preset}"
        if not preset or key not in self.measured:
            results = self.library(folder, preset).find(topics=folder / "queries.csv", method=method, top=TOP)
            self.measured[key] = evaluate(Rankings.of(results), read_truth(folder / "qrels.csv", ())).means[
                BY_FILE
            ]
            self.record.write_text(json.dumps(self.measured, indent=1))
        return self.measured[key]

    def action_truth(self, folder):
        """The truth of the labels that count, and the IoU at which they do."""
        scoring = json.loads((folder / "scoring.json").read_text("utf-8"))
        return read_truth(folder / "truth.csv", ()).only(scoring["labels"]), scoring.get("iou")

    def detect(self, folder, method):
        truth, iou = self.action_truth(folder)
        examples, labels = folder / "examples.csv", list(truth.right)
        results = self.library(folder).detect(examples, labels=labels, complete=True, method=method, top=TOP)
        scored = evaluate(Rankings.of(results), replace(truth, ious=[iou] if iou else []), by_file=not iou)
        share = fmean(details.get("share_scored", 1.0) for details in results.details.values())
        return f"{scored.means[iou_measure(iou) if iou else BY_FILE]:.3f} ({share:.0%})"

    def things(self):
        rows = []
        for method, preset in [
            ("fused", None),
            ("votes-exact", "two280px"),
            *(("votes", run) for run in RUNS),
        ]:
            scores = [self.find(folder, method, preset) for folder in self.object_sets]
            rows.append([f"`{method}`, {preset or 'the default'}", *scores, fmean(scores)])
        renew("things", ["Method", *(folder.name for folder in self.object_sets), "mean"], rows)

    def actions(self):
        rows = [
            [f"`{way}`", *(self.detect(folder, way) for folder in self.action_sets)]
            for way in ("fused", *METHODS)
        ]
        renew("actions", ["Method", *(folder.name for folder in self.action_sets)], rows)

    def figures(self):
        """Of the object set with the fewest topics, and of the first action set that has times."""
        folder = min(self.object_sets, key=lambda one: len(read_topics(one / "queries.csv")))
        topics, truth = read_topics(folder / "queries.csv"), read_truth(folder / "qrels.csv", ())
        out, snapshot = self.work / folder.name, self.library(folder).snapshot()
        written = draw_instances(study_instances(snapshot, topics, truth, out / "libraries", {}, print), out)

        folder = next(one for one in self.action_sets if self.action_truth(one)[1])
        examples, (truth, _) = read_examples(folder / "examples.csv"), self.action_truth(folder)
        study = study_actions(self.library(folder).snapshot(), examples, True, truth, {}, print)
        (DOCS / "figures").mkdir(exist_ok=True)
        for path in written + draw_actions(study, self.work / folder.name):
            if path.suffix == ".svg":
                shutil.copyfile(path, DOCS / "figures" / path.name)

    def codes(self):
        folder = min(self.object_sets, key=lambda one: len(read_topics(one / "queries.csv")))
        renew("codes", *compare_with_codes(self.library(folder).snapshot(), folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("steps", nargs="*", metavar="STEP", help="by default, all of them")
    parser.add_argument("--again", action="store_true")
    given = parser.parse_args()
    if set(given.steps) - set(STEPS):
        parser.error(f"the steps are {', '.join(STEPS)}")
    bench = Bench(given.data, given.work, given.again)
    for step in given.steps or STEPS:
        getattr(bench, step)()
