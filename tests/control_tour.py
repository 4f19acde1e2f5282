"""Finding every control of a panel, and working one at random."""

from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollBar,
    QSplitter,
    QWidget,
)

from skiagraph.ui.controls import Control, Section

_ARROWS = [Qt.Key.Key_Up, Qt.Key.Key_Down]


def controls_in(holder):
    """Each with its name, whether it is shown or not. A `Control` counts as one."""
    for child in holder.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
        heading = isinstance(holder, Section) and child is holder.heading
        if heading or child.isWindow() or isinstance(child, QLabel | QScrollBar):
            continue
        if isinstance(child, Control):
            yield child.spec.name, child
        elif child.focusPolicy() != Qt.FocusPolicy.NoFocus and not isinstance(child, QSplitter):
            text = child.text() if isinstance(child, QAbstractButton) else ""
            yield f"{type(holder).__name__}: {child.accessibleName() or text}", child
        else:
            yield from controls_in(child)


def work(control, dice):
    """It gets its events directly, so it need not be scrolled into view."""
    widget = control
    if isinstance(control, Control):
        editors = [one for _, one in controls_in(control) if one.isVisibleTo(control) and one.isEnabled()]
        widget = dice.choice(editors)
    if isinstance(widget, QComboBox | QAbstractSpinBox):
        QTest.keyClick(widget, dice.choice(_ARROWS))
    elif isinstance(widget, QLineEdit):
        QTest.keyClicks(widget, dice.choice(["1", "<b>", "45.5 8.5"]))
        QTest.keyClick(widget, Qt.Key.Key_Return)
    elif isinstance(widget, QCheckBox):
        widget.click()
    else:
        widget = widget.viewport() if isinstance(widget, QAbstractItemView) else widget
        point = widget.rect().center()
        if not isinstance(widget, QAbstractButton):
            point.setX(dice.randrange(widget.width()))
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point)
