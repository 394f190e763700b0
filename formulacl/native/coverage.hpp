// Follows rectangles that do not overlap, down the rows and along each row.
#pragma once

#include <vector>

#include "cells.hpp"

namespace xlsx {

class Coverage {
  public:
    struct Item {
        Rect rect;
        size_t number;  // in the order given
    };

    void start(const std::vector<Rect>& rects) {
        for (const Rect& rect : rects) waiting_.push_back({rect, waiting_.size()});
        std::sort(waiting_.begin(), waiting_.end(), [](const Item& a, const Item& b) {
            return a.rect.top != b.rect.top ? a.rect.top > b.rect.top : a.rect.left > b.rect.left;
        });
    }

    // Every row that has a rectangle must be entered, in ascending order.
    void enter(int row) {
        place_ = 0;
        if (row >= first_bottom_ || next_top() <= row) update(row);
    }

    bool in_row() const { return !active_.empty(); }

    // The first row from this one on that has a rectangle, or ROWS. It lies past the row entered last.
    int next_row(int row) const { return row < last_bottom_ ? row : std::max(row, next_top()); }

    // The same along the row. Columns, here and in `at`, must not go back.
    int next_column(int column) {
        while (place_ < active_.size() && active_[place_].rect.right <= column) ++place_;
        return place_ < active_.size() ? std::max(column, active_[place_].rect.left) : COLUMNS;
    }

    const Item* at(int column) { return next_column(column) == column ? &active_[place_] : nullptr; }

  private:
    int next_top() const { return waiting_.empty() ? ROWS : waiting_.back().rect.top; }

    void update(int row) {
        auto ended = [row](const Item& item) { return item.rect.bottom <= row; };
        active_.erase(std::remove_if(active_.begin(), active_.end(), ended), active_.end());
        size_t kept = active_.size();
        for (; next_top() <= row; waiting_.pop_back()) active_.push_back(waiting_.back());
        std::inplace_merge(active_.begin(), active_.begin() + kept, active_.end(),
                           [](const Item& a, const Item& b) { return a.rect.left < b.rect.left; });
        first_bottom_ = ROWS, last_bottom_ = 0;
        for (const Item& item : active_) {
            first_bottom_ = std::min(first_bottom_, item.rect.bottom);
            last_bottom_ = std::max(last_bottom_, item.rect.bottom);
        }
    }

    std::vector<Item> waiting_, active_;  // the next to start is the last; from the left
    size_t place_ = 0;
    int32_t first_bottom_ = ROWS, last_bottom_ = 0;
};

}  // namespace xlsx
