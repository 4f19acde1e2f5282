"""What one cell makes of its own sun."""

from math import inf
from typing import Any

import numpy as np

from skiagraph.core.intrinsics import decay, rsqrt, saturate

NIGHT_M = 1e5
"""Where the planet's own shadow is higher than this, it counts as infinite."""
STEP_FROM = 0.25
"""Ground that is steeper by this much on one side of a cell begins to be a step, and at twice it is one."""
AIR_HEIGHTS_M = -500, 9000
THINNING_PER_M = 0.678 / 8435
"""The air's depth falls with the exponential of this times the height, within `AIR_HEIGHTS_M`."""
_LOWEST_M, _HIGHEST_M = AIR_HEIGHTS_M
STEPS_OF_ELEVATION, FIRST_STEP, STEPS_A_UNIT = 256, 32, 224
"""A sector's table goes by t / (1 + |t|) of the elevation's tangent. It is level at `FIRST_STEP`."""


def in_own_frame(
    sky: Any, sin_latitude: float, cos_latitude: float, sin_longitude: float, cos_longitude: float
) -> tuple[float, float, float]:
    """The unit vector to the sun at a place: north, east and up."""
    meridian = sky.meridian * cos_longitude + sky.east * sin_longitude
    east = sky.east * cos_longitude - sky.meridian * sin_longitude
    north = cos_latitude * sky.pole - sin_latitude * meridian
    return north, east, sin_latitude * sky.pole + cos_latitude * meridian


def place_in_air_table(sky: Any, up: float) -> float:
    return (max(sky.air_from, up) - sky.air_from) * sky.air_scale


def beam(
    sky: Any, north: float, east: float, up: float, lift: float, row: float, column: float
) -> tuple[float, float, float]:
    """The level unit vector to the sun (south, east), and the tangent of its elevation."""
    per_level = rsqrt(max(1e-30, east * east + north * north))
    tangent = (sky.gain * up + sky.base + sky.per_row * row + sky.per_column * column) * per_level
    run = max(0.5, 1 - lift * tangent)  # the air lifts no sun past the zenith
    return -north * per_level, east * per_level, (tangent + lift) / run if sky.refracts else tangent


def limb_shadow(tangent: float, fall_per_m2: float, over_floor_m: float) -> float:
    """How high over a cell the planet itself hides its sun, were all land as low as the map's lowest."""
    if tangent >= 0:
        return 0
    if tangent * tangent >= 4 * fall_per_m2 * NIGHT_M:
        return inf
    return max(0, tangent * tangent / (4 * fall_per_m2) - over_floor_m)


def slope(before: float, own: float, after: float, per_metre: float) -> float:
    """By central differences. It is one-sided beside a void, and on the gentler side of a roof's edge."""
    behind, ahead = (own - before) * per_metre, (after - own) * per_metre
    one = ahead if ahead == ahead else behind if behind == behind else 0
    steeper_by, mean = abs(ahead) - abs(behind), 0.5 * (behind + ahead)
    step = saturate(abs(steeper_by) * (1 / STEP_FROM) - 1)
    both = mean + step * ((behind if steeper_by > 0 else ahead) - mean)
    return both if both == both else one


def incidence(
    rise_east: float, rise_south: float, south: float, east: float, tangent: float
) -> tuple[float, float, float]:
    """The beam taken for a unit of level area, the lean away from it, and level over true area."""
    cosine = rsqrt(1 + tangent * tangent)
    away = (rise_east * east + rise_south * south) * cosine
    return max(0, tangent * cosine - away), away, rsqrt(1 + rise_east * rise_east + rise_south * rise_south)


def through_air(depth: float, height_m: float) -> float:
    """The share of the beam that arrives."""
    return decay(depth * decay(THINNING_PER_M * min(_HIGHEST_M, max(_LOWEST_M, height_m))))


def sky_glow(away: float) -> float:
    """The sky is brightest near the sun, which keeps the land's form inside shadows."""
    return max(0.3, 1 - 0.7 * away)


def steepest(
    patch: Any, drift: float, bow: float, corner: float, ahead: float, aside: float, across: float
) -> float:
    """The greatest rise for each step from an eye to a patch, whose corners stand so far above the eye."""
    along, twist = ahead - corner, across - ahead - (aside - corner)
    sideways = aside - corner - twist * patch.step
    start, bend = corner - along * patch.step - sideways * patch.lane, twist * drift - bow
    at = min(patch.far, max(patch.near, np.sqrt(start / bend)))
    rise = max(start / patch.far + bend * patch.far, start / at + bend * at)
    return along - twist * patch.lane + drift * sideways + rise


def line_crest(
    here: float, beside: float, share: float, crossed: float, behind: float, back: float
) -> tuple[float, float]:
    """The higher of a line's ground at a step and where it last crossed a lane, and how far back that is."""
    ground, before = (
        here + share * (beside - here) if share > 0 else here,
        crossed + back * (behind - crossed),
    )
    if before > ground or ground != ground:
        return before, back
    return ground, 0


def reception(
    outlook: Any,
    sector: Any,
    tangent: float,
    own: float,
    rise_east: float,
    rise_south: float,
    east_m: float,
    south_m: float,
) -> tuple[float, float, float, float, float]:
    """A cell's places in a sector's table, by elevation and level, and its normal as the centre sees it."""
    if outlook.rise_east == outlook.rise_east:
        rise_east, rise_south = outlook.rise_east, outlook.rise_south
    tangent = max(-2 * np.sqrt(outlook.fall_per_m2 * max(0, own + outlook.above - outlook.lowest)), tangent)
    if outlook.faces > 0:
        tangent = max(tangent, rise_east * sector.east + rise_south * sector.south)
    lean_east, lean_south = east_m * outlook.per_radius, south_m * outlook.per_radius
    lean = lean_east * sector.east + lean_south * sector.south
    squashed = (tangent - lean) / (max(0, 1 + tangent * lean) + abs(tangent - lean))
    place = min(STEPS_OF_ELEVATION - 0.001, max(0, FIRST_STEP + STEPS_A_UNIT * squashed))
    level = max(0, (min(_HIGHEST_M, own) - outlook.first_level_m) * outlook.levels_per_m)
    up = rsqrt(1 + rise_east * rise_east + rise_south * rise_south)
    upright = 1 + rise_east * lean_east + rise_south * lean_south
    return place, level, (lean_east - rise_east) * up, (lean_south - rise_south) * up, upright * up


def place_on_rim(rim: Any, east_m: float, south_m: float) -> float:
    """Of the lines that leave a map's sunward edges, the one through a point. See `surroundings.py`."""
    aside = south_m * rim.east - east_m * rim.south - rim.corner
    return min(2 * rim.half - 0.001, max(0, rim.half + aside * (rim.left if aside < 0 else rim.right)))


def far_shadow(tangent: float, fall_per_m2: float, along_m: float, top_along_m: float, top: float) -> float:
    """The top of the shadow of a point of the surroundings. See `Beyond.points`."""
    return (
        top
        + fall_per_m2 * along_m * along_m
        - (top_along_m - along_m) * (tangent - 2 * fall_per_m2 * along_m)
    )
