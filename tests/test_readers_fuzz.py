"""Damage to the files that have no such test beside their own reader's. SKIAGRAPH_FUZZ sets the tries."""

import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import skiagraph as sg
from oracles.damage import damaged
from oracles.therapy import square, write_plan, write_structures, write_xray
from skiagraph.core.errors import collecting_notes
from skiagraph.drr.registration.fit import load_transform, save_transform
from skiagraph.files import limits
from terrain.test_weather import epw, pvgis_csv, pvgis_json

VOXELS = np.arange(120, dtype=np.int16).reshape(4, 5, 6)
PICTURE = VOXELS.reshape(10, 12).astype(np.uint8)
RING = [[8, 47], [8.001, 47], [8.001, 47.001], [8, 47]]


def text(content):
    return lambda path: path.write_text(content)


def raster(path):
    rasterio = pytest.importorskip("rasterio")
    place = {"crs": "EPSG:32611", "transform": rasterio.Affine(2, 0, 5e5, 0, -2, 4e6)}
    with rasterio.open(path, "w", "GTiff", 12, 10, 1, dtype="uint8", **place) as file:
        file.write(PICTURE, 1)


def virtual(path):
    raster(path.with_name("tile.tif"))
    path.write_text(
        '<VRTDataset rasterXSize="12" rasterYSize="10"><SRS>EPSG:32611</SRS>'
        '<GeoTransform>500000, 2, 0, 4000000, 0, -2</GeoTransform><VRTRasterBand dataType="Float32" band="1">'
        '<SimpleSource><SourceFilename relativeToVRT="1">tile.tif</SourceFilename></SimpleSource>'
        "</VRTRasterBand></VRTDataset>"
    )


def cloud(path):
    points = pytest.importorskip("laspy").create(point_format=3)
    points.x, points.y = np.indices(PICTURE.shape).reshape(2, -1).astype(float)
    points.z = PICTURE.ravel() / 10
    points.write(path)


def weather(path):
    shutil.copy(Path(pytest.importorskip("pvlib").__file__).parent / "data" / "723170TYA.CSV", path)


def polygons(path):
    ring = pytest.importorskip("shapely").Polygon(RING).wkb
    write = pytest.importorskip("pyogrio.raw").write
    write(path, np.array([ring], object), [np.ones(1)], ["height"], crs="EPSG:4326", geometry_type="Polygon")


def netcdf(path):
    places = {"lat": 47 + np.arange(10) / 1000, "lon": 8 + np.arange(12) / 1000}
    pytest.importorskip("xarray").DataArray(PICTURE / 1, places, name="z").to_netcdf(path, engine="scipy")


def of_nibabel(path):
    for file in (Path(pytest.importorskip("nibabel").__file__).parent / "tests/data").glob(f"{path.stem}.*"):
        shutil.copy(file, path.parent)


def hdf5(path):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file["voxels"] = VOXELS


def mrc(path):
    pytest.importorskip("mrcfile").write(path, VOXELS, voxel_size=2)


def store(path):
    sg.save_volume(sg.Volume(VOXELS), path.parent)


def mgh(path):
    pytest.importorskip("nibabel").MGHImage(VOXELS, np.eye(4)).to_filename(path)


def voxels(path):
    return sg.load_volume(path).data


FILES = {
    "tube.txt": (
        text("keV photons\n" + "".join(f"{n} {90 - n}\n" for n in range(20, 80, 5))),
        sg.drr.Spectrum.load,
    ),
    "view.json": (lambda path: sg.drr.view(VOXELS).save(path), sg.drr.Geometry.load),
    "pose.json": (lambda path: save_transform(path, np.eye(4)), load_transform),
    "plan.dcm": (lambda path: write_plan(path, "HFS"), sg.load_plan),
    "structures.dcm": (lambda path: write_structures(path, {"PTV": [square(21, 41, 4)]}), voxels),
    "xray.dcm": (lambda path: write_xray(path, PICTURE.astype(np.uint16)), sg.load_xray),
    "xray.png": (lambda path: Image.fromarray(PICTURE).save(path), sg.load_xray),
    "weather.csv": (weather, sg.load_weather),
    "weather.epw": (lambda path: path.write_text(epw()), sg.load_weather),
    "pvgis.csv": (lambda path: path.write_text(pvgis_csv()), sg.load_weather),
    "pvgis.json": (lambda path: path.write_text(pvgis_json()), sg.load_weather),
    "roof.gpkg": (polygons, sg.load_features),
    "roof.shp": (polygons, sg.load_features),
    "heights.nc": (netcdf, sg.load_terrain),
    "tiny.mnc": (of_nibabel, voxels),
    "example4d+orig.HEAD": (of_nibabel, lambda path: sg.load_volume(path, frame=0).data),
    "phantom_EPI_asc_CLEAR_2_1.PAR": (of_nibabel, lambda path: sg.load_volume(path, frame=0).data),
    "roof.geojson": (text(json.dumps({"type": "Polygon", "coordinates": [RING]})), sg.load_features),
    "points.csv": (text("x,y,height\n500010,3999990,2\n500004,3999995,30\n"), sg.load_features),
    "photo.tif": (raster, sg.load_drape),
    "mosaic.vrt": (virtual, sg.load_terrain),
    "cloud.las": (cloud, lambda path: sg.load_terrain(path, cell_size=1)),
    "voxels.h5": (hdf5, voxels),
    "voxels.mrc": (mrc, voxels),
    "voxels.mgh": (mgh, voxels),
    "voxels.ome.zarr/zarr.json": (store, lambda path: voxels(path.parent)),
}


@pytest.mark.filterwarnings("ignore", "error:::skiagraph")
@pytest.mark.parametrize("name", FILES)
def test_damage_gives_data_or_one_line(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "memory_bytes", lambda: 2**26)
    (write, load), path, rng = FILES[name], tmp_path / name, random.Random(name)
    write(path)
    sound, refused = path.read_bytes(), 0
    for attempt in range(int(os.environ.get("SKIAGRAPH_FUZZ", "40")) // (4 if len(sound) > 10**5 else 1)):
        path.write_bytes(damaged(sound, rng) if attempt else sound)
        try:
            with collecting_notes():
                load(path)
        except sg.SkiagraphError as error:
            refused += 1
            assert attempt and len(str(error).splitlines()) == 1, error
    assert refused
