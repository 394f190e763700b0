"""Cell values as Python objects, and as the 64-bit boxes that columns and device buffers hold.

A number is its IEEE bits. Everything else is a NaN pattern, only ever handled as a signed integer, and
ordered so that one comparison classifies it: numbers < BLANK < TEXT < LOGICAL < ERROR < UNKNOWN < PENDING.
kernels/values.cl holds the same constants.
"""

from __future__ import annotations

import struct
from typing import Any, TypeAlias

import numpy as np

TAG_SHIFT = 48
PAYLOAD = (1 << TAG_SHIFT) - 1
BLANK = 0x7FF9 << TAG_SHIFT
TEXT = 0x7FFA << TAG_SHIFT  # plus an index into the string pool
LOGICAL = 0x7FFB << TAG_SHIFT  # plus 0 or 1
ERROR = 0x7FFC << TAG_SHIFT  # plus the number that ERROR.TYPE gives
PENDING = 0x7FFD << TAG_SHIFT  # a formula cell that awaits calculation
UNKNOWN = PENDING - 1  # a formula cell that has no value. Callers see #NAME?, and no formula can read it

SMALLEST_NORMAL = 2.2250738585072014e-308
LARGEST = 1.7976931348623157e308

ERROR_TEXTS = {
    1: "#NULL!",
    2: "#DIV/0!",
    3: "#VALUE!",
    4: "#REF!",
    5: "#NAME?",
    6: "#NUM!",
    7: "#N/A",
    8: "#GETTING_DATA",
    9: "#SPILL!",
    10: "#CONNECT!",
    11: "#BLOCKED!",
    12: "#UNKNOWN!",
    13: "#FIELD!",
    14: "#CALC!",
    16: "#BUSY!",
    19: "#PYTHON!",
}
ERROR_CODES = {text: code for code, text in ERROR_TEXTS.items()}

# As `NDArray`, whose module is slow to import.
Boxes: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Mask: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
Positions: TypeAlias = np.ndarray[Any, np.dtype[np.intp]]
Integers: TypeAlias = np.ndarray[Any, np.dtype[np.int32]]


class _Fresh:
    """Gives a new error on each access, so that raising one leaves no traceback on a shared object."""

    def __init__(self, code: int) -> None:
        self._code = code

    def __get__(self, instance: object, owner: type[CellError]) -> CellError:
        return CellError(self._code)


class CellError(Exception):
    """An Excel error. It is a cell's value, and a worksheet function may raise it. Compare with `==`."""

    NULL = _Fresh(1)
    DIV0 = _Fresh(2)
    VALUE = _Fresh(3)
    REF = _Fresh(4)
    NAME = _Fresh(5)
    NUM = _Fresh(6)
    NA = _Fresh(7)
    SPILL = _Fresh(9)
    CALC = _Fresh(14)

    @property
    def code(self) -> int:
        """The number that ERROR.TYPE gives."""
        code: int = self.args[0]
        return code

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CellError) and self.args == other.args

    def __hash__(self) -> int:
        return hash(self.args)

    def __str__(self) -> str:
        return ERROR_TEXTS[self.code]

    def __repr__(self) -> str:
        return f"CellError({self})"


Value: TypeAlias = float | str | bool | CellError | None

_DOUBLE, _WORD = struct.Struct("d"), struct.Struct("q")


def number_box(number: float) -> int:
    box: int = _WORD.unpack(_DOUBLE.pack(number))[0]
    return box


def box_number(box: int) -> float:
    number: float = _DOUBLE.unpack(_WORD.pack(box))[0]
    return number


def error_box(error: CellError) -> int:
    return ERROR + error.code


def is_text(boxes: Boxes) -> Mask:
    return (boxes >= TEXT) & (boxes < LOGICAL)


def is_logical(boxes: Boxes) -> Mask:
    return (boxes >= LOGICAL) & (boxes < ERROR)


def raise_first_error(boxes: Boxes) -> None:
    """Raise the first error in row order, if there is one."""
    if boxes.size and boxes.max() >= ERROR:
        raise CellError(int(boxes[boxes >= ERROR][0]) - ERROR)
