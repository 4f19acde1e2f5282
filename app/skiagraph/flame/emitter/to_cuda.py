"""Shapes as CUDA C. No text from a flame's file gets into it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from skiagraph.flame.emitter.graph import MOST_TURNS, Step, bodies
from skiagraph.flame.emitter.series import ARCTANGENT
from skiagraph.flame.emitter.shapes import HEAD, Shape

_EXPRESSIONS = {
    "x": "point.x",
    "y": "point.y",
    "colour": "colour",
    "depth": "depth",
    "paint": "paint",
    "random": "random.uniform()",
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negate": "-{}",
    "abs": "fabsf({})",
    "sqrt": "sqrtf({})",
    "floor": "floorf({})",
    "trunc": "truncf({})",
    "rint": "rintf({})",
    "sin": "sine({})",
    "cos": "cosf(near_zero({}))",
    "exp2": "exp2f({})",
    "log2": "log2f({})",
    "atan2": "angle_of({}, {})",
    "to_odd": "to_odd({}, {})",
    "if_less": "{} < {} ? {} : {}",
    "if_at_most": "{} <= {} ? {} : {}",
    "if_equal": "{} == {} ? {} : {}",
    "lookup": "__ldg((const float*)record + (__float_as_int({}) + (int){}))",
    "after": "{1}",
    "to_word": "(unsigned)(int)fminf(fmaxf({}, -2147483648.0f), 2147483520.0f)",
    "from_word": "(float)(int){}",
    "word_add": "{} + {}",
    "word_subtract": "{} - {}",
    "word_multiply": "{} * {}",
    "and": "{} & {}",
    "or": "{} | {}",
    "xor": "{} ^ {}",
    "shift_left": "{} << ({} & 31)",
    "shift_right": "(unsigned)((int){} >> ({} & 31))",
}


def _expression(step: Step) -> str:
    if step.operation == "number":
        return f"n{step.value // 4}.{'xyzw'[step.value % 4]}"
    if step.operation == "word":
        return f"{step.value % 2**32}u"
    if step.operation == "literal":
        with np.errstate(over="ignore"):
            value = np.float32(step.value)
        return f"{value:.9e}f" if np.isfinite(value) else f"__uint_as_float({value.view(np.uint32)}u)"
    return _EXPRESSIONS[step.operation].format(*(f"v{index}" for index in step.operands))


def _statements(code: dict[int, Step], steps: dict[int, list[int]], loop: int = 0) -> Iterator[str]:
    for index in steps.get(loop, ()):
        if code[index].operation != "loop":
            yield f"const auto v{index} = {_expression(code[index])};"
            continue
        enter, again, *rest = code[index].operands
        leaves, firsts, nexts = rest[::3], rest[1::3], rest[2::3]
        yield from (f"float v{leaf} = v{first};" for leaf, first in zip(leaves, firsts, strict=True))
        yield f"for (bool going = v{enter}; going && turns++ < {MOST_TURNS};) {{"
        yield from _statements(code, steps, code[index].value[1])
        yield f"going = v{again};"
        yield from (f"const float next{leaf} = v{value};" for leaf, value in zip(leaves, nexts, strict=True))
        yield from (f"v{leaf} = next{leaf};" for leaf in leaves)
        yield "}"


def _function(name: str, shapes: Sequence[Shape]) -> list[str]:
    lines = [
        f"__device__ inline void {name}(const float4* record, float4 n0, float2& point, float& colour,",
        "float& depth, float& paint, Random& random) {",
        "[[maybe_unused]] int turns = 0;",
        "switch ((int)n0.x) {",
    ]
    for place, shape in enumerate(shapes):
        lines.append(f"case {place}: {{" if place else "default: {")
        loads = math.ceil((HEAD + len(shape.numbers)) / 4)
        lines += [f"const float4 n{i} = __ldg(record + {i});" for i in range(1, loads)]
        lines += _statements(shape.code, bodies(shape.code))
        lines += [f"{_EXPRESSIONS[name]} = v{result};" for name, result in shape.results.items()]
        lines.append("return; }")
    return [*lines, "}}"]


def source(shapes: Sequence[Shape], final_shapes: Sequence[Shape]) -> str:
    """The header that `kernels/iterate.cu` includes."""
    terms = ", ".join(f"{term}f" for term in ARCTANGENT)
    lines = [f"#define HAS_FINAL {int(bool(final_shapes))}", f"#define ARCTANGENT {terms}"]
    lines.append('#include "maths.cuh"')
    return "\n".join(
        [*lines, *_function("transform", shapes), *_function("final_transform", final_shapes), ""]
    )
