"""Opening X-rays beside the CT, and aligning it to them."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QFileDialog, QGridLayout, QLabel, QMenu, QPushButton, QVBoxLayout, QWidget

from skiagraph.core.render import MAIN
from skiagraph.drr.facts import PANES
from skiagraph.drr.gantry import Gantry
from skiagraph.drr.params import DrrParams
from skiagraph.drr.registration.fit import Fit
from skiagraph.drr.registration.viewing import ComparingRenderer
from skiagraph.drr.registration.xrays import Xray, is_xray, load_xray
from skiagraph.files.kinds import Claim
from skiagraph.jobs.projects import holds_project
from skiagraph.jobs.workspaces import kinds
from skiagraph.ui.controls import Form
from skiagraph.ui.controls.section import reveal
from skiagraph.ui.host import Host
from skiagraph.ui.plots import Plot, series_colour
from skiagraph.ui.session import Session
from skiagraph.ui.settings import Settings
from skiagraph.ui.status import Line
from skiagraph.volume.model import Volume
from skiagraph.workspaces.drr.panel.placing import from_file, pasted, typed_in

FIELDS = ("xray_file", "geometry"), ("second_xray_file", "second_geometry")
_STEP_MS = 30
_REPLAY_S = 2


class Alignment(QWidget):
    def __init__(self, session: Session[Volume, DrrParams], host: Host) -> None:
        super().__init__()
        self._session, self._host = session, host
        self._fit: Fit | None = None
        self._step, self._shown = 0, session.params.transform
        self._started = 0.0
        self._plot: Plot | None = None
        self._replay = QTimer(self)
        self._replay.timeout.connect(self._show_step)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._rows = [self._add_row(view) for view in range(len(FIELDS))]
        self._tools, grid = QWidget(), QGridLayout()
        self._tools.setLayout(grid)
        grid.setContentsMargins(0, 0, 0, 0)
        self.compare, self.score = Form(session, ["compare"]), QLabel()
        self.score.setToolTip("The mean local correlation at the CT's edges, in the view that matches worst")
        grid.addWidget(self.compare, 0, 0, 1, 2)
        grid.addWidget(self.score, 1, 0)
        self.buttons: dict[str, QPushButton] = {}
        for place, (title, tip, do) in enumerate(
            [
                ("Align", "Find where the CT was, from up to about 60 mm away (A)", self.align),
                ("Leave out", "Then draw around tools, or whatever else the CT does not have", lambda: None),
                ("Compare all", "Forget what was left out", lambda: session.set(left_out=())),
                ("Put the CT back", "Where its file has it", lambda: session.set(transform=None)),
                ("Take it anyway", "Move the CT to the best pose that was found", self._take_attempt),
            ],
            3,
        ):
            button = self.buttons[title] = QPushButton(title)
            button.setToolTip(tip)
            button.clicked.connect(lambda _, do=do: do())
            grid.addWidget(button, *divmod(place, 2))
        self.buttons["Leave out"].setCheckable(True)
        self.add = QPushButton("Load an X-ray…")
        self.add.setToolTip("One or two, to compare and align the CT with. Or drop them on the picture.")
        self.add.clicked.connect(self.load)
        self._column.addWidget(self._tools)
        self._column.addWidget(self.add)
        session.params_changed.connect(self._refresh)
        session.frame_changed.connect(self._show_score)
        session.data_changed.connect(self._forget)
        self._refresh()

    def _add_row(self, view: int) -> tuple[QWidget, Line]:
        row, name, place, remove = QWidget(), Line("X-ray"), QPushButton("Geometry"), QPushButton("Remove")
        menu = QMenu(place)
        for title, ask in (
            ("Type it in…", typed_in),
            ("Load a file…", from_file),
            ("Paste a projection matrix", pasted),
        ):
            menu.addAction(title, partial(self._place, view, ask))
        place.setMenu(menu)
        remove.clicked.connect(partial(self._remove, view))
        grid = QGridLayout(row)
        grid.setContentsMargins(0, 0, 0, 0)
        for column, widget in enumerate((name, place, remove)):
            grid.addWidget(widget, 0, column)
        grid.setColumnStretch(0, 1)
        self._column.addWidget(row)
        return row, name

    # The X-rays.

    def load(self) -> None:
        self.take(
            [
                Path(name)
                for name in QFileDialog.getOpenFileNames(self, "Load X-rays", str(Settings().folder))[0]
            ]
        )

    def takes(self, paths: list[Path]) -> bool:
        """A picture that does not say what it shows is an X-ray, once the user has opened a CT."""
        if len(paths) > len(FIELDS) or not all(path.is_file() for path in paths):
            return False
        sure = [is_xray(path) for path in paths]
        if (
            False in sure
            or (None in sure and self._session.source.sample)
            or any(map(_has_own_meaning, paths))
        ):
            return False
        self.take(paths)
        return True

    def take(self, paths: list[Path]) -> None:
        """Two replace both. One is added, or else replaces the second."""
        session, volume = self._session, self._session.data
        assert volume

        def use(xrays: list[Xray]) -> None:
            first = int(len(xrays) == 1 and bool(session.params.xray_file))
            changes: dict[str, Any] = {"left_out": [one for one in session.params.left_out if one[0] < first]}
            for fields, path, xray in zip(FIELDS[first:], paths, xrays, strict=False):
                geometry = None if isinstance(xray.placer, str) else xray.geometry(Gantry(volume).centre)
                changes |= dict(zip(fields, (str(path), geometry), strict=True))
            if session.data is volume:
                session.set(**changes, **({"compare": "edges"} if session.params.compare == "off" else {}))
                session.reload_inputs()
                self._forget()

        if len(paths) > len(FIELDS):
            self._host.notify("The window compares two X-rays at most, and takes the first two.")
        if paths:
            self._host.run("Reading X-rays", lambda: [load_xray(path) for path in paths[: len(FIELDS)]], use)

    def _remove(self, view: int) -> None:
        """The second takes the place of the first."""
        params = self._session.params
        kept = [[getattr(params, name) for name in FIELDS[1 - view]], [None, None]]
        left_out = [(0, corners) for own, corners in params.left_out if own != view]
        self._session.set(
            **dict(zip(np.ravel(FIELDS).tolist(), [*kept[0], *kept[1]], strict=True)), left_out=left_out
        )
        self._forget()

    def _place(self, view: int, ask: Any) -> None:
        session, (file, field) = self._session, FIELDS[view]
        if (reading := session.kept_inputs.readings.get(file)) and session.data:
            geometry = ask(
                self, Gantry(session.data), reading.data.pixels.shape, getattr(session.params, field)
            )
            if geometry:
                session.set(**{field: geometry})

    def _refresh(self) -> None:
        params = self._session.params
        for (row, name), (field, _) in zip(self._rows, FIELDS, strict=True):
            row.setVisible(bool(getattr(params, field)))
            name.set_text(Path(getattr(params, field) or "").name)
        self._tools.setVisible(bool(params.xray_file))
        self.add.setVisible(not params.second_xray_file)
        self.buttons["Compare all"].setEnabled(bool(params.left_out))
        self.buttons["Take it anyway"].setVisible(bool(self._fit and not self._fit.good))
        self._session.show_panes(PANES if params.second_xray_file and params.compare != "off" else [MAIN])

    def _show_score(self) -> None:
        compared = self._session.frame and self._session.frame.facts.compared
        self.score.setText(f"Score {compared.score:.2f}" if compared and compared.score is not None else "")

    # Aligning.

    def align(self) -> None:
        params = self._session.params

        def search(renderer: object) -> Fit | None:  # the X-rays may be gone by then
            return renderer.align(params) if isinstance(renderer, ComparingRenderer) else None

        if not params.xray_file:
            self._host.notify("There is nothing to align the CT to. Load an X-ray first.")
        elif not self._replay.isActive():
            self._session.ask(search, partial(self._found, params), topic="align")

    def _found(self, asked: DrrParams, fit: Fit | None) -> None:
        """The search is too quick to watch, so its steps are shown afterwards. They are one step to undo."""
        now = self._session.params
        if fit is None or not now.renders_like(asked.replace(compare=now.compare)):
            self._host.notify("The CT or the X-rays changed while they were aligned. Align them again.")
            return
        self._forget()
        self._fit, self._step, self._shown = fit, 0, self._session.params.transform
        self._refresh()
        if fit.good:
            self._session.set_dragging(True)
            self._started = time.monotonic()
            self._replay.start(_STEP_MS)
        else:
            self._plot_scores(len(fit.history))
            self._host.notify(fit.message)

    def _show_step(self) -> None:
        fit, session = self._fit, self._session
        assert fit
        if session.params.transform != self._shown:  # undone meanwhile
            self._forget()
        elif not session.stale:
            share = (time.monotonic() - self._started) / _REPLAY_S  # slow frames skip steps
            self._step = min(max(self._step + 1, int(share * len(fit.history))), len(fit.history))
            self._plot_scores(self._step)
            if self._step < len(fit.history):
                session.set(transform=fit.history[self._step - 1][0])
            else:
                session.set(transform=fit.transform)
                self._stop()
            self._shown = session.params.transform

    def _stop(self) -> None:
        if self._replay.isActive():
            self._replay.stop()
            self._session.set_dragging(False)

    def _take_attempt(self) -> None:
        assert self._fit
        self._session.set(transform=self._fit.attempt)
        self._forget()

    def _forget(self) -> None:
        self._stop()
        if self._fit:
            self._host.withdraw(self._fit.message)
        self._fit = None
        if self._plot:
            self._plot.hide()
        self._refresh()

    def _plot_scores(self, steps: int) -> None:
        assert self._fit
        if self._plot is None:
            self._plot = plot = Plot("Score by step", "score", "step")
            plot.setFixedHeight(120)
            self.curve = plot.plot(pen=pg.mkPen(series_colour(0)))
            self._column.insertWidget(self._column.count() - 1, plot)
            plot.hide()
        if self._plot.isHidden():
            self._plot.show()
            reveal(self._plot)
        self._plot.setRange(xRange=(0, len(self._fit.history)), yRange=(0, 1))
        self.curve.setData([score for _, score in self._fit.history[:steps]])


def _has_own_meaning(path: Path) -> bool:
    """A picture with a project or a flame inside opens as that."""
    return holds_project(path) or any(
        kind.claim([path]) >= Claim.CONTENT for key, kind in kinds().items() if key != "volume"
    )
