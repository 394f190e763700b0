"""Bounds on what a workbook may ask for. docs/limits.md explains each."""

import os

from formulacl.errors import InputError, LimitError


def _setting(name: str, default: int) -> int:
    variable = f"FORMULACL_MAX_{name}"
    text = os.environ.get(variable, str(default))
    if not text.isdecimal():
        raise InputError(f"{variable} must be a whole number, not {text!r}")
    return int(text)


def passed(name: str, fault: str) -> LimitError:
    """The error for going past a limit that can be raised."""
    return LimitError(f"{fault} (FORMULACL_MAX_{name} raises the limit)")


UNPACKED_BYTES = _setting("UNPACKED_BYTES", 16 << 30)
PART_BYTES = _setting("PART_BYTES", 128 << 20)  # a part that is parsed whole
PARTS = _setting("PARTS", 100_000)
SPANNED_CELLS = _setting("SPANNED_CELLS", 200_000_000)  # per sheet, gaps inside a column included
ARRAY_CELLS = _setting("ARRAY_CELLS", 1 << 24)
CHARACTERS = _setting("CHARACTERS", 1 << 30)  # in all the distinct texts of a workbook
LAMBDA_DEPTH = _setting("LAMBDA_DEPTH", 1_100)
LAMBDA_OVERFLOWS = _setting("LAMBDA_OVERFLOWS", 500)  # in one calculation
RECURSIVE_CALLS = _setting("RECURSIVE_CALLS", 300_000)
REGEX_SECONDS = _setting("REGEX_SECONDS", 1)
REGEX_TIMEOUTS = _setting("REGEX_TIMEOUTS", 3)  # in one calculation
ITERATED_CELLS = _setting("ITERATED_CELLS", 300_000)  # in one calculation, if ITERATIONS is exceeded
FORMULA_LENGTH = 32_768
FORMULA_NESTING = 128
FORMULA_DEPTH = 4_500  # operations that each take the result of the last; Excel's length allows 4,095
UNION_AREAS = 65_536
TEXT_LENGTH = 32_767
ITERATIONS = 32_767
