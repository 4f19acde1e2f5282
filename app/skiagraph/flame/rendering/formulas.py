"""From one cell's hits to its light, and from one pixel's light to its colour. `tone.py` has the numbers."""

from typing import Any

import numpy as np

from skiagraph.core.intrinsics import saturate

EXACT_LEVELS = 100  # up to this many hits, each count has a blur of its own


def log_density(density: Any, hits: float) -> float:
    glow = density.glow * min(1, hits) / (max(1, hits) + 1)
    return density.gain * np.log1p(density.per_hit * hits) + glow


def blur_level(density: Any, hits_near: float) -> float:
    """Of density estimation: the more hits, the higher the level and the narrower its blur."""
    crowd = hits_near * density.crowding
    if crowd - 1e-4 <= EXACT_LEVELS:  # a whole number must not round up
        return max(0, np.ceil(crowd - 1e-4) - 1)
    return EXACT_LEVELS + np.floor((crowd - EXACT_LEVELS) ** density.curve)


def opacity(gamma: Any, density: float) -> tuple[float, float]:
    """Alpha from 0 to 1, and the gain that brings a colour to it. Gamma is a straight line near 0."""
    if not density > 0:
        return 0, 0
    share = density / gamma.threshold if density < gamma.threshold else 1
    alpha = (1 - share) * density * gamma.slope + share * density**gamma.exponent
    return saturate(alpha * gamma.cover), 256 * gamma.vibrancy * alpha / density


def channel(
    gamma: Any, plain: float, brightest: float, alpha: float, gain: float, background: float
) -> float:
    """From 0 to 255, or more for linear light. `plain` is this channel's light, and `brightest` the most."""
    value, most = gain * plain, gain * brightest
    if most > 255 and gamma.highlight_power >= 0:
        value = 255 - (255 - 255 / most * value) * (255 / most) ** gamma.highlight_power
    elif most > 255:
        clipped = min(1, -gamma.highlight_power)
        value *= clipped + (1 - clipped) * (255 / most)
    if gamma.vibrancy != 1 and plain > 0:
        value += 256 * (1 - gamma.vibrancy) * plain**gamma.exponent
    if gamma.transparent:
        value = value / alpha if alpha > 0 else 0
    else:
        value += 256 * (1 - alpha) * background
    value += gamma.rounding * alpha / (alpha + 1e-6)  # the background is as it is
    return max(0, value) if gamma.linear and gamma.saturation == 0 else min(255, max(0, value))


def saturated(gamma: Any, red: float, green: float, blue: float) -> tuple[float, float, float]:
    """A finished colour, from 0 to 255, after the change of its HSL saturation."""
    most, least = max(red, max(green, blue)), min(red, min(green, blue))
    if gamma.saturation == 0 or most - least < 1e-3:  # in float32, the middle could be one of them
        return red, green, blue
    middle = (most + least) / 2
    factor = min(middle, 255 - middle) / (most - middle)  # that saturates it fully
    factor *= saturate(1 / factor + gamma.saturation)
    grey = (1 - factor) * middle
    return grey + factor * red, grey + factor * green, grey + factor * blue


def decoded(gamma: Any, level: float) -> float:
    """For linear light, what a screen makes of an sRGB level. White is 255 in both."""
    if not gamma.linear:
        return level
    return level / 12.92 if level < 0.04045 * 255 else 255 * ((level / 255 + 0.055) / 1.055) ** 2.4
