"""The 3D camera, for an editor that works in the plane z = 0."""

import math

import numpy as np

from skiagraph.flame.editing.affine import turn
from skiagraph.flame.model import Flame

_PLACING = (
    *("center", "scale", "zoom", "rotate"),
    *("pitch", "yaw", "bank", "perspective", "camera_shift"),
)
_NEAREST = 0.02  # of the camera's distance
_EDGE_ON = 0.02  # of the plane's area


class Ground:
    """Between the plane z = 0 and what the 3D camera makes of it, before the picture is panned or turned."""

    def __init__(self, flame: Flame) -> None:
        own = flame.program == "jwildfire"
        # Each coordinate is a row of factors for (x, y, 1).
        x, y, one = np.eye(3)
        flat = (x + 1j * y) * turn(-flame.yaw)
        front = (flat.real - 1j * one * flame.focus_depth * (not own)) * turn(-flame.bank * own)
        side = (flat.imag + 1j * front.imag) * turn(flame.pitch)
        across, down, nearer = flame.camera_shift if own else (0, 0, 0)
        seen = front.real + 1j * side.real + one * complex(across, down) * turn(-flame.rotate)
        distance = one * (1 + nearer) - flame.perspective * (side.imag + one * nearer)
        matrix = np.array([seen.real, seen.imag, distance])
        self.is_edge_on = bool(abs(np.linalg.det(matrix)) < _EDGE_ON)
        self._forth = matrix.tolist()
        self._back = None if self.is_edge_on else np.linalg.inv(matrix).tolist()

    def seen(self, point: complex) -> complex | None:
        """None if it is behind the camera."""
        return _mapped(self._forth, point)

    def under(self, seen: complex) -> complex | None:
        """None beyond the horizon, or if the plane is seen edge on."""
        return _mapped(self._back, seen) if self._back else None


def _mapped(matrix: list[list[float]], point: complex) -> complex | None:
    x, y, distance = (a * point.real + b * point.imag + c for a, b, c in matrix)
    return complex(x, y) / distance if distance > _NEAREST else None


def tilted(flame: Flame, degrees: complex) -> Flame:
    """As a turntable that is pushed at its front edge, by a step across and down the picture."""
    step = degrees * turn(-flame.rotate)
    yaw, pitch = (math.remainder(angle, 360) for angle in (flame.yaw + step.real, flame.pitch - step.imag))
    return flame.replace(yaw=round(yaw, 6), pitch=round(pitch, 6)).centred_on(flame.middle)


def seen_as(flame: Flame, other: Flame) -> Flame:
    """From where the other's camera stands. It keeps its own size and depth of field."""
    other = other if other.size == flame.size else other.fitted(*flame.size)
    seen = flame.replace(**{name: getattr(other, name) for name in _PLACING})
    return seen if seen.middle == other.middle else seen.centred_on(other.middle)
