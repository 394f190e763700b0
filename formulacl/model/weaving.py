"""Many short or unlike formulas as a few shapes, whose code takes turns over tables of cells.

The code of a model then grows with its shapes, and not with its formulas.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from formulacl.formula.nodes import Area, Call, Literal, Node, walk
from formulacl.formula.reads import covered
from formulacl.functions.core.declaration import Function
from formulacl.model.layout import LIVE, Layout, Numbers
from formulacl.model.members import Member
from formulacl.model.patterns import NO_SHEET, Pattern, Slot, Source, pattern_of
from formulacl.plan.steps import Order, Step
from formulacl.plan.units import Part, Unit
from formulacl.sheet.address import COLUMNS, ROWS, Rect
from formulacl.sheet.values import BLANK, Boxes, box_number

_FEWEST_ALIKE = 64  # cells


class Weave(NamedTuple):
    """In each turn, one member calculates `counts` of its cells from `starts` on."""

    parts: Sequence[Part]
    members: Sequence[Member]
    units: Sequence[Set[Unit]]  # of each member
    turns: Numbers
    starts: Numbers
    counts: Numbers


class _Cells(NamedTuple):
    """Arrays with an item for each cell."""

    parts: Numbers
    sheets: Numbers
    rows: Numbers
    columns: Numbers


class Weaver:
    def __init__(self, layout: Layout, functions: Mapping[str, Function]) -> None:
        self._layout, self._functions = layout, functions
        self.unslotted: set[Unit] = set()  # whose formulas compile only with their constants folded
        self._shapes: dict[Hashable, int] = {}
        self._trees: list[Node] = []
        self._patterns: dict[tuple[Unit, bool], tuple[int, list[Source]]] = {}

    def weave(self, steps: Sequence[Step]) -> Weave:
        parts, cells = _in_order(steps)
        patterns = [self._pattern(unit) for unit, _ in parts]
        shapes = np.array([shape for shape, _ in patterns])[cells.parts]
        own = self._layout.words_at(cells.sheets, cells.rows, cells.columns)
        by_shape = shapes.argsort(kind="stable")
        groups = []  # of cells, by their places in the order, with their tree and their slots
        for chosen in np.split(by_shape, np.flatnonzero(np.diff(shapes[by_shape])) + 1):
            numbers, places = np.unique(cells.parts[chosen], return_inverse=True)
            sources = np.array([patterns[number][1] for number in numbers.tolist()], np.int64)
            slots = self._slot_words(sources.reshape(len(numbers), -1, 5)[places], cells, chosen)
            is_filled = parts[numbers[0]].unit.filled
            for alike in self._alike(own[chosen], slots) if is_filled else [np.arange(len(chosen))]:
                groups.append((chosen[alike], self._trees[shapes[chosen[0]]], slots[alike]))
        drafts = [_member(parts, cells, own, *group) for group in groups]
        turns, turn_of = self._turns(drafts, [chosen for chosen, _, _ in groups], own)
        members, counts = [], np.bincount(turn_of, minlength=len(turns))
        starts = np.zeros(len(turns), np.int64)
        for number, (chosen, tree, slots) in enumerate(groups):
            order, taken = turn_of[chosen].argsort(kind="stable"), np.flatnonzero(turns == number)
            members.append(_member(parts, cells, own, chosen[order], tree, slots[order]))
            starts[taken] = counts[taken].cumsum() - counts[taken]
        units = [
            {parts[at].unit for at in np.unique(cells.parts[chosen]).tolist()} for chosen, _, _ in groups
        ]
        return Weave(parts, members, units, turns, starts, counts)

    def _pattern(self, unit: Unit) -> tuple[int, list[Source]]:
        """The number of its shape, and the sources of its slots."""
        is_slotted = unit.filled and unit not in self.unslotted
        if (unit, is_slotted) not in self._patterns:
            tree = unit.analysis.tree
            assert tree is not None

            def is_live(area: Area) -> bool:
                return len(self._layout.numbers(area.sheet, covered(area.corners, unit.rect))) > 0

            try:
                found = pattern_of(tree, self._functions, is_live) if is_slotted else Pattern(tree, [])
                key: Hashable = (found.tree, None if unit.filled else unit)
                if key not in self._shapes and self._knows_its_sheet(found.tree):
                    key = (key, unit.sheet)
                shape = self._shapes.setdefault(key, len(self._trees))
            except RecursionError:
                found, shape = Pattern(tree, []), len(self._trees)
            self._trees += [found.tree] * (shape == len(self._trees))
            self._patterns[unit, is_slotted] = shape, found.sources
        return self._patterns[unit, is_slotted]

    def _knows_its_sheet(self, tree: Node) -> bool:
        calls = (self._functions[node.name] for node in walk(tree) if type(node) is Call)
        return any(each.volatile or each.own_cell or each.dynamic or not each.builtin for each in calls)

    def _slot_words(self, sources: Numbers, cells: _Cells, chosen: Numbers) -> Boxes:
        """A row for each cell."""
        sheets, rows, columns, row_fixed, column_fixed = np.moveaxis(sources, 2, 0)
        is_number = sheets == NO_SHEET
        down = np.where(is_number, 0, rows) + np.where(row_fixed, 0, cells.rows[chosen, None])
        across = (columns + np.where(column_fixed, 0, cells.columns[chosen, None])) % COLUMNS
        return np.where(is_number, rows, self._layout.words_at(sheets.clip(0), down % ROWS, across))

    def _alike(self, own: Boxes, slots: Boxes) -> Iterator[Numbers]:
        """The cells whose words agree in being live or not, and numbers or not."""
        words = np.column_stack([own, slots])
        is_live = words >= LIVE
        is_number = np.where(
            is_live, self._layout.usually_number[np.where(is_live, words - LIVE, 0)], words < BLANK
        )
        kinds = np.packbits(np.hstack([is_live, is_number]), axis=1)
        _, numbers, sizes = np.unique(
            kinds.view(f"V{kinds.shape[1]}").ravel(), return_inverse=True, return_counts=True
        )
        # Code that tells the kinds apart as it runs is slower, but rare kinds are not worth their own.
        numbers = np.where(sizes[numbers] < _FEWEST_ALIKE, -1 - is_number[:, 0], numbers)
        return (np.flatnonzero(numbers == number) for number in np.unique(numbers))

    def _turns(
        self, members: Sequence[Member], places: Sequence[Numbers], own: Boxes
    ) -> tuple[Numbers, Numbers]:
        """Each turn's member, and each cell's turn: its member's first that follows all its precedents."""
        count, ranges = len(own), dict[tuple[int, Rect], Numbers]()
        member_of, row_of = np.empty(count, np.int64), np.empty(count, np.int64)
        slots, areas = [], []
        for number, (member, chosen) in enumerate(zip(members, places, strict=True)):
            member_of[chosen], row_of[chosen] = number, np.arange(len(chosen))
            live = [
                np.where(words >= LIVE, words - LIVE, -1) for words in member.slots if words.max() >= LIVE
            ]
            slots.append(np.reshape(live, (-1, len(chosen))).T.tolist())
            areas.append(
                [
                    self._live_cells(member, area, ranges)
                    for area in set(walk(member.tree))
                    if type(area) is Area
                ]
            )
            areas[-1] = list(filter(None, areas[-1]))
        done = np.zeros(len(self._layout.numeric) + 1, np.int64)  # the turn of each live cell
        done_at, turns = done.data, list[int]()
        taken: list[list[int]] = [[] for _ in members]
        for number, row, cell in zip(member_of.tolist(), row_of.tolist(), (own - LIVE).tolist(), strict=True):
            earliest = max(map(done_at.__getitem__, slots[number][row]), default=0)
            for by_row in areas[number]:
                earliest = max(earliest, int(done[by_row[row]].max(initial=0)))
            if (place := bisect_left(taken[number], earliest)) == len(taken[number]):
                taken[number].append(len(turns))
                turns.append(number)
            done_at[cell] = taken[number][place]
        return np.array(turns), done[own - LIVE]

    def _live_cells(
        self, member: Member, area: Area, known: dict[tuple[int, Rect], Numbers]
    ) -> list[Numbers]:
        """Those that a reference meets from each cell, or nothing if it meets none."""
        whole = self._layout.numbers(area.sheet, member.hull(area))
        if not len(whole) or area.corners.is_fixed or not member.part.unit.filled:
            return [whole] * len(member.words) * bool(len(whole))
        places = [(area.sheet, rect) for rect in member.rects(area)]
        known.update({place: self._layout.numbers(*place) for place in set(places) - known.keys()})
        return [known[place] for place in places]


def _in_order(steps: Sequence[Step]) -> tuple[list[Part], _Cells]:
    """The parts without their holes, and their cells in the order of calculation."""
    parts, records = [], []
    for number, step in enumerate(steps):
        sign = (step.order is Order.RECURRENCE) * (-1 if step.backward else 1)
        for part in step.parts:
            for rect in part.pieces() if part.unit.holes else (part.rect,):
                parts.append(Part(part.unit, rect))
                records.append((part.unit.sheet, *rect, number, sign, step.down))
    sheets, top, left, bottom, right, numbers, signs, down = np.array(records, np.int64).T
    sizes = (bottom - top) * (right - left)
    owner = np.arange(len(parts)).repeat(sizes)
    rows, columns = np.divmod(np.arange(len(owner)) - (sizes.cumsum() - sizes)[owner], (right - left)[owner])
    rows, columns = rows + top[owner], columns + left[owner]
    order = np.lexsort((signs[owner] * np.where(down[owner], rows, columns), numbers[owner]))
    return parts, _Cells(owner[order], sheets[owner][order], rows[order], columns[order])


def _member(
    parts: Sequence[Part], cells: _Cells, own: Boxes, chosen: Numbers, tree: Node, slots: Boxes
) -> Member:
    part, rows, columns = parts[cells.parts[chosen[0]]], cells.rows[chosen], cells.columns[chosen]
    hull = Rect(int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1)
    steady = (slots == slots[:1]).all(axis=0) & (slots[0] < BLANK)

    def written(node: Node) -> Node:
        if type(node) is Slot and steady[node.index]:
            return Literal(box_number(int(slots[0, node.index])))
        return node.with_children(tuple(map(written, node.children))) if node.children else node

    origin = hull if part.unit.filled else part.origin
    return Member(
        part,
        origin,
        written(tree) if steady.any() else tree,
        rows,
        columns,
        own[chosen],
        list(slots.T.copy()),
    )
