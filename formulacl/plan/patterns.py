"""Patterns: formulas' texts with holes for their references and constants, as native/patterns.hpp cuts them.

A pattern is parsed once, with a mark in each hole, and its tree then serves every formula that has it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from formulacl.errors import FormulaSyntaxError
from formulacl.formula.nodes import Area, Call, Corners, Literal, Node, Ref, TableRef, walk
from formulacl.formula.parser import parse
from formulacl.formula.resolve import ANYWHERE, resolve
from formulacl.formula.structured import THIS_ROW, column_named
from formulacl.formula.tokens import read_string
from formulacl.functions.core.declaration import Function
from formulacl.identity import ByIdentity
from formulacl.plan.analysis import Analysis, analyse
from formulacl.records import NamedTuple
from formulacl.sheet.address import COLUMNS, Rect
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula, Group, Kind

_HOLE = re.compile("([\1-\4])")
_CONSTANT = "\0"  # begins the text that stands in for a constant
# The last column marks a reference. Its row is the number of the hole.
_MARKS = {"\1": "$XFD${0}", "\2": "$XFC${0}:$XFD${0}", "\3": '"\0{1}"', "\4": '"\0{1}"'}
_EVERY_ROW = (0, (1 << 31) - 1)


class Pattern(NamedTuple):
    analysis: Analysis
    holes: ByIdentity[Node, int]  # the number of each leaf that is one
    alike: list[tuple[int, int]]  # holes that need one shape, or else the formula reads more than they name


class Patterns:
    def __init__(self, book: Book, functions: Mapping[str, Function]) -> None:
        self._book, self._functions = book, functions
        self._local_names = {name.upper() for scope, name in book.names if scope is not None}

    def box_text(self, spelled: str) -> int:
        return self._book.strings.box(read_string(f'"{spelled}"'))

    def find_sheet(self, qualifier: str) -> int:
        """-1 unless it is one sheet that is there."""
        found = self._resolved(f"{qualifier}!A1", 0, ANYWHERE)
        return found[1].sheet if found and type(found[0]) is Ref and not found[0].last_sheet else -1

    def find_name(self, term: str, sheet: int, *edges: int) -> list[int] | None:
        """The reference that a name or a part of a table stands for, and the rows from which it does."""
        if type(column := column_named(term, self._book)) is tuple:
            return [column[0], *Corners.fixed(column[1]), *_EVERY_ROW]
        cells = Rect._make(edges)
        found = None if term.startswith("[") and "!" not in term else self._resolved(term, sheet, cells)
        if found is None:
            return None
        written, area = found
        rows = _EVERY_ROW
        if type(written) is TableRef and written.items == THIS_ROW and written.table:
            body = self._book.tables[written.table.casefold()].body
            rows = body.top, body.bottom
        elif not area.corners.is_fixed:
            rows = (0, 0)  # a name that moves with the cell may be a table's row
        return [area.sheet, *area.corners, *rows]

    def _resolved(self, text: str, sheet: int, cells: Rect) -> tuple[Node, Area] | None:
        try:
            written = parse(Formula(text, 0, 0))
            tree = resolve(written, self._book, sheet, cells)
        except FormulaSyntaxError:
            return None
        return (written, tree) if type(tree) is Area and not written.children else None

    def analysed(self, pattern: str, sheet: int) -> Pattern | None:
        """None if each of its formulas must be analysed on its own."""
        pieces = _HOLE.split(pattern)
        pieces[1::2] = [_MARKS[kind].format(hole + 1, hole) for hole, kind in enumerate(pieces[1::2])]
        group = Group(ANYWHERE, Formula("".join(pieces), 0, 0), Kind.SPILL)
        analysis = analyse(group, sheet, self._book, self._functions)
        if analysis.tree is None or analysis.problem or analysis.databases:
            return None
        holes: ByIdentity[Node, int] = ByIdentity()
        calls = []
        for node in walk(analysis.tree):
            if type(node) is Area and node.corners.right == COLUMNS - 1 and node.corners.left >= COLUMNS - 2:
                holes[node] = node.corners.top
            elif type(node) is Literal and type(node.value) is str and node.value.startswith(_CONSTANT):
                holes[node] = int(node.value[1:])
            elif type(node) is Call:
                calls.append(node)
        numbers = set(holes.values())
        if len(numbers) < len(holes) or max(numbers, default=-1) >= len(pieces) // 2:
            return None
        found = Pattern(analysis, holes, [])
        return found if all(self._serves_all(call, found) for call in calls) else None

    def _serves_all(self, call: Call, pattern: Pattern) -> bool:
        """Whether the analysis of a call holds whatever is in its holes, if those that it notes are alike."""
        function = self._functions[call.name]
        if function.refuses or function.locates_if or call.name in self._local_names:
            return False
        if not function.stretched or max(function.stretched) >= len(call.arguments):
            return True
        values, model = (call.arguments[place] for place in function.stretched)
        if type(values) is not Area or (function.resizes and type(model) is not Area):
            return True
        if type(model) is not Area or values not in pattern.holes or model not in pattern.holes:
            return False
        pattern.alike.append((pattern.holes[values], pattern.holes[model]))
        return values.corners.is_cell == model.corners.is_cell
