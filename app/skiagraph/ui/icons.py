"""Line icons that take the colour of the theme's text, at any size."""

from functools import cache

from PyQt6.QtCore import QRect, QRectF, QSize, Qt
from PyQt6.QtGui import QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PyQt6.QtSvg import QSvgRenderer
from PyQt6.QtWidgets import QApplication

from skiagraph.core.folders import resource

_FRAME = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">'
    '<path d="{path}" fill="none" stroke="{colour}" '
    'stroke-width="1.8" stroke-linecap="round" stroke-linejoin="round"/></svg>'
)


@cache
def _paths() -> dict[str, str]:
    lines = resource("icons", "outlines.txt").read_text("utf-8").splitlines()
    return dict(line.split(maxsplit=1) for line in lines if line and not line.startswith("#"))


@cache
def _pixmap(name: str, colour: str, width: int, height: int) -> QPixmap:
    pixmap = QPixmap(width, height)
    pixmap.fill(Qt.GlobalColor.transparent)
    painter = QPainter(pixmap)
    QSvgRenderer(_FRAME.format(path=_paths()[name], colour=colour).encode()).render(
        painter, QRectF(pixmap.rect())
    )
    painter.end()
    return pixmap


class _Outline(QIconEngine):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        group = QPalette.ColorGroup.Disabled if mode == QIcon.Mode.Disabled else QPalette.ColorGroup.Active
        colour = QApplication.palette().color(group, QPalette.ColorRole.WindowText).name()
        return (
            QPixmap() if size.isEmpty() else QPixmap(_pixmap(self._name, colour, size.width(), size.height()))
        )

    def paint(self, painter: QPainter | None, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        if painter and (device := painter.device()):
            painter.drawPixmap(rect, self.pixmap(rect.size() * device.devicePixelRatioF(), mode, state))

    def clone(self) -> "_Outline":
        return _Outline(self._name)


@cache
def icon(name: str) -> QIcon:
    """An icon of `resources/icons/outlines.txt`; an empty one if there is none of that name."""
    return QIcon(_Outline(name)) if name in _paths() else QIcon()
