// What a flat program leaves to the machine, for one scenario after another.
#pragma once

#include <mutex>

#include "machine.hpp"

namespace engine {

// What a trace asks of Python. formulacl/model/tracing.py answers.
struct Guide {
    struct Body {
        const Program* program;  // null if the function has none
        bool lists_pool, gives_number;
    };
    void* self;
    Body (*body)(void* self, int callee);
    void (*reseed)(void* self, Box seed);
    // The rows and columns at which constant cells meet a criterion, as a selection has them.
    std::vector<Box> (*matches)(void* self, Place cells, Box criterion);
};

struct Errand {
    static constexpr int FORMULA = -1, SEARCH = -2;
    struct Argument {
        Box word;     // RANGE for a range, and UNKNOWN for the next of the listed values
        Range range;  // an array takes its items from the listed values
    };
    int callee = FORMULA;
    Part part{};  // the formula that it belongs to
    Here here{};
    bool draws = false;        // the first listed value is the seed
    std::vector<Place> cells;  // the next go into these
    std::vector<Argument> arguments;
    Range form{};  // of the result: a reference that it must be, an array, or a value if it has no cells
    bool picks = false;  // a reference to one cell stands for its value
    int32_t first_result = 0;

    int32_t results() const { return form.is_reference() ? 1 : std::max(int32_t(size(form.rect)), 1); }
};

class Errands {
  public:
    static constexpr int64_t LONGEST_ARRAY = 1 << 18;

    Errands(Machine& machine, const Guide& guide) : machine_(machine), guide_(guide) {}

    std::vector<Errand> all;

    // The machine serves one thread at a time, and may ask Python.
    class Turn {
      public:
        explicit Turn(Errands& errands) : lock_(errands.mutex_), state_(PyGILState_Ensure()) {}
        ~Turn() { PyGILState_Release(state_); }

      private:
        std::lock_guard<std::mutex> lock_;
        PyGILState_STATE state_;
    };

    // Gives the call's result, or STOP or UNSURE.
    Box call(const Errand& errand, const Box* listed) {
        Evaluator& evaluator = machine_.evaluator;
        Box words[Calls::MOST_ARGUMENTS], *next = words;
        for (auto [word, range] : errand.arguments) {
            if (word == RANGE && !range.is_reference()) range.boxes = listed, listed += size(range.rect);
            *next++ = word == RANGE ? evaluator.ranges.keep(range) : word == UNKNOWN ? *listed++ : word;
        }
        return errand.callee == Errand::SEARCH
                   ? evaluator.searches_.find(words[0], words[1], words[2], int(words[3]))
                   : evaluator.calls.call(errand.callee, words, errand.arguments.size());
    }

    // A lane is `given` the mask of whether it wants the errand, and then the listed values. Equal ones are
    // worked out once.
    template <class Given, class Result>
    void run(int number, size_t count, size_t lanes, Memo& answers, Given given, Result result) {
        constexpr size_t LONGEST_KEY = 16;
        const Errand& errand = all[number];
        std::vector<Box> listed(count, number), before, found(errand.results());
        bool is_kept = found.size() == 1 && count <= LONGEST_KEY && !errand.draws;
        borrow(errand, [&](auto answer) {
            for (size_t lane = 0; lane < lanes; ++lane) {
                bool is_wanted = given(0, lane);
                for (size_t at = 1; is_wanted && at < count; ++at) listed[at] = given(at, lane);
                if (const Box* known = is_wanted && is_kept ? answers.find(listed.data(), count) : nullptr) {
                    found[0] = *known, before = listed;
                } else if (is_wanted && listed != before) {
                    answer(listed.data() + 1, found.data()), before = listed;
                    if (is_kept) answers.add(listed.data(), count, found[0]);
                }
                for (size_t at = 0; at < found.size(); ++at)
                    result(at, lane) = is_wanted ? found[at] : UNKNOWN;
                if (lane % 32 == 31) poll_signals();
            }
        });
    }

    // For a device. Both have a row for each lane.
    void run(int number, const Box* given, size_t count, Box* found, size_t lanes) {
        Memo answers;
        size_t results = all.at(number).results();
        run(
            number, count, lanes, answers, [&](size_t at, size_t lane) { return given[lane * count + at]; },
            [&](size_t at, size_t lane) -> Box& { return found[lane * results + at]; });
    }

    // `work` gets a function from the listed values to the results. The cells are then put back as they were.
    template <class Work>
    void borrow(const Errand& errand, Work work) {
        Turn turn(*this);
        poll_signals();
        std::vector<Place> places = errand.cells;
        if (errand.callee == Errand::FORMULA) places.push_back(own_place(errand));
        std::vector<Box> kept;
        each_cell(places, [&](int sheet, int row, int column) {
            kept.push_back(machine_.sheets.get(sheet, row, column));
        });
        work([&](const Box* listed, Box* found) {
            const Box *first = listed + errand.draws, *last = first + errand.cells.size();
            for (const Errand::Argument& each : errand.arguments)
                last += each.word == RANGE && !each.range.is_reference() ? size(each.range.rect)
                                                                         : each.word == UNKNOWN;
            if (std::any_of(first, last, [](Box box) { return box >= UNKNOWN; }) ||
                !run_once(errand, listed, found))
                std::fill_n(found, errand.results(), UNKNOWN);
        });
        const Box* next = kept.data();
        each_cell(places,
                  [&](int sheet, int row, int column) { machine_.sheets.put(sheet, row, column, *next++); });
        machine_.evaluator.calls.has_rewritten |= !places.empty();
    }

  private:
    template <class Visit>
    static void each_cell(const std::vector<Place>& places, Visit visit) {
        for (auto [sheet, rect] : places)
            for (int row = rect.top; row < rect.bottom; ++row)
                for (int column = rect.left; column < rect.right; ++column) visit(sheet, row, column);
    }

    Place own_place(const Errand& errand) const {
        return {machine_.formulas.groups[errand.part.group].sheet, errand.part.rect};
    }

    FCL_APART bool run_once(const Errand& errand, const Box* listed, Box* found) {
        Evaluator& evaluator = machine_.evaluator;
        const Range& form = errand.form;
        if (errand.draws && (guide_.reseed(guide_.self, *listed++), PyErr_Occurred())) throw Raised();
        for (auto [sheet, rect] : errand.cells) machine_.sheets.put(sheet, rect.top, rect.left, *listed++);
        evaluator.calls.has_rewritten |= errand.draws || !errand.cells.empty();
        if (errand.callee == Errand::FORMULA) {
            machine_.scheduler.run(errand.part, false);
            machine_.sheets.copy(own_place(errand).sheet, errand.part.rect, found);
            return std::all_of(found, found + size(form.rect),
                               [](Box box) { return box < UNKNOWN && box != SPILL_ERROR; });
        }
        evaluator.ranges.begin_cell(), evaluator.ranges.longest = LONGEST_ARRAY;
        evaluator.calls.here = errand.here;
        Box result = call(errand, listed);
        bool is_value = !form.is_reference() && is_empty(form.rect);
        if (is_value && errand.picks) result = evaluator.ranges.dereferenced(result);
        if (!is_range(result)) return *found = result, result < UNKNOWN && is_value;
        Range range = evaluator.ranges[result];
        if (range.sheet != form.sheet || !same(range.rect, form.rect)) return false;
        for (int row = 0; !form.is_reference() && row < height(form.rect); ++row)
            std::copy_n(range.boxes + row * range.stride, width(form.rect), found + row * width(form.rect));
        if (form.is_reference()) *found = 0;
        return true;
    }

    Machine& machine_;
    const Guide& guide_;
    std::mutex mutex_;
};

}  // namespace engine
