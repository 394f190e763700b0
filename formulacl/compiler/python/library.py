"""Python's built-in functions, where the translator answers them itself."""

from __future__ import annotations

import ast
import functools
import operator
import typing
from collections.abc import Callable
from typing import Any

from formulacl.compiler.ir import NotCompilable, Op
from formulacl.compiler.python import maths, prelude, sequences
from formulacl.compiler.python.arithmetic import binary
from formulacl.compiler.python.comparisons import compare, has_type
from formulacl.compiler.python.lanes import Lanes
from formulacl.compiler.python.sequences import Generator, Indexed, LocalList, members
from formulacl.compiler.python.values import Box, Number, TypeOf, describe, is_known, is_number
from formulacl.sheet.values import ERROR, CellError


def _better(lanes: Lanes, greatest: bool, best: Any, item: Any) -> Any:
    result = lanes.merge(lanes.mask(compare(lanes, ast.Gt if greatest else ast.Lt, item, best)), item, best)
    if not (isinstance(result, Number) and is_number(best) and is_number(item)):
        return result
    pick, left, right = max if greatest else min, lanes.number(best), lanes.number(item)
    return Number(result.node, result.kind, pick(left.low, right.low), pick(left.high, right.high))


def _extreme(greatest: bool, lanes: Lanes, first: Any, *others: Any, default: Any = ...) -> Any:
    items = (first, *others) if others else members(first)
    if not items:
        return lanes.call(prelude.extreme, first, greatest, default)
    return functools.reduce(functools.partial(_better, lanes, greatest), items)


def _round(lanes: Lanes, number: Any, ndigits: Any = None) -> Any:
    if ndigits is None:
        return maths.whole(Op.RINT, lanes, number)
    rounded = lanes.call(prelude.round_to_digits, number, lanes.integer(ndigits))
    return Number(lanes.number(rounded).node, lanes.number(number).kind)


def _length(lanes: Lanes, value: Any) -> Any:
    if isinstance(value, tuple):
        return len(value)
    return sequences.stream(lanes, value).length()


def _enumerate(lanes: Lanes, iterable: Any, start: Any = 0) -> Any:
    if isinstance(iterable, tuple):
        return tuple((binary(lanes, ast.Add, start, place), item) for place, item in enumerate(iterable))
    items = sequences.stream(lanes, iterable)
    if not isinstance(items, Indexed):
        return lanes.call(prelude.numbered, items, start)
    return Indexed(lanes, items.length, lambda index: (binary(lanes, ast.Add, start, index), items.at(index)))


def _reversed(lanes: Lanes, value: Any) -> Any:
    if isinstance(value, tuple):
        return value[::-1]
    items = _random_access(lanes, value)
    count = items.length()
    last = binary(lanes, ast.Sub, count, 1)
    return Indexed(lanes, lambda: count, lambda index: items.at(binary(lanes, ast.Sub, last, index)))


def _random_access(lanes: Lanes, value: Any) -> Indexed:
    items = sequences.stream(lanes, value)
    return items if isinstance(items, Indexed) else LocalList.filled(lanes, items)


def _zip(lanes: Lanes, *values: Any, strict: bool = False) -> Any:
    if all(isinstance(value, tuple) for value in values):
        return lanes.fold(lambda: tuple(zip(*values, strict=strict)))
    parts = [_random_access(lanes, value) for value in values]
    lengths = tuple(part.length() for part in parts)
    if strict:
        for length in lengths[1:]:
            # Python raises only when it reaches the end of the shortest.
            lanes.defer(lanes.mask(compare(lanes, ast.NotEq, lengths[0], length)))
    count = lanes.call(min, lengths)
    return Indexed(lanes, lambda: count, lambda index: tuple(part.at(index) for part in parts))


def _tuple(lanes: Lanes, value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(value)
    if not isinstance(value, Generator) or not value.has_fixed_length:
        raise NotCompilable(f"unpacking a {describe(value)} whose length is not known")
    return value.collect(lanes)


def _list(lanes: Lanes, value: Any) -> Any:
    if isinstance(value, Generator) and value.has_fixed_length:
        return value.collect(lanes)
    return LocalList.filled(lanes, sequences.stream(lanes, value))


def _cell_error(lanes: Lanes, code: Any) -> Box:
    word = lanes.builder.add(lanes.builder.op(Op.TO_WORD, lanes.number(code).node), ERROR)
    return Box(word, frozenset({CellError}))


def _isinstance(lanes: Lanes, value: Any, kinds: Any) -> Any:
    if not is_known(kinds):
        raise NotCompilable("`isinstance` with a type that varies")
    return lanes.truth(has_type(lanes, value, lambda kind: issubclass(kind, kinds)))


LIBRARY: dict[Any, Callable[..., Any]] = {
    **maths.MATHS,
    abs: maths.absolute,
    float: maths.real,
    int: functools.partial(maths.whole, Op.TRUNC),
    bool: lambda lanes, value: lanes.truth(lanes.mask(value)),
    min: functools.partial(_extreme, False),
    max: functools.partial(_extreme, True),
    round: _round,
    len: _length,
    range: sequences.counting,
    enumerate: _enumerate,
    reversed: _reversed,
    zip: _zip,
    tuple: _tuple,
    list: _list,
    isinstance: _isinstance,
    callable: lambda lanes, value: describe(value) == "function",
    type: lambda lanes, value: TypeOf(value),
    operator.index: Lanes.integer,
    typing.cast: lambda lanes, kind, value: value,
    CellError: _cell_error,
}
