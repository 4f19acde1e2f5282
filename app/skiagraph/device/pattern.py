"""A renderer with a known picture, for trying out routes to the screen."""

from collections.abc import Iterable
from pathlib import Path

from skiagraph.core.params import Params
from skiagraph.core.render import MAIN, Frame, Picture, Request
from skiagraph.device.compiler import Program
from skiagraph.device.launch import blocks, kernel
from skiagraph.device.target import DeviceRenderer, Target

_PROGRAM = Program(Path(__file__).parent / "kernels" / "pattern.cu")


def programs() -> Iterable[Program]:
    return [_PROGRAM]


class Pattern(DeviceRenderer[Params]):
    """Red is the column, green the row and blue the count of draws, each modulo 256."""

    def __init__(self) -> None:
        self._kernel = kernel(_PROGRAM, "pattern")
        self.draws = 0

    def update(self, request: Request[Params]) -> Frame:
        view = request.viewports[MAIN]
        return Frame({MAIN: Picture(view.height, view.width, "rgba", (view.width, view.height))})

    def draw(self, pane: str, target: Target) -> None:
        self.draws += 1
        self._kernel((blocks(target.columns, 32), blocks(target.rows, 8)), (32, 8), target, self.draws)
