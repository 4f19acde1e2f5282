"""What tests of the flame editor share: a pack whose pictures are discs, and a way to work on it."""

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QToolButton

WHITE, RED = '<color index="0" rgb="255 255 255"/>', '<color index="0" rgb="255 0 0"/>'
SETTINGS = 'size="400 400" scale="50" estimator_radius="0"'
DISC = f'<flame name="disc" {SETTINGS}><xform weight="1" blur="1"/>{WHITE}</flame>'
# A small disc at (1, 0), and its image under the second xform, which is the one to drag.
PAIR = f"""<flame name="&lt;b&gt;pair" {SETTINGS}>
    <xform weight="1" blur="0.2" coefs="1 0 0 1 -3 -3" post="1 0 0 1 1 0" opacity="0"/>
    <xform weight="1" linear="1" coefs="2 0 0 2 0 0" chaos="1 0" unheard_of="1"/>{RED}</flame>"""


class Editor:
    """A window with a small pack open. Places are in the plane, as the unmoved camera shows it."""

    def __init__(self, user):
        self.user, self.panel, self.canvas = user, user.window.panel, user.window.overlay

    @property
    def flame(self):
        return self.user.params.flame

    @property
    def unit(self):
        return min(self.canvas.width(), self.canvas.height()) / 8

    def at(self, x, y):
        return 0.5 + x * self.unit / self.canvas.width(), 0.5 + y * self.unit / self.canvas.height()

    def drag(self, start, end, **how):
        self.user.drag(self.canvas, self.at(*start), self.at(*end), steps=2, **how)

    def blob(self):
        """The middle, and half the width and height, of what is lit on screen."""
        self.user.settle(finished=True)
        screen = self.user.screen()
        rows, columns = np.nonzero(screen.max(axis=2) > 100)
        x, y = (columns - screen.shape[1] / 2) / self.unit, (rows - screen.shape[0] / 2) / self.unit
        found = [(x.min() + x.max()) / 2, (y.min() + y.max()) / 2, np.ptp(x) / 2, np.ptp(y) / 2]
        return pytest.approx(found, abs=0.06)

    def press(self, name):
        (button,) = [b for b in self.panel.findChildren(QToolButton) if b.accessibleName() == name]
        self.user.reveal(button)
        self.user.click(button)
        self.user.settle()

    def key(self, key, modifiers=Qt.KeyboardModifier.NoModifier):
        self.user.window.activateWindow()
        QTest.qWaitForWindowActive(self.user.window)
        self.canvas.setFocus()
        QTest.keyClick(self.canvas, key, modifiers)
        self.user.settle()

    def pick(self, index):
        strip = self.panel.strip
        centre, viewport = strip.visualRect(strip.model().index(index)).center(), strip.viewport()
        self.user.reveal(strip)
        self.user.click(viewport, (centre.x() / viewport.width(), centre.y() / viewport.height()))
        self.user.settle()
