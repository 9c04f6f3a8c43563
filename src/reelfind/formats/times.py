"""Times as people write them and as editors count them."""

from fractions import Fraction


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
    return ";" in (timecode or "") and round(rate) in (30, 60)


def timecode_to_frames(timecode: str, rate: Fraction) -> int:
    hours, minutes, seconds, frames = map(int, timecode.replace(";", ":").split(":"))
    minutes += 60 * hours
    skipped = _dropped(rate, is_drop_frame(timecode, rate)) * (minutes - minutes // 10)
    return (60 * minutes + seconds) * max(round(rate), 1) + frames - skipped


def frames_to_timecode(frames: int, rate: Fraction, drop: bool) -> str:
    base, dropped = max(round(rate), 1), _dropped(rate, drop)
    tens, rest = divmod(frames, 600 * base - 9 * dropped)
    frames += dropped * (9 * tens + max(rest - dropped, 0) // (60 * base - dropped))
    seconds, frame = divmod(frames, base)
    return f"{clock(seconds % 86400, 0)}{';' if drop else ':'}{frame:02}"
