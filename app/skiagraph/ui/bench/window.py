"""How the window feels: its start, its longest stall, previews during a drag, and its cost when idle."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PyQt6.QtCore import Qt, QTimer

from skiagraph.core.errors import SkiagraphError
from skiagraph.core.render import Backend
from skiagraph.jobs.bench.measure import Row
from skiagraph.jobs.warmup import child_environment
from skiagraph.ui.bench.frame import SLIDERS, drag, fresh_window
from skiagraph.ui.bench.user import pause

_START = """
import os
from skiagraph.cli import main
from skiagraph.ui.displays import Displays

def on_screen(displays):  # called after the first swap
    print(flush=True)
    os._exit(0)

Displays.start = on_screen
main([])
"""


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    yield Row("from the command to the window on screen", min(_start_ms() for _ in range(1 if quick else 3)))
    with (
        fresh_window("auto" if backend == "cuda" else "cpu") as user,
        tempfile.TemporaryDirectory() as folder,
    ):
        for key, slider in SLIDERS.items():
            with _stalls() as gaps:
                user.switch(key)
            yield Row(f"longest stall: first showing of {key}", max(gaps))
            with _stalls() as gaps:
                dragged = drag(user, key, slider, 0.3 if quick else 2)
                user.settle()
            yield Row(
                f"longest stall: dragging {key}", max(gaps), {"previews/s": dragged.figures["frames/s"]}
            )

        side = 32 if quick else 512
        path = Path(folder, f"noise_{side}x{side}x{side}_uint8.raw")
        np.random.default_rng(1).integers(0, 256, side**3, np.uint8).tofile(path)
        with _stalls() as gaps:
            user.window.documents.open([path])
            user.settle()
        yield Row(f"longest stall: opening {side}^3 voxels", max(gaps))

        pause(0.3 if quick else 3)  # the timing panel and the recovery file catch up
        seconds, frames, start = 0.3 if quick else 3, user.frames, time.process_time()
        pause(seconds)
        used = time.process_time() - start
        yield Row("idle", used * 1e3, {"% of a core": 100 * used / seconds, "frames": user.frames - frames})


def _start_ms() -> float:
    with tempfile.TemporaryDirectory() as folder:
        environment, start = child_environment() | {"SKIAGRAPH_CONFIG": folder}, time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-c", _START], env=environment, stdout=subprocess.PIPE
        ) as child:
            assert child.stdout
            if not child.stdout.readline():
                raise SkiagraphError("The window did not start.")
            return (time.perf_counter() - start) * 1e3


@contextmanager
def _stalls() -> Iterator[list[float]]:
    """Milliseconds between the ticks of a timer that the event loop should serve at once."""
    gaps, last, timer = [0.0], time.perf_counter(), QTimer()

    def tick() -> None:
        nonlocal last
        gaps.append((time.perf_counter() - last) * 1e3)
        last = time.perf_counter()

    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start(4)
    yield gaps
    timer.stop()
