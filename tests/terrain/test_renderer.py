import numpy as np
import pytest

from oracles.terrain import rough_ground
from skiagraph.core.progress import Cancelled, Progress, watching
from skiagraph.core.render import MAIN, Box, Request, Viewport
from skiagraph.jobs.methods import compare_methods
from skiagraph.terrain import Terrain, relief, sun_hours
from skiagraph.terrain.engine import ENGINE, renderer
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.view.renderer import BLOCK

pytestmark = pytest.mark.emulated

HARD = TerrainParams(soft=False)


def hills():
    heights = rough_ground((60, 90))
    heights[10:20, 10:30] = np.nan
    return Terrain(heights, 10, latitude=46, longitude=7)


def still(terrain, params, viewport, backend, pane=MAIN):
    with renderer(Scene(terrain), backend) as drawer:
        return drawer.still(params, {pane: viewport}, pane).astype(int)


def test_picture_is_the_windows_size_and_covers_what_is_in_view(backend):
    terrain = hills()
    whole = relief(terrain, HARD.azimuth, HARD.elevation, soft=False, backend=backend)
    assert ((whole[..., 3] == 0) == np.isnan(terrain.heights)).all()
    with renderer(Scene(terrain), backend) as drawer:
        fitted = drawer.update(Request(HARD, {MAIN: Viewport(45, 100)})).pictures[MAIN]
        assert (fitted.rows, fitted.columns, fitted.extent) == (30, 45, (900, 600))
        corner = drawer.update(Request(HARD, {MAIN: Viewport(50, 40, Box(600, -100, 500, 400))})).pictures[
            MAIN
        ]
        assert corner.region == (600, 0, 300, 300)
        assert (drawer.read(MAIN, corner) == whole[:30, 60:]).all()


@pytest.mark.parametrize("width", [23, 40, 57])
def test_detail_finer_than_a_pixel_neither_aliases_nor_shimmers(backend, width):
    furrows = Terrain(np.tile([0.0, 0, 9, 9], (40, 100)), 10)
    params = HARD.replace(azimuth=270, elevation=30)
    pictures = [
        still(furrows, params, Viewport(width, 2, Box(x, 100, 3000, 200)), backend) for x in (300, 317)
    ]
    contrast = np.ptp(relief(furrows, 270, 30, soft=False, backend=backend)[20, 8:12], axis=0).max()
    # A tent passes under 5% of any wave finer than a pixel; a box would pass 22%, and picking cells all.
    assert np.ptp(np.reshape(pictures, (-1, 4)), axis=0).max() <= 0.05 * 4 / np.pi * contrast + 1


@pytest.mark.cuda
@pytest.mark.parametrize("pane", [MAIN, BLOCK])
@pytest.mark.parametrize("layer", ["relief", "shadow_height", "lit"])
def test_back_ends_draw_the_same(pane, layer):
    params = TerrainParams(layer=layer, curvature=True, radius_km=10)
    cpu, cuda = (still(hills(), params, Viewport(131, 77), backend, pane) for backend in ("cpu", "cuda"))
    assert np.mean(np.abs(cpu - cuda).max(axis=2) > 2) < 0.005


def test_3d_view_puts_a_tower_where_the_heading_says(backend):
    heights = np.zeros((41, 41))
    heights[19:22, 33:36] = 150  # east of the middle

    def tip(heading):
        params = HARD.replace(heading=heading, pitch=10)
        drawn = still(Terrain(heights, 10), params, Viewport(120, 80), backend, BLOCK)[..., 3] > 0
        return np.flatnonzero(drawn[drawn.any(axis=1)][0]).mean() - 59.5

    assert tip(0) == pytest.approx(0.96 * 120 * 140 / np.hypot(410, 410), abs=1.5)
    assert tip(180) == pytest.approx(-tip(0), abs=1)
    assert tip(90) == pytest.approx(0, abs=1)


@pytest.mark.parametrize("exaggeration", [1, 3])
def test_3d_view_stretches_heights_by_the_exaggeration(backend, exaggeration):
    heights = np.zeros((41, 41))
    heights[18:23, 18:23] = 60  # in the middle, where a metre of height is as long as one across
    params = HARD.replace(heading=0, pitch=5, exaggeration=exaggeration)
    drawn = still(Terrain(heights, 10), params, Viewport(400, 400), backend, BLOCK)[..., 3] > 127
    pixels_per_m, (sine, cosine) = 0.96 * 400 / np.hypot(410, 410), (np.sin(np.pi / 36), np.cos(np.pi / 36))
    far_edge_m = 205 * sine / (1 + 205 / np.hypot(410, 410) * cosine / 2.2)  # from 2.2 diagonals away
    over_the_plain = drawn[:, 150].argmax() - drawn[:, 200].argmax()
    assert over_the_plain == pytest.approx((60 * exaggeration * cosine - far_edge_m) * pixels_per_m, abs=2.5)


def test_sums_build_up_over_frames_and_outlast_a_pan_and_a_cancel(backend):
    terrain, params = hills(), TerrainParams(layer="sun_hours", whole_year=False, days=3, step_minutes=20)
    expected = sun_hours(terrain, params.date, days=3, step_minutes=20, backend=backend)
    with renderer(Scene(terrain), backend) as drawer:
        drawer._budget = lambda *_: (40, 60)
        frames = [drawer.update(Request(params, {MAIN: Viewport(50, 30 + n)})) for n in range(3)]
        assert [frame.more for frame in frames] == [True, True, False]
        assert drawer.value_at(40, 50, params) == expected[40, 50]
        later, cancelled = params.replace(days=2), Progress()
        cancelled.cancel()
        with watching(cancelled), pytest.raises(Cancelled):
            drawer.update(Request(later, {MAIN: Viewport(9, 9), BLOCK: Viewport(9, 9)}))
        assert drawer.value_at(40, 50, later) is None
        drawer.still(params, {MAIN: Viewport(9, 9)}, MAIN)
        assert drawer.value_at(40, 50, params) == expected[40, 50]


def test_cpu_drafts_of_a_large_map_are_coarse_but_alike():
    terrain = Terrain(rough_ground((150, 150)).repeat(8, 0).repeat(8, 1).cumsum(1) / 600, 10)
    with renderer(Scene(terrain), "cpu") as drawer:
        frames = (drawer.update(Request(HARD, {MAIN: Viewport(60, 60)}, draft)) for draft in (True, False))
        draft, final = (drawer.read(MAIN, frame.pictures[MAIN]).astype(int) for frame in frames)
    assert 0 < np.abs(draft - final).mean() < 3


def test_a_terrain_without_a_place_opens_with_a_sun_by_angles():
    params = TerrainParams(layer="sun_hours", sun_from="time", latitude=3, time_zone="Asia/Tokyo")
    assert TerrainParams.model_validate_json(params.model_dump_json()) == params
    assert ENGINE.adapt(params, Terrain(np.zeros((2, 2)), 1)) == TerrainParams()
    assert ENGINE.adapt(params, hills()) == TerrainParams(layer="sun_hours", sun_from="time")


@pytest.mark.parametrize("layer", ["relief", "sun_hours"])
def test_methods_are_compared_on_fresh_shadow_heights(backend, layer):
    params = TerrainParams(layer=layer, elevation=5, method="scan")
    scan, auto, ray, exact = compare_methods(ENGINE, hills(), params, backend)
    assert auto.difference == exact.difference
    assert min(scan.ms, ray.ms, exact.ms) > 0
    assert scan.difference == 0 <= ray.difference < 1e-3 < exact.difference < np.inf


def test_3d_view_shades_a_layer_by_the_slope_of_its_ground(backend):
    """Light comes from the left: 84% on level ground, and 24 points more for a rise of 1 to the right."""

    def red(slope):
        ramp = Terrain(np.tile(10.0 * slope * np.arange(41), (41, 1)), 10)
        params = TerrainParams(layer="lit", elevation=90, heading=0, pitch=80)
        return still(ramp, params, Viewport(100, 100), backend, BLOCK)[50, 50, 0]

    assert [red(slope) for slope in (-0.5, 0, 0.5)] == pytest.approx(
        255 * np.array([0.72, 0.84, 0.96]), abs=1
    )
