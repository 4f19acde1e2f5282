"""A flame, as an immutable value. Names and defaults are those of flam3's files."""

import cmath
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Custom, Group, Only, Params, Slider, Unit
from skiagraph.flame.palette import Palette

Affine = tuple[float, float, float, float, float, float]
"""xx, xy, yx, yy, ox, oy: (X, Y) goes to (xx X + yx Y + ox, xy X + yy Y + oy)."""
IDENTITY: Affine = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)
UNTILTED = (IDENTITY, IDENTITY, IDENTITY, IDENTITY)

Attributes = tuple[tuple[str, str], ...]
"""Names and texts from a file that mean nothing to us, kept for saving."""

Curve = tuple[tuple[float, float], ...]
"""The points, as (level before, level after) from 0 to 1, that a spline runs through. None is no change."""

Program = Literal["flam3", "apophysis", "fractorium", "jwildfire"]

FilterShape = Literal[
    "gaussian", "hermite", "box", "triangle", "bell", "bspline", "mitchell",
    "blackman", "catrom", "hanning", "hamming", "lanczos3", "lanczos2", "quadratic",
]  # fmt: skip

MAX_LAYERS = 64
MAX_FINALS = 32  # in a layer; they are compiled as one function, which takes ever longer

_Share = Annotated[float, Field(ge=0, le=1)]
_Pixels = Annotated[int, Field(ge=1, le=1_000_000)]
_TONE, _CAMERA, _FILTERS, _ANIMATION = map(Group, ("Tone", "Camera", "Filters", "Animation"))
_SPACE = Group("3D camera")
_JWILDFIRE = Only(lambda flame: flame.program == "jwildfire", "a flame from JWildfire")
_BLURRED = Only(lambda flame: flame.program == "jwildfire" and flame.depth_of_field != 0, "JWildfire's blur")
_FOCUSED = Only(lambda flame: _BLURRED.test(flame) and flame.point_focus, "JWildfire's point of focus")


class Pack(Params):
    """What a file holds besides the flames that could be read."""

    gaps: tuple[str, ...]
    """Its text before, between and after them."""
    path: Path
    encoding: str


class OriginalXml(Params):
    """The XML that a flame was read from, so that what is not edited is saved as it came.

    It is no part of the value: all sources are equal.
    """

    text: Annotated[str, Field(repr=False)] = ""
    pack: Annotated[Pack | None, Field(exclude=True, repr=False)] = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OriginalXml)

    def __hash__(self) -> int:
        return 0


class Variation(Params):
    """A non-linear map of the plane, by name, and its weight in an xform. An unknown one is not drawn."""

    name: str
    """With its `pre_` or `post_` prefix, if any."""
    weight: float = 1.0
    parameters: tuple[tuple[str, float], ...] = ()
    """By short name: `("power", 3)` for `julian_power`. Those left out have their defaults."""
    priority: int | None = None
    """JWildfire's way of running it before the sum (-1), in it (0) or after it (1), whatever its name."""

    def with_parameter(self, name: str, value: float) -> Self:
        return self.replace(parameters=tuple({**dict(self.parameters), name: value}.items()))


class Motion(Params):
    """A periodic change of an xform's numbers during a loop."""

    frequency: float = 1.0
    function: Literal["sin", "triangle", "hill"] = "sin"
    amplitudes: tuple[tuple[str, tuple[float, ...]], ...] = ()
    """By the xform's attribute name in the file."""


class Xform(Params):
    """One of a flame's maps: `coefs`, then the sum of the variations, then `post`.

    Both are affine maps (xx, xy, yx, yy, ox, oy), which send (X, Y) to (xx X + yx Y + ox, xy X + yy Y + oy).
    """

    weight: Annotated[float, Field(ge=0), Slider(0, 2)] = 0.0
    """How often it is chosen, relative to the others. A final xform's is ignored."""
    color: Annotated[float, Slider(0, 1), Field(title="Colour")] = 0.0
    """The place in the palette towards which it moves a point's colour."""
    color_speed: Annotated[float, Slider(0, 1), Field(title="Colour speed")] = 0.5
    """The share of the way to that place that one step takes."""
    opacity: Annotated[float, Field(ge=0), Slider(0, 1)] = 1.0
    """How visible its points are. For a final xform, the share of points that it is applied to."""
    animate: bool = True
    """Whether it turns during a loop."""
    coefs: Annotated[Affine, Custom()] = IDENTITY
    post: Annotated[Affine, Custom()] = IDENTITY
    tilts: Annotated[tuple[Affine, Affine, Affine, Affine], Custom()] = UNTILTED
    """JWildfire's maps of (y, z) and of (x, z) that go with `coefs`, then the two that go with `post`."""
    var_color: Annotated[float, Custom()] = 1.0
    """How much say a direct-colour variation has in the colour, from 0 to 1."""
    variations: Annotated[tuple[Variation, ...], Custom()] = ()
    """`pre_` and `post_` forms run in this order."""
    chaos: Annotated[tuple[Annotated[float, Field(ge=0)], ...], Custom()] = ()
    """Xaos: factors for the weights of the xforms that may follow this one. Missing ones are 1."""
    motion: Annotated[tuple[Motion, ...], Custom()] = ()
    extras: Annotated[Attributes, Custom()] = ()


_Finals = Annotated[tuple[Xform, ...], Field(max_length=MAX_FINALS - 1)]


class Layer(Params):
    """Further xforms and colours, drawn into a flame's picture. The fields are as in `Flame`."""

    xforms: tuple[Xform, ...] = ()
    final: Xform | None = None
    further_finals: _Finals = ()
    idle_final: Xform | None = None
    palette: Palette = Palette(rgba=(1.0,) * 1024)
    palette_mode: Literal["step", "linear"] = "step"
    layer_weight: Annotated[float, Field(ge=0)] = 1.0
    layer_extras: Attributes = ()


class Flame(Params):
    """A fractal flame: its xforms and colours, the camera, and how hits become a picture.

    It is immutable: `replace` gives an edited copy. Names and meanings are flam3's, as in Draves and Reckase,
    "The Fractal Flame Algorithm". Positions are in units of the flame's plane, and `scale` makes them pixels.
    """

    name: Annotated[str, Custom()] = ""
    program: Annotated[Program, Field(title="Drawn as in"), _FILTERS] = "flam3"
    """Whose rules apply where the programs differ: for variations, colours, opacity and tone."""
    xforms: Annotated[tuple[Xform, ...], Custom()] = ()
    """Those that a symmetry adds are listed like any other."""
    final: Annotated[Xform | None, Custom()] = None
    """Applied to each point that is plotted, but not to the orbit."""
    further_finals: Annotated[_Finals, Custom()] = ()
    """Applied after it, in turn. They count only while there is a `final`."""
    idle_final: Annotated[Xform | None, Custom()] = None
    """A final xform that is switched off, kept so that it can be switched on again."""
    palette: Annotated[Palette, Custom()] = Palette(rgba=(1.0,) * 1024)
    palette_mode: Annotated[Literal["step", "linear"], _FILTERS] = "step"
    """Whether colours between two palette entries are mixed."""
    layers: Annotated[tuple[Layer, ...], Field(max_length=MAX_LAYERS - 1), Custom()] = ()
    """JWildfire's further layers. They share the iterations equally with the flame's own xforms."""
    layer_extras: Annotated[Attributes, Custom()] = ()

    brightness: Annotated[float, Field(ge=0), Slider(0.1, 100, log=True), _TONE] = 4.0
    """Scales the logarithm of the density."""
    gamma: Annotated[float, Field(gt=0), Slider(1, 8), _TONE] = 4.0
    """Higher values bring out faint parts."""
    gamma_threshold: Annotated[float, Field(ge=0), Slider(0, 0.2), _TONE] = 0.01
    """The density below which gamma gives way to a straight line, so that stray points stay dim."""
    vibrancy: Annotated[float, Slider(0, 1), _TONE] = 1.0
    """At 1 gamma keeps colours saturated; at 0 it acts on each channel alone."""
    highlight_power: Annotated[float, Slider(-1, 4), _TONE] = -1.0
    """From 0 up, colours that are too bright keep their hue and fade to white; at -1 they clip."""
    background: Annotated[tuple[_Share, _Share, _Share], _TONE] = (0.0, 0.0, 0.0)
    """Red, green and blue, from 0 to 1."""
    curves: Annotated[tuple[Curve, Curve, Curve, Curve], Custom()] = ((), (), (), ())
    """Fractorium's tone curves: one for all channels, and then those for red, green and blue."""
    contrast: Annotated[float, Field(gt=0), Slider(0.1, 10, log=True), _TONE, _JWILDFIRE] = 1.0
    """Higher values brighten the dense parts and leave the faint ones."""
    white_level: Annotated[float, Field(gt=0), Slider(20, 500), _TONE, _JWILDFIRE] = 220.0
    """Lower values brighten the colours until they fade to white."""
    low_density_brightness: Annotated[float, Slider(-2, 2), _TONE, _JWILDFIRE] = 0.24
    """Added to cells with few hits."""
    balance: Annotated[tuple[float, float, float], _TONE, _JWILDFIRE] = (1.0, 1.0, 1.0)
    """Factors for red, green and blue."""
    layer_weight: Annotated[float, Field(ge=0), Slider(0, 2), _TONE, _JWILDFIRE] = 1.0
    """A factor for all three, in this layer."""
    saturation: Annotated[float, Slider(0, 2), _TONE, _JWILDFIRE] = 1.0
    """Less 1, it is added to each pixel's saturation."""
    fg_opacity: Annotated[float, Field(title="Fade"), Slider(0, 2), _TONE, _JWILDFIRE] = 1.0
    """Higher values let more of the background through."""

    size: Annotated[tuple[_Pixels, _Pixels], Unit("px"), _CAMERA] = (100, 100)
    """Width and height."""
    center: Annotated[tuple[float, float], Field(title="Centre"), _CAMERA] = (0.0, 0.0)
    """The point in the middle of the picture."""
    scale: Annotated[float, Field(gt=0), Slider(10, 10_000, log=True), Unit("px"), _CAMERA] = 50.0
    """Pixels for one unit, at this size."""
    zoom: Annotated[float, Field(ge=-30, le=30), Slider(-3, 3), _CAMERA] = 0.0
    """Each step doubles the scale and takes four times the iterations."""
    rotate: Annotated[float, Slider(-180, 180), Unit("°"), _CAMERA] = 0.0
    """Turns the picture clockwise."""

    pitch: Annotated[float, Slider(-180, 180), Unit("°"), _SPACE] = 0.0
    """Tilts the plane away. At 0 the camera looks straight down on it."""
    yaw: Annotated[float, Slider(-180, 180), Unit("°"), _SPACE] = 0.0
    """Turns the plane about its z axis, before it is tilted."""
    bank: Annotated[float, Slider(-180, 180), Unit("°"), _SPACE, _JWILDFIRE] = 0.0
    """Tilts the plane sideways."""
    perspective: Annotated[float, Slider(0, 1), _SPACE] = 0.0
    """One over the camera's distance. At 0, near and far parts are equally large."""
    depth_of_field: Annotated[float, Slider(0, 2), _SPACE] = 0.0
    """How much points are blurred for their distance from the focus."""
    focus_depth: Annotated[float, Slider(-2, 2), _SPACE] = 0.0
    """The z that is sharp. But for JWildfire's flames, it is also the z that the camera turns about."""
    blur_curve: Annotated[
        float,
        Field(ge=0),
        Slider(0, 50),
        _SPACE,
        Only(lambda flame: flame.program == "fractorium" and flame.depth_of_field != 0, "Fractorium's blur"),
    ] = 0.0
    """Above 0, the blur grows towards the picture's edges, and the more slowly the higher this is."""
    camera_shift: Annotated[tuple[float, float, float], _SPACE, _JWILDFIRE] = (0.0, 0.0, 0.0)
    """Moves the flame across, down and towards the camera."""
    blur_scale: Annotated[float, Slider(0, 4), _SPACE, _BLURRED] = 1.0
    """A factor for the blur."""
    blur_fade: Annotated[float, Slider(0, 1), _SPACE, _BLURRED] = 1.0
    """At 0 a point is blurred into a ring, and at 1 into a soft spot."""
    point_focus: Annotated[bool, _SPACE, _BLURRED] = False
    """Focus on a point, and not on a depth."""
    focus: Annotated[tuple[float, float, float], _SPACE, _FOCUSED] = (0.0, 0.0, 0.0)
    """That point, as the camera sees it."""
    focus_area: Annotated[float, Slider(0, 2), _SPACE, _FOCUSED] = 0.5
    """How far the sharp part reaches."""
    focus_exponent: Annotated[float, Slider(0.5, 4), _SPACE, _FOCUSED] = 2.0
    """The blur grows as this root of the squared distance."""
    preserve_z: Annotated[
        bool,
        Field(title="Preserve z"),
        _SPACE,
        Only(lambda flame: flame.program != "fractorium", "a flame that is not Fractorium's"),
    ] = False
    """Whether variations of the plane hand on the third coordinate."""

    quality: Annotated[float, Field(gt=0), Slider(1, 10_000, log=True), _FILTERS] = 1.0
    """Iterations for each pixel of a finished picture."""
    supersample: Annotated[int, Field(ge=1, le=16), Slider(1, 4), _FILTERS] = 1
    """Histogram cells along each side of a pixel."""
    filter: Annotated[float, Field(ge=0, le=25), Slider(0, 2), Unit("px"), _FILTERS] = 0.5
    """The radius of the filter that turns cells into pixels."""
    filter_shape: Annotated[FilterShape, _FILTERS] = "gaussian"
    """That filter's kernel."""
    antialias_amount: Annotated[_Share, _FILTERS, _JWILDFIRE] = 0.25
    """The share of hits that are scattered around their cell."""
    antialias_radius: Annotated[float, Field(ge=0, le=10), Slider(0, 2), _FILTERS, _JWILDFIRE] = 0.5
    """How far they are scattered."""
    estimator_radius: Annotated[float, Field(ge=0, le=100), Slider(0, 20), Unit("px"), _FILTERS] = 9.0
    """How far a lone hit is blurred. 0 turns density estimation off."""
    estimator_minimum: Annotated[float, Field(ge=0, le=100), Slider(0, 5), Unit("px"), _FILTERS] = 0.0
    """How far the densest cells are blurred."""
    estimator_curve: Annotated[float, Field(ge=0), Slider(0.1, 1), _FILTERS] = 0.4
    """How quickly the blur shrinks as hits gather."""

    time: Annotated[float, _ANIMATION] = 0.0
    """Its place among key frames."""
    interpolation: Annotated[Literal["linear", "smooth"], _ANIMATION] = "linear"
    """How numbers move between key frames."""
    interpolation_type: Annotated[Literal["log", "linear", "old", "older"], _ANIMATION] = "log"
    """Whether xforms turn (log) or slide (linear) between key frames."""
    palette_interpolation: Annotated[Literal["hsv_circular", "hsv", "rgb", "sweep"], _ANIMATION] = (
        "hsv_circular"
    )
    """How palettes mix between key frames."""
    temporal_samples: Annotated[int, Field(ge=1), _ANIMATION] = 1000
    """The number of moments in a frame's motion blur."""
    temporal_filter_width: Annotated[float, Field(ge=0), _ANIMATION] = 1.0
    """The frames that motion blur spans."""

    extras: Annotated[Attributes, Custom()] = ()
    children: Annotated[tuple[str, ...], Custom()] = ()
    """Child elements that mean nothing to us, such as `<edit>`, as XML."""
    source: Annotated[OriginalXml, Custom(), Field(repr=False)] = OriginalXml()

    @property
    def finals(self) -> tuple[Xform, ...]:
        """The final xforms that are applied, in order."""
        return (self.final, *self.further_finals) if self.final else ()

    @property
    def layer(self) -> Layer:
        """Its own xforms and colours."""
        return Layer.model_construct(**{name: getattr(self, name) for name in Layer.model_fields})

    @property
    def each_layer(self) -> list[Self]:
        """A flame for each layer alone, this one's own first."""
        layers = (self.layer, *self.layers)
        return [self.model_copy(update={**dict(layer), "layers": ()}) for layer in layers]

    @property
    def pixels_per_unit(self) -> float:
        return self.scale * 2**self.zoom

    @property
    def iterations(self) -> float:
        """Of a finished picture."""
        return self.quality * 4**self.zoom * self.size[0] * self.size[1]

    @property
    def camera(self) -> Affine:
        """From the plane to pixels, measured from the top left corner with y pointing down."""
        turn = cmath.rect(self.pixels_per_unit, math.radians(self.rotate))
        offset = complex(*self.size) / 2 - self.middle * turn
        return (turn.real, turn.imag, -turn.imag, turn.real, offset.real, offset.imag)

    @property
    def is_tilted(self) -> bool:
        """Whether the 3D camera has an effect."""
        own = (self.bank, *self.camera_shift) if self.program == "jwildfire" else ()
        return any((self.pitch, self.yaw, self.perspective, self.depth_of_field, *own))

    @property
    def _centre_turn(self) -> complex:
        """With its 3D camera, JWildfire measures `center` along the picture's edges."""
        return (
            cmath.rect(1, math.radians(self.rotate)) if self.program == "jwildfire" and self.is_tilted else 1
        )

    @property
    def middle(self) -> complex:
        """The point that is in the middle of the picture, after the 3D camera."""
        return complex(*self.center) / self._centre_turn

    def centred_on(self, middle: complex) -> Self:
        center = middle * self._centre_turn
        return self.replace(center=(center.real, center.imag))

    def resized(self, width: int, height: int) -> Self:
        """At another size, showing the same width of the plane."""
        return self.replace(size=(width, height), scale=self.scale * width / self.size[0])

    def fitted(self, width: int, height: int) -> Self:
        """At another size, showing at least what it shows now. The window draws this."""
        ratio = min(width / self.size[0], height / self.size[1])
        return self.replace(size=(width, height), scale=self.scale * ratio)


def as_flames(given: Flame | Iterable[Flame], caller: str) -> list[Flame]:
    flames = [given] if isinstance(given, Flame) else list(given) if isinstance(given, Iterable) else []
    if not flames or not all(isinstance(flame, Flame) for flame in flames):
        raise ParameterError(f"{caller} needs a flame, or a sequence of flames, as its first argument.")
    return flames
