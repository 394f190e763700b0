"""Adding up what a criteria function selects: cell by cell, or a run at once from a tree."""

from __future__ import annotations

import math
from collections.abc import Callable

from formulacl.compiler.ir import Expr, Op
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.queries.probes import FedTable
from formulacl.compiler.queries.records import EMPTY
from formulacl.functions.core.traits import Fold
from formulacl.sheet.values import BLANK, ERROR, CellError


def joined(b: Builder, measure: str, before: Expr, item: Expr) -> Expr:
    if EMPTY[measure] == 0:
        return b.add(before, item)
    return b.select(b.lt(before, item) if measure == "greatest" else b.lt(item, before), item, before)


def result(b: Builder, fold: Fold, measure: Callable[[str], Expr]) -> Expr:
    if fold is Fold.COUNT:
        return measure("count")
    if fold is Fold.SUM:
        return b.storable(measure("total"))
    if fold is Fold.AVERAGE:
        count = measure("count")
        b.fail(b.eq(count, 0.0), CellError.DIV0)
        return b.storable(b.op(Op.DIV, measure("total"), count))
    best = measure("least" if fold is Fold.MIN else "greatest")
    return b.select(b.eq(b.op(Op.FABS, best), math.inf), 0.0, best)


class Tally:
    """Takes every measure; those that are not asked for drop out as dead code."""

    def __init__(self, b: Builder) -> None:
        self._b = b
        self._measures = {
            name: b.variable(b.const(EMPTY[name])) for name in ("count", "total", "least", "greatest")
        }

    def add(self, met: Expr, box: Expr | None) -> None:
        """Without a box, it only counts."""
        b = self._b
        if box is not None:
            b.fail(b.both(met, b.le(ERROR, box)), box)
            met = b.both(met, b.lt(box, BLANK))
        for name, variable in self._measures.items():
            item = b.const(1.0) if box is None or name == "count" else b.op(Op.AS_REAL, box)
            b.write(variable, joined(b, name, b.read(variable), item), b.both(b.active, met))

    def measure(self, name: str) -> Expr:
        return self._b.read(self._measures[name])


def climb(
    b: Builder,
    measure: str,
    low: Expr,
    high: Expr,
    wanted: Expr,
    items: Callable[[Expr, Expr, Expr], list[Expr]],
) -> Expr:
    """Joins the nodes of a tree that cover from `low` to below `high`, in one round for each level.

    `items` gives a node's measures from its level, the width of nodes there, and its number.
    """
    left, right, width = b.variable(low), b.variable(high), b.variable(b.const(1.0))
    found = b.variable(b.const(EMPTY[measure]))

    def step(level: Expr) -> None:
        first, last = b.read(left), b.read(right)
        above_first, above_last = b.op(Op.CEIL, b.mul(first, 0.5)), b.op(Op.FLOOR, b.mul(last, 0.5))
        for node, end, above in ((first, first, above_first), (b.sub(last, 1.0), last, above_last)):
            odd = b.both(b.active, b.ne(b.mul(above, 2.0), end))
            for item in items(level, b.read(width), node):
                b.write(found, joined(b, measure, b.read(found), item), odd)
        b.write(left, above_first)
        b.write(right, above_last)
        b.write(width, b.mul(b.read(width), 2.0))

    b.repeat(lambda _: b.both(b.lt(b.read(left), b.read(right)), wanted), step)
    return b.read(found)


def from_tree(b: Builder, tree: FedTable, measure: str, low: Expr, high: Expr) -> Expr:
    leaves = b.mul(tree.length, 0.5)
    low, high = b.add(low, leaves), b.add(high, leaves)
    return climb(b, measure, low, high, b.lt(0.0, leaves), lambda level, width, node: [tree.real(node)])
