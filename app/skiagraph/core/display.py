"""From values to colours: the NumPy twin of `view/shaders/picture.frag`, for exported pictures."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

Colormap = Literal["grey", "inverted", "bone", "ember", "ice", "signed"]

# Evenly spaced sRGB stops.
_STOPS: dict[Colormap, str] = {
    "grey": "000000 ffffff",
    "inverted": "ffffff 000000",
    "bone": "000000 343a4d 6a7b8e adc2c6 ffffff",
    "ember": "000006 35105e 8a2466 d94e3a f9a01c fdf6b2",
    "ice": "03051a 24356e 2f6fae 5fadcb b0e0e2 f4fdfd",
    "signed": "1f4fa3 86b2dc f4f4f2 eb9c7c ad1f2b",
}


@dataclass(frozen=True)
class Display:
    """Values from `low` to `high` run through the colour map."""

    low: float
    high: float
    colormap: Colormap = "grey"

    @property
    def gain(self) -> float:
        return 1 / (self.high - self.low) if self.high != self.low else 0.0


@cache
def colour_table(name: Colormap) -> np.ndarray:
    """256 RGBA entries, as bytes."""
    stops = np.array([[*bytes.fromhex(stop), 255] for stop in _STOPS[name].split()], float)
    where = np.linspace(0, 255, len(stops))
    channels = [np.interp(np.arange(256), where, channel) for channel in stops.T]
    return np.rint(np.stack(channels, axis=1)).astype(np.uint8)


def colourise(pixels: np.ndarray, display: Display) -> np.ndarray:
    """RGBA bytes as the window shows them. NaN is transparent; a picture that is RGBA already is kept."""
    if pixels.ndim == 3:
        return pixels
    missing = np.isnan(pixels)
    share = np.clip(np.nan_to_num((pixels - display.low) * display.gain), 0, 1)
    rgba = colour_table(display.colormap)[(share * 255 + 0.5).astype(np.uint8)]
    rgba[missing] = 0
    return rgba
