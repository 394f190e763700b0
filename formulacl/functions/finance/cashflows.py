"""Series of uneven cash flows."""

from __future__ import annotations

from formulacl.functions.core.declaration import function
from formulacl.functions.core.pooled import Numbers


@function
def npv(rate: float, values: Numbers) -> float:
    """The present value of cash flows at the ends of successive periods."""
    total, growth = 0.0, 1.0
    for value in values:
        growth *= 1 + rate
        total += value / growth
    return total
