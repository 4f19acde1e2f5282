"""From a point in space to the plane of the picture. These functions are traced, as variations are."""

import math
from math import exp, log, sqrt
from random import random

from skiagraph.flame.emitter.shapes import Lens
from skiagraph.flame.emitter.values import Point
from skiagraph.flame.model import Flame
from skiagraph.flame.variations.plane import EPS, any_direction, cis, squared


def lenses(flame: Flame) -> list[Lens]:
    found: list[Lens] = []
    if flame.is_tilted:
        numbers = {name: math.radians(getattr(flame, name)) for name in ("pitch", "yaw", "bank", "rotate")}
        for name in (
            "perspective",
            "focus_depth",
            "blur_fade",
            "point_focus",
            "focus_area",
            "focus_exponent",
        ):
            numbers[name] = getattr(flame, name)
        numbers |= dict(zip(("shift_x", "shift_y", "shift_z"), flame.camera_shift, strict=True))
        numbers |= dict(zip(("focus_x", "focus_y", "focus_z"), flame.focus, strict=True))
        numbers |= {
            "width": flame.size[0] / flame.pixels_per_unit,
            "height": flame.size[1] / flame.pixels_per_unit,
        }
        if flame.program == "jwildfire":
            found.append(
                (_jwildfires_camera, numbers | {"blur": flame.depth_of_field * flame.blur_scale / 10})
            )
        else:
            curve = flame.blur_curve * (flame.program == "fractorium")
            found.append((_camera, numbers | {"blur": flame.depth_of_field / 10, "curve": curve}))
    if flame.program == "jwildfire" and flame.antialias_amount:
        cell = 1 / (flame.pixels_per_unit * flame.supersample)
        found.append(
            (_antialias, {"cell": cell, "amount": flame.antialias_amount, "radius": flame.antialias_radius})
        )
    return found


def _turned(z: complex, depth: float, yaw: float, bank: float, pitch: float) -> tuple[complex, float]:
    """About the z, y and x axes, in that order."""
    flat = z * cis(-yaw)
    front = complex(flat.real, depth) * cis(-bank)
    side = complex(flat.imag, front.imag) * cis(pitch)
    return complex(front.real, side.real), side.imag


def _camera(
    z: complex,
    depth: float,
    pitch: float = 0,
    yaw: float = 0,
    perspective: float = 0,
    focus_depth: float = 0,
    blur: float = 0,
    curve: float = 0,
    width: float = 1,
    height: float = 1,
) -> complex:
    """Apophysis's and Fractorium's. Points behind it are plotted too, upside down."""
    seen, near = _turned(z, depth - focus_depth, yaw, 0, pitch)
    outward = 100 * squared(complex(seen.real / width, seen.imag / height)) / curve if curve else 1
    return (seen + blur * outward * near * random() * any_direction()) / (1 - perspective * near)


def _jwildfires_camera(
    z: complex,
    depth: float,
    pitch: float = 0,
    yaw: float = 0,
    bank: float = 0,
    rotate: float = 0,
    perspective: float = 0,
    shift_x: float = 0,
    shift_y: float = 0,
    shift_z: float = 0,
    blur: float = 0,
    blur_fade: float = 1,
    focus_depth: float = 0,
    point_focus: float = 0,
    focus_x: float = 0,
    focus_y: float = 0,
    focus_z: float = 0,
    focus_area: float = 0.5,
    focus_exponent: float = 2,
) -> Point:
    """The shift and the focus are measured along the picture's edges, which `rotate` turns later."""
    seen, near = _turned(z, depth, yaw, bank, pitch)
    seen, near = seen + complex(shift_x, shift_y) * cis(-rotate), near + shift_z
    away = (squared(seen - complex(focus_x, focus_y) * cis(-rotate)) + (near - focus_z) ** 2) ** (
        1 / focus_exponent
    )
    t = 1 if away > focus_area else max(1 - 2.25 * (focus_area - away) / focus_area, 0)
    unsharp = away * t**3 * (t * (6 * t - 15) + 10) if point_focus else max(focus_depth - near, 0)
    reach = blur * unsharp * (random() if random() < blur_fade else 1)
    distance = 1 - perspective * near + shift_z
    return Point((seen + reach * any_direction()) / distance, hidden=distance < EPS)


def _antialias(z: complex, cell: float = 1, amount: float = 0, radius: float = 0) -> complex:
    """JWildfire scatters some of the hits, which brightens fine detail by as much as a third."""
    reach = exp(radius * sqrt(-log(random() * (1 - 1e-6) + EPS))) - 1
    return z + cell * reach * any_direction() if random() < amount else z
