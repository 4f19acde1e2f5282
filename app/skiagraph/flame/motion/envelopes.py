"""One motion curve: its keys among an element's attributes, and its value at a frame."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from skiagraph.flame.model import Attributes

PART = re.compile(
    r"(.+)_(enabled|view_[xy]m(in|ax)|interpolation|selected_idx|locked|point_count|parent_curve|[xy]\d+)"
)
"""An attribute of the curve that its first group names."""

_MOST_PARENTS = 64
_MOST_STEPS = 256


def catmull_rom(t: float | np.ndarray) -> np.ndarray:
    """The weights of four points, a share `t` of the way from the second to the third."""
    return np.array([-t + 2 * t**2 - t**3, 2 - 5 * t**2 + 3 * t**3, t + 4 * t**2 - 3 * t**3, t**3 - t**2]) / 2


@dataclass(frozen=True)
class Envelope:
    name: str
    keys: tuple[tuple[float, float], ...]
    """Frames and values."""
    interpolation: str
    parent: "Envelope | None"
    """Its value is added."""

    def __call__(self, frame: float) -> float:
        inherited = self.parent(frame) if self.parent else 0.0
        frames = [key[0] for key in self.keys]
        if not min(frames) < frame < max(frames):
            return inherited + self.keys[0 if frame <= min(frames) else -1][1]
        x, y = self._path
        # A spline bends the frames too, and can turn back. JWildfire takes the first crossing, rounded.
        after = int(np.argmax(np.floor(x + 0.5) > frame))
        if after == 0 or x[after] - x[after - 1] < 1e-8:
            return inherited + float(y[after - 1])
        slope = (y[after] - y[after - 1]) / (x[after] - x[after - 1])
        return inherited + float(y[after - 1] + (frame - x[after - 1]) * slope)

    @cached_property
    def _path(self) -> np.ndarray:
        """The frames and values of the short straight pieces that JWildfire makes of it."""
        points = np.array(self.keys)
        steps = int(np.clip(1.6 * np.diff(points[:, 0]).max() + 0.5, 3, _MOST_STEPS))
        t = np.linspace(0, 1, steps + 1)
        if len(points) < 3 or self.interpolation == "LINEAR":
            t = np.linspace(0, 1, steps)
            weights, controls = np.array([1 - t, t]), [points[:-1], points[1:]]
        elif self.interpolation == "BEZIER":
            ends = (points[:-1] + points[1:]) / 2
            ends[[0, -1]] = points[[0, -1]]
            weights, controls = (
                np.array([(1 - t) ** 2, 2 * t * (1 - t), t**2]),
                [ends[:-1], points[1:-1], ends[1:]],
            )
        else:
            padded = np.pad(points, ((1, 1), (0, 0)), "edge")
            weights, controls = catmull_rom(t), [padded[i : i + len(points) - 1] for i in range(4)]
        return np.einsum("ct,cpa->apt", weights, np.array(controls)).reshape(2, -1)

    def changed(self, factor: float = 1, shift: float = 0) -> dict[str, str]:
        """The attributes that make its values so much larger."""
        own = {f"{self.name}_y{i}": repr(value * factor + shift) for i, (_, value) in enumerate(self.keys)}
        return own | (self.parent.changed(factor) if self.parent and factor != 1 else {})


@lru_cache(maxsize=1024)
def envelopes(extras: Attributes) -> dict[str, Envelope | None]:
    """The curves that are switched on, by name. One that cannot be read is None."""
    attributes = dict(extras)
    on = [name[:-8] for name, text in extras if name.endswith("_enabled") and text.lower() == "true"]
    parents = {text for name, text in extras if name.endswith("_parent_curve") and text.startswith("parent")}
    found: dict[str, Envelope | None] = {}
    for name in on:
        if name not in parents and (name.endswith("Curve") or f"{name}_point_count" in attributes):
            try:
                found[name] = _read(name, attributes)
            except (KeyError, ValueError):
                found[name] = None
    return found


def _read(name: str, attributes: Mapping[str, str], depth: int = 0) -> Envelope:
    count = int(attributes[f"{name}_point_count"])
    keys = tuple((float(attributes[f"{name}_x{i}"]), float(attributes[f"{name}_y{i}"])) for i in range(count))
    manner = attributes.get(f"{name}_interpolation", "SPLINE")
    sound = all(math.isfinite(n) and abs(n) < 1e100 for key in keys for n in key)
    if not (keys and sound and depth < _MOST_PARENTS and manner in ("SPLINE", "BEZIER", "LINEAR")):
        raise ValueError(name)
    parent = attributes.get(f"{name}_parent_curve")
    return Envelope(name, keys, manner, _read(parent, attributes, depth + 1) if parent else None)


def without_curves(extras: Attributes) -> Attributes:
    curves = {name.removesuffix("_point_count") for name, _ in extras if name.endswith("_point_count")}
    # The channel mixer and the gradient editor spell their curves alike, but they are not over time.
    curves = {name for name in curves if not name.endswith("_curve")}
    return tuple(item for item in extras if not ((part := PART.fullmatch(item[0])) and part[1] in curves))
