"""A short row of float32 lanes that numba keeps in vector registers.

numba cannot hold a tile of sums in registers from one loop pass to the next; with this type it can. LLVM
maps the lanes to whatever the processor has. Lanes never mix, so results do not depend on their number.
Positions count elements from the start of a C-contiguous array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# Four sums of this width fill half of the registers.
WIDE = 32 if binding.get_host_cpu_features().get("avx512f") else 16

# Callers leave out an intrinsic's first argument, which numba's own annotations do not say.
intrinsic: Any = extending.intrinsic
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"float32x{count}")

    @property
    def llvm(self) -> ir.VectorType:
        return ir.VectorType(_FLOAT, self.count)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def _lanes(count: Any) -> Lanes:
    """A count is a constant or, for a kernel that serves several widths, a tuple of that length."""
    return Lanes(len(count) if isinstance(count, types.BaseTuple) else count.literal_value)


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [position])


def _repeat(builder: Any, value: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, count), [0] * count))


@intrinsic(prefer_literal=True)
def repeat(typing: Any, value: Any, count: Any) -> Any:
    """`count` lanes that all hold `value`."""
    lanes = _lanes(count)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0], lanes.count)

    return lanes(types.float32, count), emit


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, position: Any, count: Any) -> Any:
    lanes = _lanes(count)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments[:2])
        return builder.load(builder.bitcast(address, lanes.llvm.as_pointer()), align=4)

    return (lanes(array, types.intp, count), emit) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2])
        builder.store(arguments[2], builder.bitcast(address, lanes.llvm.as_pointer()), align=4)

    return (types.void(array, types.intp, lanes), emit) if array.layout == "C" else None


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, fused where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(a.llvm, [a.llvm] * 3)
        fused = cgutils.get_or_insert_function(builder.module, shape, f"llvm.fmuladd.v{a.count}f32")
        return builder.call(fused, arguments)

    return a(a, b, c), emit


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return a(a, b, then, otherwise), emit


@intrinsic
def at_most(typing: Any, lanes: Any, limit: Any) -> Any:
    """An integer with a bit set for each lane that is at most `limit`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        passes = builder.fcmp_ordered("<=", arguments[0], _repeat(builder, arguments[1], lanes.count))
        return builder.zext(builder.bitcast(passes, ir.IntType(lanes.count)), ir.IntType(64))

    return (types.int64(lanes, types.float32), emit) if isinstance(lanes, Lanes) else None


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, pair: getattr(builder, instruction)(*pair)

    @overload(operation)
    def implement(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda a, b: apply(a, b)) if isinstance(a, Lanes) and a == b else None


for _operation, _instruction in {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}.items():
    _define(_operation, _instruction)
