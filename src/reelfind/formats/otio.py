"""OpenTimelineIO: the hits end to end, each at its own frame rate."""

import os
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

import opentimelineio as otio

from reelfind.errors import InputError
from reelfind.formats.cuts import Cut, Reel, cuts_of, sequence_rate
from reelfind.formats.job import Documents, Job
from reelfind.media.parts import split_number
from reelfind.store.paths import file_url, pure


def write_otio(job: Job) -> Documents:
    cuts = cuts_of(job)
    timeline = otio.schema.Timeline(
        "reelfind", global_start_time=otio.opentime.RationalTime(0, float(sequence_rate(job)))
    )
    references = {path: _reference(reel) for path, reel in {cut.reel.path: cut.reel for cut in cuts}.items()}
    timeline.tracks.append(otio.schema.Track("V1", [_clip(cut, references) for cut in cuts]))
    if any(cut.reel.info.has_sound for cut in cuts):
        sounds = [
            _clip(cut, references)
            if cut.reel.info.has_sound
            else otio.schema.Gap(source_range=_range(cut.reel, 0, cut.last - cut.first))
            for cut in cuts
        ]
        timeline.tracks.append(otio.schema.Track("A1", sounds, kind=otio.schema.TrackKind.Audio))
    return {"": otio.core.serialize_json_to_string(timeline) + "\n"}


def _range(reel: Reel, first: int, count: int) -> Any:
    return otio.opentime.TimeRange(
        *(otio.opentime.RationalTime(value, float(reel.rate)) for value in (first, count))
    )


def _clip(cut: Cut, references: dict[Path, Any]) -> Any:
    hit = cut.hit
    return otio.schema.Clip(
        cut.name,
        references[cut.reel.path].clone(),
        _range(cut.reel, cut.reel.origin + cut.first, cut.last - cut.first),
        {"reelfind": {"rank": hit.rank, "score": float(hit.score), "verdict": hit.verdict}},
    )


def _reference(reel: Reel) -> Any:
    available = _range(reel, reel.origin, reel.length)
    if not reel.frames:
        return otio.schema.ExternalReference(file_url(reel.path), available)
    first = pure(reel.path)
    prefix, digits, suffix = split_number(first.stem)
    numbers = [int(split_number(pure(frame).stem)[1]) for frame in reel.frames]
    step, *others = {b - a for a, b in pairwise(numbers)}
    if others or not step:
        raise InputError(
            f"The frames in {first.parent} are numbered unevenly, which OpenTimelineIO cannot express. "
            "Use --format clips."
        )
    return otio.schema.ImageSequenceReference(
        target_url_base=file_url(first.parent) + "/",
        name_prefix=quote(os.fsencode(prefix)),
        name_suffix=quote(os.fsencode(suffix + first.suffix)),
        start_frame=numbers[0],
        frame_step=step,
        rate=float(reel.info.rate or reel.rate) * step,  # of numbers, not of pictures
        frame_zero_padding=len(digits),
        available_range=available,
    )
