// Exponentials, logarithms and powers, without tables or branches on the usual path. Each rounds once, from
// a pair, so a result that a double can hold (10^2, log10(1000)) is exact. Polynomials are Chebyshev fits.

// ln 2. The high part ends in zeros, so that its multiples are exact.
#define FCL_LN2_HIGH 0x1.62e42fefa2p-1
#define FCL_LN2_LOW 7.371002565167799e-13

// (e^r - 1 - r - r^2/2) / r^3, for |r| <= ln(2)/2.
__constant double fcl_exp_terms[10] = {
    0.16666666666666669, 0.041666666666666664, 0.008333333333330039, 0.0013888888888886537,
    0.00019841269863171557, 2.4801587317228724e-05, 2.7557268276905696e-06, 2.7557282838800484e-07,
    2.5100472505694996e-08, 2.09112987659402e-09};

// (2 atanh(s) - 2s - 2s^3/3) / s^5 in s^2, for |s| <= 3 - sqrt(8).
__constant double fcl_log_terms[8] = {
    0.4, 0.2857142857142937, 0.22222222221652765, 0.18181818336099848,
    0.1538459488700718, 0.1333480879881234, 0.11706126464563398, 0.11724327060846747};

// e^(x + low) = 2^k (1 + the pair), for |x| < 2000.
FCL_INLINE fcl_pair fcl_exp_parts(real x, real low, real *k) {
    *k = fcl_nearest(x * 1.4426950408889634);
    fcl_pair r = fcl_sum(fma(*k, (real)-FCL_LN2_HIGH, x), fma(*k, (real)-FCL_LN2_LOW, low));
    fcl_pair square = fcl_product(r.high, 0.5 * r.high);
    fcl_pair lead = fcl_sum(r.high, square.high);
    real rest = fma(r.low, lead.high, r.low) + (lead.low + square.low);
    real cube = r.high * r.high * r.high;
    return fcl_join(lead.high, fma(cube, fcl_polynomial(r.high, fcl_exp_terms, 10), rest));
}

FCL_INLINE real fcl_exp_pair(real x, real low) {
    mask extreme = fabs(x) > 750.0;
    real k;
    fcl_pair part = fcl_exp_parts(extreme ? copysign((real)750.0, x) : x, extreme ? (real)0.0 : low, &k);
    fcl_pair whole = fcl_sum(1.0, part.high);
    return fcl_scale(whole.high + (whole.low + part.low), k);
}

static real fcl_exp(real x) {
    return fcl_exp_pair(x, 0.0);
}

static real fcl_expm1(real x) {
    real k;
    fcl_pair part = fcl_exp_parts(x > 750.0 ? (real)750.0 : x < -40.0 ? (real)-40.0 : x, 0.0, &k);
    real one = fcl_two_to(k > 200.0 ? (real)-200.0 : -k);
    fcl_pair base = fcl_sum(k < 0.0 ? -one : (real)1.0, k < 0.0 ? (real)1.0 : -one);
    fcl_pair whole = fcl_sum(base.high, part.high);
    return x == 0.0 ? x : fcl_scale(whole.high + (whole.low + base.low + part.low), k);
}

// For a positive, finite x. `precise` gives 64 bits in place of 58, as a power needs.
FCL_INLINE fcl_pair fcl_log_pair(real x, int precise) {
    mask subnormal = x < 0x1p-1022;
    // x = 2^k (1 + f), where 1 + f lies between sqrt(1/2) and sqrt(2).
    bits shifted = as_bits(subnormal ? x * 0x1p54 : x) + (0x3FF0000000000000UL - 0x3FE6A09E667F3BCDUL);
    real k = fcl_small_real(as_word(shifted >> 52)) - (subnormal ? (real)1077.0 : (real)1023.0);
    real f = as_real((shifted & 0xFFFFFFFFFFFFFUL) + 0x3FE6A09E667F3BCDUL) - 1.0;
    // ln(1 + f) = 2 atanh(s), where s = f / (2 + f).
    real inverse = 1.0 / (2.0 + f), s = f * inverse;
    real s_low = fma(-s, f, fma(s, (real)-2.0, f)) * inverse;
    fcl_pair square = fcl_product(s, s);
    real series = square.high * fcl_polynomial(square.high, fcl_log_terms, 8);
    fcl_pair lead = fcl_sum(k * FCL_LN2_HIGH, 2.0 * s);
    real slope = 2.0 + 2.0 * fma(square.high, square.high, square.high);
    real rest = fma(k, (real)FCL_LN2_LOW, fma(s_low, slope, lead.low));
    if (!precise) return fcl_join(lead.high, fma(s * square.high, 0.6666666666666666 + series, rest));
    fcl_pair factor = fcl_sum(0.6666666666666666, series);
    factor.low += 3.700743415417188e-17;
    fcl_pair tail = fcl_times(fcl_times(square, fcl_join(s, 0.0)), factor);
    lead = fcl_sum(lead.high, tail.high);
    return fcl_join(lead.high, lead.low + (tail.low + rest));
}

FCL_INLINE real fcl_log_limits(real x, real logarithm) {
    real limit = x == 0.0 ? (real)-FCL_INFINITY : x > 0.0 ? x : (real)FCL_NAN;
    return (x > 0.0) & (x < FCL_INFINITY) ? logarithm : limit;
}

static real fcl_log(real x) {
    fcl_pair logarithm = fcl_log_pair(x, 0);
    return fcl_log_limits(x, logarithm.high + logarithm.low);
}

FCL_INLINE real fcl_log_times(real x, double high, double low) {
    fcl_pair natural = fcl_log_pair(x, 1);
    fcl_pair logarithm = fcl_times(natural, fcl_join(high, low));
    return fcl_log_limits(x, logarithm.high + logarithm.low);
}

static real fcl_log2(real x) {
    return fcl_log_times(x, 1.4426950408889634, 2.0355273740931033e-17);
}

static real fcl_log10(real x) {
    return fcl_log_times(x, 0.4342944819032518, 1.098319650216765e-17);
}

static real fcl_log1p(real x) {
    fcl_pair sum = fcl_sum(x > 1.0 ? x : (real)1.0, x > 1.0 ? (real)1.0 : x);
    fcl_pair logarithm = fcl_log_pair(sum.high, 0);
    real lost = sum.low / sum.high;
    fcl_pair lead = fcl_sum(logarithm.high, lost);
    real result = lead.high + (lead.low + fma(-0.5 * lost, lost, logarithm.low));
    return x == 0.0 ? x : fcl_log_limits(sum.high, result);
}

// C's rules for a base that is not positive, and for infinities. `size` is the finite case's |x|^y.
FCL_RARE real fcl_pow_limits(real x, real y, real size) {
    real base = fabs(x);
    mask whole = fcl_trunc(y) == y, odd = whole & (fcl_trunc(y * 0.5) != y * 0.5);
    mask limit = (base == 0.0) | (base == FCL_INFINITY) | (fabs(y) == FCL_INFINITY);
    size = limit ? ((base > 1.0) ^ (y < 0.0) ? (real)FCL_INFINITY : (real)0.0) : size;
    size = base == 1.0 ? (real)1.0 : size;
    mask undefined = (x != x) | (y != y) | ((x < 0.0) & !whole & !limit);
    real result = undefined ? (real)FCL_NAN : odd ? copysign(size, x) : size;
    return (x == 1.0) | (y == 0.0) ? (real)1.0 : result;
}

static real fcl_pow(real x, real y) {
    fcl_pair logarithm = fcl_log_pair(fabs(x), 1);
    logarithm = fcl_sum(logarithm.high, logarithm.low);
    fcl_pair exponent = fcl_product(logarithm.high, y);
    real size = fcl_exp_pair(exponent.high, fma(logarithm.low, y, exponent.low));
    if (fcl_any(!((x > 0.0) & (x < FCL_INFINITY) & (fabs(y) < FCL_INFINITY))))
        return fcl_pow_limits(x, y, size);
    return size;
}
