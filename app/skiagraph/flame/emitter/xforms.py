"""What one xform does to an orbit, traced."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from skiagraph.flame.emitter import functions
from skiagraph.flame.emitter.functions import Complex
from skiagraph.flame.emitter.graph import Graph, apply
from skiagraph.flame.emitter.tracer import COEFFICIENTS, trace
from skiagraph.flame.emitter.values import Test, number
from skiagraph.flame.model import UNTILTED, Program, Xform
from skiagraph.flame.variations import Kind, placed
from skiagraph.flame.variations.fractorium import SCALES_DEPTH

CUBE = 16
"""Levels of red, green and blue in the cube of colours that follows the palette, if variations paint."""


class Dialect(NamedTuple):
    """What besides its variations decides an xform's code."""

    program: Program
    preserve_z: bool = False
    carried: tuple[str, ...] = ()
    """Which of "depth" and "paint" an orbit takes from one xform to the next."""


class Use(NamedTuple):
    """A variation, as far as the code depends on it."""

    kind: Kind
    modes: tuple[tuple[str, int], ...]


class Outline(NamedTuple):
    """An xform, as far as the code depends on it."""

    uses: tuple[Use, ...]
    tilted: bool


class Orbit(NamedTuple):
    z: Complex
    colour: Any
    depth: Any
    hidden: Any
    tint: Any
    """1 more than its place in the cube, or 0 for the palette's colour."""


def outline(xform: Xform, program: Program) -> tuple[Outline, dict[Any, Any]]:
    """With the numbers that `through` asks for."""
    known = [(kind, used) for used in xform.variations if (kind := placed(used.name, used.priority, program))]
    if all(kind.number is not None for kind, _ in known):  # these just add up, so one order serves all
        known.sort(key=lambda pair: pair[0].name if pair[0].stage == "sum" else "")
    speed = xform.color_speed
    say = 1 if speed and program == "jwildfire" else xform.var_color
    numbers: dict[Any, Any] = {
        "coefs": xform.coefs,
        "post": xform.post,
        "colour": (1 - speed, speed * xform.color, say),
    }
    numbers |= {("tilt", plane): tilt for plane, tilt in enumerate(xform.tilts)}
    uses = []
    for place, (kind, used) in enumerate(known):
        own = {**kind.defaults, **dict(used.parameters)}
        numbers[place] = {"": used.weight, **own}
        uses.append(Use(kind, tuple((name, round(own[name])) for name in kind.modes)))
    return Outline(tuple(uses), xform.tilts != UNTILTED), numbers


def _affine(matrix: list[Any], point: Complex) -> Complex:
    xx, xy, yx, yy, ox, oy = matrix
    return Complex(xx * point.real + (yx * point.imag + ox), xy * point.real + (yy * point.imag + oy))


def _careful_affine(matrix: list[Any], point: Complex) -> Complex:
    """Rounded to odd: a result that is not exact gets a last bit of 1.

    A gasket's points come closer to its edges than float32 can tell. Rounded to nearest they would land on
    the edge itself, and where that is also a cell's edge, show as a haze on the wrong side of it.
    """
    near = _affine(matrix, point)
    rest = _affine([*matrix[:4], matrix[4] - near.real, matrix[5] - near.imag], point)
    pairs = (near.real, rest.real), (near.imag, rest.imag)
    return Complex(*(apply("to_odd", value, value * error) for value, error in pairs))


def _in_space(xy: list[Any], yz: list[Any], xz: list[Any], orbit: Orbit) -> Orbit:
    """The three planes' maps act in turn, and their offsets are added last."""
    flat = _affine([*xy[:4], 0.0, 0.0], orbit.z)
    side = _affine([*yz[:4], 0.0, 0.0], Complex(flat.imag, orbit.depth))
    front = _affine([*xz[:4], xy[4] + xz[4], yz[5] + xz[5]], Complex(flat.real, side.imag))
    return orbit._replace(z=Complex(front.real, side.real + (xy[5] + yz[4])), depth=front.imag)


def _handed_on(kind: Kind, dialect: Dialect, weight: Any, depth: Any) -> Any:
    """What a variation of the plane contributes in depth."""
    if dialect.program == "jwildfire":
        scales = dialect.preserve_z and not kind.name.startswith(("pre_", "post_"))
    else:
        hands_on = kind.hands_on or kind.name.removeprefix(f"{kind.stage}_") in SCALES_DEPTH
        scales = hands_on and (dialect.program == "fractorium" or dialect.preserve_z)
    return weight * depth if scales else 0.0 if kind.stage == "sum" or kind.adds else depth


def _tint(graph: Graph, rgb: Any) -> Any:
    """Dithered, so that it is right on average."""
    place, dither = 0.0, graph.random()
    for level in map(number, rgb):
        clipped = functions.if_less(0.0, level, functions.if_less(level, 1.0, level, 1.0), 0.0)
        place = place * CUBE + functions.floor(clipped * (CUBE - 1) + dither * 0.999)
    return place + 1


def _varied(
    graph: Graph,
    use: Use,
    dialect: Dialect,
    start: Orbit,
    source: Orbit,
    orbit: Orbit,
    coefs: list[Any],
    own: Callable[..., Any],
) -> Orbit:
    """`orbit` is what the variations so far have made, `source` what this one gets, and `start` the sum's."""
    kind, modes, weight = use.kind, dict(use.modes), own("")
    total, below = (orbit.z, orbit.depth) if kind.stage == "sum" or kind.adds else (Complex(), 0.0)
    given = {"z": source.z, "depth": source.depth, "colour": orbit.colour, "w": weight}
    given |= {"total": total, "total_depth": below, "program": dialect.program, "stage": kind.stage}
    given |= {"start": start.z, "start_depth": start.depth}
    given |= dict(zip(COEFFICIENTS, coefs, strict=True))
    result = trace(graph, kind.function, given, lambda name: modes[name] if name in modes else own(name))
    height = _handed_on(kind, dialect, weight, source.depth) if result.depth is None else result.depth
    moved = Orbit(
        functions.add(total, result.z),
        orbit.colour if result.colour is None else result.colour,
        0.0 if kind.name == "flatten" else below + height,
        orbit.hidden if result.hidden is None else result.hidden,
        orbit.tint if result.rgb is None else _tint(graph, result.rgb),
    )
    # A variation of weight 0 stays in the code, so that dragging through 0 compiles nothing.
    return chosen(Test.of(weight), moved, orbit)


def chosen(test: Test, yes: Orbit, no: Orbit) -> Orbit:
    """A number that is the same either way stays a plain one."""
    return Orbit._make(
        (a if isinstance(a, float) and a == b else test.choose(a, b) for a, b in zip(yes, no, strict=True))
    )


def through(graph: Graph, xform: Outline, dialect: Dialect, orbit: Orbit, given: Callable[..., Any]) -> Orbit:
    """`given(group, item)` is one of the numbers of `outline`."""

    def matrix(group: Any) -> list[Any]:
        return [given(group, i) for i in range(6)]

    coefs, kinds, earlier_tint = matrix("coefs"), [use.kind for use in xform.uses], orbit.tint
    plain = orbit.colour * given("colour", 0) + given("colour", 1)
    orbit = orbit._replace(colour=plain, tint=0.0)
    if xform.tilted:
        orbit = _in_space(coefs, matrix(("tilt", 0)), matrix(("tilt", 1)), orbit)
    else:
        orbit = orbit._replace(z=_careful_affine(coefs, orbit.z))
    only_pre = (
        dialect.program != "jwildfire"
        and all(kind.stage != "sum" for kind in kinds)
        and any(kind.stage == "pre" and kind.number is None for kind in kinds)
    )
    for stage in ("pre", "sum", "post"):
        if stage != "post":
            start = orbit
        if stage == "sum" and not only_pre:
            orbit = orbit._replace(z=Complex(), depth=0.0)
        # `flatten` acts on what the others have added up to.
        for place, use in sorted(
            enumerate(xform.uses), key=lambda pair: pair[1].kind.name.endswith("flatten")
        ):
            if use.kind.stage != stage:
                continue
            inputs = {"pre": (orbit, orbit), "sum": (start, start), "post": (start, orbit)}[stage]
            if stage == "sum" and use.kind.name.startswith("post_"):  # moved here, it acts on the sum so far
                use, inputs = use._replace(kind=replace(use.kind, stage="post")), (orbit, orbit)
            orbit = _varied(graph, use, dialect, *inputs, orbit, coefs, partial(given, place))
    if xform.tilted:
        orbit = _in_space(matrix("post"), matrix(("tilt", 2)), matrix(("tilt", 3)), orbit)
    else:
        orbit = orbit._replace(z=_affine(matrix("post"), orbit.z))
    say, colour = given("colour", 2), orbit.colour
    if colour is not plain:
        colour = plain + say * (colour - plain)
        colour = functions.if_equal(colour, colour, colour, 0.0)
    kept = orbit._replace(colour=colour, tint=earlier_tint)
    return chosen(Test.of(say), orbit._replace(colour=colour), kept)
