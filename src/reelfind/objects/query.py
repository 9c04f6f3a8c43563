"""A topic, described by each channel that is searched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from reelfind.channels import channel_class
from reelfind.channels.embedding import Embedding
from reelfind.errors import InputError
from reelfind.objects.examples import Exemplar
from reelfind.objects.keypoints.views import View, views_of
from reelfind.store.snapshot import Snapshot
from reelfind.types import Array, Topic

if TYPE_CHECKING:
    from reelfind.channels.meaning import Meaning

LEARNED = ("appearance", "meaning")
CHANNELS = ("keypoints", *LEARNED)
MOST_PICTURES = 100


def embedding(snapshot: Snapshot, channel: str) -> Embedding:
    return cast(Embedding, channel_class(channel)(snapshot.channels[channel]))


@dataclass(frozen=True)
class Query:
    views: list[View]
    vectors: dict[str, Array]
    """For each learned channel, [pictures, 2, width]: to compare with whole frames, and with regions."""
    text: Array | None

    @classmethod
    def of(cls, snapshot: Snapshot, topic: Topic, channels: Sequence[str]) -> "Query":
        if not topic.samples and not topic.text:
            raise InputError(f"The topic {topic.name!r} has neither a picture nor words.")
        if len(topic.samples) > MOST_PICTURES:
            raise InputError(f"The topic {topic.name!r} has more than {MOST_PICTURES} pictures.")
        views: list[View] = []
        vectors: dict[str, list[Array]] = {}
        for exemplar in map(Exemplar.of, topic.samples):
            views += views_of(exemplar) if "keypoints" in channels else []
            for name in LEARNED:
                if name in channels:
                    vectors.setdefault(name, []).append(
                        embedding(snapshot, name).embed_thing(exemplar.alone(), exemplar.scene())
                    )
        text = None
        if topic.text and "meaning" in channels:
            text = cast("Meaning", embedding(snapshot, "meaning")).embed_text(topic.text)
        elif not topic.samples:
            snapshot.require("meaning")
            raise InputError("Only the methods fused and meaning can search by words.")
        return cls(views, {name: np.stack(each) for name, each in vectors.items()}, text)
