"""Hits as an editor counts them: whole frames of single files, with exclusive out points."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from reelfind.errors import MediaError, UnreachableError
from reelfind.formats.job import Job, label_of
from reelfind.formats.times import frame_range
from reelfind.media.clips import STILL_SECONDS
from reelfind.media.container import opened
from reelfind.media.identity import confirm
from reelfind.media.parts import Part, parts_in
from reelfind.media.probing import with_sound_and_timecode
from reelfind.media.reader import is_pictures
from reelfind.media.smpte import edit_rate, is_drop_frame, start_count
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
    frames: tuple[Path, ...]
    """Empty unless it is numbered frames."""
    content: str
    """Tells it from all other footage, wherever it lies."""

    @property
    def channels(self) -> int:
        """Of sound. Where the library does not know and the file is out of reach, stereo."""
        return self.info.sound_channels or 2 * self.info.has_sound


class Cut(NamedTuple):
    reel: Reel
    first: int
    """Counted from the start of the file."""
    last: int
    hit: Hit

    @property
    def name(self) -> str:
        return label_of(self.hit)

    @property
    def remark(self) -> str:
        return f"rank {self.hit.rank}, score {self.hit.score:.3f}"


def sequence_rate(job: Job) -> Fraction:
    """The highest among the videos, so that no cut loses frames. Stills are held at it."""
    rates = {job.recording(hit).info.rate for hit in job.hits}
    return max((edit_rate(rate) for rate in rates if rate), default=USUAL_RATE)


def cuts_of(job: Job, counted_at: Callable[[Fraction], Fraction] = edit_rate) -> list[Cut]:
    """In the order of the results. A hit that runs on into a camera's next part gives a cut in each."""
    reels: dict[Path, Reel] = {}
    cuts, still_rate = [], sequence_rate(job)
    for hit in job.hits:
        source, info = job.source(hit), job.recording(hit).info
        rate = counted_at(info.rate or still_rate)
        parts = parts_in(source, info, Interval(0, STILL_SECONDS) if info.still else job.padded(hit))
        # Less than half a frame in a part is rounding, and would flash up as a whole one.
        for part in [one for one in parts if 2 * one.interval.length * rate >= 1] or parts[:1]:
            if part.path not in reels:
                reels[part.path] = reel_of(source, info, part, rate)
            reel = reels[part.path]
            first, last = frame_range(*part.interval, rate)
            cuts.append(Cut(reel, min(first, reel.length - 1), min(last, reel.length), hit))
    return cuts


def reel_of(source: Source, info: MediaInfo, part: Part, rate: Fraction) -> Reel:
    # A later part has its own timecode. While it is out of reach, the first part's runs on.
    since = part.offset
    if not is_pictures(info) and (part.offset or info.sound_channels is None):  # as in a library of format 1
        with suppress(MediaError, UnreachableError), opened(confirm(source).folder / part.path.name) as video:
            info, since = with_sound_and_timecode(info, video), 0.0
    count = start_count(info, rate)
    origin = 0 if count is None else count + round(since * rate)
    length = max(round((STILL_SECONDS if info.still else part.length) * rate), 1)
    frames = source.parts if source.frame_rate else ()
    content = f"{source.identity.fingerprint if source.identity else source.path} {part.offset:.0f}"
    drop = is_drop_frame(info.timecode, rate)
    return Reel(frames[0] if frames else part.path, info, rate, origin, drop, length, frames, content)
