"""Functions that a processor's vector unit lacks, as polynomials that are good to float32."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from skiagraph.flame.emitter.functions import if_equal, if_less, magnitude
from skiagraph.flame.emitter.graph import Real, apply

ARCTANGENT = (
    -0.004054559,
    0.021862930,
    -0.055912289,
    0.096421948,
    -0.139086287,
    0.199465655,
    -0.333298608,
    0.999999336,
)
"""atan(t) / t in t^2, highest power first, for t up to 1."""

_SINE = [(-1) ** (n // 2) * math.tau**n / math.factorial(n) for n in range(11, 0, -2)]
_EXP2 = [math.log(2) ** n / math.factorial(n) for n in range(6, -1, -1)]
_ARTANH = [2 / math.log(2) / n for n in range(7, 0, -2)]


def _polynomial(terms: Sequence[float], x: Real) -> Any:
    return reduce(lambda total, term: x * total + term, terms)


def _turns(angle: Real) -> Any:
    """Between -1/2 and 1/2. As in `near_zero` of kernels/maths.cuh, huge angles scatter."""
    rest = apply("fused", angle, 1 / math.tau, -apply("rint", angle * (1 / math.tau)))
    return rest - apply("rint", rest)


def _small_sine(turns: Real) -> Any:
    return turns * _polynomial(_SINE, turns * turns)


def _sin(angle: Real) -> Any:
    turns = _turns(angle)
    return _small_sine(if_less(0.25, turns, 0.5 - turns, if_less(turns, -0.25, -0.5 - turns, turns)))


def _exp2(x: Real) -> Any:
    x = if_less(x, -127.0, -127.0, if_less(128.0, x, 128.0, x))
    whole = apply("rint", x)
    return _polynomial(_EXP2, x - whole) * apply("power_of_two", whole + (2**23 + 127))


def _log2(x: Real) -> Any:
    mantissa = apply("mantissa", x)
    ratio = apply("divide", mantissa - 1, mantissa + 1)
    result = ratio * _polynomial(_ARTANH, ratio * ratio) + apply("exponent", x)
    return if_less(0.0, x, result, if_equal(x, 0.0, -math.inf, math.nan))


def _atan2(y: Real, x: Real) -> Any:
    a, b = magnitude(x), magnitude(y)
    ratio = apply("divide", if_less(a, b, a, b), if_less(a, b, b, a) + 1e-37)
    angle = ratio * _polynomial(ARCTANGENT, ratio * ratio)
    angle = if_less(a, b, math.pi / 2 - angle, angle)
    return apply("copysign", if_less(x, 0.0, math.pi - angle, angle), y)


EXPANSIONS: dict[str, Callable[..., Any]] = {
    "sin": _sin,
    "cos": lambda angle: _small_sine(0.25 - magnitude(_turns(angle))),
    "exp2": _exp2,
    "log2": _log2,
    "atan2": _atan2,
}
