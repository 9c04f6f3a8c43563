"""Subtitles as text, from files beside a video and from the streams inside it."""

import html
import io
import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import av

from reelfind.errors import MediaError
from reelfind.media.container import Video, opened
from reelfind.media.files import open_file
from reelfind.media.kinds import SOUND_SUFFIXES, VIDEO_SUFFIXES

LARGEST_FILE = 32 << 20
_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp", ".smi", ".sami")
_TEXT_CODECS = {"ass", "ssa", "subrip", "srt", "text", "mov_text", "webvtt"}
_LONGEST_OPEN_CUE = 5.0
_HIDDEN_IN_VTT = re.compile(
    r"^(NOTE|STYLE|REGION)\b.*?(\n[ \t]*\n|\Z)|(?<=\n\n)[^\n]+\n(?=[^\n]*-->)", re.M | re.S
)
"""Comments and the names of cues, which would be read as the text of the cue before."""
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>|<[\d:.]+>")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    """One line."""


class SubtitleFinder:
    """Finds a video's subtitle files, such as `film.srt` and `film.de.vtt`. It lists each folder once."""

    def __init__(self) -> None:
        self._in_folder = cache(_listing)

    def of(self, video: Path) -> list[Path]:
        """Raises OSError if the folder is out of reach."""
        names, footage = self._in_folder(video.parent)
        stem, found = _comparable(video.stem), []
        for key, name in names[bisect_left(names, (f"{stem}.", "")) : bisect_left(names, (f"{stem}/", ""))]:
            tags = key.removeprefix(stem).split(".")[1:-1]
            longer = {".".join([stem, *tags[: count + 1]]) for count in range(len(tags))}
            if footage.isdisjoint(longer - {_comparable(video.name)}):  # film.2.srt is that of film.2.mp4
                found.append(video.with_name(name))
        return found


def _comparable(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _listing(folder: Path) -> tuple[list[tuple[str, str]], set[str]]:
    """The subtitle files in order, by their comparable and true names; and the names and stems of footage."""
    names = [(_comparable(name), name) for name in os.listdir(folder)]  # noqa: PTH208 (quicker)
    footage = [Path(key) for key, _ in names if Path(key).suffix in VIDEO_SUFFIXES | SOUND_SUFFIXES]
    subtitles = sorted(pair for pair in names if pair[0].endswith(_SUFFIXES))
    return subtitles, {name for path in footage for name in (path.name, path.stem)}


def read_sidecar(path: Path) -> list[Cue]:
    """Raises MediaError or UnreachableError, whose message is the reason without the file's name."""
    import pysubs2

    with open_file(path) as file:
        data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise MediaError(f"it is over the limit of {LARGEST_FILE >> 20} MB for subtitles")
    text = io.StringIO(_decoded(data), newline=None).read()
    stated = "ass" if re.match(r"\s*\[Script Info]", text) else None  # otherwise it is known by its styles
    if text.startswith("WEBVTT"):
        stated, text = "vtt", _HIDDEN_IN_VTT.sub("", text)
    if not text.strip():
        return []
    try:
        events = pysubs2.SSAFile.from_string(text, stated).events
    except Exception as error:  # its parsers raise whatever they stumble on
        raise MediaError("it is damaged, or in no known format of subtitles") from error
    return _tidy(Cue(it.start / 1000, it.end / 1000, it.plaintext) for it in events if it.is_text)


def _decoded(data: bytes) -> str:
    from charset_normalizer import from_bytes

    with suppress(UnicodeDecodeError):
        return data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    # The times would drown the words from which the encoding is guessed.
    guesses = from_bytes(re.sub(rb"(?m)^[\d\s:,.>-]+$", b"", data))
    best = guesses.best()
    # A few accents fit many code pages equally well, and the Western one is by far the commonest.
    western = (
        any("cp1252" in it.could_be_from_charset and it.chaos <= best.chaos for it in guesses) if best else 1
    )
    return data.decode(best.encoding if best and not western else "cp1252", "replace")


def text_streams(video: Video) -> list[Any]:
    """Subtitles that are pictures, as on DVDs, are left out."""
    streams = video.container.streams.subtitles
    return [
        it for it in streams if it.codec_context and it.codec_context.codec.canonical_name in _TEXT_CODECS
    ]


def read_embedded(path: Path, beat: Callable[[], None]) -> list[list[Cue]]:
    """A track for each stream of text. The file is read through only if it has one."""
    with opened(path, beat, sound=True) as video:
        count = len(text_streams(video))
    tracks = []
    for index in range(count):
        with opened(path, beat, sound=True) as video:
            tracks.append(_tidy(_cues_of(video, text_streams(video)[index])))
    return tracks


def _cues_of(video: Video, stream: Any) -> Iterator[Cue]:
    from pysubs2 import SSAEvent

    for packet in video.packets(stream):
        start = video.time_of(packet)
        length = float((packet.duration or 0) * packet.time_base) or _LONGEST_OPEN_CUE
        with suppress(av.FFmpegError):  # damage costs only its own cue
            for subtitle in stream.codec_context.decode(packet):
                # Every decoder of text gives the fields of an event in ASS, of which the text is the ninth.
                event = SSAEvent(text=subtitle.ass.decode(errors="replace").split(",", 8)[-1])
                if event.is_text:
                    yield Cue(start, start + length, event.plaintext)


def _tidy(cues: Iterable[Cue]) -> list[Cue]:
    """In order and without markup. Captions that roll up repeat their lines, which count once."""
    tidy: list[Cue] = []
    shown: list[str] = []
    reached = 0.0
    for start, end, text in sorted(
        (cue for cue in cues if cue.start < cue.end > 0), key=lambda cue: cue.start
    ):
        plain = html.unescape(_TAG.sub("", text))
        lines = [line for raw in plain.split("\n") if (line := " ".join(_CONTROL.sub(" ", raw).split()))]
        follows = start < reached if lines == shown else start <= reached + 0.05
        repeated = next((n for n in range(len(lines), 0, -1) if follows and lines[:n] == shown[-n:]), 0)
        if new := " ".join(lines[repeated:]):
            tidy.append(Cue(max(start, 0.0), end, new))
        shown, reached = lines, end
    return tidy
