"""The gradient editor: a palette's stops and adjustments."""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

from PyQt6.QtCore import QObject, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QBrush, QColor, QIcon, QImage, QPainter, QPaintEvent, QPen, QPixmap, QShowEvent
from PyQt6.QtWidgets import QColorDialog, QLabel, QVBoxLayout, QWidget

from skiagraph.core.params import Slider, replace_in
from skiagraph.flame.editing.gradient import Gradient
from skiagraph.flame.editing.palettes import levels
from skiagraph.flame.palette import Palette
from skiagraph.ui.actions import action, button
from skiagraph.ui.controls import NumberField
from skiagraph.ui.session import Session
from skiagraph.ui.signals import signal
from skiagraph.workspaces.flame.panel.handles import KEYS, Handles
from skiagraph.workspaces.flame.panel.widgets import number_control, row

_FLAME = ("flame",)
_GREYS = Palette.from_stops({0: (0, 0, 0), 1: (1, 1, 1)})
_ADJUSTMENTS = {
    "hue": ("Turns every hue, in degrees.", Slider(-180, 180), 0.0),
    "saturation": ("A factor: 0 gives greys.", Slider(0, 2), 1.0),
    "brightness": ("A factor for the colours' value.", Slider(0, 2), 1.0),
    "blur": ("Mixes neighbouring colours, over this many 256ths of the palette.", Slider(0, 32), 0.0),
}


class EditedPalette(QObject):
    """The `Gradient` behind the flame's palette. Undoing, or coming back to a flame, brings its own back."""

    changed = signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._shown: Palette = session.params.flame.palette
        self.gradient = Gradient(self._shown)
        self._known: WeakKeyDictionary[Palette, Gradient] = WeakKeyDictionary()
        session.params_changed.connect(self._follow)

    def _follow(self) -> None:
        if (palette := self.session.params.flame.palette) is not self._shown:
            self._shown, self.gradient = palette, self._known.get(palette) or Gradient(palette)
            self.changed.emit()

    def use(self, gradient: Gradient, *, undoable: bool = True) -> None:
        session, self.gradient = self.session, gradient
        if gradient.palette != self._shown:
            self._shown = gradient.palette.model_copy()  # a key that its gradient does not keep alive
            params = replace_in(session.params, _FLAME, {"palette": self._shown})
            (session.set_params if undoable else session.apply)(params)
        self._known[self._shown] = gradient
        self.changed.emit()

    def adjust(self, name: str, value: float) -> None:
        self.use(replace(self.gradient, **{name: value}))  # type: ignore[arg-type]


class StopBar(Handles):
    def __init__(self, edited: EditedPalette) -> None:
        super().__init__(edited.session)
        self._edited = edited
        self.setFixedHeight(58)
        self.setAccessibleName("Gradient stops")
        self.setAccessibleDescription(f"{KEYS} Enter recolours.")
        self.setToolTip(
            "<p>Click to add a stop, drag to move it, double-click to recolour it, right-click to remove it. "
            f"{self.accessibleDescription()}</p>"
        )

    @property
    def _last(self) -> int:
        return self._edited.gradient.base.size - 1

    @property
    def entry(self) -> int:
        """The chosen stop's."""
        return [*self._edited.gradient.stops][self.chosen]

    def places(self) -> list[QPointF]:
        return [QPointF(entry / self._last, 0) for entry in self._edited.gradient.stops]

    def distance(self, offset: QPointF) -> float:
        return abs(offset.x()) * 1.5  # stops may be close, and a click between two must add one

    def add_at(self, x: float, y: float | None = None) -> None:
        entry = round(x * self._last)
        self._use(self._edited.gradient.with_stop(entry), entry)

    def move_to(self, x: float, y: float) -> None:
        gradient, entry = self._edited.gradient, round(x * self._last)
        if entry not in gradient.stops:
            self._use(gradient.moved(self.entry, entry), entry)

    def remove(self) -> None:
        self._edited.use(self._edited.gradient.without(self.entry))

    def _use(self, gradient: Gradient, chosen: int) -> None:
        self._edited.use(gradient)
        self.choose([*gradient.stops].index(chosen))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, theme, gradient = QPainter(self), self.palette(), self._edited.gradient
        bar = QRectF(self.area.left(), 2, self.area.width(), self.height() - 22)
        rgba = levels(gradient.palette).tobytes()
        painter.fillRect(bar, QBrush(theme.placeholderText().color(), Qt.BrushStyle.DiagCrossPattern))
        strip = QImage(rgba, gradient.palette.size, 1, QImage.Format.Format_RGBA8888)
        painter.drawImage(bar, strip.scaled(round(2 * bar.width()), 1))
        painter.setPen(theme.highlight().color() if self.hasFocus() else theme.mid().color())
        painter.drawRect(bar)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        places, stops, chosen = self.places(), [*gradient.stops.values()], self.chosen
        for index in sorted(range(len(stops)), key=lambda index: index == chosen):
            tip = QPointF(self.on_screen(places[index]).x(), bar.bottom() + 1)
            painter.setPen(QPen(theme.text(), 2) if index == chosen else QPen(theme.placeholderText(), 1))
            painter.setBrush(QColor.fromRgbF(*stops[index].colour[:3].clip(0, 1)))
            corners = ((0, 0), (5, 6), (5, 16), (-5, 16), (-5, 6))
            painter.drawPolygon(*(tip + QPointF(*corner) for corner in corners))


class GradientEditor(QWidget):
    def __init__(self, edited: EditedPalette, footer: QWidget) -> None:
        super().__init__()
        self._edited = edited
        self.bar = bar = StopBar(edited)
        make = partial(action, self)
        self._recolour = make("Recolour the stop…", self._ask)
        self._remove = make("Remove the stop", bar.remove, symbol="remove")
        add = make("Add a stop", bar.add, symbol="add")
        reverse = make("Reverse the palette", lambda: edited.use(edited.gradient.reversed()))
        reverse.setIconText("Reverse")
        tip = "Blend evenly from stop to stop, without the colours that lay between them"
        simplify = make("Simplify the palette", lambda: edited.use(edited.gradient.simplified()), tip)
        simplify.setIconText("Simplify")
        tip = "Start afresh, with a black stop and a white one"
        new = make("New gradient", lambda: edited.use(Gradient(_GREYS)), tip)
        new.setIconText("New")
        self.commands = [new, reverse, simplify]
        self.place = NumberField(0, 255, whole=True)
        self.place.setAccessibleName("Stop's place")
        self.place.setToolTip("The stop's entry in the palette")
        self.place.valueChanged.connect(self._type)
        self._swatch = swatch = button(self._recolour)
        swatch.setIconSize(QSize(36, 14))
        label = QLabel("Stop")
        label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(bar)
        stop = label, swatch, self.place, button(add), button(self._remove)
        layout.addWidget(row(button(new), *stop, stretching=label))
        self._controls = {
            name: number_control(edited.session, f"Palette {name}", *how, partial(edited.adjust, name))
            for name, how in _ADJUSTMENTS.items()
        }
        for widget in (*self._controls.values(), row(button(reverse), button(simplify), footer)):
            layout.addWidget(widget)
        bar.opened.connect(self._ask)
        bar.chosen_changed.connect(self._show)
        edited.changed.connect(self._show)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._show()

    @property
    def _colour(self) -> QColor:
        colour: QColor = QColor.fromRgbF(*self._edited.gradient.stops[self.bar.entry].colour.clip(0, 1))
        return colour

    def _show(self) -> None:
        if not self.isVisible():  # fitting stops takes time
            return
        gradient = self._edited.gradient
        for name, control in self._controls.items():
            control.show_value(getattr(gradient, name), force=True)
        self.place.blockSignals(True)
        self.place.setMaximum(gradient.base.size - 1)
        self.place.blockSignals(False)
        self.place.show_value(self.bar.entry)
        swatch = QPixmap(self._swatch.iconSize())
        swatch.fill(self._colour)
        self._recolour.setIcon(QIcon(swatch))
        self._swatch.setAccessibleDescription(self._colour.name())
        self._remove.setEnabled(len(gradient.stops) > 1)
        self.bar.update()

    def _type(self, entry: float) -> None:
        self.bar.move_to(entry / self.place.maximum(), 0)
        self._show()

    def _ask(self) -> None:
        """The picture follows the dialog, but only its answer is a step to undo."""
        edited, before, entry = self._edited, self._edited.gradient, self.bar.entry

        def tried(colour: QColor) -> Gradient:
            bytes_ = colour.red(), colour.green(), colour.blue(), colour.alpha()
            return before.recoloured(entry, tuple(level / 255 for level in bytes_))

        dialog = QColorDialog(self)
        dialog.setWindowTitle("Stop's colour")
        translucent = bool(before.palette.array[:, 3].min() < 1)
        dialog.setOption(QColorDialog.ColorDialogOption.ShowAlphaChannel, translucent)
        dialog.setCurrentColor(self._colour)
        dialog.currentColorChanged.connect(lambda colour: edited.use(tried(colour), undoable=False))
        accepted = dialog.exec()
        edited.use(before, undoable=False)
        if accepted:
            edited.use(tried(dialog.selectedColor()))
        dialog.deleteLater()
