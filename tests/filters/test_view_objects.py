"""Masks and labels in the panes, and what the renderer tells of them."""

import numpy as np
import pytest
from scipy import ndimage

from skiagraph import SkiagraphWarning, Volume
from skiagraph.core.errors import ParameterError
from skiagraph.core.render import Box, Request, Viewport
from skiagraph.core.timing import recording
from skiagraph.filters.cpu import view as cpu_view
from skiagraph.filters.cuda import view as cuda_view
from skiagraph.filters.engine import ENGINE
from skiagraph.filters.notation import parse_step
from skiagraph.filters.objects.colours import label_colours
from skiagraph.filters.params import FilterParams
from skiagraph.filters.view.facts import Inspection
from skiagraph.filters.view.levels import reduced
from skiagraph.volume.blocks import Blocks
from skiagraph.volume.model import Frames, resident, set_rest_of_file

pytestmark = pytest.mark.emulated

Z, Y, X = np.indices((24, 24, 24))
FRONT, BACK = ((Z - 11.5) ** 2 + (Y - y) ** 2 + (X - 11.5) ** 2 < r**2 for y, r in ((6.5, 6), (18.5, 3)))
DATA = (20 + X + 100 * FRONT + 200 * BACK).astype(np.uint8)
LABELS = ndimage.label(DATA >= 100)[0]
FOUND = ("threshold:low=100", "label")


def show(renderer, *steps, model=Inspection, draft=False, region=None, **values):
    values = {"compare": "after", "z": 11, "y": 6, "x": 11, "level": 127.5, "width": 255, **values}
    viewports = dict.fromkeys(ENGINE.panes, Viewport(72, 72, region))
    frame = renderer.update(Request(model(steps=tuple(map(parse_step, steps)), **values), viewports, draft))
    return {pane: renderer.read(pane, picture) for pane, picture in frame.pictures.items()}, frame.facts


def over(values, labels):
    """At full opacity, and three pixels to a voxel."""
    colours = np.where(labels[..., None] > 0, label_colours(labels), values[..., None])
    return colours.repeat(3, 0).repeat(3, 1)


def test_labels_lie_in_their_colours_over_the_original(backend):
    with ENGINE.renderer(Volume(DATA), backend) as renderer:
        solid, _ = show(renderer, *FOUND, opacity=1)
        half, _ = show(renderer, *FOUND, opacity=0.5, selected=2)
        wiped, _ = show(renderer, *FOUND, opacity=1, compare="wipe", region=Box(6, -3, 24, 24))
        assert renderer.values_at((11, 18, 11)) == (231, 2)
    np.testing.assert_array_equal(solid["axial"][..., :3], over(DATA[11], LABELS[11]))
    np.testing.assert_array_equal(solid["sagittal"][..., :3], over(DATA[::-1, :, 11], LABELS[::-1, :, 11]))
    np.testing.assert_allclose(half["axial"][19, 34, :3], (131.0 + label_colours(1)) / 2, atol=0.5)
    second = (LABELS[11] == 2).repeat(3, 0).repeat(3, 1)
    white = (half["axial"] == 255).all(axis=2)
    assert white[second & ~ndimage.binary_erosion(second)].all()
    assert not white[~second | ndimage.binary_erosion(second, iterations=2)].any()
    expected = over(DATA[11], LABELS[11] * (X[0] >= 12))[:63, 18:]
    np.testing.assert_array_equal(wiped["axial"][9:, :54, :3], expected)
    assert not wiped["axial"][:9, :, 3].any()


def test_a_cropped_and_resampled_result_stays_in_its_place(backend):
    box = np.s_[4:20, 2:14, 10:22]
    with ENGINE.renderer(Volume(DATA), backend) as renderer:
        steps = ("crop:z=4:20,y=2:14,x=10:22", *FOUND, "resample:factor=3")
        pictures, facts = show(renderer, *steps, opacity=1, azimuth=0, elevation=0)
        values, _ = show(renderer, steps[0])
        assert np.isnan(renderer.values_at((11, 6, 9))[1])
    kept = np.zeros_like(LABELS)
    kept[box] = LABELS[box]
    np.testing.assert_array_equal(pictures["axial"][..., :3], over(DATA[11], kept[11]))
    np.testing.assert_array_equal(values["axial"][box[1:]], DATA[11][box[1:]])
    assert np.isfinite(values["axial"]).sum() == 12 * 12
    table = facts.objects.first.table(facts.objects.form.affine)
    assert table["volume_mm3"] == pytest.approx([kept.sum()])
    assert table["mean"] == pytest.approx(DATA[kept > 0].mean(), rel=0.1)
    columns = np.flatnonzero((pictures["3D"][..., 3] == 255).any(axis=0))
    edges_mm = (columns[[0, -1]] + (0, 1) - 36) * 0.8 * 24 * 3**0.5 / 72 + 12
    assert edges_mm == pytest.approx((10, 18), abs=0.5)


def test_in_3d_the_nearest_object_is_seen_and_the_selected_one_through_it(backend):
    def hue(pixel):
        return pixel[:3] / pixel[:3].max()

    with ENGINE.renderer(Volume(DATA), backend) as renderer:
        plain = show(renderer, *FOUND, azimuth=0, elevation=0)[0]["3D"]
        middle = 0.4 * 24 * 3**0.5
        label, voxel = renderer.seen_at(middle, middle)
        assert (label, LABELS[voxel], voxel[1]) == (1, 1, 1)
        assert renderer.seen_at(1, 1) is None
        chosen = show(renderer, *FOUND, azimuth=0, elevation=0, selected=2)[0]["3D"]
        behind = show(renderer, *FOUND, azimuth=180, elevation=0)[0]["3D"]
        mask = show(renderer, FOUND[0], azimuth=180, elevation=0)[0]["3D"]
    radius = np.hypot(*np.indices((72, 72)) - 35.5) * 2 * middle / 72
    assert (plain[radius < 5.3, 3] == 255).all()
    assert (plain[radius > 6.8, 3] < 128).all()
    assert plain[36, 56, 3] > plain[36, 15, 3]  # the original's ramp
    for picture, label in ((plain, 1), (behind, 2), (mask, 1)):
        np.testing.assert_allclose(hue(picture[36, 36]), hue(label_colours(label)), atol=0.01)
    # It is seen squarely, and the light's part along the line of sight is 0.85.
    assert plain[35:37, 35:37, :3].max(axis=2).mean() == pytest.approx(255 * 0.7816, rel=0.03)
    np.testing.assert_allclose(hue(chosen[36, 36]), hue(label_colours(2)), atol=0.1)
    np.testing.assert_allclose(chosen[36, 46, :3], 0.4 * plain[36, 46, :3], atol=1)


def test_labels_near_2_to_the_32_keep_their_numbers_and_colours(backend):
    labels = np.array([0, 2**32 - 1, 2**32 - 2], np.uint32)[LABELS]
    with ENGINE.renderer(Volume(labels, labels=True), backend) as renderer:
        pictures, facts = show(renderer, opacity=1, compare="wipe")
        assert renderer.values_at((11, 18, 11)) == (2**32 - 2, 2**32 - 2)
    np.testing.assert_array_equal(pictures["axial"][..., :3], over(0 * DATA[11], labels[11]))
    assert facts.objects.first.labels.tolist() == [2**32 - 2, 2**32 - 1]


def test_a_row_leads_into_a_ring_and_not_to_its_empty_middle(backend):
    ring = np.hypot(np.hypot(X - 11, Y - 11) - 8, Z - 5) < 2
    with ENGINE.renderer(Volume(ring, (3, 2, 1)), backend) as renderer:
        show(renderer, "label")
        assert ring[renderer.voxel_in(1, (11, 22, 15), range(4, 7))]


def test_a_threshold_comes_with_the_histogram_of_its_own_input(backend):
    from skimage.filters import threshold_otsu

    with ENGINE.renderer(Volume(DATA), backend) as renderer:
        histogram, otsu = show(renderer, "erode", "threshold", "label")[1].thresholded[1]
    eroded = ndimage.minimum_filter(DATA, 3)
    counts = np.bincount(eroded.ravel())[eroded.min() :]
    np.testing.assert_array_equal(histogram.counts[: len(counts)], counts)
    assert otsu == threshold_otsu(eroded) + 1


def test_the_window_shows_the_steps_that_fit_and_a_command_refuses(backend):
    with ENGINE.renderer(Volume(DATA), backend) as renderer:
        _, facts = show(renderer, *FOUND, "gaussian", "keep")
        assert (facts.unfit.place, facts.objects.summary) == (2, "2 objects")
        assert "gaussian takes values" in facts.unfit.reason
        with pytest.raises(ParameterError, match="gaussian takes values"):
            show(renderer, *FOUND, "gaussian", model=FilterParams)


def test_a_drag_of_the_threshold_redoes_only_what_it_changes(backend):
    def ran(*steps, **values):
        with recording() as recorded:
            show(renderer, *steps, **values)
        return set(recorded.spans())

    with ENGINE.renderer(Volume(DATA), backend) as renderer:
        show(renderer, "median", *FOUND)
        dragged = ran("median", "threshold:low=200", "label")
        assert "3D objects" in dragged
        assert dragged.isdisjoint({"median", "histogram", "3D block", "3D texture"})
        assert ran("median", "threshold:low=200", "label", z=3) <= {"slices", "3D view", "read-back"}
        kept = renderer.keepsake(FilterParams(steps=tuple(map(parse_step, FOUND))))
    assert kept.labels
    assert (resident(kept) is not None) == (backend == "cuda")
    np.testing.assert_array_equal(kept.data, LABELS)


def test_a_draft_on_the_cpu_thresholds_what_the_whole_volume_was_smoothed_to(monkeypatch):
    monkeypatch.setattr(cpu_view, "_DRAFT_VOXELS", DATA.size // 7)
    noise = np.random.default_rng(0).random(DATA.shape, np.float32)
    with ENGINE.renderer(Volume(noise), "cpu") as renderer:
        show(renderer, "median", "threshold", "label", draft=True)
        show(renderer, "median", "threshold", "label")
        objects = show(renderer, "median", "threshold:low=0.6", "label", draft=True)[1].objects
    count = ndimage.label(ndimage.median_filter(noise, 3)[::2, ::2, ::2] >= 0.6)[1]
    assert objects.summary == f"{count} objects in the preview"


def test_a_level_of_a_pyramid_is_put_on_the_grid_of_the_preview():
    ramp = np.broadcast_to(np.arange(27, dtype=np.float32), (9, 9, 27))
    volume, halved = Volume(Blocks(ramp)), np.diag([2, 2, 1, 1.0])
    halved[:2, 3] = 0.5
    set_rest_of_file(volume, Frames(), [(Blocks(ramp[:, :8:2, :26:2] + 0.5), halved)])
    expected = np.minimum(np.arange(0, 27, 2), 24) + 0.5  # the level lacks the odd last voxel
    np.testing.assert_array_equal(reduced(volume, 2, ramp.dtype), np.broadcast_to(expected, (5, 5, 14)))


def test_a_volume_that_stays_in_its_file_opens_at_a_coarse_level_and_says_so(backend, monkeypatch):
    monkeypatch.setattr(cuda_view, "free_memory", lambda: 4 * DATA.size)
    monkeypatch.setattr(cpu_view, "memory_bytes", lambda: 4 * DATA.size)
    volume = Volume(Blocks(DATA))
    with pytest.warns(SkiagraphWarning, match="1 voxel in 2"), ENGINE.renderer(volume, backend) as renderer:
        pictures, facts = show(renderer, *FOUND, opacity=1)
    assert volume.lazy
    assert facts.objects.summary == "2 objects in the preview"
    coarse = (one[10, ::2, ::2].repeat(2, 0).repeat(2, 1) for one in (DATA, LABELS))
    np.testing.assert_array_equal(pictures["axial"][..., :3], over(*coarse))
