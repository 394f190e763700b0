// The error function and its complement, accurate far into the tail. Polynomials are Chebyshev fits.

// erf(x)/x - 1 in x^2, for |x| <= 1/2.
__constant double fcl_erf_terms[10] = {
    0.1283791670955126, -0.3761263890318375, 0.1128379167095487, -0.02686617064499972,
    0.0052239776220169365, -0.0008548326510724796, 0.00012055286202005714, -1.4923003368152099e-05,
    1.637123442577e-06, -1.462091340945175e-07};

// (1 + 2x) e^(x^2) erfc(x) - 5/4 in (x - 4)/(x + 4), for x from 1/2 to 27.5.
__constant double fcl_erfc_terms[22] = {
    -0.01700488137444749, -0.13962111684056253, 0.015379652102619127, 0.06809705425469505,
    -0.10103906603626016, 0.09373283499827546, -0.0663303658134497, 0.03716751553844642,
    -0.01619773404021866, 0.005031969972671415, -0.00075777343482625, -0.00019925669365832713,
    0.0001506224355538403, -2.4399065923152382e-05, -1.122457422226363e-05, 5.708855199403216e-06,
    2.9930534208115295e-07, -8.228929299321569e-07, 6.724741028727314e-08, 1.0597059762801646e-07,
    -1.2307439672359532e-08, -1.0584315800092537e-08};

// erf(x) - x.
FCL_INLINE real fcl_erf_excess(real x) {
    return x * fcl_polynomial(x * x, fcl_erf_terms, 10);
}

// erfc(|x|), from 1/2 up.
FCL_INLINE real fcl_erfc_tail(real x) {
    x = fabs(x) > 27.5 ? (real)27.5 : fabs(x);
    fcl_pair top = fcl_sum(1.25, fcl_polynomial((x - 4.0) / (x + 4.0), fcl_erfc_terms, 22));
    real inverse = 1.0 / fma(x, (real)2.0, (real)1.0), ratio = top.high * inverse;
    fcl_pair rest = fcl_sum(top.high, -ratio);
    real ratio_low = (fma(-2.0 * ratio, x, rest.high) + (rest.low + top.low)) * inverse;
    fcl_pair square = fcl_product(x, -x);
    real k;
    fcl_pair part = fcl_exp_parts(square.high, square.low, &k);
    real excess = part.high + part.low;
    return fcl_scale(ratio + fma(ratio, excess, fma(ratio_low, excess, ratio_low)), k);
}

static real fcl_erfc(real x) {
    fcl_pair lead = fcl_sum(1.0, -x);
    real middle = lead.high + (lead.low - fcl_erf_excess(x));
    mask near = fabs(x) < 0.5;
    if (WIDTH == 1 && fcl_any(near)) return middle;
    real tail = fcl_erfc_tail(x);
    return near ? middle : x < 0.0 ? 2.0 - tail : tail;
}

static real fcl_erf(real x) {
    return fabs(x) < 0.5 ? x + fcl_erf_excess(x) : copysign(1.0 - fcl_erfc_tail(x), x);
}
