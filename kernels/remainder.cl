// Exact remainders: C's `fmod`, and Python's `%` and `//`.

// Exact while the quotient is below 2^52: it is then right or one too large.
FCL_INLINE real fcl_reduce(real rest, real divisor) {
    rest = fma(-fcl_trunc(rest / divisor), divisor, rest);
    return rest < 0.0 ? rest + divisor : rest;
}

// Takes away multiples of the divisor, 50 bits at a time, until the quotient is small.
FCL_RARE real fcl_reduce_far(real rest, real divisor) {
    word digits = as_word(divisor < 0x1p-1022 ? divisor * 0x1p54 : divisor) & 0xFFFFFFFFFFFFFL;
    while (fcl_any(rest > divisor * 0x1p52)) {
        real multiple = as_real((as_word(rest) & 0x7FF0000000000000L) | digits) * 0x1p-50;
        rest = rest > divisor * 0x1p52 ? fcl_reduce(rest, multiple) : rest;
    }
    return rest;
}

static real fcl_fmod(real x, real y) {
    real divisor = fabs(y);
    mask defined = (fabs(x) < FCL_INFINITY) & (divisor > 0.0);
    real rest = defined ? fabs(x) : (real)0.0;
    if (fcl_any(rest > divisor * 0x1p52)) rest = fcl_reduce_far(rest, divisor);
    rest = rest < divisor ? rest : fcl_reduce(rest, divisor);
    return defined ? copysign(rest, x) : (real)FCL_NAN;
}

static real fcl_mod(real x, real y) {
    real rest = fcl_fmod(x, y);
    return rest == 0.0 ? copysign((real)0.0, y) : (rest < 0.0) ^ (y < 0.0) ? rest + y : rest;
}

static real fcl_floordiv(real x, real y) {
    real rest = fcl_fmod(x, y), quotient = (x - rest) / y;
    quotient = (rest != 0.0) & ((rest < 0.0) ^ (y < 0.0)) ? quotient - 1.0 : quotient;
    real whole = fcl_floor(quotient);
    whole = quotient - whole > 0.5 ? whole + 1.0 : whole;
    return y == 0.0 ? x / y : quotient == 0.0 ? copysign((real)0.0, x / y) : whole;
}
