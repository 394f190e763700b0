"""What a model takes to another process: the formulas that it calculates, and the values that they read."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from formulacl.engine.unknown import count_unknown
from formulacl.formula.nodes import Call, FunctionName, Named, walk
from formulacl.formula.reads import covered
from formulacl.model.extract import Extract
from formulacl.model.tracing import Role, Tracing, live_places, may_be_freed, places_in, role_of
from formulacl.plan.staleness import Place
from formulacl.plan.units import Part, Unit
from formulacl.sheet.address import COLUMNS, Rect
from formulacl.sheet.annex import Annex
from formulacl.sheet.book import Book, DefinedName
from formulacl.sheet.groups import Group, Kind
from formulacl.sheet.groupset import GroupSet
from formulacl.sheet.values import BLANK, is_text

_SEEING_THE_FILE = "phonetic("  # it reads the file beside its cells


def pruned(usual: Tracing) -> Extract:
    """It is whole if a reference moves with the inputs, since that may come to point anywhere."""
    whole, trace, schedule = usual.extract, usual.trace, usual.schedule
    live = live_places(trace)
    deep = None if trace.may_move else _deep(usual, live)
    if deep is None:
        return whole
    live |= {number: [(unit.sheet, unit.rect)] for number, unit in deep.items()}
    groups = [
        (sheet, group._replace(rect=rect) if group.kind.is_filled else group)
        for number, places in live.items()
        for group in [schedule.machine.groups[number]]
        for sheet, rect in places
    ]
    book, named = whole.book.copy(), [*whole.inputs, *whole.outputs]
    named += [place for unit in deep.values() for place in ((unit.sheet, unit.rect), *_reads(unit))]
    _keep_formulas(book, groups)
    _keep_values(
        book,
        np.vstack([trace.reads, trace.cells, *((sheet, *rect) for sheet, rect in named)]),
        {sheet for sheet, group in groups if group.kind is Kind.SPILL or group.dynamic},
    )
    _keep_names(book)

    def is_kept(sheet: int, rect: Rect) -> bool:
        return book.sheets[sheet].groups.at(*rect[:2]) is not None

    blocked = {place: room for place, room in whole.blocked.items() if is_kept(*place)}
    return whole._replace(
        book=book, blocked=blocked, circular=[each for each in whole.circular if is_kept(*each)]
    )


def _reads(unit: Unit) -> Iterator[Place]:
    return ((area.sheet, covered(area.corners, Part(unit, unit.rect).origin)) for area in unit.analysis.reads)


def _deep(usual: Tracing, live: Collection[int]) -> dict[int, Unit] | None:
    """The groups whose formulas count for more than the trace shows, with all that feed them.

    None if that may be any group, as when ISFORMULA asks after one that is none of its precedents.
    """
    trace, schedule, book = usual.trace, usual.schedule, usual.engine.book
    doubtful = places_in(trace.refused) + may_be_freed(usual.extract, usual.engine)
    # What is recalculated may then reach any cell that the outputs read, or must say why one is unknown.
    outputs = usual.extract.outputs if doubtful or usual.may_resize or count_unknown(book) else ()
    doubtful += [
        (sheet, group.rect)
        for sheet, rect in outputs
        for group in book.sheets[sheet].groups.overlapping(rect)
    ]
    # `A1#` is a reference only while A1 holds its formula. What is recalculated may read any spill.
    spills = [
        (each.index, group.rect)
        for each in book.sheets
        for group in each.groups.loose
        if group.kind is Kind.SPILL
    ]
    if spills and not doubtful:
        read = set(map(tuple, trace.reads.tolist()))
        spills = [(sheet, rect) for sheet, rect in spills if (sheet, *rect) in read]
    at = schedule.machine.at
    work = [at(sheet, *rect[:2]) for sheet, rect in doubtful]
    work += [number for sheet, rect in spills if (number := at(sheet, *rect[:2])) not in live]
    work += trace.seeing
    work += (
        at(unit.sheet, *unit.rect[:2]) for unit in schedule.in_python() if _sees_formulas(unit, usual, live)
    )
    found: dict[int, Unit] = {}
    for number in work:
        if number >= 0 and number not in found:
            unit = found[number] = schedule.new_unit(number)
            if unit.analysis.always_stale:
                return None
            for sheet, rect in _reads(unit):
                work += (at(sheet, *group.rect[:2]) for group in book.sheets[sheet].groups.overlapping(rect))
    return found


def _sees_formulas(unit: Unit, usual: Tracing, live: Collection[int]) -> bool:
    tree, functions = unit.analysis.tree, usual.engine.registry.functions
    return usual.schedule.machine.at(unit.sheet, *unit.rect[:2]) in live and any(
        type(node) is Named
        or (isinstance(node, Call | FunctionName) and role_of(functions.get(node.name)) & Role.SEES_FORMULAS)
        for node in (walk(tree) if tree else ())
    )


def _keep_formulas(book: Book, groups: Iterable[tuple[int, Group]]) -> None:
    for sheet in book.sheets:
        sheet.groups, sheet.spare_formulas, sheet.edited = GroupSet(), {}, []
    for number, group in sorted(groups, key=lambda each: (each[0], each[1].rect)):
        book.sheets[number].groups.add(group)


def _keep_values(book: Book, places: NDArray[np.int32], with_spills: Collection[int]) -> None:
    """A cell in the way of a spill must stay filled, but what fills it does not matter."""
    old = book.strings.copy()
    book.strings.keep([True])
    for sheet in book.sheets:
        own = places[places[:, 0] == sheet.index]
        for column, cells in sheet.columns_in(Rect(0, 0, sheet.height, COLUMNS)):
            boxes, meeting = cells.current(), own[(own[:, 2] <= column) & (column < own[:, 4])]
            starts, ends = (
                np.bincount((meeting[:, edge] - cells.top).clip(0, len(boxes)), minlength=len(boxes) + 1)
                for edge in (1, 3)
            )
            kept = (starts - ends).cumsum()[:-1] > 0
            boxes[~kept & (boxes != BLANK)] = 0 if sheet.index in with_spills else BLANK
            texts = is_text(boxes)
            boxes[texts] = book.strings.adopted(boxes[texts], old)
            filled = np.flatnonzero(kept | (boxes != BLANK))
            del sheet.columns[column]
            if len(filled):
                first, last = int(filled[0]), int(filled[-1])
                sheet.columns[column] = type(cells)(cells.top + first, boxes[first : last + 1])


def _keep_names(book: Book) -> None:
    """Those that some formula's text holds. INDIRECT may put together any name."""
    formulas = "\n".join({group.formula.text for sheet in book.sheets for group in sheet.groups}).casefold()
    names: dict[tuple[int | None, str], DefinedName] = {}
    while found := {key: name for key, name in book.names.items() if key not in names and key[1] in formulas}:
        names |= found
        formulas += "\n".join(itertools.chain([""], (name.text for name in found.values()))).casefold()
    if _SEEING_THE_FILE not in formulas:
        book.annex = Annex()
    if "indirect(" not in formulas:
        book.names = names
        book.tables = {
            key: table
            for key, table in book.tables.items()
            if key in formulas or book.sheets[table.sheet].groups.overlapping(table.rect)
        }
