"""Against a real scheduler and two worker processes, which these tests start on loopback."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import scenes
import skiagraph as sg
from scenes import files, manifest
from skiagraph.cli import main
from skiagraph.jobs.batches import batch, cluster
from skiagraph.jobs.warmup import child_environment

distributed = pytest.importorskip("distributed")

# Each worker notes the parcels that it unpacks. A job with `angle` 666 ends it, as a lack of memory would.
PRELOAD = """
import os
from skiagraph.jobs.batches import cluster

unpack, attempt = cluster.Parcel.__init__, cluster.attempt

def unpacking(self, *given):
    with open("parcels.log", "a") as log:
        print(os.getpid(), file=log)
    unpack(self, *given)

def attempting(exporter, job, outcome):
    if getattr(job.params, "angle", 0) == 666:
        os._exit(1)
    with open("jobs.log", "a") as log:
        print(os.getpid(), file=log)
    return attempt(exporter, job, outcome)

cluster.Parcel.__init__, cluster.attempt = unpacking, attempting
"""


class Cluster:
    """Its processes have a folder of their own, so they cannot reach inputs or outputs by relative names."""

    def __init__(self, folder):
        self.folder, self.workers = folder, []
        (folder / "noting.py").write_text(PRELOAD)
        self.scheduler = self._start("dask_scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        self.client = distributed.Client(
            scheduler_file=folder / "scheduler.json", timeout=120, set_as_default=False
        )
        self.address = self.client.scheduler.address

    def _start(self, program, *words):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.{program}", *words, *local]
        with (self.folder / f"{program}.log").open("ab") as log:
            return subprocess.Popen(command, cwd=self.folder, env=child_environment(), stderr=log)

    def staff(self, count):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = [self.address, "--no-nanny", "--nthreads", "2", "--preload", "noting"]
        self.workers += [self._start("dask_worker", *options) for _ in range(count - len(self.workers))]
        while len(self.client.nthreads()) != len(self.workers):
            assert all(worker.poll() is None for worker in self.workers), f"see the logs in {self.folder}"
            time.sleep(0.05)

    def noted(self, name):
        """The process of each line since the last call."""
        lines = (self.folder / name).read_text().split()
        (self.folder / name).unlink()
        return sorted(map(int, lines))

    def close(self):
        self.client.close()
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    running = Cluster(tmp_path_factory.mktemp("cluster"))
    yield running
    running.close()


@pytest.fixture
def dask(started):
    started.staff(2)
    for name in ("parcels.log", "jobs.log"):
        (started.folder / name).write_text("")
    return started


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    volume = scenes.lumpy("ct.nrrd")
    sg.save_volume(sg.Volume((volume.data > 0).astype(np.uint8), volume.spacing), "labels.nrrd")
    scenes.brick("brick.nrrd")
    scenes.wall("wall.npy")
    Path("discs.flame").write_text(scenes.DISCS)


def run(words, folder, *more, backend="cpu"):
    return main([*words.replace("OUT", folder).split(), "--backend", backend, *more])


def assert_same_files():
    assert files("there") == files("here") != []
    for name in files("here"):
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes(), name
    here, there = (
        {name: entry | {"file": 0} for name, entry in manifest(f).items()} for f in ("here", "there")
    )
    assert here == there


TURN = (
    "drr ct.nrrd -o OUT/{angle}.png --size 48x48 --labels labels.nrrd --photons 1000 --seed 7 "
    "--sweep angle=0..199"
)


def test_both_workers_render_and_each_gets_the_data_once(dask):
    assert run(TURN, "here") == run(TURN, "there", "--scheduler", dask.address) == 0
    assert_same_files()
    pids = sorted(worker.pid for worker in dask.workers)
    assert dask.noted("parcels.log") == pids
    jobs = dask.noted("jobs.log")
    assert len(jobs) == 200 and sorted(set(jobs)) == pids
    assert run(TURN, "there", "--scheduler", dask.address) == 0
    assert not (dask.folder / "jobs.log").exists()


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("filter median -o OUT/{input}.nhdr --each ct.nrrd absent.nrrd brick.nrrd", 2),
        ("shadow wall.npy --cell-size 10 -o OUT/a.tif --elevation 20 --sweep azimuth=150..210:30", 0),
        ("flame discs.flame -o OUT/a.png --transition 2", 0),
        ("drr ct.nrrd -o OUT/a.gif --size 16x16 --view-size 32x32 --sweep angle=0..350:10", 0),
    ],
)
def test_every_kind_of_batch_equals_a_local_run(dask, words, status):
    assert run(words, "here") == run(words, "there", "--scheduler", dask.address) == status
    assert_same_files()


def test_a_worker_that_is_killed_midway_changes_nothing(dask, monkeypatch, capsys):
    assert run(TURN, "here") == 0
    record, recorded = batch.Manifest.record, []

    def recording(*given, **results):
        recorded.append(record(*given, **results))
        if len(recorded) == 10:
            dask.workers[0].kill()

    monkeypatch.setattr(batch.Manifest, "record", recording)
    monkeypatch.setattr(cluster, "_MOST_JOBS_IN_TASK", 2)
    assert run(TURN, "there", "--scheduler", dask.address) == 0
    assert "was lost" in capsys.readouterr().err and len(recorded) == 200
    assert_same_files()


def test_a_job_that_kills_its_workers_is_given_up_and_the_rest_go_on(dask, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "_MOST_DEATHS", 2)
    dask.staff(3)
    words = "drr ct.nrrd -o OUT/{angle}.npy --size 8x8 --sweep angle=1,2,666,3,4,5,6,7"
    assert run(words, "there", "--scheduler", dask.address) == 2
    assert "failed: 666.npy: 2 workers died" in capsys.readouterr().err
    assert files("there") == [f"{angle}.npy" for angle in range(1, 8)]


def test_a_worker_of_another_version_is_refused(started, monkeypatch, capsys):
    started.staff(1)
    monkeypatch.setattr(cluster, "__version__", "99")
    assert run(TURN, "there", "--scheduler", started.address) == 2
    assert f"has Skiagraph {sg.__version__}. Install version 99" in capsys.readouterr().err


def test_a_scheduler_that_does_not_answer_gets_one_line(capsys):
    import dask

    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        deaf.bind(("127.0.0.1", 0))
        assert run(TURN, "there", "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}") == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "No Dask scheduler answers" in line


def test_a_local_cluster_equals_a_plain_run(backend, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", child_environment()["PYTHONPATH"])
    assert (
        run(TURN, "here", backend=backend) == run(TURN, "there", "--scheduler", "local", backend=backend) == 0
    )
    assert_same_files()


def test_a_store_and_a_joined_table_come_back_from_workers(dask):
    words = (
        "filter otsu label -o OUT/{input}.ome.zarr --measure OUT/t.csv --each ct.nrrd brick.nrrd"
    )
    assert run(words, "here") == run(words, "there", "--scheduler", dask.address) == 0
    assert Path("there/t.csv").read_bytes() == Path("here/t.csv").read_bytes()
    here, there = (sg.load_volume(f"{folder}/ct.ome.zarr").data for folder in ("here", "there"))
    np.testing.assert_array_equal(there, here)
