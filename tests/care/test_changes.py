"""Files that change under their names, copies with regions, and time that cannot be read."""

import os
import pickle
import shutil

import av
import pytest
from care.rig import clip, contents
from footage import texture

from reelfind import Example, Scope
from reelfind.errors import ChangedError, InputError, LibraryError
from reelfind.media import identity
from reelfind.media.reader import frame_at

SIZE = (160, 120)
THING = texture(1000, SIZE)


def matches(library, **options):
    hits = library.find(THING, method="keypoints", **options)
    return sorted((hit.file.name, hit.start, hit.end) for hit in hits if hit.verdict == "match")


def first_frame(library, name):
    recording = library.snapshot().resolve(name)
    return frame_at(recording.sources[0], recording.info, 0)


def test_a_file_that_was_exported_again_is_not_read_as_the_old_one(library, media, pool):
    library.add(clip(media / "a.mp4", 1, size=SIZE).parent, channels="keypoints")
    old = (media / "a.mp4").read_bytes()
    clip(media / "a.mp4", 7, size=SIZE)
    assert library.status().changed == [media / "a.mp4"]
    assert f"Changed since indexing, or on another card by now: {media / 'a.mp4'}." in "".join(
        library.find(THING, method="keypoints").notes
    )
    with pytest.raises(ChangedError):
        first_frame(library, "a.mp4")

    assert "has replaced" in library.add(media).notes[0]
    assert (matches(library), library.status().replaced) == ([], [media / "a.mp4"])
    (media / "a.mp4").write_bytes(old)
    pool.take()
    library.add(media)
    assert (matches(library), pool.take()) == ([("a.mp4", 0, 2)], [])
    library.remove(media / "a.mp4")
    assert library.status().replaced == []
    assert sum(len(it.spans) for it in library.snapshot().segments("keyframes")) == 2


def test_a_failed_export_does_not_cost_the_index(filled, media, pool):
    before, old = contents(filled.path), (media / "a.mp4").read_bytes()
    (media / "a.mp4").write_bytes(b"")
    filled.add(media)
    (media / "a.mp4").write_bytes(old)
    filled.add(media)
    assert (contents(filled.path), pool.take()) == (before, [])


@pytest.mark.parametrize("small", [identity.SMALL, 0])
@pytest.mark.parametrize("same_time", [False, True])
def test_an_edit_of_one_byte_is_noticed(library, tmp_path, pool, monkeypatch, small, same_time):
    """In a large file it falls between the sampled blocks."""
    monkeypatch.setattr(identity, "SMALL", small)
    path = clip(tmp_path / "tape.avi", 1, seconds=20, codec="rawvideo")
    library.add(path, channels="keyframes")
    before, data = path.stat(), bytearray(path.read_bytes())
    data[20_000] ^= 255
    path.write_bytes(data)
    if same_time:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    if small or not same_time:
        with pytest.raises(ChangedError):
            first_frame(library, path)
    assert library.add(path).indexed == 1


def test_a_file_that_was_touched_or_has_grown_is_still_read(library, tmp_path, pool):
    whole = clip(tmp_path / "whole.ts", 1, seconds=12).read_bytes()
    (live := tmp_path / "live.ts").write_bytes(whole[: len(whole) // 376 * 188])
    library.add(live, channels="keyframes")
    os.utime(live, (1e9, 1e9))
    assert first_frame(library, live) and library.status().changed == []
    live.write_bytes(whole)
    assert first_frame(library, live) and library.status().changed == [live]
    library.add(live)
    assert (library.status().seconds, library.status().replaced) == (pytest.approx(12), [])


def test_relink_takes_no_other_file_of_the_same_size(library, tmp_path, pool):
    library.add(clip(tmp_path / "old/a.avi", 1, codec="rawvideo"), channels="keyframes")
    with pytest.raises(InputError, match="has other content"):
        library.relink(tmp_path / "old", clip(tmp_path / "new/a.avi", 2, codec="rawvideo").parent)


def test_copies_have_their_own_regions(filled, media, pool):
    def regions(name):
        return [it.region for it in filled.snapshot().recordings_of(media / name)]

    before = contents(filled.path)
    filled.add(shutil.copy(media / "a.mp4", media / "copy.mp4"), regions={"left": (0, 0, 0.5, 1)})
    assert (regions("a.mp4"), regions("copy.mp4")) == ([None], ["left"])
    assert before.items() < contents(filled.path).items()
    filled.add(media / "a.mp4", regions={"left": (0, 0, 0.4, 1)})
    assert [filled.snapshot().resolve(it).area.width for it in ("a.mp4", "copy.mp4")] == [0.4, 0.5]
    (media / "copy.mp4").rename(media / "moved.mp4")
    pool.take()
    filled.add(media)
    assert (regions("moved.mp4"), pool.take()) == (["left"], [])


def with_hole(path, start, end):
    """The thing is on screen for the first 20 s."""
    clip(path, 1, seconds=60, size=SIZE, shot=20)
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        for packet in container.demux(video=0):
            if packet.size and start <= packet.pts * packet.time_base < end:
                data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("hole", "seen"),
    [((10, 20), [(0, 10)]), ((5, 10), [(0, 5), (10, 20)]), ((15, 45), [(0, 15)]), ((50, 60), [(0, 20)])],
)
def test_unreadable_time_is_recorded_and_is_in_no_hit_or_total(library, tmp_path, pool, hole, seen):
    path = with_hole(tmp_path / "tape.mp4", *hole)
    assert f"{hole[0]}.0" in library.add(path, channels="keypoints").notes[0]
    assert [(it.start, it.end) for it in library.status().unreadable] == [pytest.approx(hole)]
    assert [hit[1:] for hit in matches(library)] == [pytest.approx(it) for it in seen]
    results = library.find(THING, method="keypoints")
    assert "1 file is unreadable in part" in results.notes[0]
    (row,) = library.report(results).rows()
    assert (row["searched_seconds"], row["status"]) == (60 - hole[1] + hole[0], "partly searched")
    with pytest.raises(InputError, match="Nothing was searched"):
        matches(library, scope=Scope(start=hole[0] + 1, end=hole[1] - 1))


@pytest.mark.parametrize("scope", [Scope(start=2019), Scope("a.mp4", start=4)])
def test_a_scope_without_footage_is_no_answer(library, media, pool, scope):
    library.add(media, channels="keypoints,motion")
    with pytest.raises(InputError, match="Nothing was searched"):
        matches(library, scope=scope)
    with pytest.raises(InputError, match="Nothing was searched"):
        library.detect(Example("a.mp4", 0, 1, "walk"), scope=scope)


def test_a_channel_can_be_dropped_and_made_anew(library, media, pool):
    library.add(media, channels="keypoints,motion")
    before = contents(library.path)
    with pytest.raises(InputError, match="only with the channels that describe them"):
        library.remove(channels="keyframes")
    with pytest.raises(InputError, match="no channel 'keypionts'"):
        library.remove(channels="keypionts")
    library.remove(channels="keypoints")
    assert library.status().channels == ["motion"] and not list(library.path.rglob("keypoints-*"))
    with pytest.raises(LibraryError, match="--channels keypoints"):
        matches(library)
    library.add(channels="keypoints")
    assert contents(library.path) == before


def test_a_library_that_has_searched_can_be_pickled(library, media, pool):
    library.add(clip(media / "a.mp4", 1, size=SIZE), channels="keypoints")
    found = matches(library)
    assert list(library.saved) == [] and matches(pickle.loads(pickle.dumps(library))) == found != []


def test_a_missing_part_is_named(library, tmp_path, pool):
    parts = [clip(tmp_path / "card" / f"0000{number}.MTS", number) for number in range(2)]
    library.add(tmp_path / "card", channels="keyframes", join_parts=True)
    parts[1].unlink()
    with pytest.raises(InputError, match=r"its part 00001\.MTS"):
        library.add(tmp_path / "card")
