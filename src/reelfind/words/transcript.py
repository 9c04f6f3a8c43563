"""What is said in a recording, as lines with times."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from reelfind.channels import SUBTITLES
from reelfind.errors import InputError
from reelfind.store.snapshot import Snapshot
from reelfind.words.corpus import words_of

_LONGEST_LINE, _PAUSE = 84, 1.0
"""Characters, as in two lines of a subtitle; and the seconds that end a line of speech."""
_FULL_STOPS = tuple(".?!\u3002\uff1f\uff01")


class Line(NamedTuple):
    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Track:
    origin: Literal["subtitles", "speech"]
    lines: list[Line]
    complete: bool = True
    """False while some of the recording's speech is yet to be indexed."""


def tracks_of(snapshot: Snapshot, recording: int) -> list[Track]:
    """Each track of subtitles, and then the speech if it is indexed."""
    tracks: list[Track] = []
    for text, line in _lines(snapshot, SUBTITLES, recording):
        if text.startswith("\f"):
            tracks.append(Track("subtitles", []))
        tracks[-1].lines.append(line)
    spans = snapshot.spans.of_recording(recording)
    if not (missing := snapshot.unindexed("speech")[spans.start : spans.stop]).all():
        lines = [line for _, line in _lines(snapshot, "speech", recording)]
        tracks.append(Track("speech", lines, not missing.any()))
    return tracks


def chosen(tracks: list[Track], which: int | str | None, name: str) -> Track:
    """By its number from 1, or as "speech" or "subtitles". By default the first."""
    if not tracks:
        raise InputError(
            f"{name} has no subtitles, and its speech is not indexed. Run `reelfind add --preset archive`."
        )
    for number, track in enumerate(tracks, 1):
        if which is None or str(which) in (str(number), track.origin):
            return track
    listed = ", ".join(f"{number} ({track.origin})" for number, track in enumerate(tracks, 1))
    raise InputError(f"{name} has no track {which}. It has {listed}.")


def _lines(snapshot: Snapshot, channel: str, recording: int) -> Iterator[tuple[str, Line]]:
    """Each also as it is stored. Subtitles keep their cues, and speech is parted at pauses and sentences."""
    text, start, end = "", 0.0, 0.0
    for word in words_of(snapshot, channel, recording):
        parted = word.text[0] in "\n\f"
        if channel != SUBTITLES:
            parted = (
                word.start - end > _PAUSE
                or text.endswith(_FULL_STOPS)
                or len(text + word.text) > _LONGEST_LINE
            )
        if text and parted:
            yield text, Line(round(start, 3), round(end, 3), " ".join(text.split()))
            text = ""
        start, end, text = start if text else word.start, word.end, text + word.text
    if text:
        yield text, Line(round(start, 3), round(end, 3), " ".join(text.split()))
