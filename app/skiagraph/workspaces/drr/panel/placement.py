"""The projection matrix, and ways to place the source and the detector freely."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QFontDatabase, QShowEvent
from PyQt6.QtWidgets import QApplication, QGridLayout, QLabel, QPushButton, QWidget

from skiagraph.drr.gantry import Gantry
from skiagraph.drr.params import DrrParams
from skiagraph.ui.host import Host
from skiagraph.ui.session import Session
from skiagraph.volume.model import Volume
from skiagraph.workspaces.drr.panel.placing import from_file, pasted
from skiagraph.xray.geometry import Geometry


class Placement(QWidget):
    def __init__(self, session: Session[Volume, DrrParams], host: Host) -> None:
        super().__init__()
        self._session, self._host = session, host
        self.matrix = QLabel()
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(0.85 * self.font().pointSizeF())
        self.matrix.setFont(font)
        self.matrix.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.matrix.setToolTip("Takes an LPS point (x, y, z, 1) to w (column, row, 1).")
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 4, 0, 0)
        grid.addWidget(QLabel("Projection matrix"), 0, 0, 1, 3)
        grid.addWidget(self.matrix, 1, 0, 1, 3)
        self.buttons: dict[str, QPushButton] = {}
        for title, tip, do, cell in (
            ("Copy", "Copy the projection matrix", self.copy, (2, 0)),
            ("Paste", "Take the view from a matrix on the clipboard", self.paste, (2, 1)),
            ("Load…", "Take the view from a geometry file", self.load, (2, 2)),
            (
                "Back to the gantry",
                "Set the view by angles",
                lambda: session.set(geometry=None),
                (3, 0, 1, 3),
            ),
        ):
            button = self.buttons[title] = QPushButton(title)
            button.setToolTip(tip)
            button.setMinimumWidth(40)
            button.clicked.connect(lambda _, do=do: do())
            grid.addWidget(button, *cell)
        session.frame_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible() and self._session.frame:
            matrix = self._session.frame.facts.geometry.matrix.round(9) + 0.0
            self.matrix.setText("\n".join("".join(f"{cell:10.4g}" for cell in row) for row in matrix))
            self.buttons["Back to the gantry"].setVisible(self._session.params.geometry is not None)

    @property
    def _gantry(self) -> Gantry:
        assert self._session.data
        return Gantry(self._session.data)

    def _now(self) -> Geometry:
        """Only the renderer knows where a preset or a plan puts the gantry."""
        params, frame = self._session.params, self._session.frame
        return (
            frame.facts.geometry
            if frame and (params.preset or params.in_room)
            else self._gantry.place(params)
        )

    def copy(self) -> None:
        rows = self._now().matrix.tolist()
        if clipboard := QApplication.clipboard():
            clipboard.setText("[" + ",\n ".join(map(str, rows)) + "]")
            self._host.show_probe("Copied the projection matrix")

    def paste(self) -> None:
        now = self._now()
        self._session.set(geometry=pasted(self, self._gantry, (now.rows, now.columns), now))

    def load(self) -> None:
        if geometry := from_file(self, self._gantry):
            self._session.set(geometry=geometry)
