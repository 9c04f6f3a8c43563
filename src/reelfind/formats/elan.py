"""ELAN's .eaf, both ways: a file for each video."""

import os
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from reelfind.errors import InputError
from reelfind.formats.grids import read_bytes
from reelfind.formats.job import Documents, Job, by_video, label_of
from reelfind.formats.labelled import Examples, expecting, region_named, subject_of
from reelfind.formats.tables import beside
from reelfind.formats.text import counted, one_line
from reelfind.store.paths import file_url
from reelfind.types import Hit, Interval

_MEDIA_TYPES = {".mp4": "video/mp4", ".mov": "video/quicktime", ".mpg": "video/mpeg", ".mpeg": "video/mpeg"}
"""Those that ELAN has names for. The system's own table takes .mod and .rm for sound, and .ts for text."""


def read_elan(path: Path, found: Examples) -> None:
    """An annotation's label is its value or, if it has none, the name of its tier."""
    try:
        root = ElementTree.fromstring(read_bytes(path))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path.name} is not valid XML: {error}.") from error
    with expecting(path.name, "an ELAN file"):
        file, offset = _video(path, root, found)
        slots = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
        by_id = {one.attrib["ANNOTATION_ID"]: one for one in root.iterfind("TIER/ANNOTATION/*")}
        for tier in root.iter("TIER"):
            name, untimed = tier.attrib["TIER_ID"], 0
            for annotation in tier.iterfind("ANNOTATION/*"):
                timed = _timed(annotation, by_id)
                times = [slots[timed.attrib[f"TIME_SLOT_REF{end}"]] for end in (1, 2)]
                if None in times:
                    untimed += 1
                    continue
                start, end = (int(time or 0) / 1000 + offset for time in times)
                label = annotation.findtext("ANNOTATION_VALUE", "").strip() or name
                origin = f"{path.name}, tier {name} at {start - offset:g} s"
                found.add(file, start, end, label, origin, region_named(tier.get("PARTICIPANT", "")))
            if untimed:
                found.notes.append(
                    f"{path.name}, tier {name}: left out {counted(untimed, 'annotation')} without times."
                )


def _timed(annotation: ElementTree.Element, by_id: dict[str, ElementTree.Element]) -> ElementTree.Element:
    """A reference annotation has the times of its parent."""
    for _ in range(100):
        if annotation.tag != "REF_ANNOTATION":
            return annotation
        annotation = by_id[annotation.attrib["ANNOTATION_REF"]]
    raise ValueError("its annotations refer to each other in a circle")


def _video(path: Path, root: ElementTree.Element, found: Examples) -> tuple[Path, float]:
    """The first linked video, and its time when the annotations' clock reads 0."""
    media = list(root.iter("MEDIA_DESCRIPTOR"))
    if not media:
        raise InputError(f"{path.name} links to no video. Add one in ELAN, under Edit, Linked Files.")
    videos = [one for one in media if not one.get("MIME_TYPE", "").startswith("audio")]
    first = (videos or media)[0]
    if len(videos) > 1:
        found.notes.append(f"{path.name} links to {len(videos)} videos. Only the first gives examples.")
    links = [first.get("RELATIVE_MEDIA_URL"), first.attrib["MEDIA_URL"]]
    files = [beside(path, spelt) for link in links if link for spelt in (link, unquote(link))]
    file = next(filter(os.path.exists, files), files[-2])
    if not videos:
        found.notes.append(f"{path.name} links only to {file.name}, so the video of that name is taken.")
    return file if videos else file.with_suffix(""), int(first.get("TIME_ORIGIN") or 0) / 1000


def write_elan(job: Job) -> Documents:
    folder = job.output.absolute().parent if job.output else Path.cwd()
    documents = {file: _document(file, folder, hits) for file, hits in job.by_part().items()}
    return by_video(documents) or {"": _document(None, folder, [])}


def _document(file: Path | None, folder: Path, hits: list[tuple[Interval, Hit]]) -> str:
    from pympi import Elan

    eaf = Elan.Eaf(author="reelfind")
    if file:
        relative = None
        if file.anchor == folder.anchor:  # there is no way from one Windows drive to another
            relative = "./" + one_line(Path(os.path.relpath(file, folder)).as_posix())
        eaf.add_linked_file(file_url(file), relative, _MEDIA_TYPES.get(file.suffix.lower(), "video/*"))
        eaf.remove_tier("default")
    free_from: dict[str, int] = {}
    for interval, hit in hits:
        start = round(interval.start * 1000)
        end = max(round(interval.end * 1000), start + 1)
        tier, count = label_of(hit), 1
        while free_from.get(tier, 0) > start:  # annotations on one tier may not overlap
            count += 1
            tier = f"{label_of(hit)} #{count}"
        if tier not in free_from:
            eaf.add_tier(tier, part=subject_of(hit.region) or None)
        free_from[tier] = end
        eaf.add_annotation(tier, start, end, label_of(hit, with_region=False))
    # ELAN numbers new annotations from here.
    eaf.properties = [("lastUsedAnnotationId", eaf.maxaid)]
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{Elan.to_string(eaf)}\n'
