"""The error function, and the step functions."""

from __future__ import annotations

import math

from formulacl.functions.core.declaration import StrictFloat, function


@function
def erf(lower: StrictFloat, upper: StrictFloat | None = None) -> float:
    """The error function, integrated from 0 to a limit or between two limits."""
    if upper is None:
        return math.erf(lower)
    if lower * upper > 1:  # both in one tail, where erf has lost the digits
        return math.copysign(1.0, lower) * (math.erfc(abs(lower)) - math.erfc(abs(upper)))
    return math.erf(upper) - math.erf(lower)


@function(name="ERF.PRECISE")
def erf_precise(x: StrictFloat) -> float:
    """The error function."""
    return math.erf(x)


@function(name="ERFC.PRECISE", aliases=["ERFC"])
def erfc_precise(x: StrictFloat) -> float:
    """The complementary error function."""
    return math.erfc(x)


@function
def delta(first: StrictFloat, second: StrictFloat = 0.0) -> float:
    """1 if two numbers are equal, and otherwise 0."""
    return 1.0 if first == second else 0.0


@function
def gestep(number: StrictFloat, step: StrictFloat = 0.0) -> float:
    """1 if a number has reached the step, and otherwise 0."""
    return 1.0 if number >= step else 0.0
