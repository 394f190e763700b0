// Calculates the parts of a round: in their order, or else in the order that running them reveals.
//
// Where the order is not known, stale cells hold PENDING, and a formula that meets one is set aside until
// that cell is calculated. This also finds the true cycles.
#pragma once

#include <chrono>
#include <functional>
#include <unordered_set>
#include <utility>

#include "evaluator.hpp"
#include "order.hpp"

namespace engine {

struct Iteration {
    bool is_on = false;
    int count = 100;
    double delta = 0.001;
};

class Scheduler {
  public:
    using Cell = Tangle::Cell;

    Scheduler(Host& host, Sheets& sheets, Formulas& formulas, Evaluator& evaluator)
        : host_(host), sheets_(sheets), formulas_(formulas), evaluator_(evaluator) {}

    Iteration iteration;
    std::vector<Place> held;  // cells that keep their values, even if they hold formulas
    std::vector<Box> held_values;
    int64_t tape_cells = 0;

    void run(Round& round, size_t stage) {
        const Round::Stage& span = round.stages.at(stage);
        for (int32_t item = span.begin; item < span.end; ++item) {
            const Round::Item& now = round.items[item];
            const Order::Step& step = round.order->steps[now.step];
            look_ahead(round, now.begin);
            if (step.is_dynamic) suspend_from(round, now.begin);
            if (step.is_cyclic)
                run_tangle(round.order->tangle(formulas_, now.step), round, now);
            else if (const Part& part = round.parts[now.begin]; size(part.rect) == 1 && !step.is_dynamic)
                run(Cell{part.group, part.rect.top, part.rect.left});
            else
                run(part, step.is_dynamic);
        }
    }

    void run_tangle(const Tangle& tangle, const Round& round, const Round::Item& item) {
        std::unordered_map<int32_t, Rect> stale;
        for (int32_t k = item.begin; k < item.end && !round.is_whole; ++k)
            stale[round.parts[k].group] = round.parts[k].rect;
        int32_t group = -1;
        Rect rect{};
        auto is_stale = [&](const Cell& cell) {
            if (round.is_whole) return true;
            if (cell.group != group) {
                auto found = stale.find(group = cell.group);
                rect = found == stale.end() ? Rect{} : found->second;
            }
            return holds(rect, cell.row, cell.column);
        };
        auto circle = tangle.circles.begin();
        for (int32_t next = 0; size_t(next) < tangle.cells.size();) {
            if (circle == tangle.circles.end() || next < circle->begin) {
                const Cell& cell = tangle.cells[next++];
                if (round.is_suspended ? is_pending(cell) : is_stale(cell)) run(cell);
                continue;
            }
            for (int32_t k = circle->begin; k < circle->end && !round.is_suspended; ++k)
                if (is_stale(tangle.cells[k])) suspend(part_of(tangle.cells[k]));
            for (; next < circle->end; ++next) settle(part_of(tangle.cells[next]));
            ++circle;
        }
    }

    // Its precedents are calculated, but for those that a dynamic formula finds as it runs.
    FCL_APART void run(const Part& part, bool is_dynamic) {
        const Group& group = formulas_.groups[part.group];
        if (is_dynamic) return settle(part);
        // Asking Python costs more than a few cells do, so it gets them all if the tape declines the first.
        constexpr int FEW_CELLS = 16;
        bool is_begun = false;
        if (group.is_filled() && held.empty() &&
            (size(part.rect) <= FEW_CELLS || formulas_.shape(group).code.empty())) {
            count_work();
            is_begun = run_on_tape({part.group, part.rect.top, part.rect.left});
            if (!is_begun && fill(part)) return;
        }
        each_cell(part, [&](const Cell& cell) { std::exchange(is_begun, false) ? void() : run(cell); });
    }

    void suspend_from(Round& round, size_t first) {
        if (round.is_suspended) return;
        round.is_suspended = true;
        for (; first < round.parts.size(); ++first) suspend(round.parts[first]);
    }

    FCL_APART void suspend(const Part& part) {
        const Group& group = formulas_.groups[part.group];
        evaluator_.calls.has_rewritten = true;
        Box* previous = iteration.is_on ? previous_of(part.group) : nullptr;
        for (int column = part.rect.left; column < part.rect.right; ++column) {
            Line* line = sheets_.line(group.sheet, column);
            require(
                line && line->is_writable && line->top <= part.rect.top && part.rect.bottom <= line->bottom(),
                "a formula's cell has no room");
            ++line->version;
            for (int row = part.rect.top; row < part.rect.bottom; ++row) {
                Box& word = line->words[row - line->top];
                if (previous && word != PENDING) previous[offset(group, row, column)] = word;
                if (held.empty() || !group.is_filled() || !is_held(group.sheet, row, column)) word = PENDING;
            }
        }
    }

    void settle(const Part& part) {
        each_cell(part, [&](const Cell& cell) {
            if (is_pending(cell) && !attempt(cell)) demand(cell);
        });
    }

    void settle(const Place& place) {
        Frame frame{{}, {place}};
        for (Cell cell; next_awaited(frame, cell);) demand(cell);
    }

    // Finds the circle that a cell lies on, by the text of the formulas.
    std::function<std::vector<Cell>(const Cell&)> circle_of;

  private:
    // A cell that waits, and how far it has come through what it waits for.
    struct Frame {
        Cell cell;
        std::vector<Place> awaited;
        size_t place = 0;
        int row = -1, column = -1;
    };

    template <class Visit>
    void each_cell(const Part& part, Visit visit) {
        const Group& group = formulas_.groups[part.group];
        if (!group.is_filled()) return visit({part.group, group.rect.top, group.rect.left});
        for (int column = part.rect.left; column < part.rect.right; ++column)
            for (int row = part.rect.top; row < part.rect.bottom; ++row) visit({part.group, row, column});
    }

    // The order leaps about in memory where few cells are alike.
    FCL_INLINE void look_ahead(const Round& round, size_t part) const {
        constexpr size_t AHEAD = 8;
        if (part + 2 * AHEAD >= round.parts.size()) return;
        FCL_PREFETCH(&formulas_.groups[round.parts[part + 2 * AHEAD].group]);
        const Operand* operands = formulas_.operands(formulas_.groups[round.parts[part + AHEAD].group]);
        FCL_PREFETCH(operands), FCL_PREFETCH(uintptr_t(operands) + 64);
    }

    int sheet_of(const Cell& cell) const { return formulas_.groups[cell.group].sheet; }
    Box value_of(const Cell& cell) { return sheets_.get(sheet_of(cell), cell.row, cell.column); }
    bool is_pending(const Cell& cell) { return value_of(cell) == PENDING; }

    Part part_of(const Cell& cell) const {
        const Group& group = formulas_.groups[cell.group];
        return {cell.group, group.is_filled() ? cell_rect(cell.row, cell.column) : group.rect};
    }

    bool is_held(int sheet, int row, int column) const {
        return std::any_of(held.begin(), held.end(),
                           [&](auto& each) { return each.sheet == sheet && holds(each.rect, row, column); });
    }

    static int64_t offset(const Group& group, int row, int column) {
        return int64_t(column - group.rect.left) * height(group.rect) + (row - group.rect.top);
    }

    // The values from which an iteration goes on.
    Box* previous_of(int id) {
        auto& boxes = previous_[id];
        if (boxes.empty()) boxes.resize(size(formulas_.groups[id].rect), BLANK);
        return boxes.data();
    }

    FCL_INLINE void run(const Cell& cell) {
        if (FCL_RARELY(!attempt(cell))) suspend(part_of(cell)), demand(cell);
    }

    // By the clock too, since a cell that reads a long range takes a thousand times as long as another.
    FCL_APART void poll_if_due() {
        auto now = std::chrono::steady_clock::now();
        if (work_ % (1 << 14) && now - polled_ < std::chrono::milliseconds(50)) return;
        polled_ = now;
        host_.ask(Question::POLL, {});
    }

    FCL_INLINE void count_work() {
        if (FCL_RARELY(++work_ % 128 == 0)) poll_if_due();
    }

    // False if it awaits other cells.
    FCL_INLINE bool attempt(const Cell& cell) {
        count_work();
        return held.empty() ? attempt_anyway(cell) : attempt_around_held(cell);
    }

    FCL_INLINE bool attempt_anyway(const Cell& cell) {
        return run_on_tape(cell) || (evaluator_.ranges.awaited.empty() && fill(part_of(cell)));
    }

    FCL_APART bool run_on_tape(const Cell& cell) {
        Group& group = formulas_.groups[cell.group];
        const Shape& shape = formulas_.shape(group);
        if (shape.code.empty() || group.is_outgrown) return evaluator_.ranges.awaited.clear(), false;
        if (!evaluator_.calculate(cell.group, group, shape, cell.row, cell.column)) return false;
        return tape_cells += group.is_filled() ? 1 : size(group.rect), true;
    }

    FCL_APART bool attempt_around_held(const Cell& cell) {
        if (formulas_.groups[cell.group].is_filled())
            return is_held(sheet_of(cell), cell.row, cell.column) || attempt_anyway(cell);
        // An array is calculated whole.
        bool is_done = attempt_anyway(cell);
        for (size_t k = 0; k < held.size(); ++k)
            sheets_.put(held[k].sheet, held[k].rect.top, held[k].rect.left, held_values.at(k));
        return evaluator_.calls.has_rewritten = true, is_done;
    }

    // In Python.
    FCL_APART bool fill(const Part& part) {
        evaluator_.calls.before_python();
        const Rect& rect = part.rect;
        Box answer = host_.ask(Question::FILL, {part.group, rect.top, rect.left, rect.bottom, rect.right});
        Group& group = formulas_.groups[part.group];
        group.is_always_stale |= formulas_.shape(group).has(Shape::ALWAYS_STALE);
        if (answer != Host::LISTED) return true;
        Reply reply(host_);
        int sheet = reply.number(0, sheets_.count() - 1);
        auto& awaited = evaluator_.ranges.awaited;
        for (awaited.clear(); !reply.is_over();) awaited.push_back({sheet, reply.rect()});
        return false;
    }

    bool next_awaited(Frame& frame, Cell& found) {
        for (; frame.place < frame.awaited.size(); ++frame.place, frame.column = -1) {
            auto [sheet, rect] = frame.awaited[frame.place];
            if (frame.column < 0) frame.column = rect.left, frame.row = rect.top;
            for (int stop = std::min<int>(rect.right, int(formulas_.columns(sheet).size()));
                 frame.column < stop; ++frame.column, frame.row = rect.top) {
                const Line* line = formulas_.columns(sheet)[frame.column].empty()
                                       ? nullptr
                                       : sheets_.line(sheet, frame.column);
                if (!line) continue;
                for (frame.row = std::max(frame.row, line->top);
                     frame.row < std::min(rect.bottom, line->bottom()); ++frame.row) {
                    if (line->words[frame.row - line->top] != PENDING) continue;
                    int id = formulas_.at(sheet, frame.row, frame.column);
                    require(id >= 0, "a pending cell holds no formula");
                    const Group& group = formulas_.groups[id];
                    found = group.is_filled() ? Cell{id, frame.row, frame.column}
                                              : Cell{id, group.rect.top, group.rect.left};
                    return ++frame.row, true;
                }
            }
        }
        return false;
    }

    // Sheet by sheet and row by row.
    std::tuple<int, int, int> position(const Cell& cell) const {
        return {sheet_of(cell), cell.row, cell.column};
    }

    FCL_APART void demand(const Cell& wanted) {
        auto key = [&](const Cell& cell) {
            return uint64_t(cell.group) << 32 |
                   uint32_t(offset(formulas_.groups[cell.group], cell.row, cell.column));
        };
        std::vector<Frame> path{{wanted, {}}};
        std::unordered_set<uint64_t> waiting;
        auto leave = [&] {
            Cell cell = path.back().cell;
            if (!path.back().awaited.empty()) waiting.erase(key(cell));
            return path.pop_back(), cell;
        };
        while (!path.empty()) {
            Frame& frame = path.back();
            Cell awaited;
            if (!is_pending(frame.cell)) {
                leave();
            } else if (!next_awaited(frame, awaited)) {
                if (attempt(frame.cell)) {
                    leave();
                    continue;
                }
                frame = {frame.cell, evaluator_.ranges.awaited};
                require(!frame.awaited.empty(), "a cell awaits nothing");
                waiting.insert(key(frame.cell));
            } else if (!waiting.count(key(awaited))) {
                path.push_back({awaited, {}});
            } else {
                std::vector<Cell> cycle{leave()};
                while (key(cycle.back()) != key(awaited)) cycle.push_back(leave());
                close(cycle);
            }
        }
    }

    void close(std::vector<Cell>& cycle) {
        std::vector<Cell> circle = circle_of(cycle.front());
        auto reads_all = [&](const Cell& cell) {
            return formulas_.shape(formulas_.groups[cell.group]).has(Shape::READS_ALL);
        };
        if (iteration.is_on || std::all_of(circle.begin(), circle.end(), reads_all))
            std::copy_if(circle.begin(), circle.end(), std::back_inserter(cycle),
                         [&](auto& cell) { return is_pending(cell); });
        std::sort(cycle.begin(), cycle.end(), [&](auto& a, auto& b) { return position(a) < position(b); });
        cycle.erase(std::unique(cycle.begin(), cycle.end(),
                                [&](auto& a, auto& b) { return position(a) == position(b); }),
                    cycle.end());
        if (iteration.is_on && iterate(cycle)) return;
        std::vector<Box> words;
        for (const Cell& cell : cycle) {
            Rect rect = part_of(cell).rect;
            words.insert(words.end(), {cell.group, rect.top, rect.left, rect.bottom, rect.right});
        }
        evaluator_.calls.before_python();
        host_.ask(Question::CLOSE_CYCLE, words.data(), words.size());
    }

    // As Excel does: from the latest values, until little changes. Says whether they settled.
    bool iterate(const std::vector<Cell>& cycle) {
        for (const Cell& cell : cycle) {
            const Group& group = formulas_.groups[cell.group];
            const Box* previous = previous_of(cell.group);
            Rect rect = part_of(cell).rect;
            for (int column = rect.left; column < rect.right; ++column)
                for (int row = rect.top; row < rect.bottom; ++row) {
                    Box box = previous[offset(group, row, column)];
                    sheets_.put(group.sheet, row, column, box < UNKNOWN ? box : BLANK);
                }
        }
        for (int done = 0; done < std::max(iteration.count, 1); ++done) {
            bool moved = false;
            for (const Cell& cell : cycle) moved |= moves(cell);
            if (!moved) return true;
            if (done >= 100)
                host_.ask(Question::UNSETTLED,
                          {sheet_of(cycle[0]), cycle[0].row, cycle[0].column, Box(cycle.size())});
        }
        return false;
    }

    bool moves(const Cell& cell) {
        auto first_value = [&] {
            Box box = value_of(cell);
            return box == BLANK || box == TEXT || box == FALSE_BOX ? 0 : box;
        };
        Box before = first_value();
        for (evaluator_.calls.has_rewritten = true; !attempt(cell);)
            for (const Place& place : std::vector<Place>(evaluator_.ranges.awaited)) settle(place);
        evaluator_.calls.has_rewritten = true;
        Box after = first_value();
        return std::max(before, after) < BLANK
                   ? std::fabs(box_number(after) - box_number(before)) >= iteration.delta
                   : after != before;
    }

    Host& host_;
    Sheets& sheets_;
    Formulas& formulas_;
    Evaluator& evaluator_;
    std::unordered_map<int, std::vector<Box>> previous_;
    uint32_t work_ = 0;
    std::chrono::steady_clock::time_point polled_ = std::chrono::steady_clock::now();
};

}  // namespace engine
