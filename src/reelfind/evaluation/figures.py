"""Draws the papers' figures, and saves the numbers behind them."""

import io
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from reelfind.evaluation.action_study import DEFAULT, EXHAUSTIVE, ActionStudy, Trial
from reelfind.formats.saving import save
from reelfind.formats.text import as_csv

if TYPE_CHECKING:
    from reelfind.evaluation.instance_study import Outcome

_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "text.parse_math": False,  # a label may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "reelfind",
}
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")
_OURS: Any = {"color": "#d55e00", "marker": "*", "markersize": 11, "linestyle": "none", "zorder": 3}


@contextmanager
def _figure(path: Path, size: tuple[float, float], written: list[Path]) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(size, layout="constrained")
        yield figure
        handles, names = figure.axes[0].get_legend_handles_labels()
        if names:
            figure.legend(handles, names, loc="outside right center")
        figure.savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    written += save(picture.getvalue(), path)


def _panels(path: Path, labels: Sequence[str], written: list[Path]) -> Iterator[tuple[str, Axes]]:
    columns = math.ceil(math.sqrt(len(labels)))
    rows = math.ceil(len(labels) / columns)
    with _figure(path, (3.4 * columns + 1.8, 2.5 * rows + 0.3), written) as figure:
        for index, label in enumerate(labels):
            yield label, figure.add_subplot(rows, columns, index + 1, title=label)


def draw_actions(study: ActionStudy, folder: Path) -> list[Path]:
    """The action paper's Figures 1, 3 and 4."""
    labels = list(study.distances)
    written = save(as_csv([Trial._fields, *study.trials]), folder / "actions.csv")
    for label, axes in _panels(folder / "hamming-distances.svg", labels, written):
        positive, others = study.distances[label] / np.maximum(
            study.distances[label].sum(1, keepdims=True), 1
        )
        axes.bar(np.arange(len(positive)), positive, color=_COLOURS[0], label="positive windows")
        axes.step(
            np.arange(len(others)), others, where="mid", color="black", linewidth=1, label="other windows"
        )
        axes.set(xlabel="Hamming distance from the detector", ylabel="Share of windows")
    for measure, name in (
        ("recall", "Recall of exhaustive search"),
        ("average_precision", "Average precision"),
    ):
        for label, axes in _panels(folder / f"{measure.replace('_', '-')}-by-share.svg", labels, written):
            _curves(axes, [trial for trial in study.trials if trial.label == label], measure)
            axes.set(xlabel="Windows scored", ylabel=name, xlim=(0, None), ylim=(0, None))
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return written


def _curves(axes: Axes, trials: list[Trial], measure: str) -> None:
    """Each point is a mean over the seeds, with a bar of one standard deviation."""
    curves: dict[str, dict[float, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        curves[trial.curve][trial.setting].append((trial.share, getattr(trial, measure)))
    kinds = list(dict.fromkeys(name.partition(" ")[2] for name in curves if " " in name))
    for name, settings in curves.items():
        points = np.array(list(settings.values()))
        (share, value), spread = points.mean(axis=1).T, points[..., 1].std(axis=1)
        method, _, kind = name.partition(" ")
        if name == EXHAUSTIVE:
            axes.axhline(value[0], color="grey", linewidth=1, label=name)
        elif name == DEFAULT:
            axes.plot(share, value, label=name, clip_on=False, **_OURS)
        else:
            colour = _COLOURS[kinds.index(kind)] if kind else "black"
            style = ".--" if method == "probe" else ".-"
            axes.errorbar(
                share, value, spread, fmt=style, color=colour, linewidth=1, elinewidth=0.5, label=name
            )


def draw_instances(outcomes: dict[str, "Outcome"], folder: Path) -> list[Path]:
    """The instance paper's Figures 1 and 2."""
    rows = [
        (run, topic, precision, outcome.seconds[topic])
        for run, outcome in outcomes.items()
        for topic, precision in outcome.average_precision.items()
    ]
    written = save(
        as_csv([("run", "topic", "average_precision", "seconds"), *rows]), folder / "instances.csv"
    )
    presets = [run for run in outcomes if run != DEFAULT]
    styles: dict[str, Any] = {DEFAULT: _OURS} | {
        run: {"color": colour, "marker": marker, "linestyle": "none", "markersize": 5}
        for run, colour, marker in zip(presets, _COLOURS, "v^sDo", strict=True)
    }
    topics = list(outcomes[DEFAULT].average_precision)
    with _figure(folder / "ap-by-topic.svg", (min(4 + 0.25 * len(topics), 40), 3.6), written) as figure:
        axes = figure.add_subplot(ylabel="Average precision", ylim=(-0.03, 1.05))
        for run, outcome in outcomes.items():
            axes.plot([outcome.average_precision[topic] for topic in topics], label=run, **styles[run])
        axes.set_xticks(range(len(topics)), topics, rotation=60, ha="right", rotation_mode="anchor")
    with _figure(folder / "map-by-time.svg", (6, 3.2), written) as figure:
        axes = figure.add_subplot(xlabel="Seconds a topic", ylabel="MAP", xscale="log", ylim=(0, 1.05))
        for run, outcome in outcomes.items():
            axes.plot(outcome.mean_seconds, outcome.mean_precision, label=run, **styles[run])
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    return written
