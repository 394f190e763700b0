// Runs the bytecode of formulacl/compiler/render/bytecode.py, one lane wide or many.
#pragma once

#include <vector>

#include "arithmetic.hpp"
#include "dispatch.hpp"

#if defined(__x86_64__) && defined(__GNUC__)
#define FCL_WITH_VECTORS __attribute__((target("avx2")))
#define FCL_HAS_VECTORS __builtin_cpu_supports("avx2")
#else
#define FCL_WITH_VECTORS
#define FCL_HAS_VECTORS false
#endif

#if defined(__GNUC__) && !defined(__clang__)
#define FCL_IN_ANY_ORDER _Pragma("GCC ivdep")  // two registers are the same or apart
#else
#define FCL_IN_ANY_ORDER
#endif

namespace engine {

// Operations on registers alone. The arguments are the words a, b and c, or the doubles x, y and z.
// A mask is 0 or -1.
// clang-format off
#define FCL_PURE_OPERATIONS(REAL, WORD) \
    REAL(neg, -x) REAL(fabs, std::fabs(x)) REAL(floor, std::floor(x)) REAL(ceil, std::ceil(x)) \
    REAL(trunc, std::trunc(x)) REAL(rint, std::nearbyint(x)) REAL(sqrt, std::sqrt(x)) \
    REAL(exp, std::exp(x)) REAL(expm1, std::expm1(x)) REAL(log, std::log(x)) REAL(log1p, std::log1p(x)) \
    REAL(log2, std::log2(x)) REAL(log10, std::log10(x)) REAL(cbrt, std::cbrt(x)) REAL(erf, std::erf(x)) \
    REAL(erfc, std::erfc(x)) REAL(lgamma, log_gamma(x)) REAL(tgamma, std::tgamma(x)) \
    REAL(round15, round15(x)) REAL(sin, std::sin(x)) REAL(cos, std::cos(x)) REAL(tan, std::tan(x)) \
    REAL(asin, std::asin(x)) REAL(acos, std::acos(x)) REAL(atan, std::atan(x)) REAL(sinh, std::sinh(x)) \
    REAL(cosh, std::cosh(x)) REAL(tanh, std::tanh(x)) REAL(asinh, std::asinh(x)) \
    REAL(acosh, std::acosh(x)) REAL(atanh, std::atanh(x)) \
    REAL(add, x + y) REAL(sub, x - y) REAL(mul, x * y) REAL(div, x / y) REAL(copysign, std::copysign(x, y)) \
    REAL(pow, std::pow(x, y)) REAL(atan2, std::atan2(x, y)) REAL(hypot, std::hypot(x, y)) \
    REAL(fmod, std::fmod(x, y)) REAL(floordiv, python_floordiv(x, y)) REAL(mod, python_mod(x, y)) \
    WORD(lt, -Box(x < y)) WORD(le, -Box(x <= y)) WORD(eq, -Box(x == y)) WORD(ne, -Box(x != y)) \
    WORD(lt_word, -Box(a < b)) WORD(le_word, -Box(a <= b)) WORD(eq_word, -Box(a == b)) \
    WORD(ne_word, -Box(a != b)) WORD(add_word, Box(uint64_t(a) + uint64_t(b))) \
    WORD(sub_word, Box(uint64_t(a) - uint64_t(b))) WORD(and, a & b) WORD(or, a | b) WORD(xor, a ^ b) \
    WORD(shl, Box(uint64_t(a) << (b & 63))) WORD(shr, a >> (b & 63)) WORD(not, ~a) \
    WORD(select, (a & b) | (~a & c)) WORD(to_word, to_word(x)) REAL(to_real, double(a)) \
    REAL(draw, draw(a, y, z)) WORD(copy, a) WORD(sloped, a) WORD(unknown, a) WORD(root, a)
#define FCL_OTHER_OPERATIONS(X) \
    X(const) X(lane) X(scalar) X(length) X(load) X(gather) X(search) X(table) X(element) X(set_element) \
    X(store) X(scatter) X(flag) X(jump_unless) X(repeat) X(end)
// clang-format on

#define FCL_CODE(name) OP_##name,
#define FCL_PURE_CODE(name, value) OP_##name,
enum Operation : int32_t { FCL_PURE_OPERATIONS(FCL_PURE_CODE, FCL_PURE_CODE) FCL_OTHER_OPERATIONS(FCL_CODE) };
#define FCL_NAME(name) #name " "
#define FCL_PURE_NAME(name, value) #name " "
constexpr const char* OPERATION_NAMES =
    FCL_PURE_OPERATIONS(FCL_PURE_NAME, FCL_PURE_NAME) FCL_OTHER_OPERATIONS(FCL_NAME);

// How many registers it reads. Its other arguments name register 0. -1 if it works on memory or on lanes.
inline int argument_count(Operation op) {
    if (op == OP_select || op == OP_draw) return 3;
    if (op == OP_const || op == OP_scalar || op == OP_length) return 0;
    if ((op >= OP_add && op < OP_not) || op == OP_store) return 2;
    return op < OP_const || op == OP_gather || op == OP_table || op == OP_jump_unless || op == OP_repeat ? 1
                                                                                                         : -1;
}

struct Span {
    Box* words;
    int64_t length;

    Box at(double index, Box otherwise) const {
        return index >= 0 && index < double(length) ? words[int64_t(index)] : otherwise;
    }
};

// Called now and then during long work. It throws to stop it.
using Poll = void (*)();

class Program {
  public:
    size_t buffers, scalars = 0, registers;

    // Checks all that can be checked before a run.
    Program(const Box* words, size_t count) {
        require(count >= 2 + WORDS && words[0] >= 0 && words[1] > 0 && words[1] < 1 << 24, "bad bytecode");
        buffers = size_t(words[0]), registers = size_t(words[1]);
        tables_.assign(words + 2, words + count);
        for (size_t at = 0; code_.empty() || code_.back().op != OP_end; at += WORDS) {
            require(at + WORDS <= tables_.size(), "the bytecode has no end");
            const Box* word = &tables_[at];
            require(uint64_t(word[0]) <= OP_end, "no such operation");
            for (int k = 1; k < 5; ++k) require(uint64_t(word[k]) < registers, "no such register");
            code_.push_back({Operation(word[0]), int32_t(word[1]), int32_t(word[2]), int32_t(word[3]),
                             int32_t(word[4]), word[5]});
        }
        std::vector<int> writes(registers);
        for (Instruction& each : code_) check(each), writes[each.result] += has_result(each.op);
        while (code_[constants_].op == OP_const && writes[code_[constants_].result] == 1) ++constants_;
    }

    // Lanes at a time: the registers stay in cache, and the cost of an instruction is shared.
    int width() const { return int(std::clamp<size_t>(32768 / registers & ~size_t(7), 8, 128)); }

    std::vector<Box> new_registers(int width) const {
        std::vector<Box> file(registers * width);
        for (size_t k = 0; k < constants_; ++k)
            std::fill_n(&file[size_t(code_[k].result) * width], width, code_[k].attribute);
        return file;
    }

    // Gives the flags.
    int run(const Span* spans, const Box* scalars, int64_t lanes, Poll poll) const {
        int flags = 0, step = lanes == 1 ? 1 : width();
        std::vector<Box> file = new_registers(step);
        uint32_t work = 0;
        if (Run one{spans, scalars, poll}; lanes == 1) return run_one(file.data(), one), one.flags;
        for (int64_t first = 0; first < lanes; first += step) {
            int count = int(std::min<int64_t>(step, lanes - first));
            flags |= dispatch(file.data(), spans, scalars, first, count, step, poll, work);
        }
        return flags;
    }

    // What instructions work with, beside their registers. The work of many short runs adds up to a poll.
    struct Run {
        const Span* spans;
        const Box* scalars;
        Poll poll;
        uint32_t work = 0;
        int flags = 0;
        int64_t first = 0;
        size_t lanes = 1, width = 1;
    };

    void run_one(Box* file, Run& run) const { run_from(code_.data() + constants_, file, run); }

  private:
    friend class Inliner;
    friend class UsualPath;
    static constexpr size_t WORDS = 6;
    struct Instruction {
        Operation op;
        int32_t result, a, b, c;
        int64_t attribute;
    };

    static bool has_result(Operation op) { return op < OP_set_element || op == OP_repeat; }

    void check(Instruction& each) {
        uint64_t whole = uint64_t(each.attribute), end = (whole >> 32) + uint32_t(whole);
        switch (each.op) {
            case OP_scalar:
                require(whole < 1 << 24, "no such scalar");
                scalars = std::max<size_t>(scalars, whole + 1);
                break;
            case OP_length:
            case OP_load:
            case OP_gather:
            case OP_search:
            case OP_store:
            case OP_scatter:
                require(whole < buffers, "no such buffer");
                break;
            case OP_table:
                require(end <= tables_.size(), "no such table");
                break;
            case OP_element:
            case OP_set_element:
                require(end <= registers, "no such array");
                break;
            case OP_jump_unless:
            case OP_repeat:
                require(whole % WORDS == 0 && whole / WORDS < code_.size(), "no such instruction");
                each.attribute /= WORDS;
                // Only `repeat` polls.
                require(each.op == OP_repeat || each.attribute > &each - code_.data(), "a jump goes back");
                break;
            default:;
        }
    }

    // Gives the next instruction, or null at the end.
    template <bool ONE>
    FCL_INLINE const Instruction* perform(Operation op, const Instruction& now, Box* file, Run& run) const;

    inline void run_from(const Instruction* next, Box* file, Run& run) const;
    inline const Instruction* perform_one(const Instruction& now, Box* file, Run& run) const;

    struct OneLane {
        static constexpr int COUNT = OP_end + 1;

        static constexpr int weight(int op) {
            for (int each : {OP_select, OP_mul, OP_lt, OP_and, OP_copy, OP_end})
                if (op == each) return 100;
            for (int each : {OP_fabs, OP_add, OP_sub, OP_le, OP_eq, OP_not, OP_gather})
                if (op == each) return 50;
            return op == OP_div || op == OP_or || (op > OP_eq && op <= OP_eq_word) || op >= OP_const ? 10 : 1;
        }

        template <int OP>
        static FCL_INLINE const Instruction* perform(const Program& program, const Instruction& now,
                                                     Box* file, Run& run) {
            return program.perform<true>(Operation(OP), now, file, run);
        }
    };

    template <class... Arguments>
    int dispatch(Arguments&&... arguments) const {
        return FCL_HAS_VECTORS ? with_vectors(arguments...) : without_vectors(arguments...);
    }

    template <class... Arguments>
    FCL_WITH_VECTORS int with_vectors(Arguments&... arguments) const {
        return execute(arguments...);
    }

    template <class... Arguments>
    FCL_APART int without_vectors(Arguments&... arguments) const {
        return execute(arguments...);
    }

    FCL_INLINE int execute(Box* file, const Span* spans, const Box* scalars, int64_t first, int many,
                           size_t width, Poll poll, uint32_t& work) const {
        Run run{spans, scalars, poll, work, 0, first, size_t(many), width};
        for (const Instruction* now = code_.data() + constants_; now;)
            now = perform<false>(now->op, *now, file, run);
        return work = run.work, run.flags;
    }

    std::vector<Instruction> code_;
    std::vector<Box> tables_;
    size_t constants_ = 0;  // the first instructions, which set registers for good
};

template <bool ONE>
FCL_INLINE auto Program::perform(Operation op, const Instruction& now, Box* file, Run& run) const
    -> const Instruction* {
    const size_t lanes = ONE ? 1 : run.lanes, width = ONE ? 1 : run.width;
    const int64_t first = ONE ? 0 : run.first;
    const Span* const spans = run.spans;
    const Instruction* next = &now + 1;
    auto spend = [&] {
        if ((run.work += uint32_t(code_.size()) * lanes) > 1u << 24) run.work = 0, run.poll();
    };
    const int64_t& attribute = now.attribute;
    auto any = [&] {
        Box found = 0;
        for (size_t k = 0; k < lanes; ++k) found |= file[now.a * width + k];
        return found != 0;
    };
    auto in_line = [&] {
        int64_t start = int64_t(uint64_t(to_word(box_number(file[now.a * width]))) + first);
        require(start >= 0 && start <= spans[attribute].length - int64_t(lanes),
                "a lane lies outside its buffer");
        return spans[attribute].words + start;
    };
    auto in_array = [&](Box index, size_t lane) -> Box* {
        double at = box_number(index);
        if (!(at >= 0 && at < uint32_t(attribute))) return nullptr;
        return file + ((attribute >> 32) + int64_t(at)) * width + lane;
    };
#define FCL_LANES(order, statement)                                                                   \
    {                                                                                                 \
        [[maybe_unused]] Box* out = file + now.result * width;                                        \
        const Box *as = file + now.a * width, *bs = file + now.b * width, *cs = file + now.c * width; \
        order for (size_t k = 0; k < lanes; ++k) {                                                    \
            [[maybe_unused]] Box a = as[k], b = bs[k], c = cs[k];                                     \
            [[maybe_unused]] double x = box_number(a), y = box_number(b), z = box_number(c);          \
            statement;                                                                                \
        }                                                                                             \
    }                                                                                                 \
    break;
#define FCL_WORD_CASE(name, value) \
    case OP_##name:                \
        FCL_LANES(FCL_IN_ANY_ORDER, out[k] = value)
#define FCL_REAL_CASE(name, value) FCL_WORD_CASE(name, number_box(value))
    switch (op) {
        FCL_PURE_OPERATIONS(FCL_REAL_CASE, FCL_WORD_CASE)
        FCL_WORD_CASE(const, attribute)
        FCL_REAL_CASE(lane, double(first) + int(k))
        FCL_WORD_CASE(scalar, run.scalars[attribute])
        FCL_REAL_CASE(length, double(spans[attribute].length))
        FCL_WORD_CASE(gather, spans[attribute].at(x, BLANK))
        FCL_WORD_CASE(table,
                      (x >= 0 && x < uint32_t(attribute) ? tables_[(attribute >> 32) + int64_t(x)] : 0))
        case OP_load:
            std::copy_n(in_line(), lanes, file + now.result * width);
            break;
        case OP_store:
            std::copy_n(file + now.b * width, lanes, in_line());
            break;
        case OP_search: {
            const Span span = spans[attribute];
            auto clamped = [&](double bound) {
                return span.words + (bound > 0 ? int64_t(std::min(bound, double(span.length))) : 0);
            };
            FCL_LANES(, Box* stop = clamped(z);
                      out[k] = number_box(
                          double(std::lower_bound(std::min(clamped(y), stop), stop, a) - span.words)))
        }
        case OP_element:
            FCL_LANES(, Box* element = in_array(a, k); out[k] = element ? *element : 0)
        case OP_set_element:
            FCL_LANES(, if (Box* element = a ? in_array(b, k) : nullptr)* element = c)
        case OP_scatter:
            FCL_LANES(
                , if (a && y >= 0 && y < double(spans[attribute].length)) spans[attribute].words[int64_t(y)] =
                      c)
        case OP_flag:
            if (any()) run.flags |= int(attribute);
            break;
        case OP_jump_unless:
            if (!any()) next = code_.data() + attribute;
            break;
        case OP_repeat:
            spend();
            next = code_.data() + attribute;
            FCL_LANES(, out[k] = number_box(x + 1))
        case OP_end:
            if (!ONE) spend();
            return nullptr;
        default:
            FCL_UNREACHABLE;
    }
    return next;
}

inline void Program::run_from(const Instruction* next, Box* file, Run& run) const {
    while (next) next = branch<OneLane>(next->op, *this, *next, file, run);
}

inline auto Program::perform_one(const Instruction& now, Box* file, Run& run) const -> const Instruction* {
    return perform<true>(now.op, now, file, run);
}

}  // namespace engine
