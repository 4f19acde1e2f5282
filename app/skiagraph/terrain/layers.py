"""A record for each layer: what it is called, how it is computed, and how it is coloured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from skiagraph.core.display import colour_table

Range = tuple[float, float]


@dataclass(frozen=True)
class Layer:
    title: str
    unit: str
    """As GIS programs write it. A share has the unit 1."""
    suns: Literal["one", "days", "sky", "observers"]
    sums: Literal["light", "energy"] | None
    """What a sun adds to each cell that it lights. None gives the shadow heights of one sun."""
    colours: Callable[[], np.ndarray]
    """256 RGBA colours."""
    scale: Range | Callable[[float, Range], Range]
    """Their range of values: fixed, or from the largest possible sum and the ground's range of heights."""
    adjustable: bool = False
    """The user may set the top of that range."""
    ends: tuple[str, str] | None = None
    """Words in place of the legend's numbers."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """What a file records besides its sun or its days."""
    lost: bool = False
    """It is the sum without the planned buildings, less the sum with them."""


def _gradient(stops: str) -> np.ndarray:
    colours = np.array([[*bytes.fromhex(stop), 255] for stop in stops.split()], float)
    where = np.linspace(0, 255, len(colours))
    channels = [np.interp(np.arange(256), where, channel) for channel in colours.T]
    return np.rint(channels).T.astype(np.uint8, "C")


def _depths() -> np.ndarray:
    """Darker for deeper shadow. The square root tells shallow ones apart; lit ground has its own colour."""
    table = colour_table("ice")[np.rint(225 - 215 * np.linspace(0, 1, 256) ** 0.5).astype(int)]
    table[0] = 255, 246, 220, 255
    return table


def _heights(most: float, heights_m: Range) -> Range:
    return heights_m


def _half_the_relief(most: float, heights_m: Range) -> Range:
    return 0, float(f"{(heights_m[1] - heights_m[0]) / 2:.1g}") or 1.0


def _up_to_most(most: float, heights_m: Range) -> Range:
    return 0, most or 1.0


def _half_of_most(most: float, heights_m: Range) -> Range:
    return 0, most / 2 or 1.0


# Meadow, forest edge, dry grass, rock and snow.
_HYPSOMETRIC = partial(_gradient, "7ba377 94b47e b5c38e d0cba2 cdbda0 c6bcb2 e6e4e2 ffffff")
_SHADE_AND_SUN = partial(_gradient, "26304d ffd977")
_EMBER, _BONE = partial(colour_table, "ember"), partial(colour_table, "bone")

LAYERS = {
    "relief": Layer("Height", "m", "one", None, _HYPSOMETRIC, _heights, tags={"UNIT": ""}),  # a picture
    "shadow_height": Layer("Shadow height", "m", "one", None, _depths, _half_the_relief, adjustable=True),
    "lit": Layer("Sunlight", "1", "one", "light", _SHADE_AND_SUN, (0, 1), ends=("Shadow", "Lit")),
    "sun_hours": Layer("Sun", "h", "days", "light", _EMBER, _up_to_most, adjustable=True),
    "irradiation": Layer("Irradiation", "kWh/m2", "days", "energy", _EMBER, _up_to_most, adjustable=True),
    "hours_lost": Layer("Sun lost", "h", "days", "light", _depths, _half_of_most, adjustable=True, lost=True),
    "energy_lost": Layer(
        "Irradiation lost", "kWh/m2", "days", "energy", _depths, _half_of_most, adjustable=True, lost=True
    ),
    "sky_view": Layer("Sky-view factor", "1", "sky", "light", _BONE, (0.4, 1)),
    "viewshed": Layer("Observers in sight", "1", "observers", None, _SHADE_AND_SUN, _up_to_most),
}
