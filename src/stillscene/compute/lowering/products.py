"""`lanes.add_products`: two instructions for 16 pixels with AVX2, and plain arithmetic without."""

from typing import Any

from llvmlite import ir
from numba.core import types

from stillscene.compute import lanes
from stillscene.compute.lowering.values import (
    INT32,
    Arithmetic,
    LanesType,
    call_llvm,
    convert,
    define,
    lane_count,
    spread,
)

_I16, _U16, _I32 = (LanesType(dtype) for dtype in (types.int16, types.uint16, types.int32))
_REGISTER = 16  # int16 values


def _result_type(total: Any, pair: Any, weights: Any) -> Any:
    return _I16 if (total, pair) == (_I16, _U16) and isinstance(weights, types.Integer) else None


def _add_products(context: Any, builder: Any, call: Any, values: Any) -> Any:
    total, pair, weights = values
    weights = context.cast(builder, weights, call.args[2], types.int32)
    if lane_count(context) == 2 * _REGISTER and "+avx2" in context.codegen().magic_tuple()[2]:
        return _with_avx2(builder, total, pair, weights)
    whole = Arithmetic(builder, _I32)
    total, pair = (convert(context, builder, v, k, _I32) for v, k in ((total, _I16), (pair, _U16)))
    weights, number = spread(builder, weights, lane_count(context)), pair.type
    low, high = (whole.rshift(whole.lshift(weights, number(n)), number(24)) for n in (24, 16))
    products = whole.add(
        whole.mul(whole.and_(pair, number(255)), low),
        whole.mul(whole.rshift(pair, number(8)), high),
    )
    ends = number(-32768), number(32767)
    result = whole.clip(whole.add(total, whole.clip(products, *ends)), *ends)
    return convert(context, builder, result, _I32, _I16)


def _with_avx2(builder: Any, total: Any, pair: Any, weights: Any) -> Any:
    def picks(start: int, count: int) -> Any:
        return ir.VectorType(INT32, count)(list(range(start, start + count)))

    as_bytes = ir.VectorType(ir.IntType(8), 2 * _REGISTER)
    weights = builder.bitcast(spread(builder, weights, _REGISTER // 2), as_bytes)
    halves = []
    for start in (0, _REGISTER):
        half = builder.shuffle_vector(pair, pair, picks(start, _REGISTER))
        operands = builder.bitcast(half, as_bytes), weights
        halves.append(call_llvm(builder, "llvm.x86.avx2.pmadd.ub.sw", half.type, *operands))
    products = builder.shuffle_vector(*halves, picks(0, 2 * _REGISTER))
    return call_llvm(builder, f"llvm.sadd.sat.v{2 * _REGISTER}i16", total.type, total, products)


define(lanes.add_products, _result_type, _add_products)
