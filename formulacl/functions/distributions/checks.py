"""The ranges that Excel allows for the parameters of distributions. Outside them the result is #NUM!."""

from __future__ import annotations

import math

from formulacl.sheet.values import CellError


def require(condition: bool) -> None:
    if not condition:
        raise CellError.NUM


def freedom(degrees: float) -> float:
    """Degrees of freedom, without their fraction."""
    require(1 <= degrees <= 1e10)
    return float(math.floor(degrees))
