"""A layer that is made tile by tile has the values of one that is made whole."""

import numpy as np
import pytest

import skiagraph as sg
from oracles.terrain import rough_ground
from skiagraph import terrain as api
from skiagraph.cli import main
from skiagraph.core.render import MAIN, Request, Viewport
from skiagraph.terrain import Terrain, tiles
from skiagraph.terrain.engine import ENGINE
from skiagraph.terrain.params import TerrainParams

pytestmark = pytest.mark.emulated


def land(relief=1.0):
    heights = relief * rough_ground((140, 75))
    heights[60:68, 30:70] = np.nan
    return Terrain(heights, (90, 60), latitude=46, longitude=7)


@pytest.mark.parametrize("method", ["exact", "scan", "ray"])
def test_one_sun_is_the_same_where_the_margins_hold_its_shadows(backend, method):
    for sun in (
        {"azimuth": 20, "elevation": 22},
        {"azimuth": 245, "elevation": 25},
        {"time": "2025-03-20T09:10"},
    ):
        whole, tiled = (
            api.shadow_height(land(), **sun, method=method, backend=backend, tile_size=n) for n in (None, 64)
        )
        np.testing.assert_allclose(tiled, whole, atol=2e-3)
        assert np.nanmax(whole) > 5


def test_a_long_shadow_comes_from_beyond_the_margins(backend):
    heights = np.zeros((200, 70))
    heights[2] = 1000
    tiled = api.shadow_height(Terrain(heights, 10), 0, 20, tile_size=64, backend=backend)
    expected = 1000 - 10 * np.arange(1, 198)[:, None] * np.tan(np.radians(20))
    np.testing.assert_allclose(tiled[3:], expected + np.zeros(70), atol=0.01)


def test_months_of_irradiation_are_the_same(backend):
    strip, options = (
        Terrain(rough_ground((130, 12)), (90, 60), latitude=46, longitude=7),
        {"monthly": True, "days": 9},
    )
    whole, tiled = (
        api.irradiation(strip, "2025-01-28", **options, backend=backend, tile_size=n) for n in (None, 64)
    )
    np.testing.assert_allclose(tiled, whole, atol=0.002 * whole.max())


def test_relief_and_viewsheds_are_the_same(backend):
    whole, tiled = (api.relief(land(), 200, 25, backend=backend, tile_size=n) for n in (None, 64))
    assert np.abs(tiled.astype(int) - whole).max() <= 1
    eyes = {"at": [(500, 2000), (2500, 3000), (4000, 12_000)], "observer_height": 80, "sight_radius": 2500}
    whole, tiled = (api.viewshed(land(), **eyes, backend=backend, tile_size=n) for n in (None, 64))
    np.testing.assert_array_equal(tiled, whole)
    with pytest.raises(sg.SkiagraphError, match="sight radius under"):
        api.viewshed(Terrain(np.zeros((150, 150)), 1), (5, 5), tile_size=64)


def test_a_map_that_does_not_fit_is_tiled_unasked_and_shown_in_larger_cells(monkeypatch):
    whole, made = api.shadow_height(land(), 20, 40, backend="cpu"), []
    monkeypatch.setattr(tiles, "memory_bytes", lambda: 500_000)
    monkeypatch.setattr(
        tiles.Tile,
        "values",
        lambda tile, backend, values=tiles.Tile.values: made.append(tile) or values(tile, backend),
    )
    np.testing.assert_allclose(api.shadow_height(land(), 20, 40, backend="cpu"), whole, atol=2e-3)
    assert len(made) > 3 and max(tile.heights[0].size for tile in made) < 500_000 / 3 / 20
    with (
        pytest.warns(sg.SkiagraphWarning, match="shown in cells of"),
        ENGINE.renderer(land(), "cpu") as drawer,
    ):
        assert drawer.update(Request(TerrainParams(), {MAIN: Viewport(50, 50)})).pictures[
            MAIN
        ].extent == pytest.approx((4500, 12_600))


def test_a_scheduler_spreads_the_tiles_over_its_workers(tmp_path):
    distributed = pytest.importorskip("distributed")
    np.save(tmp_path / "land.npy", land().heights)
    words = (
        f"shadow {tmp_path}/land.npy --cell-size 60 --azimuth 20 --elevation 30 --backend cpu -o {tmp_path}/"
    )
    assert main((words + "whole.npy").split()) == 0
    local = {
        "n_workers": 2,
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**local) as cluster:
        assert (
            main((words + f"tiled.npy --tile-size 64 --scheduler {cluster.scheduler_address}").split()) == 0
        )
        done = [worker.state.executed_count for worker in cluster.workers.values()]
    assert sum(done) == 6 and min(done) > 0
    np.testing.assert_allclose(np.load(tmp_path / "tiled.npy"), np.load(tmp_path / "whole.npy"), atol=2e-3)
