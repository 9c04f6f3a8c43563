"""A real scheduler and two worker processes on 127.0.0.1."""

import json
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import psutil
import pytest
from care.rig import ENVIRONMENT, clip, contents, has_ended, troubled_span, wait_until, where
from footage import texture

from reelfind import Example, Library
from reelfind.indexing import cluster as clustering
from reelfind.indexing import run
from reelfind.indexing.cluster import ClusterError, spreading

distributed = pytest.importorskip("distributed")
SIZE = (160, 120)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", folder / "scheduler.json"]
        processes.append(subprocess.Popen(command, env=ENVIRONMENT, cwd=folder, stderr=subprocess.DEVNULL))

    def fill():
        for _ in range(2 - len(client.nthreads())):
            dask("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder)
        wait_until(lambda: len(client.nthreads()) == 2)

    try:
        dask("scheduler", "--port", "0")
        file = folder / "scheduler.json"
        address = json.loads(wait_until(lambda: file.exists() and file.read_text()))["address"]
        with distributed.Client(address, set_as_default=False) as client:
            fill()
            yield SimpleNamespace(address=address, client=client, fill=fill, processes=processes)
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Footage, and a library made of it without a cluster."""
    folder = tmp_path_factory.mktemp("local")
    for seed, name in enumerate(["a", "b", "c", "d", "gate"]):
        clip(folder / "media" / f"{name}.mp4", seed, seconds=8, size=SIZE, drift=2)
    library = Library(folder / "library")
    library.add(folder / "media", channels="keypoints,motion", jobs=1)
    return SimpleNamespace(media=folder / "media", library=library)


def test_a_worker_killed_during_add_loses_and_duplicates_nothing(cluster, local, library, monkeypatch):
    monkeypatch.setattr(run, "index_span", troubled_span)
    monkeypatch.setattr(run, "COMMIT_SECONDS", 0)
    monkeypatch.setattr("reelfind.indexing.merging.SEGMENT_BYTES", 0)
    orphans, reached = [], local.media / "gate.reached"

    def kill_the_worker_at_the_gate():
        try:
            orphans.append(int(wait_until(lambda: reached.exists() and reached.read_text())))
            worker = psutil.Process(orphans[0]).ppid()
            next(process for process in cluster.processes if process.pid == worker).kill()
            wait_until(lambda: has_ended(orphans[0]))
        finally:
            (local.media / "gate.open").touch()

    killer = threading.Thread(target=kill_the_worker_at_the_gate)
    killer.start()
    report = library.add(local.media, channels="keypoints,motion", cluster=cluster.address)
    killer.join()
    assert (report.indexed, report.skipped, len(cluster.client.nthreads())) == (5, [], 1)
    assert contents(library.path) == contents(local.library.path)
    assert library.verify().whole
    assert not any(psutil.Process(it.pid).children() for it in cluster.processes if it.poll() is None)

    cluster.fill()
    picture = texture(2001, SIZE)
    found = library.find(picture, cluster=cluster.address)
    assert (found[0].file.name, found[0].verdict) == ("c.mp4", "match")
    assert found == local.library.find(picture)
    examples = [Example("a.mp4", 1, 3, "drift"), Example("b.mp4", 4, 6, "drift")]
    assert library.detect(examples, cluster=cluster.address) == local.library.detect(examples) != []


def test_a_segment_stays_on_one_worker_until_that_leaves(cluster, local):
    cluster.fill()
    snapshot = local.library.snapshot()
    segments = [segment for channel in snapshot.channels for segment in snapshot.segments(channel)] * 2
    with spreading(cluster.address, snapshot.folder) as spread:
        homes = snapshot.spread_by(spread).map(where, segments)
        assert homes[:3] == homes[3:] and snapshot.spread_by(spread).map(where, segments) == homes
        next(process for process in cluster.processes if process.pid == homes[0]).kill()
        assert homes[0] not in snapshot.spread_by(spread).map(where, segments)


def test_a_worker_that_cannot_see_the_files_is_named(cluster, local, tmp_path, monkeypatch):
    # Workers run in another folder, so a relative path is one that only the client sees.
    monkeypatch.chdir(local.media)
    blind = pytest.raises(ClusterError, match=r"worker tcp://127.0.0.1:\d+ cannot see a.mp4")
    with clustering.cluster_pool(cluster.address) as pool, blind:
        pool.submit(len, [], media=(local.media / "a.mp4").relative_to(local.media)).result()


def test_a_missing_scheduler_is_named(library, media, monkeypatch):
    monkeypatch.setattr(clustering, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="Cannot reach a Dask scheduler"):
            library.add(media, channels="keyframes", cluster=f"127.0.0.1:{silent.getsockname()[1]}")
    assert not library.path.exists()
