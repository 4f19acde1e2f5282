from pathlib import Path

import numpy as np
from skiagraph.ripples.cpu import POND
from skiagraph.ripples.params import Ripples

from skiagraph.core.render import MAIN, Frame, Request
from skiagraph.device import DeviceRenderer, Program, Target, blocks, kernel

PROGRAM = Program(Path(__file__).parent / "kernels" / "ripples.cu")


def programs() -> list[Program]:
    return [PROGRAM]


class CudaRipples(DeviceRenderer[Ripples]):
    def __init__(self, sources: np.ndarray) -> None:
        self.sources = self.buffers.get("sources", sources.shape, sources.dtype).upload(sources)
        self.kernel = kernel(PROGRAM, "ripples")

    def update(self, request: Request[Ripples]) -> Frame:
        self.params = request.params
        return Frame({MAIN: POND})

    def draw(self, pane: str, target: Target) -> None:
        grid = blocks(target.columns, 32), blocks(target.rows, 8)
        wave = float(self.params.wavelength), self.params.phase / 360
        self.kernel(grid, (32, 8), target, self.sources, self.sources.shape[0], *wave)
