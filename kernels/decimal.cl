// Rounding to 15 significant digits, with the result that printing and reading back would give.

#define FCL_LOG10_2 0.30102999566398120

// 10^k for a whole k from 0 to 22, where it is exact.
FCL_INLINE real fcl_ten_to(real k) {
    word digits = fcl_small_word(k);
    real power = (digits & 1) != 0 ? (real)1e1 : (real)1.0;
    power = (digits & 2) != 0 ? power * 1e2 : power;
    power = (digits & 4) != 0 ? power * 1e4 : power;
    power = (digits & 8) != 0 ? power * 1e8 : power;
    return (digits & 16) != 0 ? power * 1e16 : power;
}

// The whole number nearest to a pair below 2^51, and the even one at a tie.
FCL_INLINE real fcl_nearest_to_pair(fcl_pair x) {
    real whole = fcl_nearest(x.high), excess = x.high - whole;
    return (fabs(excess) == 0.5) & (excess * x.low > 0.0) ? whole + 2.0 * excess : whole;
}

// x 5^k for a whole |k| below 340. Callers apply the 2^k of 10^k apart, so that nothing overflows.
FCL_RARE fcl_pair fcl_times_five_to(real x, real k) {
    word digits = fcl_small_word(fabs(k));
    fcl_pair power = fcl_join(1.0, 0.0), factor = fcl_join(5.0, 0.0);
    for (int bit = 0; bit < 9; bit++) {
        mask set = ((digits >> bit) & 1) != 0;
        fcl_pair next = fcl_times(power, factor);
        power = fcl_sum(set ? next.high : power.high, set ? next.low : power.low);
        next = fcl_times(factor, factor);
        factor = fcl_sum(next.high, next.low);
    }
    fcl_pair product = fcl_times(fcl_join(x, 0.0), power);
    real quotient = x / power.high;
    real remainder = fma(-quotient, power.low, fma(-quotient, power.high, x)) / power.high;
    return fcl_sum(k < 0.0 ? quotient : product.high, k < 0.0 ? remainder : product.low);
}

FCL_RARE real fcl_round15_far(real size) {
    real k = 14.0 - fcl_floor(FCL_WIDE(convert_double)(ilogb(size)) * FCL_LOG10_2);
    fcl_pair scaled = fcl_times_five_to(fcl_scale(size, k), k);
    k = scaled.high >= 1e15 ? k - 1.0 : k;
    scaled = fcl_times_five_to(fcl_scale(size, k), k);
    return fcl_scale(fcl_times_five_to(fcl_nearest_to_pair(scaled), -k).high, -k);
}

static real fcl_round15(real x) {
    real size = fabs(x);
    mask usual = (size >= 0x1p-26) & (size < 0x1p49);
    // The binary exponent gives the decade, or the one below it.
    real exponent = fcl_small_real(as_word(as_bits(usual ? size : (real)1.0) >> 52)) - 1023.0;
    real power = fcl_ten_to(14.0 - fcl_floor(exponent * FCL_LOG10_2));
    power = size * power >= 1e15 ? power / 10.0 : power;
    real rounded = usual ? fcl_nearest_to_pair(fcl_product(size, power)) / power : size;
    mask far = !usual & (size > 0.0) & (size < 1e308);
    if (fcl_any(far)) rounded = far ? fcl_round15_far(far ? size : (real)1.0) : rounded;
    return copysign(rounded, x);
}
