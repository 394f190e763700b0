"""Supplies a program's feeds from the workbook, as it is launched over one strip of cells."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from formulacl.compiler.executor import Executor
from formulacl.compiler.formulas.feeds import Unsuitable, one_value
from formulacl.compiler.formulas.strips import StripFrame
from formulacl.compiler.ir import Flag, Program
from formulacl.engine import hosted, reductions
from formulacl.engine.texts import TextTables
from formulacl.formula.nodes import Area, Node
from formulacl.formula.reads import covered
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.pooled import Numbers
from formulacl.runtime.reference.evaluator import Evaluator
from formulacl.sheet.address import Rect
from formulacl.sheet.column import Span
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import PENDING, Boxes

T = TypeVar("T")


class Supplier:
    """What the launches of one workbook share."""

    def __init__(self, evaluator: Evaluator, functions: Mapping[str, Function]) -> None:
        self.evaluator, self.functions = evaluator, functions
        self.texts = TextTables(evaluator.context.book)
        self.compiled: dict[Hashable, Any] = {}

    def launch(
        self, frame: StripFrame, program: Program, launches: Sequence[StripLaunch], lanes: int
    ) -> tuple[Flag, list[Span]]:
        """Run a program, again if it turns out to need a table of texts."""
        while True:
            spans, scalars = frame.feeds.bind(launches)
            for flag, (slot, _, _) in frame.feeds.buffers.items():
                if isinstance(flag, Flag):  # other feeds may have added texts since
                    spans[slot] = self.texts.table(flag)
            flags = launches[0].executor.run(program, spans, scalars, lanes, interpret=launches[0].interpret)
            if not self.texts.want(flags & ~(Flag.DEFERRED | Flag.PLUGIN_FAILED)):
                return flags, spans


class StripLaunch:
    """See `feeds.Launch`. `nodes` maps a lowered node to its counterpart."""

    def __init__(
        self,
        supplier: Supplier,
        executor: Executor,
        sheet: Sheet,
        rect: Rect,
        down: bool,
        *,
        nodes: Mapping[Node, Node] | None = None,
        holes: frozenset[int] = frozenset(),
        arrays: bool = False,
        interpret: bool = False,
    ) -> None:
        self.supplier, self._nodes, self._holes, self.arrays = supplier, nodes or {}, holes, arrays
        self.executor, self.sheet, self.rect, self.down, self.interpret = (
            executor,
            sheet,
            rect,
            down,
            interpret,
        )
        self.book = self.context.book
        self._remembered: dict[Hashable, Any] = {}

    @property
    def context(self) -> Context:
        return self.supplier.evaluator.context

    def down_over(self, rect: Rect) -> StripLaunch:
        """For a program that this one needs run first, whose lanes are other rows."""
        return StripLaunch(
            self.supplier, self.executor, self.sheet, rect, True, arrays=self.arrays, interpret=self.interpret
        )

    def remember(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = build()
        return cast(T, self._remembered[key])

    def compiled(self, key: Hashable, build: Callable[[], T]) -> T:
        compiled = self.supplier.compiled
        return cast(T, compiled.get(key) or compiled.setdefault(key, build()))

    def node(self, lowered: Node) -> Node:
        return self._nodes.get(lowered, lowered)

    def _cell(self, lane: int) -> tuple[int, int]:
        top, left, _, _ = self.rect
        return (top + lane, left) if self.down else (top, left + lane)

    def covered(self, area: Area) -> tuple[Sheet, Rect]:
        area = cast(Area, self.node(area))
        return self.book.sheets[area.sheet], covered(area.corners, self.rect)

    def at(self, area: Area, lane: int = 0) -> Rect:
        return cast(Area, self.node(area)).corners.at(*self._cell(lane))

    def scratch(self) -> Span:
        return Span.of(np.empty(self.rect.size, np.int64))

    def typed_over(self) -> Boxes:
        top, _, bottom, _ = self.rect
        boxes, rows = (
            np.full(bottom - top, PENDING),
            [row - top for row in self._holes if top <= row < bottom],
        )
        boxes[rows] = self.sheet.read(self.rect)[rows, 0]
        return boxes

    def text_table(self, flag: Flag) -> Span:
        return self.supplier.texts.table(flag)

    def evaluated(self, closure: Callable[[], Any], lanes: Sequence[int]) -> list[Any]:
        return self.supplier.evaluator.batches.run(lambda: self._each_lane(closure, lanes))

    def _each_lane(self, closure: Callable[[], Any], lanes: Sequence[int]) -> list[Any]:
        context, results = self.context, []
        before = context.intersections
        for lane in lanes:
            context.move(self.sheet, *self._cell(lane))
            results.append(closure())
        if context.intersections != before:
            raise Unsuitable
        return results

    def closure(self, node: Node, array: bool = False) -> Callable[[], Any]:
        array |= self.arrays
        return self.compiled((node, array), lambda: self.supplier.evaluator.operand(node, array))

    def operand(self, node: Node, array: bool = False) -> Any:
        return self.evaluated(self.closure(self.node(node), array), [0])[0]

    def box(self, node: Node) -> int:
        return self.book.strings.box(one_value(self.operand(node)))

    def boxes(self, node: Node) -> Boxes:
        node = self.node(node)
        return self.remember(("boxes", node), lambda: hosted.part_boxes(self, node))

    def formula_boxes(self, tree: Node) -> Boxes:
        return hosted.formula_boxes(self, tree)

    def summary(self, node: Node, pool: type[Numbers], measure: str) -> int:
        return reductions.summary(self, self.node(node), pool, measure)
