"""A batch and its results as an Arrow table, and such tables to a CSV, Parquet or xlsx file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Set
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import numpy as np

from formulacl.access.dates import in_calendar, to_dates
from formulacl.errors import FileError
from formulacl.frames.export import unique
from formulacl.frames.extras import require
from formulacl.frames.files import FORMULA_STARTS, error_column, guarded
from formulacl.frames.outgoing import from_boxes, to_arrow
from formulacl.frames.sweep.generated import Batch
from formulacl.frames.sweep.inputs import input_columns
from formulacl.model.compiled import Compiled, Results
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, ERROR, Boxes, Floats, is_logical, is_text
from formulacl.xlsx.atomic import replacing

_STARTS = f"^([{re.escape(''.join(FORMULA_STARTS))}])"
_SIGNED_NUMBER = r"^[-+][\d.,]+([eE][-+]?\d+)?%?$"


class FileColumns:
    """A file's columns have one type each, which the first batch settles.

    An error, or a value of another type, is left out of its column and told in a last one.
    """

    def __init__(self, model: Compiled) -> None:
        self._dated = {
            name
            for name, cells in (model.inputs | input_columns(model) | model.outputs).items()
            if cells.shows_dates
        }
        self._date1904 = model.book.settings.date1904
        self._kinds: dict[str, str] = {}

    def arrange(self, batch: Batch, results: Results) -> tuple[dict[str, Any], Any]:
        """An Arrow column for each cell of the outputs, and the whole table."""
        pa, outputs, faults = require("pyarrow"), {}, {}
        cells = [
            (output, f"{output}_{number}" if block.shape[1] > 1 else output, np.ascontiguousarray(boxes))
            for output, block in results.boxes.items()
            for number, boxes in enumerate(block.T, 1)
        ]
        names = unique([*batch.shown, *(name for _, name, _ in cells)])[len(batch.shown) :]
        for name, (output, _, boxes) in zip(names, cells, strict=True):
            if name not in self._kinds:
                self._kinds[name] = _kind(boxes, output in self._dated and not _holds_times(boxes))
            fits = self._fits(self._kinds[name], boxes)
            if not fits.all():
                faults[name], boxes = np.where(fits, BLANK, boxes), np.where(fits, boxes, BLANK)
            outputs[name] = self._column(self._kinds[name], boxes, results.strings)
        dated = {
            name: self._dates(column.to_numpy(zero_copy_only=False))
            for name, column in batch.inputs.items()
            if name in self._dated and column.type == "double"
        }
        columns = batch.shown | dated | outputs
        notes = error_column(faults, results.strings) if faults else pa.nulls(batch.rows, pa.string())
        return outputs, pa.table([*columns.values(), notes], unique([*columns, "error"]))

    def _fits(self, kind: str, boxes: Boxes) -> Any:
        if kind == "date":
            return in_calendar(boxes.view(np.float64), self._date1904) | (boxes == 0) | (boxes == BLANK)
        if kind == "logical":
            return is_logical(boxes) | (boxes == BLANK)
        return boxes <= BLANK if kind == "number" else boxes < ERROR

    def _dates(self, days: Floats) -> Any:
        return require("pyarrow").array(to_dates(days, self._date1904), from_pandas=True)

    def _column(self, kind: str, boxes: Boxes, strings: StringPool) -> Any:
        pa = require("pyarrow")
        if kind == "date":
            return self._dates(boxes.view(np.float64))
        wanted = {"number": pa.float64(), "logical": pa.bool_(), "text": pa.string()}[kind]
        return to_arrow(from_boxes(boxes, strings, "keep", str)).cast(wanted)


def _holds_times(boxes: Boxes) -> bool:
    numbers = boxes.view(np.float64)
    return bool(((numbers > 0) & (numbers < 1)).any())


def _kind(boxes: Boxes, dated: bool) -> str:
    if (boxes < BLANK).any() or not (is_text(boxes) | is_logical(boxes)).any():
        return "date" if dated else "number"
    return "text" if is_text(boxes).any() else "logical"


@contextmanager
def writing(path: str) -> Iterator[Callable[[Any, Set[str]], None]]:
    """Gives a call that adds a table to the file, on a thread. The file appears whole or not at all."""
    pa, is_csv = require("pyarrow"), path.lower().endswith(".csv")
    with replacing(path) as file, ExitStack() as stack, ThreadPoolExecutor(1) as thread:
        writer, pending = None, list[Future[None]]()

        def write(table: Any, untyped: Set[str]) -> None:
            nonlocal writer
            try:
                if is_csv:
                    names = table.column_names
                    columns = [_for_spreadsheets(table[name], name in untyped) for name in names]
                    table = pa.table(columns, list(map(guarded, names)))
                writer = writer or stack.enter_context(_writer(file, table.schema, path.lower()))
                writer.write_table(table)
            except pa.ArrowException as error:
                raise FileError(f"cannot write {path}: {error}") from None

        def add(table: Any, untyped: Set[str]) -> None:
            while pending:
                pending.pop().result()
            pending.append(thread.submit(write, table, untyped))

        yield add
        while pending:
            pending.pop().result()


def _writer(file: BinaryIO, schema: Any, path: str) -> Any:
    if path.endswith(".xlsx"):
        from formulacl.frames.sweep.workbooks import SheetWriter

        return SheetWriter(file, schema.names)
    if path.endswith(".csv"):
        return require("pyarrow.csv").CSVWriter(file, schema)
    repeating = [field.name for field in schema if field.type != "double"]
    return require("pyarrow.parquet").ParquetWriter(file, schema, use_dictionary=repeating)


def _for_spreadsheets(column: Any, untyped: bool) -> Any:
    """In an `untyped` column, text such as -5 was a number all along."""
    pa, compute = require("pyarrow"), require("pyarrow.compute")
    kind = column.type
    if pa.types.is_nested(kind):
        return pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    if pa.types.is_timestamp(kind):
        return compute.replace_substring_regex(column.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return column
    column = column.cast(pa.string())
    safe = compute.replace_substring_regex(column, _STARTS, r"'\1")
    return (
        compute.if_else(compute.match_substring_regex(column, _SIGNED_NUMBER), column, safe)
        if untyped
        else safe
    )
