"""The numbers that turn a histogram into a picture: log density, density estimation, filter and gamma."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from skiagraph.device.structs import struct
from skiagraph.flame.model import FilterShape, Flame
from skiagraph.flame.rendering import curves, formulas
from skiagraph.flame.rendering.formulas import EXACT_LEVELS
from skiagraph.flame.rendering.layers import heaviest


def _pieces(*pieces: tuple[float, list[float]]) -> Callable[[np.ndarray], np.ndarray]:
    """Polynomials in |t|, each up to its limit."""
    return lambda t: np.select(
        [abs(t) < end for end, _ in pieces], [np.polyval(p, abs(t)) for _, p in pieces]
    )


def _windowed(*terms: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda t: np.sinc(t) * sum(term * np.cos(k * np.pi * t) for k, term in enumerate(terms))


def _lanczos(lobes: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda t: np.sinc(t) * np.sinc(t / lobes) ** 2 * (abs(t) < lobes)


_QUADRATIC = _pieces((0.5, [-1, 0, 0.75]), (1.5, [0.5, -1.5, 1.125]))
# Support and kernel. None needs to sum to 1.
_FILTERS: dict[FilterShape, tuple[float, Callable[[np.ndarray], np.ndarray]]] = {
    "gaussian": (1.5, lambda t: np.exp(-2 * t * t)),
    "hermite": (1, _pieces((1, [2, -3, 0, 1]))),
    "box": (0.5, lambda t: 1.0 * ((t > -0.5) & (t <= 0.5))),
    "triangle": (1, _pieces((1, [-1, 1]))),
    "bell": (1.5, _QUADRATIC),
    "quadratic": (1.5, _QUADRATIC),
    "bspline": (2, _pieces((1, [3, -6, 0, 4]), (2, [-1, 6, -12, 8]))),
    "mitchell": (2, _pieces((1, [21, -36, 0, 16]), (2, [-7, 36, -60, 32]))),
    "catrom": (2, _pieces((1, [3, -5, 0, 2]), (2, [-1, 5, -8, 4]))),
    "blackman": (1, _windowed(0.42, 0.5, 0.08)),
    "hanning": (1, _windowed(0.5, 0.5)),
    "hamming": (1, _windowed(0.54, 0.46)),
    "lanczos2": (2, _lanczos(2)),
    "lanczos3": (3, _lanczos(3)),
}


def filter_taps(flame: Flame) -> np.ndarray:
    """The weights of the cells around a pixel's centre, along one axis: for colour, and for alpha."""
    return _tap_pairs(flame.filter_shape, flame.filter, flame.supersample, flame.program == "jwildfire")


@lru_cache(maxsize=16)
def _tap_pairs(shape: FilterShape, radius: float, supersample: int, as_jwildfire: bool) -> np.ndarray:
    """JWildfire narrows a filter to whole cells, and smooths alpha where it sharpens colour."""

    def narrowed(shape: FilterShape, radius: float) -> np.ndarray:
        cells = 2 * _FILTERS[shape][0] * supersample
        return _taps(
            shape, math.floor(cells * radius) / cells + 1e-9 if as_jwildfire else radius, supersample
        )

    colour = narrowed(shape, radius)
    both = colour, narrowed("gaussian", 0.75) if as_jwildfire and colour.min() < -1e-6 else colour
    return np.column_stack([np.pad(taps, (max(map(len, both)) - len(taps)) // 2) for taps in both])


def _taps(shape: FilterShape, radius: float, supersample: int) -> np.ndarray:
    support, curve = _FILTERS[shape]
    count = math.floor(2 * support * supersample * radius) + 1
    count += (count - supersample) % 2
    taps = curve((np.arange(count) - (count - 1) / 2) / max(supersample * radius, 1e-9))
    if taps.sum() < 1e-30:  # too narrow to touch any cell's centre
        taps = np.ones(count)
    return (taps / taps.sum()).astype(np.float32)


def estimator_levels(flame: Flame) -> np.ndarray | None:
    """How a cell is blurred, by the level of its count; None if density estimation is off.

    A row holds k, limit, scale and reach. The cell at offset (i, j) gets scale 2^(k (i^2 + j^2)) of the
    value if i^2 + j^2, plus a half for each of i and j that is 0, is at most the limit. That is flam3's
    disc, which leaves out the four cells where it just touches an axis. Reach is the largest offset.
    """
    if flame.estimator_radius <= flame.estimator_minimum:
        return None
    widest, narrowest = (flame.supersample * r + 1 for r in (flame.estimator_radius, flame.estimator_minimum))
    return _levels(widest, narrowest, flame.estimator_curve)


@lru_cache(maxsize=16)
def _levels(widest: float, narrowest: float, curve: float) -> np.ndarray:
    beyond = np.arange(math.ceil(widest / narrowest) + 1.0)
    with np.errstate(over="ignore"):
        counts = np.r_[1 : EXACT_LEVELS + 1, beyond ** (1 / max(curve, 0.02)) + EXACT_LEVELS + 1]
        radii = np.maximum(narrowest, widest / counts**curve)
    rows = []
    for radius in radii.tolist():
        offsets = np.arange(-math.floor(radius), math.floor(radius) + 1)
        bell = np.exp(-4.5 * (offsets / radius) ** 2)
        half_rows = np.sqrt(np.maximum(radius**2 - offsets**2, 0)).astype(int)
        total = bell @ (2 * np.cumsum(bell[len(bell) // 2 :])[half_rows] - 1)
        limit = math.floor(radius**2) + (0.25 if radius.is_integer() else 0.75)
        rows.append((-4.5 * math.log2(math.e) / radius**2, limit, 1 / total, math.ceil(radius) - 1))
    return np.array(rows, np.float32)


def estimator_reach(flame: Flame) -> int:
    """The farthest that density estimation carries a hit, in cells."""
    on = flame.estimator_radius > flame.estimator_minimum
    return math.ceil(flame.supersample * flame.estimator_radius) if on else 0


def border(flame: Flame) -> int:
    """The cells beyond the picture's edge that have a say in it."""
    overhang = max(len(filter_taps(flame)) - flame.supersample, 0) // 2
    return overhang + estimator_reach(flame) + flame.supersample // 2


def _finite(value: float) -> float:
    return min(max(value, -1e30), 1e30)


DENSITY = struct(
    "Density",
    **dict.fromkeys(("gain", "per_hit", "glow", "crowding", "curve"), "f4"),
    tint=("f4", 3),
    window="i4",
)


def density(flame: Flame, iterations: float) -> np.ndarray:
    """A cell with n hits is scaled by (gain ln(1 + per_hit n) + glow / (n + 1)) / n, and tinted.

    But for the glow, that stays steady as iterations grow. The cell's blur depends on `crowding` times the
    hits within `window` cells.
    """
    s, iterations = flame.supersample, max(iterations, 1)
    per_hit, glow, tint = _finite(s * flame.pixels_per_unit) ** 2 / iterations, 0.0, [1.0] * 3
    match flame.program:
        case "flam3" | "apophysis":
            gain = flame.brightness * 268 / 256
        case "fractorium":
            gain = flame.brightness
        case "jwildfire":
            gain, per_hit = 2 * flame.contrast * flame.brightness / math.log(10), per_hit / flame.contrast
            glow = flame.low_density_brightness * s * s * math.prod(flame.size) / iterations / flame.contrast
            white = heaviest(flame) * 200 * 255 / 256 / flame.white_level
            tint = [_finite(factor * white) for factor in flame.balance]
    crowding = 1 if s % 2 else (s / (s + 1)) ** 2
    numbers = _finite(gain), min(per_hit, 1e20), _finite(glow), crowding, _finite(flame.estimator_curve)
    return np.array((*numbers, tint, s // 2), DENSITY)


GAMMA = struct(
    "Gamma",
    **dict.fromkeys(("exponent", "threshold", "slope", "vibrancy", "highlight_power"), "f4"),
    background=("f4", 3),
    transparent="i4",
    cover="f4",  # a factor for alpha
    saturation="f4",  # to add
    rounding="f4",  # added to a level before it is cut to a whole one
    linear="i4",
    curved="i4",
    curves=("u2", 3 * 256),  # 256 times the level, so that a kernel can take it all by value
)


def gamma(flame: Flame, transparent: bool, bits: int = 8) -> np.ndarray:
    """`slope` is that of the straight line which gamma becomes far below the threshold."""
    exponent, threshold = _finite(1 / flame.gamma), _finite(flame.gamma_threshold)
    slope = math.exp(min((exponent - 1) * math.log(threshold), 69)) if threshold else 0
    rest = _finite(flame.vibrancy), _finite(flame.highlight_power), flame.background, transparent
    own = flame.program == "jwildfire"
    cover, saturation = (
        1 - own * math.atan(3 * (flame.fg_opacity - 1)) / 1.25,
        own * _finite(flame.saturation - 1),
    )
    bent = any(flame.curves), np.rint(256 * curves.tables(flame.curves))
    return np.array(
        (exponent, threshold, slope, *rest, cover, saturation, 0.5 * (own and bits == 8), bits == 32, *bent),
        GAMMA,
    )


def blank(flame: Flame, transparent: bool, dtype: np.dtype) -> np.ndarray:
    """A pixel that no hit comes near."""
    numbers = gamma(flame, transparent, 8 * dtype.itemsize).view(np.recarray)
    plain = formulas.saturated(numbers, *np.minimum(256 * np.array(flame.background), 255))
    bent = (
        np.interp(level, range(256), row / 256)
        for level, row in zip(plain, numbers.curves.reshape(3, -1), strict=True)
    )
    return (
        np.array([*(formulas.decoded(numbers, level) for level in bent), 1])
        * scales(dtype)
        * (not transparent)
    ).astype(dtype)


def scales(dtype: np.dtype) -> np.ndarray:
    """From colour of 0 to 255 and alpha of 0 to 1, to a pixel's numbers."""
    if dtype.kind == "f":
        return np.array([1 / 255] * 3 + [1], np.float32)
    most = np.iinfo(dtype).max
    return np.array([(most + 1) // 256] * 3 + [most], np.float32)
