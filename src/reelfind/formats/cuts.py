"""Hits as an editor counts them: whole frames of single files, with exclusive out points."""

from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from reelfind.errors import MediaError, UnreachableError
from reelfind.formats.job import Job, label_of
from reelfind.formats.text import one_line
from reelfind.formats.times import frame_range, is_drop_frame, timecode_to_frames
from reelfind.media.clips import STILL_SECONDS
from reelfind.media.parts import Piece, pieces
from reelfind.media.reader import probe
from reelfind.types import Hit, Interval, MediaInfo, Source

USUAL_RATE = Fraction(25)


@dataclass(frozen=True)
class Reel:
    path: Path
    """For numbered frames, the first."""
    info: MediaInfo
    rate: Fraction
    origin: int
    """The timecode of the first frame, in frames."""
    drop: bool
    length: int


class Cut(NamedTuple):
    reel: Reel
    first: int
    """Counted from the start of the file."""
    last: int
    hit: Hit

    @property
    def name(self) -> str:
        return one_line(label_of(self.hit))

    @property
    def remark(self) -> str:
        return f"rank {self.hit.rank}, score {self.hit.score:.3f}"


def edit_rate(rate: Fraction) -> Fraction:
    """Timecode knows only whole rates, and those that are a thousandth slower."""
    whole = max(round(rate), 1)
    slower = [Fraction(whole * 1000, 1001)] if whole % 6 == 0 else []
    return min([Fraction(whole), *slower], key=lambda one: abs(one - rate))


def cuts_of(job: Job) -> list[Cut]:
    """In the order of the results. A hit that runs on into a camera's next part gives a cut in each."""
    reels: dict[Path, Reel] = {}
    cuts = []
    for hit in job.hits:
        source, info = job.source(hit), job.recording(hit).info
        for piece in pieces(source, info, Interval(0, STILL_SECONDS) if info.still else job.padded(hit)):
            if piece.path not in reels:
                reels[piece.path] = _reel(source, info, piece)
            reel = reels[piece.path]
            first, last = frame_range(*piece.interval, reel.rate)
            cuts.append(Cut(reel, min(first, reel.length - 1), min(last, reel.length), hit))
    return cuts


def sequence_rate(cuts: list[Cut]) -> Fraction:
    """The highest, so that no cut loses frames."""
    return max((cut.reel.rate for cut in cuts if not cut.reel.info.still), default=USUAL_RATE)


def _reel(source: Source, info: MediaInfo, piece: Piece) -> Reel:
    rate, timecode, later = edit_rate(info.rate or USUAL_RATE), info.timecode, piece.offset
    if later:
        # A later part has its own timecode. While it is out of reach, the first part's runs on.
        later *= timecode is not None
        with suppress(MediaError, UnreachableError):
            timecode, later = probe(Source(piece.path)).timecode, 0.0
    origin = (timecode_to_frames(timecode, rate) if timecode else 0) + round(later * rate)
    length = max(round((STILL_SECONDS if info.still else piece.length) * rate), 1)
    path = source.parts[0] if source.frame_rate else piece.path
    return Reel(path, info, rate, origin, is_drop_frame(timecode, rate), length)
