"""The data outside a plugin's body that its translations hold as constants."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from formulacl.sheet.values import CellError

_SCALARS = frozenset({bool, int, float, str, bytes, range, type(None)})
_DEEPEST = 16  # a list may hold itself


class _Identity:
    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def _snapshot(value: Any, depth: int = 0) -> object:
    """Equal to a later one if the value is unchanged. Each attribute is a reading of its own."""
    kind = type(value)
    if kind in _SCALARS or isinstance(value, np.generic):
        return kind, value if value == value else "nan"
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, CellError):  # each access makes a new one
        return kind, value.code
    if isinstance(value, FunctionType):
        return _Identity(value), _Identity(value.__code__)
    if isinstance(value, MethodType) or (hasattr(value, "__self__") and callable(value)):
        return value  # each access makes a new one, which equals the last
    if depth > _DEEPEST or isinstance(value, ModuleType | type) or not isinstance(value, Collection):
        return _Identity(value)
    items = list(value.items() if isinstance(value, Mapping) else value)
    kinds = list(map(type, items))
    return (
        kind,
        kinds,
        items if _SCALARS.issuperset(kinds) else [_snapshot(item, depth + 1) for item in items],
    )


class Readings:
    def __init__(self) -> None:
        self._held: dict[Hashable, tuple[Callable[[], Any], object]] = {}
        self._revision = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type[Readings], tuple[()]]:
        return Readings, ()

    def take(self, owner: object, name: Hashable, read: Callable[[], Any]) -> Any:
        """`read()`, which gives that part of the owner and keeps the owner alive."""
        value = read()
        if (id(owner), name) not in self._held:
            self._held[id(owner), name] = read, _snapshot(value)
        return value

    def absorb(self, other: Readings) -> None:
        """Those of a translation that has succeeded."""
        with self._lock:
            shared = self._held.keys() & other._held.keys()
            self._revision += any(self._held[key][1] != other._held[key][1] for key in shared)
            self._held.update(other._held)

    def revision(self) -> int:
        """It rises once anything that was read has changed, and the earlier translations are then void."""
        if not self._held:
            return self._revision
        with self._lock:
            try:
                stands = all(_snapshot(read()) == snapshot for read, snapshot in self._held.values())
            except Exception:
                stands = False
            if not stands:
                self._held = {}
                self._revision += 1
            return self._revision
