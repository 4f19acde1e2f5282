"""An xform, split into code that depends only on which variations it has, and numbers that the code reads.

Whatever does not depend on the point is worked out here on the host, in float64.
"""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from skiagraph.flame.emitter import functions
from skiagraph.flame.emitter.functions import Complex
from skiagraph.flame.emitter.graph import OPERATIONS, Graph, Step, apply
from skiagraph.flame.emitter.tracer import COEFFICIENTS, Test, trace
from skiagraph.flame.model import Variation, Xform
from skiagraph.flame.variations import Kind, find


@dataclass(frozen=True, eq=False)
class Shape:
    names: tuple[str, ...]
    code: dict[int, Step]
    """What is done to each point, in order. A "number" step's value is its place in `numbers`."""
    results: tuple[int, int]
    preparation: dict[int, Step]
    """What the host does first."""
    numbers: tuple[int, ...]
    """The steps of the preparation that the code reads."""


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


def _trace_xform(graph: Graph, kinds: list[Kind]) -> Complex:
    def number(*key: Any) -> Any:
        return graph.leaf("number", key)

    coefs = [number("coefs", i) for i in range(6)]
    point = _careful_affine(coefs, Complex(graph.leaf("x"), graph.leaf("y")))
    stages = {kind.stage for kind in kinds}
    only_pre = "sum" not in stages and any(kind.stage == "pre" and kind.number is None for kind in kinds)
    for stage in ("pre", "sum", "post"):
        start = point
        if stage == "sum" and not only_pre:
            point = Complex()
        for place, kind in enumerate(kinds):
            if kind.stage == stage:
                weight = number(place, None)
                given = {"w": weight, **dict(zip(COEFFICIENTS, coefs, strict=True))}
                source = start if stage == "sum" else point
                result = trace(graph, kind.function, source, given, partial(number, place))
                if stage == "sum" or kind.adds:
                    result = functions.add(point, result)
                # A variation of weight 0 stays in the code, so that dragging through 0 compiles nothing.
                point = Test.of(weight).choose(result, point)
    return _affine([number("post", i) for i in range(6)], point)


@lru_cache(maxsize=4096)
def _shape(names: tuple[str, ...]) -> Shape:
    graph = Graph()
    point = _trace_xform(graph, [kind for kind in map(find, names) if kind])
    results = graph.index(point.real), graph.index(point.imag)
    steps = graph.needed(results, stop=lambda index: not graph.varies[index])
    numbers = [i for i in steps if not graph.varies[i] and graph.steps[i].operation != "literal"]
    code = {i: Step("number", (), numbers.index(i)) if i in numbers else graph.steps[i] for i in steps}
    return Shape(names, code, results, {i: graph.steps[i] for i in graph.needed(numbers)}, tuple(numbers))


def _drawn(xform: Xform) -> list[tuple[Kind, Variation]]:
    """The order of a sum does not matter, so one order serves all."""
    known = [(kind, used) for used in xform.variations if (kind := find(used.name))]
    return sorted(known, key=lambda pair: pair[0].name if pair[0].stage == "sum" else "")


@lru_cache(maxsize=4096)
def split(xform: Xform) -> tuple[Shape, np.ndarray]:
    """An xform's shape, and the numbers for its code."""
    drawn = _drawn(xform)
    shape = _shape(tuple(kind.name for kind, _ in drawn))
    given: dict[Any, Any] = {"coefs": xform.coefs, "post": xform.post}
    for place, (kind, used) in enumerate(drawn):
        given[place] = {None: used.weight, **kind.defaults, **dict(used.parameters)}
    values: dict[int, Any] = {}
    with np.errstate(all="ignore"):
        for index, (operation, operands, value) in shape.preparation.items():
            if operands:
                values[index] = OPERATIONS[operation](*[values[i] for i in operands])
            else:
                values[index] = np.float64(value if operation == "literal" else given[value[0]][value[1]])
        return shape, np.array([values[index] for index in shape.numbers], np.float32)
