"""Turns the references that a strip calculates into plain ones, over the lines where they are regular.

`OFFSET(B2,0,0,$H$1)` is then a sliding window, and `INDEX(B:B,2):B2` a growing range. What is the same on
each line comes from the host. What varies is worked out for all lines at once, for whole numbers within
bounds alone: every other line is left to the host, which has the full rules.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from formulacl.compiler.formulas.movement import moves
from formulacl.compiler.formulas.rewriting import is_volatile
from formulacl.engine.spelled import COLUMN_HOLE, HOLE, spelled_cells
from formulacl.formula.nodes import OMITTED, Area, BoundName, Call, Corners, Literal, Node, Operation, walk
from formulacl.formula.reads import covered, wraps
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.ranges import Reference
from formulacl.functions.core.traits import POSITIONS, Fold, Form
from formulacl.plan.analysis import analyse_tree
from formulacl.plan.cycles import recurrence
from formulacl.plan.intersection import intersected
from formulacl.plan.spilling import in_each_cell
from formulacl.plan.steps import Step, extent, with_extent
from formulacl.plan.units import Part, Unit
from formulacl.runtime.reference.evaluator import Evaluator
from formulacl.runtime.reference.operands import dereferenced
from formulacl.sheet.address import COLUMNS, ROWS, Rect
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import NoValue
from formulacl.sheet.values import Floats

_ARITHMETIC = {"+": np.add, "-": np.subtract, Fold.MAX: np.maximum, Fold.MIN: np.minimum}
_ADDRESS_KINDS = [(), (Literal(1.0),), (Literal(4.0),)]  # absolute, absolute and relative
_LIMITS = np.array([[ROWS], [COLUMNS]])


class _Irregular(Exception):
    """Only the host can tell where a reference points."""


class RegularRun(NamedTuple):
    """A formula with plain references, and the cells for which it stands."""

    tree: Node
    rect: Rect


def plain_step(
    unit: Unit, run: RegularRun, down: bool, book: Book, functions: Mapping[str, Function]
) -> Step | None:
    """None if it still hides precedents, or reads its own cells in no one direction."""
    plain = copy.copy(unit)
    plain.analysis = analyse_tree(intersected(run.tree, run.rect, functions), unit.sheet, book, functions)
    if plain.analysis.dynamic:
        return None
    part = Part(plain, run.rect)
    own = [covered(area.corners, run.rect) for area in plain.analysis.reads if area.sheet == unit.sheet]
    return recurrence([part], down) if any(map(run.rect.overlap, own)) else Step([part], down=down)


def regular_run(
    strip: Part, down: bool, evaluator: Evaluator, functions: Mapping[str, Function]
) -> RegularRun | None:
    """The one that passes through the middle of the strip."""
    assert strip.unit.analysis.tree is not None
    lines = _Lines(strip, down, evaluator, functions)
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            tree = lines.plain(strip.unit.analysis.tree, False)
    except (_Irregular, NoValue, RecursionError):
        return None
    middle, broken = lines.middle, np.flatnonzero(~lines.regular)
    start = int(broken[broken <= middle].max(initial=-1)) + 1
    stop = int(broken[broken >= middle].min(initial=strip.rect.size))
    first = extent(strip.rect, down)[0]
    return (
        RegularRun(tree, with_extent(strip.rect, down, first + start, first + stop))
        if stop - start > 1
        else None
    )


class _Lines:
    """Positions are arrays of a row and a column for each line. NaN marks a line that has none."""

    def __init__(
        self, strip: Part, down: bool, evaluator: Evaluator, functions: Mapping[str, Function]
    ) -> None:
        self._evaluator, self._functions = evaluator, functions
        self._sheets = evaluator.context.book.sheets
        self._sheet, self._rect, self._down = self._sheets[strip.unit.sheet], strip.rect, down
        top, left, bottom, right = strip.rect
        self._cells: Floats = np.mgrid[top:bottom, left:right].reshape(2, -1).astype(float)
        self.middle = (strip.rect.size - 1) // 2
        self.regular = np.ones(strip.rect.size, bool)

    def plain(self, node: Node, in_name: bool) -> Node:
        operator = self._operator(node)
        in_array = in_name or operator in ("{}", "{#}", "{1}")
        node = node.with_children(tuple(self.plain(child, in_array) for child in node.children))
        if operator in ("{#}", "{1}"):
            return in_each_cell(node.children[0], self._functions, operator == "{#}")
        if operator == "{}" and type(node.children[0]) is Area:
            return node.children[0]
        return self._area(node, in_name) if operator in (":", Form.OFFSET, Form.INDIRECT) else node

    def _operator(self, node: Node) -> str | None:
        if type(node) is Call:
            function = self._functions[node.name]
            return function.fold if function.form is Form.FOLD else function.form
        return node.operator if type(node) is Operation else None

    def _varies(self, node: Node) -> bool:
        return moves(node, self._down) or is_volatile(node, self._functions)

    def _on_host(self, node: Node, in_name: bool) -> list[Any]:
        """Results at both ends, since `INDIRECT("RC1",FALSE)` moves, and in each way that it may be meant."""
        if any(type(each) is BoundName for each in walk(node)):
            raise _Irregular
        context, results = self._evaluator.context, []
        before = context.intersections
        for as_array in {True, in_name}:
            closure = self._evaluator.operand(node, as_array)
            for row, column in self._cells[:, [0, -1]].T.astype(int).tolist():
                context.move(self._sheet, row, column)
                results.append(closure())
        if context.intersections != before:
            raise _Irregular
        return results

    def _area(self, node: Node, in_name: bool) -> Area:
        operator, operands = self._operator(node), node.children
        if type(node) is Area:
            return node
        if operator in ("()", "{}"):
            return self._area(operands[0], in_name or operator == "{}")
        if operator is Form.INDIRECT and (spelled := self._spelled(operands, in_name)):
            return spelled
        # These two are volatile only because their precedents are hidden.
        if not any(map(self._varies, operands if operator in (Form.OFFSET, Form.INDIRECT) else [node])):
            found = self._on_host(node, in_name)
            places = {(each.sheet.index, each.rect) if type(each) is Reference else None for each in found}
            if len(places) > 1 or (place := places.pop()) is None:
                raise _Irregular
            return Area(place[0], Corners.fixed(place[1]))
        if operator not in (":", Form.OFFSET, Form.INDEX):
            raise _Irregular
        origin = self._area(operands[0], in_name)
        start, stop = self._edges(origin)
        if operator == ":":
            other = self._area(operands[1], in_name)
            if other.sheet != origin.sheet:
                raise _Irregular
            other_start, other_stop = self._edges(other)
            return self._fitted(origin.sheet, np.minimum(start, other_start), np.maximum(stop, other_stop))
        numbers = [None if each == OMITTED else self._numbers(each, in_name) for each in operands[1:]]
        return self._fitted(
            origin.sheet, *(_offset if operator == Form.OFFSET else _index)(start, stop, numbers)
        )

    def _constant(self, node: Node, in_name: bool) -> Any:
        first, *others = map(dereferenced, self._on_host(node, in_name))
        if self._varies(node) or not all(type(each) is type(first) and each == first for each in others):
            raise _Irregular
        return first

    def _spelled(self, operands: Sequence[Node], in_name: bool) -> Area | None:
        """Of INDIRECT, if its text is an address in which only rows and columns vary."""
        holes: list[Floats] = []
        a1 = self._constant(operands[1], in_name) if len(operands) > 1 else True
        sheet, mark, address = self._template(operands[0], in_name, holes).rpartition("!")
        cells = spelled_cells(address, bool(a1), holes, self._cells)
        if not cells or type(a1) not in (bool, float) or HOLE in sheet:
            return None
        context = self._evaluator.context
        context.move(self._sheet, self._rect.top, self._rect.left)
        if type(origin := context.evaluate(context, f"{sheet}{mark}A1")) is not Reference or ":" in sheet:
            return None
        start, stop = np.minimum(cells[0], cells[-1]), np.maximum(cells[0], cells[-1]) + 1
        return self._fitted(
            origin.sheet.index, np.where((start >= 0) & (stop <= _LIMITS), start, np.nan), stop
        )

    def _template(self, node: Node, in_name: bool, holes: list[Floats]) -> str:
        operator, operands = self._operator(node), node.children
        if not self._varies(node):
            text = self._constant(Operation("&", (node, Literal(""))), in_name)
            if type(text) is not str or HOLE in text or COLUMN_HOLE in text:
                raise _Irregular
            return text
        if operator in ("&", "()", Form.CONCATENATE):
            return "".join([self._template(operand, in_name, holes) for operand in operands])
        if operator is Form.ADDRESS and operands[2:] in _ADDRESS_KINDS:
            holes += [self._numbers(operand, in_name) for operand in operands[1::-1]]
            return f"${COLUMN_HOLE}${HOLE}" if operands[2:] in _ADDRESS_KINDS[:2] else COLUMN_HOLE + HOLE
        holes.append(self._numbers(node, in_name))
        return HOLE

    def _numbers(self, node: Node, in_name: bool) -> Floats:
        """A whole number for each line, or NaN."""
        numbers = np.broadcast_to(self._values(node, in_name), self._rect.size)
        return np.where((numbers == np.floor(numbers)) & (abs(numbers) <= 2 * ROWS), numbers, np.nan)

    def _values(self, node: Node, in_name: bool) -> Floats | float:
        operator, operands = self._operator(node), node.children
        if not self._varies(node):
            if type(number := self._constant(node, in_name)) is not float:
                raise _Irregular
            return number
        if type(node) is Area and node.corners.is_cell and not wraps(node.corners, self._rect):
            return self._sheets[node.sheet].read(covered(node.corners, self._rect)).ravel().view(float)
        if operator == "()" or (operator in _ARITHMETIC and OMITTED not in operands):
            terms = [self._numbers(operand, in_name) for operand in operands]
            if len(terms) == 1:
                return -terms[0] if operator == "-" else terms[0]
            return functools.reduce(_ARITHMETIC[operator], terms)
        if operator in (Form.ROW, Form.COLUMN, Form.ROWS, Form.COLUMNS):
            axis = int(operator in (Form.COLUMN, Form.COLUMNS))
            if not operands:
                return cast(Floats, self._cells[axis] + 1)
            if type(area := operands[0]) is Area and (operator not in POSITIONS or area.corners.is_cell):
                start, stop = self._edges(area)
                return cast(Floats, (stop - start if operator not in POSITIONS else stop)[axis])
        raise _Irregular

    def _edges(self, area: Area) -> tuple[Floats, Floats]:
        """`Corners.at` for each line."""
        ends = np.empty((4, self._rect.size))
        for side, (coordinate, fixed) in enumerate(
            zip(area.corners.coordinates, area.corners.flags, strict=True)
        ):
            own = self._cells[side % 2]
            ends[side] = (
                coordinate if fixed else (own + coordinate) % _LIMITS[side % 2] if coordinate else own
            )
        return np.minimum(ends[:2], ends[2:]), np.maximum(ends[:2], ends[2:]) + 1

    def _fitted(self, sheet: int, start: Floats, stop: Floats) -> Area:
        """The reference that gives these edges in the middle of the strip. Lines that differ are noted."""
        here, beyond = ([*start[:, line], *stop[:, line] - 1] for line in (self.middle, self.middle + 1))
        if np.isnan(here).any():
            raise _Irregular
        fixed = [bool(one == other) for one, other in zip(here, beyond, strict=True)]
        own = [*self._cells[:, self.middle]] * 2
        coordinates = [
            int(at if stays else at - cell) for at, stays, cell in zip(here, fixed, own, strict=True)
        ]
        area = Area(sheet, Corners._make((*coordinates, *fixed)))
        found_start, found_stop = self._edges(area)
        self.regular &= ((found_start == start) & (found_stop == stop)).all(0)
        return area


def _offset(start: Floats, stop: Floats, numbers: list[Floats | None]) -> tuple[Floats, Floats]:
    rows, columns, height, width = [*numbers, None, None][:4]
    moved = start + np.array([0 * start[0] if each is None else each for each in (rows, columns)])
    sizes = np.array(
        [own if given is None else given for given, own in zip((height, width), stop - start, strict=True)]
    )
    first, end = np.where(sizes > 0, moved, moved + sizes + 1), np.where(sizes > 0, moved + sizes, moved + 1)
    return np.where((sizes != 0) & (first >= 0) & (end <= _LIMITS), first, np.nan), end


def _index(start: Floats, stop: Floats, numbers: list[Floats | None]) -> tuple[Floats, Floats]:
    sizes = stop - start
    if len(numbers) > 2 or any(each is None for each in numbers):
        raise _Irregular
    place = np.array(numbers)
    if len(numbers) == 1:  # it counts along a row or a column
        place = np.where(sizes > 1, place, 1.0)
        place[:, (sizes > 1).sum(0) != 1] = np.nan
    first = np.where((place >= 1) & (place <= sizes), start + place - 1, np.nan)
    return first, first + 1
