import shutil
import struct
import sys

import numpy as np
import pytest
import rasterio

from skiagraph import SkiagraphError
from skiagraph.core.errors import ParameterError
from skiagraph.jobs.opening import open_file
from skiagraph.terrain import shadow_height
from skiagraph.terrain.formats import lidar, load_terrain

laspy = pytest.importorskip("laspy")


def wkt(code):
    return 2112, rasterio.CRS.from_string(code).to_wkt().encode() + b"\0"


def keys(*pairs):
    entries = [number for key, value in pairs for number in (key, 0, 1, value)]
    return 34735, struct.pack(f"<{4 + len(entries)}H", 1, 1, 0, len(pairs), *entries)


@pytest.fixture
def cloud(tmp_path):
    def write(x, y, z, name="town.las", record=None, point_format=6, **fields):
        points = laspy.create(point_format=point_format)
        points.header.scales, points.header.offsets = [0.001] * 3, [5e5, 4e6, 0]
        record = record or wkt("EPSG:32611")
        points.header.vlrs.append(laspy.VLR("LASF_Projection", record[0], record_data=record[1]))
        points.x, points.y, points.z = np.add(x, 5e5), np.add(y, 4e6), np.array(z, float)
        for field, values in fields.items():
            points[field] = np.array(values)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        points.write(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def town():
    """Two pulses a square metre on ground at 50 m, with a flat roof at 60 m and a pond that returns none."""
    x, y = np.random.default_rng(1).integers(0, 60_000, (2, 7200)) / 1000
    dry = ~((x > 45) & (x < 57) & (y > 3) & (y < 15))
    x, y = x[dry], y[dry]
    return x, y, 50 + 10 * ((x >= 20) & (x < 40) & (y >= 20) & (y < 40))


@pytest.mark.parametrize("name", ["town.las", "town.laz"])
def test_a_roof_has_no_holes_and_casts_its_shadow(cloud, town, name, notes):
    terrain = open_file(cloud(*town, name)).data
    assert terrain.cell_size_m == (1, 1) and "cells of 1 m" in notes[0]
    assert terrain.georeference.transform == (1, 0, 5e5, 0, -1, 4e6 + 60)
    assert (terrain.heights[21:39, 21:39] == 60).all() and (terrain.heights[:19] == 50).all()
    assert np.isnan(terrain.heights[46:56, 46:56]).all()
    shadow = shadow_height(terrain, 180, 45, backend="cpu")
    np.testing.assert_allclose(np.median(shadow[15, 22:38]), 5, atol=0.01)


def test_a_wide_spacing_is_told_as_a_plain_number(cloud, town, notes):
    x, y, z = town
    load_terrain(cloud(200 * x, 200 * y, z))
    assert float(notes[0].split("about ")[1].split(" m apart")[0]) == pytest.approx(200 / 2**0.5, rel=0.1)
    assert "e+" not in notes[0]


def test_a_finer_grid_than_the_points_has_no_holes_either(cloud, town):
    terrain = load_terrain(cloud(*town), cell_size=(0.5, 0.25))
    assert terrain.shape == (120, 240) and (terrain.heights[44:76, 88:152] == 60).all()


@pytest.mark.parametrize("point_format", [1, 6])
def test_a_cell_has_its_highest_return_that_is_not_noise_or_withheld(cloud, monkeypatch, point_format):
    monkeypatch.setattr(lidar, "_POINTS_PER_READ", 2)
    path = cloud(
        [0.5, 0.5, 0.5, 0.5, 0.5, 1.5, 900],
        [0.5] * 7,
        [3, 8, 90, 70, 5, 4, -50],
        point_format=point_format,
        classification=[2, 5, 18, 1, 2, 2, 7],
        withheld=[0, 0, 0, 1, 0, 0, 0],
    )
    assert load_terrain(path, cell_size=1).heights.tolist() == [[8, 4]]


def test_tiles_give_what_one_file_does(cloud, town, tmp_path):
    whole = load_terrain(cloud(*town))
    for name, part in (("a.las", town[0] < 30.4), ("b.laz", town[0] >= 30.4)):
        cloud(*(axis[part] for axis in town), f"tiles/{name}")
        shutil.make_archive(tmp_path / "zips" / name, "zip", tmp_path / "tiles", name)
    for path in (tmp_path / "tiles", tmp_path / "zips"):
        np.testing.assert_array_equal(open_file(path).data.heights, whole.heights)


def test_the_cell_size_follows_the_points_and_not_their_box(cloud, town):
    x, y, z = town
    path = cloud(x + 100 * (x > 30), y + 100 * (x > 30), z)
    assert load_terrain(path).cell_size_m == (1, 1)
    content = bytearray(path.read_bytes())
    struct.pack_into("<4d", content, 179, 1e9, 0, 1e9, 0)
    path.write_bytes(content)
    assert load_terrain(path).cell_size_m == (1, 1)


@pytest.mark.parametrize(
    ("record", "metres", "cells"),
    [
        (lambda: wkt("EPSG:32611+6360"), 1200 / 3937, 30),
        (lambda: wkt("EPSG:2263+5703"), 1, 10),
        (lambda: keys((1024, 1), (3072, 32611)), 1, 30),
        (lambda: keys((1024, 1), (3072, 32611), (4096, 5703), (4099, 9002)), 0.3048, 30),
    ],
)
def test_the_header_gives_the_place_and_both_units(cloud, town, record, metres, cells):
    terrain = load_terrain(cloud(*town, record=record()), cell_size=2)
    assert np.nanmax(terrain.heights) == pytest.approx(60 * metres)
    assert terrain.shape[1] == cells and terrain.latitude is not None


def test_what_cannot_be_gridded(cloud, town, refusal, monkeypatch):
    assert "only noise" in refusal(cloud([1], [1], [1], classification=[7]))
    assert "systems differ" in refusal([cloud(*town), cloud(*town, "b.las", wkt("EPSG:32612"))])
    assert "over the limit" in refusal(cloud(*town), cell_size=1e-5)
    with pytest.raises(ParameterError, match="positive"):
        load_terrain(cloud(*town), cell_size=0)
    for path in (cloud(*town), cloud(*town, "town.laz")):
        path.write_bytes(path.read_bytes()[:9000])
        assert path.name in refusal(path)
    monkeypatch.setitem(sys.modules, "laspy", None)
    with pytest.raises(SkiagraphError, match=r"pip install 'skiagraph\[gis\]'"):
        load_terrain(path)
