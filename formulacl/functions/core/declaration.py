"""The `function` decorator, and what it learns from a signature."""

from __future__ import annotations

import datetime
import enum
import inspect
import os
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, ParamSpec, Protocol, TypeAlias, TypeVar, overload

import numpy as np

from formulacl.errors import PluginError
from formulacl.formula.nodes import Call, Node
from formulacl.functions.core.context import Context
from formulacl.functions.core.intrinsics import CALLING_CELL, RANDOM, intrinsics_of
from formulacl.functions.core.pooled import Numbers
from formulacl.functions.core.ranges import Range
from formulacl.functions.core.readings import Readings
from formulacl.functions.core.traits import Fold, Form, Spills, Traits, Volatility, as_written
from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError, Value

Body = TypeVar("Body", bound=Callable[..., Any])
Options = ParamSpec("Options")

MAX_ARGUMENTS = 255
REQUIRED: Any = inspect.Parameter.empty


class Takes(enum.Enum):
    """How an argument reaches a parameter. An array given to one of the first eight lifts the call."""

    NUMBER = enum.auto()
    INTEGER = enum.auto()  # truncated
    # As the Analysis ToolPak: TRUE and multi-cell references are #VALUE!, and a required empty one is #N/A.
    STRICT_NUMBER = enum.auto()
    STRICT_INTEGER = enum.auto()
    STRICT_VALUE = enum.auto()  # any value, but not a multi-cell reference
    LOGICAL = enum.auto()
    TEXT = enum.auto()
    VALUE = enum.auto()  # errors included
    RANGE = enum.auto()  # a lone value is one cell, and a lone error is the result
    MATRIX = enum.auto()  # always calculated as an array, as SUMPRODUCT's is; a lone error is one cell
    POOLED = enum.auto()  # this and all later arguments, as one `Numbers`
    OPERAND = enum.auto()  # whatever it is: a value, a Range or a Lambda
    LAZY = enum.auto()  # a call that calculates the operand
    LAMBDA = enum.auto()
    CONTEXT = enum.auto()  # supplied by the engine


SCALARS = frozenset(list(Takes)[:8])
STRICT = frozenset({Takes.STRICT_NUMBER, Takes.STRICT_INTEGER, Takes.STRICT_VALUE})

StrictFloat: TypeAlias = Annotated[float, Takes.STRICT_NUMBER]
StrictInt: TypeAlias = Annotated[int, Takes.STRICT_INTEGER]
StrictValue: TypeAlias = Annotated[Value, Takes.STRICT_VALUE]
Matrix: TypeAlias = Annotated[Range, Takes.MATRIX]
Lambda: TypeAlias = Annotated[Callable[..., Any], Takes.LAMBDA]
Operand: TypeAlias = Annotated[Value | Range | Callable[..., Any], Takes.OPERAND]
Lazy: TypeAlias = Annotated[Callable[[], Operand], Takes.LAZY]

_PLAIN_TYPES: dict[object, Takes] = {
    float: Takes.NUMBER,
    int: Takes.INTEGER,
    bool: Takes.LOGICAL,
    str: Takes.TEXT,
    Value: Takes.VALUE,
    Any: Takes.VALUE,
    Range: Takes.RANGE,
    Context: Takes.CONTEXT,
}


class WhenEmpty(NamedTuple):
    """An annotation for what an empty argument means, where leaving it out means something else."""

    value: Any


class Parameter(NamedTuple):
    name: str
    takes: Takes
    default: Any = REQUIRED
    pool: type[Numbers] = Numbers
    given_as: type | None = None  # what a plugin's body gets in place of the Range or the serial number


class Function(Traits):
    """A worksheet function. The signature is read on first use, to keep start-up short.

    Positions count a call's arguments from 0.
    """

    def __init__(self, body: Callable[..., Any], **traits: Any) -> None:
        try:
            super().__init__(**traits)
            self.form, self.fold = self.form and Form(self.form), self.fold and Fold(self.fold)
        except (TypeError, ValueError) as error:
            fault = f"@function {error}" if isinstance(error, TypeError) else error
            raise PluginError(f"{body.__name__}: {fault}") from None
        self.body = body
        self.name = (self.name or body.__name__.removesuffix("_")).upper()
        self.aliases = tuple(alias.upper() for alias in self.aliases)
        self.helpers = (self.helpers,) if isinstance(self.helpers, str | os.PathLike) else tuple(self.helpers)
        self.properties = {name.upper(): names for name, names in self.properties.items()}
        self.impure = self.draws  # as declared: calling `formulacl.random` also makes it draw
        self.builtin = body.__module__.startswith("formulacl.functions.")

    @cached_property
    def _hints(self) -> dict[str, Any]:
        try:
            return typing.get_type_hints(self.body, include_extras=True)
        except NameError as error:
            raise PluginError(f"{self.name}: cannot read its annotations: {error}") from error

    @property
    def returns(self) -> Any:
        return self._hints.get("return")

    @cached_property
    def gives_value(self) -> bool:
        """Whether its annotation says that it gives one number, logical or text."""
        return self.returns in (float, int, bool, str)

    @cached_property
    def gives_one_value(self) -> bool:
        """As `gives_value`, but it may be a blank or an error, and a branch may be anything."""
        returns = self.returns
        is_union = typing.get_origin(returns) in (types.UnionType, typing.Union)
        kinds = typing.get_args(returns) if is_union else (returns,)
        return self.vectorized or set(kinds) <= {int, *typing.get_args(Value)}

    @cached_property
    def _signature(self) -> tuple[tuple[Parameter, ...], tuple[Parameter, ...]]:
        fixed: list[Parameter] = []
        repeated: list[Parameter] = []
        for name, declared in inspect.signature(self.body).parameters.items():
            hint = self._hints.get(name, Value)
            if declared.kind is declared.VAR_POSITIONAL:
                # `*pairs: tuple[Range, Value]` takes its arguments two at a time.
                members = typing.get_args(hint) if typing.get_origin(hint) is tuple else (hint,)
                repeated = [self._parameter(name, member, REQUIRED) for member in members]
            elif declared.kind in (declared.POSITIONAL_ONLY, declared.POSITIONAL_OR_KEYWORD):
                fixed.append(self._parameter(name, hint, declared.default))
            elif declared.kind is declared.KEYWORD_ONLY and declared.default is REQUIRED:
                raise PluginError(f"{self.name}: a formula cannot pass the keyword-only parameter {name!r}")
        return tuple(fixed), tuple(repeated)

    def _parameter(self, name: str, hint: Any, default: Any) -> Parameter:
        if hint != Value and typing.get_origin(hint) in (types.UnionType, typing.Union):
            members = [member for member in typing.get_args(hint) if member is not types.NoneType]
            hint = members[0] if len(members) == 1 else hint
        if typing.get_origin(hint) is Annotated:
            marks = [mark for mark in hint.__metadata__ if isinstance(mark, Takes)]
            default = next((mark.value for mark in hint.__metadata__ if isinstance(mark, WhenEmpty)), default)
            return (
                Parameter(name, marks[0], default)
                if marks
                else self._parameter(name, hint.__origin__, default)
            )
        if isinstance(hint, type) and issubclass(hint, Numbers):
            return Parameter(name, Takes.POOLED, default, hint)
        if self.vectorized and np.ndarray in (hint, typing.get_origin(hint)):
            hint = float
        elif np.ndarray in (hint, typing.get_origin(hint)):
            return Parameter(name, Takes.RANGE, default, given_as=np.ndarray)
        if typing.get_origin(hint) in (list, Sequence) and typing.get_args(hint) == (float,):
            return Parameter(name, Takes.RANGE, default, given_as=list)
        if hint in (datetime.date, datetime.datetime) and not self.vectorized:
            return Parameter(name, Takes.NUMBER, default, given_as=hint)
        if hint not in _PLAIN_TYPES:
            raise PluginError(
                f"{self.name}: parameter {name!r} is annotated {hint!r}; "
                "use float, int, bool, str, datetime.date, list[float], np.ndarray, formulacl.Value or "
                "formulacl.Range"
            )
        return Parameter(name, _PLAIN_TYPES[hint], default)

    @cached_property
    def opencl_helpers(self) -> list[str]:
        """The text of each helper file. A relative path starts from the folder of the body's own file."""
        folder, texts = os.path.dirname(self.body.__code__.co_filename), []
        for path in self.helpers:
            try:
                with open(os.path.join(folder, path), encoding="utf-8") as file:
                    texts.append(file.read())
            except (OSError, UnicodeError) as error:
                raise PluginError(f"{self.name}: cannot read its OpenCL helpers: {error}") from error
        return texts

    def check(self) -> None:
        """Raise what is wrong with a plugin's declaration now, before any formula calls it."""
        for name in (self.name, *self.aliases):
            if not name.replace(".", "_").isidentifier():
                raise PluginError(f"{name!r} cannot be the name of a worksheet function")
        parameters, _ = [*self.parameters, *self.repeated], self.helpers and self.opencl_helpers
        self.volatile = RANDOM in self.intrinsics or self.volatile
        self.own_cell = self.own_cell or CALLING_CELL in self.intrinsics
        if self.vectorized and (
            self.volatile or self.own_cell or any(each.takes not in SCALARS for each in parameters)
        ):
            raise PluginError(f"{self.name}: a vectorized function cannot be volatile, or take a Range")
        self._check_traits({parameter.name for parameter in parameters})

    def _check_traits(self, parameters: set[str]) -> None:
        branches = () if callable(self.branches) else self.branches
        named = [self.own_cell, self.locates, self.criteria, self.shaped_like, *branches, *self.picks]
        for name in (*named, *(self.resizes or ()), *(self.overruns or ())):
            if isinstance(name, str) and name not in parameters:
                raise PluginError(f"{self.name}: its traits name {name!r}, which is none of its parameters")
        supplied = {name for names in self.properties.values() for name in names}
        last = self.parameters[len(self.parameters) - len(supplied) :]
        if self.properties and (
            self.repeated or supplied != {p.name for p in last if p.default is not REQUIRED}
        ):
            raise PluginError(f"{self.name}: properties must fill its last parameters, which need defaults")
        if self.volatile not in (True, False, *typing.get_args(Volatility)):
            raise PluginError(f"{self.name}: volatile must be True or one of {typing.get_args(Volatility)}")
        if self.reference not in (None, "part", "new"):
            raise PluginError(f'{self.name}: reference must be "part" or "new"')
        if (self.form in (Form.FOLD, Form.CRITERIA)) != bool(self.fold):
            raise PluginError(f'{self.name}: the forms "fold" and "criteria" take a fold, and no other')
        takes = [each.takes for each in (*self.parameters, *self.repeated)]
        if self.branches and not (SCALARS.issuperset(takes) and self._branches_take_values(takes)):
            raise PluginError(f"{self.name}: it must take single values: a test, and each branch as a Value")
        if self.first_cell and (self.repeated or len(takes) != 1):
            raise PluginError(f"{self.name}: first_cell is for a function of one value")

    def _branches_take_values(self, takes: list[Takes]) -> bool:
        places = [place for place in range(len(takes)) if self.is_branch(place, len(takes))]
        return all(place and takes[place] is Takes.VALUE for place in places)

    @cached_property
    def intrinsics(self) -> frozenset[str]:
        return frozenset() if self.builtin else intrinsics_of(self.body)

    @cached_property
    def readings(self) -> Readings:
        return Readings()

    @cached_property
    def takes_context(self) -> bool:
        return self.declares_context or bool(self.intrinsics)

    @cached_property
    def declares_context(self) -> bool:
        """Whether the body's first parameter is the `Context`."""
        return any(parameter.takes is Takes.CONTEXT for parameter in self._signature[0][:1])

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """Those that a formula fills, less the repeated ones."""
        return self._signature[0][self.declares_context :]

    @property
    def repeated(self) -> tuple[Parameter, ...]:
        """What `*args` takes: nothing, one parameter, or the members of each tuple."""
        return self._signature[1]

    def parameter_at(self, position: int) -> Parameter:
        if position < len(self.parameters):
            return self.parameters[position]
        if self.repeated:
            return self.repeated[(position - len(self.parameters)) % len(self.repeated)]
        return self.parameters[-1]

    def position_of(self, name: str) -> int:
        return [parameter.name for parameter in (*self.parameters, *self.repeated)].index(name)

    def is_branch(self, position: int, count: int) -> bool:
        """Whether it may give this argument as its result, just as it is."""
        if callable(self.branches):
            return self.branches(position, count)
        return bool(self.branches) and self.parameter_at(position).name in self.branches

    def uses_own_cell(self, count: int) -> bool:
        return count <= self.position_of(self.own_cell) if isinstance(self.own_cell, str) else self.own_cell

    def located(self, arguments: Sequence[Node]) -> int | None:
        """The position of the argument whose values this call does not read."""
        if self.locates is None or (position := self.position_of(self.locates)) >= len(arguments):
            return None
        return position if self.locates_if is None or self.locates_if(as_written(arguments)) else None

    def spilling(self, arguments: Sequence[Node]) -> Spills:
        """Whether it gives an array, where none stands in place of one value."""
        if self.gives_one_value:
            return "never"
        if callable(self.spills):
            return self.spills(as_written(arguments))
        return self.spills or ("usually" if self.builtin else "sometimes")

    @cached_property
    def stretched(self) -> tuple[int, int] | None:
        """The positions of the range that it `resizes` or `overruns`, and of the one that says how far."""
        names = self.resizes or self.overruns
        return (self.position_of(names[0]), self.position_of(names[1])) if names else None

    @cached_property
    def first_criterion(self) -> int | None:
        """Every second argument from here is a criterion, and the one before each is the range it tests."""
        return self.position_of(self.criteria) if self.criteria else None

    @cached_property
    def is_pure(self) -> bool:
        """Whether the values in its arguments, and the workbook's settings, surely decide its result."""
        others = self.volatile or self.dynamic or self.positional or self.own_cell or self.reads_formulas
        sees_more = self.stretched or self.database or self.reference or self.declares_context
        return not (others or sees_more) and all(
            each.takes not in (Takes.LAZY, Takes.LAMBDA, Takes.OPERAND)
            for each in (*self.parameters, *self.repeated)
        )

    @cached_property
    def is_eager(self) -> bool:
        """Whether it reads every cell that its arguments name."""
        takes = {each.takes for each in (*self.parameters, *self.repeated)}
        return self.is_pure and not (self.branches or self.first_cell) and takes <= {*SCALARS, Takes.POOLED}

    def accepts(self, count: int) -> bool:
        """Whether a call may have this many arguments."""
        extra = count - len(self.parameters)
        if extra <= 0:
            return all(parameter.default is not REQUIRED for parameter in self.parameters[count:])
        if self.repeated:
            return count <= MAX_ARGUMENTS and extra % len(self.repeated) == 0
        return count <= MAX_ARGUMENTS and any(last.takes is Takes.POOLED for last in self.parameters[-1:])

    def fault(self, kind: type[Exception]) -> CellError:
        """The cell error for a Python exception in the body, on the host and in a kernel alike."""
        if self.builtin and issubclass(kind, ZeroDivisionError):
            return CellError.DIV0
        if self.builtin and issubclass(kind, ValueError | OverflowError):
            return CellError.NUM
        return CellError.VALUE


class _Decorator(Protocol[Options]):
    @overload
    def __call__(self, body: Body, /) -> Body: ...
    @overload
    def __call__(self, *_: Options.args, **traits: Options.kwargs) -> Callable[[Body], Body]: ...


def _with_options_of(_: Callable[Options, Traits]) -> Callable[[Callable[..., Any]], _Decorator[Options]]:
    """Tells type checkers the options, so that they are written down once."""
    return lambda decorator: decorator


@_with_options_of(Traits)
def function(body: Callable[..., Any] | None = None, /, **traits: Any) -> Any:
    """Declare a worksheet function, with any of the `Traits`. The Python function can still be called."""
    if body is not None and not callable(body):
        raise PluginError(f"write @formulacl.function(name={body!r}): its options are keywords")

    def declare(body: Body) -> Body:
        vars(body)["_formulacl"] = Function(body, **traits)
        return body

    return declare(body) if body else declare


def form_of(node: Node, functions: Mapping[str, Function]) -> Form | None:
    """If it is a call of a function that has one."""
    return found.form if type(node) is Call and (found := functions.get(node.name)) else None


def declared(body: object) -> Function | None:
    found = getattr(body, "_formulacl", None)
    return found if isinstance(found, Function) else None
