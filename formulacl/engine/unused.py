"""Frees the texts that edits and old results leave in the pool of a workbook that lives long."""

from __future__ import annotations

import numpy as np

from formulacl.sheet.book import Book
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import LOGICAL, TEXT

_BYTES_PER_TEXT = 128  # beyond its characters
_SPARE_BYTES = 1 << 20


class UnusedTexts:
    """The texts that are there at the start keep their boxes, since the source file refers to them."""

    def __init__(self, strings: StringPool) -> None:
        self._fixed = len(strings)
        self._allowed: int | None = None

    def collect(self, book: Book) -> bool:
        """Once the pool has doubled. Says whether boxes changed, so that any kept elsewhere are void."""
        changed = self._allowed is not None and _bytes(book.strings) > self._allowed
        if changed:
            self._renumber(book)
        if changed or self._allowed is None:
            self._allowed = 2 * _bytes(book.strings) + _SPARE_BYTES
        return changed

    def _renumber(self, book: Book) -> None:
        used, holders = np.arange(len(book.strings)) < self._fixed, []
        for sheet in book.sheets:
            for column in sheet.columns.values():
                boxes = column.current()
                rows = np.flatnonzero((boxes >= TEXT + self._fixed) & (boxes < LOGICAL))
                if len(rows):
                    used[boxes[rows] - TEXT] = True
                    holders.append((column, rows))
        renumbered = used.cumsum() - 1 + TEXT
        for column, rows in holders:
            column.array[rows] = renumbered[column.array[rows] - TEXT]
            column.version += 1
        book.strings.keep(used.tolist())
        book.forget_derived()


def _bytes(strings: StringPool) -> int:
    return strings.characters + _BYTES_PER_TEXT * len(strings)
