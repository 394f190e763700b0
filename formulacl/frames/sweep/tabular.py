"""Scenarios from the rows of a CSV, Parquet or xlsx table."""

from __future__ import annotations

import csv
import functools
import itertools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from formulacl.access.references import choices, own_sheets
from formulacl.access.sources import read_source
from formulacl.access.view import View
from formulacl.errors import FileError, InputError
from formulacl.frames.export import Block, column_names, filled_part
from formulacl.frames.extras import require
from formulacl.frames.incoming import find_column, loose
from formulacl.frames.outgoing import to_arrow
from formulacl.frames.sweep.fields import Notation, decimal_mark
from formulacl.frames.sweep.generated import Batch
from formulacl.plugin.registry import Registry
from formulacl.sheet.address import Rect
from formulacl.sheet.values import BLANK, Value
from formulacl.workbook import start_engine

_DELIMITERS = ",;\t|"
_HEADER_ROWS = 100  # in which the header must be
_SAMPLED_ROWS = 1_000  # of each batch, until they show the decimal mark
_TEXT_FIELDS = 1 << 18  # in a batch, since each is a Python object
_TOTALS = ("total", "totals", "grand total", "sum")
_LOGICALS = {"true": True, "false": False, "1": True, "0": False}


class _Rows(NamedTuple):
    columns: dict[str, Any]  # of Arrow arrays
    numbers: Any  # of the rows, as the user counts them


class Rows:
    """`usual` is each input's value in the workbook, whose type its column must have."""

    def __init__(self, path: str, usual: Mapping[str, Value], mark: str | None, date1904: bool) -> None:
        self._path, self._usual, self._mark, self._date1904 = path, usual, mark, date1904
        self._likely_mark: str | None = "."
        self._is_csv = False
        self.total: int | None = None

    def batches(self, size: int) -> Iterator[Batch]:
        readers = {".parquet": self._parquet, ".pq": self._parquet}
        readers |= dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), self._workbook)
        read, last = readers.get(os.path.splitext(self._path)[1].lower(), self._text), None
        try:
            for rows in read(size):
                if len(rows.numbers):
                    last = rows
                    yield self._batch(rows)
        except UnicodeError:
            raise FileError(f"{self._path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
        except (OSError, csv.Error, require("pyarrow").ArrowException) as error:
            raise FileError(
                f"cannot read {self._path}: {getattr(error, 'strerror', None) or error}"
            ) from None
        if last is None:
            raise InputError(f"{self._path} has no rows under its header")
        if any(str(column[-1]).strip(" :").casefold() in _TOTALS for column in last.columns.values()):
            message = f"{self._path}, row {last.numbers[-1]} looks like a total, and was run as a scenario"
            warnings.warn(message, stacklevel=2)

    def _batch(self, rows: _Rows) -> Batch:
        names, shown = list(rows.columns), dict(rows.columns)
        self._check_header(names)
        headings = {name: names[find_column(names, name) or 0] for name in self._usual}
        numeric = [
            shown[heading] for name, heading in headings.items() if not isinstance(self._usual[name], str)
        ]
        fields = (
            field for column in numeric if _is_text(column) for field in column[:_SAMPLED_ROWS].to_pylist()
        )
        self._mark = self._mark or decimal_mark(filter(None, fields))
        for name, heading in headings.items():
            place = functools.partial(self._place, heading, rows.numbers)
            shown[heading] = self._typed(shown[heading], self._usual[name], place)
        if not self._mark and self._likely_mark:
            self._mark = self._likely_mark
        renamed = {heading: name for name, heading in headings.items()}
        shown = {renamed.get(heading, heading): column for heading, column in shown.items()}
        untyped = frozenset(shown.keys() - headings.keys() if self._is_csv else ())
        return Batch(len(rows.numbers), shown, {name: shown[name] for name in headings}, untyped)

    def _place(self, heading: str, numbers: Any, row: int) -> str:
        return f"{self._path}, row {numbers[row]}, column {heading!r}"

    def _typed(self, column: Any, usual: Value, name_at: Callable[[int], str]) -> Any:
        pa, compute = require("pyarrow"), require("pyarrow.compute")
        column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
        if isinstance(usual, str):
            return compute.if_else(compute.equal(column, ""), None, column) if _is_text(column) else column
        if not _is_text(column):
            if (row := compute.is_null(column, nan_is_null=True).index(True).as_py()) >= 0:
                raise InputError(f"{name_at(row)}: the value is missing")
            return column
        column = compute.utf8_trim_whitespace(column.cast(pa.string()))
        if not isinstance(usual, bool):
            return Notation(self._mark or self._likely_mark, self._date1904).numbers(column, name_at)
        places = compute.index_in(compute.utf8_lower(column), pa.array(list(_LOGICALS)))
        if (row := places.is_null().index(True).as_py()) >= 0:
            raise InputError(f"{name_at(row)}: {column[row].as_py()!r} is neither TRUE nor FALSE")
        return pa.array(list(_LOGICALS.values())).take(places)

    def _matches(self, row: Iterable[str]) -> tuple[int, int]:
        """How much a row looks like the header. A title has fewer fields."""
        fields = [loose(field) for field in row if field.strip()]
        return sum(loose(name) in fields for name in self._usual), min(len(fields), 2)

    def _check_header(self, names: Sequence[str]) -> None:
        for name in self._usual:
            try:
                place = find_column(names, name)
            except InputError as error:
                raise InputError(f"{self._path}: {error}") from None
            if place is None:
                raise InputError(f"{self._path} has no column {name!r}{choices(name, filter(None, names))}")

    def _named(self, headings: Sequence[str], left: int = 0) -> list[str]:
        self._check_header(headings)
        return column_names([heading.strip() for heading in headings], left)

    def _parquet(self, size: int) -> Iterator[_Rows]:
        with open(self._path, "rb") as source:
            file, first = (
                require("pyarrow.parquet").ParquetFile(source, pre_buffer=False, buffer_size=1 << 20),
                1,
            )
            self.total, names = file.metadata.num_rows, self._named(file.schema_arrow.names)
            for batch in file.iter_batches(max(size // -(-len(names) // 8), 1)):
                yield _Rows(dict(zip(names, batch.columns, strict=True)), range(first, first + len(batch)))
                first += len(batch)

    def _text(self, size: int) -> Iterator[_Rows]:
        pa, trim = require("pyarrow"), require("pyarrow.compute").utf8_trim_whitespace
        self._is_csv = True
        with open(self._path, encoding="utf-8-sig", newline="") as file:
            head = list(itertools.islice(file, _HEADER_ROWS))
            if not head:
                return
            delimiter, start = max(
                itertools.product(_DELIMITERS, range(len(head))),
                key=lambda pair: self._matches(next(csv.reader([head[pair[1]]], delimiter=pair[0]), [])),
            )
            if delimiter not in head[start]:  # one column, in which a comma is part of a number
                delimiter = "\t"
            if delimiter == ";" or (delimiter != "," and "," in "".join(head[start:])):
                self._likely_mark = None
            reader = csv.reader(
                itertools.chain(head[start:], file), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            headings = next(reader)
            while (
                headings
                and not headings[-1].strip()
                and self._is_unused(head[start:], delimiter, len(headings))
            ):
                headings.pop()
            names = self._named(headings)
            filled = ((start + reader.line_num, row) for row in reader if "".join(row).strip())
            while block := list(itertools.islice(filled, min(size, _TEXT_FIELDS // len(names) + 1))):
                numbers, rows = zip(*block, strict=True)
                if set(map(len, rows)) != {len(names)}:
                    rows = tuple(self._evened(number, row, len(names)) for number, row in block)
                columns = zip(names, zip(*rows, strict=True), strict=True)
                yield _Rows({name: trim(pa.array(fields, pa.string())) for name, fields in columns}, numbers)

    @staticmethod
    def _is_unused(lines: list[str], delimiter: str, column: int) -> bool:
        return not any("".join(row[column - 1 :]).strip() for row in csv.reader(lines, delimiter=delimiter))

    def _evened(self, number: int, row: list[str], width: int) -> list[str]:
        if "".join(row[width:]).strip():
            raise InputError(
                f"{self._path}, row {number}: it has {len(row)} fields, and the header has {width}"
            )
        return row[:width] + [""] * (width - len(row))

    def _workbook(self, size: int) -> Iterator[_Rows]:
        """From the sheet that has the inputs' names. An Excel table ends above its totals."""
        book, candidates = read_source(self._path), []
        View(start_engine(book, Registry(), "host", None, None)).calculate()
        for sheet in own_sheets(book):
            rect = filled_part(sheet).rect
            head = sheet.read(rect._replace(bottom=min(rect.bottom, rect.top + _HEADER_ROWS)))
            for row, values in enumerate(book.strings.unbox_all(head), rect.top):
                score = self._matches(value for value in values if isinstance(value, str))
                candidates.append((score, sheet, rect._replace(top=row)))
        if not candidates:
            return
        _, sheet, rect = max(candidates, key=lambda candidate: candidate[0])
        for table in book.tables.values():
            is_headed = (table.sheet, table.rect.top) == (sheet.index, rect.top)
            if is_headed and self._matches(table.columns)[0] == len(self._usual):
                rect = Rect(rect.top, table.rect.left, table.body.bottom, table.rect.right)
        block = Block.of(book, sheet, rect)
        names = self._named([block.heading(0, offset) for offset in range(rect.width)], rect.left)
        kept = np.flatnonzero((block.boxes[1:] != BLANK).any(axis=1))
        columns = {
            name: to_arrow(block.values(1, offset, "keep", True)).take(kept)
            for offset, name in enumerate(names)
            if (block.boxes[:, offset] != BLANK).any()
        }
        self.total = len(kept)
        for first in range(0, len(kept), size):
            cut = slice(first, first + size)
            yield _Rows({name: column[cut] for name, column in columns.items()}, kept[cut] + rect.top + 2)


def _is_text(column: Any) -> bool:
    return str(column.type) in ("string", "large_string", "string_view")
