"""Syntax trees back to A1 text, resolved or not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from formulacl.formula import nodes
from formulacl.formula.nodes import Corners, Node, Operation
from formulacl.formula.parser import BINDING
from formulacl.formula.structured import write_table_ref
from formulacl.formula.tokens import tokenize
from formulacl.formula.vocabulary import (
    FUNCTION_PREFIXES,
    FUNCTION_VALUE,
    OPTIONAL_PARAMETER,
    PARAMETER,
)
from formulacl.sheet.address import COLUMNS, ROWS, column_name, quote_sheet
from formulacl.sheet.values import Value

if TYPE_CHECKING:
    from formulacl.sheet.book import Book

_UNION, _LOOSEST, _PERCENT, _SIGN, _INTERSECTION, _SPAN, _ATOM = 0, 1, 6, 7, 8, 9, 10
_BINARY = {**BINDING, " ": _INTERSECTION, ":": _SPAN}
_BRACKETS = ("()", "{}", "{#}", "{1}")
_UNARY = {"%": _PERCENT, "+": _SIGN, "-": _SIGN, **dict.fromkeys(_BRACKETS, _ATOM)}


def print_tree(
    tree: Node,
    row: int = 0,
    column: int = 0,
    *,
    book: Book | None = None,
    sheet: int | None = None,
    stored: bool = False,
) -> str:
    """The formula as it reads in one cell, without `=`.

    `book` names the sheets of a resolved tree, other than `sheet`. `stored` spells it as a file does.
    """
    return _Printer(row, column, book, sheet, stored).text(tree, _UNION)


def print_value(value: Value) -> str:
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    if isinstance(value, float):
        return repr(value).removesuffix(".0").upper()
    return "" if value is None else str(value).upper()


def sheet_prefix(first: str | None, last: str | None = None) -> str:
    if first is None:
        return ""
    book, bracket, name = first.rpartition("]")
    names = [name, last.rpartition("]")[2]] if last else [name]
    text = book + bracket + ":".join(names)
    plain_book = not bracket or (book[:1] == "[" and book[1:].isdecimal())
    if plain_book and all(quote_sheet(name) == name for name in names if name):
        return f"{text}!"
    return "'" + text.replace("'", "''") + "'!"


def _kept_apart(before: str, piece: str) -> str:
    """The span between the names `Tax` and `Vat` needs its space: `Tax:Vat` is a range of columns."""
    if piece[0] != ":":
        return piece
    joined, apart = ([token[1:] for token in tokenize(before + space + piece)] for space in ("", " "))
    return piece if joined == apart else f" {piece}"


class _Printer:
    def __init__(self, row: int, column: int, book: Book | None, sheet: int | None, stored: bool) -> None:
        self.row, self.column, self.book, self.sheet, self.stored = row, column, book, sheet, stored

    def binding(self, node: Node) -> int:
        if isinstance(node, Operation):
            if node.operator == ",":
                return _UNION
            return (_UNARY if len(node.operands) == 1 else _BINARY)[node.operator]
        if isinstance(node, nodes.Literal):
            return _SIGN if isinstance(node.value, float) and node.value < 0 else _ATOM
        return _SIGN if self.shorthand(node) == "SINGLE" else _ATOM

    def shorthand(self, node: Node) -> str | None:
        """The name of a call that is typed as `@x` or `x#`."""
        if self.stored or not isinstance(node, nodes.Call) or len(node.arguments) != 1:
            return None
        argument = node.arguments[0]
        if node.name == "ANCHORARRAY" and isinstance(argument, nodes.Ref | nodes.Area | nodes.Name):
            return node.name
        if node.name == "SINGLE" and argument != nodes.OMITTED and self.binding(argument) >= _SIGN:
            return node.name
        return None

    def in_full(self, node: Node) -> str:
        return f"{self.shorthand(node)}({self.listed(node.children)})"

    def text(self, node: Node, least: int) -> str:
        """In parentheses, if the node binds more loosely than `least`."""
        if least > _SIGN and self.shorthand(node) == "SINGLE":
            return self.in_full(node)
        text = self.operation(node) if isinstance(node, Operation) else self.atom(node)
        return text if self.binding(node) >= least else f"({text})"

    def listed(self, members: Sequence[Node]) -> str:
        return ",".join([self.text(member, _LOOSEST) for member in members])

    def operation(self, node: Operation) -> str:
        if node.operator == ",":
            return self.listed(node.operands)
        if node.operator in _BRACKETS:
            return f"({self.text(node.operands[0], _UNION)})"
        least = self.binding(node)
        if len(node.operands) == 1:
            operand = self.text(node.operands[0], least)
            return f"{operand}%" if node.operator == "%" else node.operator + operand
        pieces = []
        left: Node = node
        while isinstance(left, Operation) and len(left.operands) == 2 and self.binding(left) >= least:
            least = self.binding(left)
            pieces.append(left.operator + self.text(left.operands[1], least + 1))
            left = left.operands[0]
        pieces = [self.text(left, least), *reversed(pieces)]
        return pieces[0] + "".join(map(_kept_apart, pieces, pieces[1:]))

    def atom(self, node: Node) -> str:
        match node:
            case nodes.Literal(value):
                return print_value(value)
            case nodes.ArrayLiteral(rows):
                return "{" + ";".join(map(self.listed, rows)) + "}"
            case nodes.Ref(corners, first, last):
                return sheet_prefix(first, last) + self.corners(corners)
            case nodes.Area(sheet, corners):
                name = self.book.sheets[sheet].name if self.book and sheet != self.sheet else None
                return sheet_prefix(name) + self.corners(corners)
            case nodes.Name(name, scope):
                return sheet_prefix(scope) + name
            case nodes.Named(key):
                return self.book.names[key].name if self.book else key[1]
            case nodes.TableRef():
                return write_table_ref(node, stored=self.stored)
            case nodes.BoundName(name, optional):
                if self.stored:
                    return (OPTIONAL_PARAMETER if optional else PARAMETER) + name
                return f"[{name}]" if optional else name
            case nodes.FunctionName(name):
                return FUNCTION_VALUE + name if self.stored else name
            case nodes.Invoke(callee, arguments):
                called = self.in_full(callee) if self.shorthand(callee) else self.text(callee, _ATOM)
                return f"{called}({self.listed(arguments)})"
            case nodes.Call(name, arguments):
                listed = self.listed(arguments)
                if self.shorthand(node):
                    return f"@{listed}" if name == "SINGLE" else f"{listed}#"
                return f"{FUNCTION_PREFIXES.get(name, '') if self.stored else ''}{name}({listed})"
        raise TypeError(f"{node!r} is no node of a formula")

    def corners(self, corners: Corners) -> str:
        top, left, bottom, right, top_fixed, left_fixed, bottom_fixed, right_fixed = corners
        rows = [
            f"${row + 1}" if fixed else str((row + self.row) % ROWS + 1)
            for row, fixed in ((top, top_fixed), (bottom, bottom_fixed))
        ]
        columns = [
            f"${column_name(column)}" if fixed else column_name((column + self.column) % COLUMNS)
            for column, fixed in ((left, left_fixed), (right, right_fixed))
        ]
        if rows == ["$1", f"${ROWS}"]:
            return ":".join(columns)
        if columns == ["$A", "$XFD"]:
            return ":".join(rows)
        return columns[0] + rows[0] + ("" if corners.is_cell else f":{columns[1]}{rows[1]}")
