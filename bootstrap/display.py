"""A display for the window tests: the user's own, or else an Xvfb that lives as long as they do."""

import ctypes
import os
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bootstrap.console import SetupError

_START_SECONDS = 60


def needs_xvfb() -> bool:
    """Containers often set DISPLAY with no server behind it, so this connects."""
    if sys.platform != "linux":
        return False
    try:
        x11 = ctypes.CDLL("libX11.so.6")
    except OSError:
        return True
    x11.XOpenDisplay.restype = ctypes.c_void_p
    connection = x11.XOpenDisplay(None)
    if connection:
        x11.XCloseDisplay(ctypes.c_void_p(connection))
    return not connection


@contextmanager
def xvfb(log: Path) -> Iterator[str]:
    """Yield the DISPLAY of a new server. It picks a free number itself, and names it once it is ready."""
    options = ["-screen", "0", "1920x1200x24", "+extension", "GLX", "-nolisten", "tcp", "-noreset"]
    with (
        log.open("ab") as record,
        subprocess.Popen(
            ["Xvfb", "-displayfd", "1", *options], stdout=subprocess.PIPE, stderr=record
        ) as server,
    ):
        try:
            assert server.stdout
            ready, _, _ = select.select([server.stdout], [], [], _START_SECONDS)
            number = server.stdout.readline().strip() if ready else b""
            if not number.isdigit():
                raise SetupError(f"Xvfb did not start. Its output is in {log}")
            yield f":{int(number)}"
        finally:
            server.terminate()


def window_variables(display: str) -> dict[str, str]:
    """This process's environment, changed so that Qt draws on that X display."""
    variables = {key: value for key, value in os.environ.items() if key != "WAYLAND_DISPLAY"}
    return variables | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
