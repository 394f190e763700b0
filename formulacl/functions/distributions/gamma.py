"""The gamma function, and the gamma, chi-squared, exponential and Weibull distributions."""

from __future__ import annotations

import math

from formulacl.functions.core.declaration import function
from formulacl.functions.distributions.checks import freedom, require
from formulacl.functions.distributions.special import gamma_quantile, gamma_slope, gamma_tails


@function
def gamma(number: float) -> float:
    """The gamma function."""
    require(number > 0 or number != math.floor(number))
    return math.gamma(number)


@function(aliases=["GAMMALN.PRECISE"])
def gammaln(x: float) -> float:
    """The natural logarithm of the gamma function."""
    require(x > 0)
    return math.lgamma(x)


@function(name="GAMMA.DIST", aliases=["GAMMADIST"])
def gamma_dist(x: float, alpha: float, beta: float, cumulative: bool) -> float:
    """The gamma distribution with shape alpha and scale beta."""
    require(x >= 0 and alpha > 0 and beta > 0)
    if cumulative:
        return gamma_tails(alpha, x / beta).lower
    if x == 0:
        require(alpha >= 1)
        return 1 / beta if alpha == 1 else 0.0
    return gamma_slope(alpha, x / beta) / x


@function(name="GAMMA.INV", aliases=["GAMMAINV"])
def gamma_inv(probability: float, alpha: float, beta: float) -> float:
    """The inverse of the cumulative gamma distribution."""
    require(0 <= probability <= 1 and alpha > 0 and beta > 0)
    return beta * gamma_quantile(alpha, probability, 1 - probability)


@function(name="CHISQ.DIST")
def chisq_dist(x: float, deg_freedom: float, cumulative: bool) -> float:
    """The chi-squared distribution."""
    return gamma_dist(x, freedom(deg_freedom) / 2, 2.0, cumulative)


@function(name="CHISQ.DIST.RT", aliases=["CHIDIST"])
def chisq_dist_rt(x: float, deg_freedom: float) -> float:
    """The right tail of the chi-squared distribution."""
    require(x >= 0)
    return gamma_tails(freedom(deg_freedom) / 2, x / 2).upper


@function(name="CHISQ.INV")
def chisq_inv(probability: float, deg_freedom: float) -> float:
    """The inverse of the cumulative chi-squared distribution."""
    return gamma_inv(probability, freedom(deg_freedom) / 2, 2.0)


@function(name="CHISQ.INV.RT", aliases=["CHIINV"])
def chisq_inv_rt(probability: float, deg_freedom: float) -> float:
    """The inverse of the right tail of the chi-squared distribution."""
    require(0 <= probability <= 1)
    return 2 * gamma_quantile(freedom(deg_freedom) / 2, 1 - probability, probability)


@function(name="EXPON.DIST", aliases=["EXPONDIST"])
def expon_dist(x: float, rate: float, cumulative: bool) -> float:
    """The exponential distribution."""
    require(x >= 0 and rate > 0)
    return -math.expm1(-rate * x) if cumulative else rate * math.exp(-rate * x)


@function(name="WEIBULL.DIST", aliases=["WEIBULL"])
def weibull_dist(x: float, alpha: float, beta: float, cumulative: bool) -> float:
    """The Weibull distribution with shape alpha and scale beta."""
    require(x >= 0 and alpha > 0 and beta > 0)
    if x == 0:
        return 0.0
    if x > beta and alpha * math.log(x / beta) > 700:
        return 1.0 if cumulative else 0.0
    hazard = math.pow(x / beta, alpha)
    if cumulative:
        return -math.expm1(-hazard)
    return alpha / beta * math.pow(x / beta, alpha - 1) * math.exp(-hazard)
