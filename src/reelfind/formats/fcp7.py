"""Final Cut Pro 7 XML (xmeml), which Premiere and Resolve import: one sequence of the hits end to end."""

from fractions import Fraction
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reelfind.formats.cuts import Cut, Reel, at_rate, cuts_of, sequence_rate, sequence_size
from reelfind.formats.job import Documents, Job
from reelfind.formats.text import one_line
from reelfind.media.smpte import frames_to_timecode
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
    lengths = [at_rate(cut.last, cut.reel, rate) - at_rate(cut.first, cut.reel, rate) for cut in cuts]
    root = Element("xmeml", version="4")
    sequence = _add(root, "sequence", name="reelfind", duration=sum(lengths), rate=rate)
    sequence.set("explodedTracks", "true")
    _timecode(sequence, 0, rate, False)
    media = _add(sequence, "media")
    video = _add(media, "video")
    _picture(_add(video, "format"), rate, *sequence_size(cuts))
    channels = {cut.reel.channels for cut in cuts} - {0}
    layout = "Stereo" if channels == {2} else "Mono"
    tracks = [_add(video, "track"), *_sound_tracks(media, max(channels, default=0), layout)]
    files: dict[Path, str] = {}
    start, counts = 0, [0] * len(tracks)
    for number, (cut, length) in enumerate(zip(cuts, lengths, strict=True), 1):
        used = range(cut.reel.channels + 1)  # the picture's track, and then one for each channel
        counts = [count + (track in used) for track, count in enumerate(counts)]
        for track in used:
            item = _item(tracks[track], cut, rate, start, files)
            item.set("id", f"clipitem-{number}-{track}")
            if track:
                item.set("premiereChannelType", layout.lower())
            _add(item, "sourcetrack", **_place(track))
            for other in used if cut.reel.channels else ():
                link = _add(item, "link", linkclipref=f"clipitem-{number}-{other}", **_place(other))
                _filled(
                    link, clipindex=counts[other], **{"groupindex": 1} if other and layout == "Stereo" else {}
                )
        start += length
    for index, sound in enumerate(tracks[1:]):
        _filled(sound, outputchannelindex=index % 2 + 1)
    indent(root)
    return {"": f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE xmeml>\n{tostring(root, "unicode")}\n'}


def _place(track: int) -> dict[str, object]:
    return {"mediatype": "audio" if track else "video", "trackindex": max(track, 1)}


def _sound_tracks(media: Element, count: int, layout: str) -> list[Element]:
    """Premiere writes a stereo track as two, one for each channel, and joins them when it reads them."""
    if not count:
        return []
    audio, width = _add(media, "audio", numOutputChannels=2), 2 if layout == "Stereo" else 1
    outputs = _add(audio, "outputs")
    for index in (1, 2):
        _add(_add(outputs, "group", index=index, numchannels=1, downmix=0), "channel", index=index)
    shared = {"totalExplodedTrackCount": str(width), "premiereTrackType": layout}
    return [
        SubElement(audio, "track", shared, currentExplodedTrackIndex=str(at % width)) for at in range(count)
    ]


def _item(track: Element, cut: Cut, rate: Fraction, start: int, files: dict[Path, str]) -> Element:
    """`in` and `out` count from the file's start, but editors read them at the sequence's rate."""
    reel = cut.reel
    first, last, length = (at_rate(frame, reel, rate) for frame in (cut.first, cut.last, reel.length))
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
    _picture(_add(media, "video"), reel.rate, reel.info.width, reel.info.height)
    if reel.channels:
        _add(media, "audio", channelcount=reel.channels)
