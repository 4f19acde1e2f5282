import numpy as np
import pytest

import skiagraph as sg

VOXELS = np.zeros((2, 3, 4))
SHIFTED = np.eye(4) + np.outer([5, 6, 7, 0], [0, 0, 0, 1])


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("head.nrrd", {}, "load_volume opens a file"),
        (sg.Volume(VOXELS), {}, "not a Volume"),
        ([[[1], [1, 2]]], {}, "same length"),
        (np.ma.masked_equal(VOXELS, 0), {}, "filled"),
        (VOXELS, {"spacing": "abc"}, "positive numbers"),
        (VOXELS, {"affine": "abc"}, "4 x 4"),
        (VOXELS, {"affine": SHIFTED.T}, "transposed"),
    ],
)
def test_a_slip_is_named(data, options, cause):
    with pytest.raises(sg.SkiagraphError, match=cause):
        sg.Volume(data, **options)


def test_one_spacing_serves_all_axes_and_cannot_be_changed():
    volume = sg.Volume(VOXELS, 2)
    assert volume.spacing == (2, 2, 2)
    with pytest.raises(AttributeError):
        volume.spacing = (9, 9, 9)
