"""Which common activity a label's examples look like, if any.

Examples teach little of SigLIP's 768 directions but their own scenes. Some dozens are enough to pick one
activity that the model knows by name, and that one holds in other scenes too.
"""

from functools import cache
from pathlib import Path

import numpy as np

from reelfind.actions.samples import Samples
from reelfind.actions.syllabus import Syllabus
from reelfind.channels.embedding import unit
from reelfind.types import Array

_SIGNIFICANT = 5.0
"""Standard errors by which an activity must set a label apart. At 4, mere likeness of scene often does."""
_BACKGROUND_TICKS = 25
"""So many of them count as one observation."""


@cache
def _activities() -> Array:
    """From scripts/embed_activities.py."""
    return unit(np.load(Path(__file__).with_suffix(".npy")))


def resembled(syllabus: Syllabus, samples: Samples) -> dict[int, Array]:
    """For the labels that have one, the activity's vector."""
    if "meaning" not in samples.features:
        return {}
    vectors = _activities()
    likeness, labels = samples.features["meaning"][samples.known] @ vectors.T, samples.labels[samples.known]
    observations = [
        *map(len, syllabus.bouts),
        (syllabus.labels == syllabus.background).sum() / _BACKGROUND_TICKS,
    ]
    found = {}
    for label, count in enumerate(observations[:-1]):
        own, others, other_count = (
            likeness[labels == label],
            likeness[labels != label],
            sum(observations) - count,
        )
        if len(own) and len(others) and other_count:
            error = likeness.std(axis=0) * (1 / count + 1 / other_count) ** 0.5 + 1e-6
            apart = (own.mean(axis=0) - others.mean(axis=0)) / error
            if apart.max() >= _SIGNIFICANT:
                found[label] = vectors[apart.argmax()]
    return found
