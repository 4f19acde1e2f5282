"""A workspace's picture as the window would show it, with no window."""

import math
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from skiagraph.core.display import Display, colourise
from skiagraph.core.pictures import write_png
from skiagraph.core.progress import report
from skiagraph.core.render import Backend, Engine, Frame, Picture, Renderer, Request, Viewport


def finished(renderer: Renderer, request: Request, seconds: float = math.inf) -> Frame:
    """The frame, refined for at most `seconds`."""
    frame, deadline = renderer.update(request), time.monotonic() + seconds
    while frame.more and time.monotonic() < deadline:
        report()
        newer = renderer.update(request)
        frame = replace(newer, pictures={**frame.pictures, **newer.pictures})
    return frame


def as_shown(pixels: np.ndarray, picture: Picture, display: Display, size: tuple[int, int]) -> np.ndarray:
    """As RGBA, in true proportions, as large as fits."""
    from PIL import Image

    width, height = picture.region[2:] if picture.region else picture.extent
    scale = min(size[0] / width, size[1] / height)
    fitted = max(1, round(width * scale)), max(1, round(height * scale))
    rgba = colourise(pixels, display)
    if rgba.shape[1::-1] == fitted:  # a print is too large to copy for nothing
        return rgba
    return np.asarray(Image.fromarray(rgba).resize(fitted, Image.Resampling.BICUBIC))


def write_first_picture(path: Path, engine: Engine, data: object, backend: Backend) -> None:
    """What the window shows when it opens this data."""
    params, pane, size = engine.adapt(engine.params(), data), engine.panes[0], (960, 720)
    with engine.renderer(data, backend) as renderer:
        picture = finished(renderer, Request(params, {pane: Viewport(*size)}), seconds=3).pictures[pane]
        display = engine.display(params, pane, picture)
        write_png(path, as_shown(renderer.read(pane, picture), picture, display, size))
