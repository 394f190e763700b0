// The results of calls on long references, which hold for as long as those cells stay the same.
#pragma once

#include <unordered_set>

#include "ranges.hpp"

namespace engine {

class Repeats {
  public:
    Repeats(Sheets& sheets, Ranges& ranges) : sheets_(sheets), ranges_(ranges) {}

    FCL_INLINE bool is_worth_keeping(const Box* arguments, size_t count) const {
        constexpr int LONG = 256, WIDEST = 64;
        bool is_long = false;
        for (size_t k = 0; k < count; ++k) {
            if (!is_range(arguments[k])) continue;
            const Range& range = ranges_[arguments[k]];
            if (!range.is_reference() || width(range.rect) > WIDEST) return false;
            is_long |= size(range.rect) > LONG;
        }
        return is_long;
    }

    template <class Calculate>
    FCL_APART Box result(int callee, const Box* arguments, size_t count, Calculate calculate) {
        constexpr size_t MOST_ERAS = 1 << 16;
        if (eras_.size() > MOST_ERAS) memo_.clear(), eras_.clear();
        if (const Box* known = find(callee, arguments, count, false)) return *known;
        Box found = calculate();
        if (found < UNKNOWN && !find(callee, arguments, count, true))
            memo_.add(key_.data(), key_.size(), found);
        return found;
    }

  private:
    // A key names the era of each column. Those of a key to be kept are held, so that no other gets its name.
    const Box* find(int callee, const Box* arguments, size_t count, bool is_kept) {
        key_.assign(1, callee);
        for (size_t k = 0; k < count; ++k) {
            ranges_.add_to_key(arguments[k], key_);
            if (!is_range(arguments[k])) continue;
            int sheet = ranges_[arguments[k]].sheet;
            Rect rect = ranges_[arguments[k]].rect;
            for (int column = rect.left; column < rect.right; ++column) {
                Line* line = sheets_.line(sheet, column);
                key_.push_back(line ? Box(uintptr_t(line->watch(is_kept ? rect.bottom : 0).get())) : 0);
                if (line && is_kept) eras_.insert(line->era);
            }
        }
        return memo_.find(key_.data(), key_.size());
    }

    Sheets& sheets_;
    Ranges& ranges_;
    Memo memo_;
    std::unordered_set<Line::Era> eras_;
    std::vector<Box> key_;
};

}  // namespace engine
