"""Masks, the type of a result, and the count of clipped voxels."""

import re

import numpy as np
import pytest
from scipy import ndimage

import skiagraph as sg
from oracles.filters import noise, reference
from skiagraph import SkiagraphError, Volume, filters
from skiagraph.cli import main
from skiagraph.core.errors import collecting_notes
from skiagraph.core.render import Request
from skiagraph.filters.engine import ENGINE
from skiagraph.filters.notation import parse_step
from skiagraph.filters.params import FilterParams
from skiagraph.volume.model import Segment, from_file

pytestmark = pytest.mark.emulated

MASK = np.zeros((40, 21, 24), bool)
MASK[18:22, 8:12, 9:13] = True
FRACTIONS = ndimage.gaussian_filter(MASK.astype(float), 2)
BYTES = noise(MASK.shape, "uint8")
SHARPEN = np.zeros((3, 3, 3))
SHARPEN[1, 1] = -1, 3, -1
SHARPENING = "convolve:weights=" + ",".join(map(str, SHARPEN.flat))
IN_SLABS = {"memory_bytes": 21 * 24 * 30 * 40}


def assert_fractions(result):
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, FRACTIONS, atol=1e-6)


def counts(notes):
    found = (re.search(r"clipped ([\d,]+) voxel", str(text)) for text in notes)
    return [int(match[1].replace(",", "")) for match in found if match]


def beyond(values, dtype):
    return np.count_nonzero((values < np.iinfo(dtype).min) | (values > np.iinfo(dtype).max))


@pytest.mark.parametrize("options", [{}, IN_SLABS])
def test_a_smoothed_boolean_array_is_fractions(backend, options, recwarn):
    assert_fractions(filters.gaussian(MASK, 2, backend=backend, **options))
    assert_fractions(filters.gaussian(Volume(MASK), 2, backend=backend, **options).data)
    assert not recwarn


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("box", {"size": 5}),
        ("binomial", {"size": 3}),
        ("convolve", {"weights": np.full((3, 3, 3), 1 / 27)}),
        ("unsharp_mask", {"sigma": 1, "amount": 1}),
        ("bilateral", {"sigma": 0.5, "range_sigma": 2}),
        ("diffusion", {"kappa": 2, "iterations": 2}),
    ],
)
def test_every_filter_that_mixes_voxels_keeps_the_fractions(backend, name, options):
    result = getattr(filters, name)(MASK, backend=backend, **options)
    np.testing.assert_allclose(result, reference(name, MASK, **options), atol=1e-5)


def test_a_mask_is_still_one_after_morphology(backend):
    opened = filters.opening(MASK, backend=backend)
    assert opened.dtype == bool
    assert_fractions(filters.gaussian(opened, 2, backend=backend))
    assert_fractions(
        filters.gaussian(filters.opening(Volume(MASK), backend=backend), 2, backend=backend).data
    )
    assert_fractions(filters.apply(MASK, "open", "gaussian:sigma=2", backend=backend))
    eroded = filters.erode(MASK, out=np.empty_like(MASK), backend=backend)
    np.testing.assert_array_equal(eroded, ndimage.binary_erosion(MASK, np.ones((3, 3, 3))))


def test_the_type_of_an_arrays_result_does_not_depend_on_its_values(backend):
    assert filters.gaussian(MASK.astype(np.uint8), 2, backend=backend).dtype == np.uint8


@pytest.mark.parametrize("options", [{"dtype": np.uint8}, {"dtype": "input"}, {"out": np.empty_like(BYTES)}])
def test_a_given_type_wins_over_the_mask(backend, options):
    result = filters.box(MASK, backend=backend, **options)
    assert result.dtype == np.uint8
    np.testing.assert_array_equal(result, ndimage.uniform_filter(MASK.astype(float)) > 0.5)


def test_floats_are_not_rounded_on_the_way(backend):
    expected = reference("box", reference("gaussian", BYTES, sigma=1), size=3)
    for options in {"dtype": "float32"}, {"out": np.empty(BYTES.shape, np.float32)}:
        result = filters.apply(BYTES, "gaussian", "box", backend=backend, **options)
        np.testing.assert_allclose(result, expected, atol=255e-5)


def test_an_out_of_the_usual_type_changes_nothing(backend):
    usual = filters.apply(BYTES, "box", "gradient", backend=backend)
    filled = filters.apply(BYTES, "box", "gradient", out=np.empty_like(usual), backend=backend)
    np.testing.assert_array_equal(filled, usual)


@pytest.mark.parametrize("options", [{}, {"memory_bytes": 21 * 24 * 30 * 8}])
@pytest.mark.parametrize("mode", ["reflect", "wrap"])
@pytest.mark.parametrize(("source", "dtype"), [("uint8", None), ("int16", None), ("uint16", "uint8")])
def test_clipped_voxels_are_counted_once(backend, options, mode, source, dtype):
    data = noise(MASK.shape, source)
    exact, limits = ndimage.convolve(data.astype(float), SHARPEN, mode=mode), np.iinfo(dtype or source)
    with collecting_notes() as notes:
        result = filters.convolve(data, SHARPEN, dtype=dtype, mode=mode, backend=backend, **options)
    np.testing.assert_array_equal(result, exact.clip(limits.min, limits.max))
    assert counts(notes) == [beyond(exact, result.dtype)]


def test_a_wider_type_clips_nothing(backend, recwarn):
    result = filters.convolve(BYTES, SHARPEN, dtype="int16", backend=backend)
    np.testing.assert_array_equal(result, ndimage.convolve(BYTES.astype(np.int16), SHARPEN))
    assert not recwarn


def test_each_step_tells_what_it_clipped(backend):
    step = np.zeros((2, 3, 16), np.uint8)
    step[..., 8:] = 255  # the voxel on either side of the edge overshoots, in each of six rows
    with collecting_notes() as notes:
        filters.apply(step, "unsharp:sigma=0.4", SHARPENING, backend=backend)
    assert [text.split(" clipped")[0] for text in notes] == ["Unsharp mask", "3 × 3 × 3 kernel"]
    assert counts(notes) == [12, 12]


def test_what_rounds_into_the_range_is_not_clipped_and_nan_is(backend):
    values = np.array([[[-0.6, -0.4, 255.4, 255.6, np.inf, np.nan]]], np.float32)
    with collecting_notes() as notes:
        assert filters.apply(values, dtype="uint8", backend=backend).tolist() == [[[0, 0, 255, 255, 255, 0]]]
    assert counts(notes) == [4]


def test_bad_types_are_named():
    for dtype in ("float64", "bytes and more", 3):
        with pytest.raises(SkiagraphError, match=r"dtype cannot be .*float32"):
            filters.box(BYTES, dtype=dtype)
    with pytest.raises(SkiagraphError, match=r"out must be .* int16"):
        filters.box(BYTES, dtype="int16", out=np.empty_like(BYTES))
    with pytest.raises(SkiagraphError, match=r"out must be .* float32"):
        filters.box(MASK, out=np.empty_like(MASK))


@pytest.mark.parametrize("mode", ["reflect", "wrap"])
def test_chunks_keep_fractions_and_count_their_own_voxels(backend, mode, recwarn):
    da = pytest.importorskip("dask.array")
    opened = filters.opening(da.from_array(MASK, 20), backend=backend)
    assert opened.dtype == opened.compute().dtype == bool
    assert_fractions(filters.gaussian(opened, 2, backend=backend).compute())
    lazy = filters.convolve(da.from_array(BYTES, (15, 8, 12)), SHARPEN, mode=mode, backend=backend)
    exact = ndimage.convolve(BYTES.astype(float), SHARPEN, mode=mode)
    np.testing.assert_array_equal(lazy.compute(), exact.clip(0, 255))
    assert sum(counts(warning.message for warning in recwarn)) == beyond(exact, np.uint8)


@pytest.mark.cuda
def test_a_mask_on_the_gpu_is_one_too():
    cupy = pytest.importorskip("cupy")
    opened = filters.opening(cupy.asarray(MASK), on_device=True)
    assert cupy.asarray(opened).dtype == bool
    assert_fractions(filters.gaussian(opened, 2, on_device=True).download())
    with collecting_notes() as notes:
        filters.convolve(cupy.asarray(BYTES), SHARPEN, on_device=True)
    assert counts(notes) == [beyond(ndimage.convolve(BYTES.astype(float), SHARPEN), np.uint8)]


@pytest.mark.parametrize("more", [[], ["--memory", "0.5"], ["--sweep", "mode=reflect"]])
def test_the_command_smooths_a_mask_file_and_takes_a_type(backend, tmp_path, capsys, more):
    sg.save_volume(Volume(MASK.astype(np.uint8)), tmp_path / "mask.nrrd")

    def result(*words):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        line = [str(tmp_path / "mask.nrrd"), *words, "-o", str(folder / "out.nrrd"), "--backend", backend]
        assert main(["filter", *line, *more]) == 0
        return sg.load_volume(next(folder.glob("*.nrrd")), hounsfield=False).data

    assert_fractions(result("gaussian:sigma=2"))
    assert result("gaussian:sigma=2", "--dtype", "int16").dtype == np.int16
    assert result("--dtype", "uint16").sum() == 64
    capsys.readouterr()
    assert result(SHARPENING, "--dtype", "uint8").max() == 2
    assert counts([capsys.readouterr().err]) == [32]


def test_the_workspace_tells_of_clipping_for_as_long_as_it_lasts(backend):
    def told(renderer, **changes):
        with collecting_notes() as notes:
            renderer.update(Request(FilterParams(steps=(parse_step(SHARPENING),), **changes), {}))
        return counts(notes)

    expected = [beyond(ndimage.convolve(BYTES.astype(float), SHARPEN), np.uint8)]
    with ENGINE.renderer(Volume(BYTES), backend) as renderer:
        assert told(renderer) == told(renderer, z=3) == expected
        assert told(renderer, dtype="float32") == told(renderer, dtype="int16") == []
        assert told(renderer) == expected


def test_the_workspace_smooths_a_mask(backend):
    params = FilterParams(steps=(parse_step("gaussian:sigma=2"),))
    with ENGINE.renderer(Volume(MASK), backend) as renderer:
        assert_fractions(renderer.keepsake(params).data)
        assert renderer.keepsake(params.replace(steps=(parse_step("median"),))).mask


@pytest.mark.parametrize(("dtype", "first"), [("u4", 20_000_000), ("i4", -(2**31)), ("u8", 2**63)])
@pytest.mark.parametrize("mode", ["reflect", "constant"])
def test_morphology_and_the_median_keep_labels_past_float32(backend, dtype, first, mode):
    small = np.random.default_rng(0).integers(1, 9, (6, 7, 8))
    small -= 9 * (first < 0)  # to the labels' side of the 0 beyond the faces
    table = np.array([0, *range(first, first + 8)], dtype)
    labels = table[small % 9]
    for call, oracle in [(filters.median, ndimage.median_filter), (filters.erode, ndimage.minimum_filter)]:
        expected = table[oracle(small, 3, mode=mode) % 9]
        np.testing.assert_array_equal(call(labels, mode=mode, backend=backend), expected, strict=True)
    out = np.empty_like(labels)
    assert filters.erode(labels, mode=mode, backend=backend, out=out) is out
    np.testing.assert_array_equal(out, expected)


def test_wide_labels_are_rounded_only_on_request(tmp_path):
    labels = MASK * np.uint32(20_000_001)
    sg.save_volume(Volume(labels), tmp_path / "a.nrrd")
    for more in [], ["--memory", "0.05", "--backend", "cpu"]:  # a GPU's slabs need more
        assert (
            main(["filter", str(tmp_path / "a.nrrd"), "dilate", "-o", str(tmp_path / "b.nrrd"), *more]) == 0
        )
        assert set(np.unique(sg.load_volume(tmp_path / "b.nrrd").data)) == {0, 20_000_001}
    with collecting_notes():
        assert filters.dilate(labels, dtype="float32").max() == 20_000_000
        with ENGINE.renderer(Volume(labels), "cpu") as renderer:  # so the window sends what a call gives
            assert renderer.keepsake(FilterParams(steps=(parse_step("median"),))) is None
        with pytest.raises(SkiagraphError, match="as large as 20,000,001"):
            filters.dilate(pytest.importorskip("dask.array").from_array(labels, 8)).compute()


def test_a_median_keeps_the_names_of_segments_and_smoothing_does_not():
    segments = (Segment(1, "left"), Segment(2, "right"))
    labels = from_file(MASK * np.uint8(2), np.eye(4), "labels", "raw", segments)
    smoothed = filters.gaussian(labels, 1, kind="values")
    assert (filters.median(labels).segments, smoothed.segments) == (segments, ())
