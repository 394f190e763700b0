"""CELL and INFO: facts about a cell and about the workbook."""

from __future__ import annotations

import re

from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import function
from formulacl.functions.core.ranges import Array, Range, Reference, as_reference
from formulacl.functions.core.traits import Spills, Written
from formulacl.sheet.address import Rect, column_name, quote_sheet
from formulacl.sheet.book import CellLook
from formulacl.sheet.sheet import WIDTH_PADDING
from formulacl.sheet.values import CellError, Value

_LABEL_PREFIXES = {"right": '"', "center": "^", "centerContinuous": "^", "fill": "\\"}


# The first pattern that a number format matches gives CELL's code for it.
_DATE_CODES = (
    ("d.*m.*y", "D1"),
    ("m.*d.*y|y.*m.*d", "D4"),
    ("d.*m", "D2"),
    ("m.*y", "D3"),
    ("m.*d", "D5"),
    ("h.*s.*a", "D6"),
    ("h.*a", "D7"),
    ("h.*s", "D8"),
    ("h", "D9"),
)


def _sections(code: str) -> list[str]:
    """Without literal text and padding, but with currency signs, parentheses and colours."""
    code = re.sub(r'\[\$[^-\]][^\]]*\]|"[$€£¥]"', "$", code)
    return re.sub(r'"[^"]*"|[_*].|\\|\[\$[^\]]*\]', "", code).lower().split(";")


def _has_negative_colour(code: str) -> bool:
    return any(re.search(r"\[[a-z]{3}", section) for section in _sections(code)[1:2])


def _format_code(code: str) -> str:
    first = re.sub(r"\[[^\]]{3,}\]|general", "", _sections(code)[0])
    for pattern, name in _DATE_CODES:
        if re.search(pattern, first):
            return name
    name = "G"
    if re.search("[0#]", first) and "/" not in first:
        marks = (("%", "P"), ("e", "S"), ("$", "C"), (",", ","), ("", "F"))
        decimals = re.search(r"\.([0#?]*)|$", first)
        name = next(letter for mark, letter in marks if mark in first) + str(
            len((decimals and decimals[1]) or "")
        )
    return name + "-" * _has_negative_colour(code) + "()" * ("(" in first)


def _spills_width(arguments: Written) -> Spills:
    return "never" if isinstance(asked := arguments[0], str) and asked.lower() != "width" else "sometimes"


def _leaves_the_value(arguments: Written) -> bool:
    return isinstance(asked := arguments[0], str) and asked.lower() not in ("contents", "type", "prefix")


@function(
    volatile="surroundings",
    positional=True,
    own_cell="reference",
    locates="reference",
    locates_if=_leaves_the_value,
    spills=_spills_width,
    references_only=True,
)
def cell(context: Context, info_type: str, reference: Range | None = None) -> Value | Range:
    """A fact about the first cell of a reference, such as its "address", "contents", "type" or "format"."""
    own = Reference(context.book, context.sheet, Rect.cell(context.row, context.column))
    target = own if reference is None else as_reference(reference)
    sheet, (row, column) = target.sheet, target.rect.first
    code = context.book.number_format(sheet, row, column)
    style = sheet.style_at(row, column)
    look = context.book.looks[style] if style < len(context.book.looks) else CellLook()
    match info_type.lower():
        case "address":
            prefix = "" if sheet is context.sheet else quote_sheet(f"[{context.book.name}]{sheet.name}") + "!"
            return f"{prefix}${column_name(column)}${row + 1}"
        case "filename":
            return f"[{context.book.name}]{sheet.name}"
        case "row":
            return row + 1.0
        case "col":
            return column + 1.0
        case "contents":
            return target[0, 0]
        case "type":
            return "b" if (value := target[0, 0]) is None else "l" if isinstance(value, str) else "v"
        case "format":
            return _format_code(code)
        case "color":
            return float(_has_negative_colour(code))
        case "parentheses":
            return float("(" in _sections(code)[0])
        case "protect":
            return float(look.locked)
        case "prefix":
            return _LABEL_PREFIXES.get(look.alignment, "'") if isinstance(target[0, 0], str) else ""
        case "width":
            width = next((width for run, width in sheet.widths if column in run), sheet.usual_width)
            return Array([[max(0.0, (width - WIDTH_PADDING + 0.5) // 1), width == sheet.usual_width]])
    raise CellError.VALUE


def _asks_about_the_computer(arguments: Written) -> str | None:
    if str(arguments[0]).lower() in ("directory", "origin", "osversion"):
        return f'INFO("{arguments[0]}") needs data from outside the file'
    return None


@function(volatile="surroundings", refuses=_asks_about_the_computer)
def info(context: Context, type_text: str) -> Value:
    """A fact about Excel that the file settles: "numfile", "recalc", "release" or "system"."""
    settings = context.book.settings
    match type_text.lower():
        case "numfile":
            return float(sum(not sheet.external for sheet in context.book.sheets))
        case "recalc":
            return "Manual" if settings.manual else "Automatic"
        case "release":
            return "16.0"
        case "system":
            return "mac" if settings.macintosh else "pcdos"
        case "memavail" | "memused" | "totmem" | "directory" | "origin" | "osversion":
            raise CellError.NA
    raise CellError.VALUE
