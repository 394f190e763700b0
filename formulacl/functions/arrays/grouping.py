"""GROUPBY and PIVOTBY."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np

from formulacl.functions.arrays.grids import grid, integers, sort_words, truths, unless_error
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Matrix, Takes, WhenEmpty, function
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.ranges import Array, BoxArray, FunctionArray, Range, check_size
from formulacl.records import NamedTuple
from formulacl.sheet.values import Boxes, CellError, Positions, Value, is_text

# A group's key in each field so far; shorter for a total, and empty for all.
Path: TypeAlias = tuple[int, ...]
Rows: TypeAlias = list[list[Value]]
_Fields: TypeAlias = Annotated[Range | None, Takes.MATRIX, WhenEmpty(None)]

_OF_EVERYTHING = 2  # as `relative_to`


@function
def percentof(data_subset: Matrix, data_all: Matrix) -> float:
    """The sum of some values as a share of the sum of all."""
    try:
        return Numbers([data_subset]).total() / Numbers([data_all]).total()
    except CellError:
        raise CellError.NUM from None


class _Measure(NamedTuple):
    """One result for each group."""

    function: Callable[..., Any]
    label: Value
    column: int


class _Measures(NamedTuple):
    each: list[_Measure]
    labelled: bool  # the functions' names are shown
    stacked: bool  # each has a row of its own, and not a column


def _measures(functions: Range, columns: int) -> _Measures:
    """Functions stand in a line, and their labels may stand in a second one."""
    if type(functions) is not FunctionArray:
        unless_error(functions)
        raise CellError.VALUE
    lines = functions.items
    stacked = len(lines) > 1 and callable(lines[1][0])
    line, *labels = zip(*lines, strict=True) if stacked else lines
    if len(labels) > 1 or not all(map(callable, line)) or any(map(callable, itertools.chain(*labels))):
        raise CellError.VALUE
    if 1 not in (len(line), columns) and len(line) != columns:
        raise CellError.VALUE
    names = labels[0] if labels else [vars(each).get("name", "CUSTOM") for each in line]
    each = [
        _Measure(line[place % len(line)], names[place % len(line)], place % columns)
        for place in range(max(len(line), columns))
    ]
    return _Measures(each, len(line) > 1 or bool(labels), stacked)


class _Source:
    """The records that pass the filter, and how to aggregate them."""

    def __init__(
        self,
        context: Context,
        values: Range,
        functions: Range,
        headers: int | None,
        keep: Range | None,
    ) -> None:
        self.context = context
        self.measures, self.labelled, self.stacked = _measures(functions, values.shape[1])
        self._height = values.shape[0]
        boxes = grid(context, values)
        if headers is None:  # those that are found are shown only below the names of functions
            first = is_text(boxes[:2, 0])
            if len(first) == 2 and first[0] and not first[1]:
                headers = 3 if self.labelled and not self.stacked else 1
            else:
                headers = 0
        if not 0 <= headers <= 3:
            raise CellError.VALUE
        self._has_headers, self.shows_headers = headers & 1, headers >= 2
        self._kept = np.arange(self._has_headers, self._height)
        if keep is not None:
            if keep.shape[0] not in (self._height, len(self._kept)):
                raise CellError.VALUE
            flags = grid(context, keep)[keep.shape[0] - len(self._kept) :, 0]
            self._kept = self._kept[truths(context, flags)]
        if not len(self._kept):
            raise CellError.VALUE
        self.values, names = self.fields(values, "Value")
        self.names = [names[measure.column] for measure in self.measures]

    def fields(self, cells: Range, title: str) -> tuple[Boxes, list[Value]]:
        """The records' part of a range, and a name for each column."""
        height, width = cells.shape
        if height != self._height:
            raise CellError.VALUE
        names = [
            cells[0, column] if self._has_headers else f"{title} {column + 1}" for column in range(width)
        ]
        return grid(self.context, cells)[self._kept], names

    def aggregate(self, records: Positions, whole: Positions, place: int) -> Value:
        """A function of two parameters gets the whole as well, as PERCENTOF needs."""
        aggregate, _, column = self.measures[place]
        parts = (records, whole) if _takes_whole(aggregate) else (records,)
        strings = self.context.book.strings
        try:
            result: Value | Range = aggregate(
                *(BoxArray(self.values[part, column, None], strings) for part in parts)
            )
        except CellError as error:
            return error
        if isinstance(result, Range) and result.shape == (1, 1):
            result = result[0, 0]
        if isinstance(result, Range) or callable(result):
            raise CellError.CALC
        return result


def _takes_whole(aggregate: Callable[..., Any]) -> bool:
    traits = vars(aggregate)
    return bool(traits.get("name") == "PERCENTOF" or 2 in traits.get("counts", ()))


def _parted(records: Positions, key: Boxes) -> Iterable[tuple[int, Positions]]:
    """Each word that the records have in a key, with those that have it."""
    records = records[key[records].argsort(kind="stable")]
    words = key[records]
    starts = np.flatnonzero(np.append(True, words[1:] != words[:-1])).tolist()
    parts = (records[start:stop] for start, stop in itertools.pairwise([*starts, len(records)]))
    return zip(words[starts].tolist(), parts, strict=True)


class _Axis:
    """The groups along one side of the result, totals included, in the order in which they are shown."""

    def __init__(
        self,
        source: _Source,
        fields: Range | None,
        title: str,
        depth: int | None,
        order: Range | None,
        flat: bool = False,
    ) -> None:
        self._source = source
        self._boxes: Boxes
        self._boxes, self.names = (
            (source.values[:, :0], []) if fields is None else source.fields(fields, title)
        )
        self.width = len(self.names)
        self._depth = 0 if fields is None else 1 if depth is None else depth
        self._sorts = [] if order is None else integers(source.context, order)
        by_value = [number for number in self._sorts if abs(number) > self.width]
        if (
            abs(self._depth) > (1 if flat else self.width)
            or not all(0 < abs(number) <= self.width + len(source.names) for number in self._sorts)
            or len({abs(number) for number in self._sorts}) < len(self._sorts)
            or (by_value and len(self._sorts) > 1)
        ):
            raise CellError.VALUE
        self._by_value = by_value[0] if by_value else 0
        self.keys = [
            sort_words(source.context, self._boxes[:, field], -field - 1 in self._sorts)
            for field in range(self.width)
        ]
        self.records: dict[Path, Positions] = {(): np.arange(len(self._boxes))}
        for length, key in enumerate(self.keys):
            for path in [path for path in self.records if len(path) == length]:
                self.records |= {(*path, word): part for word, part in _parted(self.records[path], key)}
        self.paths = self._with_totals(self._leaves(flat))

    def _leaves(self, flat: bool) -> list[Path]:
        leaves = sorted(path for path in self.records if len(path) == self.width)
        if self._by_value:
            source, column = self._source, abs(self._by_value) - self.width - 1
            results = [source.aggregate(self.records[path], self.records[()], column) for path in leaves]
            words = sort_words(
                source.context, source.context.book.strings.box_all(results), self._by_value < 0
            )
            word_of = dict(zip(leaves, words.tolist(), strict=True))
            leaves.sort(key=lambda path: (() if flat else path[:-1], word_of[path]))
        elif flat:
            leaves.sort(key=lambda path: [path[abs(number) - 1] for number in self._sorts])
        return leaves

    def _with_totals(self, leaves: list[Path]) -> list[Path]:
        """A total stands before its first group if the depth is negative, and otherwise after its last."""
        step = 1 if self._depth < 0 else -1
        paths = [
            path
            for leaf in leaves[::step]
            for path in (*(leaf[:length] for length in range(abs(self._depth))), leaf)
        ]
        return list(dict.fromkeys(paths))[::step]

    def labels(self, path: Path) -> list[Value]:
        if self.width and not path:
            return ["Grand Total" if abs(self._depth) > 1 else "Total", *[""] * (self.width - 1)]
        labels = self._source.context.book.strings.unbox_all(self._boxes[self.records[path][0], : len(path)])
        return labels + [""] * (self.width - len(path))


@function
def groupby(
    context: Context,
    row_fields: Matrix,
    values: Matrix,
    function: Matrix,
    field_headers: int | None = None,
    total_depth: int | None = None,
    sort_order: Matrix | None = None,
    filter_array: Matrix | None = None,
    field_relationship: int = 0,
) -> Range:
    """Aggregates values for each distinct row of some fields, with totals."""
    if field_relationship not in (0, 1):
        raise CellError.VALUE
    source = _Source(context, values, function, field_headers, filter_array)
    axis = _Axis(source, row_fields, "Row Field", total_depth, sort_order, field_relationship == 1)
    return _table(source, axis, _Axis(source, None, "", None, None), _OF_EVERYTHING)


def _crossed(down: _Axis, across: _Axis) -> dict[tuple[Path, Path], Positions]:
    members: dict[tuple[Path, Path], Positions] = {
        (row, ()): records for row, records in down.records.items()
    }
    for length, key in enumerate(across.keys):
        for (row, column), records in [item for item in members.items() if len(item[0][1]) == length]:
            members |= {(row, (*column, word)): part for word, part in _parted(records, key)}
    return members


def _headers(source: _Source, down: _Axis, across: _Axis) -> Rows:
    measures = source.measures[:1] if source.stacked else source.measures
    corner: Sequence[Value] = [""] * (down.width + source.stacked)
    labels = [
        [*across.labels(path), *[measure.label] * (source.labelled and not source.stacked)]
        for path in across.paths
        for measure in measures
    ]
    rows: Rows = [[*corner, *level] for level in zip(*labels, strict=True)]
    if not source.shows_headers:
        return rows
    if across.width:
        rows.insert(0, [*corner, ", ".join(map(str, across.names)), *[""] * (len(labels) - 1)])
    return [*rows, [*down.names, *[""] * source.stacked, *source.names[: len(measures)] * len(across.paths)]]


def _table(source: _Source, down: _Axis, across: _Axis, relative_to: int) -> Range:
    places = range(len(source.measures))
    check_size(len(down.paths), len(across.paths) * len(places))
    cells = _crossed(down, across)

    def result(row: Path, column: Path, place: int) -> Value:
        whole = (((), column), (row, ()), ((), ()), (row, column[:-1]), (row[:-1], column))[relative_to]
        return source.aggregate(cells[row, column], cells[whole], place) if (row, column) in cells else ""

    rows = _headers(source, down, across)
    for row in down.paths:
        for line in [[place] for place in places] if source.stacked else [list(places)]:
            label = [source.measures[line[0]].label] * source.stacked
            results = [result(row, column, place) for column in across.paths for place in line]
            rows.append([*down.labels(row), *label, *results])
    return Array(rows)


@function
def pivotby(
    context: Context,
    row_fields: _Fields,
    col_fields: _Fields,
    values: Matrix,
    function: Matrix,
    field_headers: int | None = None,
    row_total_depth: int | None = None,
    row_sort_order: Matrix | None = None,
    col_total_depth: int | None = None,
    col_sort_order: Matrix | None = None,
    filter_array: Matrix | None = None,
    relative_to: int = 0,
) -> Range:
    """Aggregates values in a table with one set of fields down the side and another across the top."""
    if not 0 <= relative_to <= 4 or row_fields is col_fields is None:
        raise CellError.VALUE
    source = _Source(context, values, function, field_headers, filter_array)
    down = _Axis(source, row_fields, "Row Field", row_total_depth, row_sort_order)
    across = _Axis(source, col_fields, "Column Field", col_total_depth, col_sort_order)
    return _table(source, down, across, relative_to)
