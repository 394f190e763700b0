"""Adding up what a criteria function selects: cell by cell, or a run at once from a tree."""

from __future__ import annotations

import math
from collections.abc import Callable

from formulacl.compiler.builder import Builder
from formulacl.compiler.ir import Node
from formulacl.compiler.queries.records import Kind
from formulacl.compiler.queries.tables import Table
from formulacl.sheet.values import BLANK, ERROR, CellError

_EMPTY = {
    "total": 0.0,
    "doubt": 0.0,
    "count": 0.0,
    "least": math.inf,
    "greatest": -math.inf,
    "error": math.inf,
}


def _joined(b: Builder, measure: str, before: Node, item: Node) -> Node:
    if _EMPTY[measure] == 0:
        return b.add(before, item)
    return b.select(b.lt(before, item) if measure == "greatest" else b.lt(item, before), item, before)


def result(b: Builder, kind: Kind, measure: Callable[[str], Node]) -> Node:
    if kind is Kind.COUNT:
        return measure("count")
    if kind is Kind.SUM:
        return b.storable(measure("total"))
    if kind is Kind.AVERAGE:
        count = measure("count")
        b.fail(b.eq(count, 0.0), CellError.DIV0)
        return b.storable(b.op("div", measure("total"), count))
    best = measure("least" if kind is Kind.MIN else "greatest")
    return b.select(b.eq(b.op("fabs", best), math.inf), 0.0, best)


class Tally:
    """Takes every measure; those that are not asked for drop out as dead code."""

    def __init__(self, b: Builder) -> None:
        self._b = b
        self._measures = {
            name: b.variable(b.const(_EMPTY[name])) for name in ("count", "total", "least", "greatest")
        }

    def add(self, met: Node, box: Node | None) -> None:
        """Without a box, it only counts."""
        b = self._b
        if box is not None:
            b.fail(b.both(met, b.le(ERROR, box)), box)
            met = b.both(met, b.lt(box, BLANK))
        for name, variable in self._measures.items():
            item = b.const(1.0) if box is None or name == "count" else b.op("as_real", box)
            b.write(variable, _joined(b, name, b.read(variable), item), b.both(b.active, met))

    def measure(self, name: str) -> Node:
        return self._b.read(self._measures[name])


def from_tree(b: Builder, tree: Table, measure: str, low: Node, high: Node) -> Node:
    """A measure of the leaves from `low` to below `high`, in as many rounds as the tree has levels."""
    leaves = b.mul(tree.length, 0.5)
    left, right = b.variable(b.add(low, leaves)), b.variable(b.add(high, leaves))
    found = b.variable(b.const(_EMPTY[measure]))

    def climb(_: Node) -> None:
        first, last = b.read(left), b.read(right)
        above_first, above_last = b.op("ceil", b.mul(first, 0.5)), b.op("floor", b.mul(last, 0.5))
        for node, end, above in ((first, first, above_first), (b.sub(last, 1.0), last, above_last)):
            odd = b.both(b.active, b.ne(b.mul(above, 2.0), end))
            b.write(found, _joined(b, measure, b.read(found), tree.real(node)), odd)
        b.write(left, above_first)
        b.write(right, above_last)

    b.repeat(lambda _: b.both(b.lt(b.read(left), b.read(right)), b.lt(0.0, leaves)), climb)
    return b.read(found)
