"""GROUPBY and PIVOTBY."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from formulacl.functions.arrays.grids import grid, integers, sort_words, truths
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Lambda, Matrix, function
from formulacl.functions.core.indexes import Positions
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.ranges import Array, BoxArray, Range, check_size
from formulacl.sheet.values import Boxes, CellError, Value, is_text

# A group's key in each field so far; shorter for a total, and empty for all.
Path: TypeAlias = tuple[int, ...]
Rows: TypeAlias = list[list[Value]]


@function
def percentof(data_subset: Matrix, data_all: Matrix) -> float:
    """The sum of some values as a share of the sum of all."""
    try:
        return Numbers([data_subset]).total() / Numbers([data_all]).total()
    except CellError:
        raise CellError.NUM from None


class _Source:
    """The records that pass the filter, and how to aggregate them."""

    def __init__(
        self,
        context: Context,
        values: Range,
        aggregate: Callable[..., Any],
        headers: int | None,
        keep: Range | None,
    ) -> None:
        self.context, self._aggregate = context, aggregate
        self._height = values.shape[0]
        boxes = grid(context, values)
        if headers is None:
            first = is_text(boxes[:2, 0])
            headers = int(len(first) == 2 and first[0] and not first[1])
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
        self.values, self.names = self.fields(values, "Value")

    def fields(self, cells: Range, title: str) -> tuple[Boxes, list[Value]]:
        """The records' part of a range, and a name for each column."""
        height, width = cells.shape
        if height != self._height:
            raise CellError.VALUE
        names = [
            cells[0, column] if self._has_headers else f"{title} {column + 1}" for column in range(width)
        ]
        return grid(self.context, cells)[self._kept], names

    def aggregate(self, records: Positions, whole: Positions, column: int) -> Value:
        """A function of two parameters gets the whole as well, as PERCENTOF needs."""
        parts = (records, whole) if _takes_whole(self._aggregate) else (records,)
        strings = self.context.book.strings
        try:
            result: Value | Range = self._aggregate(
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


class _Axis:
    """The groups along one side of the result, totals included, in the order in which they are shown."""

    def __init__(
        self,
        source: _Source,
        fields: Range,
        title: str,
        depth: int | None,
        order: Range | None,
        flat: bool = False,
    ) -> None:
        self._source = source
        self._boxes, self.names = source.fields(fields, title)
        self.width = len(self.names)
        self._depth = 1 if depth is None else depth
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
        keys = [
            sort_words(source.context, self._boxes[:, field], -field - 1 in self._sorts).tolist()
            for field in range(self.width)
        ]
        self.record_paths: list[Path] = list(zip(*keys, strict=True))
        members: defaultdict[Path, list[int]] = defaultdict(list)
        for record, path in enumerate(self.record_paths):
            for length in range(self.width + 1):
                members[path[:length]].append(record)
        self.records = {path: np.array(records) for path, records in members.items()}
        self.paths = self._with_totals(self._leaves(flat))

    def _leaves(self, flat: bool) -> list[Path]:
        leaves = sorted(set(self.record_paths))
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
        if not path:
            return ["Grand Total" if abs(self._depth) > 1 else "Total", *[""] * (self.width - 1)]
        labels = self._source.context.book.strings.unbox_all(self._boxes[self.records[path][0], : len(path)])
        return labels + [""] * (self.width - len(path))


@function
def groupby(
    context: Context,
    row_fields: Matrix,
    values: Matrix,
    function: Lambda,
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
    rows: Rows = [axis.names + source.names] if source.shows_headers else []
    for path in axis.paths:
        results = (
            source.aggregate(axis.records[path], axis.records[()], column)
            for column in range(len(source.names))
        )
        rows.append([*axis.labels(path), *results])
    return Array(rows)


def _crossed(down: _Axis, across: _Axis) -> dict[tuple[Path, Path], Positions]:
    members: defaultdict[tuple[Path, Path], list[int]] = defaultdict(list)
    for row, records in down.records.items():
        for record in records.tolist():
            column = across.record_paths[record]
            for length in range(across.width + 1):
                members[row, column[:length]].append(record)
    return {place: np.array(records) for place, records in members.items()}


def _pivot_headers(source: _Source, down: _Axis, across: _Axis) -> Rows:
    corner: Sequence[Value] = [""] * down.width
    labels = [across.labels(path) for path in across.paths for _ in source.names]
    rows: Rows = [[*corner, *level] for level in zip(*labels, strict=True)]
    if not source.shows_headers:
        return rows
    title = ", ".join(map(str, across.names))
    return [[*corner, title, *[""] * (len(labels) - 1)], *rows, down.names + source.names * len(across.paths)]


@function
def pivotby(
    context: Context,
    row_fields: Matrix,
    col_fields: Matrix,
    values: Matrix,
    function: Lambda,
    field_headers: int | None = None,
    row_total_depth: int | None = None,
    row_sort_order: Matrix | None = None,
    col_total_depth: int | None = None,
    col_sort_order: Matrix | None = None,
    filter_array: Matrix | None = None,
    relative_to: int = 0,
) -> Range:
    """Aggregates values in a table with one set of fields down the side and another across the top."""
    if not 0 <= relative_to <= 4:
        raise CellError.VALUE
    source = _Source(context, values, function, field_headers, filter_array)
    down = _Axis(source, row_fields, "Row Field", row_total_depth, row_sort_order)
    across = _Axis(source, col_fields, "Column Field", col_total_depth, col_sort_order)
    check_size(len(down.paths), len(across.paths) * len(source.names))
    cells, rows = _crossed(down, across), _pivot_headers(source, down, across)
    for row in down.paths:
        rows.append(down.labels(row))
        for column in across.paths:
            whole = (((), column), (row, ()), ((), ()), (row, column[:-1]), (row[:-1], column))[relative_to]
            rows[-1] += (
                source.aggregate(cells[row, column], cells[whole], value) if (row, column) in cells else ""
                for value in range(len(source.names))
            )
    return Array(rows)
