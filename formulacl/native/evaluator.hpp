// Runs a shape's code for one cell.
#pragma once

#include "calls.hpp"
#include "elementwise.hpp"
#include "searches.hpp"
#include "staleness.hpp"

namespace engine {

class Evaluator : public Elementwise {
  public:
    Evaluator(Host& host, Sheets& sheets, Formulas& formulas, Staleness& staleness)
        : Elementwise(host, sheets),
          calls(host, sheets, ranges, values),
          sheets_(sheets),
          formulas_(formulas),
          staleness_(staleness),
          searches_(ranges, values) {}

    Calls calls;

    // Stores the result. If there is none, `ranges.awaited` says why.
    FCL_INLINE bool calculate(int id, Group& group, const Shape& shape, int row, int column) {
        if (FCL_RARELY(registers_.size() < size_t(shape.registers))) registers_.resize(shape.registers);
        group_ = id;
        calls.here = {group.sheet, cell_rect(row, column), false, false};
        ranges.begin_cell(), ranges.longest = shape.longest_array;
        if (FCL_RARELY(group.kind != Kind::FILLED)) begin_array(group);
        Box result = run(shape.code.data(), registers_.data(), formulas_.operands(group));
        if (FCL_RARELY(result >= RANGE || calls.here.has_overread || !group.is_filled()))
            return finish(group, row, column, result);
        sheets_.put(group.sheet, row, column, result == BLANK ? 0 : result);
        return true;
    }

    std::vector<int> hiding;  // for each sheet: 1 if it has hidden rows, and 2 more if it has a filter too

  private:
    friend class FlatProgram;
    friend class Errands;
    friend class Shadows;
    friend class Calling;
    friend class Following;

    // Whether this SUBTOTAL is a sum that leaves out none of the cells. Python has a quicker way with a long
    // range.
    bool is_plain_sum(const Range& range, Box number) {
        if (number != number_box(9) && number != number_box(109)) return false;
        int skipped = number == number_box(9) ? 2 : 1;
        if (!range.is_reference() || size(range.rect) > 256 || hiding.at(range.sheet) & skipped) return false;
        bool has_subtotal = false;
        formulas_.each_overlapping(range.sheet, range.rect, [&](int id) {
            has_subtotal |= formulas_.shape(formulas_.groups[id]).has(Shape::IS_SUBTOTAL);
        });
        return !has_subtotal;
    }

    static constexpr Box ALL = -1;  // what a decision over an array takes of the arguments

    FCL_APART void begin_array(const Group& group) {
        if (group.kind == Kind::ARRAY) calls.here.rect = group.rect;
        if (group.kind == Kind::ARRAY || group.kind == Kind::SPILL)
            ranges.longest = std::max(ranges.longest, 2 * size(group.rect));
    }

    FCL_APART bool finish(Group& group, int row, int column, Box result) {
        const Shape& shape = formulas_.shape(group);
        if (result >= MISSING) {
            if (result != STOP || shape.has(Shape::READS_TOO_MUCH)) ranges.decline();
            return false;
        }
        if (calls.here.has_overread) group.is_always_stale |= shape.has(Shape::ALWAYS_STALE);
        if (result >= RANGE || (!group.is_filled() && size(group.rect) > 1))
            return place(group, row, column, result);
        sheets_.put(group.sheet, row, column, result == BLANK ? 0 : result);
        return true;
    }

    // Puts an array's items in their cells. A spill that changes size is left to Python.
    FCL_APART bool place(const Group& group, int row, int column, Box result) {
        Rect cells = group.is_filled() ? cell_rect(row, column) : group.rect;
        if (is_range(result)) {
            Range range = ranges[result];
            int rows = height(range.rect), columns = width(range.rect);
            bool spills = group.kind == Kind::SPILL || group.kind == Kind::EACH_SPILL;
            if (group.kind == Kind::EACH_SPILL && size(range.rect) > 1)
                return sheets_.put(group.sheet, row, column, SPILL_ERROR), true;
            if (range.sheet == Range::SELECTION ||
                (spills && (rows != height(cells) || columns != width(cells))))
                return ranges.decline(), false;
            result = ranges.keep(
                ranges.part(range, 0, 0, std::min(rows, height(cells)), std::min(columns, width(cells))));
        } else if (group.kind == Kind::SPILL) {
            return ranges.decline(), false;
        }
        Stretched items;
        if (!items.take(ranges, result)) return false;
        // The result may be a view of the very cells that it goes into.
        std::vector<Box> copy(items.boxes,
                              items.boxes + (items.boxes ? int64_t(items.rows) * items.columns : 0));
        if (items.boxes) items.boxes = copy.data();
        for (int across = 0; across < width(cells); ++across)
            for (int down = 0; down < height(cells); ++down) {
                Box box = items.at(down, across);
                sheets_.put(group.sheet, cells.top + down, cells.left + across, box == BLANK ? 0 : box);
            }
        return true;
    }

    Box span(Box a, Box b) {
        for (Box word : {a, b})
            if (!is_range(word) || !ranges[word].is_reference()) return is_error(word) ? word : VALUE_ERROR;
        return ranges[a].sheet == ranges[b].sheet
                   ? ranges.reference(ranges[a].sheet, hull(ranges[a].rect, ranges[b].rect))
                   : VALUE_ERROR;
    }

    // The attribute's bits: across, a length in place of the numbers of its lines, and only the first of
    // those.
    Box edge(Box word, int attribute) {
        bool across = attribute & 1, is_length = attribute & 2, is_first = attribute & 4;
        if (!is_range(word) || !(ranges[word].is_reference() || (is_length && size(ranges[word].rect) > 1)))
            return UNSURE;
        Rect rect = ranges[word].rect;
        int first = (across ? rect.left : rect.top) + 1, length = across ? width(rect) : height(rect);
        if (is_length || is_first || length == 1) return number_box(is_length ? length : first);
        Box* numbers = ranges.room(length);
        if (!numbers) return ranges.decline();
        for (int k = 0; k < length; ++k) numbers[k] = number_box(first + k);
        return ranges.array(across ? 1 : length, across ? length : 1, numbers);
    }

    // The usual cases of the common operations are in line, and the rest out of the way.
    struct Cases {
        static constexpr int COUNT = int(Op::END) + 1;

        static constexpr int weight(int op) {
            if (op == int(Op::CELL)) return 200;
            for (Op each : {Op::MULTIPLY, Op::CONSTANT, Op::SKIP, Op::CALL, Op::END})
                if (op == int(each)) return 80;
            for (Op each : {Op::ADD, Op::LAST_ADD, Op::POOLED_CELL, Op::AREA, Op::PICK, Op::DECIDE_BY_TRUTH})
                if (op == int(each)) return 30;
            return 5;
        }

        // Gives the next instruction, or else null and the cell's result.
        template <int CASE>
        static FCL_INLINE const CellInstruction* perform(Evaluator& self, const CellInstruction* now,
                                                         Box* registers, const Operand* operands,
                                                         Box& result) {
            constexpr Op OP = Op(CASE);
            if constexpr (OP == Op::END) {
                return result = registers[now->a], nullptr;
            } else if constexpr (OP == Op::SKIP) {
                if (registers[now->a] == now->b || registers[now->a] == ALL) return now + 1;
                return self.code_ + now->attribute;
            } else {
                if constexpr (OP == Op::CALL) {
                    if ((result = self.calls.call(now->attribute, registers + now->a, now->b)) == STOP)
                        return nullptr;
                } else if (FCL_RARELY(!self.is_usual<OP>(*now, registers, operands, result))) {
                    if ((result = self.fully<OP>(*now, registers, operands)) == STOP) return nullptr;
                }
                return registers[now->result] = result, now + 1;
            }
        }
    };

    FCL_INLINE Box run(const CellInstruction* next, Box* registers, const Operand* operands) {
        Box result = STOP;
        code_ = next;
        do next = branch<Cases>(int(next->op), *this, next, registers, operands, result);
        while (next);
        return result;
    }

    FCL_APART Box answer_again(const CellInstruction& call, Box* registers, const Operand* operands) {
        Box result = STOP;
        const CellInstruction* next = &call - call.back;
        while (next && next < &call)
            next = branch<Cases>(int(next->op), *this, next, registers, operands, result);
        return next ? registers[call.c] : result;
    }

    // A reference that wraps round the sheet finds no cell here.
    FCL_INLINE bool is_at_hand(const Operand& operand, Box& box) {
        int row = operand.top + (operand.has(Operand::TOP_FIXED) ? 0 : calls.here.rect.top);
        int column = operand.left + (operand.has(Operand::LEFT_FIXED) ? 0 : calls.here.rect.left);
        const Line* line = sheets_.at_hand(operand.sheet, row, column);
        return line && (box = line->at(row), true);
    }

    template <Op OP>
    FCL_INLINE bool is_usual(const CellInstruction& now, const Box* registers, const Operand* operands,
                             Box& result) {
        Box a = result = registers[now.a];
        if constexpr (OP <= Op::AT_LEAST)
            return is_usual_on_numbers<OP>(box_number(a), box_number(registers[now.b]), result);
        switch (OP) {
            case Op::CELL:
                return operands[now.attribute].has(Operand::CELL) &&
                       is_at_hand(operands[now.attribute], result) && result < UNKNOWN;
            case Op::POOLED_CELL:
                return is_at_hand(operands[now.attribute], result) && result < BLANK;
            case Op::CONSTANT:
                return result = operands[now.attribute].box(), true;
            case Op::INTERSECT:
            case Op::DEREFERENCE:
            case Op::FIRST:
            case Op::MOVE:
                return a < RANGE;
            case Op::DECIDE_BY_TRUTH:
                return result = 2 - (a - FALSE_BOX), a == TRUE_BOX || a == FALSE_BOX;
            case Op::DECIDE_BY_ERROR:
                return result = 0, a < ERROR_BOX;
            case Op::PICK:
                return uint64_t(registers[now.c]) < now.b &&
                       (result = registers[now.a + registers[now.c]]) < MISSING;
            case Op::CALL_IF_UNSURE:
                return (result = registers[now.c]) < UNSURE;
            default:
                return false;
        }
    }

    template <Op OP>
    FCL_APART Box fully(const CellInstruction& now, Box* registers, const Operand* operands) {
        int row = calls.here.rect.top, column = calls.here.rect.left;
        bool counts = OP == Op::ARRAY || OP == Op::PICK || OP == Op::CALL_IF_UNSURE;
        Box a = registers[now.a], b = counts ? 0 : registers[now.b],
            c = OP == Op::ARRAY ? 0 : registers[now.c], result = STOP;
        switch (OP) {
#define FCL_OPERATOR(name) \
    case Op::name:         \
        return on_operands<Op::name>(a, b);
            FCL_OPERATORS(FCL_OPERATOR)
            case Op::MOVE:
                return a;
            case Op::CELL:
                result = ranges.intersected(operands[now.attribute].sheet,
                                            operands[now.attribute].at(row, column), row, column);
                break;
            case Op::POOLED_CELL:
            case Op::AREA:
                result =
                    ranges.reference(operands[now.attribute].sheet, operands[now.attribute].at(row, column));
                break;
            case Op::DECIDE_BY_TRUTH:
                if (is_range(a)) return ALL;
                registers[now.a] = a = values.truth(a);
                return a == TRUE_BOX ? 1 : a == FALSE_BOX ? 2 : 0;
            case Op::DECIDE_BY_ERROR:
                if (is_range(a) && now.attribute & 1) return ALL;
                return is_caught(a, now);
            case Op::CALL_IF_UNSURE: {
                if (c != UNSURE) return c;
                Calls::Attempt attempt = [&] { return answer_again(now, registers, operands); };
                return calls.call(now.attribute, registers + now.a, now.b, &attempt);
            }
            case Op::ARRAY: {
                Box* boxes = ranges.room(int64_t(now.b) * now.c);
                if (!boxes) return ranges.decline();
                for (int k = 0; k < now.b * now.c; ++k) boxes[k] = operands[now.attribute + k].box();
                result = ranges.array(now.b, now.c, boxes);
                break;
            }
            case Op::INTERSECT:
                result = is_range(a) && ranges[a].is_reference()
                             ? ranges.intersected(ranges[a].sheet, ranges[a].rect, row, column)
                             : ranges.dereferenced(a);
                break;
            case Op::DEREFERENCE:
                result = ranges.dereferenced(a);
                break;
            case Op::ONLY:
                if (is_range(result = ranges.dereferenced(a))) result = SPILL_ERROR;
                break;
            case Op::FIRST:
                result = is_range(a) && (now.attribute || ranges[a].is_reference())
                             ? ranges.item(ranges[a], 0, 0)
                             : a;
                break;
            case Op::COPY:
                result = copied(a);
                break;
            case Op::SPAN:
                result = span(a, b);
                break;
            case Op::DECIDE_BY_NUMBER:
                result = is_range(a) ? ALL : 0;
                if (result == ALL) break;
                if ((a = values.number(a)) < BLANK && box_number(a) >= 1 && box_number(a) < now.attribute)
                    result = Box(box_number(a));
                else
                    registers[now.a] = a < BLANK ? VALUE_ERROR : a;
                break;
            case Op::PICK:
                result = uint64_t(c) < now.b ? registers[now.a + c]
                         : now.attribute < 0 ? ranges.decline()
                                             : picked_by_item((&now)[-now.back], registers + now.a, now.b);
                if (result == UNSURE && c == ALL)
                    result = calls.call(now.attribute, registers + now.a, now.b);
                if (result == MISSING) result = UNSURE;
                break;
            case Op::HERE:
                result = ranges.reference(calls.here.sheet, calls.here.rect);
                break;
            case Op::EDGE:
                result = edge(a, now.attribute);
                break;
            case Op::PART:
                result = searches_.part(a, b, c);
                break;
            case Op::ITEM:
                result = searches_.item(a, b);
                break;
            case Op::FIND:
                result = searches_.find(a, b, c, now.attribute);
                break;
            case Op::SHIFT:
                result = searches_.shift(a, b, c);
                break;
            case Op::RESIZE:
                result = searches_.resize(a, b, c);
                break;
            case Op::ALIGNED:
                result = searches_.aligned(a, b);
                break;
            case Op::UNSKIPPED:
                result = is_range(a) && is_plain_sum(ranges[a], b) ? a : UNSURE;
                break;
            case Op::SELECT:
                result = searches_.select(a, b, c);
                break;
            case Op::SELECTED:
                result = searches_.selected(a, b);
                break;
            case Op::PRODUCTS:
                result = searches_.aligned(a, b == MISSING ? a : b) == UNSURE ? UNSURE : products(a, b);
                break;
            case Op::WATCH:
                if (is_range(result = a) && ranges[a].is_reference())
                    staleness_.watch(group_, {ranges[a].sheet, ranges[a].rect});
                break;
            default:;
        }
        return result;
    }

    Sheets& sheets_;
    Formulas& formulas_;
    Staleness& staleness_;
    Searches searches_;
    std::vector<Box> registers_;
    // Of the cell that is being calculated.
    int group_ = 0;
    const CellInstruction* code_ = nullptr;
};

}  // namespace engine
