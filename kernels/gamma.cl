// The driver's gamma function may be 16 ulp out, even where the result is a factorial that a double can hold.

static real fcl_tgamma(real x) {
    real factorial = 1.0;
    for (double factor = 2.0; factor < 23.0; factor += 1.0)
        factorial = factor < x ? factorial * factor : factorial;
    return (x == fcl_trunc(x)) & (x >= 1.0) & (x <= 23.0) ? factorial : tgamma(x);
}
