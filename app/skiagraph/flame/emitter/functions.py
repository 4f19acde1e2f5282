"""Python's arithmetic, `math` and `cmath`, in terms of a graph's few operations."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from skiagraph.flame.emitter.graph import Real, Scalar, apply

sqrt, floor, trunc, sin, cos, atan2, magnitude, if_less, if_at_most, if_equal = (
    partial(apply, name)
    for name in (
        "sqrt", "floor", "trunc", "sin", "cos", "atan2", "abs", "if_less", "if_at_most", "if_equal"
    )
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Complex:
    real: Any = 0.0
    imag: Any = 0.0

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    @property
    def squared(self) -> Any:
        return self.real * self.real + self.imag * self.imag


Number = Complex | Scalar


def as_complex(value: Number | complex) -> Complex:
    return Complex(value, 0.0) if isinstance(value, Real) else Complex(value.real, value.imag)


def _either_way(real: Callable[..., Any], plane: Callable[..., Any]) -> Callable[..., Any]:
    """`real` for real operands, and `plane` if any is complex."""

    def function(*operands: Number) -> Any:
        if any(isinstance(operand, Complex) for operand in operands):
            return plane(*map(as_complex, operands))
        return real(*operands)

    return function


def _quotient(a: Any, b: Scalar) -> Any:
    # The reciprocal is shared by all that divide by b, and the host takes it if it can.
    return a * apply("divide", 1.0, b)


add = _either_way(lambda a, b: a + b, lambda a, b: Complex(a.real + b.real, a.imag + b.imag))
subtract = _either_way(lambda a, b: a - b, lambda a, b: Complex(a.real - b.real, a.imag - b.imag))
negate = _either_way(lambda a: -a, lambda a: Complex(-a.real, -a.imag))
multiply = _either_way(
    lambda a, b: a * b,
    lambda a, b: Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real),
)
absolute = _either_way(magnitude, lambda z: sqrt(z.squared))


def divide(a: Number, b: Number) -> Any:
    if isinstance(b, Complex):
        return divide(multiply(a, b.conjugate()), b.squared)
    return multiply(a, _quotient(1.0, b))


def exp(x: Any) -> Any:
    return apply("exp2", x * math.log2(math.e))


def log(x: Scalar) -> Any:
    return apply("log2", x) * math.log(2)


def sinh(x: Scalar) -> Any:
    return (exp(x) - _quotient(1.0, exp(x))) * 0.5


def cosh(x: Scalar) -> Any:
    return (exp(x) + _quotient(1.0, exp(x))) * 0.5


def _complex_exp(z: Complex) -> Complex:
    return Complex(exp(z.real) * cos(z.imag), exp(z.real) * sin(z.imag))


def _complex_log(z: Complex) -> Complex:
    return Complex(log(z.squared) * 0.5, atan2(z.imag, z.real))


def power(base: Number, exponent: Number) -> Any:
    if isinstance(exponent, int | float) and abs(exponent) <= 16 and exponent == int(exponent):
        product = reduce(multiply, [base] * abs(int(exponent)), 1.0)
        return product if exponent >= 0 else divide(1.0, product)
    if isinstance(base, Complex) or isinstance(exponent, Complex):
        return _complex_exp(multiply(exponent, _complex_log(as_complex(base))))
    if _is_unsigned(base) or (not isinstance(exponent, Real) and exponent % 1):
        return if_equal(exponent, 0.0, 1.0, apply("exp2", apply("log2", base) * exponent))
    rest = modulo(exponent, 2.0)
    sign = if_less(base, 0.0, if_equal(rest, 0.0, 1.0, if_equal(rest, 1.0, -1.0, math.nan)), 1.0)
    return if_equal(exponent, 0.0, 1.0, sign * apply("exp2", apply("log2", magnitude(base)) * exponent))


def _is_unsigned(value: Scalar, depth: int = 4) -> bool:
    """Whether its last few steps show that it is never negative."""
    if not isinstance(value, Real):
        return value >= 0
    operation, operands, literal = value.graph.steps[value.index]
    if operation in ("add", "multiply", "divide") and depth:
        is_square = operation == "multiply" and operands[0] == operands[1]
        return is_square or all(_is_unsigned(Real(value.graph, i), depth - 1) for i in operands)
    return operation in ("abs", "sqrt", "exp2", "random") or (operation == "literal" and literal >= 0)


def _rest(whole: Callable[[Any], Any]) -> Callable[[Any, Any], Any]:
    # A true quotient, so that the remainder of a multiple is 0; and NaN, not a, where b is 0.
    return lambda a, b: a - whole(apply("divide", a, b)) * b


def _on_complex(function: Callable[[Complex], Any]) -> Callable[[Number], Any]:
    return lambda z: function(as_complex(z))


modulo = _rest(floor)

FUNCTIONS: dict[Any, Callable[..., Any]] = {
    abs: absolute,
    complex: lambda real=0.0, imag=0.0: (
        real if isinstance(real, Complex) and imag == 0 else Complex(real, imag)
    ),
    float: lambda x: x,
    int: trunc,
    max: lambda *values: reduce(lambda a, b: if_less(a, b, b, a), values),
    min: lambda *values: reduce(lambda a, b: if_less(b, a, b, a), values),
    pow: power,
    round: lambda x, digits=0: divide(apply("rint", x * power(10.0, digits)), power(10.0, digits)),
    math.acos: lambda x: atan2(sqrt((1 - x) * (1 + x)), x),
    math.asin: lambda x: atan2(x, sqrt((1 - x) * (1 + x))),
    math.atan: lambda x: atan2(x, 1.0),
    math.atan2: atan2,
    math.ceil: lambda x: -floor(-x),
    math.copysign: lambda x, sign: if_less(sign, 0.0, -magnitude(x), magnitude(x)),
    math.cos: cos,
    math.cosh: cosh,
    math.exp: exp,
    math.fabs: magnitude,
    math.floor: floor,
    math.fmod: _rest(trunc),
    math.hypot: lambda x, y: absolute(Complex(x, y)),
    math.log: lambda x, base=None: log(x) if base is None else divide(log(x), log(base)),
    math.log2: partial(apply, "log2"),
    math.log10: lambda x: apply("log2", x) * math.log10(2),
    math.pow: power,
    math.sin: sin,
    math.sinh: sinh,
    math.sqrt: sqrt,
    math.tan: lambda x: _quotient(sin(x), cos(x)),
    math.tanh: lambda x: 1 - _quotient(2.0, exp(2 * x) + 1),
    math.trunc: trunc,
    cmath.cos: _on_complex(lambda z: Complex(cos(z.real) * cosh(z.imag), -sin(z.real) * sinh(z.imag))),
    cmath.cosh: _on_complex(lambda z: Complex(cosh(z.real) * cos(z.imag), sinh(z.real) * sin(z.imag))),
    cmath.exp: _on_complex(_complex_exp),
    cmath.log: _on_complex(_complex_log),
    cmath.phase: _on_complex(lambda z: atan2(z.imag, z.real)),
    cmath.rect: lambda r, angle: Complex(r * cos(angle), r * sin(angle)),
    cmath.sin: _on_complex(lambda z: Complex(sin(z.real) * cosh(z.imag), cos(z.real) * sinh(z.imag))),
    cmath.sinh: _on_complex(lambda z: Complex(sinh(z.real) * cos(z.imag), cosh(z.real) * sin(z.imag))),
    cmath.sqrt: _on_complex(lambda z: power(z, 0.5)),
}
