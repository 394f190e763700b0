// The words of a trace, and those that the cells hold in it. A word is one of evaluator.hpp, or else live: a
// value of the recording.
#pragma once

#include <deque>

#include "recording.hpp"

namespace engine {

class Shadows {
  public:
    std::vector<Place> refused;  // the cells that the program cannot answer for
    bool may_move = false;       // some scenarios may point a reference elsewhere, and then get no answer

  protected:
    Shadows(Machine& machine, FlatProgram& program, const Guide& guide)
        : machine_(machine),
          guide_(guide),
          evaluator_(machine.evaluator),
          ranges_(evaluator_.ranges),
          searches_(evaluator_.searches_),
          program_(program),
          r_(program),
          shadows_(machine.sheets.count()) {}

    using Op = CellOperation;
    // Words beyond those of operators.hpp, each plus a number.
    static constexpr Box LIVE = RANGE + (Box(2) << 40);
    static constexpr Box PICKED =
        RANGE + (Box(3) << 40);  // a live value that may stand for a reference to it
    static constexpr Box RECORD = RANGE + (Box(4) << 40);    // a row or column of a range, at a live position
    static constexpr Box DECISION = RANGE + (Box(5) << 40);  // a live one, with the place of its instruction
    static constexpr Box MASKED = RANGE + (Box(6) << 40);    // a selection whose places are live
    static constexpr Box STALE = RANGE + (Box(7) << 40), BUSY = STALE + 1;  // of cells
    static constexpr int64_t MOST_ITEMS = Errands::LONGEST_ARRAY;

    struct Cell {
        int sheet, row, column;
    };
    struct Shadow {
        int top = 0;
        std::vector<Box> words;
    };
    // Code that only some lanes come to.
    struct Branch {
        const CellInstruction *end, *decision;
        Value deciding;
        int position;
    };
    struct Stop {};  // the cell awaits `awaited_`, or else its code cannot be followed

    static bool is(Box kind, Box word) { return word >> 40 == kind >> 40; }
    static bool is_live(Box word) { return is(LIVE, word) || is(PICKED, word); }
    static Box checked(Box word) { return word == STOP ? throw Stop() : word; }
    Box live(Value value) {
        return r_.is_constant(value) && r_.box(value) < UNKNOWN ? r_.box(value) : LIVE + value;
    }
    Value value(Box word) {
        return is_live(word) ? Value(word) : word < UNKNOWN ? r_.constant(word) : throw Stop();
    }
    Box unknown() { return LIVE + r_.constant(UNKNOWN); }
    Box box_of(Cell cell) { return machine_.sheets.get(cell.sheet, cell.row, cell.column); }

    template <class Visit>
    static void each_cell(const Place& place, Visit visit) {
        for (int row = place.rect.top; row < place.rect.bottom; ++row)
            for (int column = place.rect.left; column < place.rect.right; ++column)
                visit(Cell{place.sheet, row, column});
    }

    Box& shadow(Cell cell) {
        auto& columns = shadows_[cell.sheet];
        if (columns.size() <= size_t(cell.column)) columns.resize(cell.column + 1);
        Shadow& own = columns[cell.column];
        if (const Line* line = own.words.empty() ? machine_.sheets.line(cell.sheet, cell.column) : nullptr)
            own = {line->top, {line->words, line->words + line->stored}};
        return own.words.at(cell.row - own.top);
    }

    Box peek(Cell cell) {
        auto& columns = shadows_[cell.sheet];
        const Shadow* own = size_t(cell.column) < columns.size() ? &columns[cell.column] : nullptr;
        return own && size_t(cell.row - own->top) < own->words.size() ? own->words[cell.row - own->top]
                                                                      : box_of(cell);
    }

    // The caller must `wait` before it uses the word.
    Box fetch(Cell cell) {
        Box word = peek(cell);
        if (word == STALE) awaited_.push_back(cell);
        if (word == BUSY && (++circular_reads_, !machine_.scheduler.iteration.is_on)) refuse(cell);
        return word < UNKNOWN || is(LIVE, word) ? word : unknown();
    }

    void wait() {
        if (!awaited_.empty()) throw Stop();
    }

    void refuse(Cell cell) { refused.push_back({cell.sheet, cell_rect(cell.row, cell.column)}); }

    // Visits those that are not constants, column by column.
    template <class Visit>
    void each_live(const Place& place, Visit visit) {
        auto& columns = shadows_[place.sheet];
        for (int column = place.rect.left; column < std::min<int>(place.rect.right, int(columns.size()));
             ++column) {
            const Shadow& own = columns[column];
            int bottom = std::min(place.rect.bottom, own.top + int(own.words.size()));
            for (int row = std::max(place.rect.top, own.top); row < bottom; ++row)
                if (own.words[row - own.top] >= UNKNOWN) visit(Cell{place.sheet, row, column});
        }
    }

    void list_live(const Place& place, Errand& errand, std::vector<Value>& listed) {
        each_live(place, [&](Cell cell) {
            errand.cells.push_back({cell.sheet, cell_rect(cell.row, cell.column)}),
                listed.push_back(value(fetch(cell)));
        });
    }

    // Whether a word, or anything in its range, depends on the inputs.
    bool varies(Box word) {
        if (!is_range(word)) return word >= LIVE;
        Range range = ranges_[word];
        bool found = false;
        if (range.is_reference())
            each_live({range.sheet, range.rect}, [&](Cell cell) { found = true, fetch(cell); });
        for (int row = 0; range.sheet == Range::ARRAY && row < height(range.rect); ++row)
            for (int column = 0; column < width(range.rect); ++column)
                found |= item(range, row, column) >= LIVE;
        return wait(), found;
    }

    // The caller must `wait`.
    Box item(const Range& range, int row, int column) {
        if (range.sheet == Range::SELECTION) throw Stop();
        return range.is_reference() ? fetch({range.sheet, range.rect.top + row, range.rect.left + column})
                                    : range.boxes[row * range.stride + column];
    }

    std::vector<Box> items(const Range& range) {
        if (size(range.rect) > MOST_ITEMS) throw Stop();
        std::vector<Box> words;
        words.reserve(size(range.rect));
        for (int row = 0; row < height(range.rect); ++row)
            for (int column = 0; column < width(range.rect); ++column)
                words.push_back(item(range, row, column));
        return wait(), words;
    }

    std::vector<Value> values(const std::vector<Box>& words) {
        std::vector<Value> found(words.size());
        std::transform(words.begin(), words.end(), found.begin(), [&](Box word) { return value(word); });
        return found;
    }

    Box array(int rows, int columns, std::vector<Box> words) {
        return ranges_.array(rows, columns, arrays_.emplace_back(std::move(words)).data());
    }

    Box first(const Range& range) {
        Box word = item(range, 0, 0);
        return wait(), word;
    }

    Box dereferenced(Box word) {
        if (is(PICKED, word)) return LIVE + Value(word);
        return is_range(word) && size(ranges_[word].rect) == 1 ? first(ranges_[word]) : word;
    }

    // The caller must `wait`.
    Box intersected(int sheet, const Rect& rect, int row, int column) {
        if (height(rect) == 1) row = rect.top;
        if (width(rect) == 1) column = rect.left;
        return holds(rect, row, column) ? fetch({sheet, row, column}) : VALUE_ERROR;
    }

    Stretched stretched(Box word) {
        if (!is_range(word)) return {word};
        Range range = ranges_[word];
        return {0, arrays_.emplace_back(items(range)).data(), height(range.rect), width(range.rect)};
    }

    template <class Each>
    Box item_by_item(const std::vector<Stretched>& operands, Each each) {
        int rows = 1, columns = 1;
        for (const Stretched& operand : operands)
            rows = std::max(rows, operand.rows), columns = std::max(columns, operand.columns);
        if (int64_t(rows) * columns > MOST_ITEMS) throw Stop();
        std::vector<Box> results, words(operands.size());
        for (int row = 0; row < rows; ++row)
            for (int column = 0; column < columns; ++column) {
                for (size_t k = 0; k < words.size(); ++k) words[k] = operands[k].at(row, column);
                if (results.push_back(each(words.data())); results.back() == UNSURE) return UNSURE;
            }
        return array(rows, columns, std::move(results));
    }

    // The mask of the lanes that come to the instruction in hand.
    Value wanted() {
        Value mask = r_.always;
        for (auto [end, decision, deciding, position] : branches_) {
            Value own;
            if (decision->op == Op::DECIDE_BY_TRUTH) {
                own = r_.equals(r_.as_truth(deciding), position == 1 ? TRUE_BOX : FALSE_BOX);
            } else if (decision->op == Op::DECIDE_BY_NUMBER) {
                own = r_.equals(r_.raw(Flat::OP_floor, r_.as_number(deciding)), number_box(position));
            } else {
                own = decision->attribute < 2 ? r_.raw(Flat::OP_not, r_.below(deciding, ERROR_BOX))
                                              : r_.equals(deciding, ERROR_BOX + (decision->attribute >> 1));
            }
            mask = r_.both(mask, own);
        }
        return mask;
    }

    // The cell in hand has no answer where a lane comes here, and this value is UNKNOWN.
    void guard(Value known) {
        if (!r_.is_constant(known) || r_.box(known) >= UNKNOWN)
            guards_.push_back(r_.select(wanted(), known, 0));
    }

    // The workbook's own box, for as long as a live word gives the same `measure`.
    template <class Measure>
    Box pinned(Box word, Measure measure) {
        if (!is_live(word)) return word;
        Box usual = r_.box(Value(word));
        if (usual >= UNKNOWN) throw Stop();
        Value own = usual < BLANK ? measure(Value(word)) : Value(word);
        return guard(r_.unknown_unless(r_.equals(own, r_.box(own)))), has_pinned_ = true, usual;
    }

    Box pinned(Box word) {
        return pinned(word, [](Value same) { return same; });
    }

    Box pinned_count(Box word, double nudge = 0) {
        return pinned(word, [&](Value number) {
            Value whole = r_.raw(Flat::OP_trunc, r_.raw(Flat::OP_add, number, r_.number(nudge)));
            return r_.raw(Flat::OP_add, whole, 0);  // which makes -0 into 0
        });
    }

    // The values that an errand is to be given, and their boxes in the workbook.
    struct Listed {
        std::vector<Value> values;
        std::vector<Box> usual;  // of those that go into no cell
    };

    Listed listed_for(Errand& errand, const std::vector<Box>& words) {
        Listed listed;
        std::vector<Value> passed;
        errand.part = part_, errand.here = evaluator_.calls.here, errand.here.has_called = false;
        for (Box word : words) {
            Range range = is_range(word) ? ranges_[word] : Range{};
            if (is_range(word) && range.is_reference())
                list_live({range.sheet, range.rect}, errand, listed.values);
            if (is_range(word) && !range.is_reference())
                for (Value each : values(items(range))) passed.push_back(each);
            if (is_live(word)) passed.push_back(value(word));
            range.stride = width(range.rect);
            errand.arguments.push_back({is_range(word) ? RANGE : is_live(word) ? UNKNOWN : word, range});
        }
        for (Value each : passed) listed.usual.push_back(r_.box(each)), listed.values.push_back(each);
        return listed;
    }

    // `words` are its results in the workbook, and come back live.
    std::vector<Box> run_later(Errand errand, std::vector<Value> listed, std::vector<Box> words,
                               int kinds = Recording::ANY) {
        if (std::any_of(listed.begin() + errand.draws, listed.end(),
                        [&](Value each) { return r_.box(each) >= UNKNOWN; }))
            std::fill(words.begin(), words.end(), UNKNOWN);
        Value first = r_.errand(std::move(errand), wanted(), std::move(listed), words, kinds);
        for (Box& word : words) word = LIVE + first++;
        return words;
    }

    Machine& machine_;
    const Guide& guide_;
    Evaluator& evaluator_;
    Ranges& ranges_;
    Searches& searches_;
    FlatProgram& program_;
    Recording r_;
    std::vector<std::vector<Shadow>> shadows_;  // the columns that an input reaches, by sheet
    int64_t circular_reads_ = 0;
    bool remembers_ = true;  // no cell's word will change again
    // Of the cell in hand.
    Part part_{};
    bool pins_all_ = false, has_pinned_ = false;  // whatever picks a reference is to stand still
    std::vector<Cell> awaited_;
    std::vector<Value> guards_;  // which are UNKNOWN where it would take another course
    std::vector<Branch> branches_;
    std::deque<std::vector<Box>> arrays_;
};

}  // namespace engine
