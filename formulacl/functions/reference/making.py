"""Functions that give a reference, or the text of one."""

from __future__ import annotations

import re
from typing import Annotated

from formulacl.functions.core.coercion import nudged, to_text
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Operand, WhenEmpty, function
from formulacl.functions.core.locales import locale_named
from formulacl.functions.core.ranges import Range, Reference, as_reference
from formulacl.functions.core.traits import Form
from formulacl.sheet.address import COLUMNS, ROWS, Rect, column_name, quote_sheet
from formulacl.sheet.values import CellError, Value

_R1C1 = r"(?i)(R(\d{1,7}|\[[-+]?\d{1,7}\])?)?(C(\d{1,5}|\[[-+]?\d{1,5}\])?)?"


def _extent(start: int, size: float, limit: int) -> tuple[int, int]:
    """A negative size reaches backwards from the start. A fraction of one cell is that cell."""
    length = int(size) or (size > 0) - (size < 0)
    first, end = (start, start + length) if length > 0 else (start + length + 1, start + 1)
    if length == 0 or first < 0 or end > limit:
        raise CellError.REF
    return first, end


@function(
    form=Form.OFFSET,
    volatile="precedents",
    dynamic=True,
    positional=True,
    locates="reference",
    reference="new",
    references_only=True,
)
def offset(
    reference: Range, rows: int, columns: int, height: float | None = None, width: float | None = None
) -> Range:
    """A reference moved by some rows and columns, and optionally resized."""
    origin = as_reference(reference)
    rect = origin.rect
    top, bottom = _extent(rect.top + rows, rect.height if height is None else height, origin.sheet.height)
    left, right = _extent(rect.left + columns, rect.width if width is None else width, COLUMNS)
    return Reference(origin.book, origin.sheet, Rect(top, left, bottom, right))


def _coordinate(text: str | None, own: int, limit: int) -> int:
    if text is None:
        return own
    if text.startswith("["):
        return (own + int(text[1:-1])) % limit
    if not 1 <= int(text) <= limit:
        raise CellError.REF
    return int(text) - 1


def _r1c1_letters(context: Context) -> str:
    return locale_named(context.settings.locale).dialect.r1c1


def _in_english(text: str, context: Context) -> str:
    """R1C1 text in the letters of a locale, such as Z1S(-1)."""
    if (letters := _r1c1_letters(context)) == "RC[]":
        return text
    sheet, mark, cells = text.rpartition("!")
    english = cells.upper().translate(str.maketrans(letters, "RC[]"))
    return sheet + mark + english if re.fullmatch(r"[-RC\d\[\]:]+", english) else text


def _r1c1_to_a1(text: str, context: Context) -> str:
    sheet, mark, address = text.rpartition("!")
    corners = []
    for corner in address.strip().split(":"):
        match = re.fullmatch(_R1C1, corner)
        if not match or not corner:
            if re.fullmatch(r"\$?[A-Za-z]{1,3}\$?\d+", corner):
                raise CellError.REF
            return text  # a name
        letters = column_name(_coordinate(match[4], context.column, COLUMNS)) if match[3] else ""
        corners.append(letters + (str(_coordinate(match[2], context.row, ROWS) + 1) if match[1] else ""))
    return f"{sheet}{mark}{corners[0]}:{corners[-1]}"


@function(form=Form.INDIRECT, volatile="precedents", dynamic=True, reference="new", spills="sometimes")
def indirect(context: Context, text: str, a1: Annotated[bool, WhenEmpty(False)] = True) -> Operand:
    """The reference that a text names, in A1 or R1C1 style."""
    found: Operand = context.evaluate(
        context, text if a1 else _r1c1_to_a1(_in_english(text, context), context)
    )
    return found


@function(form=Form.ADDRESS)
def address(
    context: Context, row: float, column: float, kind: int = 1, a1: bool = True, sheet: str | None = None
) -> str:
    """The address of a cell as text. Kind 1 is absolute, 2 fixes the row, 3 the column and 4 neither."""
    row, column = int(nudged(row)), int(nudged(column))
    row_fixed, column_fixed = kind in (1, 2), kind in (1, 3)
    lowest_row = 1 if a1 or row_fixed else 1 - ROWS
    lowest_column = 1 if a1 or column_fixed else 1 - COLUMNS
    if not (1 <= kind <= 4 and lowest_row <= row <= ROWS and lowest_column <= column <= COLUMNS):
        raise CellError.VALUE
    if a1:
        text = f"{'$' * column_fixed}{column_name(column - 1)}{'$' * row_fixed}{row}"
    else:
        parts = ("R", row, row_fixed), ("C", column, column_fixed)
        text = "".join(
            f"{axis}{at}" if fixed else f"{axis}[{at}]" if at else axis for axis, at, fixed in parts
        ).translate(str.maketrans("RC[]", _r1c1_letters(context)))
    if sheet is None:
        return text
    bare = re.sub(r"^\[[\w.]+\]", "", sheet)
    return f"{sheet if not bare or quote_sheet(bare) == bare else quote_sheet(sheet)}!{text}"


@function(reference="part", spills="never")
def single(context: Context, value: Operand) -> Operand:
    """The operator `@`: the cell of a range in line with the formula, or the first item of an array."""
    if not isinstance(value, Reference):
        return value[0, 0] if isinstance(value, Range) else value
    cell = context.intersect(value)
    if cell is None:
        raise CellError.VALUE
    return Reference(value.book, value.sheet, Rect.cell(*cell))


@function(form=Form.ANCHORARRAY, positional=True, reference="new", references_only=True)
def anchorarray(anchor: Range) -> Range:
    """The operator `#`: all the cells that a formula spills into."""
    if not isinstance(anchor, Reference) or anchor.shape != (1, 1):
        raise CellError.REF
    # Reading the anchor has it calculated first, which settles the size of its spill.
    if anchor[0, 0] == CellError.SPILL:
        raise CellError.REF
    group = anchor.sheet.groups.at(anchor.rect.top, anchor.rect.left)
    if group is not None and group.kind.is_filled:
        return anchor
    if group is None or group.rect.first != anchor.rect.first:
        raise CellError.REF
    return Reference(anchor.book, anchor.sheet, group.rect)


@function
def hyperlink(context: Context, location: Value, *label: Value) -> Value:
    """What a link shows: its label, or else its location. Nothing is opened."""
    if isinstance(location, CellError):
        return location
    return label[0] if label else to_text(location, context.settings)
