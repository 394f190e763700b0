"""What `@function` declares beyond a signature. The rest of the code asks these, and lists no names."""

from __future__ import annotations

import enum
import os
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, TypeAlias

from formulacl.formula import nodes
from formulacl.functions.core.ranges import Range
from formulacl.records import Options

# A call's arguments as they are written: a constant's value, `Range` for a reference, and else `...`.
Written: TypeAlias = Sequence[Any]
Spills: TypeAlias = Literal["never", "sometimes", "usually"]
Volatility: TypeAlias = Literal["clock", "surroundings", "precedents"]


class Form(enum.StrEnum):
    """A meaning that the evaluator or the compiler knows, and can do better with than calling a body."""

    IF = enum.auto()
    IFS = enum.auto()
    CHOOSE = enum.auto()
    SWITCH = enum.auto()
    IFERROR = enum.auto()
    IFNA = enum.auto()

    LET = enum.auto()
    LAMBDA = enum.auto()
    ISOMITTED = enum.auto()

    ROW = enum.auto()
    COLUMN = enum.auto()
    ROWS = enum.auto()
    COLUMNS = enum.auto()
    INDEX = enum.auto()
    OFFSET = enum.auto()
    INDIRECT = enum.auto()
    ADDRESS = enum.auto()
    ANCHORARRAY = enum.auto()

    MATCH = enum.auto()
    XMATCH = enum.auto()
    LOOKUP = enum.auto()
    XLOOKUP = enum.auto()
    VLOOKUP = enum.auto()
    HLOOKUP = enum.auto()
    FILTER = enum.auto()

    FOLD = enum.auto()  # SUM and its kin: the `fold` of all the numbers
    CRITERIA = enum.auto()  # SUMIFS and its kin: the `fold` of the records that match
    SUMPRODUCT = enum.auto()
    SUBTOTAL = enum.auto()
    AGGREGATE = enum.auto()
    RANK = enum.auto()
    RANK_AVERAGE = enum.auto()
    ORDER_STATISTIC = enum.auto()  # of the numbers in its first argument, through statistics/ordering.py
    PERCENTRANK = enum.auto()  # the same, but of a number in its second
    MODE = enum.auto()
    SPREAD = enum.auto()  # a variance or a standard deviation
    PAIRED = enum.auto()  # of the moments of its last two arguments
    SHAPE = enum.auto()  # of one sample, through the helpers of statistics/shape.py
    NPV = enum.auto()
    XNPV = enum.auto()
    OR = enum.auto()
    CONCAT = enum.auto()
    CONCATENATE = enum.auto()
    TEXTJOIN = enum.auto()

    VALUE = enum.auto()
    MMULT = enum.auto()
    TRANSPOSE = enum.auto()


# They give the line of their reference: in a plain formula one number, and elsewhere an array.
POSITIONS = frozenset({Form.ROW, Form.COLUMN})


class Fold(enum.StrEnum):
    COUNT = enum.auto()
    SUM = enum.auto()
    AVERAGE = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()


class Traits(Options):
    """The options of `@function`, which docs/plugins.md explains. Parameters are given by name."""

    name: str = ""
    aliases: Sequence[str] = ()
    replace: bool = False
    opencl: str | None = None
    helpers: Sequence[str | os.PathLike[str]] = ()
    vectorized: bool = False
    # Calls that may stand among its arguments, in any order, with the parameters that each one fills.
    properties: Mapping[str, Sequence[str]] = MappingProxyType({})
    simulated: Callable[..., Any] | None = None  # the declared function that replaces it in a compiled model

    # What its result depends on, besides the values of its arguments.
    volatile: bool | Volatility = False  # True: each call may differ. The others stand still in a calculation
    dynamic: bool = False  # cells that its arguments do not name
    positional: bool = False  # where the cells of its arguments lie
    own_cell: bool | str = False  # the formula's cell: always, or when this parameter is left out
    reads_formulas: bool = False
    uncertain: bool = False  # it may raise `CannotCompute`

    # What it reads of its arguments.
    locates: str | None = None  # only where this one lies, and none of its values
    locates_if: Callable[[Written], bool] | None = None
    references_only: bool = False  # a formula with a value or an array for a `Range` cannot be assigned
    first_cell: bool = False  # of a reference that is given for its one value
    keeps_references: bool = False  # it calculates arrays, yet in a plain formula not references
    resizes: tuple[str, str] | None = None  # the first takes the shape of the second
    overruns: tuple[str, str] | None = None  # the first is read on to the length of the second
    criteria: str | None = None  # the first criterion. Each follows its range, and only matches are read
    database: bool = False  # it takes a database, a field and a range of criteria, which may be formulas

    # What it gives.
    branches: Sequence[str] | Callable[[int, int], bool] = ()  # one of these arguments, just as it is
    picks: Sequence[str] = ()  # one of the values in these arguments, or a number near it
    reference: Literal["part", "new"] | None = None  # perhaps part of an argument's, or one that it works out
    spills: Spills | Callable[[Written], Spills] | None = None  # where its annotation allows an array
    shaped_like: str | None = None  # no array unless this argument is one, if it is given
    counts_from_one: bool = False  # a number of at least 1
    converts: Literal["from text", "to text"] | None = None  # a number or a date, by the locale
    gives_date: bool = False
    refuses: Callable[[Written], str | None] | None = None  # why a call cannot be computed

    form: Form | None = None
    fold: Fold | None = None

    @property
    def draws(self) -> bool:
        """Whether two calls in one calculation may differ."""
        return self.volatile is True

    @property
    def gives_reference(self) -> bool:
        """Other than through its branches."""
        return self.reference is not None

    @property
    def makes_reference(self) -> bool:
        return self.reference == "new"

    def refusal(self, arguments: Sequence[nodes.Node]) -> str | None:
        return self.refuses(as_written(arguments)) if self.refuses else None


def as_written(arguments: Sequence[nodes.Node]) -> Written:
    return [
        node.value if type(node) is nodes.Literal else Range if type(node) is nodes.Area else ...
        for node in arguments
    ]
