// Reads the cells of a part into columns of boxes and groups of formulas.
#pragma once

#include <unordered_map>

#include "numbers.hpp"
#include "relative.hpp"
#include "walker.hpp"

namespace xlsx {

struct Run {
    int32_t top, bottom;
    int64_t form;  // or, until the end, -1 - si of a shared formula whose text has not been seen
    int64_t metadata = 0;  // the `cm` of array formulas
};

// Gaps take no room here, so that a sheet past the limit is refused before its columns are made.
struct ScannedColumn {
    int32_t number = 0, top = 0, bottom = 0;  // the rows that values and formulas span
    std::vector<Box> boxes;
    std::vector<Run> filled;  // the rows of the boxes
    std::vector<Run> formulas, cell_arrays, uncalculated, zeros;
    FilledText expected, expected_array;
    std::vector<int32_t> style_starts, styles;
    int32_t styled_until = 0, array_until = 0;
    int64_t shared_index = -1, shared_form = 0, masters_seen = 0;  // its latest look-up of a shared formula
};

struct FilledGroup {
    Rect rect;
    int64_t form, metadata;
};

// An array formula of several cells, or a data table.
struct Block {
    Rect rect;
    string text;  // for a data table, the attributes of <f>
    bool is_data_table;
    int64_t cell_metadata;
};

// What one <sheetData> holds.
struct Grid {
    std::vector<ScannedColumn> columns;  // those that have cells, in order once the grid is closed
    std::vector<FilledGroup> groups, cell_arrays;  // of plain formulas, and of one-cell array formulas
    std::vector<FilledGroup> uncalculated;         // the plain formulas that have no value
    std::vector<Block> blocks;
    std::vector<int32_t> zeros;  // the column, top and bottom of each run of plain formulas that hold 0
    std::vector<int32_t> hidden_rows;
};

class SheetScanner : public SheetWalker<SheetScanner> {
  public:
    SheetScanner(size_t shared_strings, int64_t cell_limit, size_t frame_limit, int data_depth)
        : shared_strings_(shared_strings), cell_limit_(cell_limit), frame_limit_(frame_limit) {
        data_depth_ = data_depth;
    }

    void finish() {
        check_ended();
        frame += xml_.unread();
    }

    // Fills the rows that the column spans, given the boxes of the shared strings and of the literals.
    void copy_column(ScannedColumn& column, const Box* shared, const Box* literals, Box* out) const {
        const Box* next = column.boxes.data();
        int row = column.top;
        for (const Run& run : column.filled) {
            for (; row < run.top; ++row) *out++ = BLANK;
            for (; row < run.bottom; ++row) {
                Box box = *next++;
                if (box >= TEXT && box < LOGICAL) {
                    size_t index = box - TEXT;
                    box = index < shared_strings_ ? shared[index] : literals[index - shared_strings_];
                } else if (box >= ERROR_BOX) {
                    box = literals[texts.texts.size() + (box - ERROR_BOX)];
                }
                *out++ = box;
            }
        }
        std::fill_n(out, column.bottom - row, BLANK);
        column.boxes = std::vector<Box>();
    }

    const std::vector<int32_t>& column_styles() const { return column_styles_; }

    std::vector<Grid> grids;
    string frame;  // the part without its rows
    // Literals are the values that Python gives a box: the texts, and after them the specials. A special is
    // `d` and an ISO date, `e` and the name of an error, or `m` and the `vm` of a #VALUE!.
    TextSet texts, specials;
    // For each relative form, the first formula that had it, and that formula's cell.
    TextList formula_texts;
    std::vector<int32_t> formula_rows, formula_columns;
    int64_t spanned = 0;
    bool has_results = false;  // whether any formula holds a value other than 0

  private:
    friend SheetWalker;
    // A column costs about as much as this many cells.
    static constexpr int COLUMN_COST = 128;

    void flush(const char*) {}
    void close_row(const Tag&) {}

    void outside(const Tag&) {
        frame += between(xml_.unit(), xml_.position());
        if (frame.size() > frame_limit_)
            throw PastLimit(
                "the XML around the cells is too large (FORMULACL_MAX_PART_BYTES raises the limit)");
    }

    void open_data(const Tag& tag) {
        outside(tag);
        spend(COLUMN_COST);
        grids.emplace_back();
    }

    void close_data(const Tag& tag) {
        if (tag.closing) frame += between(tag.begin, xml_.position());
        auto& columns = grids.back().columns;
        std::sort(columns.begin(), columns.end(), [](auto& a, auto& b) { return a.number < b.number; });
        for (ScannedColumn& column : columns) {
            if (column.styled_until < ROWS)
                set_style(column, column.styled_until, column_style(column.number));
            places_[column.number] = 0;
            resolve_shared_forms(column);
            auto& zeros = grids.back().zeros;
            for (const Run& run : column.zeros) zeros.insert(zeros.end(), {column.number, run.top, run.bottom});
        }
        grids.back().groups = find_groups(columns, &ScannedColumn::formulas);
        grids.back().cell_arrays = find_groups(columns, &ScannedColumn::cell_arrays);
        grids.back().uncalculated = find_groups(columns, &ScannedColumn::uncalculated);
    }

    void open_row(const Row& row) {
        if (row.hidden) grids.back().hidden_rows.push_back(row.number);
    }

    FCL_INLINE void visit(const Cell& cell) {
        if (cell.formula_type >= FormulaType::ARRAY) add_block(cell);
        ScannedColumn& column = column_at(cell.column);
        if (cell.row > column.styled_until) set_style(column, column.styled_until, column_style(cell.column));
        set_style(column, cell.row, cell.style);
        column.styled_until = cell.row + 1;
        Box box = value_of(cell);
        if (box != BLANK) {
            cover(column, cell.row, cell.row + 1);
            extend(column.filled, cell.row, 0);
            column.boxes.push_back(box);
            has_results |= box && (cell.formula_type != FormulaType::NONE || cell.row < column.array_until);
        }
        if ((box == BLANK || !box) && cell.formula_type != FormulaType::NONE &&
            cell.formula_type < FormulaType::ARRAY)
            extend(box ? column.uncalculated : column.zeros, cell.row, 0);
        if (cell.formula_type != FormulaType::NONE && cell.row >= column.array_until)
            add_formula(cell, column);
    }

    FCL_INLINE ScannedColumn& column_at(int number) {
        auto& columns = grids.back().columns;
        if (!places_[number]) {
            spend(COLUMN_COST);
            columns.emplace_back().number = number;
            places_[number] = uint16_t(columns.size());
        }
        return columns[places_[number] - 1];
    }

    void spend(int64_t cells) {
        if ((spanned += cells) > cell_limit_)
            throw PastLimit("the columns span too many cells (FORMULACL_MAX_SPANNED_CELLS raises the limit)");
    }

    void cover(ScannedColumn& column, int top, int bottom) {
        if (!column.bottom) column.top = column.bottom = top;
        if (bottom <= column.bottom) return;
        spend(bottom - column.bottom);
        column.bottom = bottom;
    }

    void set_style(ScannedColumn& column, int row, int style) const {
        // A column without runs has its <col>'s style throughout, so a plain cell in it must start one.
        if (column.styles.empty() ? !style && !column_style(column.number) : style == column.styles.back())
            return;
        column.style_starts.push_back(row);
        column.styles.push_back(style);
    }

    static void extend(std::vector<Run>& runs, int row, int64_t form, int64_t metadata = 0) {
        if (!runs.empty() && runs.back().bottom == row && runs.back().form == form &&
            runs.back().metadata == metadata)
            ++runs.back().bottom;
        else
            runs.push_back({row, row + 1, form, metadata});
    }

    Box literal(string_view text) { return TEXT + Box(shared_strings_ + texts.intern(text)); }

    Box special(char kind, string_view text) {
        return ERROR_BOX + Box(specials.intern(key_.assign(1, kind).append(text)));
    }

    FCL_INLINE Box value_of(const Cell& cell) {
        if (cell.has_inline_text && (cell.type == CellType::INLINE || !cell.has_value))
            return literal(inline_text_);
        if (!cell.has_value) return BLANK;
        string_view text = decode(cell.value, decoded_);
        if (cell.type == CellType::STRING || cell.type == CellType::INLINE) return literal(text);
        if ((text = trimmed(text)).empty()) return BLANK;
        switch (cell.type) {
            case CellType::SHARED:
                if (int64_t index = parse_count(text); uint64_t(index) < shared_strings_) return TEXT + index;
                throw Malformed("there is no shared string " + Tokenizer::shown(text));
            case CellType::LOGICAL:
                return LOGICAL + !(text == "0" || (text[0] | 32) == 'f');
            case CellType::DATE:
                return special('d', text);
            case CellType::ERROR_TEXT:
                if (cell.value_metadata && text == "#VALUE!")
                    return special('m', std::to_string(cell.value_metadata));
                return special('e', text);
            default:
                if (double number; parse_number(text, number))
                    return std::isfinite(number) ? number_box(number) : special('e', "#NUM!");
                // Scripts store placeholders with formulas, and those are calculated anyway.
                if (cell.formula_type != FormulaType::NONE) return BLANK;
                throw Malformed("'" + Tokenizer::shown(text) + "' is stored as a number");
        }
    }

    int64_t form_of(string_view text, int row, int column) {
        size_t form = forms_.intern(reducer_.reduce(text, row, column));
        if (form == formula_texts.size()) {
            formula_texts.add(text);
            formula_rows.push_back(row);
            formula_columns.push_back(column);
        }
        return int64_t(form);
    }

    int64_t next_form(const Cell& cell, string_view text, const std::vector<Run>& runs,
                      FilledText& expected) {
        if (expected.continues(cell.row, text)) return runs.back().form;
        int64_t form = form_of(text, cell.row, cell.column);
        reducer_.expect(text, expected);
        return form;
    }

    FCL_INLINE void add_formula(const Cell& cell, ScannedColumn& column) {
        string_view text = decode(cell.formula, decoded_);
        bool shared = cell.formula_type == FormulaType::SHARED && cell.shared_index >= 0;
        int64_t form;
        if (trimmed(text).empty()) {
            if (!shared) return;
            if (column.shared_index != cell.shared_index || column.masters_seen != masters_seen_) {
                column.shared_index = cell.shared_index, column.masters_seen = masters_seen_;
                column.shared_form = shared_form(cell.shared_index);
            }
            form = column.shared_form;
        } else {
            form = next_form(cell, text, column.formulas, column.expected);
            if (shared) shared_forms_[cell.shared_index] = form, ++masters_seen_;
        }
        cover(column, cell.row, cell.row + 1);
        extend(column.formulas, cell.row, form);
    }

    int64_t shared_form(int64_t index) const {
        auto found = shared_forms_.find(index);
        return found == shared_forms_.end() ? -1 - index : found->second;
    }

    void add_block(const Cell& cell) {
        bool is_data_table = cell.formula_type == FormulaType::DATA_TABLE;
        string text(is_data_table ? cell.formula_tag : decode(cell.formula, decoded_));
        if (cell.row < column_at(cell.column).array_until || trimmed(text).empty()) return;
        Rect rect;
        if (!parse_rect(cell.formula_ref, rect) || rect.top != cell.row || rect.left != cell.column)
            rect = {cell.row, cell.column, cell.row + 1, cell.column + 1};
        for (int number = rect.left; number < rect.right; ++number) {
            ScannedColumn& column = column_at(number);
            if (column.array_until > rect.top) throw Malformed("two array formulas overlap");
            column.array_until = rect.bottom;
            cover(column, rect.top, rect.bottom);
        }
        if (is_data_table || rect.bottom - rect.top > 1 || rect.right - rect.left > 1)
            return grids.back().blocks.push_back({rect, std::move(text), is_data_table, cell.cell_metadata});
        ScannedColumn& column = column_at(cell.column);
        int64_t form = next_form(cell, text, column.cell_arrays, column.expected_array);
        extend(column.cell_arrays, cell.row, form, cell.cell_metadata);
    }

    void resolve_shared_forms(ScannedColumn& column) {
        size_t kept = 0;
        for (Run run : column.formulas) {
            if (run.form < 0) run.form = shared_form(-1 - run.form);
            if (run.form < 0) run.form = form_of("", 0, 0);  // its text is nowhere: it cannot be computed
            Run* last = kept ? &column.formulas[kept - 1] : nullptr;
            if (last && last->bottom == run.top && last->form == run.form)
                last->bottom = run.bottom;
            else
                column.formulas[kept++] = run;
        }
        column.formulas.resize(kept);
    }

    // Runs down the columns come first; neighbours that are alike in every way are then joined.
    static std::vector<FilledGroup> find_groups(const std::vector<ScannedColumn>& columns,
                                                std::vector<Run> ScannedColumn::* runs) {
        std::vector<FilledGroup> groups;
        std::vector<size_t> previous, current;  // the groups that reach a column, from the top
        for (const ScannedColumn& column : columns) {
            auto neighbour = previous.begin();
            for (const Run& run : column.*runs) {
                while (neighbour != previous.end() && groups[*neighbour].rect.top < run.top) ++neighbour;
                FilledGroup* left = neighbour == previous.end() ? nullptr : &groups[*neighbour];
                if (left && left->form == run.form && left->metadata == run.metadata &&
                    left->rect.right == column.number && left->rect.top == run.top &&
                    left->rect.bottom == run.bottom) {
                    ++left->rect.right;
                    current.push_back(*neighbour);
                } else {
                    current.push_back(groups.size());
                    Rect rect{run.top, column.number, run.bottom, column.number + 1};
                    groups.push_back({rect, run.form, run.metadata});
                }
            }
            previous.swap(current);
            current.clear();
        }
        std::stable_sort(groups.begin(), groups.end(),
                         [](auto& a, auto& b) { return a.rect.top < b.rect.top; });
        return groups;
    }

    const size_t shared_strings_;
    const int64_t cell_limit_;
    const size_t frame_limit_;
    std::array<uint16_t, COLUMNS> places_{};  // of each column in the grid, from 1
    TextSet forms_;
    RelativeForm reducer_;
    std::unordered_map<int64_t, int64_t> shared_forms_;
    int64_t masters_seen_ = 0;
    string decoded_, key_;
};

}  // namespace xlsx
