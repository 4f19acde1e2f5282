"""Regions too large for memory. The limit is lowered, so that small ones stand for them."""

import gc
import mmap
import shutil
import tracemalloc
import zipfile
from dataclasses import fields

import numpy as np
import psutil
import pytest
import rasterio

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.pictures import write_npy
from skiagraph.files import scratch
from skiagraph.terrain.formats import (
    export,
    gdal,
    load_terrain,
    raster,
    spool,
    summarise_terrain,
    write_geotiff,
)
from skiagraph.terrain.grid import pieces, voids
from skiagraph.terrain.model import Terrain


@pytest.fixture
def cramp(monkeypatch, tmp_path_factory):
    """Leave room in memory for so many cells, and work in pieces to match."""

    def lower(cells):
        monkeypatch.setenv("SKIAGRAPH_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        monkeypatch.setattr(scratch, "MOST_HELD_BYTES", 4 * cells)
        monkeypatch.setattr(pieces, "_CELLS_PER_STRIP", cells // 4)
        monkeypatch.setattr(gdal, "_CELLS_PER_READ", cells // 4)
        monkeypatch.setattr(raster, "MAX_CELLS", cells)
        return folder

    return lower


def on_disk(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def peak_of(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def ground(rows, columns):
    down, along = np.ogrid[:rows, :columns]
    return np.rint(900 + 80 * np.sin(down / 17) * np.cos(along / 23) + along / 9).astype(np.float32)


@pytest.fixture
def loads_alike(cramp, notes):
    def load(source, cells, **options):
        whole, said = load_terrain(source, **options), notes.copy()
        summary = summarise_terrain(source, **options)
        notes.clear()
        cramp(cells)
        region = load_terrain(source, **options)
        assert on_disk(region.heights) and not on_disk(whole.heights)
        for field in fields(Terrain):
            np.testing.assert_equal(getattr(region, field.name), getattr(whole, field.name))
        assert notes == said
        assert summarise_terrain(source, **options) == summary
        return region

    return load


@pytest.mark.parametrize("packed", [False, True])
def test_tiles_on_disk_join_as_those_in_memory_do(geotiff, tmp_path, loads_alike, notes, packed):
    feet = ground(90, 90)
    feet[25:40, 20:45], feet[70, 70], feet[5, 80] = -9999, -1, 3e38
    for top, left in set(np.ndindex(3, 3)) - {(2, 0)}:
        tile = feet[30 * top :, 30 * left :][:32, :32].copy()
        x, y = 6e6 + 300 * left, 2e6 - 300 * top
        place = 10, 0, x, 0, -10, y
        if (top, left) == (0, 1):
            tile[20, 1] += 7
        if left == 2:
            tile, place = tile[::-1], (10, 0, x, 0, 10, y - 10 * len(tile))
        geotiff(tile, f"{top}{left}.tif", place, "EPSG:2227")
    if packed:
        with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
            for path in tmp_path.glob("*.tif"):
                archive.write(path, path.name)
    region = loads_alike(tmp_path / "all.zip" if packed else tmp_path, 2000, nodata=-1)
    feet[(feet < 0) | (feet > 1e30)] = feet[62:, :30] = np.nan
    np.testing.assert_array_equal(region.heights, feet * np.float32(region.metres_per_unit))
    assert region.metres_per_unit == pytest.approx(1200 / 3937)
    assert any("00.tif and 01.tif by up to 7" in note for note in notes)


def test_tiles_of_two_widths_on_disk(geotiff, hills, loads_alike):
    hills[4, 6] = np.nan
    south = geotiff(hills[16:], "S.tif", (1 / 32, 0, 7 - 1 / 64, 0, -1 / 16, 50 + 1 / 32), "EPSG:4326")
    north = geotiff(hills[:17, ::2], "N.tif", (1 / 16, 0, 7 - 1 / 32, 0, -1 / 16, 51 + 1 / 32), "EPSG:4326")
    np.testing.assert_array_equal(loads_alike([north, south], 300).heights[:, ::2], hills[:, ::2])


def test_one_south_up_geotiff_with_a_mask_on_disk(geotiff, loads_alike):
    heights, place = ground(70, 50), (10, 0, 5e5, 0, 10, 4e6)
    geotiff((heights[::-1] < 950).astype(np.uint8), "dem.tif.msk", place)
    region = loads_alike(geotiff(heights[::-1], transform=place, blockysize=4), 1000)
    np.testing.assert_array_equal(region.heights, np.where(heights < 950, heights, np.nan))


@pytest.mark.parametrize("fringe", [False, True])
def test_voids_are_found_across_windows(geotiff, monkeypatch, fringe):
    heights = ground(300, 300)
    heights[:170, :170] = heights[195:205, 190:260] = -4321  # the first fills a window
    if fringe:
        heights[170, :171] = heights[:171, 170] = np.random.default_rng(0).uniform(-4000, -500, 171)
    monkeypatch.setattr(voids, "_WINDOW_SIDE", 100)
    found = load_terrain(geotiff(heights)).heights
    assert np.isnan(found[heights < 0]).all()
    kept = heights > 0
    kept[:173, :173] &= not fringe  # a fringe may cost good cells beside it
    np.testing.assert_array_equal(found[kept], heights[kept])


@pytest.mark.parametrize("side", [256, 1536], ids=["tiles", "one file"])
def test_a_region_is_read_and_written_in_a_fraction_of_its_size(geotiff, tmp_path, cramp, monkeypatch, side):
    heights = ground(1536, 1536)
    heights[200:300, 700:800] = -9999
    tiles = [
        geotiff(
            heights[top : top + side, left : left + side][::-1],
            f"{top}-{left}.tif",
            (10, 0, 5e5 + 10 * left, 0, 10, 4e6 - 10 * (top + side)),
            units=["ft"],
        )
        for top in range(0, 1536, side)
        for left in range(0, 1536, side)
    ]
    cramp(256**2)
    monkeypatch.setattr(voids, "_WINDOW_SIDE", 256)
    monkeypatch.setattr(export, "_WINDOW", (256, 256))
    region, reading = peak_of(lambda: load_terrain(tiles))
    _, writing = peak_of(lambda: write_geotiff(tmp_path / "out.tif", region.heights, region))
    _, saving = peak_of(lambda: write_npy(tmp_path / "out.npy", region.heights))
    assert reading < heights.nbytes / 2
    assert max(writing, saving) < heights.size  # less than one mask
    expected = np.where(heights < 0, np.nan, heights * np.float32(0.3048))
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected)
    np.testing.assert_array_equal(load_terrain(tmp_path / "out.tif").heights, expected)


def test_a_large_array_leaves_no_file_behind(cramp):
    folder, process = cramp(100), psutil.Process()
    assert not on_disk(scratch.large_array((10, 10), np.float32))
    months = scratch.large_array((12, 10, 10), np.float32)
    months[:] = np.arange(12)[:, None, None]
    june = months[5]
    del months
    assert on_disk(june) and (june == 5).all()
    assert any(folder.name in mapped.path for mapped in process.memory_maps())
    del june
    gc.collect()
    assert not any(folder.name in mapped.path for mapped in process.memory_maps())
    assert list(folder.iterdir()) == []


def test_a_region_without_room_is_refused(geotiff, hills, cramp, monkeypatch, refusal):
    tiles = [geotiff(hills, f"{i}.tif", (10, 0, 5e5 + 330 * i, 0, -10, 4e6)) for i in range(3)]
    usage = shutil.disk_usage(cramp(2000))
    for free, needed in ((10000, "12.8 KiB"), (1000, "4.3 KiB")):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: usage._replace(free=free))
        assert f"needs {needed} more" in refusal(tiles)
    monkeypatch.setenv("SKIAGRAPH_CACHE", str(tiles[0] / "cache"))
    assert "set SKIAGRAPH_CACHE" in refusal(tiles)
    monkeypatch.setattr(spool, "MAX_REGION_CELLS", 2000)
    assert "With 1.tif, the tiles pass the limit of 2,000 cells" in refusal(tiles)


def test_months_become_named_bands(geotiff, tmp_path, monkeypatch):
    heights = ground(300, 270)
    heights[280, 260] = -9999
    terrain = load_terrain(geotiff(heights[::-1], transform=(10, 0, 5e5, 0, 10, 4e6), nodata=-9999))
    months = terrain.heights * np.arange(1, 13)[:, None, None]
    monkeypatch.setattr(export, "_WINDOW", (256, 256))
    write_geotiff(tmp_path / "out.tif", months, terrain, {"LAYER": "irradiation", "UNIT": "kWh/m²"})
    with rasterio.open(tmp_path / "out.tif") as result:
        assert result.descriptions[::11] == ("January", "December")
        assert (result.units, result.nodata) == (("kWh/m²",) * 12, -9999)
        np.testing.assert_array_equal(result.read()[:, ::-1], np.nan_to_num(months, nan=-9999))
    for misfit in (months[1:], months > 0):
        with pytest.raises(ParameterError, match="does not fit"):
            write_geotiff(tmp_path / "out.tif", misfit, terrain)


@pytest.mark.parametrize("share", [0, 0.3, 0.9, 0.99999])
def test_a_geotiff_that_the_disk_cuts_short_leaves_the_old_one(tmp_path, share):
    resource = pytest.importorskip("resource")
    terrain, path = Terrain(np.random.default_rng(0).random((600, 600)), 1), tmp_path / "out.tif"
    write_geotiff(path, terrain.heights, terrain)
    old, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(share * len(old)), limits[1]))
    try:
        with pytest.raises(FileError, match="tif cannot be written: File too large"):
            write_geotiff(path, terrain.heights, terrain)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == old


def test_a_full_disk_stops_the_writing(tmp_path, hills, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(FileError, match="cannot be written: the disk is full"):
        write_geotiff(tmp_path / "out.tif", hills, Terrain(hills, 1))
    assert list(tmp_path.iterdir()) == []


def test_a_name_that_gdal_cannot_take_is_refused(tmp_path, hills):
    with pytest.raises(FileError, match="UTF-8"):
        write_geotiff(tmp_path / "caf\udce9.tif", hills, Terrain(hills, 1))
