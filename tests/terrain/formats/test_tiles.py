import gzip
import zipfile

import numpy as np
import pytest

from skiagraph.terrain.formats import load_terrain, locate


@pytest.fixture
def two_degrees():
    """Two SRTM tiles side by side, which share column 1200."""
    heights = (np.arange(1201)[:, None] - np.arange(2401)).astype(">i2")
    heights[5, 6] = -32768
    return heights


def test_srtm_tiles_join_on_their_shared_edge(two_degrees, saved, tmp_path):
    west, east = two_degrees[:, :1201].tobytes(), two_degrees[:, 1200:].tobytes()
    with zipfile.ZipFile(tmp_path / "download (1).zip", "w") as archive:
        archive.writestr("tiles/S09W078.hgt", west)
        archive.writestr("tiles/S09W077.HGT", east)
        archive.writestr("__MACOSX/._S09W078.hgt", "resource fork")
        archive.writestr("readme.txt", "Elevation tiles of 2000")
    loose = [saved("S09W077.hgt.gz", gzip.compress(east, 1)), saved("s09w078.SRTMGL3.hgt", west)]
    for source in (tmp_path / "download (1).zip", loose):
        terrain = load_terrain(source)
        np.testing.assert_array_equal(terrain.heights, np.where(two_degrees == -32768, np.nan, two_degrees))
        corner = locate(terrain, 1200, 0)
        assert (corner.latitude, corner.longitude) == pytest.approx((-9, -78), abs=1e-9)


def test_folder_of_geotiffs_with_a_gap(geotiff, hills, tmp_path, notes):
    geotiff(hills[:20, :10], "a.tif", (10, 0, 5e5, 0, -10, 4e6))
    geotiff(hills[:20, 10:], "b.tif", (10, 0, 5e5 + 100, 0, -10, 4e6))
    geotiff(hills[:19:-1, :10], "south-up.tif", (10, 0, 5e5, 0, 10, 4e6 - 330))
    hills[20:, 10:] = np.nan
    np.testing.assert_array_equal(load_terrain(tmp_path).heights, hills)
    assert "The rest is no-data" in notes[0]


def test_an_empty_tile_does_not_spoil_a_mosaic(geotiff, hills):
    sea = geotiff(hills * np.nan, "sea.tif", (10, 0, 5e5 + 330, 0, -10, 4e6))
    np.testing.assert_array_equal(load_terrain([sea, geotiff(hills)]).heights[:, :33], hills)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"crs": "EPSG:32612"}, "coordinate systems differ"),
        ({"units": ["ft"]}, "units of height differ"),
        ({"transform": (20, 0, 500330, 0, -20, 4e6)}, "10 x 10 and 20 x 20"),
        ({"transform": (10, 0, 500335, 0, -10, 4e6)}, "do not line up"),
        ({"transform": (10, 0, 7e5, 0, -10, 5e6)}, "not adjacent"),
    ],
)
def test_tiles_of_different_grids_are_refused(geotiff, hills, refusal, other, cause):
    assert cause in refusal([geotiff(hills), geotiff(hills, "other.tif", **other)])
