"""A number field and a slider that leave the wheel to the scroll area until they have the focus."""

import math

from PyQt6.QtCore import QLocale, QRectF, QSignalBlocker, QSize, Qt
from PyQt6.QtGui import QHideEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QValidator, QWheelEvent
from PyQt6.QtWidgets import QAbstractSpinBox, QDoubleSpinBox
from superqt import QDoubleSlider

from skiagraph.core.params import Slider
from skiagraph.files.numbers import with_point
from skiagraph.ui.signals import signal

_HUGE = 1e15
_RADIUS = 6.5  # of a slider's knob


class NumberField(QDoubleSpinBox):
    """Shows up to six digits, and takes a decimal point or comma. `valueChanged` waits for Enter."""

    def __init__(self, low: float | None, high: float | None, unit: str = "", *, whole: bool = False) -> None:
        super().__init__()
        self._whole = whole
        self.setLocale(QLocale.c())
        self.setDecimals(0 if whole else 12)
        self.setRange(-_HUGE if low is None else low, _HUGE if high is None else high)
        self.setSuffix(unit if unit in ("", "°") else f" {unit}")
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.setCorrectionMode(QAbstractSpinBox.CorrectionMode.CorrectToNearestValue)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def sizeHint(self) -> QSize:
        return QSize(
            self.fontMetrics().horizontalAdvance("-0.00000" + self.suffix()) + 14, super().sizeHint().height()
        )

    def minimumSizeHint(self) -> QSize:
        return QSize(48, super().minimumSizeHint().height())

    def textFromValue(self, value: float) -> str:
        digits = 5 if abs(value) < 1 else 6  # the leading zero takes a place
        return f"{value:.0f}" if self._whole else f"{value + 0.0:.{digits}g}"

    def _parse(self, text: str | None) -> float | None:
        try:
            value = float(with_point((text or "").removesuffix(self.suffix())))
        except ValueError:
            return None
        return value if math.isfinite(value) else None

    def valueFromText(self, text: str | None) -> float:
        value = self._parse(text)
        # Leaving the field untouched must not round the value to the digits shown.
        if value is None or value == float(self.textFromValue(self.value())):
            return self.value()
        return round(value) if self._whole else value

    def validate(self, text: str | None, position: int) -> tuple[QValidator.State, str, int]:
        value = self._parse(text)
        valid = value is not None and self.minimum() <= value <= self.maximum()
        return QValidator.State.Acceptable if valid else QValidator.State.Intermediate, text or "", position

    def fixup(self, text: str | None) -> str:
        value = self._parse(text)
        nearest = self.value() if value is None else min(max(value, self.minimum()), self.maximum())
        return f"{nearest!r}{self.suffix()}"

    def show_value(self, value: float) -> None:
        if value != self.value():
            with QSignalBlocker(self):
                self.setValue(value)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        elif event:
            event.ignore()


class NumberSlider(QDoubleSlider):
    """Runs from 0 to 1, and `moved` gives the number that its position stands for, tidily rounded."""

    moved = signal(float)
    held = signal(bool)

    def __init__(self, span: Slider, *, whole: bool = False) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.span, self._whole, self._number = span, whole, span.low
        self._held, self._grip = False, 0.0
        self.setRange(0.0, 1.0)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedHeight(18)
        self.valueChanged.connect(self._tell)

    def step(self, number: float) -> float:
        """A round step of about a hundredth of the way."""
        rough = abs(number) / 10 if self.span.log else (self.span.high - self.span.low) / 50
        return max(10.0 ** math.floor(math.log10(rough or 1)), 1.0 if self._whole else 0.0)

    def _tell(self, share: float) -> None:
        low, high = self.span.low, self.span.high
        number = low * (high / low) ** share if self.span.log else low + (high - low) * share
        self._emit(round(number, 0 if self._whole else 1 - round(math.log10(self.step(number)))))

    def _emit(self, number: float) -> None:
        self._number = min(max(number, self.span.low), self.span.high)
        self.moved.emit(self._number)

    def show_value(self, number: float) -> None:
        low, high = self.span.low, self.span.high
        self._number = number = min(max(number, low), high)
        if not self._held and high > low:
            share = (
                math.log(number / low) / math.log(high / low)
                if self.span.log
                else (number - low) / (high - low)
            )
            with QSignalBlocker(self):
                self.setValue(share)
            self.update()

    def _share_at(self, event: QMouseEvent) -> float:
        return (event.position().x() - _RADIUS - 1) / (self.width() - 2 * _RADIUS - 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Taking the knob leaves the value alone; a press beside it jumps there."""
        if event.button() != Qt.MouseButton.LeftButton:
            return
        off_knob = self._share_at(event) - self.value()
        self._grip = off_knob if abs(off_knob) * self.width() <= _RADIUS + 1 else 0.0
        self._held = True
        self.held.emit(True)
        if self._grip != off_knob:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held:
            self.setValue(min(max(self._share_at(event) - self._grip, 0.0), 1.0))
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._let_go()

    def hideEvent(self, event: QHideEvent) -> None:
        self._let_go()  # no release will come

    def _let_go(self) -> None:
        if self._held:
            self._held = False
            self.held.emit(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key
        steps = {key.Key_Right: 1, key.Key_Up: 1, key.Key_Left: -1, key.Key_Down: -1, key.Key_PageUp: 10}
        steps[key.Key_PageDown] = -10
        if event.key() in steps:
            self._nudge(steps[key(event.key())])
        elif event.key() in (key.Key_Home, key.Key_End):
            self._emit(self.span.low if event.key() == key.Key_Home else self.span.high)
        else:
            event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus() and event.angleDelta().y():
            self._nudge(1 if event.angleDelta().y() > 0 else -1)
        else:
            event.ignore()

    def _nudge(self, steps: int) -> None:
        self._emit(round(self._number + steps * self.step(self._number), 12))

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, palette, radius = QPainter(self), self.palette(), _RADIUS
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        track = QRectF(radius + 1, self.height() / 2 - 2, self.width() - 2 * radius - 2, 4)
        filled = track.adjusted(0, 0, -(1 - self.value()) * track.width(), 0)
        accent = palette.placeholderText() if self.property("dimmed") else palette.highlight()
        accent = accent if self.isEnabled() else palette.mid()
        for brush, bar in ((palette.mid(), track), (accent, filled)):
            painter.setBrush(brush)
            painter.drawRoundedRect(bar, 2, 2)
        if self.hasFocus():
            painter.setPen(palette.text().color())
        painter.drawEllipse(
            QRectF(filled.right() - radius, self.height() / 2 - radius, 2 * radius, 2 * radius)
        )
