"""`reelfind evaluate` and `reelfind figures`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from reelfind.cli import common, output

commands = typer.Typer()

_FORMATS = {"table": (".txt",), "csv": (".csv",), "json": (".json",)}
_TruthOption = Annotated[
    Path,
    typer.Option(
        metavar="FILE", help="TREC qrels, THUMOS text, ActivityNet JSON, or a table of files or times."
    ),
]
_LabelOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="A topic or label. By default, all of the truth's.")
]


@commands.command()
def evaluate(
    results: Annotated[Path, typer.Argument(help="Our CSV, JSON or xlsx; or TREC, THUMOS or ActivityNet.")],
    truth: _TruthOption,
    label: _LabelOption = None,
    iou: Annotated[
        list[float] | None,
        typer.Option(metavar="X", help="A temporal IoU threshold. By default 0.3, 0.5, 0.7."),
    ] = None,
    by_file: Annotated[bool, typer.Option("--by-file", help="Score files, ignoring times.")] = False,
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="table (the default), csv or json.")
    ] = None,
    destination: output.OutputOption = None,
    library: common.LibraryOption = None,
) -> None:
    """Score results against truth. Gives the average precision of each query, and its mean."""
    from reelfind import evaluation
    from reelfind.formats.saving import chosen_format, save
    from reelfind.formats.text import Value, aligned, as_csv

    with output.checking(destination, common.open_library(library), results, truth):
        format = chosen_format(_FORMATS, format, destination)
    scored = evaluation.evaluate(results, truth, labels=label or (), ious=iou or (), by_file=by_file)
    heading, lines = ("query", *scored.means), [*scored.scores.items(), ("mean", scored.means)]
    if format == "json":
        text = json.dumps({"queries": scored.scores, "mean": scored.means}, indent=1) + "\n"
    elif format == "csv":
        values: list[list[Value]] = [[query, *own.values()] for query, own in lines]
        text = as_csv([heading, *values])
    else:
        rows = [(query, *(f"{value:.4f}" for value in own.values())) for query, own in lines]
        text = "\n".join(aligned([heading, *rows], right=range(1, len(heading)))) + "\n"
    save(text, destination)
    common.say(*scored.notes)


@commands.command()
def figures(
    truth: _TruthOption,
    folder: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="For the plots and tables.")
    ],
    topics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For the instance paper's figures.")
    ] = None,
    examples: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For the action paper's figures.")
    ] = None,
    label: _LabelOption = None,
    complete: common.CompleteOption = False,
    option: common.MethodOptions = None,
    library: common.LibraryOption = None,
) -> None:
    """Draw the papers' figures for a labelled library. The default method is on the same axes."""
    if (topics is None) == (examples is None):
        raise typer.BadParameter("give either --topics or --examples")
    opened = common.open_library(library)
    with output.checking(
        folder / ("instances.csv" if topics else "actions.csv"), opened, truth, topics, examples
    ):
        options, labels = common.parse_pairs(option), label or []

    from reelfind.evaluation import action_study, inputs, instance_study
    from reelfind.evaluation.figures import draw_actions, draw_instances
    from reelfind.formats.examples import read_examples
    from reelfind.formats.topics import read_topics

    snapshot = opened.snapshot()
    files = (str(source.path) for recording in snapshot.recordings() for source in recording.sources)
    known = inputs.read_truth(truth, files).only(labels)
    if topics:
        runs = instance_study.study_instances(
            snapshot, read_topics(topics), known, folder / "libraries", options, common.say
        )
        written = draw_instances(runs, folder)
    elif examples:
        study = action_study.study_actions(
            snapshot, read_examples(examples, snapshot), complete, known, options, common.say
        )
        written = draw_actions(study, folder)
    common.say(*(f"Wrote {path}" for path in written))
