from typing import get_args

import numpy as np
import pytest
from scipy import ndimage

from skiagraph.drr import view
from skiagraph.xray.cpu.projection import PAD
from skiagraph.xray.cpu.tracing import trace
from skiagraph.xray.rays import Method, Rays, Views

NEAR = {"source_to_axis": 6.3, "source_to_detector": 13.1, "pixel_pitch": 0.3}
POSES = [
    {"angle": 3},
    {"angle": 130, "beam": "parallel"},
    {"angle": 200, **NEAR},
    {"angle": 45, "tilt": 20},
    {"angle": 200, "tilt": 62, "roll": 20},
    {"tilt": 25, "roll": 9, **NEAR},
]


def traced(densities, geometries, method, projection="xray", knee=None):
    rays = Rays.of(Views.of(geometries), np.eye(4), densities.shape)
    sums = np.full((1 if knee is None else 2, len(rays), rays.rows, rays.columns), np.nan, np.float32)
    crop = np.array([(0, 0, 0), densities.shape[::-1]], float)
    trace(sums, np.pad(densities, PAD), rays, crop, method, projection, None, knee)
    return sums


def lying_along_x(densities, **pose):
    """The kernels take x to run from head to feet, where `view` takes z."""
    geometry = view(densities.T, **pose)
    vectors = "source", "detector_centre", "u_increasing_column", "v_increasing_row"
    return geometry.replace(**{name: getattr(geometry, name)[::-1] for name in vectors})


@pytest.mark.parametrize("method", get_args(Method))
def test_a_knee_adds_the_picture_of_what_voxels_exceed_it_by(method):
    densities = np.random.default_rng(0).uniform(-0.5, 2, (20, 23, 26)).astype(np.float32)
    views = [lying_along_x(densities, **{"size": (53, 70), "source_to_axis": 90, **pose}) for pose in POSES]
    whole, excess = traced(densities, views, method, knee=1.1)
    assert (excess.max(axis=(1, 2)) > 1).all()
    np.testing.assert_allclose(whole, traced(densities, views, method)[0], atol=1e-5)
    np.testing.assert_allclose(excess, traced(np.maximum(densities - 1.1, 0), views, method)[0], atol=1e-5)


@pytest.mark.parametrize("pose", POSES, ids=str)
def test_joseph_samples_each_plane_between_the_source_and_the_detector(pose):
    densities = np.random.default_rng(0).random((24, 24, 24), np.float32)
    geometry = lying_along_x(densities, **{"size": (37, 70), "source_to_axis": 90, **pose})
    rays = Rays.of(Views.of([geometry]), np.eye(4), densities.shape)
    found, planes = traced(densities, [geometry], "joseph")[0, 0], np.arange(24)
    for (row, column), value in np.ndenumerate(found):
        origin, heading, _ = (column, row, 1) @ rays.matrices[0]
        axis = abs(heading).argmax()
        places = origin + np.outer((planes + 0.5 - origin[axis]) / heading[axis], heading)
        samples = ndimage.map_coordinates(densities, places.T[::-1] - 0.5, order=1, mode="grid-constant")
        low, high = np.sort(origin[axis] + rays.ends[0] * heading[axis])
        shares = (high - planes).clip(0, 1) - (low - planes).clip(0, 1)
        assert value == pytest.approx(samples @ shares * np.linalg.norm(heading / heading[axis]), abs=1e-4)
