"""The normal and lognormal distributions."""

from __future__ import annotations

import math

from formulacl.functions.core.declaration import function

_ROOT_HALF = math.sqrt(0.5)


@function
def normsdist(z: float) -> float:
    """The cumulative standard normal distribution."""
    return 0.5 * math.erfc(-z * _ROOT_HALF)


@function
def phi(x: float) -> float:
    """The density of the standard normal distribution."""
    return math.exp(-0.5 * x * x) / math.sqrt(math.tau)


@function(name="NORM.S.DIST")
def norm_s_dist(z: float, cumulative: bool) -> float:
    """The standard normal distribution."""
    return normsdist(z) if cumulative else phi(z)
