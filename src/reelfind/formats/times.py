"""Times as people write them and as editors count them."""

from fractions import Fraction

from reelfind.types import MediaInfo


def clock(seconds: float, decimals: int = 3) -> str:
    """HH:MM:SS.mmm"""
    whole, part = divmod(round(seconds * 10**decimals), 10**decimals)
    text = f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
    return f"{text}.{part:0{decimals}}" if decimals else text


def frame_range(start: float, end: float, rate: Fraction) -> tuple[int, int]:
    """The first frame, and the one after the last. Never empty."""
    first = round(start * rate)
    return first, max(round(end * rate), first + 1)


def _dropped(rate: Fraction, drop: bool) -> int:
    """How many labels drop-frame timecode skips at the start of nine minutes in ten."""
    return round(rate) // 15 if drop else 0


def is_drop_frame(timecode: str | None, rate: Fraction) -> bool:
    return ";" in (timecode or "") and round(rate) % 30 == 0 and round(rate) > 0


def timecode_to_frames(timecode: str, rate: Fraction) -> int:
    hours, minutes, seconds, frames = map(int, timecode.replace(";", ":").split(":"))
    minutes += 60 * hours
    skipped = _dropped(rate, is_drop_frame(timecode, rate)) * (minutes - minutes // 10)
    return (60 * minutes + seconds) * max(round(rate), 1) + frames - skipped


def start_count(info: MediaInfo, rate: Fraction) -> int | None:
    """A file's start timecode in frames at `rate`. The timecode may count 25 beside pictures at 50."""
    if not info.timecode:
        return None
    base = info.timecode_rate or max(round(info.rate or rate), 1)
    return round(Fraction(timecode_to_frames(info.timecode, Fraction(base)) * max(round(rate), 1), base))


def frames_in_a_day(rate: Fraction, drop: bool) -> int:
    return 86_400 * max(round(rate), 1) - _dropped(rate, drop) * (1440 - 144)


def frames_to_timecode(frames: int, rate: Fraction, drop: bool, wrap: bool = True) -> str:
    """Without `wrap`, the hours go on past 23."""
    base, dropped = max(round(rate), 1), _dropped(rate, drop)
    tens, rest = divmod(frames % frames_in_a_day(rate, drop) if wrap else frames, 600 * base - 9 * dropped)
    labels = tens * 600 * base + rest + dropped * (max(rest - dropped, 0) // (60 * base - dropped))
    seconds, frame = divmod(labels, base)
    return f"{clock(seconds, 0)}{';' if drop else ':'}{frame:02}"
