"""An orthophoto's files, and their pixels."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.files import reading
from skiagraph.core.progress import report
from skiagraph.files.limits import memory_bytes
from skiagraph.terrain.drape.colours import Bands
from skiagraph.terrain.formats import gdal
from skiagraph.terrain.grid.geography import Transform

MOST_PIXELS = min(2**28, memory_bytes() // 32)
"""That are held, at four bytes each."""
_PIXELS_PER_READ = 2**22

Bounds = tuple[int, int, int, int]
"""Left, top, right and bottom, in a file's pixels."""


@contextmanager
def opened(path: Path, driver: str) -> Iterator[Any]:
    with reading(path, "an orthophoto"), gdal.opened(path, driver, alone=False) as dataset:
        yield dataset


@dataclass(frozen=True, eq=False)
class Sheet:
    """One file."""

    path: Path
    driver: str
    size: tuple[int, int]
    """Width and height."""
    transform: Transform | None
    crs: str | None
    bands: Bands
    pixels: Any = None
    """What `read` gives for all of it, unless that is too much to hold."""

    def read(self, bounds: Bounds, shrink: float = 1) -> Any:
        """A Pillow image with premultiplied alpha, which can be filtered without dark fringes."""
        from PIL import Image
        from rasterio.windows import Window

        left, top, width, height = *bounds[:2], bounds[2] - bounds[0], bounds[3] - bounds[1]
        columns, rows = math.ceil(width / shrink), math.ceil(height / shrink)
        image, pitch = Image.new("RGBa", (columns, rows)), height / rows
        with opened(self.path, self.driver) as dataset:
            block = min(dataset.block_shapes[0][0], 1024)  # whole ones, so that none is unpacked twice
            step = max(_PIXELS_PER_READ // columns // block, 1) * block
            for first in range(0, rows, step):
                report(first / rows)
                count = min(step, rows - first)
                window = Window(left, top + first * pitch, width, count * pitch)
                strip: np.ndarray = self.bands.read(dataset, window, (count, columns))
                image.paste(Image.fromarray(strip).convert("RGBa"), (0, first))
        return image


@dataclass(frozen=True, eq=False)
class Drape:
    """A picture to lay over a terrain, as `load_drape` gives it."""

    name: str
    sheets: tuple[Sheet, ...] = field(repr=False)
