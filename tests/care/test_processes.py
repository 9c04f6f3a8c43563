"""With real child processes."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from care.rig import ENVIRONMENT, clip, contents, has_ended, names, start_troubled, troubled_span, wait_until

from reelfind import Library
from reelfind.errors import LibraryError
from reelfind.indexing import child, run
from reelfind.search.searched import unsearched_note
from reelfind.types import Scope

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


def test_a_crash_or_an_exception_costs_only_its_file(library, media, monkeypatch):
    for seed, name in enumerate(["crash", "once", "raise"], 5):
        clip(media / f"{name}.mp4", seed)
    monkeypatch.setattr(run, "index_span", troubled_span)
    others = psutil.Process().children()
    report = library.add(media, channels="keyframes", jobs=1)
    reasons = {it.file.stem: it.reason for it in report.skipped}
    assert "crashed" in reasons["crash"] and "odd file" in reasons["raise"]
    assert names(library.path) == ["a.mp4", "b.mp4", "c.mp4", "once.mp4"]
    assert set(psutil.Process().children()) <= set(others)


def test_a_hang_costs_only_its_file(library, media, monkeypatch):
    clip(media / "hang.mp4", 5)
    monkeypatch.setattr(run, "index_span", troubled_span)
    run_task = child.Child.run

    def impatient(self, task, argument, watch):
        hangs = task is troubled_span and argument.source.path.stem == "hang"
        monkeypatch.setattr(child, "STALL_SECONDS", 1 if hangs else 300)
        return run_task(self, task, argument, watch)

    monkeypatch.setattr(child.Child, "run", impatient)
    (skipped,) = library.add(media, channels="keyframes", jobs=1).skipped
    assert (skipped.file.stem, skipped.reason) == ("hang", "reading it stalled for 1 s")
    assert names(library.path) == ["a.mp4", "b.mp4", "c.mp4"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_add_is_searchable_exclusive_and_resumable(library, media, pool, tmp_path, stop):
    gate = clip(media / "z" / "gate.mp4", 5)
    Library(tmp_path / "unbroken").add(media, channels="keyframes")
    expected = contents(tmp_path / "unbroken")
    with start_troubled(
        "add", media, "--channels", "keyframes", "--jobs", 1, "--library", library.path
    ) as adding:
        try:
            reached = gate.with_suffix(".reached")
            worker = int(wait_until(lambda: reached.exists() and reached.read_text()))
            wait_until(lambda: len(names(library.path)) == 3)
            assert contents(library.path).items() < expected.items()
            assert "1 file" in unsearched_note(library.snapshot(), ["keyframes"], Scope())[0]
            assert library.verify().whole
            for action in (lambda: library.add(media), lambda: library.remove(media)):
                with pytest.raises(LibraryError, match="Another process is writing"):
                    action()
        finally:
            os.killpg(adding.pid, stop)
        message = adding.stderr.read()
    if stop == signal.SIGINT:
        assert (adding.returncode, message.count("\n"), message[:7]) == (130, 1, "Stopped")
    wait_until(lambda: has_ended(worker))
    pool.take()
    library.add(media)
    assert (pool.take(), contents(library.path)) == (["gate.mp4"], expected)


def test_progress_moves_within_a_span(library, tmp_path, monkeypatch):
    gate = clip(tmp_path / "gate.mp4", 5)
    monkeypatch.setattr(run, "index_span", troubled_span)

    def opening(progress):
        if (progress.done, progress.total) == (1, 4):
            gate.with_suffix(".open").touch()

    assert library.add(gate, channels="keyframes", progress=opening).indexed == 1


def test_a_script_needs_no_main_guard(library, media, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, reelfind\nprint('started')\n"
        "print(reelfind.Library(sys.argv[1]).add(sys.argv[2], channels='keyframes', jobs=2).indexed)"
    )
    (media / "numpy.py").write_text("raise SystemExit")  # the working folder must not shadow packages
    done = subprocess.run(
        [sys.executable, script, library.path, media], capture_output=True, text=True, cwd=media
    )
    assert (done.stdout, done.stderr) == ("started\n3\n", "")


@pytest.mark.parametrize("channels", ["keyframes", pytest.param("keypoints,motion", marks=pytest.mark.slow)])
def test_memory_is_flat_on_a_file_ten_times_as_long(tmp_path, channels):
    script = (
        "import json, resource, sys, reelfind\n"
        "reelfind.Library(sys.argv[1]).add(sys.argv[2], channels=sys.argv[3], jobs=1)\n"
        "both = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN\n"
        "print(json.dumps([resource.getrusage(it).ru_maxrss for it in both]))"
    )
    peaks = []
    for seconds in (40, 400):
        path = clip(tmp_path / f"{seconds}.mp4", 1, seconds, size=(320, 240), shot=20)
        # Through a small process, because a new one starts with the peak of the one that made it.
        command = [sys.executable, "-c", script, tmp_path / str(seconds), path, channels]
        launcher = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"]
        peaks.append(json.loads(subprocess.check_output(launcher + command, env=ENVIRONMENT)))
    assert all(long < 1.15 * short for short, long in zip(*peaks, strict=True))
