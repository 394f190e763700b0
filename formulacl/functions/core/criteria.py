"""Criteria as COUNTIF reads them, and the cells that meet several at once."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from formulacl.functions.core.indexes import Index, Window, own_index, remember, window
from formulacl.functions.core.locales import locale_named
from formulacl.functions.core.numerals import parse_number
from formulacl.functions.core.operators import round15
from formulacl.functions.core.ranges import Range
from formulacl.functions.core.wildcards import has_wildcards
from formulacl.records import NamedTuple
from formulacl.sheet.book import Book, Settings
from formulacl.sheet.values import (
    BLANK,
    ERROR,
    ERROR_CODES,
    LOGICAL,
    PENDING,
    TEXT,
    CellError,
    Mask,
    Positions,
    Value,
)

ORDERINGS = ("<", "<=", ">", ">=")
_MANY = 256
_OPERATOR = re.compile(r"<[=>]?|>=?|=|")


class Criterion(NamedTuple):
    """An operand of None stands for blank cells alone, and "" for empty text as well."""

    operator: str
    operand: Value

    @property
    def identity(self) -> Hashable:
        """For a cache, since Python holds TRUE equal to 1."""
        return self, isinstance(self.operand, bool)

    @property
    def is_pattern(self) -> bool:
        return (
            self.operator not in ORDERINGS and isinstance(self.operand, str) and has_wildcards(self.operand)
        )

    @property
    def is_key(self) -> bool:
        """Whether it picks the cells of one loose key."""
        return self.operator == "=" and self.operand is not None and not self.is_pattern

    def interval(self, cells: Index) -> tuple[int, int]:
        """The ranks that an ordering admits, from the first to below the second. It keeps to its own type."""
        if self.operand is None:
            return 0, 0
        rank = cells.rank(self.operand)
        low, high = type_bounds(rank)
        edge = rank + (self.operator in ("<=", ">"))
        return (low, edge) if self.operator[0] == "<" else (edge, high)

    def test(self, cells: Window, positions: Positions) -> Mask:
        cells = cells.rounded
        index = cells.cells
        met: Mask
        if self.is_key:
            met = np.equal(cells.take(index.loose_keys.words, positions), index.loose_key(self.operand))
            return met
        if self.operator in ORDERINGS:
            low, high = self.interval(index)
            ranks = cells.take(index.ranks.words, positions)
            met = (ranks >= low) & (ranks < high)
            return met
        keys = cells.take(index.keys.words, positions)
        if self.is_pattern:
            met = np.isin(keys, matching_keys(index, str(self.operand)))
        else:
            met = keys == index.key(self.operand)
        if self.operator == "<>":
            met = ~met
        return met


Condition: TypeAlias = tuple[Window, Criterion]


def type_bounds(rank: int) -> tuple[int, int]:
    """The ranks that values of the same type can have."""
    if rank < BLANK:
        return -BLANK, BLANK
    return (TEXT, LOGICAL) if rank < LOGICAL else (LOGICAL, ERROR) if rank < ERROR else (ERROR, PENDING)


def matching_keys(cells: Index, pattern: str) -> list[int]:
    return cells.remember(("pattern", pattern), lambda: cells.texts.matching(pattern))


def read_criterion(value: Value, settings: Settings) -> Criterion:
    if isinstance(value, str):
        return _read_text(value, settings)
    if isinstance(value, float):
        value = round15(value)
    return Criterion("=", 0.0 if value is None else value)


@lru_cache(maxsize=1024)
def _read_text(text: str, settings: Settings) -> Criterion:
    found = _OPERATOR.match(text)
    operator = found[0] if found else ""
    rest = text[len(operator) :]
    operand: Value = parse_number(rest, settings)
    if operand is None and (rest or not operator):
        word = rest.upper()
        if word in ERROR_CODES:
            operand = CellError(ERROR_CODES[word])
        else:
            logical = locale_named(settings.locale).logical(word)
            operand = rest if logical is None else logical
    return Criterion(operator or "=", operand)


def aligned(ranges: Sequence[Range], book: Book) -> list[Window]:
    """Windows in which one position is the same place in each range."""
    height, width = shape = ranges[0].shape
    if any(cells.shape != shape for cells in ranges):
        raise CellError.VALUE
    if height == 1 or width == 1:
        return [window(cells, book) for cells in ranges]
    used = [cells.used_shape if cells.fill is None else shape for cells in ranges]
    shape = max(rows for rows, _ in used), max(columns for _, columns in used)
    return [Window(own_index(cells, book, shape), 0, height * width) for cells in ranges]


def select(conditions: Sequence[Condition], stored: int) -> Positions:
    """The positions below `stored` that meet every condition, in order."""
    remaining = [(cells.rounded, criterion) for cells, criterion in conditions]
    narrowed = [
        (_candidates(cells, criterion), place)
        for place, (cells, criterion) in enumerate(remaining)
        if criterion.operator == "=" and criterion.operand is not None and criterion.operand != ""
        if cells.cells.boxes[-1] == BLANK
    ]
    if not narrowed:
        positions = np.arange(stored)
    else:
        positions, place = min(narrowed, key=lambda found: len(found[0]))
        first = remaining.pop(place)
        if len(positions) > _MANY and remaining and first[1].is_key and remaining[0][1].is_key:
            positions = _second_key(positions, first, remaining.pop(0))
    for cells, criterion in remaining:
        positions = positions[criterion.test(cells, positions)]
    return positions


def _second_key(positions: Positions, first: Condition, second: Condition) -> Positions:
    """A report asks for every pair of two keys, so the second keys beside each first one are kept."""
    cells, criterion = second
    keys = remember(
        [first[0], cells],
        (_second_key, first[0].cells.loose_key(first[1].operand)),
        lambda: cells.take(cells.cells.loose_keys.words, positions),
    )
    return positions[np.flatnonzero(keys == cells.cells.loose_key(criterion.operand))]


def _candidates(cells: Window, criterion: Criterion) -> Positions:
    index, start, stop = cells
    if criterion.is_key:
        return index.loose_keys.positions(index.loose_key(criterion.operand), start, stop)
    keys = matching_keys(index, str(criterion.operand))
    if len(keys) * 512 > cells.stored:
        return np.flatnonzero(criterion.test(cells, np.arange(cells.stored)))
    found = [index.keys.positions(key, start, stop) for key in keys]
    return np.sort(np.concatenate([np.empty(0, np.intp), *found]))


def count(conditions: Sequence[Condition]) -> int:
    """How many positions meet every condition, those past the stored cells included."""
    stored = max(cells.stored for cells, _ in conditions)
    _, start, stop = conditions[0][0]
    found = len(select(conditions, stored))
    if stored < stop - start and all(
        criterion.test(cells, np.array([stored]))[0] for cells, criterion in conditions
    ):
        found += stop - start - stored
    return found
