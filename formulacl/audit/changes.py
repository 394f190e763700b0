"""What differs between two calculated versions of a workbook."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from formulacl.access.formulas import typed_formula
from formulacl.audit.captions import Shown, label, shown_value
from formulacl.audit.regions import Region, formula_mask, slices, union
from formulacl.audit.versions import Pair, Versions
from formulacl.formula.text import to_typed
from formulacl.sheet.address import Rect, column_name, quote_sheet
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula, Group, Kind
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK, Boxes, Floats, Mask

_RELATIVE, _ABSOLUTE = 1e-9, 1e-10  # a result that moved less has only been rounded differently
_LISTED_CELLS = 8  # a larger block of changed inputs is one change


class Change(NamedTuple):
    """`old` and `new` are those of `cell`: the first of the range, or for results the one that moved most."""

    range: str
    label: str
    cells: int
    cell: str
    old: Shown
    new: Shown


class NameChange(NamedTuple):
    name: str
    old: str | None
    new: str | None


@dataclass
class Changes:
    structure: list[str] = field(default_factory=list)
    names: list[NameChange] = field(default_factory=list)
    inputs: list[Change] = field(default_factory=list)
    formulas: list[Change] = field(default_factory=list)
    results: list[Change] = field(default_factory=list)  # the largest first

    def __bool__(self) -> bool:
        return any(vars(self).values())


def changes(old: Book, new: Book, *, may_have_moved: bool = True) -> Changes:
    """Places are those of the new version."""
    versions = Versions(old, new, may_have_moved)
    found = Changes(list(_structure(versions)), list(_names(versions)))
    moved: list[tuple[float, Change]] = []
    for pair in versions.pairs.values():
        sheet = _SheetChanges(versions, pair)
        found.inputs += sheet.inputs()
        found.formulas += sheet.formulas()
        moved += sheet.results()
    found.results = [change for _, change in sorted(moved, key=lambda each: -each[0])]
    return found


def _structure(versions: Versions) -> Iterator[str]:
    yield from (f"deleted the sheet {quote_sheet(sheet.name)}" for sheet in versions.deleted)
    yield from (f"added the sheet {quote_sheet(sheet.name)}" for sheet in versions.added)
    for old, new, alignment in versions.pairs.values():
        if old.name != new.name:
            yield f"renamed the sheet {quote_sheet(old.name)} to {quote_sheet(new.name)}"
        for verb, sheet, (rows, columns) in (
            ("deleted", old, alignment),
            ("inserted", new, alignment.reverse),
        ):
            prefix = quote_sheet(sheet.name)
            for lost in rows.lost():
                yield f"{verb} rows {prefix}!{lost.start + 1}:{lost.stop}"
            for lost in columns.lost():
                yield f"{verb} columns {prefix}!{column_name(lost.start)}:{column_name(lost.stop - 1)}"


def _names(versions: Versions) -> Iterator[NameChange]:
    old, new = versions.old, versions.new
    sheets = {pair.old.index: pair.new.index for pair in versions.pairs.values()}
    before = {
        (None if scope is None else sheets[scope], key): defined
        for (scope, key), defined in old.names.items()
        if scope is None or scope in sheets
    }
    for key, defined in (before | new.names).items():
        was, now = before.get(key), new.names.get(key)
        if defined.name.startswith(("_xl", "[")):
            continue
        if was and now and versions.pairs:
            anywhere, first = next(iter(versions.pairs)), (0, 0)
            if versions.followed(
                anywhere, Formula(was.text, *first), first, Formula(now.text, *first), first
            ):
                continue
        scope = "" if key[0] is None else f"{quote_sheet(new.sheets[key[0]].name)}!"
        yield NameChange(
            scope + defined.name, *(to_typed(each.text) if each else None for each in (was, now))
        )


class _SheetChanges:
    def __init__(self, versions: Versions, pair: Pair) -> None:
        self._versions, (self._old, self._new, self._alignment) = versions, pair
        self._back = self._alignment.reverse

    def _former_boxes(self, rect: Rect) -> Boxes:
        """What these cells held. Those that were inserted are blank."""
        boxes = np.full((rect.height, rect.width), BLANK)
        for now, was in self._back.pieces(rect):
            boxes[slices(now, rect)] = self._old.read(was)
        return self._new.strings.adopted(boxes, self._old.strings)

    def _former_formulas(self, rect: Rect) -> Mask:
        mask = np.zeros((rect.height, rect.width), np.bool_)
        for now, was in self._back.pieces(rect):
            mask[slices(now, rect)] = formula_mask(self._old, was)
        return mask

    @functools.cached_property
    def _differing(self) -> list[tuple[Rect, Boxes, Boxes]]:
        """Each column that has a different value somewhere, with its old and new boxes."""
        spans = [Rect(cells.top, at, cells.bottom, at + 1) for at, cells in self._new.columns.items()]
        for at, cells in self._old.columns.items():
            spans += [now for _, now in self._alignment.pieces(Rect(cells.top, at, cells.bottom, at + 1))]
        columns: dict[int, Rect] = {}
        for span in spans:
            columns[span.left] = columns.get(span.left, span).hull(span)
        read = ((rect, self._former_boxes(rect), self._new.read(rect)) for _, rect in sorted(columns.items()))
        return [(rect, old, new) for rect, old, new in read if not np.array_equal(old, new)]

    def _change(self, rect: Rect, cells: int, cell: tuple[int, int], as_formulas: bool = False) -> Change:
        def content(book: Book, sheet: Sheet, row: int, column: int) -> Shown:
            formula = as_formulas and typed_formula(book, sheet, row, column)
            return formula or shown_value(book, sheet, row, column)

        old, new, own = self._versions.old, self._versions.new, Rect.cell(*cell)
        was = next((content(old, self._old, *was[:2]) for _, was in self._back.pieces(own)), None)
        caption, now = (
            label(self._new, *cell, is_column=rect.height > rect.width),
            content(new, self._new, *cell),
        )
        return Change(self._new.label(rect), caption, cells, self._new.label(own), was, now)

    def inputs(self) -> Iterator[Change]:
        places = []
        for rect, old, new in self._differing:
            constants = ~formula_mask(self._new, rect) & ~self._former_formulas(rect)
            if region := Region.of(0, rect, (old != new) & constants):
                places += [(0, each) for each in region.rects()]
        for _, rect in union(places):
            for part in [rect] if rect.size > _LISTED_CELLS else [Rect.cell(*cell) for cell in rect.cells()]:
                yield self._change(part, part.size, (part.top, part.left))

    def formulas(self) -> Iterator[Change]:
        """One for each rectangle in which one formula became another, or a value, or took a value's place."""
        standing = {
            group
            for group in self._old.groups
            if group in self._new.groups and self._versions.surely_stands(group.formula.text, self._old)
        }
        changed: dict[tuple[Formula | None, Formula | None], list[tuple[int, Rect]]] = defaultdict(list)
        for old in (group for group in self._old.groups if group not in standing):
            for was, now in self._alignment.pieces(_held(old)):
                for new in self._new.groups.overlapping(now):
                    part = _held(new).overlap(now)
                    if part and not self._is_same(old, new, part, (was.top - now.top, was.left - now.left)):
                        changed[old.formula, new.formula].append((0, part))
                if gone := Region.of(0, now, ~formula_mask(self._new, now)):
                    changed[old.formula, None] += [(0, each) for each in gone.rects()]
        for new in (group for group in self._new.groups if group not in standing):
            if added := Region.of(0, _held(new), ~self._former_formulas(_held(new))):
                changed[None, new.formula] += [(0, each) for each in added.rects()]
        for rect in sorted(rect for places in changed.values() for _, rect in union(places)):
            yield self._change(rect, rect.size, (rect.top, rect.left), as_formulas=True)

    def _is_same(self, old: Group, new: Group, part: Rect, back: tuple[int, int]) -> bool:
        """Judged at the first and the last of these cells."""
        if (old.kind is Kind.FILLED) != (new.kind is Kind.FILLED):
            return False
        for row, column in {(part.top, part.left), (part.bottom - 1, part.right - 1)}:
            before = (
                (row + back[0], column + back[1]) if old.kind.is_filled else (old.rect.top, old.rect.left)
            )
            after = (row, column) if new.kind.is_filled else (new.rect.top, new.rect.left)
            if not self._versions.followed(self._old, old.formula, before, new.formula, after):
                return False
        return True

    def results(self) -> Iterator[tuple[float, Change]]:
        """One for each group, with how far its cell moved. To or from anything but a number is farthest."""
        groups: dict[Group, None] = {}
        for rect, old, new in self._differing:
            if region := Region.of(0, rect, _distance(old, new) > 0):
                groups |= dict.fromkeys(self._new.groups.overlapping(region.rect))
        for group in groups:
            rect = group.rect
            old = self._former_boxes(rect)
            distance = _distance(old, self._new.read(rect))
            if group.kind is not Kind.SPILL:  # a new formula is a change already
                distance[old == BLANK] = 0
            if region := Region.of(0, rect, distance > 0):
                down, across = map(int, np.unravel_index(distance.argmax(), distance.shape))
                cell = rect.top + down, rect.left + across
                yield float(distance.max()), self._change(region.rect, region.size, cell)


def _held(group: Group) -> Rect:
    """The cells that hold its formula: of a spill, only the first."""
    return Rect.cell(*group.rect.first) if group.kind is Kind.SPILL else group.rect


def _distance(old: Boxes, new: Boxes) -> Floats:
    with np.errstate(all="ignore"):
        was, now = old.view(np.float64), new.view(np.float64)
        distance = np.abs(now - was)
        close = distance <= np.maximum(_RELATIVE * np.maximum(np.abs(was), np.abs(now)), _ABSOLUTE)
    return np.where(close | (old == new), 0.0, np.where(np.isnan(distance), math.inf, distance))
