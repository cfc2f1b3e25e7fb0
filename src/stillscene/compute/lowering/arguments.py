"""What drivers use to get from a launch record to a kernel's arguments."""

import itertools
import math
from typing import Any

from numba.core import cgutils, types

from stillscene.compute.kernels import REGISTERED
from stillscene.compute.lanes import TILE
from stillscene.compute.layout import (
    AT,
    HEADER_LENGTH,
    WORDS_PER_BUFFER,
    Argument,
    Group,
    Kind,
)
from stillscene.compute.lowering import attributes, operations, products  # noqa: F401  (they register)
from stillscene.compute.lowering.access import ViewType
from stillscene.compute.lowering.values import INT64, define, lane_count
from stillscene.compute.views import open_plain

_NUMBERS = {"bool": types.boolean, "int": types.int64, "float": types.float64}


def open_arguments(key: int, record: Any, camera: int, y: int, x: int) -> Any:
    """Return the arguments of the variant registered as `key`, seen from one pixel."""
    variant = REGISTERED[key]
    return open_plain(variant.arguments, variant.style != "scalar", record, camera, y, x)


def at_column(arguments: Any, x: int) -> Any:
    """Move opened arguments along their row, which costs less than opening them again."""
    raise NotImplementedError("only compiled code can call this")


def _numba_type(argument: Argument, lockstep: bool) -> Any:
    if isinstance(argument, Group):
        members = [_numba_type(member, lockstep) for member in argument.members]
        return types.BaseTuple.from_types(members, argument.named)
    return ViewType(argument, lockstep) if isinstance(argument, Kind) else _NUMBERS[argument]


def _opened_type(key: Any, *_: Any) -> Any:
    if not isinstance(key, types.IntegerLiteral):
        return None
    variant = REGISTERED[key.literal_value]
    return _numba_type(variant.arguments, variant.style != "scalar")


def _open(context: Any, builder: Any, call: Any, values: Any) -> Any:
    record = values[1]
    if isinstance(call.args[1], types.Array):
        record = context.make_array(call.args[1])(context, builder, record).data
    camera, y, x = (context.cast(builder, values[i], call.args[i], types.int64) for i in (2, 3, 4))
    positions = itertools.count(HEADER_LENGTH)

    def word(position: int) -> Any:
        return builder.load(builder.gep(record, [INT64(int(position))]))

    def unpack(kind: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, [unpack(member) for member in kind])
        if kind == types.float64:
            return builder.bitcast(word(next(positions)), context.get_value_type(kind))
        if not isinstance(kind, ViewType):
            return context.cast(builder, word(next(positions)), types.int64, kind)
        view = cgutils.create_struct_proxy(kind)(context, builder)
        address, camera_stride, *layout = (word(next(positions)) for _ in range(WORDS_PER_BUFFER))
        view.row_stride, view.field_stride, view.own_height, view.own_width = layout
        element = context.get_value_type(kind.element)
        if kind.kind.storage == "scratch":
            size = math.prod(kind.kind.shape) * (lane_count(context) if kind.lockstep else 1)
            space = cgutils.alloca_once(builder, element, size=size)
            space.align = TILE  # so that no vector straddles two cache lines
            view.base = space
        else:
            base = builder.inttoptr(address, element.as_pointer())
            view.base = builder.gep(base, [builder.mul(camera, camera_stride)])
        view.y, view.left, view.height, view.width = y, x, word(AT.height), word(AT.width)
        return view._getvalue()

    return unpack(call.return_type)


def _at_column(context: Any, builder: Any, call: Any, values: Any) -> Any:
    x = context.cast(builder, values[1], call.args[1], types.int64)

    def move(kind: Any, value: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            members = map(move, kind, cgutils.unpack_tuple(builder, value))
            return context.make_tuple(builder, kind, list(members))
        if not isinstance(kind, ViewType):
            return value
        view = cgutils.create_struct_proxy(kind)(context, builder, value=value)
        view.left = x
        return view._getvalue()

    return move(call.args[0], values[0])


define(open_arguments, _opened_type, _open)
define(at_column, lambda arguments, _: arguments, _at_column)
