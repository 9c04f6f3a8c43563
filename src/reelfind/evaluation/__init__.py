"""Scores for results against truth, and the papers' figures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from reelfind.evaluation import scoring
from reelfind.evaluation.inputs import read_rankings, read_truth
from reelfind.evaluation.scoring import Evaluation, Rankings
from reelfind.types import OneOrMany, PathLike, Results, each


def evaluate(
    results: Results | PathLike,
    truth: PathLike,
    *,
    labels: OneOrMany[str] = (),
    ious: Sequence[float] = (),
    by_file: bool = False,
) -> Evaluation:
    """Average precision of a search's results, or of a file of any tool's, for each query of the truth."""
    truth = Path(truth)
    rankings = Rankings.of(results) if isinstance(results, Results) else read_rankings(Path(results), truth)
    known = read_truth(truth, (hit.file for hits in rankings.hits.values() for hit in hits))
    return scoring.evaluate(rankings, replace(known.only(each(labels)), ious=ious or known.ious), by_file)
