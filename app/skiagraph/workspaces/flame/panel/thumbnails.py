"""Small pictures of flames, made in the background."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from PyQt6.QtGui import QImage, QPixmap

from skiagraph.core.progress import Cancelled, Progress, report, watching
from skiagraph.core.render import Backend
from skiagraph.flame import render
from skiagraph.flame.model import Flame
from skiagraph.jobs.warmup import wait_until_warm
from skiagraph.ui.host import Host
from skiagraph.ui.worker import Task, Worker

_QUALITY, _LEAST_ITERATIONS = 25, 400_000
_windows_backend: ContextVar[Backend] = ContextVar("windows_backend", default="cpu")


def _backend() -> Backend:
    """The CPU, which compiles a new xform far sooner than CUDA does, and leaves the GPU to the view.

    But after an install its own kernels take many seconds to compile. A GPU stands in meanwhile.
    """
    if _windows_backend.get() == "cpu":
        wait_until_warm("flame")
        return "cpu"
    with suppress(Cancelled), watching(Progress()) as impatient:
        impatient.cancel()
        wait_until_warm("flame")
        return "cpu"
    return "cuda"


def thumbnail(flame: Flame, width: int, height: int) -> QImage:
    """Without density estimation, whose kernel is not among the first to be compiled."""
    flame = flame.fitted(width, height)
    flame = flame.replace(
        zoom=0, supersample=1, filter=0.5, filter_shape="gaussian", estimator_radius=0, estimator_minimum=0,
        scale=flame.pixels_per_unit,
    )  # fmt: skip
    quality = max(_QUALITY, _LEAST_ITERATIONS / (width * height))
    pixels = render(flame, quality=quality, partial=True, backend=_backend())
    return QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGBX8888).copy()


def as_pixmap(image: QImage, pixel_ratio: float) -> QPixmap:
    pixmap: QPixmap = QPixmap.fromImage(image)
    pixmap.setDevicePixelRatio(pixel_ratio)
    return pixmap


class Sketcher(Worker):
    """Runs small tasks that nobody waits for. Their notes and faults show when the flame itself is viewed."""

    def __init__(self, host: Host) -> None:
        super().__init__("skiagraph-thumbnails")
        self._host = host

    def sketch(self, work: Callable[[], Any], done: Callable[[Any], object]) -> Task:
        """`done` gets None if the task failed or was cancelled."""
        backend = self._host.backend

        def unless_cancelled() -> Any:
            report()
            _windows_backend.set(backend)
            return work()

        return self.start("Sketching", unless_cancelled, lambda task: done(task.result))
