"""Columns that the host calculates for a strip, once for each distinct input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from formulacl import limits
from formulacl.compiler.formulas.feeds import Unsuitable, one_value
from formulacl.formula.nodes import Area, Call, Literal, Named, Node, Operation, walk
from formulacl.formula.reads import covered
from formulacl.functions.core.coercion import to_text
from formulacl.sheet.distinct import distinct_rows
from formulacl.sheet.values import ERROR, TEXT, Boxes

if TYPE_CHECKING:
    from formulacl.engine.supply import StripLaunch


def part_boxes(launch: StripLaunch, node: Node) -> Boxes:
    if type(node) is Area and node.corners.is_cell:
        sheet, rect = launch.book.sheets[node.sheet], covered(node.corners, launch.rect)
        return np.broadcast_to(sheet.read(rect).ravel(), launch.rect.size)
    if type(node) is Operation and node.operator == "&":
        return _joined(launch, node)
    closure = launch.closure(Operation("+", (node,)))  # the sign asks for a value, and no reference
    return _per_distinct(launch, node, lambda: one_value(closure()))


def formula_boxes(launch: StripLaunch, tree: Node) -> Boxes:
    """The results of a whole formula that the host calculates."""
    if type(tree) is Operation and tree.operator == "&":
        return _joined(launch, tree)
    return _per_distinct(launch, tree, launch.compiled(tree, lambda: launch.supplier.evaluator.cell(tree)))


def _per_distinct(launch: StripLaunch, node: Node, closure: Callable[[], Any]) -> Boxes:
    inputs, lanes = _inputs(launch, node), launch.rect.size
    box = launch.book.strings.box  # as each comes, so that the pool's limit holds

    def boxes(wanted: Sequence[int]) -> Boxes:
        return np.array(launch.evaluated(lambda: box(closure()), wanted), np.int64)

    if inputs is None:
        return boxes(range(lanes))
    chosen, numbers = distinct_rows([part_boxes(launch, area) for area in inputs], lanes)
    return boxes(chosen.tolist())[numbers]


def _inputs(launch: StripLaunch, node: Node) -> set[Area] | None:
    """The cells whose values are all that tells the lanes apart, if that is so."""
    inputs = set()
    for each in walk(node):
        if type(each) is Area and not each.corners.along(launch.down).is_fixed:
            if not each.corners.is_cell:
                return None
            inputs.add(each)
        elif type(each) is Named or (type(each) is Call and _is_positional(launch, each)):
            return None
    return inputs


def _is_positional(launch: StripLaunch, call: Call) -> bool:
    """Equal values then need not give equal results."""
    function = launch.supplier.functions[call.name]
    stretched = call.arguments[function.stretched[0] :] if function.stretched else ()
    looks = function.positional or function.uses_own_cell(len(call.arguments))
    return looks or any(_inputs(launch, node) != set() for node in stretched)


def _joined(launch: StripLaunch, node: Node) -> Boxes:
    """A chain of `&`: each operand once for each of its inputs, then once for each combination."""
    operands: list[Node] = []
    while type(node) is Operation and node.operator == "&":
        node, right = node.operands
        operands.append(right)
    operands = [node, *reversed(operands)]
    strings, settings = launch.book.strings, launch.book.settings
    columns = [None if type(each) is Literal else part_boxes(launch, each) for each in operands]
    chosen, numbers = distinct_rows([column for column in columns if column is not None], launch.rect.size)
    errors, pieces = np.zeros(len(chosen), np.int64), []
    for operand, column in zip(operands, columns, strict=True):
        if column is None:
            boxes = np.full(len(chosen), strings.box(cast(Literal, operand).value))
        else:
            boxes = column[chosen]
        errors = np.where((errors == 0) & (boxes >= ERROR), boxes, errors)
        firsts, places = distinct_rows([boxes], len(boxes))
        texts = [
            "" if box >= ERROR else to_text(strings.unbox(box), settings) for box in boxes[firsts].tolist()
        ]
        pieces.append(np.array(texts, object)[places].tolist())
    if sum(max(map(len, piece)) for piece in pieces) > limits.TEXT_LENGTH:
        raise Unsuitable
    joined = np.fromiter(map(strings.intern, map("".join, zip(*pieces, strict=True))), np.int64) + TEXT
    return np.where(errors == 0, joined, errors)[numbers]
