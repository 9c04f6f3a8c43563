from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reelfind.formats.times import clock, frame_range
from reelfind.media.smpte import edit_rate, frames_to_timecode, timecode_to_frames

NTSC = Fraction(30_000, 1001)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    ("timecode", "rate", "frames"),
    [
        ("00:00:59;29", NTSC, 1799),
        ("00:01:00;02", NTSC, 1800),
        ("00:10:00;00", NTSC, 17_982),
        ("01:00:00;00", NTSC, 107_892),
        ("01:00:00:00", NTSC, 108_000),
        ("00:01:00;04", 2 * NTSC, 3600),
        ("00:01:01:17", Fraction(18), 1115),
    ],
)
def test_known_timecodes(timecode, rate, frames):
    assert timecode_to_frames(timecode, rate) == frames
    assert frames_to_timecode(frames, rate, ";" in timecode) == timecode


@seeded
@given(
    st.integers(0, 2_000_000),
    st.sampled_from([(NTSC, True), (NTSC, False), (2 * NTSC, True), (Fraction(25), False)]),
)
def test_timecode_agrees_with_opentimelineio(frames, mode):
    otio = pytest.importorskip("opentimelineio")
    rate, drop = mode
    timecode = frames_to_timecode(frames, rate, drop)
    assert timecode == otio.opentime.to_timecode(
        otio.opentime.RationalTime(frames, float(rate)), float(rate), drop
    )
    assert timecode_to_frames(timecode, rate) == frames


@seeded
@given(st.integers(0, 10**7), st.integers(1, 10**4), st.sampled_from([NTSC, 2 * NTSC, Fraction(18)]))
def test_frames_survive_seconds_rounded_to_milliseconds(first, count, rate):
    times = (round(float(frame / rate), 3) for frame in (first, first + count))
    assert frame_range(*times, rate) == (first, first + count)


def test_clock_carries():
    assert [clock(3599.9996), clock(90_061.5, 1), clock(59.5, 0)] == [
        "01:00:00.000",
        "25:01:01.5",
        "00:01:00",
    ]


def test_odd_rates_are_edited_at_the_nearest_usual_one():
    assert [edit_rate(Fraction(rate)) for rate in ("29.83", "30.02", "24.9", "0.2")] == [NTSC, 30, 25, 1]
