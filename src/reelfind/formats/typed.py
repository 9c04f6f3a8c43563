"""Values as people type them, on the command line and in the web app's forms."""

import re
from collections.abc import Iterable
from fractions import Fraction

from reelfind.errors import InputError


def box(text: str) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise InputError(f"{text!r} is not X,Y,W,H") from None
    return x, y, width, height


def pairs(texts: Iterable[str] | None) -> dict[str, str]:
    found = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{text!r} is not NAME=VALUE")
        found[name.strip()] = value
    return found


def regions(texts: list[str] | None) -> dict[str, tuple[float, float, float, float]]:
    found = {name: box(value) for name, value in pairs(texts).items()}
    if len(found) < len(texts or ()):
        raise InputError("Each region needs a name of its own")
    return found


def seconds(text: str) -> float:
    if not re.fullmatch(r"(\d{1,12}:){0,2}(\d{1,12}(\.\d*)?|\.\d+)", text):
        raise InputError(f"{text!r} is not seconds or HH:MM:SS.mmm")
    return sum(float(part) * 60.0**place for place, part in enumerate(reversed(text.split(":"))))


def time_limit(text: str) -> float | str:
    """Seconds, or a source timecode as it stands."""
    from reelfind.types import TIMECODE

    try:
        return text if TIMECODE.fullmatch(text) else seconds(text)
    except InputError:
        raise InputError(f"{text!r} is not seconds or HH:MM:SS.mmm, nor a timecode, HH:MM:SS:FF") from None


def ranks(text: str) -> list[range]:
    ranges = []
    for part in text.replace(",", " ").split():
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not found or not (own := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise InputError(f"{part!r} is not a rank, or a range such as 5-8")
        ranges.append(own)
    return ranges


def frame_rate(text: str) -> float:
    try:
        rate = float(Fraction(text))
    except (ValueError, ZeroDivisionError, OverflowError):
        rate = 0
    if rate <= 0:
        raise InputError(f"{text!r} is not a rate such as 25, 29.97 or 30000/1001")
    return rate
