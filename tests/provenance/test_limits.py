"""Searches that are limited by date, camera and source timecode."""

import csv
import shutil
from fractions import Fraction

import pytest
from footage import texture
from numbered import write
from PIL import Image
from typer.testing import CliRunner

from reelfind import Library, ReelfindError, Scope
from reelfind.cli.app import app
from reelfind.media.smpte import time_at, timecode_at
from reelfind.store import catalogue
from reelfind.store.writer import writing
from reelfind.types import MediaInfo, Provenance

THING, NTSC = texture(1), Fraction(30_000, 1001)
TAGS = {
    "old.mov": {"date": "1987", "timecode": "10:00:00:00"},
    "fx3.mov": {"date": "2019-06-01", "make": "Sony", "model": "ILME-FX3", "timecode": "23:59:59:00"},
    "fx30.mov": {"date": "2020-06-01", "make": "Sony", "model": "ILME-FX30"},
    "undated.mov": {},
}
XMP = "<RDF><Description DateCreated='{}'/></RDF>"


def indexed(folder):
    (folder / "footage").mkdir()
    for name, tags in TAGS.items():
        write(folder / "footage" / name, [THING] * 50, metadata=tags)
    library = Library(folder / "library")
    library.add(folder / "footage", channels="keypoints", jobs=1)
    return library


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return indexed(tmp_path_factory.mktemp("dated"))


def names(hits):
    return sorted(hit.file.stem for hit in hits)


def test_dates_and_cameras_choose_files_and_the_undated_are_counted(library):
    found = library.find(THING, recorded="2019..")
    assert names(found) == ["fx3", "fx30"]
    assert found.notes == ["Some footage was not searched: 1 file has no date."]
    assert names(library.find(THING, recorded=1987)) == ["old"]
    found = library.find(THING, camera="sony fx3")
    assert names(found) == ["fx3"] and "2 files have no camera's name" in found.notes[0]
    assert not library.find(THING, camera="Sony", scope=Scope("fx*")).notes
    with pytest.raises(ReelfindError, match=r"Nothing was searched.*recorded in 1950.*1 file has no date"):
        library.find(THING, recorded=1950)
    status = library.status()
    assert (status.years, status.undated) == ({"1987": 1, "2019": 1, "2020": 1}, 1)
    assert status.cameras == {"Sony ILME-FX3": 1, "Sony ILME-FX30": 1}


def test_a_report_covers_only_the_footage_of_those_dates(library, tmp_path):
    library.report(library.find(THING, recorded="..2019"), step=1).save(tmp_path / "report.json")
    text = (tmp_path / "report.json").read_text()
    assert [name for name in TAGS if name in text] == ["old.mov", "fx3.mov"]


def test_a_saved_search_keeps_its_limits_and_its_marks_obey_others(library):
    first = library.find(
        THING, scope=Scope(start="10:00:01:00", end="11:00:00:00", recorded="..2019"), save="early"
    )
    library.saved.judge("early", right=first)
    assert [(it.start, it.timecode) for it in library.saved.run("early")] == [(1, "10:00:01:00")]
    assert names(library.saved.run("early", scope=Scope(camera="fx30"))) == ["fx30"]


def test_timecodes_on_the_command_line(library, tmp_path):
    Image.fromarray(THING).save(tmp_path / "thing.png")

    def find(*options):
        arguments = ["find", str(tmp_path / "thing.png"), "--library", str(library.path), "--format", "csv"]
        return CliRunner().invoke(app, [*arguments, *options])

    def rows(*options):
        found = csv.DictReader(find(*options).stdout.splitlines())
        return sorted((float(row["start"]), float(row["end"]), row["timecode"]) for row in found)

    assert rows("--from", "10:00:00:10", "--to", "10:00:01:00") == [(0.4, 1, "10:00:00:10")]
    after_midnight = ("--from", "00:00:00:05", "--to", "00:00:00:20")
    assert rows(*after_midnight) == [(0.2, 0.8, ""), (0.2, 0.8, ""), (1.2, 1.8, "00:00:00:05")]
    assert rows("--recorded", "2019", "--camera", "Sony") == [(0, 2, "23:59:59:00")]
    for wrong in (["--recorded", "last year"], ["--camera", " "], ["--from", "10:61:00:00"]):
        assert find(*wrong).exit_code == 2
    assert find("--from", "10:00:01:00", "--to", "10:00:00:00").exit_code == 2


def test_drop_frame_skips_labels_and_not_frames():
    info = MediaInfo(2, 2, 700.0, NTSC, timecode="01:00:59;00")
    assert timecode_at(info, float(30 / NTSC)) == "01:01:00;02"
    assert time_at(info, "01:01:00;02") == time_at(info, "01:01:00:02") == float(30 / NTSC)


def test_add_reads_a_new_sidecar_and_what_format_1_lacks_without_indexing(tmp_path):
    library, footage = indexed(tmp_path), tmp_path / "footage"
    segments = set((library.path / catalogue.SEGMENTS).iterdir())
    for year in ("1950", "1951-02"):
        (footage / "undated.xmp").write_text(XMP.format(year))
        assert library.add(footage, jobs=1).indexed == 0
        assert names(library.find(THING, recorded=year)) == ["undated"]
    (footage / "undated.xmp").unlink()
    library.add(jobs=1)
    assert library.status().undated == 1

    with writing(library.path) as writer:
        for file in writer.files.all():
            writer.files.describe(file.id, Provenance(), None)
        writer.commit()
    shutil.move(footage / "old.mov", tmp_path)
    with pytest.raises(ReelfindError, match="4 files have no date or camera yet"):
        library.find(THING, recorded=2019)
    library.add(footage / "undated.mov", jobs=1)
    found = library.find(THING, recorded="2019")
    assert names(found) == ["fx3"] and "1 file has no date or camera yet" in found.notes[0]
    assert set((library.path / catalogue.SEGMENTS).iterdir()) == segments
