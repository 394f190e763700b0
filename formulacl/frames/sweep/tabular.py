"""Scenarios from the rows of a table, with each input typed as it is in the workbook."""

from __future__ import annotations

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from formulacl.access.notation import (
    AmbiguousError,
    Notation,
    day_comes_first,
    decimal_mark,
    logical,
    readings,
)
from formulacl.errors import InputError, InputWarning
from formulacl.frames.extras import require
from formulacl.frames.incoming import find_column
from formulacl.frames.models import check_outputs
from formulacl.frames.sweep.generated import Batch
from formulacl.frames.sweep.inputs import input_columns
from formulacl.frames.sweep.readers import RowBatch, RowReader
from formulacl.model.compiled import Compiled
from formulacl.model.rules import Takes, takes

_TOTALS = ("total", "totals", "grand total", "sum")
_PLAIN = r"^[-+]?(\d+{0}?\d*|{0}\d+)([eE][-+]?\d\d?)?$"
_WHOLE = r"^-?\d{1,18}$"
_MARKED = r"[.,]"
_DATED = r"^\d\d?[-/.]\d\d?[-/.]"
_DOTTED_DATE = r"^\d\d?\.\d\d?\.\d\d"


class Rows:
    """The table's own values settle its decimal mark and the order of its dates, where no option does."""

    def __init__(
        self, path: str, model: Compiled, sheet: str | None, mark: str | None, order: str | None
    ) -> None:
        self._path, self._model, book = path, model, model.book
        self._inputs, self._count = input_columns(model), 0
        self._reader = RowReader(path, self._inputs, sheet)
        self._notation = Notation(
            book.settings.date1904,
            mark,
            None if order is None else order == "dmy",
            "pass --decimal . or --decimal ,",
            "write it as YYYY-MM-DD, or pass --date-order dmy or mdy",
        )
        places = {name: (book.sheets[cells.sheet], *cells.rect.first) for name, cells in self._inputs.items()}
        self._takes = {name: takes(book, *place) for name, place in places.items()}
        self._percents = {name for name, cells in self._inputs.items() if cells.shows_percent(book)}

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
            warnings.warn(message, InputWarning, stacklevel=2)

    def _batch(self, rows: RowBatch) -> Batch:
        names, shown = list(rows.columns), dict(rows.columns)
        check_outputs(self._model, names, self._path)
        headings = {name: names[find_column(names, name) or 0] for name in self._inputs}
        name_at = functools.partial(_place, self._path, headings, rows.numbers)
        texts = {name: found for name in headings if (found := _as_text(shown[headings[name]])) is not None}
        self._learn(texts)
        for name, column in texts.items():
            shown[headings[name]] = self._typed(name, column, functools.partial(name_at, name))
        for name in self._percents.copy():
            self._check_percent(name, texts.get(name), shown[headings[name]], name_at)
        renamed = {heading: name for name, heading in headings.items()}
        shown = {renamed.get(heading, heading): column for heading, column in shown.items()}
        untyped = frozenset(shown.keys() - headings.keys() if self._reader.is_csv else ())
        inputs = {name: shown[name] for name in headings}
        optional = frozenset(
            name for name in texts if self._reader.is_csv and self._takes[name] is Takes.TEXT
        )
        numbers = range(self._count, self._count + len(rows.numbers))
        self._count = numbers.stop
        return Batch(numbers, shown, inputs, untyped, name_at, optional)

    def _learn(self, texts: Mapping[str, Any]) -> None:
        for name, column in texts.items():
            if self._takes[name] is Takes.ANYTHING:
                self._takes[name] = self._kind_of(column)
        numeric = [column for name, column in texts.items() if self._takes[name] is Takes.NUMBERS]
        mark, day_first = self._notation.mark, self._notation.day_first
        mark = mark or decimal_mark(_matching(numeric, _MARKED))
        day_first = day_comes_first(_matching(numeric, _DATED)) if day_first is None else day_first
        if day_first is None and any(_matching(numeric, _DOTTED_DATE)):  # as everywhere that dots are used
            day_first = True
        self._notation = self._notation._replace(mark=mark, day_first=day_first)

    def _kind_of(self, column: Any) -> Takes:
        """For a cell that is blank in the workbook. One number makes it a column of numbers."""
        fields = [field for field in column.unique().to_pylist() if field and field.strip()]
        for field in fields:
            try:
                self._notation.number(field)
            except AmbiguousError:
                pass
            except InputError:
                continue
            return Takes.NUMBERS
        if not fields:
            return Takes.ANYTHING
        return Takes.LOGICALS if {field.upper() for field in fields} <= {"TRUE", "FALSE"} else Takes.TEXT

    def _typed(self, name: str, texts: Any, name_at: Callable[[int], str]) -> Any:
        pa, compute = require("pyarrow"), require("pyarrow.compute")
        if self._takes[name] in (Takes.TEXT, Takes.ANYTHING):
            return compute.if_else(compute.equal(texts, ""), None, texts)
        texts = compute.utf8_trim_whitespace(texts)
        if self._takes[name] is Takes.LOGICALS:
            return _each(texts, logical, pa.bool_(), name_at)
        mark = self._notation.mark
        plain = compute.match_substring_regex(texts, _PLAIN.format(f"[{mark}]") if mark else _WHOLE)
        if compute.all(plain.fill_null(False)).as_py():
            return compute.replace_substring(texts, ",", ".").cast(pa.float64())
        usual = self._inputs[name].usual(self._model.book)
        return _each(texts, functools.partial(self._number, usual), pa.float64(), name_at)

    def _number(self, usual: Any, text: str) -> float:
        """Commas between fields suggest a decimal point. That is believed if the workbook's value agrees."""
        found = readings(text)
        if len(set(found.values())) == 2 and self._reader.likely_mark and not self._notation.mark:
            likely, other = abs(found["."]), abs(found[","])
            if isinstance(usual, float) and usual:
                agrees = abs(math.log(likely / abs(usual))) < abs(math.log(other / abs(usual)))
            else:
                agrees = "," not in text
            if agrees:
                return found["."]
        return self._notation.number(text)

    def _check_percent(self, name: str, texts: Any, numbers: Any, name_at: Callable[[str, int], str]) -> None:
        pa, compute = require("pyarrow"), require("pyarrow.compute")
        usual = self._inputs[name].usual(self._model.book)
        is_numeric = pa.types.is_floating(numbers.type) or pa.types.is_integer(numbers.type)
        if is_numeric and not (isinstance(usual, float) and abs(usual) >= 1):
            large = compute.greater(compute.abs(numbers), 1)
            if texts is not None:
                large = compute.and_not(large, compute.match_substring(texts, "%"))
            if (row := large.index(True).as_py()) >= 0:
                self._percents.remove(name)
                number = numbers[row].as_py()
                message = f"{name_at(name, row)}: {number:g} is taken as {number:.0%}, not as {number:g}%"
                warnings.warn(message, InputWarning, stacklevel=2)


def _place(path: str, headings: Mapping[str, str], numbers: Any, name: str, row: int) -> str:
    return f"{path}, row {numbers[row]}, column {headings[name]!r}"


def _as_text(column: Any) -> Any:
    pa = require("pyarrow")
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    return column.cast(pa.string()) if str(column.type) in ("string", "large_string", "string_view") else None


def _matching(columns: list[Any], pattern: str) -> Iterator[str]:
    """The fields that hold the pattern. Few are looked at, so they are converted a few at a time."""
    match = require("pyarrow.compute").match_substring_regex
    for found in (column.filter(match(column, pattern)).unique() for column in columns):
        pieces = (found[start : start + 256].to_pylist() for start in range(0, len(found), 256))
        yield from itertools.chain.from_iterable(pieces)


def _each(texts: Any, read: Callable[[str], Any], kind: Any, name_at: Callable[[int], str]) -> Any:
    """Each distinct text is read once. An empty one is missing."""
    encoded, values = texts.fill_null("").dictionary_encode(), list[Any]()
    try:
        values.extend(read(text) if text else None for text in encoded.dictionary.to_pylist())
    except InputError as error:
        raise InputError(f"{name_at(encoded.indices.index(len(values)).as_py())}: {error}") from None
    return require("pyarrow").array(values, kind).take(encoded.indices)
