"""Bessel functions of whole order, to Excel's digits.

Excel has orders 0 and 1 from the classic polynomial and rational fits, good to about 1e-8, and other
orders from recurrences on them. Exact values would differ from its own, so these are the same fits.
"""

from __future__ import annotations

import math

from formulacl.functions.core.declaration import StrictFloat, StrictInt, function
from formulacl.functions.distributions.special import polynomial
from formulacl.sheet.values import CellError

# Coefficients, from the constant term up.
_J0_TOP = (57568490574.0, -13362590354.0, 651619640.7, -11214424.18, 77392.33017, -184.9052456)
_J0_BOTTOM = (57568490411.0, 1029532985.0, 9494680.718, 59272.64853, 267.8532712, 1.0)
_J1_TOP = (72362614232.0, -7895059235.0, 242396853.1, -2972611.439, 15704.48260, -30.16036606)
_J1_BOTTOM = (144725228442.0, 2300535178.0, 18583304.74, 99447.43394, 376.9991397, 1.0)
_Y0_TOP = (-2957821389.0, 7062834065.0, -512359803.6, 10879881.29, -86327.92757, 228.4622733)
_Y0_BOTTOM = (40076544269.0, 745249964.8, 7189466.438, 47447.26470, 226.1030244, 1.0)
_Y1_TOP = (-0.4900604943e13, 0.1275274390e13, -0.5153438139e11, 0.7349264551e9, -0.4237922726e7, 8511.937935)
_Y1_BOTTOM = (0.2499580570e14, 0.4244419664e12, 0.3733650367e10, 22459040.02, 102042.6050, 354.9632885, 1.0)
_P0 = (1.0, -0.1098628627e-2, 0.2734510407e-4, -0.2073370639e-5, 0.2093887211e-6)
_Q0 = (-0.1562499995e-1, 0.1430488765e-3, -0.6911147651e-5, 0.7621095161e-6, -0.934935152e-7)
_P1 = (1.0, 0.183105e-2, -0.3516396496e-4, 0.2457520174e-5, -0.240337019e-6)
_P1_FOR_J = (*_P1[:3], *_P1[2:])  # Excel's J repeats a coefficient, which costs it two digits near 8
_Q1 = (0.04687499995, -0.2002690873e-3, 0.8449199096e-5, -0.88228987e-6, 0.105787412e-6)
_I0_NEAR = (1.0, 3.5156229, 3.0899424, 1.2067492, 0.2659732, 0.0360768, 0.0045813)
_I0_FAR = (
    0.39894228,
    0.01328592,
    0.00225319,
    -0.00157565,
    0.00916281,
    -0.02057706,
    0.02635537,
    -0.01647633,
    0.00392377,
)
_I1_NEAR = (0.5, 0.87890594, 0.51498869, 0.15084934, 0.02658733, 0.00301532, 0.00032411)
_I1_FAR = (
    0.39894228,
    -0.03988024,
    -0.00362018,
    0.00163801,
    -0.01031555,
    0.02282967,
    -0.02895312,
    0.01787654,
    -0.00420059,
)
_K0_NEAR = (-0.57721566, 0.42278420, 0.23069756, 0.03488590, 0.00262698, 0.00010750, 0.0000074)
_K0_FAR = (1.25331414, -0.07832358, 0.02189568, -0.01062446, 0.00587872, -0.00251540, 0.00053208)
_K1_NEAR = (1.0, 0.15443144, -0.67278579, -0.18156897, -0.01919402, -0.00110404, -0.00004686)
_K1_FAR = (1.25331414, 0.23498619, -0.03655620, 0.01504268, -0.00780353, 0.00325614, -0.00068245)

_TWO_OVER_PI = 0.636619772
_LAG0, _LAG1 = 0.785398164, 2.356194491
_RESCALE = 1e10
_MOST_STEPS = 20_000_000  # of a recurrence


def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    return polynomial(x, coefficients[::-1])


def _far(x: float, fit_p: tuple[float, ...], fit_q: tuple[float, ...], lag: float) -> tuple[float, float]:
    """J and Y of order 0 or 1, from 8 on."""
    z = 8 / x
    p, q, phase = _polynomial(fit_p, z * z), z * _polynomial(fit_q, z * z), x - lag
    size, sine, cosine = math.sqrt(_TWO_OVER_PI / x), math.sin(phase), math.cos(phase)
    return size * (cosine * p - sine * q), size * (sine * p + cosine * q)


def _j01(x: float) -> tuple[float, float]:
    if x >= 8:
        return _far(x, _P0, _Q0, _LAG0)[0], _far(x, _P1_FOR_J, _Q1, _LAG1)[0]
    y = x * x
    zeroth = _polynomial(_J0_TOP, y) / _polynomial(_J0_BOTTOM, y)
    return zeroth, x * _polynomial(_J1_TOP, y) / _polynomial(_J1_BOTTOM, y)


def _i01(x: float) -> tuple[float, float]:
    if x < 3.75:
        y = (x / 3.75) * (x / 3.75)
        return _polynomial(_I0_NEAR, y), x * _polynomial(_I1_NEAR, y)
    size = math.exp(x) / math.sqrt(x)
    return size * _polynomial(_I0_FAR, 3.75 / x), size * _polynomial(_I1_FAR, 3.75 / x)


def _upwards(zeroth: float, first: float, x: float, order: int, sign: float) -> float:
    if order > _MOST_STEPS:
        raise CellError.NUM
    below, current = zeroth, first
    for step in range(1, order):
        below, current = current, step * (2 / x) * current + sign * below
        if math.isinf(current):
            raise CellError.NUM
        if current == 0 and below == 0:
            break
    return zeroth if order == 0 else current


def _downwards(x: float, order: int, start: int, sign: float) -> tuple[float, float, float]:
    """Miller's recurrence. On one scale: the order asked for, order 0, and the sum of the even orders."""
    above, current, wanted, evens = 0.0, 1.0, 0.0, 0.0
    for step in range(start, 0, -1):
        above, current = current, step * (2 / x) * current + sign * above
        if abs(current) > _RESCALE:
            scale = 1 / abs(current)
            above, current, wanted, evens = above * scale, current * scale, wanted * scale, evens * scale
        if step % 2 == 1:
            evens += current
        if step == order:
            wanted = above
    return wanted, current, evens


def _vanishes(x: float, order: int) -> bool:
    """Whether J and I of this order underflow, which spares a long recurrence."""
    if x == 0 or order * math.log(x / 2) - math.lgamma(order + 1) + x * x / (4 * order + 4) < -750:
        return True
    if order > _MOST_STEPS:
        raise CellError.NUM
    return False


@function
def besselj(x: StrictFloat, order: StrictInt) -> float:
    """The Bessel function of the first kind."""
    if order < 0:
        raise CellError.NUM
    size = abs(x)
    if order < 2 or size > order:
        zeroth, first = _j01(size)
        result = _upwards(zeroth, first, size, order, -1.0)
    elif _vanishes(size, order):
        result = 0.0
    else:
        wanted, zeroth, evens = _downwards(size, order, (order + int(math.sqrt(40 * order))) // 2 * 2, -1.0)
        result = wanted / (2 * evens - zeroth)
    return -result if x < 0 and order % 2 == 1 else result


@function
def bessely(x: StrictFloat, order: StrictInt) -> float:
    """The Bessel function of the second kind."""
    if order < 0 or x <= 0:
        raise CellError.NUM
    if x >= 8:
        zeroth, first = _far(x, _P0, _Q0, _LAG0)[1], _far(x, _P1, _Q1, _LAG1)[1]
    else:
        j0, j1 = _j01(x)
        y, log = x * x, math.log(x)
        zeroth = _polynomial(_Y0_TOP, y) / _polynomial(_Y0_BOTTOM, y) + _TWO_OVER_PI * j0 * log
        first = x * _polynomial(_Y1_TOP, y) / _polynomial(_Y1_BOTTOM, y) + _TWO_OVER_PI * (j1 * log - 1 / x)
    return _upwards(zeroth, first, x, order, -1.0)


@function
def besseli(x: StrictFloat, order: StrictInt) -> float:
    """The modified Bessel function of the first kind."""
    if order < 0:
        raise CellError.NUM
    size = abs(x)
    i0, i1 = _i01(size)
    if order < 2:
        result = i1 if order == 1 else i0
    elif _vanishes(size, order):
        result = 0.0
    else:
        wanted, zeroth, _ = _downwards(size, order, 2 * (order + int(math.sqrt(40 * order))), 1.0)
        result = wanted / zeroth * i0
    return -result if x < 0 and order % 2 == 1 else result


@function
def besselk(x: StrictFloat, order: StrictInt) -> float:
    """The modified Bessel function of the second kind."""
    if order < 0 or x <= 0:
        raise CellError.NUM
    if x <= 2:
        i0, i1 = _i01(x)
        y, log = x * x / 4, math.log(x / 2)
        zeroth, first = _polynomial(_K0_NEAR, y) - log * i0, log * i1 + _polynomial(_K1_NEAR, y) / x
    else:
        size = math.exp(-x) / math.sqrt(x)
        zeroth, first = size * _polynomial(_K0_FAR, 2 / x), size * _polynomial(_K1_FAR, 2 / x)
    return _upwards(zeroth, first, x, order, 1.0)
