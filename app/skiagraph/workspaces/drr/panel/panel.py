"""The controls, and what is drawn over the radiograph."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QPainter
from PyQt6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QPushButton, QToolButton, QWidget

from skiagraph.core.params import Slider
from skiagraph.drr.aiming import Aiming
from skiagraph.drr.facts import PANES, Facts
from skiagraph.drr.gantry import Gantry
from skiagraph.drr.params import DrrParams
from skiagraph.drr.presets import is_hung_mirrored
from skiagraph.drr.registration.fit import FORMATS as POSE_FORMATS
from skiagraph.drr.registration.fit import save_transform
from skiagraph.jobs.marks import ACCENT
from skiagraph.ui.actions import action
from skiagraph.ui.controls.number import NumberSlider
from skiagraph.ui.controls.section import reveal
from skiagraph.ui.icons import icon
from skiagraph.ui.marks import WindowPen, to_box
from skiagraph.ui.panel import Export, Movie, Panel, Pointer
from skiagraph.view.pane import Pane
from skiagraph.volume.model import Volume
from skiagraph.workspaces.drr.panel import gestures
from skiagraph.workspaces.drr.panel.alignment import Alignment
from skiagraph.workspaces.drr.panel.beam import BeamQuality
from skiagraph.workspaces.drr.panel.by_angle import TimeByAngle
from skiagraph.workspaces.drr.panel.contrast import Contrast
from skiagraph.workspaces.drr.panel.placement import Placement
from skiagraph.workspaces.drr.panel.plan import PlanChooser
from skiagraph.workspaces.drr.panel.sketch import paint_sketch
from skiagraph.workspaces.drr.panel.sliders import Sliders
from skiagraph.workspaces.drr.panel.structures import Structures
from skiagraph.workspaces.recon.simulation import scan_as_shown
from skiagraph.xray.geometry import magnification, pixel_grid
from skiagraph.xray.seeds import SEEDS, picture_seed

_DEGREES_A_SECOND = 40
_MOST_FRAMES = 100_000  # of a movie, each with noise of its own
_LEFT_OUT = {"photons": "No noise", "mas": "Off", **dict.fromkeys(("threshold", "kvp", "grid_ratio"), "None")}
_AIMED = "source_to_axis", "source_to_detector", "pixel_pitch", "isocentre", "field_size"
_SIDES = {
    "AP": (0, "From the front (AP)", "1"),
    "Left": (270, "Left lateral: the left side at the detector", "2"),
    "PA": (180, "From the back (PA)", "3"),
    "Right": (90, "Right lateral: the right side at the detector", "4"),
}


class DrrPanel(Panel[Volume, DrrParams]):
    play_title = "Rotate"
    hint = "Drag to turn, with Shift to move, with Ctrl to roll. Right-drag for contrast, scroll to zoom."

    def build(self) -> Iterator[None]:
        self._held: Pointer | None = None
        self._lasso: list[tuple[float, ...]] = []
        self._sketched = True
        self._filled_from: object = None
        self.add_controls(["preset"])
        self.sides = self._add_sides()
        self.add_controls(["angle", "projection", "quantity"])
        self.contrast = Contrast(self.session)
        self.column.addWidget(self.contrast)
        self.section("Alignment")  # first, so that it is in view on a laptop
        yield from self.add_other_controls(
            but=["label_file", "plan_file", "plan_beam", "xray_file", "second_xray_file", "compare"]
        )
        self.scan = QPushButton(icon("send"), "Scan this volume")
        self.scan.setToolTip("Simulate a CT scan with this beam and noise, and open it in Reconstruct")
        self.scan.clicked.connect(self._scan)
        self.column.addWidget(self.scan)
        self._reword()
        self.translation = Sliders(self.session, self.controls["translation"], ["left", "back", "up"])
        for axis in "xyz":
            Sliders(self.session, self.controls[f"crop_{axis}"], ["from", "to"], ordered=True)
        self.placement = Placement(self.session, self.host)
        self.section("Source and detector").addWidget(self.placement)
        self.structures = Structures(self.session, self.host)
        self.section("Structures").insertWidget(0, self.structures)
        yield
        self.beam = BeamQuality(self.session)
        self.section("Beam").addWidget(self.beam)
        self.plan = PlanChooser(self.session, self.host)
        self.section("Radiotherapy").insertWidget(0, self.plan)
        yield
        self.alignment = Alignment(self.session, self.host)
        self.section("Alignment").addWidget(self.alignment)
        yield
        self.by_angle = TimeByAngle(self.session, self.host)
        self.session.data_changed.connect(self._take_volume)
        self.session.params_changed.connect(self._mark_side)
        self._compared: str | None = None
        self.session.params_changed.connect(self._show_alignment)
        self._show_alignment()
        self.session.frame_changed.connect(self._fill_in_automatic)
        self._take_volume()
        self._mark_side()

    def _reword(self) -> None:
        """For these, to leave the value out is not to have it chosen."""
        for name, title in _LEFT_OUT.items():
            self.controls[name].name_automatic(title)
        if presets := self.controls["preset"].findChild(QComboBox):
            presets.setItemText(0, "None")
        # The window's noise always has a seed, so to leave it out is to draw another.
        seed = self.controls["seed"]
        for box in seed.findChildren(QCheckBox):
            box.hide()
        for slider in seed.findChildren(NumberSlider):
            slider.hide()
        for reset in seed.findChildren(QToolButton):
            reset.setToolTip("Draw other noise")
        seed.fields[0].setMinimumWidth(self.fontMetrics().horizontalAdvance(f"{SEEDS}00"))

    def _add_sides(self) -> dict[str, QPushButton]:
        row, buttons = QHBoxLayout(), {}
        row.setSpacing(4)
        for name, (angle, title, key) in _SIDES.items():
            button = buttons[name] = QPushButton(name)
            button.setCheckable(True)
            button.setMinimumWidth(40)
            button.setStyleSheet("QPushButton:checked { color: palette(highlight); font-weight: 600; }")
            button.setToolTip(f"{title} ({key})")
            button.setAccessibleName(title)
            button.clicked.connect(partial(self._look_from, angle))
            row.addWidget(button)
        self.column.addLayout(row)
        return buttons

    def _look_from(self, angle: float, *_: object) -> None:
        if self.session.params.plan_file or self.session.params.xray_file:
            self._mark_side()
            self.host.show_probe("A plan or an X-ray sets the view, until it is removed.")
            return
        self.session.set_playing(False)
        hung = {"angle": angle, "tilt": 0, "roll": 0, "mirrored": is_hung_mirrored(angle), "geometry": None}
        in_room = dict.fromkeys(("gantry_angle", "couch_angle", "collimator_angle", "jaws"))
        self.session.set(**hung, **in_room)
        self._mark_side()

    def _mark_side(self) -> None:
        params = self.session.params
        upright = not (params.geometry or params.in_room or params.tilt or params.roll)
        for name, button in self.sides.items():
            button.setChecked(upright and params.angle % 360 == _SIDES[name][0])

    def _show_alignment(self) -> None:
        before, self._compared = self._compared, self.session.params.xray_file
        if self._compared and not before:
            reveal(self.alignment)

    def _take_volume(self) -> None:
        assert self.session.data
        self._volume, self._gantry = self.session.data, Gantry(self.session.data)
        reach = float(f"{self._gantry.radius:.1g}")
        self.translation.set_span(Slider(-reach, reach))

    @property
    def _facts(self) -> Facts | None:
        return self.session.frame.facts if self.session.frame else None

    def _fill_in_automatic(self) -> None:
        """Show what "Auto" has come to, or else a good value to start from when it is switched off."""
        params, gantry, facts = self.session.params, self._gantry, self._facts
        if facts is None:
            return
        aimed, setup, beam = facts.aim.params, facts.aim.setup, facts.aim.beam
        if params.preset or params.in_room:
            params = params.model_copy(
                update={name: getattr(params, name) or getattr(aimed, name) for name in _AIMED}
            )
        to_axis, to_detector = gantry.distances(params)
        low, high = facts.value_range
        low = max(low, -1000) if facts.hounsfield else low
        values = {
            "source_to_axis": to_axis,
            "source_to_detector": to_detector,
            "pixel_pitch": gantry.pixel_pitch(params),
            "isocentre": params.isocentre or tuple(gantry.centre.tolist()),
            "field_size": params.field_size
            or tuple(side * gantry.pixel_pitch(params) for side in params.size),
            "kvp": params.kvp or 80,
            "mas": params.mas or 1,
            "grid_ratio": params.grid_ratio or 10,
            "jaws": params.jaws
            or (setup.jaws().clip(-200, 200).ravel().tolist() if setup else (-50, 50, -50, 50)),
            **{
                f"{name}_angle": getattr(setup, name, 0)
                for name in ("gantry", "couch", "collimator")
                if getattr(params, f"{name}_angle") is None
            },
            "energy": params.energy or 64,
            "photons": params.photons or 10_000,
            "raw_scale": params.raw_scale or float(f"{1 / (max(high, 1e-12) * gantry.radius / 4):.2g}"),
            "threshold": low if params.threshold is None else params.threshold,
        }
        for name in ("energy", "kvp", "scatter", "bone_gain", "raw_scale"):
            self.controls[name].setEnabled(facts.hounsfield != (name == "raw_scale"))
        for name in ("isolate", "outlines"):
            self.controls[name].setVisible(bool(params.label_file))
        last = len(beam.control_points) - 1 if beam else 0
        self.controls["control_point"].setVisible(last > 0)
        if (values, low, high, last) != self._filled_from:
            self._filled_from = values, low, high, last
            self.controls["control_point"].set_span(Slider(0, last or 1))
            self.controls["threshold"].set_span(Slider(low, high if high > low else low + 1))
            for name, value in values.items():
                self.controls[name].show_numbers(value)

    # The picture.

    def takes(self, paths: Sequence[Path]) -> bool:
        return self.alignment.takes([*paths])

    def press(self, pointer: Pointer) -> bool:
        compared, left = self._facts and self._facts.compared, pointer.button == Qt.MouseButton.LeftButton
        if compared and left and self.alignment.buttons["Leave out"].isChecked():
            self._lasso = [_shares(pointer)]
        elif not left if compared else left and self.session.params.geometry:
            return False  # there is no contrast to change, or no gantry to move
        self._held = pointer
        return True

    def drag(self, pointer: Pointer) -> None:
        assert self._held
        facts, params, gesture = self._facts, self.session.params, gestures.gesture(self._held)
        if self._lasso:
            self._lasso.append(_shares(pointer))
        elif facts and facts.compared:
            geometry = facts.geometry_of(pointer.pane.name)
            self.session.set(**gestures.move_ct(params, geometry, self._gantry.centre, gesture, pointer))
        elif facts:
            self.session.set(**gesture(params, facts.aim, pointer))

    def release(self, pointer: Pointer) -> None:
        lasso, self._lasso, self._held = self._lasso, [], None
        if len(lasso) > 2:
            self.session.set(
                left_out=(*self.session.params.left_out, (PANES.index(pointer.pane.name), lasso))
            )
            self.alignment.buttons["Leave out"].setChecked(False)

    def hover(self, pointer: Pointer) -> None:
        facts, pane = self._facts, pointer.pane
        if facts is None or pane.pixel_at(*pointer.scene) is None:
            self.host.show_probe("")
            return
        facts = replace(facts, geometry=facts.geometry_of(pane.name))
        geometry = facts.geometry
        column, row = np.divide(pointer.scene, pane.extent) * (geometry.columns, geometry.rows)
        parts = [f"column {int(column)}, row {int(row)}"]
        if (point := _at_isocentre(facts, column - 0.5, row - 0.5)) is not None:
            parts.append("LPS {:.1f}, {:.1f}, {:.1f} mm".format(*point))
        if (value := self.host.value_at(pane, *pointer.scene)) is not None:
            parts.append(f"{facts.quantity} {value:.4g}")
            if facts.quantity == "line integral" and value >= 0:
                parts.append(f"{100 * math.exp(-value):.3g}% gets through")
        self.host.show_probe(" · ".join(parts))

    def length_unit(self, pane: Pane) -> str | None:
        facts = self._facts
        at_isocentre = facts and magnification(facts.geometry, facts.isocentre)
        return "mm at the isocentre" if at_isocentre else "mm on the detector"

    def value_unit(self, pane: Pane) -> str:
        return self._facts.quantity if self._facts else ""

    def paint(self, painter: QPainter, pane: Pane) -> None:
        facts = self._facts
        assert facts
        if self._lasso and self._held and self._held.pane is pane:
            corners = [pane.to_screen(*np.multiply(one, pane.extent)) for one in self._lasso]
            WindowPen(painter).line([(one.x(), one.y()) for one in corners], ACCENT)
        if self._sketched and not facts.compared:
            paint_sketch(painter, pane.rect, self._gantry, facts)
        super().paint(painter, pane)
        if text := self._gesture_caption(pane, facts):
            WindowPen(painter).caption(to_box(pane.rect), text, line=1)

    def _gesture_caption(self, pane: Pane, facts: Facts) -> str:
        gesture = not facts.compared and self._held and gestures.gesture(self._held)
        if gesture is gestures.window:
            return f"{facts.quantity} from {pane.display.low:.4g} to {pane.display.high:.4g}"
        if gesture is gestures.move:
            return "Moved by {:.1f}, {:.1f}, {:.1f} mm".format(*self.session.params.translation)
        return ""

    # Playing, exporting and the menus.

    def _turned(self, params: DrrParams, degrees: float) -> dict[str, Any]:
        if params.xray_file:
            return {}  # its geometry is fixed
        if not params.in_room:
            return {"angle": (params.angle + degrees) % 360, "geometry": None}
        planned = self._facts.aim.setup.gantry if self._facts and self._facts.aim.setup else 0
        start = planned if params.gantry_angle is None else params.gantry_angle
        return {"gantry_angle": (start + degrees) % 360, "geometry": None}

    def advance(self, seconds: float) -> None:
        turned = self._turned(self.session.params, _DEGREES_A_SECOND * seconds)
        self.session.set(**{name: value and round(value, 2) % 360 for name, value in turned.items()})

    def movies(self) -> Sequence[Movie]:
        params = self.session.params.replace(**self._turned(self.session.params, 0))

        def params_at(time: float) -> DrrParams:
            seed = None if params.seed is None else picture_seed(params.seed, round(time * _MOST_FRAMES))
            return params.replace(**self._turned(params, 360 * time), seed=seed)

        return [Movie("Rotation", params_at)]

    def exports(self) -> Sequence[Export]:
        params, volume, kept = self.session.params, self._volume, self.session.kept_inputs.copy()

        def save_geometry(path: Path) -> None:
            aiming = Aiming(volume, kept.load(params).get("plan"))
            aiming.gantry.place(aiming.aim(params).params).save(path)

        save_pose = partial(save_transform, transform=np.array(params.transform or np.eye(4)))
        return [
            self.result_export("Radiograph"),
            Export("Geometry", {".json": "Geometry and projection matrix"}, save_geometry),
            *(
                [Export("The CT's pose", POSE_FORMATS, save_pose)]
                if params.transform or params.xray_file
                else []
            ),
        ]

    def commands(self) -> Sequence[QAction]:
        return [
            *(
                action(self, title, partial(self._look_from, angle), key=key)
                for angle, title, key in _SIDES.values()
            ),
            action(self, "Centre the patient", lambda: self.session.set(translation=(0, 0, 0)), key="0"),
            action(self, "Show or hide the sketch", self._toggle_sketch, key="V"),
            action(self, "Scan this volume", self._scan, symbol="send"),
            action(self, "Load a geometry…", self.placement.load),
            action(self, "Copy the projection matrix", self.placement.copy),
            action(self, "Paste a projection matrix", self.placement.paste),
            action(self, "Load labels…", self.structures.load),
            action(self, "Load labels with options…", self.structures.load_with_options),
            action(self, "Load a spectrum…", self.beam.load),
            action(self, "Load an RT Plan…", self.plan.load),
            action(self, "Load an X-ray…", self.alignment.load),
            action(self, "Align the CT to the X-rays", self.alignment.align, key="A"),
        ]

    def _scan(self) -> None:
        volume, params, backend, kept = (
            self._volume,
            self.session.params,
            self.host.backend,
            self.session.kept_inputs.copy(),
        )
        self.host.run(
            "Scanning",
            lambda: scan_as_shown(volume, params, kept.load(params).get("labels"), backend),
            lambda scan: self.host.send("recon", scan, scan.name),
        )

    def _toggle_sketch(self) -> None:
        self._sketched = not self._sketched
        self.host.redraw_overlay()

    def timing_tabs(self) -> dict[str, QWidget]:
        return {"Time by angle": self.by_angle}


def _shares(pointer: Pointer) -> tuple[float, ...]:
    return tuple(np.divide(pointer.scene, pointer.pane.extent).clip(0, 1).round(4).tolist())


def _at_isocentre(facts: Facts, column: float, row: float) -> np.ndarray | None:
    """Where a pixel's ray crosses the plane through the isocentre that faces the detector."""
    geometry, grid = facts.geometry, pixel_grid(facts.geometry)
    if magnification(geometry, facts.isocentre) is None:
        return None
    pixel, normal = (column, row, 1) @ grid, np.cross(grid[0], grid[1])
    heading = np.subtract(geometry.detector_centre if geometry.parallel else pixel, geometry.source)
    return pixel + heading * ((facts.isocentre - pixel) @ normal) / (heading @ normal)
