// A workbook's formulas with their order, and the rounds that calculate them.
#pragma once

#include "costs.hpp"
#include "scheduler.hpp"

namespace engine {

class Machine {
  public:
    Host host;
    Sheets sheets;
    Formulas formulas;
    Staleness staleness;
    Evaluator evaluator;
    Scheduler scheduler;

    Machine(Host::Answer answer, void* self, size_t sheet_count)
        : host(answer, self),
          sheets(host, sheet_count),
          formulas(host, sheets),
          staleness(formulas, sheet_count),
          evaluator(host, sheets, formulas, staleness),
          scheduler(host, sheets, formulas, evaluator) {
        scheduler.circle_of = [this](const Tangle::Cell& cell) { return circle_of(cell); };
    }

    int add(int sheet, const Rect& rect, int kind, string_view text, int row, int column) {
        require(kind >= 0 && kind <= int(Kind::EACH_SPILL), "no such kind of group");
        int id = formulas.add(sheet, rect, Kind(kind), text, row, column);
        staleness.note_group(id);
        has_had_spills_ |= Kind(kind) == Kind::SPILL || Kind(kind) == Kind::EACH_SPILL;
        if (formulas.groups[id].is_always_stale) wayward_.push_back(id);
        return order_.reset(), whole_.reset(), id;
    }

    void remove(int id) { formulas.remove(id), order_.reset(), whole_.reset(); }
    void set_costs(const Costs& costs) { costs_ = costs, order_.reset(), whole_.reset(); }

    int callee(const std::vector<int>& takes, int flags) {
        require(takes.size() < Calls::MOST_ARGUMENTS, "a call has too many arguments");
        Callee& made = evaluator.calls.callees.emplace_back();
        for (int each : takes) made.takes.push_back(Takes(std::clamp(each, 0, int(Takes::OTHER))));
        return made.flags = flags, int(evaluator.calls.callees.size() - 1);
    }

    Part part(int id, const Rect& rect) const {
        const Group& group = formulas.groups.at(id);
        Rect cells = group.is_filled() ? overlap(rect, group.rect) : group.rect;
        return require(group.is_alive && !is_empty(cells), "a part lies outside its group"), Part{id, cells};
    }

    std::vector<Part> parts_in(const std::vector<Place>& places) {
        std::vector<Part> parts;
        for (const Place& place : places)
            formulas.each_overlapping(place.sheet, place.rect,
                                      [&](int id) { parts.push_back(part(id, place.rect)); });
        return parts;
    }

    std::shared_ptr<Round> everything() {
        if (!whole_) whole_ = Round::of_all(order());
        return latest_ = order_, whole_;
    }

    // The cells that are `redone`, that depend on either kind of place, or whose precedents are not known.
    std::shared_ptr<Round> stale(const std::vector<Place>& changed, const std::vector<Place>& redone) {
        std::vector<Part> sources = parts_in(redone), parts;
        for (int id : wayward_)
            if (const Group& group = formulas.groups[id]; group.is_alive && group.is_always_stale)
                sources.push_back({id, group.rect});
        int64_t budget = 100'000 + 32 * formulas.alive;
        if (!staleness.reach(changed, sources, ranks_, budget, parts)) return everything();
        // After a formula has changed, a few cells are ordered among themselves.
        auto is_slight = [&](const Part& each) {
            return !formulas.groups[each.group].is_wide && size(each.rect) < 1024 &&
                   formulas.groups[each.group].kind != Kind::DATA_TABLE &&
                   (formulas.groups[each.group].is_filled() || size(each.rect) == 1);
        };
        bool are_few = int64_t(parts.size()) * 4 < formulas.alive && costs_.long_read;
        if (!order_ && are_few && std::all_of(parts.begin(), parts.end(), is_slight))
            return Round::of_all(latest_ = std::make_shared<Order>(formulas, parts));
        return round_of(parts);
    }

    std::vector<Part> reached(const std::vector<Place>& changed, const std::vector<Place>& redone) {
        std::vector<Part> parts;
        staleness.reach(changed, parts_in(redone), ranks_, std::numeric_limits<int64_t>::max(), parts);
        return parts;
    }

    // Whether a new formula reads only cells that these changes cannot reach. In the last order of all, what
    // they reach comes no earlier than their first reader.
    bool has_settled_precedents(int id, std::vector<Place> changed) {
        constexpr size_t MOST_NEW_GROUPS = 256;
        const Group& asked = formulas.groups.at(id);
        const Shape& shape = formulas.shape(asked);
        if (has_had_spills_ || formulas.groups.size() > ranks_.size() + MOST_NEW_GROUPS) return false;
        if (shape.code.empty() || shape.has(Shape::ALWAYS_STALE) || shape.has(Shape::DYNAMIC)) return false;
        for (size_t other = ranks_.size(); other < formulas.groups.size(); ++other)
            if (const Group& group = formulas.groups[other]; group.is_alive)
                changed.push_back({group.sheet, group.rect});
        int32_t first = std::numeric_limits<int32_t>::max();
        auto is_ranked = [&](int other) { return size_t(other) < ranks_.size(); };
        auto may_be_stale = [&](int other) {
            if (is_ranked(other) && formulas.groups[other].is_alive) first = std::min(first, ranks_[other]);
        };
        auto reader = [&](const Read& read) { may_be_stale(read.group); };
        for (const Place& place : changed) {
            staleness.each_reader(place, reader);
            formulas.each_overlapping(place.sheet, place.rect, may_be_stale);
        }
        std::for_each(wayward_.begin(), wayward_.end(), may_be_stale);
        bool are_settled = true;
        formulas.each_read(asked, [&](const Operand& read) {
            formulas.each_overlapping(
                read.sheet, read.covered(formulas.origin({id, asked.rect})),
                [&](int other) { are_settled &= is_ranked(other) && ranks_[other] < first; });
        });
        return are_settled;
    }

    // What lies between a data table's inputs and its formulas. If those rest on a dynamic formula, it is all
    // that they could come to read.
    std::shared_ptr<Round> between(const std::vector<Place>& inputs, int table, bool& is_dynamic) {
        std::vector<Part> sources{part(table, {})}, parts, dynamic, kept;
        for (int id : wayward_)
            if (formulas.groups[id].is_alive) dynamic.push_back({id, formulas.groups[id].rect});
        staleness.reach(inputs, dynamic, ranks_, std::numeric_limits<int64_t>::max(), parts);
        std::copy_if(parts.begin(), parts.end(), std::back_inserter(sources),
                     [&](auto& each) { return formulas.groups[each.group].kind != Kind::DATA_TABLE; });
        Graph graph(formulas, sources);
        std::vector<bool> is_feeding(graph.vertices());
        std::vector<int32_t> work{0};
        is_dynamic = false;
        for (size_t next = 0; next < work.size(); ++next)
            graph.each_precedent(work[next], [&](int32_t other) {
                if (other && !is_feeding[other]) is_feeding[other] = true, work.push_back(other);
            });
        for (size_t vertex = 1; vertex < sources.size(); ++vertex)
            is_dynamic |= is_feeding[vertex] &&
                          formulas.shape(formulas.groups[sources[vertex].group]).has(Shape::DYNAMIC);
        for (size_t vertex = 1; vertex < sources.size(); ++vertex)
            if (is_dynamic || is_feeding[vertex]) kept.push_back(sources[vertex]);
        return round_of(kept);
    }

    // The tape is about to find out afresh what these groups read.
    void rewatch(const Round& round) {
        if (wayward_.empty()) return;
        for (const Part& each : round.parts) {
            Group& group = formulas.groups[each.group];
            if (same(each.rect, group.rect) && !group.is_wide && !formulas.shape(group).code.empty())
                group.is_always_stale = false;
        }
    }

    // The groups on cycles of cells, but for those of wide stages, which Python plans.
    std::vector<int32_t> on_circles() {
        std::vector<int32_t> found;
        Order& all = *order();
        for (size_t step = 0; step < all.steps.size(); ++step) {
            if (!all.steps[step].is_cyclic || Order::is_wide(all.steps[step].stage)) continue;
            const Tangle& tangle = all.tangle(formulas, int32_t(step));
            for (const Component& circle : tangle.circles)
                for (int32_t k = circle.begin; k < circle.end; ++k) found.push_back(tangle.cells[k].group);
        }
        std::sort(found.begin(), found.end());
        found.erase(std::unique(found.begin(), found.end()), found.end());
        return found;
    }

    // The array formulas of many cells that lie on cycles of groups.
    std::vector<int32_t> circular_arrays() {
        std::vector<int32_t> found;
        if (!formulas.arrays) return found;
        Order& all = *order();
        for (const Order::Step& step : all.steps)
            for (int32_t k = step.begin; step.is_cyclic && k < step.end; ++k)
                if (formulas.groups[all.parts[k].group].kind == Kind::ARRAY && size(all.parts[k].rect) > 1)
                    found.push_back(all.parts[k].group);
        return found;
    }

    // The parts whose cells are dynamic arrays, each of which may turn out to spill.
    std::vector<Part> each_spill(const Round& round) const {
        std::vector<Part> found;
        for (size_t k = 0; formulas.each_spills && k < round.parts.size(); ++k)
            if (formulas.groups[round.parts[k].group].kind == Kind::EACH_SPILL)
                found.push_back(round.parts[k]);
        return found;
    }

    // The groups that an edit may change although their text does not name its cells.
    std::vector<Part> unforeseeable() const {
        std::vector<Part> found;
        for (size_t id = 0; id < formulas.groups.size(); ++id)
            if (const Group& group = formulas.groups[id];
                group.is_alive &&
                (group.kind == Kind::SPILL || formulas.shape(group).has(Shape::ALWAYS_STALE)))
                found.push_back({int32_t(id), group.rect});
        return found;
    }

    // The groups that read these cells, and those whose reads are not known.
    std::vector<int32_t> readers(const Place& place) {
        std::vector<int32_t> found;
        auto note = [&](const Read& read) {
            if (formulas.groups[read.group].is_alive) found.push_back(read.group);
        };
        staleness.each_reader(place, note);
        for (int id : wayward_)
            if (formulas.groups[id].is_alive && formulas.groups[id].is_always_stale) found.push_back(id);
        return found;
    }

    std::vector<int32_t> naming_ranges() const {
        std::vector<int32_t> found;
        for (size_t id = 0; id < formulas.groups.size(); ++id) {
            bool names_one = false;
            formulas.each_read(formulas.groups[id],
                               [&](auto& read) { names_one |= !read.has(Operand::CELL); });
            if (names_one && formulas.groups[id].is_alive) found.push_back(int32_t(id));
        }
        return found;
    }

    bool is_ordered() const { return bool(order_); }

    // These feed each other, and all else that they name is calculated.
    void run_tangled(const std::vector<Part>& parts, bool are_pending) {
        Tangle tangle(formulas, parts.data(), parts.data() + parts.size());
        Round round;
        round.is_whole = true, round.is_suspended = are_pending;
        scheduler.run_tangle(tangle, round, {});
    }

    // The boxes of a round's cells, to `restore` later.
    std::vector<Box> save(const Round& round) {
        std::vector<Box> boxes;
        each_cell(round,
                  [&](int sheet, int row, int column) { boxes.push_back(sheets.get(sheet, row, column)); });
        return boxes;
    }

    void restore(const Round& round, const std::vector<Box>& boxes) {
        size_t next = 0;
        each_cell(round,
                  [&](int sheet, int row, int column) { sheets.put(sheet, row, column, boxes.at(next++)); });
    }

    Place place(int sheet, const Rect& rect) const {
        require(sheet >= 0 && sheet < sheets.count() && rect.top >= 0 && rect.left >= 0,
                "a place lies outside the sheets");
        return {sheet, rect};
    }

  private:
    template <class Visit>
    void each_cell(const Round& round, Visit visit) {
        for (const Part& each : round.parts)
            for (int column = each.rect.left; column < each.rect.right; ++column)
                for (int row = each.rect.top; row < each.rect.bottom; ++row)
                    visit(formulas.groups[each.group].sheet, row, column);
    }

    const std::shared_ptr<Order>& order() {
        if (order_) return order_;
        Weights(formulas, sheets, costs_).pick_wide_groups();
        std::vector<Part> parts;
        parts.reserve(formulas.alive);
        for (size_t id = 0; id < formulas.groups.size(); ++id)
            if (formulas.groups[id].is_alive) parts.push_back({int32_t(id), formulas.groups[id].rect});
        order_ = std::make_shared<Order>(formulas, parts);
        ranks_.assign(formulas.groups.size(), 0);
        for (size_t step = 0; step < order_->steps.size(); ++step)
            for (int32_t k = order_->steps[step].begin; k < order_->steps[step].end; ++k)
                ranks_[order_->parts[k].group] = int32_t(step);
        return order_;
    }

    std::shared_ptr<Round> round_of(std::vector<Part>& parts) {
        auto round = std::make_shared<Round>();
        latest_ = round->order = order();
        auto earlier = [&](const Part& a, const Part& b) { return ranks_[a.group] < ranks_[b.group]; };
        std::sort(parts.begin(), parts.end(), earlier);
        for (const Part& each : parts) round->add(ranks_[each.group], each);
        return round;
    }

    std::vector<Tangle::Cell> circle_of(const Tangle::Cell& cell) {
        if (!latest_) return {};
        int32_t step = latest_ == order_ ? ranks_.at(cell.group) : step_of(cell.group);
        if (step < 0 || !latest_->steps[step].is_cyclic) return {};
        return latest_->tangle(formulas, step).circle_of(cell);
    }

    int32_t step_of(int32_t group) const {
        for (size_t step = 0; step < latest_->steps.size(); ++step)
            for (int32_t k = latest_->steps[step].begin;
                 latest_->steps[step].is_cyclic && k < latest_->steps[step].end; ++k)
                if (latest_->parts[k].group == group) return int32_t(step);
        return -1;
    }

    Costs costs_;
    bool has_had_spills_ = false;  // one that grows reaches cells against the order
    std::shared_ptr<Order> order_,
        latest_;  // of all groups, if none has changed; and that of the latest round
    std::shared_ptr<Round> whole_;
    std::vector<int32_t> ranks_;    // each group's step in the last order of all
    std::vector<int32_t> wayward_;  // the groups that may read more than their text names
};

}  // namespace engine
