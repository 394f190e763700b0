"""The normal and lognormal distributions."""

from __future__ import annotations

import math

from formulacl.functions.core.declaration import function
from formulacl.functions.distributions.special import polynomial
from formulacl.sheet.values import CellError

_ROOT_HALF = math.sqrt(0.5)
_ROOT_TAU = math.sqrt(math.tau)

# Numerators and denominators of Wichura's quantile approximations (algorithm AS 241), good to 16 digits.
_CENTRE = (
    (
        2509.0809287301227,
        33430.57558358813,
        67265.7709270087,
        45921.95393154987,
        13731.69376550946,
        1971.5909503065513,
        133.14166789178438,
        3.3871328727963665,
    ),
    (
        5226.495278852854,
        28729.085735721943,
        39307.89580009271,
        21213.794301586597,
        5394.196021424751,
        687.1870074920579,
        42.31333070160091,
        1.0,
    ),
)
_TAIL = (
    (
        0.0007745450142783414,
        0.022723844989269184,
        0.2417807251774506,
        1.2704582524523684,
        3.6478483247632045,
        5.769497221460691,
        4.630337846156546,
        1.4234371107496835,
    ),
    (
        1.0507500716444169e-09,
        0.0005475938084995345,
        0.015198666563616457,
        0.14810397642748008,
        0.6897673349851,
        1.6763848301838038,
        2.053191626637759,
        1.0,
    ),
)
_FAR_TAIL = (
    (
        2.0103343992922881e-07,
        2.7115555687434876e-05,
        0.0012426609473880784,
        0.026532189526576124,
        0.29656057182850487,
        1.7848265399172913,
        5.463784911164114,
        6.657904643501103,
    ),
    (
        2.0442631033899397e-15,
        1.421511758316446e-07,
        1.8463183175100548e-05,
        0.0007868691311456133,
        0.014875361290850615,
        0.1369298809227358,
        0.599832206555888,
        1.0,
    ),
)


def _rational(x: float, coefficients: tuple[tuple[float, ...], tuple[float, ...]]) -> float:
    return polynomial(x, coefficients[0]) / polynomial(x, coefficients[1])


@function
def normsdist(z: float) -> float:
    """The cumulative standard normal distribution."""
    return 0.5 * math.erfc(-z * _ROOT_HALF)


@function
def phi(x: float) -> float:
    """The density of the standard normal distribution."""
    return math.exp(-0.5 * x * x) / _ROOT_TAU


@function
def gauss(z: float) -> float:
    """The chance that a standard normal variable lies between 0 and z."""
    return 0.5 * math.erf(z * _ROOT_HALF)


@function(name="NORM.S.DIST")
def norm_s_dist(z: float, cumulative: bool) -> float:
    """The standard normal distribution."""
    return normsdist(z) if cumulative else phi(z)


@function(name="NORM.S.INV", aliases=["NORMSINV"])
def norm_s_inv(probability: float) -> float:
    """The inverse of the cumulative standard normal distribution."""
    if not 0 < probability < 1:
        raise CellError.NUM
    excess = probability - 0.5
    if abs(excess) <= 0.425:
        return excess * _rational(0.180625 - excess * excess, _CENTRE)
    depth = math.sqrt(-math.log(min(probability, 1 - probability)))
    size = _rational(depth - 1.6, _TAIL) if depth <= 5 else _rational(depth - 5, _FAR_TAIL)
    return math.copysign(size, excess)


@function
def standardize(x: float, mean: float, standard_dev: float) -> float:
    """How many standard deviations a number lies above the mean."""
    if standard_dev <= 0:
        raise CellError.NUM
    return (x - mean) / standard_dev


@function(name="NORM.DIST", aliases=["NORMDIST"])
def norm_dist(x: float, mean: float, standard_dev: float, cumulative: bool) -> float:
    """The normal distribution."""
    z = standardize(x, mean, standard_dev)
    return normsdist(z) if cumulative else phi(z) / standard_dev


@function(name="NORM.INV", aliases=["NORMINV"])
def norm_inv(probability: float, mean: float, standard_dev: float) -> float:
    """The inverse of the cumulative normal distribution."""
    if standard_dev <= 0:
        raise CellError.NUM
    return mean + standard_dev * norm_s_inv(probability)


@function(name="LOGNORM.DIST")
def lognorm_dist(x: float, mean: float, standard_dev: float, cumulative: bool) -> float:
    """The distribution of a variable whose logarithm is normal."""
    result = norm_dist(math.log(x), mean, standard_dev, cumulative)
    return result if cumulative else result / x


@function
def lognormdist(x: float, mean: float, standard_dev: float) -> float:
    """The cumulative lognormal distribution."""
    return lognorm_dist(x, mean, standard_dev, True)


@function(name="LOGNORM.INV", aliases=["LOGINV"])
def lognorm_inv(probability: float, mean: float, standard_dev: float) -> float:
    """The inverse of the cumulative lognormal distribution."""
    return math.exp(norm_inv(probability, mean, standard_dev))
