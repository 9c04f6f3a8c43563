"""Final Cut Pro 7 XML (xmeml), which Premiere and Resolve import: one sequence of the hits end to end."""

from fractions import Fraction
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reelfind.formats.cuts import Cut, Reel, cuts_of, sequence_rate
from reelfind.formats.job import Documents, Job
from reelfind.formats.text import one_line
from reelfind.formats.times import frames_to_timecode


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
    rate = sequence_rate(cuts)
    lengths = [max(round((cut.last - cut.first) * rate / cut.reel.rate), 1) for cut in cuts]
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
            item = _item(tracks[kind], cut, start, start + length, files)
            item.set("id", f"{kind}-{number}")
            _add(item, "sourcetrack", mediatype=kind, trackindex=1)
            for linked in kinds if len(kinds) > 1 else []:
                _add(item, "link", linkclipref=f"{linked}-{number}")
        start += length
    indent(root)
    return {"": f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE xmeml>\n{tostring(root, "unicode")}\n'}


def _item(track: Element, cut: Cut, start: int, end: int, files: dict[Path, str]) -> Element:
    """`start` and `end` are frames of the sequence; `in` and `out`, of the file."""
    reel = cut.reel
    item = _add(track, "clipitem", name=cut.name, duration=reel.length, rate=reel.rate, start=start, end=end)
    _filled(item, **{"in": cut.first, "out": cut.last})
    file = SubElement(item, "file")
    if reel.path not in files:  # later items only refer to it
        files[reel.path] = f"file-{len(files) + 1}"
        _describe(file, reel)
    file.set("id", files[reel.path])
    _add(item, "comments", mastercomment1=cut.remark)
    return item


def _describe(file: Element, reel: Reel) -> None:
    url = reel.path.as_uri().replace("file:///", "file://localhost/", 1)
    _filled(file, name=reel.path.name, pathurl=url, rate=reel.rate, duration=reel.length)
    _timecode(file, reel.origin, reel.rate, reel.drop)
    media = _add(file, "media")
    _add(media, "video")
    if reel.info.has_sound:
        _add(media, "audio")
