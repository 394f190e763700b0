"""The elements of a keyed array, for all lanes at once.

The host calculates the array once for each combination of its tests' outcomes. If elements count only where
every test holds, then each lane's result is that of the records that its keys select.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from formulacl import limits
from formulacl.compiler.formulas.feeds import Unsuitable
from formulacl.compiler.formulas.rewriting import with_areas
from formulacl.compiler.formulas.scans import Stretches
from formulacl.compiler.queries import words
from formulacl.compiler.queries.keyed import CONTAINS, IDENTICAL, KEY, Keyed
from formulacl.compiler.queries.records import is_exact_in_any_order
from formulacl.compiler.queries.reducers import Reducer, Strip, Total
from formulacl.compiler.queries.selections import RankBound, Selections
from formulacl.formula.nodes import Area, Call, Corners, Literal, Node, Operation, walk
from formulacl.functions.core.indexes import Index
from formulacl.functions.core.ranges import BoxArray, Range
from formulacl.sheet.distinct import distinct_rows
from formulacl.sheet.values import BLANK, ERROR, LOGICAL, PENDING, TEXT, Boxes, Floats, Mask, Positions, Value


class Elements:
    """Raises Unsuitable if today's values do not fit."""

    def __init__(self, launch: Strip, reducer: Reducer, keyed: Keyed) -> None:
        self._launch, self._reducer, self._keyed, self._strings = launch, reducer, keyed, launch.book.strings
        self._tests = list(keyed.tests)
        self._leaves = [self._leaf(node) for node in keyed.leaves]
        self._cells = [self._array(test.cells) for test in self._tests]
        self._keys = [launch.boxes(test.key) for test in self._tests]
        self._scalars = [launch.boxes(node) for node in keyed.scalars]
        ranges = [leaf for leaf in self._leaves if isinstance(leaf, Range)]
        self._shape = height, width = max(r.shape[0] for r in ranges), max(r.shape[1] for r in ranges)
        if any(r.shape[0] not in (1, height) or r.shape[1] not in (1, width) for r in ranges):
            raise Unsuitable
        self._stretch = self._slid()
        if not reducer.fits(launch, self._shape, bool(self._stretch)):
            raise Unsuitable
        # One row stands for all those past the used part of a whole column.
        used = max(r.used_shape[0] for r in ranges)
        self._rows = height if self._stretch else min(height, used + 1)
        self._size = self._rows * width
        if self._size > limits.ARRAY_CELLS:
            raise Unsuitable
        # Beside ROW(A:A), only the rows that tests can tell apart are sorted.
        tested = max(
            (cells.used_shape[0] + 1 if cells.shape[0] > 1 else height for cells in self._cells),
            default=height,
        )
        self._tested_rows = tested if 2 * tested < self._rows and not self._stretch else self._rows

    def answers(self) -> Boxes:
        """PENDING for the lanes that the host must calculate in full."""
        launch = self._launch
        odd = [self._odd_keys(cells, keys) for cells, keys in zip(self._cells, self._keys, strict=True)]
        (examples, kinds), results = (
            distinct_rows(odd, launch.rect.size),
            np.empty(launch.rect.size, np.int64),
        )
        with np.errstate(all="ignore"):
            for kind in range(len(examples)):
                lanes = np.flatnonzero(kinds == kind)
                results[lanes] = self._answer(lanes, [int(keys[lanes[0]]) for keys in odd])
        if self._stretch:  # a range of one cell is no array, and follows other rules
            results[self._stretch[1] - self._stretch[0] == 1] = PENDING
        return results

    def distinct(self, lanes: Positions) -> tuple[Positions, Positions]:
        """One of these lanes for each distinct input, and for every one the number of its input."""
        keys = [
            *self._keys,
            *self._scalars,
            *map(self._launch.boxes, self._reducer.keys),
            *(self._stretch or ()),
        ]
        firsts, same = distinct_rows([column[lanes] for column in keys], len(lanes))
        return lanes[firsts], same

    def _leaf(self, node: Node) -> Any:
        launch = self._launch
        if _moving_areas(node, launch.down):
            node = with_areas(node, lambda area: Area(area.sheet, Corners.fixed(launch.covered(area)[1])))
        node = Operation("{}", (node,)) if self._keyed.as_array_formula else node
        found = launch.operand(Call("INDEX", (node, Literal(0.0), Literal(0.0))))
        return found[0, 0] if isinstance(found, Range) and found.shape == (1, 1) else found

    def _slid(self) -> Stretches | None:
        """Where each lane's elements start and stop, if the ranges slide."""
        launch, found, stands = self._launch, [], False
        for node, leaf in zip(self._keyed.leaves, self._leaves, strict=True):
            areas = _moving_areas(node, launch.down)
            found += [Stretches.of(area, launch.rect, launch.down) for area in areas]
            stands |= not areas and isinstance(leaf, Range)
        if found and (
            stands or min(self._shape) > 1 or not all(np.array_equal(found[0], each) for each in found)
        ):
            raise Unsuitable
        return found[0] if found else None

    def _called(self, body: Node, operands: Sequence[Any], key: Range | None = None) -> Any:
        """The operands are those of the first few variables."""
        names = self._keyed.names[: len(operands)]
        return self._launch.operand(Call("LAMBDA", (KEY, *names, body)))(key, *operands)

    def _array(self, body: Node, *after_leaves: Any) -> Range:
        found = self._called(body, [*self._leaves, *after_leaves])
        if not isinstance(found, Range):
            raise Unsuitable
        return found

    def _boxes(self, cells: Range, rows: int) -> Boxes:
        height, width = cells.shape
        return cells.boxes(self._strings, (min(rows, height), width))

    def _odd_keys(self, cells: Range, keys: Boxes) -> Boxes:
        """The keys that no order of the cells can serve, and 0 for the others.

        These are errors, and empty values that would not take a blank for 0.
        """
        boxes = self._boxes(cells, self._tested_rows)
        odd = keys >= ERROR
        if (boxes == BLANK).any():
            odd |= (keys == TEXT) | (keys == LOGICAL)
        if ((boxes == TEXT) | (boxes == LOGICAL)).any():
            odd |= keys == BLANK
        return np.where(odd, keys, 0)

    def _outcomes(self, place: int, odd_key: int) -> list[Range]:
        """What a test may give: first where it holds. Errors among the cells stay."""
        if odd_key:
            return [self._array(self._tests[place].against(Literal(self._strings.unbox(odd_key))))]
        cells = self._cells[place]
        boxes = self._boxes(cells, self._tested_rows)
        kept = (boxes >= ERROR) & (self._tests[place].operator != CONTAINS)
        outcomes = [np.where(kept, boxes, LOGICAL + holds) for holds in (1, 0)]
        unbox, strings = self._strings.unbox, self._strings
        return [BoxArray(each, strings, cells.shape, unbox(each.item(-1))) for each in outcomes]

    def _terms(self, outcomes: Sequence[Range], scalars: Sequence[Value] = ()) -> Boxes:
        arrays = [self._array(body, *outcomes, *scalars) for body in self._keyed.arrays]
        if any(array.shape != self._shape for array in arrays):
            raise Unsuitable
        return self._reducer.terms(self._launch, [self._boxes(array, self._rows).ravel() for array in arrays])

    def _bound(self, place: int, lanes: Positions) -> RankBound:
        cells, operator = self._boxes(self._cells[place], self._tested_rows), self._tests[place].operator
        boxes = np.append(cells, self._keys[place][lanes])
        index = Index(np.where(boxes == BLANK, 0, boxes), self._launch.book).rounded
        if operator == IDENTICAL:
            operator, found = "=", index.boxes
        elif operator in ("=", "<>"):
            found = words.COLLATED.words(self._launch.book, index.boxes)
        else:
            found = index.ranks.words
        own = np.broadcast_to(found[: cells.size].reshape(cells.shape), (self._tested_rows, self._shape[1]))
        return RankBound.of(operator, own.ravel(), found[cells.size : -1])

    def _answer(self, lanes: Positions, odd_keys: Sequence[int]) -> Boxes:
        outcomes = itertools.product(*itertools.starmap(self._outcomes, enumerate(odd_keys)))
        terms = self._terms(next(outcomes))
        always, background = unselected(terms, map(self._terms, outcomes))
        if background != BLANK and not self._reducer.takes_background:
            raise Unsuitable
        size = self._tested_rows * self._shape[1]
        if (terms[size:] >= ERROR).any():
            raise Unsuitable
        terms, always = terms[:size], always[:size]
        places, starts, stretch = np.arange(size), np.zeros(len(lanes), np.intp), []
        if self._stretch:
            starts, stops = (ends[lanes] for ends in self._stretch)
            stretch = [RankBound("<", places, starts, stops)]
        bounds = [self._bound(place, lanes) for place, key in enumerate(odd_keys) if not key]
        selections = Selections(size, stretch + bounds, starts, lanes)
        backgrounds = np.full(len(lanes), background)
        if background != BLANK:
            lengths = stretch[0].high - starts if stretch else size
            backgrounds[selections.count(places >= 0) == lengths] = BLANK
        errors = terms >= ERROR
        results = self._reduced(selections, np.where(errors, BLANK, terms), backgrounds)
        if not errors.any():
            return results
        first = np.minimum(selections.first(errors), Selections(size, stretch, starts, lanes).first(always))
        return self._with_errors(results, terms, first)

    def _with_errors(self, results: Boxes, terms: Boxes, first: Floats) -> Boxes:
        failed = (first < len(terms)) & (results != PENDING)
        results[failed] = self._reducer.failed(self._launch, terms[first[failed].astype(np.intp)])
        return results

    def _reduced(self, selections: Selections, terms: Boxes, backgrounds: Boxes) -> Boxes:
        """Allows for the rows that the last one stands for."""
        reducer, (height, width) = self._reducer, self._shape
        last = selections.places >= (self._tested_rows - 1) * width
        if self._tested_rows < self._rows:
            return np.where(
                selections.count(last), PENDING, reducer.answer(self._launch, selections, terms, backgrounds)
            )
        last &= terms != BLANK
        if self._rows == height or not reducer.counts_copies or not last.any():
            return reducer.answer(self._launch, selections, terms, backgrounds)
        if isinstance(reducer, Total):
            numbers = np.where(terms == BLANK, 0.0, terms.view(np.float64))
            numbers[last] *= height - self._rows + 1
            if is_exact_in_any_order(terms[last].view(np.float64)) and is_exact_in_any_order(numbers):
                return reducer.answer(self._launch, selections, numbers.view(np.int64), backgrounds)
        results = reducer.answer(self._launch, selections, terms, backgrounds)
        return np.where(selections.count(last), PENDING, results)


def _moving_areas(tree: Node, down: bool) -> list[Area]:
    return [node for node in walk(tree) if type(node) is Area and not node.corners.along(down).is_fixed]


def unselected(terms: Boxes, others: Iterable[Boxes]) -> tuple[Mask, int]:
    """Where there is an error whatever the tests give; and the one term of all else that fails a test."""
    always, found = None, set()
    for other in others:
        errors = other >= ERROR
        always = errors if always is None else always
        if (errors != always).any() or (other[errors] != terms[errors]).any():
            raise Unsuitable
        if len(rest := other[~errors]):
            found |= {int(rest.min()), int(rest.max())}
    if len(found) > 1:
        raise Unsuitable
    return np.zeros(len(terms), np.bool_) if always is None else always, found.pop() if found else BLANK
