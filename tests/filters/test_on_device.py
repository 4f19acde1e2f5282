"""Volumes that come from the GPU or stay there."""

import numpy as np
import pytest

from oracles.filters import assert_right, noise
from skiagraph import SkiagraphError, SkiagraphWarning, Volume, filters
from skiagraph.core.timing import recording
from skiagraph.device import DeviceArray
from skiagraph.volume.model import resident

DATA = noise((9, 20, 32), "float32")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def test_the_cpu_cannot_leave_a_result_on_the_gpu():
    with pytest.raises(SkiagraphError, match="cannot be 'cpu'"):
        filters.box(DATA, on_device=True, backend="cpu")
    with pytest.raises(SkiagraphError, match="out must be an array on the GPU"):
        filters.box(DATA, on_device=True, out=DATA.copy())


@pytest.mark.cuda
def test_cupy_in_and_pytorch_out_with_nothing_copied(cupy):
    torch = pytest.importorskip("torch")
    for source in cupy.asarray(DATA), torch.tensor(DATA, device="cuda"):
        with recording() as recorded:
            result = filters.gaussian(source, 1, on_device=True)
        assert list(recorded.spans()) == ["gaussian, fused"]
        tensor = torch.from_dlpack(result)
        assert tensor.data_ptr() == result.pointer
        assert_right("gaussian", DATA, tensor.cpu().numpy(), sigma=1)


@pytest.mark.cuda
def test_the_result_is_on_the_host_unless_asked(cupy):
    for options in {}, {"backend": "cpu"}, {"memory_bytes": DATA.nbytes * 7}, {"out": np.empty_like(DATA)}:
        result = filters.box(cupy.asarray(DATA), **options)
        assert isinstance(result, np.ndarray)
        assert_right("box", DATA, result, size=3)
    assert isinstance(filters.box(DATA, on_device=True), DeviceArray)
    assert resident(filters.box(Volume(DATA), on_device=True)) is not None


@pytest.mark.cuda
def test_other_types_on_the_gpu_are_converted_with_a_note(cupy):
    with pytest.warns(SkiagraphWarning, match="filtered as float32"):
        result = filters.box(cupy.asarray(DATA, "float64"), on_device=True)
    assert_right("box", DATA, result.download(), size=3)


@pytest.mark.cuda
def test_out_may_be_on_the_gpu(cupy):
    pair = cupy.stack([cupy.asarray(DATA)] * 2)
    out = pair[1]
    assert filters.apply(pair[0], "box:size=1", "median", out=out) is out
    assert_right("median", DATA, out.get(), size=3)
    with pytest.raises(SkiagraphError, match="out cannot be the input"):
        filters.box(pair[0], out=pair.reshape(18, 20, 32)[8:17])
    with pytest.raises(SkiagraphError, match="multiple of 16 bytes"):
        filters.box(DATA, out=pair.ravel()[1 : 1 + DATA.size].reshape(DATA.shape))
    with pytest.raises(SkiagraphError, match="float32 array of shape"):
        filters.box(DATA, out=out[1:])
