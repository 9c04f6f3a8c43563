"""Each place in which a camera or a catalogue states a date or a camera."""

import struct

import pytest
from numbered import numbered, write
from PIL import ExifTags, Image

from reelfind.errors import InputError
from reelfind.media.dates import Period, date_in
from reelfind.media.provenance import read_provenance
from reelfind.media.reader import probe
from reelfind.media.sidecars import SidecarFinder
from reelfind.types import Source

CONVERTED = {"creation_time": "2024-06-01T10:00:00Z"}
SONY = b"""<NonRealTimeMeta xmlns="urn:schemas-professionalDisc:nonRealTimeMeta:ver.2.20">
<CreationDate value="2019-12-31T23:30:00-05:00"/><Lens modelName="FE 24mm"/>
<Device manufacturer="Sony" modelName="ILME-FX3"/></NonRealTimeMeta>"""
P2 = b"""<P2Main xmlns="urn:schemas-Professional-Plug-in:P2:ClipMetadata:v3.1"><ClipContent><ClipMetadata>
<Access><CreationDate>2011-01-01T00:00:00+00:00</CreationDate></Access>
<Device><Manufacturer>Panasonic</Manufacturer><ModelName>AG-HVX200</ModelName></Device>
<Shoot><StartDate>2008-05-06T09:00:00+02:00</StartDate></Shoot></ClipMetadata></ClipContent></P2Main>"""
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:p="http://ns.adobe.com/photoshop/1.0/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"
p:DateCreated="1968"><tiff:Model>Bolex H16</tiff:Model></rdf:Description></rdf:RDF></x:xmpmeta>"""


def stated(path):
    source = Source(path)
    return read_provenance(source, probe(source), SidecarFinder().beside(source).paths)


def photograph(path, original=None, **tags):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in tags.items()})
    if original:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = original
    Image.fromarray(numbered(0)).save(path, "JPEG" if path.suffix == ".THM" else None, exif=exif.tobytes())
    return path


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("plain.mp4", {}, (None, None)),
        ("converted.mp4", CONVERTED, ("2024-06-01", None)),
        ("catalogued.mkv", CONVERTED | {"DATE_RECORDED": "1987-05"}, ("1987-05", None)),
        ("catalogued.avi", {"date": "1987"}, ("1987", None)),
        ("stills.mov", {"make": "Canon", "model": "Canon EOS 5D"}, (None, "Canon EOS 5D")),
    ],
)
def test_a_containers_tags(tmp_path, name, tags, expected):
    assert stated(write(tmp_path / name, range(3), metadata=tags)) == expected


def test_a_phones_own_day_counts_and_not_that_of_utc(tmp_path):
    own = {"creationdate": "2019-12-31T23:30:00-0500", "make": "Apple", "model": "iPhone 11"}
    tags = {f"com.apple.quicktime.{name}": value for name, value in own.items()}
    tags["creation_time"] = "2020-01-01T04:30:00Z"
    path = write(tmp_path / "a.mov", range(3), metadata=tags, muxer={"movflags": "use_metadata_tags"})
    assert stated(path) == ("2019-12-31", "Apple iPhone 11")


@pytest.mark.parametrize(("time", "expected"), [("1999-11-28T12:00:00Z", "1999-11-28"), (None, None)])
def test_the_date_on_a_dv_tape(tmp_path, time, expected):
    frames = [numbered(0).repeat(6, 0).repeat(5, 1)[:, :720].copy()] * 2
    path = write(tmp_path / "tape.dv", frames, "dvvideo", metadata={"creation_time": time} if time else {})
    assert stated(path).recorded == expected


def test_an_avchd_cameras_date_and_make(tmp_path):
    path = write(tmp_path / "00001.MTS", range(3), format="mpegts")
    data = path.read_bytes()
    at, packs = data.index(b"x264 - core"), b"MDPM\3" + bytes.fromhex("1802201207 1923101500 e001083100")
    path.write_bytes(data[:at] + packs + data[at + len(packs) :])
    assert stated(path) == ("2012-07-23", "Sony")


def test_sonys_copy_inside_the_file(tmp_path):
    path = write(tmp_path / "C0001.MP4", range(3), metadata=CONVERTED)
    path.write_bytes(path.read_bytes() + struct.pack(">I4s4x", len(SONY) + 12, b"meta") + SONY)
    assert stated(path) == ("2019-12-31", "Sony ILME-FX3")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".heic", ".webp"])
def test_exif(tmp_path, suffix):
    tags = {"Make": "NIKON CORPORATION", "Model": "NIKON D70", "DateTime": "2020:01:01 00:00:00"}
    path = photograph(tmp_path / f"a{suffix}", "2005:04:03 10:00:00", **tags)
    assert stated(path) == ("2005-04-03", "NIKON D70")


def test_the_day_on_which_a_picture_was_edited_is_no_date(tmp_path):
    assert stated(photograph(tmp_path / "a.jpg", DateTime="2020:01:01 00:00:00")) == (None, None)


@pytest.mark.parametrize(
    ("sidecar", "content", "expected"),
    [
        ("VIDEO/C1M01.XML", SONY, ("2019-12-31", "Sony ILME-FX3")),
        ("CLIP/C1.XML", P2, ("2008-05-06", "Panasonic AG-HVX200")),
        ("VIDEO/C1.mp4.xmp", XMP, ("1968", "Bolex H16")),
        ("VIDEO/C1.MOI", b"V6\0\0\0\0\x07\xd7\x08\x1f\x0a\x00", ("2007-08-31", None)),
        ("VIDEO/C1.xml", b"<notes><CreationDate value='2001'/></notes>", ("2024-06-01", None)),
        ("VIDEO/C1.xmp", XMP[:-30], ("2024-06-01", None)),
        ("VIDEO/C1.THM", b"no picture", ("2024-06-01", None)),
        ("VIDEO/C1.moi", b"", ("2024-06-01", None)),
    ],
)
def test_a_sound_sidecar_overrules_the_file(tmp_path, sidecar, content, expected):
    for folder in ("VIDEO", "CLIP"):
        (tmp_path / folder).mkdir()
    (tmp_path / sidecar).write_bytes(content)
    assert stated(write(tmp_path / "VIDEO/C1.MP4", range(3), metadata=CONVERTED)) == expected


def test_a_cameras_thumbnail(tmp_path):
    photograph(tmp_path / "MVI_1.THM", "2006:01:02 03:04:05", Make="Canon", Model="Canon IXUS 60")
    assert stated(write(tmp_path / "MVI_1.AVI", range(3))) == ("2006-01-02", "Canon IXUS 60")


@pytest.mark.parametrize("text", ["0000:00:00 00:00:00", "1904-01-01T00:00:00Z", "2019-02-30", "", "soon"])
def test_what_is_no_date(text):
    assert date_in(text) is None


def test_periods_hold_their_whole_last_day_month_or_year():
    dates = ["2018-12-31", "2019", "2019-02", "2019-03-01", "2020-12-31", "2021-01-01"]
    for text, first, after in [
        ("2019", 1, 4),
        ("..2019-02", 0, 3),
        ("2020..", 4, 6),
        ("2019..2019-03", 1, 4),
    ]:
        assert list(filter(Period.of(text).meets, dates)) == dates[first:after]
    assert list(filter(Period.of("2019-03-01..2020").meets, dates)) == ["2019", *dates[3:5]]


@pytest.mark.parametrize("text", ["", "..", "19", "2019-13", "2019-02-30", "2020..2019", "1/3/2019"])
def test_what_is_no_period(text):
    with pytest.raises(InputError, match="date"):
        Period.of(text)
