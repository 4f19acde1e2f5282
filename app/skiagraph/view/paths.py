"""The three display paths: how a renderer's pixels get into the textures."""

import statistics
import time
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, get_args

import numpy as np
from OpenGL import GL

from skiagraph.core.params import Params
from skiagraph.core.render import MAIN, Backend, Frame, Renderer, Request, Viewport
from skiagraph.core.timing import timed
from skiagraph.device import synchronize
from skiagraph.device.interop import InteropError, mapped, why_no_sharing
from skiagraph.device.pattern import Pattern
from skiagraph.device.transfers import page_locked
from skiagraph.view.texture import PictureTexture, Route

PathName = Literal["shared", "copied", "cpu"]


class DisplayPath:
    name: ClassVar[PathName]
    backend: ClassVar[Backend]

    def fetch(self, renderer: Renderer, frame: Frame) -> None:
        """On the worker, after `update`: everything that waits."""
        raise NotImplementedError

    def present(self, renderer: Renderer, textures: Mapping[str, PictureTexture]) -> None:
        """On the UI thread, with GL current: get the fetched frame into its textures."""
        raise NotImplementedError


class CpuPath(DisplayPath):
    name, backend = "cpu", "cpu"

    def __init__(self) -> None:
        self._pixels: dict[str, np.ndarray] = {}

    def fetch(self, renderer: Renderer, frame: Frame) -> None:
        self._pixels = {pane: renderer.read(pane, picture) for pane, picture in frame.pictures.items()}

    def present(self, renderer: Renderer, textures: Mapping[str, PictureTexture]) -> None:
        with timed("upload"):
            for pane, texture in textures.items():
                texture.upload(self._pixels[pane])


class CopiedPath(DisplayPath):
    """CUDA draws into its own memory, and the pixels cross the bus twice."""

    name, backend = "copied", "cuda"

    def __init__(self) -> None:
        self._pinned: dict[str, np.ndarray] = {}

    def fetch(self, renderer: Renderer, frame: Frame) -> None:
        for pane, picture in frame.pictures.items():
            if pane not in self._pinned or self._pinned[pane].shape != picture.shape:
                self._pinned[pane] = page_locked(picture.shape, picture.dtype)
            renderer.read(pane, picture, self._pinned[pane])

    def present(self, renderer: Renderer, textures: Mapping[str, PictureTexture]) -> None:
        with timed("upload"):
            for pane, texture in textures.items():
                texture.upload(self._pinned[pane])


class SharedPath(DisplayPath):
    """Kernels write OpenGL's memory, and no pixel touches the host."""

    name, backend = "shared", "cuda"

    def __init__(self, route: Route) -> None:
        self.route = route

    def fetch(self, renderer: Renderer, frame: Frame) -> None:
        synchronize()  # or OpenGL, and the UI thread with it, would wait for what `update` launched

    def present(self, renderer: Renderer, textures: Mapping[str, PictureTexture]) -> None:
        with mapped([texture.share(self.route) for texture in textures.values()]):
            for pane, texture in textures.items():
                renderer.draw(pane, texture.target())
        for texture in textures.values():
            texture.take_written()


def time_routes(context: Any, pattern: Pattern, repeats: int = 9) -> dict[Route, float]:
    """Milliseconds a 1024 x 1024 frame for each route that draws the kernel's pixels. GL must be current.

    Raises `InteropError` with the reason if there is none.
    """
    if reason := why_no_sharing():
        raise InteropError(reason)
    picture = pattern.update(Request(Params(), {MAIN: Viewport(1024, 1024)})).pictures[MAIN]
    times: dict[Route, float] = {}
    for route in get_args(Route):
        path, texture, samples = SharedPath(route), PictureTexture(context, picture), []
        try:
            for _ in range(repeats):
                start = time.perf_counter()
                path.present(pattern, {MAIN: texture})
                GL.glFinish()
                samples.append((time.perf_counter() - start) * 1e3)
                synchronize()
            pixel = texture.read(slice(200, 201), slice(100, 101)).ravel().tolist()
            if pixel == [100, 200, pattern.draws % 256, 255]:
                times[route] = statistics.median(samples)
            reason = "OpenGL does not show what CUDA writes"
        except InteropError as error:
            reason = f"sharing memory with OpenGL failed: {str(error).rstrip('.')}"
        finally:
            texture.delete()
    if not times:
        raise InteropError(reason)
    return times
