"""One sheet as a CSV or Parquet file."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from formulacl.access.dates import date_styles, in_calendar, styles_at
from formulacl.access.references import Place
from formulacl.frames.export import Block, filled_part, unique
from formulacl.frames.extras import require
from formulacl.frames.outgoing import new_frame
from formulacl.functions.core import serials
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.distinct import distinct_rows
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, ERROR, TEXT, Boxes, Value
from formulacl.xlsx.atomic import replacing

# A spreadsheet takes a field that begins with one of these for a formula, even in quotes.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_BLOCK_CELLS = 1 << 17


def guarded(text: str) -> str:
    return "'" + text if text.startswith(FORMULA_STARTS) else text


def write_sheet(book: Book, sheet: Sheet, path: str) -> None:
    place = filled_part(sheet).checked()
    with replacing(path) as file:
        if os.path.splitext(path)[1].lower() == ".csv":
            _write_csv(book, sheet, place.rect, file)
        else:
            _write_parquet(Block.of(book, sheet, place.rect), file)


def error_column(faults: Mapping[str, Boxes], strings: StringPool) -> Any:
    """Arrow text for each row, such as `npv: #DIV/0!; irr: #NUM!`. A fault is BLANK where there is none."""
    pa, columns = require("pyarrow"), list(faults.values())
    rows, numbers = distinct_rows(columns, len(columns[0]))
    notes = [
        "; ".join(
            f"{name}: {strings.unbox(box) if box != TEXT else 'empty text'}"
            for name, boxes in faults.items()
            if (box := int(boxes[row])) != BLANK
        )
        for row in rows.tolist()
    ]
    return pa.array([note or None for note in notes], pa.string()).take(numbers)


def _write_parquet(block: Block, file: BinaryIO) -> None:
    """A typed column has no place for an error, so a last column tells of them."""
    failed = block.boxes >= ERROR
    failed[:1] = False
    columns = block._replace(boxes=np.where(failed, BLANK, block.boxes)).columns(True, "keep", True)
    table = new_frame("pyarrow", columns)
    if failed.any():
        faults = np.where(failed, block.boxes, BLANK)[-len(table) :]
        notes = error_column(dict(zip(columns, faults.T, strict=True)), block.book.strings)
        table = table.append_column(unique([*columns, "error"])[-1], notes)
    require("pyarrow.parquet").write_table(table, file)


def _write_csv(book: Book, sheet: Sheet, rect: Rect, file: BinaryIO) -> None:
    step = max(_BLOCK_CELLS // max(rect.width, 1), 1)
    styles = date_styles(book)
    for top in range(rect.top, rect.bottom, step):
        bottom, text = min(top + step, rect.bottom), io.StringIO()
        strips = (Rect(top, column, bottom, column + 1) for column in range(rect.left, rect.right))
        columns = [_fields(book, Place(sheet, strip), styles) for strip in strips]
        csv.writer(text).writerows(zip(*columns, strict=True))
        file.write(text.getvalue().encode(errors="replace"))


def _fields(book: Book, strip: Place, dated_styles: list[int]) -> list[object]:
    """Numbers keep all their digits, whatever their format."""
    boxes = strip.sheet.read(strip.rect)[:, 0]
    others = boxes >= BLANK
    numbers = np.where(others, 0.0, boxes.view(np.float64))
    fields = numbers.astype(object)
    whole = (numbers == np.rint(numbers)) & (np.abs(numbers) < 1e15)
    fields[whole] = numbers[whole].astype(np.int64)
    kinds, places = np.unique(boxes[others], return_inverse=True)
    fields[others] = np.array(list(map(_field, book.strings.unbox_all(kinds))), object)[places]
    if dated_styles:
        date1904, rows = book.settings.date1904, np.arange(strip.rect.top, strip.rect.bottom)
        dated = np.isin(styles_at(strip.sheet, strip.rect.left, rows), dated_styles) & in_calendar(
            numbers, date1904
        )
        days, places = np.unique(numbers[dated], return_inverse=True)
        fields[dated] = np.array([_moment(serial, date1904) for serial in days.tolist()], object)[places]
    return list(fields)


def _field(value: Value) -> str:
    if isinstance(value, str):
        return guarded(value)
    return "" if value is None else str(value).upper()


def _moment(serial: float, date1904: bool) -> str:
    text = serials.to_datetime(serial, date1904).isoformat(" ", "milliseconds")
    return text.removesuffix(".000").removesuffix(" 00:00:00")
