"""SMPTE timecode: labels for frames, which count on from a file's start timecode."""

from fractions import Fraction

from reelfind.types import MediaInfo


def edit_rate(rate: Fraction) -> Fraction:
    """Timecode knows only whole rates, and those that are a thousandth slower."""
    whole = max(round(rate), 1)
    slower = [Fraction(whole * 1000, 1001)] if whole % 6 == 0 else []
    return min([Fraction(whole), *slower], key=lambda one: abs(one - rate))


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
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{';' if drop else ':'}{frame:02}"


def timecode_at(info: MediaInfo, time: float) -> str | None:
    """Of the frame that begins at this time, as editors count it. None for a file without timecode."""
    if not (info.rate and info.timecode):
        return None
    rate = edit_rate(info.rate)
    count = (start_count(info, rate) or 0) + round(time * rate)
    return frames_to_timecode(count, rate, is_drop_frame(info.timecode, rate))


def time_at(info: MediaInfo, timecode: str) -> float:
    """The reverse, which may lie outside the file. A file without timecode counts from 00:00:00:00."""
    rate = edit_rate(info.rate or Fraction(25))
    drop = is_drop_frame(info.timecode or timecode, rate)
    label = timecode.replace(";", ":").replace(":", ";" if drop else ":")
    count = timecode_to_frames(label, rate) - (start_count(info, rate) or 0)
    after_midnight = count + frames_in_a_day(rate, drop)
    return float((after_midnight if after_midnight <= info.duration * rate else count) / rate)
