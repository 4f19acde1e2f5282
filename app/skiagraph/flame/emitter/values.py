"""What a traced function can hold besides real and complex numbers: truths, words, tables and points."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from skiagraph.flame.emitter.functions import Complex, as_complex, if_at_most, if_equal, if_less, subtract
from skiagraph.flame.emitter.graph import Graph, Real, Step, apply

Function = TypeVar("Function", bound=Callable[..., Any])


class Point(NamedTuple):
    """A variation's result, where that is more than a place in the plane. What is None is left as usual."""

    z: complex
    depth: float | None = None
    """The third coordinate, with the weight applied."""
    colour: float | None = None
    """The point's new place in the palette, from 0 to 1."""
    rgb: tuple[float, float, float] | None = None
    """A colour for this hit, in place of the palette's. Each part runs from 0 to 1."""
    hidden: float | None = None
    """Whether the point is not plotted. It stays so until a variation says otherwise."""


def prepared(function: Function) -> Function:
    """Mark a function of parameters alone that returns a sequence of numbers, for a variation to index.

    It is run as it is, in float64 and once for each setting, so it can use all of Python.
    """
    vars(function)["prepared"] = True
    return function


COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: if_less,
    ast.LtE: if_at_most,
    ast.Eq: if_equal,
    ast.Gt: lambda a, b, yes, no: if_less(b, a, yes, no),
    ast.GtE: lambda a, b, yes, no: if_at_most(b, a, yes, no),
    ast.NotEq: lambda a, b, yes, no: if_equal(a, b, no, yes),
}


@dataclass(frozen=True)
class Test:
    """A truth value, as the means of picking one of two real numbers."""

    pick: Callable[[Any, Any], Any]

    @staticmethod
    def of(value: Any) -> "Test":
        if isinstance(value, Complex):
            return Test.of(value.real).either(Test.of(value.imag))
        return value if isinstance(value, Test) else Test.comparing(ast.NotEq, value, 0.0)

    @staticmethod
    def comparing(how: type, a: Any, b: Any) -> "Test":
        if how in (ast.In, ast.NotIn):
            found = reduce(Test.either, (Test.comparing(ast.Eq, a, item) for item in b))
            return found if how is ast.In else found.opposite()
        if isinstance(a, str):
            a, b = a == b, True
        if how in (ast.Eq, ast.NotEq) and (isinstance(a, Complex) or isinstance(b, Complex)):
            differ = Test.of(subtract(number(a), number(b)))
            return differ if how is ast.NotEq else differ.opposite()
        return Test(lambda yes, no: COMPARISONS[how](number(a), number(b), yes, no))

    def both(self, other: "Test") -> "Test":
        return Test(lambda yes, no: self.pick(other.pick(yes, no), no))

    def either(self, other: "Test") -> "Test":
        return Test(lambda yes, no: self.pick(yes, other.pick(yes, no)))

    def opposite(self) -> "Test":
        return Test(lambda yes, no: self.pick(no, yes))

    @property
    def known(self) -> bool | None:
        """None if it depends on the point or on a parameter."""
        return None if isinstance(value := number(self), Real) else bool(value)

    def choose(self, yes: Any, no: Any) -> Any:
        if yes is no:
            return yes
        if isinstance(yes, dict):  # of variables, of which one side may lack some
            return {
                name: self.choose(yes.get(name, value), no.get(name, value))
                for name, value in (yes | no).items()
            }
        if yes is None or no is None or isinstance(yes, Point) != isinstance(no, Point):
            raise TypeError("both ways of an `if` must give the same parts")
        if isinstance(yes, Word) or isinstance(no, Word):
            raise TypeError("an `if` cannot choose between int32 values")
        if isinstance(yes, tuple):
            return like(yes, [self.choose(a, b) for a, b in zip(yes, no, strict=True)])
        if isinstance(yes, Complex) or isinstance(no, Complex):
            a, b = as_complex(number(yes)), as_complex(number(no))
            return Complex(self.choose(a.real, b.real), self.choose(a.imag, b.imag))
        return self.pick(number(yes), number(no))


def like(model: tuple[Any, ...], items: list[Any]) -> Any:
    """A tuple of the model's type, which may be a named one."""
    return getattr(model, "_make", tuple)(items)


@dataclass(frozen=True)
class Word:
    """A 32-bit whole number that wraps around, as `numpy.int32` does. Hashes are made of them."""

    bits: Real

    @staticmethod
    def of(graph: Graph, value: Any) -> "Word":
        if isinstance(value, Word):
            return value
        if isinstance(value := number(value), Real):
            return Word(graph.add(Step("to_word", (value.index,))))
        return Word(graph.leaf("word", (int(value) + 2**31) % 2**32 - 2**31))


def number(value: Any) -> Any:
    if isinstance(value, Word):
        return apply("from_word", value.bits)
    return value.pick(1.0, 0.0) if isinstance(value, Test) else value


@dataclass(frozen=True)
class Table:
    """Numbers that the host makes, and the code looks up. An index beyond an end gives the end."""

    values: Real

    @staticmethod
    def of(graph: Graph, make: Callable[..., Any], *arguments: Any) -> "Table":
        return Table(graph.add(Step("table", tuple(graph.index(number(a)) for a in arguments), make)))

    @property
    def length(self) -> Any:
        return apply("length", self.values)

    def __getitem__(self, place: Any) -> Any:
        last = self.length - 1
        return apply("lookup", self.values, if_less(0.0, place, if_less(place, last, place, last), 0.0))


@dataclass(frozen=True)
class _Constant:
    values: tuple[float, ...]

    def __call__(self) -> tuple[float, ...]:
        return self.values


def length(sequence: Any) -> Any:
    return sequence.length if isinstance(sequence, Table) else len(sequence)


def item(graph: Graph, sequence: Any, place: Any) -> Any:
    """`sequence[place]`, or the end that it is beyond: the same whether or not a loop is written out."""
    if isinstance(sequence, Table):
        return sequence[place]
    if not isinstance(place, Real):
        found = sequence[int(min(max(place, 0), len(sequence) - 1))]
        return found.item() if isinstance(found, np.generic) else found
    if all(isinstance(each, int | float | np.integer | np.floating) for each in sequence):
        return Table.of(graph, _Constant(tuple(map(float, sequence))))[place]
    found = symbolic(sequence[0])
    for index, each in list(enumerate(sequence))[1:]:
        found = Test.comparing(ast.GtE, place, index).choose(symbolic(each), found)
    return found


def symbolic(value: Any) -> Any:
    return as_complex(value) if isinstance(value, complex) else value
