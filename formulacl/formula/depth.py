"""Passes over a tree recurse, and Excel allows a sum of thousands of terms, which is that deep."""

from __future__ import annotations

import sys

from formulacl import limits
from formulacl.errors import FormulaSyntaxError
from formulacl.formula.nodes import Node

SHALLOW = 48  # this many levels fit Python's own limit

_FRAMES_PER_LEVEL = 12
_FRAMES_OF_CALLERS = 1_000


def depth(tree: Node) -> int:
    """The levels below the root."""
    level, levels = [tree], 0
    while level := [child for node in level for child in node.children]:
        levels += 1
    return levels


def make_room(tree: Node) -> None:
    """Raise Python's recursion limit if the tree needs it. One past our own limit is refused."""
    levels = depth(tree)
    if levels > limits.FORMULA_DEPTH:
        raise FormulaSyntaxError(f"the formula chains more than {limits.FORMULA_DEPTH:,} operations")
    frames = _FRAMES_OF_CALLERS + levels * _FRAMES_PER_LEVEL
    if levels > SHALLOW and frames > sys.getrecursionlimit():
        sys.setrecursionlimit(frames)
