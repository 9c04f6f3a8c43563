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
