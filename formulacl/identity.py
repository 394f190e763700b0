"""A mapping for keys that are unhashable, slow to hash, or equal to others that mean something else."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class ByIdentity(MutableMapping[K, V]):
    """It keeps each key alive, so that no other object can come to have its `id`."""

    def __init__(self, pairs: Iterable[tuple[K, V]] = ()) -> None:
        self._pairs = {id(pair[0]): pair for pair in pairs}

    def __contains__(self, key: object) -> bool:
        return id(key) in self._pairs

    def __getitem__(self, key: K) -> V:
        return self._pairs[id(key)][1]

    def __setitem__(self, key: K, value: V) -> None:
        self._pairs[id(key)] = key, value

    def __delitem__(self, key: K) -> None:
        del self._pairs[id(key)]

    def __iter__(self) -> Iterator[K]:
        return (key for key, _ in self._pairs.values())

    def __len__(self) -> int:
        return len(self._pairs)
