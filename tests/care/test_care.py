import json
import random
import shutil

import pytest
from care.rig import clip, contents, names
from footage import texture
from PIL import Image
from typer.testing import CliRunner

from reelfind import Library
from reelfind.cli.app import app
from reelfind.errors import InputError, LibraryError
from reelfind.store import catalogue, schema
from reelfind.store.keyframes import keyframe_table
from reelfind.store.snapshot import Snapshot
from reelfind.store.writer import lingering, writing


def stored_bytes(library):
    return b"".join(path.read_bytes() for path in library.path.rglob("*") if path.is_file())


def flip(path, position=-9):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)


def test_remove_erases_every_trace(filled, media):
    snapshot = filled.snapshot()
    table = keyframe_table(snapshot)
    thumbnail = table.thumbnail(table.of_recording(snapshot.resolve("c.mp4").id)[0])
    snapshot.derived.mkdir(exist_ok=True)
    (snapshot.derived / "tables").write_bytes(thumbnail)
    del snapshot, table
    assert thumbnail in stored_bytes(filled) and b"c.mp4" in stored_bytes(filled)
    assert filled.remove(media / "sub") == 1
    assert thumbnail not in stored_bytes(filled) and b"c.mp4" not in stored_bytes(filled)
    assert names(filled.path) == ["a.mp4", "b.mp4"]
    assert (media / "sub/c.mp4").exists()


def test_remove_takes_whole_names_and_all_or_nothing(filled, media, monkeypatch):
    with pytest.raises(InputError, match="Nothing was removed"):
        filled.remove(media / "a.mp4", media / "su")
    assert filled.status().files == 3
    monkeypatch.chdir(media)
    (media / "a.mp4").unlink()
    assert filled.remove("a.mp4") == 1
    assert filled.remove(".") == 2
    assert (filled.status().channels, list((filled.path / "segments").iterdir())) == (["keyframes"], [])


def test_removing_one_copy_keeps_the_other(filled, media):
    shutil.copy(media / "a.mp4", media / "copy.mp4")
    filled.add(media)
    filled.remove(media / "a.mp4")
    assert names(filled.path) == ["b.mp4", "c.mp4", "copy.mp4"]


def test_a_reader_keeps_its_view_and_its_segments(filled, media):
    reader = Snapshot(filled.path)
    filled.remove(media / "a.mp4")
    assert reader.resolve("a.mp4").info.duration == 4
    assert lingering(filled.path) == [reader.segments("keyframes")[0].path]
    assert not reader.is_current()
    del reader
    filled.add()
    assert lingering(filled.path) == []


def test_small_segments_are_merged_within_a_bound(filled, media, monkeypatch):
    monkeypatch.setattr("reelfind.indexing.merging.SEGMENT_BYTES", 30_000)
    for seed in range(10, 30):
        filled.add(clip(media / f"n{seed}x.mp4", seed))
    sizes = [
        sum(it.nbytes for it in segment.arrays.values())
        for segment in filled.snapshot().segments("keyframes")
    ]
    assert max(sizes) <= 30_000 < sum(sizes)
    assert len(sizes) <= sum(sizes) / 15_000 + 1
    assert len(names(filled.path)) == 23


def test_segments_are_safetensors_files(filled):
    from safetensors.numpy import load_file

    (segment,) = filled.snapshot().segments("keyframes")
    loaded = load_file(segment.path)
    assert loaded.keys() == segment.arrays.keys()
    assert all((loaded[name] == segment[name]).all() and segment[name].flags.aligned for name in loaded)


def test_relink_follows_a_copy_and_leaves_what_is_not_there(filled, media, pool, tmp_path):
    new = shutil.copytree(media, tmp_path / "drive", copy_function=shutil.copy)
    clip(new / "a.mp4", 9, seconds=8)
    (new / "b.mp4").unlink()
    report = filled.relink(media, new)
    assert (report.count, [it.file.name for it in report.left]) == (1, ["a.mp4", "b.mp4"])
    assert filled.snapshot().resolve("c.mp4").sources[0].path == new / "sub/c.mp4"
    assert (filled.add(new / "sub").unchanged, pool.take()) == (1, [])


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("D:\\Footage", "d:/footage/"),
        ("D:", "D:"),
        ("\\\\nas\\share\\x", "\\\\NAS\\share\\x"),
        ("/Volumes/A", "/Volumes/A"),
    ],
)
def test_relink_from_another_system(filled, media, pool, stored, typed):
    separator = "/" if stored.startswith("/") else "\\"
    with writing(filled.path) as writer:
        for number, path in writer.database.execute("SELECT id, path FROM files").fetchall():
            foreign = stored + path.removeprefix(str(media)).replace("/", separator)
            writer.database.execute("UPDATE files SET path = ? WHERE id = ?", (foreign, number))
    assert len(filled.status().offline) == 3
    assert filled.relink(typed, media).count == 3
    assert (filled.status().offline, filled.add(media).unchanged, pool.take()) == ([], 3, [])


def test_relink_merges_with_files_that_were_added_again(filled, media, tmp_path):
    new = shutil.copytree(media, tmp_path / "drive")
    filled.add(new)
    assert filled.relink(media, new).count == filled.status().files == 3


def test_accents_may_be_stored_in_either_form(library, tmp_path, pool):
    composed, decomposed = "caf\u00e9", "cafe\u0301"
    file = clip(tmp_path / decomposed / f"{decomposed}.mp4", 1)
    library.add(file, channels="keyframes")
    (tmp_path / "new").mkdir()
    file.rename(tmp_path / "new" / f"{composed}.mp4")
    assert library.relink(tmp_path / composed, tmp_path / "new").count == 1
    assert library.remove(tmp_path / "new" / f"{decomposed}.mp4") == 1


def test_relink_does_not_displace_a_file_that_stays(library, tmp_path, pool):
    for seed, folder in enumerate([tmp_path / "old", tmp_path / "old" / "new"]):
        folder.mkdir()
        Image.fromarray(texture(seed, (32, 32))).save(folder / "a.bmp")  # of one size
    library.add(tmp_path / "old", channels="keyframes")
    with pytest.raises(InputError, match="Nothing was relinked"):
        library.relink(tmp_path / "old", tmp_path / "old" / "new")
    assert library.status().files == 2


def test_parts_from_another_system_keep_their_folder():
    source = catalogue.source_from_row(r"D:\Card\1.MTS", '{"names": ["1.MTS", "2.MTS"], "frame_rate": null}')
    assert list(map(str, source.parts)) == [r"D:\Card\1.MTS", r"D:\Card\2.MTS"]


def test_a_wrong_relink_changes_nothing(filled, media, tmp_path):
    for old, new, message in [
        (tmp_path / "other", media, "Its paths look like"),
        (media, tmp_path / "none", "no file or folder"),
        (media, tmp_path, "Nothing was relinked"),
    ]:
        with pytest.raises(InputError, match=message):
            filled.relink(old, new)
    assert filled.status().offline == []


def test_a_library_may_be_moved(filled, media, tmp_path):
    before = contents(filled.path)
    moved = Library(filled.path.rename(tmp_path / "elsewhere"))
    assert moved.verify().whole and moved.add(media).unchanged == 3
    assert contents(moved.path) == before


@pytest.mark.parametrize("channel", ["keyframes", "keypoints"])
@pytest.mark.parametrize(
    "damage", [flip, lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:300])]
)
def test_repair_indexes_only_the_affected_files(library, media, pool, monkeypatch, channel, damage):
    with monkeypatch.context() as patch:
        patch.setattr("reelfind.indexing.merging.SEGMENT_BYTES", 0)
        library.add(media / "sub", channels="keypoints")
        library.add(media)
    before = contents(library.path)
    path = Snapshot(library.path).segments(channel)[0].path
    damage(path)
    pool.take()
    found = library.verify()
    assert path.name in found.problems[0] and found.affected == [media / "sub/c.mp4"]
    assert library.verify(repair=True).whole
    assert (pool.take(), contents(library.path)) == (["c.mp4"], before)


def test_merging_does_not_hide_damage(filled, media):
    flip(Snapshot(filled.path).segments("keyframes")[0].path)
    with pytest.raises(LibraryError, match="verify --repair"):
        filled.add(clip(media / "d.mp4", 9))
    assert len(filled.verify().affected) == 3


def test_repair_waits_for_offline_files(filled, media):
    before = contents(filled.path)
    flip(Snapshot(filled.path).segments("keyframes")[0].path)
    away = (media / "sub").rename(media.parent / "away")
    assert "c.mp4" in filled.verify(repair=True).notes[0]
    assert filled.status().unfinished == [media / "sub/c.mp4"]
    away.rename(media / "sub")
    filled.add()
    assert contents(filled.path) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"junk" * 5000),
        lambda path: path.write_bytes(path.read_bytes()[:12288]),
        lambda path: flip(path, path.read_bytes().index(b'"duration":4') + 11),
        lambda path: flip(path, path.read_bytes().index(b'"duration":4') + 10),
        lambda path: flip(next(path.parent.glob(catalogue.BACKUPS)), 60),
    ],
)
def test_a_damaged_catalogue_is_restored_without_decoding(filled, media, pool, damage):
    before = contents(filled.path)
    filled.saved.put_picture(b"kept")
    searches = (filled.path / "saved.sqlite").read_bytes()
    damage(filled.path / catalogue.CATALOGUE)
    assert "catalogue" in filled.verify().problems[0]
    assert filled.verify(repair=True).whole
    assert (pool.take(), contents(filled.path), filled.status().seconds) == ([], before, 12)
    assert (filled.path / "saved.sqlite").read_bytes() == searches
    assert filled.add(clip(media / "d.mp4", 9)).indexed == 1
    assert before.items() < contents(filled.path).items()


def test_add_does_not_start_afresh_over_a_lost_catalogue(filled, media):
    (filled.path / catalogue.CATALOGUE).unlink()
    with pytest.raises(LibraryError, match="verify --repair"):
        filled.add(media, channels="keyframes")
    assert filled.verify(repair=True).whole and filled.status().files == 3


def test_an_emptied_backup_does_not_cost_the_catalogue(filled):
    before = contents(filled.path)
    (backup,) = filled.path.glob(catalogue.BACKUPS)
    backup.write_bytes(b"")
    assert filled.verify().problems == [f"The catalogue's backup {backup} is damaged."]
    assert filled.verify(repair=True).whole
    assert contents(filled.path) == before


def test_a_catalogue_without_a_backup_is_reported_as_lost(filled, media):
    for path in (filled.path / catalogue.CATALOGUE, *filled.path.glob(catalogue.BACKUPS)):
        path.write_bytes(b"junk" * 5000)
    assert "Add your footage again" in filled.verify(repair=True).problems[0]
    assert filled.add(media, channels="keyframes").indexed == 3


def test_the_backup_of_a_newer_format_is_not_restored_as_this_one(filled):
    (backup,) = filled.path.glob(catalogue.BACKUPS)
    backup.rename(backup.with_name(backup.name.replace(f"-{schema.FORMAT}-", "-99-")))
    (filled.path / catalogue.CATALOGUE).unlink()
    before = stored_bytes(filled)
    with pytest.raises(LibraryError, match="has format 99"):
        filled.verify(repair=True)
    assert stored_bytes(filled) == before


def test_the_commands(library, media, pool):
    def command(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--library", str(library.path)])

    (media / "bad.mp4").write_text("no video")
    (media / "a.lrv").touch()
    added = command("add", media, "--channels", "keyframes", "--exclude", "b.*")
    assert (added.exit_code, added.stdout) == (0, "")
    assert all(it in added.stderr for it in ("bad.mp4: not a video", "camera proxies (1)", "Indexed 2 files"))
    status = json.loads(command("status", "--format", "json").stdout)
    assert (status["files"], status["seconds"], status["skipped"][0]["file"]) == (
        2,
        8,
        str(media / "bad.mp4"),
    )
    assert status["bytes"] == len(stored_bytes(library))
    moved = media.rename(media.parent / "moved")
    assert "Offline" in command("status").stdout
    assert "Relinked 3 files" in command("relink", media, moved).stderr
    assert "Removed 1 file " in command("remove", moved / "a.mp4").stderr
    assert command("verify").exit_code == 0
    flip(next((library.path / "segments").iterdir()))
    assert command("verify").exit_code == 1
    assert command("verify", "--repair").exit_code == 0
    for wrong in (["status", "--format", "xml"], ["add", moved, "--frame-rate", "fast"]):
        assert command(*wrong).exit_code == 2
    assert command("remove", "").exit_code and library.status().files


@pytest.mark.parametrize("count", [30, pytest.param(1500, marks=pytest.mark.slow)])
def test_any_wrong_byte_is_harmless_or_found_and_mended(filled, tmp_path, count):
    before = contents(filled.path), filled.status().seconds
    paths = sorted(path.relative_to(filled.path) for path in filled.path.rglob("*.*") if path.stat().st_size)
    for seed in range(count):
        chance, copy = random.Random(seed), Library(shutil.copytree(filled.path, tmp_path / "copy"))
        path = copy.path / chance.choice([*paths, *[catalogue.CATALOGUE] * 6])
        data = bytearray(path.read_bytes())
        # Most of a small catalogue is empty, and its bytes 60 to 63 are the format's number.
        position = chance.choice([it for it, byte in enumerate(data) if byte and not 60 <= it < 64])
        data[position] ^= 1 << chance.randrange(8)
        path.write_bytes(data)
        assert copy.verify(repair=True).whole, (path.name, position)
        assert (contents(copy.path), copy.status().seconds) == before, (path.name, position)
        shutil.rmtree(copy.path)
