// Runs a cell's code as evaluator.hpp does, on words that may be live.
#pragma once

#include "inlining.hpp"
#include "picking.hpp"

namespace engine {

class Following : public Picking {
  public:
    // As `Role` in formulacl/model/tracing.py. One that STRETCHES reads on only to match another range's
    // shape.
    enum Role {
        STRETCHES = 1,
        DRAWS = 2,
        JOINS = 4,
        MULTIPLIES = 8,
        TRANSPOSES = 16,
        SEES_FORMULAS = 32,
        ANCHORS = 64
    };
    std::vector<int> roles;  // of each callee
    Box usual_seed = 0;

  protected:
    Following(Machine& machine, FlatProgram& program, const Guide& guide)
        : Picking(machine, program, guide), inliner_(r_) {}

    // No words if it awaits other cells.
    std::vector<Box> by_code() {
        const Part& part = part_;
        const Group& group = machine_.formulas.groups[part.group];
        const Shape& shape = machine_.formulas.shape(group);
        if (shape.code.empty()) throw Stop();
        int row = part.rect.top, column = part.rect.left;
        evaluator_.calls.here = {group.sheet, group.kind == Kind::ARRAY ? group.rect : cell_rect(row, column),
                                 false, false};
        ranges_.begin_cell(), ranges_.longest = MOST_ITEMS, arrays_.clear(), records_.clear(),
                              masked_.clear();
        joined_.clear(), draws_ = 0;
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

    // Of the cell in hand.
    std::vector<Place> found_;  // the references that it has worked out
    bool has_drawn_ = false;
    bool trusts_shapes_ =
        false;  // a function may give an array or a reference, for as long as that keeps its form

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

    Box call(int index, const Box* given, size_t count) {
        const Callee& callee = evaluator_.calls.callees.at(index);
        std::vector<Box> words(given, given + count), key{index};
        if (std::count(words.begin(), words.end(), UNSURE)) return UNSURE;
        int64_t cells = 0;
        for (size_t k = 0; k < count; ++k) {
            Takes takes = callee.takes.at(k);
            bool is_number = is(PICKED, words[k]) && r_.kinds(Value(words[k])) == Recording::NUMBERS;
            if (takes < Takes::RANGE || (takes == Takes::POOLED && is_number))
                words[k] = dereferenced(words[k]);
            if (words[k] >= PICKED) throw Stop();
            if (is_range(words[k])) cells += size(ranges_[words[k]].rect);
        }
        if (callee.has(Callee::OVERREADS) && !(roles.at(index) & STRETCHES && are_alike(words, callee)))
            throw Stop();
        // Many cells take the same long range, and would each go through it.
        constexpr int64_t LONG = 32;
        bool is_kept =
            cells >= LONG && remembers_ && callee.has(Callee::REMEMBERED) && !callee.has(Callee::BY_SHEET);
        for (size_t k = 0; is_kept && k < count; ++k) {
            if (!is_range(words[k])) {
                key.push_back(words[k]);
                continue;
            }
            Range range = ranges_[words[k]];
            is_kept = range.is_reference();
            key.insert(key.end(), {RANGE + range.sheet, range.rect.top, range.rect.left, range.rect.bottom,
                                   range.rect.right});
        }
        if (const Box* known = is_kept ? results_.find(key.data(), key.size()) : nullptr) return *known;
        size_t guards = guards_.size();
        int64_t circular_reads = circular_reads_;
        is_for_all_ = true;
        Box result = call_afresh(index, callee, words);
        if (is_kept && (is_for_all_ || branches_.empty()) && !is_range(result) && guards == guards_.size() &&
            circular_reads == circular_reads_)
            results_.add(key.data(), key.size(), result);
        return result;
    }

    Box call_afresh(int index, const Callee& callee, std::vector<Box>& words) {
        int role = roles.at(index);
        bool is_varying = role & DRAWS, only_scalars = true, lifts = callee.has(Callee::LIFTS);
        size_t lifted = 0;
        for (size_t k = 0; k < words.size(); ++k) {
            Takes takes = callee.takes[k];
            only_scalars &= takes < Takes::RANGE, is_varying |= varies(words[k]);
            if (takes >= Takes::RANGE || !is_range(words[k])) continue;
            ++lifted, lifts &= takes < Takes::STRICT_NUMBER || takes > Takes::STRICT_VALUE;
        }
        if (role & ANCHORS && is_range(words[0]) && size(ranges_[words[0]].rect) == 1)
            guard(value(first(ranges_[words[0]]))),
                is_varying = false;  // it is UNKNOWN if the spill changes size
        if (!is_varying) return checked(evaluator_.calls.call(index, words.data(), words.size()));
        has_drawn_ |= bool(role & DRAWS);
        Box result = UNSURE;
        if (role & MULTIPLIES) {
            result = product(words[0], words[1]);
        } else if (role & TRANSPOSES) {
            result = transposed(words[0]);
        } else if (!lifted) {
            result = inlined(index, words.data());
        } else if (lifts && only_scalars) {
            std::vector<Stretched> operands;
            for (Box word : words) operands.push_back(stretched(word));
            result = item_by_item(operands, [&](Box* each) {
                Box found = inlined(index, each);
                return found == UNSURE ? found : live(r_.filled(value(found)));
            });
        }
        if (result == UNSURE) result = call_later(index, words, lifted && lifts);
        if (role & JOINS && words.size() == 2) note_joining(result, words[0], words[1]);
        return result;
    }

    bool are_alike(const std::vector<Box>& words, const Callee& callee) {
        if (words.size() < 3) return true;
        if (!is_range(words.front()) || !is_range(words.back()) || callee.takes.back() < Takes::RANGE)
            return false;
        Rect a = ranges_[words.front()].rect, b = ranges_[words.back()].rect;
        return height(a) == height(b) && width(a) == width(b);
    }

    // Any error of the first range comes before those of the second.
    Box products(Box a, Box b) {
        if (std::max(a, b) >= UNSURE || searches_.aligned(a, b == MISSING ? a : b) == UNSURE) return UNSURE;
        if (size(ranges_[a].rect) > MOST_ITEMS / 4) return UNSURE;
        if (!varies(a) && (b == MISSING || !varies(b))) return evaluator_.products(a, b);
        auto number = [&](Box word) {
            Value own = value(word);
            if (!(r_.kinds(own) & ~Recording::NUMBERS)) return own;
            return r_.add(Flat::OP_select, Recording::NUMBERS, r_.is_number_or_error(own), own, 0);
        };
        Stretched left = stretched(a), right = b == MISSING ? Stretched{} : stretched(b);
        std::vector<Box> terms;
        Value error = 0;
        bool may_both_fail = false;
        for (int k = 0; k < left.rows * left.columns; ++k) {
            Value term = number(left.boxes[k]);
            error = r_.first_error(error, term), may_both_fail |= right.boxes && right.boxes[k] >= ERROR_BOX;
            terms.push_back(
                live(right.boxes ? r_.add(Flat::MULTIPLY, Recording::NUMBERS, term, number(right.boxes[k]))
                                 : term));
        }
        if (may_both_fail) terms[0] = live(r_.first_error(error, value(terms[0])));
        return array(left.rows, left.columns, std::move(terms));
    }

    // What a SUBTOTAL adds up, on a sheet that hides nothing from it.
    Box unskipped(Box word, Box number) {
        Range range = ranges_[word];
        if (evaluator_.is_plain_sum(range, number)) return word;
        if (!range.is_reference() || !evaluator_.is_plain_sum({range.sheet, {}, nullptr, 0}, number))
            return UNSURE;
        if (range = ranges_.used_part(range); is_empty(range.rect) || size(range.rect) > MOST_ITEMS)
            return UNSURE;
        std::vector<Box> words;
        Formulas& formulas = machine_.formulas;
        each_cell({range.sheet, range.rect}, [&](Cell cell) {
            int id = formulas.at(cell.sheet, cell.row, cell.column);
            words.push_back(
                id >= 0 && formulas.shape(formulas.groups[id]).has(Shape::IS_SUBTOTAL) ? BLANK : fetch(cell));
        });
        return wait(), array(height(range.rect), width(range.rect), std::move(words));
    }

    Box transposed(Box word) {
        if (!is_range(word)) return UNSURE;
        Stretched all = stretched(word);
        std::vector<Box> words;
        each_cell({0, {0, 0, all.columns, all.rows}},
                  [&](Cell cell) { words.push_back(all.at(cell.column, cell.row)); });
        return array(all.columns, all.rows, std::move(words));
    }

    // Of two matrices, for as long as they hold only numbers.
    Box product(Box first, Box second) {
        if (!is_range(first) || !is_range(second)) return UNSURE;
        Stretched left = stretched(first), right = stretched(second);
        if (left.columns != right.rows || int64_t(left.rows) * left.columns * right.columns > MOST_ITEMS)
            return UNSURE;
        Value are_numbers = r_.always;
        for (const Stretched& matrix : {left, right})
            for (int k = 0; k < matrix.rows * matrix.columns; ++k)
                are_numbers = r_.both(are_numbers, r_.below(value(matrix.boxes[k]), BLANK));
        if (!r_.box(are_numbers)) return UNSURE;
        std::vector<Box> words;
        each_cell({0, {0, 0, left.rows, right.columns}}, [&](Cell cell) {
            Value sum = 0;
            for (int k = 0; k < left.columns; ++k) {
                Value term =
                    r_.raw(Flat::OP_mul, value(left.at(cell.row, k)), value(right.at(k, cell.column)));
                sum = k ? r_.raw(Flat::OP_add, sum, term) : term;
            }
            words.push_back(live(r_.add(Flat::NUMBER_OUTCOME, Recording::NUMBERS, sum, 0)));
        });
        return guard(r_.unknown_unless(are_numbers)), array(left.rows, right.columns, std::move(words));
    }

    Box inlined(int index, const Box* words) {
        const Callee& callee = evaluator_.calls.callees[index];
        auto [found, is_new] = bodies_.try_emplace(index);
        if (is_new && (found->second = guide_.body(guide_.self, index), PyErr_Occurred())) throw Raised();
        if (!found->second.program) return UNSURE;
        std::vector<Inliner::Argument> arguments(callee.takes.size());
        bool is_known = true;
        for (size_t k = 0; k < arguments.size(); ++k) {
            Inliner::Argument& own = arguments[k];
            if (is_range(words[k])) {
                Range range = ranges_[words[k]];
                own.width = width(range.rect), own.is_reference = range.is_reference();
                if (callee.takes[k] == Takes::POOLED) range = ranges_.used_part(range);
                if (size(range.rect) > (callee.takes[k] == Takes::POOLED ? MOST_ITEMS : Ranges::SHORT))
                    return UNSURE;
                own.items = values(items(range));
                for (Value each : own.items) is_known &= r_.box(each) < UNKNOWN;
            } else if (words[k] != MISSING) {
                is_known &= r_.box(own.value = value(words[k])) < UNKNOWN;
            }
        }
        const Here& here = evaluator_.calls.here;
        Inliner::Caller caller{wanted(), 0, 0, draws_, 0, 0};
        if (!callee.has(Callee::REMEMBERED)) {
            int64_t cell = int64_t(here.sheet + (here.rect.top >> 20)) << 34 | int64_t(here.rect.left) << 20 |
                           (here.rect.top & 0xFFFFF);
            caller.seed = r_.seed(usual_seed), caller.cell = r_.number(double(cell));
            caller.row = r_.number(here.rect.top), caller.column = r_.number(here.rect.left);
        }
        Value result = inliner_.call(callee, found->second, arguments, caller);
        draws_ = caller.draws, is_for_all_ &= !inliner_.has_looped;
        is_known &= !inliner_.has_looped || r_.box(caller.wanted);
        return result == Inliner::NONE || (is_known && r_.box(result) >= UNKNOWN) ? UNSURE : live(result);
    }

    // Its result keeps the form that it has in the workbook, as one that is `lifted` over arrays always does.
    Box call_later(int index, const std::vector<Box>& words, bool is_lifted) {
        const Callee& callee = evaluator_.calls.callees[index];
        bool is_dynamic = machine_.formulas.shape(machine_.formulas.groups[part_.group]).has(Shape::DYNAMIC);
        // A plugin is not to be given what the workbook keeps from it.
        if (roles[index] & DRAWS || (!callee.has(Callee::REMEMBERED) && !trusts_shapes_ && !r_.box(wanted())))
            throw Stop();
        Errand errand;
        errand.callee = index, errand.picks = !is_dynamic && !trusts_shapes_, is_for_all_ = false;
        Listed listed = listed_for(errand, words);
        if (std::count(listed.usual.begin(), listed.usual.end(), UNKNOWN)) return unknown();
        Box result = checked(program_.errands.call(errand, listed.usual.data()));
        Range form = is_range(result) ? ranges_[result] : Range{Range::ARRAY, {}, nullptr, 0};
        bool is_picked = errand.picks && form.is_reference() && size(form.rect) == 1;
        if (is_picked)
            result = box_of({form.sheet, form.rect.top, form.rect.left}),
            form = {Range::ARRAY, {}, nullptr, 0};
        if (is_range(result) && !is_lifted && errand.picks) throw Stop();
        std::vector<Box> results = !is_range(result)     ? std::vector{result}
                                   : form.is_reference() ? std::vector<Box>{0}
                                                         : items(form);
        errand.form = form, errand.picks = is_picked;
        Box kind = is_picked ? PICKED : LIVE;
        results = run_later(std::move(errand), std::move(listed.values), std::move(results));
        has_pinned_ |=
            form.is_reference() || callee.has(Callee::BY_SHEET) || (is_dynamic && !callee.has(Callee::LIFTS));
        if (!is_range(result)) return kind + Value(results[0]);
        guard(Value(results[0]));
        return form.is_reference() ? result : array(height(form.rect), width(form.rect), std::move(results));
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

    Inliner inliner_;
    std::unordered_map<int, Guide::Body> bodies_;
    Memo results_;            // of calls on long references
    bool is_for_all_ = true;  // the result of the call in hand holds in the lanes that do not come to it too
    Value draws_ = 0;
    std::vector<Box> registers_;
    const CellInstruction* code_ = nullptr;
    const Operand* operands_ = nullptr;
};

}  // namespace engine
