"""Sites: they supply a program's feeds from the workbook, for one strip of cells."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from formulacl import limits
from formulacl.compiler.executor import Executor, Summary
from formulacl.compiler.ir import Flag, NotCompilable, Program
from formulacl.compiler.lowering.feeds import Unsuitable
from formulacl.compiler.lowering.pools import WHOLE_RUN
from formulacl.compiler.lowering.strips import StripFrame
from formulacl.compiler.lowering.terms import TermsFrame
from formulacl.engine.texts import TextTables
from formulacl.formula.nodes import Area, Call, Literal, Named, Node, Operation, walk
from formulacl.functions.core.coercion import to_text
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.pooled import Countable, Numbers
from formulacl.functions.core.ranges import BoxArray, Range, Reference, Union
from formulacl.host.distinct import distinct
from formulacl.host.evaluator import Evaluator
from formulacl.host.scans import Scan
from formulacl.plan.reads import covered
from formulacl.plan.steps import extent
from formulacl.sheet.address import Rect
from formulacl.sheet.column import Span
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK, ERROR, PENDING, TEXT, Boxes, CellError, error_box, number_box

T = TypeVar("T")

# Equal values do not make these equal: they look at where a cell is.
_POSITIONAL = frozenset(
    "ROW COLUMN CELL SHEET ISFORMULA FORMULATEXT SUBTOTAL AGGREGATE ANCHORARRAY".split()  # noqa: SIM905
)
_OVERRUNNING = frozenset({"SUMIF", "AVERAGEIF", "LOOKUP"})  # may read on from their third argument


class Supplier:
    """What the sites of one workbook share."""

    def __init__(self, evaluator: Evaluator, functions: Mapping[str, Function]) -> None:
        self.evaluator, self.functions = evaluator, functions
        self.texts = TextTables(evaluator.context.book)
        self.compiled: dict[Hashable, Any] = {}

    def launch(
        self, frame: StripFrame, program: Program, sites: Sequence[StripSite], lanes: int
    ) -> tuple[Flag, list[Span]]:
        """Run a program, again if it turns out to need a table of texts."""
        while True:
            spans, scalars = frame.feeds.bind(sites)
            for flag, (slot, _, _) in frame.feeds.buffers.items():
                if isinstance(flag, Flag):  # other feeds may have added texts since
                    spans[slot] = self.texts.table(flag)
            flags = sites[0].executor.run(program, spans, scalars, lanes, once=sites[0].once)
            if not self.texts.want(flags & ~(Flag.DEFERRED | Flag.PLUGIN_FAILED)):
                return flags, spans


class StripSite:
    """See `feeds.Site`. `nodes` maps the `id` of a lowered node to its counterpart."""

    def __init__(
        self,
        supplier: Supplier,
        executor: Executor,
        sheet: Sheet,
        rect: Rect,
        down: bool,
        *,
        nodes: Mapping[int, Node] | None = None,
        holes: frozenset[int] = frozenset(),
        arrays: bool = False,
        once: bool = False,
    ) -> None:
        self._supplier, self._nodes, self._holes, self._arrays = supplier, nodes or {}, holes, arrays
        self.executor, self.sheet, self.rect, self.down, self.once = executor, sheet, rect, down, once
        self.book = self.context.book
        self._remembered: dict[Hashable, Any] = {}

    @property
    def context(self) -> Context:
        return self._supplier.evaluator.context

    def remember(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = build()
        return cast(T, self._remembered[key])

    def _compiled(self, key: Hashable, build: Callable[[], T]) -> T:
        compiled = self._supplier.compiled
        return cast(T, compiled.get(key) or compiled.setdefault(key, build()))

    def node(self, lowered: Node) -> Node:
        return self._nodes.get(id(lowered), lowered)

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
        return self._supplier.texts.table(flag)

    def _evaluated(self, closure: Callable[[], Any], lanes: Sequence[int]) -> list[Any]:
        return self._supplier.evaluator.batches.run(lambda: self._each_lane(closure, lanes))

    def _each_lane(self, closure: Callable[[], Any], lanes: Sequence[int]) -> list[Any]:
        context, results = self.context, []
        before = context.intersections
        for lane in lanes:
            context.move(self.sheet, *self._cell(lane))
            results.append(closure())
        if context.intersections != before:
            raise Unsuitable
        return results

    def _closure(self, node: Node, array: bool = False) -> Callable[[], Any]:
        array |= self._arrays
        return self._compiled((node, array), lambda: self._supplier.evaluator.operand(node, array))

    def operand(self, node: Node, array: bool = False) -> Any:
        return self._evaluated(self._closure(self.node(node), array), [0])[0]

    def box(self, node: Node) -> int:
        return self.book.strings.box(_one_value(self.operand(node)))

    def boxes(self, node: Node) -> Boxes:
        node = self.node(node)
        return self.remember(("boxes", node), lambda: self._boxes(node))

    def _boxes(self, node: Node) -> Boxes:
        if type(node) is Area and node.corners.is_cell:
            sheet, rect = self.book.sheets[node.sheet], covered(node.corners, self.rect)
            return np.broadcast_to(sheet.read(rect).ravel(), self.rect.size)
        if type(node) is Operation and node.operator == "&":
            return self._joined(node)
        closure = self._closure(node)
        return self._per_distinct(node, lambda: _one_value(closure()))

    def formula_boxes(self, tree: Node) -> Boxes:
        """The results of a whole formula that the host calculates."""
        if type(tree) is Operation and tree.operator == "&":
            return self._joined(tree)
        return self._per_distinct(tree, self._compiled(tree, lambda: self._supplier.evaluator.cell(tree)))

    def _per_distinct(self, node: Node, closure: Callable[[], Any]) -> Boxes:
        inputs, lanes = self._inputs(node), self.rect.size
        box = self.book.strings.box  # as each comes, so that the pool's limit holds

        def boxes(wanted: Sequence[int]) -> Boxes:
            return np.array(self._evaluated(lambda: box(closure()), wanted), np.int64)

        if inputs is None:
            return boxes(range(lanes))
        chosen, numbers = distinct([self._boxes(area) for area in inputs], lanes)
        return boxes(chosen.tolist())[numbers]

    def _inputs(self, node: Node) -> set[Area] | None:
        """The cells whose values are all that tells the lanes apart, if that is so."""
        inputs, axis = set(), 4 if self.down else 5
        for each in walk(node):
            if type(each) is Area and not all(each.corners[axis::2]):
                if not each.corners.is_cell:
                    return None
                inputs.add(each)
            elif type(each) is Named or (type(each) is Call and self._is_positional(each)):
                return None
        return inputs

    def _is_positional(self, call: Call) -> bool:
        overruns = call.name in _OVERRUNNING and any(
            self._inputs(node) != set() for node in call.arguments[2:]
        )
        return overruns or call.name in _POSITIONAL

    def _joined(self, node: Node) -> Boxes:
        """A chain of `&`: each operand once for each of its inputs, then once for each combination."""
        operands: list[Node] = []
        while type(node) is Operation and node.operator == "&":
            node, right = node.operands
            operands.append(right)
        operands = [node, *reversed(operands)]
        strings = self.book.strings
        columns = [None if type(each) is Literal else self._boxes(each) for each in operands]
        chosen, numbers = distinct([column for column in columns if column is not None], self.rect.size)
        errors, pieces = np.zeros(len(chosen), np.int64), []
        for operand, column in zip(operands, columns, strict=True):
            if column is None:
                boxes = np.full(len(chosen), strings.box(cast(Literal, operand).value))
            else:
                boxes = column[chosen]
            errors = np.where((errors == 0) & (boxes >= ERROR), boxes, errors)
            firsts, places = distinct([boxes], len(boxes))
            texts = ["" if box >= ERROR else to_text(strings.unbox(box)) for box in boxes[firsts].tolist()]
            pieces.append(np.array(texts, object)[places].tolist())
        if sum(max(map(len, piece)) for piece in pieces) > limits.TEXT_LENGTH:
            raise Unsuitable
        joined = np.fromiter(map(strings.intern, map("".join, zip(*pieces, strict=True))), np.int64) + TEXT
        return np.where(errors == 0, joined, errors)[numbers]

    def scan(self, area: Area, pool: type[Numbers], measure: str) -> Boxes:
        return self.remember((area, pool.__name__), functools.partial(self._scan, area, pool)).measure(
            measure
        )

    def _scan(self, area: Area, pool: type[Numbers]) -> Scan:
        sheet, rect = self.covered(area)
        lanes, origin = self.rect.size, extent(rect, self.down)[0]
        ends = zip(extent(self.at(area), self.down), extent(self.at(area, lanes - 1), self.down), strict=True)
        bounds = []
        for first, last in ends:
            if last - first not in (0, lanes - 1):  # its moving end passes its fixed one
                raise Unsuitable
            lines = np.arange(first, last + 1) if last > first else np.full(lanes, first)
            bounds.append((lines - origin) * (rect.width if self.down else 1))
        return Scan(sheet.read(rect).ravel(), bounds[0], bounds[1], pool)

    def summary(self, node: Node, pool: type[Numbers], measure: str) -> int:
        node = self.node(node)
        span, endless = self.remember(("cells", node), lambda: self._cells(node))
        if endless is not None and not _adds_nothing(endless, pool, measure):
            raise Unsuitable
        if pool in (Numbers, Countable) and measure not in WHOLE_RUN:
            found = self.remember(("summary", node), lambda: self.executor.summarise(span))
            if found.error and type(node) is Call and node.name == "SUMPRODUCT":
                raise Unsuitable  # which error comes first depends on the argument that holds it
        else:
            try:
                numbers = pool([BoxArray(span.current()[:, None], self.book.strings)] if span.length else [])
            except CellError as error:
                return error_box(error)
            if measure in WHOLE_RUN:
                return number_box(getattr(numbers, measure)())
            found = Summary(numbers.total(), len(numbers), numbers.least(), numbers.greatest(), 0)
        return (
            found.error
            if measure == "error"
            else number_box(getattr(found, measure.replace("count", "numbers")))
        )

    def _cells(self, node: Node) -> tuple[Span, int | None]:
        """The boxes of a range or an array in row order, and the box that fills the rest of it, if any."""
        if type(node) is Area:
            sheet, rect = self.book.sheets[node.sheet], covered(node.corners, self.rect)
            if rect.width == 1 and (used := sheet.used_part(rect)).size:
                return sheet.span(used), None
            return Span.of(Reference(self.book, sheet, rect).dense_boxes().ravel()), None
        origin = Rect.cell(self.rect.top, self.rect.left)
        frame, program = self._compiled((node, origin, self._arrays), lambda: self._terms(node, origin))
        lanes = 1
        for area in walk(frame.tree):
            if type(area) is Area and not area.corners.top_fixed:
                rect = covered(area.corners, Rect(0, 0, frame.length, 1))
                lanes = max(lanes, self.book.sheets[area.sheet].used_part(rect).height + 1)
        rect = Rect(0, 0, min(lanes, frame.length), 1)
        site = StripSite(
            self._supplier, self.executor, self.sheet, rect, True, arrays=self._arrays, once=self.once
        )
        flags, spans = self._supplier.launch(frame, program, [site], rect.height)
        if flags & Flag.DEFERRED:
            raise Unsuitable
        terms = spans[frame.outputs[0]]
        if frame.product and lanes < frame.length and terms.current().view(np.float64)[-1] != 0:
            raise Unsuitable
        return terms, int(terms.current()[-1]) if lanes < frame.length and not frame.product else None

    def _terms(self, node: Node, origin: Rect) -> tuple[TermsFrame, Program]:
        try:
            frame = TermsFrame(self._supplier.functions, self.context.date1904, node, origin, self._arrays)
        except NotCompilable:
            raise Unsuitable from None
        return frame, frame.finish()


def _one_value(operand: Any) -> Any:
    if isinstance(operand, Range):
        if type(operand) is Union or operand.shape != (1, 1):
            raise Unsuitable
        return operand[0, 0]
    if callable(operand):
        raise Unsuitable
    return operand


def _adds_nothing(box: int, pool: type[Numbers], measure: str) -> bool:
    """Whether more copies of a box that is there already leave the measure as it is."""
    counts = box < BLANK or pool.select(np.array([box]))[1][0]
    return not counts or measure in ("error", "least", "greatest") or (measure == "total" and box == 0)
