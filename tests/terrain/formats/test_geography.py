import numpy as np
import pytest

from skiagraph.core.errors import ParameterError
from skiagraph.terrain import Terrain, load_terrain


# The sizes are pyproj's geodesics across the middle cell of the first and the last row.
@pytest.mark.parametrize(
    ("crs", "west", "north", "step", "sizes"),
    [
        ("EPSG:4326", 10, 67.5, 0.125, [[13941.0, 5354.3], [13933.6, 6239.1]]),
        ("EPSG:3857", 1e6, 9.9e6, 16000, [[6504.7, 6511.9], [6994.1, 7003.1]]),
        ("EPSG:6933", 0, 5.5e6, 20000, [[26123.3, 15312.1], [23101.0, 17315.3]]),
    ],
)
@pytest.mark.parametrize("south_up", [False, True])
def test_each_row_has_its_own_cell_size(geotiff, hills, crs, west, north, step, sizes, south_up):
    down = (0, step, north - 33 * step) if south_up else (0, -step, north)
    path = geotiff(hills, transform=(step, 0, west, *down), crs=crs)
    np.testing.assert_allclose(load_terrain(path).row_cell_size_m[[0, -1]], sizes, atol=0.1)
    assert load_terrain(path, cell_size=5).has_one_cell_size


def test_a_utm_grid_keeps_its_nominal_cells(geotiff, hills):
    terrain = load_terrain(geotiff(hills))
    assert (terrain.cell_size_m, terrain.has_one_cell_size) == ((10, 10), True)
    assert (terrain.radius_km, terrain.on_earth) == (6371, True)


def test_a_row_on_the_pole_has_a_width(geotiff, hills):
    terrain = load_terrain(geotiff(hills, transform=(0.1, 0, 0, 0, -0.1, 90.05), crs="EPSG:4326"))
    assert 1 < terrain.row_cell_size_m[0, 1] < terrain.row_cell_size_m[1, 1]


@pytest.mark.parametrize(
    ("crs", "radius_km", "latitude"),
    [
        ("IAU_2015:30135", 1737.4, -90),
        ("+proj=eqc +R=1737400", 1737.4, 0),
        ("+proj=stere +lat_0=90 +a=3396190 +b=3376200", 3389.53, 90),
        ("+proj=sinu +R=6051800", 6051.8, 0),
    ],
)
def test_another_body_gives_its_radius_and_its_own_latitude(geotiff, hills, crs, radius_km, latitude):
    terrain = load_terrain(geotiff(hills, transform=(10, 0, -165, 0, -10, 165), crs=crs))
    assert (terrain.radius_km, terrain.latitude) == pytest.approx((radius_km, latitude), abs=0.01)
    assert not terrain.on_earth


@pytest.mark.parametrize("sizes", [5, np.ones((32, 2)), np.zeros((33, 2)), "wide"])
def test_cell_sizes_must_fit_the_rows(hills, sizes):
    with pytest.raises(ParameterError, match="33 pairs"):
        Terrain(hills, 5, row_cell_size_m=sizes)


def test_a_projection_that_shears_the_cells_is_refused(geotiff, hills, refusal):
    # At 36° N, 80° W a sinusoidal map's meridian leans by atan(longitude sin(latitude)).
    path = geotiff(hills, transform=(10, 0, -7213000, 0, -10, 3985700), crs="ESRI:54008")
    assert "by 39.4°" in refusal(path) and "UTM" in refusal(path)
    assert load_terrain(path, cell_size=10).cell_size_m == (10, 10)
    on_its_meridian = geotiff(hills, transform=(10, 0, 0, 0, -10, 3985700), crs="ESRI:54008")
    assert load_terrain(on_its_meridian).cell_size_m == (10, 10)
