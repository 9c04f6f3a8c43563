"""OpenTimelineIO: the hits end to end, each at its own frame rate.

The JSON is written here, because the format's library has no wheels for the newest Python.
"""

import json
import os
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

from reelfind.errors import InputError
from reelfind.formats.cuts import Cut, Reel, cuts_of, sequence_rate
from reelfind.formats.job import Documents, Job
from reelfind.media.parts import split_number
from reelfind.store.paths import file_url, pure

_Object = dict[str, Any]
_MEDIA_KEY = "DEFAULT_MEDIA"
_DECIMALS = 3
"""Of a frame: a conformed clip need not have the frame rate of its sources."""


def write_otio(job: Job) -> Documents:
    cuts = cuts_of(job)
    references = {path: _reference(reel) for path, reel in {cut.reel.path: cut.reel for cut in cuts}.items()}
    tracks = [_item("Track.1", "V1", children=_children(cuts, references, sound=False), kind="Video")]
    if any(cut.reel.info.has_sound for cut in cuts):
        tracks.append(_item("Track.1", "A1", children=_children(cuts, references, sound=True), kind="Audio"))
    timeline = _named(
        "Timeline.1",
        "reelfind",
        global_start_time=_time(0, sequence_rate(job)),
        tracks=_item("Stack.1", "tracks", children=tracks),
    )
    return {"": json.dumps(timeline, indent=4, ensure_ascii=False) + "\n"}


def _children(cuts: list[Cut], references: dict[Path, _Object], sound: bool) -> list[_Object]:
    """A clip's length is the time that it takes on the track, whatever its speed."""
    children, reached = [], 0.0
    for cut in cuts:
        reel, length = cut.reel, float(cut.last - cut.first)
        if cut.record:
            if (wait := round((cut.record.start - reached) * reel.rate, _DECIMALS)) > 0:
                children.append(_item("Gap.1", "", _range(reel, 0, wait)))
            length, reached = round(cut.record.length * reel.rate, _DECIMALS), cut.record.end
        is_silent = sound and not reel.info.has_sound
        children.append(
            _item("Gap.1", "", _range(reel, 0, length)) if is_silent else _clip(cut, length, references)
        )
    return children


def _named(schema: str, name: str, **fields: Any) -> _Object:
    return {"OTIO_SCHEMA": schema, "metadata": {}, "name": name} | fields


def _item(schema: str, name: str, source_range: _Object | None = None, **fields: Any) -> _Object:
    return _named(schema, name, source_range=source_range, effects=[], markers=[], enabled=True, **fields)


def _time(frames: float, rate: Fraction) -> _Object:
    return {"OTIO_SCHEMA": "RationalTime.1", "rate": float(rate), "value": float(frames)}


def _range(reel: Reel, first: int, count: float) -> _Object:
    start, duration = _time(first, reel.rate), _time(count, reel.rate)
    return {"OTIO_SCHEMA": "TimeRange.1", "duration": duration, "start_time": start}


def _clip(cut: Cut, length: float, references: dict[Path, _Object]) -> _Object:
    hit = cut.hit
    about = {"rank": hit.rank, "score": float(hit.score), "verdict": hit.verdict}
    clip = _item(
        "Clip.2",
        cut.name,
        _range(cut.reel, cut.reel.origin + cut.first, length),
        metadata={"reelfind": about | ({"judged": hit.judged} if hit.judged else {})},
        media_references={_MEDIA_KEY: references[cut.reel.path]},
        active_media_reference_key=_MEDIA_KEY,
    )
    if cut.speed != 1:
        warp = {"effect_name": "LinearTimeWarp", "enabled": True, "time_scalar": cut.speed}
        clip["effects"] = [_named("LinearTimeWarp.1", "", **warp)]
    return clip


def _reference(reel: Reel) -> _Object:
    available = {"available_range": _range(reel, reel.origin, reel.length), "available_image_bounds": None}
    if not reel.frames:
        return _named("ExternalReference.1", "", **available, target_url=file_url(reel.path))
    first = pure(reel.path)
    prefix, digits, suffix = split_number(first.stem)
    numbers = [int(split_number(pure(frame).stem)[1]) for frame in reel.frames]
    step, *others = {b - a for a, b in pairwise(numbers)}
    if others or not step:
        raise InputError(
            f"The frames in {first.parent} are numbered unevenly, which OpenTimelineIO cannot express. "
            "Use --format clips."
        )
    return _named(
        "ImageSequenceReference.1",
        "",
        **available,
        target_url_base=file_url(first.parent) + "/",
        name_prefix=quote(os.fsencode(prefix)),
        name_suffix=quote(os.fsencode(suffix + first.suffix)),
        start_frame=numbers[0],
        frame_step=step,
        rate=float(reel.info.rate or reel.rate) * step,  # of numbers, not of pictures
        frame_zero_padding=len(digits),
        missing_frame_policy="error",
    )
