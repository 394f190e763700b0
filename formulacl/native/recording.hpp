// The values of a flat program while it is written. Each is made once, and has its box in the workbook as it
// is. A value belongs to the outermost loop in which it can be worked out.
#pragma once

#include "slopes.hpp"

namespace engine {

using Value = int32_t;  // the first is the constant 0

class Recording {
  public:
    // What a value may be, beside an error.
    enum Kinds : uint8_t { NUMBERS = 1, LOGICALS = 2, TEXTS = 4, BLANKS = 8, ANY = 15 };

    explicit Recording(FlatProgram& program) : program_(program) { constant(0), always = constant(-1); }

    Value always;  // a program's masks are 0 or -1

    size_t size() const { return steps_.size(); }
    Box box(Value value) const { return boxes_[value]; }
    int kinds(Value value) const { return kinds_[value]; }
    bool is_constant(Value value) const { return steps_[value].op == Flat::CONSTANT; }

    Value first_argument(Value value) const { return steps_[value].a; }

    static int kinds_of(Box box) {
        return box < BLANK       ? NUMBERS
               : box == BLANK    ? BLANKS
               : box < LOGICAL   ? TEXTS
               : box < ERROR_BOX ? LOGICALS
                                 : 0;
    }

    Value constant(Box box) {
        return shared({Flat::CONSTANT, 0, 0, int32_t(box >> 32), int32_t(box)}, kinds_of(box));
    }
    Value number(double x) { return constant(number_box(x)); }

    Value input(Box box) {
        bool is_number = box < BLANK;
        return keep({Flat::INPUT, 0, 0, program_.inputs++, is_number}, is_number ? NUMBERS : ANY, box);
    }

    Value seed(Box usual) { return seed_ ? seed_ : seed_ = keep({Flat::SEED, 0, 0, 0, 0}, ANY, usual); }

    // For a value that the workbook came by in another way.
    void assume(Value value, Box box) {
        if (!is_constant(value)) boxes_[value] = box;
    }

    Value add(Flat op, int kinds, Value a, int32_t b = 0, int32_t c = 0) {
        FlatStep step{op, 0, a, b, c};
        int count = arity(op);
        if (op == Flat::OP_unknown) return keep(step, kinds, box(a));
        if (is_constant(a) && (count < 2 || is_constant(b)) && (count < 3 || is_constant(c)))
            return constant(result_of(step));
        if (op == Flat::OP_copy || ((op == Flat::OP_sloped || op == Flat::OP_or) && a == b)) return a;
        if (op == Flat::OP_select && (!a || a == always || b == c)) return a ? b : c;
        if (op == Flat::OP_and || op == Flat::OP_or) {
            Value neutral = op == Flat::OP_and ? always : 0, absorbing = op == Flat::OP_and ? 0 : always;
            if (a == neutral || b == absorbing || a == b) return b;
            if (b == neutral || a == absorbing) return a;
        }
        if (op == Flat::NUMBER_OUTCOME && !b && is_stored(a)) return a;
        if (op == Flat::FIRST_ERROR && is_constant(a) && box(a) < ERROR_BOX) return b;
        if (op == Flat::PROVIDED && (a == b || (is_constant(a) && box(a) < UNKNOWN))) return b;
        return shared(step, kinds);
    }

    Value raw(Flat op, Value a, Value b = 0, Value c = 0) { return add(op, ANY, a, b, c); }
    Value both(Value a, Value b) { return raw(Flat::OP_and, a, b); }
    Value below(Value value, Box bound) { return raw(Flat::OP_lt_word, value, constant(bound)); }
    Value equals(Value value, Box box) { return raw(Flat::OP_eq_word, value, constant(box)); }
    Value select(Value mask, Value a, Value b) {
        return add(Flat::OP_select, kinds(a) | kinds(b), mask, a, b);
    }
    Value provided(Value known, Value value) { return add(Flat::PROVIDED, kinds(value), known, value); }
    Value unknown_unless(Value mask) { return select(mask, 0, constant(UNKNOWN)); }
    Value first_error(Value a, Value b) { return add(Flat::FIRST_ERROR, kinds(b), a, b); }
    Value as_truth(Value a) { return kinds(a) & ~LOGICALS ? add(Flat::AS_TRUTH, LOGICALS, a) : a; }

    Value as_number(Value a) {
        if (kinds(a) == LOGICALS) return add(Flat::BRANCH, NUMBERS, a, number(1), 0);
        return kinds(a) & ~NUMBERS ? add(Flat::AS_NUMBER, NUMBERS, a) : a;
    }

    Value is_number_or_error(Value a) {
        return raw(Flat::OP_or, below(a, BLANK), raw(Flat::OP_not, below(a, ERROR_BOX)));
    }

    // Anything else is UNKNOWN.
    Value number_or_error(Value a) {
        return add(Flat::OP_select, NUMBERS, is_number_or_error(a), a, constant(UNKNOWN));
    }

    // As a formula's cell holds it.
    Value filled(Value a) {
        if (!(kinds(a) & BLANKS)) return a;
        return add(Flat::OP_select, (kinds(a) & ~BLANKS) | NUMBERS, equals(a, BLANK), 0, a);
    }

    // The number of the first of these tables, which stand one after another.
    int32_t tables(const std::vector<std::vector<Box>>& given) {
        auto [found, is_new] = tables_.try_emplace(given, int32_t(program_.tables.size()));
        if (is_new) program_.tables.insert(program_.tables.end(), given.begin(), given.end());
        return found->second;
    }

    Value listing(Flat op, int kinds, Value a, std::vector<Value> list, int32_t c = 0) {
        program_.lists.push_back(std::move(list));
        FlatStep step{op, 0, a, int32_t(program_.lists.size() - 1), c};
        return keep(step, kinds, result_of(step));
    }

    // Gives the first of its results, which have these boxes for now.
    Value errand(Errand errand, Value wanted, std::vector<Value> list, const std::vector<Box>& results,
                 int kinds) {
        auto& errands = program_.errands.all;
        list.insert(list.begin(), wanted);
        program_.lists.push_back(std::move(list)), errands.push_back(std::move(errand));
        Value own =
            keep({Flat::ERRAND, 0, 0, int32_t(program_.lists.size() - 1), int32_t(errands.size() - 1)}, 0, 0);
        for (size_t k = 0; k < results.size(); ++k)
            keep({Flat::RESULT, 0, own, int32_t(k), 0}, kinds, results[k]);
        return own + 1;
    }

    void output(Value value) {
        outputs_.push_back(keep({Flat::OUTPUT, 0, value, program_.outputs++, 0}, 0, 0));
    }

    // The value as it is here and now. Made before a loop, it is a variable, which the loop may assign.
    Value copy(Value value, int kinds) {
        return keep({Flat::OP_copy, 0, value, 0, 0}, kinds, box(value), loop_);
    }
    Value read(Value variable) { return copy(variable, kinds(variable)); }

    void assign(Value variable, Value value) {
        Value made = copy(value, 0);
        steps_[made].result = variable, assignments_.emplace(variable, made);
    }

    void open_loop() {
        loops_.push_back({loop_, loops_[loop_].depth + 1}), loop_ = int32_t(loops_.size() - 1);
    }
    void exit_unless(Value mask) {
        loops_[loop_].exits.push_back(keep({Flat::EXIT_UNLESS, 0, mask, 0, 0}, 0, 0, loop_));
    }

    // It runs on the workbook's boxes, unless it is told how many rounds to expect.
    void close_loop(int64_t rounds = 0) {
        int32_t closed = std::exchange(loop_, loops_[loop_].outer);
        Value own = keep({Flat::REPEAT, 0, 0, closed, 0}, 0, 0, loop_);
        loops_[closed].value = own, loops_[closed].rounds = rounds ? rounds : run_loop(closed);
    }

    // Drops what no output needs, and shares out the registers. Gives the steps of a scenario, roughly.
    int64_t finish() {
        is_needed_ = reached([](Flat) { return 15; });
        int64_t work = lay_out(0);
        std::vector<uint8_t> matters = reached(flowing);
        std::vector<Value> registers(steps_.size()), free;
        std::vector<int32_t> last_use = last_uses();
        std::vector<std::vector<Value>> outliving(loops_.size());  // values that a loop is the last to use
        for (int32_t at = 0; size_t(at) < order_.size(); ++at) {
            Value value = order_[at];
            FlatStep step = steps_[value];
            if (step.op == Flat::ERRAND) {
                Errand& errand = program_.errands.all[step.c];
                errand.first_result = program_.results, program_.results += errand.results();
            }
            if (step.op == Flat::RESULT) step.b += program_.errands.all[steps_[step.a].c].first_result;
            if (step.op == Flat::EXIT_UNLESS) step.b = loops_[homes_[value]].end + 1;
            if (last_use[value] >= 0 && free.empty()) free.push_back(program_.registers++);
            if (last_use[value] >= 0) registers[value] = free.back(), free.pop_back();
            if (last_use[value] > at && steps_[order_[last_use[value]]].op == Flat::REPEAT)
                outliving[steps_[order_[last_use[value]]].b].push_back(value);
            step.result = registers[step.result];
            each_argument(step, 15, [&](Value& used) {
                if (last_use[used] == at) last_use[used] = -1, free.push_back(registers[used]);
                used = registers[used];
            });
            if (step.op == Flat::REPEAT) {
                for (Value each : outliving[step.b]) free.push_back(registers[each]);
                step.b = loops_[step.b].begin;
            }
            program_.steps.push_back(step), program_.matters.push_back(matters[value]);
        }
        return work;
    }

  private:
    struct Loop {
        int32_t outer = 0, depth = 0;
        std::vector<Value> values{}, exits{};
        Value value = 0;  // which stands for it in the outer one
        int64_t rounds = 1;
        int32_t begin = 0, end = 0;  // in the order
    };

    // Whether it is surely a number that a cell can hold, or else an error.
    bool is_stored(Value value, int depth = 4) const {
        const FlatStep& step = steps_[value];
        if (step.op == Flat::CONSTANT) return storable(box_number(box(value))) == box(value);
        if (step.op == Flat::OP_select)
            return depth && is_stored(step.b, depth - 1) && is_stored(step.c, depth - 1);
        if (step.op == Flat::FIRST_ERROR) return depth && is_stored(step.b, depth - 1);
        return (step.op >= Flat::ADD && step.op < Flat::EQUAL) || step.op == Flat::NUMBER_OUTCOME;
    }

    // `which` has a bit for each of a, b, c and the list.
    template <class Visit>
    void each_argument(FlatStep& step, int which, Visit visit) {
        which &= (1 << arity(step.op)) - 1 + 8 * (step.op >= Flat::CHOOSE);
        if (which & 1) visit(step.a);
        if (which & 2) visit(step.b);
        if (which & 4) visit(step.c);
        if (which & 8)
            for (Value& each : program_.lists[step.b]) visit(each);
    }

    // The values that the outputs rest on, through the arguments that count.
    template <class Counted>
    std::vector<uint8_t> reached(Counted counted) {
        std::vector<uint8_t> found(steps_.size());
        std::vector<Value> work;
        auto reach = [&](Value value) {
            if (!found[value]) found[value] = true, work.push_back(value);
        };
        for (std::for_each(outputs_.begin(), outputs_.end(), reach); !work.empty();) {
            Value value = work.back();
            FlatStep& step = steps_[value];
            work.pop_back(), each_argument(step, counted(step.op), reach);
            if (homes_[value]) reach(loops_[homes_[value]].value);
            if (step.op == Flat::REPEAT)
                std::for_each(loops_[step.b].exits.begin(), loops_[step.b].exits.end(), reach);
            if (step.op != Flat::OP_copy) continue;
            for (auto [each, end] = assignments_.equal_range(value); each != end; ++each) reach(each->second);
        }
        return found;
    }

    int64_t lay_out(int32_t number) {
        int64_t work = 0;
        loops_[number].begin = int32_t(order_.size());
        for (Value value : loops_[number].values) {
            if (!is_needed_[value]) continue;
            work += 1 + (steps_[value].op == Flat::REPEAT ? lay_out(steps_[value].b) : 0);
            order_.push_back(value);
        }
        loops_[number].end = int32_t(order_.size());
        return work * loops_[number].rounds;
    }

    // A value that a loop takes from outside must last through all its rounds.
    std::vector<int32_t> last_uses() {
        std::vector<int32_t> found(steps_.size(), -1);
        for (int32_t at = 0; size_t(at) < order_.size(); ++at) {
            Value user = order_[at];
            auto use = [&](Value used) {
                int32_t last = at;
                for (int32_t loop = homes_[user]; loops_[loop].depth > loops_[homes_[used]].depth;
                     loop = loops_[loop].outer)
                    last = loops_[loop].end;
                found[used] = std::max(found[used], last);
            };
            each_argument(steps_[user], 15, use);
            if (steps_[user].result != user) use(steps_[user].result);
        }
        return found;
    }

    // Gives the number of rounds.
    int64_t run_loop(int32_t number) {
        for (int64_t rounds = 1;; ++rounds) {
            if (rounds % 4096 == 0) poll_signals();
            for (Value value : loops_[number].values) {
                const FlatStep& step = steps_[value];
                if (step.op == Flat::EXIT_UNLESS && !box(step.a)) return rounds;
                if (step.op == Flat::REPEAT) run_loop(step.b);
                if (step.op != Flat::EXIT_UNLESS && step.op != Flat::REPEAT) run(step);
            }
        }
    }

    void run(const FlatStep& step) {
        sample_.file = boxes_.data();
        program_.run_steps(&step, &step + 1, sample_, 1);
    }

    Box result_of(FlatStep step) {
        step.result = Value(boxes_.size()), boxes_.push_back(0), run(step);
        Box result = boxes_.back();
        return boxes_.pop_back(), result;
    }

    Value keep(FlatStep step, int kinds, Box box, int32_t home = 0) {
        if (loop_)
            each_argument(step, 15, [&](Value used) {
                if (loops_[homes_[used]].depth > loops_[home].depth) home = homes_[used];
            });
        step.result = Value(steps_.size());
        steps_.push_back(step), kinds_.push_back(uint8_t(kinds)), boxes_.push_back(box);
        return homes_.push_back(home), loops_[home].values.push_back(step.result), step.result;
    }

    Value shared(const FlatStep& step, int kinds) {
        if (steps_.size() * 2 >= slots_.size()) {
            std::vector<Value> old(std::max<size_t>(1024, slots_.size() * 4), -1);
            while (old.size() < steps_.size() * 4) old.resize(old.size() * 2, -1);
            old.swap(slots_);
            for (Value each : old)
                if (each >= 0) slot(steps_[each]) = each;
        }
        Value& found = slot(step);
        if (found < 0) found = keep(step, kinds, result_of(step));
        return found;
    }

    Value& slot(const FlatStep& step) {
        uint64_t hash = uint64_t(step.op);
        for (int32_t each : {step.a, step.b, step.c})
            hash = (hash ^ hash >> 29 ^ uint32_t(each)) * 0x9E3779B97F4A7C15;
        for (size_t place = hash >> 32;; ++place) {
            Value& found = slots_[place & (slots_.size() - 1)];
            if (found < 0) return found;
            const FlatStep& other = steps_[found];
            if (other.op == step.op && other.a == step.a && other.b == step.b && other.c == step.c)
                return found;
        }
    }

    FlatProgram& program_;
    FlatProgram::Block sample_{};
    // By value. A step's result is its own value, or the variable that it assigns.
    std::vector<FlatStep> steps_;
    std::vector<Box> boxes_;
    std::vector<uint8_t> kinds_, is_needed_;
    std::vector<int32_t> homes_;

    std::vector<Value> slots_, outputs_, order_;
    std::vector<Loop> loops_{Loop{}};  // the first is the program itself
    int32_t loop_ = 0;
    Value seed_ = 0;
    std::unordered_multimap<Value, Value> assignments_;
    std::map<std::vector<std::vector<Box>>, int32_t> tables_;
};

}  // namespace engine
