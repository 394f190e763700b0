"""Gives a call to the family that answers it."""

from formulacl.compiler.formulas import forms
from formulacl.compiler.formulas.expressions import Lowering
from formulacl.compiler.ir import Expr
from formulacl.compiler.queries import criteria, lookups, moments, ranks, samples, subtotals
from formulacl.compiler.queries.questions import PICKING
from formulacl.compiler.queries.selected import selected
from formulacl.formula.nodes import Call
from formulacl.functions.core.traits import Form

FORMS: dict[Form | None, forms.Lowerer] = {
    form: lower
    for family in (forms, lookups, criteria, ranks, subtotals, samples, moments)
    for form, lower in family.FORMS.items()
}


def lower_query(lowering: Lowering, call: Call) -> Expr:
    form = lowering.frame.functions[call.name].form
    if form in (Form.AGGREGATE, Form.ORDER_STATISTIC) and (found := samples.of_an_array(lowering, call)):
        return found
    if form not in PICKING and (found := selected(lowering, call)):
        return found
    return FORMS[form](lowering, call) if form in FORMS else lowering.inlined(call)
