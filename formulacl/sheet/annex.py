"""What a file holds beside its cells, and few formulas ask for: pivot tables and phonetic guides."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from formulacl.records import NamedTuple
from formulacl.sheet.address import Rect
from formulacl.sheet.values import Boxes

# The field whose items are a pivot table's value fields, as the file format numbers it.
VALUES = -2

# Pairs of a field and one of its items.
Path: TypeAlias = tuple[tuple[int, int], ...]


class PivotField(NamedTuple):
    number: int
    items: Mapping[str | float, int]  # by each number or case-folded text that names one


class PivotLine(NamedTuple):
    """A row or a column of a pivot table."""

    place: int  # on the sheet
    path: Path  # from the outermost field inwards
    is_heading: bool  # it has values only if subtotals go above their groups


class PivotAxis(NamedTuple):
    fields: frozenset[int]
    lines: Mapping[frozenset[tuple[int, int]], PivotLine]  # by path


class PivotSource(NamedTuple):
    """What a pivot cache reads in its own workbook."""

    cache: str
    text: str  # a range, a defined name or a table
    width: int
    records: Boxes  # as the file held them
    cleared: bool = False  # whether its pivot tables have been emptied


class Pivot(NamedTuple):
    rect: Rect  # with the filters above it
    value_fields: Mapping[str, int]  # by case-folded name, as the fields are
    fields: Mapping[str, PivotField]
    filters: Mapping[int, int | None]  # the one item chosen in each filter field
    rows: PivotAxis
    columns: PivotAxis
    source: PivotSource | None = None
    refreshes: bool = False  # whenever Excel opens the file


class Annex:
    """An empty one. That of a file reads each part when it is first asked for."""

    def pivots(self, sheet: int) -> Sequence[Pivot]:
        return ()

    def readings(self, sheet: int) -> Mapping[tuple[int, int], tuple[str, str]]:
        """By row and column, each text that has a phonetic guide, and how it reads."""
        return {}
