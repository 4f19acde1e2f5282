"""Volumes that do not fit in memory."""

import tracemalloc

import numpy as np
import pytest

from oracles.filters import noise, reference
from skiagraph import SkiagraphError, SkiagraphWarning, Volume, filters, load_volume
from skiagraph.core.progress import Cancelled, Progress, watching
from skiagraph.device import DeviceArray, free_memory
from skiagraph.filters.notation import parse_step
from skiagraph.filters.taps import MODES
from skiagraph.jobs.exporter import export
from skiagraph.volume.model import resident
from skiagraph.workspaces.filters.exporter import FilterSettings

pytestmark = pytest.mark.filterwarnings("ignore:.* clipped ")

PIPELINES = [
    ("gaussian:sigma=1",),
    ("median", "box:size=4", "open"),
    ("diffusion:kappa=9000,iterations=2", "gradient:sigma=0.5"),
    ("bilateral:sigma=0.3,range_sigma=9000", "unsharp:sigma=0.5", "dog:sigma=0.3"),
]


@pytest.mark.parametrize("steps", PIPELINES, ids=" ".join)
def test_slabs_give_the_same_bytes(backend, steps):
    data = noise((75, 9, 16), "uint16")
    for mode in MODES:
        whole = filters.apply(data, *steps, mode=mode, backend=backend)
        fractions = []
        with watching(Progress(fractions.append)):
            in_slabs = filters.apply(data, *steps, mode=mode, backend=backend, memory_bytes=data.size * 10)
        assert len(fractions) > 1
        assert fractions[-1] == 1
        assert in_slabs.tobytes() == whole.tobytes()


def test_a_mapped_file_is_converted_and_filtered_in_bounded_host_memory(backend, tmp_path):
    shape, budget = (400, 32, 64), 1 << 20
    np.save(tmp_path / "in.npy", noise(shape, "float64"))
    data = np.load(tmp_path / "in.npy", mmap_mode="r")
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", np.float32, shape)
    whole = filters.box(data.astype(np.float32), backend=backend)
    tracemalloc.start()
    with pytest.warns(SkiagraphWarning, match="float64 voxels are filtered as float32"):
        filters.box(data, out=out, memory_bytes=budget, backend=backend)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < budget < out.nbytes / 3
    np.testing.assert_array_equal(out, whole)


@pytest.mark.parametrize("suffix", [".mha", ".nii", ".tif", ".npy"])
def test_a_mapped_file_is_saved_filtered_without_ever_being_in_memory(tmp_path, suffix):
    data = np.lib.format.open_memmap(tmp_path / "in.npy", "w+", np.float32, (320, 256, 256))
    data[100, 7, 9] = 5
    settings, path = (
        FilterSettings(steps=[parse_step("dilate")], memory_bytes=16 << 20),
        tmp_path / f"out{suffix}",
    )
    export("filters", Volume(data[:1]), settings, "cpu", path)  # imports and compiles
    tracemalloc.start()
    export("filters", load_volume(tmp_path / "in.npy", mmap=True), settings, "cpu", path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < data.nbytes / 2
    saved = load_volume(path).data
    assert saved.sum() == saved[99:102, 6:9, 8:11].sum() == 27 * 5


def test_too_little_memory_for_one_window_says_what_is_needed(backend):
    with pytest.raises(SkiagraphError, match=r"read 17 slices at a time.*limit is 48\.8 KiB\. Allow more"):
        filters.gaussian(noise((40, 32, 32), "uint8"), 2, memory_bytes=50_000, backend=backend)


def test_a_job_in_slabs_can_be_cancelled(backend):
    progress = Progress(lambda _: progress.cancel())
    with pytest.raises(Cancelled), watching(progress):
        filters.box(noise((60, 8, 16), "uint8"), memory_bytes=30_000, backend=backend)
    assert progress.fraction < 0.5


@pytest.mark.cuda
def test_the_gpu_keeps_to_its_budget(monkeypatch):
    alive, peaks, allocate = [], [], DeviceArray.__init__

    def counted(array, shape, dtype, *, within=None):
        allocate(array, shape, dtype, within=within)
        alive.extend([] if within else [array])
        peaks.append(sum(held.nbytes for held in alive if held.pointer))

    monkeypatch.setattr(DeviceArray, "__init__", counted)
    steps = ("diffusion:kappa=9,iterations=2", "open:size=4", "unsharp:sigma=0.5", "log:sigma=0.5", "box")
    filters.apply(
        noise((200, 32, 64), "int16"), *steps, method="three-pass", memory_bytes=4 << 20, backend="cuda"
    )
    assert max(peaks) <= 4 << 20
    assert not any(array.pointer for array in alive)


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("box", {"size": 3}),
        ("gaussian", {"sigma": 3}),
        ("median", {"size": 3}),
        ("diffusion", {"kappa": 70, "iterations": 1}),
    ],
)
def test_more_than_two_to_the_32_voxels(name, options):
    """A small block repeats, so with wrapped edges the result repeats too."""
    if free_memory() < 50 << 30:
        pytest.skip("it needs 50 GiB of GPU memory")
    block = noise((5, 16, 16), "uint8")
    voxels = DeviceArray((1030, 2048, 2048), np.uint8)
    voxels[:5].upload(np.tile(block, (1, 128, 128)))
    for z in range(5, 1030, 5):
        voxels[z : z + 5].copy_from(voxels[:5])
    result = resident(getattr(filters, name)(Volume(voxels), **options, mode="wrap", backend="cuda"))
    expected = np.tile(reference(name, block, "wrap", **options).astype(np.float32), (1, 128, 128))
    for z in (510, 1025):
        assert np.abs(result[z : z + 5].download() - expected).max() < 0.501
