"""The tone curves' editor."""

import numpy as np
from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QLabel, QVBoxLayout, QWidget

from skiagraph.flame.editing import curves
from skiagraph.flame.model import Curve
from skiagraph.flame.rendering.curves import along
from skiagraph.ui.actions import action, button
from skiagraph.ui.controls import Choice, NumberField
from skiagraph.ui.session import Session
from skiagraph.workspaces.flame.panel.handles import KEYS, Handles
from skiagraph.workspaces.flame.panel.widgets import row

_CHANNELS = ("Overall", "Red", "Green", "Blue")
_INKS = ("#e5534b", "#3fae5a", "#4c8df6")
_LEVELS = np.linspace(0, 1, 128)


class CurvePlot(Handles):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.channel = 0
        self.setFixedHeight(190)
        self.setAccessibleName("Tone curve")
        self.setAccessibleDescription(KEYS)
        self.setToolTip(f"<p>Click to add a point, drag to move it, right-click to remove it. {KEYS}</p>")

    @property
    def curve(self) -> Curve:
        curve: Curve = self.session.params.flame.curves[self.channel]
        return curve

    def use(self, curve: Curve) -> None:
        four = list(self.session.params.flame.curves)
        four[self.channel] = curve
        self.session.set(("flame",), curves=four)

    def places(self) -> list[QPointF]:
        return [QPointF(*point) for point in curves.points_of(self.curve)]

    def add_at(self, x: float, y: float | None = None) -> None:
        y = along(self.curve, np.array([x]))[0] if y is None else y
        curve, index = curves.with_point(self.curve, x, y)
        self.use(curve)
        self.choose(index)

    def move_to(self, x: float, y: float) -> None:
        self.use(curves.moved(self.curve, self.chosen, x, y))

    def remove(self) -> None:
        self.use(curves.without(self.curve, self.chosen))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, theme = QPainter(self), self.palette()
        painter.setPen(theme.highlight().color() if self.hasFocus() else theme.mid().color())
        painter.setBrush(theme.base())
        painter.drawRect(self.area)
        painter.setPen(theme.mid().color())
        for share in (0.25, 0.5, 0.75):
            self._draw(painter, [share, share], [0, 1])
            self._draw(painter, [0, 1], [share, share])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._draw(painter, [0, 1], [0, 1])
        inks = [theme.text().color(), *map(QColor, _INKS)]
        for channel in sorted(range(4), key=lambda channel: channel == self.channel):
            if (curve := self.session.params.flame.curves[channel]) or channel == self.channel:
                painter.setPen(QPen(inks[channel], 2 if channel == self.channel else 0.7))
                self._draw(painter, _LEVELS.tolist(), along(curve, _LEVELS).tolist())
        for index, place in enumerate(self.places()):
            painter.setBrush(theme.highlight() if index == self.chosen else theme.base())
            painter.drawEllipse(self.on_screen(place), 4.5, 4.5)

    def _draw(self, painter: QPainter, xs: list[float], ys: list[float]) -> None:
        painter.drawPolyline(QPolygonF([self.on_screen(QPointF(x, y)) for x, y in zip(xs, ys, strict=True)]))


class CurveEditor(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: object = None
        self.channel = Choice()
        self.channel.setAccessibleName("Curve")
        self.channel.setToolTip("The overall curve acts first, and then each colour's own")
        self.channel.setMinimumContentsLength(7)
        self.channel.addItems(_CHANNELS)
        self.channel.currentIndexChanged.connect(self._switch)
        self.plot = plot = CurvePlot(session)
        self._reset = action(self, "Reset the curve", lambda: plot.use(()), symbol="reset")
        self._remove = action(self, "Remove the point", plot.remove, symbol="remove")
        add = action(self, "Add a point", plot.add, symbol="add")
        self.fields = [NumberField(0, curves.TOP, whole=True) for _ in range(2)]
        for field, name in zip(self.fields, ("Level before", "Level after"), strict=True):
            field.setAccessibleName(name)
            field.setToolTip(f"{name} the curve, from 0 to {curves.TOP}")
            field.valueChanged.connect(self._type)
        heading, point = QLabel("Curves"), QLabel("Point")
        arrow = QLabel(" to ")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        before, after = self.fields
        self._parts = [
            row(heading, self.channel, button(self._reset), stretching=heading),
            plot,
            row(point, before, arrow, after, button(add), button(self._remove), stretching=point),
        ]
        for part in self._parts:
            layout.addWidget(part)
        plot.chosen_changed.connect(self._show)
        session.params_changed.connect(self._follow)
        self._follow()

    def _switch(self, channel: int) -> None:
        self.plot.channel = channel
        self.plot.choose(0)

    def _type(self) -> None:
        self.plot.move_to(*(field.value() / curves.TOP for field in self.fields))
        self._show()

    def _follow(self) -> None:
        flame = self._session.params.flame
        # JWildfire would pass over the curves, and draw another picture than the one that was saved.
        offered = flame.program != "jwildfire" or any(flame.curves)
        for part in self._parts:
            part.setVisible(offered)
        if (four := flame.curves) != self._shown:
            self._shown = four
            self._show()

    def _show(self) -> None:
        points = curves.points_of(self.plot.curve)
        for field, level in zip(self.fields, points[self.plot.chosen], strict=True):
            field.show_value(round(level * curves.TOP))
        self._reset.setEnabled(bool(self.plot.curve))
        self._remove.setEnabled(len(points) > 2)
        self.plot.update()
