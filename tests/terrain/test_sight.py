import math

import numpy as np
import pytest

from oracles.sight import distance_m, sees
from oracles.terrain import rough_ground
from skiagraph.terrain.backends import ground_on
from skiagraph.terrain.formats import load_terrain
from skiagraph.terrain.sight.observer import Observer, observer_at
from skiagraph.terrain.sunlight.surface import Surface

pytestmark = pytest.mark.emulated


@pytest.fixture
def viewshed(backend):
    if backend == "cuda":
        from skiagraph.terrain.cuda.sight import add_viewshed
    else:
        from skiagraph.terrain.cpu.sight import add_viewshed

    def viewshed(heights, sizes_m, *observers, radius_m=math.inf):
        surface = Surface(heights.shape, np.ones((len(heights), 2)) * sizes_m, radius_m)
        with ground_on(backend, heights.astype(np.float32), surface) as ground:
            ground.fill(0)
            for observer in observers:
                add_viewshed(ground, observer)
            return np.array(ground.read())

    return viewshed


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("target_m", [0, 3])
def test_a_wall_hides_the_plain_by_similar_triangles(viewshed, turns, target_m):
    # The eye is 4 m above the wall's top and 22.6 cells before it, so the line falls 10 m in 56.5 cells.
    heights, marked = np.zeros((90, 41)), np.zeros((90, 41))
    heights[34], marked[11, 20], marked[12, 20] = 6, 0.6, 0.4
    marked = np.rot90(marked, turns)
    row, column = ((marked * index).sum() for index in np.indices(marked.shape))
    observer = Observer(row, column, 10, target_m, math.inf)
    seen = np.rot90(viewshed(np.rot90(heights, turns).copy(), (3, 5), observer), -turns)
    hidden_to = int(11.4 + 22.6 * (10 - target_m) / 4)
    rows = np.indices(seen.shape)[0]
    assert np.array_equal(seen, (rows <= 34) | (rows > hidden_to))


@pytest.mark.parametrize("target_m", [0, 12])
def test_a_curved_plain_ends_at_the_horizon(viewshed, target_m):
    radius_m, observer = 6_371_000, Observer(60.3, 70.8, 20, target_m, math.inf)
    seen = viewshed(np.zeros((130, 150)), (600, 500), observer, radius_m=radius_m)
    rows, columns = np.indices(seen.shape)
    metres = np.hypot((rows - 60.3) * 600, (columns - 70.8) * 500)
    # The line may pass under the ground by the rounding of heights.
    horizon_m = sum(math.sqrt(2 * radius_m * (height + 5e-6)) for height in (20, target_m))
    clear = abs(metres - horizon_m) > 5
    assert np.array_equal(seen[clear], metres[clear] < horizon_m)


def test_the_radius_is_in_metres_where_rows_differ_in_width(viewshed):
    sizes_m = np.column_stack([np.full(80, 30.0), np.linspace(10, 25, 80)])
    observer = Observer(33.2, 61.5, 2, 0, 777)
    seen = viewshed(np.zeros((80, 140)), sizes_m, observer)
    assert np.array_equal(seen, distance_m(sizes_m, observer, *np.indices(seen.shape)) <= 777)


def test_cells_exactly_at_the_radius_are_within_it(viewshed):
    seen = viewshed(np.zeros((141, 141)), 0.3, Observer(70, 70, 2, 0, 65 * 0.3))
    assert np.array_equal(seen, ((np.indices(seen.shape) - 70) ** 2).sum(axis=0) <= 65**2)


def test_no_reach_leaves_the_observers_own_cell(viewshed):
    seen = viewshed(rough_ground((9, 9)), 10, Observer(3.4, 5.6, 0, 0, 0))
    assert np.argwhere(seen).tolist() == [[3, 6]]


def test_a_void_hides_nothing_and_observers_are_counted(viewshed):
    heights = np.zeros((30, 50))
    heights[:, 20], heights[:, 35] = np.nan, 100
    seen = viewshed(heights, 1, *(Observer(9, column, 2, 0, math.inf) for column in (0, 25, 49)))
    expected = np.repeat([2, np.nan, 2, 3, 1], [20, 1, 14, 1, 14])
    np.testing.assert_array_equal(seen, np.broadcast_to(expected, seen.shape))


@pytest.mark.parametrize("shape", [(1, 1), (1, 60), (60, 1), (2, 2), (3, 150), (31, 33)])
@pytest.mark.parametrize("corner", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_from_the_corner_of_a_small_or_thin_map(viewshed, shape, corner):
    heights, sizes_m = rough_ground(shape).astype(np.float32), np.full((shape[0], 2), 30.0)
    observer = observer_at(heights, *np.multiply(corner, shape), 25, 0, math.inf)
    expected = sees(heights, sizes_m, 0, observer, *np.indices(shape).reshape(2, -1))
    assert np.array_equal(viewshed(heights, sizes_m, observer).ravel(), expected)


def disagreements(viewshed, heights, sizes_m, observer, radius_m):
    """Among 2,000 cells."""
    seen = viewshed(heights, sizes_m, observer, radius_m=radius_m)
    cells = tuple(np.random.default_rng(0).permutation(np.argwhere(np.isfinite(heights)))[:2000].T)
    expected = sees(heights, sizes_m, 0.5 / radius_m, observer, *cells)
    assert 100 < expected.sum() < 1900
    return (seen[cells] != expected).sum()


@pytest.mark.parametrize(("height_m", "target_m"), [(2, 15), (150, 0)])
def test_rough_ground_agrees_with_a_line_of_sight(viewshed, height_m, target_m):
    heights = rough_ground((110, 140)).astype(np.float32)
    heights[np.random.default_rng(1).random(heights.shape) < 0.01] = np.nan
    sizes_m = np.column_stack([np.full(110, 30.0), np.linspace(20, 23, 110)])
    row, column = np.unravel_index(np.nanargmax(heights), heights.shape)
    observer = observer_at(heights, row + 0.3, column - 0.2, height_m, target_m, math.inf)
    assert disagreements(viewshed, heights, sizes_m, observer, 50_000) <= 2


@pytest.mark.parametrize("height_m", [1.7, 40])
def test_a_city_agrees_with_a_line_of_sight(viewshed, data, height_m):
    city = load_terrain(data / "terrain/gothenburg_dsm_1m.tif")
    observer = observer_at(city.heights, 114.1, 222.4, height_m, 0, math.inf)
    assert disagreements(viewshed, city.heights, city.row_cell_size_m, observer, math.inf) <= 2


def test_an_observer_stands_on_the_bilinear_ground():
    heights = np.array([[0, 10, np.nan], [20, 70, 5]], np.float32)
    assert observer_at(heights, 0.5, 0.25, 2, 1, 99) == (0.5, 0.25, 19.5, 1, 99)
    assert observer_at(heights, -3, 1, 2, 0, 99)[:3] == (0, 1, 12)
    assert observer_at(heights, 1.4, 7, 2, 0, 99)[:3] == (1, 2, 7)
    assert observer_at(heights, 0.9, 1.1, 2, 0, 99) is None
