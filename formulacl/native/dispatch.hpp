// A switch that compares and branches, where a compiler would jump through a table.
//
// An interpreter of one lane does little but dispatch. Processors foresee such branches far better than such
// jumps, which took three times as long on a Zen 3.
#pragma once

#include "numbers.hpp"

namespace engine {

// The case that divides the weight of those from `low` up to `high` most evenly.
template <class Cases>
constexpr int middle(int low, int high) {
    int total = 0, split = low + 1, below = Cases::weight(low);
    for (int each = low; each < high; ++each) total += Cases::weight(each);
    while (split + 1 < high && 2 * below + Cases::weight(split) < total) below += Cases::weight(split++);
    return split;
}

// Calls `Cases::perform<CASE>`, after fewer comparisons the more the case weighs.
template <class Cases, int LOW = 0, int HIGH = Cases::COUNT, class... Arguments>
FCL_INLINE auto branch(int chosen, Arguments&... arguments) {
    if constexpr (HIGH - LOW == 1) {
        return Cases::template perform<LOW>(arguments...);
    } else {
        constexpr int MIDDLE = middle<Cases>(LOW, HIGH);
        if (chosen < MIDDLE) return branch<Cases, LOW, MIDDLE>(chosen, arguments...);
        return branch<Cases, MIDDLE, HIGH>(chosen, arguments...);
    }
}

}  // namespace engine
