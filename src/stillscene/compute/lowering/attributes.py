"""The attributes and methods of a `View`."""

import math
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.typing.templates import AttributeTemplate, bound_function, infer_getattr, signature
from numba.extending import lower_builtin, lower_getattr_generic

from stillscene.compute.lanes import TILE
from stillscene.compute.layout import CACHE_LINE
from stillscene.compute.lowering.access import POSITION, Access, ViewType
from stillscene.compute.lowering.values import (
    INT32,
    INT64,
    Arithmetic,
    LanesType,
    call_llvm,
    convert,
    define,
    lane_count,
)

_ATOMIC_INSTRUCTIONS = {"add": "add", "atomic_min": "min"}


@infer_getattr
class ViewAttributes(AttributeTemplate):  # type: ignore[misc]
    key = ViewType

    def generic_resolve(self, view: ViewType, name: str) -> Any:
        if name == "x" and view.lockstep:
            return LanesType(types.int32)
        if name == "shape":
            return types.UniTuple(types.int64, len(view.kind.shape))
        return types.int64 if name in (*POSITION, "x", "step") else None

    @bound_function("view.near")  # type: ignore[untyped-decorator]
    def resolve_near(self, view: ViewType, arguments: Any, _: Any) -> Any:
        if view.lockstep and view.kind.storage == "state":
            raise TypingError("in lockstep, state cannot be seen from another pixel")
        return signature(view, types.int64, types.int64)

    @bound_function("view.prefetch")  # type: ignore[untyped-decorator]
    def resolve_prefetch(self, view: ViewType, arguments: Any, _: Any) -> Any:
        if view.kind.storage != "state":
            raise TypingError("only state can be prefetched")
        return signature(types.none, types.int64)


def _define_atomic(name: str, instruction: str) -> None:
    def resolve(_: Any, view: ViewType, arguments: Any, __: Any) -> Any:
        if view.kind.storage != "table" or view.element not in (types.int32, types.int64):
            raise TypingError(f"{name} needs a table of int32 or int64")
        return signature(types.int64, arguments[0], view.element)

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        address = Access(context, builder, call.args, values).lane_address(0)
        return builder.sext(builder.atomic_rmw(instruction, address, values[2], "monotonic"), INT64)

    setattr(ViewAttributes, f"resolve_{name}", bound_function(f"view.{name}")(resolve))
    lower_builtin(f"view.{name}", ViewType, types.Any, types.Any)(emit)


def _define_other_grid(name: str, shift: str) -> None:
    def resolve(_: Any, view: ViewType, __: Any, ___: Any) -> Any:
        if view.kind.storage != "image" or view.grid:
            raise TypingError(f"{name} needs an image, and cannot be repeated")
        return signature(ViewType(view.kind, view.lockstep, name))

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        view = cgutils.create_struct_proxy(call.args[0])(context, builder, value=values[0])
        view.y, view.left = (getattr(builder, shift)(at, INT64(1)) for at in (view.y, view.left))
        view.height, view.width = view.own_height, view.own_width
        return view._getvalue()

    setattr(ViewAttributes, f"resolve_{name}", bound_function(f"view.{name}")(resolve))
    lower_builtin(f"view.{name}", ViewType)(emit)


def _attribute(context: Any, builder: Any, kind: ViewType, value: Any, name: str) -> Any:
    view = cgutils.create_struct_proxy(kind)(context, builder, value=value)
    count = lane_count(context) if kind.lockstep else 1
    if name == "shape":
        return cgutils.pack_array(builder, [INT64(length) for length in kind.kind.shape])
    if name == "step":
        return INT64(count)
    if name != "x":
        return getattr(view, name)
    if not kind.lockstep:
        return view.left
    left = convert(context, builder, view.left, types.int64, LanesType(types.int32))
    return builder.add(left, ir.VectorType(INT32, count)(list(range(count)))) if count > 1 else left


def _near(context: Any, builder: Any, call: Any, values: Any) -> Any:
    kind, (_, dy, dx) = call.args[0], values
    view = cgutils.create_struct_proxy(kind)(context, builder, value=values[0])

    def within(position: Any, size: Any) -> Any:
        last = builder.sub(size, INT64(1))
        return Arithmetic(builder, types.int64).clip(position, INT64(0), last)

    view.y = within(builder.add(view.y, dy), view.height)
    left = builder.add(view.left, dx)
    has_margins = kind.kind.storage == "image" and kind.lockstep and lane_count(context) > 1
    view.left = left if has_margins else within(left, view.width)
    return view._getvalue()


def _prefetch(context: Any, builder: Any, call: Any, values: Any) -> Any:
    kind = call.args[0]
    if lane_count(context) > 1 and kind.lockstep:
        view = cgutils.create_struct_proxy(kind)(context, builder, value=values[0])
        fields = math.prod(kind.kind.shape)
        row = builder.mul(builder.add(view.y, values[1]), view.row_stride)
        left = builder.mul(view.left, INT64(fields))
        tile = builder.gep(view.base, [builder.add(row, left)])
        for offset in range(0, fields * TILE, CACHE_LINE * 8 // kind.element.bitwidth):
            line = builder.bitcast(builder.gep(tile, [INT64(offset)]), cgutils.voidptr_t)
            # To be read, kept in the second-level cache, and data. An invalid address is harmless.
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), line, *map(INT32, (0, 2, 1)))
    return context.get_dummy_value()


def _length(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return INT64(call.args[0].kind.shape[0])


for _name, _instruction in _ATOMIC_INSTRUCTIONS.items():
    _define_atomic(_name, _instruction)
_define_other_grid("finer", "shl")
_define_other_grid("coarser", "ashr")
lower_getattr_generic(ViewType)(_attribute)
lower_builtin("view.near", ViewType, types.Integer, types.Integer)(_near)
lower_builtin("view.prefetch", ViewType, types.Integer)(_prefetch)
define(len, lambda view: types.int64 if isinstance(view, ViewType) else None, _length, (ViewType,))
