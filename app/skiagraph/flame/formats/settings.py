"""The attributes of a `<flame>` that flam3 lacks, and that a file leaves out unless it uses them."""

import math
from collections.abc import Mapping
from typing import Any

from skiagraph.core.params import specs
from skiagraph.flame.formats.numbers import number, numbers, spell
from skiagraph.flame.model import Curve, Flame, Program

CURVES = ("overall_curve", "red_curve", "green_curve", "blue_curve")

# For each field, the attributes of its parts.
_IN_ALL: dict[str, tuple[str, ...]] = {
    "pitch": ("cam_pitch",),
    "yaw": ("cam_yaw",),
    "perspective": ("cam_persp",),
    "depth_of_field": ("cam_dof",),
    "focus_depth": ("cam_zpos",),
}
_IN_PROGRAM: dict[Program, dict[str, tuple[str, ...]]] = {
    "flam3": {"preserve_z": ("new_linear",)},
    "apophysis": {"preserve_z": ("new_linear",), "perspective": ("cam_perspective",)},
    "fractorium": {"blur_curve": ("blur_curve",)},
    "jwildfire": {
        "bank": ("cam_roll",),
        "camera_shift": ("cam_pos_x", "cam_pos_y", "cam_pos_z"),
        "blur_scale": ("cam_dof_scale",),
        "blur_fade": ("cam_dof_fade",),
        "point_focus": ("new_dof",),
        "focus": ("cam_xfocus", "cam_yfocus", "cam_zfocus"),
        "focus_area": ("cam_dof_area",),
        "focus_exponent": ("cam_dof_exponent",),
        "saturation": ("saturation",),
        "fg_opacity": ("fg_opacity",),
    },
}
FIELDS = set(_IN_ALL).union(*_IN_PROGRAM.values())
_IN_RADIANS = ("pitch", "yaw", "bank")
_PERSPECTIVES = ("cam_persp", "cam_perspective")
_STRAIGHT = tuple((i / 4, i / 4) for i in range(5))
_MOST_POINTS = 256


def attribute_names(program: Program) -> set[str]:
    own = (name for names in (_IN_ALL | _IN_PROGRAM[program]).values() for name in names)
    return {*own, *_PERSPECTIVES, *CURVES, "curves"}


def read_settings(attributes: Mapping[str, str], program: Program) -> dict[str, Any]:
    given = {name: text for name, text in attributes.items() if text.strip()}
    given |= {spelling: given[name] for name in _PERSPECTIVES if name in given for spelling in _PERSPECTIVES}
    values: dict[str, Any] = {"curves": _read_curves(given)}
    for field, names in (_IN_ALL | _IN_PROGRAM[program]).items():
        if any(name in given for name in names):
            parts = [number(name, given.get(name, "0")) for name in names]
            # Rounded, so that whole degrees come back whole.
            value = round(math.degrees(parts[0]), 12) if field in _IN_RADIANS else parts[0]
            values[field] = (
                parts if len(names) > 1 else value != 0 if specs(Flame)[field].kind == "bool" else value
            )
    return values


def _read_curves(given: Mapping[str, str]) -> list[Curve]:
    """Apophysis's `curves` has four points for each, with weights that Fractorium passes over."""
    old = numbers("curves", given.get("curves", ""))
    curves = []
    for place, name in enumerate(CURVES):
        own, stride = (numbers(name, given[name]), 2) if name in given else (old[12 * place :][:12], 3)
        if len(own) > 2 * _MOST_POINTS:
            raise ValueError(f"its {name} has more than {_MOST_POINTS} points, the limit")
        levels = [min(max(level, 0), 1) for level in own]
        points = sorted(dict(zip(levels[::stride], levels[1::stride], strict=False)).items())
        whole = stride == 3 or (points and (points[0][0], points[-1][0]) == (0, 1))
        curves.append(() if whole and all(x == y for x, y in points) else tuple(points))
    return curves


def settings_attributes(flame: Flame) -> dict[str, str]:
    attributes: dict[str, str] = {}
    for field, names in (_IN_ALL | _IN_PROGRAM[flame.program]).items():
        if (value := getattr(flame, field)) != specs(Flame)[field].default:
            parts = value if len(names) > 1 else [math.radians(value) if field in _IN_RADIANS else value]
            attributes |= dict(zip(names, map(spell, parts), strict=True))
    for name, curve in zip(CURVES, flame.curves, strict=True) if any(flame.curves) else ():
        attributes[name] = spell(*(level for point in curve or _STRAIGHT for level in point))
    return attributes
