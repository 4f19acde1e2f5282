"""What each motion curve drives.

A flame's numbers are those of its own `frame`: reading sets them so. A number that differs from its curve was
edited, and takes the whole curve along. Only the curves that turn and scale an xform are left until drawing.
"""

import cmath
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from xml.etree.ElementTree import Element

from skiagraph.core.params import Route, get_in
from skiagraph.flame.editing.affine import spun
from skiagraph.flame.model import Attributes, Flame, Layer, Program, Xform
from skiagraph.flame.motion.envelopes import Envelope, envelopes, without_curves
from skiagraph.flame.numbers import bounded, with_number
from skiagraph.flame.variations import find, parameter_of

Part = TypeVar("Part", Flame, Layer, Xform)

_MATRICES: dict[str, Route] = {
    "xy": ("coefs",), "yz": ("tilts", 0), "zx": ("tilts", 1),
    "xyPost": ("post",), "yzPost": ("tilts", 2), "zxPost": ("tilts", 3),
}  # fmt: skip
_TURNS = {
    f"{plane}{what}Curve": (at, what) for plane, at in _MATRICES.items() for what in ("Rotate", "Scale")
}
_OF_XFORM: dict[str, Route] = {
    "weight": ("weight",),
    "color": ("color",),
    "colorSymmetry": ("color_speed",),
    "opacity": ("opacity",),
    **{f"{plane}Coeff{i // 2}{i % 2}": (*at, i) for plane, at in _MATRICES.items() for i in range(6)},
}
_FIELDS = {
    "camPitch": "pitch", "camYaw": "yaw", "camBank": "bank", "camRoll": "rotate", "camZ": "focus_depth",
    "camPerspective": "perspective", "camDOF": "depth_of_field", "camDOFScale": "blur_scale",
    "camDOFFade": "blur_fade", "camDOFExponent": "focus_exponent", "camDOFArea": "focus_area",
    "pixelsPerUnit": "scale", "foregroundOpacity": "fg_opacity", "gammaThreshold": "gamma_threshold",
    "whiteLevel": "white_level", "lowDensityBrightness": "low_density_brightness",
    **{name: name for name in ("gamma", "brightness", "contrast", "saturation", "vibrancy")},
}  # fmt: skip
_VECTORS = {
    "center": ("centreX", "centreY"),
    "camera_shift": ("camPosX", "camPosY", "camPosZ"),
    "focus": ("focusX", "focusY", "focusZ"),
    "balance": ("balanceRed", "balanceGreen", "balanceBlue"),
}
_OF_FLAME: dict[str, Route] = {
    **{curve: (field,) for curve, field in _FIELDS.items()},
    **{curve: (field, i) for field, curves in _VECTORS.items() for i, curve in enumerate(curves)},
}
_ZOOM = "camZoomCurve"
"""A factor for the scale. Reading makes it 1 at the flame's frame."""
_REPEAT = re.compile(r"#(\d{1,9})#")


class _Track(NamedTuple):
    holder: str
    """The field with the curve's attributes."""
    curve: Envelope
    route: Route
    default: float = 0
    """Of a variation's parameter."""

    def wanted(self, part: Part, frame: float) -> float:
        value, field = self.curve(frame), str(self.route[0])
        return (1 - value) / 2 if field == "color_speed" else bounded(type(part), field, value)

    def actual(self, part: Part) -> float:
        if "parameters" in self.route:
            return dict(get_in(part, self.route[:-1])).get(self.route[-1], self.default)
        return get_in(part, self.route)


def _curves(part: Part) -> Iterator[tuple[str, str, Envelope | None]]:
    for holder in ("extras", "layer_extras"):
        for name, curve in envelopes(getattr(part, holder, ())).items():
            yield holder, name, curve


def _target(part: Part, holder: str, name: str, program: Program) -> tuple[Route, float] | None:
    """The route to the number that a curve drives, and a parameter's default."""
    own = (
        {"weight": ("layer_weight",)}
        if holder != "extras"
        else _OF_XFORM
        if isinstance(part, Xform)
        else _OF_FLAME
    )
    if name.endswith("Curve") and name[:-5] in own:
        return own[name[:-5]], 0
    if not isinstance(part, Xform):
        return None
    repeat, name = int(mark[1]) if (mark := _REPEAT.search(name)) else 0, _REPEAT.sub("", name)
    owner, parameter = parameter_of(name, program) or (name.removesuffix("_amountCurve"), None)
    kind = find(owner, program)
    places = [i for i, used in enumerate(part.variations) if kind and used.name == kind.name]
    if not kind or repeat >= len(places):
        return None
    at: Route = "variations", places[repeat]
    return ((*at, "parameters", parameter), kind.defaults[parameter]) if parameter else ((*at, "weight"), 0)


def _tracks(part: Part, program: Program) -> Iterator[_Track]:
    for holder, name, curve in _curves(part):
        if curve and (target := _target(part, holder, name, program)):
            yield _Track(holder, curve, *target)


def _parts(flame: Flame) -> Iterator[Any]:
    layers: list[Flame | Layer] = [flame, *flame.layers]
    for layer in layers:
        yield from filter(None, (layer, *layer.xforms, layer.final, *layer.further_finals))


def _everywhere(flame: Flame, change: Callable[[Any], Any]) -> Flame:
    """With the change made to the flame, its layers and their xforms, where they have curves."""

    def changed(part: Any) -> Any:
        return change(part) if any(_curves(part)) else part

    def of_layer(layer: Any, **more: Any) -> Any:
        lists = {name: tuple(map(changed, getattr(layer, name))) for name in ("xforms", "further_finals")}
        return changed(layer.model_copy(update={**lists, "final": changed(layer.final), **more}))

    return of_layer(flame, layers=tuple(map(of_layer, flame.layers))) if has_curves(flame) else flame


def _with_texts(part: Part, holder: str, texts: dict[str, str]) -> Part:
    return part.replace(**{holder: tuple((dict(getattr(part, holder)) | texts).items())})


def setting(flame: Flame, name: str, default: float) -> float:
    """One of JWildfire's numbers in the flame's `extras`."""
    with suppress(KeyError, ValueError):
        if abs(value := float(dict(flame.extras)[name])) < 1e9:
            return value
    return default


def frame_of(flame: Flame) -> float:
    return max(setting(flame, "frame", 1), 0)


def has_curves(flame: Flame) -> bool:
    return any(any(_curves(part)) for part in _parts(flame))


def unplayed(flame: Flame) -> Iterator[str]:
    """The curves that cannot be read, or that drive what is not drawn."""
    for part in _parts(flame):
        for holder, name, curve in _curves(part):
            special = name in _TURNS if isinstance(part, Xform) else (holder, name) == ("extras", _ZOOM)
            # The curves of a variation that was taken off its xform drive nothing.
            owner = (parameter_of(_REPEAT.sub("", name), flame.program) or name.split("_amountCurve"))[0]
            if not (
                curve
                and (special or find(owner, flame.program) or _target(part, holder, name, flame.program))
            ):
                yield name


def awake(element: Element) -> Element:
    """Reading drops a variation of amount 0, so one with a curve gets an amount until `posed` sets it."""
    curved = (
        name.removesuffix("_amountCurve") for name, on in envelopes(tuple(element.items())).items() if on
    )
    asleep = {name: "1" for name in curved if re.fullmatch(r"-?0\.?0*", element.get(name, ""))}
    copy = Element(element.tag, element.attrib | asleep)
    copy.text = element.text
    copy.extend(element)
    return copy


def _moved(flame: Flame, frame: float, zoom_from: float) -> Flame:
    """With the numbers of a frame. `zoom_from` is the zoom that the scale includes."""

    def move(part: Part) -> Part:
        for track in _tracks(part, flame.program):
            part = with_number(part, track.route, track.wanted(part, frame))
        return part

    moved, curves = _everywhere(flame, move), envelopes(flame.extras)
    if zoom := curves.get(_ZOOM):
        factor = zoom(frame) / (1 if curves.get("pixelsPerUnitCurve") else zoom_from)
        return moved.replace(scale=bounded(Flame, "scale", moved.scale * factor))
    return moved


def posed(flame: Flame, cam_zoom: float) -> Flame:
    """A flame that was just read, with the numbers that its curves have at its frame."""
    frame, curves = frame_of(flame), envelopes(flame.extras)
    flame = _moved(flame, frame, cam_zoom)
    if zoom := curves.get(_ZOOM):
        if zoom(frame) > 0 and not math.isclose(zoom(frame), 1):
            flame = _with_texts(flame, "extras", zoom.changed(1 / zoom(frame)))
    elif curves.get("pixelsPerUnitCurve"):
        flame = flame.replace(scale=flame.scale * cam_zoom)
    return rekeyed(flame)


def rekeyed(flame: Flame) -> Flame:
    """With each curve moved so that it passes through the flame's own number, as a file needs."""
    frame = frame_of(flame)

    def rekey(part: Part) -> Part:
        for track in _tracks(part, flame.program):
            actual, now = track.actual(part), track.curve(frame)
            if not math.isclose(actual, track.wanted(part, frame), abs_tol=1e-12):
                actual = 1 - 2 * actual if track.route == ("color_speed",) else actual
                scaled = track.route == ("scale",) and now > 0
                texts = track.curve.changed(actual / now) if scaled else track.curve.changed(1, actual - now)
                part = _with_texts(part, track.holder, texts)
        return part

    return _everywhere(flame, rekey)


def at_frame(flame: Flame, frame: float) -> Flame:
    """The flame as it would be read if that were its `frame`."""
    return posed(_with_texts(rekeyed(flame), "extras", {"frame": repr(float(frame)).removesuffix(".0")}), 1)


def _turned(flame: Flame, frame: float) -> Flame:
    def turn(part: Part) -> Part:
        for _, name, curve in _curves(part):
            if curve and name in _TURNS and isinstance(part, Xform):
                at, what = _TURNS[name]
                factor = cmath.rect(1, -math.radians(curve(frame))) if what == "Rotate" else curve(frame)
                part = with_number(part, at, spun(get_in(part, at), factor))
        return part

    return _everywhere(flame, turn)


def frozen(flame: Flame, offset: float = 0) -> Flame:
    """What is drawn so many frames after its own, as a flame without curves.

    JWildfire's finished pictures evaluate the curves for the frame, and then again for each moment in it.
    So they turn and scale an xform twice, and so does this.
    """
    frame = frame_of(flame)
    flame = _turned(_moved(_turned(rekeyed(flame), frame), frame + offset, 1), frame + offset)

    def strip(part: Part) -> Part:
        held: dict[str, Attributes] = {holder: getattr(part, holder) for holder, _, _ in _curves(part)}
        return part.replace(**{holder: without_curves(extras) for holder, extras in held.items()})

    return _everywhere(flame, strip)
