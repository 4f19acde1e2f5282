"""The Filters workspace's controls, and the mouse on its four panes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QAction, QPainter
from PyQt6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Slider
from skiagraph.filters.params import FilterParams
from skiagraph.filters.running.dispatch import run
from skiagraph.filters.view import geometry
from skiagraph.filters.view.facts import Facts, Inspection
from skiagraph.filters.view.geometry import SOLID
from skiagraph.filters.view.inspecting import SOFT_TISSUE_HU
from skiagraph.jobs.exporter import export
from skiagraph.jobs.marks import AXIS_COLOURS
from skiagraph.ui.actions import action
from skiagraph.ui.frame_chooser import FrameChooser
from skiagraph.ui.icons import icon
from skiagraph.ui.marks import paint_crosshair
from skiagraph.ui.panel import Export, Movie, Panel, Pointer
from skiagraph.view.pane import Pane
from skiagraph.volume import Volume
from skiagraph.volume.writing import VOLUMES
from skiagraph.workspaces.filters.exporter import MESHES, TABLES, FilterSettings
from skiagraph.workspaces.filters.marks import FOOT, value_unit
from skiagraph.workspaces.filters.panel.histogram_plot import HistogramPlot
from skiagraph.workspaces.filters.panel.object_table import ObjectTable
from skiagraph.workspaces.filters.panel.step_list import StepList

_AXES = "zyx"
_GRIP_PIXELS, _LINE_PIXELS = 14, 5
_MOST_STRUCTURES = 2**16 - 1  # that the DRR workspace traces
_RESULTS = {"values": "Filtered volume", "mask": "Mask", "labels": "Labels"}
_CT_WINDOWS = {
    "Brain": (0.0, 80.0),
    "Tissue": SOFT_TISSUE_HU,
    "Lung": (-1350.0, 150.0),
    "Bone": (-500.0, 1500.0),
}


class FiltersPanel(Panel[Volume, FilterParams]):
    play_title = "Turn"
    hint = "Scroll: slices. Ctrl+scroll: zoom. Right-drag: contrast. Double-click: one pane or four."

    def build(self) -> Iterator[None]:
        self._facts: Facts | None = None
        self._wiping = False
        self._scrolled = 0.0
        self._look: object = None
        self.frames = FrameChooser(self.session, self.host, self)
        self.column.addWidget(self.frames)
        self.steps = StepList(self.session)
        self.column.addWidget(self.steps)
        self.add_controls(["dtype", "compare", "wipe"])
        yield
        self.histogram = HistogramPlot()
        self.histogram.window_dragged.connect(self._set_window)
        self.histogram.dragging.connect(self.session.set_dragging)
        self.column.addWidget(self.histogram)
        self.send = QPushButton(icon("send"), "Send to DRR")
        self.send.clicked.connect(self._send)
        self.column.addWidget(self.send)
        self.section("Slices", unfolded=True)
        yield from self.add_other_controls(but=["selected"])
        self._add_window_presets()
        yield
        self.table = ObjectTable(self.session, self.host)
        self.table.export.clicked.connect(lambda: self.host.export(self._table_export()))
        self.frames.reloaded.connect(self.table.offer_channels)
        self.session.viewed = lambda params: Inspection.model_construct(
            **vars(params), channels=self.table.channels
        )
        self.session.data_changed.connect(self._data_changed)
        self.session.frame_changed.connect(self._frame_changed)
        self.session.params_changed.connect(self._params_changed)
        self._data_changed()

    def _add_window_presets(self) -> None:
        row = QHBoxLayout()
        self._presets = [QPushButton(name) for name in _CT_WINDOWS]
        for button, window in zip(self._presets, _CT_WINDOWS.values(), strict=True):
            button.setToolTip("{:g} to {:g} HU".format(*window))
            button.setMinimumWidth(40)
            button.clicked.connect(lambda _, window=window: self._set_window(*window))
            row.addWidget(button)
        self.section("Display").addLayout(row)

    @property
    def _volume(self) -> Volume:
        assert self.session.data is not None
        return self.session.data

    def _window(self) -> tuple[float, float]:
        """Level and width, as shown."""
        params, (low, high) = self.session.params, self._facts.window if self._facts else (0.0, 1.0)
        return (low + high) / 2 if params.level is None else params.level, params.width or high - low

    @property
    def _kind(self) -> str:
        """Of the result on show."""
        return self._facts.kind if self._facts else "values"

    def _set_window(self, low: float, high: float) -> None:
        self.session.set(level=(low + high) / 2, width=high - low)

    def _data_changed(self) -> None:
        self._planes, self._facts = geometry.planes(self._volume), None
        self.steps.show_facts(None)
        for name, length in zip(_AXES, self._volume.shape, strict=True):
            control = self.controls[name]
            control.spec = replace(control.spec, default=length // 2)
            control.set_span(Slider(0, max(length - 1, 1)))
            control.show_value(getattr(self.session.params, name))
        self._params_changed()

    def _frame_changed(self) -> None:
        assert self.session.frame
        facts: Facts = self.session.frame.facts
        # Plots and sliders keep still during a drag, which leaves its time to the picture.
        if facts == self._facts or (self._facts and self.session.moving):
            return
        if facts.kind == "labels" and self._kind != "labels":
            self.host.show_page(self.table)
        self._facts, derivative, values = facts, self.session.params.derivative, facts.kind == "values"
        self.histogram.setVisible(values)
        self.send.setText("Send to DRR" if values else "Send to DRR as labels")
        self.send.setToolTip(f"Show the X-ray of {'the filtered volume' if values else 'these structures'}")
        self.controls["opacity"].setVisible(not values)
        for name in ("rendering", "threshold"):
            self.controls[name].setEnabled(values)
        self.histogram.show_histograms(None if derivative else facts.before, facts.after)
        low, high = facts.bulk
        for name in ("level", "threshold"):
            self.controls[name].set_span(Slider(low, high))
        self.controls["width"].set_span(Slider((high - low) / 200, (high - low) * 2, log=True))
        self.steps.show_facts(facts)
        self._params_changed()

    def _params_changed(self) -> None:
        params = self.session.params
        look, self._look = self._look, (params.level, params.width, params.colormap)
        if look != self._look and self._kind != "values":  # beneath objects, the renderer applies them
            self.session.invalidate()
        level, width = self._window()
        self.histogram.show_window(level - width / 2, level + width / 2)
        automatic = {"level": level, "width": width, "threshold": self._facts and self._facts.threshold}
        for name, value in automatic.items():
            if getattr(params, name) is None and not self.session.moving:
                self.controls[name].show_numbers(value)
        for button in self._presets:
            button.setVisible(self._volume.hounsfield and not params.derivative)

    # Over the panes.

    def paint(self, painter: QPainter, pane: Pane) -> None:
        if pane.name != SOLID:
            self._paint_crosshair(painter, pane)
        super().paint(painter, pane)

    def _paint_crosshair(self, painter: QPainter, pane: Pane) -> None:
        plane, at = self._planes[pane.name], self.session.params.crosshair(self._volume.shape)
        across, down = plane
        centre = pane.to_screen(across.position(at[across.axis]), down.position(at[down.axis]))
        paint_crosshair(painter, centre, AXIS_COLOURS[across.axis], AXIS_COLOURS[down.axis])

    def _grip(self, pane: Pane) -> QPointF:
        return QPointF(
            pane.to_screen(self.session.params.wipe * pane.extent[0], 0).x(), pane.rect.bottom() - FOOT
        )

    def _voxel_under(self, pointer: Pointer) -> tuple[int, ...]:
        index = list(self.session.params.crosshair(self._volume.shape))
        for side, position in zip(self._planes[pointer.pane.name], pointer.scene, strict=True):
            index[side.axis] = side.voxel_at(position)
        return tuple(index)

    def press(self, pointer: Pointer) -> bool:
        offset = pointer.position - self._grip(pointer.pane)
        on_grip = abs(offset.x()) < 4 * _GRIP_PIXELS and abs(offset.y()) < _GRIP_PIXELS
        on_line = abs(offset.x()) <= _LINE_PIXELS
        self._wiping = (on_grip or on_line) and self.session.params.compare == "wipe"
        return not pointer.modifiers & Qt.KeyboardModifier.ShiftModifier

    def drag(self, pointer: Pointer) -> None:
        params, shift = self.session.params, pointer.shift
        if pointer.button == Qt.MouseButton.RightButton:
            level, width = self._window()
            self.session.set(
                level=level + shift.y() * width / 300, width=max(width * 1.005 ** shift.x(), 1e-30)
            )
        elif pointer.pane.name == SOLID:
            self._turn(-0.4 * shift.x(), 0.4 * shift.y())
        elif self._wiping:
            self.session.set(
                wipe=min(max(params.wipe + shift.x() / pointer.pane.scale / pointer.pane.extent[0], 0), 1)
            )
        else:
            self.session.set(**dict(zip(_AXES, self._voxel_under(pointer), strict=True)))

    def release(self, pointer: Pointer) -> None:
        if pointer.pane.name != SOLID and not self._wiping:
            self.click(pointer)

    def click(self, pointer: Pointer) -> None:
        if pointer.button != Qt.MouseButton.LeftButton:
            return
        session, steps, scene = self.session, self.session.params.steps, pointer.scene

        def select(found: tuple[int, tuple[int, ...]] | None) -> None:
            label, index = found or (0, ())
            if session.params.steps == steps:  # with no step to undo, beyond the click's own
                place = dict(zip(_AXES, index, strict=False)) if pointer.pane.name == SOLID else {}
                session.apply(session.params.replace(selected=label or None, **place))

        def look(renderer: Any) -> Any:
            return renderer.seen_at(*scene) if index is None else (renderer.label_at(index), index)

        index = None if pointer.pane.name == SOLID else self._voxel_under(pointer)
        if index:
            session.set(**dict(zip(_AXES, index, strict=True)))
        if self._kind == "labels":
            session.ask(look, select, topic="select")

    def double_click(self, pointer: Pointer) -> bool:
        if not pointer.pane.fitted:
            return False
        self.session.show_panes(
            [pointer.pane.name] if len(self.session.shown) > 1 else self.session.engine.panes
        )
        return True

    def wheel(self, pointer: Pointer, steps: float) -> bool:
        if pointer.pane.name == SOLID or pointer.modifiers & Qt.KeyboardModifier.ControlModifier:
            return False
        self._scrolled += steps  # a touchpad sends fractions
        whole, axis = int(self._scrolled), self._planes[pointer.pane.name].normal
        self._scrolled -= whole
        index = self.session.params.crosshair(self._volume.shape)[axis] + whole
        self.session.set(**{_AXES[axis]: min(max(index, 0), self._volume.shape[axis] - 1)})
        return True

    def _turn(self, azimuth: float, elevation: float) -> None:
        params = self.session.params
        self.session.set(
            azimuth=(params.azimuth + azimuth + 180) % 360 - 180,
            elevation=min(max(params.elevation + elevation, -90), 90),
        )

    def advance(self, seconds: float) -> None:
        self._turn(30 * seconds, 0)

    def hover(self, pointer: Pointer) -> None:
        inside = all(0 <= at < side for at, side in zip(pointer.scene, pointer.pane.extent, strict=True))
        if pointer.pane.name == SOLID or not inside or self.session.moving:
            self.host.show_probe("")
            return
        index = self._voxel_under(pointer)
        units = (" HU" * self._volume.hounsfield, f" {self.value_unit(pointer.pane)}".rstrip())

        def show(values: tuple[float, float]) -> None:
            before, after = (f"{value:.6g}{unit}" for value, unit in zip(values, units, strict=True))
            if self._volume.labels:
                before = f"{values[0]:.0f}"
            if self._kind != "values":
                mark = f"label {values[1]:.0f}" if self._kind == "labels" else "inside the mask"
                after = mark if values[1] > 0 else "background"
            elif math.isnan(values[1]):
                after = "no value"
            self.host.show_probe("z {}, y {}, x {}: ".format(*index) + f"{before} → {after}")

        self.session.ask(lambda renderer: renderer.values_at(index), show, topic="probe")

    def length_unit(self, pane: Pane) -> str | None:
        return "mm"

    def value_unit(self, pane: Pane) -> str:
        return value_unit(self._volume, self.session.params)

    # Passing the result on.

    def _options(self) -> dict[str, Any]:
        return self.session.params.options | {"backend": self.host.backend}

    def _send(self) -> None:
        volume, params, options = self._volume, self.session.params, self._options()

        if self._facts and self._facts.unfit:
            raise ParameterError(self._facts.unfit.reason)
        if (objects := self._facts and self._facts.objects) and len(objects.tally) > _MOST_STRUCTURES:
            raise ParameterError(
                f"There are {objects.summary}, and the DRR workspace takes {_MOST_STRUCTURES:,}. "
                "The step Keep objects leaves fewer."
            )
        if objects and not len(objects.first):
            raise ParameterError("There are no objects to send. Change the threshold.")

        def hand_over(result: Volume) -> None:
            if not objects:
                self.host.send("drr", result, f"{volume.name}, filtered".lstrip(", "))
            elif self.session.data is volume:
                self.host.send_input("drr", "label_file", result, structures=None, materials=())

        def answered(result: Volume | None) -> None:
            if result is None:
                self.host.run("Filtering", lambda: run(volume, params.steps, **options), hand_over)
            else:
                hand_over(result)

        self.session.ask(lambda renderer: renderer.keepsake(params), answered, topic="send")

    def _export(self, title: str, formats: dict[str, str], **changes: Any) -> Export:
        session, settings = self.session, FilterSettings(**dict(self.session.params), **changes)
        return Export(title, formats, partial(export, session.key, session.data, settings, self.host.backend))

    def _table_export(self) -> Export:
        channels = tuple(map(str, self.table.channels))
        return self._export("Table of the objects", TABLES, measure_channels=channels)

    def exports(self) -> Sequence[Export]:
        plain = self.result_export(_RESULTS[self._kind], VOLUMES)
        packed = {one: VOLUMES[one] for one in (".nrrd", ".nhdr", ".nii.gz", ".mha", ".mhd", ".ome.tif")}
        exports = [plain, self._export(f"{plain.title}, compressed", packed, compress=True)]
        if self._kind != "values":
            exports += [self._table_export(), self._export("Mesh of the objects", MESHES)]
        return exports

    def timing_tabs(self) -> dict[str, QWidget]:
        return {"Objects": self.table}

    def movies(self) -> Sequence[Movie]:
        params = self.session.params
        if self.session.shown[0] == SOLID:
            return [
                Movie(
                    "Turn",
                    lambda time: params.replace(azimuth=(params.azimuth + 360 * time + 180) % 360 - 180),
                )
            ]
        axis = self._planes[self.session.shown[0]].normal
        length = self._volume.shape[axis]
        return [Movie("Through the slices", lambda time: params.replace(**{_AXES[axis]: int(time * length)}))]

    def commands(self) -> Sequence[QAction]:
        return [
            action(self, "Send to DRR", self._send, symbol="send"),
            action(self, "Find objects", self.steps.find_objects.click),
            *filter(None, [self.steps.menu.menuAction()]),
            action(self, "Four panes", partial(self.session.show_panes, self.session.engine.panes)),
            action(self, "3D view only", partial(self.session.show_panes, [SOLID])),
        ]
