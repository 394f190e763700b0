// Addresses and boxes, as formulacl/sheet/address.py and values.py define them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

#ifdef __GNUC__
#define FCL_INLINE inline __attribute__((always_inline))
#define FCL_APART __attribute__((noinline))
#define FCL_UNREACHABLE __builtin_unreachable()
#define FCL_RARELY(truth) __builtin_expect(bool(truth), false)
#define FCL_PREFETCH(address) __builtin_prefetch(reinterpret_cast<const void*>(address))
#else
#define FCL_INLINE __forceinline
#define FCL_APART __declspec(noinline)
#define FCL_UNREACHABLE __assume(0)
#define FCL_RARELY(truth) (truth)
#define FCL_PREFETCH(address) void(address)
#endif

namespace xlsx {

using std::string;
using std::string_view;
using Box = int64_t;

constexpr int ROWS = 1048576, COLUMNS = 16384;
constexpr Box BLANK = Box(0x7FF9) << 48, TEXT = Box(0x7FFA) << 48, LOGICAL = Box(0x7FFB) << 48,
              ERROR_BOX = Box(0x7FFC) << 48, UNKNOWN = (Box(0x7FFD) << 48) - 1;

// Cython raises these as ValueError and OverflowError.
using Malformed = std::invalid_argument;
using PastLimit = std::overflow_error;

[[noreturn]] inline void malformed(const char* what) { throw Malformed(what); }

inline void require(bool holds, const char* what) {
    if (!holds) malformed(what);
}

struct Rect {
    int32_t top, left, bottom, right;  // bottom and right lie just outside
};

inline bool is_digit(char c) { return unsigned(c - '0') < 10; }
inline bool is_letter(char c) { return unsigned((c | 32) - 'a') < 26; }
inline bool is_space(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

inline string_view between(const char* begin, const char* end) { return {begin, size_t(end - begin)}; }

inline string_view trimmed(string_view text) {
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    return text;
}

// The parsers below give -1 for anything that is not what they read.
inline int64_t parse_count(string_view digits) {
    if (digits.empty() || digits.size() > 10) return -1;
    int64_t count = 0;
    for (char c : digits) {
        if (!is_digit(c)) return -1;
        count = count * 10 + (c - '0');
    }
    return count;
}

inline int parse_row(string_view digits) {
    while (!digits.empty() && digits.front() == '0') digits.remove_prefix(1);
    int64_t number = parse_count(digits);
    return number >= 1 && number <= ROWS ? int(number - 1) : -1;
}

inline int parse_column(string_view letters) {
    if (letters.size() > 3) return -1;
    int number = 0;
    for (char c : letters) {
        if (!is_letter(c)) return -1;
        number = number * 26 + (c | 32) - 'a' + 1;
    }
    return number <= COLUMNS ? number - 1 : -1;
}

struct Address {
    int row, column;
    bool row_fixed, column_fixed;
    bool is_cell() const { return row >= 0 && column >= 0; }
};

// `$B$2`, or either half of it. The other half is then -1; both are for any other text.
inline Address parse_address(string_view text) {
    const char *p = text.data(), *end = p + text.size();
    bool first_fixed = p < end && *p == '$';
    const char* letters = p += first_fixed;
    while (p < end && is_letter(*p)) ++p;
    if (p == letters) return {parse_row(between(p, end)), -1, first_fixed, false};
    int column = parse_column(between(letters, p));
    if (p == end) return {-1, column, false, first_fixed};
    bool row_fixed = *p == '$';
    int row = parse_row(between(p + row_fixed, end));
    if (row < 0 || column < 0) return {-1, -1, false, false};
    return {row, column, row_fixed, first_fixed};
}

inline bool parse_rect(string_view text, Rect& rect) {
    size_t colon = text.find(':');
    Address first = parse_address(text.substr(0, colon));
    Address last = colon == text.npos ? first : parse_address(text.substr(colon + 1));
    if (!first.is_cell() || !last.is_cell()) return false;
    rect = {std::min(first.row, last.row), std::min(first.column, last.column),
            std::max(first.row, last.row) + 1, std::max(first.column, last.column) + 1};
    return true;
}

inline string column_name(int column) {
    return (column >= 26 ? column_name(column / 26 - 1) : string()) + char('A' + column % 26);
}

inline string cell_name(int row, int column) { return column_name(column) + std::to_string(row + 1); }

inline string rect_name(const Rect& rect) {
    string first = cell_name(rect.top, rect.left), last = cell_name(rect.bottom - 1, rect.right - 1);
    return first == last ? first : first + ':' + last;
}

}  // namespace xlsx
