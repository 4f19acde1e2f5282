import numpy as np
import pytest
import rasterio

from skiagraph.core.errors import SkiagraphError
from skiagraph.terrain import Terrain, load_terrain, shadow_height
from skiagraph.terrain.formats.data_array import as_data_array
from skiagraph.terrain.model import map_matrix

xr = pytest.importorskip("xarray")


def labelled(values, crs="EPSG:32611", **attributes):
    """As rioxarray opens a north-up GeoTIFF."""
    mapping = {"crs_wkt": rasterio.CRS.from_string(crs).to_wkt(), "GeoTransform": "500000 10 0 4000000 0 -10"}
    y, x = (10 * np.arange(count) + 5 for count in values.shape)
    coords = {"band": [1], "y": 4e6 - y, "x": 5e5 + x, "spatial_ref": ((), 0, mapping)}
    return xr.DataArray(values[None], coords, ("band", "y", "x"), attrs=attributes)


@pytest.mark.parametrize(
    "arranged",
    [
        lambda array: array,
        lambda array: array.sortby("y"),
        lambda array: array[0, :, ::-1],
        lambda array: array.sortby("y").transpose("x", "band", "y"),
        lambda array: array.rename(x="easting", y="northing"),
    ],
)
def test_it_is_the_terrain_that_its_file_is(geotiff, hills, arranged):
    stored = hills.astype(np.int16)
    stored[3, 4] = 700
    terrain = Terrain(arranged(labelled(stored, _FillValue=700)))
    from_file = load_terrain(geotiff(stored, nodata=700))
    np.testing.assert_array_equal(terrain.heights, from_file.heights)
    for name in ("cell_size_m", "latitude", "longitude", "true_north"):
        assert getattr(terrain, name) == pytest.approx(getattr(from_file, name))


def test_with_ascending_y_a_southern_sun_casts_its_shadow_northwards():
    array = xr.DataArray(np.zeros((20, 5)), {"y": 10.0 * np.arange(20), "x": 10.0 * np.arange(5)}, ("y", "x"))
    array.loc[{"y": 50}] = 25
    shadow = shadow_height(Terrain(array, 10), 180, 45, backend="cpu")
    np.testing.assert_allclose(shadow[11:16, 2], [0, 5, 15, 0, 0], atol=1e-4)
    assert array.sum() == 125


def test_a_slice_has_its_own_place_and_step(hills):
    terrain = Terrain(labelled(hills)[0, 4::2, 9:10])
    assert terrain.cell_size_m == (20, 10)
    assert terrain.georeference.transform == (10, 0, 500090, 0, -20, 4e6 - 35)


def test_latitude_and_longitude_are_degrees(geotiff, hills):
    steps = np.arange(33) / 8
    terrain = Terrain(xr.DataArray(hills[::-1], {"lat": 63 + steps, "lon": 10 + steps}, ("lat", "lon")))
    from_file = load_terrain(
        geotiff(hills, transform=(1 / 8, 0, 10 - 1 / 16, 0, -1 / 8, 67 + 1 / 16), crs="EPSG:4326")
    )
    assert (terrain.latitude, terrain.longitude) == pytest.approx((65, 12))
    np.testing.assert_allclose(terrain.row_cell_size_m, from_file.row_cell_size_m)


def test_packing_units_body_and_undeclared_voids(hills):
    stored = hills.copy()
    stored[0, :9] = -32768
    terrain = Terrain(labelled(stored, "IAU_2015:30135", scale_factor=0.5, add_offset=3, units="ft"))
    np.testing.assert_allclose(
        terrain.heights, np.where(stored < 0, np.nan, (hills / 2 + 3) * 0.3048), rtol=1e-6
    )
    assert terrain.radius_km == 1737.4


def test_what_is_given_wins_and_without_coordinates_it_is_a_plain_array(hills):
    terrain = Terrain(labelled(hills), 3, latitude=10)
    assert (terrain.cell_size_m, terrain.latitude, terrain.longitude) == (
        (3, 3),
        10,
        pytest.approx(-117, abs=0.01),
    )
    np.testing.assert_array_equal(Terrain(xr.DataArray(hills), 3).heights, hills)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda array: array.isel(x=[0, 1, 5]), "x is not evenly spaced"),
        (lambda array: array.isel(band=[0, 0]), "Select one plane"),
        (lambda array: xr.DataArray(array.values[0]), "cell size"),
        (lambda array: array.drop_vars("spatial_ref").assign_attrs(grid_mapping="crs"), "decode_coords"),
        (lambda array: array.assign_coords(spatial_ref=((), 0, {"GeoTransform": "0 7 7 0 7 7"})), "size of"),
        (lambda array: array.assign_coords(spatial_ref=((), 0, {"crs_wkt": "nowhere"})), "coordinate system"),
    ],
)
def test_what_is_no_grid_is_refused(hills, spoil, cause):
    with pytest.raises(SkiagraphError, match=cause):
        Terrain(spoil(labelled(hills)))


@pytest.mark.parametrize(
    ("transform", "crs"),
    [
        ((10, 0, 5e5, 0, -10, 4e6), "EPSG:32611"),
        ((-10, 0, 5e5, 0, 20, 4e6), "EPSG:2263"),
        ((0.01, 0, 10, 0, -0.01, 60), "EPSG:4326"),
        ((8, 6, 5e5, 6, -8, 4e6), "EPSG:32611"),
        ((0, 10, 5e5, 10, 0, 4e6), None),
    ],
)
def test_a_layer_comes_back_as_the_same_terrain(geotiff, hills, transform, crs):
    terrain = load_terrain(geotiff(hills[:20], transform=transform, crs=crs))
    array = as_data_array(terrain.heights, terrain, "height", {"units": "m"})
    assert (array.name, array.dims, array.encoding["grid_mapping"]) == ("height", ("y", "x"), "spatial_ref")
    again = Terrain(array)
    np.testing.assert_array_equal(again.heights, terrain.heights)
    np.testing.assert_allclose(map_matrix(again), map_matrix(terrain), atol=1e-6)
    for name in ("cell_size_m", "latitude", "longitude", "true_north"):
        assert getattr(again, name) == pytest.approx(getattr(terrain, name))
    np.testing.assert_allclose(
        map_matrix(Terrain(array[3:, 4::2])) @ (1, 2, 1), map_matrix(terrain) @ (6, 5, 1), atol=1e-6
    )


def test_coordinates_are_the_cells_centres(geotiff, hills):
    terrain = load_terrain(geotiff(hills))
    array = as_data_array(terrain.heights, terrain, "height", {})
    assert array.sel(x=500045, y=4e6 - 25) == hills[2, 4]
    plain = Terrain(hills, (2, 3))
    assert Terrain(as_data_array(hills, plain, "height", {})).cell_size_m == (2, 3)


@pytest.mark.parametrize(
    "arranged",
    [
        lambda array: array,
        lambda array: array[0, ::-1, ::-1],
        lambda array: array.sortby("y").transpose("x", "band", "y").rename(x="easting"),
        lambda array: xr.DataArray(array.values[0]),
    ],
)
def test_a_layer_lies_as_the_array_that_the_terrain_came_from(hills, arranged):
    like = arranged(labelled(hills[:20]))
    terrain = Terrain(like, 10)
    xr.testing.assert_identical(as_data_array(terrain.heights, terrain, None, {}, like), like)
    months = as_data_array(terrain.heights * np.arange(1, 13)[:, None, None], terrain, "energy", {}, like)
    assert months.dims == ("month", *like.dims)
    xr.testing.assert_equal(months.sel(month=3, drop=True), 3 * like)
    picture = as_data_array(terrain.heights[..., None] + np.arange(4), terrain, "relief", {}, like)
    assert picture.dims == (*(dim for dim in like.dims if dim != "band"), "band")
    np.testing.assert_array_equal(picture.sel(band=2), like.squeeze() + 1)


def test_a_layer_or_an_array_of_another_shape_is_refused(hills):
    terrain = Terrain(labelled(hills))
    for values, like in ((hills[1:], None), (hills, labelled(hills[1:]))):
        with pytest.raises(SkiagraphError, match="a terrain of"):
            as_data_array(values, terrain, "height", {}, like)
