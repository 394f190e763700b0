"""The Python API."""

from __future__ import annotations

import io
import os
import warnings
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn

import numpy as np

from formulacl import limits
from formulacl.access.references import Computed, Place, locate, own_sheets
from formulacl.access.sources import chosen_device, clock_serial, read_source
from formulacl.collector import note_arrays
from formulacl.engine.engine import Engine
from formulacl.errors import (
    FileError,
    InputError,
    LimitError,
    UnknownReferenceError,
    UnsupportedError,
    UnsupportedWarning,
)
from formulacl.plugin.registry import Registry
from formulacl.sheet.address import Rect, quote_sheet
from formulacl.sheet.groups import Kind
from formulacl.sheet.values import Boxes

if TYPE_CHECKING:
    import datetime
    from collections.abc import Callable, Iterable

    from numpy.typing import NDArray

    from formulacl.access.reading import Errors
    from formulacl.engine.explain import Explanation
    from formulacl.engine.report import Report
    from formulacl.frames.outgoing import Library
    from formulacl.frames.tables import Tables
    from formulacl.scenarios.model import Model
    from formulacl.scenarios.ports import References
    from formulacl.sheet.book import Book
    from formulacl.sheet.sheet import Sheet

_MOST_NAMED = 3


def load(
    source: Any,
    *,
    device: Any = None,
    now: datetime.date | str | None = None,
    seed: int | None = None,
    strict: bool = False,
    functions: Iterable[Callable[..., Any]] = (),
) -> Workbook:
    """Read a workbook from a path, bytes, a binary file or an openpyxl Workbook. Nothing is calculated yet.

    `device` is "auto", "host", "opencl", "cpu", "gpu", or an index or part of a name from
    `formulacl devices`; by default, FORMULACL_DEVICE or else "auto". `now` and `seed` make NOW and RAND
    repeatable. With `strict`, cells that cannot be computed raise, where they would warn. `functions` adds
    worksheet functions declared with `formulacl.function`.
    """
    registry = Registry(functions)
    return Workbook(start_engine(read_source(source), registry, device, now, seed), strict=strict)


def checked_seed(seed: int | None) -> int | None:
    if seed is not None and not isinstance(seed, int | np.integer):
        raise InputError(f"seed must be a whole number, not {seed!r}")
    return None if seed is None else int(seed)


def start_engine(
    book: Book, registry: Registry, device: Any, now: datetime.date | str | None, seed: int | None
) -> Engine:
    seed = checked_seed(seed)
    return Engine(
        book,
        registry,
        device=chosen_device(device),
        now=clock_serial(now, book.settings.date1904),
        seed=seed,
    )


class Workbook:
    """A workbook in memory, from `formulacl.load`. It belongs to one thread at a time.

    Cells are named as in Excel's name box: `Sheet!A1`, `'My sheet'!A1:C9`, `Sheet!A:A`, a defined name,
    `Sheet!A1#` or `Table[column]`.
    """

    __iter__ = None  # or Python would iterate by asking for book[0]

    def __init__(self, engine: Engine, *, strict: bool = False, sheet: Sheet | None = None) -> None:
        self._engine = engine
        self._sheet = sheet  # of addresses that name none
        self._book = engine.book
        self._strict = strict
        note_arrays(sum(cells.array.nbytes for each in self._book.sheets for cells in each.columns.values()))
        self._unsupported = ""  # what the latest calculation could not do

    def __repr__(self) -> str:
        return f"<formulacl.Workbook with sheets {self.sheet_names}>"

    @property
    def device(self) -> Any:
        """As `load` takes it. Setting it frees the workbook's memory on the old device."""
        return self._engine.device

    @device.setter
    def device(self, device: Any) -> None:
        self._engine.device = chosen_device(device)

    @property
    def sheet_names(self) -> list[str]:
        return [sheet.name for sheet in own_sheets(self._book)]

    @property
    def names(self) -> dict[str, str]:
        """Each defined name, as `name` or `Sheet!name`, with what it refers to."""
        from formulacl.formula.text import to_typed

        sheets = self._book.sheets
        return {
            (name if scope is None else f"{quote_sheet(sheets[scope].name)}!{name}"): to_typed(text)
            for name, scope, text in self._book.names.values()
            if not name.startswith(("_xl", "["))
        }

    @property
    def tables(self) -> Tables:
        """Each Excel table by its name. `book.tables["Orders"].replace(frame)` gives one new rows."""
        from formulacl.frames.tables import Tables

        return Tables(self._engine)

    def __contains__(self, reference: str) -> bool:
        try:
            locate(self._book, reference, self._sheet)
        except UnknownReferenceError:
            return False
        return True

    def __getitem__(self, reference: str) -> Any:
        """A cell's value, or a range's rows. Whatever is stale is calculated first."""
        found = locate(self._book, reference, self._sheet)
        self._settle()
        boxes, _ = self._read(found, limits.ARRAY_CELLS)
        strings = self._book.strings
        return strings.unbox_all(boxes) if boxes.ndim else strings.unbox(int(boxes))

    def __setitem__(self, reference: str, value: Any) -> None:
        """As `set`, but a lone string that starts with `=` is a formula. It is filled over a range."""
        if not (isinstance(value, str) and value.startswith("=") and value != "="):
            self.set(reference, value)
            return
        from formulacl.formula.resolve import table_at
        from formulacl.formula.text import to_stored

        place = self._target(reference)
        sheet, rect = place.sheet, place.to_fill()
        table = table_at(self._book, sheet.index, rect)
        try:
            stored = to_stored(value, book=self._book, table=table.name if table else None)
        except InputError as error:
            raise type(error)(f"{reference}: {error}") from None
        self._engine.set_formula(sheet.index, rect, stored)

    def set(self, reference: str, value: Any) -> None:
        """Put a value in a cell or all over a range, or a list or array in a range. Text stays text."""
        from formulacl.access.writing import fit, to_boxes

        place = self._target(reference)
        try:
            rect, boxes = fit(to_boxes(value, self._book), place)
        except InputError as error:
            raise InputError(f"{reference}: {error}") from None
        if rect.size:
            self._engine.set_values(place.sheet.index, rect, boxes)

    def formula(self, reference: str) -> Any:
        """A cell's formula as the formula bar shows it, or None; for a range, rows of those."""
        found = locate(self._book, reference, self._sheet)
        place = (found if isinstance(found, Place) else self._target(reference)).bounded()
        check_size(place, limits.ARRAY_CELLS)
        top, left, bottom, right = place.rect
        rows = [
            [self._formula_at(place, row, column) for column in range(left, right)]
            for row in range(top, bottom)
        ]
        return rows[0][0] if place.is_cell else rows

    def calculate(self, *, full: bool = False, progress: Callable[[int, int], None] | None = None) -> Report:
        """Calculate what is stale, or with `full` everything, RAND and NOW included.

        `progress` is called now and then with the number of cells done and the number in all.
        """
        return self._calculate(full, progress, stacklevel=3)

    def to_numpy(self, reference: str, *, errors: Errors = "raise", dates: bool = True) -> NDArray[Any]:
        """A new array: 1-D for one row or column, otherwise 2-D.

        Numbers give floats, with NaN for blanks, or `datetime64` if `dates` and all are formatted as dates.
        Logicals give booleans, and any mixture objects. A cell error raises ResultError, unless `errors` is
        "nan" or "keep".
        """
        from formulacl.access.reading import holds_dates, to_array, to_dates

        found = locate(self._book, reference, self._sheet)
        self._settle()
        boxes, place = self._read(found, limits.SPANNED_CELLS)

        def name_at(index: tuple[int, ...]) -> str:
            if place is None:
                return reference
            return place.sheet.label(Rect.cell(place.rect.top + index[0], place.rect.left + index[1]))

        array = to_array(np.atleast_2d(boxes), self._book.strings, errors, name_at)
        if dates and place and array.dtype == np.float64 and holds_dates(self._book, place, array):
            array = to_dates(array, self._book.settings.date1904)
        shape = (found.rect.height, found.rect.width) if isinstance(found, Place) else array.shape
        return array.ravel() if 1 in shape else array

    def to_pandas(
        self, source: str, *, header: bool = True, errors: Errors = "raise", dates: bool = True
    ) -> Any:
        """A table, a sheet or a range as a new dataframe.

        With `header` the first row names the columns, and otherwise their letters do. A table gives its own
        names, and leaves out its totals. `errors` and `dates` are as for `to_numpy`, column by column.
        """
        self._settle()
        return self._to_frame("pandas", source, header, errors, dates)

    def to_polars(
        self, source: str, *, header: bool = True, errors: Errors = "raise", dates: bool = True
    ) -> Any:
        """As `to_pandas`, for Polars. A column of mixed types becomes text."""
        self._settle()
        return self._to_frame("polars", source, header, errors, dates)

    def to_arrow(
        self, source: str, *, header: bool = True, errors: Errors = "raise", dates: bool = True
    ) -> Any:
        """As `to_pandas`, for a pyarrow Table. A column of mixed types becomes text."""
        self._settle()
        return self._to_frame("pyarrow", source, header, errors, dates)

    def compile(self, inputs: References = (), outputs: References = ()) -> Model:
        """The workbook as a function of arrays, from cells named as inputs to cells named as outputs.

        Each maps names to references. An input may override a formula. Later edits do not reach the model.
        """
        from formulacl.scenarios.model import compile_model
        from formulacl.scenarios.ports import named_cells

        self._settle()
        ports = (named_cells(self._book, references, self._target) for references in (inputs, outputs))
        return compile_model(self._engine, *ports)

    def explain(self, *, source: bool = False) -> Explanation:
        """The plan: each step, where it would run and why. `source` adds the OpenCL C. Nothing is run."""
        return self._engine.explain(source=source)

    def copy(self) -> Workbook:
        """An independent workbook, much quicker than loading again."""
        twin = Workbook(self._engine.copy(), strict=self._strict)
        twin._unsupported = self._unsupported
        return twin

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Workbook:
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise InputError("a Workbook cannot be pickled: give the other process its path or bytes to load")

    def save(self, target: str | os.PathLike[str] | BinaryIO) -> None:
        """Calculate, then write to a binary file or a path. A path is replaced whole or not at all."""
        from formulacl.xlsx.atomic import replacing
        from formulacl.xlsx.kinds import saved_extension
        from formulacl.xlsx.writer import write_book

        if isinstance(target, str | os.PathLike):
            extension = saved_extension(os.fspath(target))
            self._settle()
            with replacing(target) as file:
                write_book(self._book, file, extension)
        elif hasattr(target, "write") and not isinstance(target, io.TextIOBase):
            self._settle()
            try:
                write_book(self._book, target)
            except OSError as error:
                raise FileError(f"cannot write the workbook: {error}") from error
        else:
            raise InputError(f"save takes a path or a binary file, not {type(target).__name__}")

    def _calculate(self, full: bool, progress: Callable[[int, int], None] | None, stacklevel: int) -> Report:
        try:
            report = self._engine.calculate(full=full, progress=progress)
        except MemoryError:
            raise LimitError("the calculation ran out of memory") from None
        self._engine.tidy()
        known, self._unsupported = self._unsupported, _describe_unsupported(report)
        if self._unsupported and self._strict:
            raise UnsupportedError(self._unsupported)
        if self._unsupported and self._unsupported != known:
            warnings.warn(self._unsupported, UnsupportedWarning, stacklevel)
        return report

    def _settle(self) -> None:
        if self._engine.stale:
            self._calculate(False, None, stacklevel=4)
        elif self._unsupported and self._strict:
            raise UnsupportedError(self._unsupported)

    def _target(self, reference: str) -> Place:
        found = locate(self._book, reference, self._sheet)
        if isinstance(found, Computed):
            self._settle()
            _, place = self._read(found, limits.SPANNED_CELLS)
            if place is None:
                raise InputError(f"{reference} holds a constant or a formula, and names no cells")
            found = place
        check_size(found.bounded(), limits.SPANNED_CELLS)
        if found.sheet.external:
            raise InputError(f"{reference} is in another workbook")
        return found

    def _read(self, found: Place | Computed, limit: int) -> tuple[Boxes, Place | None]:
        """The boxes, without dimensions for one cell, and where they lie if they are cells."""
        if isinstance(found, Computed):
            from formulacl.access.computed import evaluate

            result = evaluate(self._engine, found)
            if not isinstance(result, Place):
                return result, None
            found = result
        place = found.bounded()
        check_size(place, limit)
        boxes = place.sheet.read(place.rect)
        return boxes.reshape(()) if place.is_cell else boxes, place

    def _to_frame(self, library: Library, source: str, header: bool, errors: Errors, dates: bool) -> Any:
        from formulacl.frames.export import Block, locate_source
        from formulacl.frames.outgoing import new_frame

        boxes, place = self._read(locate_source(self._book, source, self._sheet), limits.SPANNED_CELLS)
        block = Block(self._book, np.atleast_2d(boxes), place, source)
        return new_frame(library, block.columns(header, errors, dates))

    def _formula_at(self, place: Place, row: int, column: int) -> str | None:
        from formulacl.formula.resolve import table_at
        from formulacl.formula.text import shifted, to_typed

        group = place.sheet.group_index.at(row, column)
        if group is None or (group.kind is Kind.SPILL and group.rect[:2] != (row, column)):
            return None
        if group.data_table:
            return f"=TABLE({','.join(str(Rect.cell(*cell)) if cell else '' for cell in group.data_table)})"
        text = shifted(group.formula, row, column) if group.kind is Kind.FILLED else group.formula.text
        table = table_at(self._book, place.sheet.index, Rect.cell(row, column))
        return "=" + to_typed(text, table=table.name if table else None)


def check_size(place: Place, limit: int) -> None:
    if place.rect.size > limit:
        raise LimitError(f"{place} has {place.rect.size:,} cells, and {limit:,} can be handled at once")


def _describe_unsupported(report: Report) -> str:
    named = [f"{item.range} ({item.reason})" for item in report.unsupported[:_MOST_NAMED]]
    if (rest := len(report.unsupported) - _MOST_NAMED) > 0:
        named.append(f"{rest:,} more, listed in calculate().unsupported")
    return f"cannot compute {'; '.join(named)}" if named else ""
