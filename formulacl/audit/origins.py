"""Where errors begin. A cell inherits its error if a cell that it reads holds the same one."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from formulacl.access.formulas import typed_formula
from formulacl.audit.captions import label
from formulacl.audit.formulas import Formulas, Knowledge
from formulacl.audit.graph import Met, Reach, Readers, formulas_in, read_places
from formulacl.audit.regions import Region, formula_mask, slices, stored_part
from formulacl.engine.engine import Engine
from formulacl.engine.report import ErrorOrigin
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.distinct import distinct
from formulacl.sheet.values import ERROR, CellError

Cell = tuple[int, int, int]  # a sheet, a row and a column


def error_origins(engine: Engine) -> list[ErrorOrigin]:
    """In the order of sheets and rows. Nothing may be stale."""
    book, knowledge = engine.book, Knowledge(engine)
    spreads = (_Spread(knowledge, *errors) for errors in _errors_by_box(book).items())
    found = sorted((each for spread in spreads for each in spread.origins()), key=lambda each: each[0][:2])
    return [_described(book, *each) for each in found]


def _described(book: Book, region: Region, heirs: int) -> ErrorOrigin:
    sheet, first = book.sheets[region.sheet], region.first
    error = sheet.peek(*first)
    assert isinstance(error, CellError)
    formula = typed_formula(book, sheet, *first)
    return ErrorOrigin(sheet.label(region.rect), error, formula, label(sheet, *first), region.size, heirs)


def _errors_by_box(book: Book) -> dict[int, list[tuple[Formulas | None, Region]]]:
    """The cells of each group, and the constants of each column, that hold each error."""
    found: dict[int, list[tuple[Formulas | None, Region]]] = {}
    for sheet in book.sheets:
        holders: dict[Formulas | Rect, None] = {}
        for number, column in sheet.columns.items():
            if len(rows := np.flatnonzero(column.current() >= ERROR) + column.top):
                span = Rect(int(rows[0]), number, int(rows[-1]) + 1, number + 1)
                holders |= {Formulas(sheet.index, each): None for each in sheet.groups.overlapping(span)}
                holders[span] = None
        for holder in holders:
            formulas, rect = (holder, holder.group.rect) if isinstance(holder, Formulas) else (None, holder)
            boxes = sheet.read(rect)
            if formulas and rect.size == 1:
                if (box := boxes.item()) >= ERROR:
                    found.setdefault(box, []).append((formulas, Region(sheet.index, rect)))
                continue
            chosen = boxes >= ERROR if formulas else (boxes >= ERROR) & ~formula_mask(sheet, rect)
            for box in distinct(boxes[chosen]).tolist() if chosen.any() else ():
                if region := Region.of(sheet.index, rect, chosen & (boxes == box)):
                    found.setdefault(box, []).append((formulas, region))
    return found


class _Spread:
    """How one error passes from cell to cell."""

    def __init__(self, knowledge: Knowledge, box: int, holders: list[tuple[Formulas | None, Region]]) -> None:
        self._sheets, self._box, self._holders = knowledge.book.sheets, box, holders
        self._readers = Readers(knowledge, [formulas for formulas, _ in holders if formulas])
        self._read_by: dict[Region, Met] = {}

    def _of(self, region: Region) -> Met:
        if region.mask is not None:
            return self._readers.of(region)
        if region not in self._read_by:
            self._read_by[region] = list(self._readers.of(region))
        return self._read_by[region]

    def _reach(self, regions: list[Region], depth: int | None) -> Reach:
        reach = Reach(lambda formulas, rect: self._sheets[formulas.sheet].read(rect) == self._box)
        reach.spread(
            (met for region in regions for met in self._of(region)), lambda _, met: self._of(met), depth
        )
        return reach

    def _beyond(self, reach: Reach) -> Iterator[Region]:
        """The formulas with this error that have not been reached, as the search goes on."""
        return filter(
            None, (reach.missed(formulas, region) for formulas, region in self._holders if formulas)
        )

    def origins(self) -> list[tuple[Region, int]]:
        """Each with the number of other cells that inherit from it."""
        inheriting, reached = self._reach([region for _, region in self._holders], 1), Reach()
        own, typed = (
            list(self._beyond(inheriting)),
            [each for formulas, each in self._holders if not formulas],
        )
        found = []
        for is_typed, regions in enumerate((own, typed)):
            for piece in (piece for region in regions for piece in region.pieces()):
                reached.absorb(reach := self._reach([piece], None))
                # A constant is of interest only if a formula inherits its error.
                if (heirs := _count_others(reach, piece)) or not is_typed:
                    found.append((piece, heirs))
        circular: dict[tuple[int, Rect], tuple[Region, int]] = {}
        explained = {region[:2] for region in own}
        for region in (region for region in self._beyond(reached) if region[:2] not in explained):
            # These have their error only from each other. One that is found later may explain an earlier one.
            reached.absorb(reach := self._reach([region], None))
            for _, heir in reach.regions():
                circular.pop(heir[:2], None)
            circular[region[:2]] = region, _count_others(reach, region)
        return [*found, *circular.values()]


def _count_others(reach: Reach, origin: Region) -> int:
    total = 0
    for _, region in reach.regions():
        total += region.size
        if region.sheet == origin.sheet and (shared := region.rect.overlap(origin.rect)):
            both = np.ones((shared.height, shared.width), np.bool_)
            for _, rect, mask in (region, origin):
                both &= True if mask is None else mask[slices(shared, rect)]
            total -= int(both.sum())
    return total


def path_to_origin(knowledge: Knowledge, start: Cell) -> list[Cell]:
    """From a cell in error to one where that error begins. A run of one formula is passed in one step."""
    path, entered = {start: None}, set()
    cell: Cell | None = start
    while cell := cell and next((each for each in _sources(knowledge, cell) if each not in path), None):
        sheet, row, column = cell
        for formulas, _ in formulas_in(knowledge, sheet, Rect.cell(row, column)):
            if formulas in entered:
                earliest = _earliest(knowledge, formulas, cell, path)
                cell = cell if earliest in path else earliest
            entered.add(formulas)
        path[cell] = None
    return list(path)


def _sources(knowledge: Knowledge, cell: Cell) -> Iterator[Cell]:
    """Of each range that a cell reads, the first cell with the same error."""
    sheets, own = knowledge.book.sheets, Rect.cell(*cell[1:])
    box = sheets[cell[0]].read(own).item()
    for formulas in knowledge.within(cell[0], own):
        for sheet, read in read_places(knowledge, formulas, own):
            rect = stored_part(sheets[sheet], read)
            if rect and (region := Region.of(sheet, rect, sheets[sheet].read(rect) == box)):
                yield sheet, *region.first


def _earliest(knowledge: Knowledge, formulas: Formulas, cell: Cell, path: dict[Cell, None]) -> Cell:
    """The far end of the run of errors in a recurrence, in the direction that the path has taken."""
    (index, row, column), rect = cell, formulas.group.rect
    _, last_row, last_column = next(c for c in reversed(path) if c[0] == index and rect.holds(*c[1:]))
    down, across = (row > last_row) - (row < last_row), (column > last_column) - (column < last_column)
    if bool(down) == bool(across):
        return cell
    line = rect._replace(left=column, right=column + 1) if down else rect._replace(top=row, bottom=row + 1)
    place = row - rect.top if down else column - rect.left
    boxes = knowledge.book.sheets[index].read(line).ravel()[place :: down + across]
    steps = int(np.append(boxes != boxes[0], True).argmax()) - 1
    return index, row + down * steps, column + across * steps
