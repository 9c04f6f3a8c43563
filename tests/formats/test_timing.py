"""Researchers' tables, which count in frames, timecodes and durations, or have a row for each frame."""

from fractions import Fraction

import pytest
from numbered import write

from reelfind.errors import InputError
from reelfind.formats.examples import read_examples
from reelfind.formats.videos import Video, Videos
from reelfind.types import MediaInfo, Source


@pytest.fixture
def read(archive, tmp_path):
    """The videos are known to the library only: the table lies in another folder."""

    def read(text, name="examples.csv", library=True):
        (tmp_path / name).write_text(text, encoding="utf-8")
        found = read_examples(tmp_path / name, archive.library.snapshot() if library else None)
        read.notes = " ".join(found.notes)
        return sorted((one.label, round(one.start, 4), round(one.end, 4)) for one in found)

    return read


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("start_frame,end_frame", "25,60"),
        ("Start (frames),Stop (frames)", "25.0,60.0"),
        ("frameStart,frameEnd", "25,60"),
        ("first_frame,last_frame", "25,59"),
        ("start,duration", "1,1.4"),
        ("Onset (s),Duration (ms)", "1,1400"),
        ("start_frame,duration_frames", "25,35"),
        ("start_frame,duration_s", "25,1.4"),
        ("start,Length [frames]", "0:01,35"),
        ("Begin Time - msec,End Time - msec", "1000,2400"),
        ("start_frame,end_frame,start_time,end_time,duration", "0,0,1,2.4,9"),
        ("start_frame,end_frame,fps", "10,24,10"),
        ("start,end", "10:00:01:00,10:00:02:10"),
        ("TC in,TC out", "10:00:01:00,10:00:02:10"),
        ("start,duration", "10:00:01:00,00:00:01:10"),
    ],
)
def test_ways_to_give_an_interval(read, columns, cells):
    assert read(f"file,{columns},label\npal.mov,{cells},walk") == [("walk", 1, 2.4)]


def test_each_video_counts_at_its_own_rate_even_when_it_is_offline(read):
    rows = "cine,18,36,a,\nntsc.mov,30,60,b,30\ngone.mp4,5,5,c,\nGX020007.MP4,0,25,d,"
    expected = [("a", 1, 2), ("b", 1.001, 2.002), ("c", 0.2, 0.2), ("d", 2, 3)]
    assert read(f"file,start_frame,end_frame,label,fps\n{rows}") == expected
    assert "counted from 0" in read.notes and "gone.mp4 were taken to be evenly spaced" in read.notes


@pytest.mark.parametrize(
    "row", ['pal.mov,"1,000","1,250",a', "pal.mov,1.000,1.250,a", "pal.mov,1000.000,1250.000,a"]
)
def test_frames_have_no_decimals(read, row):
    assert read(f"file,start_frame,end_frame,label\n{row}") == [("a", 40, 50)]


def test_minutes_and_points(read):
    assert read("file,start (min),duration (min),label\na,0.5,0.25,walk\na,1,NA,peck") == [
        ("peck", 60, 60),
        ("walk", 30, 45),
    ]


@pytest.mark.parametrize(
    "cells", ["01:00:59;29,01:01:00;02", "01:00:59:29,01:01:00:02", "01;00;59;29,01;01;00;02"]
)
def test_drop_frame_skips_two_labels_at_the_minute(read, cells):
    assert read(f"file,start,end,label\nntsc.mov,{cells},a") == [("a", 0.9676, 1.001)]


def test_a_later_part_has_its_own_timecode(read):
    assert read("file,start,end,label\nGX020007.MP4,02:00:02:05,02:00:03:00,a") == [("a", 2.2, 3)]


def test_timecodes_that_fit_only_from_zero(read):
    assert read("file,start,end,label\npal.mov,00:00:01:00,00:00:02:10,a") == [("a", 1, 2.4)]
    assert "counted from 0" in read.notes and "10:00:00:00" in read.notes


def test_without_a_library_the_video_beside_the_table_is_read(read, tmp_path):
    write(tmp_path / "night.mov", range(75), metadata={"timecode": "23:59:59:00"})
    assert read("file,start,end,label\nnight,23:59:59:20,00:00:01:00,a", library=False) == [("a", 0.8, 2)]


def test_a_timecode_track_at_half_the_videos_rate(tmp_path):
    info = MediaInfo(16, 9, 2.0, Fraction(50), timecode="10:00:00:24", timecode_rate=25)
    videos = Videos()
    videos.find = lambda file: Video(Source(file), info)
    (tmp_path / "a.csv").write_text("file,start,end,label\na.mov,10:00:01:18,10:00:01:48,a")
    found = read_examples(tmp_path / "a.csv", videos=videos)
    assert (found[0].start, found[0].end) == (0.4, 1) and "not at the 25" in found.notes[0]


def test_an_hour_of_drop_frame_without_the_video(read):
    table = "file,start,end,label,fps\nx.mov,01:00:00;00,01:00:00:00,a,29.97"
    assert read(table) == [("a", round(107_892 * 1.001 / 30, 4), 3603.6)]
    assert "taken to start at 0" in read.notes


@pytest.mark.parametrize("name", ["phone.mp4", "screen.mkv"])
def test_frames_of_a_video_whose_rate_varies(read, tmp_path, name):
    write(tmp_path / name, range(60), ticks=[*range(40), *range(50, 90, 2)])
    assert read(f"file,start_frame,end_frame,label\n{name},10,45,a", library=False) == [("a", 0.4, 2.4)]


def test_matroskas_rounded_times_are_not_taken_for_a_varying_rate(read, tmp_path):
    write(tmp_path / "a.mkv", range(30), rate=Fraction(30_000, 1001))
    assert read("file,start_frame,end_frame,label\na.mkv,1,2,a", library=False) == [("a", 0.0334, 0.0667)]


@pytest.mark.parametrize(
    ("columns", "row", "message"),
    [
        ("start_frame,end_frame", "other.mp4,1,2", "other.mp4 is not in the library.*`fps`"),
        ("start_frame,end_frame", "still.png,1,2", "is a still"),
        ("start_frame,end_frame", "pal.mov,1.5,2", "1.5 is not a whole number of frames"),
        ("start_frame,end_frame,fps", "pal.mov,1,2,0", "fps 0 is not a frame rate"),
        ("start_frame,duration", "pal.mov,25,2", "duration 2 could be seconds or frames"),
        ("start,duration", "pal.mov,2,-1", "ends at 1 s, before it starts"),
        ("start,end", "pal.mov,10:00:01:25,10:00:02:00", "no timecode at 25 frames a second"),
        ("start,end", "ntsc.mov,01:01:00;00,01:01:01;00", "no drop-frame timecode at 29.97"),
        ("start,end", "pal.mov,01:00:01:00,01:00:02:00", "outside pal.mov, which starts at 10:00:00:00"),
        ("start_min,start_sec,end_min,end_sec", "pal.mov,0,1,0,2", "two columns are named start"),
    ],
)
def test_times_that_cannot_be_placed(read, columns, row, message):
    with pytest.raises(InputError, match=f"row [12]: .*{message}"):
        read(f"file,{columns},label\n{row},walk")


BOUTS = [("rear", 0.4, 0.8), ("reviewed", 0, 2), ("walk", 0.2, 0.6), ("walk", 1.6, 2)]


def frames(row, step=1):
    """Fifty frames of BOUTS, each as `row(frame, walk, rear)` writes it."""
    return "".join(f"\n{row(n, int(5 <= n < 15 or n >= 40), int(10 <= n < 20))}" for n in range(0, 50, step))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "video,frame,walk,rear" + frames(lambda n, w, r: f"pal.mov,{n},{w},{r}")),
        ("pal.csv", "Frame;walk;rear" + frames(lambda n, w, r: f"{n + 1};{w},0;{bool(r)}")),
        ("pal.mov.txt", "Cage 4 2024\n\nwalk\trear" + frames(lambda n, w, r: f"{w}\t{r}")),
        ("pal_labels.csv", ",background,walk,rear" + frames(lambda n, w, r: f"{n},{int(not w | r)},{w},{r}")),
        (
            "pal.csv",
            "frame,nose_x,walk,rear,note" + frames(lambda n, w, r: f"{n},{n}.5,{'x' * w},{r},{'odd' * r}"),
        ),
        ("pal.csv", "frame,walk,rear" + frames(lambda n, w, r: f"{n},{w},{r}", step=5)),
        ("pal.tsv", "time\twalk\trear" + frames(lambda n, w, r: f"{n / 25}\t{w}\t{r}", step=5)),
        ("pal.csv", "timecode,walk,rear" + frames(lambda n, w, r: f"10:00:0{n // 25}:{n % 25:02},{w},{r}")),
    ],
    ids=range(8),
)
def test_a_row_for_each_frame(read, tmp_path, archive, name, text):
    assert read(text, name) == BOUTS
    assert "walk, rear" in read.notes
    (example, *_) = read_examples(tmp_path / name, archive.library.snapshot())
    assert archive.library.snapshot().resolve(example.file).sources[0].path.name == "pal.mov"


def test_frames_that_are_unlabelled_or_not_listed_are_not_reviewed(read):
    table = "frame,walk" + frames(lambda n, w, r: f"{n},{-1 if 20 <= n < 30 else w}")
    assert [one for one in read(table, "pal.csv") if one[0] == "reviewed"] == [
        ("reviewed", 0, 0.8),
        ("reviewed", 1.2, 2),
    ]
    assert read("frame,walk\n10,1\n11,1\n40,1", "pal.csv") == [("walk", 0.4, 0.48), ("walk", 1.6, 1.64)]


def test_a_label_for_each_frame(read):
    table = "frame,behaviour" + frames(lambda n, w, r: f"{n},{'walk' if w else 'none'}")
    assert read(table, "pal.csv") == [one for one in BOUTS if one[0] != "rear"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,walk\n0,0\n1,1\n2,11\n3,0", "row 4: the walk '11' is neither 0 nor 1"),
        ("walk,rear\n0,0\n1,0\n,\n1,1", "row 5: .*its frame is unknown"),
        ("time,walk\n0,0\n1,1\n7,1\n30,0", "do not come at even steps"),
        ("file,start,label\na,1,1", "no column named end"),
        ("file,frame,duration,label\na,10,25,walk", "no column named start"),
    ],
)
def test_wrong_tables_of_frames(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, "pal.csv")
