"""Between the nodes that a formula's lowering holds, and the values that a body sees."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from formulacl.compiler.ir import Expr, Flag, NotCompilable, Op
from formulacl.compiler.ir.builder import Builder
from formulacl.compiler.python import calls, intrinsics
from formulacl.compiler.python.activations import usable
from formulacl.compiler.python.inputs import Answering, ContextValue, NumbersValue, RangeValue
from formulacl.compiler.python.lanes import DEAD, Lanes
from formulacl.compiler.python.source import definition_of
from formulacl.compiler.python.values import Box, describe, fits_box, is_number, is_truth
from formulacl.compiler.symbolic import StandIn, SymbolicContext, SymbolicNumbers, SymbolicRange
from formulacl.functions.core.declaration import REQUIRED, Function, Parameter, Takes
from formulacl.functions.core.readings import Readings
from formulacl.functions.core.twins import compiled_twin
from formulacl.sheet.values import LARGEST, CellError, error_box

_INTEGERS = (Takes.INTEGER, Takes.STRICT_INTEGER)
_BUILTIN = Function(compiled_twin)  # stands for any built-in, whose faults a helper has


def inline(builder: Builder, function: Function, arguments: Sequence[Any], native: bool = True) -> Expr:
    """The result of a worksheet function: a REAL, which need not be finite, a MASK, or a storable box.

    The arguments are coerced already, as compiler/symbolic.py says, with the context first if it is taken.
    None takes the default. `native` says whether the program can hold hand-written OpenCL.
    """
    lanes = Lanes(builder, function.fault, calls.call)
    if not function.builtin:
        # A declared name is letters, digits, dots and underscores, and never comes from a workbook.
        builder.note(function.name)
        lanes.readings = Readings()
    context, given = arguments[: function.takes_context], arguments[function.takes_context :]
    if function.opencl is not None and native:
        from formulacl.compiler.python.native import call_native

        return call_native(builder, function, [*given, *[None] * (len(function.parameters) - len(given))])
    if (function.impure or function.volatile not in (True, False)) and not function.builtin:
        raise NotCompilable(f"{function.name} is volatile, so what it reads may change")
    if function.vectorized:
        raise NotCompilable(f"{function.name} is vectorized, so the host calls it with whole columns")
    entered, values = builder.active, []
    for position, argument in enumerate(given):
        parameter = function.parameter_at(position)
        if argument is None and parameter.default is not REQUIRED:
            values.append(parameter.default)
        else:
            value = _adopted(lanes, argument, int if parameter.takes in _INTEGERS else float)
            values.append(_converted(lanes, function, parameter, value) if parameter.given_as else value)
    fixed, group = len(function.parameters), len(function.repeated)
    if group > 1:
        values[fixed:] = [tuple(values[start : start + group]) for start in range(fixed, len(values), group)]
    if function.intrinsics:
        answers = intrinsics.answers(lanes, function, context[0], functools.partial(inline, builder))
        lanes.intrinsics = {name: answers[name] for name in function.intrinsics}
    result = _result(
        lanes, function.body, [*map(ContextValue, context[: function.declares_context]), *values]
    )
    if lanes.readings:
        function.readings.absorb(lanes.readings)
    if lanes.losses and not function.builtin:
        faulted = builder.eq(builder.read(builder.error), error_box(function.fault(Exception)))
        builder.flag(builder.both(entered, faulted), Flag.PLUGIN_FAILED)
    return result


def _converted(lanes: Lanes, function: Function, parameter: Parameter, cells: Any) -> Any:
    if parameter.given_as is not list or not isinstance(function.body, FunctionType):
        raise NotCompilable(f"its parameter `{parameter.name}` takes a NumPy array or a date")
    numbers = lanes.attempt(lambda: cells.attribute("numbers").call())
    if parameter.name in definition_of(function.body).indexed:
        numbers = lanes.attempt(lambda: lanes.call(list, numbers))
    return () if numbers is DEAD else numbers


def inline_helper(builder: Builder, python_function: Callable[..., Any], *nodes: Any) -> Expr:
    """The result of any function in the subset. Python's exceptions are the cell errors of a built-in."""
    lanes = Lanes(builder, _BUILTIN.fault, calls.call)
    values = [lanes.adopt(node) if isinstance(node, Expr) else _adopted(lanes, node, float) for node in nodes]
    return _result(lanes, python_function, values)


def _adopted(lanes: Lanes, argument: Any, kind: type) -> Any:
    if isinstance(argument, Expr):
        return lanes.adopt(argument, kind, LARGEST)
    if isinstance(argument, SymbolicRange):
        return RangeValue(lanes, argument)
    if isinstance(argument, SymbolicNumbers):
        return NumbersValue(argument)
    if isinstance(argument, StandIn):
        return Answering(argument)
    if isinstance(argument, SymbolicContext):
        return ContextValue(argument)
    return argument


def _result(lanes: Lanes, body: Callable[..., Any], values: Sequence[Any]) -> Expr:
    builder, body = lanes.builder, compiled_twin(body, lanes.builder.exact)
    if not isinstance(body, FunctionType):
        raise NotCompilable(f"it is a {type(body).__name__}, not a plain Python function")
    frame = calls.new_frame(lanes, body, values)
    if frame.definition.is_generator:
        raise NotCompilable(f"{body.__name__} is a generator")

    def checked_return(value: Any, record: Callable[[Any], None] = frame.on_return) -> None:
        if isinstance(value, CellError):
            lanes.throw(value)  # which keeps the other results unboxed
        if not fits_box(usable(value)):
            raise NotCompilable(
                "returning text" if isinstance(value, str) else f"returning a {describe(value)}"
            )
        record(value)

    frame.on_return = checked_return
    result = lanes.attempt(lambda: calls.merged(lanes, calls.returns_of(frame)))
    if result is DEAD:
        return builder.const(0.0)
    if is_number(result):
        return lanes.number(result).node
    return lanes.mask(result) if is_truth(result) else _storable_box(lanes, lanes.box(result))


def _storable_box(lanes: Lanes, box: Box) -> Expr:
    builder, is_float = lanes.builder, lanes.has_type(box, float)
    number = builder.storable(builder.select(is_float, builder.op(Op.AS_REAL, box.node), 0.0))
    return builder.select(is_float, builder.op(Op.AS_WORD, number), box.node)
