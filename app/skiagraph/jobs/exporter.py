"""From data and parameters to files. The window, commands, batches and clusters all export through this."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self

import numpy as np
from pydantic import Field

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.params import Params
from skiagraph.core.pictures import write_png
from skiagraph.core.progress import report, share
from skiagraph.core.render import MAIN, Backend, Box, D, Frame, P, Request, Viewport
from skiagraph.files.limits import memory_bytes
from skiagraph.jobs.inputs import KeptInputs
from skiagraph.jobs.marks import PicturePen, Shown
from skiagraph.jobs.stills import as_shown, finished
from skiagraph.jobs.workspaces import workspace

_LEAST_MARKED = 240  # pixels along the longer side; a smaller picture would be all marks
_SCREEN_DPI = 96
_BYTES_PER_PIXEL = 32  # on the host, with the copies that marks and a PNG need
SCREEN_PIXELS = 2**23
"""A little over those of a 4K screen. A larger picture is a print."""

_Pixels = Annotated[int, Field(ge=1)]
_Length = Annotated[float, Field(gt=0)]


class View(Params):
    """A pane as the window shows it."""

    pane: str = MAIN
    size: tuple[_Pixels, _Pixels] = (1280, 720)
    """The picture keeps its proportions, and is as large as fits."""
    region: tuple[float, float, _Length, _Length] | None = None
    """The part to show: left, top, width and height in the scene's units."""
    marks: bool = True
    """With the legends and captions that the window draws over it."""
    dpi: Annotated[float, Field(ge=48, le=2400)] | None = None
    """Makes it a print. The file records this, and marks are as large on paper as on a screen."""

    def dpi_of(self, picture: np.ndarray) -> float | None:
        """Unless it is given, a large picture has that at which it takes up as much as a full HD screen."""
        pixels = math.prod(picture.shape[:2])
        large = round(_SCREEN_DPI * math.sqrt(pixels / (1920 * 1080))) if pixels > SCREEN_PIXELS else None
        return self.dpi or large


class Loaded(NamedTuple):
    data: Any
    inputs: Mapping[str, Any]
    """The further ones, by name."""


@dataclass(frozen=True)
class Rendered:
    """A result on the host, which waits to be encoded and written."""

    write: Callable[[], object]
    """May run on any thread, while the exporter goes on."""
    size_bytes: int
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What was worked out on the way and is worth recording, as JSON values."""


class Exporter(ABC, Generic[D, P]):
    """Exports one set of data, which it uploads once. It reads no file, and is for one thread at a time."""

    key: ClassVar[str]
    settings: ClassVar[type[Params]]
    """The model that the command's options come from."""
    formats: ClassVar[Mapping[str, str]]
    """A description for each suffix of the workspace's own result. The first is the usual one."""
    spreads: ClassVar[bool] = False
    """Whether it can spread a single job over the workers of `core.parallel.cluster`."""
    longest_side: ClassVar[int] = 16384
    """Of a view, in pixels."""

    def __init__(self, loaded: Loaded, backend: Backend) -> None:
        self.data: D = loaded.data
        self.workspace, self.inputs, self.backend = workspace(self.key), loaded.inputs, backend
        self._renderer: Any = None

    @classmethod
    def anonymous(cls, params: Any) -> Params:
        """The window's parameters without names of files, but for its inputs, to go into a picture."""
        return params

    @classmethod
    def is_complete(cls, png: Path) -> bool:
        """Whether a picture opens as it is, and needs no project inside."""
        return False

    @classmethod
    def frame_rate(cls, params: Any) -> float | None:
        """Of a movie that begins with this frame, if it is not the usual one."""
        return None

    @classmethod
    def check(cls, view: View) -> None:
        """Refuse a view that is too large, before any work."""
        asked = "A view's size cannot be {:,} x {:,} pixels".format(*view.size)
        if max(view.size) > cls.longest_side:
            raise ParameterError(f"{asked}: a side can have {cls.longest_side:,}.")
        if math.prod(view.size) > (most := max(memory_bytes() // _BYTES_PER_PIXEL, SCREEN_PIXELS)):
            raise ParameterError(
                f"{asked}: this computer's memory holds {most // 10**6:,} million. Lower the size or the dpi."
            )

    @property
    def renderer(self) -> Any:
        if self._renderer is None:
            self._renderer = self.workspace.engine.renderer(self.data, self.backend, **self.inputs)
        return self._renderer

    def render(self, params: P, output: Path, view: View | None = None) -> Rendered:
        """Without a view, the output is the workspace's own result."""
        if view is None:
            return self._result(params, output)
        picture = self.picture(params, view)
        write = partial(write_png, output, picture, self._text(params), view.dpi_of(picture))
        return Rendered(write, picture.nbytes)

    def picture(self, params: P, view: View) -> np.ndarray:
        """RGBA bytes."""
        self.check(view)
        frame, pixels = self._drawn(params, view)
        picture = frame.pictures[view.pane]
        display = self.workspace.engine.display(params, view.pane, picture)
        rgba = as_shown(pixels, picture, display, view.size)
        del pixels
        if not (view.marks and self.workspace.has("marks")):
            return rgba
        dpi = view.dpi_of(rgba)
        scale = dpi / _SCREEN_DPI if dpi else 1
        area = Box(0, 0, rgba.shape[1] / scale, rgba.shape[0] / scale)
        if max(area) < _LEAST_MARKED:
            if dpi:
                note(f"At {dpi:g} dpi the picture is too small for its legends and captions. Raise its size.")
            return rgba
        pen = PicturePen(rgba, scale)
        shown = Shown(
            self.data, params, frame.facts, view.pane, picture, display, area, area, printed=bool(dpi)
        )
        self.workspace.part("marks").paint(pen, shown)
        return pen.pixels()

    def film(self, params_at: Callable[[float], P], count: int, view: View) -> Iterator[np.ndarray]:
        """RGBA frames for times from 0 up to, but without, 1: the last leads on to the first."""
        for index in range(count):
            report(index / count)
            with share(index / count, (index + 1) / count):
                picture = self.picture(params_at(index / count), view)
            yield picture

    def _drawn(self, params: P, view: View) -> tuple[Frame, np.ndarray]:
        frame = self._frame(params, view)
        return frame, self.renderer.read(view.pane, frame.pictures[view.pane])

    def _frame(self, params: P, view: View) -> Frame:
        return finished(self.renderer, Request(params, {view.pane: Viewport(*view.size)}))

    def _text(self, params: P) -> dict[str, str]:
        """What the PNG of a view records."""
        return {}

    @abstractmethod
    def _result(self, params: P, output: Path) -> Rendered: ...

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
        self._renderer = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def exporter_for(key: str) -> type[Exporter]:
    return workspace(key).part("exporter").EXPORTER


def exporting(
    key: str, data: Any, params: Params, backend: Backend, kept: KeptInputs | None = None
) -> Exporter:
    """For data that is loaded already. Further inputs that the parameters name are read, unless `kept`."""
    return exporter_for(key)(Loaded(data, (kept or KeptInputs()).load(params)), backend)


def export(
    key: str,
    data: Any,
    params: Params,
    backend: Backend,
    path: Path,
    view: View | None = None,
    kept: KeptInputs | None = None,
) -> None:
    with exporting(key, data, params, backend, kept) as exporter:
        rendered = exporter.render(params, path, view)
    rendered.write()
