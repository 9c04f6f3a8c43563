"""A topic, described by each channel that is searched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from reelfind.channels import channel_class
from reelfind.channels.embedding import Embedding
from reelfind.errors import InputError
from reelfind.objects.embeddings.aim import Aim, Aims
from reelfind.objects.embeddings.space import Space, fixed_spaces
from reelfind.objects.exemplar import Exemplar
from reelfind.objects.keypoints.views import View, views_of
from reelfind.store.snapshot import Snapshot, threads
from reelfind.types import Array, Topic

if TYPE_CHECKING:
    from reelfind.channels.meaning import Meaning

LEARNED = ("appearance", "meaning")
CHANNELS = ("keypoints", *LEARNED)
MOST_PICTURES = 100


def embedding(snapshot: Snapshot, channel: str) -> Embedding:
    model = snapshot.memo(("model", channel), lambda: channel_class(channel)(snapshot.channels[channel]))
    return cast(Embedding, model)


@dataclass(frozen=True)
class Query:
    views: list[View]
    vectors: dict[str, Array]
    """For each learned channel, [pictures, 2, width]: to compare with whole frames, and with regions."""
    text: Array | None

    def aims(self, spaces: Callable[[str], tuple[Space, Space]]) -> Aims:
        """For its words, and for its pictures in each channel's spaces."""
        words = {} if self.text is None else {"words": Aim.of_words(self.text)}
        return words | {name: Aim.of_pictures(name, spaces(name), it) for name, it in self.vectors.items()}

    @cached_property
    def fixed_aims(self) -> Aims:
        """Its pictures, or else its words, in spaces that no library changes."""
        return {
            name: aim for name, aim in self.aims(fixed_spaces).items() if name != "words" or not self.vectors
        }

    @classmethod
    def of(cls, snapshot: Snapshot, topic: Topic, channels: Sequence[str]) -> "Query":
        if not topic.samples and not topic.text:
            raise InputError(f"The topic {topic.name!r} has neither a picture nor words.")
        if len(topic.samples) > MOST_PICTURES:
            raise InputError(f"The topic {topic.name!r} has more than {MOST_PICTURES} pictures.")
        if not topic.samples and "meaning" not in channels:
            snapshot.require("meaning")
            raise InputError("Only the methods fused and meaning can search by words.")
        exemplars = [Exemplar.of(sample) for sample in topic.samples]

        def embed(channel: str) -> Array:
            model = embedding(snapshot, channel)
            return np.stack([model.embed_thing(it.alone(), it.scene()) for it in exemplars])

        # The channels work side by side, and so do their models' first loads.
        learned = {name: threads().submit(embed, name) for name in LEARNED if name in channels and exemplars}
        views = [view for it in exemplars if "keypoints" in channels for view in views_of(it)]
        text = None
        if topic.text and "meaning" in channels:
            text = cast("Meaning", embedding(snapshot, "meaning")).embed_text(topic.text)
        return cls(views, {name: task.result() for name, task in learned.items()}, text)
