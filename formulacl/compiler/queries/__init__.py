"""Lookups, criteria, ranks and percentiles in kernels, as probes of tables that the host builds once.

Where a range is too short to be worth a table, or its values differ between lanes, a loop goes through it.
"""

from formulacl.compiler.formulas import forms
from formulacl.compiler.formulas.expressions import Lowering
from formulacl.compiler.formulas.rewriting import ON_REFERENCES
from formulacl.compiler.ir import Expr
from formulacl.formula import nodes as syntax
from formulacl.formula.nodes import Area, Call, Literal, Operation, walk
from formulacl.functions.core.traits import Form

_PLAIN = frozenset({None, Form.FOLD, Form.OR, *forms.FORMS})


def lower_call(lowering: Lowering, call: Call) -> Expr:
    """What a frame is given to lower its calls with. Calls on single cells import none of this package."""
    functions = lowering.frame.functions

    def is_plain(node: syntax.Node) -> bool:
        if type(node) is Call:
            function = functions.get(node.name)
            return bool(function and function.form in _PLAIN and not function.gives_reference)
        if type(node) is Operation:
            return node.operator not in ON_REFERENCES
        return type(node) is Literal or (type(node) is Area and node.corners.is_cell)

    if all(map(is_plain, walk(call))):
        form = functions[call.name].form
        return forms.FORMS[form](lowering, call) if form in forms.FORMS else lowering.inlined(call)
    from formulacl.compiler.queries.dispatch import lower_query

    return lower_query(lowering, call)
