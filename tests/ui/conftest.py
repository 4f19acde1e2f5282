import os
import sys
import threading
from pathlib import Path

import pytest

from skiagraph.cli.window import has_display


def pytest_collection_modifyitems(items):
    # One screen has one focus and one pointer, so window tests run one after another.
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.window)
            item.add_marker(pytest.mark.xdist_group("window"))


@pytest.fixture(scope="session")
def qapp():
    if not has_display():
        (pytest.fail if os.environ.get("SKIAGRAPH_REQUIRE_WINDOW") else pytest.skip)("there is no display")
    from PyQt6.QtCore import Qt

    from skiagraph.ui.application import application

    made = application()
    made.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    return made


@pytest.fixture
def start(qapp, monkeypatch):
    """Opens main windows, and returns a `Tester` for each. An unexpected error or a leak fails the test."""
    from PyQt6.QtCore import QEvent, QTimer
    from PyQt6.QtTest import QTest

    from skiagraph.ui.settings import Settings
    from skiagraph.ui.window import MainWindow
    from window_tester import Tester

    windows, unanswered = [], []

    def give_up():
        """A dialog that no test expects would otherwise hang the run."""
        if dialog := qapp.activeModalWidget():
            if dialog.property("overdue"):
                unanswered.append(dialog.windowTitle())
                dialog.close()
            dialog.setProperty("overdue", True)

    watch = QTimer(timeout=give_up)
    watch.start(15_000)

    def start(workspace=None, display="auto", size=(1200, 760)):
        if workspace:
            Settings().setValue("workspace", workspace)
        window = MainWindow(display)
        windows.append(window)
        monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _trace: window.faults.handle(error))
        if size:
            window.resize(*size)
        window.show()
        window.activateWindow()
        QTest.qWaitForWindowActive(window)
        tester = Tester(window)
        tester.settle()
        return tester

    yield start
    watch.stop()
    for window in windows:
        window.project.may_quit = lambda *_: True
        window.close()
    unexpected = [details for window in windows for details in window.faults.unexpected]
    for window in windows:
        window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not unanswered
    assert not unexpected, "\n".join(unexpected)
    assert not [
        t.name for t in threading.enumerate() if t.name.startswith(("skiagraph-render", "skiagraph-task"))
    ]


@pytest.fixture
def display(backend):
    """The display path for each back end. On CUDA, the best that works."""
    return "cpu" if backend == "cpu" else "auto"


@pytest.fixture
def editor(start, display, tmp_path):
    """The flame editor, with a small pack open."""
    from flame_tester import DISC, PAIR, Editor

    (tmp_path / "pack.flame").write_text(DISC + PAIR)
    user = start("flame", display, size=(900, 700))
    user.window.documents.open([tmp_path / "pack.flame"])
    user.settle()
    user.window.session.set(quality=3)
    user.settle()
    return Editor(user)
