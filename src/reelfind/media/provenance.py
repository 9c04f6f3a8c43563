"""When footage was recorded and with which camera, from its sidecars and its headers. No picture is read."""

import re
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from PIL import ExifTags

from reelfind.errors import MediaError, UnreachableError
from reelfind.media.container import Video, opened
from reelfind.media.damage import boxes
from reelfind.media.dates import date_in
from reelfind.media.files import open_file
from reelfind.media.pictures import opened_picture
from reelfind.media.reader import is_pictures
from reelfind.types import MediaInfo, Provenance, Source

_MOST_XML_BYTES, _LONGEST_NAME = 4 << 20, 100
_XML_ROOTS = {"xmpmeta", "rdf", "nonrealtimemeta", "p2main", "clipmain", "clipcontent"}
"""XMP's, Sony's, Panasonic's and Canon's. Any other XML file of the same name is about something else."""
_XML_DATES = (
    *("description/datetimeoriginal", "description/shotdate", "description/datecreated"),
    *("shoot/startdate", "creationdate/value", "clipcontent/creationdate", "access/creationdate"),
)
_XML_MAKES = ("description/make", "device/manufacturer")
_XML_MODELS = ("description/model", "description/cameramodel", "device/modelname")
_TAG_DATES = (
    *("com.apple.quicktime.creationdate", "date_recorded", "date"),
    *("creation_time", "modification_date"),  # in UTC, and of the copy if the file was converted
)
_TAG_MAKES = ("com.apple.quicktime.make", "com.android.manufacturer", "make", "maker", "company_name")
_TAG_MODELS = ("com.apple.quicktime.model", "com.android.model", "model", "product_name")
_NAMED_IN_PASSING = re.compile(r"GoPro|DJI[ \w]*")
"""These makers name themselves only as a track's handler or encoder."""
_AVCHD_MAKES = {b"\x01\x03": "Panasonic", b"\x01\x08": "Sony", b"\x10\x11": "Canon", b"\x11\x04": "JVC"}
_DIF_BLOCK, _DIF_SEQUENCE = 80, 12_000


def read_provenance(
    source: Source, info: MediaInfo, sidecars: Iterable[Path], beat: Callable[[], None] = lambda: None
) -> Provenance:
    """A sidecar overrules the file, for that is how a wrong date is put right. Damage yields nothing."""
    stated = []
    for path in sidecars:
        with suppress(MediaError, UnreachableError):
            stated += _of_sidecar(path)
    with suppress(MediaError):
        if is_pictures(info) and not info.sound_only:
            stated += _of_picture(source.files[0])
        else:
            with opened(source.files[0], beat, sound=info.sound_only) as video:
                for provenance in _of_video(video):
                    stated.append(provenance)
    dates, cameras = [it.recorded for it in stated if it.recorded], [it.camera for it in stated if it.camera]
    return Provenance(next(iter(dates), None), next(iter(cameras), None))


def _stated(dates: Iterable[object], make: object = None, model: object = None) -> Provenance:
    maker, name = (" ".join(str(it or "").replace("\0", " ").split()) for it in (make, model))
    # Canon and Nikon repeat the make in the model.
    camera = name if name.casefold().startswith(maker.casefold().partition(" ")[0]) else f"{maker} {name}"
    camera = "".join(filter(str.isprintable, camera)).strip()[:_LONGEST_NAME]
    return Provenance(next(filter(None, (date_in(str(it)) for it in dates)), None), camera or None)


def _of_fields(
    fields: Mapping[str, str], dates: Iterable[str], makes: Iterable[str], models: Iterable[str]
) -> Provenance:
    make, model = (next(filter(None, map(fields.get, names)), None) for names in (makes, models))
    return _stated(map(fields.get, dates), make, model)


def _of_sidecar(path: Path) -> list[Provenance]:
    suffix = path.suffix.lower()
    if suffix == ".thm":
        return _of_picture(path)
    with open_file(path) as file:
        data = file.read(_MOST_XML_BYTES)
    if suffix == ".moi":
        is_whole = data.startswith(b"V") and len(data) >= 10
        return [_stated(["{}-{:02}-{:02}".format(*struct.unpack_from(">HBB", data, 6))])] if is_whole else []
    return [_of_xml(data)]


def _of_xml(data: bytes | str) -> Provenance:
    """Each value goes by its own name and its parent's, whether it is an element or an attribute."""
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError):
        return Provenance()
    fields: dict[str, str] = {}
    for parent in root.iter() if _local(root.tag) in _XML_ROOTS else ():
        for name, value in [*parent.items(), *((child.tag, child.text or "") for child in parent)]:
            fields.setdefault(f"{_local(parent.tag)}/{_local(name)}", value.strip())
    return _of_fields(fields, _XML_DATES, _XML_MAKES, _XML_MODELS)


def _local(name: str) -> str:
    return name.rpartition("}")[2].lower()


def _of_picture(path: Path) -> list[Provenance]:
    with opened_picture(path) as image:
        # A PNG is decoded whole in the search for its EXIF, unless that comes before the pixels.
        exif = image.getexif() if image.format != "PNG" or "exif" in image.info else None
        xmp = _of_xml(image.info.get("xmp", b""))
        if not exif:
            return [xmp]
        tags, base = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}, ExifTags.Base
        make, model = tags.get(base.Make), tags.get(base.Model)
        # The other dates are those of scanning or editing, unless a camera wrote them.
        later = [tags.get(base.DateTimeDigitized), tags.get(base.DateTime)] if make or model else []
        return [_stated([tags.get(base.DateTimeOriginal)], make, model), xmp, _stated(later)]


def _of_video(video: Video) -> Iterator[Provenance]:
    for kind, start, end in boxes(video.read_at, video.size) if video.format == "mov" else ():
        if kind == b"meta":  # Sony keeps a copy of its sidecar here
            data = video.read_at(start, min(end - start, _MOST_XML_BYTES))
            if found := re.search(rb"<NonRealTimeMeta.*</NonRealTimeMeta>", data, re.DOTALL):
                yield _of_xml(found[0])
    codec = video.stream.codec_context.codec.canonical_name
    if codec == "dvvideo" or (codec, video.format) == ("h264", "mpegts"):
        first = bytes(next(video.packets(video.stream), None) or b"")
        yield _of_dv(first) if codec == "dvvideo" else _of_avchd(first)
    tags = {
        name.lower(): text for it in (video.stream, video.container) for name, text in it.metadata.items()
    }
    yield _of_fields(tags, _TAG_DATES, _TAG_MAKES, _TAG_MODELS)
    for name in ("encoder", "handler_name"):
        if found_name := _NAMED_IN_PASSING.search(tags.get(name, "")):
            yield _stated((), found_name[0])


def _of_dv(frame: bytes) -> Provenance:
    """The REC DATE pack of IEC 61834, in the VAUX blocks: the fourth to sixth of each DIF sequence."""
    sequences = range(0, len(frame) - _DIF_SEQUENCE + 1, _DIF_SEQUENCE)
    blocks = (sequence + block * _DIF_BLOCK for sequence in sequences for block in (3, 4, 5))
    packs = (frame[at : at + 5] for block in blocks for at in range(block + 3, block + 78, 5))
    return _stated(
        f"{19 if year >= 0x70 else 20}{year:02x}-{month & 0x1F:02x}-{day & 0x3F:02x}"
        for kind, _, day, month, year in packs
        if kind == 0x62
    )


def _of_avchd(frame: bytes) -> Provenance:
    """The "modified DV pack metadata" of the first frame's SEI: a count, and five bytes for each tag."""
    _, _, data = frame[:4096].replace(b"\0\0\3", b"\0\0").partition(b"MDPM")
    tags = {data[at]: data[at + 1 : at + 5] for at in range(1, min(len(data), 5 * sum(data[:1]) + 1), 5)}
    date = tags.get(0x18, b"")[1:] + tags.get(0x19, b"")[:1]
    return _stated([date.hex()], _AVCHD_MAKES.get(tags.get(0xE0, b"")[:2]))
