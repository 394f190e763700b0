// Runs a cell's code as evaluator.hpp does, on words that may be live.
#pragma once

#include "calling.hpp"

namespace engine {

class Following : public Calling {
  protected:
    using Calling::Calling;

    // No words if it awaits other cells.
    std::vector<Box> by_code() {
        const Part& part = part_;
        const Group& group = machine_.formulas.groups[part.group];
        const Shape& shape = machine_.formulas.shape(group);
        if (shape.code.empty()) throw Stop();
        int row = part.rect.top, column = part.rect.left;
        evaluator_.calls.here = {group.sheet, group.kind == Kind::ARRAY ? group.rect : cell_rect(row, column),
                                 false, false};
        ranges_.begin_cell(), ranges_.longest = MOST_ITEMS;
        arrays_.clear(), records_.clear(), masked_.clear(), joined_.clear(), draws_ = 0;
        registers_.assign(shape.registers, 0);
        code_ = shape.code.data(), operands_ = machine_.formulas.operands(group);
        Box result = run(code_, nullptr);
        if (result == STOP) return {};
        bool spills = group.kind == Kind::SPILL || group.kind == Kind::EACH_SPILL;
        Rect extent = is_range(result) ? ranges_[result].rect : cell_rect(0, 0);
        int rows = height(part.rect), columns = width(part.rect);
        if (spills && (height(extent) != rows || width(extent) != columns)) throw Stop();
        if (!is_range(result)) return value(result), std::vector<Box>(size(part.rect), result);
        Stretched all = stretched(ranges_.keep(ranges_.part(
            ranges_[result], 0, 0, std::min(rows, height(extent)), std::min(columns, width(extent)))));
        std::vector<Box> words;
        each_cell({0, {0, 0, rows, columns}},
                  [&](Cell cell) { words.push_back(all.at(cell.row, cell.column)); });
        return words;
    }

    std::vector<Place> found_;  // the references that the cell in hand has worked out

  private:
    Box operate(Op op, Box a, Box b) {
        if (is_range(a) || is_range(b))
            return item_by_item({stretched(a), stretched(b)},
                                [&](Box* pair) { return operate(op, pair[0], pair[1]); });
        Value left = value(a), right = value(b);
        if (op < Op::EQUAL) left = r_.as_number(left), right = r_.as_number(right);
        int kinds = op < Op::EQUAL ? Recording::NUMBERS : Recording::LOGICALS;
        return live(r_.add(Flat(int(Flat::ADD) + int(op)), kinds, left, right));
    }

    // Of the words at `options`, the first is what decides.
    Box picked(const CellInstruction& decision, const Box* options, int count) {
        if (decision.op == Op::DECIDE_BY_ERROR && options[1] == MISSING) return options[0];
        std::vector<Value> list;
        Box kind = LIVE;
        int kinds = 0;
        for (int k = 0; k < count; ++k) {
            if (is(PICKED, options[k]) || is_range(options[k])) kind = PICKED;
            list.push_back(value(dereferenced(options[k])));
            if (k || decision.op == Op::DECIDE_BY_ERROR) kinds |= r_.kinds(list.back());
        }
        if (decision.op == Op::DECIDE_BY_ERROR && is(PICKED, options[0])) {
            Value position = r_.first_argument(list[0]);  // an error in the cell itself is not caught
            return kind + r_.select(r_.equals(position, NA_ERROR), list.at(1), list[0]);
        }
        if (decision.op == Op::DECIDE_BY_TRUTH)
            return kind + r_.add(Flat::BRANCH, kinds, r_.as_truth(list[0]), list.at(1), list.at(2));
        if (decision.op == Op::DECIDE_BY_ERROR)
            return kind + r_.add(Flat::CATCH, kinds, list[0], list.at(1), decision.attribute >> 1);
        return kind + r_.listing(Flat::CHOOSE, kinds, r_.as_number(list[0]), {list.begin() + 1, list.end()});
    }

    Box decided(const CellInstruction& now, Box& a) {
        if (now.op == Op::DECIDE_BY_ERROR)
            return is_range(a) && now.attribute & 1
                       ? Evaluator::ALL
                       : is_error(a) && (now.attribute < 2 || a - ERROR_BOX == now.attribute >> 1);
        if (is_range(a)) return Evaluator::ALL;
        if (now.op == Op::DECIDE_BY_TRUTH)
            return a = evaluator_.values.truth(a), a == TRUE_BOX ? 1 : a == FALSE_BOX ? 2 : 0;
        Box number = evaluator_.values.number(a);
        if (number < BLANK && box_number(number) >= 1 && box_number(number) < now.attribute)
            return Box(box_number(number));
        return a = number < BLANK ? VALUE_ERROR : number, 0;
    }

    Box pinned_decision(const CellInstruction& now, Box word) {
        if (now.op == Op::DECIDE_BY_TRUTH) return pinned(LIVE + r_.as_truth(Value(word)));
        return now.op == Op::DECIDE_BY_NUMBER ? pinned_count(word) : word;
    }

    // Where one array stands for a single value, the operations before a call may answer for each of its
    // items.
    Box answered_for_each(const CellInstruction& call) {
        const Callee& callee = evaluator_.calls.callees.at(call.attribute);
        Box* lifted = nullptr;
        for (int k = 0; k < call.b; ++k) {
            Box& word = registers_[call.a + k];
            if (callee.takes.at(k) >= Takes::RANGE || !is_range(word) || size(ranges_[word].rect) == 1)
                continue;
            if (lifted || (callee.takes[k] >= Takes::STRICT_NUMBER && callee.takes[k] <= Takes::STRICT_VALUE))
                return UNSURE;
            lifted = &word;
        }
        if (!lifted || !callee.has(Callee::LIFTS)) return UNSURE;
        Box whole = *lifted;
        Box results = item_by_item({stretched(whole)}, [&](Box* each) {
            *lifted = *each;
            Box found = run(&call - call.back, &call);
            if (found == STOP) throw Stop();
            found = is_range(found) ? first(ranges_[found]) : found;
            return found < UNKNOWN || is_live(found) ? live(r_.filled(value(found))) : UNSURE;
        });
        return *lifted = whole, results;
    }

    // To the end of the code, or else up to a call, whose answer it gives.
    Box run(const CellInstruction* next, const CellInstruction* call_after) {
        Box* const registers = registers_.data();
        const CellInstruction* const code = code_;
        const Operand* const operands = operands_;
        const int row = part_.rect.top, column = part_.rect.left;
        while (next != call_after) {
            const CellInstruction& now = *next++;
            Box a = registers[now.a], result;
            while (!branches_.empty() && branches_.back().end <= &now) branches_.pop_back();
            auto b = [&] { return registers[now.b]; };
            auto c = [&] { return registers[now.c]; };
            auto place = [&] {
                return Place{int(operands[now.attribute].sheet), operands[now.attribute].at(row, column)};
            };
            switch (now.op) {
                case Op::CELL:
                    result = intersected(place().sheet, place().rect, row, column);
                    if (!awaited_.empty()) return STOP;  // far too usual for an exception
                    break;
                case Op::POOLED_CELL:
                case Op::AREA:
                    result = ranges_.reference(place().sheet, place().rect);
                    break;
                case Op::CONSTANT:
                    result = operands[now.attribute].box();
                    break;
                case Op::ARRAY: {
                    std::vector<Box> boxes;
                    for (int k = 0; k < now.b * now.c; ++k)
                        boxes.push_back(operands[now.attribute + k].box());
                    result = array(now.b, now.c, std::move(boxes));
                    break;
                }
                case Op::WATCH:
                    if (is_range(a) && ranges_[a].is_reference())
                        found_.push_back({ranges_[a].sheet, ranges_[a].rect});
                    [[fallthrough]];
                case Op::MOVE:
                    result = a;
                    break;
                case Op::INTERSECT:
                    result = is_range(a) && ranges_[a].is_reference()
                                 ? intersected(ranges_[a].sheet, ranges_[a].rect, row, column)
                                 : dereferenced(a);
                    if (!awaited_.empty()) return STOP;
                    break;
                case Op::DEREFERENCE:
                    result = dereferenced(a);
                    break;
                case Op::ONLY:
                    if (is_range(result = dereferenced(a))) result = SPILL_ERROR;
                    break;
                case Op::FIRST:
                    result = !is_range(a)                                 ? dereferenced(a)
                             : now.attribute || ranges_[a].is_reference() ? first(ranges_[a])
                                                                          : a;
                    break;
                case Op::COPY:
                    result = is_range(a) ? item_by_item({stretched(a)}, [](Box* word) { return *word; })
                                         : dereferenced(a);
                    break;
                case Op::SPAN:
                    result = std::max(a, b()) < LIVE ? evaluator_.span(a, b()) : STOP;
                    break;
                case Op::DECIDE_BY_TRUTH:
                case Op::DECIDE_BY_NUMBER:
                case Op::DECIDE_BY_ERROR:
                    if (pins_all_ && is(LIVE, a)) registers[now.a] = a = pinned_decision(now, a);
                    result = is(LIVE, a) || (is(PICKED, a) && now.op == Op::DECIDE_BY_ERROR)
                                 ? DECISION + (&now - code)
                             : a > LIVE ? UNSURE
                                        : decided(now, registers[now.a]);
                    break;
                case Op::SKIP:
                    if (const CellInstruction* decision = is(DECISION, a) ? code + (a - DECISION) : nullptr)
                        branches_.push_back(
                            {code + now.attribute, decision, Value(registers[decision->a]), now.b});
                    else if (a != now.b && a != Evaluator::ALL)
                        next = code + now.attribute;
                    continue;
                case Op::PICK:
                    result = is(DECISION, c())       ? picked(code[c() - DECISION], registers + now.a, now.b)
                             : c() == UNSURE         ? UNSURE
                             : uint64_t(c()) < now.b ? registers[now.a + c()]
                             : now.attribute < 0     ? STOP
                                                     : call(now.attribute, registers + now.a, now.b);
                    if (result == MISSING) result = UNSURE;
                    break;
                case Op::CALL_IF_UNSURE:
                    if ((result = c()) != UNSURE && !is(RECORD, result)) break;
                    if ((result = answered_for_each(now)) != UNSURE) break;
                    [[fallthrough]];
                case Op::CALL:
                    result = call(now.attribute, registers + now.a, now.b);
                    break;
                case Op::HERE:
                    result = ranges_.reference(evaluator_.calls.here.sheet, evaluator_.calls.here.rect);
                    break;
                case Op::EDGE:
                    result = evaluator_.edge(a, now.attribute);
                    break;
                case Op::PART:
                    result = part(a, b(), c());
                    break;
                case Op::ITEM:
                    result = item_at(a, b());
                    break;
                case Op::FIND:
                    result = find(a, b(), c(), now.attribute);
                    break;
                case Op::SHIFT:
                    result = searches_.shift(a, pinned_count(b()), pinned_count(c()));
                    break;
                case Op::RESIZE:
                    result = searches_.resize(a, pinned_count(b()), pinned_count(c()));
                    break;
                case Op::ALIGNED:
                    result = searches_.aligned(a, b());
                    break;
                case Op::SELECT:
                    result = select(a, b(), c());
                    break;
                case Op::SELECTED:
                    result = selected(a, b());
                    break;
                case Op::PRODUCTS:
                    result = products(a, b());
                    break;
                case Op::UNSKIPPED:
                    result = is_range(a) ? unskipped(a, b()) : UNSURE;
                    break;
                case Op::END:
                    return a;
                default:
                    result = now.op <= Op::AT_LEAST ? operate(now.op, a, b()) : STOP;
            }
            registers[now.result] = checked(result);
        }
        return registers[call_after->c];
    }

    std::vector<Box> registers_;
    const CellInstruction* code_ = nullptr;
    const Operand* operands_ = nullptr;
};

}  // namespace engine
