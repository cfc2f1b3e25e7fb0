"""The Numba type of a `View`, and its loads and stores."""

import math
import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import models, register_model

from stillscene.compute.lanes import TILE
from stillscene.compute.layout import MARGIN, Kind
from stillscene.compute.lowering.values import (
    INT32,
    INT64,
    LanesType,
    convert,
    define,
    lane_count,
    spread,
)

POSITION = ("y", "left", "height", "width")
_LAYOUT = ("row_stride", "field_stride", "own_height", "own_width")


class ViewType(types.Type):  # type: ignore[misc]
    """A view of a buffer of one `Kind`, from a kernel that runs in lockstep or alone.

    `grid` is "finer" or "coarser" once the method of that name has been called.
    """

    def __init__(self, kind: Kind, lockstep: bool, grid: str = "") -> None:
        self.kind, self.lockstep, self.grid = kind, lockstep, grid
        self.element = getattr(types, kind.dtype)
        self.number = types.float64 if isinstance(self.element, types.Float) else types.int64
        parts = (*kind[:2], *kind.shape, "by", kind.pixel_stride, "lockstep" if lockstep else "")
        super().__init__("_".join(map(str, (*parts, grid))))


@register_model(ViewType)
class ViewModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, view: ViewType) -> None:
        integers = [(name, types.int64) for name in (*_LAYOUT, *POSITION)]
        super().__init__(manager, view, [("base", types.CPointer(view.element)), *integers])


class Access:
    """The address of `view[index]` in each lane, and the code that reads or writes there."""

    def __init__(self, context: Any, builder: Any, kinds: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.type: ViewType = kinds[0]
        self.view = cgutils.create_struct_proxy(self.type)(context, builder, value=values[0])
        self.storage = self.type.kind.storage
        self.count = lane_count(context) if self.type.lockstep else 1
        self.lane_stride = 0 if self.storage == "table" else self.type.kind.pixel_stride

        is_tuple = isinstance(kinds[1], types.BaseTuple)
        indices = cgutils.unpack_tuple(builder, values[1]) if is_tuple else [values[1]]
        offset, self.varying = self._pixel_offset(), []
        for index, kind, stride in zip(indices, _axes(kinds[1]), self._strides(), strict=True):
            if isinstance(kind, LanesType):
                index = convert(context, builder, index, kind, LanesType(types.int32))
                self.varying.append((index, stride))
            else:
                index = context.cast(builder, index, kind, types.int64)
                offset = builder.add(offset, builder.mul(index, stride))
        self.first = builder.gep(self.view.base, [offset])

    def load(self) -> Any:
        builder = self.builder
        if self.count == 1 or (self.storage == "table" and not self.varying):
            return builder.load(self.lane_address(0))
        if self.varying:
            return self._gather()
        if self.storage == "frame":
            return self._load_from_frame()
        if self.type.grid == "finer":
            return self._load_spaced(self.first, 2)
        if self.type.grid == "coarser":
            half = builder.load(self._as_vector(self.first, self.count // 2), align=1)
            picks = [lane // 2 for lane in range(self.count)]
            return builder.shuffle_vector(half, half, ir.VectorType(INT32, self.count)(picks))
        return builder.load(self._as_vector(self.first, self.count), align=1)

    def store(self, value: Any) -> None:
        builder = self.builder
        if not isinstance(value.type, ir.VectorType):
            builder.store(value, self.lane_address(0))
        elif self.storage in ("table", "frame") or (self.varying and self.storage == "image"):
            raise TypingError(f"a {self.storage} cannot be written in this way")
        elif self.varying:
            for lane in range(self.count):
                builder.store(builder.extract_element(value, INT32(lane)), self.lane_address(lane))
        else:
            builder.store(value, self._as_vector(self.first, self.count), align=1)
        if self.storage == "image" and lane_count(self.context) > 1:
            self._refresh_margins()

    def lane_address(self, lane: int) -> Any:
        builder, offset = self.builder, INT64(lane * self.lane_stride)
        for indices, stride in self.varying:
            index = builder.extract_element(indices, INT32(lane)) if self.count > 1 else indices
            offset = builder.add(offset, builder.mul(builder.sext(index, INT64), stride))
        return builder.gep(self.first, [offset])

    def _pixel_offset(self) -> Any:
        builder, view = self.builder, self.view
        if self.storage in ("table", "scratch"):
            return INT64(0)
        column = builder.mul(view.left, INT64(self.lane_stride))
        if self.storage == "state":
            lane = builder.and_(view.left, INT64(TILE - 1))
            fields = INT64(math.prod(self.type.kind.shape))
            column = builder.add(builder.mul(builder.sub(view.left, lane), fields), lane)
        return builder.add(builder.mul(view.y, view.row_stride), column)

    def _strides(self) -> list[Any]:
        shape, view = self.type.kind.shape, self.view
        if self.storage == "table":
            return [view.row_stride, view.field_stride, INT64(1)][-len(shape) :]
        fixed = {"state": INT64(TILE), "scratch": INT64(self.count)}
        field = fixed.get(self.storage, view.field_stride)
        spans = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        return [self.builder.mul(field, INT64(span)) for span in spans]

    def _as_vector(self, address: Any, count: int) -> Any:
        vector = ir.VectorType(self.context.get_value_type(self.type.element), count)
        return self.builder.bitcast(address, vector.as_pointer())

    def _gather(self) -> Any:
        result = self.context.get_value_type(LanesType(self.type.element))(ir.Undefined)
        for lane in range(self.count):
            value = self.builder.load(self.lane_address(lane))
            result = self.builder.insert_element(result, value, INT32(lane))
        return result

    def _load_from_frame(self) -> Any:
        """Load from the caller's memory, which has no padding: never past the row's last pixel."""
        builder, stride = self.builder, self.lane_stride
        span = (self.count - 1) * stride + 1
        element = self.context.get_value_type(self.type.element)
        spare = cgutils.alloca_once(builder, element, size=span)
        remaining = builder.sub(builder.sub(self.view.width, self.view.left), INT64(1))
        is_short = builder.icmp_signed("<", remaining, INT64(self.count - 1))
        with builder.if_then(is_short, likely=False):
            size = self.context.get_abi_sizeof(element)
            valid = builder.add(builder.mul(remaining, INT64(stride)), INT64(1))
            cgutils.memset(builder, spare, INT64(span * size), 0)
            cgutils.raw_memcpy(builder, spare, self.first, valid, size)
        return self._load_spaced(builder.select(is_short, spare, self.first), stride)

    def _load_spaced(self, source: Any, stride: int) -> Any:
        """Make two overlapping loads of a round size; one of the whole would be split badly."""
        builder, half = self.builder, self.count // 2
        starts = (0, (half - 1) * stride + 1)
        halves = [
            builder.load(self._as_vector(builder.gep(source, [INT64(s)]), half * stride), align=1)
            for s in starts
        ]
        picks = [lane * stride + (stride - 1) * (lane >= half) for lane in range(self.count)]
        return builder.shuffle_vector(*halves, ir.VectorType(INT32, self.count)(picks))

    def _refresh_margins(self) -> None:
        builder, view = self.builder, self.view
        remaining = builder.sub(view.width, view.left)
        for at_edge, source, target in (
            (builder.icmp_signed("==", view.left, INT64(0)), INT64(0), INT64(-MARGIN)),
            (
                builder.icmp_signed("<=", remaining, INT64(self.count)),
                builder.sub(remaining, INT64(1)),
                remaining,
            ),
        ):
            with builder.if_then(at_edge, likely=False):
                edge = spread(builder, builder.load(builder.gep(self.first, [source])), MARGIN)
                margin = self._as_vector(builder.gep(self.first, [target]), MARGIN)
                builder.store(edge, margin, align=1)


def _axes(index: Any) -> list[Any]:
    return list(index) if isinstance(index, types.BaseTuple) else [index]


def _item_type(view: Any, index: Any) -> Any:
    if not isinstance(view, ViewType):
        return None
    if len(_axes(index)) != len(view.kind.shape):
        raise TypingError(f"{view} takes {len(view.kind.shape)} indices")
    if view.grid and any(isinstance(i, LanesType) for i in _axes(index)):
        raise TypingError(f"an image of a {view.grid} grid takes plain indices")
    varies = view.kind.storage != "table" or any(isinstance(i, LanesType) for i in _axes(index))
    return LanesType(view.element) if view.lockstep and varies else view.number


def _get_item(context: Any, builder: Any, call: Any, values: Any) -> Any:
    value = Access(context, builder, call.args, values).load()
    if isinstance(call.return_type, LanesType):
        return value
    return context.cast(builder, value, call.args[0].element, call.return_type)


def _set_item_type(view: Any, index: Any, value: Any) -> Any:
    item = _item_type(view, index)
    if item is not None and view.grid:
        raise TypingError(f"an image of a {view.grid} grid can only be read")
    if item is not None and isinstance(value, LanesType) and value != item:
        raise TypingError(f"convert {value} before storing it in {view}")
    return None if item is None else types.none


def _set_item(context: Any, builder: Any, call: Any, values: Any) -> Any:
    item = _item_type(*call.args[:2])
    target = item if isinstance(item, LanesType) else call.args[0].element
    value = convert(context, builder, values[2], call.args[2], target)
    Access(context, builder, call.args, values).store(value)
    return context.get_dummy_value()


define(operator.getitem, _item_type, _get_item, (ViewType, types.Any))
define(operator.setitem, _set_item_type, _set_item, (ViewType, types.Any, types.Any))
