"""A flame's colours, as an immutable value."""

import math
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Params

MAX_COLOURS = 2**16


class Palette(Params):
    """The 256 or more colours that a point's colour coordinate, from 0 to 1, picks from. See `Palette.of`."""

    rgba: Annotated[tuple[float, ...], Field(min_length=1024, max_length=4 * MAX_COLOURS, repr=False)]
    """Red, green, blue and alpha of each in turn, from 0 to 1."""
    stand_in: bool = False
    """The flame's own colours are missing. These are never saved in their place."""

    @model_validator(mode="after")
    def _has_whole_colours(self) -> Self:
        if len(self.rgba) % 4:
            raise ValueError("a palette has four numbers for each colour")
        return self

    @classmethod
    def of(cls, colours: ArrayLike) -> Self:
        """From 256 or more rows of RGB or RGBA, each from 0 to 1."""
        colours = np.asarray(colours)
        if colours.shape[1:] not in ((3,), (4,)) or len(colours) < 256 or colours.dtype.kind not in "biuf":
            raise ParameterError(f"A palette is 256 or more rows of 3 or 4 numbers, not {colours.shape}.")
        if colours.min() < -1e-6 or colours.max() > 1 + 1e-6:
            raise ParameterError("A palette's values run from 0 to 1. Divide bytes by 255.")
        rgba = np.ones((len(colours), 4))
        rgba[:, : colours.shape[1]] = colours
        return cls.create(rgba=tuple(rgba.ravel().tolist()))

    @classmethod
    def from_stops(cls, stops: dict[float, tuple[float, ...]], size: int = 256) -> Self:
        """From RGB or RGBA colours by their places, all from 0 to 1. The end colours reach to the ends."""
        if {np.shape(colour) for colour in stops.values()} not in ({(3,)}, {(4,)}):
            raise ParameterError("Stops need a colour each: all of three numbers, or all of four.")
        if not all(0 <= place <= 1 for place in stops) or not 256 <= size <= MAX_COLOURS:
            raise ParameterError(f"Stops lie from 0 to 1, in a palette of 256 to {MAX_COLOURS:,} colours.")
        places = sorted(stops)
        channels = np.transpose([stops[place] for place in places])
        return cls.of(np.transpose([np.interp(np.linspace(0, 1, size), places, c) for c in channels]))

    @property
    def array(self) -> np.ndarray:
        """The colours as (size, 4) RGBA, from 0 to 1."""
        return np.array(self.rgba).reshape(-1, 4)

    @property
    def size(self) -> int:
        return len(self.rgba) // 4

    def reversed(self) -> Self:
        """With the last colour first."""
        return self.of(self.array[::-1].clip(0, 1))

    def rotated(self, steps: int) -> Self:
        """With entry 0 moved to entry `steps`. What passes the end comes back at the start."""
        return self.of(np.roll(self.array.clip(0, 1), steps, axis=0))

    def adjusted(self, *, hue: float = 0.0, saturation: float = 1.0, brightness: float = 1.0) -> Self:
        """With HSV's hue turned by degrees, from red towards green, and its other two times these factors."""
        if not (math.isfinite(hue + saturation + brightness) and min(saturation, brightness) >= 0):
            raise ParameterError("A palette's hue is a number, and its saturation and brightness 0 or more.")
        colours = self.array.clip(0, 1)
        rgb = colours[:, :3]
        top = rgb.argmax(axis=1, keepdims=True)
        value, after, before = (np.take_along_axis(rgb, (top + k) % 3, axis=1) for k in range(3))
        chroma = value - np.minimum(after, before)
        sixths = 2 * top + (after - before) / np.maximum(chroma, 1e-12) + hue / 60
        lacking = np.clip(2 - abs((sixths + np.array([5, 3, 1])) % 6 - 2), 0, 1)
        purity = np.minimum(saturation * chroma / np.maximum(value, 1e-12), 1)
        rgb[:] = np.minimum(brightness * value, 1) * (1 - purity * lacking)
        return self.of(colours)

    def blurred(self, sigma: float) -> Self:
        """By a Gaussian that wraps round the ends. `sigma` is in 256ths of the palette's length."""
        if not sigma >= 0:
            raise ParameterError(f"A palette's blur is 0 or more, not {sigma}.")
        kernel = np.exp(-0.5 * (256 * np.fft.fftfreq(self.size) / max(sigma, 1e-9)) ** 2)
        spectrum = np.fft.rfft(self.array.T) * np.fft.rfft(kernel / kernel.sum())
        return self.of(np.fft.irfft(spectrum, self.size).T.round(12).clip(0, 1))
