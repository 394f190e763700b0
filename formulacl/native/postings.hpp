// The rows at which each key stands in a long column. They are added as far down as searches reach, so
// that a formula may search the part of its own column that is calculated already.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "host.hpp"

namespace engine {

class Postings {
  public:
    struct Rows {
        const int32_t *first, *last;
    };

    explicit Postings(Sheets& sheets) : sheets_(sheets) {}

    // In order. `key_of` must be the same for each `kind`. None if Python had better be asked.
    template <class KeyOf>
    std::optional<Rows> find(int sheet, const Rect& cells, int kind, Box key, KeyOf key_of) {
        Line* line = width(cells) == 1 ? sheets_.line(sheet, cells.left) : nullptr;
        if (!line) return {};
        Column& column = columns_[{sheet, cells.left, kind}];
        int bottom = std::min(cells.bottom, line->bottom());
        if (column.era && column.era != line->watch(0)) column = {};
        if (!column.era) {
            // Python makes an index more quickly, but must do so again whenever the column has changed.
            column.credit += column.version == line->version ? ROWS_PER_CALL : bottom / 4;
            column.version = line->version;
            if (column.credit < bottom - line->top) return {};
            column.bottom = line->top;
        }
        column.era = line->watch(column.bottom);
        for (; column.bottom < bottom; line->watch(++column.bottom)) {
            Box box = line->at(column.bottom);
            if (box >= UNKNOWN) return {};
            if (box != BLANK) column.rows[key_of(box)].push_back(column.bottom);
        }
        auto found = column.rows.find(key);
        if (found == column.rows.end()) return Rows{};
        const int32_t *first = found->second.data(), *last = first + found->second.size();
        return Rows{std::lower_bound(first, last, cells.top), std::lower_bound(first, last, bottom)};
    }

  private:
    static constexpr int ROWS_PER_CALL = 8;  // that are added in the time of one search in Python

    struct Column {
        Line::Era era;
        int64_t version = -1, credit = 0;
        int32_t bottom = 0;
        std::unordered_map<Box, std::vector<int32_t>> rows;
    };

    Sheets& sheets_;
    std::map<std::tuple<int, int, int>, Column> columns_;
};

}  // namespace engine
