from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import skiagraph as sg
from oracles.drr import OBLIQUE, box_chords
from oracles.volumes import body_ct
from skiagraph.drr import Projector, project, view
from skiagraph.drr.cpu import renderer as cpu
from skiagraph.drr.cuda import renderer as cuda

RANDOM = np.random.default_rng(0)
VOLUME = sg.Volume(RANDOM.integers(-1000, 2000, (20, 24, 28), np.int16), affine=OBLIQUE, hounsfield=True)
POSES = {
    "angle": RANDOM.uniform(0, 360, 70),
    "tilt": RANDOM.uniform(-90, 90, 70),
    "roll": RANDOM.uniform(-180, 180, 70),
    "translation": RANDOM.uniform(-5, 5, (70, 3)),
}


def pose(index):
    return {name: values[index].tolist() for name, values in POSES.items()}


@pytest.fixture
def small_parts(monkeypatch):
    for module in (cpu, cuda):
        monkeypatch.setattr(module, "_PIXELS_AT_ONCE", 19 * 21 * 16)
    monkeypatch.setattr(cuda, "_SAMPLES_PER_MULTIPROCESSOR", 100)


@pytest.mark.parametrize("beam", ["cone", "parallel"])
def test_each_of_many_poses_has_its_own_chords(backend, small_parts, beam):
    box = sg.Volume(np.ones((20, 24, 28), np.uint8), affine=OBLIQUE)
    options = {"size": (19, 21), "beam": beam, "detector_offset": (2, 1)}
    with Projector(box, backend=backend) as projector:
        pictures = projector.project_many(**POSES, **options, method="siddon")
    assert (pictures.shape, pictures.dtype) == ((70, 21, 19), np.float32)
    for index, picture in enumerate(pictures):
        geometry = view(box, **pose(index), **options)
        expected = box_chords(geometry, np.full(3, -0.5), np.array([27.5, 23.5, 19.5]), OBLIQUE)
        np.testing.assert_allclose(picture, expected, atol=0.02)


def test_a_list_of_geometries_may_mix_beams_and_pitches(backend):
    views = [view(VOLUME, size=(9, 8), **pose(0)), view(VOLUME, size=(9, 8), beam="parallel", pixel_pitch=2)]
    with Projector(VOLUME, backend=backend) as projector:
        pictures = projector.project_many(geometry=views)
    for picture, geometry in zip(pictures, views, strict=True):
        np.testing.assert_allclose(picture, project(VOLUME, geometry=geometry, backend=backend), atol=1e-4)


def test_threads_can_share_a_projector(backend):
    with Projector(VOLUME, backend=backend) as projector, ThreadPoolExecutor(4) as pool:

        def picture(gain):
            return projector.project(size=(16, 16), bone_gain=gain)

        np.testing.assert_array_equal(list(pool.map(picture, range(12))), list(map(picture, range(12))))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"angle": [0, 1], "tilt": [0, 1, 2]}, "2 for angle and 3 for tilt"),
        ({"angle": []}, "angle must be a number"),
        ({"angle": [[0, 1]]}, "angle must be a number"),
        ({"angle": [0, np.nan]}, "angle holds a value that is NaN"),
        ({"roll": "a"}, "roll must be numbers"),
        ({"translation": [1, 2]}, "translation must be three numbers"),
        ({"translation": 1}, "translation must be three numbers"),
        ({"energy": [50, 6]}, "energy cannot be"),
        ({"energy": [50, 60], "angle": [1, 2, 3]}, "2 for energy and 3 for angle"),
        ({"size": [(2, 2), (3, 3)]}, "size cannot differ"),
        ({"geometry": []}, "one or more geometries"),
        ({"geometry": view(VOLUME)}, "must be a list"),
        ({"geometry": [view(VOLUME), view(VOLUME, size=(2, 2))]}, "same rows and columns"),
        ({"geometry": [view(VOLUME)], "angle": [3]}, "angle cannot be given"),
        ({"label_file": "x.nrrd"}, "no parameter 'label_file'"),
        ({"on_device": True}, "backend cannot be 'cpu'"),
    ],
)
def test_bad_poses_are_named(options, message):
    with Projector(VOLUME, backend="cpu") as projector, pytest.raises(sg.SkiagraphError, match=message):
        projector.project_many(**options)


@pytest.mark.parametrize(
    ("volume", "options", "message"),
    [
        (np.ones((2, 2, 2)), {"energy": 30}, "energy has no effect without an X-ray of Hounsfield units"),
        (
            np.ones((2, 2, 2)),
            {"bone_gain": 2},
            "bone_gain has no effect without an X-ray of Hounsfield units",
        ),
        (VOLUME, {"raw_scale": 3}, "raw_scale has no effect without an X-ray of raw values"),
        (VOLUME, {"source_to_axis": 2000, "source_to_detector": 100}, "before they reach the isocentre"),
    ],
)
def test_a_likely_mistake_is_pointed_out(volume, options, message):
    with pytest.warns(sg.SkiagraphWarning, match=message):
        project(volume, size=(2, 2), backend="cpu", **options)


def test_sound_options_get_no_warning(recwarn):
    project(VOLUME, energy=30, bone_gain=2, size=(2, 2), backend="cpu")
    project(VOLUME.data, values="raw", raw_scale=3, size=(2, 2), backend="cpu")
    assert not recwarn


def test_a_closed_projector_says_so(backend):
    with Projector(VOLUME, backend=backend) as projector:
        pass
    with pytest.raises(sg.SkiagraphError, match="closed"):
        projector.project()


@pytest.mark.cuda
def test_pictures_left_on_the_gpu_outlive_the_projector(small_parts):
    with Projector(VOLUME, backend="cuda") as projector:
        expected = projector.project_many(**POSES, size=(19, 21))
        many = projector.project_many(**POSES, size=(19, 21), on_device=True)
        one = projector.project(**pose(5), size=(19, 21), on_device=True)
    np.testing.assert_allclose(many.download(), expected, atol=2e-4 * expected.max())
    np.testing.assert_allclose(one.download(), expected[5], atol=2e-4 * expected.max())
    assert one.__cuda_array_interface__["shape"] == (21, 19)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:, 11:37, 11:37]], ids=["whole", "without air"])
def test_an_array_that_looks_like_a_ct_has_to_be_explained(part):
    with pytest.raises(sg.SkiagraphError, match='values="hu"'):
        sg.drr.project(body_ct()[part], size=(8, 8))
    assert sg.drr.project(body_ct()[part], size=(8, 8), values="hu").min() >= 0
