import math

import numpy as np
import pytest
import rasterio
from rasterio import Affine

from skiagraph.terrain import load_terrain, shadow_height
from skiagraph.terrain.formats import write_geotiff
from skiagraph.terrain.model import locate, map_matrix

CENTRE = np.array([380_000, 4_000_000])
TURNS = [(0, True), (30, False), (30, True), (90, False), (90, True), (143, False), (-90, False), (250, True)]


def turned(degrees, mirrored, shape, dx=1.0, dy=1.0):
    """A grid around `CENTRE`, turned anticlockwise."""
    scale = Affine.scale(dx, dy if mirrored else -dy) @ Affine.translation(-shape[1] / 2, -shape[0] / 2)
    return tuple(Affine.translation(*CENTRE) @ Affine.rotation(degrees) @ scale)[:6]


def centres(transform, shape):
    a, b, c, d, e, f = transform
    rows, columns = np.mgrid[: shape[0], : shape[1]] + 0.5
    return a * columns + b * rows + c, d * columns + e * rows + f


def slope(x, y):
    return 100 + 0.3 * (x - CENTRE[0]) - 0.1 * (y - CENTRE[1])


def places(terrain):
    return centres((map_matrix(terrain) @ [[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])[:2].flat, terrain.shape)


@pytest.mark.parametrize(("degrees", "mirrored"), TURNS)
def test_it_keeps_its_cells_and_is_written_back_on_them(geotiff, tmp_path, degrees, mirrored):
    transform = turned(degrees, mirrored, (9, 14), 2, 3)
    stored = slope(*centres(transform, (9, 14))).astype(np.float32)
    terrain = load_terrain(geotiff(stored, transform=transform))
    assert terrain.cell_size_m == pytest.approx((3, 2))
    np.testing.assert_allclose(terrain.heights, slope(*places(terrain)), atol=1e-4)
    place = locate(terrain, 2, 11)
    assert terrain.heights[2, 11] == pytest.approx(slope(place.x, place.y))
    # A step towards true north keeps the longitude.
    north = math.radians(terrain.true_north)
    there = locate(terrain, 4 - 100 * math.cos(north) / 3, 6.5 + 100 * math.sin(north) / 2)
    assert there.longitude == pytest.approx(terrain.longitude, abs=1e-7)
    assert there.latitude > terrain.latitude
    write_geotiff(tmp_path / "out.tif", terrain.heights, terrain)
    with rasterio.open(tmp_path / "out.tif") as written:
        assert tuple(written.transform)[:6] == pytest.approx(transform)
        np.testing.assert_array_equal(written.read(1), stored)


@pytest.mark.parametrize(("degrees", "mirrored"), TURNS)
def test_a_walls_shadow_at_a_real_time_falls_where_it_does_north_up(geotiff, degrees, mirrored):
    def shadow(transform):
        """The centre of the shadow on the ground, from the wall's, and its area."""
        x, y = centres(transform, (150, 160))
        # Its flanks slope, so that every grid samples the same shape.
        wall = np.clip(np.minimum(22 - abs(x - CENTRE[0]), 8 - abs(y - CENTRE[1])) * 4, 0, 20)
        terrain = load_terrain(geotiff(wall.astype(np.float32), transform=transform))
        dark = (shadow_height(terrain, time="2025-12-21T14:30", backend="cpu") > 0) & (terrain.heights == 0)
        return np.array(places(terrain))[:, dark].mean(axis=1) - CENTRE, dark.sum()

    (centre, area), (expected, expected_area) = (
        shadow(turned(*how, (150, 160))) for how in ((degrees, mirrored), (0, False))
    )
    assert expected.min() > 10  # to the north-east
    np.testing.assert_allclose(centre, expected, atol=0.5)
    assert area == pytest.approx(expected_area, rel=0.03)


def test_without_a_coordinate_system_north_is_the_maps(geotiff, hills, notes):
    terrain = load_terrain(geotiff(hills, transform=turned(30, False, hills.shape, 10, 10), crs=None))
    assert terrain.true_north == pytest.approx(30)
    assert "north is at 30°" in notes[0]


def test_a_sheared_grid_is_resampled_without_its_voids(geotiff, notes):
    transform = 2, 0.8, CENTRE[0], 0, -2, CENTRE[1]
    stored = slope(*centres(transform, (40, 50))).astype(np.float32)
    stored[:2] = stored[-2:] = stored[:, :2] = stored[:, -2:] = -9999  # and not declared
    terrain = load_terrain(geotiff(stored, transform=transform))
    assert terrain.cell_size_m == (2, 2) and "sheared" in " ".join(notes)
    errors = abs(terrain.heights - slope(*places(terrain)))
    assert np.isfinite(errors).sum() == 36 * 46
    assert np.nanmedian(errors) < 1e-4 and np.nanmax(errors) <= 0.3 + 1e-4  # half a cell, at the rim


def test_a_rotated_grid_in_degrees_is_sheared_on_the_ground(geotiff, hills, notes):
    terrain = load_terrain(geotiff(hills, transform=(8e-4, 6e-4, 10, 6e-4, -8e-4, 60), crs="EPSG:4326"))
    assert terrain.cell_size_m == pytest.approx((111.4, 55.8), abs=0.1)
    assert terrain.true_north == 0 and "sheared" in notes[0]


def test_rotated_tiles_are_not_pasted_as_if_they_were_north_up(geotiff, hills, refusal):
    tiles = [geotiff(hills, f"{i}.tif", (8, 6, 5e5 + 264 * i, 6, -8, 4e6 + 198 * i)) for i in (0, 1)]
    assert "only alone" in refusal(tiles)
