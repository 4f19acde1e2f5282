"""Density estimation, filters and gamma, on a fixed histogram."""

import colorsys
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from oracles.flame import gasket, tone_mapped
from skiagraph.core.errors import collecting_notes
from skiagraph.flame import Palette, render
from skiagraph.flame.backends import histogram
from skiagraph.flame.model import FilterShape
from skiagraph.flame.rendering import formulas, tone
from skiagraph.flame.rendering.curves import along
from skiagraph.flame.rendering.histogram import Grid

pytestmark = pytest.mark.emulated

ITERATIONS = 30_000


def developed(flame, backend, hits_for, transparent=False, early_clip=False):
    """The sums, their border, and their 16-bit picture."""
    grid = Grid(*flame.size, flame.supersample, tone.border(flame))
    colours = np.random.default_rng(1).integers(256, size=(grid.rows, grid.columns, 4)) / 255
    colours[..., 3] = 1
    sums, gamma = colours * hits_for(grid)[..., None], tone.gamma(flame, transparent)
    with histogram(backend) as cells:
        cells.clear(grid, [flame], "atomic", 0, 1)
        cells.write(sums, ITERATIONS)
        cells.develop(flame, clip=gamma if early_clip else None)
        plain, deep = (np.empty((cells.grid.height, cells.grid.width, 4), t) for t in (np.uint8, np.uint16))
        cells.fill(gamma, plain)
        cells.fill(gamma, deep)
        assert (plain[..., :3] == deep[..., :3] >> 8).all()
    return sums, grid.border, deep / [256, 256, 256, 257]


def varied(grid):
    """Lone hits on the left, and on the right cells of up to a hundred thousand."""
    random = np.random.default_rng(0)
    shape, rightward = (grid.rows, grid.columns), np.linspace(0, 1, grid.columns)
    hits = np.floor(10 ** (5 * rightward**3 * random.random(shape)))
    return hits * (random.random(shape) < (0.02 + 0.3 * rightward**2) / grid.supersample**2)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"estimator_radius": 0},
        {"estimator_radius": 0, "filter": 0, "supersample": 2},
        {"estimator_radius": 0, "filter": 0.1, "supersample": 4},
        {"estimator_radius": 4.3, "estimator_minimum": 1.5, "estimator_curve": 0.6, "filter": 1.7},
        {"estimator_radius": 35, "size": (70, 6)},
        {"supersample": 2, "estimator_radius": 11, "estimator_curve": 0.3, "filter": 1},
        {"supersample": 3, "estimator_radius": 2, "zoom": 1},
        {"brightness": 40, "highlight_power": 1.5, "vibrancy": 0.6, "background": (0.2, 0.5, 1)},
        {"brightness": 40, "highlight_power": -0.3, "gamma": 2, "gamma_threshold": 0},
        {"gamma_threshold": 0.3, "vibrancy": 0, "transparent": True},
        {"brightness": 20, "supersample": 2, "estimator_radius": 1, "early_clip": True},
        {"transparent": True, "early_clip": True},
    ],
    ids=str,
)
def test_every_pixel_follows_flam3s_formulas(backend, fields):
    fields = dict(fields)
    options = {name: fields.pop(name, False) for name in ("transparent", "early_clip")}
    flame = gasket(**{"size": (53, 23), "scale": 60} | fields)
    sums, border, picture = developed(flame, backend, varied, **options)
    expected = tone_mapped(sums, ITERATIONS, flame, border, **options)
    assert np.ptp(expected) > 50
    np.testing.assert_allclose(picture, expected, atol=0.02)


@pytest.mark.parametrize("shape", get_args(FilterShape))
def test_a_filter_keeps_an_even_field_even(backend, shape):
    flame = gasket(size=(5, 4), supersample=2, filter=1.3, filter_shape=shape, estimator_radius=0, gamma=1)
    *_, picture = developed(flame, backend, lambda grid: np.ones((grid.rows, grid.columns)), transparent=True)
    alpha = 255 * 4 * 268 / 256 * np.log1p(36**2 / ITERATIONS)
    np.testing.assert_allclose(picture[..., 3], alpha, atol=0.01)


@pytest.mark.parametrize(
    ("shape", "count", "at_half", "at_one_and_a_half"),
    [
        ("gaussian", 7, np.exp(-0.5), np.exp(-4.5)),
        ("hermite", 5, 1 / 2, None),
        ("triangle", 5, 1 / 2, None),
        ("bell", 7, 2 / 3, 0),
        ("quadratic", 7, 2 / 3, 0),
        ("bspline", 9, 23 / 32, 1 / 32),
        ("mitchell", 9, 77 / 128, -5 / 128),
        ("catrom", 9, 9 / 16, -1 / 16),
        ("blackman", 5, 0.68 / np.pi, None),
        ("hanning", 5, 1 / np.pi, None),
        ("hamming", 5, 1.08 / np.pi, None),
        ("lanczos2", 9, 16 / np.pi**3, -16 / 27 / np.pi**3),
        ("lanczos3", 13, 18 / np.pi**3, -8 / 3 / np.pi**3),
    ],
)
def test_each_name_has_its_own_kernel(shape, count, at_half, at_one_and_a_half):
    taps = tone.filter_taps(gasket(filter=2, filter_shape=shape))[:, 0]
    relative = taps[count // 2 :] / taps[count // 2]
    assert len(taps) == count
    assert relative[1] == pytest.approx(at_half, abs=1e-6)
    assert at_one_and_a_half is None or relative[3] == pytest.approx(at_one_and_a_half, abs=1e-6)


def test_negative_lobes_leave_no_bright_fringe(backend):
    def one_cell(grid):
        hits = np.zeros((grid.rows, grid.columns))
        hits[grid.border + 5, grid.border + 5] = 1000
        return hits

    flame = gasket(size=(11, 11), filter=2, filter_shape="catrom", estimator_radius=0, vibrancy=0.5)
    *_, picture = developed(flame, backend, one_cell)
    assert picture[5, 5, :3].any()
    assert not picture[5, 8, :3].any()


def test_jwildfires_low_density_brightness_adds_light_that_falls_with_the_hits(backend):
    """With gamma 1 the light adds up, and the glow of a cell with n hits goes as 1 / (n + 1)."""

    def alpha(glow, hits):
        fields = {"gamma": 1, "estimator_radius": 0, "filter": 0, "supersample": 1, "brightness": 0.01}
        flame = gasket().replace(program="jwildfire", size=(64, 64), low_density_brightness=glow, **fields)
        return developed(flame, backend, lambda grid: np.full((grid.rows, grid.columns), hits), True)[2][
            9, 9, 3
        ]

    one, three = (alpha(1, hits) - alpha(0, hits) for hits in (1, 3))
    assert one == pytest.approx(2 * three, rel=0.01) and one > 1


def _coloured(**fields):
    palette = Palette.of(np.linspace((0.9, 0.5, 0.2), (0.1, 0.6, 0.8), 256))
    return gasket(palette=palette, background=(0.1, 0.2, 0.3), **fields)


def test_curves_bend_each_channel_after_the_common_one(backend):
    flame, backwards, hump = _coloured(), [(0, 1), (1, 0)], [(0, 0), (0.5, 0.75), (1, 1)]
    plain = render(flame, bits=16, backend=backend)[..., :3] / 256 / 255
    bent = render(
        flame.replace(curves=[backwards, (), hump, [(0.2, 0.1), (0.6, 0.5)]]), bits=16, backend=backend
    )
    spline = CubicSpline(*zip(*hump, strict=True), bc_type="natural")  # Fractorium's, for three points
    expected = [1 - plain[..., 0], spline(1 - plain[..., 1]), np.clip(0.9 - plain[..., 2], 0.1, 0.5)]
    np.testing.assert_allclose(bent[..., :3] / 256 / 255, np.dstack(expected), atol=1.5e-3)


@pytest.mark.parametrize("saturation", [0.7, 1.3])
def test_jwildfires_saturation_is_added_in_hsl(backend, saturation):
    flame = _coloured(program="jwildfire")
    plain, changed = (
        render(flame.replace(saturation=s), bits=16, backend=backend)[..., :3].reshape(-1, 3) / 256 / 255
        for s in (1, saturation)
    )
    hls = (colorsys.rgb_to_hls(*pixel) for pixel in plain)
    expected = [
        colorsys.hls_to_rgb(hue, light, np.clip(s + saturation - 1, 0, 1) * (s > 0)) for hue, light, s in hls
    ]
    np.testing.assert_allclose(changed, expected, atol=5e-3)


@pytest.mark.parametrize("early_clip", [False, True])
def test_floats_are_linear_light_with_the_highlights_kept(backend, early_clip):
    flame = _coloured(brightness=30, gamma=2, filter=0)
    shown = render(flame, bits=16, early_clip=early_clip, backend=backend)[..., :3] / 256 / 255
    light = render(flame, bits=32, early_clip=early_clip, backend=backend)
    assert light.dtype == np.float32 and light.max() > 2 and (light[..., 3] == 1).all()
    encoded = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    np.testing.assert_allclose(np.minimum(encoded[..., :3], 1), shown, atol=1e-4)
    with collecting_notes():
        assert render(flame.replace(xforms=()), bits=32, backend=backend)[0, 0] == pytest.approx(light[-1, 0])


def test_a_curves_points_may_all_but_coincide():
    assert along(((0, 0), (1e-320, 0.5), (1, 1)), np.array([0, 0.5, 1])) == pytest.approx([0.5, 0.75, 1])


def test_a_colour_one_rounding_from_grey_stays_grey_when_saturated():
    grey, gamma = np.float32(0.5), SimpleNamespace(saturation=np.float32(0.2))
    assert formulas.saturated(gamma, grey, grey, np.nextafter(grey, np.float32(0))) == pytest.approx(
        [0.5] * 3
    )
