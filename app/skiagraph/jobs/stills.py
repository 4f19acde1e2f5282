"""A workspace's picture as the window would show it, with no window."""

import math
import time
from pathlib import Path

import numpy as np

from skiagraph.core.display import colourise
from skiagraph.core.params import Params
from skiagraph.core.pictures import write_png
from skiagraph.core.progress import report
from skiagraph.core.render import Backend, Engine, Renderer, Request, Viewport


def still(
    workspace: Engine,
    renderer: Renderer,
    params: Params,
    pane: str,
    viewport: Viewport,
    seconds: float = math.inf,
) -> np.ndarray:
    """The picture as RGBA, in true proportions, as large as fits. It is refined for at most `seconds`."""
    from PIL import Image

    request = Request(params, {pane: viewport})
    frame = renderer.update(request)
    picture, deadline = frame.pictures[pane], time.monotonic() + seconds
    while frame.more and time.monotonic() < deadline:
        report()
        frame = renderer.update(request)
        picture = frame.pictures.get(pane, picture)
    rgba = colourise(renderer.read(pane, picture), workspace.display(params, pane, picture))
    width, height = picture.region[2:] if picture.region else picture.extent
    scale = min(viewport.width / width, viewport.height / height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(Image.fromarray(rgba).resize(size, Image.Resampling.BICUBIC))


def write_first_picture(path: Path, workspace: Engine, data: object, backend: Backend) -> None:
    """What the window shows when it opens this data."""
    params = workspace.adapt(workspace.params(), data)
    with workspace.renderer(data, backend) as renderer:
        write_png(path, still(workspace, renderer, params, workspace.panes[0], Viewport(960, 720), seconds=3))
