"""The `subtitles` channel. It comes into a library with the first subtitles; nobody asks for it."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import ClassVar

from reelfind.channels.base import Channel
from reelfind.channels.words.columns import Word, passages_of, word_columns
from reelfind.channels.words.letters import word_places
from reelfind.media.subtitles import Cue
from reelfind.types import Columns, Settings


class Subtitles(Channel):
    """All the tracks of a recording lie in the piece of its first span, one after another.

    A track's text begins with a form feed. The further column `stamp` says what they were read from.
    """

    retrievers: ClassVar[Mapping[str, str]] = {"said": "reelfind.words.retrieval:SpokenRetriever"}

    @classmethod
    def prepare(cls, options: Settings, stored: Settings | None) -> Settings:
        return {"sparse": True}


def subtitle_columns(tracks: Iterable[Iterable[Cue]]) -> Columns:
    return word_columns(passage for track in tracks for passage in passages_of(_words_of(track)))


def _words_of(track: Iterable[Cue]) -> Iterator[Word]:
    """A cue's time is shared out among its words by their length."""
    for index, (start, end, text) in enumerate(track):
        text, pace = ("\n" if index else "\f") + text, (end - start) / (len(text) + 1)
        for (_, first), (_, last) in pairwise([(0, 0), *word_places(text)]):
            yield Word(text[first:last], start + first * pace, start + last * pace)
