"""Failures in sentences that a person can act on."""

from collections.abc import Mapping
from typing import Any

from reelfind.errors import ReelfindError

_FAULTS = {
    "missing": "is missing",
    "extra_forbidden": "is not known",
    "string_too_short": "must not be empty",
    "too_short": "must not be empty",
    "string_too_long": "is too long: the limit is {max_length} characters",
    "too_long": "has too many entries: the limit is {max_length}",
    "string_pattern_mismatch": "has characters that cannot be used",
    "string_unicode": "has characters that cannot be used",
    "greater_than": "must be above {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than": "must be below {lt:g}",
    "less_than_equal": "must be at most {le:g}",
    "literal_error": "must be {expected}",
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_parsing", "float_type", "finite_number"), "must be a number"),
}


def explained(error: Exception) -> str:
    if isinstance(error, ReelfindError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"The server could not use {error.filename or 'a file'}: {error.strerror.lower()}."
    return "The server failed. Its terminal says why."


def refusal(fault: Mapping[str, Any]) -> str:
    """Of a request that has the wrong shape, from one of pydantic's errors."""
    # A place also holds positions, and the names of a union's members.
    names = [
        name
        for name in map(str, fault["loc"][1:])
        if name.isidentifier() and name.islower() and name not in ("float", "int", "str")
    ]
    if fault["type"] == "value_error":
        reason = str(fault["ctx"]["error"]).rstrip(".")
        return f"{reason[:1].upper()}{reason[1:]}."
    if not names:
        return f"What was sent {'is empty' if fault['type'] == 'missing' else 'cannot be read'}."
    what = _FAULTS.get(fault["type"], "is of the wrong kind").format(**fault.get("ctx", {}))
    return f"The value for “{names[-1].replace('_', ' ')}” {what}."
