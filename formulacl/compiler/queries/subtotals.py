"""The form of SUBTOTAL, which is a plain aggregate for as long as it has nothing to leave out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from formulacl.compiler.formulas.feeds import Launch, Unsuitable
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.ir import Expr, NotCompilable
from formulacl.formula.nodes import Area, Call
from formulacl.functions.core.subtotalling import AGGREGATES
from formulacl.functions.core.traits import Form
from formulacl.functions.criteria.subtotals import Skips, skipped_parts
from formulacl.sheet.values import CellError

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering


def _subtotal(lowering: Lowering, call: Call) -> Expr:
    b, areas = lowering.b, [node for node in call.arguments[1:] if type(node) is Area]
    if len(areas) < len(call.arguments) - 1:
        raise NotCompilable("its references are calculated")
    asked = lowering.number(call.arguments[0])
    skips = Skips(hidden=asked.constant is None or asked.constant > 100)

    def check(launch: Launch) -> int:
        for area in areas:
            rows, nested = skipped_parts(*launch.covered(area), skips)
            if len(rows) or nested:
                raise Unsuitable
        return 0

    lowering.frame.feeds.word(call, check)
    result, known = b.const(0.0), b.false
    for number, name in enumerate(AGGREGATES, 1):
        chosen = b.either(
            *(b.both(b.le(first, asked), b.lt(asked, first + 1)) for first in (number, number + 100))
        )
        if chosen is not b.false:
            with b.branch(chosen):
                value = lowering.inlined(Call(name, tuple(areas)))
            result, known = lowering.coerce.either(chosen, value, result), b.either(known, chosen)
    b.fail(b.negate(known), CellError.VALUE)
    return result


FORMS: dict[Form, Lowerer] = {Form.SUBTOTAL: _subtotal}
