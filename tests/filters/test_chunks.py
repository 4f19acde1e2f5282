"""Dask arrays, and Zarr volumes through them."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.filters import threshold_otsu

from oracles.filters import noise
from skiagraph import SkiagraphError, SkiagraphWarning, filters
from skiagraph.filters.taps import MODES

da = pytest.importorskip("dask.array")

DATA = noise((23, 17, 40), "float32")


@pytest.mark.parametrize(
    "steps",
    [
        ("gaussian:sigma=0.5,1,2",),
        ("median", "box:size=1,4,2", "open"),
        ("diffusion:kappa=70,iterations=2", "gradient:sigma=0.5"),
        ("bilateral:sigma=0.3,range_sigma=70", "unsharp:sigma=0.5", "dog:sigma=0.2,0,0.5"),
        ("gaussian:sigma=9,0,4.5",),  # further than a chunk, and than the volume
    ],
    ids=" ".join,
)
def test_chunks_give_the_same_bytes_in_every_mode(backend, steps):
    for mode in MODES:
        lazy = filters.apply(da.from_array(DATA, (11, 8, 19)), *steps, mode=mode, backend=backend)
        assert lazy.chunks == ((11, 11, 1), (8, 8, 1), (19, 19, 2))
        assert lazy.compute().tobytes() == filters.apply(DATA, *steps, mode=mode, backend=backend).tobytes()


def test_one_chunk_of_the_result_reads_only_its_neighbours():
    read = set()

    def make(block_id):
        read.add(block_id[0])
        return np.full((8, 8, 8), block_id[0], np.float64)

    huge = da.map_blocks(make, chunks=((8,) * 500, (8,), (8,)), meta=np.empty((0, 0, 0)))
    with pytest.warns(SkiagraphWarning, match="filtered as float32"):
        lazy = filters.dilate(huge, backend="cpu")
    assert (lazy.dtype, read) == (np.float32, set())
    assert lazy[800:808, 0, 0].compute().tolist() == [100] * 7 + [101]
    assert read == {99, 100, 101}


def test_a_zarr_volume_is_filtered_by_two_worker_processes(tmp_path):
    distributed, zarr = pytest.importorskip("distributed"), pytest.importorskip("zarr")
    data, steps = noise((40, 30, 32), "uint16"), ("median", "gaussian:sigma=1")
    da.from_array(data, (12, 16, 32)).to_zarr(tmp_path / "in.zarr")
    expected = filters.apply(data, *steps, backend="cpu")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        filters.apply(da.from_zarr(tmp_path / "in.zarr"), *steps, backend="cpu").to_zarr(
            tmp_path / "out.zarr"
        )
        labels = filters.apply(da.from_zarr(tmp_path / "out.zarr"), "otsu", "label", backend="cpu")
        table = filters.measure(labels, backend="cpu")
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "out.zarr")[:], expected)
    sizes = np.bincount(ndimage.label(expected > threshold_otsu(expected))[0].ravel())
    np.testing.assert_array_equal(table["voxels"], sizes[1:])


def test_what_cannot_be_chunked_says_why():
    chunked = da.from_array(DATA, 8)
    with pytest.raises(SkiagraphError, match="three axes"):
        filters.box(chunked[0])
    with pytest.raises(SkiagraphError, match="compute_chunk_sizes"):
        filters.box(chunked[chunked[:, 0, 0] > 0])
    with pytest.raises(SkiagraphError, match="neither out nor on_device"):
        filters.box(chunked, on_device=True)
