import io

import av
import numpy as np
import pytest
from numbered import BEEP, number_of, numbered, write
from PIL import Image

from reelfind.errors import InputError, MediaError
from reelfind.media.clips import write_clip
from reelfind.media.reader import frame_at, probe, read_frames
from reelfind.types import Interval, Source


def cut(source, interval, path, **options):
    """What the clip says it holds, and the numbers of its frames."""
    held = write_clip(source, probe(source), Interval(*interval), path, **options)
    info = probe(Source(path))
    assert info.codec == "h264" and info.duration == pytest.approx(held.end - held.start, abs=0.03)
    return held, [number_of(frame) for frame in read_frames(Source(path), info)]


def beeps(path):
    with av.open(str(path)) as container:
        assert container.streams.audio[0].codec_context.name == "aac"
        frames = list(container.decode(audio=0))
    times = np.concatenate([frame.time + np.arange(frame.samples) / frame.sample_rate for frame in frames])
    loud = times[np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames])) > 0.2]
    return loud[np.diff(loud, prepend=-1) > 0.1]


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [("a.mp4", "libx264", "aac"), ("a.ts", "mpeg2video", "ac3"), ("a.avi", "mpeg4", "pcm_s16le")],
)
def test_pictures_and_sound_stay_together(tmp_path, name, codec, sound):
    source = Source(write(tmp_path / name, range(75), codec, sound=sound))
    late = frame_at(source, probe(source), 0).time  # the sound's encoder starts a little early
    held, numbers = cut(source, (0.8 + late, 1.6 + late), tmp_path / "clip.mp4", padding=0.2)
    assert held == pytest.approx((0.6 + late, 1.8 + late))
    assert numbers == list(range(15, 45))
    assert beeps(tmp_path / "clip.mp4") == pytest.approx([BEEP[0] - 0.6], abs=0.01)


def test_clip_runs_across_parts_with_and_without_sound(tmp_path):
    parts = tuple(
        write(tmp_path / f"{first}.mov", range(first, first + 75), sound=sound)
        for first, sound in ((0, "pcm_s16le"), (75, None), (150, "pcm_s16le"))
    )
    _, numbers = cut(Source(parts[0], parts), (2.4, 8), tmp_path / "clip.mp4")
    assert numbers == list(range(60, 200))
    assert beeps(tmp_path / "clip.mp4") == pytest.approx([6 + BEEP[0] - 2.4], abs=0.01)


def test_padding_stops_at_the_ends_and_times_widen_to_frames(tmp_path):
    source = Source(write(tmp_path / "a.h264", range(25)))
    assert cut(source, (0.4, 0.6), tmp_path / "clip.mp4", padding=5) == ((0, 1), list(range(25)))
    assert cut(source, (0.41, 0.5), tmp_path / "clip.mp4") == ((0.4, 0.52), [10, 11, 12])


def test_frame_that_stays_long_is_cut_to_the_interval(tmp_path):
    source = Source(write(tmp_path / "a.mp4", range(3), ticks=[0, 100, 200], bf="0"))
    assert cut(source, (3, 5), tmp_path / "clip.mp4") == ((3, 5), [0, 1])


def test_still_of_odd_size_is_held_and_scaled(tmp_path):
    Image.fromarray(numbered(9)[:95, :159]).save(tmp_path / "a.png")
    assert cut(Source(tmp_path / "a.png"), (0, 0), tmp_path / "clip.mp4", longest=81) == ((0, 2), [9])
    assert probe(Source(tmp_path / "clip.mp4")).width == 80


def test_fragment_is_not_widened_and_has_sound_before_the_pictures_begin(tmp_path):
    source = Source(write(tmp_path / "a.mp4", range(25, 50), ticks=range(25, 50), sound="aac"))
    for interval in (Interval(0, 0.5), Interval(1.01, 1.5)):
        data = io.BytesIO()
        assert write_clip(source, probe(source), interval, data, fragmented=True) == interval
        assert b"moof" in data.getvalue()
        with av.open(io.BytesIO(data.getvalue())) as piece:
            assert sum(frame.samples for frame in piece.decode(audio=0)) >= 0.49 * 48_000


def test_failure_leaves_no_file(tmp_path):
    source = Source(write(tmp_path / "a.mp4", range(5)))
    with pytest.raises(MediaError, match="ends before 9"):
        write_clip(source, probe(source), Interval(9, 10), tmp_path / "clip.mp4")
    with pytest.raises(InputError, match="Cannot write"):
        write_clip(source, probe(source), Interval(0, 1), source.path / "clip.mp4")
    assert list(tmp_path.iterdir()) == [source.path]
