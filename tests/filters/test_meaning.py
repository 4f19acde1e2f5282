"""Every filter against its reference, for all types, edge modes, methods and awkward shapes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracles.filters import DERIVATIVES, EXACT, assert_right, noise, reference
from skiagraph import Volume, filters
from skiagraph.filters.cuda.tiling import MEDIANS
from skiagraph.filters.taps import MODES

pytestmark = [pytest.mark.emulated, pytest.mark.filterwarnings("ignore:.* clipped ")]

TYPES = ["uint8", "uint16", "int16", "float32"]
KERNEL = np.random.default_rng(3).uniform(-0.05, 0.12, (3, 3, 3))
CASES = {
    "box": {"size": 3},
    "binomial": {"size": 5},
    "gaussian": {"sigma": 1},
    "convolve": {"weights": KERNEL},
    "median": {"size": 3},
    "gradient_magnitude": {"sigma": 0.5},
    "laplacian_of_gaussian": {"sigma": 0.5},
    "difference_of_gaussians": {"sigma": 0.3},
    "unsharp_mask": {"sigma": 0.5, "amount": 1.5},
    "erode": {"size": 3},
    "dilate": {"size": 3},
    "opening": {"size": 3},
    "closing": {"size": 3},
    "bilateral": {"sigma": (0.3, 0.5, 0.7), "range_sigma": 70},
    "diffusion": {"kappa": 70, "iterations": 3},
}
# Rows that are aligned or not, and a volume of several tiles.
SHAPES = [(9, 37, 160), (7, 11, 13)]

shapes = st.tuples(st.integers(1, 12), st.integers(1, 40), st.sampled_from([1, 2, 3, 16, 17, 48, 131]))


def check(name, data, backend, mode="reflect", method="auto", **options):
    result = getattr(filters, name)(data, **options, mode=mode, method=method, backend=backend)
    assert_right(name, data, result, mode, **options)
    return result


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", CASES)
def test_filter_matches_its_reference_in_every_mode(backend, name, dtype):
    for shape in SHAPES:
        for mode in MODES:
            check(name, noise(shape, dtype), backend, mode, **CASES[name])


@pytest.mark.parametrize("method", ["naive", "texture", "shared", "three-pass", "fused"])
@given(
    shape=shapes,
    dtype=st.sampled_from(TYPES),
    mode=st.sampled_from(MODES),
    name=st.sampled_from(["box", "binomial", "convolve"]),
)
def test_every_method_of_a_small_kernel_is_right(backend, method, shape, dtype, mode, name):
    options = {"weights": KERNEL} if name == "convolve" else {"size": 3}
    check(name, noise(shape, dtype), backend, mode, method, **options)


@given(
    shape=shapes,
    dtype=st.sampled_from(TYPES),
    mode=st.sampled_from(MODES),
    sigma=st.tuples(*[st.sampled_from([0, 0.1, 0.4, 1, 2, 3.3, 25])] * 3),
)
def test_gaussian_is_right_and_the_same_bytes_by_either_method(backend, shape, dtype, mode, sigma):
    data = noise(shape, dtype)
    result = check("gaussian", data, backend, mode, sigma=sigma)
    np.testing.assert_array_equal(
        filters.gaussian(data, sigma, mode=mode, method="three-pass", backend=backend), result
    )


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("sigma", [0.5, 1.5, 2, 3, 8])
def test_gaussian_is_right_at_each_kind_of_radius(backend, sigma, dtype):
    for shape in [(20, 70, 144), (20, 35, 67)]:
        check("gaussian", noise(shape, dtype), backend, sigma=sigma)


@given(
    shape=shapes,
    mode=st.sampled_from(MODES),
    size=st.tuples(*[st.sampled_from([1, 2, 4, 7, 30])] * 3),
    name=st.sampled_from(["box", "binomial", "erode", "dilate", "opening", "closing"]),
)
def test_windows_may_be_even_and_longer_than_the_axis(backend, shape, mode, size, name):
    check(name, noise(shape, "float32"), backend, mode, size=size)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_median_of_five_is_exact(backend, dtype):
    for mode in MODES:
        for shape in [(11, 6, 135), (1, 2, 3)]:
            check("median", noise(shape, dtype), backend, mode, size=5)


@pytest.mark.parametrize("size", [3, 5])
def test_a_median_keeps_infinite_and_tiny_values_and_is_spoilt_by_any_nan(backend, size):
    values = np.float32([-np.inf, -3e38, -1e-45, -0.0, 0, 1e-45, 1e-40, 3e38, np.inf])
    data = np.random.default_rng(0).choice(values, (9, 13, 80))
    data[2, 3, 70], data[7, 12, 5] = np.nan, -np.nan
    check("median", data, backend, size=size)


@pytest.mark.parametrize("name", ["box", "binomial"])
@pytest.mark.parametrize("columns", [16, 144, 528])
def test_small_windows_of_bytes_are_rounded_to_the_nearest_and_ties_to_even(backend, name, columns):
    data = noise((7, 67, columns), "uint8")
    data[:3, :9] = 255
    for mode in MODES:
        result = getattr(filters, name)(data, 3, mode=mode, backend=backend)
        np.testing.assert_array_equal(result, np.rint(reference(name, data, mode, size=3)))


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("shape", "sigma"),
    [
        ((19, 37, 144), 2),
        ((19, 21, 131), 2),
        ((3, 70, 16), (0, 0.4, 2.1)),
        ((3, 9, 9), (0, 0.4, 2.1)),
        ((3, 11, 65), (0, 0.4, 2.1)),
        ((2, 2, 80), (0, 2, 1)),
    ],
    ids=str,
)
def test_bytes_on_the_tensor_cores_are_right_and_the_same_as_in_three_passes(shape, sigma):
    data = noise(shape, "uint8")
    data[:, :20, -20:] = 255
    for mode in MODES:
        result = check("gaussian", data, "cuda", mode, sigma=sigma)
        passes = filters.gaussian(data, sigma, mode=mode, method="three-pass", backend="cuda")
        np.testing.assert_array_equal(result, passes)


@pytest.mark.cuda
@pytest.mark.parametrize("sigma", [(2, 0.3, 0.3), 2], ids=str)  # the first fits a small card too
def test_floats_that_few_threads_fetch_are_right(sigma):
    for mode in MODES:
        check("gaussian", noise((19, 37, 144), "float32"), "cuda", mode, sigma=sigma)


def test_fine_stripes_of_bytes_show_no_rounding_of_the_weights(backend):
    stripes = np.broadcast_to(255 * (noise((1, 1, 4096), "uint8") > 127).astype(np.uint8), (1, 9, 4096))
    expected = reference("gaussian", stripes, sigma=2)
    assert abs(filters.gaussian(stripes, 2, backend=backend) - expected).max() < 0.52


@pytest.mark.parametrize(
    ("name", "dtype", "options"),
    [
        ("gaussian", "float32", {"sigma": 20}),
        ("unsharp_mask", "int16", {"sigma": 4, "amount": 1.5}),
        ("erode", "uint8", {"size": (26, 140, 31)}),
    ],
)
def test_long_windows_are_right_inside_a_long_axis_and_at_its_ends(backend, name, dtype, options):
    for mode in "constant", "wrap":
        check(name, noise((5, 430, 80), dtype), backend, mode, **options)


@pytest.mark.parametrize("name", CASES)
def test_lines_and_single_voxels_are_volumes_too(backend, name):
    for shape in [(1, 1, 701), (1, 301, 1), (301, 1, 1), (1, 1, 1)]:
        check(name, noise(shape, "float32"), backend, **CASES[name])


@pytest.mark.parametrize("mode", MODES)
def test_a_bilateral_window_may_be_many_times_as_long_as_the_axis(backend, mode):
    for sigma in np.eye(3) * 12:
        check("bilateral", noise((2, 3, 5), "float32"), backend, mode, sigma=sigma, range_sigma=70)


def test_a_radius_beyond_shared_memory_is_right(backend):
    check("gaussian", noise((1, 2, 5000), "uint16"), backend, sigma=(0, 0, 1000))


@pytest.mark.parametrize("axis", range(3))
def test_a_window_of_thousands_keeps_its_accuracy_and_its_bounds(backend, axis):
    shape, sigma = np.roll([3001, 2, 4], axis), np.roll([300, 0, 0], axis)
    for dtype in "uint16", "float32":
        check("gaussian", noise(shape, dtype), backend, "mirror", sigma=sigma)
    flat = np.full(shape, np.float32(1234.567))
    flat[0, 0, 0] = np.nan
    result = np.moveaxis(filters.gaussian(flat, sigma, backend=backend), axis, 0)[:, 0, 0]
    np.testing.assert_array_equal(result, np.where(np.arange(3001) <= 1200, np.nan, flat[1, 1, 1]))


@pytest.mark.cuda
def test_the_median_of_older_cards_is_exact(monkeypatch):
    monkeypatch.setattr("skiagraph.filters.cuda.operations.median_tiling", lambda *_: MEDIANS[3])
    check("median", noise(SHAPES[0], "int16"), "cuda", "constant", size=3)


def test_a_wide_gaussian_does_not_drift_near_the_top_of_uint16(backend):
    ramp = 60000 + np.arange(2000) ** 2 // 800 + noise((2, 3, 2000), "uint8") // 64
    check("gaussian", ramp.astype(np.uint16), backend, sigma=(0, 0, 60))


@pytest.mark.parametrize("name", sorted(CASES.keys() - DERIVATIVES - {"convolve"}))
def test_a_constant_stays_exactly_as_it_is(backend, name):
    for value in (np.float32(1234.567), np.uint8(255), np.uint16(65535), np.int16(-32768)):
        data = np.full((5, 6, 16), value)
        np.testing.assert_array_equal(getattr(filters, name)(data, **CASES[name], backend=backend), data)


@pytest.mark.parametrize("name", CASES)
def test_a_nan_spoils_its_window_and_nothing_else(backend, name):
    clean = noise((13, 14, 32), "float32")
    data = clean.copy()
    data[6, 7, 15] = np.nan
    result, expected = (
        getattr(filters, name)(voxels, **CASES[name], backend=backend) for voxels in (data, clean)
    )
    if name in EXACT or name == "box":  # SciPy's running sums and comparisons have no rule for NaN
        reach = 2 if name in ("opening", "closing") else 1
        window = np.zeros(data.shape, bool)
        window[6 - reach : 7 + reach, 7 - reach : 8 + reach, 15 - reach : 16 + reach] = True
    else:
        window = np.isnan(reference(name, data, **CASES[name]))
    np.testing.assert_array_equal(result, np.where(window, np.nan, expected))


@pytest.mark.parametrize("name", ["gaussian", "gradient_magnitude", "laplacian_of_gaussian"])
@pytest.mark.parametrize("sigma", [1, 4])
def test_an_offset_costs_no_accuracy(backend, name, sigma):
    data = noise((24, 30, 48), "float32") + 500
    expected = reference(name, data, sigma=sigma)
    result = getattr(filters, name)(data, sigma, backend=backend)
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-5 * np.ptp(expected))


def test_a_kernel_that_sums_to_zero_gives_signed_floats(backend):
    weights = np.zeros((3, 3, 3))
    weights[1, 1] = 0.5, 0, -0.5
    ramp = np.broadcast_to(np.arange(90, 0, -3, dtype=np.uint8), (4, 5, 30))
    slope = filters.convolve(ramp, weights, backend=backend)
    assert slope.dtype == np.float32
    np.testing.assert_array_equal(slope[..., 1:-1], -3)


def test_an_axis_without_sigma_has_no_derivative(backend):
    z, _, x = np.indices((6, 5, 40), np.float32)
    steepness = filters.gradient_magnitude(100 * z - 2 * x, (0, 0, 1), backend=backend)
    np.testing.assert_allclose(steepness[..., 5:-5], 2, rtol=1e-3)


def test_sigma_in_millimetres_follows_the_spacing(backend):
    volume = Volume(noise((12, 20, 32), "int16"), (3, 1, 0.75), hounsfield=True)
    smooth = filters.gaussian(volume, 1.5, unit="mm", backend=backend)
    assert_right("gaussian", volume.data, smooth.data, sigma=(0.5, 1.5, 2))
    assert smooth.hounsfield
    np.testing.assert_array_equal(smooth.affine, volume.affine)
    assert not filters.gradient_magnitude(volume, 0.5, backend=backend).hounsfield
