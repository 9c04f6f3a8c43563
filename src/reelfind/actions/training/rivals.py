"""Sort labels into groups that exclude each other. One detector learns each group, and its labels compete."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from reelfind.actions.annotations import Annotations
from reelfind.actions.timeline import concatenated_ranges
from reelfind.errors import InputError

MOST_GROUPS = 50
"""Each takes up to a second to train, and a scan of its own."""
_MOST_OVERLAP = 0.25
"""Of the rarer label's time. Labels that share no more than this were only marked loosely."""


def rival_groups(annotations: Mapping[str, Annotations]) -> list[list[Annotations]]:
    """Every label is in one group: a greedy colouring of the graph of labels that happen at once."""
    labels = [annotations[label] for label in sorted(annotations)]
    ranges = [label.positive.pairs for label in labels]
    edges = np.unique(np.concatenate(ranges))
    pieces = [concatenated_ranges(np.searchsorted(edges, own)) for own in ranges]
    columns, bounds = np.concatenate(pieces), np.cumsum([0, *map(len, pieces)])
    covers = csr_array((np.sqrt(np.diff(edges))[columns], columns, bounds))
    shared = (covers @ covers.T).toarray().round()
    together = shared > _MOST_OVERLAP * np.minimum.outer(shared.diagonal(), shared.diagonal())

    group_of = np.full(len(labels), -1)
    for label in np.argsort(together.sum(axis=1), kind="stable"):
        free = np.setdiff1d(np.arange(MOST_GROUPS), group_of[together[label]])
        if not len(free):
            raise InputError(
                f"Too many labels happen at the same time as {labels[label].label!r}. "
                f"The limit is {MOST_GROUPS} at once."
            )
        group_of[label] = free[0]
    return [[labels[label] for label in np.flatnonzero(group_of == group)] for group in np.unique(group_of)]
