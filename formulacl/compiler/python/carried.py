"""Values that pass from one round of a loop to the next, or out of it, in the IR's variables."""

from __future__ import annotations

from typing import Any

from formulacl.compiler.ir import NotCompilable, Op, Type, Variable
from formulacl.compiler.python.lanes import DEAD, Lanes
from formulacl.compiler.python.values import (
    Box,
    Conflict,
    MaybeBound,
    Number,
    Symbolic,
    Truth,
    fits_box,
    is_known,
    is_number,
    is_truth,
    rebuilt,
)


class Carried(Symbolic):
    """The first value written decides what it can hold. Each write is for the running lanes only."""

    def __init__(self, lanes: Lanes, initial: Any) -> None:
        self._lanes = lanes
        self._read_already = False
        self._conflict: Conflict | None = None
        value, bound = lanes.binding(initial)
        self._bound = None if bound is lanes.builder.true else lanes.builder.variable(bound)
        self._layout = self._allocate(value, in_all_lanes=True)

    def _allocate(self, value: Any, in_all_lanes: bool) -> Any:
        """The value, with a variable in place of each scalar."""
        lanes = self._lanes
        if isinstance(value, tuple):
            return rebuilt(value, [self._allocate(member, in_all_lanes) for member in value])
        if not fits_box(value):
            return value
        if is_number(value):
            node = lanes.number(value).node
        else:
            node = lanes.mask(value) if is_truth(value) else lanes.box(value).node
        variable = Variable(node.type)
        lanes.builder.write(variable, node, None if in_all_lanes else lanes.builder.active)
        return variable

    def read(self) -> Any:
        if self._conflict:
            return self._conflict
        self._read_already = True
        value = self._read(self._layout)
        return MaybeBound(value, self._lanes.builder.read(self._bound)) if self._bound else value

    def _read(self, layout: Any) -> Any:
        if isinstance(layout, tuple):
            return rebuilt(layout, [self._read(member) for member in layout])
        if not isinstance(layout, Variable):
            return layout
        node = self._lanes.builder.read(layout)
        if node.type is Type.WORD:
            return Box(node, kind=None)
        return Number(node, None) if node.type is Type.REAL else Truth(node)

    def write(self, value: Any) -> None:
        builder = self._lanes.builder
        value, bound = self._lanes.binding(value)
        if self._bound:
            builder.write(self._bound, bound, builder.active)
        if self._layout is DEAD:
            self._layout = self._allocate(value, in_all_lanes=False)
        elif value is not DEAD and not self._write(self._layout, value):
            self._conflict = Conflict(self._read(self._layout), value)
            if self._read_already:
                raise NotCompilable(f"{self._conflict.reason} from one round of a loop to the next")

    def _write(self, layout: Any, value: Any) -> bool:
        lanes = self._lanes
        if isinstance(layout, tuple):
            alike = type(layout) is type(value) and len(layout) == len(value)
            return alike and all(map(self._write, layout, value))
        if not isinstance(layout, Variable):
            return layout is value or (isinstance(layout, str) and is_known(value) and layout == value)
        value = lanes.narrowed(value)
        if layout.type is Type.WORD and fits_box(value):
            node = lanes.box(value).node
        elif layout.type is Type.MASK and is_truth(value):
            node = lanes.mask(value)
        elif layout.type is Type.REAL and is_number(value):
            node = lanes.number(value).node
        elif layout.type is Type.REAL and isinstance(value, Box):
            lanes.defer(lanes.builder.negate(lanes.has_type(value, float)))
            node = lanes.builder.op(Op.AS_REAL, value.node)
        else:
            return False
        lanes.builder.write(layout, node, lanes.builder.active)
        return True


def current(value: Any) -> Any:
    return value.read() if isinstance(value, Carried) else value
