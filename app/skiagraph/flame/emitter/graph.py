"""Numbers that record what is done with them. Equal expressions become one step."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

INPUTS = ("x", "y", "colour", "depth", "paint")
"""What an orbit carries. The last two are left out where a flame has no use for them."""

MOST_TURNS = 2**14
"""That all the loops of an xform take together, for one point. It ends those that would never end."""

# The operations that the host may have to do. The last three are a ? b : c in one step.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negate": operator.neg,
    "abs": abs,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "trunc": np.trunc,
    "rint": np.rint,
    "sin": np.sin,
    "cos": np.cos,
    "exp2": np.exp2,
    "log2": np.log2,
    "atan2": np.arctan2,
    "length": lambda table: np.float64(len(table)),
    "lookup": lambda table, place: table[int(place)],
    "if_less": lambda a, b, then, otherwise: then if a < b else otherwise,
    "if_at_most": lambda a, b, then, otherwise: then if a <= b else otherwise,
    "if_equal": lambda a, b, then, otherwise: then if a == b else otherwise,
}
_VARYING = (*INPUTS, "random", "carried", "loop", "word", "to_word")


class Step(NamedTuple):
    """An operation on earlier steps, or a leaf: one of `INPUTS`, "literal", "word", "number" or "random".

    A "table" is what the host's function `value` makes of the operands.

    A "loop" has the operands `enter` and `again`, and then three for each value that it carries: a "carried"
    leaf, and that leaf's first and next values. It takes a turn if `enter` is not 0, and another while
    `again` is not. An "after" step, of a loop and one of its leaves, is that leaf's last value.
    """

    operation: str
    operands: tuple[int, ...] = ()
    value: Any = None
    """A literal's value, or which number is meant. For a random draw, a loop and what it carries: the loop
    that the step is in (0 for none), and a number of the step's own."""


class Graph:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.varies: list[bool] = []
        """Whether a step depends on the point or on chance, and not only on the flame's numbers."""
        self.loop = 0
        """The one that is being traced. An inner one has a higher number."""
        self.loops = 0
        self._known: dict[Step, int] = {}
        self._carries: dict[int, tuple[int, ...]] = {}  # for a "carried" leaf, its first and next values

    def add(self, step: Step) -> "Real":
        if step not in self._known:
            self._known[step] = len(self.steps)
            self.steps.append(step)
            self.varies.append(step.operation in _VARYING or any(self.varies[i] for i in step.operands))
            if step.operation == "loop":
                triples = range(2, len(step.operands), 3)
                self._carries |= {step.operands[i]: step.operands[i + 1 : i + 3] for i in triples}
        return Real(self, self._known[step])

    def leaf(self, operation: str, value: Any = None) -> "Real":
        return self.add(Step(operation, (), value))

    def random(self) -> "Real":
        return self.leaf("random", (self.loop, len(self.steps)))

    def carried(self) -> "Real":
        return self.leaf("carried", (self.loop, len(self.steps)))

    def index(self, value: "Scalar") -> int:
        return (value if isinstance(value, Real) else self.leaf("literal", float(value))).index

    def code(self, results: Iterable[int], stop: Callable[[int], bool] = lambda _: False) -> dict[int, Step]:
        """In order, the steps that the results depend on, without looking behind those where `stop` holds."""
        wanted, waiting = set(), list(results)
        while waiting:
            if (index := waiting.pop()) not in wanted:
                wanted.add(index)
                operation, operands, _ = self.steps[index]
                if not stop(index):
                    waiting += self._carries.get(index) or operands[: 2 if operation == "loop" else None]
        code = {index: self.steps[index] for index in sorted(wanted)}
        for index, step in code.items():
            if step.operation == "loop":
                kept = (
                    i for leaf in step.operands[2::3] if leaf in wanted for i in (leaf, *self._carries[leaf])
                )
                code[index] = step._replace(operands=(*step.operands[:2], *kept))
        return code


def bodies(code: Mapping[int, Step]) -> dict[int, list[int]]:
    """The steps of each loop, and under 0 those outside any. What no turn changes is done beforehand."""
    places: dict[int, int] = {}
    found: dict[int, list[int]] = {0: []}
    for index, (operation, operands, value) in code.items():
        if operation in ("random", "carried", "loop"):
            places[index] = value[0]
        else:
            places[index] = max(
                (places[i] for i in operands[: 1 if operation == "after" else None]), default=0
            )
        if operation != "carried":
            found.setdefault(places[index], []).append(index)
    return found


def apply(operation: str, *operands: "Scalar") -> Any:
    graph = next((operand.graph for operand in operands if isinstance(operand, Real)), None)
    if graph is None:
        with np.errstate(all="ignore"):
            return float(OPERATIONS[operation](*np.array(operands, float)))
    if operation.startswith("if_") and not any(isinstance(operand, Real) for operand in operands[:2]):
        return OPERATIONS[operation](*operands)
    indices = [graph.index(operand) for operand in operands]
    if operation.startswith("if_") and indices[2] == indices[3]:
        return operands[2]
    return graph.add(Step(operation, tuple(sorted(indices) if operation in ("add", "multiply") else indices)))


def _is(value: object, literal: float) -> bool:
    return not isinstance(value, Real) and value == literal


@dataclass(frozen=True, eq=False)
class Real:
    graph: Graph
    index: int

    @property
    def varies(self) -> bool:
        return self.graph.varies[self.index]

    def __add__(self, other: "Scalar") -> Any:
        return self if _is(other, 0) else apply("add", self, other)

    def __sub__(self, other: "Scalar") -> Any:
        return self if _is(other, 0) else apply("subtract", self, other)

    def __rsub__(self, other: float) -> Any:
        return -self if other == 0 else apply("subtract", other, self)

    def __mul__(self, other: "Scalar") -> Any:
        return 0.0 if _is(other, 0) else self if _is(other, 1) else apply("multiply", self, other)

    def __neg__(self) -> Any:
        return apply("negate", self)

    __radd__, __rmul__ = __add__, __mul__


Scalar = Real | float
