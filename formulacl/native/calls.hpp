// Calls a worksheet function: its translated body if it has one by now, and otherwise Python.
#pragma once

#include <functional>
#include <utility>

#include "pools.hpp"
#include "repeats.hpp"

namespace engine {

// The cell that is being calculated.
struct Here {
    int32_t sheet;
    Rect rect;  // all the cells of a legacy array formula
    bool has_called, has_overread;
};

class Calls {
  public:
    static constexpr size_t MOST_ARGUMENTS = 256;

    Calls(Host& host, Sheets& sheets, Ranges& ranges, Values& values)
        : host_(host),
          sheets_(sheets),
          ranges_(ranges),
          values_(values),
          pools_(sheets, ranges, values),
          repeats_(sheets, ranges) {}

    std::vector<Callee> callees;  // none is added while a cell is calculated
    Here here{};
    bool has_rewritten = false;  // cells that Python may have read in its present epoch

    void before_python() {
        if (has_rewritten) has_rewritten = false, host_.ask(Question::NEXT_EPOCH, {});
    }

    void forget_results() { memo_.clear(), places_.clear(); }

    // It must outlive its use here.
    void set_program(int index, const Program* program, int flags) {
        Callee& callee = callees.at(index);
        size_t own = callee.unpooled =
            std::find(callee.takes.begin(), callee.takes.end(), Takes::POOLED) - callee.takes.begin();
        if (program) {
            require(program->buffers <= 2 + own && program->scalars <= MEASURES + own,
                    "the program takes other arguments");
            callee.path = UsualPath(*program, MEASURES + own);
        }
        callee.program = program, callee.flags |= flags;
    }

    // Tries to answer for the arguments as they now are, without the function's body.
    using Attempt = std::function<Box()>;

    // It may overwrite the arguments.
    FCL_APART Box call(int index, Box* arguments, size_t count, const Attempt* attempt = nullptr) {
        Callee& callee = callees.at(index);
        require(count == callee.takes.size(), "a call has the wrong number of arguments");
        if (callee.program && are_ready(callee, arguments, count))
            if (Box result = run(callee, arguments); result != UNSURE) return result;
        return call_with_care(callee, index, arguments, count, attempt);
    }

  private:
    static constexpr size_t MEASURES = 5;

    // Whether no range has to be read or lifted over.
    static FCL_INLINE bool are_ready(const Callee& callee, const Box* arguments, size_t count) {
        for (size_t k = 0; k < count; ++k)
            if (arguments[k] >= (k < callee.unpooled ? RANGE : MISSING)) return false;
        return true;
    }

    FCL_APART Box call_with_care(Callee& callee, int index, Box* arguments, size_t count,
                                 const Attempt* attempt) {
        size_t lifted = 0;
        bool only_scalars = true, lifts = callee.has(Callee::LIFTS);
        for (size_t k = 0; k < count; ++k) {
            only_scalars &= callee.takes[k] < Takes::RANGE;
            if (arguments[k] < RANGE) continue;
            if (arguments[k] == UNSURE) return UNSURE;
            if (arguments[k] == MISSING || callee.takes[k] >= Takes::RANGE) continue;
            if ((arguments[k] = ranges_.dereferenced(arguments[k])) == STOP) return STOP;
            lifted += is_range(arguments[k]);
            lifts &= !(is_range(arguments[k]) && is_strict(callee.takes[k]) &&
                       ranges_[arguments[k]].is_reference());
        }
        if (!lifted && callee.is_of_its_arguments() && repeats_.is_worth_keeping(arguments, count))
            return repeats_.result(index, arguments, count, [&] { return apply(callee, index, arguments); });
        if (!lifted) return apply(callee, index, arguments);
        if (attempt && lifts && lifted == 1)
            if (Box result = attempt_each(callee, arguments, *attempt); result != UNSURE) return result;
        return lifts && (only_scalars || lifted == 1) ? lift(callee, index, arguments, only_scalars)
                                                      : ask(callee, index, arguments, nullptr);
    }

    static bool is_strict(Takes takes) {
        return takes >= Takes::STRICT_NUMBER && takes <= Takes::STRICT_VALUE;
    }

    // In calls on single values. Python goes through a range column by column.
    int64_t weight(const Box* arguments, size_t count) const {
        int64_t calls = 1;
        for (size_t k = 0; k < count; ++k)
            if (is_range(arguments[k])) calls += 3 + std::min(width(ranges_[arguments[k]].rect), 64) / 2;
        return calls;
    }

    FCL_INLINE void count_calls(Callee& callee, int index, int64_t calls) {
        if (!callee.program && (callee.calls += calls) >= callee.calls_until_review)
            callee.calls_until_review = host_.ask(Question::PROMOTE, {index, std::exchange(callee.calls, 0)});
    }

    // For each item of the one array that stands for a single value. Python has indexes for longer work.
    Box attempt_each(const Callee& callee, Box* arguments, const Attempt& attempt) {
        constexpr int64_t MOST_READS = 1 << 21;
        size_t lifted = 0;
        int64_t longest = 1;
        for (size_t k = 0; k < callee.takes.size(); ++k) {
            if (!is_range(arguments[k])) continue;
            if (callee.takes[k] < Takes::RANGE)
                lifted = k;
            else
                longest = std::max(longest, size(ranges_.used_part(ranges_[arguments[k]]).rect));
        }
        Box whole = arguments[lifted], result = 0;
        int64_t count = size(ranges_[whole].rect);
        Box* results =
            longest <= Ranges::SHORT && count * longest <= MOST_READS ? ranges_.room(count) : nullptr;
        if (!results) return UNSURE;
        Stretched items;
        if (!items.take(ranges_, whole)) return STOP;
        for (int64_t k = 0; k < count && result < MISSING; ++k) {
            Ranges::Scope scope(ranges_);
            arguments[lifted] = items.boxes[k];
            if (is_range(result = attempt())) result = ranges_.item(ranges_[result], 0, 0);
            results[k] = result == BLANK ? 0 : result;
        }
        arguments[lifted] = whole;
        return result < MISSING ? ranges_.array(items.rows, items.columns, results)
               : result == STOP ? STOP
                                : UNSURE;
    }

    FCL_APART Box lift(Callee& callee, int index, Box* arguments, bool only_scalars) {
        size_t count = callee.takes.size();
        std::vector<Stretched> operands(count);
        int rows = 1, columns = 1;
        for (size_t k = 0; k < count; ++k) {
            if (callee.takes[k] >= Takes::RANGE)
                operands[k].value = arguments[k];
            else if (!operands[k].take(ranges_, arguments[k]))
                return STOP;
            rows = std::max(rows, operands[k].rows), columns = std::max(columns, operands[k].columns);
        }
        Box* results = ranges_.room(int64_t(rows) * columns);
        if (!results) return ranges_.decline();
        count_calls(callee, index, int64_t(rows) * columns);
        if (!callee.program && !(only_scalars && callee.has(Callee::REMEMBERED)))
            return ask(callee, index, arguments, nullptr);
        Box* next = results;
        for (int row = 0; row < rows; ++row)
            for (int column = 0; column < columns; ++column) {
                for (size_t k = 0; k < count; ++k) arguments[k] = operands[k].at(row, column);
                Box result = apply(callee, index, arguments);
                if (is_range(result)) result = ranges_.item(ranges_[result], 0, 0);
                if (result == STOP) return STOP;
                *next++ = result == BLANK ? 0 : result;
            }
        return ranges_.array(rows, columns, results);
    }

    Box apply(Callee& callee, int index, const Box* arguments) {
        size_t count = callee.takes.size();
        if (!callee.program) count_calls(callee, index, weight(arguments, count));
        if (callee.program)
            if (Box result = run(callee, arguments); result != UNSURE) return result;
        if (!callee.has(Callee::REMEMBERED) || std::any_of(arguments, arguments + count, is_range))
            return ask(callee, index, arguments, nullptr);
        Box key[MOST_ARGUMENTS + 1];
        key[0] = Box(index) << 32 | (callee.has(Callee::BY_SHEET) ? here.sheet : 0);
        std::copy_n(arguments, count, key + 1);
        if (const Box* known = memo_.find(key, count + 1))
            return is_range(*known)
                       ? ranges_.reference(places_[*known - RANGE].sheet, places_[*known - RANGE].rect)
                       : *known;
        bool lasts = false;
        Box result = ask(callee, index, arguments, &lasts), kept = result;
        if (!lasts) return result;
        if (is_range(result)) {
            if (places_.size() >> 20) forget_results();
            kept = RANGE + Box(places_.size());
            places_.push_back({ranges_[result].sheet, ranges_[result].rect});
        }
        return memo_.add(key, count + 1, kept), result;
    }

    // formulacl/runtime/tape/callees.py has the replies.
    FCL_APART Box ask(const Callee& callee, int index, const Box* arguments, bool* lasts) {
        enum Answer { DECLINED, AWAITING, PASSING_VALUE, ARRAY, REFERENCE, LASTING_REFERENCE };
        std::vector<Box> words{index,          !here.has_called,  here.sheet,      here.rect.top,
                               here.rect.left, height(here.rect), width(here.rect)};
        words.insert(words.end(), arguments, arguments + callee.takes.size());
        here.has_called = true;
        here.has_overread |= callee.has(Callee::OVERREADS) && !lasts;
        before_python();
        Box answer = host_.ask(Question::CALL, words.data(), words.size());
        if (answer != Host::LISTED) {
            if (lasts) *lasts = true;
            return checked(answer);
        }
        Reply reply(host_);
        int kind = reply.number(DECLINED, LASTING_REFERENCE);
        if (kind == DECLINED) return ranges_.decline();
        if (kind == PASSING_VALUE) return checked(reply.word());
        if (kind == ARRAY) {
            int rows = reply.number(1, 1 << 30), columns = reply.number(1, 1 << 30);
            Box* boxes = ranges_.room(int64_t(rows) * columns);
            if (!boxes) return ranges_.decline();
            std::generate_n(boxes, rows * columns, [&] { return checked(reply.word()); });
            return ranges_.array(rows, columns, boxes);
        }
        int sheet = reply.number(0, sheets_.count() - 1);
        if (kind == AWAITING) {
            for (ranges_.awaited.clear(); !reply.is_over();) ranges_.awaited.push_back({sheet, reply.rect()});
            return STOP;
        }
        if (lasts) *lasts = kind == LASTING_REFERENCE;
        return ranges_.reference(sheet, reply.rect());
    }

    static Box checked(Box value) { return require(value < UNKNOWN, "a result must be a value"), value; }

    // formulacl/compiler/subroutine.py says where a program finds its arguments.
    FCL_INLINE Box run(Callee& callee, const Box* arguments) {
        size_t count = callee.takes.size(), k = 0;
        Box *measures = callee.path.scalars(), *scalars = measures + MEASURES;
        outcome_[1] = PENDING, spans_[1].length = 0;
        for (; k < callee.unpooled; ++k) {
            Takes takes = callee.takes[k];
            Box word = arguments[k];
            spans_[2 + k] = {nullptr, 0};
            if (word == MISSING) continue;
            if (takes >= Takes::RANGE) {
                if (!is_range(word) || size(ranges_[word].rect) > Ranges::SHORT) return UNSURE;
                Range range = ranges_[word];
                const Box* boxes = ranges_.boxes(range);
                if (!boxes) return STOP;
                spans_[2 + k] = {const_cast<Box*>(boxes), size(range.rect)};
                word = number_box(width(range.rect));
            } else if (takes == Takes::LOGICAL) {
                if (is_error(word = values_.truth(word))) return word;
            } else if (takes <= Takes::STRICT_INTEGER && word >= BLANK) {
                if (is_strict(takes) && (word == TRUE_BOX || word == FALSE_BOX)) return VALUE_ERROR;
                if (is_error(word = values_.number(word))) return word;
            }
            scalars[k] = word;
        }
        if (k < count) {
            Tally all;
            size_t first = k;
            for (; k < count && arguments[k] < BLANK; ++k) all.add(box_number(arguments[k]));
            if (k == count) {
                spans_[1] = {const_cast<Box*>(arguments + first), int64_t(count - first)};
                show(all, measures);
            } else if (Box halt = pool(callee, arguments + first, count - first, measures)) {
                return halt;
            }
        }
        callee.path.run(run_, outcome_);
        auto [result, failure] = outcome_;
        if (failure)
            result = failure;
        else if (callee.has(Callee::GIVES_NUMBER))
            return storable(box_number(result));
        return result < UNKNOWN ? result : UNSURE;
    }

    static FCL_INLINE void show(const Tally& all, Box* measures) {
        measures[0] = number_box(double(all.count)), measures[1] = number_box(all.partial);
        measures[2] = number_box(all.least), measures[3] = number_box(all.greatest);
        measures[4] = number_box(all.last);
    }

    // Gives 0, an error, UNSURE or STOP.
    FCL_APART Box pool(const Callee& callee, const Box* arguments, size_t count, Box* measures) {
        Tally all;
        pools_.listed.clear();
        for (size_t k = 0; k < count; ++k)
            if (Box halt = pools_.add(callee, arguments[k], all)) return halt;
        spans_[1] = {pools_.listed.data(), int64_t(pools_.listed.size())};
        return show(all, measures), all.error;
    }

    Host& host_;
    Sheets& sheets_;
    Ranges& ranges_;
    Values& values_;
    Pools pools_;
    Repeats repeats_;
    Memo memo_;
    std::vector<Place> places_;  // the references that the memo holds
    Box outcome_[2] = {};
    Span spans_[2 + MOST_ARGUMENTS] = {{outcome_, 2}};
    Program::Run run_{spans_, nullptr, poll_signals};
};

}  // namespace engine
