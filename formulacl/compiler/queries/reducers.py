"""What a function makes of an array of which each lane selects a few elements."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from formulacl import limits
from formulacl.compiler.formulas.feeds import Unsuitable, one_value
from formulacl.compiler.formulas.rewriting import replaced
from formulacl.compiler.queries.arguments import padded
from formulacl.compiler.queries.covers import NotKeyed
from formulacl.compiler.queries.probes import reals
from formulacl.compiler.queries.selections import Selections
from formulacl.formula.nodes import Area, BoundName, Call, Node, Operation, walk
from formulacl.functions.core.coercion import to_text
from formulacl.functions.core.operators import NEAR
from formulacl.functions.core.pooled import BLOCK
from formulacl.functions.core.ranges import SHORT, Array, BoxArray, Range, Union, number_boxes
from formulacl.functions.text.units import from_units
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.distinct import coded
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import (
    BLANK,
    ERROR,
    LOGICAL,
    PENDING,
    TEXT,
    Boxes,
    CellError,
    Floats,
    Mask,
    Positions,
    Value,
    error_box,
    is_logical,
    is_text,
    number_box,
)

T = TypeVar("T")
_CHOSEN = BoundName("chosen")


class Strip(Protocol):
    """What a selection needs of a `Launch`."""

    book: Book
    rect: Rect
    down: bool

    def covered(self, area: Area) -> tuple[Sheet, Rect]: ...
    def operand(self, node: Node) -> Any: ...
    def boxes(self, node: Node) -> Boxes: ...
    def remember(self, key: Hashable, build: Callable[[], T]) -> T: ...


class Reducer(ABC):
    """`forced` says that even a plain formula calculates `arrays` as arrays."""

    rest: Sequence[Node] = ()  # what else it reads, which must be the same in every lane
    keys: Sequence[Node] = ()  # and what it reads in each lane
    takes_background = False  # whether the elements that a lane does not select may count
    counts_copies = True  # whether more copies of the last element can change the result

    def __init__(self, arrays: Sequence[Node], forced: bool, skips_errors: bool = False) -> None:
        self.arrays, self.forced, self._skips_errors = arrays, forced, skips_errors

    @property
    def reads(self) -> list[Node]:
        return [*self.arrays, *self.rest, *self.keys]

    def fits(self, launch: Strip, shape: tuple[int, int], slides: bool) -> bool:
        return True

    def terms(self, launch: Strip, arrays: Sequence[Boxes]) -> Boxes:
        """BLANK for each element that does not count. The first error among them decides the result."""
        (boxes,) = arrays
        return np.where((boxes < BLANK) | ((boxes >= ERROR) & (not self._skips_errors)), boxes, BLANK)

    @abstractmethod
    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        """`background` is, for each lane, the term of the elements that it does not select."""

    def failed(self, launch: Strip, errors: Boxes) -> Boxes:
        return errors


def _truths(boxes: Boxes) -> Mask:
    true: Mask = (boxes == LOGICAL + 1) | (_numbers(boxes, 0.0) != 0)
    return true


def _numbers(terms: Boxes, otherwise: float) -> Floats:
    return np.where(terms < BLANK, terms.view(np.float64), otherwise)


class Total(Reducer):
    def terms(self, launch: Strip, arrays: Sequence[Boxes]) -> Boxes:
        products = functools.reduce(np.multiply, [_numbers(boxes, 0.0) for boxes in arrays])
        errors = functools.reduce(np.maximum, arrays)
        # An error in an earlier argument comes before one in an earlier row.
        kinds = len(arrays) > 1 and len({box for boxes in arrays for box in boxes[boxes >= ERROR].tolist()})
        if kinds > 1 or not np.isfinite(products).all():
            raise Unsuitable
        return np.where(errors >= ERROR, errors, np.where(products == 0, BLANK, products.view(np.int64)))

    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        return number_boxes(selections.total(_numbers(terms, 0.0)))


class Sum(Total):
    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        totals = selections.total(_numbers(terms, 0.0))
        return np.where(_may_snap(totals, terms), PENDING, number_boxes(totals))


def _may_snap(totals: Floats, terms: Boxes) -> Mask:
    """Whether a total does depends on which element is the last to count, so the host decides."""
    near: Mask = (totals != 0) & (np.abs(totals) < NEAR * np.abs(_numbers(terms, 0.0)).max(initial=0.0))
    return near


class Count(Total):
    def terms(self, launch: Strip, arrays: Sequence[Boxes]) -> Boxes:
        return np.where(arrays[0] < BLANK, number_box(1.0), BLANK)


class Average(Reducer):
    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        counts = selections.count(terms < BLANK)
        totals = selections.total(_numbers(terms, 0.0))
        means = np.where(_may_snap(totals, terms), PENDING, number_boxes(totals / counts))
        return np.where(counts, means, error_box(CellError.DIV0))


class Extreme(Reducer):
    takes_background, counts_copies = True, False

    def __init__(
        self, array: Node, forced: bool, greatest: bool, none: int, skips_errors: bool = False
    ) -> None:
        """`none` is the box of the result if there are no numbers."""
        super().__init__([array], forced, skips_errors)
        self._greatest, self._none = greatest, none

    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        join, empty = (np.maximum, -np.inf) if self._greatest else (np.minimum, np.inf)
        best = join(selections.reduce(join, _numbers(terms, empty), empty), _numbers(background, empty))
        return np.where(best == empty, self._none, number_boxes(best))


class Nth(Reducer):
    """The k-th smallest or largest. A lane whose k is no whole number is left to the host."""

    def __init__(self, array: Node, forced: bool, greatest: bool, k: Node, skips_errors: bool) -> None:
        super().__init__([array], forced, skips_errors)
        self._sign, self.keys = -1.0 if greatest else 1.0, [k]

    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        ks = _numbers(launch.boxes(self.keys[0])[selections.askers], 0.5)
        numbers, found = _numbers(terms, self._sign * np.inf) * self._sign, np.empty(len(ks))
        each, questions = selections.each()
        places = np.where(ks < 1, len(terms), ks.clip(max=len(terms) + 1) - 1).astype(np.intp)
        for (_, records), lanes in zip(
            each, np.split(questions.argsort(), np.bincount(questions).cumsum()), strict=False
        ):
            ascending = np.append(numbers[records], np.inf)
            ascending.sort()
            found[lanes] = ascending.take(places[lanes], mode="clip")
        return np.where(ks == np.floor(ks), number_boxes(found * self._sign), PENDING)


class Either(Extreme):
    def terms(self, launch: Strip, arrays: Sequence[Boxes]) -> Boxes:
        (boxes,) = arrays
        return np.where(
            (boxes < BLANK) | is_logical(boxes), reals(_truths(boxes)), super().terms(launch, arrays)
        )

    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        best = super().answer(launch, selections, terms, background)
        return np.where(best < BLANK, LOGICAL + (best != 0), best)


class Position(Reducer):
    """Of the first or last element equal to `sought`; or if that is `beyond` all, of the last number."""

    def __init__(self, array: Node, forced: bool, sought: float, last: bool, beyond: bool, none: int) -> None:
        super().__init__([array], forced)
        self.sought, self._beyond, self._none = sought, beyond, none
        self.counts_copies = self._last = last or beyond

    def fits(self, launch: Strip, shape: tuple[int, int], slides: bool) -> bool:
        return min(shape) == 1

    def terms(self, launch: Strip, arrays: Sequence[Boxes]) -> Boxes:
        (boxes,) = arrays
        if self._beyond and (boxes.view(np.float64) >= self.sought).any():
            raise Unsuitable
        met = boxes < BLANK if self._beyond else boxes == launch.book.strings.box(self.sought)
        return np.where(met, 0, BLANK)

    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        join, empty = (np.maximum, -np.inf) if self._last else (np.minimum, np.inf)
        found = selections.reduce(join, np.where(terms == BLANK, empty, selections.places + 1), empty)
        return np.where(found == empty, self._none, reals(found - selections.starts))

    def among(self, met: Mask) -> int:
        place = met.tobytes().rfind(1) if self._last else int(met.argmax())
        return number_box(place + 1.0) if met[place] else self._none


class Gathered(Reducer):
    """Any function for which only the elements that count matter. The host calls it with each selection."""

    def __init__(self, call: Call, array: Node, forced: bool, skips_errors: bool = False) -> None:
        self._body = replaced(call, array, _CHOSEN)
        super().__init__([array], forced, skips_errors)
        if any(type(node) is Area and not node.corners.is_cell for node in walk(self._body)):
            raise NotKeyed  # the body of a LAMBDA would not intersect it
        self.rest = [self._body]

    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        each, questions = selections.each()
        counting = (found[terms[found] != BLANK] for _, found in each)
        operands = (self._operand(launch, terms[found], selections.places[found]) for found in counting)
        return self._called(launch, operands)[questions]

    def failed(self, launch: Strip, errors: Boxes) -> Boxes:
        errors, places = coded(errors)
        return self._called(launch, (self._failure(launch, error) for error in errors))[places]

    def _called(self, launch: Strip, operands: Iterable[Any]) -> Boxes:
        function = launch.operand(Call("LAMBDA", (_CHOSEN, self._body)))
        return launch.book.strings.box_all(one_value(function(operand)) for operand in operands)

    def _operand(self, launch: Strip, terms: Boxes, places: Positions) -> Any:
        return BoxArray(np.append(terms, BLANK)[:, None], launch.book.strings)

    def _failure(self, launch: Strip, error: int) -> Any:
        return BoxArray(np.array([[error], [BLANK]]), launch.book.strings)


class Spread(Gathered):
    """STDEV and its kin add their numbers up, so each block of addition comes as an area of its own."""

    def fits(self, launch: Strip, shape: tuple[int, int], slides: bool) -> bool:
        return not slides

    def _operand(self, launch: Strip, terms: Boxes, places: Positions) -> Any:
        if len(terms) > 4 * SHORT:
            runs = np.split(terms, np.flatnonzero(np.diff(places // BLOCK)) + 1)
            return Union([Gathered._operand(self, launch, run, places) for run in runs])
        blocks: dict[int, list[list[Value]]] = {0: [[None]]}
        for place, number in zip(places.tolist(), terms.view(np.float64).tolist(), strict=True):
            blocks.setdefault(place // BLOCK, []).append([number])
        return Union(cast(Any, list(map(Array, blocks.values()))))


class Joined(Reducer):
    """The texts that are not empty, with one delimiter between them."""

    def __init__(self, array: Node, delimiter: Node) -> None:
        super().__init__([array], False)
        self.rest = [delimiter]

    def terms(self, launch: Strip, arrays: Sequence[Boxes]) -> Boxes:
        if arrays[0].max() >= ERROR:
            raise Unsuitable  # the text may grow too long before the error is met
        return np.where(arrays[0] == TEXT, BLANK, arrays[0])

    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        strings, delimiter = launch.book.strings, one_value(launch.operand(self.rest[0]))
        if isinstance(delimiter, CellError):
            raise Unsuitable
        (boxes, places), (each, questions) = coded(terms), selections.each()
        gap, *texts = (
            to_text(value, launch.book.settings) for value in (delimiter, *strings.unbox_all(boxes))
        )
        pieces = np.array(texts, object)[places]
        joined = (gap.join(filter(None, pieces[found].tolist())) for _, found in each)
        found = [
            PENDING if len(text) > limits.TEXT_LENGTH else strings.box(from_units(text)) for text in joined
        ]
        return np.array(found, np.int64)[questions]


class Ascending(Reducer):
    """Sorts each group's numbers into a `table`. An answer is their count times STRIDE, plus their start."""

    STRIDE = 2.0**26

    def __init__(self, array: Node, forced: bool, skips_errors: bool) -> None:
        super().__init__([array], forced, skips_errors)
        self.table = np.empty(0)

    def answer(self, launch: Strip, selections: Selections, terms: Boxes, background: Boxes) -> Boxes:
        (numbers, starts), before = selections.ascending(_numbers(terms, np.inf)), len(self.table)
        self.table = np.append(self.table, numbers)
        if len(self.table) >= self.STRIDE:
            raise Unsuitable
        return reals(selections.count(terms < BLANK) * self.STRIDE + starts + before)


class Filtered(Gathered):
    """A call with a FILTER of a range somewhere in its arguments."""

    def __init__(self, call: Call, filtering: Call) -> None:
        super().__init__(call, filtering, True)
        self._values, include, otherwise = padded(filtering, 3)
        self._otherwise = (
            CellError.CALC if len(filtering.arguments) < 3 else getattr(otherwise, "value", None)
        )
        if type(self._values) is not Area or self._otherwise is None:
            raise NotKeyed
        wrappers = [node for node in walk(call) if type(node) is Operation and node.operator == "{}"]
        in_array = any(node is filtering for wrapper in wrappers for node in walk(wrapper))
        self.arrays = [Operation("{}", (include,)) if in_array else include]
        self.rest = [self._body, self._values]

    def fits(self, launch: Strip, shape: tuple[int, int], slides: bool) -> bool:
        return not slides and shape == (launch.operand(self._values).shape[0], 1)

    def terms(self, launch: Strip, arrays: Sequence[Boxes]) -> Boxes:
        (boxes,) = arrays
        if is_text(boxes).any():
            raise Unsuitable
        return np.where(boxes >= ERROR, boxes, np.where(_truths(boxes), 0, BLANK))

    def _operand(self, launch: Strip, terms: Boxes, places: Positions) -> Any:
        def read() -> Boxes:
            values: Range = launch.operand(self._values)
            shape = min(values.shape[0], values.used_shape[0] + 1), values.shape[1]
            if shape[0] * shape[1] > limits.ARRAY_CELLS:
                raise Unsuitable
            return values.boxes(launch.book.strings, shape)

        rows = launch.remember(self, read).take(places, axis=0, mode="clip")
        return BoxArray(rows, launch.book.strings) if len(places) else self._otherwise

    def _failure(self, launch: Strip, error: int) -> Any:
        return launch.book.strings.unbox(int(error))
