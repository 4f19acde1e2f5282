from itertools import pairwise

import numpy as np
import pytest
from scipy.ndimage import label, map_coordinates

import skiagraph as sg
from oracles.terrain import marched, rough_ground
from skiagraph.terrain import Terrain, shadow_height
from skiagraph.terrain.backends import ground_on
from skiagraph.terrain.sunlight.rays import LANE, course
from skiagraph.terrain.sunlight.surface import Surface
from skiagraph.terrain.sunlight.sweep import LitSum, Sun

pytestmark = pytest.mark.emulated

AZIMUTHS = [0, 7, 33, 45, 58, 90, 117, 160, 180, 200.5, 225, 252, 270, 289, 315, 344]


@pytest.fixture(params=["scan", "ray", "exact"])
def method(request):
    return request.param


@pytest.fixture
def cast(backend, method):
    def cast(heights, cell_size_m, azimuth, elevation, **options):
        terrain = Terrain(heights, cell_size_m)
        return shadow_height(terrain, azimuth, elevation, method=method, backend=backend, **options)

    return cast


def tan(degrees):
    return np.tan(np.radians(degrees))


@pytest.mark.parametrize(("width", "row", "column"), [(5, 5, 1), (20 / 3, 20, 3), (20 / 13, 20, 13)])
def test_a_mast_in_the_maps_corner_shades_the_cell_that_lies_exactly_behind_it(cast, width, row, column):
    heights = np.zeros((24, 16))
    heights[0, 0] = 100
    assert cast(heights, (1, width), 315, 45)[row, column] == pytest.approx(100 - row * 2**0.5, abs=0.01)


@pytest.mark.parametrize("along_a_row", [True, False])
def test_wall_casts_a_shadow_of_height_over_tan_elevation(cast, method, along_a_row):
    heights = np.zeros((61, 241))
    heights[30] = 100
    for azimuth in (0, 10, 27, 45, 63, 75, 105, 135, 161, 180, 199, 225, 250, 297, 315, 340):
        if along_a_row:
            shadow = cast(heights, (10, 7), azimuth, 20)[:, 120]
        else:
            shadow = cast(heights.T, (7, 10), 270 - azimuth, 20)[120]
        distance = (np.arange(61) - 30) * 10 / np.cos(np.radians(azimuth))
        expected = np.where(distance > 0, np.maximum(100 - distance * tan(20), 0), 0)
        assert ((shadow > 1e-3) == (expected > 1e-3)).all(), azimuth
        # Where a cell's own steps end on the wall, one of its two lines has not crossed it yet.
        assert (np.abs(shadow - expected) > 1e-3).sum() <= (method != "exact"), azimuth


@pytest.mark.parametrize("azimuth", [179.5, 179.9, 179.95, 180])
def test_a_sun_almost_on_an_axis_keeps_the_shadow(cast, azimuth):
    heights = np.zeros((64, 64))
    heights[60] = 100
    shadow = cast(heights, 10, azimuth, 20)
    assert shadow[50, 32] == pytest.approx(63.60, abs=0.005)
    assert ((shadow > 0).sum(axis=0)[:-1] == 27).all()


@pytest.mark.parametrize("rows", [1, 3])
def test_thin_map(cast, rows):
    heights = np.zeros((rows, 40))
    heights[:, 30] = 100
    shadow = cast(heights, 30, 90, 10)
    assert (np.flatnonzero(shadow[-1]) == np.arange(12, 30)).all()
    np.testing.assert_allclose(shadow[:, [12, 29]], [[4.78, 94.71]] * rows, atol=0.005)
    assert not cast(heights, 30, 33, 10)[0].any()
    assert cast([[5.0]], 1, 33, 10) == 0


def test_plane_shades_itself_only_when_it_faces_away(cast):
    rows, columns = np.indices((70, 150))
    for east, north in (1, 0), (-0.4, 0.7), (0.3, -0.6):
        heights = 10 * (east * columns - north * rows)
        for azimuth in AZIMUTHS:
            rise = east * np.sin(np.radians(azimuth)) + north * np.cos(np.radians(azimuth))
            grazing = np.degrees(np.arctan(rise))
            assert not cast(heights, 10, azimuth, max(grazing, 0) + 0.2).any()
            if grazing > 1:
                assert (cast(heights, 10, azimuth, grazing - 0.2)[1:-1, 1:-1] > 1e-3).all()


def test_one_cell_mast_casts_an_unbroken_shadow(cast):
    heights = np.zeros((141, 141))
    heights[70, 70] = 100
    for azimuth in AZIMUTHS:
        shadowed = cast(heights, 1, azimuth, 45) > 1e-3
        pieces, _ = label(shadowed, np.ones((3, 3)))
        # A ray that passes half a cell aside still meets half of the mast.
        distance = np.arange(2, 45)
        rows = np.rint(70 + distance * np.cos(np.radians(azimuth))).astype(int)
        columns = np.rint(70 - distance * np.sin(np.radians(azimuth))).astype(int)
        along = pieces[rows, columns][distance < 25]
        assert along[0] > 0
        assert (along == along[0]).all()
        assert np.hypot(*(np.argwhere(pieces == along[0]) - 70).T).max() >= 45


def test_nothing_jumps_where_the_sweep_changes_direction(cast):
    heights = rough_ground((90, 140))
    for azimuth in range(0, 360, 45):
        before, at, after = (cast(heights, 10, azimuth + nudge, 12) for nudge in (-1e-4, 0, 1e-4))
        for other in (before, after):
            assert np.abs(other - at)[1:-1, 1:-1].max() < 0.02


def test_azimuths_wrap(cast):
    heights = rough_ground((40, 50))
    for a, b in (0, 360), (-90, 270), (20, 740):
        assert (cast(heights, 10, a, 12) == cast(heights, 10, b, 12)).all()


@pytest.mark.parametrize("azimuth", [20, 75, 135, 250])
def test_exact_method_follows_the_definition(backend, azimuth):
    heights, cell_size_m = rough_ground((30, 70)), (12, 9)
    shadow = shadow_height(Terrain(heights, cell_size_m), azimuth, 15, method="exact", backend=backend)
    excess = shadow - marched(heights, cell_size_m, azimuth, 15)
    assert -1e-3 < excess.min() <= excess.max() < 0.01


@pytest.mark.parametrize(("azimuth", "elevation"), [(12, 0.3), (163, 4), (199, 0.05)])
def test_a_ray_that_grazes_many_stones_finds_the_highest(backend, azimuth, elevation):
    heights = np.random.default_rng(0).random((150, 24)).astype(np.float32)
    heights[140, 3::7] = 9
    shadow = shadow_height(Terrain(heights, 1), azimuth, elevation, backend=backend)
    excess = shadow - marched(heights, (1, 1), azimuth, elevation)
    assert -1e-5 < excess.min() <= excess.max() < 0.01


def test_a_mast_shades_cells_thousands_of_steps_away(backend):
    heights = np.zeros((2, 3000))
    heights[:, 0] = 100
    expected = np.maximum(100 - np.arange(3000) * tan(2), 0)
    shadow = shadow_height(Terrain(heights, 1), 270, 2, backend=backend)
    np.testing.assert_allclose(shadow[1, 1:], expected[1:], atol=1e-3)


def along_its_own_ray(heights, surface, sky, row, column):
    """One cell's shadow, from samples on every grid line that its course meets and closely between."""
    south, east, tangent = surface.own_sun(sky, row, column)
    by_rows, sense, _, drift, curl, length, stretch = course(south, east, surface.rows[row], True)
    steps = np.arange(max(heights.shape) + 1)
    k = np.arange(64 * steps[-1]) / 64
    aside = steps * (drift + steps * curl) / LANE
    for n, (start, end) in enumerate(pairwise(aside)):
        k = np.append(k, n + (np.arange(np.ceil(min(start, end)), max(start, end)) - start) / (end - start))

    def over(k):
        down, across = (sense * k, np.interp(k, steps, aside))[:: 1 if by_rows else -1]
        ground = map_coordinates(heights, np.round([row + down, column + across], 9), float, 1, cval=np.nan)
        metres = k * (length + k * stretch)
        return ground - metres * (tangent + metres * surface.fall_per_m2) - heights[row, column]

    crest = k[np.nanargmax(over(k))]
    return np.nanmax(over(np.maximum(crest + np.arange(-64, 65) / 64**2, 0)))


@pytest.mark.parametrize(("cell_m", "azimuth"), [(30, 45), (30, 200), (900, 88), (900, 132), (900, 351)])
def test_rays_that_stray_from_one_another_are_each_right(backend, cell_m, azimuth):
    heights = rough_ground((110, 120)).astype(np.float32) * cell_m / 30
    heights[[0, -1], ::20] = heights[::20, [0, -1]] = 60 * cell_m  # masts, which a ray may stray into
    latitudes = np.radians(80) - (np.arange(110) - 54.5) * cell_m / 6371e3
    widths = cell_m * np.cos(latitudes) / np.cos(np.radians(80))
    surface = Surface(heights.shape, np.column_stack([np.full(110, cell_m), widths]), 6371e3)
    sun, cells = Sun(azimuth, 2), np.random.default_rng(0).integers(1, 109, (150, 2))
    with ground_on(backend, heights, surface) as ground:
        ground.cast(sun, "exact", seen="unrefracted")
        shadow = ground.read().copy()
        ground.fill(1)
        ground.cast(sun, "exact", LitSum(2, above=cell_m), "unrefracted")
        np.testing.assert_array_equal(ground.read(), np.where(shadow <= cell_m + 1e-3, 3, 1))
    expected = [along_its_own_ray(heights, surface, surface.sky(sun, "unrefracted"), *at) for at in cells]
    np.testing.assert_allclose(shadow[tuple(cells.T)], expected, atol=1e-4 * cell_m)


def test_long_shadows_cross_every_tile_and_band(backend):
    heights = rough_ground((530, 610))
    heights[200:230, 300:340] = np.nan
    terrain = Terrain(heights, 10)
    for azimuth in (17, 45, 100, 238):
        scan, ray = (shadow_height(terrain, azimuth, 3, method=m, backend=backend) for m in ("scan", "ray"))
        exact = shadow_height(terrain, azimuth, 3, method="exact", backend="cpu")
        assert (np.isnan(scan) == np.isnan(heights)).all()
        assert np.mean((scan > 1e-3) != (exact > 1e-3)) < 0.003
        assert np.nanmean(np.abs(scan - exact)) < 0.005 * np.nanmean(exact)
        np.testing.assert_allclose(ray, scan, atol=1e-3)
        np.testing.assert_allclose(shadow_height(terrain, azimuth, 3, backend=backend), exact, atol=1e-3)
        on_cpu = shadow_height(terrain, azimuth, 3, method="scan", backend="cpu")
        np.testing.assert_allclose(on_cpu, scan, atol=1e-3)


@pytest.mark.cuda
@pytest.mark.parametrize("shape", [(1, 1), (33, 111), (96, 128), (112, 193), (2100, 70)])
@pytest.mark.parametrize("curvature", [False, True])
def test_tiles_that_end_anywhere_agree_with_the_cpu(shape, method, curvature):
    heights = rough_ground(shape)
    heights[20:30, 30:40] = np.nan
    for azimuth in AZIMUTHS:
        on_gpu, on_cpu = (
            shadow_height(Terrain(heights, 10), azimuth, 1, method=method, curvature=curvature, backend=b)
            for b in ("cuda", "cpu")
        )
        np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-3)


def test_no_data_casts_nothing_and_light_passes_over_it(cast):
    heights = np.zeros((50, 50))
    heights[10], heights[13:16], heights[:, 20] = 100, np.nan, np.nan
    expected = np.where(np.arange(50) > 10, np.maximum(100 - (np.arange(50) - 10) * 10 * tan(30), 0), 0)
    np.testing.assert_allclose(cast(heights, 10, 0, 30), expected[:, None] + 0 * heights, atol=1e-3)
    assert np.isnan(cast(np.full((5, 5), np.nan), 1, 20, 20)).all()


def test_below_the_horizon_all_is_shadow_and_at_the_zenith_nothing(cast):
    heights = rough_ground((20, 20))
    heights[3, 4] = np.nan
    np.testing.assert_equal(cast(heights, 1, 20, -0.1), np.inf + heights)
    np.testing.assert_equal(cast(heights, 1, 20, 90), 0 * heights)


def test_curvature_shadows_the_far_side_of_a_level_sea(cast):
    shadow = cast(np.zeros((3, 1001)), 100, 270, 0, curvature=True)[1]
    beyond = np.maximum(np.arange(1001) - 500, 0) * 100.0
    np.testing.assert_allclose(shadow, 0.87 * beyond**2 / (2 * 6371e3), atol=1e-3)
    on_the_moon = cast(np.zeros((3, 1001)), 100, 270, 0, curvature=True, refraction=0, radius_km=1737)[1]
    np.testing.assert_allclose(on_the_moon, beyond**2 / (2 * 1737e3), atol=1e-3)


@pytest.mark.parametrize(("name", "limit"), [("sierra_albers_30m", 0.003), ("gothenburg_dsm_1m", 0.01)])
def test_real_terrain_against_a_float64_march(data, backend, method, name, limit):
    terrain = sg.load_terrain(data / "terrain" / f"{name}.tif")
    known = np.load(data / "terrain" / "shadows" / f"{name}.npz")
    for azimuth, elevation, expected in zip(
        known["azimuth_deg"], known["elevation_deg"], known["shadow_height"], strict=True
    ):
        shadow = shadow_height(terrain, azimuth, elevation, method=method, curvature=False, backend=backend)
        assert np.mean((shadow > 1e-3) != (expected > 1e-3)) <= (0.0005 if method == "exact" else limit)
        if method == "exact":
            np.testing.assert_allclose(shadow, expected, atol=2e-3)


@pytest.mark.filterwarnings("ignore::skiagraph.SkiagraphWarning")
def test_real_terrain_with_voids(data, backend, method):
    alps = sg.load_terrain(data / "terrain" / "alps_voids_degrees.tif")
    for sun in (218.43, 57.54), (125.31, 41.08):
        shadow = shadow_height(alps, *sun, method=method, backend=backend)
        assert np.isnan(shadow).sum() == 873
        assert 0 == np.nanmin(shadow) < np.nanmax(shadow) < 2016
    gully = sg.load_terrain(data / "terrain" / "west_bijou_gully.asc")
    highest = np.nanmax(shadow_height(gully, 117, 15, method=method, backend=backend))
    assert highest == pytest.approx(1.08, abs=0.005)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"azimuth": 10}, "azimuth and elevation"),
        ({"azimuth": 10, "elevation": 91}, "elevation"),
        ({"azimuth": float("nan"), "elevation": 9}, "azimuth"),
        ({"azimuth": 10, "elevation": 9, "time": "2025-01-01T12:00Z"}, "or else"),
        ({"azimuth": 10, "elevation": 9, "method": "fast"}, "method"),
        ({"time": "2025-01-01"}, "ISO 8601"),
        ({"time": "2025-01-01T12:00", "time_zone": "Europe"}, "no time zone"),
        ({"azimuth": 10, "elevation": 9, "time_zone": "UTC"}, "time zone means nothing"),
        ({"time": "noon"}, "ISO 8601"),
        ({"time": "0001-01-01T00:00+05:00"}, "1600"),
        ({"time": "9999-12-31T23:59-05:00"}, "2400"),
        ({"time": "2025-01-01T12:00Z"}, "latitude and longitude"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(sg.SkiagraphError, match=cause):
        shadow_height(Terrain(np.zeros((3, 3)), 1), **arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"latitude": -105.2, "longitude": 39.7}, "latitude cannot be -105.2"),
        ({"latitude": 3, "longitude": float("nan")}, "longitude cannot be nan"),
        ({"true_north": float("nan")}, "true_north"),
        ({"metres_per_unit": 0}, "metres_per_unit"),
        ({"cell_size_m": "a"}, "cell size"),
        ({"heights": [[1, 2], [3]]}, "differ in length"),
    ],
)
def test_a_terrain_that_cannot_be_says_why(arguments, cause):
    with pytest.raises(sg.SkiagraphError, match=cause):
        Terrain(**{"heights": np.zeros((3, 3)), "cell_size_m": 1} | arguments)


def test_an_option_without_effect_gets_a_note():
    with pytest.warns(sg.SkiagraphWarning, match="radius_km has no effect"):
        shadow_height(Terrain(np.zeros((3, 3)), 1), 10, 10, radius_km=1737, curvature=False)


def test_the_suns_position_needs_a_place():
    noon = "2025-01-01T12:00Z"
    assert sg.terrain.sun_position(noon, "39", "3") == sg.terrain.sun_position(noon, 39, 3)
    with pytest.raises(sg.SkiagraphError, match="needs a latitude"):
        sg.terrain.sun_position(noon, None, None)
