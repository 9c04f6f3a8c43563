"""Final Cut Pro 7 XML (xmeml), which Premiere and Resolve import: one sequence of the hits end to end."""

import math
from fractions import Fraction
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reelfind.formats.cuts import Cut, Reel, cuts_of, sequence_rate
from reelfind.formats.job import Documents, Job
from reelfind.formats.text import one_line
from reelfind.formats.times import frames_to_timecode
from reelfind.store.paths import file_url, pure


def _add(parent: Element, tag: str, **children: object) -> Element:
    return _filled(SubElement(parent, tag), **children)


def _filled(element: Element, **children: object) -> Element:
    for name, value in children.items():
        if isinstance(value, Fraction):
            _add(element, name, timebase=round(value), ntsc="FALSE" if value.denominator == 1 else "TRUE")
        else:
            SubElement(element, name).text = one_line(str(value))
    return element


def _timecode(parent: Element, frame: int, rate: Fraction, drop: bool) -> None:
    text = frames_to_timecode(frame, rate, drop)
    _add(parent, "timecode", rate=rate, string=text, frame=frame, displayformat="DF" if drop else "NDF")


def _picture(parent: Element, rate: Fraction, width: int, height: int) -> None:
    _add(parent, "samplecharacteristics", rate=rate, width=width, height=height, pixelaspectratio="square")


def write_fcp7(job: Job) -> Documents:
    cuts = cuts_of(job)
    rate = sequence_rate(job)
    lengths = [_at_rate(cut.last, cut.reel, rate) - _at_rate(cut.first, cut.reel, rate) for cut in cuts]
    root = Element("xmeml", version="4")
    sequence = _add(root, "sequence", name="reelfind", duration=sum(lengths), rate=rate)
    _timecode(sequence, 0, rate, False)
    media = _add(sequence, "media")
    video = _add(media, "video")
    sizes = [(cut.reel.info.width, cut.reel.info.height) for cut in cuts if not cut.reel.info.still]
    _picture(_add(video, "format"), rate, *max(sizes, default=(1920, 1080)))
    tracks = {"video": _add(video, "track")}
    if any(cut.reel.info.has_sound for cut in cuts):
        tracks["audio"] = _add(_add(media, "audio"), "track")
    files: dict[Path, str] = {}
    start = 0
    for number, (cut, length) in enumerate(zip(cuts, lengths, strict=True), 1):
        kinds = ["video", "audio"] if cut.reel.info.has_sound else ["video"]
        for kind in kinds:
            item = _item(tracks[kind], cut, rate, start, files)
            item.set("id", f"{kind}-{number}")
            _add(item, "sourcetrack", mediatype=kind, trackindex=1)
            for linked in kinds if len(kinds) > 1 else []:
                _add(item, "link", linkclipref=f"{linked}-{number}")
        start += length
    indent(root)
    return {"": f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE xmeml>\n{tostring(root, "unicode")}\n'}


def _at_rate(frame: int, reel: Reel, rate: Fraction) -> int:
    """The first frame at the sequence's rate that shows this frame of the reel."""
    return math.ceil(frame * rate / reel.rate)


def _item(track: Element, cut: Cut, rate: Fraction, start: int, files: dict[Path, str]) -> Element:
    """`in` and `out` count from the file's start, but editors read them at the sequence's rate."""
    reel = cut.reel
    first, last, length = (_at_rate(frame, reel, rate) for frame in (cut.first, cut.last, reel.length))
    item = _add(track, "clipitem", name=cut.name, duration=length, rate=rate)
    _filled(item, **{"start": start, "end": start + last - first, "in": first, "out": last})
    file = SubElement(item, "file")
    if reel.path not in files:  # later items only refer to it
        files[reel.path] = f"file-{len(files) + 1}"
        _describe(file, reel)
    file.set("id", files[reel.path])
    _add(item, "comments", mastercomment1=cut.remark)
    return item


def _describe(file: Element, reel: Reel) -> None:
    url = file_url(reel.path).replace("file:///", "file://localhost/", 1)
    _filled(file, name=pure(reel.path).name, pathurl=url, rate=reel.rate, duration=reel.length)
    _timecode(file, reel.origin, reel.rate, reel.drop)
    media = _add(file, "media")
    _add(media, "video")
    if reel.info.has_sound:
        _add(media, "audio")
