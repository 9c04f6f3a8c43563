"""The time left of an `add`, on a made-up clock."""

from pathlib import Path
from types import SimpleNamespace

from reelfind.indexing import progress


def test_the_wait_for_kernels_does_not_count_towards_the_time_left(monkeypatch):
    gauge, left = progress.Gauge(), []
    gauge.planned = 100.0
    for now, done in ((0, 0.04), (30, 0.08), (60, 0.12), (62, 20), (64, 40)):
        monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda now=now: now))
        left.append(gauge.reading(done, Path()).seconds_left)
    assert left == [None, None, None, None, 6]
