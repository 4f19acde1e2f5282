import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.transform import Affine

from skiagraph.cli import main

SUN = ["--azimuth", "180", "--elevation", "20"]
BEHIND_THE_WALL = 100 - 100 * np.tan(np.radians(20))


@pytest.fixture
def shadow(tmp_path, monkeypatch):
    """Runs the command beside wall.npy: 10 m cells, and row 60 at 100 m."""
    monkeypatch.chdir(tmp_path)
    heights = np.zeros((64, 64), np.float32)
    heights[60], heights[3, 4] = 100, np.nan
    np.save("wall.npy", heights)
    return lambda *words: main(["shadow", "wall.npy", "--cell-size", "10", *words])


@pytest.mark.parametrize("method", ["scan", "ray", "exact"])
def test_npy_holds_metres(shadow, backend, method):
    assert shadow("-o", "out.npy", *SUN, "--backend", backend, "--method", method) == 0
    metres = np.load("out.npy")
    assert metres.dtype == np.float32
    assert metres[50, 32] == pytest.approx(BEHIND_THE_WALL)
    assert np.argwhere(np.isnan(metres)).tolist() == [[3, 4]]


def test_png_is_the_relief(shadow):
    assert shadow("-o", "out.png", *SUN) == 0
    pixels = np.asarray(Image.open("out.png")).astype(int)
    assert pixels.shape == (64, 64, 4)
    assert pixels[50, 32, 1] < 0.75 * pixels[20, 32, 1]
    assert pixels[3, 4, 3] == 0


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (SUN, BEHIND_THE_WALL),
        (["--layer", "lit", *SUN], 0),
        (["--layer", "lit", *SUN, "--above", "64"], 1),
        # 8.63 hours on the ground, and from 100 m the horizon dips by 0.3 degrees.
        (["--layer", "sun_hours", "--date", "2025-12-21", "--step-minutes", "60", "--above", "100"], 8.7),
        (["--time", "2025-12-21T12:38+01:00"], 100 - 100 * np.tan(np.radians(20.98))),
    ],
)
def test_geotiff_keeps_the_grid_of_a_south_up_file_in_feet(shadow, words, expected):
    foot = 1200 / 3937
    place = {
        "crs": "EPSG:2263",
        "transform": Affine(10 / foot, 0, 984250, 0, 10 / foot, 200000),
        "nodata": -9999,
    }
    stored = np.nan_to_num(np.load("wall.npy")[::-1] / foot, nan=-9999)
    with rasterio.open("dem.tif", "w", "GTiff", 64, 64, 1, dtype="float32", **place) as file:
        file.write(stored, 1)
    moved = ["--latitude", "45.6", "--longitude", "5"]
    assert main(["shadow", "dem.tif", "-o", "out.tif", *words, *moved]) == 0
    with rasterio.open("dem.tif") as source, rasterio.open("out.tif") as result:
        assert (result.crs, result.transform, result.nodata) == (source.crs, source.transform, -9999)
        layer = result.read(1)
    assert layer[13, 32] == pytest.approx(expected, abs=0.05)
    assert ((layer == -9999) == (stored == -9999)).all()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--azimuth", "10"], "azimuth and elevation"),
        ([*SUN, "--time", "2025-01-01T12:00Z"], "or else"),
        (["--azimuth", "10", "--elevation", "100"], "elevation"),
        (["--time", "2025-01-01T12:00Z"], "latitude"),
        ([*SUN, "--above", "2"], "--above"),
        ([*SUN, "--days", "2"], "--days"),
        (["--layer", "sun_hours", "--days", "3"], "--date"),
        (["--layer", "viewshed"], "--at"),
        (["--layer", "hours_lost"], "buildings"),
        ([*SUN, "--layer", "lit", "--weather", "site.epw"], "--weather"),
        (["--layer", "sun_hours", "--date", "2025-02-30"], "date"),
        (["--layer", "sky_view", *SUN], "--azimuth"),
        ([*SUN, "-o", "out.doc"], ".tif"),
    ],
)
def test_bad_input_gets_one_line(shadow, capsys, tmp_path, words, cause):
    assert shadow("-o", "out.npy", *words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["wall.npy"]
