"""Thresholds, components and measurements against SciPy, scikit-image and closed forms."""

import pickle

import numpy as np
import pytest
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.measure import regionprops

from skiagraph.core.errors import ParameterError
from skiagraph.core.progress import Cancelled, Progress, watching
from skiagraph.device import DeviceArray
from skiagraph.filters.objects.components import fill_holes, keep, label, relabel
from skiagraph.filters.objects.measuring import tally
from skiagraph.filters.objects.thresholds import otsu, threshold

pytestmark = pytest.mark.emulated

STRUCTURES = {n: ndimage.generate_binary_structure(3, axes) for n, axes in {6: 1, 18: 2, 26: 3}.items()}
SHAPES = [(1, 1, 1), (1, 9, 70), (9, 1, 33), (40, 7, 1), (5, 6, 2), (6, 7, 32), (7, 11, 67), (3, 70, 5)]


def put(array, backend):
    array = np.ascontiguousarray(array)
    return DeviceArray.of(array) if backend == "cuda" else array


def call(function, source, backend, dtype, *arguments, **options):
    """What the function wrote over a poisoned `out`, and what it returned."""
    out = put(np.full(source.shape, 77, dtype), backend)
    returned = function(put(source, backend), *arguments, out, **options)
    return out.download() if backend == "cuda" else out, returned


def noise(shape, share, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.random(shape) < share) * rng.integers(1, 256, shape, np.uint8)


def spiral(side):
    """One path, a voxel wide, that winds inwards in every other plane and outwards in the next."""
    plane = np.zeros((side + 4, side + 4), np.uint8)
    at, step = np.array([2, 2]), np.array([0, 1])
    for length in [side - 1, *np.repeat(range(side - 1, 0, -2), 2)]:
        for _ in range(length):
            plane[tuple(at)] = 1
            at += step
        step = np.array([step[1], -step[0]])
    plane[tuple(at)] = 1
    mask = np.zeros((7, *plane.shape), np.uint8)
    mask[::2], mask[1::4, at[0], at[1]], mask[3::4, 2, 2] = plane, 1, 1
    return mask


def table_of(labels, backend, channels=None, spacing=(1, 1, 1), affine=None, **options):
    channels = {name: put(values, backend) for name, values in (channels or {}).items()}
    found = tally(put(labels.astype(np.uint32), backend), channels, spacing, **options)
    return found.table(np.diag([*spacing[::-1], 1]) if affine is None else affine)


def triple(table, name):
    return np.transpose([table[name.format(axis)] for axis in "zyx"])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "float32"])
def test_a_threshold_holds_both_ends(dtype, backend):
    values = np.random.default_rng(0).integers(-9, 9, (3, 5, 37)).astype(dtype)
    if dtype == "float32":
        values[0, 0, :3] = np.nan, np.inf, -np.inf
    ranges = (2, 5), (1.5, 4.5), (-np.inf, np.inf), (-1e300, -3), (7, 2), (1e10, np.inf), (2**32 - 2, 2**32)
    for low, high in ranges:
        expected = (values.astype(float) >= low) & (values.astype(float) <= high)
        expected |= (low == -1e300) & (values == -np.inf)
        np.testing.assert_array_equal(call(threshold, values, backend, "u1", low, high)[0], expected)


@pytest.mark.parametrize(("dtype", "scale"), [("uint8", 9), ("int16", 2500), ("float32", 0.37)])
def test_otsu_gives_the_mask_of_scikit_image(dtype, scale, backend):
    rng = np.random.default_rng(1)
    values = rng.normal(0, 1, (9, 20, 31)) + 5 * (rng.random((9, 20, 31)) < 0.3)
    values = (scale * (values + 6 * (dtype == "uint8"))).astype(dtype)
    for volume in values, np.full_like(values, 3):
        level = threshold_otsu(volume)
        expected = np.nextafter(level, np.float32(np.inf)) if dtype == "float32" else level + 1
        assert otsu(put(volume, backend)) == expected


def test_otsu_leaves_out_what_is_not_finite_and_takes_any_scale(backend):
    values = np.float32([1, 2, 2, 3, 8, 9, 9, np.nan, np.inf, -np.inf]).reshape(1, 1, -1)
    level = np.nextafter(threshold_otsu(values[0, 0, :7]), np.float32(np.inf))
    for scale in 1, 2.0**100, 2.0**-100:
        assert otsu(put(values * scale, backend)) == level * scale
    with pytest.raises(ParameterError, match="finite"):
        otsu(put(values[..., 7:], backend))


@pytest.mark.parametrize("connectivity", STRUCTURES)
def test_components_are_those_of_scipy(connectivity, backend):
    masks = [noise(shape, share) for shape in SHAPES for share in (0, 0.12, 0.33, 0.7, 1)]
    checkers = (np.indices((4, 5, 65)).sum(0) % 2).astype(np.uint8)
    for mask in *masks, checkers, spiral(33), spiral(33).T:
        expected, count = ndimage.label(mask, STRUCTURES[connectivity])
        labels, found = call(label, mask, backend, "u4", connectivity)
        np.testing.assert_array_equal(labels, expected)
        assert found == count
    assert count == 1


def test_slabs_may_start_at_any_byte(backend):
    values = noise((4, 7, 9), 0.4)
    mask, labels = put(np.zeros_like(values), backend), put(np.zeros(values.shape, np.uint32), backend)
    threshold(put(values, backend)[1:], 1, 255, mask[1:])
    label(mask[1:], 6, labels[1:])
    values[0] = 0
    np.testing.assert_array_equal(
        labels.download() if backend == "cuda" else labels, ndimage.label(values)[0]
    )


def test_holes_are_filled_as_by_scipy(backend):
    for mask in (noise(shape, share) for shape in SHAPES for share in (0, 0.6, 0.8, 1)):
        filled, _ = call(fill_holes, mask, backend, "u1")
        np.testing.assert_array_equal(filled, ndimage.binary_fill_holes(mask))


def test_relabelling_looks_labels_up(backend):
    labels = np.arange(5, dtype=np.uint32).reshape(1, 1, 5)
    table = np.uint32([3, 256, 0, 2**32 - 1])
    assert call(relabel, labels, backend, "u4", table)[0].ravel().tolist() == [3, 256, 0, 2**32 - 1, 0]
    assert call(relabel, labels, backend, "u1", table)[0].ravel().tolist() == [1, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, [1, 2, 3, 4, 5]),
        ({"least": 2, "most": 3}, [2, 4, 5]),
        ({"largest": 2}, [1, 2]),
        ({"largest": 9}, [1, 2, 3, 4, 5]),
        ({"off_border": True}, [2, 3, 4]),
        ({"off_border": True, "largest": 1}, [2]),
        ({"least": 5}, []),
    ],
)
def test_keeping_renumbers_in_order(options, kept, backend):
    labels = np.zeros((3, 3, 13), np.uint32)
    labels[1, 1] = 1, 1, 1, 1, 2, 2, 2, 3, 4, 4, 4, 5, 5
    expected = sum((number * (labels == old) for number, old in enumerate(kept, 1)), 0 * labels)
    for given, count in (labels, 5), (labels, 2), (labels * 858_993_459, None):
        out, found = call(keep, given, backend, "u4", count, **options)
        np.testing.assert_array_equal(out, expected)
        assert found == len(kept)


@pytest.fixture(scope="module")
def objects():
    rng, shape = np.random.default_rng(2), (10, 67, 35)
    labels, count = ndimage.label(noise(shape, 0.33))
    channels = {"first": rng.normal(0, 50, shape).astype("f4"), "red": rng.integers(-99, 999, shape, "i2")}
    return labels.astype(np.uint32), count, channels


def test_measurements_agree_with_scikit_image(objects, backend):
    (labels, count, channels), spacing = objects, (2.0, 0.7, 0.5)
    table = table_of(labels, backend, channels, spacing, count=count)
    assert table["label"].tolist() == list(range(1, count + 1))
    rows = [*range(0, count, 11), table["voxels"].argmax()]
    regions = regionprops(labels, np.stack(list(channels.values()), -1).astype(float), spacing=spacing)
    box = np.hstack([triple(table, "box_start_{}"), triple(table, "box_stop_{}")])
    for name, ours in {
        "num_pixels": table["voxels"],
        "area": table["volume_mm3"],
        "equivalent_diameter_area": table["diameter_mm"],
        "centroid": triple(table, "centroid_{}_mm"),
        "bbox": box,
        "intensity_mean": np.transpose([table["mean"], table["mean_red"]]),
        "intensity_min": np.transpose([table["minimum"], table["minimum_red"]]),
        "intensity_max": np.transpose([table["maximum"], table["maximum_red"]]),
    }.items():
        np.testing.assert_allclose(ours[rows], [regions[row][name] for row in rows], 1e-12, 1e-12)


def test_places_are_in_the_world(backend):
    labels = np.zeros((4, 5, 6))
    labels[1:3, 2:5, 0:4] = 1
    affine = np.array([[0, -2, 0, 10], [0.5, 0, 0, 20], [0, 0, 3, 30], [0, 0, 0, 1]])
    table = table_of(labels, backend, spacing=(3, 2, 0.5), affine=affine)
    np.testing.assert_allclose(triple(table, "centroid_{}_mm"), [[34.5, 20.75, 4]])
    np.testing.assert_allclose(triple(table, "box_min_{}_mm"), [[31.5, 19.75, 1]])
    np.testing.assert_allclose(triple(table, "box_max_{}_mm"), [[37.5, 21.75, 7]])


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2.5, 0.7, 0.7), (0.6, 1, 1.9), (4, 0.5, 0.5)])
def test_a_ball_has_the_area_of_a_sphere(spacing, backend):
    z, y, x = np.ix_(*(np.arange(-15.3, 16, step) for step in spacing))
    table = table_of(z**2 + y**2 + x**2 <= 15**2, backend, spacing=spacing)
    assert table["area_mm2"] == pytest.approx([4 * np.pi * 15**2], rel=0.02)
    assert table["sphericity"] == pytest.approx([1], rel=0.02)


def test_an_area_depends_neither_on_neighbours_nor_on_the_border(backend):
    labels = np.random.default_rng(3).integers(1, 3, (4, 5, 6))
    alone = table_of(np.pad(labels == 2, 1), backend, spacing=(3, 2, 1))["area_mm2"]
    assert table_of(labels, backend, spacing=(3, 2, 1))["area_mm2"][1] == alone
    assert table_of((labels == 2).T[::-1], backend, spacing=(1, 2, 3))["area_mm2"] == pytest.approx(alone)


def test_blocks_of_sparse_labels_add_up_to_the_whole(objects, backend):
    labels, count, channels = objects
    whole = table_of(labels, backend, channels, count=count)
    sparse = np.where(labels, 2**32 - 1 - 1000 * (count - labels), 0)
    parts = []
    for z, x in (0, 0), (0, 20), (5, 0), (5, 20):
        origin = max(z - 1, 0), 0, max(x - 1, 0)
        block = np.s_[origin[0] : z + 6, :, origin[2] : x + 21]
        core = np.s_[z - origin[0] : z - origin[0] + 5, :, x - origin[2] : x - origin[2] + 20]
        values = {name: put(channel[block], backend) for name, channel in channels.items()}
        part = tally(put(sparse[block], backend), values, (1, 1, 1), core=core, origin=origin)
        parts.append(pickle.loads(pickle.dumps(part)))
    added = sum(parts[1:], parts[0]).table(np.eye(4))
    np.testing.assert_array_equal(added.pop("label"), np.unique(sparse)[1:])
    for name, column in added.items():
        np.testing.assert_allclose(column, whole[name], 1e-12, err_msg=name)


def test_a_page_of_a_tally_is_a_page_of_its_table(objects, backend):
    labels, count, _ = objects
    found = tally(put(labels, backend), {}, (1, 1, 1), count=count)
    page = found[100:120].table(np.eye(4))
    assert page["label"].tolist() == list(range(101, 121))
    np.testing.assert_array_equal(page["voxels"], np.bincount(labels.ravel())[101:121])
    np.testing.assert_equal(found[100:120].table(np.eye(4), ["area_mm2"]), {"area_mm2": page["area_mm2"]})


def test_a_long_table_has_every_row():
    labels = np.arange(1, 200_001).reshape(1, 1, -1)
    np.testing.assert_array_equal(table_of(labels, "cpu")["centroid_x_mm"], np.arange(200_000))


def test_sums_keep_their_digits_far_from_the_origin(backend):
    labels, values = np.ones((8, 64, 64)), np.full((8, 64, 64), 2**24 - 1, np.float32)
    values[::2] = 0.125
    table = table_of(labels, backend, {"v": values}, origin=(2**31 - 9, 0, 2**30))
    assert table["mean"] == (2**24 - 1 + 0.125) / 2
    assert triple(table, "centroid_{}_mm").tolist() == [[2**31 - 5.5, 31.5, 2**30 + 31.5]]


def test_a_nan_spoils_only_its_own_object(backend):
    values = np.float32([[[1, np.nan, -2, -3, 5, np.inf, np.nan]]])
    table = table_of(np.array([[[1, 1, 2, 2, 3, 3, 0]]]), backend, {"v": values})
    expected = [[np.nan, -2.5, np.inf], [np.nan, -3, 5], [np.nan, -2, np.inf]]
    np.testing.assert_array_equal([table["mean"], table["minimum"], table["maximum"]], expected)


@pytest.mark.parametrize("count", [None, 0, 3])
def test_no_objects_give_a_table_without_rows(count, backend):
    table = table_of(np.zeros((3, 4, 5)), backend, {"v": np.ones((3, 4, 5), "f4")}, count=count)
    assert {len(column) for column in table.values()} == {0}
    assert {"label", "voxels", "volume_mm3", "mean"} <= set(table)


def test_what_does_not_fit_is_refused():
    mask, out = np.ones((2, 2, 2), np.uint8), np.ones((2, 2, 2), np.uint32)
    with pytest.raises(ParameterError, match="6, 18 or 26"):
        label(mask, 8, out)
    with pytest.raises(ParameterError, match="in slabs"):
        label(np.broadcast_to(np.uint8(1), (2048,) * 3), 6, out)
    with pytest.raises(ParameterError, match="'red' has"):
        tally(out, {"red": mask[:1]}, (1, 1, 1))
    progress = Progress()
    progress.cancel()
    with watching(progress), pytest.raises(Cancelled):
        label(mask, 6, out)
