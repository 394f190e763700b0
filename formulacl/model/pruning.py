"""What a model takes to another process: the formulas that it calculates, and the values that they read."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable

import numpy as np

from formulacl.formula.nodes import Call, FunctionName, Named, walk
from formulacl.formula.reads import covered
from formulacl.functions.core.traits import Form
from formulacl.model.extract import Extract
from formulacl.model.slicing import Slice
from formulacl.plan.staleness import Place
from formulacl.plan.units import Part, Unit
from formulacl.sheet.address import COLUMNS, Rect
from formulacl.sheet.annex import Annex
from formulacl.sheet.book import Book, DefinedName
from formulacl.sheet.groups import Kind
from formulacl.sheet.values import BLANK, is_text

# These pass over cells that hold certain formulas, or read the file beside its cells.
_SEEING_FORMULAS = (Form.SUBTOTAL, Form.AGGREGATE)
_SEEING_THE_FILE = "phonetic("


def pruned(whole: Extract, live: Slice) -> Extract:
    """It is whole if a reference moves with the inputs, since that may come to point anywhere."""
    parts = _calculated(live)
    if live.guarded or any(unit.analysis.dynamic for unit, _ in parts):
        return whole
    read = [
        (area.sheet, covered(area.corners, part.origin))
        for part in parts
        for area in part.unit.analysis.reads
    ]
    own = [(unit.sheet, rect) for unit, rect in parts]
    book = whole.book.copy()
    _keep_formulas(book, parts)
    _keep_values(
        book,
        {*whole.inputs, *whole.outputs, *read, *own},
        {unit.sheet for unit, _ in parts if unit.spills or unit.may_outgrow},
    )
    _keep_names(book, has_calculated_references=any(unit.analysis in live.guards for unit, _ in parts))
    blocked = {place: room for place, room in whole.blocked.items() if place in own}
    circular = [(sheet, rect) for sheet, rect in whole.circular if book.sheets[sheet].groups.at(*rect[:2])]
    return whole._replace(book=book, blocked=blocked, circular=circular)


def _calculated(live: Slice) -> list[Part]:
    """The live cells, and every formula under those that look at more than values."""
    plan, parts = live.plan, [part for step in live.steps for part in step.parts]
    if live.obstacles or live.spills:  # then any formula may be recalculated
        return [Part(unit, unit.rect) for unit in plan.units]
    deep = plan.feeding(unit for unit, _ in parts if _sees_formulas(unit, live) or _sees_a_spill(unit, live))
    asked = [unit for unit in deep if unit.analysis.always_stale]
    if asked:  # ISFORMULA asks after formulas that are none of its precedents
        return [Part(unit, unit.rect) for unit in plan.units]
    return [*(part for part in parts if part.unit not in deep), *(Part(unit, unit.rect) for unit in deep)]


def _sees_formulas(unit: Unit, live: Slice) -> bool:
    analysis, functions = unit.analysis, live.engine.registry.functions
    if analysis.always_stale or analysis.databases or analysis.tree is None:
        return True
    return any(
        type(node) is Named
        or (isinstance(node, Call | FunctionName) and functions[node.name].form in _SEEING_FORMULAS)
        for node in walk(analysis.tree)
    )


def _sees_a_spill(unit: Unit, live: Slice) -> bool:
    """`A1#` is a reference only while A1 holds its formula."""
    return unit.analysis in live.guards and any(
        other.spills
        for area in unit.analysis.reads
        for other, _ in live.plan.graph.overlapping(area.sheet, covered(area.corners, unit.rect))
    )


def _keep_formulas(book: Book, parts: Iterable[Part]) -> None:
    wanted = [(unit.sheet, rect) for unit, rect in parts]
    kept = {
        (sheet, group._replace(rect=group.rect.overlap(rect) or rect) if group.kind is Kind.FILLED else group)
        for sheet, rect in wanted
        for group in book.sheets[sheet].groups.overlapping(rect)
    }
    for sheet in book.sheets:
        for group in list(sheet.groups):
            sheet.remove_group(group)
        sheet.spare_formulas, sheet.edited = {}, []
    for number, group in sorted(kept, key=lambda each: (each[0], each[1].rect)):
        book.sheets[number].add_groups([group])


def _keep_values(book: Book, places: Iterable[Place], with_spills: Collection[int]) -> None:
    """A cell in the way of a spill must stay filled, but what fills it does not matter."""
    old = book.strings.copy()
    book.strings.keep([True])
    wanted: dict[tuple[int, int], list[slice]] = {}
    for number, rect in places:
        for column, cells in book.sheets[number].columns_in(rect):
            rows = slice(max(rect.top - cells.top, 0), max(rect.bottom - cells.top, 0))
            wanted.setdefault((number, column), []).append(rows)
    for sheet in book.sheets:
        for column, cells in sheet.columns_in(Rect(0, 0, sheet.height, COLUMNS)):
            boxes, kept = cells.current(), np.zeros(len(cells.array), np.bool_)
            for rows in wanted.get((sheet.index, column), ()):
                kept[rows] = True
            boxes[~kept & (boxes != BLANK)] = 0 if sheet.index in with_spills else BLANK
            texts = is_text(boxes)
            boxes[texts] = book.strings.adopted(boxes[texts], old)
            filled = np.flatnonzero(kept | (boxes != BLANK))
            del sheet.columns[column]
            if len(filled):
                first, last = int(filled[0]), int(filled[-1])
                sheet.columns[column] = type(cells)(cells.top + first, boxes[first : last + 1])


def _keep_names(book: Book, has_calculated_references: bool) -> None:
    """Those that some formula's text holds. INDIRECT may put together any name."""
    formulas = "\n".join({group.formula.text for sheet in book.sheets for group in sheet.groups}).casefold()
    names: dict[tuple[int | None, str], DefinedName] = {}
    while found := {key: name for key, name in book.names.items() if key not in names and key[1] in formulas}:
        names |= found
        formulas += "\n".join(itertools.chain([""], (name.text for name in found.values()))).casefold()
    if _SEEING_THE_FILE not in formulas:
        book.annex = Annex()
    if not (has_calculated_references and "indirect(" in formulas):
        book.names = names
        book.tables = {
            key: table
            for key, table in book.tables.items()
            if key in formulas or book.sheets[table.sheet].groups.overlapping(table.rect)
        }
