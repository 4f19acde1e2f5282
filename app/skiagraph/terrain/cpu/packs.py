"""A pack is `WIDTH` float32 in vector registers, for loops that branch too much for Numba to vectorise.

Packs add, subtract, multiply, divide and compare, with each other or with a number, which counts for all.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
_FLOATS, _FLAGS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(1), WIDTH)

Pack = Any
_BARE: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
lean = njit(error_model="numpy", fastmath={"contract"}, forceinline=True, **_BARE)
"""`core.jit.inline` without counting references to arrays, which can cost more than a pack's work."""


class _Vector(types.Type):
    pass


_PACK, _MASK = _Vector("pack"), _Vector("mask")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _PACK else _FLAGS)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    one, vector = (types.boolean, _FLAGS) if isinstance(kind, types.Boolean) else (types.float32, _FLOATS)
    first = builder.insert_element(vector(None), context.cast(builder, value, kind, one), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _on_vectors(result: Any, kinds: tuple, emit: Callable[..., Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_spread(context, builder, *one) for one in zip(values, kinds, strict=True)))

    return result(*kinds), build


def _define(name: str, result: Any, emit: Callable[..., Any]) -> None:
    operation = intrinsic(lambda _, a, b: _on_vectors(result, (a, b), emit))
    for function in filter(None, (getattr(operator, name), getattr(operator, f"i{name}", None))):
        overload(function, jit_options={"forceinline": True, **_BARE})(
            lambda a, b: (lambda a, b: operation(a, b)) if _PACK in (a, b) else None
        )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(
        _name, _PACK, lambda builder, a, b, how=_instruction: getattr(builder, how)(a, b, flags=["contract"])
    )
for _name, _sign in {"gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(_name, _MASK, lambda builder, a, b, sign=_sign: builder.fcmp_ordered(sign, a, b))


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    if not any(isinstance(kind, _Vector) for kind in (mask, a, b)):
        return a(mask, a, a), lambda context, builder, signature, values: builder.select(*values)
    return _on_vectors(_PACK, (mask, a, b), lambda builder, *values: builder.select(*values))


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A comparison's results as the bits of an integer."""

    def emit(builder: Any, flags: Any) -> Any:
        return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64))

    return _on_vectors(types.int64, (mask,), emit)


@intrinsic
def mask_of(_: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.trunc(values[0], ir.IntType(WIDTH)), _FLAGS)

    return _MASK(types.int64), build


@intrinsic
def pick(_: Any, pack: Any, index: Any) -> Any:
    return types.float32(pack, types.int64), lambda _, builder, __, values: builder.extract_element(*values)


def _address(context: Any, builder: Any, array: Any, values: Any) -> Any:
    start = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(start, [values[1]]), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """From a contiguous float32 array, by its flat index."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values), align=4, typ=_FLOATS)

    return _PACK(array, types.int64), build


@intrinsic
def store(_: Any, array: Any, index: Any, pack: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(
            _spread(context, builder, values[2], pack), _address(context, builder, array, values), 4
        )

    return types.void(array, types.int64, pack), build


@lean
def full(value: float) -> Pack:
    return where(mask_of(0), value, value)


@lean
def upper(known: Pack, other: Pack) -> Pack:
    """The maximum, but `known` if either is NaN."""
    return where(other > known, other, known)


@lean
def lower(known: Pack, other: Pack) -> Pack:
    return where(known > other, other, known)
