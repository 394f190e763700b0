// Traces a call of a worksheet function, on words that may be live.
#pragma once

#include "inlining.hpp"
#include "picking.hpp"

namespace engine {

class Calling : public Picking {
  public:
    // As `Role` in formulacl/model/tracing.py. One that STRETCHES reads on only to match a shape.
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
    Calling(Machine& machine, FlatProgram& program, const Guide& guide)
        : Picking(machine, program, guide), inliner_(r_) {}

    // Of the cell in hand.
    Value draws_ = 0;
    bool has_drawn_ = false;
    // A function may give an array or a reference, for as long as that keeps its form.
    bool trusts_shapes_ = false;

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
            is_kept = !is_range(words[k]) || ranges_[words[k]].is_reference();
            ranges_.add_to_key(words[k], key);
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

  private:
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

    Inliner inliner_;
    std::unordered_map<int, Guide::Body> bodies_;
    Memo results_;            // of calls on long references
    bool is_for_all_ = true;  // the result of the call in hand holds in the lanes that do not come to it too
};

}  // namespace engine
