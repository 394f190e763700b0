"""What changes in a formula as it is filled down, or to the right."""

from __future__ import annotations

from formulacl.formula.nodes import Area, Call, Named, Node, walk

_OF_OWN_CELL = ("ROW", "COLUMN", "CELL", "SHEET")


def moving_ends(area: Area, down: bool) -> tuple[bool, bool]:
    first_fixed, last_fixed = area.corners[4 if down else 5 :: 2]
    return not first_fixed, not last_fixed


def moves(tree: Node, down: bool) -> bool:
    """Whether it depends on where its cell is."""
    return any(
        any(moving_ends(node, down))
        if type(node) is Area
        else type(node) is Named
        or (
            type(node) is Call
            and node.name in _OF_OWN_CELL
            and len(node.arguments) < 1 + (node.name == "CELL")
        )
        for node in walk(tree)
    )
