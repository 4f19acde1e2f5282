import pickle

import numpy as np
import pytest

import skiagraph as sg
from oracles.drr import OBLIQUE
from skiagraph.cli import main
from skiagraph.core.render import Request
from skiagraph.drr import Projector, project
from skiagraph.drr.engine import ENGINE
from skiagraph.drr.params import DrrParams

pytestmark = pytest.mark.emulated

AIR = sg.Volume(np.full((41, 50, 46), -1000, np.int16), affine=OBLIQUE, hounsfield=True)
BOXES = {3: np.s_[2:30, 5:48, 0:21], 70_000: np.s_[30:41, 9:10, 3:40], 5: np.s_[8:28, 12:40, 21:45]}
LABELS = np.zeros(AIR.shape, np.int32)
for label, box in BOXES.items():
    LABELS[box] = label


def chord(geometry, box):
    """Through a box of voxels, by the slab method in float64."""
    rows, columns = np.indices((geometry.rows, geometry.columns))
    steps = np.array([geometry.u_increasing_column, geometry.v_increasing_row]) * geometry.pixel_size_mm[0]
    centred = np.stack([columns - (geometry.columns - 1) / 2, rows - (geometry.rows - 1) / 2], -1)
    ends = geometry.detector_centre + centred @ steps
    beam = np.subtract(geometry.detector_centre if geometry.parallel else ends, geometry.source) + 0 * ends
    to_grid = np.linalg.inv(AIR.affine)[:3]
    start, heading = (ends - beam) @ to_grid[:, :3].T + to_grid[:, 3], beam @ to_grid[:, :3].T
    faces = np.array([(side.start, side.stop) for side in box[::-1]]).T - 0.5
    crossings = np.sort([(face - start) / heading for face in faces], axis=0)
    return (crossings[1].min(-1).clip(0, 1) - crossings[0].max(-1).clip(0, 1)).clip(0) * np.linalg.norm(
        beam, axis=-1
    )


@pytest.mark.parametrize(
    "view",
    [
        {"angle": 30},
        {"angle": 200, "tilt": 50, "roll": 7, "mirrored": True},
        {"beam": "parallel"},
        {"source_to_axis": 10, "source_to_detector": 25},
    ],
    ids=str,
)
def test_structures_full_of_air_have_their_exact_lengths(backend, view):
    view = view | {"size": (37, 29)}
    with Projector(AIR, labels=LABELS, backend=backend) as projector:
        masks = projector.masks(**view)
    assert [*masks] == [3, 5, 70_000] and masks[3].dtype == np.float32 and masks[3].max() > 10
    for label, box in BOXES.items():
        np.testing.assert_allclose(masks[label], chord(sg.drr.view(AIR, **view), box), atol=0.01)


@pytest.mark.parametrize("angle", [0, 45, 90, 1e-6])
def test_rays_along_faces_and_through_corners_lose_nothing(backend, angle):
    labels = np.random.default_rng(0).integers(1, 300, (12, 12, 12))
    view = {"angle": angle, "beam": "parallel", "size": (11, 11), "pixel_pitch": 1, "method": "siddon"}
    picture, masks = project(np.ones(labels.shape), labels=labels, masks=True, backend=backend, **view)
    np.testing.assert_allclose(masks.stack.sum(axis=0), picture, atol=1e-3)


def test_masks_come_with_the_whole_picture_and_keep_to_its_crop_and_field(backend):
    water, labels = sg.Volume(np.zeros((8, 10, 8), np.int16), hounsfield=True), np.zeros((8, 10, 8), np.uint8)
    labels[:, 2:7] = 4
    view = {"beam": "parallel", "size": (6, 4), "pixel_pitch": 1, "crop_y": (0, 0.5), "field_size": (2, 2)}
    picture, masks = project(water, labels=labels, masks=True, structures=[4, 0], backend=backend, **view)
    field = np.pad(np.ones((2, 2)), ((1, 1), (2, 2)))
    np.testing.assert_allclose([picture, masks[4], masks[0]], [0.1 * field, 3 * field, 2 * field], atol=1e-4)


VARYING = {
    "angle": [10, 80, 200],
    "translation": [(0, 0, 0), (5, 0, 0), (0, 3, 9)],
    "source_to_detector": np.array([1200, 1500, 1800]),
    "kvp": [60, 90, None],
    "photons": [1e3, 1e5, 1e4],
    "scatter": np.array([True, False, True]),
    "materials": [{}, {3: "iodine"}, {5: "steel"}],
    "threshold": [-2000, 0, 100],
}


@pytest.mark.parametrize("names", [["angle", "translation"], [*VARYING]])
def test_many_poses_are_the_poses_one_by_one(backend, names):
    ct = sg.Volume(
        np.random.default_rng(0).integers(-1000, 1500, AIR.shape, np.int16), affine=OBLIQUE, hounsfield=True
    )
    fixed = {"size": (20, 16), "kvp": 70, "scatter": True, "photons": 1e4, "processed": True, "focal_spot": 2}
    options = fixed | {name: VARYING[name] for name in names}
    with Projector(ct, labels=LABELS, backend=backend) as projector:
        pictures, masks = projector.project_many(masks=True, seed=7, **options)
        for n, geometry in enumerate(projector.views(**options)):
            own = fixed | {name: VARYING[name][n] for name in names}
            picture, own_masks = projector.project(masks=True, seed=(7 + n * 0x9E3779B97F4B) % 2**48, **own)
            np.testing.assert_allclose(pictures[n], picture, atol=1e-5)
            np.testing.assert_allclose(masks.stack[:, n], own_masks.stack, atol=1e-4)
            np.testing.assert_allclose(geometry.matrix, sg.drr.view(ct, **own).matrix, atol=1e-6)


@pytest.mark.cuda
def test_pictures_and_masks_stay_on_the_card():
    options = {"size": (20, 16), "angle": [0, 50], "source_to_axis": [700, 900], "masks": True}
    with Projector(LABELS % 7, labels=LABELS, backend="cuda") as projector:
        pictures, masks = projector.project_many(**options)
        there, masks_there = projector.project_many(on_device=True, **options)
    np.testing.assert_array_equal(there.download(), pictures)
    np.testing.assert_array_equal(masks_there[5].download(), masks[5])


def test_a_batch_writes_overlapping_masks_by_name(tmp_path, data):
    labels = data / "faults" / "volumes" / "two_layers.seg.nrrd"
    segments = sg.load_volume(labels)
    sg.save_volume(sg.Volume(np.ones(segments.shape), affine=segments.affine), tmp_path / "ones.nrrd")
    line = f"--labels {labels} --beam parallel --size 200x200 --sweep angle=20,70 -o {tmp_path}/x.npz"
    assert main(["drr", str(tmp_path / "ones.nrrd"), *line.split()]) == 0
    with np.load(sorted(tmp_path.glob("*.npz"))[1]) as stored:
        pixel = 1 / np.linalg.norm(stored["matrix"][0, :3]) ** 2 / np.prod(segments.spacing)
        voxels = {one.name: (segments.layers[one.layer] == one.label).sum() for one in segments.segments}
        found = dict(zip(stored["names"], stored["masks"].sum(axis=(1, 2)) * pixel, strict=True))
        assert found == pytest.approx(voxels, rel=0.06)
        assert stored["picture"].sum() * pixel == pytest.approx(np.prod(segments.shape), rel=0.03)


def test_masks_are_found_by_name_and_survive_pickling():
    masks = pickle.loads(pickle.dumps(sg.drr.Masks({2: "Liver", 9: ""}, np.arange(2.0).reshape(2, 1, 1))))
    assert (masks["liver"].item(), masks[9].item()) == (0, 1)
    with pytest.raises(KeyError):
        masks["lung"]


def test_outlines_run_round_each_shadow(backend):
    labels = np.zeros((20, 40, 20), np.uint8)
    labels[0, :, 0] = np.arange(1, 41)  # so that the last needs a second word of bits
    labels[5:9, :, 10:16] = 41
    params = DrrParams(beam="parallel", size=(20, 20), pixel_pitch=1, outlines=True)
    with ENGINE.renderer(sg.Volume(np.ones(labels.shape)), backend, labels=sg.Volume(labels)) as renderer:
        outlines = renderer.update(Request(params, {})).facts.outlines
    expected = np.zeros((20, 20), bool)
    expected[11:15, 10:16], expected[12:14, 11:15] = True, False
    np.testing.assert_array_equal(outlines.places == 1 + outlines.labels.index(41), expected)
