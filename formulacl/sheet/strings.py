"""The string pool, and with it the conversion between values and boxes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from formulacl import limits
from formulacl.sheet.values import (
    BLANK,
    ERROR,
    LOGICAL,
    TEXT,
    UNKNOWN,
    Boxes,
    CellError,
    Value,
    box_number,
    is_text,
    number_box,
)

_NOT_DERIVED = 2**63 - 1


class StringPool:
    """Each distinct text of a workbook, once. Equal boxes therefore mean identical text."""

    def __init__(self) -> None:
        self.texts: list[str] = [""]  # so that the box TEXT is the empty text
        self.characters = 0
        self._indexes: dict[str, int] = {"": 0}
        self._tables: dict[Hashable, Boxes] = {}
        self._entries: dict[Hashable, Boxes] = {}  # tables with gaps, which are filled in place

    def __len__(self) -> int:
        return len(self.texts)

    def copy(self) -> StringPool:
        twin = StringPool()
        twin.texts, twin._indexes, twin._tables = self.texts.copy(), self._indexes.copy(), self._tables.copy()
        twin.characters = self.characters
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_tables": {}, "_entries": {}}  # their keys mean nothing to another process

    def intern(self, text: str) -> int:
        index = self._indexes.setdefault(text, len(self.texts))
        if index == len(self.texts):
            self.texts.append(text)
            self._count(len(text))
        return index

    def intern_all(self, texts: list[str]) -> Boxes:
        indexes = self._indexes
        fresh = list(dict.fromkeys(itertools.filterfalse(indexes.__contains__, texts)))
        indexes.update(zip(fresh, itertools.count(len(self.texts))))
        self.texts += fresh
        self._count(sum(map(len, fresh)))
        return np.fromiter(map(indexes.__getitem__, texts), np.int64, len(texts))

    def _count(self, characters: int) -> None:
        self.characters += characters
        if self.characters > limits.CHARACTERS:
            fault = f"the workbook's texts come to more than {limits.CHARACTERS:,} characters"
            raise limits.passed("CHARACTERS", fault)

    def keep(self, wanted: Iterable[bool]) -> None:
        """Drop the other texts. Those that are kept close up."""
        self.texts[:] = itertools.compress(self.texts, wanted)
        self.characters = sum(map(len, self.texts))
        self._indexes = {text: index for index, text in enumerate(self.texts)}
        self._tables, self._entries = {}, {}

    def table(self, key: Hashable, derive: Callable[[str], int]) -> Boxes:
        """One word for each text so far. It is kept under `key`, and extended as the pool grows."""
        known = self._tables.get(key, np.empty(0, np.int64))
        if len(known) < len(self.texts):
            fresh = np.fromiter(map(derive, self.texts[len(known) :]), np.int64)
            known = self._tables[key] = np.concatenate([known, fresh])
        return known

    def entries(self, key: Hashable, derive: Callable[[str], int], indexes: Boxes) -> Boxes:
        """As `table(key, derive)[indexes]`, without deriving those of other texts."""
        if key in self._tables:
            return self.table(key, derive)[indexes]
        known = self._entries.get(key, np.empty(0, np.int64))
        if len(known) < len(self.texts):
            known = self._entries[key] = np.append(known, np.full(len(self.texts), _NOT_DERIVED))
        found = known[indexes]
        if missing := list(set(indexes[found == _NOT_DERIVED].tolist())):
            known[missing] = [derive(self.texts[index]) for index in missing]
            return known[indexes]
        return found

    def box(self, value: Value) -> int:
        if value is None:
            return BLANK
        if isinstance(value, str):
            return TEXT + self.intern(value)
        if isinstance(value, bool):
            return LOGICAL + value
        if isinstance(value, CellError):
            return ERROR + value.code
        return number_box(value)

    def unbox(self, box: int) -> Value:
        if box < BLANK:
            return box_number(box)
        if box < TEXT:
            return None
        if box < LOGICAL:
            return self.texts[box - TEXT]
        if box < ERROR:
            return box > LOGICAL
        return CellError.NAME if box == UNKNOWN else CellError(box - ERROR)

    def adopted(self, boxes: Boxes, source: StringPool) -> Boxes:
        """Boxes of another pool as boxes of this one."""
        texts, own = is_text(boxes), boxes.copy()
        if not texts.any():
            return own
        distinct, places = np.unique(boxes[texts], return_inverse=True)
        own[texts] = self.box_all(source.unbox_all(distinct))[places]
        return own

    def box_all(self, values: Iterable[Value]) -> Boxes:
        return np.fromiter(map(self.box, values), np.int64)

    def unbox_all(self, boxes: Boxes) -> list[Any]:
        """Values in lists that nest as `boxes` does."""
        others = boxes >= BLANK
        values = boxes.view(np.float64)
        if others.any():
            values = values.astype(object)
            values[others] = np.fromiter(map(self.unbox, boxes[others].tolist()), object)
        nested: list[Any] = values.tolist()
        return nested
