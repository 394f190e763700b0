// The references and arrays that one cell's formula works with, and why it had to stop.
#pragma once

#include <memory>

#include "operators.hpp"

namespace engine {

struct Range {
    static constexpr int32_t ARRAY = -1, SELECTION = -2;
    int32_t sheet;
    Rect rect;         // of an array, from 0
    const Box* boxes;  // an array's, or a selection's rows and columns
    int64_t stride;    // between an array's rows, or the size of a selection

    bool is_reference() const { return sheet >= 0; }
};

class Ranges {
  public:
    // The most cells of a range that criteria and translated bodies go through. Python keeps indexes.
    static constexpr int64_t SHORT = 2048;

    explicit Ranges(Sheets& sheets) : sheets_(sheets) {}
    Sheets& sheets() { return sheets_; }

    std::vector<Place> awaited;  // after a stop: none if the cell is left to Python
    int64_t longest = SHORT;     // array that this cell may make

    void begin_cell() { count_ = used_ = 0; }

    // Frees what is made while it lives.
    class Scope {
      public:
        explicit Scope(Ranges& ranges) : ranges_(ranges), count_(ranges.count_), used_(ranges.used_) {}
        ~Scope() { ranges_.count_ = count_, ranges_.used_ = used_; }

      private:
        Ranges& ranges_;
        size_t count_;
        int64_t used_;
    };

    // Adds an argument to the key of a call's result: a value as it is, and a reference by its place.
    void add_to_key(Box word, std::vector<Box>& key) {
        if (!is_range(word)) return key.push_back(word);
        Range range = (*this)[word];
        const Rect& rect = range.rect;
        key.insert(key.end(), {RANGE + range.sheet, rect.top, rect.left, rect.bottom, rect.right});
    }

    // By value, since making another may move them.
    FCL_INLINE Range operator[](Box word) const {
        return require(size_t(word - RANGE) < count_, "no such range"), ranges_[word - RANGE];
    }

    FCL_INLINE Box keep(Range range) {
        if (FCL_RARELY(count_ == capacity_)) grow();
        return ranges_[count_] = range, RANGE + Box(count_++);
    }
    FCL_INLINE Box reference(int sheet, const Rect& rect) { return keep({sheet, rect, nullptr, 0}); }
    Box array(int height, int width, const Box* boxes) {
        return keep({Range::ARRAY, {0, 0, height, width}, boxes, width});
    }

    // Null if it is too much.
    FCL_INLINE Box* room(int64_t words) {
        if (words > longest || used_ + words > ARENA) return nullptr;
        if (FCL_RARELY(!arena_)) arena_.reset(new Box[ARENA]);
        return used_ += words, arena_.get() + used_ - words;
    }

    Box decline() { return awaited.clear(), STOP; }

    // For cells whose greatest box is UNKNOWN or PENDING.
    FCL_APART Box refuse(Box greatest, int sheet, const Rect& rect) {
        return greatest == PENDING ? (awaited.assign(1, {sheet, rect}), STOP) : decline();
    }

    FCL_INLINE Box read(int sheet, int row, int column) {
        Box box = sheets_.get(sheet, row, column);
        return box < UNKNOWN ? box : refuse(box, sheet, cell_rect(row, column));
    }

    // The place must lie in the range.
    FCL_INLINE Box item(const Range& range, int row, int column) {
        if (range.sheet == Range::ARRAY) return range.boxes[row * range.stride + column];
        return range.is_reference() ? read(range.sheet, range.rect.top + row, range.rect.left + column)
                                    : decline();
    }

    FCL_INLINE Range part(const Range& range, int top, int left, int height, int width) const {
        if (range.sheet == Range::ARRAY)
            return {
                Range::ARRAY, {0, 0, height, width}, range.boxes + top * range.stride + left, range.stride};
        top += range.rect.top, left += range.rect.left;
        return {range.sheet, {top, left, top + height, left + width}, nullptr, 0};
    }

    // Of a long reference, the top left part outside which it is blank. It may have no cells.
    FCL_INLINE Range used_part(const Range& range) {
        return range.is_reference() && size(range.rect) > 256
                   ? Range{range.sheet, sheets_.used_part(range.sheet, range.rect), nullptr, 0}
                   : range;
    }

    // Its boxes in row order, whatever they are. Null if there is no room.
    const Box* unchecked(const Range& range) {
        const Rect& rect = range.rect;
        if (range.sheet == Range::SELECTION) return nullptr;
        if (!range.is_reference() && (height(rect) == 1 || range.stride == width(rect))) return range.boxes;
        if (const Line* line =
                range.is_reference() && width(rect) == 1 ? sheets_.line(range.sheet, rect.left) : nullptr)
            if (rect.top >= line->top && rect.bottom <= line->bottom())
                return line->words + (rect.top - line->top);
        Box* boxes = room(size(rect));
        if (boxes && range.is_reference()) sheets_.copy(range.sheet, rect, boxes);
        for (int row = 0; boxes && !range.is_reference() && row < height(rect); ++row)
            std::copy_n(range.boxes + row * range.stride, width(rect), boxes + int64_t(row) * width(rect));
        return boxes;
    }

    static Box greatest(const Box* boxes, int64_t count) {
        // Only the high halves can tell, and every processor compares those in vectors.
        int32_t highest = 0;
        for (int64_t k = 0; k < count; ++k) highest = std::max(highest, int32_t(boxes[k] >> 32));
        return highest >= int32_t(UNKNOWN >> 32) ? *std::max_element(boxes, boxes + count) : 0;
    }

    // As `unchecked`, but null means that the cell must stop.
    const Box* boxes(const Range& range) {
        const Box* found = size(range.rect) <= longest ? unchecked(range) : nullptr;
        if (!found) return decline(), nullptr;
        Box highest = range.is_reference() ? greatest(found, size(range.rect)) : 0;
        return highest < UNKNOWN ? found : (refuse(highest, range.sheet, range.rect), nullptr);
    }

    // A value, or a range of several cells.
    Box dereferenced(Box word) {
        if (!is_range(word)) return word;
        Range range = (*this)[word];
        return size(range.rect) == 1 ? item(range, 0, 0) : word;
    }

    // Of a reference, the cell in line with the formula.
    Box intersected(int sheet, const Rect& rect, int row, int column) {
        if (height(rect) == 1) row = rect.top;
        if (width(rect) == 1) column = rect.left;
        return holds(rect, row, column) ? read(sheet, row, column) : VALUE_ERROR;
    }

  private:
    static constexpr int64_t ARENA = 1 << 21;

    FCL_APART void grow() { ranges_.resize(capacity_ = 2 * capacity_ + 16); }

    Sheets& sheets_;
    std::vector<Range> ranges_;
    size_t count_ = 0, capacity_ = 0;
    std::unique_ptr<Box[]> arena_;
    int64_t used_ = 0;
};

// An operand of a calculation cell by cell: single rows and columns repeat, and what is missing is #N/A.
struct Stretched {
    Box value = 0;
    const Box* boxes = nullptr;
    int rows = 1, columns = 1;

    // False if the cell must stop.
    bool take(Ranges& ranges, Box word) {
        if (!is_range(word)) return value = word, true;
        Range range = ranges[word];
        rows = height(range.rect), columns = width(range.rect);
        return (boxes = ranges.boxes(range));
    }

    // Whether `row_at` and `step` reach all the items of so large a result.
    bool covers(int height, int width) const {
        return (rows == 1 || rows == height) && (columns == 1 || columns == width);
    }
    const Box* row_at(int row) const {
        return boxes ? boxes + (rows == 1 ? 0 : int64_t(row) * columns) : &value;
    }
    int step() const { return columns > 1; }

    Box at(int row, int column) const {
        if (!boxes) return value;
        row = rows == 1 ? 0 : row, column = columns == 1 ? 0 : column;
        return row < rows && column < columns ? boxes[int64_t(row) * columns + column] : NA_ERROR;
    }
};

}  // namespace engine
