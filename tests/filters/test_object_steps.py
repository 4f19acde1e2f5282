"""Masks and labels in a pipeline: what each step gives, where it lies, and what does not fit."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.filters import threshold_otsu

from skiagraph import SkiagraphError, SkiagraphWarning, Volume, filters
from skiagraph.core.timing import recording
from skiagraph.filters.cpu.operations import CpuOperations
from skiagraph.filters.notation import parse_step
from skiagraph.filters.running.pipeline import Results
from skiagraph.filters.running.sources import plan_for
from skiagraph.volume.model import Segment, from_file
from skiagraph.workspaces.filters.copying import step_text

pytestmark = pytest.mark.emulated

FIELD = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(14, 17, 20)), 1)
VALUES = (2000 * FIELD).astype(np.int16)
MASK = VALUES >= 300
LABELS, COUNT = ndimage.label(MASK)
AFFINE = np.array([[0, -0.5, 0, 7], [0.25, 0, 0, -3], [0, 0, 2, 11], [0, 0, 0, 1]])
CT = Volume(VALUES, affine=AFFINE, hounsfield=True)
WIDE = np.where(MASK, 2**32 - LABELS.astype(np.int64), 0).astype(np.uint32)


def test_values_become_a_mask_then_labels_then_a_table(backend):
    mask = filters.threshold(CT, 300, backend=backend)
    labels = filters.label(mask, backend=backend)
    assert [(one.mask, one.labels, one.hounsfield) for one in (mask, labels)] == [(1, 0, 0), (0, 1, 0)]
    np.testing.assert_array_equal(labels.data, LABELS.astype(np.uint32), strict=True)
    table, numbers = filters.measure(labels, CT, backend=backend), np.arange(1, COUNT + 1)
    np.testing.assert_allclose(table["volume_mm3"], np.bincount(LABELS.ravel())[1:] * 0.25)
    np.testing.assert_allclose(table["mean"], ndimage.mean(VALUES, LABELS, numbers))
    rows = np.array(ndimage.center_of_mass(MASK, LABELS, numbers))[:, 1]
    np.testing.assert_allclose(table["centroid_x_mm"], 7 - 0.5 * rows)
    named = filters.measure(LABELS, {"a": CT, "b": -VALUES}, backend=backend)
    np.testing.assert_array_equal(named["maximum_a"], -named["minimum_b"])
    np.testing.assert_array_equal(named["volume_mm3"], table["volume_mm3"])


def test_otsu_parts_the_bright_from_the_dark(backend):
    bright = threshold_otsu(VALUES) < VALUES
    np.testing.assert_array_equal(filters.threshold(VALUES, backend=backend), bright, strict=True)
    np.testing.assert_array_equal(filters.apply(VALUES, "otsu:dark", backend=backend), ~bright)


@pytest.mark.parametrize("mask", [MASK, MASK.astype(np.uint8), MASK * np.uint8(255), MASK * 1, MASK * 1.0])
def test_a_mask_is_known_however_it_is_stored(backend, mask, recwarn):
    np.testing.assert_array_equal(filters.label(mask, backend=backend), LABELS)
    largest = np.bincount(LABELS.ravel())[1:].argmax() + 1
    np.testing.assert_array_equal(filters.keep(mask, largest=1, backend=backend), largest == LABELS)
    assert not recwarn


def test_distances_and_sizes_are_physical(backend):
    mask = Volume(MASK, affine=AFFINE)
    expected = ndimage.distance_transform_edt(MASK, (2, 0.5, 0.25))
    np.testing.assert_allclose(filters.distance(mask, backend=backend).data, expected, 1e-5)
    eroded = filters.apply(mask, "erode:radius=600um", backend=backend)
    np.testing.assert_array_equal(eroded.data, expected > 0.6)
    sizes = np.bincount(LABELS.ravel())[LABELS]
    kept = filters.apply(mask, "keep:min_size=1mm3,max_size=2e10um3", backend=backend)
    np.testing.assert_array_equal(kept.data, MASK & (sizes >= 4) & (sizes <= 80))


def test_cropped_and_resampled_voxels_stay_where_they_were(backend):
    def world_y(volume):
        return np.tensordot(volume.affine[1, :3], np.indices(volume.shape)[::-1], 1) + volume.affine[1, 3]

    ramp = Volume(world_y(CT).astype(np.float32), affine=AFFINE)
    moved = filters.apply(ramp, "crop:z=2:,x=3:15", "resample:spacing=0.5mm", backend=backend)
    assert (moved.shape, moved.spacing) == ((48, 17, 6), (0.5, 0.5, 0.5))
    np.testing.assert_allclose(moved.data[..., 1:-1], world_y(moved)[..., 1:-1], atol=1e-5)
    with pytest.warns(SkiagraphWarning, match="whole voxels fill the volume, they are 0.7143 × "):
        filters.resample(ramp, 0.7, backend=backend)


@pytest.mark.parametrize(
    "labels", [WIDE, Volume(WIDE, labels=True), Volume(LABELS.astype("u1"), labels=True), MASK]
)
def test_masks_and_labels_are_never_interpolated(backend, labels):
    before, after = (
        getattr(one, "data", one) if isinstance(one, Volume) else one
        for one in (labels, filters.resample(labels, factor=3, backend=backend))
    )
    np.testing.assert_array_equal(after, np.kron(before, np.ones((3, 3, 3), before.dtype)), strict=True)


def test_labels_of_another_library_are_taken_as_such_with_a_note():
    with pytest.warns(SkiagraphWarning, match="int32 voxels are taken as labels"):
        assert set(np.unique(filters.resample(LABELS, factor=1.5))) == set(range(COUNT + 1))
    with pytest.warns(SkiagraphWarning, match="filtered as float32"):
        assert (filters.resample(LABELS, factor=1.5, kind="values") % 1).any()


def test_a_segmentation_in_bytes_is_not_interpolated_either():
    painted = np.kron(np.arange(8).reshape(2, 2, 2), np.ones((9, 9, 9))).astype(np.uint8)
    for data in painted, MASK * np.uint8(255):
        with pytest.warns(SkiagraphWarning, match="uint8 voxels are taken as labels"):
            np.testing.assert_array_equal(filters.resample(data, factor=2)[::2, ::2, ::2], data)
    assert len(np.unique(filters.resample(painted * 30, factor=2))) > 8  # a phantom's grey values


def test_labels_go_through_grey_morphology_unchanged(backend):
    grown = filters.apply(Volume(WIDE, labels=True), "dilate", "crop:z=1:", backend=backend)
    np.testing.assert_array_equal(grown.data, ndimage.maximum_filter(WIDE, 3)[1:], strict=True)
    assert grown.labels
    assert filters.label(MASK, dtype="uint16", backend=backend).dtype == np.uint16


def test_segments_keep_their_names_only_with_their_numbers():
    segments = (Segment(1, "left"), Segment(2, "right"))
    volume = from_file(LABELS.clip(0, 2).astype(np.uint8), np.eye(4), "labels", "raw", segments)
    assert filters.apply(volume, "crop:z=1:9", "resample:factor=2", "open:radius=1").segments == segments
    assert filters.keep(volume, largest=1).segments == filters.split(volume).segments == ()


def test_a_type_that_is_asked_for_is_rounded_to_once():
    exact = filters.apply(VALUES.astype(np.float32), "box", "resample:factor=2")
    np.testing.assert_array_equal(filters.apply(VALUES, "box", "resample:factor=2", dtype="float32"), exact)


@pytest.mark.parametrize(
    ("data", "steps", "message"),
    [
        (CT, "median label", "label takes a mask, but the input is values. The step threshold"),
        (CT, "otsu gaussian label", "label takes a mask, but gaussian gives values"),
        (CT, "otsu label gaussian", "gaussian takes values or a mask, but label gives labels. Put it before"),
        (CT, "otsu split fill_holes", "fill_holes takes a mask, but split gives labels. Put it before split"),
        (CT, "otsu background", "background takes values, but threshold gives a mask. Put it before"),
        (Volume(WIDE, labels=True), "box", "input is labels. To filter their numbers all the same"),
        (Volume(WIDE, labels=True), "label", "threshold:low=1 makes a mask"),
        (CT, "median crop:z=14:20", "nothing along z, which has 14 voxels"),
        (CT, "median resample:spacing=1um", "would make 1.19e.12 voxels"),
        (CT, "threshold:low=2,high=1", "above high"),
        (CT, "threshold:low=2,dark", "dark has no effect without Otsu"),
        (CT, "otsu keep:min_size=3,max_size=4mm3", "'3' needs a unit too"),
        (CT, "otsu keep:min_size=3mm", "is not a volume"),
        (CT, "otsu label:connectivity=8", "connectivity cannot be 8"),
        (CT, "crop:z=5", "not a start and a stop"),
    ],
)
def test_a_step_that_does_not_fit_says_so_before_any_work(data, steps, message):
    with recording() as recorded, pytest.raises(SkiagraphError, match=message):
        filters.apply(data, *steps.split())
    assert not recorded.spans()


def test_labels_are_refused_rather_than_changed():
    with pytest.raises(SkiagraphError, match="does not fit uint16"):
        filters.crop(WIDE, dtype="uint16")
    with pytest.raises(SkiagraphError, match="whole numbers from 0"):
        filters.measure(FIELD)
    with pytest.raises(SkiagraphError, match="lie in different places"):
        filters.measure(Volume(LABELS), CT)
    with pytest.raises(SkiagraphError, match="not Hounsfield units"):
        filters.mesh(CT)


@pytest.mark.parametrize(
    "text",
    [
        "gaussian:sigma=0.4um",
        "threshold:low=-300,high=1e-07",
        "threshold:dark",
        "ball:operation=close,radius=0.30000000000000004um",
        "keep:min_size=5um3,max_size=7.5um3,largest=3,off_border,connectivity=26",
        "split:depth=2mm",
        "crop:z=1:4,x=0:9",
        "resample:spacing=1,0.2,0.2um",
        "background:radius=3mm,light",
    ],
)
def test_steps_are_written_as_they_are_read(text):
    assert step_text(parse_step(text)) == text


def test_an_option_without_effect_is_not_copied():
    assert step_text(parse_step("otsu:dark").replace(low=3)) == "threshold:low=3"


def test_lengths_may_be_in_any_unit():
    assert parse_step("gaussian:sigma=1µm,400nm,400nm").sigmas((1e-3, 2e-4, 1e-4)) == pytest.approx((1, 2, 4))
    assert parse_step("gaussian:sigma=2cm").sigmas((1, 2, 4)) == (20, 10, 5)


def test_results_run_again_only_after_a_change_and_tell_what_they_found():
    def plan(*texts):
        return plan_for(CT, [*map(parse_step, texts)])

    results = Results(CpuOperations(), VALUES)
    first, second = plan("crop:z=2:", "otsu", "label"), plan("crop:z=2:", "otsu", "label", "keep:largest=2")
    labels, level = results.after(first), threshold_otsu(VALUES[2:]) + 1
    assert results.valid(second) == 3
    assert results.after(second).max() == 2
    assert results.kept(second, 3) is labels
    found = [results.found[1].threshold, results.found[2].count, results.found[3].count]
    assert found == [level, ndimage.label(VALUES[2:] >= level)[1], 2]
    assert [form.kind for form in second.forms] == ["values", "values", "mask", "labels", "labels"]


def test_a_preview_scales_each_step():
    texts = "crop:y=4:12", "resample:factor=2", "otsu", "open:radius=4", "keep:min_size=80"
    coarse = plan_for(CT, [*map(parse_step, texts)]).coarsened(2)
    assert (coarse.result.shape, coarse.result.spacing) == ((14, 8, 20), (2, 0.5, 0.25))
    assert (coarse.steps[3].radius, coarse.steps[4].min_size) == (2, 10)
    assert Results(CpuOperations(), VALUES[::2, ::2, ::2].copy()).after(coarse).shape == (14, 8, 20)


@pytest.mark.parametrize("dtype", [np.uint16, np.int32])
def test_grey_values_are_not_taken_for_labels(dtype):
    grey = (VALUES - VALUES.min()).astype(dtype)
    for call in (lambda: filters.measure(grey, LABELS), lambda: filters.mesh(Volume(grey))):
        with pytest.raises(SkiagraphError, match="look like grey values"):
            call()
    assert len(filters.measure(Volume(grey, labels=True))["label"]) == len(np.unique(grey)) - 1
    assert len(filters.measure(LABELS.astype(dtype))["label"]) == COUNT


def test_counts_in_a_wide_type_are_interpolated():
    counts = VALUES.astype(np.int32) - VALUES.min()
    with pytest.warns(SkiagraphWarning, match="as float32"):
        halved = filters.apply(counts, "resample:factor=0.5")
    np.testing.assert_array_equal(halved, filters.apply(counts.astype(np.float32), "resample:factor=0.5"))
