import numpy as np
import pytest

from oracles.filters import assert_right, noise, reference
from skiagraph import Volume, load_volume, save_volume
from skiagraph.cli import main

AFFINE = np.array([[-0.75, 0, 0, 10], [0, 1.5, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])


@pytest.fixture
def scan(tmp_path):
    volume = Volume(noise((30, 12, 16), "int16"), affine=AFFINE, hounsfield=True)
    save_volume(volume, tmp_path / "scan.nrrd")
    return volume


def run(tmp_path, *words, out="out.npy"):
    return main(["filter", str(tmp_path / "scan.nrrd"), *words, "-o", str(tmp_path / out)])


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha", ".tif", ".raw", ".npy"])
def test_steps_run_in_order_and_the_geometry_is_kept(backend, scan, tmp_path, suffix):
    words = ("median:size=3", "gaussian:sigma=1.5mm", "--mode", "mirror", "--backend", backend)
    assert run(tmp_path, *words, out=f"out{suffix}") == 0
    saved = load_volume(tmp_path / f"out{suffix}")
    median = reference("median", scan.data, "mirror", size=3).astype(np.int16)
    assert_right("gaussian", median, saved.data, "mirror", sigma=(0.5, 1, 2))
    np.testing.assert_allclose(saved.affine, AFFINE, atol=1e-5)


def test_a_small_memory_budget_gives_the_same_file(backend, scan, tmp_path):
    assert run(tmp_path, "log:sigma=0.3", "--backend", backend, out="whole.nrrd") == 0
    assert run(tmp_path, "log:sigma=0.3", "--backend", backend, "--memory", "0.021", out="slabs.nrrd") == 0
    assert (tmp_path / "slabs.nrrd").read_bytes() == (tmp_path / "whole.nrrd").read_bytes()
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("words", "out", "cause"),
    [
        (["blur"], "out.npy", "no filter 'blur'"),
        (["median:size=4"], "out.npy", "size cannot be 4"),
        (["box", "--memory", "lots"], "out.npy", "not a number of MiB"),
        (["box"], "out.png", "must end in"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(scan, tmp_path, capsys, words, out, cause):
    assert run(tmp_path, *words, out=out) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / out).exists()


def test_a_real_scan_matches_scipy(backend, data, tmp_path):
    path = data / "volumes" / "volvis" / "neghip_64x64x64_uint8.raw"
    assert (
        main(["filter", str(path), "gaussian:sigma=2", "-o", str(tmp_path / "o.npy"), "--backend", backend])
        == 0
    )
    assert_right(
        "gaussian", np.fromfile(path, np.uint8).reshape(64, 64, 64), np.load(tmp_path / "o.npy"), sigma=2
    )
