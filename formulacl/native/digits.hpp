// Numbers to the text of <v>: the shortest that reads back the same, in any locale.
#pragma once

#include <array>

#include "numbers.hpp"

namespace xlsx {

#if defined(__SIZEOF_INT128__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define FCL_HAS_OWN_DIGITS

// Of a number under 10^8, one to a byte. Each step halves all the fields of the word at once.
inline uint64_t eight_digits(uint64_t number) {
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x7F0000007F;
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000F000F000F000F;
    return tens | (pairs - 10 * tens) << 8;
}

// For a number from 0.001 up that is not whole. This is Giulietti's Schubfach, which in that range needs no
// table: the number and the midpoints to its neighbours, times a power of ten, are exact in 128 bits.
inline char* format_fraction(char* out, double number) {
    static constexpr auto FIVES = [] {
        std::array<uint64_t, 24> powers{1};
        for (size_t k = 1; k < powers.size(); ++k) powers[k] = powers[k - 1] * 5;
        return powers;
    }();
    constexpr uint64_t UNIT = uint64_t(1) << 52, ZEROS = 0x3030303030303030, EIGHT = 100000000;
    uint64_t mantissa = (number_box(number) & (UNIT - 1)) | UNIT;
    int halvings = 1075 - int(number_box(number) >> 52);
    bool is_lopsided = mantissa == UNIT;  // its lower neighbour is nearer
    int places = (halvings * 315653 + is_lopsided * 131008 + (1 << 20) - 1) >> 20;  // log10(2) and log10(4/3)
    auto scaled = [&](uint64_t quarters) {  // odd if anything was cut off
        unsigned __int128 product = static_cast<unsigned __int128>(quarters) * FIVES[places];
        int shift = (halvings - places) & 63;
        return uint64_t(product >> shift) | ((uint64_t(product) & ((uint64_t(1) << shift) - 1)) != 0);
    };
    uint64_t middle = scaled(4 * mantissa), is_odd = mantissa & 1;
    uint64_t low = scaled(4 * mantissa - 2 + is_lopsided) + is_odd, high = scaled(4 * mantissa + 2) - is_odd;
    uint64_t digits = middle / 4, round = digits / 10 * 10;
    bool rounds_down = low <= 4 * round, rounds_up = 4 * (round + 10) <= high;
    bool is_nearer_up = middle % 4 + digits % 2 > 2;
    digits += (low > 4 * digits) | (is_nearer_up & (4 * (digits + 1) <= high));
    digits = rounds_down ? round : rounds_up ? round + 10 : digits;

    // It has 16 or 17 digits. They end at text + 24, after enough zeros for any number of places.
    uint64_t upper = eight_digits(digits / EIGHT % EIGHT), lower = eight_digits(digits % EIGHT);
    uint64_t words[6] = {digits / (EIGHT * EIGHT) << 56 | ZEROS, upper | ZEROS, lower | ZEROS};
    const char* text = reinterpret_cast<const char*>(words);
    int zeros = lower ? __builtin_clzll(lower) / 8 : upper ? 8 + __builtin_clzll(upper) / 8 : 16;
    int whole = std::max(16 + (digits >= EIGHT * EIGHT) - places, 1);
    std::memcpy(out, text + 24 - places - whole, 16);
    out[whole] = '.';
    std::memcpy(out + whole + 1, text + 24 - places, 24);
    return out + whole + 1 + places - zeros;
}
#endif

// Of a finite number. Gives the end of the text.
inline char* format_number(char* out, double number) {
    if (double size = std::fabs(number); size < 1e15) {
        // Whole numbers keep their digits: 100000, not 1e+05.
        if (number == double(int64_t(number)))
            return std::to_chars(out, out + LONGEST_NUMBER, int64_t(number)).ptr;
#ifdef FCL_HAS_OWN_DIGITS
        *out = '-';
        if (size >= 0.001) return format_fraction(out + (number < 0), size);
#endif
    }
    return std::to_chars(out, out + LONGEST_NUMBER, number).ptr;
}

}  // namespace xlsx
