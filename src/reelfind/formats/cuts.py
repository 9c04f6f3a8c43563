"""Hits as an editor counts them: whole frames of single files, with exclusive out points."""

import math
from collections.abc import Callable, Iterable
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
from reelfind.media.smpte import edit_rate, frames_in_a_day, frames_to_timecode, is_drop_frame, start_count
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
    record: Interval | None = None
    """Its place in the clip that is conformed. Without one, cuts lie end to end."""

    @property
    def speed(self) -> float:
        """1 unless the lengths differ by two frames, which no change of frame rate would explain."""
        seconds = float((self.last - self.first) / self.reel.rate)
        if (
            not self.record
            or self.reel.info.still
            or abs(seconds - self.record.length) < 1.99 / self.reel.rate
        ):
            return 1.0
        return seconds / self.record.length

    @property
    def timecodes(self) -> tuple[str, str]:
        """An out point past midnight reads 24:00:..., as one before its in point would be refused."""
        rate, drop = self.reel.rate, self.reel.drop
        first = (self.reel.origin + self.first) % frames_in_a_day(rate, drop)
        last = first + self.last - self.first
        return frames_to_timecode(first, rate, drop), frames_to_timecode(last, rate, drop, wrap=False)

    @property
    def name(self) -> str:
        return label_of(self.hit)

    @property
    def remark(self) -> str:
        return f"rank {self.hit.rank}, score {self.hit.score:.3f}" + f", {self.hit.judged}" * bool(
            self.hit.judged
        )


def sequence_rate(job: Job) -> Fraction:
    """The highest among the videos, so that no cut loses frames. Stills are held at it."""
    rates = {job.recording(hit).info.rate for hit in job.hits}
    return max((edit_rate(rate) for rate in rates if rate), default=USUAL_RATE)


def sequence_size(cuts: Iterable[Cut]) -> tuple[int, int]:
    sizes = [(cut.reel.info.width, cut.reel.info.height) for cut in cuts if not cut.reel.info.still]
    return max(sizes, default=(1920, 1080))


def at_rate(frame: int, reel: Reel, rate: Fraction) -> int:
    """The first frame at the sequence's rate that shows this frame of the reel."""
    return math.ceil(frame * rate / reel.rate)


def record_ranges(cuts: Iterable[Cut], rate: Fraction) -> list[range]:
    """The frames that each cut takes in a sequence at this rate."""
    ranges, reached = [], 0
    for cut in cuts:
        length = at_rate(cut.last, cut.reel, rate) - at_rate(cut.first, cut.reel, rate)
        first, last = frame_range(*cut.record, rate) if cut.record else (reached, reached + length)
        first = max(first, reached)
        reached = max(last, first + 1)
        ranges.append(range(first, reached))
    return ranges


def cuts_of(job: Job, counted_at: Callable[[Fraction], Fraction] = edit_rate) -> list[Cut]:
    """In the order of the results. A hit that runs on into a camera's next part gives a cut in each."""
    reels: dict[Path, Reel] = {}
    cuts, still_rate = [], sequence_rate(job)
    for hit in job.hits:
        source, info = job.source(hit), job.recording(hit).info
        rate = counted_at(info.rate or still_rate)
        place = hit.in_clip if job.conforms else None
        whole = Interval(0, place.length if place else STILL_SECONDS) if info.still else job.padded(hit)
        parts = parts_in(source, info, whole)
        # Less than half a frame in a part is rounding, and would flash up as a whole one.
        for part in [one for one in parts if 2 * one.interval.length * rate >= 1] or parts[:1]:
            if part.path not in reels:
                reels[part.path] = reel_of(source, info, part, rate)
            reel = reels[part.path]
            first, last = frame_range(*part.interval, rate)
            if not (place and info.still):
                first, last = min(first, reel.length - 1), min(last, reel.length)
            own = Interval(*(part.offset + time for time in part.interval))
            cuts.append(Cut(reel, first, last, hit, place and own.mapped(whole, place)))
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
