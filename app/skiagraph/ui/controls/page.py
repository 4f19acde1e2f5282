"""A panel's place in the dock."""

from PyQt6.QtCore import QEvent, QSize
from PyQt6.QtWidgets import QScrollArea, QStackedWidget, QWidget


class Page(QScrollArea):
    """Scrolls up and down only: in a wide font, it widens the dock instead."""

    def __init__(self, name: str, content: QWidget, pages: QStackedWidget) -> None:
        super().__init__()
        self._content = content
        self.setObjectName(name)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setWidgetResizable(True)
        pages.addWidget(self)  # first, or the content is styled twice
        self.setWidget(content)

    def minimumSizeHint(self) -> QSize:
        bar = self.verticalScrollBar()
        needed = self._content.minimumSizeHint().width() + (bar.sizeHint().width() if bar else 0)
        return QSize(max(330, 22 * self.fontMetrics().height(), needed), 100)

    def viewportEvent(self, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().viewportEvent(event)
