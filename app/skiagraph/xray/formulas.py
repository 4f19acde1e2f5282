"""From a voxel's value to its density, from a ray's result to its pixel, and a ray's steps among labels."""

from math import inf

import numpy as np

from skiagraph.xray.rays import BRICK


def density(value: float, threshold: float, air: float, extra_bone_gain: float) -> float:
    """What rays add up. A value below the threshold, or not finite, has none."""
    return value + extra_bone_gain * max(0, value) - air if value >= threshold and value < inf else 0


def transmitted(value: float, absorption: float) -> float:
    """The share of the beam that gets through, by Beer and Lambert."""
    return np.exp(min(10, -absorption * value))


def line_integral(count: float, photons: float, absorption: float) -> float:
    """The inverse, from a count of photons. A pixel that none reached is given half of one."""
    return np.log(photons / max(0.5, count)) / absorption


def by_ray(
    value: float,
    u: float,
    v: float,
    u_moment: float,
    v_moment: float,
    depth: float,
    du: float,
    dv: float,
    pace: float,
) -> tuple[float, float, float, float, float, float]:
    """The derivatives of `joseph`'s sum by a ray's origin and by its heading, with the main axis last.

    It takes the sums of the samples, of their slopes along u and v, and of those times the plane's number.
    The ray starts at `depth` along its main axis, goes along that at `pace`, and by du and dv for each plane.
    """
    by_u, by_v = (u_moment + (0.5 - depth) * u) / pace, (v_moment + (0.5 - depth) * v) / pace
    return u, v, -du * u - dv * v, by_u, by_v, -du * by_u - dv * by_v - value / pace


# A ray's way through boxes of one label, along one axis. A cell is a voxel's index.


def cell_at(place: float, low: float, high: float) -> float:
    return min(max(low, np.floor(place)), high - 1)


def face_ahead(cell: float, reach: float, heading: float) -> float:
    """Of the voxel, or with a `reach` of that many bricks."""
    brick = BRICK * np.floor(cell * (1 / BRICK))
    if heading > 0:
        return brick + BRICK * reach if reach > 0 else cell + 1
    return brick + BRICK * (1 - reach) if reach > 0 else cell


def arrival(face: float, origin: float, inverse_heading: float) -> float:
    return (face - origin) * inverse_heading if abs(inverse_heading) < inf else inf


def next_cell(cell: float, face: float, place: float, heading: float, overdue: float) -> float:
    """Past the face once the ray has arrived there. It never goes back, however places are rounded."""
    if heading > 0:
        return face if overdue >= 0 else min(max(cell, np.floor(place)), face - 1)
    return face - 1 if overdue >= 0 else max(min(cell, np.floor(place)), face)
