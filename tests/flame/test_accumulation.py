"""The chaos game and the histogram, against flames whose hits can be counted by hand."""

import dataclasses
from typing import get_args

import numpy as np
import pytest

from oracles.flame import gasket, spot, xform
from skiagraph.device import DeviceArray
from skiagraph.flame import Flame, Palette
from skiagraph.flame.backends import histogram
from skiagraph.flame.cuda import methods
from skiagraph.flame.cuda.histogram import PointSource
from skiagraph.flame.params import Method
from skiagraph.flame.rendering.histogram import Grid
from skiagraph.flame.rendering.tables import Structure, Tables

pytestmark = pytest.mark.emulated

RAMP = Palette.of(np.column_stack([np.arange(256), 255 - np.arange(256), np.full(256, 77)]) / 255)


def accumulated(flame, backend, iterations=3e5, method="atomic", start=0.0):
    """The sums, and the tally."""
    grid = Grid(*flame.size, flame.supersample, 0)
    with histogram(backend) as sums:
        sums.clear(grid, [flame], method, 0, iterations)
        sums.write(np.full((grid.rows, grid.columns, 4), start), 0)
        sums.aim(flame)
        sums.advance(iterations / 3)
        sums.advance(iterations * 2 / 3)
        return sums.read(), sums.tally()


def row_of_spots(*settings, **fields):
    """Xform i lands in pixel i."""
    xforms = tuple(spot(i + 0.5, 0.5, **each) for i, each in enumerate(settings))
    camera = {"size": (len(xforms), 1), "center": (len(xforms) / 2, 0.5), "scale": 1}
    return Flame(xforms=xforms, palette=RAMP, **camera | fields)


def shares(flame, backend):
    sums, tally = accumulated(flame, backend, 1e6)
    return sums[0, :, 3] / tally.iterations


def test_xforms_are_chosen_by_weight_and_seen_by_opacity(backend):
    flame = row_of_spots(
        {"weight": 1}, {"weight": 0}, {"weight": 4, "opacity": 0.5}, {"weight": 3, "opacity": 0}
    )
    assert shares(flame, backend) == pytest.approx([1 / 8, 0, 0.1 / 2, 0], rel=0.05)
    assert shares(row_of_spots({}, {"opacity": 2}), backend) == pytest.approx([0.5, 5], rel=0.03)


def test_xaos_makes_a_markov_chain(backend):
    flame = row_of_spots({"chaos": (0, 1, 0)}, {"chaos": (1, 0)}, {"weight": 3, "chaos": (1, 0, 0, 9)})
    assert shares(flame, backend) == pytest.approx(np.array([4, 4, 3]) / 11, rel=0.02)


def test_the_final_xform_moves_a_share_of_the_plots_but_not_the_orbit(backend):
    final = xform("linear", coefs=(1, 0, 0, 1, 1, 0), opacity=0.25)
    flame = row_of_spots({}, {"weight": 0}, {"weight": 0}, final=final)
    assert shares(flame, backend) == pytest.approx([0.75, 0.25, 0], rel=0.02)


def test_the_final_xform_tints_the_plots_but_not_the_orbit(backend):
    flame = row_of_spots({"color": 0}, final=xform("linear", color=201 / 256, color_speed=0.5))
    ((sums,),), _ = accumulated(flame, backend)
    assert 255 * sums[0] / sums[3] == pytest.approx(100, abs=0.01)


def test_an_orbit_that_starts_again_is_unseen_until_it_has_settled(backend):
    """Fifteen halvings bring any start within 0.03 pixels of the middle."""
    flame = Flame(xforms=(xform("linear", coefs=(0.5, 0, 0, 0.5, 0, 0)),), size=(9, 9), scale=1000)
    sums, _ = accumulated(flame, backend, 1e6)
    assert np.argwhere(sums[..., 3]).tolist() == [[4, 4]]


def test_a_bad_value_is_tried_again_and_not_counted(backend):
    flame = row_of_spots({}, {"post": (1e20, 0, 0, 1, 0, 0)}, center=(0.5, 0.5), size=(1, 1))
    # Five bad values in a row give a random point, which is in the pixel one time in four.
    assert shares(flame, backend) == pytest.approx([1 - 3 / 4 / 32], abs=0.004)


@pytest.mark.parametrize(("mode", "red"), [("step", 100), ("linear", 100.75)])
def test_palette_modes(backend, mode, red):
    flame = row_of_spots({"color": 100.75 / 256}, palette_mode=mode)
    ((sums,),), _ = accumulated(flame, backend)
    assert 255 * sums[:3] / sums[3] == pytest.approx([red, 255 - red, 77], abs=0.01)


def test_the_camera_has_y_down_and_turns_clockwise(backend):
    flame = Flame(xforms=(spot(3.1, 1.1),), size=(40, 30), center=(1, 1), scale=2.5, zoom=1, supersample=2)
    for rotate, cell in [(0, (31, 61)), (90, (51, 39))]:
        sums, _ = accumulated(flame.replace(rotate=rotate, center=(0.99, 0.99)), backend, 1e3)
        assert np.argwhere(sums[..., 3]).tolist() == [[cell[0], cell[1] - (rotate == 90)]]


def test_bright_cells_keep_counting(backend):
    start = 2.0**36
    sums, tally = accumulated(row_of_spots({"color": 0.5, "color_speed": 1}), backend, start=start)
    assert sums[0, 0] - start == pytest.approx(
        tally.iterations * np.array([128, 127, 77, 255]) / 255, rel=1e-3
    )


def test_no_hit_is_lost_where_many_collide(backend):
    """Most of the hits fall on one cell, and the rest on more cells than a block can keep to itself."""
    flame = Flame(xforms=(spot(0, 0, weight=3), xform("square")), palette=RAMP, size=(64, 64), scale=60)
    sums, tally = accumulated(flame, backend, 2e6)
    assert sums[..., 3].sum() == pytest.approx(tally.iterations, rel=5e-4)
    np.testing.assert_allclose(sums[..., 0] + sums[..., 1], sums[..., 3], rtol=1e-5)
    np.testing.assert_allclose(sums[..., 2], sums[..., 3] * 77 / 255, rtol=1e-5)


@pytest.mark.cuda
@pytest.mark.parametrize("size", [(9, 7), (700, 800)])
def test_the_exact_methods_agree_to_the_bit_and_direct_owns_up(size, monkeypatch):
    small_cache = dataclasses.replace(methods.card(), l2_bytes=2**20)
    monkeypatch.setattr(methods, "card", lambda: small_cache)
    flame = gasket(palette=RAMP, center=(0.3, 0)).resized(*size)
    found = {method: accumulated(flame, "cuda", 5e5, method) for method in get_args(Method)}
    exact, tally = found["atomic"]
    assert tally.lost_share is None
    assert exact.sum() > 1e5
    assert (found["sort"][0] == exact).all()
    assert (found["tiles"][0] == exact).all()
    assert (found["auto"][0] == exact).all()
    sums, tally = found["direct"]
    assert tally.lost_share == pytest.approx(1 - sums[..., 3].sum() / exact[..., 3].sum(), abs=1e-9)


@pytest.mark.cuda
def test_a_warp_runs_one_xform_and_its_points_stay_apart():
    flame = gasket()
    source = PointSource(flame.replace(xforms=tuple(each.replace(color_speed=1) for each in flame.xforms)))
    points = DeviceArray((source.batch, 4), np.float32)
    source.fill(points)
    warps = points.download().reshape(-1, 32, 4)
    source.close()
    assert (warps[..., 2] == warps[:, :1, 2]).all()
    assert set(warps[:, 0, 2]) == {0, 0.5, 1}
    assert len(np.unique(warps[..., :2].reshape(-1, 2), axis=0)) > 0.8 * source.batch


def test_the_alias_table_keeps_the_odds():
    weights = np.random.default_rng(0).random(200) ** 6 * (np.arange(200) % 7 > 0)
    flame = Flame(xforms=tuple(xform(weight=weight) for weight in weights))
    (row,) = Tables.of(flame, Structure.of([flame])).choices
    kept = (row >> 12) / 2**20
    odds = (kept + np.bincount(row & 4095, 1 - kept, 200)) / 200
    np.testing.assert_allclose(odds, weights / weights.sum(), atol=1e-7)
    assert not odds[weights == 0].any()
