// Operations that pick cells out of ranges. Each answers the usual case, and is otherwise UNSURE.
#pragma once

#include <utility>

#include "postings.hpp"
#include "ranges.hpp"

namespace engine {

class Searches {
  public:
    Searches(Ranges& ranges, Values& values) : ranges_(ranges), values_(values), postings_(ranges.sheets()) {}

    // A row, a column or a cell, counted from 1. 0 takes them all.
    FCL_INLINE Box part(Box from, Box row, Box column) {
        int down = count(row), across = count(column);
        if (is_error(row) != is_error(column) && std::max(down, across) >= 0 && from != UNSURE)
            return is_error(row) ? row : column;
        if (down < 0 || across < 0) return UNSURE;
        if (!is_range(from)) return is_error(from) ? from : UNSURE;
        Range range = ranges_[from];
        int rows = height(range.rect), columns = width(range.rect);
        if (down > rows || across > columns) return UNSURE;
        return ranges_.keep(ranges_.part(range, std::max(down - 1, 0), std::max(across - 1, 0),
                                         down ? 1 : rows, across ? 1 : columns));
    }

    // One cell of a single row or column.
    Box item(Box from, Box position) {
        if (from == UNSURE || is_error(position)) return from == UNSURE ? from : position;
        if (count(position) < 1) return UNSURE;
        if (!is_range(from)) return is_error(from) ? from : UNSURE;
        Rect rect = ranges_[from].rect;
        return height(rect) == 1  ? part(from, 0, position)
               : width(rect) == 1 ? part(from, position, 0)
                                  : UNSURE;
    }

    Box shift(Box from, Box rows, Box columns) {
        if (!is_reference(from) || !is_small(rows) || !is_small(columns)) return UNSURE;
        Range range = ranges_[from];
        return placed(range.sheet, int64_t(range.rect.top) + int(box_number(rows)),
                      range.rect.left + int(box_number(columns)), height(range.rect), width(range.rect));
    }

    Box resize(Box from, Box rows, Box columns) {
        if (!is_reference(from)) return UNSURE;
        Range range = ranges_[from];
        auto length = [](Box given, int own) {
            return given == MISSING ? own : is_small(given) ? int(box_number(given)) : 0;
        };
        return placed(range.sheet, range.rect.top, range.rect.left, length(rows, height(range.rect)),
                      length(columns, width(range.rect)));
    }

    // The second, if the two have one shape.
    Box aligned(Box first, Box second) {
        return is_range(first) && is_range(second) && are_alike(ranges_[first].rect, ranges_[second].rect)
                   ? second
                   : UNSURE;
    }

    // How the mode of `find` is read: as above 0 for sorted cells, as true for them, or as the side to settle
    // for.
    enum Reading { SIGN, TRUTH, SIDE };

    // The position of a key in a row or column from 1, or #N/A.
    Box find(Box key, Box in, Box mode, int reading) {
        if (mode == MISSING || mode == FALSE_BOX) mode = 0;
        if (mode == TRUE_BOX) mode = number_box(1);
        if (key >= ERROR_BOX || !is_range(in) || mode >= BLANK || (key == BLANK && reading == SIDE))
            return UNSURE;
        Range whole = ranges_[in], used = ranges_.used_part(whole);
        int64_t stored = size(used.rect);
        if (key == BLANK || key == NEGATIVE_ZERO) key = 0;
        if (stored > Ranges::SHORT && whole.is_reference() && !mode)
            if (Box position = find_in_column(key, whole, reading); position != UNSURE) return position;
        if (std::min(height(whole.rect), width(whole.rect)) > 1 || stored > ranges_.longest) return UNSURE;
        if (!stored) return UNSURE;
        const Box* boxes = ranges_.boxes(used);
        if (!boxes) return STOP;
        if (stored == 1 && is_error(*boxes)) return UNSURE;
        double way = box_number(mode);
        int64_t found;
        if (reading == SIDE) {
            if (way != 0 && (std::fabs(way) != 1 || key >= BLANK)) return UNSURE;
            found =
                way ? nearest(boxes, stored, box_number(key), way) : equal(boxes, stored, key, Fact::FOLD);
            if (found < 0 && way > 0) return UNSURE;  // text and logicals are larger still
        } else if (way) {
            if (way < 0 && reading == SIGN) return UNSURE;
            found = bisect(boxes, stored, size(whole.rect), key);
        } else {
            if (is_text(key) && values_.fact(Fact::IS_PATTERN, key)) return UNSURE;
            found = equal(boxes, stored, key, Fact::KEY);
        }
        return found < 0 ? NA_ERROR : number_box(double(found + 1));
    }

    // The places of an earlier selection, or else of all, at which a range meets a criterion.
    Box select(Box earlier, Box in, Box written) {
        if (earlier == UNSURE || !is_range(in) || written >= ERROR_BOX) return UNSURE;
        Criterion criterion = read_criterion(written);
        if (criterion.test == OTHER) return UNSURE;
        Range range = ranges_[in];
        Rect shape{0, 0, height(range.rect), width(range.rect)};
        int64_t chosen = 0;
        if (is_range(earlier)) {
            Range before = ranges_[earlier];
            Box* places = before.sheet == Range::SELECTION && are_alike(before.rect, shape)
                              ? ranges_.room(before.stride)
                              : nullptr;
            if (!places) return UNSURE;
            for (int64_t k = 0; k < before.stride; ++k) {
                Box box = at(range, before.boxes[k]);
                if (box == STOP) return UNSURE;
                if (meets(box, criterion)) places[chosen++] = before.boxes[k];
            }
            return ranges_.keep({Range::SELECTION, shape, places, chosen});
        }
        if (!meets(BLANK, criterion)) range = ranges_.used_part(range);
        int64_t stored = size(range.rect);
        if (stored > Ranges::SHORT) return select_in_column(ranges_[in], criterion);
        Box* places = ranges_.room(stored);
        const Box* boxes = places && stored ? ranges_.unchecked(range) : places;
        if (!boxes) return UNSURE;
        // No number that is far from the operand equals it.
        double operand = box_number(criterion.operand);
        double near = criterion.test <= EQUAL ? NEAR * std::fabs(operand) : HUGE_VAL;
        for (uint32_t k = 0, columns = width(range.rect); k < uint32_t(stored); ++k) {
            if (std::fabs(box_number(boxes[k]) - operand) > near) continue;
            if (boxes[k] >= UNKNOWN) return UNSURE;  // which pending cells matter is for the function to say
            if (meets(boxes[k], criterion))
                places[chosen++] = k < columns ? k : Box(k / columns) << 32 | k % columns;
        }
        return ranges_.keep({Range::SELECTION, shape, places, chosen});
    }

    // A column of the cells of a range at the places of a selection; without a range, how many those are.
    Box selected(Box selection, Box from) {
        if (!is_range(selection) || ranges_[selection].sheet != Range::SELECTION) return UNSURE;
        Range places = ranges_[selection];
        if (from == MISSING) return number_box(double(places.stride));
        Box* boxes = is_range(from) && are_alike(places.rect, ranges_[from].rect)
                         ? ranges_.room(places.stride + 1)
                         : nullptr;
        if (!boxes) return UNSURE;
        Range range = ranges_[from];
        boxes[0] = BLANK;  // no array is empty
        for (int64_t k = 0; k < places.stride; ++k)
            if ((boxes[k] = at(range, places.boxes[k])) == STOP) return places.stride > 8 ? UNSURE : STOP;
        return ranges_.array(int(std::max<int64_t>(places.stride, 1)), 1, boxes);
    }

  private:
    static constexpr int FEW_ROWS = 128;
    static constexpr Box NEGATIVE_ZERO = std::numeric_limits<Box>::min();

    // In the order of `TESTS` in formulacl/runtime/tape/texts.py.
    enum Test { LOOSELY_EQUAL, EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST, OTHER };
    struct Criterion {
        Test test;
        Box operand;  // a text as its key
    };

    static bool are_alike(const Rect& a, const Rect& b) {
        return height(a) == height(b) && width(a) == width(b);
    }
    static bool is_small(Box box) { return box < BLANK && std::fabs(box_number(box)) < 1e9; }
    bool is_reference(Box word) const { return is_range(word) && ranges_[word].is_reference(); }
    FCL_INLINE Box at(const Range& range, Box place) {
        return ranges_.item(range, int(place >> 32), int32_t(place));
    }

    // A number that falls just short of a whole one is taken for it. -1 if it is no count.
    static int count(Box box) {
        return box == MISSING ? 0 : is_small(box) && box >= 0 ? int(box_number(box) + 0x1p-22) : -1;
    }

    Box placed(int sheet, int64_t top, int64_t left, int64_t rows, int64_t columns) {
        if (top < 0 || left < 0 || rows < 1 || columns < 1 || top + rows > ROWS || left + columns > COLUMNS)
            return UNSURE;
        return ranges_.reference(sheet, {int(top), int(left), int(top + rows), int(left + columns)});
    }

    FCL_APART Box find_in_column(Box key, const Range& range, int reading) {
        Fact fact = reading == SIDE ? Fact::FOLD : Fact::KEY;
        if (fact == Fact::KEY && is_text(key) && values_.fact(Fact::IS_PATTERN, key)) return UNSURE;
        auto key_of = [&](Box box) {
            return is_text(box) ? values_.fact(fact, box) : box == NEGATIVE_ZERO ? 0 : box;
        };
        auto rows = postings_.find(range.sheet, range.rect, int(fact), key_of(key), key_of);
        if (!rows) return UNSURE;
        return rows->first == rows->last ? NA_ERROR : number_box(*rows->first - range.rect.top + 1);
    }

    FCL_APART Box select_in_column(const Range& range, const Criterion& criterion) {
        if (!range.is_reference() || criterion.test != LOOSELY_EQUAL || criterion.operand == BLANK)
            return UNSURE;
        auto key_of = [&](Box box) {
            return is_text(box) ? values_.fact(Fact::LOOSE_KEY, box) : box < BLANK ? rounded(box) : box;
        };
        auto rows = postings_.find(range.sheet, range.rect, int(Fact::LOOSE_KEY), criterion.operand, key_of);
        int64_t count = rows ? rows->last - rows->first : 0;
        // Python remembers its answers, which is better for a large group, unless the range grows.
        bool grows = range.rect.bottom != std::exchange(last_bottom_, range.rect.bottom);
        Box* places = rows && (grows || count <= FEW_ROWS) ? ranges_.room(count) : nullptr;
        if (!places) return UNSURE;
        for (int64_t k = 0; k < count; ++k) places[k] = Box(rows->first[k] - range.rect.top) << 32;
        return ranges_.keep({Range::SELECTION, {0, 0, height(range.rect), 1}, places, count});
    }

    int64_t equal(const Box* boxes, int64_t count, Box key, Fact fact) {
        Box folded = is_text(key) ? values_.fact(fact, key) : 0, twin = key ? key : NEGATIVE_ZERO;
        for (int64_t k = 0; k < count; ++k)
            if (boxes[k] == key || boxes[k] == twin ||
                (folded && is_text(boxes[k]) && values_.fact(fact, boxes[k]) == folded))
                return k;
        return -1;
    }

    // The first of the numbers that are nearest on one side.
    static int64_t nearest(const Box* boxes, int64_t count, double key, double side) {
        int64_t found = -1;
        for (int64_t k = 0; k < count; ++k) {
            double number = box_number(boxes[k]) * side;
            if (boxes[k] < BLANK && number >= key * side &&
                (found < 0 || number < box_number(boxes[found]) * side))
                found = k;
        }
        return found;
    }

    // As `bisect` in formulacl/functions/lookup/searching.py.
    int64_t bisect(const Box* boxes, int64_t stored, int64_t count, Box key) {
        auto is_alike = [&](Box box) { return key < BLANK ? box < BLANK : box >> 48 == key >> 48; };
        auto order = [&](Box box) {
            return key < BLANK ? (box_number(box) > box_number(key)) - (box_number(box) < box_number(key))
                               : values_.compare(box, key, true);
        };
        int64_t low = 0, high = count - 1, found = -1;
        while (low <= high) {
            int64_t middle = (low + high) / 2, place = middle, last = std::min(high, stored - 1);
            while (place <= last && !is_alike(boxes[place])) ++place;
            int side = place > last ? 1 : order(boxes[place]);
            if (side > 0) {
                high = middle - 1;
                continue;
            }
            found = place, low = place + 1;
            if (side < 0) continue;
            for (; ++place <= last && !(is_alike(boxes[place]) && order(boxes[place]));)
                if (is_alike(boxes[place])) found = place;
            break;
        }
        return found;
    }

    static Box rounded(Box number) {
        double x = box_number(number);
        return number_box((std::fabs(x) <= 1e15 && x == double(int64_t(x)) ? x : round15(x)) + 0.0);
    }

    Criterion read_criterion(Box written) {
        if (!is_text(written))
            return {LOOSELY_EQUAL, written < BLANK ? rounded(written) : written == BLANK ? 0 : written};
        return {Test(std::clamp<Box>(values_.fact(Fact::TEST, written), 0, OTHER)),
                values_.fact(Fact::OPERAND, written)};
    }

    FCL_INLINE bool meets(Box box, const Criterion& criterion) {
        double number = box_number(box), operand = box_number(criterion.operand);
        // Rounding matters only to a number that is near the operand.
        if (box < BLANK && box != criterion.operand &&
            std::fabs(number - operand) <= NEAR * std::fabs(operand))
            number = box_number(box = rounded(box));
        switch (criterion.test) {
            case LOOSELY_EQUAL:
                return (is_text(box) ? values_.fact(Fact::LOOSE_KEY, box) : box) == criterion.operand;
            case EQUAL:
                return box == criterion.operand;
            case UNEQUAL:
                return (is_text(box) ? values_.fact(Fact::KEY, box) : box) != criterion.operand;
            case LESS:
                return number < operand;
            case AT_MOST:
                return number <= operand;
            case GREATER:
                return number > operand;
            default:
                return number >= operand;
        }
    }

    Ranges& ranges_;
    Values& values_;
    Postings postings_;
    int last_bottom_ = 0;
};

}  // namespace engine
