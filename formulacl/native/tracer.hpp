// Writes the cells between a model's inputs and its outputs as one flat program.
//
// It starts from the outputs, and follows each cell's code. The sheets must be calculated, and tracing leaves
// them as they are.
#pragma once

#include "following.hpp"

namespace engine {

class Tracer : public Following {
  public:
    // Formulas that draw. Python gives those without code, and tracing adds the rest.
    std::vector<Place> drawing;
    std::vector<Place> doubtful;  // blocked spills that a scenario may free
    bool iterates_fully = false;  // as derivatives must, which settle later than values

    bool iterates = false, answers_as_it_is = true;
    int64_t work = 0;               // steps for one scenario, roughly
    std::vector<Part> live_parts;   // cells, and whole arrays
    std::vector<Place> references;  // that those work out as they run
    std::vector<uint8_t> is_fixed;  // of each output

    Tracer(Machine& machine, FlatProgram& program, const Guide& guide)
        : Following(machine, program, guide), formulas_(machine.formulas) {}

    // Cells count in row order. One more output is UNKNOWN wherever a spill may have changed size.
    void trace(const std::vector<Place>& inputs, const std::vector<Place>& outputs) {
        std::vector<Part> parts = machine_.reached(inputs, always_stale());
        std::vector<Place> spills = doubtful;
        for (const Part& part : parts) {
            each_cell(place_of(part), [&](Cell cell) { shadow(cell) = STALE; });
            if (Kind kind = formulas_.groups[part.group].kind;
                kind == Kind::SPILL || kind == Kind::EACH_SPILL)
                spills.push_back(place_of(part));
        }
        if (machine_.scheduler.iteration.is_on) find_circles(parts);
        for (const Place& place : doubtful) each_cell(place, [&](Cell cell) { shadow(cell) = unknown(); });
        for (const Place& place : inputs)
            each_cell(place, [&](Cell cell) { shadow(cell) = LIVE + r_.input(box_of(cell)); });
        for (const Place& place : outputs)
            each_cell(place, [&](Cell cell) {
                Value own = demanded(cell);
                output(own), is_fixed.push_back(r_.is_constant(own) && r_.box(own) < UNKNOWN);
            });
        output(steadiness(spills, outputs));
        work = r_.finish();
    }

    Place place_of(const Part& part) const { return {formulas_.groups[part.group].sheet, part.rect}; }

    template <class Visit>
    void each_read(const Part& part, Visit visit) const {
        formulas_.each_read(formulas_.groups[part.group], [&](const Operand& read) {
            visit(Place{int(read.sheet), read.covered(formulas_.origin(part))});
        });
    }

    // The cells that an input reaches, and whose text refers to each other, in a workbook that iterates.
    std::vector<Place> on_circles() const {
        std::vector<Place> found;
        for (const Circle& circle : circles_)
            for (const Part& part : circle.parts) found.push_back(place_of(part));
        return found;
    }

    // All that the live cells read.
    std::vector<Place> reads() const {
        std::vector<Place> found = references;
        for (const Part& part : live_parts)
            each_read(part, [&](const Place& read) { found.push_back(read); });
        return found;
    }

    // Whether its code calls a function with this role.
    bool calls(int group, Role role) const {
        const auto& code = formulas_.shape(formulas_.groups[group]).code;
        return std::any_of(code.begin(), code.end(), [&](const CellInstruction& each) {
            return (each.op == Op::CALL || each.op == Op::CALL_IF_UNSURE) && roles.at(each.attribute) & role;
        });
    }

  private:
    static constexpr size_t MOST_VALUES = 1 << 24;

    // Cells whose text refers to each other, sheet by sheet and row by row.
    struct Circle {
        std::vector<Part> parts;
        bool is_begun = false;
        int64_t circular_reads = 0;  // when it was begun
    };

    void output(Value value) { r_.output(value), answers_as_it_is &= r_.box(value) < UNKNOWN; }
    static Cell corner(const Place& place) { return {place.sheet, place.rect.top, place.rect.left}; }
    static std::tuple<int, int, int> key(Cell cell) { return {cell.sheet, cell.row, cell.column}; }

    // The formulas that may change whatever the inputs, or whose text does not show what they read.
    std::vector<Place> always_stale() {
        std::vector<Place> found = doubtful;
        std::vector<int8_t> shape_draws(formulas_.shapes.size(), -1);
        for (const Part& part : machine_.parts_in(drawing)) drawing_groups_.insert(part.group);
        for (int id = 0; size_t(id) < formulas_.groups.size(); ++id) {
            const Group& group = formulas_.groups[id];
            if (!group.is_alive) continue;
            if (shape_draws[group.shape] < 0) shape_draws[group.shape] = calls(id, DRAWS);
            if (shape_draws[group.shape])
                drawing_groups_.insert(id), drawing.push_back({group.sheet, group.rect});
            if (formulas_.shape(group).has(Shape::DYNAMIC)) found.push_back({group.sheet, group.rect});
        }
        return found.insert(found.end(), drawing.begin(), drawing.end()), found;
    }

    Part part_at(Cell cell) {
        int id = formulas_.at(cell.sheet, cell.row, cell.column);
        const Group& group = formulas_.groups.at(id);
        return {id, group.is_filled() ? cell_rect(cell.row, cell.column) : group.rect};
    }

    // An entry of the path without a sheet stands for the circle of that number, which is to be closed.
    Value demanded(Cell wanted) {
        for (std::vector<Cell> path{wanted}; !path.empty();) {
            Cell cell = path.back();
            if (cell.sheet < 0) {
                path.pop_back(), close(circles_[cell.row]);
            } else if (Box word = peek(cell); word != STALE && word != BUSY) {
                path.pop_back();
            } else if (!circles_.empty() && begin_circle(cell, path)) {
                continue;
            } else if (attempt(part_at(cell), word == STALE, true)) {
                path.pop_back();
            } else {
                path.insert(path.end(), awaited_.rbegin(), awaited_.rend());
            }
        }
        return value(fetch(wanted));
    }

    // False if it awaits other cells.
    bool attempt(const Part& part, bool is_new, bool is_checked) {
        if (++attempts_ % (1 << 10) == 0) machine_.host.ask(Question::POLL, {});
        Place place = place_of(part_ = part);
        if (is_new) each_cell(place, [&](Cell each) { shadow(each) = BUSY; });
        std::vector<Box> words;
        bool is_followed = r_.size() < MOST_VALUES && formulas_.groups[part.group].kind != Kind::DATA_TABLE;
        awaited_.clear(), guards_.clear();
        // Each way answers for fewer scenarios than the one before, or more slowly.
        for (int way = 0; is_followed && way < 4 && words.empty(); ++way) {
            trusts_shapes_ = way >= 2, pins_all_ = way == 3, has_drawn_ = has_pinned_ = false;
            branches_.clear(), found_.clear();
            try {
                words = way == 1 ? by_errand() : by_code();
            } catch (const Stop&) {
                guards_.clear();
            }
            if (!awaited_.empty()) return false;
        }
        size_t next = 0;
        bool is_live = false;
        each_cell(place, [&](Cell each) {
            Box word = words.empty() ? (refuse(each), unknown()) : settled(each, words[next++], is_checked);
            shadow(each) = word, is_live |= word >= LIVE;
        });
        if (!is_live || !is_checked) return true;
        live_parts.push_back(part), references.insert(references.end(), found_.begin(), found_.end());
        return may_move |= has_pinned_, true;
    }

    // A result that is not the workbook's own is not trusted. A device may have given other last digits.
    Box settled(Cell cell, Box word, bool is_checked) {
        Box usual = box_of(cell);
        if (!is_live(word) && guards_.empty() && !has_drawn_) return usual;
        Value result = r_.filled(value(word));
        for (Value guard : guards_) result = r_.provided(guard, result);
        if (has_drawn_ && r_.box(result) < UNKNOWN) r_.assume(result, usual);
        Box found = r_.box(result);
        double gap = std::fabs(box_number(found) - box_number(usual));
        if (is_checked && found != usual && found < UNKNOWN &&
            !(gap <= 1e-9 * (1 + std::fabs(box_number(usual)))))
            return refuse(cell), unknown();
        return LIVE + result;
    }

    std::vector<Box> by_errand() {
        const Group& group = formulas_.groups[part_.group];
        if (formulas_.shape(group).has(Shape::DYNAMIC) || group.kind == Kind::SPILL) throw Stop();
        Errand errand;
        std::vector<Value> listed;
        if ((errand.draws = drawing_groups_.count(part_.group))) listed.push_back(r_.seed(usual_seed));
        each_read(part_, [&](const Place& read) { list_live(read, errand, listed); });
        wait();
        std::vector<Box> words(size(part_.rect));
        machine_.sheets.copy(group.sheet, part_.rect, words.data());
        if (listed.empty()) return words;
        errand.part = part_, errand.form = {Range::ARRAY, part_.rect, nullptr, 0};
        return run_later(std::move(errand), std::move(listed), words);
    }

    // Of the spills that could grow into a blank cell that is read.
    Value steadiness(const std::vector<Place>& spills, const std::vector<Place>& outputs) {
        std::vector<std::vector<int>> depths(
            machine_.sheets.count());  // by column, of the blanks from there on
        auto note = [&](const Place& place) {
            bool has_blank = size(place.rect) > 64;
            if (!has_blank) each_cell(place, [&](Cell cell) { has_blank |= box_of(cell) == BLANK; });
            auto& own = depths[place.sheet];
            if (has_blank && own.size() < size_t(place.rect.right)) own.resize(place.rect.right);
            for (int column = place.rect.right; has_blank && column-- && own[column] < place.rect.bottom;)
                own[column] = place.rect.bottom;
        };
        Value steady = 0;
        if (spills.empty()) return steady;
        std::for_each(outputs.begin(), outputs.end(), note);
        bool reads_anywhere = false;
        for (int id = 0; size_t(id) < formulas_.groups.size(); ++id) {
            const Group& group = formulas_.groups[id];
            if (!group.is_alive) continue;
            each_read({id, group.rect}, note), reads_anywhere |= formulas_.shape(group).has(Shape::DYNAMIC);
        }
        for (const Place& spill : spills)
            if (const auto& own = depths[spill.sheet];
                reads_anywhere ||
                (size_t(spill.rect.left) < own.size() && own[spill.rect.left] > spill.rect.top))
                each_cell(spill, [&](Cell cell) { steady = r_.provided(demanded(cell), steady); });
        return steady;
    }

    void find_circles(const std::vector<Part>& parts) {
        Order order(formulas_, parts);
        for (int32_t step = 0; size_t(step) < order.steps.size(); ++step) {
            if (!order.steps[step].is_cyclic) continue;
            const Tangle& tangle = order.tangle(formulas_, step);
            for (const Component& component : tangle.circles) {
                std::vector<Part>& own = circles_.emplace_back().parts;
                for (int32_t k = component.begin; k < component.end; ++k) {
                    auto [group, row, column] = tangle.cells[k];
                    own.push_back(part_at({formulas_.groups[group].sheet, row, column}));
                    each_cell(place_of(own.back()),
                              [&](Cell cell) { circle_numbers_[key(cell)] = int(circles_.size() - 1); });
                }
                std::sort(own.begin(), own.end(), [&](auto& a, auto& b) {
                    return key(corner(place_of(a))) < key(corner(place_of(b)));
                });
            }
        }
    }

    // All that a circle reads comes first, and then its cells, as if it were none.
    bool begin_circle(Cell cell, std::vector<Cell>& path) {
        auto found = circle_numbers_.find(key(cell));
        if (found == circle_numbers_.end() || circles_[found->second].is_begun) return false;
        Circle& circle = circles_[found->second];
        circle.is_begun = true, circle.circular_reads = circular_reads_, ++open_circles_, remembers_ = false;
        path.push_back({-1, found->second, 0});
        for (const Part& part : circle.parts) {
            path.push_back(corner(place_of(part)));
            each_read(part, [&](const Place& read) {
                each_live(read, [&](Cell each) { peek(each) == STALE ? path.push_back(each) : void(); });
            });
        }
        return true;
    }

    // As `Scheduler::iterate` does, in the scenarios whose cells do read each other.
    void close(const Circle& circle) {
        std::vector<Cell> cells;
        std::vector<Value> direct, variables;
        for (const Part& part : circle.parts)
            each_cell(place_of(part), [&](Cell cell) { cells.push_back(cell); });
        Value known = 0;
        for (Cell cell : cells)
            direct.push_back(value(peek(cell))), known = r_.provided(direct.back(), known);
        if (circular_reads_ != circle.circular_reads && !(r_.is_constant(known) && !r_.box(known))) {
            iterates = true;
            Value is_direct = r_.below(known, UNKNOWN);
            for (Cell cell : cells) {
                Box usual = box_of(cell) < UNKNOWN ? box_of(cell) : BLANK;
                variables.push_back(
                    r_.copy(r_.constant(usual), usual < BLANK ? Recording::NUMBERS : Recording::ANY));
            }
            known = iterated(circle, cells, variables, r_.raw(Flat::OP_not, is_direct));
            for (size_t k = 0; k < cells.size(); ++k) {
                Value result = r_.select(is_direct, direct[k], r_.provided(known, r_.read(variables[k])));
                r_.assume(result, box_of(cells[k])), shadow(cells[k]) = LIVE + result;
            }
        }
        remembers_ = !--open_circles_;
    }

    // Gives a value that is UNKNOWN where they did not settle.
    Value iterated(const Circle& circle, const std::vector<Cell>& cells, const std::vector<Value>& variables,
                   Value wanted) {
        constexpr int USUAL_ROUNDS = 10;
        const Iteration& iteration = machine_.scheduler.iteration;
        Value running = r_.copy(wanted, 0), rounds = r_.copy(0, 0), known = r_.copy(0, 0);
        r_.open_loop();
        Value going = r_.read(running), round = r_.read(rounds), still_known = r_.read(known), moved = 0;
        r_.exit_unless(r_.both(going, r_.raw(Flat::OP_lt, round, r_.number(std::max(iteration.count, 1)))));
        std::vector<Value> before;
        for (size_t k = 0; k < cells.size(); ++k)
            before.push_back(r_.read(variables[k])), shadow(cells[k]) = LIVE + before[k];
        for (const Part& part : circle.parts) {
            Cell first = corner(place_of(part));
            Value old = value(peek(first));
            if (!attempt(part, false, false)) refuse(first), still_known = r_.constant(UNKNOWN);
            may_move |= has_pinned_;
            moved = r_.raw(Flat::OP_or, moved, moves(old, value(peek(first)), iteration.delta));
        }
        for (size_t k = 0; k < cells.size(); ++k) {
            Value after = value(peek(cells[k]));
            if (r_.kinds(after) & ~r_.kinds(variables[k])) after = r_.number_or_error(after);
            after = r_.select(going, after, before[k]);
            still_known = r_.provided(after, still_known), r_.assign(variables[k], after);
        }
        if (!iterates_fully)
            r_.assign(running, r_.both(r_.both(going, moved), r_.below(still_known, UNKNOWN)));
        r_.assign(known, still_known), r_.assign(rounds, r_.raw(Flat::OP_add, round, r_.number(1)));
        r_.close_loop(iterates_fully ? std::max(iteration.count, 1)
                                     : std::clamp(iteration.count, 1, USUAL_ROUNDS));
        return iterates_fully ? r_.read(known)
                              : r_.select(r_.read(running), r_.constant(UNKNOWN), r_.read(known));
    }

    Value moves(Value before, Value after, double delta) {
        for (Value* each : {&before, &after})
            for (Box nothing : {BLANK, TEXT, FALSE_BOX})
                if (r_.kinds(*each) & Recording::kinds_of(nothing))
                    *each = r_.select(r_.equals(*each, nothing), 0, *each);
        Value gap = r_.raw(Flat::OP_fabs, r_.raw(Flat::OP_sub, after, before));
        return r_.select(r_.raw(Flat::OP_eq, gap, gap), r_.raw(Flat::OP_le, r_.number(delta), gap),
                         r_.raw(Flat::OP_ne_word, before, after));
    }

    Formulas& formulas_;
    std::unordered_set<int> drawing_groups_;
    std::vector<Circle> circles_;
    std::map<std::tuple<int, int, int>, int> circle_numbers_;
    int open_circles_ = 0;
    uint32_t attempts_ = 0;
};

}  // namespace engine
