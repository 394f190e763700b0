"""The forms of RANK and its kin."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from formulacl.compiler.formulas.feeds import Launch, Unsuitable
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.ir import Expr, Op
from formulacl.compiler.queries.arguments import KnownRange, padded, slides, varying_range
from formulacl.compiler.queries.probes import FedTable, hash_table, reals
from formulacl.compiler.queries.samples import Sample
from formulacl.compiler.queries.words import ordered
from formulacl.formula import nodes as syntax
from formulacl.functions.core.indexes import number_ranks
from formulacl.functions.core.traits import Form
from formulacl.functions.lookup.ranking import sorted_numbers
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, CellError

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering


def _probed(lowering: Lowering, number: Expr, node: syntax.Node, ascending: Expr, shared: bool) -> Expr:
    b, frame, source = lowering.b, lowering.frame, KnownRange.of(lowering, node)

    def table(upward: bool) -> Expr:
        def supply(launch: Launch) -> Span:
            cells = source.read(launch)

            def build() -> Span:
                words = number_ranks(sorted_numbers(cells).view(np.int64))
                words, below, tied = np.unique(words, return_index=True, return_counts=True)
                ahead = below if upward else tied.sum() - below - tied
                return hash_table(words, reals(ahead + ((tied + 1) / 2 if shared else 1)))

            try:
                return cells.derived((_probed, upward, shared), build)
            except CellError:
                raise Unsuitable from None

        return FedTable(frame, (source, upward, shared), supply).probe(
            ordered(frame, b.op(Op.AS_WORD, number))
        )

    found = (
        table(bool(ascending.constant))
        if ascending.constant is not None
        else b.select(ascending, table(True), table(False))
    )
    b.fail(b.eq(found, BLANK), CellError.NA)
    return b.op(Op.AS_REAL, found)


def _counted(lowering: Lowering, number: Expr, node: syntax.Node, ascending: Expr, shared: bool) -> Expr:
    b = lowering.b
    ahead, tied = b.variable(b.const(0.0)), b.variable(b.const(0.0))

    def visit(box: Expr) -> None:
        other = b.op(Op.AS_REAL, lowering.coerce.checked(box))  # NaN for what is no number
        better = b.select(ascending, b.lt(other, number), b.lt(number, other))
        for count, met in ((ahead, better), (tied, b.eq(other, number))):
            b.write(count, b.add(b.read(count), 1.0), b.both(b.active, met))

    varying_range(lowering, node, False).each(visit)
    return _place(lowering, b.read(ahead), b.read(tied), shared)


def _in_a_stretch(lowering: Lowering, number: Expr, node: syntax.Node, ascending: Expr, shared: bool) -> Expr:
    assert type(node) is syntax.Area
    b, sample = lowering.b, Sample(lowering, node)
    smaller, tied = sample.smaller_and_equal(number)
    ahead = b.select(ascending, smaller, b.sub(sample.count, b.add(smaller, tied)))
    return _place(lowering, ahead, tied, shared)


def _place(lowering: Lowering, ahead: Expr, tied: Expr, shared: bool) -> Expr:
    b = lowering.b
    b.fail(b.eq(tied, 0.0), CellError.NA)
    return b.add(ahead, b.mul(b.add(tied, 1.0), 0.5) if shared else 1.0)


def _rank(lowering: Lowering, call: syntax.Call) -> Expr:
    value, cells, order = padded(call, 3)
    number = lowering.number(value)
    ascending = lowering.b.false if order == syntax.OMITTED else lowering.logical(order)
    method = (
        _in_a_stretch if slides(lowering, cells) else _counted if lowering.frame.varies(cells) else _probed
    )
    return method(lowering, number, cells, ascending, lowering.form(call) is Form.RANK_AVERAGE)


FORMS: dict[Form, Lowerer] = dict.fromkeys((Form.RANK, Form.RANK_AVERAGE), _rank)
