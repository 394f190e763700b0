"""`formulacl.random`, `calling_cell` and `call` in a plugin's body."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from formulacl.compiler.ir import Expr, NotCompilable, Op, Type
from formulacl.compiler.python.inputs import RangeValue
from formulacl.compiler.python.lanes import Lanes
from formulacl.compiler.python.values import Box, Method, Number, Symbolic, describe, fits_box, is_truth
from formulacl.compiler.symbolic import SymbolicContext
from formulacl.errors import PluginError
from formulacl.functions.core import intrinsics
from formulacl.functions.core.declaration import REQUIRED, STRICT, Function, Parameter, Takes
from formulacl.plugin.registry import callable_builtin
from formulacl.sheet.address import COLUMNS, ROWS
from formulacl.sheet.values import ERROR, LARGEST, CellError

_NUMERIC = (Takes.NUMBER, Takes.STRICT_NUMBER, Takes.INTEGER, Takes.STRICT_INTEGER)


class _Cell(Symbolic):
    description = "calling cell"

    def __init__(self, lanes: Lanes, context: SymbolicContext) -> None:
        self._lanes, self._context = lanes, context

    def attribute(self, name: str) -> Any:
        if name not in ("row", "column"):
            return super().attribute(name)
        number = self._lanes.builder.add(getattr(self._context, name)(), 1.0)
        return Number(number, int, 1, ROWS if name == "row" else COLUMNS)


def answers(
    lanes: Lanes,
    caller: Function,
    context: SymbolicContext,
    inline: Callable[[Function, Sequence[Any]], Expr],
) -> dict[str, Method]:
    def call(name: Any, /, *arguments: Any) -> Any:
        if not isinstance(name, str):
            raise NotCompilable("`call` with a name that varies")
        try:
            function = callable_builtin(name, len(arguments), caller)
        except PluginError as error:
            raise NotCompilable(str(error)) from None
        nodes = [_argument(lanes, value, function.parameter_at(at)) for at, value in enumerate(arguments)]
        return _result(lanes, inline(function, [context] * function.takes_context + nodes))

    return {
        intrinsics.RANDOM: Method(lambda: Number(context.random(), float, 0, 1)),
        intrinsics.CALLING_CELL: Method(lambda: _Cell(lanes, context)),
        intrinsics.CALL: Method(call),
    }


def _argument(lanes: Lanes, value: Any, parameter: Parameter) -> Any:
    """Lanes that would need coercing are left to the host."""
    builder, takes, value = lanes.builder, parameter.takes, lanes.narrowed(value)
    if value is None and parameter.default is not REQUIRED:
        return None
    if takes in (Takes.RANGE, Takes.MATRIX) and isinstance(value, RangeValue):
        return value.cells
    if takes is Takes.TEXT and isinstance(value, str):
        return value
    is_scalar = takes in (*_NUMERIC, Takes.LOGICAL, Takes.VALUE, Takes.STRICT_VALUE)
    if not (is_scalar and fits_box(value)) or value is None or isinstance(value, CellError):
        raise NotCompilable(f"a {describe(value)} for the built-in's parameter `{parameter.name}`")
    if is_truth(value) and takes in (*STRICT, Takes.VALUE):
        lanes.defer(builder.true)
    if isinstance(value, Box):
        lanes.defer(builder.negate(lanes.has_type(value, float)))
    number = lanes.number(value)
    lanes.defer(builder.negate(lanes.is_finite(number)))
    if takes is Takes.LOGICAL:
        return builder.ne(number.node, 0.0)
    if takes not in _NUMERIC:
        return builder.op(Op.AS_WORD, number.node)
    is_whole = takes in (Takes.INTEGER, Takes.STRICT_INTEGER) and number.kind is not int
    return builder.op(Op.TRUNC, number.node) if is_whole else number.node


def _result(lanes: Lanes, result: Expr) -> Any:
    builder = lanes.builder
    if result.type is Type.REAL:
        result = builder.storable(result)
    elif result.type is Type.WORD:
        builder.fail(builder.le(ERROR, result), result)
    lanes.note_losses()
    return lanes.adopt(result, float, LARGEST)
