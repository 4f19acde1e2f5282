"""One pixel's or one voxel's part in a reconstruction."""

import numpy as np

from skiagraph.core.intrinsics import rsqrt


def weighted(integral: float, hardening: float, weight: float, across: float, down: float) -> float:
    """`across` and `down` are the tangents of the ray's angles with the detector's normal."""
    return (
        (integral + hardening * integral * max(0, integral))
        * weight
        * rsqrt(1 + across * across + down * down)
    )


def cubic(distance: float) -> float:
    """Catmull and Rom's weight, which blurs far less than a linear one."""
    t = abs(distance)
    return (1.5 * t - 2.5) * t * t + 1 if t < 1 else ((2.5 - 0.5 * t) * t - 4) * t + 2


def blended(a: float, x: float, b: float, y: float, divisor: float, plus: float, lowest: float) -> float:
    """A ray that meets no voxel, or a voxel that no ray meets, has a divisor of 0 and adds nothing."""
    return max(lowest, plus + a * x + (b * y / divisor if divisor > 0 else 0))


def within_ball(x: float, y: float, z: float, radius: float) -> tuple[float, float, float]:
    share = min(1, radius / np.sqrt(x * x + y * y + z * z + 1e-37))
    return x * share, y * share, z * share
