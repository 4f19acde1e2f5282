"""Ways to give an X-ray its geometry. Each returns one, or None if the user thinks better of it."""

import math
import re
from pathlib import Path

import numpy as np
from PyQt6.QtWidgets import QApplication, QCheckBox, QDialog, QFileDialog, QFormLayout, QWidget

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import specs
from skiagraph.drr.gantry import Gantry, pose_of
from skiagraph.drr.params import DrrParams
from skiagraph.ui.controls.number import NumberField
from skiagraph.ui.dialogs import ok_or_cancel
from skiagraph.ui.settings import Settings
from skiagraph.xray.geometry import Geometry, magnification


def from_file(parent: QWidget, gantry: Gantry, *_: object) -> Geometry | None:
    filters = "Geometry (*.json);;All files (*)"
    name = QFileDialog.getOpenFileName(parent, "Load a geometry", str(Settings().folder), filters)[0]
    return Geometry.load(Path(name), facing=gantry.centre) if name else None


def pasted(parent: QWidget, gantry: Gantry, shape: tuple[int, ...], now: Geometry | None) -> Geometry:
    """The detector keeps its pixels. Their size decides only where the rays end."""
    clipboard = QApplication.clipboard()
    text = clipboard.text() if clipboard else ""
    cells = re.findall(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", text.replace("\u2212", "-"))
    if len(cells) != 12:
        raise ParameterError(f"A projection matrix has 12 numbers, and the clipboard holds {len(cells)}.")
    pitch = now.pixel_size_mm[0] if now else 8 * gantry.radius / min(shape)
    matrix = np.array(cells, float).reshape(3, 4)
    return Geometry.from_matrix(
        matrix, rows=shape[0], columns=shape[1], pixel_size_mm=pitch, facing=gantry.centre
    )


def typed_in(
    parent: QWidget, gantry: Gantry, shape: tuple[int, ...], now: Geometry | None
) -> Geometry | None:
    """As the gantry's settings, with the CT's centre on the central ray."""
    now = now or gantry.place(DrrParams.create(size=shape[::-1]))
    right, beam = np.array(now.u_increasing_column), np.subtract(now.detector_centre, now.source)
    mirrored = bool(np.cross(right, now.v_increasing_row) @ beam < 0)
    values = dict(zip(("angle", "tilt", "roll"), pose_of(-right if mirrored else right, beam), strict=True))
    values["source_to_axis"] = math.hypot(*beam) / (magnification(now, gantry.centre) or 1.5)
    values |= {"source_to_detector": math.hypot(*beam), "pixel_pitch": now.pixel_size_mm[0]}

    dialog, fields = QDialog(parent), {}
    dialog.setWindowTitle("The X-ray's geometry")
    form = QFormLayout(dialog)
    for name, value in values.items():
        spec = specs(DrrParams)[name]
        field = fields[name] = NumberField(spec.low, spec.high, spec.unit)
        field.setObjectName(name)
        field.setToolTip(spec.help.partition(" Automatic")[0])
        field.show_value(round(value, 4))
        form.addRow(spec.label, field)
    box = QCheckBox("Seen from the detector, as PA views are")
    box.setChecked(mirrored)
    form.addRow(box)
    form.addRow(ok_or_cancel(dialog))
    accepted = dialog.exec()
    dialog.deleteLater()
    typed = {name: field.value() for name, field in fields.items()}
    return (
        gantry.place(DrrParams.create(**typed, mirrored=box.isChecked(), size=shape[::-1]))
        if accepted
        else None
    )
