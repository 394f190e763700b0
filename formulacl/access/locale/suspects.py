"""A few cells whose stored results could show a locale, found without parsing a formula."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from formulacl.functions.core.locales.dialects import DIALECTS
from formulacl.records import NamedTuple
from formulacl.sheet.address import COLUMNS, Rect, column_name
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Group
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import TEXT, Boxes

T = TypeVar("T")

_LOGICALS = frozenset(word for each in DIALECTS.values() for word in (each.true, each.false)) - {
    "TRUE",
    "FALSE",
}
_CONVERSIONS = ("TEXT(", "VALUE(", "FIXED(", "DOLLAR(", 'INDIRECT("Z', 'INDIRECT("L', 'INDIRECT("F')
# What follows the quote of a literal. The first letters rule most out at once.
_TELLING_LITERAL = (
    rf"(?=[-<>=\d{''.join(sorted({word[0] for word in _LOGICALS}))}])"
    rf'(?:[<>=]*-?\d+[-,./]\d|(?:{"|".join(sorted(_LOGICALS))})")'
)
# Text that is made here may be read as a number, as in MONTH(1&A1), or show a decimal point.
_MAKING_TEXT = ("&", "MID(", "LEFT(", "RIGHT(", "SUBSTITUTE(")
_READABLE = r"[^\w]{0,4}\d{1,9}[-,./ \xa0\u202f’]{1,2}(?:\d|\w{3,12}\.?[- ]\d)[-\d\s,./:’%€£$]{0,24}$"
_LITERAL = r'"[^"]*"|[A-Z]+\('

_MOST_TEXTS = 20_000  # of the string pool, that are looked at
_MOST_FORMULAS = 1_000  # that each search finds
_MOST_COLUMNS = 8  # of text, whose readers are sought
_MOST_KINDS = 48  # of formula, that each search gives
_MOST_UNLIKELY_KINDS = 12
_CELLS_OF_A_KIND = 4


class Suspect(NamedTuple):
    sheet: Sheet
    group: Group
    row: int
    column: int
    is_likely: bool = True  # or else worth calculating only if that is cheap


class _Formulas:
    """All the texts of a sheet's formulas as one, so that a search for them runs at the speed of C."""

    def __init__(self, sheet: Sheet, share: float) -> None:
        """`share` is the sheet's part of the workbook's formulas."""
        self.sheet, self._loose, self._text = sheet, list(sheet.groups.loose), sheet.groups.joined_texts()
        self._stride = int(len(self._text) / (share * _MOST_FORMULAS))

    def on_row(self, row: int, column: int | None = None) -> list[Group]:
        cells = Rect(row, 0, row + 1, COLUMNS) if column is None else Rect.cell(row, column)
        return self.sheet.groups.overlapping(cells)[:_MOST_FORMULAS]

    def matching(self, beginning: str, pattern: str = "", sparseness: int = 1) -> Iterator[Group]:
        """A fixed beginning makes a search many times faster. Too many matches are thinned evenly."""
        if beginning not in self._text:
            return
        search, text = re.compile(re.escape(beginning) + pattern).search, self._text
        number = counted = start = 0
        while found := search(text, start):
            number += text.count("\0", counted, found.start())
            counted = found.start()
            if (loose := number - len(self.sheet.groups.packed.formulas)) >= 0:
                yield from self._loose[loose : loose + 1]
            elif group := self.sheet.groups.holder_of(number):
                yield group
            start = found.end() + self._stride * sparseness


def suspects(book: Book) -> list[Suspect]:
    """Conversions, literals that hold a number, results with a decimal comma, and readers of numeric text."""
    total = sum(len(sheet.groups) for sheet in book.sheets)
    if not total:
        return []
    sheets = [_Formulas(sheet, max(len(sheet.groups), 1) / total) for sheet in book.sheets if sheet.columns]
    found = _of_each_kind(
        [
            Suspect(each.sheet, group, *cell)
            for each in sheets
            for beginning in (*_CONVERSIONS, '"')
            for group in each.matching(beginning, _TELLING_LITERAL if beginning == '"' else "")
            for cell in _some_cells(group)
        ]
    )
    makers = [
        Suspect(each.sheet, group, *cell, is_likely=False)
        for each in sheets
        for beginning in _MAKING_TEXT
        for group in each.matching(beginning, sparseness=4)
        for cell in _some_cells(group)
        if type(stored := each.sheet.peek(*cell)) is float or re.search(r"\d\.\d", str(stored))
    ]
    found += _of_each_kind(makers, _MOST_UNLIKELY_KINDS)
    written, readable = _telling_texts(book)
    results = [
        Suspect(each.sheet, group, row, column)
        for each, column, rows in _spread(list(_cells_holding(sheets, written)), _MOST_KINDS)
        for row in rows
        for group in each.on_row(row, column)
        if group.kind.is_filled or group.rect.first == (row, column)
    ]
    readers = [
        suspect
        for place in _spread(list(_cells_holding(sheets, readable)), _MOST_COLUMNS)
        for suspect in _readers(sheets, *place)
    ]
    return list(dict.fromkeys(found + _of_each_kind(results) + _of_each_kind(readers)))


def _spread(items: Sequence[T], most: int) -> Sequence[T]:
    return items if len(items) <= most else [items[(len(items) - 1) * n // (most - 1)] for n in range(most)]


def _some_cells(group: Group) -> list[tuple[int, int]]:
    top, left, _, _ = rect = group.rect
    places = _spread(range(rect.size if group.kind.is_filled else 1), _CELLS_OF_A_KIND)
    return [(top + place // rect.width, left + place % rect.width) for place in places]


def _of_each_kind(found: list[Suspect], most: int = _MOST_KINDS) -> list[Suspect]:
    """Formulas are of a kind if they hold the same functions and texts. Placeholders show nothing."""
    kinds: dict[tuple[str, ...], list[Suspect]] = {}
    for suspect in found:
        if suspect.sheet.peek(suspect.row, suspect.column) not in (None, "", 0.0):
            kinds.setdefault(tuple(re.findall(_LITERAL, suspect.group.formula.text)), []).append(suspect)
    chosen = _spread(list(kinds.values()), most)
    return [each for kind in chosen for each in _spread(kind, max(_CELLS_OF_A_KIND, most // len(chosen)))]


def _telling_texts(book: Book) -> tuple[Boxes, Boxes]:
    """Those that en-US would not have written for a value, and those that locales may read differently."""
    texts = book.strings.texts
    step = len(texts) // _MOST_TEXTS + 1
    has_comma, is_readable = re.compile(r",(?<=\d,)\d").search, re.compile(_READABLE).match
    written, readable = [], []
    for index in range(0, len(texts), step):
        text = texts[index]
        if has_comma(text) or text in _LOGICALS:
            written.append(index)
        if is_readable(text):
            readable.append(index)
    return np.array(written, np.int64) + TEXT, np.array(readable, np.int64) + TEXT


def _cells_holding(sheets: list[_Formulas], boxes: Boxes) -> Iterator[tuple[_Formulas, int, Sequence[int]]]:
    """A few rows of each column that has any of these."""
    for each in sheets if len(boxes) else ():
        if not (columns := list(each.sheet.columns.items())):
            continue
        # A long column is thinned, and the many short ones of a model are searched at once.
        steps = [len(column.array) // _MOST_TEXTS + 1 for _, column in columns]
        parts = [column.array[::step] for (_, column), step in zip(columns, steps, strict=True)]
        cells, starts = np.concatenate(parts), np.cumsum([0, *map(len, parts)])
        near = np.flatnonzero((cells >= boxes[0]) & (cells <= boxes[-1]))
        hits = near[boxes[np.searchsorted(boxes, cells[near])] == cells[near]]
        ends = np.searchsorted(hits, starts)
        for place in np.flatnonzero(np.diff(ends)).tolist():
            number, column = columns[place]
            rows = (hits[ends[place] : ends[place + 1]] - starts[place]) * steps[place] + column.top
            yield each, number, _spread(rows.tolist(), _CELLS_OF_A_KIND)


def _readers(
    sheets: list[_Formulas], source: _Formulas, column: int, rows: Sequence[int]
) -> Iterator[Suspect]:
    """Formulas that seem to name these cells, or that are filled beside them."""
    letters = column_name(column)
    exact = "|".join(str(row + 1) for row in rows)
    for each in sheets:
        if each is source:
            groups = each.matching(letters, rf"(?<![A-Z]{letters})\$?(?:{exact})\b(?!:)")
        else:
            groups = each.matching(source.sheet.name, rf"'?!\$?{letters}\$?(?:{exact})\b(?!:)")
        for group in groups:
            yield Suspect(each.sheet, group, group.rect.top, group.rect.left)
    for row in rows:
        for group in source.on_row(row):
            if group.kind.is_filled and re.search(rf"(?<![A-Z]){letters}\d|\[", group.formula.text):
                yield Suspect(source.sheet, group, row, group.rect.left)
