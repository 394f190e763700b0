"""Fills sheets with what the native scanner finds: values, styles and groups."""

from __future__ import annotations

import re

import numpy as np

from formulacl import limits
from formulacl.native.scan import Scan
from formulacl.sheet.address import Rect, cell_name, parse_cell
from formulacl.sheet.book import Book
from formulacl.sheet.groups import DataTable, Formula, Group, Kind
from formulacl.sheet.groupset import GroupSet
from formulacl.sheet.packed import PackedGroups
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.styles import FileStyles, PackedStyles
from formulacl.sheet.values import ERROR, ERROR_CODES, TEXT, Boxes, Integers, number_box
from formulacl.xlsx.metadata import Metadata
from formulacl.xlsx.scanning import Scanner

_VALUE_ERROR = ERROR_CODES["#VALUE!"]
# Formats of whole columns often run to XFD. They are kept this far past the last cell.
_SPARE_COLUMNS = 64


class CellReader:
    def __init__(self, scanner: Scanner, book: Book, metadata: Metadata) -> None:
        self.scan, self._book, self._metadata = scanner.scan, book, metadata
        self.shared_strings = self._text_boxes(scanner.shared_texts)
        self.has_results = False  # whether any formula holds a value other than 0
        self._zeros: dict[Sheet, Integers] = {}

    def _text_boxes(self, texts: list[str]) -> Boxes:
        return self._book.strings.intern_all(texts) + TEXT

    def literal_boxes(self, scan: Scan) -> Boxes:
        texts = self._text_boxes(scan.texts())
        return np.concatenate([texts, np.fromiter(map(self._special_box, scan.specials()), np.int64)])

    def _special_box(self, special: str) -> int:
        kind, text = special[0], special[1:]
        if kind == "d":
            return number_box(_serial(text, self._book.settings.date1904))
        if kind == "m":
            return ERROR + self._metadata.errors.get(int(text), _VALUE_ERROR)
        return ERROR + ERROR_CODES.get(text.upper(), _VALUE_ERROR)

    def fill_values(self, sheet: Sheet, scan: Scan, grid: int, literals: Boxes) -> None:
        runs = scan.style_runs(grid)
        sheet.set_columns(scan.take_columns(grid, self.shared_strings, literals))
        defaults = scan.column_styles()[: sheet.used_columns + _SPARE_COLUMNS]
        sheet.styles = FileStyles(PackedStyles(*runs, defaults))
        self._zeros[sheet] = scan.zeros(grid)
        sheet.uncalculated = tuple(map(Rect._make, scan.uncalculated(grid)))
        sheet.hidden_rows = frozenset(scan.hidden_rows(grid))

    def note_placeholders(self) -> None:
        """The formulas that hold 0 were never calculated."""
        for sheet, runs in self._zeros.items():
            sheet.uncalculated += tuple(Rect(top, left, end, left + 1) for left, top, end in runs.tolist())

    def fill_groups(self, sheet: Sheet, scan: Scan) -> frozenset[Group]:
        """Gives the groups that are not filled formulas."""
        packed = PackedGroups(scan.groups(0), *scan.formulas())  # the scanner has made their room
        sheet.groups = GroupSet(packed=packed)
        self.has_results |= scan.has_results
        blocks = [self._block(Rect._make(rect), text, table, cm) for rect, text, table, cm in scan.blocks(0)]
        for edges, form, cm in scan.cell_arrays(0):
            rect, formula = Rect._make(edges), packed.formula(form)
            if rect.size > 1:
                sheet.add_groups([Group(rect, formula, Kind.EACH_ARRAY, dynamic=cm in self._metadata.spills)])
            else:
                from formulacl.formula.text import shifted

                blocks.append(self._block(rect, shifted(formula, rect.top, rect.left), False, cm))
        for block in blocks:
            if block.rect.size > limits.ARRAY_CELLS:
                fault = f"the array at {sheet.label(block.rect)} has more than {limits.ARRAY_CELLS:,} cells"
                raise limits.passed("ARRAY_CELLS", fault)
        sheet.add_groups(blocks)
        return frozenset(blocks)

    def _block(self, rect: Rect, text: str, is_data_table: bool, cell_metadata: int) -> Group:
        if is_data_table:
            return _data_table(rect, text)
        kind = Kind.SPILL if cell_metadata in self._metadata.spills else Kind.ARRAY
        return Group(rect, Formula(text, rect.top, rect.left), kind)


def _data_table(rect: Rect, tag: str) -> Group:
    attributes = {name: value for name, _, value in re.findall(r"""(\w+)\s*=\s*(["'])(.*?)\2""", tag)}
    flags = {name for name, value in attributes.items() if value in ("1", "true")}
    first, second = (
        parse_cell(attributes[f"r{n}"]) if attributes.get(f"r{n}") and f"del{n}" not in flags else None
        for n in (1, 2)
    )
    if "dt2D" in flags:
        table = DataTable(first, second) if first and second else DataTable(None, None)
    else:
        table = DataTable(first, None) if "dtr" in flags else DataTable(None, first)
    text = f"TABLE({','.join(cell_name(*cell) if cell else '' for cell in table)})"
    return Group(rect, Formula(text, rect.top, rect.left), Kind.DATA_TABLE, table)


def _serial(text: str, date1904: bool) -> float:
    """Of an ISO 8601 date, time or duration."""
    import datetime

    from formulacl.functions.core.serials import from_datetime

    value: datetime.datetime | datetime.time | datetime.timedelta
    if duration := re.fullmatch(r"P(?:([\d.]+)D)?T?(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?", text):
        days, hours, minutes, seconds = map(float, duration.groups("0"))
        value = datetime.timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    elif re.match(r"T|\d\d:", text):
        value = datetime.time.fromisoformat(text)
    else:
        value = datetime.datetime.fromisoformat(text)
    return from_datetime(value, date1904)
