"""The GPU's kernel for an upright gantry, in which a column's rays share their samples."""

import numpy as np
import pytest

import skiagraph as sg
from skiagraph.drr import Projector, project, view
from skiagraph.drr.cuda import renderer as cuda
from skiagraph.drr.cuda import voxels as cuda_voxels
from skiagraph.xray.cuda.upright import rows_per_block
from skiagraph.xray.rays import Rays, Views

pytestmark = [pytest.mark.cuda, pytest.mark.emulated]

# Thick slices, more of them than a block holds, and planes that do not fill the last stretch.
CT = sg.Volume(np.random.default_rng(0).random((45, 37, 51), np.float32), affine=np.diag([1, -0.9, 2.5, 1]))
VIEW = {"size": (13, 331), "source_to_axis": 150, "source_to_detector": 230, "pixel_pitch": 0.6}
POSES = [
    {"angle": 0},
    {"angle": 42},  # the main axis changes within the picture
    {"angle": 250, "roll": 180, "translation": (9, -4, 30), "detector_offset": (3, -20)},
    {"angle": 290, "beam": "parallel"},
    {"angle": 100, "source_to_axis": 9, "source_to_detector": 21, "pixel_pitch": 0.05},  # both ends inside
]


def rows_of(geometries):
    return rows_per_block(Rays.of(Views.of(geometries), CT.affine, CT.shape))


@pytest.mark.parametrize("layered", [True, False])
@pytest.mark.parametrize("pose", POSES, ids=str)
def test_it_gives_the_picture_of_the_cpu(monkeypatch, pose, layered):
    if not layered:
        monkeypatch.setattr(cuda_voxels, "free_memory", lambda: 0)
    geometry = view(CT, **VIEW | pose)
    assert rows_of([geometry]).all()
    found, expected = (project(CT, geometry=geometry, backend=backend) for backend in ("cuda", "cpu"))
    np.testing.assert_allclose(found, expected, atol=1e-3 * expected.max())  # textures have 8-bit weights


def test_it_interpolates_exactly_between_slices():
    geometry = view(CT, **VIEW | {"size": (1, 331)})  # these rays meet the voxels' centres across x
    found, expected = (project(CT, geometry=geometry, backend=backend) for backend in ("cuda", "cpu"))
    np.testing.assert_allclose(found, expected, atol=1e-5 * expected.max())


def test_a_picture_is_the_same_alone_among_others_and_in_bands(monkeypatch):
    changes = [*POSES[:2], {"tilt": 0.01}, {"pixel_pitch": 1.5}, {"pixel_pitch": 9}, {"roll": 90}]
    geometries = [view(CT, **VIEW | change) for change in changes]
    assert (rows_of(geometries) > 0).tolist() == [True, True, False, True, False, False]
    with Projector(CT, backend="cuda") as projector:
        together = projector.project_many(geometry=geometries)
        monkeypatch.setattr(cuda, "_SAMPLES_PER_MULTIPROCESSOR", 1)
        np.testing.assert_array_equal(together, [projector.project(geometry=one) for one in geometries])
