"""One more way to accumulate a flame: a kernel lists its points in a vertex buffer, and OpenGL adds them up.

On the CPU back end the list is uploaded, and only the drawing is timed.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
from OpenGL import GL
from OpenGL.GL import shaders
from PyQt6.QtGui import QOffscreenSurface, QOpenGLContext, QSurfaceFormat

from skiagraph.core.errors import SkiagraphError, note
from skiagraph.core.render import Backend
from skiagraph.core.timing import Span, current_recording
from skiagraph.device import DeviceArray, synchronize
from skiagraph.device.interop import SharedBuffer, mapped, why_no_sharing
from skiagraph.flame.backends import histogram
from skiagraph.flame.model import Flame
from skiagraph.flame.rendering.histogram import Grid
from skiagraph.flame.rendering.tables import Structure
from skiagraph.flame.sample import sample_flames
from skiagraph.jobs.bench.measure import Row, measure
from skiagraph.ui.application import application

_SHADERS = Path(__file__).parent / "shaders"
_DRAW = "draw"
_REPEATS = 5


@contextmanager
def gl_context() -> Iterator[None]:
    """A context of its own, which takes its objects along when it goes."""
    application()
    wanted = QSurfaceFormat()
    wanted.setVersion(3, 3)
    wanted.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    surface, context = QOffscreenSurface(), QOpenGLContext()
    surface.setFormat(wanted)
    surface.create()
    context.setFormat(wanted)
    if not (context.create() and context.makeCurrent(surface)):
        raise SkiagraphError("The benchmark points needs OpenGL 3.3, which this display does not offer.")
    try:
        yield
    finally:
        context.doneCurrent()


class PointCanvas:
    """A float32 framebuffer of the flame's size, and a vertex buffer for `count` points."""

    def __init__(self, flame: Flame, count: int) -> None:
        self.count, self._size = count, flame.size
        GL.glBindVertexArray(GL.glGenVertexArrays(1))
        self.buffer = int(GL.glGenBuffers(1))
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, self.buffer)
        GL.glBufferData(GL.GL_ARRAY_BUFFER, 16 * count, None, GL.GL_DYNAMIC_DRAW)
        GL.glVertexAttribPointer(0, 4, GL.GL_FLOAT, False, 0, None)
        GL.glEnableVertexAttribArray(0)
        self._make_framebuffer()
        self._make_palette(flame)
        stages = {"vert": GL.GL_VERTEX_SHADER, "frag": GL.GL_FRAGMENT_SHADER}
        program = shaders.compileProgram(
            *(shaders.compileShader((_SHADERS / f"points.{end}").read_text(), s) for end, s in stages.items())
        )
        GL.glUseProgram(program)
        GL.glUniform2f(GL.glGetUniformLocation(program, "size"), *flame.size)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)

    def _make_framebuffer(self) -> None:
        sums = GL.glGenRenderbuffers(1)
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, sums)
        GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_RGBA32F, *self._size)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_RENDERBUFFER, sums)
        GL.glViewport(0, 0, *self._size)

    def _make_palette(self, flame: Flame) -> None:
        GL.glBindTexture(GL.GL_TEXTURE_1D, GL.glGenTextures(1))
        colours = flame.palette.array.astype(np.float32)
        GL.glTexImage1D(GL.GL_TEXTURE_1D, 0, GL.GL_RGBA32F, len(colours), 0, GL.GL_RGBA, GL.GL_FLOAT, colours)
        GL.glTexParameteri(GL.GL_TEXTURE_1D, GL.GL_TEXTURE_WRAP_S, GL.GL_CLAMP_TO_EDGE)
        for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_1D, name, GL.GL_NEAREST)

    def upload(self, points: np.ndarray) -> None:
        GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, points.nbytes, points)

    def draw(self) -> None:
        """Clear, then add the points. It waits on both sides, so that the time is the drawing's alone."""
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        GL.glFinish()
        start = time.perf_counter()
        GL.glDrawArrays(GL.GL_POINTS, 0, self.count)
        GL.glFinish()
        if recording := current_recording():
            recording.add(Span(_DRAW, (time.perf_counter() - start) * 1e3))

    def sums(self) -> np.ndarray:
        """Rows of RGBA, with the picture's top row first."""
        width, height = self._size
        return np.reshape(GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_FLOAT), (height, width, 4))


def _shared(flame: Flame, wanted: int, stack: ExitStack) -> tuple[PointCanvas, Callable[[], None]]:
    from skiagraph.flame.cuda.histogram import PointSource

    source = stack.enter_context(closing(PointSource(flame)))
    canvas = PointCanvas(flame, max(1, wanted // source.batch) * source.batch)
    buffer = SharedBuffer(canvas.buffer)
    stack.callback(buffer.release)

    def frame() -> None:
        with mapped([buffer]):
            source.fill(DeviceArray((canvas.count, 4), np.float32, within=(buffer.pointer(), buffer)))
        synchronize()
        canvas.draw()

    return canvas, frame


def _uploaded(flame: Flame, count: int, stack: ExitStack) -> tuple[PointCanvas, Callable[[], None]]:
    from skiagraph.flame.cpu.histogram import sample_points

    points, (xx, xy, yx, yy, ox, oy) = sample_points(flame, count), flame.camera
    points[:, :2] = points[:, :2] @ [[xx, xy], [yx, yy]] + [ox, oy]
    canvas = PointCanvas(flame, count)
    canvas.upload(points)
    return canvas, canvas.draw


def _atomic(flame: Flame, count: int, backend: Backend) -> tuple[float, float]:
    """The default method's milliseconds for as many iterations, and the share of them that it plots."""
    with histogram(backend) as sums:
        sums.prepare(Structure.of([flame]), "auto")
        sums.clear(Grid(*flame.size, supersample=1, border=0), [flame], "auto", 0, 1000 * count)
        sums.aim(flame)
        ms = measure(lambda: sums.advance(count), backend, _REPEATS).ms
        each = sums.iterations / (_REPEATS + 1)  # with the call that warms up
        return ms * count / each, sums.read()[..., 3].sum() / sums.iterations


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    size, count = ((160, 90), 2**16) if quick else ((1920, 1080), 2**25 if backend == "cuda" else 2**21)
    for flame in sample_flames()[: 1 if quick else 3]:
        flame = flame.fitted(*size)
        with gl_context(), ExitStack() as stack:
            if backend == "cuda" and (reason := why_no_sharing()):
                note(f"The benchmark points is left out: {reason}.")
                return
            canvas, frame = (_shared if backend == "cuda" else _uploaded)(flame, count, stack)
            measured = measure(frame, backend, _REPEATS)
            plotted = canvas.sums()[..., 3].sum(dtype=float) / canvas.count
        atomic_ms, atomic_plotted = _atomic(flame, canvas.count, backend)
        figures: dict[str, float | str] = {f"{name} ms": span.ms for name, span in measured.spans.items()}
        figures |= {
            "G points/s": canvas.count / measured.ms / 1e6,
            "atomic ms": atomic_ms,
            "times atomic's time": measured.ms / atomic_ms,
            "share of atomic's hits": plotted / atomic_plotted,
        }
        yield Row(f"{flame.name}, {canvas.count / 1e6:.3g} M points", measured.ms, figures)
