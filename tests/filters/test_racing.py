"""The fused filter within the limits of GeForce cards, from the CUDA programming guide."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from skiagraph import filters
from skiagraph.core.timing import recording
from skiagraph.device import context, tuning
from skiagraph.filters.cuda import operations
from skiagraph.filters.cuda.tiling import fused_tilings, resident_threads

pytestmark = [pytest.mark.cuda, pytest.mark.emulated]

# Threads and KiB of shared memory on a multiprocessor, and KiB for a block.
LIMITS = {"RTX 20": (1024, 64, 64), "RTX 30 and later": (1536, 100, 99)}


@pytest.fixture(params=LIMITS)
def geforce(request, monkeypatch):
    real, process = context._started()
    threads, shared, block = LIMITS[request.param]
    limits = {"shared_bytes_per_multiprocessor": shared << 10, "shared_bytes_per_block": block << 10}
    limits = {name: min(value, getattr(real, name)) for name, value in limits.items()}
    card = replace(real, name=request.param, threads_per_multiprocessor=threads, **limits)
    monkeypatch.setattr(context, "_started", lambda: (card, process))
    monkeypatch.setattr(operations, "_VOXELS_WORTH_RACING", 0)
    monkeypatch.setattr(tuning, "_chosen", {})
    monkeypatch.setattr(tuning, "read_cache", lambda path: None)
    monkeypatch.setattr(tuning, "write_cache", lambda path, content: None)
    return card


@pytest.mark.parametrize("radius", [1, 2, 4, 8])
@pytest.mark.parametrize("itemsize", [1, 2, 4])
def test_some_tiling_keeps_a_multiprocessor_busy(geforce, radius, itemsize):
    tilings = fused_tilings((radius,) * 3, itemsize, True, False, geforce)
    assert max(resident_threads(one, (radius,) * 3, itemsize, geforce) for one in tilings) >= 384


@pytest.mark.parametrize(
    ("dtype", "sigma", "columns"), [("f4", 1, 144), ("f4", 1, 141), ("i2", 1, 144), ("u1", 1, 144)]
)
def test_whichever_wins_gives_the_same_bytes(geforce, monkeypatch, dtype, sigma, columns):
    voxels = (
        np.random.default_rng(0).uniform(0, 256 if dtype == "u1" else 1000, (18, 40, columns)).astype(dtype)
    )
    results, counts = [], []

    def decided(candidates, run):
        counts.append(len(candidates))
        return len(results)

    monkeypatch.setattr(tuning, "_race", decided)
    while not counts or len(results) < counts[0]:
        tuning._chosen.clear()
        with recording() as recorded:
            results.append(filters.gaussian(voxels, sigma, backend="cuda"))
        assert ("gaussian, fused" in recorded.spans()) == (len(results) < counts[0])
    tilings = fused_tilings((4,) * 3, voxels.itemsize, columns % 16 == 0, False, geforce)
    assert counts[0] == len(tilings) + 1 + (dtype == "u1")
    assert all(np.array_equal(result, results[0]) for result in results)
    expected = ndimage.gaussian_filter(voxels.astype(float), sigma)
    np.testing.assert_allclose(results[0], expected, atol={"f4": 1e-3, "i2": 0.501, "u1": 0.52}[dtype])


def test_the_race_is_run_once_and_leaves_the_right_result(geforce, monkeypatch):
    voxels, races, race = np.random.default_rng(0).random((10, 16, 32), "f4"), [], tuning._race
    monkeypatch.setattr(tuning, "_race", lambda *given: races.append(1) or race(*given))
    for _ in range(2):
        found = filters.gaussian(voxels, 1, backend="cuda")
        np.testing.assert_allclose(found, ndimage.gaussian_filter(voxels, 1), atol=1e-6)
    assert races == [1]
