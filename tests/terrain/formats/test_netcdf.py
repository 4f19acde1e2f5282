"""NetCDF files as xarray writes them, with no CF attributes on their axes."""

import h5py
import numpy as np
import pytest
import xarray as xr

from skiagraph.terrain import Terrain, load_terrain
from skiagraph.terrain.grid.geography import epsg

STEPS = np.arange(33.0)


def classic(array, path):
    array.to_netcdf(path, engine="scipy")
    return path


def hdf5(array, path):
    with h5py.File(path, "w") as file:
        file["z"] = array.values
        for name, one in array.coords.items():
            file[name] = one.values
            file[name].attrs.update({key: np.bytes_(text) for key, text in one.attrs.items()})
            if not one.ndim:
                file["z"].attrs["coordinates"] = np.bytes_(name)
        for axis, name in enumerate(array.dims):
            label = name if name in file else "This is a netCDF dimension but not a netCDF variable."
            file.require_dataset(name, array.sizes[name], float).make_scale(label)
            file["z"].dims[axis].attach_scale(file[name])
    return path


def plain(hills):
    return xr.DataArray(hills, {"y": 4e6 - 10 * STEPS, "x": 5e5 + 20 * STEPS}, name="z")


@pytest.mark.parametrize("write", [classic, hdf5])
@pytest.mark.parametrize(
    "changed",
    [
        lambda z: z,
        lambda z: z.rename(y="northing", x="easting"),
        lambda z: z.assign_coords(spatial_ref=((), 0, {"crs_wkt": epsg(32611)})),
        lambda z: z.assign_coords(y=320 - 10 * STEPS, x=10 * STEPS),
        lambda z: z.assign_coords(y=46 - STEPS / 2, x=8 + STEPS / 2).rename(y="lat", x="lon"),
        lambda z: z.assign_coords({name: z[name].assign_attrs(axis=name.upper()) for name in "xy"}),
    ],
    ids=["plain", "northing", "spatial_ref", "equal axes", "degrees", "CF"],
)
def test_any_order_loads_as_the_array_does(hills, tmp_path, write, changed):
    z = changed(plain(hills))
    expected = Terrain(z)
    for n, stored in enumerate([z, z[::-1], z.T, z[::-1].T, z.expand_dims(time=[0.0])]):
        terrain = load_terrain(write(stored, tmp_path / f"{n}.nc"))
        np.testing.assert_array_equal(terrain.heights, hills)
        assert (*terrain.cell_size_m, terrain.latitude) == pytest.approx(
            (*expected.cell_size_m, expected.latitude)
        )


@pytest.mark.parametrize("write", [classic, hdf5])
@pytest.mark.parametrize("dims", [("y", "x"), None])
def test_without_coordinates_the_rows_stay_as_stored(hills, tmp_path, write, dims):
    path = write(xr.DataArray(hills[:20], dims=dims, name="z"), tmp_path / "dem.nc")
    np.testing.assert_array_equal(load_terrain(path, cell_size=1).heights, hills[:20])


def test_an_uneven_axis_is_refused(hills, tmp_path, refusal):
    path = classic(plain(hills).assign_coords(y=STEPS**2), tmp_path / "dem.nc")
    assert "dem.nc, the grid's y is not evenly spaced" in refusal(path, cell_size=1)
