"""A subtractor's state as named arrays: collecting it, putting it back, and migrating it."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import Buffer
from stillscene.models.base import Stateful
from stillscene.scene.decision.history import FIELDS
from stillscene.scene.decision.reduction import count_halvings

Arrays = dict[str, NDArray[Any]]


class _Slot(NamedTuple):
    key: str
    owner: Stateful
    attribute: str
    is_declared: bool

    @property
    def value(self) -> Any:
        return getattr(self.owner, self.attribute, None)

    @property
    def is_saved(self) -> bool:
        value = self.value
        is_plain = isinstance(value, int | float | np.generic | np.ndarray)
        return is_plain or (isinstance(value, Buffer) and value.keep)


def _slots(owner: Stateful, prefix: str = "", stored: Mapping[str, Any] = {}) -> Iterator[_Slot]:
    """Give what an object names in `saved_state`; if its class names nothing, also its attributes.

    Those include any that are `stored`, and which a user's model creates only after `__init__`.
    """
    tables = [vars(kind).get("saved_state", {}) for kind in reversed(type(owner).__mro__)]
    declared = {attribute: key for table in tables for key, attribute in table.items()}
    keys = dict(declared)
    if "saved_state" not in vars(type(owner)):
        later = [key.removeprefix(prefix) for key in stored if key.startswith(prefix)]
        public = [name for name in (*vars(owner), *later) if name.isidentifier() and name[0] != "_"]
        keys = {name: name for name in public} | declared
    for attribute, key in keys.items():
        slot = _Slot(prefix + key, owner, attribute, attribute in declared)
        if isinstance(slot.value, Stateful):
            yield from _slots(slot.value, f"{slot.key}." if key else prefix, stored)
        else:
            yield slot


def collect(root: Stateful) -> Arrays:
    """Return copies of everything that is saved, in plain order whatever the device."""
    values = {slot.key: slot.value for slot in _slots(root) if slot.is_saved}
    return {k: v.get() if isinstance(v, Buffer) else np.array(v) for k, v in values.items()}


def host_bytes(root: Stateful) -> int:
    """Return the size of the state that is kept in NumPy arrays."""
    return sum(slot.value.nbytes for slot in _slots(root) if isinstance(slot.value, np.ndarray))


def restore(root: Stateful, arrays: Arrays) -> None:
    """Undo `collect` on an object that was built in the same way, or raise `ValueError`."""
    for slot in list(_slots(root, stored=arrays)):
        value, stored = slot.value, arrays.get(slot.key)
        is_set_later = value is None and not slot.is_declared and stored is not None
        if not (slot.is_saved or is_set_later):
            continue
        if stored is None:
            raise ValueError(f"{slot.key} is missing")
        if not (is_set_later or _fits(stored, value, slot.is_declared)):
            raise ValueError(f"{slot.key} has the wrong shape or type")
        if isinstance(value, Buffer):
            value.set(stored)
        else:
            is_array = stored.ndim or isinstance(value, np.ndarray)
            setattr(slot.owner, slot.attribute, stored.copy() if is_array else stored.item())


def _fits(stored: NDArray[Any], value: Any, is_declared: bool) -> bool:
    new = value if isinstance(value, Buffer) else np.asarray(value)
    if is_declared or isinstance(new, Buffer):
        return (stored.shape, stored.dtype) == (new.shape, new.dtype)
    # A user's array may have changed its type, or have grown from a placeholder or a single row.
    sides = zip(stored.shape, new.shape, strict=False)
    has_grown = stored.ndim == new.ndim and all(now == first or first == 1 for now, first in sides)
    return has_grown or new.size <= 1


_RENAMED_IN_2 = {
    "planes": "intake.planes",
    "stages.model.still": "model.background",
    "stages.model.model": "model.wrapped",
    "stages.units.table": "buffers.noise_scale",
    "stages.units": "noise",
    "stages.unrest.calm": "buffers.calm",
    "stages.lessons": "buffers.update_mask",
    "stages.previous": "buffers.previous_candidates",
    "stages.changes.memory": "changes.history",
    "stages.light.previous": "light.previous_gains",
}


def _from_format_1(old: Arrays) -> Arrays:
    if "intake.mapping" not in old:  # It had seen no frame.
        return old

    def renamed(key: str) -> str:
        for before, after in _RENAMED_IN_2.items():
            if f"{key}.".startswith(f"{before}."):
                return after + key.removeprefix(before)
        return key.removeprefix("stages.")

    derived = ("stages.changes.surveying", "stages.changes.watched", "stages.light.watched")
    new = {renamed(key): array for key, array in old.items() if key not in derived}
    top = 255
    if "ghosts.luma" in new:
        new["holding.luma"] = np.zeros_like(new["ghosts.luma"])
        top *= 256 if new["ghosts.luma"].dtype == np.uint16 else 1
    (low, scale), steps = new.pop("intake.mapping").T, new.pop("intake.steps")
    unknown = np.broadcast_to([np.nan, 0], (len(low), 2))
    new["intake.ranges"] = np.column_stack([low, low + top / scale, steps, unknown])
    return new | {"intake.unchecked": np.array(0), "intake.misfits": np.zeros(len(low), np.int64)}


def _from_format_2(old: Arrays) -> Arrays:
    """The scene stages keep their model. What they did not yet remember starts empty."""
    if "changes.history" not in old:
        return old
    new = {key: array for key, array in old.items() if key != "buffers.calm"}
    background = old["model.background"]
    cameras, height, width = background.shape[:3]
    halvings = count_halvings(height, width)
    reduced = -(-height >> halvings), -(-width >> halvings)
    return new | {
        "changes.history": np.pad(old["changes.history"], [(0, 0), (0, 4)]),
        "known.standing": background,
        "known.former": np.zeros_like(background),
        "decision.history": np.zeros((cameras, *reduced, FIELDS), np.float32),
    }


def _from_format_3(old: Arrays) -> Arrays:
    """Each tracked blob becomes a confirmed object, whose looks are learnt from the next frame."""
    new = dict(old)
    for key in old:
        if match := re.fullmatch(r"(tracker\d+)\.tracks", key):
            ids, size, area, _, _, rest_time, x, y, speed_x, speed_y, rest_x, rest_y = new.pop(key)
            ids, next_id = ids.astype(np.int64), new.pop(f"{match[1]}.next_id").astype(np.int64)
            tracks = {"id": ids, "serial": ids, "sightings": np.ones_like(ids)}
            tracks |= {"x": x + 0.5, "y": y + 0.5, "speed_x": speed_x, "speed_y": speed_y}
            tracks |= {"width": size, "height": size, "area": area, "position_variance": area}
            tracks |= {"rest_x": rest_x + 0.5, "rest_y": rest_y + 0.5, "rest_time": rest_time}
            tracks |= {
                "rest_width": size,
                "rest_height": size,
                "farthest": ids * np.inf,
                "proof_time": ids * -np.inf,
            }
            new |= {f"{key}.{field}": values for field, values in tracks.items()}
            new |= {f"{match[1]}.scene.next_{name}": next_id[None] for name in ("id", "serial")}
    return new


MIGRATIONS: dict[int, Callable[[Arrays], Arrays]] = {
    1: _from_format_1,
    2: _from_format_2,
    3: _from_format_3,
}
"""For each old format, what turns a model's state into the next format's."""

FORMAT_VERSION = max(MIGRATIONS) + 1


def migrate(arrays: Arrays, version: int) -> Arrays:
    """Return a model's state of any format in the present one."""
    for older in range(version, FORMAT_VERSION):
        arrays = MIGRATIONS[older](arrays)
    return arrays
