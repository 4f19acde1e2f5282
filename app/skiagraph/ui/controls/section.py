"""A heading that folds its controls away."""

from functools import partial

from PyQt6.QtCore import QCoreApplication, QEvent, QSize, Qt
from PyQt6.QtWidgets import QScrollArea, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from skiagraph.ui.icons import icon
from skiagraph.ui.timers import delay


class Section(QWidget):
    def __init__(self, title: str, unfolded: bool = False) -> None:
        super().__init__()
        self.heading = QToolButton()
        self.heading.setObjectName("heading")
        self.heading.setText(title.replace("&", "&&"))
        self.heading.setAccessibleName(title)
        self.heading.setCheckable(True)
        self.heading.setIconSize(QSize(14, 14))
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._body = QWidget()
        self.column = QVBoxLayout(self._body)
        self.column.setContentsMargins(0, 2, 0, 6)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.heading)
        layout.addWidget(self._body)
        self.heading.setChecked(unfolded)
        self.heading.toggled.connect(self._unfold)
        self._unfold(unfolded)

    def hide_if_idle(self) -> None:
        """A widget that says it has no effect, as a `Form` may, counts as absent."""
        items = filter(None, map(self.column.itemAt, range(self.column.count())))
        self.setVisible(any(getattr(item.widget(), "has_effect", True) for item in items))

    def _unfold(self, unfolded: bool) -> None:
        self.heading.setIcon(icon("unfolded" if unfolded else "folded"))
        self._body.setVisible(unfolded)


def reveal(widget: QWidget) -> None:
    """Unfold the section that holds a widget, and scroll to it once it is laid out."""
    parent = widget.parentWidget()
    while parent:
        if isinstance(parent, Section):
            parent.heading.setChecked(True)
        if isinstance(parent, QScrollArea):
            timer = delay(parent, 30, partial(_scroll, parent, widget))
            timer.timeout.connect(timer.deleteLater)
            timer.start()
        parent = parent.parentWidget()


def _scroll(area: QScrollArea, widget: QWidget) -> None:
    """`ensureWidgetVisible` shows only the text cursor's place, which in a plot is its top corner."""
    parent = widget.parentWidget()
    while parent:  # on a busy machine the layout is not done yet, and each request climbs one level
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        parent = parent.parentWidget()
    middle = widget.mapTo(area.widget() or area, widget.rect().center())
    area.ensureVisible(middle.x(), middle.y(), 0, widget.height() // 2 + 1)
