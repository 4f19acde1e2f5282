"""What a drag on the radiograph changes. The side of the patient that faces the source follows the mouse."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from PyQt6.QtCore import QLineF, Qt

from skiagraph.drr.aiming import Aim
from skiagraph.drr.gantry import beam_axes
from skiagraph.drr.params import DrrParams
from skiagraph.ui.panel import Pointer
from skiagraph.xray.geometry import Geometry
from skiagraph.xray.rigid import transforms_of

_DEGREES_A_PIXEL = 0.3
_PIXELS_A_SCALE = 400


def gesture(pressed: Pointer) -> Callable[[DrrParams, Aim, Pointer], dict[str, Any]]:
    if pressed.button == Qt.MouseButton.RightButton:
        return window
    if pressed.modifiers & Qt.KeyboardModifier.ShiftModifier:
        return move
    return roll if pressed.modifiers & Qt.KeyboardModifier.ControlModifier else turn


def _handed(params: DrrParams) -> int:
    return -1 if params.mirrored else 1


def turn(params: DrrParams, aim: Aim, pointer: Pointer) -> dict[str, Any]:
    shift, rolled = pointer.shift * _DEGREES_A_PIXEL, math.radians(params.roll)
    shift.setX(shift.x() * _handed(params))
    if aim.setup:
        gantry = aim.setup.gantry if params.gantry_angle is None else params.gantry_angle
        return {"gantry_angle": round((gantry - shift.x()) % 360, 2)}
    across = shift.x() * math.cos(rolled) + shift.y() * math.sin(rolled)
    down = shift.y() * math.cos(rolled) - shift.x() * math.sin(rolled)
    limit = max(90, abs(params.tilt))
    return {
        "angle": round((params.angle - across) % 360, 2),
        "tilt": round(min(max(params.tilt + down, -limit), limit), 2),
    }


def _swept(pointer: Pointer) -> float:
    """Degrees clockwise about the picture's middle."""
    middle = pointer.pane.on_screen(pointer.pane.covered).center()
    return QLineF(middle, pointer.position).angleTo(QLineF(middle, pointer.position - pointer.shift))


def roll(params: DrrParams, aim: Aim, pointer: Pointer) -> dict[str, Any]:
    swept = _swept(pointer) * _handed(params)
    if aim.setup:
        collimator = aim.setup.collimator if params.collimator_angle is None else params.collimator_angle
        return {"collimator_angle": round((collimator - swept) % 360, 2)}
    return {"roll": round((params.roll + swept + 180) % 360 - 180, 2)}


def move(params: DrrParams, aim: Aim, pointer: Pointer) -> dict[str, Any]:
    mm_a_pixel = 1 / pointer.pane.scale
    posed = aim.params if aim.setup else params
    axes = beam_axes(posed.angle, posed.tilt, posed.roll)
    shift = (pointer.shift.x() * _handed(params), pointer.shift.y(), 0) @ axes
    digits = 2 - math.floor(math.log10(mm_a_pixel))
    return {"translation": np.round(params.translation + shift * mm_a_pixel, digits).tolist()}


def move_ct(
    params: DrrParams, geometry: Geometry, centre: np.ndarray, how: object, pointer: Pointer
) -> dict[str, Any]:
    """Under an X-ray, whose geometry is fixed. It is given as the moved CT sees it."""
    right, down = (
        np.divide(one, np.linalg.norm(one))
        for one in (geometry.u_increasing_column, geometry.v_increasing_row)
    )
    shift, beam = (
        pointer.shift.x() * right + pointer.shift.y() * down,
        np.subtract(geometry.detector_centre, geometry.source),
    )
    pose = np.zeros(6)
    if how is move:
        pose[3:] = shift / pointer.pane.scale
    elif how is roll:
        pose[:3] = np.cross(right, down) * ((_swept(pointer) + 180) % 360 - 180)
    else:
        pose[:3] = np.cross(shift, beam / np.linalg.norm(beam)) * _DEGREES_A_PIXEL
    return {"transform": (params.transform or np.eye(4)) @ transforms_of(pose, centre)}


def window(params: DrrParams, aim: Aim, pointer: Pointer) -> dict[str, Any]:
    """As in radiology viewers: to the right is wider, and down is darker."""
    shift = pointer.shift / _PIXELS_A_SCALE
    return {
        "window": round(min(max(params.window * math.exp(2 * shift.x()), 0.005), 20), 5),
        "level": round(params.level + shift.y() * min(params.window, 1), 5),
    }
