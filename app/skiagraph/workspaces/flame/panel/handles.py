"""A drawing with handles that the mouse and the keyboard add, choose, move and remove."""

from PyQt6.QtCore import QEvent, QPointF, QRectF, Qt
from PyQt6.QtGui import QHideEvent, QKeyEvent, QMouseEvent
from PyQt6.QtWidgets import QWidget

from skiagraph.ui.session import Session
from skiagraph.ui.signals import signal

Key = Qt.Key
KEYS = "Page Up and Page Down choose, the arrows move (further with Shift), Insert adds and Delete removes."

_MARGIN = 8
_REACH = 9
_ARROWS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, 1), Key.Key_Down: (0, -1)}
_CHOOSING = {Key.Key_PageUp: -1, Key.Key_PageDown: 1}
_ADDING, _REMOVING = (Key.Key_Insert, Key.Key_Plus), (Key.Key_Delete, Key.Key_Backspace, Key.Key_Minus)
_OPENING = (Key.Key_Return, Key.Key_Enter, Key.Key_Space)


class Handles(QWidget):
    """Places run from (0, 0) at the lower left to (1, 1). A drag is one step to undo."""

    chosen_changed = signal()
    opened = signal()
    """By a double click or Enter."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._chosen = 0
        self._grip: QPointF | None = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def places(self) -> list[QPointF]:
        """From left to right."""
        raise NotImplementedError

    def add_at(self, x: float, y: float | None = None) -> None:
        """Add a handle and choose it. Without a height, it changes as little as it can."""
        raise NotImplementedError

    def move_to(self, x: float, y: float) -> None:
        raise NotImplementedError

    def remove(self) -> None:
        raise NotImplementedError

    def distance(self, offset: QPointF) -> float:
        return max(abs(offset.x()), abs(offset.y()))

    @property
    def chosen(self) -> int:
        return min(self._chosen, len(self.places()) - 1)

    def choose(self, index: int) -> None:
        self._chosen = index
        self.chosen_changed.emit()
        self.update()

    def add(self) -> None:
        """Half way to the next handle, or to the one before if there is no room."""
        ends, chosen = [0, *(place.x() for place in self.places()), 1], self.chosen
        before, here, after = ends[chosen : chosen + 3]
        self.add_at((here + (after if after - here > 0.01 else before)) / 2)

    @property
    def area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)

    def on_screen(self, place: QPointF) -> QPointF:
        area = self.area
        return area.bottomLeft() + QPointF(place.x() * area.width(), -place.y() * area.height())

    def _place(self, position: QPointF) -> tuple[float, float]:
        area = self.area
        x, y = (position.x() - area.left()) / area.width(), (area.bottom() - position.y()) / area.height()
        return min(max(x, 0), 1), min(max(y, 0), 1)

    def _choose_at(self, position: QPointF) -> bool:
        distance, index = min(
            (self.distance(self.on_screen(place) - position), i) for i, place in enumerate(self.places())
        )
        if distance <= _REACH:
            self.choose(index)
        return distance <= _REACH

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if not event or self._grip is not None:
            return
        hit = self._choose_at(event.position())
        if event.button() == Qt.MouseButton.RightButton and hit:
            self.remove()
        elif event.button() == Qt.MouseButton.LeftButton:
            self.session.set_dragging(True)
            if not hit:
                self.add_at(*self._place(event.position()))
            self._grip = event.position() - self.on_screen(self.places()[self.chosen])

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and self._grip is not None:
            self.move_to(*self._place(event.position() - self._grip))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if event and event.button() == Qt.MouseButton.LeftButton:
            self._let_go()

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        if event and event.button() == Qt.MouseButton.LeftButton:
            self._let_go()
            self.opened.emit()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._let_go()  # no release will come

    def _let_go(self) -> None:
        if self._grip is not None:
            self._grip = None
            self.session.set_dragging(False)

    def event(self, event: QEvent | None) -> bool:
        """Its keys go before the window's shortcuts."""
        asked = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride
        if asked and isinstance(event, QKeyEvent) and _is_ours(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if not event or not _is_ours(event):
            super().keyPressEvent(event)
        elif (key := Key(event.key())) in _ARROWS:
            step = (10 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1) / 255
            place = self.places()[self.chosen] + step * QPointF(*_ARROWS[key])
            self.move_to(*self._place(self.on_screen(place)))
        elif key in _CHOOSING:
            self.choose((self.chosen + _CHOOSING[key]) % len(self.places()))
        elif key in _ADDING:
            self.add()
        elif key in _REMOVING:
            self.remove()
        else:
            self.opened.emit()


def _is_ours(event: QKeyEvent) -> bool:
    held = event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier)
    return not held and event.key() in (*_ARROWS, *_CHOOSING, *_ADDING, *_REMOVING, *_OPENING)
