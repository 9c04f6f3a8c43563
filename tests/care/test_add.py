import os
import shutil
import sqlite3
import sys
import threading
from itertools import pairwise
from types import SimpleNamespace

import pytest
from care.rig import clip, contents, names
from footage import texture
from PIL import Image

from reelfind import Library
from reelfind.errors import InputError, LibraryError, UnreachableError
from reelfind.formats.examples import read_examples
from reelfind.indexing import run, shelves, spans, tasks
from reelfind.indexing.progress import Gauge
from reelfind.search.searched import unsearched_note
from reelfind.store import catalogue, schema
from reelfind.store.keyframes import keyframe_table
from reelfind.store.writer import Writer
from reelfind.types import MediaInfo, Scope, Source


def test_a_second_add_reads_and_writes_nothing(filled, media, pool, monkeypatch):
    generation = filled.snapshot().generation
    monkeypatch.setattr(run, "inspect", None)
    report = filled.add(media)
    assert (report.indexed, report.unchanged, pool.take()) == (0, 3, [])
    assert filled.snapshot().generation == generation


def test_only_new_and_changed_files_are_decoded(filled, media, pool):
    before = contents(filled.path)
    clip(media / "a.mp4", 7, seconds=6)
    clip(media / "d.mp4", 8)
    filled.add(media)
    assert pool.take() == ["a.mp4", "d.mp4"]
    assert filled.status().seconds == 18
    after = contents(filled.path)
    assert [key[0] for key in before if before[key] != after[key]] == ["a.mp4"]
    filled.remove(replaced=True)
    assert sum(len(segment.spans) for segment in filled.snapshot().segments("keyframes")) == 4


def test_moved_swapped_and_copied_files_are_not_decoded(filled, media, pool):
    (media / "a.mp4").rename(media / "spare")
    (media / "b.mp4").rename(media / "a.mp4")
    (media / "spare").rename(media / "b.mp4")
    shutil.copy(media / "a.mp4", media / "copy.mp4")
    (media / "sub").rename(media / "moved")
    report = filled.add(media)
    assert (report.unchanged, pool.take()) == (4, [])
    assert (filled.status().files, filled.status().offline) == (4, [])
    assert [it.path.name for it in filled.snapshot().resolve("copy.mp4").sources] == ["a.mp4", "copy.mp4"]


def test_copies_in_one_add_are_decoded_once_and_damaged_ones_all_named(library, media, pool):
    shutil.copy(media / "a.mp4", media / "a2.mp4")
    for name in ("x.mp4", "y.mp4"):
        (media / name).write_text("no video")
    report = library.add(media, channels="keyframes")
    assert (report.indexed, report.unchanged, pool.take()) == (3, 1, ["a.mp4", "b.mp4", "c.mp4"])
    assert [it.file.name for it in report.skipped] == ["x.mp4", "y.mp4"]


def test_a_missing_file_is_offline_and_stays(filled, media):
    before = contents(filled.path)
    (media / "a.mp4").unlink()
    filled.add(media)
    filled.add()
    assert filled.status().offline == [media / "a.mp4"]
    assert contents(filled.path) == before


def test_a_copy_elsewhere_does_not_displace_a_file_on_an_unplugged_drive(library, media, pool, monkeypatch):
    is_mount = os.path.ismount
    with monkeypatch.context() as plugged:
        plugged.setattr(os.path, "ismount", lambda path: str(path) == str(media) or is_mount(path))
        library.add(media / "a.mp4", channels="keyframes")
    (media / "a.mp4").rename(media.parent / "backup.mp4")
    library.add(media.parent / "backup.mp4")
    assert (library.status().files, library.status().offline) == (2, [media / "a.mp4"])


def test_a_drive_letter_without_a_drive_is_not_mounted(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: True)  # as Windows says of any letter
    assert shelves._is_mounted(str(tmp_path)) and not shelves._is_mounted(str(tmp_path / "E"))


def test_a_file_is_no_copy_of_itself_under_its_old_name(filled, media, pool):
    os.link(media / "a.mp4", media / "copy.mp4")
    filled.add(media)
    moved = media.rename(media.with_name("moved"))
    media.symlink_to(moved)
    filled.add(moved)
    paths = [source.path for recording in filled.snapshot().recordings() for source in recording.sources]
    assert sorted(paths) == sorted(moved.rglob("*.mp4")) and not pool.take()


def test_a_folder_does_not_pass_for_a_library_by_having_segments(tmp_path, media, pool):
    for name in ("segments", "derived"):
        clip(tmp_path / "project" / name / "mine.mp4", 9)
    with pytest.raises(LibraryError, match="not a library"):
        Library(tmp_path / "project").add(media, channels="keyframes")


def test_a_namesake_of_an_indexed_file_is_not_taken_for_it(filled, media, tmp_path):
    snapshot = filled.snapshot()
    assert snapshot.resolve(shutil.copy(media / "a.mp4", tmp_path)).sources[0].path == media / "a.mp4"
    with pytest.raises(InputError, match="not in the library"):
        snapshot.resolve(clip(tmp_path / "next day" / "a.mp4", 9))
    table = tmp_path / "labels" / "examples.csv"
    table.parent.mkdir()
    table.write_text("file,start,end,label\nD:/day1/a.mp4,0,1,walk\na.mp4,1,2,walk\n")
    assert len(read_examples(table, snapshot)) == 2
    table.write_text("file,start,end,label\nD:/day1/a.mp4,0,1,walk\nD:/day2/a.mp4,1,2,walk\n")
    with pytest.raises(InputError, match=r"row 3: .* would both be"):
        read_examples(table, snapshot)


def test_a_file_that_grows_while_it_is_read_is_indexed_again(library, tmp_path, pool, monkeypatch):
    whole = clip(tmp_path / "whole.ts", 1, seconds=12).read_bytes()
    live = tmp_path / "live.ts"
    live.write_bytes(whole[: len(whole) // 376 * 188])

    def growing(task):
        result = tasks.index_span(task)
        live.write_bytes(whole)
        return result

    with monkeypatch.context() as patch:
        patch.setattr(run, "index_span", growing)
        assert "changed while it was read" in library.add(live, channels="keyframes").notes[0]
    assert library.status().seconds < 8
    library.add(live)
    assert library.status().seconds == pytest.approx(12)


def test_damage_is_remembered_until_the_file_changes_or_goes(filled, media, monkeypatch):
    for name in ("bad.mp4", "worse.mp4"):
        (media / name).write_text("no video")
    first = filled.add(media).skipped
    with monkeypatch.context() as patch:
        patch.setattr(run, "inspect", None)
        assert filled.add(media).skipped == first == filled.status().skipped != []
    clip(media / "bad.mp4", 9)
    (media / "worse.mp4").unlink()
    assert filled.add(media).indexed == 1
    assert filled.status().skipped == []


def test_a_photograph_that_breaks_off_after_its_header_is_skipped_with_its_copy(filled, media):
    Image.fromarray(texture(1, (96, 64))).save(media / "cut.jpg")
    for name in ("cut.jpg", "copy.jpg"):
        (media / name).write_bytes((media / "cut.jpg").read_bytes()[:1000])
    assert {one.reason for one in filled.add(media).skipped} == {"not a picture, or a damaged one"}
    status = filled.status()
    assert (status.files, len(status.skipped), status.unfinished) == (3, 2, [])


def test_an_input_output_failure_is_retried_from_where_it_struck(filled, media, pool, monkeypatch):
    clip(media / "long.mp4", 5, seconds=60, rate=2, shot=10)

    def failing(task):
        if task.interval.start:
            raise UnreachableError("Input/output error")
        return tasks.index_span(task)

    with monkeypatch.context() as patch:
        patch.setattr(run, "index_span", failing)
        assert [it.reason for it in filled.add(media).skipped] == ["Input/output error"]
    assert filled.status().unfinished == [media / "long.mp4"]
    pool.take()
    assert filled.add(media).indexed == 1
    assert [task.interval.start for task in pool.decoded] == [30]
    assert filled.status().unfinished == filled.status().partial == []


def test_a_file_that_ends_early_is_kept_with_a_note(library, tmp_path, pool):
    path = clip(tmp_path / "cut.mp4", 1, seconds=100, rate=2, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    (note,) = library.add(path, channels="keyframes").notes
    assert "end early" in note and "of 100.0 s" in note
    assert library.status().seconds == pytest.approx(60, abs=4)
    assert [it.file for it in library.status().partial] == [path]


@pytest.mark.parametrize("name", ["long.mp4", "long.h264"])
def test_spans_cover_a_file_without_gap_or_overlap(library, tmp_path, pool, name):
    library.add(clip(tmp_path / name, 1, seconds=90, rate=2, shot=6), channels="keyframes")
    table = keyframe_table(library.snapshot())
    assert (table.start[0], table.end[-1]) == pytest.approx((0, 90))
    assert table.start[1:] == pytest.approx(table.end[:-1])
    assert set(range(0, 90, 6)) <= set(table.start.round(3))


@pytest.mark.parametrize("duration", [0, 0.4, 40, 41, 600, 86_400.5])
@pytest.mark.parametrize("seekable", [True, False])
def test_spans_are_bounded_and_start_on_whole_seconds(duration, seekable):
    intervals = spans.span_intervals(MediaInfo(8, 8, duration, 25, seekable))
    assert (intervals[0].start, intervals[-1].end) == (0, duration)
    assert all(a.end == b.start == round(b.start) for a, b in pairwise(intervals))
    assert max(end - start for start, end in intervals) <= (121 if seekable else 3601)


def test_a_new_channel_is_computed_alone_and_for_every_file(filled, media, pool, tmp_path):
    before = contents(filled.path)
    filled.add(media / "a.mp4", channels="keypoints")
    assert [list(view.channels) for task in pool.decoded for view in task.views] == [["keypoints"]] * 3
    assert before.items() < contents(filled.path).items()
    Library(tmp_path / "at once").add(media, channels="keypoints")
    assert contents(filled.path) == contents(tmp_path / "at once")


def test_regions_replace_the_whole_picture_and_outlast_a_change(filled, media, pool):
    regions = {"left": (0, 0, 48, 64), "right": (0.5, 0, 0.5, 1)}
    filled.add(media / "a.mp4", regions=regions)
    assert [len(task.views) for task in pool.decoded] == [2]
    assert filled.add(media / "a.mp4", regions=regions).unchanged == 1
    clip(media / "a.mp4", 7, seconds=6)
    filled.add(media)
    areas = {it.region: it.area for it in filled.snapshot().recordings_of("a.mp4")}
    assert areas == {"left": (0, 0, 0.5, 1), "right": (0.5, 0, 0.5, 1)}
    assert filled.snapshot().resolve("b.mp4").region is None


@pytest.mark.parametrize("box", [(0, 0, 500, 10), (-1, 0, 5, 5), (0, 0, 0, 5), (0, 0, float("nan"), 5)])
def test_a_wrong_region_is_refused_and_costs_nothing(filled, media, box):
    before = contents(filled.path), filled.status().partial
    with pytest.raises(InputError, match="region cage"):
        filled.add(media / "a.mp4", regions={"cage": box})
    assert (contents(filled.path), filled.status().partial) == before


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("a.mp4", {"channels": "keypionts"}, "no channel 'keypionts'"),
        ("a.mp4", {"channels": "sh", "options": {"hieght": "90"}}, "no option 'hieght'. Theirs are .*height"),
        ("a.mp4", {"channels": "keyframes", "frame_rate": 0}, "above zero"),
        ("bad.mp4", {"channels": "keyframes"}, "Nothing could be read"),
        ("missing.mp4", {}, "no file or folder"),
    ],
)
def test_a_failed_first_add_leaves_nothing(tmp_path, media, pool, file, options, message):
    (media / "bad.mp4").write_text("no video")
    with pytest.raises(InputError, match=message):
        Library(tmp_path / "new" / "library").add(media / file, **options)
    assert not (tmp_path / "new").exists()


def test_channels_are_fixed_only_once_something_is_indexed(library, media, pool):
    cancel = threading.Event()
    cancel.set()
    assert library.add(media, channels="sh", cancel=cancel).cancelled
    library.add(media, channels="keyframes")
    assert library.status().channels == ["keyframes"]


def test_a_folder_that_is_not_a_library_is_left_alone(media, pool):
    before = sorted(media.rglob("*"))
    other = Library(media)
    for action in (
        lambda: other.add(media, channels="keyframes"),
        other.add,
        other.status,
        lambda: other.verify(repair=True),
        lambda: other.remove(media),
        lambda: other.relink(media, media),
    ):
        with pytest.raises(LibraryError, match=r"not a library|no library"):
            action()
    assert sorted(media.rglob("*")) == before


def test_a_newer_format_is_refused_and_untouched(filled, media):
    database = sqlite3.connect(filled.path / catalogue.CATALOGUE)
    database.execute(f"PRAGMA user_version = {schema.FORMAT + 1}")
    database.close()
    before = (filled.path / catalogue.CATALOGUE).read_bytes()
    for action in (filled.status, filled.snapshot, lambda: filled.add(media), lambda: filled.verify(True)):
        with pytest.raises(LibraryError, match="Upgrade reelfind"):
            action()
    assert (filled.path / catalogue.CATALOGUE).read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names(tmp_path, media, pool):
    odd = [os.fsdecode(b"caf\xe9.mp4"), "12:30 Día 海.MOV", "-a'b\"%_[1]*?\n\\.mp4", "007.mp4"]
    folder = tmp_path / os.fsdecode(b"\xff folder")
    folder.mkdir()
    for seed, name in enumerate(odd):
        clip(tmp_path / "plain.mp4", seed).rename(folder / name)
    (folder / os.fsdecode(b"bad\xfe.mp4")).write_text("no video")
    library = Library(tmp_path / os.fsdecode(b"library \xe9?#%"))
    library.add(folder, channels="keyframes")
    assert names(library.path) == sorted(odd)
    assert library.add(folder).unchanged == 4
    assert library.snapshot().resolve(folder / odd[0]).sources[0].path == folder / odd[0]
    (library.path / catalogue.CATALOGUE).unlink()
    assert library.verify(repair=True).whole
    assert library.relink(folder, folder.rename(tmp_path / "plain")).count == 5
    assert library.remove(tmp_path / "plain" / odd[0]) == 1
    assert names(library.path) == sorted(odd[1:])


def test_many_files_share_their_commits_and_scan_no_table_each(library, tmp_path, pool, monkeypatch):
    monkeypatch.setattr(run, "COMMIT_SECONDS", float("inf"))
    statements, steps, start = [], [], Writer.__init__

    def spying(self, folder, database):
        database.set_trace_callback(statements.append)
        database.set_progress_handler(lambda: steps.append(1), 100)
        start(self, folder, database)

    monkeypatch.setattr(Writer, "__init__", spying)
    work = []
    for count in (40, 160):
        folder = tmp_path / str(count)
        folder.mkdir()
        for index in range(count):
            Image.fromarray(texture(index, (32, 32))).save(folder / f"{index}x.png")
        statements.clear()
        steps.clear()
        Library(tmp_path / f"library{count}").add(folder, channels="keyframes")
        assert statements.count("COMMIT") == 1
        work.append(len(steps))
    assert work[1] < 4.4 * work[0]


def test_progress_ends_at_the_footage_indexed(library, media, pool):
    clip(media / "long.mp4", 5, seconds=60, rate=2, shot=10)
    seen = []
    library.add(media, channels="keyframes", progress=seen.append)
    assert [it.done for it in seen] == sorted(it.done for it in seen)
    assert (seen[-1].done, seen[-1].total, seen[-1].files_done, seen[-1].files) == (72, 72, 4, 4)


def test_a_failing_progress_callback_loses_nothing(library, media, pool, monkeypatch):
    monkeypatch.setattr(run, "_REPORT_SECONDS", 0)

    def failing(progress):
        if progress.files_done == 2:
            raise RuntimeError

    with pytest.raises(RuntimeError):
        library.add(media, channels="keyframes", progress=failing)
    assert names(library.path) == ["a.mp4", "b.mp4"]


def test_the_time_left_follows_the_pace_while_the_total_settles(monkeypatch, tmp_path):
    gauge, first, second = Gauge(), Source(tmp_path / "a.dv"), Source(tmp_path / "b.dv")
    gauge.expect(first, 360e6)
    gauge.expect(second, 720e6)
    gauge.planned += gauge.measure(first, 360e6, MediaInfo(8, 8, 100, 25))
    for now, done in [(0, 0), (7, 10), (17, 60)]:
        monkeypatch.setattr("reelfind.indexing.progress.time", SimpleNamespace(monotonic=lambda now=now: now))
        reading = gauge.reading(done, first.path)
    assert (reading.total, reading.seconds_left) == pytest.approx((300, 48))


def test_a_cancelled_add_knows_what_it_has_left(library, media, pool, monkeypatch):
    monkeypatch.setattr(run, "_REPORT_SECONDS", 0)
    for seed in range(3, 9):
        clip(media / "z" / f"{seed}x.mp4", seed)
    (media / "0bad.mp4").write_text("no video")
    cancel = threading.Event()
    library.add(
        media, channels="keyframes", cancel=cancel, progress=lambda it: it.files_done == 2 and cancel.set()
    )
    left = 9 - len(names(library.path))
    assert len(library.status().unfinished) == left > 5
    unfinished, skipped = unsearched_note(library.snapshot(), ["keyframes"], Scope())
    assert f"{left} files are not fully indexed" in unfinished and "1 file is skipped" in skipped
    assert unsearched_note(library.snapshot(), ["keyframes"], Scope((str(media / "a.mp4"),))) == []
    assert library.add().indexed == left
    assert (library.status().files, library.status().unfinished) == (9, [])
