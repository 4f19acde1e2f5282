"""`skiagraph reconstruct`, and simulated scans."""

import json

import numpy as np
import pytest
from PIL import Image

import skiagraph as sg
from oracles.ellipsoids import ball, orbit, places, projections, sampled
from skiagraph.cli import main
from skiagraph.core.errors import collecting_notes

BALLS = [ball((8, -5, 3), 16, 0.02), ball((-18, 10, -6), 5, 0.05)]
MACHINE = "--source-to-axis 200 --source-to-detector 300 --pixel-pitch 3 --arc 360"


@pytest.fixture
def counts(tmp_path, monkeypatch):
    """The axis lies at column 21, and the turn went the other way."""
    monkeypatch.chdir(tmp_path)
    views = orbit(-np.arange(0, 360, 4), (40, 32), 3, 200, 300, offset=(-4.5, 0))
    np.save("scan.npy", np.rint(30_000 * np.exp(-projections(BALLS, views))).astype(np.uint16))


def reconstruct(words):
    return main(f"reconstruct {words}".split())


def in_ball(volume):
    return volume.data[np.linalg.norm(places(volume) - BALLS[0][0], axis=-1) < 10].mean()


def test_it_writes_the_volume_and_prints_what_it_found(counts, capsys, backend):
    assert reconstruct(f"scan.npy {MACHINE} -o out.nrrd --json --backend {backend}") == 0
    found = json.loads(capsys.readouterr().out)
    assert found["centre"] == pytest.approx(21, abs=0.1)
    assert (found["sense"], found["white"], found["units"]) == ("reverse", 30_000, "1/mm")
    assert in_ball(sg.load_volume("out.nrrd")) == pytest.approx(0.02, rel=0.005)
    assert reconstruct(f"scan.npy {MACHINE} -o hu.nii.gz --hounsfield --centre 21 --backend {backend}") == 0
    told = capsys.readouterr().err
    assert "reverse sense" in told and "centre" not in told
    assert sg.load_volume("hu.nii.gz").hounsfield and in_ball(sg.load_volume("hu.nii.gz")) == pytest.approx(
        0, abs=5
    )


@pytest.mark.parametrize("count", [24, 25])
def test_a_shadow_that_turns_back_at_the_start_is_no_repeated_view(tmp_path, count):
    views = orbit(15 * np.arange(count), (16, 12), 1, 100, 150)
    np.save(tmp_path / "scan.npy", projections([ball((1, 0, 0), 3, 0.1)], views))
    with collecting_notes():
        scan = sg.load_scan(tmp_path / "scan.npy", source_to_axis=100, source_to_detector=150, pixel_pitch=1)
    assert scan.geometry.angles == pytest.approx(15 * np.arange(count))


def test_a_slice_of_air_has_the_contrast_of_the_object(counts):
    for z in (0, 16):
        assert reconstruct(f"scan.npy {MACHINE} -o {z}.png --view axial --z {z} --no-marks") == 0
    air, middle = (np.array(Image.open(f"{z}.png").convert("L")) for z in (0, 16))
    assert air.max() < 60 < 100 < middle.max()


def test_a_sweep_of_centres_is_sharpest_at_the_right_one(counts):
    assert (
        reconstruct(f"scan.npy {MACHINE} -o at-{{centre}}.nrrd --shape 32 40 40 --sweep centre=19,21,23") == 0
    )
    volumes = {centre: sg.load_volume(f"at-{centre}.nrrd") for centre in (19, 21, 23)}
    errors = {centre: np.linalg.norm(one.data - sampled(BALLS, one)) for centre, one in volumes.items()}
    assert 1.5 * errors[21] < min(errors[19], errors[23])


@pytest.mark.parametrize("method", ["fdk", "sirt --iterations 1"])
def test_a_scheduler_spreads_the_slabs_over_its_workers(counts, method):
    distributed = pytest.importorskip("distributed")
    words = f"scan.npy {MACHINE} --backend cpu --method {method} -o"
    assert reconstruct(f"{words} whole.npy") == 0
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, **local) as cluster:
        assert reconstruct(f"{words} spread.npy --memory 1 --scheduler {cluster.scheduler_address}") == 0
        assert min(worker.state.executed_count for worker in cluster.workers.values()) > 0
    assert np.load("spread.npy") == pytest.approx(np.load("whole.npy"), abs=1e-6)


@pytest.fixture(scope="module")
def water():
    """A cylinder in Hounsfield units, with a rod of bone on the patient's left."""
    y, x = np.indices((40, 40)) * 4 - 78
    plane = np.where(np.hypot(x - 30, y) < 14, 900, np.where(np.hypot(x, y) < 70, 0, -1000))
    return sg.Volume(np.broadcast_to(plane, (12, 40, 40)).astype(np.int16), 4, hounsfield=True)


def around(volume, x, radius):
    points = places(volume) - places(volume).mean(axis=(0, 1, 2))
    return volume.data[(np.hypot(points[..., 0] - x, points[..., 1]) < radius) & (abs(points[..., 2]) < 10)]


def test_a_simulated_scan_gives_back_its_hounsfield_units(water, backend):
    volume = sg.recon.reconstruct(
        sg.scan_volume(water, 90, backend=backend), hounsfield=True, backend=backend
    )
    assert [around(volume, x, 8).mean() for x in (30, -30)] == pytest.approx([900, 0], abs=10)


def test_a_simulated_scan_has_the_hardening_and_the_noise_of_its_beam(water, backend):
    def scanned(**physics):
        scan = sg.scan_volume(water, 90, backend=backend, kvp=80, **physics)
        return sg.recon.reconstruct(scan, hounsfield=True, backend=backend)

    clean = scanned()
    assert -60 < around(clean, -10, 8).mean() < around(clean, -55, 8).mean() - 15 < 60
    few, many = (around(scanned(photons=n, seed=1), -20, 30) - around(clean, -20, 30) for n in (1e4, 4e4))
    assert few.std() / many.std() == pytest.approx(2, rel=0.15)


def test_a_batch_of_radiographs_is_a_scan(water, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sg.save_volume(water, "ct.nrrd")
    assert (
        main(
            [
                "drr",
                "ct.nrrd",
                "-o",
                "views/{number}.png",
                "--size",
                "64x24",
                "--energy",
                "40",
                "--no-split-bone",
                "--sweep",
                "angle=0..354:6",
            ]
        )
        == 0
    )
    assert reconstruct("views -o back.nrrd --hounsfield") == 0
    assert [around(sg.load_volume("back.nrrd"), x, 8).mean() for x in (30, -30)] == pytest.approx(
        [900, 0], abs=15
    )
