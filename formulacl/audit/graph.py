"""What reads what, followed a group at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formulacl.audit.formulas import Formulas, Knowledge
from formulacl.audit.regions import Region, slices
from formulacl.formula.nodes import Corners
from formulacl.formula.reads import covered, readers
from formulacl.plan.staleness import Place
from formulacl.sheet.address import Rect
from formulacl.sheet.values import Mask

# A group that is entered this often in a row, each time further on, is a recurrence: it is taken to its end.
_STEPS_OF_A_RECURRENCE = 64

Met = Iterable[tuple[Formulas, Region]]


def read_places(knowledge: Knowledge, formulas: Formulas, cells: Rect) -> list[Place]:
    """What these cells of a group read."""
    origin = formulas.origin(cells)
    written = [(area.sheet, covered(area.corners, origin)) for area in knowledge.reads(formulas)]
    return written + [place for _, place in knowledge.found(formulas, cells)]


def formulas_in(knowledge: Knowledge, sheet: int, rect: Rect) -> Iterator[tuple[Formulas, Region]]:
    for formulas in knowledge.within(sheet, rect):
        yield formulas, Region(sheet, formulas.group.rect.overlap(rect) or rect)


class _Reading(NamedTuple):
    formulas: Formulas
    cells: Rect
    corners: Corners | None  # None if each of the cells reads all of the range


class Readers:
    """Finds, among some groups, the cells that read a region."""

    def __init__(self, knowledge: Knowledge, among: Iterable[Formulas]) -> None:
        self._readings: dict[int, dict[Rect, list[_Reading]]] = defaultdict(lambda: defaultdict(list))
        self._edges: dict[tuple[int, bool], tuple[list[Rect], list[NDArray[np.int32]]]] = {}
        self._knowledge = knowledge
        self._taken: set[Formulas] = set()
        self.take(among)

    def take(self, more: Iterable[Formulas]) -> None:
        knowledge = self._knowledge
        for formulas in more:
            if formulas in self._taken:
                continue
            self._taken.add(formulas)
            rect = formulas.group.rect
            origin = formulas.origin(rect)
            for area in knowledge.reads(formulas):
                moves = origin.size > 1 and not area.corners.is_fixed
                reading = _Reading(formulas, rect, area.corners if moves else None)
                self._note(area.sheet, covered(area.corners, origin), reading)
            for cells, (sheet, read) in knowledge.found(formulas, rect):
                self._note(sheet, read, _Reading(formulas, cells, None))

    def _note(self, sheet: int, read: Rect, reading: _Reading) -> None:
        if read not in self._readings[sheet]:
            self._edges.pop((sheet, False), None)
            if read.size > 1:
                self._edges.pop((sheet, True), None)
        self._readings[sheet][read].append(reading)

    def _ranges(self, sheet: int, rect: Rect) -> list[Rect]:
        """Those that are read and meet a rectangle. For one cell, no other lone cell need be looked at."""
        is_cell, readings = rect.size == 1, self._readings[sheet]
        if (sheet, is_cell) not in self._edges:
            ranges = [each for each in readings if each.size > is_cell]
            self._edges[sheet, is_cell] = ranges, list(np.array(ranges, np.int32).reshape(-1, 4).T.copy())
        ranges, edges = self._edges[sheet, is_cell]
        top, left, bottom, right = edges
        met = (top < rect.bottom) & (bottom > rect.top) & (left < rect.right) & (right > rect.left)
        return [ranges[each] for each in met.nonzero()[0].tolist()] + [rect] * (is_cell and rect in readings)

    def of(self, region: Region) -> Iterator[tuple[Formulas, Region]]:
        for read in self._ranges(region.sheet, region.rect):
            if (
                region.mask is not None
                and not region.mask[slices(read.overlap(region.rect) or read, region.rect)].any()
            ):
                continue
            for formulas, cells, corners in self._readings[region.sheet][read]:
                if corners is None:
                    yield formulas, Region(formulas.sheet, cells)
                elif part := readers(corners, cells, region.rect):
                    if region.mask is None:
                        yield formulas, Region(formulas.sheet, part)
                    elif found := Region.of(formulas.sheet, part, region.read_by(corners, part)):
                        yield formulas, found


class Reach:
    """The formula cells that a search has met.

    `allows` says which cells of a part of a larger group it may enter.
    """

    def __init__(self, allows: Callable[[Formulas, Rect], Mask] | None = None) -> None:
        self._allows = allows
        self._masks: dict[Formulas, Mask] = {}
        self._cells: set[Formulas] = set()  # groups of one cell, which are too many for a mask each
        self._trails: dict[Formulas, tuple[Rect, tuple[int, int], int]] = {}

    def regions(self) -> Iterator[tuple[Formulas, Region]]:
        for formulas in self._cells:
            yield formulas, Region(formulas.sheet, formulas.group.rect)
        for formulas, mask in self._masks.items():
            if region := Region.of(formulas.sheet, formulas.group.rect, mask):
                yield formulas, region

    def absorb(self, other: Reach) -> None:
        self._cells |= other._cells
        for formulas, mask in other._masks.items():
            self._mask(formulas)[mask] = True

    def missed(self, formulas: Formulas, region: Region) -> Region | None:
        """The part of a region of this group that was not met."""
        if formulas not in self._masks:
            return None if formulas in self._cells else region
        rest = ~self._masks[formulas][slices(region.rect, formulas.group.rect)]
        return Region.of(region.sheet, region.rect, rest if region.mask is None else rest & region.mask)

    def _mask(self, formulas: Formulas) -> Mask:
        if formulas not in self._masks:
            self._masks[formulas] = np.zeros(
                (formulas.group.rect.height, formulas.group.rect.width), np.bool_
            )
        return self._masks[formulas]

    def spread(self, start: Met, step: Callable[[Formulas, Region], Met], depth: int | None) -> None:
        """Meet `start`, and what `step` gives for all that is new, for `depth` rounds in all."""
        level = self._enter(start, False)
        while level and (depth is None or (depth := depth - 1) > 0):
            level = self._enter((each for met in level for each in step(*met)), depth is None)

    def _enter(self, met: Met, may_leap: bool) -> list[tuple[Formulas, Region]]:
        by_group: dict[Formulas, list[Region]] = defaultdict(list)
        fresh = []
        for formulas, region in met:
            if formulas.group.rect.size > 1:
                by_group[formulas].append(region)
            elif formulas not in self._cells:
                self._cells.add(formulas)
                fresh.append((formulas, region))
        for formulas, regions in by_group.items():
            new = self._mark(formulas, regions)
            if new and may_leap and (rest := self._rest_of_recurrence(formulas, new.rect)):
                further = self._mark(formulas, [Region(formulas.sheet, rest)])
                fresh += [(formulas, further)] if further else []
            fresh += [(formulas, new)] if new else []
        return fresh

    def _mark(self, formulas: Formulas, regions: list[Region]) -> Region | None:
        """Gives the cells that were not met before."""
        hull = regions[0].rect
        for region in regions[1:]:
            hull = hull.hull(region.rect)
        seen = self._mask(formulas)[slices(hull, formulas.group.rect)]
        if seen.all():
            return None
        new = np.zeros_like(seen)
        for _, rect, mask in regions:
            new[slices(rect, hull)] |= True if mask is None else mask
        new &= ~seen & self._allows(formulas, hull) if self._allows else ~seen
        seen |= new
        return Region.of(formulas.sheet, hull, new)

    def _rest_of_recurrence(self, formulas: Formulas, new: Rect) -> Rect | None:
        whole = formulas.group.rect
        if whole.size <= _STEPS_OF_A_RECURRENCE:
            return None
        last, heading, steps = self._trails.get(formulas, (new, (0, 0), 0))
        down, across = now = np.sign(np.subtract(new[:2], last[:2])).tolist()
        steps = steps + 1 if tuple(now) == heading else 0
        self._trails[formulas] = new, (down, across), steps
        if steps < _STEPS_OF_A_RECURRENCE or (down and across):
            return None
        return Rect(
            whole.top if down < 0 else new.top,
            whole.left if across < 0 else new.left,
            whole.bottom if down > 0 else new.bottom,
            whole.right if across > 0 else new.right,
        )
