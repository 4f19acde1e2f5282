"""Distances, balls, splitting, resampling and background removal."""

import itertools

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from skiagraph.core.errors import ParameterError
from skiagraph.device import DeviceArray
from skiagraph.filters.objects import distance as distances
from skiagraph.filters.objects.background import background
from skiagraph.filters.objects.distance import ball, distance
from skiagraph.filters.objects.resampling import crop, resample
from skiagraph.filters.objects.watershed import split
from skiagraph.filters.running.dispatch import operations

pytestmark = pytest.mark.emulated

CUBIC, UNEQUAL = (1, 1, 1), (0.3, 0.1, 0.2)


def filled(backend, job, source, dtype=None, shape=None):
    out = np.full(shape or source.shape, 77, dtype or source.dtype)
    if backend == "cpu":
        job(source, out)
        return out
    job(DeviceArray.of(source), on_card := DeviceArray.of(out))
    return on_card.download()


def distance_of(backend, mask, spacing):
    return filled(backend, lambda source, out: distance(source, spacing, out), mask, np.float32)


def with_ball(backend, mask, operation, radius, spacing):
    return filled(backend, lambda source, out: ball(source, operation, radius, spacing, out), mask)


def parts_of(backend, mask, spacing=CUBIC, depth=None):
    counts = []
    labels = filled(backend, lambda a, out: counts.append(split(a, spacing, depth, out)), mask, np.uint32)
    assert counts == [labels.max()]
    assert np.array_equal(labels != 0, mask != 0)
    return labels


def resampled(backend, values, shape, nearest=False):
    return filled(backend, lambda source, out: resample(source, out, nearest), values, shape=shape)


def blobs(shape, share=0.5, sigma=2):
    smooth = ndimage.gaussian_filter(np.random.default_rng(1).random(shape), sigma)
    return (smooth < np.quantile(smooth, share)).astype(np.uint8)


def patches(shape):
    """Objects that touch each other, with labels near the largest."""
    labels = (2**32 - 1 - blobs(shape, sigma=4).astype(np.uint32) - 2 * (np.arange(shape[2]) // 9)).astype(
        "u4"
    )
    return labels * blobs(shape, 0.7)


def whole_ball(radius, steps):
    """In whole numbers, so that its ties are exact."""
    offsets = np.ix_(*(np.arange(-(radius // step), radius // step + 1) * step for step in steps))
    return sum(offset**2 for offset in offsets) <= radius**2


def points(half_widths, spacing):
    """Centres of voxels, off any symmetry."""
    axes = (np.arange(-half, half, step) + 0.13 for half, step in zip(half_widths, spacing, strict=True))
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


@pytest.mark.parametrize("spacing", [CUBIC, (2.5, 0.7, 0.31), (4e-4, 1.1e-3, 9e-4)])
@pytest.mark.parametrize("shape", [(11, 19, 70), (1, 75, 33), (70, 3, 1)])
def test_distances_are_scipys(backend, shape, spacing):
    speck = np.ones(shape, np.uint8)
    speck[-1, 1, 0] = 0
    for mask in (blobs(shape), blobs(shape, sigma=0) * np.arange(1, shape[2] + 1, dtype=np.uint8), speck):
        found = distance_of(backend, mask, spacing)
        np.testing.assert_allclose(found, ndimage.distance_transform_edt(mask, spacing), rtol=1e-6)
        assert np.array_equal(found, distance_of("cpu", mask, spacing))


def test_a_full_mask_is_infinitely_far_from_background_and_is_one_object(backend):
    full = np.ones((3, 9, 34), np.uint8)
    assert np.isposinf(distance_of(backend, full, UNEQUAL)).all()
    assert not distance_of(backend, 0 * full, UNEQUAL).any()
    for mask in (full, 0 * full):
        assert np.array_equal(parts_of(backend, mask), mask)
        for operation in ("erode", "dilate", "open", "close"):
            assert np.array_equal(with_ball(backend, mask, operation, 2, CUBIC), mask)


def test_each_label_has_its_own_distance(backend):
    labels = patches((9, 14, 37))
    expected = sum(ndimage.distance_transform_edt(labels == one, UNEQUAL) for one in np.unique(labels)[1:])
    np.testing.assert_allclose(distance_of(backend, labels, UNEQUAL), expected, rtol=1e-6)


def scipys(mask, operation, element):
    if operation == "close":
        margins = [(side // 2, side // 2) for side in element.shape]
        inner = tuple(slice(low, low + length) for (low, _), length in zip(margins, mask.shape, strict=True))
        return ndimage.binary_closing(np.pad(mask, margins), element)[inner]
    if operation != "dilate":
        mask = ndimage.binary_erosion(mask, element, border_value=1)
    return mask if operation == "erode" else ndimage.binary_dilation(mask, element)


@pytest.mark.parametrize(("radius", "steps"), [(0, CUBIC), (3, CUBIC), (5, (3, 1, 2))])
@pytest.mark.parametrize("operation", ["erode", "dilate", "open", "close"])
def test_a_ball_is_scipys_with_its_ties(backend, operation, radius, steps):
    mask = blobs((9, 20, 35), 0.2 if operation in ("dilate", "close") else 0.8)
    spacing = tuple(float(np.float32(step / 10)) for step in steps)
    found = with_ball(backend, mask * 9, operation, radius / 10, spacing)
    assert np.array_equal(found, scipys(mask, operation, whole_ball(radius, steps)))


@pytest.mark.parametrize("operation", ["erode", "open"])
def test_labels_shrink_each_on_its_own(backend, operation):
    labels, element = patches((9, 14, 37)), whole_ball(3, (3, 1, 2))
    expected = sum(one * scipys(labels == one, operation, element) for one in np.unique(labels))
    assert np.array_equal(with_ball(backend, labels, operation, 0.3, UNEQUAL), expected)


@pytest.mark.parametrize("steps", [CUBIC, (3, 1, 2)])
def test_labels_grow_to_the_nearest_and_the_first_wins_a_tie(backend, steps):
    labels = np.zeros((7, 12, 40), np.uint32)
    labels.flat[np.random.default_rng(2).choice(labels.size, 25)] = 2**32 - 1 - np.arange(25)
    apart = (np.argwhere(labels >= 0)[:, None] - np.argwhere(labels)) * steps
    squares = (apart**2).sum(axis=-1)
    expected = labels[labels != 0][squares.argmin(axis=1)] * (squares.min(axis=1) <= 25)
    assert np.array_equal(with_ball(backend, labels, "dilate", 5, steps).ravel(), expected)


def test_closing_labels_fills_their_holes_but_not_the_gap_between_them(backend):
    labels = np.zeros((7, 9, 20), np.uint32)
    labels[1:6, :8, 1:8], labels[1:6, :8, 9:16], labels[1:6, :8, 16:] = 5, 2**31, 6
    holed = labels.copy()
    holed[3, 4, 4] = 0
    assert np.array_equal(with_ball(backend, holed, "close", 2, CUBIC), labels)


def test_closing_gives_the_same_in_slabs_and_uses_a_disc_on_one_slice(backend, monkeypatch):
    monkeypatch.setattr(distances, "_SMALL_BYTES", 0)
    mask, element = blobs((23, 8, 9), 0.3, 1), whole_ball(2, CUBIC)
    assert np.array_equal(with_ball(backend, mask, "close", 2, CUBIC), scipys(mask, "close", element))
    assert np.array_equal(
        with_ball(backend, mask[:1], "close", 2, CUBIC), scipys(mask[:1], "close", element[2:3])
    )


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda mask: ball(mask, "close", 1e6, CUBIC, mask.copy()), "smaller radius"),
        (lambda mask: ball(mask, "erode", -1, CUBIC, mask.copy()), "zero or more"),
        (lambda mask: distance(mask, (1, 0, 1), mask.astype("f4")), "positive spacing"),
        (lambda mask: split(mask, CUBIC, np.nan, mask.astype("u4")), "zero or more"),
        (lambda mask: background(operations("cpu"), mask, 0, CUBIC, False, mask.copy()), "above 0"),
    ],
)
def test_impossible_lengths_are_refused(job, cause):
    with pytest.raises(ParameterError, match=cause):
        job(np.ones((4, 4, 4), np.uint8))


@pytest.mark.parametrize("spacing", [CUBIC, (2, 0.8, 1), (3, 1, 1)])
@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 0.6, 0.8), (2 / 3, 1 / 3, 2 / 3)])
def test_touching_balls_split_at_their_neck(backend, direction, spacing):
    at = points(10 + 8 * np.array(direction), spacing)
    mask = sum(np.linalg.norm(at - side * np.array(direction), axis=-1) <= 9 for side in (-7.5, 7.5)).astype(
        "u1"
    )
    labels, along = parts_of(backend, mask, spacing), at @ direction
    clear = (abs(along) > max(spacing)) & (mask != 0)
    assert np.array_equal(labels[clear], 1 + (along[clear] > 0))
    assert parts_of(backend, mask, spacing, depth=6).max() == 1


@pytest.mark.parametrize("spacing", [CUBIC, (3, 1, 1), (2, 0.8, 1)])
def test_a_ball_an_ellipsoid_and_a_rod_stay_whole(backend, spacing):
    turn = np.linalg.qr([[0.2, 1, 0], [0.4, 0, 1], [1, 0, 0]])[0]
    at = points((9, 11, 20), spacing) @ turn
    rod = (np.hypot(at[..., 1], at[..., 2]) <= 4) & (abs(at[..., 0]) < 17)
    for mask in (rod, *(np.linalg.norm(at / axes, axis=-1) <= 1 for axes in (8, (18, 7, 4)))):
        assert parts_of(backend, mask.astype(np.uint8), spacing).max() == 1


def test_the_terraces_of_a_thin_tilted_plate_are_no_necks(backend):
    at = points((8, 5, 36), (2, 1, 1))
    plate = (abs(at @ (1, 0, 0.1)) < 2.5).astype(np.uint8)
    assert parts_of(backend, plate, (2, 1, 1)).max() == 1 < parts_of(backend, plate, (2, 1, 1), 1.7).max()


@pytest.mark.parametrize("sigma", [0, 1.5])
def test_parts_are_connected_numbered_in_scan_order_and_alike_on_both_back_ends(backend, sigma):
    mask, cube = blobs((12, 21, 37), 0.15 + sigma / 4, sigma), np.ones((3, 3, 3))
    assert np.array_equal(parts_of(backend, mask, UNEQUAL, depth=99), ndimage.label(mask, cube)[0])
    labels = parts_of(backend, mask, UNEQUAL, depth=0.05)
    numbers, firsts = np.unique(labels[labels != 0], return_index=True)
    assert np.array_equal(numbers, np.arange(len(numbers)) + 1) and (np.diff(firsts) > 0).all()
    assert all(ndimage.label(labels == one, cube)[1] == 1 for one in numbers)
    assert np.array_equal(labels, parts_of("cpu", mask, UNEQUAL, depth=0.05))


def test_there_is_a_part_for_each_peak_that_is_deep_enough(backend):
    mask, cube, depth = blobs((12, 21, 37), 0.55, 1.5), np.ones((3, 3, 3)), 0.37
    heights, peaks = ndimage.distance_transform_edt(mask), 0
    for peak in np.unique(heights)[1:]:
        islands, count = ndimage.label(heights >= peak - depth, cube)
        peaks += np.count_nonzero(ndimage.maximum(heights, islands, range(1, count + 1)) == peak)
    assert parts_of(backend, mask, depth=depth).max() == peaks > ndimage.label(mask, cube)[1]


def test_splitting_never_joins_labels(backend):
    labels = patches((9, 14, 37))
    parts = parts_of(backend, labels, depth=99)
    pieces = sum(ndimage.label(labels == one, np.ones((3, 3, 3)))[1] for one in np.unique(labels)[1:])
    assert len(set(zip(labels.flat, parts.flat, strict=True))) - 1 == parts.max() == pieces


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32"])
def test_crop_and_nearest_keep_values_as_they_are(backend, dtype):
    values = np.random.default_rng(0).integers(0, 2**32, (6, 9, 5)).astype(dtype)
    box = range(1, 4), range(7, 11), range(-1, 3)
    found = filled(backend, lambda source, out: crop(source, box, out), values, shape=(3, 4, 4))
    assert np.array_equal(found, np.pad(values, 2)[3:6, 9:13, 1:5])
    assert np.array_equal(resampled(backend, values, (12, 3, 5), True), values.repeat(2, axis=0)[:, 1::3])


def test_enlarging_is_scipys_zoom_that_keeps_the_extent(backend):
    values = np.random.default_rng(0).integers(-3000, 3000, (4, 5, 6)).astype(np.int16)
    expected = ndimage.zoom(values / 1, (9 / 4, 2, 7 / 6), order=1, mode="nearest", grid_mode=True)
    assert abs(resampled(backend, values, (9, 10, 7)) - expected).max() < 0.501


def test_shrinking_is_pillows_and_averages_fine_stripes(backend):
    values = np.random.default_rng(0).random((1, 50, 37), np.float32)
    expected = Image.fromarray(values[0]).resize((5, 21), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(resampled(backend, values, (1, 21, 5))[0], expected, rtol=1e-6)
    stripes = np.tile(np.float32([0, 1]), 45).reshape(-1, 1, 1)
    assert abs(resampled(backend, stripes, (18, 1, 1)) - 0.5).max() < 0.05


def test_resampling_keeps_a_constant_and_a_nan_spoils_only_its_neighbours(backend):
    values = np.full((3, 7, 9), 0.1, np.float32)
    values[0, 0, 0] = np.nan
    expected = np.full((3, 5, 18), 0.1, np.float32)
    expected[0, 0, :3] = np.nan
    np.testing.assert_array_equal(resampled(backend, values, expected.shape), expected)


@pytest.mark.parametrize(("light", "dtype"), list(itertools.product([False, True], ["uint8", "float32"])))
def test_objects_keep_their_contrast_and_lose_an_uneven_background(backend, light, dtype):
    at = points((10, 10, 30), (2, 1, 1))
    objects = 60 * sum(np.linalg.norm(at - (0, 0, x), axis=-1) <= 4 for x in (-14, 12))
    values = (objects + 100 - 0.1 * at[..., 2] ** 2).round()
    values = (255 - values if light else values).astype(dtype)
    ops = operations(backend)
    found = filled(backend, lambda source, out: background(ops, source, 4, (2, 1, 1), light, out), values)
    ops.close()
    assert abs(found - objects).max() <= 5
