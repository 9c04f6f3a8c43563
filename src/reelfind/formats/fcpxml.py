"""FCPXML 1.9, which Final Cut Pro imports: one project, with clips that are named after their files."""

from fractions import Fraction
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reelfind.errors import InputError
from reelfind.formats.cuts import Cut, Reel, cuts_of, record_ranges, sequence_rate, sequence_size
from reelfind.formats.edl import timecode_rate
from reelfind.formats.job import Documents, Job
from reelfind.formats.text import one_line
from reelfind.store.paths import file_url, pure

_PROJECT_RATES = sorted(
    [*map(Fraction, (24, 25, 30, 50, 60)), *(Fraction(1000 * whole, 1001) for whole in (24, 30, 60))]
)


def _time(frames: int, rate: Fraction) -> str:
    return f"{frames * rate.denominator}/{rate.numerator}s" if frames else "0s"


class _Resources:
    """Each format and file is described once, and referred to by its id."""

    def __init__(self, root: Element) -> None:
        self._element = SubElement(root, "resources")
        self._ids: dict[Path | tuple[Fraction | None, int, int], str] = {}

    def format(self, rate: Fraction | None, width: int, height: int) -> str:
        if (key := (rate, width, height)) not in self._ids:
            self._ids[key] = f"r{len(self._ids) + 1}"
            timing = {"frameDuration": _time(1, rate)} if rate else {"name": "FFVideoFormatRateUndefined"}
            size = {"width": str(width), "height": str(height)}
            SubElement(self._element, "format", {"id": self._ids[key]} | timing | size)
        return self._ids[key]

    def asset(self, reel: Reel) -> str:
        if reel.frames:
            raise InputError(
                f"FCPXML cannot refer to numbered frames, as in {pure(reel.path).parent}. Use --format clips."
            )
        if reel.path not in self._ids:
            still = reel.info.still
            format = self.format(None if still else reel.rate, reel.info.width, reel.info.height)
            self._ids[reel.path] = f"r{len(self._ids) + 1}"
            asset = SubElement(self._element, "asset", id=self._ids[reel.path], name=_name(reel))
            asset.attrib |= {
                "start": _time(reel.origin, reel.rate),
                "duration": _time(0 if still else reel.length, reel.rate),
                "hasVideo": "1",
                "format": format,
            }
            if reel.channels:
                asset.attrib |= {"hasAudio": "1", "audioChannels": str(reel.channels)}
            SubElement(asset, "media-rep", kind="original-media", src=file_url(reel.path))
        return self._ids[reel.path]


def _name(reel: Reel) -> str:
    return one_line(pure(reel.path).stem)


def write_fcpxml(job: Job) -> Documents:
    cuts, wanted = cuts_of(job), timecode_rate(sequence_rate(job))
    rate = next((it for it in _PROJECT_RATES if it >= wanted), _PROJECT_RATES[-1])
    root = Element("fcpxml", version="1.9")
    resources, ranges = _Resources(root), record_ranges(cuts, rate)
    project = SubElement(SubElement(root, "event", name="reelfind"), "project", name="reelfind")
    sequence = SubElement(project, "sequence", format=resources.format(rate, *sequence_size(cuts)))
    sequence.attrib |= {"duration": _time(ranges[-1].stop if ranges else 0, rate), "tcStart": "0s"}
    spine, reached = SubElement(sequence, "spine"), 0
    for cut, record in zip(cuts, ranges, strict=True):
        if record.start > reached:
            SubElement(
                spine, "gap", offset=_time(reached, rate), duration=_time(record.start - reached, rate)
            )
        spine.append(_clip(cut, resources.asset(cut.reel), record, rate))
        reached = record.stop
    indent(root)
    return {"": f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE fcpxml>\n{tostring(root, "unicode")}\n'}


def _clip(cut: Cut, asset: str, record: range, rate: Fraction) -> Element:
    """`offset` and `duration` must fall on the project's frames, and `start` on the file's own."""
    reel = cut.reel
    start, end = (_time(reel.origin + frame, reel.rate) for frame in (cut.first, cut.last))
    clip = Element("video" if reel.info.still else "asset-clip", ref=asset, name=_name(reel))
    clip.attrib |= {"offset": _time(record.start, rate), "start": start, "duration": _time(len(record), rate)}
    SubElement(clip, "note").text = f"{cut.name}, {cut.remark}"
    if not reel.info.still:
        clip.set("tcFormat", "DF" if reel.drop else "NDF")
    if reel.rate != rate:  # or Final Cut plays 24 frames a second at 25
        SubElement(clip, "conform-rate", scaleEnabled="0")
    if cut.speed != 1:
        retimed_end = (reel.origin + cut.first) / reel.rate + len(record) / rate
        points = SubElement(clip, "timeMap")
        SubElement(points, "timept", time=start, value=start, interp="linear")
        SubElement(points, "timept", time=f"{retimed_end}s", value=end, interp="linear")
    SubElement(clip, "marker", start=start, duration=_time(1, reel.rate), value=cut.name)
    return clip
