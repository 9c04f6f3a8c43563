"""The `speech` channel: what Whisper hears."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from reelfind.channels.base import SoundChannel
from reelfind.channels.words.columns import Word, passages_of, word_columns
from reelfind.channels.words.voice import quietest, speech_in, speech_probabilities, windows
from reelfind.channels.words.whisper import MODELS, RATE, Whisper, languages
from reelfind.errors import InputError
from reelfind.intervals import Intervals
from reelfind.media.sound import read_sound
from reelfind.types import Array, Columns, Interval, MediaInfo, Settings, Source

_LONGEST_WINDOW = 24.0
"""Seconds of speech that are recognised together. Whisper tends to leave out the end of a full window."""
_EDGE_REACH = 4.0
"""How far a span's edge may move to find a pause."""
_UNHEARD = 2.0
"""Seconds of speech after the last word that show the decoder to have stopped early."""


def _weights(settings: Settings) -> Settings:
    return {name: settings[name] for name in ("model", "weights")}


class Speech(SoundChannel):
    retrievers: ClassVar[Mapping[str, str]] = {"said": "reelfind.words.retrieval:SpokenRetriever"}

    @classmethod
    def prepare(cls, options: Settings, stored: Settings | None) -> Settings:
        before = stored or {"size": "base", "language": None}
        size = str(options.get("whisper", before["size"])).lower()
        language = str(options.get("language", before["language"]) or "").lower() or None
        if size not in MODELS:
            raise InputError(f"The option whisper is {' or '.join(MODELS)}, not {size!r}.")
        weights = MODELS[size].prepare(
            options, _weights(stored) if stored and size == stored["size"] else None
        )
        if language and language not in (known := languages(MODELS[size], weights)):
            raise InputError(f"Whisper knows no language {language!r}. It knows {', '.join(sorted(known))}.")
        return {**weights, "size": size, "language": language}

    @cached_property
    def recogniser(self) -> Whisper:
        return Whisper(MODELS[self.settings["size"]], _weights(self.settings), self.settings["language"])

    def listen(self, source: Source, info: MediaInfo, span: Interval, beat: Callable[[], None]) -> Columns:
        def read(start: float, end: float) -> Array:
            samples, done = np.zeros(round((end - start) * RATE), np.float32), 0
            for (block,) in read_sound(source, info, Interval(start, end), RATE, "mono"):
                samples[done : done + len(block)] = np.nan_to_num(block).clip(-1, 1)
                done += len(block)
                beat()
            return samples

        def moved(edge: float) -> float:
            """The spans on both sides read the very same samples, and so agree on it."""
            if not _EDGE_REACH < edge < info.duration - _EDGE_REACH:
                return min(edge, info.duration)
            return edge - _EDGE_REACH + quietest(read(edge - _EDGE_REACH, edge + _EDGE_REACH))

        if not info.has_sound or (start := moved(span.start)) >= (end := moved(span.end)):
            return word_columns([])
        samples, words = read(start, end), list[Word]()
        speech = speech_in(speech_probabilities(samples, beat)).within(Interval(0, end - start))
        waiting, language = list(windows(samples, speech, _LONGEST_WINDOW)), "en"
        while waiting:
            window = waiting.pop(0)
            sound = np.concatenate(
                [samples[round(first * RATE) : round(last * RATE)] for first, last in window]
            )
            heard, language = self.recogniser.transcribe(sound, language)
            words += _put_back(heard, window)
            rest = window.within(Interval(words[-1].end if heard else np.inf, np.inf))
            if _UNHEARD < rest.total < window.total - _UNHEARD / 2:
                waiting.insert(0, rest)
            beat()
        return word_columns(
            passages_of(it._replace(start=it.start + start, end=it.end + start) for it in words)
        )


def _put_back(words: list[Word], window: Intervals) -> Iterator[Word]:
    """The window's stretches were played end to end. Each word goes to the one that holds its middle."""
    edges = np.cumsum([0, *(stretch.length for stretch in window)])
    for index, word in enumerate(words):
        part = int(np.searchsorted(edges[1:-1], (word.start + word.end) / 2))
        start, end = (
            window.starts[part] + np.clip([word.start, word.end], *edges[part : part + 2]) - edges[part]
        )
        yield word._replace(text=word.text if index else f"\n{word.text.lstrip()}", start=start, end=end)
