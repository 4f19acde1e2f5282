"""What window tests need beyond the mouse: dialogs, typing and the pixels on screen."""

import numpy as np
from PyQt6.QtCore import QPoint, QPointF, Qt, QTimer
from PyQt6.QtGui import QImage, QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QComboBox, QFileDialog, QLineEdit, QMessageBox, QPushButton

from skiagraph.ui.bench.user import PLAIN, User, wait_until
from skiagraph.ui.commands import commands

Button = QMessageBox.StandardButton


def press(button):
    return lambda box: box.button(button).click()


def pixels_of(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8).reshape(
        image.height(), -1, 4
    )


class Tester(User):
    __test__ = False

    @property
    def params(self):
        return self.window.session.params

    @property
    def notices(self):
        return [notice.text for notice in self.window.notices.shown]

    def accept_offer(self, title, *answers):
        """Click a notice's button."""
        waiting = self.on_dialog(*answers) if answers else []
        buttons = [one for notice in self.window.notices.shown for one in notice.findChildren(QPushButton)]
        self.click(next(button for button in buttons if button.text() == title))
        wait_until(lambda: not waiting, 60)
        self.settle()

    def screen(self):
        """The canvas as drawn, without the marks over it, as RGB integers."""
        return pixels_of(self.window.canvas.native.grabFramebuffer())[..., :3].astype(int)

    def picture(self, pane=None):
        """What a pane's texture holds."""
        session = self.window.session
        with self.window.canvas.current():
            return session.panes[pane or session.shown[0]].texture.read()

    def screenshot(self, path):
        assert self.window.grab().save(str(path))

    def command(self, words):
        """Trigger the menu entry whose full title, such as "Edit › Undo", ends in these words."""
        found = [
            action for title, action in commands(self.window.menuBar()) if title.rstrip("…").endswith(words)
        ]
        assert found, [title for title, _ in commands(self.window.menuBar())]
        found[0].trigger()
        self.settle()

    def on_dialog(self, *answers):
        """Have the next modal dialogs answered, each by `answer(dialog)`, or by a path for a file dialog."""
        timer, waiting = QTimer(self.window), list(answers)

        def look():
            dialog = QApplication.activeModalWidget()
            if dialog is None or dialog.property("answered"):
                return
            dialog.setProperty("answered", True)
            dialog.finished.connect(lambda: dialog.setProperty("answered", False))  # some are used again
            answer = waiting.pop(0)
            if not waiting:
                timer.stop()
            QTimer.singleShot(0, lambda: respond(dialog, answer))

        def respond(dialog, answer):
            try:
                if callable(answer):
                    answer(dialog)
                else:
                    assert isinstance(dialog, QFileDialog), dialog.windowTitle()
                    name = dialog.findChild(QLineEdit, "fileNameEdit")
                    name.setText(str(answer))
                    QTest.keyClick(name, Qt.Key.Key_Return)
            except BaseException:
                dialog.reject()
                raise

        timer.timeout.connect(look)
        timer.start(10)
        return waiting

    def open(self, path, *answers):
        """Through the tool bar's Open button and the file dialog."""
        waiting = self.on_dialog(path, *answers)
        menus = self.window.menus
        self.click(menus.tool_bar.widgetForAction(menus.actions["Open"]))
        wait_until(lambda: not waiting, 60)
        self.settle()

    def export(self, title, path, *answers):
        """Through the menu. `answers` are for the dialogs that come before the file dialog."""
        self.on_dialog(*answers, path)
        self.command(f"Export as › {title}")

    def type(self, name, text, index=0):
        """Type into a parameter's number field."""
        field = self.control(name).fields[index]
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, str(text))
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def choose(self, name, value):
        control = self.control(name)
        box, index = control.findChild(QComboBox), control.spec.choices.index(value) + control.spec.optional
        box.setCurrentIndex(index)
        box.activated.emit(index)
        self.settle()

    def scroll(self, widget, at, steps, keys=PLAIN):
        place = QPointF(at[0] * widget.width(), at[1] * widget.height())
        none, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
        turn = QWheelEvent(
            place, widget.mapToGlobal(place), QPoint(), QPoint(0, 120 * steps), none, keys, phase, False
        )
        QApplication.sendEvent(widget, turn)
        self.settle()
