"""Formulas over a frame's columns, to formulas over a table whose columns are named by their places."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from formulacl.access.references import choices
from formulacl.compiler.formulas.rewriting import without_let
from formulacl.errors import InputError, UnknownReferenceError
from formulacl.formula.nodes import OMITTED, Call, Literal, Name, Node, Operation, Ref, TableRef, walk
from formulacl.formula.parser import parse
from formulacl.formula.printer import print_tree
from formulacl.formula.structured import DATA, THIS_ROW, write_table_ref
from formulacl.formula.variables import bind
from formulacl.frames.incoming import find_column
from formulacl.functions.core.declaration import SCALARS, Function, form_of
from formulacl.functions.core.traits import POSITIONS, Form
from formulacl.plan.spilling import as_typed
from formulacl.sheet.book import Book, DefinedName
from formulacl.sheet.groups import Formula
from formulacl.sheet.values import CellError

TABLE = "frame"


class BoundFormula(NamedTuple):
    tree: Node
    text: str  # as a file would store it

    def places(self) -> set[int]:
        """The columns that it reads."""
        found = _places(self.tree)
        for node in walk(self.tree):
            if isinstance(node, Operation) and node.operator == ":" and (ends := _places(node)):
                found.update(range(min(ends), max(ends)))
        return found

    def leaves_its_row(self, functions: Mapping[str, Function]) -> bool:
        calls = [functions.get(node.name) for node in walk(self.tree) if isinstance(node, Call)]
        return _has_whole_column(self.tree) or any(
            call and (call.form is Form.ROW or call.own_cell is True or call.dynamic) for call in calls
        )


def _places(tree: Node) -> set[int]:
    return {place for node in walk(tree) if isinstance(node, TableRef) for place in places_of(node)}


def places_of(node: TableRef) -> range:
    first, last = sorted((int(str(node.first_column)), int(str(node.last_column))))
    return range(first, last + 1)


def bind_formulas(
    formulas: Mapping[str, str], columns: Sequence[str], book: Book, functions: Mapping[str, Function]
) -> list[BoundFormula]:
    """The results take the places after the frame's columns. Names are added to the book."""
    if not isinstance(formulas, Mapping) or not all(
        isinstance(name, str) and isinstance(text, str) for name, text in formulas.items()
    ):
        raise InputError("formulas map new columns' names to text, as in {'net': '=[@qty]*[@price]'}")
    bound = []
    for number, (name, text) in enumerate(formulas.items()):
        binder = _Binder(columns, list(formulas), number, book, functions)
        try:
            tree = binder.placed(bind(parse(Formula(text.strip().removeprefix("="), 0, 0)), lambda _: None))
            # So that its parts on whole columns are calculated once.
            tree = without_let(tree, functions, plain=False)
            # `SUM([a]*[b])` means what it does in Excel 365, while a bare `[a]*[b]` gives this row's.
            plain = as_typed(tree, functions, binder.as_array).tree
            if _makes_an_array(tree, functions):
                plain = _unless_it_spills(plain, binder.as_array(_size(tree)))
            bound.append(BoundFormula(tree, print_tree(plain, stored=True)))
        except (InputError, UnknownReferenceError) as error:
            raise type(error)(f"the formula for {name!r}: {error}") from None
        except RecursionError:
            raise InputError(f"the formula for {name!r} is too long a chain of operations") from None
    return bound


def _makes_an_array(tree: Node, functions: Mapping[str, Function]) -> bool:
    """Whether the result of a function such as SORT reaches the cell."""
    nodes = [tree]
    for node in nodes:
        if isinstance(node, Operation):
            nodes += node.operands
        elif (
            isinstance(node, Call)
            and (function := functions.get(node.name))
            and function.accepts(len(node.arguments))
        ):
            is_own_line = function.form in POSITIONS and function.uses_own_cell(len(node.arguments))
            if function.spilling(node.arguments) == "usually" and not (
                function.gives_reference or is_own_line
            ):
                return True
            places = enumerate(node.arguments)
            nodes += (each for place, each in places if function.parameter_at(place).takes in SCALARS)
    return False


def _size(tree: Node) -> Node:
    cells = Operation("*", (Call("ROWS", (tree,)), Call("COLUMNS", (tree,))))
    return Call("IFERROR", (cells, Literal(1.0)))


def _unless_it_spills(tree: Node, size: Node) -> Node:
    """As in an Excel table, where an array has no room."""
    return Call("IF", (Operation(">", (size, Literal(1.0))), Literal(CellError.SPILL), tree))


class _Binder(NamedTuple):
    columns: Sequence[str]
    results: Sequence[str]
    own: int
    book: Book
    functions: Mapping[str, Function]

    def placed(self, node: Node) -> Node:
        if isinstance(node, Ref | Name):
            word = print_tree(node)
            raise UnknownReferenceError(f"a frame has no cells or names: write a column as [@{word}]")
        if isinstance(node, Call) and _picks_columns(node, self.functions):
            raise InputError(f"{node.name} cannot choose a frame's column: use INDEX([@[first]:[last]],n)")
        if not isinstance(node, TableRef):
            return node.with_children(tuple(map(self.placed, node.children)))
        if node.table or node.items not in (DATA, THIS_ROW) or node.first_column is None:
            spelled = write_table_ref(node, stored=False)
            raise UnknownReferenceError(f"write [@column] for this row or [column] for all, not {spelled}")
        first, last = self._place(node.first_column), self._place(node.last_column or node.first_column)
        return TableRef(TABLE, node.items, str(first), str(last))

    def _place(self, name: str) -> int:
        """An earlier result hides a column of the frame, which hides a later result."""
        start, own = len(self.columns), self.own
        scopes = (self.results[:own], start), (self.columns, 0), (self.results[own:], start + own)
        for names, offset in scopes:
            if name in names:
                return offset + names.index(name)
        for names, offset in scopes:
            if (place := find_column(names, name)) is not None:
                return offset + place
        raise UnknownReferenceError(
            f"no column is named {name!r}{choices(name, [*self.columns, *self.results])}"
        )

    def as_array(self, call: Node) -> Node:
        """A defined name is calculated as an array formula."""
        name = f"array_{len(self.book.names)}"
        self.book.define(DefinedName(name, None, print_tree(call, stored=True)))
        return Name(name)


def _has_whole_column(tree: Node) -> bool:
    return any(isinstance(node, TableRef) and node.items == DATA for node in walk(tree))


def _picks_columns(call: Call, functions: Mapping[str, Function]) -> bool:
    """As it runs, when only the columns that are named have been converted."""
    form = form_of(call, functions)
    if form is not Form.OFFSET:
        return form is Form.INDIRECT
    return len(call.arguments) > 4 or call.arguments[2:3] not in ((Literal(0.0),), (OMITTED,), ())
