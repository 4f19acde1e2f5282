"""The controls, the plot of the residual, and the mouse on the five panes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QAction, QPainter
from PyQt6.QtWidgets import QHBoxLayout, QLabel, QPushButton

from skiagraph.core.params import Slider
from skiagraph.jobs.marks import AXIS_COLOURS
from skiagraph.recon.calls import made
from skiagraph.recon.params import ReconParams
from skiagraph.recon.plan import plan_for
from skiagraph.recon.preview import SIDES
from skiagraph.recon.renderer import PANES, PROJECTION, SLICES, Facts
from skiagraph.recon.scan import Scan
from skiagraph.ui.actions import action
from skiagraph.ui.icons import icon
from skiagraph.ui.marks import paint_crosshair
from skiagraph.ui.panel import Export, Movie, Panel, Pointer
from skiagraph.ui.plots import Plot, series_colour
from skiagraph.view.pane import Pane
from skiagraph.volume.model import Volume

_TARGETS = {"filters": "Filters", "drr": "DRR"}
_TICKS = 0.01, 0.1, 0.3, 1, 3, 10, 30, 100
_VIEWS_A_SECOND = 0.15  # as a share of the scan


class ReconPanel(Panel[Scan, ReconParams]):
    play_title = "Turn"
    hint = "Drag the crosshair, or the axis on the projection. Scroll: slices. Right-drag: contrast."

    def build(self) -> Iterator[None]:
        self._shown: object = None
        self._turned = self._scrolled = 0.0
        self.found = QLabel()
        self.found.setWordWrap(True)
        self.column.addWidget(self.found)
        self.add_controls(["centre", "tilt", "method", "filter", "iterations", "smoothing"])
        yield
        self.residuals = Plot("Residual by iteration", "residual, %", "iteration")
        self.residuals.setFixedHeight(140)
        self.residuals.getAxis("left").setTicks([[(power, f"{10**power:g}") for power in np.log10(_TICKS)]])
        self._curve = self.residuals.plot(pen=series_colour(0))
        self.residuals.hide()
        self.column.addWidget(self.residuals)
        row, self.send = QHBoxLayout(), {}
        for key, title in _TARGETS.items():
            button = self.send[key] = QPushButton(icon("send"), f"Send to {title}")
            button.setToolTip(f"Reconstruct the whole volume, and open it in {title}")
            button.clicked.connect(lambda _, key=key: self._send(key))
            row.addWidget(button)
        self.column.addLayout(row)
        yield from self.add_other_controls()
        self.session.frame_changed.connect(self._show_facts)
        self._show_facts()

    @property
    def _facts(self) -> Facts | None:
        return self.session.frame.facts if self.session.frame else None

    def _show_facts(self) -> None:
        """What "Auto" has come to. Sliders keep their range during a drag."""
        facts, params = self._facts, self.session.params
        if facts is None:
            return
        self.residuals.setVisible(params.iterates)
        if facts.residuals:
            percent = 100 * np.maximum(facts.residuals, 1e-9)
            self._curve.setData(np.arange(len(percent)) + 1, np.log10(percent))
        if self.session.moving:
            return
        alignment, (views, _, columns) = facts.alignment, facts.pictures
        self.found.setText(facts.found)
        self.found.setVisible(bool(self.found.text()))
        automatic = {
            **({"centre": alignment.centre, "tilt": alignment.tilt} if alignment else {}),
            **dict(zip("zyx", facts.at, strict=True)),
            "iterations": params.iteration_count,
            "outliers": facts.outliers,
            "padding": facts.padding,
            "shape": facts.shape,
            "spacing": facts.spacing[2],
            "slice_spacing": facts.spacing[0],
            "water": facts.water,
            "projection": facts.projection,
        }
        if automatic == self._shown:
            return
        self._shown, centre = automatic, self.controls["centre"]
        for name in ("centre", "tilt"):
            self.controls[name].setEnabled(bool(alignment))
        if alignment and centre.slider:
            span, reach = centre.slider.span, max(8, round(columns / 25))
            if params.centre is None or not span.low < alignment.centre < span.high:
                centre.set_span(
                    Slider(
                        max(round(alignment.centre) - reach, 0),
                        min(round(alignment.centre) + reach, max(columns - 1, 0.5)),
                    )
                )
        for name, count in zip((*"zyx", "projection"), (*facts.shape, views), strict=True):
            self.controls[name].set_span(Slider(0, max(count - 1, 1)))
        for name, value in automatic.items():
            if getattr(params, name) is None:
                self.controls[name].show_numbers(value)

    # The panes.

    def arrange(self, area: QRectF) -> Sequence[QRectF]:
        """The axial slice is large, since the axis is judged by it."""
        if len(self.session.shown) == 1:
            return super().arrange(area)
        half, quarter, middle = area.width() // 2, area.width() // 4, area.height() // 2
        corners = [(half + quarter * column, middle * row) for row in (0, 1) for column in (0, 1)]
        small = [QRectF(x + 2, y + 2 * bool(y), quarter - 2, middle - 2 * bool(y)) for x, y in corners]
        return [QRectF(0, 0, half, area.height()), *small]

    def paint(self, painter: QPainter, pane: Pane) -> None:
        if pane.name in SLICES and (facts := self._facts):
            sides = SIDES[SLICES.index(pane.name)]
            shares = [(facts.at[axis] + 0.5) / facts.shape[axis] for axis in sides]
            shares[1] = shares[1] if sides[1] else 1 - shares[1]
            centre = pane.to_screen(*np.multiply(shares, pane.extent))
            paint_crosshair(painter, centre, *(AXIS_COLOURS[axis] for axis in sides))
        super().paint(painter, pane)

    def press(self, pointer: Pointer) -> bool:
        return bool(self._facts) and not pointer.modifiers & Qt.KeyboardModifier.ShiftModifier

    def drag(self, pointer: Pointer) -> None:
        params, facts, shift = self.session.params, self._facts, pointer.shift
        if pointer.button == Qt.MouseButton.RightButton:
            window = min(max(params.window * 1.005 ** shift.x(), 1e-4), 1e4)
            self.session.set(level=params.level + shift.y() * params.window / 300, window=window)
        elif pointer.pane.name in SLICES:
            self.click(pointer)
        elif facts and facts.alignment:  # geared down, since a fraction of a pixel shows
            centre = facts.alignment.centre if params.centre is None else params.centre
            self.session.set(
                centre=round(
                    min(max(centre + shift.x() / pointer.pane.scale / 4, 0), facts.pictures[2] - 1), 3
                )
            )

    def click(self, pointer: Pointer) -> None:
        if pointer.button == Qt.MouseButton.LeftButton and pointer.pane.name in SLICES and self._facts:
            self.session.set(**self._voxel_under(pointer, self._facts))

    def _voxel_under(self, pointer: Pointer, facts: Facts) -> dict[str, int]:
        sides, shares = SIDES[SLICES.index(pointer.pane.name)], np.divide(pointer.scene, pointer.pane.extent)
        shares[1] = shares[1] if sides[1] else 1 - shares[1]
        return {
            "zyx"[axis]: min(max(int(share * facts.shape[axis]), 0), facts.shape[axis] - 1)
            for axis, share in zip(sides, shares, strict=True)
        }

    def double_click(self, pointer: Pointer) -> bool:
        if pointer.pane.fitted:
            self.session.show_panes([pointer.pane.name] if len(self.session.shown) > 1 else PANES)
        return pointer.pane.fitted

    def wheel(self, pointer: Pointer, steps: float) -> bool:
        facts, pane = self._facts, pointer.pane.name
        if facts is None or pointer.modifiers & Qt.KeyboardModifier.ControlModifier:
            return False
        axis = SLICES.index(pane) if pane in SLICES else 0
        name, shown, count = "zyx"[axis], facts.at[axis], facts.shape[axis]
        if pane == PROJECTION:
            name, shown, count = "projection", facts.projection, facts.pictures[0]
        whole, self._scrolled = divmod(self._scrolled + steps, 1)  # a touchpad sends fractions
        given = getattr(self.session.params, name)
        self.session.set(**{name: min(max((shown if given is None else given) + int(whole), 0), count - 1)})
        return True

    def advance(self, seconds: float) -> None:
        self._turned = (self._turned + _VIEWS_A_SECOND * seconds) % 1
        if facts := self._facts:
            self.session.set(projection=int(self._turned * facts.pictures[0]))

    def length_unit(self, pane: Pane) -> str | None:
        return "mm" if pane.name in SLICES else "px" if pane.name == PROJECTION else None

    def value_unit(self, pane: Pane) -> str:
        if pane.name not in SLICES:
            return "line integral"
        return "HU" if self.session.params.hounsfield else "per mm"

    # Passing the result on.

    def _send(self, key: str) -> None:
        scan, params, backend = self.session.data, self.session.params, self.host.backend
        assert scan

        def hand_over(volume: Volume) -> None:
            self.host.send(key, volume, f"{scan.name}, reconstructed".lstrip(", "))

        def answered(volume: Volume | None) -> None:
            if volume:
                hand_over(volume)
            else:
                self.host.run(
                    "Reconstructing", lambda: made(plan_for(scan, params), backend, keep=True)[0], hand_over
                )

        self.session.ask(lambda renderer: renderer.preview.finished(params), answered, topic="send")

    def exports(self) -> Sequence[Export]:
        return [self.result_export("Volume")]

    def movies(self) -> Sequence[Movie]:
        params, facts, pane = self.session.params, self._facts, self.leading_pane
        if facts is None:
            return []
        axis = SLICES.index(pane) if pane in SLICES else 0
        title, name, count = "Through the slices", "zyx"[axis], facts.shape[axis]
        if pane == PROJECTION:
            title, name, count = "The projections", "projection", facts.pictures[0]
        return [Movie(title, lambda time: params.replace(**{name: int(time * count)}))]

    def commands(self) -> Sequence[QAction]:
        find: Callable[[], None] = partial(
            self.session.set, centre=None, tilt=None, axis="auto", sense="auto"
        )
        return [
            *(
                action(self, f"Send to {title}", partial(self._send, key), symbol="send")
                for key, title in _TARGETS.items()
            ),
            action(self, "Find the axis again", find),
            action(self, "Five panes", partial(self.session.show_panes, PANES)),
        ]


PANEL = ReconPanel
