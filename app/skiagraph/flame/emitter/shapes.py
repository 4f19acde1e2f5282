"""Xforms, split into code that depends only on which variations they have, and numbers that the code reads.

Whatever does not depend on the point is worked out here on the host, in float64.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.flame.emitter import functions
from skiagraph.flame.emitter.functions import Complex, if_equal, if_less, magnitude
from skiagraph.flame.emitter.graph import OPERATIONS, Graph, Real, Step, apply
from skiagraph.flame.emitter.tracer import trace
from skiagraph.flame.emitter.values import Test
from skiagraph.flame.emitter.xforms import Dialect, Orbit, Outline, chosen, outline, through
from skiagraph.flame.model import Xform

HEAD = 2  # numbers in a record before those of its shape
BAD = 1e10  # a point beyond this starts again
NOWHERE = 9e9  # where a point is put that is not to be plotted
_LEAST_SIZE, _LEAST_PART = 2.0**-56, 2.0**-100
_LONGEST_TABLE = 2**24  # an index is a float32
_DEEPEST = 1e18  # its square is a float32

Lens = tuple[Callable[..., Any], Mapping[str, float]]
"""A function like a variation's, which points pass on their way to the picture, and its parameters."""


@dataclass(frozen=True, eq=False)
class Shape:
    """Equal if made from the same, since two threads may each make one, and a cache may forget one."""

    origin: object = field(repr=False)
    key: str
    """To sort by."""
    code: dict[int, Step]
    """What is done to each point, in order. A "number" step's value is its place in the xform's record."""
    results: dict[str, int]
    """By their names in `INPUTS`."""
    preparation: dict[int, Step]
    """What the host does first."""
    numbers: tuple[int, ...]
    """The steps of the preparation that the code reads."""
    raises: bool
    """Whether a point may leave it with a depth."""
    hides: bool
    tints: bool
    reads_depth: bool
    """Whether the depth that a point comes with changes anything but its depth."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and self.key == other.key and self.origin == other.origin

    def __hash__(self) -> int:
        return hash(self.key)


class Split(NamedTuple):
    shape: Shape
    numbers: np.ndarray
    tables: dict[int, np.ndarray]
    """By the place among the numbers that is to hold how far after the record's start the table begins."""


def _kept_from_zero(point: Complex) -> Complex:
    """Lifted where float32 would soon underflow, and float64 would not.

    At 0 a point loses its direction, or a coordinate its sign, and an orbit that lives on them would stick.
    The lift keeps both, and leaves a square that float32 can hold.
    """
    size = magnitude(point.real) + magnitude(point.imag)
    lift = if_less(size, _LEAST_SIZE, apply("divide", _LEAST_SIZE, size + 2.0**-126), 1.0)
    parts = (lift * point.real, lift * point.imag)
    return Complex(*(if_less(magnitude(v), _LEAST_PART, 2.0**16 * v, v) for v in parts))


def _is_lost(graph: Graph) -> Test:
    return Test(partial(if_equal, graph.leaf("x") + graph.leaf("y"), 2 * NOWHERE))


def _astray(graph: Graph, point: Complex) -> Complex:
    """JWildfire lets an orbit stray however far, and looks for lost ones only at every 1,000th step.

    The steps that they waste dim the picture, which artists have made up for.
    """
    size, before = (magnitude(x) + magnitude(y) for x, y in [(point.real, point.imag), map(graph.leaf, "xy")])
    # From nearby, what overflows here would not in float64. That orbit starts again at once.
    lost = Complex(if_less(before, 710.0, math.nan, NOWHERE), NOWHERE)
    near = functions.multiply(point, if_less(size, NOWHERE, 1.0, apply("divide", NOWHERE, size)))
    moved = Test(partial(if_less, size, 1e37)).choose(near, lost)
    return _is_lost(graph).choose(
        Complex(if_less(graph.random(), 1 / 1000, math.nan, NOWHERE), NOWHERE), moved
    )


def _arriving(graph: Graph, dialect: Dialect) -> Orbit:
    depth, paint = (graph.leaf(name) if name in dialect.carried else 0.0 for name in ("depth", "paint"))
    z = Complex(graph.leaf("x"), graph.leaf("y"))
    return Orbit(
        z, graph.leaf("colour"), depth, if_less(paint, 0.0, 1.0, 0.0), if_less(paint, 0.0, 0.0, paint)
    )


def _number(graph: Graph, owner: int, *key: Any) -> Real:
    return graph.leaf("number", (owner, *key))


@lru_cache(maxsize=4096)
def _ordinary(xform: Outline, dialect: Dialect) -> Shape:
    graph = Graph()
    orbit = through(graph, xform, dialect, _arriving(graph, dialect), partial(_number, graph, 0))
    z, depth = _kept_from_zero(orbit.z), orbit.depth
    if dialect.program == "jwildfire":
        z = _astray(graph, z)
    results = {"x": z.real, "y": z.imag, "colour": orbit.colour}
    extras = {
        "depth": if_less(depth, _DEEPEST, if_less(-_DEEPEST, depth, depth, -_DEEPEST), _DEEPEST),
        "paint": Test.of(orbit.hidden).choose(-1.0, orbit.tint),
    }
    return _shape(graph, (xform, dialect), results | {name: extras[name] for name in dialect.carried}, orbit)


@lru_cache(maxsize=256)
def _final(xforms: tuple[Outline, ...], lenses: tuple[Callable[..., Any], ...], dialect: Dialect) -> Shape:
    graph = Graph()
    orbit = start = _arriving(graph, dialect)
    own = partial(_number, graph, len(xforms) + len(lenses), "own")
    for place, xform in enumerate(xforms):
        orbit = through(graph, xform, dialect, orbit, partial(_number, graph, place))
    if xforms and dialect.program != "jwildfire":
        orbit = chosen(Test(partial(if_less, graph.random(), own("chance"))), orbit, start)
    shown = Test.of(orbit.hidden).opposite()
    if dialect.program == "jwildfire":
        shown = shown.both(_is_lost(graph).opposite())
    for place, lens in enumerate(lenses, len(xforms)):
        seen = trace(graph, lens, orbit._asdict(), partial(_number, graph, place, "own"))
        orbit = orbit._replace(z=seen.z)
        shown = shown.both(Test.of(seen.hidden or 0.0).opposite())
    if dialect.program != "flam3":  # which plots a random point in place of a bad one
        shown = shown.both(Test(partial(if_less, magnitude(orbit.z.real) + magnitude(orbit.z.imag), BAD)))
    z, colour = shown.choose(orbit.z, Complex(NOWHERE, NOWHERE)), orbit.colour
    if isinstance(orbit.tint, Real):
        in_cube = orbit.tint * own("per_tint") + own("first_tint")
        colour = Test.of(orbit.tint).choose(in_cube, functions.FUNCTIONS[min](colour, own("last_colour")))
    return _shape(graph, (xforms, lenses, dialect), {"x": z.real, "y": z.imag, "colour": colour}, orbit)


def _shape(graph: Graph, key: object, values: dict[str, Any], orbit: Orbit) -> Shape:
    results = {name: graph.index(value) for name, value in values.items()}
    code = graph.code(results.values(), stop=lambda index: not graph.varies[index])
    numbers = tuple(i for i, step in code.items() if not graph.varies[i] and step.operation != "literal")
    code |= {index: Step("number", (), HEAD + place) for place, index in enumerate(numbers)}
    flat = graph.code(index for name, index in results.items() if name != "depth")
    raises, hides, tints = (isinstance(part, Real) or part != 0 for part in orbit[2:])
    reads_depth = any(step.operation == "depth" for step in flat.values())
    return Shape(
        key, repr(key), code, results, graph.code(numbers), numbers, raises, hides, tints, reads_depth
    )


@lru_cache(maxsize=256)
def _table(make: Callable[..., Any], *arguments: float) -> np.ndarray:
    try:
        table = np.array(make(*arguments), float).ravel()
        if len(table) > _LONGEST_TABLE:
            raise ValueError(f"a table can have {_LONGEST_TABLE:,} numbers")
    except Exception as error:  # it may be the user's, and do anything
        call = f"{getattr(make, '__name__', '')}({', '.join(f'{each:g}' for each in arguments)})"
        raise ParameterError(
            f"A variation's table {call} cannot be made: {str(error) or 'it is too large'}."
        ) from None
    return table if len(table) else np.zeros(1)


def _prepared(shape: Shape, given: Sequence[Mapping[Any, Any]]) -> Split:
    values: dict[int, Any] = {}
    with np.errstate(all="ignore"):
        for index, (operation, operands, value) in shape.preparation.items():
            arguments = [values[i] for i in operands]
            if operation == "table":
                values[index] = _table(value, *map(float, arguments))
            elif operands:
                values[index] = OPERATIONS[operation](*arguments)
            else:
                values[index] = np.float64(
                    value if operation == "literal" else given[value[0]][value[1]][value[2]]
                )
        found = [values[index] for index in shape.numbers]
        tables = {place: value for place, value in enumerate(found) if np.ndim(value)}
        return Split(shape, np.array([0 if np.ndim(value) else value for value in found], np.float32), tables)


@lru_cache(maxsize=4096)
def split(xform: Xform, dialect: Dialect) -> Split:
    """An ordinary xform."""
    own, numbers = outline(xform, dialect.program)
    return _prepared(_ordinary(own, dialect), [numbers])


def split_final(
    xforms: Sequence[Xform], lenses: Sequence[Lens], dialect: Dialect, cube: Mapping[str, float]
) -> Split:
    """All that happens between an orbit and the plane of the picture.

    A tint t becomes the colour t `per_tint` + `first_tint`, and then no other is above `last_colour`.
    """
    outlines = [outline(xform, dialect.program) for xform in xforms]
    shape = _final(tuple(own for own, _ in outlines), tuple(lens for lens, _ in lenses), dialect)
    own = [*(numbers for _, numbers in lenses), {"chance": xforms[0].opacity if xforms else 1, **cube}]
    return _prepared(shape, [*(numbers for _, numbers in outlines), *({"own": each} for each in own)])
