"""The terms of a long array expression as a program of their own, one to a lane, ready to be reduced."""

from __future__ import annotations

from collections.abc import Mapping

from formulacl.compiler.formulas.expressions import Lowering
from formulacl.compiler.formulas.forms import Lowerer
from formulacl.compiler.formulas.frame import Member
from formulacl.compiler.formulas.rewriting import as_filled
from formulacl.compiler.formulas.strips import StripFrame
from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.formula import nodes as syntax
from formulacl.functions.core.declaration import Function, form_of
from formulacl.functions.core.traits import Form
from formulacl.sheet.address import Rect


class TermsFrame(StripFrame):
    """Lane 0 stands in row 0. The factors of a SUMPRODUCT are multiplied, with anything but a number as 0."""

    def __init__(
        self,
        lower_call: Lowerer,
        functions: Mapping[str, Function],
        date1904: bool,
        node: syntax.Node,
        origin: Rect,
        arrays: bool,
    ) -> None:
        super().__init__(lower_call, functions, date1904, down=True, pinned=True)
        self.product = form_of(node, functions) is Form.SUMPRODUCT
        operands = node.children if self.product else (node,)
        filled = [as_filled(operand, functions, origin, Rect.cell(0, 0), arrays) for operand in operands]
        self.length = filled[0][1]
        if any(length != self.length for _, length in filled):
            raise NotCompilable("its arrays differ in length")
        if not self.product and _is_bare_range(node):
            raise NotCompilable("its blanks would be stored as 0")
        self.tree = syntax.Operation(",", tuple(tree for tree, _ in filled))
        self.add(Member(-1, Rect(0, 0, self.length, 1), self.tree), set())

    def _formula(self, lowering: Lowering, tree: syntax.Node) -> Expr:
        if not self.product:
            return lowering.value(tree.children[0])
        b, term = self.b, self.b.const(1.0)
        for factor in tree.children:
            box = self.coerce.box(self.coerce.checked(lowering.value(factor)))
            term = b.mul(term, b.select(self.coerce.is_number(box), b.op(Op.AS_REAL, box), 0.0))
        return term

    def _store(self, box: Expr) -> int:
        slot = self.feeds.buffer("terms", lambda launch: launch.scratch())
        self.b.store(slot, self.offset, box)
        return slot


def _is_bare_range(node: syntax.Node) -> bool:
    if type(node) is syntax.Operation and len(node.operands) == 1 and node.operator in ("()", "+"):
        return _is_bare_range(node.operands[0])
    return type(node) is syntax.Area
