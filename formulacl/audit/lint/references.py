"""References that lose their cells: by intersection, by a deletion, or through a name that is not there."""

from __future__ import annotations

import re
from collections.abc import Iterator

from formulacl.access.scripted import intersected
from formulacl.audit.formulas import Formulas, Knowledge
from formulacl.audit.lint.findings import Finding
from formulacl.audit.regions import union
from formulacl.errors import FormulaSyntaxError
from formulacl.formula.nodes import Call, Literal, Name, Node, Operation, walk
from formulacl.formula.parser import parse
from formulacl.formula.resolve import resolve
from formulacl.formula.text import to_typed
from formulacl.formula.variables import bind
from formulacl.plan.spilling import Size, as_typed
from formulacl.plan.staleness import Place
from formulacl.sheet.address import quote_sheet
from formulacl.sheet.book import Book, DefinedName
from formulacl.sheet.groups import Kind
from formulacl.sheet.values import CellError

_NAME_OR_ERROR = re.compile(r"#|(?<![\w$.])(?!\$?[A-Z]{1,3}\$?\d+\b)[^\W\d][\w.]*+(?![(!])")
_ADVICE = "a plain formula does so in Excel too, unless it is entered as an array formula"


def dropped_values(knowledge: Knowledge) -> Iterator[Finding]:
    book, listed = knowledge.book, intersected(knowledge.book, knowledge.functions)
    for cells in listed:
        yield Finding(
            cells, "dropped-values", "takes one value of a range or an array; --as-typed takes them all"
        )
    for formulas in knowledge:
        sheet, group = book.sheets[formulas.sheet], formulas.group
        # Names that stand for whole rows are commonly meant to be intersected.
        if group.rect.size == 1:
            may_lose = formulas in knowledge.calls_on_ranges
        else:
            may_lose = ":" in group.formula.text or "[" in group.formula.text
        if not may_lose or group.kind is not Kind.FILLED:
            continue
        is_listed = bool(listed) and any(map(group.rect.overlap, sheet.uncalculated))
        if not is_listed and (call := _losing_call(knowledge, formulas)):
            message = f"{call.name} gets one value of a range; {_ADVICE}"
            yield Finding.at(sheet, group.rect, "dropped-values", message)


def _losing_call(knowledge: Knowledge, formulas: Formulas) -> Call | None:
    """One that sums up or searches a range, and gives another result when it is given all of it."""
    sheet, group = formulas
    if not knowledge.can_compute(formulas):
        return None
    calls: list[Node] = []

    def note(call: Node) -> Node:
        calls.append(call)
        return call

    tree = resolve(parse(group.formula), knowledge.book, sheet, group.rect)
    if as_typed(tree, knowledge.functions, note).lost is not Size.MANY:
        return None
    for call in calls:
        if type(call) is Call and knowledge.functions[call.name].gives_value:
            plain, whole = (
                knowledge.value(node, sheet, *group.rect.first) for node in (call, Operation("{#}", (call,)))
            )
            if plain != whole and whole != CellError.SPILL:
                return call
    return None


def broken_references(knowledge: Knowledge) -> Iterator[Finding]:
    book = knowledge.book
    broken = {
        defined: False
        for defined in book.names.values()
        if "#REF!" in defined.text.upper() and not defined.name.startswith(("_xl", "["))
    }
    faults: dict[tuple[str, str], list[Place]] = {}
    for formulas in (each for each in knowledge if _NAME_OR_ERROR.search(each.group.formula.text)):
        tree = knowledge.tree(formulas)
        errors = {node.value for node in walk(tree) if type(node) is Literal} if tree else set()
        if CellError.REF in errors or CellError.NAME in errors:
            for fault in _faults(book, formulas, broken):
                faults.setdefault(fault, []).append((formulas.sheet, formulas.group.rect))
    for fault, places in faults.items():
        yield from (Finding.at(book.sheets[sheet], rect, *fault) for sheet, rect in union(places))
    unused = [defined for defined, is_used in broken.items() if not is_used]
    for defined, is_used in broken.items():
        if is_used or len(unused) == 1:
            message = f"the name {defined.name} refers to {to_typed(defined.text)}"
            yield Finding(_qualified(book, defined), "broken-name", message)
    if len(unused) > 1:
        names = ", ".join(_qualified(book, defined) for defined in unused)
        message = f"{len(unused):,} names that no formula uses refer to #REF!: {names}"
        yield Finding(_qualified(book, unused[0]), "broken-name", message)


def _faults(book: Book, formulas: Formulas, broken: dict[DefinedName, bool]) -> Iterator[tuple[str, str]]:
    """Marks the broken names that it uses."""
    sheet, group = formulas
    if "#REF!" in re.sub(r'"[^"]*"', "", group.formula.text):
        yield "broken-reference", "refers to cells that were deleted"
    try:
        nodes = walk(bind(parse(group.formula), lambda name: book.find_name(name, sheet)))
    except FormulaSyntaxError:
        return
    for node in (node for node in nodes if type(node) is Name and not node.sheet):
        defined = book.find_name(node.name, sheet)
        if defined in broken:
            broken[defined] = True
            yield "broken-name", f"uses the name {node.name}, whose cells were deleted"
        elif not defined and node.name.casefold() not in book.tables:
            yield "broken-name", f"uses the name {node.name}, which is not defined"


def _qualified(book: Book, defined: DefinedName) -> str:
    return (
        "" if defined.sheet is None else f"{quote_sheet(book.sheets[defined.sheet].name)}!"
    ) + defined.name
