"""Scenarios from the rows of a table, with each input typed as it is in the workbook."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from formulacl.errors import InputError
from formulacl.frames.extras import require
from formulacl.frames.incoming import find_column
from formulacl.frames.sweep.fields import Notation, decimal_mark
from formulacl.frames.sweep.generated import Batch
from formulacl.frames.sweep.readers import Part, Reader
from formulacl.sheet.values import Value

_SAMPLED_ROWS = 1_000  # of each batch, until they show the decimal mark
_TOTALS = ("total", "totals", "grand total", "sum")
_LOGICALS = {"true": True, "false": False, "1": True, "0": False}


class Rows:
    """`usual` is each input's value in the workbook, whose type its column must have."""

    def __init__(self, path: str, usual: Mapping[str, Value], mark: str | None, date1904: bool) -> None:
        self._path, self._usual, self._mark, self._date1904 = path, usual, mark, date1904
        self._reader = Reader(path, usual)

    @property
    def total(self) -> int | None:
        return self._reader.total

    def batches(self, size: int) -> Iterator[Batch]:
        last = None
        for last in self._reader.parts(size):
            yield self._batch(last)
        if last is None:
            raise InputError(f"{self._path} has no rows under its header")
        if any(str(column[-1]).strip(" :").casefold() in _TOTALS for column in last.columns.values()):
            message = f"{self._path}, row {last.numbers[-1]} looks like a total, and was run as a scenario"
            warnings.warn(message, stacklevel=2)

    def _batch(self, rows: Part) -> Batch:
        names, shown = list(rows.columns), dict(rows.columns)
        headings = {name: names[find_column(names, name) or 0] for name in self._usual}
        numeric = [
            shown[heading] for name, heading in headings.items() if not isinstance(self._usual[name], str)
        ]
        fields = (
            field for column in numeric if _is_text(column) for field in column[:_SAMPLED_ROWS].to_pylist()
        )
        self._mark = self._mark or decimal_mark(filter(None, fields)) or self._reader.likely_mark
        for name, heading in headings.items():
            place = functools.partial(self._place, heading, rows.numbers)
            shown[heading] = self._typed(shown[heading], self._usual[name], place)
        renamed = {heading: name for name, heading in headings.items()}
        shown = {renamed.get(heading, heading): column for heading, column in shown.items()}
        untyped = frozenset(shown.keys() - headings.keys() if self._reader.is_csv else ())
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
            return Notation(self._mark, self._date1904).numbers(column, name_at)
        places = compute.index_in(compute.utf8_lower(column), pa.array(list(_LOGICALS)))
        if (row := places.is_null().index(True).as_py()) >= 0:
            raise InputError(f"{name_at(row)}: {column[row].as_py()!r} is neither TRUE nor FALSE")
        return pa.array(list(_LOGICALS.values())).take(places)


def _is_text(column: Any) -> bool:
    return str(column.type) in ("string", "large_string", "string_view")
