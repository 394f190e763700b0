"""Formulas that differ only in their constants and addresses share a pattern, which is parsed once."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Hashable
from typing import TypeAlias

from formulacl.errors import FormulaSyntaxError
from formulacl.formula.depth import SHALLOW, depth
from formulacl.formula.nodes import Corners, Literal, Node, Operation, Ref
from formulacl.formula.tokens import QUOTED, STRING, read_area, read_string
from formulacl.sheet.address import COLUMNS
from formulacl.sheet.groups import Formula

# Makes a tree from a formula's pieces, its row and its column.
_Template: TypeAlias = Callable[[list[str], int, int], Node]

_MOST_PATTERNS = 2_048
_LONGEST = 1_000  # characters
_MARK = "\0"  # begins the text that stands in for a constant; the last column stands in for an area

# Splitting gives four pieces at a time: plain text, and then a quoted sheet, an area or a constant.
# The last two are the holes of the pattern. Only what stands between operators and is in range makes one.
_PLAIN, _SHEET, _AREA = (slice(start, None, 4) for start in range(3))
_CELL = r"\$?+(?:[A-W][A-Z]{0,2}+|[X-Z][A-Z]?+)\$?+(?:10[0-4][0-7][0-9]{3}|[1-9][0-9]{0,5}+)"
_NUMBER = r"[0-9]{1,30}+(?:\.[0-9]{1,30}+)?+(?:[Ee][-+]?[0-9]{1,2})?+"
_HOLE = rf"(?:({_CELL}(?::{_CELL})?+)|({STRING}|{_NUMBER}))(?=\s*+(?![^-+*/^&=<>),%]))"
_split = re.compile(rf"(?<![^-+*/^&=<>(,!\s])(?:({QUOTED})|{_HOLE})").split


class Templates:
    def __init__(self, parse: Callable[[Formula], Node]) -> None:
        self._parse = parse
        self._met: set[Hashable] = set()
        self._templates: dict[Hashable, _Template | None] = {}

    def tree(self, formula: Formula) -> Node:
        """The tree that `parse` gives."""
        text, row, column = formula
        if len(text) > _LONGEST or "XFD" in text.upper():  # which could be taken for a mark
            return self._parse(formula)
        pieces = _split(text)
        pattern = *pieces[_PLAIN], *pieces[_SHEET], *map(bool, pieces[_AREA])
        template = self._templates.get(pattern) or self._learn(pattern, pieces)
        return template(pieces, row, column) if template else self._parse(formula)

    def _learn(self, pattern: Hashable, pieces: list[str]) -> _Template | None:
        """A pattern gets its template when it is met for the second time."""
        if pattern not in self._met:
            if len(self._met) >= _MOST_PATTERNS:
                self._met, self._templates = set(), {}
            self._met.add(pattern)
        elif pattern not in self._templates:
            self._templates[pattern] = self._template(pieces)
        return self._templates.get(pattern)

    def _template(self, pieces: list[str]) -> _Template | None:
        """Parse the pattern with a mark in each hole. It is of no use unless each mark becomes a leaf."""
        holes = [place for place, piece in enumerate(pieces) if piece and place % 4 >= _AREA.start]
        marked = [piece or "" for piece in pieces]
        for place in holes:
            marked[place] = f"XFD{place + 1}" if place % 4 == _AREA.start else f'"{_MARK}{place}"'
        try:
            tree = self._parse(Formula("".join(marked), 0, 0))
        except FormulaSyntaxError:
            return None
        if depth(tree) > SHALLOW:
            return None
        found: list[int] = []
        template = _builder(tree, found)
        return template if found == holes else None


def _builder(node: Node, holes: list[int]) -> _Template:
    """It notes the places of the marks under this node, from left to right."""
    if type(node) is Ref:
        corners, sheet, last_sheet = node.corners, node.sheet, node.last_sheet
        if corners.left != COLUMNS - 1:
            return lambda _, row, column: Ref(Corners.written_at(corners, row, column), sheet, last_sheet)
        holes.append(place := corners.top)
        return lambda pieces, row, column: Ref(
            Corners.written_at(read_area(pieces[place]), row, column), sheet, last_sheet
        )
    if type(node) is Literal and type(node.value) is str and re.fullmatch(_MARK + "[0-9]+", node.value):
        holes.append(place := int(node.value[1:]))
        return lambda pieces, row, column: _constant(pieces[place])
    children = [_builder(child, holes) for child in node.children]
    if not children:
        return lambda pieces, row, column: node
    if type(node) is Operation and len(children) == 2:
        operator, (left, right) = node.operator, children
        return lambda pieces, row, column: Operation(
            operator, (left(pieces, row, column), right(pieces, row, column))
        )
    remake = node.with_children
    return lambda pieces, row, column: remake(tuple([child(pieces, row, column) for child in children]))


@functools.lru_cache(maxsize=1024)
def _constant(text: str) -> Literal:
    return Literal(read_string(text) if text[0] == '"' else float(text))
