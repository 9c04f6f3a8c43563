import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reelfind.intervals import Intervals
from reelfind.types import Interval, Scope

pairs = st.lists(
    st.tuples(st.integers(0, 30), st.integers(1, 8)).map(lambda it: (it[0], sum(it))), max_size=6
)


def units(intervals):
    return {unit for start, end in intervals for unit in range(round(start), round(end))}


@given(pairs, pairs)
def test_the_arithmetic_is_that_of_sets(first, second):
    one, other = Intervals(first), Intervals(second)
    for ours, expected in [
        (one | other, units(first) | units(second)),
        (one & other, units(first) & units(second)),
        (one - other, units(first) - units(second)),
    ]:
        assert ours == Intervals((unit, unit + 1) for unit in expected)
        assert ours.total == len(expected)
    assert one.contains(np.arange(40)).tolist() == [unit in units(first) for unit in range(40)]
    assert one.overlap(other.starts, other.ends).tolist() == [len(units([it]) & units(first)) for it in other]


def test_a_gap_is_bridged_up_to_its_length():
    assert list(Intervals([(5, 6), (0, 1), (1.5, 2)], gap=0.5)) == [(0, 2), (5, 6)]


def test_a_moment_lies_in_the_interval_that_holds_its_time_and_takes_nothing_away():
    moments, stretch = Intervals([(0, 0), (2, 2), (4, 4)]), Intervals([(2, 4)])
    assert list(moments & stretch) == list(stretch & moments) == [(2, 2)]
    assert list(moments - stretch) == [(0, 0), (4, 4)]
    assert stretch - Intervals([(2, 2), (3, 3)]) == stretch
    assert list(moments.within(Scope(start=2))) == [(2, 2), (4, 4)]
    assert Interval(4, 4).within(Interval(2, 4)) is None
    assert Interval(1, 3).within(Scope(start=2, end=math.inf)) == (2, 3)
