"""Finds the header of a CSV, Parquet or xlsx table, and reads the rows under it."""

from __future__ import annotations

import csv
import itertools
import math
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from formulacl.access.references import choices, find_sheet, own_sheets
from formulacl.access.sources import read_source, start_engine
from formulacl.access.view import View
from formulacl.errors import FileError, InputError
from formulacl.frames.export import Block, column_names, filled_part
from formulacl.frames.extras import require
from formulacl.frames.incoming import find_column, loose
from formulacl.frames.outgoing import to_arrow
from formulacl.plugin.registry import Registry
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK

_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # in which Excel saves text; the first that fits is taken
_ENCODING_BYTES = 1 << 24
_HEADER_ROWS = 100  # in which the header must be
_TEXT_FIELDS = 1 << 18  # in a batch, since each is a Python object


class RowBatch(NamedTuple):
    columns: dict[str, Any]  # of Arrow arrays
    numbers: Any  # of the rows, as the user counts them


def _encoding(path: str) -> str:
    """A file that is too large to hold is judged by its beginning."""
    with open(path, "rb") as file:
        sample = file.read(_ENCODING_BYTES)
        sample = sample[: sample.rfind(b"\n")] if file.read(1) else sample
    fitting = require("charset_normalizer").from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    return str(min((each.encoding for each in fitting), key=_ENCODINGS.index, default="utf_8"))


class RowReader:
    """`wanted` are the names that the header must have."""

    def __init__(self, path: str, wanted: Collection[str], sheet: str | None) -> None:
        self._path, self._wanted, self._sheet = path, wanted, sheet
        self.likely_mark: str | None = None  # of decimals, going by the delimiter
        self.is_csv = False
        self.total: int | None = None

    def parts(self, size: int) -> Iterator[RowBatch]:
        readers = {".parquet": self._parquet, ".pq": self._parquet}
        readers |= dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), self._workbook)
        read = readers.get(os.path.splitext(self._path)[1].lower(), self._text)
        try:
            yield from (part for part in read(size) if len(part.numbers))
        except UnicodeError:
            raise FileError(
                f"{self._path} is not UTF-8, UTF-16 or Windows-1252: save it as 'CSV UTF-8'"
            ) from None
        except (OSError, csv.Error, require("pyarrow").ArrowException) as error:
            raise FileError(
                f"cannot read {self._path}: {getattr(error, 'strerror', None) or error}"
            ) from None

    def _matches(self, row: Iterable[str]) -> tuple[int, int]:
        """How much a row looks like the header. A title has fewer fields."""
        fields = [loose(field) for field in row if field.strip()]
        return sum(loose(name) in fields for name in self._wanted), min(len(fields), 2)

    def _named(self, names: Sequence[str], left: int = 0) -> list[str]:
        for name in self._wanted:
            try:
                place = find_column(names, name)
            except InputError as error:
                raise InputError(f"{self._path}: {error}") from None
            if place is None:
                raise InputError(f"{self._path} has no column {name!r}{choices(name, filter(None, names))}")
        return column_names([name.strip() for name in names], left)

    def _parquet(self, size: int) -> Iterator[RowBatch]:
        with open(self._path, "rb") as source:
            file, first = (
                require("pyarrow.parquet").ParquetFile(source, pre_buffer=False, buffer_size=1 << 20),
                1,
            )
            self.total, names = file.metadata.num_rows, self._named(file.schema_arrow.names)
            for batch in file.iter_batches(max(size // -(-len(names) // 8), 1)):
                yield RowBatch(dict(zip(names, batch.columns, strict=True)), range(first, first + len(batch)))
                first += len(batch)

    def _text(self, size: int) -> Iterator[RowBatch]:
        pa, trim = require("pyarrow"), require("pyarrow.compute").utf8_trim_whitespace
        self.is_csv = True
        with open(self._path, encoding=_encoding(self._path), newline="") as file:
            head = list(itertools.islice(file, _HEADER_ROWS))
            if not head:
                return
            if "\0" in head[0]:  # UTF-16 without its mark
                raise UnicodeError
            head[0] = head[0].removeprefix("\ufeff")
            delimiter, start = max(
                itertools.product(_DELIMITERS, range(len(head))),
                key=lambda pair: self._matches(next(csv.reader([head[pair[1]]], delimiter=pair[0]), [])),
            )
            if delimiter not in head[start]:  # one column, in which a comma is part of a number
                delimiter, self.likely_mark = "\t", "."
            elif delimiter == ",":
                self.likely_mark = "."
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
                yield RowBatch(
                    {name: trim(pa.array(fields, pa.string())) for name, fields in columns}, numbers
                )

    @staticmethod
    def _is_unused(lines: list[str], delimiter: str, column: int) -> bool:
        return not any("".join(row[column - 1 :]).strip() for row in csv.reader(lines, delimiter=delimiter))

    def _evened(self, number: int, row: list[str], width: int) -> list[str]:
        if "".join(row[width:]).strip():
            raise InputError(
                f"{self._path}, row {number}: it has {len(row)} fields, and the header has {width}"
            )
        return row[:width] + [""] * (width - len(row))

    def _likeliest(self, book: Book, sheets: list[Sheet], matches: int) -> Sheet:
        """The one that Excel opens on, or else the only one that it shows."""
        sheets = [sheet for sheet in sheets if sheet.index == book.active and not sheet.hidden] or sheets
        sheets = [sheet for sheet in sheets if not sheet.hidden] or sheets
        if (len(sheets) > 1 or sheets[0].hidden) and self._sheet is None and matches == len(self._wanted):
            names = ", ".join(repr(sheet.name) + " (hidden)" * sheet.hidden for sheet in sheets)
            raise InputError(f"{self._path}: choose the sheet with --from-sheet; the inputs are on {names}")
        return sheets[0]

    def _workbook(self, size: int) -> Iterator[RowBatch]:
        """From the sheet that has the inputs' names. An Excel table ends above its totals."""
        book, candidates = read_source(self._path), []
        View(start_engine(book, Registry(), "host", None, None)).calculate()
        for sheet in own_sheets(book) if self._sheet is None else [find_sheet(book, self._sheet)]:
            rect = filled_part(sheet).rect
            head = sheet.read(rect._replace(bottom=min(rect.bottom, rect.top + _HEADER_ROWS)))
            for row, values in enumerate(book.strings.unbox_all(head), rect.top):
                score = self._matches(value for value in values if isinstance(value, str))
                candidates.append((score, sheet, rect._replace(top=row)))
        if not candidates:
            return
        most = max(score[0] for score, _, _ in candidates)
        sheets = dict.fromkeys(sheet for score, sheet, _ in candidates if score[0] == most)
        sheet = self._likeliest(book, list(sheets), most)
        _, _, rect = max((each for each in candidates if each[1] is sheet), key=lambda each: each[0])
        for table in book.tables.values():
            is_headed = (table.sheet, table.rect.top) == (sheet.index, rect.top)
            if is_headed and self._matches(table.columns)[0] == len(self._wanted):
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
            yield RowBatch({name: column[cut] for name, column in columns.items()}, kept[cut] + rect.top + 2)
