// Gathers the numbers that a function such as SUM pools from its arguments.
#pragma once

#include "callee.hpp"
#include "ranges.hpp"

namespace engine {

class Pools {
  public:
    Pools(Sheets& sheets, Ranges& ranges, Values& values)
        : sheets_(sheets), ranges_(ranges), values_(values) {}

    std::vector<Box> listed;  // for a callee that goes through them

    // Each argument is added up on its own, and then to the rest. Gives 0, UNSURE or STOP.
    FCL_INLINE Box add(const Callee& callee, Box word, Tally& all) {
        if ((word == TRUE_BOX || word == FALSE_BOX) && callee.has(Callee::POOLS_DIRECT_LOGICALS))
            word = values_.number(word);
        if (word < BLANK) {
            if (callee.has(Callee::LISTS_POOL)) listed.push_back(word);
            return all.add(box_number(word)), 0;
        }
        Tally own;
        if (is_range(word)) {
            if (callee.has(Callee::POOLS_ARRAYS_APART) && !ranges_[word].is_reference()) return UNSURE;
            Range range = ranges_[word];
            if (callee.has(Callee::LISTS_POOL) || !are_few_numbers(range, own)) {
                Tally fresh;  // or `own` could not stay in registers
                if (Box outcome = tally(range, callee.flags, fresh)) return outcome;
                own = fresh;
            }
        } else if (is_error(word) && !(callee.flags & (Callee::POOLS_ERRORS | Callee::SKIPS_ERRORS))) {
            own.error = word;
        } else {
            return UNSURE;
        }
        all.partial += own.blocks + own.partial, all.count += own.count;
        if (!all.error) all.error = own.error;
        all.least = std::min(all.least, own.least), all.greatest = std::max(all.greatest, own.greatest);
        if (own.count) all.last = own.last;
        return 0;
    }

  private:
    FCL_INLINE bool are_few_numbers(const Range& range, Tally& own) {
        int64_t cells = size(range.rect);
        const Box* boxes = cells <= 256 ? ranges_.unchecked(range) : nullptr;
        return boxes && own.add_numbers(boxes, boxes + cells) == boxes + cells;
    }

    FCL_APART Box tally(const Range& whole, int flags, Tally& own) {
        constexpr int UNUSUAL =
            Callee::POOLS_LOGICALS | Callee::POOLS_TEXT | Callee::POOLS_ERRORS | Callee::LISTS_POOL;
        Range range = ranges_.used_part(whole);
        Rect rect = range.rect;
        if (is_empty(rect)) return 0;
        bool is_long_line =
            range.is_reference() && width(rect) == 1 && height(whole.rect) > 256 && !(flags & UNUSUAL);
        Line* line = is_long_line ? sheets_.line(range.sheet, rect.left) : nullptr;
        if (line) {
            line->watch(0);
            if (line->tallied_top == rect.top && line->tallied_bottom <= rect.bottom)
                own = line->tally, range.rect.top = line->tallied_bottom;
            // Blanks above the line count only towards the blocks.
            if (range.rect.top < line->top)
                own.cells += line->top - range.rect.top, range.rect.top = line->top;
        }
        int64_t cells = size(range.rect);
        const Box* boxes = !cells                             ? nullptr
                           : line || cells <= ranges_.longest ? ranges_.unchecked(range)
                                                              : nullptr;
        if (cells && !boxes) return UNSURE;
        Tally running = own;
        const Box* end = boxes + cells;
        if (!(flags & Callee::LISTS_POOL)) boxes = running.add_numbers(boxes, end);
        for (; boxes < end; ++boxes, running.next_cell()) {
            Box box = *boxes;
            if (box >= BLANK) {
                if (box >= UNKNOWN)
                    return ranges_.refuse(*std::max_element(boxes, end), range.sheet, range.rect);
                if (box >= ERROR_BOX && !running.error) running.error = box;
                int counted = box == BLANK      ? 0
                              : box < LOGICAL   ? Callee::POOLS_TEXT
                              : box < ERROR_BOX ? Callee::POOLS_LOGICALS
                                                : Callee::POOLS_ERRORS;
                if (!(flags & counted)) continue;
                box = number_box(box == TRUE_BOX);
            }
            running.add(box_number(box));
            if (flags & Callee::LISTS_POOL) listed.push_back(box);
        }
        own = running;
        if (line)
            line->watch(rect.bottom), line->tally = own, line->tallied_top = rect.top,
                                      line->tallied_bottom = rect.bottom;
        if (flags & (Callee::POOLS_ERRORS | Callee::SKIPS_ERRORS)) own.error = 0;
        return 0;
    }

    Sheets& sheets_;
    Ranges& ranges_;
    Values& values_;
};

}  // namespace engine
