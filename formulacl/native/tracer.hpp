// Writes the cells between a model's inputs and its outputs as one flat program.
//
// It starts from the outputs, and runs each cell's code as evaluator.hpp does, but a word may also be live: a
// value of the recording. The sheets must be calculated, and tracing leaves them as they are.
#pragma once

#include "inlining.hpp"

namespace engine {

class Tracer {
  public:
    int64_t cells = 0;           // that are live
    std::vector<Place> refused;  // cells that the program cannot answer for

    // `stretching` callees read beyond a range only to match another's shape.
    Tracer(Machine& machine, FlatProgram& program, std::vector<int> stretching)
        : machine_(machine),
          evaluator_(machine.evaluator),
          ranges_(evaluator_.ranges),
          searches_(evaluator_.searches_),
          program_(program),
          r_(program),
          inliner_(r_),
          shadows_(machine.sheets.count()),
          stretching_(stretching.begin(), stretching.end()) {}

    // Cells count in row order. One more output is UNKNOWN wherever a spill may have changed size.
    void trace(const std::vector<Place>& inputs, const std::vector<Place>& outputs) {
        std::vector<Place> wayward, spills;
        for (const Group& group : machine_.formulas.groups)
            if (group.is_alive && is_wayward(group)) wayward.push_back({group.sheet, group.rect});
        for (const Part& part : machine_.reached(inputs, wayward)) {
            const Group& group = machine_.formulas.groups[part.group];
            each_cell({group.sheet, part.rect}, [&](Cell cell) { shadow(cell) = STALE; });
            if (group.kind == Kind::SPILL || group.kind == Kind::EACH_SPILL)
                spills.push_back({group.sheet, part.rect});
        }
        for (const Place& place : inputs)
            each_cell(place, [&](Cell cell) { shadow(cell) = LIVE + r_.input(box_of(cell)); });
        for (const Place& place : outputs) each_cell(place, [&](Cell cell) { r_.output(demanded(cell)); });
        Value steady = 0;
        for (const Place& place : spills)
            each_cell(place, [&](Cell cell) { steady = r_.provided(demanded(cell), steady); });
        r_.output(steady), r_.finish();
    }

  private:
    using Op = CellOperation;
    // Words beyond those of operators.hpp, each plus a number.
    static constexpr Box LIVE = RANGE + (Box(2) << 40);
    static constexpr Box PICKED =
        RANGE + (Box(3) << 40);  // a live value that may stand for a reference to it
    static constexpr Box RECORD = RANGE + (Box(4) << 40);    // a row or column of a range, at a live position
    static constexpr Box DECISION = RANGE + (Box(5) << 40);  // a live one, with the place of its instruction
    static constexpr Box STALE = RANGE + (Box(6) << 40), BUSY = STALE + 1;  // of cells
    static constexpr size_t MOST_VALUES = 1 << 24;
    static constexpr int64_t MOST_ITEMS = FlatProgram::LONGEST_ARRAY, MOST_CHOICES = 1 << 12;

    struct Cell {
        int sheet, row, column;
    };
    struct Shadow {
        int top = 0;
        std::vector<Box> words;
    };
    struct Record {
        Range range;
        Value position;
        bool is_row;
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

    bool is_wayward(const Group& group) const {
        return machine_.formulas.shape(group).flags & (Shape::DYNAMIC | Shape::RESTLESS);
    }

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
        if (word == BUSY) refuse(cell);
        return word < UNKNOWN || is(LIVE, word) ? word : unknown();
    }

    void wait() {
        if (!awaited_.empty()) throw Stop();
    }

    void refuse(Cell cell) {
        if (refused.size() < 16) refused.push_back({cell.sheet, cell_rect(cell.row, cell.column)});
    }

    Value demanded(Cell wanted) {
        for (std::vector<Cell> path{wanted}; !path.empty();) {
            Cell cell = path.back();
            if (Box word = peek(cell); (word != STALE && word != BUSY) || attempt(cell)) {
                path.pop_back();
                continue;
            }
            path.insert(path.end(), awaited_.rbegin(), awaited_.rend());
        }
        return value(fetch(wanted));
    }

    // False if it awaits other cells.
    bool attempt(Cell cell) {
        if (++attempts_ % (1 << 14) == 0) machine_.host.ask(Question::POLL, {});
        int id = machine_.formulas.at(cell.sheet, cell.row, cell.column);
        const Group& group = machine_.formulas.groups.at(id);
        Part part{id, group.is_filled() ? cell_rect(cell.row, cell.column) : group.rect};
        Place place{group.sheet, part.rect};
        if (peek(cell) == STALE) each_cell(place, [&](Cell each) { shadow(each) = BUSY; });
        std::vector<Box> words;
        awaited_.clear(), guards_.clear();
        if (r_.size() < MOST_VALUES && group.kind != Kind::DATA_TABLE)
            for (auto way : {&Tracer::by_code, &Tracer::by_errand}) {
                try {
                    words = (this->*way)(part);
                    if (!awaited_.empty()) return false;
                    break;
                } catch (const Stop&) {
                    if (!awaited_.empty()) return false;
                    guards_.clear();
                }
            }
        size_t next = 0;
        each_cell(place, [&](Cell each) {
            shadow(each) = settled(each, words.empty() ? unknown() : words[next++]);
            if (words.empty()) refuse(each);
        });
        return true;
    }

    // A result that is not the workbook's own is not trusted. A device may have given other last digits.
    Box settled(Cell cell, Box word) {
        Box usual = box_of(cell);
        if (!is_live(word) && guards_.empty()) return usual;
        Value result = r_.filled(value(word));
        for (Value guard : guards_) result = r_.provided(guard, result);
        Box found = r_.box(result);
        double gap = std::fabs(box_number(found) - box_number(usual));
        if (found != usual && found < UNKNOWN && !(gap <= 1e-9 * (1 + std::fabs(box_number(usual)))))
            return refuse(cell), unknown();
        return ++cells, LIVE + result;
    }

    std::vector<Box> by_errand(const Part& part) {
        const Group& group = machine_.formulas.groups[part.group];
        if (is_wayward(group) || group.kind == Kind::SPILL) throw Stop();
        Errand errand;
        std::vector<Value> listed;
        machine_.formulas.each_read(group, [&](const Operand& read) {
            list_live({int(read.sheet), read.covered(machine_.formulas.origin(part))}, errand, listed);
        });
        wait();
        std::vector<Box> words(size(part.rect));
        machine_.sheets.copy(group.sheet, part.rect, words.data());
        if (listed.empty()) return words;
        errand.part = part, errand.form = {Range::ARRAY, part.rect, nullptr, 0};
        return run_later(std::move(errand), std::move(listed), words);
    }

    std::vector<Box> run_later(Errand errand, std::vector<Value> listed, std::vector<Box> words) {
        if (std::any_of(listed.begin(), listed.end(), [&](Value each) { return r_.box(each) >= UNKNOWN; }))
            std::fill(words.begin(), words.end(), UNKNOWN);
        Value first = r_.errand(std::move(errand), std::move(listed), words, Recording::ANY);
        for (Box& word : words) word = LIVE + first++;
        return words;
    }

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

    Box operate(Op op, Box a, Box b) {
        if (is_range(a) || is_range(b))
            return item_by_item({stretched(a), stretched(b)},
                                [&](Box* pair) { return operate(op, pair[0], pair[1]); });
        Value left = value(a), right = value(b);
        if (op < Op::EQUAL) left = r_.as_number(left), right = r_.as_number(right);
        int kinds = op < Op::EQUAL ? Recording::NUMBERS : Recording::LOGICALS;
        return live(r_.add(Flat(int(Flat::ADD) + int(op)), kinds, left, right));
    }

    Box call(int index, const Box* given, size_t count) {
        Callee& callee = evaluator_.calls.callees.at(index);
        std::vector<Box> words(given, given + count);
        if (std::count(words.begin(), words.end(), UNSURE)) return UNSURE;
        bool is_varying = false, only_scalars = true, lifts = callee.has(Callee::LIFTS);
        size_t lifted = 0;
        for (size_t k = 0; k < count; ++k) {
            Takes takes = callee.takes.at(k);
            bool is_number = is(PICKED, words[k]) && r_.kinds(Value(words[k])) == Recording::NUMBERS;
            if (takes < Takes::RANGE || (takes == Takes::POOLED && is_number))
                words[k] = dereferenced(words[k]);
            if (words[k] >= PICKED) throw Stop();
            only_scalars &= takes < Takes::RANGE, is_varying |= varies(words[k]);
            if (takes >= Takes::RANGE || !is_range(words[k])) continue;
            ++lifted, lifts &= takes < Takes::STRICT_NUMBER || takes > Takes::STRICT_VALUE;
        }
        if (callee.has(Callee::OVERREADS) && !(stretching_.count(index) && are_alike(words, callee)))
            throw Stop();
        if (!is_varying) return checked(evaluator_.calls.call(index, words.data(), count));
        if (!callee.program && translated_.insert(index).second)
            callee.calls_until_review = machine_.host.ask(Question::PROMOTE, {index, Box(1) << 40});
        Box result = UNSURE;
        if (callee.program && !lifted) result = inlined(callee, words.data());
        if (callee.program && lifted && lifts && only_scalars) {
            std::vector<Stretched> operands;
            for (Box word : words) operands.push_back(stretched(word));
            result = item_by_item(operands, [&](Box* each) {
                Box found = inlined(callee, each);
                return found == UNSURE ? found : live(r_.filled(value(found)));
            });
        }
        return result == UNSURE ? call_later(index, words) : result;
    }

    bool are_alike(const std::vector<Box>& words, const Callee& callee) {
        if (words.size() < 3) return true;
        if (!is_range(words.front()) || !is_range(words.back()) || callee.takes.back() < Takes::RANGE)
            return false;
        Rect a = ranges_[words.front()].rect, b = ranges_[words.back()].rect;
        return height(a) == height(b) && width(a) == width(b);
    }

    Box inlined(const Callee& callee, const Box* words) {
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
        Value result = inliner_.call(callee, arguments);
        return result == Inliner::NONE || (is_known && r_.box(result) >= UNKNOWN) ? UNSURE : live(result);
    }

    // Its result keeps the form that it has in the workbook.
    Box call_later(int index, const std::vector<Box>& words) {
        Errand errand;
        std::vector<Value> listed, passed;
        errand.callee = index, errand.here = evaluator_.calls.here, errand.here.has_called = false;
        for (Box word : words) {
            Range range = is_range(word) ? ranges_[word] : Range{};
            if (is_range(word) && range.is_reference()) list_live({range.sheet, range.rect}, errand, listed);
            if (is_range(word) && !range.is_reference())
                for (Value each : values(items(range))) passed.push_back(each);
            if (is_live(word)) passed.push_back(value(word));
            range.stride = width(range.rect);
            errand.arguments.push_back({is_range(word) ? RANGE : is_live(word) ? UNKNOWN : word, range});
        }
        std::vector<Box>& usual = arrays_.emplace_back();
        for (Value each : passed) usual.push_back(r_.box(each)), listed.push_back(each);
        if (std::count(usual.begin(), usual.end(), UNKNOWN)) return unknown();
        Box result = checked(program_.call(errand, usual.data()));
        errand.form = is_range(result) ? ranges_[result] : Range{Range::ARRAY, {}, nullptr, 0};
        Range form = errand.form;
        std::vector<Box> results = !is_range(result)     ? std::vector{result}
                                   : form.is_reference() ? std::vector<Box>{0}
                                                         : items(form);
        results = run_later(std::move(errand), std::move(listed), std::move(results));
        if (!is_range(result)) return results[0];
        guards_.push_back(Value(results[0]));
        return form.is_reference() ? result : array(height(form.rect), width(form.rect), std::move(results));
    }

    // Of the words at `options`, the first is what decides.
    Box picked(const CellInstruction& decision, const Box* options, int count) {
        std::vector<Value> list;
        Box kind = LIVE;
        int kinds = 0;
        for (int k = 0; k < count; ++k) {
            if (is(PICKED, options[k]) || is_range(options[k])) kind = PICKED;
            list.push_back(value(dereferenced(options[k])));
            if (k || decision.op == Op::DECIDE_BY_ERROR) kinds |= r_.kinds(list.back());
        }
        if (decision.op == Op::DECIDE_BY_TRUTH)
            return kind + r_.add(Flat::BRANCH, kinds, r_.as_truth(list[0]), list.at(1), list.at(2));
        if (decision.op == Op::DECIDE_BY_ERROR)
            return kind + r_.add(Flat::CATCH, kinds, list[0], list.at(1), decision.attribute >> 1);
        return kind + r_.listing(Flat::CHOOSE, kinds, r_.as_number(list[0]), {list.begin() + 1, list.end()});
    }

    Box decided(const CellInstruction& now, Box& a) {
        if (now.op == Op::DECIDE_BY_ERROR)
            return is_range(a) && now.attribute & 1
                       ? Evaluator::ALL
                       : is_error(a) && (now.attribute < 2 || a - ERROR_BOX == now.attribute >> 1);
        if (is_range(a)) return Evaluator::ALL;
        if (now.op == Op::DECIDE_BY_TRUTH)
            return a = evaluator_.values.truth(a), a == TRUE_BOX ? 1 : a == FALSE_BOX ? 2 : 0;
        Box number = evaluator_.values.number(a);
        if (number < BLANK && box_number(number) >= 1 && box_number(number) < now.attribute)
            return Box(box_number(number));
        return a = number < BLANK ? VALUE_ERROR : number, 0;
    }

    // One cell of a line, at a live position.
    Box chosen(Box line, Value position) {
        if (!is_range(line) || size(ranges_[line].rect) > MOST_CHOICES) return UNSURE;
        Range range = ranges_[line];
        if (std::min(height(range.rect), width(range.rect)) > 1) return UNSURE;
        std::vector<Value> list = values(items(range));
        int kinds = 0;
        for (Value each : list) kinds |= r_.kinds(each);
        Value found = r_.listing(Flat::ITEM, kinds, position, std::move(list));
        return r_.box(found) >= UNKNOWN && r_.box(position) < UNKNOWN ? UNSURE : PICKED + found;
    }

    Box part(Box from, Box row, Box column) {
        if (std::max({from, row, column}) < LIVE) return searches_.part(from, row, column);
        if (!is_range(from) || is_live(row) == is_live(column)) return UNSURE;
        bool is_row = is_live(row);
        Box other = is_row ? column : row;
        Value position = value(is_row ? row : column);
        if (other == 0)
            return records_.push_back({ranges_[from], position, is_row}), RECORD + Box(records_.size() - 1);
        if (other >= BLANK || box_number(other) < 1) return UNSURE;
        return chosen(is_row ? searches_.part(from, 0, other) : searches_.part(from, other, 0), position);
    }

    Box item_at(Box from, Box position) {
        if (std::max(from, position) < LIVE) return searches_.item(from, position);
        if (!is(RECORD, from)) return is_live(position) ? chosen(from, value(position)) : UNSURE;
        if (position >= BLANK || box_number(position) < 1) return UNSURE;
        Record record = records_[from - RECORD];
        Box table = ranges_.keep(record.range);
        return chosen(record.is_row ? searches_.part(table, 0, position) : searches_.part(table, position, 0),
                      record.position);
    }

    Box find(Box key, Box in, Box mode, int reading) {
        if (!is_range(in) || mode >= LIVE || (key >= ERROR_BOX && !is_live(key))) return UNSURE;
        if (!varies(in) && !is_live(key)) return searches_.find(key, in, mode, reading);
        if (mode == MISSING || mode == FALSE_BOX) mode = 0;
        if (mode == TRUE_BOX) mode = number_box(1);
        Range whole = ranges_[in], used = ranges_.used_part(whole);
        if (mode < 0 || mode >= BLANK || (mode && reading == Searches::SIDE) ||
            size(used.rect) > MOST_CHOICES || std::min(height(whole.rect), width(whole.rect)) > 1)
            return UNSURE;
        std::vector<Box> line = items(used);
        while (!line.empty() && line.back() == BLANK) line.pop_back();
        if (line.size() < 2) return UNSURE;
        Value sought = value(key);
        Value found =
            r_.listing(mode ? Flat::FIND_SORTED : Flat::FIND_EQUAL, Recording::NUMBERS, sought, values(line));
        return r_.box(found) >= UNKNOWN && r_.box(sought) < UNKNOWN ? UNSURE : LIVE + found;
    }

    Box selected(Box selection, Box from) {
        if (!is_range(selection) || !is_range(from))
            return from >= LIVE ? UNSURE : searches_.selected(selection, from);
        Range places = ranges_[selection], range = ranges_[from];
        if (height(places.rect) != height(range.rect) || width(places.rect) != width(range.rect))
            return UNSURE;
        std::vector<Box> words;
        for (int64_t k = 0; k < places.stride; ++k)
            words.push_back(item(range, int(places.boxes[k] >> 32), int32_t(places.boxes[k])));
        if (wait(); words.empty()) words.push_back(BLANK);
        int count = int(words.size());
        return array(count, 1, std::move(words));
    }

    std::vector<Box> by_code(const Part& part) {
        const Group& group = machine_.formulas.groups[part.group];
        const Shape& shape = machine_.formulas.shape(group);
        if (shape.code.empty()) throw Stop();
        int row = part.rect.top, column = part.rect.left;
        evaluator_.calls.here = {group.sheet, group.kind == Kind::ARRAY ? group.rect : cell_rect(row, column),
                                 false, false};
        ranges_.begin_cell(), ranges_.longest = MOST_ITEMS, arrays_.clear(), records_.clear();
        registers_.assign(shape.registers, 0);
        Box result = run(shape.code.data(), machine_.formulas.operands(group), row, column);
        if (result == STOP) return {};
        bool spills = group.kind == Kind::SPILL || group.kind == Kind::EACH_SPILL;
        Rect extent = is_range(result) ? ranges_[result].rect : cell_rect(0, 0);
        int rows = height(part.rect), columns = width(part.rect);
        if (spills && (height(extent) != rows || width(extent) != columns)) throw Stop();
        if (!is_range(result)) return value(result), std::vector<Box>(size(part.rect), result);
        Stretched all = stretched(ranges_.keep(ranges_.part(
            ranges_[result], 0, 0, std::min(rows, height(extent)), std::min(columns, width(extent)))));
        std::vector<Box> words;
        each_cell({0, {0, 0, rows, columns}},
                  [&](Cell cell) { words.push_back(all.at(cell.row, cell.column)); });
        return words;
    }

    Box run(const CellInstruction* code, const Operand* operands, int row, int column) {
        Box* const registers = registers_.data();
        for (const CellInstruction* next = code;;) {
            const CellInstruction& now = *next++;
            Box a = registers[now.a], result;
            auto b = [&] { return registers[now.b]; };
            auto c = [&] { return registers[now.c]; };
            auto place = [&] {
                return Place{int(operands[now.attribute].sheet), operands[now.attribute].at(row, column)};
            };
            switch (now.op) {
                case Op::CELL:
                    result = intersected(place().sheet, place().rect, row, column);
                    if (!awaited_.empty()) return STOP;  // far too usual for an exception
                    break;
                case Op::POOLED_CELL:
                case Op::AREA:
                    result = ranges_.reference(place().sheet, place().rect);
                    break;
                case Op::CONSTANT:
                    result = operands[now.attribute].box();
                    break;
                case Op::ARRAY: {
                    std::vector<Box> boxes;
                    for (int k = 0; k < now.b * now.c; ++k)
                        boxes.push_back(operands[now.attribute + k].box());
                    result = array(now.b, now.c, std::move(boxes));
                    break;
                }
                case Op::MOVE:
                case Op::WATCH:
                    result = a;
                    break;
                case Op::INTERSECT:
                    result = is_range(a) && ranges_[a].is_reference()
                                 ? intersected(ranges_[a].sheet, ranges_[a].rect, row, column)
                                 : dereferenced(a);
                    if (!awaited_.empty()) return STOP;
                    break;
                case Op::DEREFERENCE:
                    result = dereferenced(a);
                    break;
                case Op::ONLY:
                    if (is_range(result = dereferenced(a))) result = SPILL_ERROR;
                    break;
                case Op::FIRST:
                    result = !is_range(a)                                 ? dereferenced(a)
                             : now.attribute || ranges_[a].is_reference() ? first(ranges_[a])
                                                                          : a;
                    break;
                case Op::COPY:
                    result = is_range(a) ? item_by_item({stretched(a)}, [](Box* word) { return *word; })
                                         : dereferenced(a);
                    break;
                case Op::SPAN:
                    result = std::max(a, b()) < LIVE ? evaluator_.span(a, b()) : STOP;
                    break;
                case Op::DECIDE_BY_TRUTH:
                case Op::DECIDE_BY_NUMBER:
                case Op::DECIDE_BY_ERROR:
                    result = is(LIVE, a) ? DECISION + (&now - code)
                             : a > LIVE  ? UNSURE
                                         : decided(now, registers[now.a]);
                    break;
                case Op::SKIP:
                    if (a != now.b && a != Evaluator::ALL && !is(DECISION, a)) next = code + now.attribute;
                    continue;
                case Op::PICK:
                    result = is(DECISION, c())       ? picked(code[c() - DECISION], registers + now.a, now.b)
                             : c() == UNSURE         ? UNSURE
                             : uint64_t(c()) < now.b ? registers[now.a + c()]
                             : now.attribute < 0     ? STOP
                                                     : call(now.attribute, registers + now.a, now.b);
                    if (result == MISSING) result = UNSURE;
                    break;
                case Op::CALL_IF_UNSURE:
                    if ((result = c()) != UNSURE && !is(RECORD, result)) break;
                    [[fallthrough]];
                case Op::CALL:
                    result = call(now.attribute, registers + now.a, now.b);
                    break;
                case Op::HERE:
                    result = ranges_.reference(evaluator_.calls.here.sheet, evaluator_.calls.here.rect);
                    break;
                case Op::EDGE:
                    result = evaluator_.edge(a, now.attribute);
                    break;
                case Op::PART:
                    result = part(a, b(), c());
                    break;
                case Op::ITEM:
                    result = item_at(a, b());
                    break;
                case Op::FIND:
                    result = find(a, b(), c(), now.attribute);
                    break;
                case Op::SHIFT:
                    result = searches_.shift(a, b(), c());
                    break;
                case Op::RESIZE:
                    result = searches_.resize(a, b(), c());
                    break;
                case Op::ALIGNED:
                    result = searches_.aligned(a, b());
                    break;
                case Op::SELECT:
                    result = a == UNSURE || varies(b()) ? UNSURE : searches_.select(a, b(), c());
                    break;
                case Op::SELECTED:
                    result = selected(a, b());
                    break;
                case Op::PRODUCTS:
                    result = UNSURE;
                    break;
                case Op::UNSKIPPED:
                    result = is_range(a) && evaluator_.is_plain_sum(ranges_[a], b()) ? a : UNSURE;
                    break;
                case Op::END:
                    return a;
                default:
                    result = now.op <= Op::AT_LEAST ? operate(now.op, a, b()) : STOP;
            }
            registers[now.result] = checked(result);
        }
    }

    Machine& machine_;
    Evaluator& evaluator_;
    Ranges& ranges_;
    Searches& searches_;
    FlatProgram& program_;
    Recording r_;
    Inliner inliner_;
    std::vector<std::vector<Shadow>> shadows_;  // the columns that an input reaches, by sheet
    std::unordered_set<int> stretching_, translated_;
    uint32_t attempts_ = 0;
    // Of the cell in hand.
    std::vector<Cell> awaited_;
    std::vector<Value> guards_;  // which are UNKNOWN where it would take another course
    std::vector<Box> registers_;
    std::deque<std::vector<Box>> arrays_;
    std::vector<Record> records_;
};

}  // namespace engine
