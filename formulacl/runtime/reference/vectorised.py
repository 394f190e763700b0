"""Operators and the commonest array functions over whole arrays of boxes, with NumPy."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from formulacl.functions.core.collation import fold
from formulacl.functions.core.declaration import STRICT, Function, Takes
from formulacl.functions.core.operators import NEAR
from formulacl.functions.core.ranges import Reference
from formulacl.functions.information import kinds
from formulacl.functions.logic import conditions
from formulacl.functions.maths import elementary
from formulacl.runtime.reference.broadcast import Vectorised, once_per_distinct
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import NoValue
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import (
    BLANK,
    ERROR,
    LARGEST,
    LOGICAL,
    PENDING,
    SMALLEST_NORMAL,
    TAG_SHIFT,
    TEXT,
    Boxes,
    CellError,
    Floats,
    Mask,
    error_box,
    is_logical,
    is_text,
)

if TYPE_CHECKING:
    from formulacl.compiler.ir import Program

Scalar = Callable[..., Any]

_NUMERIC = frozenset({Takes.NUMBER, Takes.INTEGER, Takes.STRICT_NUMBER, Takes.STRICT_INTEGER, Takes.LOGICAL})
_WORTH_TRANSLATING = 10_000  # cells
_WORTH_GROUPING = 1_000  # criteria


def _numbers(boxes: Boxes) -> Floats:
    """Blanks and logicals as numbers. Text and errors stay NaN."""
    highest = boxes.max()
    if highest < BLANK:
        return boxes.view(np.float64)
    if highest < ERROR and boxes.min() >= LOGICAL:
        return np.asarray(boxes == LOGICAL + 1, np.float64)
    numbers = np.where((boxes == BLANK) | (boxes == LOGICAL), 0.0, boxes.view(np.float64))
    np.putmask(numbers, boxes == LOGICAL + 1, 1.0)
    return numbers


def _redo(result: Boxes, unsure: Mask, scalar: Scalar, strings: StringPool, *operands: Boxes) -> Boxes:
    """Leave the unusual cells to the scalar rule, so that it is written once."""
    if unsure.any():
        unsure = np.broadcast_to(unsure, result.shape)
        picked = [np.broadcast_to(boxes, result.shape)[unsure] for boxes in operands]
        result[unsure] = once_per_distinct(scalar, strings, picked)
    return result


def arithmetic(operation: Callable[..., Floats], scalar: Scalar) -> Vectorised:
    """`operation` must give NaN or an infinity wherever it cannot answer for `scalar`."""

    def apply(strings: StringPool, *operands: Boxes) -> Boxes:
        with np.errstate(all="ignore"):
            numbers = operation(*map(_numbers, operands))
        sizes = np.abs(numbers)
        result = np.where(sizes < SMALLEST_NORMAL, 0.0, numbers).view(np.int64)
        return (
            result
            if sizes.max() <= LARGEST
            else _redo(result, ~np.isfinite(sizes), scalar, strings, *operands)
        )

    return apply


def numeric_call(function: Function, count: int, date1904: bool) -> Callable[[Scalar], Vectorised] | None:
    """For a pure function of numbers, which is translated once an array is long enough to repay that."""
    takes = [function.parameter_at(position).takes for position in range(count)]
    if function.volatile or not _NUMERIC.issuperset(takes):
        return None
    programs: list[Program | None] = []

    def apply(scalar: Scalar, strings: StringPool, *operands: Boxes) -> Boxes:
        if np.broadcast(*operands).size < _WORTH_TRANSLATING:
            return once_per_distinct(scalar, strings, operands)
        from formulacl.runtime.reference import translated

        if not programs:
            programs.append(translated.translate(function, count, date1904))
        if programs[0] is None:
            return once_per_distinct(scalar, strings, operands)
        columns = [
            boxes.view(np.float64) if kind in STRICT else _numbers(boxes)
            for kind, boxes in zip(takes, operands, strict=True)
        ]
        result = translated.run(programs[0], np.broadcast_arrays(*map(np.nan_to_num, columns)))
        unsure = functools.reduce(
            np.logical_or, map(np.isnan, columns), (result == PENDING) | (result == BLANK)
        )
        return _redo(result, unsure, scalar, strings, *operands)

    return lambda scalar: functools.partial(apply, scalar)


def criteria_call(
    function: Function, operands: Sequence[Any], book: Book
) -> Callable[[Scalar], Vectorised] | None:
    """For COUNTIF and its kin, with an operand for each criterion."""
    first, fold = function.first_criterion, function.fold
    if first is None or fold is None:
        return None
    tested = operands[first - 1 :: 2][: len(operands[first::2])]
    ranges = [*tested, operands[2] if first == 1 and len(operands) == 3 else operands[0]]
    if any(type(cells) is not Reference or cells.shape != ranges[0].shape for cells in ranges):
        return None

    def apply(scalar: Scalar, strings: StringPool, *criteria: Boxes) -> Boxes:
        if np.broadcast(*criteria).size >= _WORTH_GROUPING:
            from formulacl.compiler.queries.groups import by_keys

            with contextlib.suppress(NoValue, CellError):  # one call may not need that cell
                return _redo(*by_keys(book, fold, ranges, criteria), scalar, strings, *criteria)
        return once_per_distinct(scalar, strings, criteria)

    return lambda scalar: functools.partial(apply, scalar)


def division(scalar: Scalar) -> Vectorised:
    """Dividing by a test that fails is the usual way to drop elements, so it is no unusual case."""
    divide = arithmetic(np.divide, scalar)

    def apply(strings: StringPool, left: Boxes, right: Boxes) -> Boxes:
        if not (by_zero := (_numbers(right) == 0) & (left < BLANK)).any():
            return divide(strings, left, right)
        quotients = divide(strings, left, np.where(by_zero, LOGICAL + 1, right))
        return np.where(by_zero, error_box(CellError.DIV0), quotients)

    return apply


def snapped(operation: Callable[[Floats, Floats], Floats]) -> Callable[[Floats, Floats], Floats]:
    def apply(left: Floats, right: Floats) -> Floats:
        result = operation(left, right)
        return np.where((result != 0) & (np.abs(result) < NEAR * np.abs(left)), np.nan, result)

    return apply


def square(base: Floats, exponent: Floats) -> Floats:
    """Other powers are left out, since NumPy's last bit may differ from that of `math.pow`."""
    return np.where(exponent == 2, base * base, np.nan)


def _folded(strings: StringPool, boxes: Boxes) -> Boxes:
    """Boxes that are equal when their texts are equal to Excel."""
    texts = is_text(boxes)
    are_all_texts = texts.all()
    indexes = boxes - TEXT if are_all_texts else np.where(texts, boxes - TEXT, 0)
    folded = strings.entries("folded box", lambda text: TEXT + strings.intern(fold(text)), indexes)
    return folded if are_all_texts else np.where(texts, folded, boxes)


def comparison(test: np.ufunc, scalar: Scalar) -> Vectorised:
    equates = test in (np.equal, np.not_equal)

    def numeric(left: Boxes, right: Boxes) -> tuple[Mask, Mask]:
        first, second = _numbers(left), _numbers(right)
        with np.errstate(all="ignore"):
            gap = first - second
            np.abs(gap, out=gap)
            # Either side gives the scale, and one of them is usually a single number.
            return test(first, second), (gap > 0) & (
                gap <= 2 * NEAR * np.abs(min(first, second, key=np.size))
            )

    def apply(strings: StringPool, left: Boxes, right: Boxes) -> Boxes:
        highest = max(left.max(), right.max())
        if highest < TEXT:
            truth, unsure = numeric(left, right)
            return _redo(truth + np.int64(LOGICAL), unsure, scalar, strings, left, right)
        one, many = sorted((left, right), key=np.size)
        if equates and highest < ERROR and one.size == 1 and TEXT < one.item() < LOGICAL:
            return test(_folded(strings, many), _folded(strings, one)) + np.int64(LOGICAL)  # type: ignore[no-any-return]
        # A blank takes on the other side's type. After that, boxes order by type as Excel's values do.
        first, second = _typed_like(left, right), _typed_like(right, left)
        if equates:
            truth, unsure = (
                test(_folded(strings, first), _folded(strings, second)),
                np.zeros((1, 1), np.bool_),
            )
        else:
            truth, unsure = test(first, second), is_text(first) & is_text(second)
        if first.min() < TEXT and second.min() < TEXT:
            numbers = (first < TEXT) & (second < TEXT)
            by_number, near = numeric(first, second)
            truth, unsure = np.where(numbers, by_number, truth), unsure | near
        if highest >= ERROR:
            unsure = unsure | (left >= ERROR) | (right >= ERROR)
        return _redo(truth + np.int64(LOGICAL), unsure, scalar, strings, left, right)

    return apply


def _typed_like(boxes: Boxes, other: Boxes) -> Boxes:
    blank = boxes == BLANK
    if not blank.any():
        return boxes
    return np.where(blank & (other >= TEXT) & (other < ERROR), other >> TAG_SHIFT << TAG_SHIFT, boxes)


def _without_blanks(boxes: Boxes) -> Boxes:
    return np.where(boxes == BLANK, 0, boxes)


def _if(scalar: Scalar) -> Vectorised:
    def apply(strings: StringPool, condition: Boxes, *branches: Boxes) -> Boxes:
        numbers = _numbers(condition)
        otherwise = branches[1] if len(branches) > 1 else LOGICAL
        chosen = _without_blanks(np.where(numbers != 0, branches[0], otherwise))
        return _redo(chosen, np.isnan(numbers), scalar, strings, condition, *branches)

    return apply


def _replacing(caught: Callable[[Boxes], Mask]) -> Callable[[Scalar], Vectorised]:
    def apply(_strings: StringPool, boxes: Boxes, fallback: Boxes) -> Boxes:
        return _without_blanks(np.where(caught(boxes), fallback, boxes))

    return lambda _: apply


def _predicate(test: Callable[[Boxes], Mask]) -> Callable[[Scalar], Vectorised]:
    return lambda _: lambda _, boxes: test(boxes) + np.int64(LOGICAL)


def _is_error(boxes: Boxes) -> Mask:
    return boxes >= ERROR


def _is_na(boxes: Boxes) -> Mask:
    return np.equal(boxes, error_box(CellError.NA))


# By a built-in's body: from its scalar form to its vectorised one.
FUNCTIONS: dict[object, Callable[[Scalar], Vectorised]] = {
    conditions.if_: _if,
    conditions.iferror: _replacing(_is_error),
    conditions.ifna: _replacing(_is_na),
    kinds.iserror: _predicate(_is_error),
    kinds.isna: _predicate(_is_na),
    kinds.isnumber: _predicate(lambda boxes: boxes < BLANK),
    kinds.isblank: _predicate(lambda boxes: boxes == BLANK),
    kinds.istext: _predicate(is_text),
    kinds.islogical: _predicate(is_logical),
    elementary.abs_: lambda scalar: arithmetic(np.abs, scalar),
}
