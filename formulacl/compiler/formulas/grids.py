"""Ranges inside a program."""

from __future__ import annotations

from collections.abc import Callable

from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.symbolic import SymbolicRange


class Grid(SymbolicRange):
    """Any range for which `read(row, column)` builds the box of a cell."""

    def __init__(
        self,
        b: Builder,
        height: Expr,
        width: Expr,
        read: Callable[[Expr, Expr], Expr],
        flat: Callable[[], tuple[int, Expr, Expr]] | None = None,
        read_inside: Callable[[Expr, Expr], Expr] | None = None,
    ) -> None:
        """`read_inside` may be quicker than `read`: it only gets positions that lie in the range."""
        self._b, self.height, self.width = b, height, width
        self._read, self._flat, self._read_inside = read, flat, read_inside or read

    def at(self, row: Expr, column: Expr) -> Expr:
        return self._read(row, column)

    def each(self, visit: Callable[[Expr], None]) -> None:
        b = self._b
        zero, size = b.const(0.0), b.mul(self.height, self.width)

        def body(index: Expr) -> None:
            if self.width.constant == 1 or self.height.constant == 1:
                row, column = (index, zero) if self.width.constant == 1 else (zero, index)
            else:
                row = b.op(Op.FLOOR, b.op(Op.DIV, index, self.width))
                column = b.sub(index, b.mul(row, self.width))
            visit(self._read_inside(row, column))

        b.repeat(lambda index: b.lt(index, size), body)

    def flat(self) -> tuple[int, Expr, Expr]:
        if self._flat is None:
            raise NotCompilable("a hand-written body needs a range that lies in memory row by row")
        return self._flat()
