import datetime as dt
from dataclasses import replace

import numpy as np
import pytest

import skiagraph as sg
from oracles.terrain import hours_above, rough_ground
from skiagraph import terrain as api
from skiagraph.terrain import Terrain, export
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.recipes import recipe_for
from skiagraph.terrain.scene import Scene

pytestmark = pytest.mark.emulated


def placed(heights, latitude=46.0, cell_size_m=10):
    return Terrain(heights, cell_size_m, latitude=latitude, longitude=7.0)


@pytest.mark.parametrize("latitude", [0, 46, -34, 60, 80, -80])
def test_sun_hours_on_a_plain_equal_the_length_of_the_day(backend, latitude):
    heights = np.full((6, 9), 700.0)
    heights[2, 3] = np.nan
    hours = api.sun_hours(placed(heights, latitude), "2025-06-21", step_minutes=20, backend=backend)
    # Refraction shows the sun from 0.574 degrees below the horizon.
    np.testing.assert_allclose(hours, hours_above(-0.574, latitude, 23.438) + 0 * heights, atol=1 / 120)


def test_days_add_up_across_a_change_of_the_clocks(backend):
    terrain, options = placed(rough_ground((12, 12))), {"step_minutes": 60, "backend": backend}
    both = api.sun_hours(terrain, dt.date(2025, 3, 29), days=2, time_zone="Europe/Zurich", **options)
    each = [api.sun_hours(terrain, f"2025-03-{day}", time_zone="+01:00", **options) for day in (29, 30)]
    np.testing.assert_allclose(both, sum(each), atol=1e-4)


def test_a_slope_on_the_equator_loses_the_morning(backend):
    eastwards = np.tile(np.arange(9) * 10 * np.tan(np.radians(30)), (9, 1))
    hours = api.sun_hours(placed(eastwards, 0), "2025-03-20", step_minutes=2, backend=backend)
    assert hours[4, 4] == pytest.approx(12 - 30 / 15 + 0.574 / 15, abs=0.03)


@pytest.mark.parametrize("method", ["auto", "scan", "ray", "exact"])
def test_irradiation_follows_the_angle_of_incidence(backend, method):
    """At the pole the sun circles at one elevation, so a gentle slope gains as much as it loses."""
    rows, columns = np.indices((9, 9))
    air_mass = 1 / (np.sin(np.radians(23.477)) + 0.50572 * (23.477 + 6.07995) ** -1.6364)

    def level(heights):
        passing = 0.7 ** ((air_mass * np.exp(-(heights - heights.mean()) / 8435)) ** 0.678)
        return 24 * 1.361 / 1.0163**2 * passing * np.sin(np.radians(23.477))

    def energy(heights, latitude, date):
        terrain = placed(heights - heights.mean(), latitude, (10, 20))
        return api.irradiation(terrain, date, step_minutes=30, part="direct", method=method, backend=backend)

    np.testing.assert_allclose(energy(0.0 * rows, 90, "2025-06-21"), level(rows * 0), rtol=2e-3)
    tilted = energy(2.0 * rows + 4.0 * columns, 90, "2025-06-21")
    np.testing.assert_allclose(
        tilted, level(2 * rows + 4 * columns) / np.sqrt(1 + 0.2**2 + 0.2**2), rtol=2e-3
    )
    # At an equinox, ground that leans south by the latitude is parallel to the equator's.
    south = energy(-10.0 * rows, 45, "2025-03-20")[4, 4]
    assert south == pytest.approx(energy(0.0 * rows, 45, "2025-03-20")[4, 4] * np.sqrt(2), rel=0.01)


def test_thinner_air_lets_more_light_through(backend):
    """At the pole the air mass is the same all day, and at 8435 ln 2 metres it is halved."""
    air_mass = 1 / (np.sin(np.radians(23.477)) + 0.50572 * (23.477 + 6.07995) ** -1.6364)
    low, high = (
        api.irradiation(
            placed(np.full((3, 3), height), 90), "2025-06-21", step_minutes=60, part="direct", backend=backend
        )
        for height in (0, 8435 * np.log(2))
    )
    np.testing.assert_allclose(high / low, 0.7 ** ((air_mass / 2) ** 0.678 - air_mass**0.678), rtol=1e-3)


@pytest.mark.parametrize("true_north", [0, 90, 180, 270, 33])
def test_a_slope_that_faces_the_sun_gains_however_the_grid_is_turned(backend, true_north):
    rows, columns = np.indices((9, 9)) - 4
    northwards = 10 * (columns * np.sin(np.radians(true_north)) - rows * np.cos(np.radians(true_north)))
    south, level = (
        Terrain(z, 10, latitude=45, longitude=0, true_north=true_north) for z in (northwards, 0 * rows)
    )
    energies = [
        api.irradiation(land, "2025-03-20", step_minutes=30, part="direct", backend=backend)
        for land in (south, level)
    ]
    assert energies[0][4, 4] == pytest.approx(energies[1][4, 4] * np.sqrt(2), rel=0.01)
    facing, grazed = (api.relief(south, true_north + turn, 60, backend=backend)[4, 4, 1] for turn in (180, 0))
    assert facing > 1.3 * grazed


def test_sky_view_in_a_cone_is_the_squared_cosine_of_its_slope(backend):
    rows, columns = np.indices((21, 21)) - 10
    view = api.sky_view(
        Terrain(np.hypot(rows, columns) * np.tan(np.radians(35)), 1), above=0.3, backend=backend
    )
    rim = np.arctan((10 * np.tan(np.radians(35)) - 0.3) / 10)
    assert view[10, 10] == pytest.approx(np.cos(rim) ** 2, abs=0.01)


def test_sky_view_on_a_slope_is_half_open(backend):
    view = api.sky_view(Terrain(np.tile(np.arange(9.0), (9, 1)), 1), backend=backend)
    assert view[4, 4] == pytest.approx((1 + np.cos(np.radians(45))) / 2, abs=0.005)
    np.testing.assert_allclose(view[:, -1], 1, atol=1e-4)


@pytest.mark.parametrize("above", [0, 25])
def test_lit_mask_is_where_the_shadow_ends_below_the_chosen_height(backend, above):
    heights = np.zeros((40, 5))
    heights[0], heights[30, 2] = 100, np.nan
    lit = api.lit(Terrain(heights, 4), 0, 45, above=above, backend=backend)
    distance = np.arange(40)[:, None] * 4
    np.testing.assert_equal(lit, ((distance == 0) | (100 - distance <= above)) + 0 * heights)


def test_soft_edges_are_as_wide_as_the_suns_disc(backend):
    heights = np.zeros((5, 1400))
    heights[:, 0] = 100
    soft, hard = (
        api.relief(Terrain(heights, (1000, 1)), 270, 5, soft=soft, backend=backend)[2, 5:, 1]
        for soft in (True, False)
    )
    assert set(hard) == {soft[0], soft[-1]}
    between = 5 + np.flatnonzero((soft != soft[0]) & (soft != soft[-1]))
    whole, none = 100 / np.tan(np.radians([5.267, 4.733]))
    assert whole <= between[0] < between[-1] <= none
    assert len(between) > 0.75 * (none - whole)


def test_a_year_in_small_steps_does_not_drift_in_float32():
    terrain, params = placed(np.zeros((1, 1)), 0), TerrainParams(layer="sun_hours", method="scan")
    weights = recipe_for(Scene(terrain), params, (0, 0)).weights
    assert np.cumsum(weights, dtype=np.float32)[-1] == weights.sum()
    # The sun is up for half the time on the equator, and refraction adds 4.8 minutes a day.
    assert weights.sum() == pytest.approx(365 * (12 + 4.8 / 60), abs=1)


def test_a_picture_drawn_in_bands_has_no_seams(backend, monkeypatch):
    terrain = Terrain(rough_ground((50, 31)), (7.3, 11.1))
    whole = api.relief(terrain, 200, 20, backend=backend)
    monkeypatch.setattr(export, "_BAND_PIXELS", 31 * 7)
    assert np.abs(api.relief(terrain, 200, 20, backend=backend).astype(int) - whole).max() <= 1


def test_a_new_layer_is_its_record_alone(monkeypatch):
    monkeypatch.setitem(LAYERS, "lit", replace(LAYERS["lit"], title="Sunny"))
    monkeypatch.delattr(sg.terrain, "lit")
    assert sg.terrain.lit(sg.Terrain([[0, 0, 15]], 10), azimuth=90, elevation=45).tolist() == [[1, 0, 1]]
