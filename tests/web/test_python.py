"""The forms in which `Library` and the commands take their arguments."""

import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from reelfind import Box, Sample, Scope, Topic
from reelfind.cli.app import app
from reelfind.errors import InputError
from reelfind.evaluation import evaluate
from reelfind.formats.examples import read_examples


def test_one_path_is_a_scope(library, material):
    for path in (material.things / "tape.mpg", str(material.things / "tape.mpg")):
        assert {hit.file.name for hit in library.find(material.picture, scope=Scope(path))} == {"tape.mpg"}


def test_boxes_and_masks_pair_with_the_pictures_in_order(library, material):
    picture, box = material.picture, Box(*material.box)
    (topic,) = library.find(iter([picture, picture]), box=[None, material.box], mask=[picture]).topics
    assert topic.samples == (Sample(picture, None, picture), Sample(picture, box))
    (topic,) = library.find(Sample(picture, mask=picture), box=material.box).topics
    assert topic.samples == (Sample(picture, box, picture),)
    assert Topic("logo", picture) == Topic("logo", [Sample(picture)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda library: library.find("a.png", box=(1, 2, 3)), "four numbers"),
        (lambda library: library.find("a.png", box=[(1, 2, 3, 4)] * 2), "more boxes"),
        (lambda library: library.find(topics="t.csv", box=(1, 2, 3, 4)), "not both"),
        (lambda library: library.find(topics=[Topic("a", "a.png"), Topic("a", "b.png")]), "Two topics"),
        (lambda library: library.add(""), "empty path"),
        (lambda library: library.remove(""), "empty path"),
        (lambda library: library.relink("", "."), "empty path"),
        (lambda library: library.report([]), "as a whole"),
    ],
)
def test_wrong_arguments_are_refused(library, call, message):
    with pytest.raises(InputError, match=message):
        call(library)


def test_a_choice_of_hits_can_be_exported_but_not_over_the_query(library, material, tmp_path):
    picture = tmp_path / "thing.png"
    picture.write_bytes(material.picture.read_bytes())
    results = library.find(picture, box=material.box, save="logo")
    (path,) = library.export(results[:1], tmp_path / "best.csv")
    assert len(path.read_text().splitlines()) == 2
    for write in (lambda: library.export(results, picture), lambda: library.report(results).save(picture)):
        with pytest.raises(InputError, match="would write over"):
            write()


@pytest.mark.parametrize("name", ["out.csv", "out.eaf", "out.boris"])
def test_examples_come_from_several_files_and_go_out_again(library, material, tmp_path, name):
    more, out = tmp_path / "more.csv", tmp_path / name
    more.write_text("file,start,end,label\nfirst.mp4,4.5,6.5,drift\n")
    for arguments in (
        ["detect", "--examples", material.examples, "--examples", more, "--save", "both"],
        ["saved", "examples", "both", "--output", out],
    ):
        done = CliRunner().invoke(app, [*map(str, arguments), "--library", str(library.path)])
        assert done.exit_code == 0, done.output
    assert sorted((one.label, one.start, one.end) for one in read_examples(out)) == [
        ("drift", 4.5, 6.5),
        ("reviewed", 0, 21),
        *(("wave", *wave) for wave in material.waves),
    ]


def test_results_are_evaluated_without_a_file(library, material, tmp_path):
    (truth := tmp_path / "truth.csv").write_text("topic,file,relevance\nthing,tape.mpg,1\nthing,lost.mp4,1\n")
    assert evaluate(library.find(material.picture, scope=Scope("*.mpg")), truth).means == {"AP": 0.5}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["demo", "file/demo"], "file"),
        (["saved", "list", "--library", "nowhere"], "There is no library"),
        (["add", "", "--library", "new"], "empty path"),
        (["add", "no\x1b[2Jwhere", "--library", "new"], "no [2Jwhere"),
    ],
)
def test_a_failure_is_one_plain_message(tmp_path, arguments, cause):
    (tmp_path / "file").touch()
    command = [sys.executable, "-m", "reelfind", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    last = done.stderr.splitlines()[-1]
    assert (done.returncode, done.stdout) == (1, "") and last.startswith("reelfind: ") and cause in last
    assert "Traceback" not in done.stderr and list(map(Path.is_file, tmp_path.iterdir())) == [True]
