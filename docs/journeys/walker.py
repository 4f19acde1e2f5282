"""A user who follows a tutorial with the mouse, and looks the window over after each step."""

import sys
import time
from contextlib import contextmanager
from importlib.util import find_spec

from PIL import ImageQt
from PyQt6.QtCore import QEvent, QPoint, Qt, QTimer
from PyQt6.QtGui import QPainter
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialogButtonBox,
    QLabel,
    QMenu,
    QScrollArea,
    QWidget,
)

from skiagraph.ui.application import application
from skiagraph.ui.bench.frame import fresh_window
from skiagraph.ui.bench.user import pause, wait_until
from skiagraph.ui.status import Line
from window_tester import Tester

SIZE = (1366, 768)


@contextmanager
def walking(name, backend, files, output, every_step):
    application().setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    with fresh_window("cpu" if backend == "cpu" else "auto") as user:
        window = user.window
        sys.excepthook = lambda _kind, error, _trace: window.faults.handle(error)
        assert backend in ("auto", window.backend), window.displays.reason
        window.setGeometry(0, 0, *SIZE)
        window.activateWindow()
        print(f"{name}: {window.displays.summary()}", flush=True)
        try:
            yield Walker(window, name, files, output, every_step)
        except BaseException:
            window.grab().save(str(output / f"{name}-failed.png"))
            raise
        finally:
            sys.excepthook = sys.__excepthook__


class Walker(Tester):
    def __init__(self, window, name, files, output, every_step):
        super().__init__(window)
        self.files = files
        """A folder for what the journey opens and exports."""
        self._name, self.output, self._every_step, self._steps = name, output, every_step, 0

    @contextmanager
    def step(self, title, notices=0):
        """It is timed. Afterwards nothing may have failed or be cut off."""
        start, cpu_start, self._steps = time.perf_counter(), time.process_time(), self._steps + 1
        yield
        self.settle()
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        print(f"{seconds:7.1f} s  {title} ({cpu_seconds:.1f} s of CPU)", flush=True)
        pause(0.2)  # for the layout and the status bar to follow
        if self._every_step:
            self.grab().save(self.output / f"{self._name}-step-{self._steps}.webp", quality=90)
        assert not self.window.faults.unexpected, self.window.faults.unexpected[0]
        assert len(self.notices) == notices, self.notices
        assert (self.window.width(), self.window.height()) == SIZE
        assert not (cut := [*_cut_off(self.window)]), cut

    def has(self, *packages):
        """Whether they are installed. If not, it says that steps are left out."""
        if missing := [name for name in packages if not find_spec(name)]:
            print(f"  LEFT OUT: the steps that need {', '.join(missing)}", flush=True)
        return not missing

    def grab(self):
        """The window, with any dialog on it."""
        picture = self.window.grab()
        if dialog := QApplication.activeModalWidget():
            with QPainter(picture) as painter:
                corner = self.window.mapFromGlobal(dialog.mapToGlobal(QPoint()))
                painter.fillRect(dialog.rect().translated(corner).adjusted(-1, -1, 1, 1), Qt.GlobalColor.gray)
                painter.drawPixmap(corner, dialog.grab())
        return ImageQt.fromqpixmap(picture).convert("RGB").resize(SIZE)

    def take_picture(self, name):
        """For the manual."""
        self.settle(finished=True)
        pause(0.3)
        self.grab().save(self.output / f"{name}.webp", quality=75, method=6)

    def reveal(self, widget):
        """And wait until it has stopped moving."""
        place = None
        while place != (place := widget.mapToGlobal(QPoint())):
            super().reveal(widget)
            for _ in range(8):  # each layout tells its parent in a later turn of the event loop
                pause(0.01)

    def find(self, name, within=None, kind=QAbstractButton):
        """By its text or its name for a screen reader; unfolded, and scrolled into view."""
        found = [
            widget
            for widget in (within or self.window.panel).findChildren(kind)
            if name in (widget.accessibleName(), getattr(widget, "text", str)().rstrip("…"))
        ]
        assert found, f"there is no {name}"
        self.reveal(widget := next((one for one in found if one.isVisible()), found[0]))
        assert widget.isVisible() and widget.isEnabled(), f"{name} cannot be used"
        return widget

    def press(self, name, *answers):
        """Click a button of the panel. `answers` are for the dialogs that follow."""
        self._answering(lambda: self.click(self.find(name)), answers)

    def pick(self, opener, *entries, answers=()):
        """Click a button or a box, and then the entries of its menus or its list."""
        waiting = list(entries)

        def click_entry():
            popup, entry = QApplication.activePopupWidget(), waiting.pop(0)
            if waiting:
                QTimer.singleShot(400, click_entry)
            if isinstance(popup, QMenu):
                area = popup.actionGeometry(next(a for a in popup.actions() if a.text().rstrip("…") == entry))
            else:
                index = opener.model().index(opener.findText(entry), 0)
                opener.view().scrollTo(index)
                popup, area = opener.view().viewport(), opener.view().visualRect(index)
            at = (0.3, area.center().y() / popup.height())
            self.move(popup, (0.2, at[1]))
            self.move(popup, at)
            self.click(popup, at)

        def open_it():
            QTimer.singleShot(500, click_entry)  # a list ignores what may be a double click
            self.click(opener)
            wait_until(lambda: not waiting, 10)

        self._answering(open_it, answers)

    def choose(self, name, text):
        self.pick(self.control(name).findChild(QComboBox), text)

    def export(self, title, name, *answers):
        """By the tool bar. `answers` are for the dialogs before the file dialog. It gives the file's path."""
        path = self.files / name
        self.pick(self.find("Export", self.window.menus.tool_bar), title, answers=(*answers, path))
        return path

    def accept(self, dialog):
        self.click(dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok))

    def fill(self, field, text):
        field.activateWindow()  # a bare X server does not hand the keyboard back after a dialog
        self.reveal(field)
        self.click(field)
        assert field.hasFocus(), field.accessibleName()
        field.selectAll()
        QTest.keyClicks(field, str(text))
        QTest.keyClick(field, Qt.Key.Key_Tab)

    def place(self, x, y, pane=None):
        """Where on the overlay a place is, given in shares of a pane's whole picture."""
        session, overlay = self.window.session, self.window.overlay
        pane = session.panes[pane or session.shown[0]]
        at = pane.to_screen(x * pane.extent[0], y * pane.extent[1])
        return at.x() / overlay.width(), at.y() / overlay.height()

    def _answering(self, do, answers):
        waiting = self.on_dialog(*answers) if answers else []
        dialog = QApplication.activeModalWidget()
        do()
        wait_until(lambda: not waiting and QApplication.activeModalWidget() is dialog, 120)
        self.settle()


def _cut_off(window):
    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    for widget in filter(QWidget.isVisible, window.findChildren(QWidget)):
        if isinstance(widget, QScrollArea) and widget.horizontalScrollBar().maximum():
            yield f"the page {widget.objectName()}"
        elif isinstance(widget, Line) and widget.shown != widget.text:
            yield widget.text
        elif isinstance(widget, QLabel | QAbstractButton) and not widget.hasHeightForWidth():
            needed = min(widget.fontMetrics().horizontalAdvance(widget.text()), widget.sizeHint().width())
            yield from [widget.text()] * (needed > widget.width())
    bar = window.menus.tool_bar
    yield from (
        one.text() for one in bar.actions() if one.isVisible() and bar.widgetForAction(one).isHidden()
    )
