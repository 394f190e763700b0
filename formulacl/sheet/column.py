"""Arrays of boxes that the host and a device take turns to hold."""

from __future__ import annotations

import numpy as np

from formulacl.native.storage import Storage
from formulacl.records import NamedTuple
from formulacl.sheet.values import BLANK, Boxes


class Buffer(Storage):
    """A contiguous 1-D array of boxes, which a device may mirror.

    `version` rises with every write, on either side. A device that wrote results and kept them sets
    `fetch` to a call that copies them into `array` and clears `fetch` again.
    """

    __slots__ = ("__weakref__", "array")

    def __init__(self, array: Boxes) -> None:
        self.array = array

    def current(self) -> Boxes:
        """The array, holding whatever a device has written."""
        if self.fetch:
            self.fetch()
        return self.array


class Span(NamedTuple):
    """The part of a buffer that a program sees, from its own index 0."""

    buffer: Buffer
    start: int
    length: int

    @staticmethod
    def of(array: Boxes) -> Span:
        return Span(Buffer(np.ascontiguousarray(array)), 0, len(array))

    def current(self) -> Boxes:
        return self.buffer.current()[self.start : self.start + self.length]


class Column(Buffer):
    """The cells of one column from row `top` to `bottom`. The rest are blank."""

    __slots__ = ("_room", "bottom", "numbers", "top", "words")

    def __init__(self, top: int, array: Boxes) -> None:
        super().__init__(array)
        self._room = array
        self._adopt(top, array)

    def __reduce__(self) -> tuple[type[Column], tuple[int, Boxes]]:
        return Column, (self.top, self.current().copy())

    def _adopt(self, top: int, array: Boxes) -> None:
        self.array, self.top, self.bottom = array, top, top + len(array)
        # Indexing a memoryview is several times quicker than indexing an array.
        self.words = array.data
        self.numbers = self.words.cast("B").cast("d")
        self.show(top, array)

    def cover(self, top: int, bottom: int) -> None:
        """Grow to hold these rows."""
        top, bottom = min(top, self.top), max(bottom, self.bottom)
        cells = self.current()
        if top < self.top or bottom - top > len(self._room):
            # Spare room below makes adding row after row cheap.
            self._room = np.full(max(bottom - top, len(cells) * 5 // 4), BLANK, np.int64)
            self._room[self.top - top : self.bottom - top] = cells
        self._adopt(top, self._room[: bottom - top])
        self.version += 1
