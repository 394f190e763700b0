// Numbers from the text of <v>, exactly and in any locale.
#pragma once

#include <charconv>
#include <cmath>
#include <limits>
#include <locale>
#include <sstream>

#include "cells.hpp"

namespace xlsx {

// What the standard stream reads, for spellings that from_chars does not take and libraries that lack it.
inline bool parse_unusual_double(string_view text, double& number) {
    std::istringstream stream{string(text)};
    stream.imbue(std::locale::classic());
    stream >> number;
    if (stream.fail() && std::fabs(number) > 1) number = HUGE_VAL;
    return stream.eof() && (!stream.fail() || number != 0);
}

// False if the text is no number. Cells hold no subnormals or negative zeros.
inline bool parse_number(string_view text, double& number) {
    bool parsed = false;
#ifdef __cpp_lib_to_chars
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    parsed = error == std::errc() && end == text.data() + text.size();
#endif
    if (!parsed && !parse_unusual_double(text, number = 0)) return false;
    if (std::fabs(number) < std::numeric_limits<double>::min()) number = 0;
    return true;
}

inline Box number_box(double number) {
    Box box;
    std::memcpy(&box, &number, sizeof box);
    return box;
}

inline double box_number(Box box) {
    double number;
    std::memcpy(&number, &box, sizeof number);
    return number;
}

constexpr size_t LONGEST_NUMBER = 64;  // the room that printing one may use

}  // namespace xlsx
