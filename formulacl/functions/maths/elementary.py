"""Signs, division, powers and logarithms."""

from __future__ import annotations

import math
from typing import Annotated

from formulacl.functions.core import operators
from formulacl.functions.core.declaration import StrictFloat, WhenEmpty, function
from formulacl.sheet.values import CellError

# MOD refuses a quotient of this size.
_LARGEST_QUOTIENT = 1_125_900_000_000.0


@function
def abs_(number: float) -> float:
    """The number without its sign."""
    return abs(number)


@function
def sign(number: float) -> float:
    """1 for a positive number, -1 for a negative one, and 0 for 0."""
    return 1.0 if number > 0 else -1.0 if number < 0 else 0.0


@function
def mod(number: float, divisor: float) -> float:
    """The remainder of a division, with the sign of the divisor."""
    if abs(number / divisor) >= _LARGEST_QUOTIENT:
        raise CellError.NUM
    return number % divisor


@function
def quotient(numerator: StrictFloat, denominator: StrictFloat) -> float:
    """The whole part of a division."""
    return math.trunc(numerator / denominator)


@function
def power(number: float, exponent: float) -> float:
    """A number raised to a power."""
    return operators.power(number, exponent)


@function
def sqrt(number: float) -> float:
    """The positive square root."""
    return math.sqrt(number)


@function
def sqrtpi(number: StrictFloat) -> float:
    """The square root of a number times pi."""
    return math.sqrt(number * math.pi)


@function
def exp(number: float) -> float:
    """e raised to a power."""
    return math.exp(number)


@function
def ln(number: float) -> float:
    """The natural logarithm."""
    return math.log(number)


@function
def log10(number: float) -> float:
    """The logarithm to base 10."""
    return math.log10(number)


@function
def log(number: float, base: Annotated[float | None, WhenEmpty(0.0)] = None) -> float:
    """The logarithm to a base, 10 by default."""
    if base is None:
        return math.log10(number)
    return math.log(number) / math.log(base)
