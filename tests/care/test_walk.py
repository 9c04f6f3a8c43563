import os
import sys
from pathlib import Path

import pytest
from care.rig import clip, names
from footage import texture
from PIL import Image

from reelfind.indexing.joining import sources_of
from reelfind.indexing.walk import walk


def touch(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()


def test_clutter_is_passed_over_and_counted(tmp_path):
    touch(tmp_path, "a.MP4", "deep/b.jpg", "._a.mp4", ".cache/x.mp4", "$RECYCLE.BIN/x.mp4", "@eaDir/x.jpg")
    touch(
        tmp_path,
        "a.LRV",
        "a.THM",
        "notes.txt",
        "lib/catalogue.sqlite",
        "lib/segments/x.mp4",
        "raw/x.mp4",
        "x_low.mp4",
    )
    found = walk([tmp_path], ["raw/", "*_low.*"])
    assert found.files == [tmp_path / "a.MP4", tmp_path / "deep/b.jpg"]
    assert found.passed_over == {
        "hidden files and folders": 2,
        "recycle bins": 1,
        "thumbnail folders": 1,
        "camera proxies": 2,
        ".txt files": 1,
        "libraries": 1,
        "excluded": 2,
    }
    assert walk([tmp_path / "a.LRV"]).files == [tmp_path / "a.LRV"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")
def test_links_are_followed_once(tmp_path):
    touch(tmp_path, "in/a.mp4", "out/b.mp4")
    for name, target in {"loop": ".", "away": "../out", "same.mp4": "a.mp4", "broken.mp4": "none"}.items():
        (tmp_path / "in" / name).symlink_to(target)
    os.mkfifo(tmp_path / "in/pipe.mp4")
    found = walk([tmp_path / "in", tmp_path / "in/a.mp4"])
    assert found.files == [tmp_path / "in/a.mp4", tmp_path / "out/b.mp4"]
    assert [it.file.name for it in found.unreadable] == ["broken.mp4"]


def test_an_unreadable_folder_is_named_until_it_can_be_read(library, media, pool, monkeypatch):
    scandir = os.scandir

    def refusing(path):
        if str(path) == str(media / "sub"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        assert library.add(media, channels="keyframes").indexed == 2
    assert [it.file for it in library.status().skipped] == [media / "sub"]
    assert library.add(media).indexed == 1
    assert library.status().skipped == []


@pytest.mark.parametrize(
    ("files", "recordings", "suggested"),
    [
        ("GH010042.MP4 GH010043.MP4 GH020042.MP4", "GH010042.MP4+GH020042.MP4 GH010043.MP4", True),
        ("GOPR0007.MP4 GP010007.MP4 GOPR0008.MP4", "GOPR0007.MP4+GP010007.MP4 GOPR0008.MP4", True),
        ("00000.MTS 00001.MTS 00003.MTS", "00000.MTS+00001.MTS 00003.MTS", True),
        ("VTS_01_0.VOB VTS_01_1.VOB VTS_01_2.VOB", "VTS_01_0.VOB VTS_01_1.VOB+VTS_01_2.VOB", True),
        (
            "day1_part10.avi day1_part9.avi day2_part11.avi",
            "day1_part9.avi+day1_part10.avi day2_part11.avi",
            True,
        ),
        ("reel00.mp4 reel01.mp4", "reel00.mp4+reel01.mp4", False),
        ("IMG_0041.MOV IMG_0042.MOV", "IMG_0041.MOV+IMG_0042.MOV", False),
        ("00001.mp4 00002.mp4", "00001.mp4+00002.mp4", False),
        ("attempt1.mp4 attempt2.mp4", "attempt1.mp4+attempt2.mp4", False),
        ("mouse1.mp4 mouse2.mp4", "mouse1.mp4+mouse2.mp4", False),
        ("a_001.mp4 a_002.mov x/a_002.mp4", "a_001.mp4 a_002.mov a_002.mp4", False),
    ],
)
def test_which_names_are_parts(files, recordings, suggested):
    paths = [Path("/card", name) for name in files.split()]
    joined, _ = sources_of(paths, True, None, [])
    assert (
        " ".join("+".join(it.name for it in source.parts or [source.path]) for source in joined) == recordings
    )
    apart, notes = sources_of(paths, False, None, [])
    assert [source.path for source in apart] == paths
    assert any("--join-parts" in note for note in notes) == suggested


@pytest.mark.parametrize(
    ("name", "suggested"),
    [("a/{}.jpg", False), ("a/IMG_{}.JPG", False), ("frames/{}.jpg", True), ("a/shot.{}.png", True)],
)
def test_numbered_photos_are_not_taken_for_frames(name, suggested):
    _, notes = sources_of([Path("/card", name.format(1000 + n)) for n in range(30)], False, None, [])
    assert bool(notes) == suggested


def test_parts_are_joined_on_request_stay_joined_and_grow(library, tmp_path, pool):
    card = tmp_path / "card"
    for part in (1, 2):
        clip(card / f"GH0{part}0042.MP4", part)
    assert "--join-parts" in library.add(card, channels="keyframes").notes[0]
    library.add(card, join_parts=True)
    assert (names(library.path), library.status().seconds) == (["GH010042.MP4"], 8)
    pool.take()
    assert library.add(card).unchanged == library.add(card / "GH020042.MP4").unchanged == 1
    assert pool.take() == []
    clip(card / "GH030042.MP4", 3)
    library.add(card)
    library.add(card / "GH010042.MP4", card / "GH020042.MP4")
    assert (library.status().files, library.status().seconds) == (1, 12)
    (card / "GH030042.MP4").rename(tmp_path / "aside")
    library.add(card, clip(tmp_path / "other.mp4", 4))
    (tmp_path / "aside").rename(card / "GH030042.MP4")
    assert library.status().seconds == 16
    assert library.relink(card, card.rename(tmp_path / "moved")).count == 1
    assert library.snapshot().resolve("GH010042.MP4").sources[0].parts[2] == tmp_path / "moved/GH030042.MP4"


def test_numbered_frames_are_one_video_on_request(library, tmp_path, pool):
    folder = tmp_path / "run"
    folder.mkdir()
    for index in range(30):
        Image.fromarray(texture(index // 15, (48, 32))).save(folder / f"frame{index}.png")
    assert "--frame-rate" in library.add(folder, channels="keyframes").notes[0]
    library.add(folder, frame_rate=10)
    assert library.add(folder).unchanged == 1
    assert (names(library.path), library.status().seconds) == (["run"], 3)
    assert library.snapshot().resolve(folder).sources[0].parts[10].name == "frame10.png"
    library.add(folder, frame_rate=5)
    assert (library.status().files, library.status().seconds) == (1, 6)
