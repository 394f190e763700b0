"""A second comparison within a run of records: a segment tree whose nodes are each sorted by its column."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from formulacl.compiler.costs import LOOPED_RECORDS
from formulacl.compiler.ir import Expr
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.queries.probes import FedTable
from formulacl.compiler.queries.records import EMPTY, JOINS, Runs
from formulacl.compiler.queries.tallies import climb
from formulacl.sheet.column import Span
from formulacl.sheet.values import Boxes, Mask


class Nest:
    """The host's side. Its tables hold one level after another, and nothing if all runs are short."""

    def __init__(self, runs: Runs, words: Boxes, eligible: Mask) -> None:
        levels = runs.longest.bit_length() if runs.longest > LOOPED_RECORDS else 0
        self._runs, self._eligible = runs, eligible[runs.order]
        self._padding = 0, -len(runs.order) % (1 << max(levels - 1, 0))
        words = np.pad(words[runs.order], self._padding)
        self.stride = len(words)
        self._orders = np.empty((levels, self.stride), np.int32)
        order = np.arange(self.stride)
        for level in range(levels):
            nodes = order.reshape(-1, 1 << level)
            order = np.take_along_axis(nodes, words[nodes].argsort(kind="stable"), 1).ravel()
            self._orders[level] = order
        self.words = Span.of(words[self._orders].ravel())

    def running(self, values: Boxes | None, measure: str, backward: bool) -> Span:
        """Of each node, from its start to each record or from there to its end. None counts the records."""
        leaves = np.ones(len(self._eligible)) if values is None else self._runs.leaves(values, measure)
        if not len(leaves):
            return Span.of(leaves.view(np.int64))
        table = np.pad(np.where(self._eligible, leaves, EMPTY[measure]), self._padding)[self._orders]
        with np.errstate(all="ignore"):
            for level, line in enumerate(table):
                nodes = line.reshape(-1, 1 << level)[:, :: -1 if backward else 1]
                JOINS.get(measure, np.add).accumulate(nodes, 1, out=nodes)
        return Span.of(table.ravel().view(np.int64))


def from_nest(
    b: Builder,
    words: FedTable,
    stride: Expr,
    sides: Sequence[tuple[Expr, bool, FedTable]],
    measure: str,
    run: tuple[Expr, Expr],
) -> Expr:
    """Each side is a word, whether it takes the records from there up or those below, and its table."""

    def items(level: Expr, width: Expr, node: Expr) -> list[Expr]:
        start = b.add(b.mul(level, stride), b.mul(node, width))
        stop, found = b.add(start, width), []
        for edge, upward, running in sides:
            place = words.search(edge, start, stop)
            item = running.real(place if upward else b.sub(place, 1.0))
            found.append(b.select(b.eq(place, stop if upward else start), EMPTY[measure], item))
        return found

    return climb(b, measure, *run, b.lt(0.0, sides[0][2].length), items)
