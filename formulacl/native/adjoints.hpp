// Exact derivatives of a flat program. A block of lanes runs forwards while each step that a derivative
// passes through is noted, and the notes are then walked backwards.
#pragma once

#include "slopes.hpp"

namespace engine {

// A register is active while it holds a value that depends on a wanted input. Only those are noted.
template <int W>
class Adjoints {
  public:
    Adjoints(FlatProgram& program, const Ports& doubles)
        : program_(program),
          doubles_(doubles),
          active_(program.registers + program.results),
          adjoints_(active_.size() * W) {
        notes_.reserve(2 * program.steps.size());
    }

    void pull(const Ports& ports, int64_t begin, int64_t end) {
        program_.each_block(ports, begin, end, W, [&](FlatProgram::Block& block) {
            block_ = &block;
            FCL_HAS_VECTORS ? with_vectors() : both_ways();
        });
    }

  private:
    static constexpr size_t MOST_SLOPES = size_t(1) << 28;

    // Up to SCATTER, `from` is a register whose adjoint is passed on to `to`.
    enum Kind : uint8_t { ADD, SUBTRACT, SLOPED, SCATTER, UNKNOWN_ROOT, INPUT, OUTPUT, ERRAND };
    struct Note {
        Kind kind;
        bool clears;  // `from`, which held another value before
        int32_t from, to;
        uint32_t detail;  // where its slopes, or its other words, begin
    };

    FCL_WITH_VECTORS void with_vectors() { both_ways(); }

    FCL_INLINE void both_ways() {
        const FlatStep* const steps = program_.steps.data();
        notes_.clear(), used_ = 0;
        for (size_t at = 0; at < program_.steps.size();) {
            const FlatStep& now = steps[at++];
            if (now.op == Flat::REPEAT) {
                FlatProgram::spend(*block_, int64_t(at - now.b) * W), at = now.b;
            } else if (now.op == Flat::EXIT_UNLESS) {
                if (is_uniform(values(now.a)) && !*values(now.a)) at = now.b;
            } else {
                program_.run_steps(&now, &now + 1, *block_, W);
                size_t known = notes_.size();
                if (program_.matters[at - 1]) note(now);
                if (now.op == Flat::OUTPUT) continue;
                bool is_noted = now.op != Flat::ERRAND && notes_.size() > known;
                if ((active_[now.result] = is_noted)) notes_[known].clears = true;
            }
        }
        for (size_t at = notes_.size(); at--;) {
            if (notes_[at].kind >= INPUT) at_an_edge(notes_[at]);
            back(notes_[at], adjoints_.data());
        }
    }

    const Box* values(int32_t place) const { return block_->file + size_t(place) * W; }

    static FCL_INLINE bool is_uniform(const Box* words) {
        Box differ = 0;
        for (int k = 0; k < W; ++k) differ |= words[k] ^ words[0];
        return !differ;
    }

    FCL_INLINE Box* room(size_t words) {
        if (used_ + words > room_) grow(words);
        return used_ += words, &words_[used_ - words];
    }

    FCL_APART void grow(size_t words) {
        room_ = std::max(2 * room_, program_.steps.size() * W) + words;
        if (used_ + words > MOST_SLOPES) throw std::bad_alloc();
        std::unique_ptr<Box[]> larger(new Box[room_]);
        std::copy_n(words_.get(), used_, larger.get());
        words_ = std::move(larger);
    }

    FCL_INLINE void pass(int32_t from, int32_t to, Kind kind = ADD) {
        if (active_[to]) notes_.push_back({kind, false, from, to, 0});
    }

    template <class Slope>
    FCL_INLINE void scale(int32_t from, int32_t to, Slope slope) {
        if (!active_[to]) return;
        notes_.push_back({SLOPED, false, from, to, uint32_t(used_)});
        Box* __restrict slopes = room(W);
        for (int k = 0; k < W; ++k) slopes[k] = number_box(slope(k));
    }

    // Each lane takes one of two registers, by the word that decides.
    template <class IsFirst>
    FCL_INLINE void either(const FlatStep& now, int32_t first, int32_t second, IsFirst is_first) {
        if (!active_[first] && !active_[second]) return;
        const Box* deciding = values(now.a);
        Box some = 0, all = -1;
        for (int k = 0; k < W; ++k) some |= -Box(is_first(deciding[k])), all &= -Box(is_first(deciding[k]));
        if (all || !some) return pass(now.result, all ? first : second);
        scale(now.result, first, [=](int k) { return is_first(deciding[k]) ? 1.0 : 0.0; });
        scale(now.result, second, [=](int k) { return is_first(deciding[k]) ? 0.0 : 1.0; });
    }

    FCL_INLINE void note(const FlatStep& now) {
        const int32_t r = now.result;
        Flat op = now.op == Flat::MULTIPLY ? Flat::OP_mul
                  : now.op == Flat::DIVIDE ? Flat::OP_div
                  : now.op == Flat::POWER  ? Flat::OP_pow
                                           : now.op;
#define FCL_SCALE(to, slope)                                                                              \
    scale(r, now.to, [as = values(now.a), bs = values(now.b), results = values(r)](int k) -> double {     \
        [[maybe_unused]] double x = box_number(as[k]), y = box_number(bs[k]), r = box_number(results[k]); \
        return slope;                                                                                     \
    })
#define FCL_ONE_SLOPE(name, slope) \
    case Flat::OP_##name:          \
        return FCL_SCALE(a, slope);
#define FCL_TWO_SLOPES(name, in_x, in_y) \
    case Flat::OP_##name:                \
        return FCL_SCALE(a, in_x), FCL_SCALE(b, in_y);
        switch (op) {
            FCL_SLOPES(FCL_ONE_SLOPE, FCL_TWO_SLOPES)
            case Flat::OP_add:
            case Flat::ADD:
            case Flat::LAST_ADD:
            case Flat::TALLY:
                return pass(r, now.a), pass(r, now.b);
            case Flat::OP_sub:
            case Flat::SUBTRACT:
            case Flat::LAST_SUBTRACT:
                return pass(r, now.a), pass(r, now.b, SUBTRACT);
            case Flat::OP_neg:
                return pass(r, now.a, SUBTRACT);
            case Flat::OP_select:
                return either(now, now.b, now.c, [](Box mask) { return mask != 0; });
            case Flat::BRANCH:
                return either(now, now.b, now.c, [](Box truth) { return truth == TRUE_BOX; });
            case Flat::CATCH:
                return either(now, now.b, now.a, [](Box box) { return box >= ERROR_BOX; });
            case Flat::OP_unknown:
                return notes_.push_back({UNKNOWN_ROOT, false, r, 0, 0});
            case Flat::OP_root:
                return note_root(now);
            case Flat::INPUT:
                if (doubles_.inputs[now.b].first) notes_.push_back({INPUT, false, r, 0, uint32_t(now.b)});
                return;
            case Flat::OUTPUT:
                if (doubles_.outputs[now.b].first && active_[now.a])
                    notes_.push_back({OUTPUT, false, 0, now.a, uint32_t(now.b)});
                return;
            case Flat::RESULT:
                return pass(r, program_.registers + now.b);
            case Flat::CHOOSE:
            case Flat::ITEM:
            case Flat::GATHER:
                return note_choice(now);
            case Flat::ERRAND:
                return note_errand(now);
            default:
                if (int flows = flowing(op)) pass(r, flows == 1 ? now.a : now.b);
        }
    }

    FCL_APART void note_choice(const FlatStep& now) {
        const auto& list = program_.lists[now.b];
        auto chosen = [&](int k) {
            int64_t place = FlatProgram::place_of(now.op, values(now.a)[k], list.size());
            return place >= 0 && active_[list[place]] ? list[place] : -1;
        };
        if (is_uniform(values(now.a))) return chosen(0) < 0 ? void() : pass(now.result, chosen(0));
        notes_.push_back({SCATTER, false, now.result, 0, uint32_t(used_)});
        std::generate_n(room(W), W, [&, k = 0]() mutable { return chosen(k++); });
    }

    // The root moves so that the residual stays 0, which takes the residual's slope in the unknown.
    FCL_APART void note_root(const FlatStep& now) {
        if (!active_[now.b]) return;
        std::vector<double> own(adjoints_.size());
        std::fill_n(&own[size_t(now.b) * W], W, 1.0);
        for (size_t at = notes_.size();
             at-- && !(notes_[at].kind == UNKNOWN_ROOT && notes_[at].from == now.a);)
            back(notes_[at], own.data());
        scale(now.result, now.b, [&](int k) { return -1 / own[size_t(now.a) * W + k]; });
    }

    // It keeps whether each listed value is active, then those values, and then the results.
    FCL_APART void note_errand(const FlatStep& now) {
        const Errand& errand = program_.errands.all[now.c];
        const auto& list = program_.lists[now.b];
        int32_t first = program_.registers + errand.first_result;
        bool is_active = errand.callee != Errand::SEARCH && !errand.form.is_reference() &&
                         std::any_of(list.begin(), list.end(), [&](int32_t each) { return active_[each]; });
        std::fill_n(&active_[first], errand.results(), is_active);
        if (!is_active) return;
        notes_.push_back({ERRAND, false, now.b, now.c, uint32_t(used_)});
        for (int32_t each : list) *room(1) = active_[each];
        for (int32_t each : list) std::copy_n(values(each), W, room(W));
        std::copy_n(values(first), errand.results() * W, room(size_t(errand.results()) * W));
    }

    FCL_INLINE void back(const Note note, double* adjoints) {
        if (note.kind > INPUT) return;
        double* __restrict from = adjoints + size_t(note.from) * W;
        double* __restrict to = adjoints + size_t(note.to) * W;
        const Box* __restrict words = words_.get() + (note.kind == INPUT ? 0 : note.detail);
        auto passing = [&](auto part) {
            for (int k = 0; note.clears && k < W; ++k) to[k] += part(k), from[k] = 0;
            for (int k = 0; !note.clears && k < W; ++k) to[k] += part(k);
        };
        if (note.kind == ADD) return passing([&](int k) { return from[k]; });
        if (note.kind == SUBTRACT) return passing([&](int k) { return -from[k]; });
        if (note.kind == SLOPED)  // a branch that was not taken adds nothing, even if its slope is infinite
            return passing([&](int k) {
                double slope = box_number(words[k]), product = from[k] * slope;
                return (from[k] == 0) | (slope == 0) ? 0.0 : product;
            });
        for (int k = 0; note.kind == SCATTER && k < W; ++k)
            if (words[k] >= 0) adjoints[words[k] * W + k] += from[k];
        std::fill_n(adjoints + size_t(note.from) * W, W, 0.0);
    }

    FCL_APART void at_an_edge(const Note& note) {
        if (note.kind == ERRAND) return by_differences(note);
        for (int k = 0; k < block_->lanes; ++k) {
            const Strand& strand = (note.kind == INPUT ? doubles_.inputs : doubles_.outputs)[note.detail];
            Box& word = strand.at(block_->first + k);
            if (note.kind == INPUT) word = number_box(adjoints_[size_t(note.from) * W + k]);
            if (note.kind == OUTPUT) adjoints_[size_t(note.to) * W + k] += box_number(word);
        }
    }

    void by_differences(const Note& note) {
        const Errand& errand = program_.errands.all[note.to];
        const auto& list = program_.lists[note.from];
        const Box *are_active = &words_[note.detail], *given = are_active + list.size();
        const Box* results = given + list.size() * W;
        double* weights = &adjoints_[size_t(program_.registers + errand.first_result) * W];
        std::vector<Box> listed(list.size()), lower(errand.results()), higher(lower);
        program_.errands.borrow(errand, [&](auto answer) {
            for (int k = 0; k < W; ++k) {
                auto counts = [&](size_t at) {
                    return weights[at * W + k] != 0 && results[at * W + k] < BLANK;
                };
                bool is_wanted = false;
                for (size_t at = 0; at < lower.size(); ++at) is_wanted |= counts(at);
                for (size_t at = 0; at < list.size(); ++at) listed[at] = given[at * W + k];
                for (size_t moved = 1; is_wanted && moved < list.size(); ++moved) {
                    if (!are_active[moved] || listed[moved] >= BLANK) continue;
                    double x = box_number(listed[moved]), step = STEP * (x ? std::fabs(x) : 1);
                    listed[moved] = storable(x - step), answer(&listed[1], lower.data());
                    listed[moved] = storable(x + step), answer(&listed[1], higher.data());
                    listed[moved] = number_box(x), poll_signals();
                    for (size_t at = 0; at < lower.size(); ++at) {
                        double y = box_number(results[at * W + k]);
                        double slope = smoother((box_number(lower[at]) - y) / (x - step - x),
                                                (box_number(higher[at]) - y) / (x + step - x));
                        if (counts(at)) adjoints_[size_t(list[moved]) * W + k] += weights[at * W + k] * slope;
                    }
                }
            }
        });
        std::fill_n(weights, lower.size() * W, 0.0);
    }

    FlatProgram& program_;
    const Ports& doubles_;
    FlatProgram::Block* block_ = nullptr;
    std::vector<uint8_t> active_;
    std::vector<double> adjoints_;
    std::vector<Note> notes_;
    std::unique_ptr<Box[]> words_;
    size_t used_ = 0, room_ = 0;
};

// Fills the outputs, and gives the derivatives of their weighted sum. `doubles` has the weights of the
// outputs and takes the slopes in the inputs, with a null strand for each that takes no part.
inline void pull(FlatProgram& program, const Ports& ports, const Ports& doubles, int64_t begin, int64_t end) {
    if (FlatProgram::width_for(end - begin) == 1)
        return Adjoints<1>(program, doubles).pull(ports, begin, end);
    Adjoints<FlatProgram::WIDTH>(program, doubles).pull(ports, begin, end);
}

}  // namespace engine
