// Picks the groups that are worth planning as kernels. formulacl/runtime/costs.py has the figures.
#pragma once

#include "formulas.hpp"

namespace engine {

// In units of reading one cell of a range.
struct Costs {
    double cell = 0, python_cell = 0;  // calculating a cell on the tape, and in Python
    double set_up = 0;                 // of a strip as a kernel
    double long_read = 0;              // a cell that reads this much gains from being planned, if few do
    // Groups that are picked although they do not repay `set_up`. A small workbook may have more.
    int64_t most_lesser = 0, small_cells = 0, most_lesser_if_small = 0;
    int64_t sampled_groups = 0, sampled_strips = 0;  // that are picked where there are too many
    int fewest_lines = 0, longest_hole = 0, rows_per_hole = 1;
};

// What it takes the tape to calculate one line of a group's cells, along its longer side.
class Weights {
  public:
    Weights(Formulas& formulas, Sheets& sheets, const Costs& costs)
        : formulas_(formulas), sheets_(sheets), costs_(costs) {}

    void pick_wide_groups() {
        std::vector<int32_t> lines = joined_lengths();
        std::vector<int32_t> lesser;
        for (size_t id = 0; id < lines.size(); ++id) {
            Group& group = formulas_.groups[id];
            if (!group.is_alive) continue;
            auto [scanned, read] = reads(group);
            double work = lines[id] * (scanned + (formulas_.shape(group).code.empty() ? costs_.python_cell
                                                                                      : costs_.cell));
            bool is_divisible = group.kind != Kind::DATA_TABLE && lines[id] >= costs_.fewest_lines;
            group.is_wide = is_divisible && work >= costs_.set_up;
            if (!group.is_wide && read >= costs_.long_read) lesser.push_back(int32_t(id));
        }
        bool is_small = formulas_.cells <= costs_.small_cells;
        if (int64_t(lesser.size()) > (is_small ? costs_.most_lesser_if_small : costs_.most_lesser))
            lesser = sampled(lesser, lines);
        for (int32_t id : lesser) formulas_.groups[id].is_wide = true;
    }

  private:
    // The longest that are likely to compile. Each strip of a group is a launch.
    std::vector<int32_t> sampled(const std::vector<int32_t>& groups, const std::vector<int32_t>& lines) {
        std::vector<int32_t> found;
        for (int64_t strips = costs_.sampled_strips; int64_t(found.size()) < costs_.sampled_groups;) {
            int32_t best = -1;
            for (int32_t id : groups) {
                const Group& group = formulas_.groups[id];
                const Shape& shape = formulas_.shape(group);
                if ((best < 0 || lines[id] > lines[best]) && group.is_filled() && !shape.code.empty() &&
                    !shape.has(Shape::DYNAMIC) && strips_of(group) <= strips &&
                    !std::count(found.begin(), found.end(), id))
                    best = id;
            }
            if (best < 0) break;
            found.push_back(best), strips -= strips_of(formulas_.groups[best]);
        }
        return found;
    }

    static int strips_of(const Group& group) { return std::min(height(group.rect), width(group.rect)); }

    // The pieces of a column between cells that were typed over count as one, as in formulacl/plan/units.py.
    std::vector<int32_t> joined_lengths() {
        std::vector<int32_t> lengths;
        for (const Group& group : formulas_.groups)
            lengths.push_back(std::max(height(group.rect), width(group.rect)));
        for (int sheet = 0; sheet < sheets_.count(); ++sheet)
            for (const auto& column : formulas_.columns(sheet))
                for (size_t first = 0, stop; first < column.size(); first = stop) {
                    for (stop = first + 1; stop < column.size() && continues(column[stop - 1], column[stop]);)
                        ++stop;
                    int32_t rows = column[stop - 1].bottom - column[first].top;
                    for (size_t k = first;
                         k < stop && stop - first <= size_t(rows / costs_.rows_per_hole + 1); ++k)
                        lengths[column[k].item] = std::max(lengths[column[k].item], rows);
                }
        return lengths;
    }

    bool continues(const Stretch& upper, const Stretch& lower) const {
        const Group &above = formulas_.groups[upper.item], &below = formulas_.groups[lower.item];
        return lower.top - upper.bottom <= costs_.longest_hole && above.is_filled() &&
               formulas_.are_alike(above, below);
    }

    // For one cell: how many cells the tape goes through, and how many the formula names.
    std::pair<double, double> reads(const Group& group) {
        double scanned = 0, read = 0;
        Rect origin = group.is_filled() ? group.rect : cell_rect(group.rect.top, group.rect.left);
        formulas_.each_read(group, [&](const Operand& operand) {
            if (operand.has(Operand::CELL) || operand.has(Operand::INTERSECTED)) return;
            double cells = (used(operand, origin.top, origin.left) +
                            used(operand, origin.bottom - 1, origin.right - 1)) /
                           2;
            read += cells;
            bool is_remembered =
                operand.has(Operand::TALLIED) && operand.has(Operand::TOP_FIXED) && operand.is_one_column();
            if (!is_remembered) scanned += cells;
        });
        return {group.is_filled() ? scanned : scanned / double(size(group.rect)), read};
    }

    double used(const Operand& operand, int row, int column) {
        Rect rect = operand.at(row, column);
        return double(size(size(rect) > 1024 ? sheets_.used_part(operand.sheet, rect) : rect));
    }

    Formulas& formulas_;
    Sheets& sheets_;
    const Costs& costs_;
};

}  // namespace engine
