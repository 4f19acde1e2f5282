"""Runs a plain Python function on symbols. Both sides of a branch are run, and the test picks one."""

import ast
import builtins
import inspect
import random
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, reduce
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.flame.emitter import functions
from skiagraph.flame.emitter.functions import FUNCTIONS, Complex, as_complex
from skiagraph.flame.emitter.graph import Graph, Real, Step, apply
from skiagraph.flame.emitter.values import (
    COMPARISONS,
    Point,
    Table,
    Test,
    Word,
    item,
    length,
    like,
    number,
    symbolic,
)

COEFFICIENTS = ("xx", "xy", "yx", "yy", "ox", "oy")
_LONGEST_UNROLLED = 16
_GOING, _COUNTER = "(going)", "(counter)"  # variables of a loop that no function can name

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: functions.add,
    ast.Sub: functions.subtract,
    ast.Mult: functions.multiply,
    ast.Div: functions.divide,
    ast.FloorDiv: lambda a, b: functions.floor(apply("divide", a, b)),
    ast.Mod: functions.modulo,
    ast.Pow: functions.power,
}
_ON_WORDS: dict[type, str] = {
    ast.Add: "word_add",
    ast.Sub: "word_subtract",
    ast.Mult: "word_multiply",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shift_left",
    ast.RShift: "shift_right",
}
_ALWAYS = Test.of(1.0)
_SLIPS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)

Names = dict[str, Any]


@cache
def _body(function: Callable[..., Any]) -> list[ast.stmt]:
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    return definition.body


def _holds(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(part, kinds) for part in ast.walk(node))


def _leaves(node: ast.AST) -> bool:
    """Whether it may leave the statements that it stands among."""
    if isinstance(node, ast.For | ast.While | ast.expr):
        return False
    return isinstance(node, ast.Return | ast.Break | ast.Continue) or any(
        map(_leaves, ast.iter_child_nodes(node))
    )


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """With each real number in it changed."""
    if isinstance(value, Word):
        raise TypeError("a loop cannot carry an int32 from one turn to the next")
    if isinstance(value, tuple):
        return like(value, [part if part is None else _mapped(change, part) for part in value])
    return (
        Complex(change(value.real), change(value.imag))
        if isinstance(value, Complex)
        else change(number(value))
    )


def _reals(model: Any, value: Any) -> Iterator[Any]:
    """The real numbers in a value, taken to be of the model's form."""
    if isinstance(model, tuple):
        for pair in zip(model, value, strict=True):
            yield from _reals(*pair)
    elif isinstance(model, Complex):
        yield from (as_complex(number(value)).real, as_complex(number(value)).imag)
    elif model is not None:
        yield number(value)


def _and(a: Any, b: Any) -> Any:
    return Test.of(a).both(b) if isinstance(b, Test) else Test.of(a).choose(number(b), 0.0)


def _or(a: Any, b: Any) -> Any:
    are_truths = isinstance(a, Test) and isinstance(b, Test)
    return a.either(b) if are_truths else Test.of(a).choose(number(a), number(b))


class _Call:
    """One call of a Python function. Its `path` tells for which points the statements are meant."""

    def __init__(self, graph: Graph, function: Callable[..., Any], path: Test = _ALWAYS) -> None:
        self.graph, self.function, self.path = graph, function, path

    def refuse(self, node: ast.AST, cause: object = None) -> ParameterError:
        words = f"{self.function.__name__} cannot use `{ast.unparse(node).splitlines()[0]}`"
        return ParameterError(f"{words}: {cause}." if cause else f"{words}.")

    def where(self, test: Test) -> "_Call":
        return _Call(self.graph, self.function, self.path.both(test))

    def run(self, statements: list[ast.stmt], names: Names) -> Any:
        """The value returned, if any. A turn of a loop gives its variables."""
        for position, statement in enumerate(statements):
            match statement:
                case ast.Return(value) if value:
                    return self.value(value, names)
                case ast.Break() | ast.Continue():
                    return names | {_GOING: float(isinstance(statement, ast.Continue))}
                case ast.Assign(targets, value):
                    result = self.value(value, names)
                    for target in targets:
                        self.assign(target, result, names)
                case ast.AnnAssign(target, _, value) if value:
                    self.assign(target, self.value(value, names), names)
                case ast.AugAssign(target, operation, value):
                    self.assign(target, self.value(ast.BinOp(target, operation, value), names), names)
                case ast.If(test, yes, no):
                    condition, rest = Test.of(self.value(test, names)), statements[position + 1 :]
                    if (known := condition.known) is not None:
                        return self.run((yes if known else no) + rest, names)
                    then, otherwise, other = (
                        self.where(condition),
                        self.where(condition.opposite()),
                        dict(names),
                    )
                    if _leaves(statement):
                        return condition.choose(then.run(yes + rest, names), otherwise.run(no + rest, other))
                    then.run(yes, names)
                    otherwise.run(no, other)
                    names |= condition.choose(names, other)
                case ast.While(test, body, []) if not _holds(statement, ast.Return):
                    self.loop(lambda now, test=test: Test.of(self.value(test, now)), body, names)  # type: ignore[misc]
                case ast.For(target, source, body, []) if not _holds(statement, ast.Return):
                    self.count(target, source, body, names)
                case ast.Expr(ast.Constant()) | ast.Pass():
                    pass
                case _:
                    raise self.refuse(statement)
        return None

    def count(self, target: ast.expr, source: ast.expr, body: list[ast.stmt], names: Names) -> None:
        """A `for`. It is written out if it is over a tuple, or short and known."""
        leaves = any(map(_leaves, body))
        match source:
            case ast.Call(ast.Name("range"), limits):
                bounds = [number(self.value(limit, names)) for limit in limits]
                start, stop, stride = [0, *bounds, 1] if len(bounds) == 1 else [*bounds, 1][:3]
                known = not any(isinstance(bound, Real) for bound in bounds)
                items = range(*map(int, bounds)) if known else None
                if items is None or len(items) > _LONGEST_UNROLLED or leaves:
                    counter, outer = ast.Name(_COUNTER, ast.Store()), names.get(_COUNTER, 0)
                    names[_COUNTER] = start
                    advance = ast.AugAssign(counter, ast.Add(), ast.Constant(stride))
                    self.loop(
                        lambda now: Test.comparing(ast.Lt, 0.0, (stop - now[_COUNTER]) * stride),
                        [ast.Assign([target], counter), advance, *body],
                        names,
                    )
                    names[_COUNTER] = outer
                    return
            case _:
                items = self.value(source, names)
        if leaves or not isinstance(items, tuple | range):
            raise self.refuse(source)
        for each in items:
            self.assign(target, symbolic(each), names)
            self.run(body, names)

    def loop(self, test: Callable[[Names], Test], body: list[ast.stmt], names: Names) -> None:
        graph, outer, enter = self.graph, self.graph.loop, number(self.path.both(test(names)))
        nodes = (node for statement in body for node in ast.walk(statement))
        changed = sorted({n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)})
        graph.loop = graph.loops = own = graph.loops + 1
        first = {name: names[name] for name in changed if name in names}
        while True:
            carried = {name: _mapped(lambda _: graph.carried(), value) for name, value in first.items()}
            ends = _Call(graph, self.function).run([*body, ast.Continue()], names | carried)
            grown = [n for n in first if isinstance(ends[n], Complex) and not isinstance(first[n], Complex)]
            if not grown:
                break
            first |= {
                name: as_complex(number(first[name])) for name in grown
            }  # as in `total = 0`, `total += z`
        again = number(Test.of(ends[_GOING]).both(test(ends)))
        for name in (name for name in changed if name in ends and name not in first):
            if isinstance(ends[name], Word | Table | str):  # it lives for one turn
                continue
            first[name] = _mapped(lambda _: 0.0, ends[name])
            carried[name] = _mapped(lambda _: graph.carried(), ends[name])
        operands = [enter, again]
        for name, leaves in carried.items():
            for triple in zip(
                *(_reals(leaves, each) for each in (leaves, first[name], ends[name])), strict=True
            ):
                operands += triple
        graph.loop = outer
        loop = graph.add(Step("loop", tuple(map(graph.index, operands)), (outer, own)))
        names |= {
            name: _mapped(lambda leaf: apply("after", loop, leaf), each) for name, each in carried.items()
        }

    def assign(self, target: ast.expr, value: Any, names: Names) -> None:
        if isinstance(target, ast.Name):
            names[target.id] = value
        elif isinstance(target, ast.Tuple):
            parts = [value[i] for i in range(len(target.elts))] if isinstance(value, Table) else value
            for part, each in zip(target.elts, parts, strict=True):
                self.assign(part, symbolic(each), names)
        else:
            raise self.refuse(target)

    def value(self, node: ast.expr, names: Names) -> Any:
        try:
            return self.evaluate(node, names)
        except (ParameterError, RecursionError):
            raise
        except _SLIPS as error:
            raise self.refuse(node, error) from None

    def evaluate(self, node: ast.expr, names: Names) -> Any:
        def of(part: ast.expr) -> Any:
            return self.value(part, names)

        match node:
            case ast.Constant(literal):
                return symbolic(literal)
            case ast.Name(name):
                for scope in (names, self.function.__globals__, vars(builtins)):
                    if name in scope:
                        return symbolic(scope[name])
            case ast.Attribute(owner, name):
                return symbolic(getattr(of(owner), name))
            case ast.Tuple(items):
                return tuple(map(of, items))
            case ast.Subscript(sequence, ast.UnaryOp(ast.USub(), ast.Constant(int(back)))) if back:
                return symbolic(item(self.graph, whole := of(sequence), length(whole) - back))
            case ast.Subscript(sequence, place):
                return symbolic(item(self.graph, of(sequence), number(of(place))))
            case ast.BinOp(left, operation, right) if type(operation) in _ARITHMETIC | _ON_WORDS:
                return self.calculate(type(operation), of(left), of(right))
            case ast.UnaryOp(ast.USub(), operand):
                return functions.negate(number(of(operand)))
            case ast.UnaryOp(ast.UAdd(), operand):
                return of(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return Test.of(of(operand)).opposite()
            case ast.BoolOp(operation, parts):
                return reduce(_and if isinstance(operation, ast.And) else _or, map(of, parts))
            case ast.Compare(first, hows, others) if {*map(type, hows)} <= {*COMPARISONS, ast.In, ast.NotIn}:
                values = [of(part) for part in (first, *others)]
                return reduce(Test.both, map(Test.comparing, map(type, hows), values, values[1:]))
            case ast.IfExp(condition, yes, no):
                test = Test.of(of(condition))
                if (known := test.known) is not None:
                    return of(yes if known else no)
                return test.choose(
                    self.where(test).value(yes, names), self.where(test.opposite()).value(no, names)
                )
            case ast.Call(callee, arguments, keywords):
                values = [
                    v for a in arguments for v in (of(a.value) if isinstance(a, ast.Starred) else [of(a)])
                ]
                return self.call(
                    node, of(callee), values, {str(word.arg): of(word.value) for word in keywords}
                )
        raise self.refuse(node)

    def calculate(self, operation: type, a: Any, b: Any) -> Any:
        wraps = isinstance(a, Word) or isinstance(b, Word)
        if operation in _ARITHMETIC and not (wraps and operation in _ON_WORDS):
            return _ARITHMETIC[operation](number(a), number(b))
        result = Word(apply(_ON_WORDS[operation], Word.of(self.graph, a).bits, Word.of(self.graph, b).bits))
        return result if wraps else number(result)

    def call(self, node: ast.expr, function: Any, values: list[Any], keywords: Names) -> Any:
        if function == random.random:
            return self.graph.random()
        if function is np.int32:
            return Word.of(self.graph, *values)
        if function is len:
            return length(*values)
        if isinstance(getattr(function, "__self__", None), Complex):
            return function()
        if isinstance(function, type) and issubclass(function, tuple):
            return function(*values, **keywords)
        if function in FUNCTIONS and not keywords:
            with suppress(ArithmeticError, ValueError):
                function(*[1] * len(values))  # Python checks their count; a wrong one would abort LLVM
            return FUNCTIONS[function](*map(number, values))
        if not inspect.isfunction(function):
            raise self.refuse(node)
        bound = inspect.signature(function).bind(*values, **keywords)
        bound.apply_defaults()
        if not getattr(function, "prepared", False):
            arguments = {name: symbolic(value) for name, value in bound.arguments.items()}
            return _Call(self.graph, function, self.path).run(_body(function), arguments)
        table = Table.of(self.graph, function, *bound.args)
        if table.values.varies:
            raise ParameterError(f"{function.__name__} is prepared, so it can take only parameters.")
        return table


def trace(
    graph: Graph, function: Callable[..., Any], given: Mapping[str, Any], parameter: Callable[[str], Any]
) -> Any:
    """A variation's result, as a `Point` of symbols. `given` holds what it can ask for, but `x` and `y`."""
    offered = {"x": given["z"].real, "y": given["z"].imag, **given}
    names = {}
    for name, argument in inspect.signature(function).parameters.items():
        if argument.default is argument.empty and name not in offered:
            raise ParameterError(f"{function.__name__}'s argument {name} needs a default.")
        names[name] = offered[name] if argument.default is argument.empty else parameter(name.strip("_"))
    try:
        return _as_point(function.__name__, _Call(graph, function).run(_body(function), names))
    except ParameterError:
        raise
    except _SLIPS as error:  # a mode or a program can lead to statements that `check` did not reach
        raise ParameterError(f"{function.__name__} cannot be compiled: {error}.") from None


def _as_point(name: str, result: Any) -> Point:
    if isinstance(result, Complex):
        result = (result,)
    elif isinstance(result, tuple) and len(result) == 2 and not isinstance(result[0], Complex):
        result = (Complex(*map(number, result)),)
    first = Complex | Real | int | float if isinstance(result, Point) else Complex
    if not isinstance(result, tuple) or not isinstance(result[0], first):
        raise ParameterError(f"{name} must return a complex number, x and y, or a Point of a complex number.")
    point = Point(as_complex(result[0]), *map(number, result[1:]))  # type: ignore[arg-type]
    if point.rgb is not None and len(point.rgb) != 3:
        raise ParameterError(f"{name}'s rgb must have three parts.")
    return point


def check(function: Callable[..., Any], modes: Mapping[str, int]) -> None:
    """Raise if this variation cannot be traced."""
    graph = Graph()
    point, some = Complex(graph.leaf("x"), graph.leaf("y")), graph.leaf("number")
    given: Names = {"z": point, "start": point, "total": point, "program": "flam3", "stage": "sum"}
    given |= dict.fromkeys(("depth", "start_depth", "total_depth", "colour"), point.real) | dict.fromkeys(
        ("w", *COEFFICIENTS), some
    )
    result = trace(graph, function, given, lambda name: modes.get(name, some))
    for part in (
        result.z.real,
        result.z.imag,
        *(result.rgb or ()),
        result.depth,
        result.colour,
        result.hidden,
    ):
        graph.index(0.0 if part is None else number(part))
