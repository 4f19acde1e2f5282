"""The contract between an engine and whoever shows its pictures: the window, a command or a script."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np

from skiagraph.core.display import Display
from skiagraph.core.params import Params
from skiagraph.core.timing import Limit

D = TypeVar("D")
P = TypeVar("P", bound=Params)
Backend = Literal["cuda", "cpu"]
BackendChoice = Literal["auto", "cuda", "cpu"]

MAIN = "main"  # the pane of a workspace that has only one


class Box(NamedTuple):
    """A rectangle in a picture's own units, with y pointing down."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Viewport:
    """A pane's size in screen pixels, and what it shows. A `region` of None fits the whole picture in."""

    width: int
    height: int
    region: Box | None = None


@dataclass(frozen=True)
class Request(Generic[P]):
    params: P
    viewports: Mapping[str, Viewport]
    """The panes wanted."""
    draft: bool = False
    """The user is dragging. A slow renderer may answer coarsely; it is asked again on release."""


@dataclass(frozen=True)
class Picture:
    """A picture that a renderer is ready to draw."""

    rows: int
    columns: int
    format: Literal["scalar", "rgba"]
    """One float32 a pixel, windowed for display (NaN is transparent), or four bytes with straight alpha."""
    extent: tuple[float, float]
    """Width and height of the whole scene, in units of the engine's choice. They set its proportions."""
    region: Box | None = None
    """The part of the scene that the pixels cover, if not all of it."""
    scale: tuple[float, float] = (0.0, 1.0)
    """The range of a scalar picture's values."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows, self.columns) if self.format == "scalar" else (self.rows, self.columns, 4)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float32 if self.format == "scalar" else np.uint8)


@dataclass(frozen=True)
class Frame:
    pictures: Mapping[str, Picture]
    """By pane. A pane that is left out keeps its last picture."""
    more: bool = False
    """The same request would give a better picture next time, as in progressive rendering."""
    status: str = ""
    """One line for the status bar."""
    facts: Any = None
    """Anything immutable that the workspace's panel wants to show."""


class Renderer(ABC, Generic[P]):
    """Draws one set of data, and owns its device copy.

    `update` and `draw` alternate and never overlap, so a renderer needs no locks.
    """

    backend: ClassVar[Backend] = "cpu"
    follows_view: ClassVar[bool] = False
    """Whether panning, zooming or resizing a pane needs a new picture."""

    @abstractmethod
    def update(self, request: Request[P]) -> Frame:
        """Do whatever may be slow: compile, upload, allocate, compute. Runs on a worker; may be cancelled."""

    @abstractmethod
    def draw(self, pane: str, target: Any) -> None:
        """Write every pixel of one picture of the last `update`.

        The target is a NumPy array on the CPU and a `device.Target` on CUDA. There it may be OpenGL's own
        memory, and the caller the UI thread: only launch kernels that are compiled, and never wait or copy.
        """

    def read(self, pane: str, picture: Picture, into: np.ndarray | None = None) -> np.ndarray:
        """Draw into a host array."""
        pixels = np.empty(picture.shape, picture.dtype) if into is None else into
        self.draw(pane, pixels)
        return pixels

    def result(self, params: P) -> np.ndarray:
        """The numbers behind the picture, computed afresh, by which methods are compared.

        Only a workspace whose parameters have a `method` needs it.
        """
        raise NotImplementedError

    def limit(self) -> Limit | None:
        """The measured rate that bounds this workspace's kernels on this hardware."""
        return None

    def close(self) -> None:
        """Free device memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def full_scale(params: Any, pane: str, picture: Picture) -> Display:
    return Display(*picture.scale)


@dataclass(frozen=True)
class Engine(Generic[D, P]):
    """What an engine offers the window. Each engine's `engine.py` holds one, as `ENGINE`."""

    title: str
    params: type[P]
    renderer: Callable[..., Renderer[P]]
    """Takes the data, the back end, and by name each `Input` that is given. Called on a worker."""
    sample: Callable[[], D]
    """Generates the data shown at the start."""
    adapt: Callable[[P, D], P] = field(default=lambda params, data: params.for_other_data())
    """The parameters with which newly opened data is first shown, given those in use. Called on a worker."""
    display: Callable[[P, str, Picture], Display] = field(default=full_scale)
    """How a pane's scalar picture is windowed and coloured."""
    panes: tuple[str, ...] = (MAIN,)
    """The panes shown at the start."""
