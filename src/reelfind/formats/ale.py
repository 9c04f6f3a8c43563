"""Avid Log Exchange: a bin with a clip for each hit. A log has one frame rate, so there is one for each."""

from fractions import Fraction

from reelfind.formats.cuts import Cut, cuts_of, sequence_rate, sequence_size
from reelfind.formats.edl import timecode_rate
from reelfind.formats.job import Documents, Job
from reelfind.formats.text import one_line
from reelfind.store.paths import pure

_COLUMNS = (
    "Name",
    "Tracks",
    "Start",
    "End",
    "Source File",
    "Source Path",
    "Query",
    "Rank",
    "Score",
    "Judged",
)
_VIDEO_FORMATS = {(1920, 1080): "1080", (1280, 720): "720"}
_STANDARD_DEFINITION = {576: "PAL", 480: "NTSC", 486: "NTSC"}


def write_ale(job: Job) -> Documents:
    by_rate: dict[Fraction, list[Cut]] = {}
    for cut in cuts_of(job, timecode_rate):
        by_rate.setdefault(cut.reel.rate, []).append(cut)
    by_rate = by_rate or {sequence_rate(job): []}
    return {f"{float(rate):.5g}fps": _log(rate, cuts) for rate, cuts in by_rate.items()}


def _log(rate: Fraction, cuts: list[Cut]) -> str:
    size = sequence_size(cuts)
    heading = {
        "FIELD_DELIM": "TABS",
        "VIDEO_FORMAT": _VIDEO_FORMATS.get(size) or _STANDARD_DEFINITION.get(size[1], "CUSTOM"),
        "AUDIO_FORMAT": "48khz",
        "FPS": f"{float(rate):.5g}",
    }
    rows = [("Heading",), *heading.items(), (), ("Column",), _COLUMNS, (), ("Data",), *map(_row, cuts)]
    return "".join("\t".join(map(one_line, row)) + "\n" for row in rows)


def _row(cut: Cut) -> tuple[str, ...]:
    path = pure(cut.reel.path)
    tracks = "V" + "".join(f"A{channel + 1}" for channel in range(cut.reel.channels))
    found = cut.name, str(cut.hit.rank), f"{cut.hit.score:.3f}", cut.hit.judged or ""
    return path.stem, tracks, *cut.timecodes, path.name, str(path.parent), *found
