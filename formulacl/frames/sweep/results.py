"""A batch and its results as an Arrow table, and such tables to a CSV or Parquet file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from formulacl.frames.export import unique
from formulacl.frames.extras import require
from formulacl.frames.files import FORMULA_STARTS, error_column, guarded
from formulacl.frames.models import Results
from formulacl.frames.outgoing import Values, from_boxes, to_arrow
from formulacl.frames.sweep.generated import Batch
from formulacl.functions.core import serials
from formulacl.scenarios.model import Model
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import BLANK, ERROR, Boxes, is_logical, is_text
from formulacl.xlsx.atomic import replacing

_STARTS = f"^([{re.escape(''.join(FORMULA_STARTS))}])"
_SIGNED_NUMBER = r"^[-+][\d.,]+([eE][-+]?\d+)?%?$"


class Layout:
    """A file's columns have one type each, which the first batch settles.

    An error, or a value of another type, is left out of its column and told in a last one.
    """

    def __init__(self, model: Model) -> None:
        self._dated = {name for name, cells in model._outputs.items() if cells.shows_dates}
        self._date1904 = model._extract.book.settings.date1904
        self._kinds: dict[str, str] = {}

    def arrange(self, batch: Batch, results: Results) -> tuple[dict[str, Any], Any]:
        """An Arrow column for each cell of the outputs, and the whole table."""
        pa, outputs, faults = require("pyarrow"), {}, {}
        cells = [
            (output, f"{output}_{number}" if block.shape[1] > 1 else output, np.ascontiguousarray(boxes))
            for output, block in results.boxes.items()
            for number, boxes in enumerate(block.T, 1)
        ]
        names = unique([*batch.inputs, *(name for _, name, _ in cells)])[len(batch.inputs) :]
        for name, (output, _, boxes) in zip(names, cells, strict=True):
            if name not in self._kinds:
                self._kinds[name] = _kind(boxes, output in self._dated)
            fits = self._fits(self._kinds[name], boxes)
            if not fits.all():
                faults[name], boxes = np.where(fits, BLANK, boxes), np.where(fits, boxes, BLANK)
            outputs[name] = self._column(self._kinds[name], boxes, results.strings)
        columns = batch.shown | outputs
        notes = error_column(faults, results.strings) if faults else pa.nulls(batch.rows, pa.string())
        return outputs, pa.table([*columns.values(), notes], unique([*columns, "error"]))

    def _fits(self, kind: str, boxes: Boxes) -> Any:
        if kind == "date":
            days = boxes.view(np.float64)
            return (days >= 0) & (days < serials.LAST_DAY + 1 - serials.epoch(self._date1904)) | (
                boxes == BLANK
            )
        if kind == "logical":
            return is_logical(boxes) | (boxes == BLANK)
        return boxes <= BLANK if kind == "number" else boxes < ERROR

    def _column(self, kind: str, boxes: Boxes, strings: StringPool) -> Any:
        pa = require("pyarrow")
        if kind == "date":
            return pa.array(Values(boxes.view(np.float64)).as_dates(self._date1904).array, from_pandas=True)
        wanted = {"number": pa.float64(), "logical": pa.bool_(), "text": pa.string()}[kind]
        return to_arrow(from_boxes(boxes, strings, "keep", str)).cast(wanted)


def _kind(boxes: Boxes, dated: bool) -> str:
    if (boxes < BLANK).any() or not (is_text(boxes) | is_logical(boxes)).any():
        return "date" if dated else "number"
    return "text" if is_text(boxes).any() else "logical"


@contextmanager
def writing(path: str) -> Iterator[Callable[[Any], None]]:
    """Gives a call that adds a table to the file, on a thread. The file appears whole or not at all."""
    is_csv = path.lower().endswith(".csv")
    with replacing(path) as file, ExitStack() as stack, ThreadPoolExecutor(1) as thread:
        writer, pending = None, list[Future[None]]()

        def write(table: Any) -> None:
            nonlocal writer
            table = _for_spreadsheets(table) if is_csv else table
            if writer is None and is_csv:
                writer = stack.enter_context(require("pyarrow.csv").CSVWriter(file, table.schema))
            elif writer is None:
                repeating = [field.name for field in table.schema if field.type != "double"]
                opened = require("pyarrow.parquet").ParquetWriter(
                    file, table.schema, use_dictionary=repeating
                )
                writer = stack.enter_context(opened)
            writer.write_table(table)

        def add(table: Any) -> None:
            while pending:
                pending.pop().result()
            pending.append(thread.submit(write, table))

        yield add
        while pending:
            pending.pop().result()


def _for_spreadsheets(table: Any) -> Any:
    pa, compute = require("pyarrow"), require("pyarrow.compute")
    columns = []
    for column in table.columns:
        if pa.types.is_nested(column.type):
            column = pa.array(
                [None if value is None else str(value) for value in column.to_pylist()], pa.string()
            )
        elif pa.types.is_timestamp(column.type):
            column = compute.replace_substring_regex(column.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
        elif not pa.types.is_primitive(column.type) and not pa.types.is_decimal(column.type):
            column = column.cast(pa.string())
            if column.null_count < len(column):
                # A column that only passes through a CSV is text, whatever it holds.
                is_number = compute.match_substring_regex(column, _SIGNED_NUMBER)
                column = compute.if_else(
                    is_number, column, compute.replace_substring_regex(column, _STARTS, r"'\1")
                )
        columns.append(column)
    return pa.table(columns, list(map(guarded, table.column_names)))
