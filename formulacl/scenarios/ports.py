"""The named inputs and outputs of a model, and callers' arrays to and from their cells."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from formulacl.access.reading import Errors, holds_dates, to_array, to_dates
from formulacl.access.references import Place, choices
from formulacl.access.writing import to_boxes
from formulacl.engine.scenarios.workspace import Column
from formulacl.errors import InputError
from formulacl.functions.core import serials
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, Boxes

if TYPE_CHECKING:
    from formulacl.device.environment import Environment

Shape = tuple[int, ...]
References = Mapping[str, str] | Iterable[str] | str


class Cells(NamedTuple):
    """An input or an output."""

    name: str
    sheet: int
    rect: Rect
    shape: Shape  # in one scenario
    shows_dates: bool

    def label(self, book: Book) -> str:
        return book.sheets[self.sheet].label(self.rect)


def named_cells(book: Book, references: References, locate: Callable[[str], Place]) -> dict[str, Cells]:
    """A reference that comes without a name is its own name."""
    if not isinstance(references, Iterable):
        raise InputError(f"inputs and outputs map names to references, and cannot be {references!r}")
    if not isinstance(references, Mapping):
        references = {each: each for each in ([references] if isinstance(references, str) else references)}
    found = {}
    for name, reference in references.items():
        if not isinstance(name, str):
            raise InputError(f"the name of an input or an output is a string, not {name!r}")
        place = locate(reference)
        lengths = [size for size in (place.rect.height, place.rect.width) if size > 1]
        rect = place.bounded().rect
        if not rect.size:
            raise InputError(f"{reference} holds nothing, so its size is unknown: name its rows and columns")
        shape = () if place.is_cell else (rect.height, rect.width) if len(lengths) == 2 else (rect.size,)
        numbers = place.sheet.read(rect).view(np.float64)
        found[name] = Cells(
            name, place.sheet.index, rect, shape, holds_dates(book, place._replace(rect=rect), numbers)
        )
    return found


def is_on_device(value: object) -> bool:
    module = sys.modules.get("pyopencl.array")
    return module is not None and isinstance(value, module.Array)


def check_names(given: Iterable[object], known: Mapping[str, Cells], kind: str) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"the model has no {kind} {name!r}{choices(str(name), known)}")


def read_inputs(
    inputs: Mapping[str, Cells],
    given: Mapping[str, Any],
    book: Book,
    original: Book,
    device: Environment | None,
) -> tuple[list[Column], dict[str, int]]:
    """A column for each input, and the number of scenarios in those that have that axis."""
    check_names(given, inputs, "input")
    columns, counts = [], {}
    for name, cells in inputs.items():
        try:
            if name not in given:
                column, count = (
                    Column(Span.of(original.sheets[cells.sheet].read(cells.rect).flatten()), 0),
                    None,
                )
            elif device and is_on_device(given[name]):
                column, count = _from_device(given[name], cells, device)
            else:
                column, count = _from_host(given[name], cells, book)
        except InputError as error:
            raise InputError(f"input {name!r}: {error}") from None
        columns.append(column)
        if count is not None:
            counts[name] = count
    return columns, counts


def _scenarios_in(shape: Shape, cells: Cells) -> int | None:
    if shape == cells.shape:
        return None
    if shape[1:] == cells.shape and shape:
        return shape[0]
    each = ", ".join(["n", *map(str, cells.shape)]) + "," * (not cells.shape)
    shared = f"shape {cells.shape}" if cells.shape else "one value"
    raise InputError(f"its shape is {shape}; it takes ({each}) for n scenarios, or {shared} for all of them")


def _from_host(value: Any, cells: Cells, book: Book) -> tuple[Column, int | None]:
    raw = type(value) is np.ndarray and value.dtype == np.float64 and value.ndim > 0
    if raw and np.isinf(value).any():
        raise InputError(
            f"a cell cannot hold the infinite number of scenario {np.argwhere(np.isinf(value))[0, 0]:,}"
        )
    boxes = np.ascontiguousarray(value).view(np.int64) if raw else to_boxes(_nested(value, cells), book)
    if not boxes.ndim:
        boxes = np.broadcast_to(boxes, cells.shape)
    count = _scenarios_in(boxes.shape, cells)
    return Column(Span.of(boxes.ravel()), 0 if count is None else cells.rect.size, raw), count


def _nested(value: Any, cells: Cells) -> Any:
    """Lists go one level deeper here than in an assignment to a range."""
    return np.array(value, object) if len(cells.shape) == 2 and isinstance(value, list | tuple) else value


def _from_device(array: Any, cells: Cells, device: Environment) -> tuple[Column, int | None]:
    count = _scenarios_in(array.shape, cells)
    if array.dtype != np.float64 or not array.flags.c_contiguous:
        raise InputError("an array on a device must be of float64, and contiguous in C order")
    return Column(
        device.wrap(array.reshape(array.size)), 0 if count is None else cells.rect.size, True
    ), count


def to_results(cells: Cells, boxes: Boxes, book: Book, errors: Errors, first: int) -> Any:
    """`boxes` has a row for each scenario."""

    def name_at(index: tuple[int, ...]) -> str:
        row, column = divmod(index[1], cells.rect.width)
        cell = Rect.cell(cells.rect.top + row, cells.rect.left + column)
        return (
            f"output {cells.name!r} ({book.sheets[cells.sheet].label(cell)}) of scenario {first + index[0]:,}"
        )

    if boxes.max(initial=0) < BLANK:
        return boxes.view(np.float64)
    return to_array(boxes, book.strings, errors, name_at)


def as_dates(array: Any, book: Book) -> Any:
    """The same array, if it holds anything that is no date."""
    date1904 = book.settings.date1904
    if (
        array.dtype != np.float64
        or ((array < 0) | (array >= serials.LAST_DAY - serials.epoch(date1904) + 1)).any()
    ):
        return array
    return to_dates(array, date1904)
