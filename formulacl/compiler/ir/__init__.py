"""The IR: a program that runs once for each of `lanes` lanes, in vectors of any width.

There are no branches, only masks, so one program suits SIMD, a GPU and NumPy columns. Every operation
must be harmless on any input, because lanes that have failed still take part. A renderer that pads the
last vector makes the extra lanes copies of the last real one, and stores none of them.
"""

# ruff: noqa: PIE796

from __future__ import annotations

import builtins
import enum
from collections.abc import Iterator
from types import NoneType
from typing import NamedTuple, TypeAlias, TypeVar


class Type(enum.Enum):
    REAL = "real"  # a double; counts, indexes and Python's integers too
    WORD = "word"  # a signed 64-bit integer, usually a box
    MASK = "mask"
    NONE = "none"  # a statement


class Flag(enum.IntFlag):
    """What a run can report back."""

    DEFERRED = 1  # some lanes stored PENDING, and the host must calculate them
    NEEDS_NUMBERS = 2  # a table derived from the string pool was missing: supply it and run again
    NEEDS_FOLDS = 4
    NEEDS_RANKS = 8
    NEEDS_LOGICALS = 16
    PLUGIN_FAILED = 64  # a plugin's body gave #VALUE!, perhaps for an exception that deserves a warning


class Variable:
    """A mutable value in each lane. It starts as zero, and is visible everywhere."""

    __slots__ = ("type",)

    def __init__(self, type: Type) -> None:
        self.type = type


class Local:
    """An array of REALs in each lane. Its contents start undefined."""

    __slots__ = ("size",)

    def __init__(self, size: int) -> None:
        self.size = size


class Native(NamedTuple):
    """A hand-written scalar function: `source` defines `long name(...)`.

    Each of `parameters` is "real", "word" or "mask", which takes one argument, or a buffer's slot, which
    takes the REALs start and length and passes a `__global const double *` and an `int`.
    """

    name: str
    source: str
    parameters: tuple[str | int, ...]


Attribute: TypeAlias = int | str | tuple[float, ...] | Variable | Local | Native | None
A = TypeVar("A", bound=Attribute)

_R, _W, _M, _STATEMENT = Type.REAL, Type.WORD, Type.MASK, Type.NONE
_ANY = None  # one type, wherever it stands in an operation


class Op(enum.Enum):
    """Each has the type of its result, those of its arguments, and the class of its attribute.

    An `int` attribute is the slot of a buffer or of a scalar.
    """

    def __new__(cls, *signature: object) -> Op:
        member = object.__new__(cls)
        member._value_ = len(cls.__members__)  # or those with one signature would be one member
        return member

    def __init__(self, gives: Type | None, takes: tuple[Type | None, ...], holds: type = NoneType) -> None:
        self.gives, self.takes, self.holds = gives, takes, holds
        self.spelling = self.name.lower()  # in C, in `math` and in the interpreters

    __hash__ = object.__hash__  # Enum's own is a call into Python

    CONST = _ANY, ()  # the node's `constant`: a float, an int or a bool, by its type

    # As in C: no exceptions, but NaN and infinity.
    NEG = _R, (_R,)
    FABS = _R, (_R,)
    FLOOR = _R, (_R,)
    CEIL = _R, (_R,)
    TRUNC = _R, (_R,)
    RINT = _R, (_R,)
    SQRT = _R, (_R,)
    CBRT = _R, (_R,)
    EXP = _R, (_R,)
    EXPM1 = _R, (_R,)
    LOG = _R, (_R,)
    LOG1P = _R, (_R,)
    LOG2 = _R, (_R,)
    LOG10 = _R, (_R,)
    ERF = _R, (_R,)
    ERFC = _R, (_R,)
    LGAMMA = _R, (_R,)
    TGAMMA = _R, (_R,)
    SIN = _R, (_R,)
    COS = _R, (_R,)
    TAN = _R, (_R,)
    ASIN = _R, (_R,)
    ACOS = _R, (_R,)
    ATAN = _R, (_R,)
    SINH = _R, (_R,)
    COSH = _R, (_R,)
    TANH = _R, (_R,)
    ASINH = _R, (_R,)
    ACOSH = _R, (_R,)
    ATANH = _R, (_R,)
    DIV = _R, (_R, _R)
    COPYSIGN = _R, (_R, _R)
    POW = _R, (_R, _R)
    ATAN2 = _R, (_R, _R)
    HYPOT = _R, (_R, _R)
    FMOD = _R, (_R, _R)

    ROUND15 = _R, (_R,)  # to 15 significant digits
    FLOORDIV = _R, (_R, _R)  # Python's //
    MOD = _R, (_R, _R)  # Python's %
    DRAW = _R, (_W, _R, _R)  # (seed, cell, index), as functions.core.context.draw

    # Of REALs, or of WORDs, which wrap.
    ADD = _ANY, (_ANY, _ANY)
    SUB = _ANY, (_ANY, _ANY)
    MUL = _ANY, (_ANY, _ANY)
    LT = _M, (_ANY, _ANY)
    LE = _M, (_ANY, _ANY)
    EQ = _M, (_ANY, _ANY)
    NE = _M, (_ANY, _ANY)

    # Of MASKs or of WORDs.
    AND = _ANY, (_ANY, _ANY)
    OR = _ANY, (_ANY, _ANY)
    XOR = _ANY, (_ANY, _ANY)

    NOT = _M, (_M,)
    SELECT = _ANY, (_M, _ANY, _ANY)
    SHL = _W, (_W, _W)  # the count is taken modulo 64
    SHR = _W, (_W, _W)  # likewise, and it keeps the sign
    AS_WORD = _W, (_R,)  # the same bits
    AS_REAL = _R, (_W,)
    TO_WORD = _W, (_R,)  # the same value, truncated; any word where it does not fit
    TO_REAL = _R, (_W,)

    # Only for derivatives.
    SLOPED = _R, (_R, _R)  # (x, y): x, with the derivatives of y
    UNKNOWN = _R, (_R,)  # its argument
    ROOT = _R, (_R, _R)  # (unknown, residual): the unknown, which moves so that the residual stays 0

    LANE = _R, ()  # 0, 1, 2...
    SCALAR = _W, (), int  # one of the launch's scalars
    LENGTH = _R, (), int  # of the buffer's span
    LOAD = _W, (_R,), int  # buffer[offset + lane]; the offset is uniform and in bounds
    GATHER = _W, (_R,), int  # buffer[index]; BLANK where the index is out of bounds or NaN
    # (key, start, stop): the first index from start, below stop, whose word is not less than the key, else
    # stop. The bounds are clamped to the buffer.
    SEARCH = _R, (_W, _R, _R), int
    TABLE = _R, (_R,), tuple  # an entry of constant floats; 0 out of bounds
    # The box that a hand-written body gives for the lanes in the mask, or PENDING from an executor without
    # OpenCL. The body's arguments follow the mask.
    NATIVE = _W, (_M,), Native
    READ = _ANY, (), Variable  # its value at this point
    ELEMENT = _R, (_R,), Local  # 0 out of bounds

    WRITE = _STATEMENT, (_ANY,), Variable  # in every lane
    SET_ELEMENT = _STATEMENT, (_M, _R, _R), Local  # (mask, index, value); nothing out of bounds
    STORE = _STATEMENT, (_R, _W), int  # buffer[offset + lane]; the offset is uniform and in bounds
    SCATTER = _STATEMENT, (_M, _R, _W), int  # (mask, index, word); nothing out of bounds
    FLAG = _STATEMENT, (_M,), Flag  # reports it if any lane is in the mask
    NOTE = _STATEMENT, (), str  # a comment; never text from a workbook
    WHEN = _STATEMENT, (_M,)  # its body may be skipped if no lane is in the mask; its exports are then zero
    LOOP = _R, ()  # repeats its body. Inside that, it is the uniform count 0, 1, 2...
    EXIT_UNLESS = _STATEMENT, (_M,)  # leaves the loop in whose own body it stands, if no lane is in the mask


def _between(first: Op, last: Op) -> frozenset[Op]:
    return frozenset(op for op in Op if first.value <= op.value <= last.value)


PURE = _between(Op.NEG, Op.TO_REAL)  # they need nothing but their arguments
COSTLY = _between(Op.CBRT, Op.ATANH) | _between(Op.POW, Op.MOD)  # a library's functions of REALs
COMPARISONS = _between(Op.LT, Op.NE)
EFFECTS = _between(Op.STORE, Op.NOTE)


class Expr:
    """A value or a statement. A `uniform` value is the same in every lane."""

    __slots__ = ("args", "attribute", "body", "constant", "exports", "op", "type", "uniform")

    def __init__(
        self, op: Op, type: Type, args: tuple[Expr, ...], attribute: Attribute, uniform: bool
    ) -> None:
        self.op, self.type, self.args, self.attribute, self.uniform = op, type, args, attribute, uniform
        self.constant: float | None = None  # of a CONST
        self.body: list[Expr] = []
        self.exports: list[Expr] = []  # of a WHEN: values made inside it, at any depth, and used after it

    def held(self, kind: builtins.type[A]) -> A:
        """The attribute, which is of this class."""
        assert isinstance(self.attribute, kind)
        return self.attribute

    @property
    def slot(self) -> int:
        return self.held(int)


class Program:
    """CONST nodes appear only as arguments; every other node stands in a body, before its uses."""

    def __init__(self, body: list[Expr], buffers: int, scalars: int) -> None:
        self.body, self.buffers, self.scalars = body, buffers, scalars
        self.written = frozenset(node.slot for node in nodes(body) if node.op in (Op.STORE, Op.SCATTER))


def nodes(body: list[Expr]) -> Iterator[Expr]:
    """Every node in order, nested bodies included."""
    for node in body:
        yield node
        if node.body:
            yield from nodes(node.body)


class NotCompilable(Exception):
    """The message says what keeps a formula or a function on the host."""
