"""The whole frame, from the mouse to the screen: each workspace is dragged in the real window."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np

from skiagraph.core.render import Backend, Request
from skiagraph.device import free_memory
from skiagraph.jobs.bench.measure import Row
from skiagraph.jobs.projects import Source
from skiagraph.jobs.workspaces import workspaces
from skiagraph.ui.application import application, spare_the_collector
from skiagraph.ui.bench.user import User
from skiagraph.ui.displays import PathChoice
from skiagraph.ui.frames import SWAP
from skiagraph.ui.timing.log import series, summarise
from skiagraph.ui.window import MainWindow
from skiagraph.view.paths import PathName

_DISPLAY_SPANS = ("map/unmap", "read-back", "upload", "draw", SWAP)


@contextmanager
def fresh_window(display: PathChoice) -> Iterator[User]:
    """A window as a new user gets it, which leaves the real settings alone."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, SKIAGRAPH_CONFIG=folder):
        application()
        window = MainWindow(display)
        try:
            window.show()
            spare_the_collector(window)
            user = User(window)
            user.settle()
            with patch.object(window.project, "may_discard", return_value=True):  # nobody is there to ask
                yield user
        finally:
            window.shut()
            window.hide()
            window.deleteLater()


def sliders() -> dict[str, str]:
    """The control to drag in each workspace."""
    return {key: one.dragged for key, one in workspaces().items() if one.dragged}


def _show(user: User, key: str, function: str, *arguments: object) -> bool:
    """Open the data that the workspace's benchmark makes with this function, if it has one."""
    one = workspaces()[key]
    if make := one.has("bench") and getattr(one.part("bench"), function, None):
        data = make(*arguments)
        user.window.documents.show_data(key, data, Source(data.name))
        user.settle()
    return bool(make)


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    paths: list[PathName] = ["shared", "copied"] if backend == "cuda" else ["cpu"]
    with fresh_window(paths[0]) as user:
        displays = user.window.displays
        for route, ms in displays.route_ms.items():
            yield Row(f"a 1024 x 1024 test picture through a {route}", ms)
        for key, slider in sliders().items():
            _show(user, key, "dragged_data", backend, quick)
            user.switch(key)
            for path in paths:
                case = f"{key}, {user.window.session.source.name}, {path}"
                if path in displays.obstacles:
                    yield Row(case, 0.0, {"unavailable": displays.obstacles[path]})
                    continue
                displays.choose(path)
                user.settle()
                yield drag(user, case, slider, 0.3 if quick else 2)
        if backend == "cuda" and not quick and free_memory() > 10 << 30:
            displays.choose("auto")
            for key, slider in sliders().items():
                if _show(user, key, "huge_dragged_data"):
                    yield drag(user, f"{key}, {user.window.session.source.name}, {displays.name}", slider, 2)


def drag(user: User, case: str, name: str, seconds: float) -> Row:
    """Frames count when they are painted with other parameters than the one before."""
    window, slider = user.window, user.control(name).slider
    shown: list[object] = []
    assert slider

    def count(request: Request) -> None:
        if window.session.dragging and (not shown or request.params != shown[-1]):
            shown.append(request.params)

    user.sweep(slider, seconds / 2)  # whatever this drag has to compile
    user.settle()
    live = window.timing.live
    live.forget()
    window.loop.painted.connect(count)
    start, panel_start = time.perf_counter(), live.stopwatch.seconds
    user.sweep(slider, seconds)
    elapsed, panel = time.perf_counter() - start, live.stopwatch.seconds - panel_start
    window.loop.painted.disconnect(count)
    pane = window.session.panes[window.session.shown[0]]
    size = f"{pane.picture.columns} x {pane.picture.rows}" if pane.picture else "none"
    live.log.read_events()
    frames = list(live.log.frames)
    usual = [
        span for span, each in series(frames).items() if np.isfinite(each).mean() > 0.5
    ]  # not the release's
    times = {span: summarise(frames, span).typical.ms for span in usual}
    figures: dict[str, Any] = {"frames/s": len(shown) / elapsed, "picture": size}
    figures["kernels ms"] = sum(ms for span, ms in times.items() if span not in _DISPLAY_SPANS)
    figures |= {f"{span} ms": times[span] for span in _DISPLAY_SPANS if span in times}
    figures["timing panel %"] = 100 * panel / elapsed
    return Row(case, 1e3 * elapsed / max(len(shown), 1), figures)
