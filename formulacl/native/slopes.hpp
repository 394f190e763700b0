// How the result of a flat operation moves with its arguments.
#pragma once

#include "flat.hpp"

namespace engine {

inline double digamma(double x) {
    constexpr double PI = 3.14159265358979323846;
    if (!(x > 0)) return x <= 0 ? digamma(1 - x) - PI / std::tan(PI * x) : x;
    double sum = 0;
    for (; x < 16; ++x) sum -= 1 / x;
    double f = 1 / (x * x);
    double series = f * (1. / 12 - f * (1. / 120 - f * (1. / 252 - f * (1. / 240 - f / 132))));
    return sum + std::log(x) - 0.5 / x - series;
}

// The slopes of the result r in the arguments x and y. Other operations on numbers are flat.
// clang-format off
#define FCL_SLOPES(ONE, TWO) \
    ONE(fabs, (x > 0) - (x < 0)) ONE(sqrt, 0.5 / r) ONE(cbrt, 1 / (3 * r * r)) ONE(exp, r) ONE(expm1, r + 1) \
    ONE(log, 1 / x) ONE(log1p, 1 / (1 + x)) ONE(log2, 1 / (x * std::log(2.0))) \
    ONE(log10, 1 / (x * std::log(10.0))) ONE(erf, 1.1283791670955126 * std::exp(-x * x)) \
    ONE(erfc, -1.1283791670955126 * std::exp(-x * x)) ONE(lgamma, digamma(x)) ONE(tgamma, r * digamma(x)) \
    ONE(sin, std::cos(x)) ONE(cos, -std::sin(x)) ONE(tan, 1 + r * r) ONE(asin, 1 / std::sqrt(1 - x * x)) \
    ONE(acos, -1 / std::sqrt(1 - x * x)) ONE(atan, 1 / (1 + x * x)) ONE(sinh, std::cosh(x)) \
    ONE(cosh, std::sinh(x)) ONE(tanh, 1 - r * r) ONE(asinh, 1 / std::hypot(x, 1.0)) \
    ONE(acosh, 1 / std::sqrt(x * x - 1)) ONE(atanh, 1 / (1 - x * x)) \
    ONE(copysign, std::signbit(x) == std::signbit(y) ? 1 : -1) \
    TWO(mul, y, x) TWO(div, 1 / y, -r / y) TWO(hypot, x / r, y / r) \
    TWO(pow, y == 0 ? 0 : x != 0 && r != 0 ? y * r / x : y * std::pow(x, y - 1), r == 0 ? 0 : r * std::log(x)) \
    TWO(atan2, y / (x * x + y * y), -x / (x * x + y * y)) \
    TWO(fmod, 1, std::nearbyint((r - x) / y)) TWO(mod, 1, std::nearbyint((r - x) / y))
// clang-format on

// For differences: the cube root of a double's precision.
constexpr double STEP = 6e-6;

// The mean of the slopes on two sides. Beside a jump or an error, it is that of the other side.
inline double smoother(double left, double right) {
    double lesser = std::fabs(left) < std::fabs(right) || right != right ? left : right;
    double slope = std::fabs(left - right) <= 10 * std::fabs(lesser) ? (left + right) / 2 : lesser;
    return slope == slope ? slope : 0;
}

// A bit for each of the arguments a, b and c that a derivative passes through, and then for the list.
inline int flowing(Flat op) {
#define FCL_FIRST(name, ...) case Flat::OP_##name:
#define FCL_NEITHER(...)
    // clang-format off
    switch (op) {
        FCL_SLOPES(FCL_FIRST, FCL_NEITHER)
        case Flat::OP_copy: case Flat::OP_neg: case Flat::OP_round15: case Flat::OUTPUT: case Flat::AS_NUMBER:
        case Flat::OUTCOME: case Flat::NUMBER_OUTCOME: case Flat::RESULT:
            return 1;
        FCL_SLOPES(FCL_NEITHER, FCL_FIRST)
        case Flat::OP_add: case Flat::OP_sub: case Flat::OP_root: case Flat::CATCH: case Flat::TALLY:
            return 3;
        case Flat::OP_sloped: case Flat::FIRST_ERROR: case Flat::PROVIDED:
            return 2;
        case Flat::OP_select: case Flat::BRANCH:
            return 6;
        case Flat::CHOOSE: case Flat::ITEM: case Flat::GATHER: case Flat::ERRAND:
            return 8;
        default:
            return op >= Flat::ADD && op < Flat::EQUAL ? 3 : 0;
    }
    // clang-format on
}

}  // namespace engine
