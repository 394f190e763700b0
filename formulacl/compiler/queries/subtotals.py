"""The form of SUBTOTAL, which is a plain aggregate for as long as it has nothing to leave out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from formulacl.compiler.ir import Node, NotCompilable
from formulacl.compiler.lowering.feeds import Site, Unsuitable
from formulacl.compiler.lowering.forms import Form
from formulacl.compiler.queries.arguments import written_number
from formulacl.formula.nodes import Area, Call
from formulacl.functions.criteria.subtotals import Skips, skipped_parts

if TYPE_CHECKING:
    from formulacl.compiler.lowering.expressions import Lowering

_NAMES = ("AVERAGE", "COUNT", "COUNTA", "MAX", "MIN", "PRODUCT", "STDEV", "STDEVP", "SUM", "VAR", "VARP")


def _subtotal(lowering: Lowering, call: Call) -> Node:
    number = int(written_number(call.arguments[0], 0))
    areas = [node for node in call.arguments[1:] if type(node) is Area]
    if not 0 < number - 100 * (number > 100) <= len(_NAMES) or len(areas) < len(call.arguments) - 1:
        raise NotCompilable("its arguments are not a function's number and references")

    def check(site: Site) -> int:
        for area in areas:
            rows, nested = skipped_parts(*site.covered(area), Skips(hidden=number > 100))
            if len(rows) or nested:
                raise Unsuitable
        return 0

    lowering.frame.feeds.word(call, check)
    return lowering.inlined(Call(_NAMES[number % 100 - 1], tuple(areas)))


FORMS: dict[str, Form] = {"SUBTOTAL": _subtotal}
