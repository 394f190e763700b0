"""Classes of fields that are quick to define.

The standard library compiles source for every named tuple and dataclass, which for the hundred that a small
workbook needs takes a third as long as importing NumPy. These share their code with others of their size.
"""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

T = TypeVar("T")


def _placeholders(size: int) -> list[str]:
    return [f"field{place}" for place in range(size)]


def _with_fields(shared: Callable[..., Any], namespace: dict[str, Any]) -> FunctionType:
    """A copy that has a class's fields for the placeholders. The defaults move to it from the class."""
    fields, code = namespace["__annotations__"], shared.__code__
    names = dict(zip(_placeholders(len(fields)), fields, strict=True))
    code = code.replace(
        co_varnames=tuple(names.get(name, name) for name in code.co_varnames),
        co_names=tuple(names.get(name, name) for name in code.co_names),
    )
    defaults = tuple(namespace.pop(field) for field in fields if field in namespace)
    function = FunctionType(code, shared.__globals__, shared.__name__, defaults or None)
    function.__qualname__ = f"{namespace['__qualname__']}.{shared.__name__}"
    return function


def _shown(self: Any) -> str:
    fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.__match_args__)
    return f"{type(self).__name__}({fields})"


def _replaced(self: Any, /, **changes: Any) -> Any:
    result = tuple.__new__(type(self), map(changes.pop, self._fields, self))
    if changes:
        raise TypeError(f"{type(self).__name__} has no field {next(iter(changes))!r}")
    return result


@functools.cache
def _plain_tuple(size: int) -> Any:
    return collections.namedtuple("Plain", _placeholders(size))


class _TupleMaker(type):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        if not bases:
            return super().__new__(cls, name, bases, namespace)
        fields = tuple(namespace["__annotations__"])
        plain = _plain_tuple(len(fields))
        made = {
            "__slots__": (),
            "__new__": _with_fields(plain.__new__, namespace),
            "__repr__": _shown,
            **dict.fromkeys(("_fields", "__match_args__"), fields),
            **dict.fromkeys(("_replace", "__replace__"), _replaced),
            **dict(zip(fields, map(vars(plain).get, plain._fields), strict=True)),
        }
        return type(name, (plain,), made | namespace)


if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple
else:

    class NamedTuple(metaclass=_TupleMaker):
        """As typing's."""


@functools.cache
def _initialiser(size: int) -> Callable[..., None]:
    names, scope = _placeholders(size), dict[str, Any]()
    exec(f"def __init__(self, {', '.join(names)}): {'; '.join(f'self.{n} = {n}' for n in names)}", scope)
    return scope["__init__"]  # type: ignore[no-any-return]


@dataclass_transform()
def slotted(kind: type[T]) -> type[T]:
    """As `dataclass(slots=True, unsafe_hash=True)`. A class's own `__eq__` and `__hash__` are kept."""
    namespace = {"__qualname__": kind.__qualname__, **vars(kind)}
    del namespace["__dict__"], namespace["__weakref__"]
    fields = tuple(kind.__annotations__)
    values = operator.attrgetter(*fields)
    made = {
        **dict.fromkeys(("__slots__", "__match_args__"), fields),
        "__init__": _with_fields(_initialiser(len(fields)), namespace),
        "__repr__": _shown,
        "__eq__": lambda self, other: type(other) is type(self) and values(self) == values(other),
        "__hash__": lambda self: hash(values(self)),
    }
    return type(kind.__name__, kind.__bases__, made | namespace)


@dataclass_transform(kw_only_default=True, eq_default=False)
class Options:
    """A subclass takes its fields as keywords. Each has a default, which all instances share."""

    def __init__(self, **options: Any) -> None:
        for name, value in options.items():
            if not any(name in vars(kind).get("__annotations__", ()) for kind in type(self).__mro__):
                raise TypeError(f"got an unexpected keyword argument {name!r}")
            setattr(self, name, value)
