"""One pixel's share of scatter and of processing. Those without a branch also serve whole NumPy arrays."""

import numpy as np

from skiagraph.core.intrinsics import saturate


def water_mm(density: float, excess: float) -> float:
    """The water that has as many electrons. Part of bone's attenuation is absorption, with no scatter."""
    return (density - 0.55 * excess) / 1000


def gap_node(distance: float, thickness: float) -> float:
    """Where the air gap lies among the table's, if the matter's middle is so far from the detector."""
    gap = distance - thickness / 2
    return np.log(1 + (gap + abs(gap)) / 20) / 0.693147


def tent(offset: float) -> float:
    """A node's weight in linear interpolation."""
    return (1 - abs(offset) + abs(1 - abs(offset))) / 2


def in_patient(integral: float) -> float:
    """How much a pixel counts towards the picture's brightness and contrast."""
    return tent((1 - 2 * integral + abs(1 - 2 * integral)) / 2) + 1e-6


def latitude(mean: float, mean_square: float) -> float:
    """The spread of the patient's line integrals. A uniform picture gets some, or its noise would be all."""
    return np.sqrt(abs(mean_square - mean * mean) + 0.01 * mean * mean + 1e-12)


def band(contrast: float, gain: float, boost: float, spread: float) -> float:
    """Faint contrast is raised more than strong, so that edges get no halo (Vuylsteke and Schoeters 1994)."""
    return contrast * (gain + boost / (1 + abs(contrast) / (0.2 * spread)))


def brightness(value: float, mean: float, spread: float) -> float:
    """From black to white, with the toe and shoulder of film."""
    x = (value - mean) / (1.6 * spread)
    return saturate(0.5 + 0.62 * x / np.sqrt(1 + x * x))


def stroke(x: float, y: float, dx: float, dy: float) -> float:
    """The distance to the line from the origin to (dx, dy)."""
    along = saturate((x * dx + y * dy) / (dx * dx + dy * dy))
    return np.sqrt((x - along * dx) * (x - along * dx) + (y - along * dy) * (y - along * dy))


def letter(x: float, y: float, marker: float) -> float:
    """The distance to an L or an R that is 1 high, with the origin at its top left."""
    if abs(marker) == 1:
        return min(stroke(x, y, 0, 1), stroke(x, y - 1, 0.6, 0))
    bowl = abs(stroke(x + 1, y - 0.27, 1.33, 0) - 0.27) if x > 0 else 1
    return min(stroke(x, y, 0, 1), min(bowl, stroke(x - 0.3, y - 0.54, 0.32, 0.46)))


def marked(shade: float, x: float, y: float, columns: float, rows: float, marker: float) -> float:
    """With a white letter in a top corner. A dark rim keeps it legible on bone."""
    size = min(rows, 2 * columns) / 28
    left = columns - 1.6 * size if marker > 0 else size
    distance = letter((x - left) / size, y / size - 1, marker)
    return max(shade * saturate((distance - 0.14) * size + 0.5), saturate((0.08 - distance) * size + 0.5))
