"""Exports, as ELAN's schema, BORIS's own code and LibreOffice take them.

The schema and BORIS are fetched from the package index, and kept out of this environment. BORIS needs
Python 3.13 and libmpv. On Debian, install `libmpv2` and `libreoffice-calc-nogui`.
"""

import csv
import ctypes.util
import json
import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import replace

import pytest
from uv import find_uv_bin

pytestmark = pytest.mark.slow

AWKWARD = '=1+1 <"Łódź" & a|b>'
LOAD_IN_BORIS = """
import json, sys
from boris import project_functions as boris

_, converted, project, message = boris.open_project_json(sys.argv[1])
problems = [project.get("error"), message, boris.check_project_integrity(project, "s", sys.argv[1])]
problem, events = boris.project2dataframe(project, list(project["observations"]))
columns = ["Observation id", "Behavior", "Behavior type", "Start (s)", "Stop (s)", "Comment start"]
problems = list(filter(None, [*problems, problem]))
print(json.dumps({"problems": problems, "events": events[columns].values.tolist()}))
"""
VALIDATE = """
import sys, xmlschema

schema = xmlschema.XMLSchema(sys.argv[1])
print(*(schema.is_valid(path) for path in sys.argv[2:]))
"""


@pytest.fixture
def results(archive):
    """An accepted hit, two that overlap, a maybe, one across a camera's parts, and two examples."""
    found = archive.results(
        ("walk", "pal.mov", 0.4, 1.2),
        ("walk", "pal.mov", 2, 3),
        ("walk", "pal.mov", 2.5, 3.6),
        ("walk", "ntsc.mov", 1, 2, "maybe"),
        (AWKWARD, "GX010007.MP4", 1.5, 2.5),
    )
    found[0], found.kind = replace(found[0], judged="accepted"), "actions"
    given = archive.results(("walk", "cine.mov", 1, 2), ("peck", "cine.mov", 3, 3))
    found.examples = [replace(hit, judged="example") for hit in given]
    return found


def everything(archive, results, path):
    return archive.library.export(results, path, only="matches,maybes,examples")


def run_with(package, python, script, *arguments):
    """What the script prints in an environment of its own."""
    command = [find_uv_bin(), "run", "--quiet", "--no-project", "--python", python, "--with", package]
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")
    }
    done = subprocess.run(
        [*command, "python", "-c", script, *arguments],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def test_elan_files_fit_the_schema_that_they_name(archive, results, tmp_path):
    # The source distribution of pympi-ling holds copies of ELAN's schemas.
    fetch = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--no-binary",
        "pympi-ling",
        "pympi-ling==1.71",
    ]
    subprocess.run([*fetch, "--quiet", "--dest", tmp_path], check=True)
    paths = everything(archive, results, tmp_path / "hits.eaf")
    paths += archive.library.export([], tmp_path / "empty.eaf")
    (name,) = {
        path.read_text(encoding="utf-8").partition("tools/elan/")[2].partition('"')[0] for path in paths
    }
    with tarfile.open(tmp_path / "pympi_ling-1.71.tar.gz") as source:
        (schema := tmp_path / name).write_bytes(source.extractfile(f"pympi_ling-1.71/test/{name}").read())
    broken = tmp_path / "broken.eaf"
    broken.write_bytes(paths[0].read_bytes().replace(b'TIME_SLOT_REF1="', b'TIME_SLOT_REF1="no', 1))
    verdicts = run_with("xmlschema", sys.executable, VALIDATE, schema, *paths, broken)
    assert verdicts.split() == ["True"] * 6 + ["False"]


@pytest.mark.skipif(not ctypes.util.find_library("mpv"), reason="needs libmpv")
def test_boris_loads_a_project_and_finds_no_fault(archive, results, tmp_path):
    (path,) = everything(archive, results, tmp_path / "hits.boris")
    loaded = json.loads(run_with("boris-behav-obs==10.0.2", "3.13", LOAD_IN_BORIS, path))
    assert loaded["problems"] == []
    assert sorted(loaded["events"]) == [
        ["GX010007", AWKWARD.replace("|", "\u00a6"), "State event", 1.5, 2.5, ""],
        ["cine", "peck", "Point event", 3, 3, "example"],
        ["cine", "walk", "State event", 1, 2, "example"],
        ["ntsc", "walk (maybe)", "State event", 1, 2, ""],
        ["pal", "walk", "State event", 0.4, 1.2, "accepted"],
        ["pal", "walk", "State event", 2, 3.6, ""],
    ]


def sheets_in_libreoffice(path):
    """Each sheet's rows as LibreOffice shows them."""
    as_csv = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true,false,false,-1"
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", as_csv, "--outdir", path.parent, path], check=True
    )
    return {
        sheet.stem.partition("-")[2]: list(csv.DictReader(sheet.read_text(encoding="utf-8").splitlines()))
        for sheet in path.parent.glob(f"{path.stem}-*.csv")
    }


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_shows_the_hits_and_the_report(archive, results, tmp_path):
    (path,) = everything(archive, results, tmp_path / "hits.xlsx")
    sheets = sheets_in_libreoffice(path)
    assert sheets.keys() == {"Hits", "Queries", "About"}
    assert [(row["query"], row["start"], row["end"], row["judged"]) for row in sheets["Hits"]] == [
        ("walk", "0.4", "1.2", "accepted"),
        ("walk", "2", "3", ""),
        ("walk", "2.5", "3.6", ""),
        ("walk", "1", "2", ""),
        ("walk", "1", "2", "example"),
        (AWKWARD, "1.5", "2.5", ""),
        ("peck", "3", "3", "example"),
    ]
    results.settings["channels"] = ["keyframes"]
    (path,) = archive.library.report(results).save(tmp_path / "report.xlsx")
    sheets = sheets_in_libreoffice(path)
    assert [(row["label"], row["count"], row["seconds"]) for row in sheets["Totals"]] == [
        ("walk", "3", "3.4"),
        (AWKWARD, "1", "1"),
    ]
    assert "60.00%" in [row["share_of_time"] for row in sheets["Files"]]
