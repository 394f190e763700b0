"""The incomplete gamma and beta functions, and their inverses.

The smaller tail is always worked out directly, so it keeps its relative accuracy however small it is.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError

_CONVERGED = 3e-16
_MOST_TERMS = 50_000
_TINY, _HUGE = 1e-307, 1e307

_STIRLING_SERIES = (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_ODD_RECIPROCALS = (1 / 17, 1 / 15, 1 / 13, 1 / 11, 1 / 9, 1 / 7, 1 / 5, 1 / 3)

# Past this shape, three terms of Temme's uniform expansion replace thousands of terms of a series.
_LARGE_SHAPE = 1e5
_TEMME_0 = (-571 / 261273600, 1 / 25515, -139 / 777600, 1 / 2835, 1 / 864, -2 / 135, 1 / 12, -1 / 3)
_TEMME_1 = (1 / 4860, -77 / 77760, 1 / 378, -1 / 288, -1 / 540)
_TEMME_2 = (-139 / 51840, 25 / 6048)


class Tails(NamedTuple):
    lower: float
    upper: float
    slope: float  # of `lower`, against the logarithm of x (gamma) or of the odds x / (1 - x) (beta)


def polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    """The highest power comes first."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def _stirling_error(z: float) -> float:
    """The logarithm of the gamma function, less Stirling's formula for it."""
    error = 0.0
    while z < 10:
        error += (z + 0.5) * math.log1p(1 / z) - 1
        z += 1
    return error + polynomial(1 / (z * z), _STIRLING_SERIES) / z


def _deviance(count: float, mean: float) -> float:
    """count * log(count / mean) + mean - count, which cancels when the two are close."""
    gap = (count - mean) / (count + mean)
    if abs(gap) < 0.1:
        return gap * (count - mean + 2 * count * gap * gap * polynomial(gap * gap, _ODD_RECIPROCALS))
    ratio = mean / count
    if ratio == 0 or ratio > _HUGE:
        return mean if ratio > 0 else math.inf
    return mean - count - count * math.log(ratio)


def gamma_slope(a: float, x: float) -> float:
    """x^a e^-x / gamma(a), in Loader's saddle-point form, where no large logarithms cancel."""
    return math.sqrt(a / math.tau) * math.exp(-_stirling_error(a) - _deviance(a, x))


def beta_slope(a: float, b: float, x: float, y: float) -> float:
    """x^a y^b / beta(a, b), likewise. The caller gives y = 1 - x, as it often knows more of its digits."""
    both = a + b
    errors = _stirling_error(both) - _stirling_error(a) - _stirling_error(b)
    exponent = errors - _deviance(a, both * x) - _deviance(b, both * y)
    return math.sqrt(a / both * b / math.tau) * math.exp(exponent)


def _continued_fraction(first: float, term: Callable[[float], tuple[float, float]]) -> float:
    """first + a1 / (b1 + a2 / (b2 + ...)) by Lentz's method, where `term(n)` is (an, bn)."""
    value, above, below = first, first, 0.0
    for index in range(1, _MOST_TERMS):
        numerator, denominator = term(index)
        below = 1 / (denominator + numerator * below)
        above = denominator + numerator / above
        value *= above * below
        if abs(above * below - 1) < _CONVERGED:
            return value
    raise CellError.NUM


def _large_gamma_tails(a: float, x: float, slope: float) -> Tails:
    deviance = _deviance(a, x)
    root = math.copysign(math.sqrt(deviance), x - a)
    eta = root * math.sqrt(2 / a)
    series = polynomial(eta, _TEMME_0) + (polynomial(eta, _TEMME_1) + polynomial(eta, _TEMME_2) / a) / a
    correction = series * math.exp(-deviance) / math.sqrt(math.tau * a)
    return Tails(0.5 * math.erfc(-root) - correction, 0.5 * math.erfc(root) + correction, slope)


def gamma_tails(a: float, x: float) -> Tails:
    """The regularised incomplete gamma functions P(a, x) and Q(a, x)."""
    slope = gamma_slope(a, x)
    if slope == 0:
        return Tails(0.0, 1.0, 0.0) if x < a else Tails(1.0, 0.0, 0.0)
    if a > _LARGE_SHAPE:
        return _large_gamma_tails(a, x, slope)
    if x >= a + 1:
        upper = slope / _continued_fraction(x - a + 1, lambda n: (n * (a - n), x - a + 1 + 2 * n))
        return Tails(1 - upper, upper, slope)
    total, term, terms = 1.0, 1.0, 0
    while term > total * 1e-18:
        terms += 1
        term *= x / (a + terms)
        total += term
    lower = min(slope / a * total, 1.0)
    return Tails(lower, 1 - lower, slope)


def _beta_fraction(a: float, b: float, x: float, y: float) -> float:
    """DiDonato and Morris's form, which stays accurate for large a with x close to 1."""
    lead = a * y - b * x + 1

    def term(n: float) -> tuple[float, float]:
        span = a + (2 * n - 1)
        shared = n * (b - n) * x / span
        numerator = (a + (n - 1)) / span * (a + b + (n - 1)) * x * shared
        return numerator, n + shared + (a + n) / (span + 2) * (lead + n * (1 + y))

    return _continued_fraction(a / (a + 1) * lead, term)


def beta_tails(a: float, b: float, x: float, y: float) -> Tails:
    """The regularised incomplete beta function and its complement, for y = 1 - x."""
    slope = beta_slope(a, b, x, y)
    mirrored = x * (b + 1) > y * (a + 1)
    if mirrored:
        a, b, x, y = b, a, y, x
    near = min(slope / _beta_fraction(a, b, x, y), 1.0) if slope > 0 else 0.0
    return Tails(1 - near, near, slope) if mirrored else Tails(near, 1 - near, slope)


def odds_tails(a: float, b: float, odds: float) -> Tails:
    """`beta_tails` where x / (1 - x) is known."""
    return beta_tails(a, b, odds / (1 + odds) if odds < _HUGE else 1.0, 1 / (1 + odds))


def _invert(tails_at: Callable[[float], Tails], lower: float, upper: float, x: float) -> float:
    """Where the tails are `lower` and `upper`, starting from x.

    Newton's method on logarithms of both axes, where either tail is concave, kept inside a bracket.
    """
    if lower == 0:
        return 0.0
    if upper == 0:
        raise CellError.NUM
    rising = lower <= upper
    wanted = math.log(min(lower, upper))
    low, high = 0.0, math.inf
    for _ in range(200):
        tails = tails_at(x)
        tail = tails.lower if rising else tails.upper
        miss = wanted - math.log(tail) if tail > 0 else math.inf
        if (miss > 0) == rising:
            low = x
        else:
            high = x
        if high <= _TINY:
            return 0.0
        if low >= _HUGE:
            return math.inf
        guess = -1.0
        if tail > 0 and tails.slope > 0:
            step = (miss if rising else -miss) * (tail / tails.slope)
            guess = x * math.exp(min(max(step, -700.0), 700.0))
            if abs(miss) < 1e-10 or abs(step) < 1e-15:
                return guess
            guess = min(max(guess, _TINY), _HUGE)
        if not low < guess < high:
            if high - low <= low * 1e-15:
                return low
            guess = _TINY if low == 0 else _HUGE if high == math.inf else math.sqrt(low) * math.sqrt(high)
        x = guess
    raise CellError.NUM


def gamma_quantile(a: float, lower: float, upper: float) -> float:
    return _invert(lambda x: gamma_tails(a, x), lower, upper, a)


def beta_quantile_odds(a: float, b: float, lower: float, upper: float) -> float:
    """The quantile as odds, from which both x and 1 - x follow with all their digits."""
    return _invert(lambda odds: odds_tails(a, b, odds), lower, upper, a / b)
