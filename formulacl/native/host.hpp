// What the machine asks of Python. formulacl/engine/schedule.py answers.
#pragma once

#include <initializer_list>

#include "columns.hpp"
#include "signals.hpp"

namespace engine {

// Those up to DEFINE_PATTERN come with a text.
#define FCL_QUESTIONS(X) \
    X(FIND_SHEET)        \
    X(FIND_NAME)         \
    X(BOX_TEXT)          \
    X(DEFINE_PATTERN)    \
    X(DEFINE_GROUP)      \
    X(LOAD_LINES)        \
    X(FETCH)             \
    X(TEXT_FACT) X(ORDER_TEXTS) X(CALL) X(PROMOTE) X(FILL) X(CLOSE_CYCLE) X(UNSETTLED) X(NEXT_EPOCH) X(POLL)
#define FCL_ENUMERATOR(name) name,
#define FCL_SPELLING(name) #name " "
enum class Question { FCL_QUESTIONS(FCL_ENUMERATOR) };
constexpr const char* QUESTION_NAMES = FCL_QUESTIONS(FCL_SPELLING);

class Host {
  public:
    using Answer = Box (*)(void* self, int question, const Box* arguments, size_t count);
    // An answer is one word, or else LISTED and the words in `reply`.
    static constexpr Box LISTED = std::numeric_limits<Box>::max();

    Host(Answer answer, void* self) : answer_(answer), self_(self) {}

    FCL_APART Box ask(Question question, const Box* arguments, size_t count) {
        Box answer = answer_(self_, int(question), arguments, count);
        if (PyErr_Occurred()) throw Raised();
        return answer;
    }

    Box ask(Question question, std::initializer_list<Box> arguments) {
        return ask(question, arguments.begin(), arguments.size());
    }

    Box ask(Question question, string_view about, std::initializer_list<Box> arguments) {
        return text = about, ask(question, arguments);
    }

    string_view text;
    std::vector<Box> reply;

  private:
    Answer answer_;
    void* self_;
};

// Goes through the words of a reply.
class Reply {
  public:
    explicit Reply(Host& host) { words_.swap(host.reply); }
    bool is_over() const { return next_ == words_.size(); }
    Box word() { return words_.at(next_++); }

    int number(int64_t low, int64_t high) {
        Box found = word();
        require(found >= low && found <= high, "a number in a reply is out of range");
        return int(found);
    }

    Rect rect() {
        constexpr int TALLEST = std::numeric_limits<int32_t>::max();
        int top = number(0, TALLEST - 1), left = number(0, COLUMNS - 1), bottom = number(top + 1, TALLEST);
        return {top, left, bottom, number(left + 1, COLUMNS)};
    }

  private:
    std::vector<Box> words_;
    size_t next_ = 0;
};

// Each sheet's lines by column. They are asked for when first needed.
class Sheets {
  public:
    Sheets(Host& host, size_t count) : host_(host), sheets_(count) {}

    int count() const { return int(sheets_.size()); }
    void set_lines(int sheet, std::vector<Line*> lines) { sheets_.at(sheet) = std::move(lines); }

    // Call when a column may have been added, and while no line is in use.
    void forget() {
        for (auto& lines : sheets_) lines.clear();
    }

    // Null for a column without cells.
    FCL_INLINE Line* line(int sheet, int column) {
        auto& lines = loaded(sheet);
        Line* found = size_t(column) < lines.size() ? lines[column] : nullptr;
        if (found && found->at_hand != found->stored) host_.ask(Question::FETCH, {sheet, column});
        return found;
    }

    FCL_INLINE Box get(int sheet, int row, int column) {
        Line* found = at_hand(sheet, row, column);
        return found ? found->at(row) : far_box(sheet, row, column);
    }

    FCL_INLINE void put(int sheet, int row, int column, Box box) {
        Line* changed = at_hand(sheet, row, column);
        if (FCL_RARELY(!changed || !changed->is_writable)) changed = writable_line(sheet, row, column);
        changed->at(row) = box;
        if (changed->watched_version == changed->version && row >= changed->watched_bottom)
            ++changed->watched_version;
        ++changed->version;
    }

    // The line that holds a cell, if nothing has to be loaded or fetched for it.
    FCL_INLINE Line* at_hand(int sheet, int row, int column) {
        auto& lines = sheets_[sheet];
        Line* found = uint32_t(column) < lines.size() ? lines[uint32_t(column)] : nullptr;
        return found && found->has_at_hand(row) ? found : nullptr;
    }

    // The top left part of a rectangle, outside which it is blank.
    Rect used_part(int sheet, const Rect& rect) {
        auto& lines = loaded(sheet);
        Rect used{rect.top, rect.left, rect.top, rect.left};
        for (int column = rect.left; column < std::min<int>(rect.right, int(lines.size())); ++column)
            if (Line* each = lines[column]; each && each->top < rect.bottom && each->bottom() > rect.top)
                used.bottom = std::max(used.bottom, std::min(rect.bottom, each->bottom())),
                used.right = column + 1;
        return used;
    }

    // In row order.
    void copy(int sheet, const Rect& rect, Box* out) {
        size_t step = width(rect);
        if (int top = rect.top, left = rect.left;
            height(rect) == 1 && size_t(rect.right) <= loaded(sheet).size()) {
            Line* const* from = sheets_[sheet].data() + rect.left;
            for (size_t k = 0; k < step; ++k)
                out[k] = FCL_RARELY(!from[k] || !from[k]->has_at_hand(top))
                             ? far_box(sheet, top, left + int(k))
                             : from[k]->at(top);
            return;
        }
        for (int column = rect.left; column < rect.right; ++column) {
            const Line* from = line(sheet, column);
            Box* to = out++;
            for (int row = rect.top; row < rect.bottom; ++row, to += step)
                *to = from && uint32_t(row - from->top) < uint32_t(from->stored)
                          ? from->words[row - from->top]
                          : BLANK;
        }
    }

  private:
    FCL_INLINE std::vector<Line*>& loaded(int sheet) {
        if (sheets_[sheet].empty()) host_.ask(Question::LOAD_LINES, {sheet});
        return sheets_[sheet];
    }

    FCL_APART Box far_box(int sheet, int row, int column) {
        const Line* found = line(sheet, column);
        return found && found->has_at_hand(row) ? found->at(row) : BLANK;
    }

    FCL_APART Line* writable_line(int sheet, int row, int column) {
        Line* found = line(sheet, column);
        require(found && found->has_at_hand(row), "a formula's cell has no room");
        return require(found->is_writable, "a formula's column is read-only"), found;
    }

    Host& host_;
    std::vector<std::vector<Line*>> sheets_;  // empty until loaded, and never afterwards
};

}  // namespace engine
