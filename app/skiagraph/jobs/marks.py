"""Legends, captions and scales over a picture. A workspace draws them once, for the window and for files."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic

import numpy as np

from skiagraph.core.display import Display
from skiagraph.core.render import Box, D, P, Picture

Colour = tuple[int, int, int, int]
Point = tuple[float, float]

INK: Colour = 242, 244, 248, 255
ACCENT: Colour = 240, 160, 75, 255
PLATE: Colour = 14, 15, 18, 170
AXIS_COLOURS: tuple[Colour, ...] = (79, 168, 232, 255), (92, 191, 122, 255), (229, 100, 110, 255)
"""Of a volume's z, y and x."""
MARGIN = 10
_FINE = 4  # samples along a pixel's side, since Pillow does not smooth shapes


@dataclass(frozen=True)
class Shown(Generic[D, P]):
    """One pane's picture, and where it lies in pixels."""

    data: D
    params: P
    facts: Any
    pane: str
    picture: Picture
    display: Display
    area: Box
    """The whole pane."""
    covered: Box
    """The picture, which may reach beyond the pane."""
    leading: bool = True
    """Of several panes, the one that carries what holds for all."""
    printed: bool = False
    """It is for paper, where no probe tells a value. Its pixels are then those of a screen: 96 to an inch."""

    @property
    def visible(self) -> Box:
        """The part of the pane that the picture covers."""
        boxes = self.area, self.covered
        left, top = max(box.left for box in boxes), max(box.top for box in boxes)
        right, bottom = min(box.left + box.width for box in boxes), min(box.top + box.height for box in boxes)
        return Box(left, top, right - left, bottom - top)

    @property
    def scale(self) -> float:
        """Pixels for each unit of the scene."""
        region = self.picture.region
        return self.covered.width / (region.width if region else self.picture.extent[0])


class Pen(ABC):
    line_height: float

    @abstractmethod
    def width(self, text: str) -> float: ...

    @abstractmethod
    def text(self, top_left: Point, text: str, colour: Colour = INK) -> None: ...

    @abstractmethod
    def plate(self, box: Box, radius: float = 4, colour: Colour = PLATE) -> None: ...

    @abstractmethod
    def polygon(self, corners: Sequence[Point], colour: Colour = INK) -> None: ...

    @abstractmethod
    def line(self, points: Sequence[Point], colour: Colour = INK) -> None: ...

    @abstractmethod
    def image(self, box: Box, rgba: np.ndarray) -> None: ...

    def label(self, anchor: Point, text: str, align: Point = (0.5, 0.5), colour: Colour = INK) -> None:
        """One line of text on a dark plate. `align` is its point, in shares, that lies on `anchor`."""
        width, height = self.width(text) + 10, self.line_height + 2
        left, top = round(anchor[0] - align[0] * width), round(anchor[1] - align[1] * height)
        self.plate(Box(left, top, width, height))
        self.text((left + 5, top + 1), text, colour)

    def caption(self, area: Box, text: str, colour: Colour = INK, line: int = 0) -> None:
        """In the top left corner."""
        top = area.top + MARGIN + line * (self.line_height + 6)
        self.label((area.left + MARGIN, top), text, (0, 0), colour)


@cache
def _font(scale: float = 1) -> Any:
    """Open Sans, which comes with vispy. Pillow's own font lacks signs such as ² and −."""
    from PIL import ImageFont

    vispy: Any = find_spec("vispy")
    return ImageFont.truetype(Path(vispy.origin).parent / "util/fonts/data/OpenSans-Regular.ttf", 13 * scale)


class PicturePen(Pen):
    """Draws into an RGBA picture, with no need for Qt. One of its units is `scale` pixels."""

    def __init__(self, rgba: np.ndarray, scale: float = 1) -> None:
        from PIL import Image, ImageDraw

        self._pillow, self._draw, self._image = Image, ImageDraw.Draw, Image.fromarray(rgba).copy()
        self._scale, self._font, self._fine = scale, _font(scale), math.ceil(_FINE / scale)
        self.line_height = sum(_font().getmetrics())

    def pixels(self) -> np.ndarray:
        return np.asarray(self._image)

    def width(self, text: str) -> float:
        return self._font.getlength(text) / self._scale

    def text(self, top_left: Point, text: str, colour: Colour = INK) -> None:
        mask = self._pillow.new(
            "L", (math.ceil(self._font.getlength(text)) + 1, sum(self._font.getmetrics()))
        )
        self._draw(mask).text((0, 0), text, 255, self._font)
        self._tint(mask, self._whole(*top_left), colour)

    def plate(self, box: Box, radius: float = 4, colour: Colour = PLATE) -> None:
        corners = (box.left, box.top), (box.left + box.width, box.top + box.height)
        radius = round(radius * self._scale * self._fine)
        self._shape(corners, colour, lambda draw, at: draw.rounded_rectangle(at, radius, 255))

    def polygon(self, corners: Sequence[Point], colour: Colour = INK) -> None:
        self._shape(corners, colour, lambda draw, at: draw.polygon(at, 255))

    def line(self, points: Sequence[Point], colour: Colour = INK) -> None:
        mask, twice = self._pillow.new("L", (2 * self._image.width, 2 * self._image.height)), 2 * self._scale
        self._draw(mask).line([(twice * x, twice * y) for x, y in points], 255, round(1.5 * twice))
        self._tint(mask.reduce(2), (0, 0), colour)

    def image(self, box: Box, rgba: np.ndarray) -> None:
        stretched = self._pillow.fromarray(rgba).resize(self._whole(box.width, box.height))
        self._image.alpha_composite(stretched, self._whole(box.left, box.top))

    def _whole(self, x: float, y: float) -> tuple[int, int]:
        return round(x * self._scale), round(y * self._scale)

    def _shape(self, points: Sequence[Point], colour: Colour, fill: Callable[[Any, list], None]) -> None:
        at = np.multiply(points, self._scale)
        start = np.floor(at.min(axis=0)).astype(int)
        size = np.ceil(at.max(axis=0)).astype(int) - start + 1
        mask = self._pillow.new("L", tuple((size * self._fine).tolist()))
        fill(self._draw(mask), np.rint((at - start) * self._fine).ravel().tolist())
        self._tint(mask.reduce(self._fine), tuple(start.tolist()), colour)

    def _tint(self, mask: Any, at: tuple[int, int], colour: Colour) -> None:
        layer = self._pillow.new("RGBA", mask.size, colour)
        layer.putalpha(mask.point(lambda share: share * colour[3] // 255))
        self._image.alpha_composite(layer, at)
