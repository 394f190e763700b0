// Operators and choices on values, and item by item on ranges.
#pragma once

#include "formulas.hpp"
#include "ranges.hpp"

namespace engine {

class Elementwise {
  public:
    using Op = CellOperation;

    Elementwise(Host& host, Sheets& sheets) : values(host), ranges(sheets) {}

    Values values;
    Ranges ranges;

    // Any other value is a NaN, and fails these tests.
    template <Op OP>
    static FCL_INLINE bool is_usual_on_numbers(double x, double y, Box& result) {
        if (OP == Op::POWER) return false;
        if (OP >= Op::EQUAL) {
            result = logical(OP == Op::EQUAL     ? x == y
                             : OP == Op::UNEQUAL ? x != y
                             : OP == Op::LESS    ? x < y
                             : OP == Op::AT_MOST ? x <= y
                             : OP == Op::GREATER ? x > y
                                                 : x >= y);
            return std::fabs(x - y) > NEAR * std::fabs(x) || x == y;
        }
        double number = OP == Op::ADD || OP == Op::LAST_ADD ? x + y
                        : OP == Op::MULTIPLY                ? x * y
                        : OP == Op::DIVIDE                  ? x / y
                                                            : x - y;
        result = number_box(number);
        if (FCL_RARELY(!is_normal(result))) return result = 0, number == 0;
        return OP < Op::LAST_ADD || std::fabs(number) > NEAR * std::fabs(x);
    }

    template <Op OP>
    FCL_INLINE Box on_values(Box a, Box b) {
        if (a >= BLANK || b >= BLANK) {
            if (OP >= Op::EQUAL)
                return a >= ERROR_BOX   ? a
                       : b >= ERROR_BOX ? b
                                        : by_order<OP>(values.compare(a, b, OP >= Op::LESS));
            if ((a = values.number(a)) >= BLANK) return a;
            if ((b = values.number(b)) >= BLANK) return b;
        }
        return on_numbers<OP>(box_number(a), box_number(b));
    }

    template <Op OP>
    FCL_APART Box on_operands(Box a, Box b) {
        if (!is_range(a) && !is_range(b))
            return std::max(a, b) < UNKNOWN ? on_values<OP>(a, b) : ranges.decline();
        Stretched left, right;
        if (!left.take(ranges, a) || !right.take(ranges, b)) return STOP;
        int rows = std::max(left.rows, right.rows), columns = std::max(left.columns, right.columns);
        Box *results = ranges.room(int64_t(rows) * columns), *next = results;
        if (!results) return ranges.decline();
        bool are_whole = left.covers(rows, columns) && right.covers(rows, columns);
        for (int row = 0; row < rows; ++row) {
            for (int column = 0; !are_whole && column < columns; ++column)
                *next++ = on_values<OP>(left.at(row, column), right.at(row, column));
            if (!are_whole) continue;
            const Box *as = left.row_at(row), *bs = right.row_at(row);
            for (int across = left.step(), also = right.step(), count = columns; count--;
                 as += across, bs += also) {
                // Tests are multiplied and added more than anything else.
                auto number = [](Box box) {
                    return OP < Op::EQUAL && is_logical(box) ? double(box - FALSE_BOX) : box_number(box);
                };
                Box result;
                *next++ = is_usual_on_numbers<OP>(number(*as), number(*bs), result) ? result
                                                                                    : on_values<OP>(*as, *bs);
            }
        }
        return ranges.array(rows, columns, results);
    }

    static bool is_caught(Box box, const CellInstruction& decision) {
        return is_error(box) && (decision.attribute < 2 || box - ERROR_BOX == decision.attribute >> 1);
    }

    // Over an array, by truth or by error. The first of the options is what decides.
    Box picked_by_item(const CellInstruction& decision, const Box* options, int count) {
        bool by_truth = decision.op == Op::DECIDE_BY_TRUTH;
        if (count != (by_truth ? 3 : 2) || !(by_truth || decision.op == Op::DECIDE_BY_ERROR)) return UNSURE;
        if (*std::max_element(options, options + count) >= MISSING || !is_range(*options) ||
            size(ranges[*options].rect) == 1)
            return UNSURE;
        Stretched all[3];
        int rows = 1, columns = 1;
        for (int k = 0; k < count; ++k) {
            if (!all[k].take(ranges, options[k])) return STOP;
            rows = std::max(rows, all[k].rows), columns = std::max(columns, all[k].columns);
        }
        Box *results = ranges.room(int64_t(rows) * columns), *next = results;
        if (!results) return ranges.decline();
        for (int row = 0; row < rows; ++row)
            for (int column = 0; column < columns; ++column) {
                Box box = all[0].at(row, column);
                if (by_truth ? !is_error(box = values.truth(box)) : is_caught(box, decision))
                    box = all[by_truth && box == FALSE_BOX ? 2 : 1].at(row, column);
                *next++ = box == BLANK ? 0 : box;
            }
        return ranges.array(rows, columns, results);
    }

    // Cell by cell, where anything but a number or an error is 0. The two have one shape, or the second is
    // missing.
    Box products(Box a, Box b) {
        int64_t count = size(ranges[a].rect);
        Box* results = ranges.room(count);
        if (!results) return UNSURE;
        Stretched left, right{number_box(1)};
        if (!left.take(ranges, a) || (b != MISSING && !right.take(ranges, b))) return STOP;
        for (int64_t k = 0; k < count; ++k) {
            Box first = left.boxes[k], second = right.boxes ? right.boxes[k] : right.value;
            double product = box_number(first < BLANK ? first : 0) * box_number(second < BLANK ? second : 0);
            if (std::max(first, second) >= ERROR_BOX || std::isinf(product)) return UNSURE;
            results[k] = number_box(product);
        }
        return ranges.array(left.rows, left.columns, results);
    }

    Box copied(Box word) {
        if (!is_range(word) || !ranges[word].is_reference()) return word;
        Range range = ranges[word];
        const Box* boxes = ranges.boxes(range);
        return boxes ? ranges.array(height(range.rect), width(range.rect), boxes) : STOP;
    }

  private:
    template <Op OP>
    static FCL_INLINE Box on_numbers(double x, double y) {
        switch (OP) {
            case Op::ADD:
                return storable(x + y);
            case Op::SUBTRACT:
                return storable(x - y);
            case Op::MULTIPLY:
                return storable(x * y);
            case Op::DIVIDE:
                return y == 0 ? DIV0_ERROR : storable(x / y);
            case Op::POWER:
                return power(x, y);
            case Op::LAST_ADD:
                return snapped(x + y, x);
            case Op::LAST_SUBTRACT:
                return snapped(x - y, x);
            default:
                return by_order<OP>(compare_numbers(x, y));
        }
    }

    template <Op OP>
    static Box by_order(int order) {
        return logical(OP == Op::EQUAL     ? order == 0
                       : OP == Op::UNEQUAL ? order != 0
                       : OP == Op::LESS    ? order < 0
                       : OP == Op::AT_MOST ? order <= 0
                       : OP == Op::GREATER ? order > 0
                                           : order >= 0);
    }
};

}  // namespace engine
