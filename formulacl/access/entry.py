"""Refuses the formulas that Excel refuses when they are entered, since it repairs a file that holds one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from formulacl.access.references import choices
from formulacl.errors import FormulaSyntaxError
from formulacl.formula.nodes import (
    OMITTED,
    ArrayLiteral,
    BoundName,
    Call,
    Invoke,
    Literal,
    Node,
    Operation,
    TableRef,
    walk,
)
from formulacl.formula.parser import parse
from formulacl.formula.printer import print_tree
from formulacl.formula.structured import column_place
from formulacl.formula.variables import bind
from formulacl.formula.vocabulary import FUNCTION_PREFIXES
from formulacl.functions.core.declaration import Function, Takes
from formulacl.functions.core.traits import Form
from formulacl.sheet.book import Book, Table
from formulacl.sheet.groups import Formula
from formulacl.sheet.values import CellError

_CHARACTERS = 8_192
_TEXT_CHARACTERS = 255
_LEVELS = 64


def check_entry(typed: str, book: Book, table: Table | None, functions: Mapping[str, Function]) -> None:
    """Raises FormulaSyntaxError. `table` holds the cell."""
    if len(typed) > _CHARACTERS:
        raise FormulaSyntaxError(f"a formula holds {_CHARACTERS:,} characters, and this has {len(typed):,}")
    tree = bind(parse(Formula(typed, 0, 0)), lambda name: book.find_name(name, None))
    for fault in _faults(tree, book, table, functions):
        raise FormulaSyntaxError(fault)


def _faults(tree: Node, book: Book, table: Table | None, functions: Mapping[str, Function]) -> Iterator[str]:
    if (levels := _levels(tree)) > _LEVELS:
        yield f"functions nest {_LEVELS} deep at most, and here {levels}"
    for node in walk(tree):
        if type(node) is Literal:
            yield from _text_faults(node)
        elif type(node) is ArrayLiteral:
            yield from (fault for row in node.rows for item in row for fault in _text_faults(item))
        elif type(node) is TableRef:
            yield from _table_faults(node, book, table)
        elif type(node) is Call and node.name in FUNCTION_PREFIXES:
            is_redefined = FUNCTION_PREFIXES[node.name] and book.find_name(node.name, None)
            if (function := functions.get(node.name)) and function.builtin and not is_redefined:
                yield from _call_faults(node, functions)
        elif type(node) is Call and (function := functions.get(node.name)) and function.references_only:
            yield from _call_faults(node, functions)


def _levels(tree: Node) -> int:
    nodes = [(tree, 0)]
    for node, level in nodes:
        nodes += [(child, level + (type(child) in (Call, Invoke))) for child in node.children]
    return max(level for _, level in nodes) + (type(tree) in (Call, Invoke))


def _text_faults(node: Literal) -> Iterator[str]:
    if isinstance(node.value, str) and len(node.value) > _TEXT_CHARACTERS:
        yield (
            f"text in a formula holds {_TEXT_CHARACTERS} characters, and {node.value[:20] + '...'!r} has "
            f"{len(node.value):,}: join shorter pieces with &, or put it in a cell"
        )


def _table_faults(node: TableRef, book: Book, own: Table | None) -> Iterator[str]:
    if node.table and "]" in node.table:  # in another workbook
        return
    table = book.tables.get(node.table.casefold()) if node.table else own
    if table is None and node.table:
        names = [each.name for each in book.tables.values()]
        yield f"no table is named {node.table!r}{choices(node.table, names)}"
    elif table is None:
        yield f"{print_tree(node)} needs its table's name, since the cell is in no table"
    else:
        for name in filter(None, (node.first_column, node.last_column)):
            if column_place(table.columns, name) is None:
                yield f"the table {table.name} has no column {name!r}{choices(name, table.columns)}"


def _call_faults(call: Call, functions: Mapping[str, Function]) -> Iterator[str]:
    function, count = functions[call.name], len(call.arguments)
    if not function.accepts(count):
        yield f"{call.name} cannot take {count} argument{'s' * (count != 1)}"
        return
    for place, argument in enumerate(call.arguments if function.references_only else ()):
        if function.parameter_at(place).takes is Takes.RANGE and _is_no_reference(argument, functions):
            given = print_tree(argument)[:40]
            yield f"argument {place + 1} of {call.name} must be a range, and {given} is not"
    if function.form in (Form.LET, Form.LAMBDA):
        declared = call.arguments[: -1 : 2 if function.form is Form.LET else 1]
        names = [node.name for node in declared if type(node) is BoundName]
        for name in names:
            if names.count(name) > 1:
                yield f"{call.name} declares {name} twice"


def _is_no_reference(node: Node, functions: Mapping[str, Function]) -> bool:
    if type(node) is Operation:
        if node.operator == "()":
            return _is_no_reference(node.operands[0], functions)
        return node.operator not in (":", " ", ",")
    if type(node) is Call and (function := functions.get(node.name)) and function.builtin:
        return not (function.gives_reference or function.branches or function.form is Form.LET)
    if type(node) is Literal:
        return node != OMITTED and node.value != CellError.REF
    return type(node) is ArrayLiteral
