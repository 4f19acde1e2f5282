import numpy as np
from skiagraph.ripples.params import Ripples

from skiagraph.core.render import MAIN, Frame, Picture, Renderer, Request
from skiagraph.core.timing import timed

POND = Picture(rows=384, columns=512, format="scalar", extent=(512, 384), scale=(-2, 2))


class CpuRipples(Renderer[Ripples]):
    def __init__(self, sources: np.ndarray) -> None:
        self.sources = sources

    def update(self, request: Request[Ripples]) -> Frame:
        self.params = request.params
        return Frame({MAIN: POND})

    def draw(self, pane: str, target: np.ndarray) -> None:
        with timed("ripples"):
            rows, columns = np.indices(POND.shape)
            turns = [np.hypot(columns - x, rows - y) / self.params.wavelength for x, y in self.sources]
            target[:] = sum(np.cos(2 * np.pi * (turn - self.params.phase / 360)) for turn in turns)
