"""A topic as the stages see it."""

from dataclasses import dataclass
from functools import lru_cache

from reelfind.errors import InputError
from reelfind.objects.exemplar import Exemplar
from reelfind.objects.feedback import NO_FEEDBACK, Feedback
from reelfind.types import Topic

MOST_PICTURES = 100


@dataclass(frozen=True, eq=False)
class Query:
    topic: Topic
    feedback: Feedback = NO_FEEDBACK

    def __post_init__(self) -> None:
        if not self.topic.samples and not self.topic.text:
            raise InputError(f"The topic {self.topic.name!r} has neither a picture nor words.")
        if len(self.topic.samples) > MOST_PICTURES:
            raise InputError(f"The topic {self.topic.name!r} has more than {MOST_PICTURES} pictures.")

    def exemplars(self) -> list[Exemplar]:
        return _exemplars(self)


@lru_cache(maxsize=1)
def _exemplars(query: Query) -> list[Exemplar]:
    """The channels share one reading of a topic's pictures, and a long list of topics holds only one's."""
    return [Exemplar.of(sample) for sample in query.topic.samples]
