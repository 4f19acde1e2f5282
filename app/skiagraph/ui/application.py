"""Starting Qt, and running the window."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QIcon
from PyQt6.QtWidgets import QApplication

from skiagraph.core.folders import resource
from skiagraph.ui.displays import PathChoice
from skiagraph.ui.settings import Settings
from skiagraph.ui.theme import apply_theme
from skiagraph.ui.window import MainWindow


@cache
def application() -> QApplication:
    running = QApplication.instance()
    if isinstance(running, QApplication):
        return running
    if sys.platform == "linux" and os.environ.get("DISPLAY"):
        # vispy and PyOpenGL expect GLX, which Wayland offers through XWayland.
        os.environ.setdefault("QT_QPA_PLATFORM", "xcb")
    # Without this, floating a dock gives the canvas a new context, and its textures are lost.
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
    made = QApplication(["skiagraph"])
    made.setApplicationName("Skiagraph")
    made.setDesktopFileName("skiagraph")
    made.setStyle("Fusion")
    made.setWindowIcon(QIcon(str(resource("icons", "skiagraph.svg"))))
    apply_theme(Settings().theme)
    if hints := made.styleHints():
        hints.colorSchemeChanged.connect(lambda: apply_theme(Settings().theme))
    return made


def run(files: Sequence[Path], display: PathChoice) -> int:
    qt = application()
    window = MainWindow(display)
    # PyQt aborts the process on an exception in a slot, unless there is a hook.
    sys.excepthook = lambda _kind, error, _trace: window.faults.handle(error)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for the next event
    window.show()
    window.documents.open(files)
    gc.freeze()  # or each full collection walks all that the imports made, which stalls a drag
    try:
        return qt.exec()
    finally:
        sys.excepthook = sys.__excepthook__
