// Copies a worksheet part, with new values for its formulas and new content for its edited cells.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "coverage.hpp"
#include "digits.hpp"
#include "lines.hpp"
#include "output.hpp"
#include "relative.hpp"
#include "walker.hpp"

namespace xlsx {

// The arrays belong to the caller.
struct ColumnView {
    int32_t top = 0;
    const Box* boxes = nullptr;
    size_t length = 0;
    const int32_t *style_starts = nullptr, *styles = nullptr;
    size_t runs = 0;
};

enum GroupKind { FILLED = 1, ARRAY, SPILL, DATA_TABLE, EACH_ARRAY };  // as sheet/groups.py numbers them

struct GroupFormula {
    GroupKind kind;
    int32_t row, column;  // for which the text was written
    bool dynamic;         // of EACH_ARRAY
};

// What all the sheets of a workbook have in common.
struct Vocabulary {
    TextList texts;                            // the string pool
    std::vector<Box> shared;                   // the box of each shared string of the source
    std::unordered_map<Box, string> errors;    // those that <v> can name
    std::unordered_map<int64_t, Box> rich;     // the error that each `vm` stands for
    std::unordered_map<Box, int64_t> records;  // a `vm` for each error that <v> cannot name
    int64_t spill_metadata = 0;                // the `cm` of a dynamic array
    Box value_error = 0;
};

class SheetSplicer : public SheetWalker<SheetSplicer> {
  public:
    explicit SheetSplicer(const Vocabulary* vocabulary) : vocabulary_(*vocabulary) {}

    // Neither kind of rectangle overlaps its own kind. With edits or a shift, every group has a formula.
    void start(const std::vector<Rect>& groups, const std::vector<Rect>& edits, const Rect& used) {
        groups_.start(groups), edits_.start(edits);
        shifted_ = row_map.is_set || column_map.is_set;
        has_edits_ = shifted_ || !edits.empty();
        used_ = used;
        forms_.resize(formulas.size());
    }

    void splice(string_view chunk, Output& result) {
        out_.room(chunk.size() * 3);
        feed(chunk);
        out_.swap(result);
    }

    string finish() {
        check_ended();
        if (next_row(next_row_) < ROWS) throw Malformed("the sheet has no <sheetData> to hold its cells");
        return string(xml_.unread());
    }

    std::vector<ColumnView> columns;
    std::vector<GroupFormula> formulas;
    TextList formula_texts;
    LineMap row_map, column_map;
    bool changed_formulas = false;

  private:
    friend SheetWalker;
    using Group = Coverage::Item;

    // Source bytes are copied in long runs: up to a place only when something is to be put there.
    FCL_INLINE void copy_to(const char* end) {
        if (!in_deleted_row_) out_ += between(copied_ ? copied_ : xml_.start(), end);
        copied_ = end;
    }

    void flush(const char* end) {
        copy_to(end);
        copied_ = nullptr;
    }

    FCL_INLINE void drop(string_view bytes) {
        if (bytes.empty()) return;
        copy_to(bytes.data());
        copied_ = bytes.data() + bytes.size();
    }

    // Streaming readers trust <dimension>, so it grows with the sheet.
    void outside(const Tag& tag) {
        if (tag.closing || tag.local != "dimension" || !has_edits_) return;
        each_attribute(tag, [&](const Attribute& attribute) {
            Rect old;
            if (attribute.name != "ref" || !parse_rect(attribute.value, old)) return;
            drop(attribute.value);
            out_ += rect_name({std::min(old.top, used_.top), std::min(old.left, used_.left),
                               std::max(old.bottom, used_.bottom), std::max(old.right, used_.right)});
        });
    }

    void open_data(const Tag& tag) { prefix_ = tag.prefix(); }

    void close_data(const Tag& tag) {
        if (next_row(next_row_) < ROWS) append_to(tag, [&] { add_rows(ROWS); });
    }

    void open_row(const Row& row) {
        if (shifted_) return open_shifted_row(row);
        if (next_row(next_row_) < row.number) copy_to(row.tag.begin), add_rows(row.number);
        enter(row.number, row.style);
        if (edits_.in_row()) drop(row.spans);  // a hint, which new cells would make false
    }

    void open_shifted_row(const Row& row) {
        int number = row_map.place(row.number);
        copy_to(row.tag.begin);
        if ((in_deleted_row_ = number < 0)) return;
        add_rows(number);
        enter(number, row.style);
        int inserted = row_map.inserted_after(row.number);
        if (inserted) model_ = {number + 1, number + 1 + inserted, row.style, {}};
        out_.add("<", row.tag.name, " r=\"", std::to_string(number + 1), "\"");
        each_attribute(row.tag, [&](const Attribute& attribute) {
            if (attribute.name == "r" || attribute.name == "spans") return;
            out_ += attribute.whole;
            if (inserted && attribute.name != "hidden" && attribute.name != "collapsed")
                model_.attributes += attribute.whole;
        });
        copied_ = row.tag.attributes_end;
    }

    // Reads the attributes of a tag again.
    template <class Take>
    void each_attribute(Tag tag, Take take) {
        const char* position = xml_.position();
        xml_.rewind(tag.name.data() + tag.name.size());
        xml_.attributes(tag, take);
        xml_.rewind(position);
    }

    void close_row(const Tag& tag) {
        if (in_deleted_row_) return copy_to(xml_.position()), void(in_deleted_row_ = false);
        if (next_column() < COLUMNS) append_to(tag, [&] { add_cells(COLUMNS); });
    }

    // Adds content at the end of an element, given its closing tag or its empty tag.
    template <class Add>
    void append_to(const Tag& tag, Add add) {
        if (tag.closing) return copy_to(tag.begin), add();
        drop(between(tag.attributes_end, xml_.position()));
        out_ += ">";
        add();
        out_.add("</", tag.name, ">");
    }

    int next_row(int row) const {
        int modelled = row < model_.bottom && !model_.attributes.empty() ? std::max(row, model_.top) : ROWS;
        return std::min({groups_.next_row(row), edits_.next_row(row), modelled});
    }
    int next_column() {
        return std::min(groups_.next_column(next_column_), edits_.next_column(next_column_));
    }

    void enter(int row, int style) {
        groups_.enter(row), edits_.enter(row);
        row_ = row, row_style_ = style, next_row_ = row + 1, next_column_ = 0;
    }

    void add_rows(int end) {
        for (int row; (row = next_row(next_row_)) < end;) {
            bool modelled = row >= model_.top && row < model_.bottom && !model_.attributes.empty();
            enter(row, modelled ? model_.style : -1);
            size_t before = out_.size();
            out_.add("<", prefix_, "row r=\"", std::to_string(row + 1), "\"");
            out_.add(modelled ? string_view(model_.attributes) : "", ">");
            size_t empty = out_.size();
            add_cells(COLUMNS);
            out_.size() == empty && !modelled ? out_.truncate(before) : out_.add("</", prefix_, "row>");
        }
    }

    void add_cells(int end) {
        for (int column; (column = next_column()) < end; next_column_ = column + 1) {
            int inherited = row_style_ >= 0 ? row_style_ : column_style(column), style = style_at(column);
            if (style == column_style(column)) style = inherited;
            const Group* group = groups_.at(column);
            if (box_at(column) != BLANK || style != inherited || holds_formula(group, column))
                write_cell(column, style, group, {});
        }
    }

    // Every formula is written anew. Any other cell that was not edited only gets its new address.
    void visit_shifted(const Cell& cell) {
        int column = in_deleted_row_ ? -1 : column_map.place(cell.column);
        drop(between(cell.tag.begin, xml_.position()));
        if (column < 0) return;
        add_cells(column);
        next_column_ = column + 1;
        const Group* group = groups_.at(column);
        if (group || (edits_.at(column) && !is_unchanged_constant(cell, column))) {
            bool is_rich = keeps_rich_value(cell, box_at(column));
            return write_cell(column, style_at(column), group, cell.extension,
                              is_rich ? cell.value_metadata_attribute : "");
        }
        out_.add("<", cell.tag.name, " r=\"", cell_name(row_, column), "\"");
        each_attribute(cell.tag, [&](const Attribute& attribute) {
            if (attribute.name != "r") out_ += attribute.whole;
        });
        out_ += between(cell.tag.attributes_end, xml_.position());
    }

    FCL_INLINE void visit(const Cell& cell) {
        if (shifted_) return visit_shifted(cell);
        if (next_column() < cell.column) copy_to(cell.tag.begin), add_cells(cell.column);
        next_column_ = cell.column + 1;
        const Group* group = groups_.at(cell.column);
        if (has_edits_ && must_rewrite(cell, group)) {
            changed_formulas |= cell.formula_type != FormulaType::NONE;
            drop(between(cell.tag.begin, xml_.position()));
            write_cell(cell.column, style_at(cell.column), group, cell.extension);
        } else if (group) {
            replace_value(cell);
        }
    }

    bool must_rewrite(const Cell& cell, const Group* group) {
        bool edited = edits_.at(cell.column) != nullptr;
        if (!group) return edited && !is_unchanged_constant(cell, cell.column);
        // Neither a data table nor a shared formula whose text was lost can be spelled out.
        if (formulas.at(group->number).kind == DATA_TABLE || formula_texts.at(group->number).empty())
            return false;
        if (cell.formula_type != FormulaType::SHARED || cell.shared_index < 0) return edited;
        // A cell cannot go on sharing the text of one that is rewritten.
        if (trimmed(cell.formula.bytes).empty()) return edited || !kept_masters_.count(cell.shared_index);
        edited ? void(kept_masters_.erase(cell.shared_index)) : void(kept_masters_.insert(cell.shared_index));
        return edited;
    }

    // Such a cell may hold more than its value: formatted runs, or a picture.
    bool is_unchanged_constant(const Cell& cell, int column) const {
        if (cell.formula_type != FormulaType::NONE || cell.style != style_at(column)) return false;
        Box box = box_at(column);
        if (cell.type == CellType::INLINE && cell.has_inline_text)
            return is_text(box) && vocabulary_.texts.at(box - TEXT) == inline_text_;
        if (cell.type != CellType::SHARED) return keeps_rich_value(cell, box);
        uint64_t index = parse_count(cell.value.bytes);
        return index < vocabulary_.shared.size() && vocabulary_.shared[index] == box;
    }

    FCL_INLINE bool keeps_rich_value(const Cell& cell, Box box) const {
        if (!cell.value_metadata || cell.type != CellType::ERROR_TEXT || cell.value.bytes != "#VALUE!")
            return false;
        auto found = vocabulary_.rich.find(cell.value_metadata);
        return box == (found == vocabulary_.rich.end() ? vocabulary_.value_error : found->second);
    }

    FCL_INLINE void replace_value(const Cell& cell) {
        Box box = box_at(cell.column);
        if (keeps_rich_value(cell, box)) return;
        string_view first = cell.type_attribute, second = cell.value_metadata_attribute;
        if (!first.empty() && !second.empty() && second.data() < first.data()) std::swap(first, second);
        drop(first), drop(second);
        const char* formula = cell.formula_element.data();
        if (box < BLANK && formula == cell.tag.attributes_end + 1) {
            copy_to(formula + cell.formula_element.size());
        } else {
            copy_to(cell.tag.attributes_end);
            write_type(box);
            out_.add(">", cell.formula_element);
        }
        copied_ = xml_.position();
        write_value(box, cell.tag.prefix());
        cell.tag.name.size() == 1 ? out_.add(cell.extension, "</c>")
                                  : out_.add(cell.extension, "</", cell.tag.name, ">");
    }

    bool holds_formula(const Group* group, int column) const {
        if (!group || !has_edits_) return false;
        GroupKind kind = formulas.at(group->number).kind;
        return kind == FILLED || kind == EACH_ARRAY ||
               ((kind != DATA_TABLE || shifted_) && group->rect.top == row_ && group->rect.left == column);
    }

    void write_cell(int column, int style, const Group* group, string_view extension,
                    string_view value_metadata = {}) {
        Box box = box_at(column);
        bool has_formula = holds_formula(group, column), is_inline = !group && is_text(box);
        out_.add("<", prefix_, "c r=\"", cell_name(row_, column), "\"");
        if (style) out_.add(" s=\"", std::to_string(style), "\"");
        if (!value_metadata.empty())
            out_.add(" t=\"e\"", value_metadata);
        else
            is_inline ? out_.add(" t=\"inlineStr\"") : write_type(box);
        if (has_formula && (formulas[group->number].kind == SPILL || formulas[group->number].dynamic))
            out_.add(" cm=\"", std::to_string(vocabulary_.spill_metadata), "\"");
        if (box == BLANK && !has_formula && extension.empty()) return out_.add("/>");
        out_ += ">";
        if (has_formula) write_formula(*group, column);
        if (is_inline) {
            out_.add("<", prefix_, "is>");
            write_text(vocabulary_.texts.at(box - TEXT), prefix_, "t");
            out_.add("</", prefix_, "is>");
        } else {
            write_value(box, prefix_);
        }
        out_.add(extension, "</", prefix_, "c>");
    }

    void write_formula(const Group& group, int column) {
        const GroupFormula& formula = formulas[group.number];
        string_view text = formula_texts.at(group.number);
        if (formula.kind == DATA_TABLE)  // its text is its attributes
            return out_.add("<", prefix_, "f t=\"dataTable\" ref=\"", rect_name(group.rect), "\"", text,
                            "/>");
        if (formula.row != row_ || formula.column != column) {
            string& form = forms_[group.number];
            if (form.empty()) form = reducer_.reduce(text, formula.row, formula.column);
            RelativeForm::spell(form, row_, column, spelled_);
            text = spelled_;
        }
        out_.add("<", prefix_, "f");
        if (formula.kind == EACH_ARRAY)
            out_.add(" t=\"array\" ref=\"", cell_name(row_, column), "\"");
        else if (formula.kind != FILLED)
            out_.add(" t=\"array\" ref=\"", rect_name(group.rect), "\"");
        out_ += ">";
        append_escaped(out_, text);
        out_.add("</", prefix_, "f>");
        changed_formulas = true;
    }

    static bool is_text(Box box) { return box >= TEXT && box < LOGICAL; }

    void write_type(Box box) {
        if (box < TEXT) return;
        out_ += box < LOGICAL ? " t=\"str\"" : box < ERROR_BOX ? " t=\"b\"" : string_view(" t=\"e\"");
        if (box < ERROR_BOX) return;
        if (auto found = vocabulary_.records.find(box); found != vocabulary_.records.end())
            out_.add(" vm=\"", std::to_string(found->second), "\"");
    }

    FCL_INLINE void write_value(Box box, string_view prefix) {
        if (box == BLANK) return;
        if (is_text(box)) return write_text(vocabulary_.texts.at(box - TEXT), prefix, "v");
        prefix.empty() ? out_.add("<v>") : out_.add("<", prefix, "v>");
        if (box < BLANK) {
            out_.advance(format_number(out_.room(LONGEST_NUMBER), box_number(box)));
        } else if (box < ERROR_BOX) {
            out_ += box > LOGICAL ? "1" : "0";
        } else {
            auto found = vocabulary_.errors.find(box);
            out_ += found == vocabulary_.errors.end() ? string_view("#VALUE!") : found->second;
        }
        prefix.empty() ? out_.add("</v>") : out_.add("</", prefix, "v>");
    }

    void write_text(string_view text, string_view prefix, string_view element) {
        out_.add("<", prefix, element);
        if (trimmed(text).size() != text.size()) out_ += " xml:space=\"preserve\"";
        out_ += ">";
        append_escaped(out_, text);
        out_.add("</", prefix, element, ">");
    }

    FCL_INLINE Box box_at(int column) const {
        if (size_t(column) >= columns.size()) return BLANK;
        const ColumnView& view = columns[column];
        size_t index = size_t(row_) - view.top;
        if (index >= view.length) return BLANK;
#ifdef __GNUC__
        __builtin_prefetch(view.boxes + std::min(index + 8, view.length));  // too many columns to be foreseen
#endif
        Box box = view.boxes[index];
        if (box < BLANK) return std::isfinite(box_number(box)) ? box : NUM_ERROR;
        return box < UNKNOWN ? box : BLANK;
    }

    int style_at(int column) const {
        if (size_t(column) >= columns.size() || !columns[column].runs) return column_style(column);
        const ColumnView& view = columns[column];
        size_t run =
            std::upper_bound(view.style_starts, view.style_starts + view.runs, row_) - view.style_starts;
        return run ? view.styles[run - 1] : 0;
    }

    static constexpr Box NUM_ERROR = ERROR_BOX + 6;

    const Vocabulary& vocabulary_;
    Coverage groups_, edits_;
    bool has_edits_ = false, shifted_ = false, in_deleted_row_ = false;
    struct {
        int top = 0, bottom = 0, style = -1;
        string attributes;
    } model_;  // inserted rows, and what they take from the row above them
    Rect used_{};
    Output out_;
    const char* copied_ = nullptr;  // null at the start of the tokenizer's buffer
    int row_ = 0, row_style_ = -1, next_row_ = 0, next_column_ = 0;
    std::unordered_set<int64_t> kept_masters_;
    std::vector<string> forms_;  // of the groups, made when first needed
    RelativeForm reducer_;
    string prefix_, spelled_;
};

}  // namespace xlsx
