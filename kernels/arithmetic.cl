// What the maths files share. A `pair` is the unrounded sum of two doubles, good to about 100 bits.

typedef struct {
    real high, low;
} fcl_pair;

FCL_INLINE fcl_pair fcl_join(real high, real low) {
    fcl_pair pair = {high, low};
    return pair;
}

// Exact if `large` is 0, or has no smaller an exponent than `small`.
FCL_INLINE fcl_pair fcl_sum(real large, real small) {
    real high = large + small;
    return fcl_join(high, (large - high) + small);
}

FCL_INLINE fcl_pair fcl_product(real a, real b) {
    real high = a * b;
    return fcl_join(high, fma(a, b, -high));
}

FCL_INLINE fcl_pair fcl_times(fcl_pair a, fcl_pair b) {
    fcl_pair product = fcl_product(a.high, b.high);
    return fcl_join(product.high, fma(a.high, b.low, fma(a.low, b.high, product.low)));
}

// The nearest whole number, for |x| < 2^51.
FCL_INLINE real fcl_nearest(real x) {
    return (x + 0x1.8p52) - 0x1.8p52;
}

// 2^k, for a whole k from -1022 to 1023.
FCL_INLINE real fcl_two_to(real k) {
    return as_real(as_bits(k + (0x1p52 + 1023.0)) << 52);
}

// x 2^k, for a whole k up to twice that range.
FCL_INLINE real fcl_scale(real x, real k) {
    real part = fcl_nearest(k * 0.5);
    return x * fcl_two_to(part) * fcl_two_to(k - part);
}

// Coefficients come lowest first, in an even number. Two chains halve the latency of Horner's rule.
FCL_INLINE real fcl_polynomial(real x, __constant double *coefficients, int count) {
    real square = x * x, even = coefficients[count - 2], odd = coefficients[count - 1];
#pragma unroll
    for (int k = count - 4; k >= 0; k -= 2) {
        even = fma(even, square, (real)coefficients[k]);
        odd = fma(odd, square, (real)coefficients[k + 1]);
    }
    return fma(odd, x, even);
}
