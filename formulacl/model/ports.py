"""The named inputs and outputs of a model, and callers' arrays to and from their cells."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from formulacl.access.dates import holds_dates, shown_as_dates
from formulacl.access.notation import shows_percent
from formulacl.access.references import Place, choices
from formulacl.access.view import View
from formulacl.access.writing import Convertible, to_boxes
from formulacl.errors import InputError
from formulacl.model.chunks import Column
from formulacl.model.rules import Missing, NameAt, absent_rows, check_indexes, index_of, with_text_read
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, Mask

if TYPE_CHECKING:
    from formulacl.runtime.opencl.environment import Environment

Shape = tuple[int, ...]
References = Mapping[str, str] | Iterable[str] | str


class Port(NamedTuple):
    """An input or an output."""

    name: str
    sheet: int
    rect: Rect
    shape: Shape  # in one scenario
    shows_dates: bool

    def usual(self, book: Book) -> Any:
        """Its value in the workbook, in lists of its shape."""
        boxes = book.sheets[self.sheet].read(self.rect)
        return book.strings.unbox_all(boxes.reshape(1, *self.shape))[0]

    def shows_percent(self, book: Book) -> bool:
        return shows_percent(book.number_format(book.sheets[self.sheet], *self.rect[:2]))

    def cell_name(self, book: Book, offset: int) -> str:
        """Of the cell at this offset in row order."""
        return Place(book.sheets[self.sheet], self.rect).cell_name(*divmod(offset, self.rect.width))

    def as_output(self, book: Book, offset: int) -> str:
        return f"output {self.name!r} ({self.cell_name(book, offset)})"


def named_cells(view: View, references: References) -> dict[str, Port]:
    """A reference that comes without a name is its own name."""
    if not isinstance(references, Iterable):
        raise InputError(f"inputs and outputs map names to references, and cannot be {references!r}")
    if not isinstance(references, Mapping):
        references = {each: each for each in ([references] if isinstance(references, str) else references)}
    found = {}
    for name, reference in references.items():
        if not isinstance(name, str):
            raise InputError(f"the name of an input or an output is a string, not {name!r}")
        place = view.target(reference)
        lengths = [size for size in (place.rect.height, place.rect.width) if size > 1]
        rect = place.bounded().rect
        if not rect.size:
            raise InputError(f"{reference} holds nothing, so its size is unknown: name its rows and columns")
        shape = () if place.is_cell else (rect.height, rect.width) if len(lengths) == 2 else (rect.size,)
        found[name] = Port(name, place.sheet.index, rect, shape, _shows_dates(view.book, place.bounded()))
    return found


def _shows_dates(book: Book, place: Place) -> bool:
    """Cells that hold no number today, as with `IF(paid,day,"")`, go by their format alone."""
    numbers = place.sheet.read(place.rect).view(np.float64)
    absent = np.isnan(numbers) | (numbers == 0)
    if absent.all():
        return shown_as_dates(book, place, absent)
    return holds_dates(book, place, np.where(absent, np.nan, numbers))


def is_on_device(value: object) -> bool:
    module = sys.modules.get("pyopencl.array")
    return module is not None and isinstance(value, module.Array)


def check_names(given: Iterable[object], known: Mapping[str, Port], kind: str) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"the model has no {kind} {name!r}{choices(str(name), known)}")


@dataclass
class Labelled(Convertible):
    """A column of a table, which knows how its user counts the rows."""

    name_at: Callable[[int], str]
    index: Any = None  # of pandas
    may_be_blank: bool = False


class Given(NamedTuple):
    columns: list[Column]  # one for each input
    counts: dict[str, int]  # the number of scenarios, in the inputs that have that axis
    skipped: Mask | None = None  # the scenarios that lack a value


def read_inputs(
    inputs: Mapping[str, Port],
    given: Mapping[str, Any],
    book: Book,
    original: Book,
    device: Environment | None = None,
    missing: Missing = "raise",
) -> Given:
    """Texts go to the pool of `book`. `original` has the inputs' usual values."""
    check_names(given, inputs, "input")
    columns, counts, skips = [], {}, []
    for name, cells in inputs.items():
        usual = original.sheets[cells.sheet].read(cells.rect).flatten()
        if name not in given:
            columns.append(Column(Span.of(usual), 0))
            continue
        value = given[name]
        with _naming(name, value):
            if device and is_on_device(value):
                column, count, suspect = _from_device(value, cells, device, missing)
            else:
                column, count, suspect = _from_host(value, cells, book)
        if suspect:
            name_at = functools.partial(_place, cells, original, value, count is not None)
            column, absent = _checked(column, cells, book, original, name_at)
            policy = "blank" if isinstance(value, Labelled) and value.may_be_blank else missing
            if (rows := absent_rows(absent, usual, policy, name_at)) is not None:
                skips.append(rows)
        columns.append(column)
        if count is not None:
            counts[name] = count
    if len(counts) > 1:
        common_count(counts)
        check_indexes({repr(name): given[name] for name in counts})
    return Given(columns, counts, functools.reduce(np.logical_or, skips) if skips else None)


@contextmanager
def _naming(name: str, value: Any) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise (error if isinstance(value, Labelled) else InputError(f"input {name!r}: {error}")) from None


def _place(cells: Port, book: Book, value: Any, has_rows: bool, row: int, offset: int) -> str:
    if isinstance(value, Labelled):
        place = value.name_at(row)
    elif has_rows and (index := index_of(value)) is not None:
        place = f"input {cells.name!r}, row {index[row : row + 1].tolist()[0]!r}"
    else:
        place = f"input {cells.name!r}" + f", scenario {row:,}" * has_rows
    return f"{place} ({cells.cell_name(book, offset)})" if cells.shape else place


def _checked(column: Column, cells: Port, book: Book, original: Book, name_at: NameAt) -> tuple[Column, Mask]:
    """The column with its text read, and where it has no value."""
    boxes = column.span.current().reshape(-1, cells.rect.size)
    if column.raw:
        return column, np.isnan(boxes.view(np.float64))
    sheet = original.sheets[cells.sheet]
    boxes = with_text_read(boxes, book.strings, original, sheet, cells.rect, name_at)
    return column._replace(span=Span.of(boxes.ravel())), boxes == BLANK


def common_count(counts: Mapping[str, int], count: int | None = None) -> int | None:
    """`count` is the number that the caller asked for."""
    counts = counts if count is None else {**counts, "count": count}
    if len(set(counts.values())) > 1:
        listing = ", ".join(f"{name} has {each:,}" for name, each in counts.items())
        raise InputError(f"the inputs differ in their numbers of scenarios: {listing}")
    return next(iter(counts.values()), None)


def _scenarios_in(shape: Shape, cells: Port) -> int | None:
    if shape == cells.shape:
        return None
    if shape[1:] == cells.shape and shape:
        return shape[0]
    each = ", ".join(["n", *map(str, cells.shape)]) + "," * (not cells.shape)
    shared = f"shape {cells.shape}" if cells.shape else "one value"
    raise InputError(f"its shape is {shape}; it takes ({each}) for n scenarios, or {shared} for all of them")


def _from_host(value: Any, cells: Port, book: Book) -> tuple[Column, int | None, bool]:
    """Also the number of scenarios, and whether it holds anything but numbers."""
    raw = type(value) is np.ndarray and value.dtype == np.float64 and value.ndim > 0
    suspect = raw and not np.isfinite(value).all()
    if suspect and np.isinf(value).any():
        raise InputError(
            f"a cell cannot hold the infinite number of scenario {np.argwhere(np.isinf(value))[0, 0]:,}"
        )
    boxes = np.ascontiguousarray(value).view(np.int64) if raw else to_boxes(value, book)
    if not boxes.ndim:
        boxes = np.broadcast_to(boxes, cells.shape)
    count = _scenarios_in(boxes.shape, cells)
    column = Column(Span.of(boxes.ravel()), 0 if count is None else cells.rect.size, raw)
    return column, count, bool(suspect if raw else boxes.max(initial=0) >= BLANK)


def _from_device(
    array: Any, cells: Port, device: Environment, missing: Missing
) -> tuple[Column, int | None, bool]:
    count = _scenarios_in(array.shape, cells)
    if array.dtype != np.float64 or not array.flags.c_contiguous:
        raise InputError("an array on a device must be of float64, and contiguous in C order")
    span = device.wrap(array.reshape(array.size))
    column = Column(span, 0 if count is None else cells.rect.size, raw=True)
    if missing == "blank":
        return column, count, False
    total, numbers, *_ = device.summarise(span)
    return column, count, bool(np.isnan(total) or numbers < span.length)
