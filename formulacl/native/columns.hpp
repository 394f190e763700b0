// The columns of a workbook's sheets, as native code reads and writes them.
#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "numbers.hpp"

namespace engine {

using namespace xlsx;

constexpr Box PENDING = Box(0x7FFD) << 48, UNKNOWN = PENDING - 1, FALSE_BOX = LOGICAL, TRUE_BOX = LOGICAL + 1;
constexpr Box DIV0_ERROR = ERROR_BOX + 2, VALUE_ERROR = ERROR_BOX + 3, NUM_ERROR = ERROR_BOX + 6,
              NA_ERROR = ERROR_BOX + 7, SPILL_ERROR = ERROR_BOX + 9;

inline bool is_text(Box box) { return box >= TEXT && box < LOGICAL; }
inline bool is_logical(Box box) { return uint64_t(box) - FALSE_BOX < 2; }
inline bool is_error(Box box) { return box >= ERROR_BOX && box < UNKNOWN; }

inline int height(const Rect& rect) { return rect.bottom - rect.top; }
inline int width(const Rect& rect) { return rect.right - rect.left; }
inline int64_t size(const Rect& rect) { return int64_t(height(rect)) * width(rect); }
inline bool is_empty(const Rect& rect) { return rect.top >= rect.bottom || rect.left >= rect.right; }
inline Rect cell_rect(int row, int column) { return {row, column, row + 1, column + 1}; }

inline bool same(const Rect& a, const Rect& b) {
    return a.top == b.top && a.left == b.left && a.bottom == b.bottom && a.right == b.right;
}

inline bool holds(const Rect& rect, int row, int column) {
    return row >= rect.top && row < rect.bottom && column >= rect.left && column < rect.right;
}

inline Rect overlap(const Rect& a, const Rect& b) {
    return {std::max(a.top, b.top), std::max(a.left, b.left), std::min(a.bottom, b.bottom),
            std::min(a.right, b.right)};
}

inline Rect hull(const Rect& a, const Rect& b) {
    return {std::min(a.top, b.top), std::min(a.left, b.left), std::max(a.bottom, b.bottom),
            std::max(a.right, b.right)};
}

struct Place {
    int32_t sheet;
    Rect rect;
};

// The measures of a run of cells, added up in the order of formulacl/functions/core/pooled.py.
struct Tally {
    static constexpr int BLOCK = 4096;
    double blocks = 0, partial = 0, last = 0;
    double least = std::numeric_limits<double>::infinity(), greatest = -least;
    int64_t count = 0, cells = 0;
    Box error = 0;

    void add(double number) {
        partial += number, last = number, ++count;
        least = std::min(least, number), greatest = std::max(greatest, number);
    }

    void next_cell() {
        if (++cells % BLOCK == 0) blocks += partial, partial = 0;
    }

    // Gives where it stopped: at a box that is no number, or before the last cell of a block.
    const Box* add_numbers(const Box* boxes, const Box* end) {
        const Box* next = boxes;
        for (end = boxes + std::min<int64_t>(end - boxes, BLOCK - 1 - cells % BLOCK);
             next < end && *next < BLANK;)
            add(box_number(*next++));
        return cells += next - boxes, next;
    }
};

struct Line {
    Box* words = nullptr;
    int32_t top = 0, stored = 0;
    int32_t at_hand = 0;  // as `stored`, but 0 while a device holds newer values
    bool is_writable = false;
    int64_t version = 0;
    // An era lasts while the rows above `watched_bottom` stay the same.
    using Era = std::shared_ptr<const bool>;
    int64_t watched_version = -1;
    int32_t watched_bottom = 0;
    Era era;
    // Its latest long tally of this era, which the next one may repeat or carry on.
    int32_t tallied_top = -1, tallied_bottom = 0;
    Tally tally;

    // What is found out about the rows above this one holds for the era that it gives.
    const Era& watch(int row) {
        if (watched_version != version)
            era = std::make_shared<bool>(), watched_version = version, watched_bottom = 0, tallied_top = -1;
        return watched_bottom = std::max(watched_bottom, row), era;
    }

    bool has_at_hand(int row) const { return uint32_t(row) - uint32_t(top) < uint32_t(at_hand); }
    Box& at(int row) const { return words[uint32_t(row) - uint32_t(top)]; }
    int bottom() const { return top + stored; }
};

}  // namespace engine
