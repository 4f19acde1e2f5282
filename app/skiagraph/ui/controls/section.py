"""A heading that folds its controls away."""

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtWidgets import QSizePolicy, QToolButton, QVBoxLayout, QWidget

from skiagraph.ui.icons import icon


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

    def _unfold(self, unfolded: bool) -> None:
        self.heading.setIcon(icon("unfolded" if unfolded else "folded"))
        self._body.setVisible(unfolded)
