// A flat program over boxes, which runs many scenarios at once. tracer.hpp writes it.
//
// Each step tries all its lanes as ordinary numbers, and goes through them one by one only if some are not.
// UNKNOWN stands for whatever the program cannot answer. Nothing catches it, so it reaches the outputs.
#pragma once

#include <optional>

#include "errands.hpp"

namespace engine {

// clang-format off
#define FCL_FLAT_OPERATIONS(X) \
    X(CONSTANT) X(INPUT) X(SEED) X(OUTPUT) X(AS_NUMBER) X(AS_TRUTH) X(BRANCH) X(CATCH) X(FIRST_ERROR) \
    X(PROVIDED) X(TALLY) X(OUTCOME) X(NUMBER_OUTCOME) X(TABLE) X(TABLE_ITEM) X(LOOK_EQUAL) X(LOOK_SORTED) \
    X(RESULT) X(EXIT_UNLESS) X(REPEAT) X(CHOOSE) X(ITEM) X(GATHER) X(FIND_EQUAL) X(FIND_SORTED) X(ERRAND)
// The first are those of the interpreter, with the same numbers. From CHOOSE on, `b` is a list.
enum class Flat : int32_t {
    FCL_PURE_OPERATIONS(FCL_PURE_CODE, FCL_PURE_CODE) FCL_OPERATORS(FCL_ENUMERATOR) FCL_FLAT_OPERATIONS(FCL_ENUMERATOR)
};
constexpr const char* FLAT_OPERATION_NAMES =
    FCL_PURE_OPERATIONS(FCL_PURE_NAME, FCL_PURE_NAME) FCL_OPERATORS(FCL_SPELLING) FCL_FLAT_OPERATIONS(FCL_SPELLING);
// clang-format on

struct FlatStep {
    Flat op;
    int32_t result, a, b, c;  // registers, as many of the three as `arity` says
};

inline int arity(Flat op) {
    switch (op) {
        case Flat::CONSTANT:
        case Flat::INPUT:
        case Flat::SEED:
        case Flat::REPEAT:
        case Flat::ERRAND:
            return 0;
        case Flat::OUTPUT:
        case Flat::AS_NUMBER:
        case Flat::AS_TRUTH:
            return 1;
        case Flat::BRANCH:
            return 3;
        default:
            return op < Flat::ADD ? 3 : op >= Flat::TABLE ? 1 : 2;
    }
}

// One cell of an input or an output, scenario after scenario.
struct Strand {
    Box* first;
    int64_t step;
    bool is_raw;  // doubles as the caller gave them, where a NaN is a blank

    Box& at(int64_t scenario) const { return first[scenario * step]; }
};

struct Ports {
    std::vector<Strand> inputs, outputs;
    Box seed;
    const int64_t* numbers;  // of the scenarios, or null if they count from 0
    uint8_t* left;           // set for each scenario that has no answer

    Box seed_of(int64_t scenario) const {
        return Box(uint64_t(seed) + (numbers ? numbers[scenario] : scenario));
    }
};

class FlatProgram {
  public:
    static constexpr int WIDTH = 32;

    FlatProgram(Machine& machine, const Guide& guide) : errands(machine, guide), machine_(machine) {}

    std::vector<FlatStep> steps;
    std::vector<uint8_t> matters;  // of each step: whether a derivative can pass from it to an output
    std::vector<std::vector<int32_t>> lists;
    std::vector<std::vector<Box>> tables;
    Errands errands;
    int32_t registers = 0, results = 0, inputs = 0, outputs = 0;

    // Some scenarios at a time. After its registers, the file holds the results of errands.
    struct Block {
        Box* file;
        const Ports* ports = nullptr;
        int64_t first = 0;
        int lanes = 1;
        int64_t work = 0, polled = 0;  // steps times lanes, beyond the first round of each loop
        Memo answers{};                // of errands
    };

    // Visits the blocks of some scenarios, which are of one lane or else of WIDTH.
    template <class Visit>
    int64_t each_block(const Ports& ports, int64_t begin, int64_t end, int width, Visit visit) {
        constexpr size_t LINE = 64;
        std::unique_ptr<Box[]> room(new Box[size_t(registers + results) * width + LINE]);
        Block block{room.get() + (LINE - uintptr_t(room.get()) % LINE) / sizeof(Box), &ports};
        for (block.first = begin; block.first < end; block.first += width) {
            block.lanes = int(std::min<int64_t>(width, end - block.first));
            visit(block), spend(block, int64_t(steps.size()) * width);
        }
        return block.work;
    }

    static int width_for(int64_t scenarios) { return scenarios < 4 ? 1 : WIDTH; }

    // Any number of threads may call it, without the GIL. It gives the number of steps that it took.
    int64_t run(const Ports& ports, int64_t begin, int64_t end) {
        int width = width_for(end - begin);
        return each_block(ports, begin, end, width, [&](Block& block) {
            run_steps(steps.data(), steps.data() + steps.size(), block, width);
        });
    }

    void run_steps(const FlatStep* next, const FlatStep* end, Block& block, int width) {
        if (width == 1) return plainly<1>(next, end, block);
        FCL_HAS_VECTORS ? with_vectors(next, end, block) : plainly<WIDTH>(next, end, block);
    }

    static void spend(Block& block, int64_t work) {
        if (((block.work += work) - block.polled) >> 24) block.polled = block.work, poll_signals();
    }

    // Where in a list an index points, from 0, or else -1.
    static FCL_INLINE int64_t place_of(Flat op, Box index, size_t count) {
        double first = op != Flat::GATHER, place = box_number(index) + (op == Flat::ITEM ? 0x1p-22 : 0);
        return place >= first && place < double(int64_t(count)) + first ? int64_t(place - first) : -1;
    }

  private:
    using Op = CellOperation;

    FCL_WITH_VECTORS FCL_APART void with_vectors(const FlatStep* next, const FlatStep* end, Block& block) {
        execute<WIDTH>(next, end, block);
    }

    template <int W>
    FCL_APART void plainly(const FlatStep* next, const FlatStep* end, Block& block) {
        execute<W>(next, end, block);
    }

    template <int W, class Test>
    static FCL_INLINE bool are_all(const Box* boxes, Test test) {
        Box all = -1;
        for (int k = 0; k < W; ++k) all &= -Box(test(boxes[k]));
        return all;
    }

    // False unless all the operands and results are ordinary.
    template <Op OP, int W>
    static FCL_INLINE bool on_numbers(Box* __restrict out, const Box* as, const Box* bs) {
        constexpr double LEAST = std::numeric_limits<double>::min(),
                         MOST = std::numeric_limits<double>::max();
        if (OP == Op::POWER) return false;
        Box all = -1;
        for (int k = 0; k < W; ++k) {
            double x = box_number(as[k]), y = box_number(bs[k]);
            double result = OP == Op::ADD || OP == Op::LAST_ADD ? x + y
                            : OP == Op::MULTIPLY                ? x * y
                            : OP == Op::DIVIDE                  ? x / y
                                                                : x - y;
            double size = std::fabs(result);
            Box is_clear = -Box(size >= LEAST) & -Box(size <= MOST);
            if (OP >= Op::LAST_ADD) is_clear &= -Box(size > NEAR * std::fabs(x));
            all &= is_clear | -Box(result == 0);
            bool truth = OP == Op::EQUAL     ? x == y
                         : OP == Op::UNEQUAL ? x != y
                         : OP == Op::LESS    ? x < y
                         : OP == Op::AT_MOST ? x <= y
                         : OP == Op::GREATER ? x > y
                                             : x >= y;
            out[k] = OP >= Op::EQUAL ? LOGICAL - -Box(truth) : number_box(result) & is_clear;
        }
        return all;
    }

    // Only texts need the machine.
    template <class Each>
    FCL_APART void one_by_one(Box* out, const Box* as, const Box* bs, int lanes, Each each) {
        std::optional<Errands::Turn> turn;
        for (int k = 0; k < lanes; ++k) {
            if (!turn && (is_text(as[k]) || is_text(bs[k]))) turn.emplace(errands);
            out[k] = std::max(as[k], bs[k]) >= UNKNOWN ? UNKNOWN : each(as[k], bs[k]);
        }
    }

    static Box tallied(Box total, Box item) {
        if (total >= ERROR_BOX || item >= ERROR_BOX) return total >= ERROR_BOX ? total : item;
        double sum = box_number(total) + box_number(item);
        return std::isfinite(sum) ? number_box(sum) : UNKNOWN;
    }

    template <int W>
    FCL_INLINE void execute(const FlatStep* next, const FlatStep* end, Block& block) {
        Box* const file = block.file;
        Evaluator& evaluator = machine_.evaluator;
        for (; next < end; ++next) {
            const FlatStep& now = *next;
            auto at = [&](int32_t number) { return file + size_t(number) * W; };
            Box* __restrict out = at(now.result);
#define FCL_EACH(value)                                         \
    for (int k = 0; k < W; ++k) {                               \
        [[maybe_unused]] auto a = [&] { return at(now.a)[k]; }; \
        [[maybe_unused]] auto b = [&] { return at(now.b)[k]; }; \
        out[k] = value;                                         \
    }                                                           \
    break;
#define FCL_FLAT_WORD(name, value)                                                           \
    case Flat::OP_##name: {                                                                  \
        const Box *as = at(now.a), *bs = at(now.b), *cs = at(now.c);                         \
        for (int k = 0; k < W; ++k) {                                                        \
            [[maybe_unused]] Box a = as[k], b = bs[k], c = cs[k];                            \
            [[maybe_unused]] double x = box_number(a), y = box_number(b), z = box_number(c); \
            out[k] = value;                                                                  \
        }                                                                                    \
        break;                                                                               \
    }
#define FCL_FLAT_REAL(name, value) FCL_FLAT_WORD(name, number_box(value))
#define FCL_FLAT_OPERATOR(name)                                                            \
    case Flat::name:                                                                       \
        if (!on_numbers<Op::name, W>(out, at(now.a), at(now.b)))                           \
            one_by_one(out, at(now.a), at(now.b), W,                                       \
                       [&](Box a, Box b) { return evaluator.on_values<Op::name>(a, b); }); \
        break;
            switch (now.op) {
                FCL_PURE_OPERATIONS(FCL_FLAT_REAL, FCL_FLAT_WORD)
                FCL_OPERATORS(FCL_FLAT_OPERATOR)
                case Flat::CONSTANT:
                    FCL_EACH(Box(uint64_t(uint32_t(now.b)) << 32 | uint32_t(now.c)))
                case Flat::INPUT:
                    read<W>(out, block.ports->inputs[now.b], block, now.c);
                    break;
                case Flat::SEED:
                    FCL_EACH(block.ports->seed_of(block.first + std::min(k, block.lanes - 1)))
                case Flat::OUTPUT: {
                    const Strand& strand = block.ports->outputs[now.b];
                    const Box* boxes = at(now.a);
                    for (int k = 0; k < block.lanes; ++k) strand.at(block.first + k) = boxes[k];
                    if (!are_all<W>(boxes, [](Box box) { return box < UNKNOWN; }))
                        for (int k = 0; k < block.lanes; ++k)
                            block.ports->left[block.first + k] |= boxes[k] >= UNKNOWN;
                    break;
                }
                case Flat::AS_NUMBER:
                    if (are_all<W>(at(now.a), [](Box box) { return box <= BLANK; })) {
                        FCL_EACH(pick(a() == BLANK, 0, a()))
                    }
                    one_by_one(out, at(now.a), at(now.a), W,
                               [&](Box a, Box) { return evaluator.values.number(a); });
                    break;
                case Flat::AS_TRUTH:
                    if (are_all<W>(at(now.a), [](Box box) { return box < BLANK; })) {
                        FCL_EACH(LOGICAL - -Box(box_number(a()) != 0))
                    }
                    one_by_one(out, at(now.a), at(now.a), W,
                               [&](Box a, Box) { return evaluator.values.truth(a); });
                    break;
                case Flat::BRANCH:
                    FCL_EACH(pick(a() == TRUE_BOX, b(), pick(a() == FALSE_BOX, at(now.c)[k], a())))
                case Flat::CATCH: {  // `c` is the one error to catch, or 0
                    Box low = ERROR_BOX + now.c, high = now.c ? low + 1 : UNKNOWN;
                    FCL_EACH(pick((a() >= low) & (a() < high), b(), a()))
                }
                case Flat::FIRST_ERROR:
                    FCL_EACH(pick((a() >= ERROR_BOX) & (b() < UNKNOWN), a(), b()))
                case Flat::PROVIDED:
                    FCL_EACH(pick(a() >= UNKNOWN, UNKNOWN, b()))
                case Flat::TALLY:
                    if (!on_numbers<Op::ADD, W>(out, at(now.a), at(now.b)))
                        one_by_one(out, at(now.a), at(now.b), W, tallied);
                    break;
                case Flat::OUTCOME:  // of a function's program: its result, and its failure
                    FCL_EACH(std::min(pick(b() != 0, b(), a()), UNKNOWN))
                case Flat::NUMBER_OUTCOME:
                    FCL_EACH(pick(b() != 0, std::min(b(), UNKNOWN), stored(box_number(a()))))
                case Flat::TABLE: {
                    Span table{tables[now.b].data(), int64_t(tables[now.b].size())};
                    FCL_EACH(table.at(box_number(a()), 0))
                }
                case Flat::TABLE_ITEM: {
                    const Box* table = tables[now.b].data();
                    size_t count = tables[now.b].size();
                    for (int k = 0; k < W; ++k) {
                        int64_t place = place_of(Flat::ITEM, at(now.a)[k], count);
                        out[k] = place >= 0 ? table[place] : outside(now, at(now.a)[k]);
                    }
                    break;
                }
                case Flat::LOOK_EQUAL:
                case Flat::LOOK_SORTED:
                    look<W>(out, at(now.a), tables[now.b], tables[now.b + 1], now.op == Flat::LOOK_SORTED);
                    break;
                case Flat::RESULT:
                    FCL_EACH(at(registers + now.b)[k])
                case Flat::EXIT_UNLESS:
                    if (are_all<W>(at(now.a), [](Box mask) { return !mask; })) next = &steps[now.b] - 1;
                    break;
                case Flat::REPEAT:
                    spend(block, (next - &steps[now.b]) * W), next = &steps[now.b] - 1;
                    break;
                case Flat::CHOOSE:
                case Flat::ITEM:
                case Flat::GATHER: {
                    const auto& list = lists[now.b];
                    for (int k = 0; k < W; ++k) {
                        int64_t place = place_of(now.op, at(now.a)[k], list.size());
                        out[k] = place >= 0 ? at(list[place])[k] : outside(now, at(now.a)[k]);
                    }
                    break;
                }
                case Flat::FIND_EQUAL:
                case Flat::FIND_SORTED:
                    find<W>(out, at(now.a), file, lists[now.b], now.op == Flat::FIND_SORTED);
                    break;
                case Flat::ERRAND:
                    run_errand(now, block, W);
                    break;
            }
        }
    }

    static FCL_INLINE Box pick(bool first, Box a, Box b) { return (a & -Box(first)) | (b & ~-Box(first)); }

    // As `storable`, without branches.
    static FCL_INLINE Box stored(double number) {
        double size = std::fabs(number);
        return pick(size <= std::numeric_limits<double>::max(),
                    pick(size >= std::numeric_limits<double>::min(), number_box(number), 0), NUM_ERROR);
    }

    // Of a number. A sorted line must hold rising numbers.
    template <int W>
    static FCL_INLINE void find(Box* __restrict out, const Box* keys, const Box* file,
                                const std::vector<int32_t>& line, bool is_sorted) {
        Box is_fit[W];
        for (int k = 0; k < W; ++k) out[k] = NA_ERROR, is_fit[k] = -Box(keys[k] < BLANK);
        for (size_t step = 0; step < line.size(); ++step) {
            size_t place = is_sorted ? step : line.size() - 1 - step;
            const Box *items = file + size_t(line[place]) * W,
                      *before = file + size_t(line[place - !!place]) * W;
            Box position = number_box(double(place + 1));
            for (int k = 0; k < W; ++k) {
                double item = box_number(items[k]), key = box_number(keys[k]);
                out[k] = pick(is_sorted ? item <= key : item == key, position, out[k]);
                is_fit[k] &= -Box(!is_sorted ? items[k] < UNKNOWN
                                  : place    ? box_number(before[k]) < item
                                             : item == item);
            }
        }
        for (int k = 0; k < W; ++k) out[k] = pick(is_fit[k], out[k], UNKNOWN);
    }

    // Among constant keys that rise.
    template <int W>
    static FCL_INLINE void look(Box* __restrict out, const Box* sought, const std::vector<Box>& keys,
                                const std::vector<Box>& results, bool is_sorted) {
        constexpr size_t MOST_COMPARED = 24;
        auto below = [](double key, Box item) { return key < box_number(item); };
        for (int k = 0; k < W; ++k) out[k] = pick(sought[k] < BLANK, NA_ERROR, UNKNOWN);
        for (size_t place = 0; keys.size() <= MOST_COMPARED && place < keys.size(); ++place) {
            double item = box_number(keys[place]), beyond = is_sorted ? HUGE_VAL : item;
            for (Box k = 0, result = results[place]; k < W; ++k)
                out[k] =
                    pick((item <= box_number(sought[k])) & (box_number(sought[k]) <= beyond), result, out[k]);
        }
        for (int k = 0; keys.size() > MOST_COMPARED && k < W; ++k) {
            double key = box_number(sought[k]);
            size_t count = std::upper_bound(keys.begin(), keys.end(), key, below) - keys.begin();
            if (count && sought[k] < BLANK && (is_sorted || box_number(keys[count - 1]) == key))
                out[k] = results[count - 1];
        }
    }

    // What an index beyond a list gives. `c` says that an array's items are 0, or that a line is whole.
    static Box outside(const FlatStep& step, Box index) {
        if (step.op == Flat::GATHER) return step.c ? 0 : BLANK;
        if (index >= ERROR_BOX || step.op == Flat::CHOOSE) return index >= ERROR_BOX ? index : VALUE_ERROR;
        return step.c && box_number(index) >= 1 && box_number(index) < 1e9 ? ERROR_BOX + 4 : UNKNOWN;
    }

    // Spare lanes repeat the last.
    template <int W>
    static FCL_INLINE void read(Box* __restrict out, const Strand& strand, const Block& block,
                                bool is_number) {
        for (int k = 0; k < W; ++k) out[k] = strand.at(block.first + std::min(k, block.lanes - 1));
        for (int k = 0; strand.is_raw && k < W; ++k)
            out[k] = pick(box_number(out[k]) == box_number(out[k]), stored(box_number(out[k])), BLANK);
        for (int k = 0; is_number && k < W; ++k) out[k] = pick(out[k] < BLANK, out[k], UNKNOWN);
    }

    FCL_APART void run_errand(const FlatStep& step, Block& block, int width) {
        const auto& list = lists[step.b];
        Box* results = block.file + size_t(registers + errands.all[step.c].first_result) * width;
        errands.run(
            step.c, list.size(), width, block.answers,
            [&](size_t at, size_t lane) { return block.file[size_t(list[at]) * width + lane]; },
            [&](size_t at, size_t lane) -> Box& { return results[at * width + lane]; });
    }

    Machine& machine_;
};

}  // namespace engine
