"""The filled groups of a file's sheet, in the arrays that the scanner made. There may be a million."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from functools import cached_property

import numpy as np

from formulacl.collector import collector_paused
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Formula, Group, Kind
from formulacl.sheet.values import Boxes, Integers

_ROW_BITS = 32
_new = tuple.__new__  # it skips the constructors, which are written in Python


class PackedGroups:
    """It never changes, so copies of a sheet share it. A group becomes a tuple when it is asked for."""

    def __init__(self, table: Integers, formulas: Boxes, text: bytes) -> None:
        self.table = table  # for each group from the top: its four edges, and the number of its formula
        self.formulas = formulas  # for each: its row and column, and where it begins and ends in `text`
        self.text = text  # UTF-8, with a NUL after each formula
        self._made: dict[int, Group] = {}

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, number: int) -> Group:
        if (group := self._made.get(number)) is None:
            *edges, form = self.table[number].tolist()
            group = self._made[number] = Group(_new(Rect, edges), self.formula(form))
        return group

    def formula(self, form: int) -> Formula:
        row, column, begin, end = self.formulas[form].tolist()
        return Formula(self.text[begin:end].decode(errors="surrogatepass"), row, column)

    def texts(self) -> list[str]:
        """Of the formulas."""
        text, (begins, ends) = self.text, self.formulas[:, 2:].T.tolist()
        return [text[span].decode(errors="surrogatepass") for span in map(slice, begins, ends)]

    @cached_property
    def unpacked(self) -> list[Group]:
        with collector_paused():
            cells = self.formulas[:, :2].T.tolist()
            formulas = [_new(Formula, fields) for fields in zip(self.texts(), *cells, strict=True)]
            *edges, forms = self.table.T.tolist()
            filled = Kind.FILLED
            return [
                _new(Group, (_new(Rect, rect), formulas[form], filled, None, False))
                for rect, form in zip(zip(*edges, strict=True), forms, strict=True)
            ]

    @cached_property
    def first_users(self) -> Boxes:
        """For each formula, the first group that holds it, or else the number of groups."""
        first = np.full(len(self.formulas), len(self))
        np.minimum.at(first, self.table[:, 4], np.arange(len(self)))
        return first

    @cached_property
    def _stretches(self) -> tuple[memoryview, memoryview, memoryview]:
        """Each group's part of each column, in order: keys of its top and its bottom, and its number."""
        top, left, bottom, right, _ = self.table.T
        widths = right - left
        numbers = np.repeat(np.arange(len(self)), widths)
        columns = np.arange(len(numbers)) - (np.cumsum(widths) - right)[numbers]
        order = columns.astype(np.uint16).argsort(kind="stable")
        numbers, keys = numbers[order], columns[order] << _ROW_BITS
        return (keys + top[numbers]).data, (keys + bottom[numbers]).data, numbers.data

    def at(self, row: int, column: int) -> int | None:
        tops, bottoms, numbers = self._stretches
        key = (int(column) << _ROW_BITS) + int(row)
        place = bisect_right(bottoms, key)
        return numbers[place] if place < len(tops) and tops[place] <= key else None

    def overlapping(self, rect: Rect) -> list[int]:
        """Column by column, from the top."""
        tops, bottoms, numbers = self._stretches
        top, column, bottom, right = map(int, rect)
        found: list[int] = []
        while column < right:
            key = column << _ROW_BITS
            begin = bisect_right(bottoms, key + top)
            if begin == len(tops):
                break
            found += numbers[begin : bisect_left(tops, key + bottom, begin)]
            column = max(column + 1, tops[begin] >> _ROW_BITS)
        return found if rect.width == 1 else list(dict.fromkeys(found))
