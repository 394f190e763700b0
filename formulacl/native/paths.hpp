// The way that a function's program usually takes, as straight code for one lane.
//
// Most of a program is masks. Once each comparison is assumed to come out as it did in one call, the masks
// fold away, and so does all that they skip. The comparisons remain, and are checked at the end.
#pragma once

#include "interpreter.hpp"

namespace engine {

class UsualPath {
  public:
    using Run = Program::Run;

    UsualPath() = default;
    // The program reads so many scalars at most, and stores only the two words of its outcome.
    UsualPath(const Program& program, size_t scalars)
        : program_(&program), scalars_(scalars), file_(scalars), registers_(program.new_registers(1)) {}

    // The caller fills them before each run.
    Box* scalars() { return file_.data(); }

    FCL_INLINE void run(Run& run, Box* outcome) {
        if (credit_ > 0) {
            Box *file = file_.data(), missed = 0;
            program_->run_from(steps_.data(), file, run);
            for (auto [place, assumed] : guards_) missed |= file[place] ^ assumed;
            if (!missed) {
                outcome[0] = file[outcome_[0]], outcome[1] = file[outcome_[1]];
                credit_ += credit_ < MOST_CREDIT;
                return;
            }
        }
        run_whole(run);
    }

  private:
    using Instruction = Program::Instruction;
    static constexpr int MOST_STEPS = 512, MOST_CREDIT = 64, FIRST_CREDIT = 8;

    struct Value {
        Instruction step;  // its arguments are the values that it rests on, and 0 for none
        Box box;
        bool is_fixed;       // on this path
        bool is_calculated;  // by a step of the path
    };

    // A path that misses too often is dropped, and another is sought after ever longer waits.
    FCL_APART void run_whole(Run& run) {
        if (credit_ > 0) {
            credit_ -= 2;
        } else if (++waited_ > wait_) {
            waited_ = 0, wait_ = 2 * wait_ + 1;
            run.scalars = file_.data();
            if (follow(run)) credit_ = FIRST_CREDIT;
        }
        run.scalars = file_.data();
        program_->run_one(registers_.data(), run);
    }

    bool follow(Run& run) {
        std::vector<Value> values{{{OP_const, 0, 0, 0, 0, 0}, 0, true, false}};
        std::vector<int32_t> holders(program_->registers), roots;
        std::vector<Box> file(program_->registers);
        int32_t outcome[2] = {};
        const Instruction* now = program_->code_.data();
        for (int steps = 0; now->op != OP_end; ++steps) {
            int count = argument_count(now->op);
            Instruction step = *now;
            step.a = count > 0 ? holders[now->a] : 0, step.b = count > 1 ? holders[now->b] : 0;
            step.c = count > 2 ? holders[now->c] : 0;
            bool is_control = step.op == OP_jump_unless || step.op == OP_store;
            if (count < 0 || steps > MOST_STEPS || (is_control && !values[step.a].is_fixed)) return false;
            if (is_control) roots.push_back(step.a);
            const Instruction* next = program_->perform_one(*now, file.data(), run);
            if (step.op == OP_store) {
                if (step.attribute) return false;
                outcome[box_number(values[step.a].box) >= 1] = step.b;
            } else if (!is_control) {
                holders[now->result] = int32_t(values.size());
                values.push_back(simplified(step, file[now->result], values));
            }
            now = next;
        }
        if (!outcome[0] || !outcome[1]) return false;
        roots.insert(roots.end(), outcome, outcome + 2);
        std::vector<int32_t> places = write(values, roots);
        outcome_[0] = places[outcome[0]], outcome_[1] = places[outcome[1]];
        return true;
    }

    static Value simplified(Instruction step, Box box, const std::vector<Value>& values) {
        auto is = [&](int32_t value, Box word) {
            return values[value].is_fixed && values[value].box == word;
        };
        auto taken = [&](int32_t value, int32_t because) {
            return Value{{OP_copy, 0, value, because, 0, 0}, box, values[value].is_fixed, false};
        };
        if (step.op == OP_copy) return taken(step.a, 0);
        if (step.op == OP_select && (is(step.a, 0) || is(step.a, -1)))
            return taken(is(step.a, 0) ? step.c : step.b, step.a);
        if (Box decisive = step.op == OP_and ? 0 : -1; step.op == OP_and || step.op == OP_or)
            if (is(step.a, decisive) || is(step.b, decisive))
                return taken(is(step.a, decisive) ? step.a : step.b, 0);
        bool is_given = step.op == OP_scalar || step.op == OP_length || step.op == OP_gather;
        bool is_fixed =
            !is_given && values[step.a].is_fixed && values[step.b].is_fixed && values[step.c].is_fixed;
        bool compares = step.op >= OP_lt && step.op <= OP_ne_word;
        return {step, box, is_fixed || compares, !is_fixed && step.op != OP_scalar};
    }

    // Keeps what the roots rest on. Gives each value's place in the file.
    std::vector<int32_t> write(const std::vector<Value>& values, const std::vector<int32_t>& roots) {
        std::vector<bool> is_needed(values.size());
        for (int32_t root : roots) is_needed[root] = true;
        for (size_t at = values.size(); at--;)
            if (const Instruction& step = values[at].step; is_needed[at])
                is_needed[step.a] = is_needed[step.b] = is_needed[step.c] = true;
        std::vector<int32_t> places(values.size());
        file_.resize(scalars_), steps_.clear(), guards_.clear();
        for (size_t at = 0; at < values.size(); ++at) {
            auto [step, box, is_fixed, is_calculated] = values[at];
            if (!is_needed[at]) continue;
            if (step.op == OP_copy || step.op == OP_scalar) {
                places[at] = step.op == OP_copy ? places[step.a] : int32_t(step.attribute);
                continue;
            }
            places[at] = int32_t(file_.size()), file_.push_back(box);
            if (!is_calculated) continue;
            steps_.push_back(
                {step.op, places[at], places[step.a], places[step.b], places[step.c], step.attribute});
            if (is_fixed) guards_.push_back({places[at], box});
        }
        steps_.push_back({OP_end, 0, 0, 0, 0, 0});
        return places;
    }

    const Program* program_ = nullptr;
    size_t scalars_ = 0;
    std::vector<Box> file_, registers_;  // of the path, after the scalars; and of the whole program
    std::vector<Instruction> steps_;
    std::vector<std::pair<int32_t, Box>> guards_;
    int32_t outcome_[2] = {};
    int credit_ = 0;
    int64_t waited_ = 0, wait_ = 3;
};

}  // namespace engine
