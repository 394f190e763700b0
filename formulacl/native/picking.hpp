// The operations of searches.hpp, on live words.
#pragma once

#include <array>

#include "shadows.hpp"

namespace engine {

class Picking : public Shadows {
  public:
    std::vector<Box> comparisons;  // the texts that a criterion can begin with, in the order of `Test`

  protected:
    using Shadows::Shadows;
    static constexpr int64_t MOST_CHOICES = 1 << 12;

    struct Record {
        Range range;
        Value position;
        bool is_row;
    };
    struct Masked {
        Rect shape;
        std::vector<Box> places;
        std::vector<Value> masks;
    };

    static bool are_constant(const std::vector<Box>& words) {
        return std::all_of(words.begin(), words.end(), [](Box word) { return word < UNKNOWN; });
    }

    // One of these words, at a live position from 1. Beyond a `whole` line is #REF!.
    Value one_of(const std::vector<Box>& words, Value position, bool is_whole, Box* kept = nullptr) {
        int kinds = 0;
        for (Box word : words) kinds |= is_live(word) ? r_.kinds(Value(word)) : Recording::kinds_of(word);
        if (!are_constant(words)) return r_.listing(Flat::ITEM, kinds, position, values(words), is_whole);
        int32_t table = r_.tables({words});
        if (kept) *kept = Box(kinds) << 32 | table;
        return r_.add(Flat::TABLE_ITEM, kinds, position, table, is_whole);
    }

    // What has been made of a line of constant cells for this use, or else -1. Many formulas read one table.
    Box& made_of(const Range& line, int use) {
        if (!line.is_reference()) return unkept_ = -1;
        auto [top, left, bottom, right] = line.rect;
        return made_.try_emplace({use, line.sheet, top, left, bottom, right}, -1).first->second;
    }

    Box unless_unanswered(Value found, Value given, Box kind) {
        return r_.box(found) >= UNKNOWN && r_.box(given) < UNKNOWN ? UNSURE : kind + found;
    }

    Box chosen(Box line, Value position) {
        if (!is_range(line)) return UNSURE;
        Range whole = ranges_[line],
              used = size(whole.rect) > MOST_CHOICES ? ranges_.used_part(whole) : whole;
        if (std::min(height(whole.rect), width(whole.rect)) > 1 || size(used.rect) > MOST_ITEMS)
            return UNSURE;
        bool is_whole = same(used.rect, whole.rect);
        Box& made = made_of(used, 0);
        if (made >= 0)
            return unless_unanswered(
                r_.add(Flat::TABLE_ITEM, int(made >> 32), position, int32_t(made), is_whole), position,
                PICKED);
        std::vector<Box> words = items(used);
        if (words.size() > MOST_CHOICES && !are_constant(words)) return UNSURE;
        return unless_unanswered(one_of(words, position, is_whole, remembers_ ? &made : nullptr), position,
                                 PICKED);
    }

    Box crossed(const Range& table, Value row, Value column) {
        if (size(table.rect) > MOST_CHOICES) return UNSURE;
        auto counted = [&](Value position, int count, int first, int step) {
            std::vector<Box> numbers;
            for (int k = 0; k < count; ++k) numbers.push_back(number_box(first + k * step));
            return one_of(numbers, position, true);
        };
        Value start = counted(row, height(table.rect), 0, width(table.rect));
        Value position =
            r_.add(Flat::ADD, Recording::NUMBERS, start, counted(column, width(table.rect), 1, 1));
        Value found = one_of(items(table), position, true);
        return r_.box(found) >= UNKNOWN && std::max(r_.box(row), r_.box(column)) < UNKNOWN ? UNSURE
                                                                                           : PICKED + found;
    }

    Box position_of(Box word) { return pins_all_ ? pinned_count(word, 0x1p-22) : word; }

    Box part(Box from, Box row, Box column) {
        row = position_of(row), column = position_of(column);
        if (std::max({from, row, column}) < LIVE) return searches_.part(from, row, column);
        if (!is_range(from)) return UNSURE;
        if (is_live(row) && is_live(column)) return crossed(ranges_[from], value(row), value(column));
        bool is_row = is_live(row);
        Box other = is_row ? column : row;
        Value position = value(is_row ? row : column);
        if (other == 0 || other == MISSING)
            return records_.push_back({ranges_[from], position, is_row}), RECORD + Box(records_.size() - 1);
        if (other >= BLANK || box_number(other) < 1) return UNSURE;
        return chosen(is_row ? searches_.part(from, 0, other) : searches_.part(from, other, 0), position);
    }

    Box item_at(Box from, Box position) {
        position = position_of(position);
        if (std::max(from, position) < LIVE) return searches_.item(from, position);
        if (!is(RECORD, from)) return is_live(position) ? chosen(from, value(position)) : UNSURE;
        auto [range, place, is_row] = records_[from - RECORD];
        if (is_live(position))
            return is_row ? crossed(range, place, value(position)) : crossed(range, value(position), place);
        if (position >= BLANK || box_number(position) < 1) return UNSURE;
        Box table = ranges_.keep(range);
        return chosen(is_row ? searches_.part(table, 0, position) : searches_.part(table, position, 0),
                      place);
    }

    Box find(Box key, Box in, Box mode, int reading) {
        if (!is_range(in) || mode >= LIVE || (key >= ERROR_BOX && !is_live(key))) return UNSURE;
        if (!varies(in) && !is_live(key)) return searches_.find(key, in, mode, reading);
        if (Box found = find_number(value(key), ranges_[in], mode, reading); found != UNSURE) return found;
        Errand errand;
        errand.callee = Errand::SEARCH;
        Listed listed = listed_for(errand, {key, in, mode, reading});
        Box usual = std::count(listed.usual.begin(), listed.usual.end(), UNKNOWN)
                        ? UNSURE
                        : program_.errands.call(errand, listed.usual.data());
        if (usual >= UNKNOWN) return UNSURE;
        errand.form = {Range::ARRAY, {}, nullptr, 0};
        return run_later(std::move(errand), std::move(listed.values), {usual}, Recording::NUMBERS)[0];
    }

    Box find_number(Value key, const Range& whole, Box mode, int reading) {
        if (mode == MISSING || mode == FALSE_BOX) mode = 0;
        if (mode == TRUE_BOX) mode = number_box(1);
        Range used = ranges_.used_part(whole);
        bool is_nearest = mode && reading == Searches::SIDE;
        if (mode >= BLANK || (is_nearest ? mode != number_box(-1) : mode < 0) ||
            size(used.rect) > MOST_ITEMS || std::min(height(whole.rect), width(whole.rect)) > 1)
            return UNSURE;
        bool bisects = mode && !is_nearest;
        Box& made = made_of(used, 1 + bisects);
        auto looked_up = [&](Box tables) {
            Value found =
                r_.add(mode ? Flat::LOOK_SORTED : Flat::LOOK_EQUAL, Recording::NUMBERS, key, int32_t(tables));
            return unless_unanswered(found, key, LIVE);
        };
        if (made >= 0) return looked_up(made);
        std::vector<Box> line = items(used);
        while (!line.empty() && line.back() == BLANK) line.pop_back();
        if (line.size() < 2) return UNSURE;
        if (!are_constant(line)) {
            if (line.size() > MOST_CHOICES) return UNSURE;
            Flat op = mode ? Flat::FIND_SORTED : Flat::FIND_EQUAL;
            return unless_unanswered(r_.listing(op, Recording::NUMBERS, key, values(line)), key, LIVE);
        }
        std::vector<std::pair<double, size_t>> numbers;
        for (size_t place = 0; place < line.size(); ++place)
            if (line[place] < BLANK) numbers.emplace_back(box_number(line[place]), place + 1);
        if (bisects && !std::is_sorted(numbers.begin(), numbers.end())) return UNSURE;
        std::sort(numbers.begin(), numbers.end());
        std::vector<Box> keys, positions;
        for (auto [number, position] : numbers) {
            bool is_new = keys.empty() || box_number(keys.back()) != number;
            if (is_new) keys.push_back(number_box(number)), positions.emplace_back();
            if (is_new || bisects) positions.back() = number_box(double(position));
        }
        Box tables = r_.tables({keys, positions});
        return looked_up(remembers_ ? made = tables : tables);
    }

    // A criterion such as ">"&A1 is taken apart again, so that its text is never made.
    void note_joining(Box joined, Box left, Box right) {
        size_t test = std::find(comparisons.begin(), comparisons.end(), left) - comparisons.begin();
        if (test < comparisons.size() && is_live(joined) && is_live(right))
            joined_[Value(joined)] = {int(test), Value(right)};
    }

    Box select(Box earlier, Box in, Box written) {
        if (earlier == UNSURE || !is_range(in) || (written >= ERROR_BOX && !is_live(written))) return UNSURE;
        bool is_steady = !varies(in) && !is_live(written);
        Range range = ranges_[in];
        if (is_steady) return steadily(earlier, range, written);
        Masked before = masked(earlier, range), after{before.shape, {}, {}};
        if (height(before.shape) != height(range.rect) || width(before.shape) != width(range.rect))
            return UNSURE;
        auto [test, operand] = criterion(written);
        bool is_cut = earlier == MISSING && int64_t(before.places.size()) < size(range.rect);
        if (test < 0 || (test == UNEQUAL && is_cut)) return UNSURE;
        Value known = 0;
        for (size_t k = 0; k < before.places.size(); ++k) {
            Value mask = r_.both(before.masks[k], meets(at(range, before.places[k]), test, operand, known));
            if (mask) after.places.push_back(before.places[k]), after.masks.push_back(mask);
        }
        if (r_.box(known) >= UNKNOWN) return UNSURE;
        return guard(known), masked_.push_back(std::move(after)), MASKED + Box(masked_.size() - 1);
    }

    Box selected(Box selection, Box from) {
        if (from >= LIVE || (!is(MASKED, selection) && (!is_range(selection) || !is_range(from))))
            return from >= LIVE ? UNSURE : searches_.selected(selection, from);
        Masked own = masked(selection, {});
        if (from == MISSING) {
            Value count = 0;
            for (Value mask : own.masks)
                count = r_.add(Flat::OP_add, Recording::NUMBERS, count, r_.both(mask, r_.number(1)));
            return live(count);
        }
        if (!is_range(from)) return UNSURE;
        Range range = ranges_[from];
        if (height(own.shape) != height(range.rect) || width(own.shape) != width(range.rect)) return UNSURE;
        std::vector<Box> words;
        for (size_t k = 0; k < own.places.size(); ++k)
            words.push_back(
                live(r_.select(own.masks[k], value(at(range, own.places[k])), r_.constant(BLANK))));
        if (wait(); words.empty()) words.push_back(BLANK);
        int count = int(words.size());
        return array(count, 1, std::move(words));
    }

    std::vector<Record> records_;
    std::vector<Masked> masked_;
    std::unordered_map<Value, std::pair<int, Value>> joined_;

  private:
    std::map<std::array<int, 6>, Box> made_;
    Box unkept_ = -1;

    // As `TESTS` in formulacl/runtime/tape/texts.py.
    enum Test { LOOSELY_EQUAL, EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST, OTHER };

    Box at(const Range& range, Box place) { return item(range, int(place >> 32), int32_t(place)); }

    // Of constant cells and a constant criterion. Python knows those that the machine is unsure of.
    Box steadily(Box earlier, const Range& range, Box written) {
        Box found = searches_.select(is(MASKED, earlier) ? MISSING : earlier, ranges_.keep(range), written);
        if (found != UNSURE && !is(MASKED, earlier)) return found;
        if (found == UNSURE && (!range.is_reference() || written >= ERROR_BOX)) return UNSURE;
        Masked own{{0, 0, height(range.rect), width(range.rect)}, {}, {}};
        own.places = found == UNSURE ? guide_.matches(guide_.self, {range.sheet, range.rect}, written)
                                     : masked(found, range).places;
        if (PyErr_Occurred()) throw Raised();
        if (int64_t(own.places.size()) > MOST_ITEMS) return UNSURE;
        own.masks.assign(own.places.size(), r_.always);
        if (earlier != MISSING) {
            Masked before = masked(earlier, range);
            if (!same(before.shape, own.shape)) return UNSURE;
            std::vector<Box> matching = std::exchange(own.places, {});
            own.masks.clear();
            for (size_t k = 0; k < before.places.size(); ++k)
                if (std::binary_search(matching.begin(), matching.end(), before.places[k]))
                    own.places.push_back(before.places[k]), own.masks.push_back(before.masks[k]);
        }
        return masked_.push_back(std::move(own)), MASKED + Box(masked_.size() - 1);
    }

    // Without a selection, it is all the cells of the range that may be filled. Its shape is empty if it is
    // unfit.
    Masked masked(Box selection, const Range& range) {
        if (is(MASKED, selection)) return masked_[selection - MASKED];
        Masked made{};
        if (is_range(selection)) {
            Range own = ranges_[selection];
            made = {own.rect, {own.boxes, own.boxes + own.stride}, {}};
        } else if (Rect used = size(range.rect) > MOST_CHOICES ? ranges_.used_part(range).rect : range.rect;
                   size(used) <= MOST_CHOICES) {
            made.shape = {0, 0, height(range.rect), width(range.rect)};
            each_cell({0, {0, 0, height(used), width(used)}},
                      [&](Cell cell) { made.places.push_back(Box(cell.row) << 32 | cell.column); });
        }
        return made.masks.assign(made.places.size(), r_.always), made;
    }

    // The test, or -1 unless it is against a number; and that number.
    std::pair<int, Value> criterion(Box written) {
        std::pair<int, Value> found{LOOSELY_EQUAL, value(written)};
        if (auto joined = joined_.find(found.second); joined != joined_.end()) found = joined->second;
        if (is_text(written))
            found = {int(evaluator_.values.fact(Fact::TEST, written)),
                     r_.constant(evaluator_.values.fact(Fact::OPERAND, written))};
        if (found.first >= OTHER || r_.box(found.second) >= BLANK) return {-1, 0};
        return guard(r_.unknown_unless(r_.below(found.second, BLANK))), found;
    }

    // A live text could stand for the number, which makes `known` UNKNOWN.
    Value meets(Box word, int test, Value operand, Value& known) {
        constexpr Flat OPERATORS[] = {Flat::EQUAL,   Flat::EQUAL,   Flat::EQUAL,   Flat::LESS,
                                      Flat::AT_MOST, Flat::GREATER, Flat::AT_LEAST};
        Value own = value(
            test == LOOSELY_EQUAL && is_text(word) ? evaluator_.values.fact(Fact::LOOSE_KEY, word) : word);
        if (r_.is_constant(own) && r_.box(own) >= BLANK && r_.box(own) < UNKNOWN)
            return test == UNEQUAL ? r_.always : 0;
        known = r_.provided(own, known);
        if (test == LOOSELY_EQUAL && r_.kinds(own) & Recording::TEXTS)
            known = r_.provided(r_.unknown_unless(r_.raw(Flat::OP_or, r_.below(own, TEXT + 1),
                                                         r_.raw(Flat::OP_not, r_.below(own, LOGICAL)))),
                                known);
        if (r_.kinds(own) & ~Recording::NUMBERS)
            own = r_.select(r_.below(own, BLANK), own, r_.constant(NA_ERROR));
        Value mask = r_.equals(r_.add(OPERATORS[test], Recording::LOGICALS, own, operand), TRUE_BOX);
        return test == UNEQUAL ? r_.raw(Flat::OP_not, mask) : mask;
    }
};

}  // namespace engine
