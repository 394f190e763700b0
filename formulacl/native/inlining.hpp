// Writes a function's translated body into a recording. It follows `Calls::run` in calls.hpp.
#pragma once

#include <array>

#include "recording.hpp"

namespace engine {

class Inliner {
  public:
    static constexpr Value NONE = -1;

    struct Argument {
        Value value = NONE;        // of a single value
        std::vector<Value> items;  // of a range, in row order
        int width = 0;             // 0 unless it is a range
        bool is_reference = false;
    };

    // formulacl/model/bodies.py says where a body finds these.
    struct Caller {
        Value wanted;  // the mask of the lanes that come to the call
        Value seed, cell, draws, row, column;
    };

    explicit Inliner(Recording& recording) : r_(recording) {}

    bool has_looped = false;  // in the latest call, whose result then holds only for the lanes that wanted it

    // NONE if it has to be called for each scenario. It counts on the caller's draws.
    Value call(const Callee& callee, const Guide::Body& body, const std::vector<Argument>& arguments,
               Caller& caller) {
        size_t count = arguments.size(), k = 0;
        std::vector<Value> errors, passed, listed;
        scalars_.assign(MEASURES, 0), spans_.assign(2, &listed), outline_ = &outline_of(*body.program);
        for (; k < count && callee.takes[k] != Takes::POOLED; ++k) {
            const Argument& given = arguments[k];
            Takes takes = callee.takes[k];
            Value& value = scalars_.emplace_back(std::max(given.value, 0));
            spans_.push_back(&given.items);
            if (given.value == NONE && !given.width) continue;
            if (takes >= Takes::RANGE) {
                if (!given.width) return NONE;
                passed.insert(passed.end(), given.items.begin(), given.items.end());
                value = r_.number(given.width);
            } else if (takes == Takes::LOGICAL) {
                errors.push_back(value = r_.as_truth(value));
            } else if (takes <= Takes::STRICT_INTEGER) {
                if (takes >= Takes::STRICT_NUMBER && r_.kinds(value) & Recording::LOGICALS) return NONE;
                errors.push_back(value = r_.as_number(value));
            } else {
                passed.push_back(value);
            }
        }
        if (k < count) {
            Pool all{0, 0, r_.number(HUGE_VAL), r_.number(-HUGE_VAL), 0};
            for (; k < count; ++k)
                if (!pool(callee, body, arguments[k], all, listed)) return NONE;
            errors.push_back(all.total);
            std::copy_n(std::array{all.count, all.total, all.least, all.greatest, all.last}.begin(), MEASURES,
                        scalars_.begin());
        }
        scalars_.insert(scalars_.end(), {caller.seed, caller.cell, caller.draws, caller.row, caller.column});
        auto entering = [&] {
            Value mask = caller.wanted;
            for (Value each : errors) mask = r_.both(mask, r_.below(each, ERROR_BOX));
            return mask;
        };
        Value outcome[3] = {0, 0, caller.draws};
        std::vector<bool> stays = outline_->stays;
        for (Ending ending = AGAIN; ending == AGAIN;)
            if ((ending = run(*body.program, stays, entering, outcome)) == FAILED) return NONE;
        Value result = body.gives_number
                           ? r_.add(Flat::NUMBER_OUTCOME, Recording::NUMBERS, outcome[0], outcome[1])
                           : r_.add(Flat::OUTCOME, r_.kinds(outcome[0]), outcome[0], outcome[1]);
        if (has_looped && r_.box(result) < ERROR_BOX && r_.box(entering())) outline_->stays = stays;
        if (outcome[2] != caller.draws) caller.draws = r_.select(entering(), outcome[2], caller.draws);
        while (!errors.empty()) result = r_.first_error(errors.back(), result), errors.pop_back();
        for (Value each : passed) result = r_.provided(each, result);
        return result;
    }

  private:
    using Instruction = Program::Instruction;
    static constexpr size_t MEASURES = 5, MOST_STEPS = 200'000, LONGEST_LIVE_ARRAY = 64;
    enum Ending { DONE, FAILED, AGAIN };

    struct Pool {
        Value count, total, least, greatest, last;  // the total is also the first error
    };
    struct Outline {
        int measures = 0;          // a bit for each that it reads
        std::vector<size_t> ends;  // at the head of each loop, the place of its `repeat`
        std::vector<bool> stays;   // at the head of each loop, whether that stays a loop
    };
    struct Loop {
        size_t end;
        std::vector<std::pair<int32_t, Value>> variables;  // by register
        std::vector<Value> held;                           // what each has in it
    };

    Outline& outline_of(const Program& program) {
        auto [found, is_new] = outlines_.try_emplace(&program);
        Outline& own = found->second;
        if (is_new) own.ends.resize(program.code_.size()), own.stays.resize(program.code_.size());
        for (size_t at = 0; is_new && at < program.code_.size(); ++at) {
            const Instruction& each = program.code_[at];
            if (each.op == OP_repeat) own.ends[each.attribute] = at;
            if (each.op == OP_scalar && size_t(each.attribute) < MEASURES)
                own.measures |= 1 << each.attribute;
        }
        return own;
    }

    Value plus(Value total, Value item) {
        if (!item || (!total && r_.kinds(item) == Recording::NUMBERS)) return item ? item : total;
        return r_.add(Flat::TALLY, Recording::NUMBERS, total, item);
    }

    void note(Pool& pool, Value item, Value counts) {
        auto beats = [&](Value less, Value more) { return r_.both(counts, r_.raw(Flat::OP_lt, less, more)); };
        bool is_first = !pool.count && r_.is_constant(counts);
        int measures = outline_->measures;
        if (measures & 4) pool.least = is_first ? item : r_.select(beats(item, pool.least), item, pool.least);
        if (measures & 8)
            pool.greatest = is_first ? item : r_.select(beats(pool.greatest, item), item, pool.greatest);
        if (measures & 16) pool.last = r_.select(counts, item, pool.last);
        pool.count =
            measures & 1 ? r_.raw(Flat::OP_add, pool.count, r_.select(counts, r_.number(1), 0)) : counts;
    }

    bool pool(const Callee& callee, const Guide::Body& body, const Argument& given, Pool& all,
              std::vector<Value>& listed) {
        constexpr int NUMERIC = Recording::NUMBERS | Recording::LOGICALS;
        if (callee.flags & (Callee::POOLS_TEXT | Callee::POOLS_ERRORS)) return false;
        bool skips = callee.has(Callee::SKIPS_ERRORS);
        if (!given.width) {
            Value item = given.value;
            if (item == NONE || skips) return false;
            if (callee.has(Callee::POOLS_DIRECT_LOGICALS) && !(r_.kinds(item) & ~NUMERIC))
                item = r_.as_number(item);
            if (r_.kinds(item) & ~Recording::NUMBERS) item = r_.number_or_error(item);
            return all.total = plus(all.total, item), note(all, item, r_.always), listed.push_back(item),
                   true;
        }
        if (callee.has(Callee::POOLS_ARRAYS_APART) && !given.is_reference) return false;
        int counted = callee.has(Callee::POOLS_LOGICALS) ? NUMERIC : Recording::NUMBERS, cells = 0;
        Value blocks = 0, partial = 0;
        for (Value item : given.items) {
            Value counts = r_.always;
            if (skips || r_.kinds(item) & ~counted) {
                if (skips && counted == NUMERIC) return false;
                Box others = skips ? UNKNOWN : counted == NUMERIC ? LOGICAL : ERROR_BOX;
                counts =
                    r_.raw(Flat::OP_or, r_.below(item, BLANK), r_.raw(Flat::OP_not, r_.below(item, others)));
                item =
                    r_.add(Flat::OP_select, (r_.kinds(item) & counted) | Recording::NUMBERS, counts, item, 0);
                if (body.lists_pool && !r_.is_constant(counts)) return false;
            }
            if (counts)
                partial = plus(partial, item = r_.as_number(item)), note(all, item, counts),
                listed.push_back(item);
            if (++cells % Tally::BLOCK == 0) blocks = plus(blocks, partial), partial = 0;
        }
        return all.total = plus(all.total, plus(blocks, partial)), true;
    }

    // What a mask may skip does no harm if it runs. So a loop is unrolled up to its known bound, unless the
    // workbook's own values leave it sooner, as they do when it converges. It then `stays`, and all begins
    // again.
    template <class Entering>
    Ending run(const Program& program, std::vector<bool>& stays, Entering entering, Value* outcome) {
        std::vector<bool> may_land(program.code_.size());
        file_.assign(program.registers, 0), has_looped = false;
        auto ended = [&](Ending ending) {
            for (; !loops_.empty(); loops_.pop_back()) r_.close_loop(1);
            return ending;
        };
        for (size_t at = 0, steps = 0;; ++steps) {
            if (stays[at] && !open_loop(program, at)) return ended(FAILED);
            const Instruction& now = program.code_[at++];
            Value a = file_[now.a];
            if (now.op == OP_jump_unless && !loops_.empty() &&
                size_t(now.attribute) == loops_.back().end + 1) {
                store_variables(), r_.exit_unless(r_.both(a, entering()));
            } else if (now.op == OP_jump_unless) {
                if (a && !r_.box(a)) may_land[now.attribute] = true;
                if (!a) at = size_t(now.attribute);
            } else if (now.op == OP_repeat) {
                file_[now.result] = r_.raw(Flat::OP_add, a, r_.number(1));
                if (stays[now.attribute])
                    close_loop();
                else if (may_land[at] || steps > MOST_STEPS)
                    return stays[now.attribute] = true, ended(AGAIN);
                else
                    at = size_t(now.attribute);
            } else if (now.op == OP_end || !carry_out(program, now, outcome)) {
                return ended(now.op == OP_end ? DONE : FAILED);
            }
        }
    }

    // Each register that the loop writes becomes a variable.
    bool open_loop(const Program& program, size_t head) {
        Loop loop{outline_->ends[head], {}, {}};
        std::vector<bool> is_written(file_.size());
        for (size_t at = head; at <= loop.end; ++at) {
            const Instruction& each = program.code_[at];
            if (Program::has_result(each.op)) is_written[each.result] = true;
            if (each.op != OP_set_element) continue;
            if (uint32_t(each.attribute) > LONGEST_LIVE_ARRAY) return false;
            std::fill_n(is_written.begin() + (each.attribute >> 32), uint32_t(each.attribute), true);
        }
        for (int32_t place = 0; size_t(place) < file_.size(); ++place)
            if (is_written[place]) loop.variables.emplace_back(place, r_.copy(file_[place], Recording::ANY));
        r_.open_loop(), has_looped = true;
        for (auto [place, variable] : loop.variables) loop.held.push_back(file_[place] = r_.read(variable));
        return loops_.push_back(std::move(loop)), true;
    }

    void store_variables() {
        Loop& loop = loops_.back();
        for (size_t k = 0; k < loop.held.size(); ++k)
            if (auto [place, variable] = loop.variables[k]; file_[place] != loop.held[k])
                r_.assign(variable, loop.held[k] = file_[place]);
    }

    void close_loop() {
        store_variables(), r_.close_loop();
        for (auto [place, variable] : loops_.back().variables) file_[place] = r_.read(variable);
        loops_.pop_back();
    }

    // An array of a body has 0 beyond its ends, and a range has blanks.
    Value item(const Value* items, size_t count, Value index, bool is_array) {
        if (!r_.is_constant(index))
            return r_.listing(Flat::GATHER, Recording::ANY, index, {items, items + count}, is_array);
        int64_t place = FlatProgram::place_of(Flat::GATHER, r_.box(index), count);
        return place >= 0 ? items[place] : is_array ? 0 : r_.constant(BLANK);
    }

    bool carry_out(const Program& program, const Instruction& now, Value* outcome) {
        Value a = file_[now.a], b = file_[now.b], c = file_[now.c], &out = file_[now.result];
        size_t start = size_t(now.attribute >> 32), length = uint32_t(now.attribute);
        if (now.op < OP_const) {
            // Its spare arguments name register 0, which must not count.
            bool is_binary = now.op == OP_sloped || now.op == OP_root, is_ternary = now.op == OP_draw;
            if (now.op < OP_add || now.op == OP_not || (now.op > OP_select && !is_binary && !is_ternary))
                b = 0;
            out = now.op == OP_select ? r_.select(a, b, c) : r_.raw(Flat(now.op), a, b, is_ternary ? c : 0);
            return true;
        }
        switch (now.op) {
            case OP_const:
                return out = r_.constant(now.attribute), true;
            case OP_scalar:
                return out = scalars_.at(now.attribute), true;
            case OP_length:
                return out = r_.number(double(spans_.at(now.attribute)->size())), true;
            case OP_gather:
                return out = item(spans_.at(now.attribute)->data(), spans_[now.attribute]->size(), a, false),
                       true;
            case OP_element:
                return out = item(&file_[start], length, a, true), true;
            case OP_set_element:
                if (r_.is_constant(b)) {
                    int64_t place = FlatProgram::place_of(Flat::GATHER, r_.box(b), length);
                    if (place >= 0) file_[start + place] = r_.select(a, c, file_[start + place]);
                    return true;
                }
                for (size_t k = 0; k < length && length <= LONGEST_LIVE_ARRAY; ++k) {
                    Value is_here = r_.raw(Flat::OP_eq, r_.raw(Flat::OP_floor, b), r_.number(double(k)));
                    file_[start + k] = r_.select(r_.both(a, is_here), c, file_[start + k]);
                }
                return length <= LONGEST_LIVE_ARRAY;
            case OP_table: {
                const Box* entries = &program.tables_[start];
                auto [found, is_new] = tables_.try_emplace(entries);
                if (is_new) found->second = r_.tables({{entries, entries + length}});
                return out = r_.add(Flat::TABLE, Recording::ANY, a, found->second), true;
            }
            case OP_store: {
                int64_t place = FlatProgram::place_of(Flat::GATHER, r_.box(a), 3);
                if (now.attribute || !r_.is_constant(a) || place < 0) return false;
                return outcome[place] = b, true;
            }
            default:
                return now.op == OP_flag;
        }
    }

    Recording& r_;
    std::unordered_map<const Program*, Outline> outlines_;
    std::unordered_map<const Box*, int32_t> tables_;
    // Of the call in hand.
    Outline* outline_ = nullptr;
    std::vector<Value> scalars_, file_;
    std::vector<const std::vector<Value>*> spans_;
    std::vector<Loop> loops_;
};

}  // namespace engine
