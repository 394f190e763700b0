"""Calls such as SUMIFS, which depend only on the records that meet their criteria."""

from __future__ import annotations

from collections.abc import Mapping

from formulacl.formula.nodes import Area, Call, Literal, Node, Operation, walk
from formulacl.functions.core.declaration import Function
from formulacl.plan.analysis import Analysis
from formulacl.plan.spilling import gives_one_value
from formulacl.records import NamedTuple


class Selection(NamedTuple):
    """The criteria test the first of the ranges. One more may hold the values."""

    ranges: list[Area]
    criteria: list[Node]

    @property
    def joins_comparison(self) -> bool:
        """Whether a criterion is put together as `">"&A2` is."""
        parts = [node for criterion in self.criteria for node in walk(criterion)[1:]]
        return any(type(node) is Literal and node.value in ("<", "<=", ">", ">=") for node in parts)


def selections(analysis: Analysis, functions: Mapping[str, Function]) -> list[Selection]:
    """Those with plain ranges and single criteria, which can be worked out apart from the formula."""
    nodes = walk(analysis.tree) if analysis.tree and not analysis.problem else []
    calls = [node for node in nodes if type(node) is Call and functions[node.name].criteria]
    if not calls or not all(_stands_alone(node, functions) for node in nodes):
        return []
    found = []
    for call in calls:
        first = functions[call.name].first_criterion or 0
        ranges = [*call.arguments[first - 1 :: 2], *call.arguments[: first - 1]]
        areas, criteria = [node for node in ranges if type(node) is Area], list(call.arguments[first::2])
        if len(areas) == len(ranges) and all(gives_one_value(node, functions) for node in criteria):
            found.append(Selection(areas, criteria))
    return found


def _stands_alone(node: Node, functions: Mapping[str, Function]) -> bool:
    """Whether it means the same outside its formula, as a LET's name or a random draw does not."""
    if type(node) is Call:
        function = functions[node.name]
        return function.builtin and function.volatile in (False, "clock")
    return type(node) in (Area, Literal, Operation)


def is_same_in_each_row(criterion: Node) -> bool:
    return all(
        node.corners.top_fixed and node.corners.bottom_fixed if type(node) is Area else type(node) is not Call
        for node in walk(criterion)
    )
