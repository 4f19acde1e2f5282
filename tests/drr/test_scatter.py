import numpy as np
import pytest

import skiagraph as sg
from skiagraph.drr import project

pytestmark = pytest.mark.emulated


def ratio(backend, water, field, gap, kvp=80, distance=1000, air=(0, 0), **options):
    """Of scatter to primary, over the central 60 mm. `air` is voxels of it before and behind the slab."""
    voxels = np.pad(np.zeros((40, water // 10, 40), np.int16), ((0, 0), air, (0, 0)), constant_values=-1000)
    centre = 195, 10 * air[0] + water / 2 - 5, 195
    view = {"size": (40, 40), "pixel_pitch": field / 40, "source_to_detector": distance, "isocentre": centre}
    view |= {"source_to_axis": distance - gap - water / 2, "kvp": kvp, "quantity": "intensity"}
    middle = (slice(edge := round(20 - 1200 / field), -edge),) * 2
    with sg.drr.Projector(sg.Volume(voxels, 10, hounsfield=True), backend=backend) as projector:
        both, primary = projector.project(scatter=True, **view, **options), projector.project(**view)
    return both[middle].mean() / primary[middle].mean() - 1


@pytest.mark.parametrize(
    ("case", "expected"),
    [((100, 300, 20), 1.44), ((200, 300, 20), 3.39), ((200, 100, 20), 1.19), ((200, 300, 200), 1.52)],
)
def test_scatter_is_as_mc_gpu_finds_it(backend, case, expected):
    assert ratio(backend, *case) == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ((100, 100, 0, 60, 700), 0.973),
        ((250, 300, 50, 100, 1150), 4.1),
        ((200, 400, 30, 120, 1800), 3.45),
        ((150, 200, 300, 140, 1000), 0.331),
        ((50, 300, 100, 70, 600), 0.523),
        ((300, 150, 100, 110, 1200), 1.49),
    ],
)
def test_scatter_is_as_an_analogue_monte_carlo_finds_it_in_other_cones(backend, case, expected):
    """From 20 million photons each, with xraylib's cross sections. Nothing was fitted to them."""
    assert ratio(backend, *case) == pytest.approx(expected, rel=0.15)


def test_the_gap_is_that_of_the_patient_and_not_of_the_volumes_box(backend):
    assert ratio(backend, 100, 300, 20, air=(30, 0)) == pytest.approx(ratio(backend, 100, 300, 20), rel=0.02)


def test_a_grid_has_the_selectivity_of_real_ones(backend):
    """Lead grids at 80 kV pass 3 to 15 times as much primary radiation as scatter."""
    bare, *behind = (ratio(backend, 200, 300, 20, grid_ratio=one) for one in (None, 6, 8, 12))
    assert 3 < bare / behind[0] < bare / behind[1] < bare / behind[2] < 15


def test_scatter_lies_around_what_scatters_it(backend):
    voxels = np.full((8, 4, 8), -1000, np.int16)
    voxels[1, :, 6] = 0  # at the picture's lower right
    view = {"size": (48, 32), "pixel_pitch": 8, "source_to_axis": 1e5, "source_to_detector": 1e5 + 70}
    volume, view = (
        sg.Volume(voxels, 30, hounsfield=True),
        view | {"quantity": "intensity", "backend": backend},
    )
    added = project(volume, scatter=True, **view) - project(volume, **view)
    assert np.unravel_index(added.argmax(), added.shape) == pytest.approx(
        (15.5 + 75 / 8, 23.5 + 75 / 8), abs=1.5
    )


def test_scatter_beyond_the_table_is_refused():
    with pytest.raises(sg.SkiagraphError, match="up to 300 keV"):
        project(np.zeros((2, 2, 2)), values="hu", energy=1000, scatter=True)
