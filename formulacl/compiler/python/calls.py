"""Calls: each is answered now, by the translator's own library, or by inlining the function."""

from __future__ import annotations

import functools
import inspect
import math
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any

from formulacl.compiler.ir import Expr, NotCompilable
from formulacl.compiler.python import prelude
from formulacl.compiler.python.activations import Activation, Closure, Names, plain
from formulacl.compiler.python.expressions import looked_up
from formulacl.compiler.python.inputs import Answering
from formulacl.compiler.python.lanes import DEAD, Lanes
from formulacl.compiler.python.library import LIBRARY
from formulacl.compiler.python.sequences import Generator, Visit
from formulacl.compiler.python.source import Definition, definition_of, is_ours
from formulacl.compiler.python.statements import execute
from formulacl.compiler.python.values import Method, Unreachable, describe, is_known
from formulacl.functions.core.intrinsics import intrinsic_name
from formulacl.functions.core.twins import compiled_twin, leave_to_host

_MAX_DEPTH = 40
_IMMUTABLE = (str, int, float, tuple, frozenset, re.Pattern, re.Match)
_CACHED: type = type(functools.cache(abs))


def _is_pure(callee: Any) -> bool:
    """Whether a call with known arguments may be made now, in place of once for each cell."""
    if isinstance(callee, FunctionType):
        return is_ours(callee) and callee.__module__ != prelude.__name__
    if callee in LIBRARY or callee in prelude.REPLACEMENTS or callee in (str, ord, chr, complex):
        return True
    if not isinstance(callee, BuiltinMethodType):
        return False
    owner = callee.__self__
    is_reader = isinstance(owner, dict | list) and callee.__name__ in (
        "get",
        "index",
        "items",
        "keys",
        "values",
    )
    return owner is math or isinstance(owner, _IMMUTABLE) or is_reader


def _is_data(value: Any) -> bool:
    """Known, and with nothing in it that a pure function could call."""
    if isinstance(value, tuple):
        return all(map(_is_data, value))
    return is_known(value) and (isinstance(value, type) or not callable(value))


def call(lanes: Lanes, callee: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if callee is not isinstance:
        lanes.leave_text(*arguments)
    if isinstance(callee, Closure):
        return _inlined(lanes, callee.definition, callee.parent, callee.defaults, arguments, keywords)
    if isinstance(callee, Method):
        return _checked(callee.call, callee, arguments, keywords)
    if name := intrinsic_name(callee):
        if name not in lanes.intrinsics:
            raise NotCompilable(f"calling `{name}` in a way that the code does not show")
        return _checked(lanes.intrinsics[name].call, callee, arguments, keywords)
    if isinstance(callee, functools.partial):
        lanes.read(callee, None, lambda: (callee.args, callee.keywords))
        return call(lanes, callee.func, (*callee.args, *arguments), callee.keywords | keywords)
    if isinstance(owner := getattr(callee, "__self__", None), dict | list):
        lanes.read(owner, None, lambda: owner)
    if isinstance(callee, MethodType):
        return call(lanes, callee.__func__, (callee.__self__, *arguments), keywords)
    if callee is functools.partial and arguments:
        return Method(functools.partial(lanes.call, *arguments, **keywords))
    if callee is leave_to_host:
        lanes.defer(lanes.builder.true)
    if isinstance(callee, type) and issubclass(callee, tuple) and hasattr(callee, "_fields"):
        return lanes.fold(callee, *arguments, **keywords)
    if not (callable(callee) and isinstance(callee, Hashable)):
        raise NotCompilable(f"calling a {describe(callee)}")
    if arguments and isinstance(arguments[0], Answering) and callee in arguments[0].answers:
        return arguments[0].answer(lanes, callee, arguments[1:])
    function: Any = callee.__wrapped__ if isinstance(callee, _CACHED) else callee  # type: ignore[attr-defined]
    if _is_data((*arguments, *keywords.values())) and _is_pure(function):
        return lanes.fold(_settled, callee, arguments, keywords)
    if (
        isinstance(callee, BuiltinMethodType)
        and isinstance(callee.__self__, dict)
        and callee.__name__ == "get"
    ):
        return looked_up(lanes, callee.__self__, *(*arguments, None)[:2])
    if function in LIBRARY:
        return _checked(functools.partial(LIBRARY[function], lanes), function, arguments, keywords)
    function = compiled_twin(prelude.REPLACEMENTS.get(function, function), lanes.builder.exact)
    if not isinstance(function, FunctionType) or _is_foreign(function):
        raise NotCompilable(f"calling {_name(callee)}")
    return _inlined(
        lanes, definition_of(function), function, defaults_of(lanes, function), arguments, keywords
    )


def _is_foreign(function: FunctionType) -> bool:
    """The caller's own line says more than one deep inside these libraries would."""
    return (function.__module__ or "").partition(".")[0] in ("numpy", "scipy", "pandas", "random", "re")


def _name(callee: Any) -> str:
    return f"`{callee.__name__}`" if hasattr(callee, "__name__") else f"a {describe(callee)}"


def _settled(function: Callable[..., Any], arguments: Sequence[Any], keywords: Names) -> Any:
    result = function(*arguments, **keywords)
    return tuple(result) if isinstance(result, Iterator | type({}.items())) else plain(result)


def _checked(handler: Callable[..., Any], callee: Any, arguments: Sequence[Any], keywords: Names) -> Any:
    try:
        return handler(*arguments, **keywords)
    except TypeError:
        try:
            inspect.signature(handler).bind(*arguments, **keywords)
        except TypeError:
            raise NotCompilable(f"calling {_name(callee)} with these arguments") from None
        raise


def defaults_of(lanes: Lanes, function: FunctionType) -> Names:
    if not is_ours(function):
        lanes.read(function, None, lambda: (function, function.__defaults__, function.__kwdefaults__))
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    positional = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(positional) | (function.__kwdefaults__ or {})


def _bound(definition: Definition, defaults: Names, arguments: Sequence[Any], keywords: Names) -> Names:
    declared = definition.arguments
    positional = [parameter.arg for parameter in (*declared.posonlyargs, *declared.args)]
    expected = {*positional, *(parameter.arg for parameter in declared.kwonlyargs)}
    given = dict(zip(positional, arguments, strict=False))
    names = defaults | given | keywords
    extra = tuple(arguments[len(positional) :])
    if (
        names.keys() != expected
        or given.keys() & keywords
        or (extra and not declared.vararg)
        or declared.kwarg
    ):
        raise NotCompilable(f"calling `{definition.name.lstrip('_')}` with these arguments")
    return names | {declared.vararg.arg: extra} if declared.vararg else names


def returns_of(frame: Activation) -> list[tuple[Expr, Any]]:
    """Translate a body. Gives each `return` with its lanes, and leaves all of those running."""
    lanes, builder = frame.lanes, frame.lanes.builder
    if len(lanes.calls) >= _MAX_DEPTH or lanes.calls.count(frame.definition) > 3:
        raise NotCompilable("recursion")
    lanes.calls.append(frame.definition)
    before, losses = builder.active, lanes.losses
    if lanes.attempt(lambda: execute(frame, frame.definition.body)) is not DEAD:
        frame.on_return(None)
    lanes.calls.pop()
    intact = lanes.losses == losses and not frame.definition.is_generator
    builder.active = before if intact else builder.either(*(mask for mask, _ in frame.returns))
    return frame.returns


def merged(lanes: Lanes, returns: Sequence[tuple[Expr, Any]]) -> Any:
    if not returns:
        raise Unreachable
    result = returns[-1][1]
    for mask, value in reversed(returns[:-1]):
        result = lanes.merge(mask, value, result)
    return result


def new_frame(lanes: Lanes, function: FunctionType, arguments: Sequence[Any]) -> Activation:
    definition = definition_of(function)
    return Activation(
        lanes, definition, function, _bound(definition, defaults_of(lanes, function), arguments, {})
    )


def _inlined(
    lanes: Lanes,
    definition: Definition,
    parent: Activation | FunctionType,
    defaults: Names,
    arguments: Sequence[Any],
    keywords: Names,
) -> Any:
    frame = Activation(lanes, definition, parent, _bound(definition, defaults, arguments, keywords))
    if not definition.is_generator:
        return merged(lanes, returns_of(frame))

    def run(visit: Visit) -> None:
        frame.on_yield = visit
        returns_of(frame)

    return Generator(lanes, run, definition.has_fixed_length)
