"""Filling Numba's disk cache from a subprocess, since compiling in the window's own would make it stutter."""

import hashlib
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from skiagraph.core.collector import collect_rarely
from skiagraph.core.folders import PACKAGE, cache_folder
from skiagraph.core.parallel import thread_count
from skiagraph.core.progress import report
from skiagraph.core.render import Request, Viewport
from skiagraph.core.sources import package_digest
from skiagraph.jobs.workspaces import engine

_running: dict[str, subprocess.Popen[bytes]] = {}
_starting = threading.Lock()


def _stamp(key: str) -> Path:
    """Exists once this code has been compiled."""
    state = repr((sys.version, version("numba"), version("numpy"), package_digest()))
    return cache_folder("numba", f"warm-{key}-{hashlib.sha256(state.encode()).hexdigest()[:16]}")


def child_environment() -> dict[str, str]:
    """In which another Python finds this very package."""
    search_path = filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(search_path)}


def _start(name: str, keys: Sequence[str]) -> None:
    """One process compiles those of the workspaces that need it, in turn."""
    cold = [key for key in keys if (PACKAGE / key).is_dir() and not _stamp(key).exists()]
    if not cold:
        return
    try:
        folder = _stamp(cold[0]).parent
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return  # the subprocess could hand nothing over
    with _starting:  # several threads may want one workspace
        if name not in _running:
            _running[name] = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *cold],
                env=child_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )


def warm_on_idle_cores(keys: Sequence[str]) -> None:
    """One core is left for the workspace on show."""
    idle = min(thread_count() - 1, len(keys))
    for core in range(idle):
        _start(f"ahead {core}", keys[core::idle])


def wait_until_warm(key: str) -> None:
    """Return when the workspace's first picture needs no compiling. The rest is compiled in the background.

    If the subprocess fails, the kernels are simply compiled where they are first used.
    """
    _start(key, [key])
    stamp, process = _stamp(key), _running.get(key)
    while process and not stamp.exists() and process.poll() is None:
        report()
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)


def stop_warming() -> None:
    while _running:
        _, process = _running.popitem()
        process.kill()
        process.wait()


def _warm_first_picture(key: str) -> None:
    workspace = engine(key)
    data = workspace.sample()
    params = workspace.adapt(workspace.params(), data)
    with workspace.renderer(data, "cpu") as renderer:
        request = Request(params, dict.fromkeys(workspace.panes, Viewport(64, 64)), draft=True)
        for pane, picture in renderer.update(request).pictures.items():
            renderer.read(pane, picture)
    _stamp(key).touch()


def _warm_the_rest(key: str) -> None:
    for module in pkgutil.iter_modules([str(PACKAGE / key / "cpu")], f"skiagraph.{key}.cpu."):
        getattr(import_module(module.name), "warm_up", lambda: None)()


if __name__ == "__main__":
    collect_rarely()
    for wanted in sys.argv[1:]:
        _warm_first_picture(wanted)
    if hasattr(os, "nice"):
        os.nice(19)
    for wanted in sys.argv[1:]:
        _warm_the_rest(wanted)
