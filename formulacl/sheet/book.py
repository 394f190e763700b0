"""A workbook in memory: sheets, names, tables and calculation settings."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeAlias, TypeVar

from formulacl.records import NamedTuple
from formulacl.sheet.address import Rect
from formulacl.sheet.annex import Annex
from formulacl.sheet.column import Column
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.strings import StringPool

T = TypeVar("T")

_CACHED_CELLS = 1 << 24


class DefinedName(NamedTuple):
    name: str
    sheet: int | None  # the scope; None is the workbook
    text: str  # a formula without `=`, whose relative references are written for A1


Names: TypeAlias = dict[tuple[int | None, str], DefinedName]


def renumbered_names(names: Names, numbers: Mapping[int, int]) -> Names:
    """Without those of the sheets that have no new number."""
    kept = (name for name in names.values() if name.sheet is None or name.sheet in numbers)
    moved = (name if name.sheet is None else name._replace(sheet=numbers[name.sheet]) for name in kept)
    return {(name.sheet, name.name.casefold()): name for name in moved}


class Table(NamedTuple):
    name: str
    sheet: int
    rect: Rect  # headers and totals included
    columns: tuple[str, ...]
    header_rows: int = 1
    totals_rows: int = 0

    @property
    def body(self) -> Rect:
        return self.rect._replace(
            top=self.rect.top + self.header_rows, bottom=self.rect.bottom - self.totals_rows
        )


class CellLook(NamedTuple):
    alignment: str = "general"
    locked: bool = True


class Settings(NamedTuple):
    date1904: bool = False
    iterate: bool = False
    iterate_count: int = 100
    iterate_delta: float = 0.001
    precision_as_displayed: bool = False
    manual: bool = False  # Excel calculates it only when asked
    placeholders: bool = False  # its writer stores 0 for a formula that it has not calculated
    macintosh: bool = False  # it was saved by Excel for Mac
    locale: str = "en-US"  # in which text is read as values, and values are written as text
    this_year: int | None = None  # of a date written without one; None asks the clock
    # Each function, with its format if it takes one, whose stored results no locale reproduces.
    unreproduced: frozenset[tuple[str, str]] = frozenset()


USUAL = Settings()


class Book:
    def __init__(self) -> None:
        self.name = ""  # of the file, for CELL
        self.strings = StringPool()
        self.sheets: list[Sheet] = []  # in tab order, chart sheets too; then the external ones
        self.active = 0  # the sheet that Excel opens on
        self.names: Names = {}  # by scope and case-folded name
        self.tables: dict[str, Table] = {}  # by case-folded name
        self.settings = Settings()
        self.iterates_by_choice = False  # the caller has overruled the file
        self.failed_links: frozenset[str] = frozenset()  # case-folded sheets that Excel could not fetch
        self.came_with_results = True  # False if no formula of its file held any but 0
        self.number_formats: tuple[str, ...] = ("General",)  # the format code of each cell style
        self.looks: tuple[CellLook, ...] = ()  # of each cell style
        self.added_styles: tuple[tuple[int, int], ...] = ()  # a style, and its copy's built-in format
        self.annex = Annex()
        self.package: object = None  # what the writer needs of the source file; replaced, never changed
        self._by_name: dict[str, int] = {}
        self.epoch = 0
        self.forget_derived()

    def copy(self) -> Book:
        twin = copy.copy(self)
        twin.strings = self.strings.copy()
        twin.sheets = [sheet.copy(twin.strings) for sheet in self.sheets]
        twin.names, twin.tables, twin._by_name = self.names.copy(), self.tables.copy(), self._by_name.copy()
        twin.forget_derived()
        return twin

    def choose_iteration(self, iterate: bool | None) -> None:
        """None leaves it to the file."""
        if iterate is not None and bool(iterate) != self.settings.iterate:
            self.settings, self.iterates_by_choice = self.settings._replace(iterate=bool(iterate)), True

    def add_sheet(self, name: str, *, external: bool = False) -> Sheet:
        sheet = Sheet(name, len(self.sheets), self.strings, external=external)
        self.sheets.append(sheet)
        self._by_name[name.casefold()] = sheet.index
        return sheet

    def set_sheets(self, sheets: list[Sheet]) -> None:
        """In a new order, or with new names. A sheet that is left out takes its names and tables with it."""
        numbers = {sheet.index: index for index, sheet in enumerate(sheets)}
        self.names, self.active = renumbered_names(self.names, numbers), numbers.get(self.active, 0)
        tables = ((key, table) for key, table in self.tables.items() if table.sheet in numbers)
        self.tables = {key: table._replace(sheet=numbers[table.sheet]) for key, table in tables}
        self.sheets, self._by_name = sheets, {}
        for index, sheet in enumerate(sheets):
            sheet.index = self._by_name[sheet.name.casefold()] = index
        self.forget_derived()

    def find_sheet(self, name: str) -> Sheet | None:
        index = self._by_name.get(name.casefold())
        return None if index is None else self.sheets[index]

    def define(self, name: DefinedName) -> None:
        self.names[name.sheet, name.name.casefold()] = name

    def find_name(self, name: str, sheet: int | None) -> DefinedName | None:
        """As a formula on that sheet sees it: the sheet's own name first, then the workbook's."""
        return self.names.get((sheet, name.casefold())) or self.names.get((None, name.casefold()))

    def number_format(self, sheet: Sheet, row: int, column: int) -> str:
        style = sheet.style_at(row, column)
        return self.number_formats[style] if style < len(self.number_formats) else "General"

    @property
    def may_hold_unknown(self) -> bool:
        return any(sheet.may_hold_unknown for sheet in self.sheets)

    def next_epoch(self) -> None:
        """Say that cells which were already read may change. Within an epoch, they do not."""
        self.epoch += 1

    def forget_derived(self) -> None:
        self.next_epoch()
        self._derived: dict[Hashable, tuple[int, int, Any]] = {}
        self._derived_cells = 0
        self.column_indexes: dict[Column, Any] = {}  # each notes the version of its column

    def derived(self, sheet: Sheet, rect: Rect, key: Hashable, build: Callable[[], T]) -> T:
        """Something made from these cells alone, such as an index, kept while they stay the same."""
        key = (sheet.index, rect, key)
        result: T
        epoch, version, result = self._derived.get(key, (-1, -1, None))
        if epoch == self.epoch:
            return result
        current = sum(column.version + 1 for _, column in sheet.columns_in(rect))
        if version != current:
            result = build()
            if key not in self._derived:
                self._derived_cells += sheet.used_part(rect).size + 64
            if self._derived_cells > _CACHED_CELLS:
                self._derived, self._derived_cells = {}, 0
        self._derived[key] = (self.epoch, current, result)
        return result
