// The references and constants of a formula, and which cells they meet, as in formulacl/formula/reads.py.
#pragma once

#include "columns.hpp"

namespace engine {

// A constant keeps its box in the rows. A reference has the fields of `Corners`.
struct Operand {
    enum Flag : uint32_t {
        TOP_FIXED = 1,
        LEFT_FIXED = 2,
        BOTTOM_FIXED = 4,
        RIGHT_FIXED = 8,
        READ = 16,         // the formula depends on its cells
        INTERSECTED = 32,  // it stands where one value is expected
        TALLIED = 64,      // it is only added up, which a line remembers
        CELL = 128,
    };
    int32_t top = 0, bottom = 0;
    int16_t left = 0, right = 0;
    uint32_t sheet : 24, flags : 8;

    Operand() : sheet(0), flags(0) {}

    static Operand constant(Box box) {
        Operand made;
        made.top = int32_t(uint32_t(box)), made.bottom = int32_t(uint64_t(box) >> 32);
        return made;
    }

    Box box() const { return Box(uint64_t(uint32_t(bottom)) << 32 | uint32_t(top)); }
    bool has(Flag flag) const { return flags & flag; }
    bool is_one_row() const { return top == bottom && has(TOP_FIXED) == has(BOTTOM_FIXED); }
    bool is_one_column() const { return left == right && has(LEFT_FIXED) == has(RIGHT_FIXED); }

    // A dataframe's sheet can be taller than Excel's, so the cell's own row never wraps.
    static int row_of(int coordinate, bool fixed, int row) {
        return fixed ? coordinate : coordinate ? int((uint32_t(coordinate) + row) & (ROWS - 1)) : row;
    }

    static int column_of(int coordinate, bool fixed, int column) {
        return (fixed ? coordinate : coordinate + column) & (COLUMNS - 1);
    }

    FCL_INLINE Rect at(int row, int column) const {
        int up = row_of(top, has(TOP_FIXED), row), down = row_of(bottom, has(BOTTOM_FIXED), row);
        int first = column_of(left, has(LEFT_FIXED), column),
            last = column_of(right, has(RIGHT_FIXED), column);
        return {std::min(up, down), std::min(first, last), std::max(up, down) + 1, std::max(first, last) + 1};
    }

    // Everything that the formulas in `cells` refer to.
    Rect covered(const Rect& cells) const {
        if (size(cells) == 1) return at(cells.top, cells.left);
        Rect found{std::numeric_limits<int32_t>::max(), COLUMNS, 0, 0};
        reach(top, has(TOP_FIXED), cells.top, cells.bottom, ROWS, found.top, found.bottom);
        reach(bottom, has(BOTTOM_FIXED), cells.top, cells.bottom, ROWS, found.top, found.bottom);
        reach(left, has(LEFT_FIXED), cells.left, cells.right, COLUMNS, found.left, found.right);
        reach(right, has(RIGHT_FIXED), cells.left, cells.right, COLUMNS, found.left, found.right);
        return found;
    }

    // Those of `cells` whose reference meets `changed`. It may be empty.
    Rect readers(const Rect& cells, const Rect& changed) const {
        Rect found{cells.bottom, cells.right, cells.top, cells.left};
        auto rows = [&](int end, bool fixed) {
            see(end, fixed, cells.top, cells.bottom, changed.top, changed.bottom, ROWS, found.top,
                found.bottom);
        };
        auto columns = [&](int end, bool fixed) {
            see(end, fixed, cells.left, cells.right, changed.left, changed.right, COLUMNS, found.left,
                found.right);
        };
        rows(top, has(TOP_FIXED)), rows(bottom, has(BOTTOM_FIXED));
        columns(left, has(LEFT_FIXED)), columns(right, has(RIGHT_FIXED));
        return overlap(found, cells);
    }

    // `=price*qty` filled down reads one row, and not two whole ranges.
    void narrow_to(const Rect& cells) {
        constexpr uint32_t ROWS_FIXED = TOP_FIXED | BOTTOM_FIXED, COLUMNS_FIXED = LEFT_FIXED | RIGHT_FIXED;
        if (is_one_column() && !is_one_row() && (flags & ROWS_FIXED) == ROWS_FIXED) {
            if (top <= cells.top && cells.bottom <= bottom + 1) top = bottom = 0, flags &= ~ROWS_FIXED;
        } else if (is_one_row() && !is_one_column() && (flags & COLUMNS_FIXED) == COLUMNS_FIXED) {
            if (left <= cells.left && cells.right <= right + 1) left = right = 0, flags &= ~COLUMNS_FIXED;
        }
    }

    // Whether the two have one shape, from whichever cell.
    bool is_shaped_like(const Operand& other) const {
        auto alike = [&](Flag first, Flag last, int length, int others) {
            bool steady = has(first) == has(last) && other.has(first) == other.has(last);
            return length == others && (steady ? length >= 0 : !((flags ^ other.flags) & (first | last)));
        };
        return alike(TOP_FIXED, BOTTOM_FIXED, bottom - top, other.bottom - other.top) &&
               alike(LEFT_FIXED, RIGHT_FIXED, right - left, other.right - other.left);
    }

  private:
    static int wrapped(int coordinate, int start, int limit) {
        return int((uint32_t(coordinate) + start) & (limit - 1));
    }

    static void reach(int end, bool fixed, int start, int stop, int limit, int32_t& low, int32_t& high) {
        int first = fixed ? end : end ? wrapped(end, start, limit) : start, length = fixed ? 1 : stop - start;
        if (!fixed && end && int64_t(first) + length > limit) first = 0, length = limit;
        low = std::min(low, first), high = std::max(high, first + length);
    }

    // Takes in the positions from which this end is at `low` or beyond, and those from which it is before
    // `high`.
    static void see(int end, bool fixed, int start, int stop, int low, int high, int limit, int32_t& first,
                    int32_t& last) {
        int offset = !fixed && end ? wrapped(end, start, limit) - start : 0;
        bool wraps = offset && offset + stop > limit;
        if (wraps || (fixed && end >= low)) first = start;
        if (wraps || (fixed && end < high)) last = stop;
        if (!fixed) first = std::min(first, low - offset), last = std::max(last, high - offset);
    }
};

}  // namespace engine
