"""Dates as files and people give them: a year, a month or a day, as in `2019-03-01`."""

import re
from datetime import date
from typing import NamedTuple

from reelfind.errors import InputError

_IN_A_FILE = re.compile(r"(\d{4})(?:[-:/.]?(\d\d)(?:[-:/.]?(\d\d))?)?(?:[T ].*)?")
_TYPED = re.compile(r"\d{4}(-\d\d){0,2}")
_UNSET_CLOCKS = ("1904-01-01", "1970-01-01")
"""Where the clocks of QuickTime and of Unix begin."""
_FIRST_PHOTOGRAPH = 1826


def date_in(text: str) -> str | None:
    """Of a tag such as `2019:03:01 12:00:00`, in the tag's own time zone. None if it holds no real one."""
    if not (found := _IN_A_FILE.fullmatch(text.strip("\0 \t\r\n"))):
        return None
    year, month, day = found.groups()
    try:
        date(int(year), int(month or 1), int(day or 1))
    except ValueError:
        return None
    stated = "-".join(filter(None, found.groups()))
    return None if stated in _UNSET_CLOCKS or int(year) < _FIRST_PHOTOGRAPH else stated


class Period(NamedTuple):
    """From the beginning of one date to the end of another. An empty one leaves that side open."""

    first: str
    last: str

    @classmethod
    def of(cls, text: str) -> "Period":
        first, dots, last = (part.strip() for part in text.partition(".."))
        period = cls(first, last if dots else first)
        if not any(period) or not all(map(_is_date, filter(None, period))):
            raise InputError(
                f"{text!r} is not a date such as 2019 or 2019-03-01, or a range such as 2019..2020 or ..1989"
            )
        if not period.meets(first):
            raise InputError(f"The dates {text} end before they start")
        return period

    def meets(self, stated: str) -> bool:
        """A file that gives only its year may be of any day in it."""
        return self.first[: len(stated)] <= stated and stated[: len(self.last)] <= self.last


def _is_date(text: str) -> bool:
    try:
        return bool(_TYPED.fullmatch(text) and date.fromisoformat(f"{text}-01-01"[:10]))
    except ValueError:
        return False
