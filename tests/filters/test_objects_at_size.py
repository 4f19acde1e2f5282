"""Volumes large enough for threads to race, and for one object or millions to crowd the atomics."""

import numpy as np
import pytest
from scipy import ndimage

from skiagraph.device import DeviceArray
from skiagraph.filters.objects.components import fill_holes, keep, label
from skiagraph.filters.objects.measuring import tally
from skiagraph.filters.objects.thresholds import otsu

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize(("connectivity", "axes", "share"), [(6, 1, 0.32), (18, 2, 0.14), (26, 3, 0.1)])
def test_noise_that_just_percolates(connectivity, axes, share):
    values = np.random.default_rng(0).random((201, 255, 301), np.float32)
    mask = (values < share).view(np.uint8)
    expected, count = ndimage.label(mask, ndimage.generate_binary_structure(3, axes), np.uint32)
    labels, on_card = DeviceArray(mask.shape, np.uint32), DeviceArray.of(values)
    for _ in range(5):
        assert label(DeviceArray.of(mask), connectivity, labels) == count
        assert np.array_equal(labels.download(), expected)
    table = tally(labels, {"v": on_card}, (3, 2, 1)).table(np.eye(4))
    for name, column in tally(expected, {"v": values}, (3, 2, 1), count=count).table(np.eye(4)).items():
        np.testing.assert_allclose(table[name], column, 1e-12, err_msg=name)
    assert otsu(on_card) == otsu(values)


def test_holes_in_noise():
    mask = np.random.default_rng(1).random((99, 130, 170)) < 0.68
    filled = DeviceArray.of(mask.view(np.uint8))
    fill_holes(filled, filled)
    assert np.array_equal(filled.download(), ndimage.binary_fill_holes(mask))


def test_ten_million_specks():
    mask = np.zeros((432, 432, 432), np.uint8)
    mask[::2, ::2, ::2] = 1
    labels = DeviceArray(mask.shape, np.uint32)
    count = label(DeviceArray.of(mask), 26, labels)
    assert np.array_equal(labels.download()[::2, ::2, ::2].ravel(), np.arange(1, 216**3 + 1))
    last = tally(labels, {}, (1, 1, 1), count=count)[-1:].table(np.eye(4))
    assert (last["label"], last["voxels"], last["centroid_y_mm"]) == (216**3, 1, 430)
    assert keep(labels, count, labels, off_border=True) == 215**3


def test_a_path_of_millions_of_runs():
    mask = np.zeros((1, 4001, 4001), np.uint8)
    mask[:, :, ::2] = mask[:, 0, 1::4] = mask[:, -1, 3::4] = 1
    labels = DeviceArray(mask.shape, np.uint32)
    assert label(DeviceArray.of(mask), 6, labels) == 1
    assert np.array_equal(labels.download(), mask)
