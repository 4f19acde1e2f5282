"""Messages above the picture. They never block, and stay until they are dismissed."""

from collections.abc import Callable

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QToolButton, QVBoxLayout, QWidget

from skiagraph.ui.icons import icon

_MOST = 3
_LONGEST = 600


class Notice(QFrame):
    def __init__(self, text: str, error: bool, sticky: bool) -> None:
        super().__init__()
        self.text, self.sticky = text, sticky
        self.setObjectName("notice")
        self.setProperty("error", error)
        label = QLabel(text if len(text) < _LONGEST else text[:_LONGEST] + "…")
        label.setTextFormat(Qt.TextFormat.PlainText)
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        label.setWordWrap(True)
        label.setMinimumWidth(1)
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(12, 4, 6, 4)
        self.row.addWidget(label, 1)


class Notices(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.shown: list[Notice] = []
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(1)
        self.hide()

    def add(
        self,
        text: str,
        *,
        error: bool = False,
        offer: tuple[str, Callable[[], object]] | None = None,
        sticky: bool = False,
    ) -> None:
        """`offer` is a button's title and what it does. A `sticky` notice goes only by its own buttons."""
        if any(notice.text == text for notice in self.shown):
            return
        notice = Notice(text, error, sticky)
        if offer:
            button = QPushButton(offer[0])
            button.clicked.connect(lambda: self._dismiss(notice))
            button.clicked.connect(lambda: offer[1]())
            notice.row.addWidget(button)
        close = QToolButton()
        close.setIcon(icon("close"))
        close.setToolTip("Dismiss" if sticky else "Dismiss (Esc)")
        close.setAccessibleName("Dismiss")
        close.clicked.connect(lambda: self._dismiss(notice))
        notice.row.addWidget(close)
        self.shown.append(notice)
        self._column.addWidget(notice)
        self._show_newest()

    def _dismiss(self, notice: Notice) -> None:
        self.shown.remove(notice)
        notice.hide()
        notice.deleteLater()
        self._show_newest()

    def _show_newest(self) -> None:
        """The others wait their turn."""
        for notice in self.shown:
            notice.setVisible(notice in self.shown[-_MOST:])
        self.setVisible(bool(self.shown))

    def clear(self) -> None:
        for notice in [notice for notice in self.shown if not notice.sticky]:
            self._dismiss(notice)
