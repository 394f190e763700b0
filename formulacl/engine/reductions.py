"""Measures of a long range, or of a long array expression, that is the same in every lane."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from formulacl.compiler.executor import Summary
from formulacl.compiler.formulas.feeds import Unsuitable
from formulacl.compiler.formulas.pools import WHOLE_RUN
from formulacl.compiler.formulas.terms import TermsFrame
from formulacl.compiler.ir import Flag, NotCompilable, Program
from formulacl.compiler.queries import lower_call
from formulacl.formula.nodes import Area, Call, Node, walk
from formulacl.formula.reads import covered
from formulacl.functions.core.pooled import Countable, Numbers
from formulacl.functions.core.ranges import BoxArray, Reference
from formulacl.sheet.address import Rect
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, CellError, error_box, number_box

if TYPE_CHECKING:
    from formulacl.engine.supply import StripLaunch


def summary(launch: StripLaunch, node: Node, pool: type[Numbers], measure: str) -> int:
    span, endless = launch.remember(("cells", node), lambda: _cells(launch, node))
    if endless is not None and not _adds_nothing(endless, pool, measure):
        raise Unsuitable
    if pool in (Numbers, Countable) and measure not in WHOLE_RUN:
        found = launch.remember(("summary", node), lambda: launch.executor.summarise(span))
        if found.error and type(node) is Call and node.name == "SUMPRODUCT":
            raise Unsuitable  # which error comes first depends on the argument that holds it
    else:
        try:
            cells = [BoxArray(span.current()[:, None], launch.book.strings)] if span.length else []
            numbers = pool(cells, all_cells=True)
        except CellError as error:
            return error_box(error)
        if measure in WHOLE_RUN:
            return number_box(getattr(numbers, measure)())
        found = Summary(numbers.total(), len(numbers), numbers.least(), numbers.greatest(), 0, numbers.last())
    return (
        found.error if measure == "error" else number_box(getattr(found, measure.replace("count", "numbers")))
    )


def _cells(launch: StripLaunch, node: Node) -> tuple[Span, int | None]:
    """The boxes of a range or an array in row order, and the box that fills the rest of it, if any."""
    if type(node) is Area:
        sheet, rect = launch.book.sheets[node.sheet], covered(node.corners, launch.rect)
        if rect.width == 1 and (used := sheet.used_part(rect)).size:
            return sheet.span(used), None
        return Span.of(Reference(launch.book, sheet, rect).dense_boxes().ravel()), None
    origin = Rect.cell(launch.rect.top, launch.rect.left)
    frame, program = launch.compiled((node, origin, launch.arrays), lambda: _terms(launch, node, origin))
    lanes = 1
    for area in walk(frame.tree):
        if type(area) is Area and not area.corners.top_fixed:
            rect = covered(area.corners, Rect(0, 0, frame.length, 1))
            lanes = max(lanes, launch.book.sheets[area.sheet].used_part(rect).height + 1)
    rect = Rect(0, 0, min(lanes, frame.length), 1)
    flags, spans = launch.supplier.launch(frame, program, [launch.down_over(rect)], rect.height)
    if flags & Flag.DEFERRED:
        raise Unsuitable
    terms = spans[frame.outputs[0]]
    if frame.product and lanes < frame.length and terms.current().view(np.float64)[-1] != 0:
        raise Unsuitable
    return terms, int(terms.current()[-1]) if lanes < frame.length and not frame.product else None


def _terms(launch: StripLaunch, node: Node, origin: Rect) -> tuple[TermsFrame, Program]:
    try:
        frame = TermsFrame(
            lower_call, launch.supplier.functions, launch.context.date1904, node, origin, launch.arrays
        )
    except NotCompilable:
        raise Unsuitable from None
    return frame, frame.finish()


def _adds_nothing(box: int, pool: type[Numbers], measure: str) -> bool:
    """Whether more copies of a box that is there already leave the measure as it is."""
    counts = box < BLANK or pool.select(np.array([box]))[1][0]
    return (
        not counts or measure in ("error", "least", "greatest", "last") or (measure == "total" and box == 0)
    )
