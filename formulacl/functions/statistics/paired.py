"""Correlation, and the straight line through pairs of numbers."""

from __future__ import annotations

import math

from formulacl.functions.core.declaration import Matrix, function
from formulacl.functions.core.keeping import kept
from formulacl.functions.core.ranges import Range
from formulacl.functions.core.traits import Form
from formulacl.functions.maths.pairs import pair_count, pair_total, paired
from formulacl.records import NamedTuple
from formulacl.sheet.values import CellError


class Moments(NamedTuple):
    """The last three are sums of products of deviations from the means."""

    size: int
    mean_y: float
    mean_x: float
    yy: float
    xx: float
    xy: float


def _moments(ys: Range, xs: Range) -> Moments:
    pairs = paired(ys, xs)
    size = pair_count(pairs)
    mean_y = pair_total(pairs, lambda y, x: y) / size
    mean_x = pair_total(pairs, lambda y, x: x) / size
    return Moments(
        size,
        mean_y,
        mean_x,
        pair_total(pairs, lambda y, x: (y - mean_y) * (y - mean_y)),
        pair_total(pairs, lambda y, x: (x - mean_x) * (x - mean_x)),
        pair_total(pairs, lambda y, x: (x - mean_x) * (y - mean_y)),
    )


def moments_of(ys: Range, xs: Range) -> Moments:
    return kept(_moments, ys, xs)


@function(name="COVARIANCE.P", aliases=["COVAR"], form=Form.PAIRED)
def covariance_p(array1: Matrix, array2: Matrix) -> float:
    """The covariance of a whole population."""
    moments = moments_of(array1, array2)
    return moments.xy / moments.size


@function(name="COVARIANCE.S", form=Form.PAIRED)
def covariance_s(array1: Matrix, array2: Matrix) -> float:
    """The covariance of a population, estimated from a sample."""
    moments = moments_of(array1, array2)
    return moments.xy / (moments.size - 1)


@function(aliases=["PEARSON"], form=Form.PAIRED)
def correl(array1: Matrix, array2: Matrix) -> float:
    """Pearson's correlation coefficient."""
    moments = moments_of(array1, array2)
    spread = moments.xx * moments.yy
    # One root keeps a perfect correlation at exactly 1; two keep extreme scales in range.
    scale = math.sqrt(spread) if 1e-300 < spread < 1e300 else math.sqrt(moments.xx) * math.sqrt(moments.yy)
    return moments.xy / scale


@function(form=Form.PAIRED)
def rsq(known_ys: Matrix, known_xs: Matrix) -> float:
    """The square of the correlation coefficient."""
    correlation = correl(known_ys, known_xs)
    return correlation * correlation


@function(form=Form.PAIRED)
def slope(known_ys: Matrix, known_xs: Matrix) -> float:
    """The slope of the least-squares line."""
    moments = moments_of(known_ys, known_xs)
    return moments.xy / moments.xx


@function(name="FORECAST.LINEAR", aliases=["FORECAST"], form=Form.PAIRED)
def forecast_linear(x: float, known_ys: Matrix, known_xs: Matrix) -> float:
    """The value of the least-squares line at x."""
    moments = moments_of(known_ys, known_xs)
    gradient = moments.xy / moments.xx
    return moments.mean_y - gradient * moments.mean_x + gradient * x


@function(form=Form.PAIRED)
def intercept(known_ys: Matrix, known_xs: Matrix) -> float:
    """The value of the least-squares line at 0."""
    return forecast_linear(0.0, known_ys, known_xs)


@function(form=Form.PAIRED)
def steyx(known_ys: Matrix, known_xs: Matrix) -> float:
    """The standard error of the values that the least-squares line predicts."""
    moments = moments_of(known_ys, known_xs)
    if moments.size < 3:
        raise CellError.DIV0
    return math.sqrt(max(moments.yy - moments.xy * moments.xy / moments.xx, 0.0) / (moments.size - 2))


@function
def fisher(x: float) -> float:
    """Fisher's transformation of a correlation."""
    return math.atanh(x)


@function
def fisherinv(y: float) -> float:
    """The inverse of Fisher's transformation."""
    return math.tanh(y)
