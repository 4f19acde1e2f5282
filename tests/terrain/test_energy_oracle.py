"""The oracle for irradiation, against pvlib's own totals and closed forms."""

import numpy as np
import pytest

from oracles import energy

PLANES = {"tilt": [0, 30, 30, 45], "azimuth": [180, 180, 90, 0]}


@pytest.mark.parametrize(
    ("tmy3", "place", "expected"),
    [
        (energy.GREENSBORO, (36.1, -79.95), [1565, 1776, 1463, 851]),
        (energy.SAND_POINT, (55.317, -160.517), [829, 1016, 789, 447]),
    ],
)
def test_open_planes_get_what_pvlib_gives_them(tmy3, place, expected):
    parts = energy.irradiation(np.zeros((3, 3)), 1, *place, [(1, 1)] * 4, tmy3, **PLANES)
    assert sum(parts).sum(axis=1) == pytest.approx(expected, rel=0.01)


def test_a_wall_stands_at_the_angle_of_its_height_over_its_distance():
    heights = np.zeros((21, 21))
    heights[:, 15:] = 11
    east = abs(energy.AZIMUTHS - 90) < 60
    expected = np.degrees(np.arctan(np.sin(np.radians(energy.AZIMUTHS[east]))))
    assert energy.horizon(heights, 2, (10, 10), height_m=1)[east] == pytest.approx(expected)


def test_an_even_horizon_leaves_the_square_of_its_cosine():
    assert energy.share_in_sight(np.full(1440, 30), 0, 180, 90, 360) == pytest.approx(0.75, abs=1e-4)


def test_a_wall_to_the_south_takes_the_winters_direct_light_and_none_of_the_reflected():
    heights = np.zeros((9, 61))
    heights[6:] = 2  # 45 degrees high from the first cell; the second is on top of it
    direct, diffuse, reflected = energy.irradiation(
        heights, 1, 36.1, -79.95, [(4, 30), (7, 30)], energy.GREENSBORO, tilt=10
    )
    assert direct[0, 11] == 0 < direct[1, 11]
    assert direct[0, 5] == pytest.approx(direct[1, 5])
    assert (diffuse[0] < diffuse[1]).all()
    assert reflected[0] == pytest.approx(reflected[1])
