"""OpenTimelineIO: the hits end to end, each at its own frame rate."""

import re
from typing import Any

import opentimelineio as otio

from reelfind.formats.cuts import Cut, Reel, cuts_of, sequence_rate
from reelfind.formats.job import Documents, Job
from reelfind.formats.text import valid


def write_otio(job: Job) -> Documents:
    cuts = cuts_of(job)
    timeline = otio.schema.Timeline(
        "reelfind", global_start_time=otio.opentime.RationalTime(0, float(sequence_rate(cuts)))
    )
    timeline.tracks.append(otio.schema.Track("V1", [_clip(cut) for cut in cuts]))
    if any(cut.reel.info.has_sound for cut in cuts):
        sounds = [
            _clip(cut)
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


def _clip(cut: Cut) -> Any:
    hit = cut.hit
    return otio.schema.Clip(
        cut.name,
        _reference(cut.reel),
        _range(cut.reel, cut.reel.origin + cut.first, cut.last - cut.first),
        {"reelfind": {"rank": hit.rank, "score": float(hit.score), "verdict": hit.verdict}},
    )


def _reference(reel: Reel) -> Any:
    available = _range(reel, reel.origin, reel.length)
    numbered = re.fullmatch(r"(.*?)(\d+)(\D*)", reel.path.stem)
    if reel.info.container != "frames" or not numbered:
        return otio.schema.ExternalReference(reel.path.as_uri(), available)
    return otio.schema.ImageSequenceReference(
        target_url_base=reel.path.parent.as_uri() + "/",
        name_prefix=valid(numbered[1]),
        name_suffix=valid(numbered[3] + reel.path.suffix),
        start_frame=int(numbered[2]),
        rate=float(reel.info.rate or reel.rate),
        frame_zero_padding=len(numbered[2]),
        available_range=available,
    )
