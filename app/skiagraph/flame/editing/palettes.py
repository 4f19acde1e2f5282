"""The built-in palettes, random ones, and the arithmetic of colours."""

import colorsys
import json
from collections.abc import Sequence
from functools import cache

import numpy as np

from skiagraph.core.folders import resource
from skiagraph.flame.palette import Palette

SIZE = 256

# Oklab (Ottosson, 2020), in which a mix of two colours keeps an even lightness and does not turn grey.
_CONES_FROM_RGB = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_OKLAB_FROM_CONES = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_DISPLAY_GAMMA = 2.2


@cache
def built_in() -> dict[str, Palette]:
    """By name. Each is a closed loop, so that it has no seam however it is rotated."""
    stops = json.loads(resource("flames", "palettes.json").read_text("utf-8"))
    return {name: loop(to_oklab(from_hex(text, 3))) for name, text in stops.items()}


def default_palette() -> Palette:
    return next(iter(built_in().values()))


def random_palette(random: np.random.Generator) -> Palette:
    """Two or three related hues, each of which rises from dark to light and falls again."""
    offsets = [(0, 0.5), (0, 0.4, 0.6), (0, 0.1, 0.55), (0, 0.12, 0.24)][random.integers(4)]
    stops = []
    for hue in random.random() + np.array(offsets):
        drift = random.uniform(-0.08, 0.08)
        for step, (lightness, chroma) in enumerate([(0.3, 0.1), (0.62, 0.19), (0.93, 0.06), (0.66, 0.16)]):
            angle = 2 * np.pi * (hue + step * drift)
            stops.append(
                (lightness + random.uniform(-0.05, 0.05), chroma * np.cos(angle), chroma * np.sin(angle))
            )
    return loop(np.array(stops))


def spread(places: Sequence[float] | np.ndarray, colours: np.ndarray, size: int = SIZE) -> np.ndarray:
    """Entries from colours at some places. Gaps are filled linearly, and wrap round the end."""
    return np.stack([np.interp(np.arange(size), places, c, period=size) for c in colours.T], axis=1)


def eight_bit(colours: np.ndarray) -> Palette:
    """Rounded to what a file's hexadecimal palette can hold."""
    return Palette.of(np.rint(np.clip(colours, 0, 1) * 255) / 255)


def levels(palette: Palette) -> np.ndarray:
    """A row of four bytes for each colour."""
    return np.rint(np.clip(palette.array, 0, 1) * 255).astype(np.uint8)


def from_hex(text: str, channels: int) -> np.ndarray:
    """A row of values from 0 to 1 for each colour."""
    try:
        return np.frombuffer(bytes.fromhex("".join(text.split())), np.uint8).reshape(-1, channels) / 255
    except ValueError:
        raise ValueError(f"its palette is not {2 * channels} hexadecimal digits for each colour") from None


def to_hsv(rgb: np.ndarray) -> np.ndarray:
    """Rows of hue in turns, saturation and value."""
    return np.array([colorsys.rgb_to_hsv(*colour) for colour in rgb.tolist()])


def from_hsv(hsv: np.ndarray) -> np.ndarray:
    return np.array([colorsys.hsv_to_rgb(h % 1, s, v) for h, s, v in hsv.tolist()])


def to_oklab(rgb: np.ndarray) -> np.ndarray:
    return np.cbrt(rgb**_DISPLAY_GAMMA @ _CONES_FROM_RGB.T) @ _OKLAB_FROM_CONES.T


def loop(oklab: np.ndarray, places: np.ndarray | None = None) -> Palette:
    """Through these colours and back to the first. They are evenly spaced, unless their entries are given."""
    mixed = spread(np.arange(len(oklab)) * SIZE / len(oklab) if places is None else places, oklab)
    light = (mixed @ np.linalg.inv(_OKLAB_FROM_CONES).T) ** 3 @ np.linalg.inv(_CONES_FROM_RGB).T
    return eight_bit(np.clip(light, 0, 1) ** (1 / _DISPLAY_GAMMA))
