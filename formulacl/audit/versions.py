"""Two versions of a workbook: their sheets in pairs, and whether a formula only followed a move."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from formulacl.access.references import own_sheets
from formulacl.audit.alignment import UNMOVED, Alignment, Lines, Occupied, align
from formulacl.errors import FormulaSyntaxError
from formulacl.formula.nodes import Call, Name, Node, Operation, Ref, walk
from formulacl.formula.parser import parse
from formulacl.sheet.address import COLUMNS, ROWS
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula
from formulacl.sheet.sheet import Sheet

_RENAMED_SHARE = 0.5  # of its distinct contents, which a sheet must keep to count as renamed

Cell = tuple[int, int]


class Pair(NamedTuple):
    old: Sheet
    new: Sheet
    alignment: Alignment


class Versions:
    def __init__(self, old: Book, new: Book, may_have_moved: bool) -> None:
        self.old, self.new = old, new
        contents = {
            sheet: Occupied.of(sheet) for book in (old, new) for sheet in own_sheets(book) if may_have_moved
        }
        partners = {sheet: found for sheet in own_sheets(old) if (found := new.find_sheet(sheet.name))}
        self.added = [sheet for sheet in own_sheets(new) if not old.find_sheet(sheet.name)]
        self.deleted: list[Sheet] = []
        for sheet in (sheet for sheet in own_sheets(old) if sheet not in partners):
            shares = {other: _share(contents[sheet], contents[other]) for other in self.added}
            if max(shares.values(), default=0) >= _RENAMED_SHARE:
                partners[sheet] = max(shares, key=shares.__getitem__)
                self.added.remove(partners[sheet])
            else:
                self.deleted.append(sheet)
        self.pairs = {
            before: Pair(before, after, align(contents[before], contents[after]) if contents else UNMOVED)
            for before, after in sorted(partners.items(), key=lambda pair: pair[1].index)
        }
        self._moved = [each for each in self.pairs.values() if not each.alignment.is_identity]

    def surely_stands(self, text: str, sheet: Sheet) -> bool:
        """Whether a formula whose text and cell are the same still means the same."""
        return not any(
            pair.old is sheet or pair.old.name.replace("'", "''").casefold() in text.casefold()
            for pair in self._moved
        )

    def followed(self, sheet: Sheet, old: Formula, before: Cell, new: Formula, after: Cell) -> bool:
        """Whether a formula in its new cell is the old one, with its references following their cells."""
        try:
            old_nodes, new_nodes = walk(parse(old)), walk(parse(new))
        except FormulaSyntaxError:
            return old.text == new.text
        return len(old_nodes) == len(new_nodes) and all(
            self._same_reference(sheet, one, before, other, after)
            if type(one) is Ref and type(other) is Ref
            else _own_part(one) == _own_part(other)
            for one, other in zip(old_nodes, new_nodes, strict=True)
        )

    def _same_reference(self, own: Sheet, old: Ref, before: Cell, new: Ref, after: Cell) -> bool:
        source = self.old.find_sheet(old.sheet) if old.sheet else own
        pair = self.pairs.get(source) if source and not old.last_sheet else None
        if pair is None:
            same_sheets = (old.sheet, old.last_sheet) == (new.sheet, new.last_sheet)
            return same_sheets and old.corners.at(*before) == new.corners.at(*after)
        target = self.new.find_sheet(new.sheet) if new.sheet else self.pairs[own].new
        if target is not pair.new or old.corners.flags != new.corners.flags:
            return False
        was, now = old.corners.at(*before), new.corners.at(*after)
        rows, columns = pair.alignment
        return _same_span(rows, was[::2], now[::2], ROWS, old.corners[:4:2] == new.corners[:4:2]) and (
            _same_span(columns, was[1::2], now[1::2], COLUMNS, old.corners[1:4:2] == new.corners[1:4:2])
        )


def _same_span(lines: Lines, old: tuple[int, ...], new: tuple[int, ...], size: int, same_form: bool) -> bool:
    if old == new == (0, size):
        return True
    kept = list(lines.within(*old))
    if kept and (kept[0].new, kept[-1].new + kept[-1].length) == new:
        return True
    # A fill that is carried over an inserted line reads it, and one beside a deleted line reads the next.
    ends = [lines.become(old[0]), lines.become(old[1] - 1)]
    return same_form and None in (*ends, lines.reverse.become(new[0]), lines.reverse.become(new[1] - 1))


def _own_part(node: Node) -> object:
    """What a node is, apart from its children."""
    if type(node) is Call:
        return node.name, len(node.arguments)
    if type(node) is Operation:
        return node.operator, len(node.operands)
    return node.name.casefold() if type(node) is Name else len(node.children) or node


def _share(old: Occupied, new: Occupied) -> float:
    before, after = np.unique(old.marks), np.unique(new.marks)
    return (
        len(np.intersect1d(before, after)) / max(len(before), len(after)) if len(before) else not len(after)
    )
