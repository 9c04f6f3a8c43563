"""How long and how large each thing is on screen, from a look through every match."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from reelfind.errors import InputError, LibraryError, MediaError, UnreachableError
from reelfind.formats.job import about
from reelfind.formats.text import Value
from reelfind.intervals import Intervals
from reelfind.objects.retrieval import finds_things
from reelfind.objects.video.tracking import Sighting, Watcher
from reelfind.reports.coverage import (
    Lane,
    Place,
    counted_once,
    coverage_notes,
    coverage_of,
    matches_by_place,
    origin_of,
)
from reelfind.reports.report import Report, sheet_of
from reelfind.store.snapshot import Snapshot
from reelfind.types import Box, Hit, Interval, Results, Topic

LEAST_STEP, MOST_SECONDS = 0.001, 86_400
"""A frame of a high-speed camera, and a day."""
_ROUNDING = 1e-3
_NO_TIME = Intervals()

_PLACE = ("topic", "file", "region")
_SIZE = ("mean_share_of_picture", "most_copies")
_FIGURES = ("searched_seconds", "appearances", "seconds", "share_of_time", *_SIZE)
_COLUMNS = {
    "totals": ("topic", "files", *_FIGURES),
    "files": (*_PLACE, "status", *_FIGURES),
    "appearances": (*_PLACE, "start", "end", "seconds", *_SIZE, "source", "ranks", "bridged_seconds"),
    "hits": (*_PLACE, "rank", "start", "end", "source", "seconds", "counted_seconds"),
}


@dataclass(frozen=True)
class Looking:
    """In seconds."""

    step: float = 0.2
    """From one look to the next."""
    shortest: float = 0.0
    """A shorter appearance is not counted."""
    gap: float = 0.0
    """An absence of at most this long is counted as part of the appearance."""

    @classmethod
    def of(cls, **given: float | None) -> "Looking":
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        for name, least in ("step", LEAST_STEP), ("shortest", 0), ("gap", 0):
            if not least <= (value := getattr(self, name)) <= MOST_SECONDS:
                raise InputError(f"{name} must be from {least} to {MOST_SECONDS:,} seconds, not {value}.")


class Appearance(NamedTuple):
    interval: Interval
    sightings: list[Sighting]
    """They do not overlap, and each has a box."""


def covered(boxes: Sequence[Box]) -> float:
    """The share of the picture that lies in at least one of the boxes."""
    edges = sorted({min(max(x, 0.0), 1.0) for box in boxes for x in (box.x, box.x + box.width)})
    area = 0.0
    for left, right in pairwise(edges):
        across = (box for box in boxes if box.x <= left and right <= box.x + box.width)
        heights = [Interval(*(min(max(y, 0.0), 1.0) for y in (box.y, box.y + box.height))) for box in across]
        area += (right - left) * Intervals(heights).total
    return area


def appearances_in(
    sightings: Iterable[Sighting],
    looking: Looking,
    accepted: Intervals = _NO_TIME,
    ruled_out: Intervals = _NO_TIME,
) -> list[Appearance]:
    """Accepted time counts in full, whatever was seen in it. No gap is bridged that holds time ruled out."""
    seen: list[Sighting] = []
    reached = -math.inf
    for sighting in sorted((one for one in sightings if one.boxes), key=lambda one: one.time):
        if (
            end := sighting.time + sighting.duration
        ) > reached:  # seconds that were looked at twice count once
            start, reached = max(sighting.time, reached), end
            seen.append(sighting._replace(time=start, duration=end - start))
    present = Intervals((one.time, one.time + one.duration) for one in seen) | accepted
    gaps = np.column_stack([present.ends[:-1], present.starts[1:]])
    bridged = (gaps[:, 1] - gaps[:, 0] <= looking.gap + _ROUNDING) & (ruled_out.overlap(*gaps.T) < _ROUNDING)
    time = present | Intervals(gaps[bridged])
    found = [Appearance(interval, []) for interval in time]
    for sighting in seen:
        found[time.starts.searchsorted(sighting.time, side="right") - 1].sightings.append(sighting)
    # A still has no length to fall short.
    wanted = (time.ends == 0) | (time.ends - time.starts > looking.shortest - _ROUNDING)
    return list(compress(found, wanted | (accepted.overlap(time.starts, time.ends) > 0)))


def screen_time(
    snapshot: Snapshot,
    topics: Sequence[Topic],
    results: Results,
    looking: Looking,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """`progress` is told how many matches have been looked through, and how many there are."""
    coverages, matches = coverage_of(snapshot, results), matches_by_place(results)
    regions = any(one.region for one in coverages)
    done, count = 0, sum(map(len, matches.values()))
    rows: dict[str, list[dict[str, Value]]] = {name: [] for name in _COLUMNS}
    lanes: list[Lane] = []
    for topic in topics:
        own = {one.place: hits for one in coverages if (hits := matches.get((topic.name, one.place)))}
        looks = _looks(snapshot, topic, _channels(snapshot, results), own, looking.step)
        by_place: dict[Place, list[Appearance]] = {}
        for coverage in coverages:
            sightings: list[Sighting] = []
            try:
                for in_one_hit in looks.get(coverage.place, ()):
                    sightings += in_one_hit
                    if progress:
                        progress(done := done + 1, count)
            except (MediaError, UnreachableError) as error:
                status = f"has matches, but cannot be read: {error}"
                coverage, sightings = replace(coverage, status=status, searched=Intervals()), []
            hits = own.get(coverage.place, []) if coverage.searched else []
            accepted = Intervals((hit.start, hit.end) for hit in hits if hit.judged)
            ruled_out = Intervals(results.ruled_out.get((topic.name, *coverage.place), ()))
            found = appearances_in(sightings, looking, accepted, ruled_out)
            lanes.append(Lane(topic.name, coverage, [one.interval for one in found]))
            by_place[coverage.place] = found
            place: dict[str, Value] = {
                "topic": topic.name,
                "file": str(coverage.file),
                "region": coverage.region,
            }
            figures = _figures(found, coverage.seconds) if coverage.searched else {}
            rows["files"].append({**place, **figures, "status": coverage.status})
            rows["appearances"] += [place | row for row in _appearance_rows(found, hits)]
            rows["hits"] += [place | row for row in _hit_rows(found, hits)]
        searched = counted_once(lane.coverage for lane in lanes if lane.query == topic.name)
        everywhere = [appearance for one in searched for appearance in by_place[one.place]]
        figures = _figures(everywhere, sum(one.seconds for one in searched)) if searched else {}
        rows["totals"].append({"topic": topic.name, "files": len({one.file for one in searched}), **figures})
    sheets = {name: sheet_of(_COLUMNS[name], own, regions) for name, own in rows.items()}
    notes = coverage_notes(results, [lane.coverage for lane in lanes])
    settings = about(results) | asdict(looking)
    return Report("Screen time", sheets, lanes, settings, notes, snapshot.folder, results.inputs)


def _channels(snapshot: Snapshot, results: Results) -> list[str]:
    """Those of the search, so that frames are judged as its keyframes were. Failing those, all that serve."""
    usable = [name for name in snapshot.channels if snapshot.segments(name) and finds_things(name)]
    return [name for name in usable if name in results.settings.get("channels", ())] or usable


def _looks(
    snapshot: Snapshot, topic: Topic, channels: Sequence[str], hits: dict[Place, list[Hit]], step: float
) -> dict[Place, Iterable[list[Sighting]]]:
    """All are begun before any is read, so that files with few matches are looked through side by side."""
    if not hits:
        return {}
    if not channels:
        raise LibraryError("Following hits through the video takes a channel that finds things.")
    watcher = Watcher(snapshot, topic, channels)
    return {place: watcher.sightings(own, step) for place, own in hits.items()}


def _appearance_rows(found: list[Appearance], hits: list[Hit]) -> Iterator[dict[str, Value]]:
    """Each with the hits that it lies in, and the seconds by which it bridges them."""
    starts, ends = np.array([(hit.start, hit.end) for hit in hits]).reshape(-1, 2).T
    matched = Intervals(np.column_stack([starts, ends]))
    for one in found:
        start, end = one.interval
        own = (np.minimum(ends, end) - np.maximum(starts, start) > _ROUNDING / 2) | (starts == ends)
        bridged = max(one.interval.length - float(matched.overlap(start, end)), 0.0)
        figures = _figures([one], 0.0) | origin_of(list(compress(hits, own)))
        yield {**figures, "start": start, "end": end, "bridged_seconds": bridged}


def _hit_rows(found: list[Appearance], hits: list[Hit]) -> Iterator[dict[str, Value]]:
    """How much of each match counts. A second that two of them share counts for the first."""
    counted, reached = Intervals(one.interval for one in found), 0.0
    for hit in hits:
        seconds = float(counted.overlap(max(hit.start, reached), max(hit.end, reached)))
        reached = max(hit.end, reached)
        times = {
            "start": hit.start,
            "end": hit.end,
            "seconds": hit.end - hit.start,
            "counted_seconds": seconds,
        }
        yield {**origin_of([hit]), "rank": hit.rank, **times}


def _figures(found: list[Appearance], searched: float) -> dict[str, Value]:
    seconds = float(sum(one.interval.length for one in found))
    sightings = [sighting for one in found for sighting in one.sightings]
    # By time, so stills count only where there is nothing else.
    weights = [one.duration if seconds else 1.0 for one in sightings]
    area = sum(weight * covered(one.boxes) for weight, one in zip(weights, sightings, strict=True))
    return {
        "searched_seconds": searched,
        "appearances": len(found),
        "seconds": seconds,
        "share_of_time": seconds / searched if searched else None,
        "mean_share_of_picture": area / sum(weights) if sum(weights) else None,
        "most_copies": max((len(one.boxes) for one in sightings), default=min(len(found), 1)),
    }
