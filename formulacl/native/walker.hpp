// Walks the rows and cells of a worksheet part, for reading and for writing alike.
#pragma once

#include "text.hpp"

namespace xlsx {

enum class CellType { NUMBER, SHARED, STRING, INLINE, LOGICAL, ERROR_TEXT, DATE };
enum class FormulaType { NONE, NORMAL, SHARED, ARRAY, DATA_TABLE };

struct Row {
    Tag tag;
    int number, style;  // the style of its absent cells, or -1
    bool hidden;
    string_view spans;  // that attribute, whole
};

struct Cell {
    Tag tag;
    int row, column, style = 0;
    CellType type = CellType::NUMBER;
    int64_t cell_metadata = 0, value_metadata = 0;  // `cm` and `vm`
    string_view type_attribute, value_metadata_attribute;
    bool has_value = false, has_inline_text = false;
    RawText value, formula;
    FormulaType formula_type = FormulaType::NONE;
    int64_t shared_index = -1;
    string_view formula_element, formula_tag, formula_ref;
    string_view extension;  // the <extLst> element
};

// `Visitor` derives from this, and has outside(tag), open_data(tag), close_data(tag), open_row(row),
// close_row(tag), visit(cell) and flush(end). An empty element is opened and closed with the same tag.
template <class Visitor>
class SheetWalker {
  public:
    void feed(string_view chunk) {
        try {
            xml_.feed(chunk, [&] { read_unit(); }, [&](const char* end) { visitor().flush(end); });
        } catch (const Malformed& error) {
            if (level_ == OUTSIDE || row_ < 0) throw;
            throw Malformed(string(error.what()) + " (near " + cell_name(row_, std::max(column_, 0)) + ")");
        }
    }

  protected:
    void check_ended() const {
        if (depth_ || !began_) throw Malformed("the XML is cut short");
    }

    int column_style(int column) const {
        return size_t(column) < column_styles_.size() ? column_styles_[column] : 0;
    }

    Tokenizer xml_;
    string inline_text_;  // of the latest cell
    std::vector<int32_t> column_styles_;
    int data_depth_ = 1;  // how many elements enclose <sheetData>

  private:
    enum Level { OUTSIDE, IN_DATA, IN_ROW };

    Visitor& visitor() { return static_cast<Visitor&>(*this); }

    FCL_INLINE void read_unit() {
        if (level_ != IN_ROW || !read_usual_cell()) read_any_unit();
    }

    FCL_APART void read_any_unit() {
        Tag tag = xml_.tag();
        if (level_ == OUTSIDE) return read_outside(tag);
        if (tag.closing) {
            Tokenizer::check_closes(tag, level_ == IN_ROW ? row_name_ : data_name_);
            level_ == IN_ROW ? visitor().close_row(tag) : visitor().close_data(tag);
            level_ = Level(level_ - 1);
        } else if (level_ == IN_DATA && tag.local == "row") {
            read_row(tag);
        } else if (level_ == IN_ROW && is_cell(tag)) {
            read_cell(tag);
        } else if (is_cell(tag) || tag.local == "row") {
            throw Malformed("<" + string(tag.local) + "> is in the wrong place");
        } else {
            xml_.skip(tag);
        }
    }

    // The cache of an external link spells it out.
    static bool is_cell(const Tag& tag) { return tag.local == "c" || tag.local == "cell"; }

    void read_outside(Tag& tag) {
        if (tag.closing) {
            if (--depth_ < 0) throw Malformed("a tag closes that was not opened");
            return visitor().outside(tag);
        }
        tag.local == "col" && depth_ == 2 ? read_column_style(tag) : xml_.attributes(tag);
        began_ = true;
        if (tag.local != "sheetData" || depth_ != data_depth_) {
            depth_ += !tag.empty;
            return visitor().outside(tag);
        }
        if (had_data_ && data_depth_ == 1) throw Malformed("there is a second <sheetData>");
        had_data_ = true;
        data_name_ = tag.name;
        row_ = -1;
        visitor().open_data(tag);
        if (tag.empty) return visitor().close_data(tag);
        level_ = IN_DATA;
    }

    void read_column_style(Tag& tag) {
        int64_t first = 0, last = 0, style = 0;
        xml_.attributes(tag, [&](const Attribute& attribute) {
            if (attribute.name == "min") first = lenient_count(attribute);
            if (attribute.name == "max") last = std::min<int64_t>(lenient_count(attribute), COLUMNS);
            if (attribute.name == "style") style = style_number(attribute);
        });
        // Ranges ascend, so no column is filled twice.
        if (!style || last < first || last <= int64_t(column_styles_.size())) return;
        if (first > int64_t(column_styles_.size())) column_styles_.resize(first - 1);
        column_styles_.resize(last, int32_t(style));
    }

    void read_row(Tag& tag) {
        Row row{tag, -1, 0, false, {}};
        bool styled = false;
        xml_.attributes(row.tag, [&](const Attribute& attribute) {
            if (attribute.name == "r") {
                int64_t number = count(attribute);
                if (number < 1 || number > ROWS) refuse(attribute);
                row.number = int(number - 1);
            } else if (attribute.name == "spans")
                row.spans = attribute.whole;
            else if (attribute.name == "s")
                row.style = style_number(attribute);
            else if (attribute.name == "hidden")
                row.hidden = is_true(attribute);
            else if (attribute.name == "customFormat")
                styled = is_true(attribute);
        });
        if (!styled) row.style = -1;
        if (row.number < 0) row.number = row.tag.empty ? row_ + 1 : row_of_first_cell();
        if (row.number <= row_) throw Malformed("row " + std::to_string(row.number + 1) + " is out of order");
        if (row.number >= ROWS) throw Malformed("there are more rows than a sheet has");
        row_ = row.number, column_ = -1;
        char* digits_end = std::to_chars(row_digits_, row_digits_ + 7, row_ + 1).ptr;
        *digits_end = '"';
        row_digits_length_ = digits_end + 1 - row_digits_;
        visitor().open_row(row);
        if (row.tag.empty) return visitor().close_row(row.tag);
        row_name_ = tag.name;
        level_ = IN_ROW;
    }

    int row_of_first_cell() {
        const char* position = xml_.position();
        int number = row_ + 1;
        if (Tag tag = xml_.tag(); !tag.closing && is_cell(tag))
            xml_.attributes(tag, [&](const Attribute& attribute) {
                if (attribute.name == "r" && address(attribute).is_cell()) number = address(attribute).row;
            });
        xml_.rewind(position);
        return number;
    }

    // Nearly every cell is spelled in one of a few ways. Any other is left to `read_cell`.
    FCL_INLINE bool read_usual_cell() {
        Cursor at{xml_.position()};
        const char* begin = at.p;
        if (!at.accept("<c r=\"")) return false;
        int column = 0;
        for (const char* stop = at.p + 3; at.p < stop && unsigned(*at.p - 'A') < 26; ++at.p)
            column = column * 26 + (*at.p - 'A' + 1);
        if (--column <= column_ || column >= COLUMNS || !is_this_row(at.p)) return false;
        at.p += row_digits_length_;
        Cell cell;
        cell.row = row_, cell.column = column;
        if (*at.p == ' ') {
            cell.style = std::max(0, at.accept_count(" s=\""));
            const char* type = at.p;
            if (at.accept(" t=\"s\""))
                cell.type = CellType::SHARED;
            else if (at.accept(" t=\"str\""))
                cell.type = CellType::STRING;
            else
                at.accept(" t=\"n\"");
            cell.type_attribute = between(type, at.p);
        }
        cell.tag = {begin, at.p, {begin + 1, 1}, {begin + 1, 1}, false, at.accept("/>")};
        if (!cell.tag.empty) {
            if (!at.accept(">")) return false;
            const char* formula = at.p;
            if (at.accept("<f>")) {
                cell.formula_type = FormulaType::NORMAL, cell.formula = xml_.text(at);
                if (!at.accept("</f>")) return false;
            } else if ((cell.shared_index = at.accept_count("<f t=\"shared\" si=\"")) >= 0) {
                cell.formula_type = FormulaType::SHARED;
                if (!at.accept("/>")) return false;
            }
            if (at.p != formula) cell.formula_element = between(formula, at.p);
            if (at.accept("<v>")) {
                cell.has_value = true, cell.value = xml_.text(at);
                if (!at.accept("</v>")) return false;
            } else {
                cell.has_value = at.accept("<v/>") || at.accept("<v />");
            }
            if (!at.accept("</c>")) return false;
        }
        xml_.rewind(at.p);
        column_ = column;
        visitor().visit(cell);
        return true;
    }

    bool is_this_row(const char* digits) const {
        static constexpr int8_t MASKS[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
        uint64_t found, wanted, mask;
        std::memcpy(&found, digits, 8), std::memcpy(&wanted, row_digits_, 8);
        std::memcpy(&mask, MASKS + 8 - row_digits_length_, 8);
        return !((found ^ wanted) & mask);
    }

    void read_cell(const Tag& tag) {
        Cell cell;
        cell.tag = tag, cell.row = row_, cell.column = column_ + 1;
        xml_.attributes(cell.tag, [&](const Attribute& attribute) { read_cell_attribute(cell, attribute); });
        if (!cell.tag.empty) read_cell_content(cell);
        if (cell.column >= COLUMNS) throw Malformed("there are more cells than a row has");
        if (cell.row != row_ || cell.column <= column_)
            throw Malformed("cell " + cell_name(cell.row, cell.column) + " is out of order");
        column_ = cell.column;
        visitor().visit(cell);
    }

    void read_cell_attribute(Cell& cell, const Attribute& attribute) {
        if (attribute.name == "r") {
            if (Address place = address(attribute); place.is_cell())
                cell.row = place.row, cell.column = place.column;
        } else if (attribute.name == "s") {
            cell.style = style_number(attribute);
        } else if (attribute.name == "t") {
            cell.type = cell_type(attribute);
            cell.type_attribute = attribute.whole;
        } else if (attribute.name == "cm") {
            cell.cell_metadata = count(attribute);
        } else if (attribute.name == "vm") {
            cell.value_metadata = count(attribute);
            cell.value_metadata_attribute = attribute.whole;
        }
    }

    void read_cell_content(Cell& cell) {
        for (;;) {
            Tag child = xml_.tag();
            if (child.closing) return Tokenizer::check_closes(child, cell.tag.name);
            if (child.local == "f") {
                read_formula(cell, child);
            } else if (child.local == "v") {
                xml_.attributes(child);
                cell.value = xml_.content(child);
                cell.has_value = true;
            } else if (child.local == "is") {
                read_rich_text(xml_, child, inline_text_);
                cell.has_inline_text = true;
            } else {
                xml_.skip(child);
                if (child.local == "extLst") cell.extension = between(child.begin, xml_.position());
            }
        }
    }

    void read_formula(Cell& cell, Tag& tag) {
        cell.formula_type = FormulaType::NORMAL;
        xml_.attributes(tag, [&](const Attribute& attribute) {
            if (attribute.name == "si") {
                cell.shared_index = count(attribute);
            } else if (attribute.name == "ref") {
                cell.formula_ref = attribute.value;
            } else if (attribute.name == "t") {
                string_view type = decode(attribute, scratch_);
                cell.formula_type = type == "shared"      ? FormulaType::SHARED
                                    : type == "array"     ? FormulaType::ARRAY
                                    : type == "dataTable" ? FormulaType::DATA_TABLE
                                                          : FormulaType::NORMAL;
            }
        });
        cell.formula_tag = between(tag.name.data() + tag.name.size(), tag.attributes_end);
        cell.formula = xml_.content(tag);
        cell.formula_element = between(tag.begin, xml_.position());
    }

    [[noreturn]] static void refuse(const Attribute& attribute) {
        throw Malformed(Tokenizer::shown(trimmed(attribute.whole)) + " is not valid");
    }

    // Attributes are tried as they stand, and decoded only if that fails.
    int64_t lenient_count(const Attribute& attribute) {
        int64_t number = parse_count(attribute.value);
        return number < 0 ? parse_count(decode(attribute, scratch_)) : number;
    }

    int64_t count(const Attribute& attribute) {
        int64_t number = lenient_count(attribute);
        if (number < 0) refuse(attribute);
        return number;
    }

    // A malformed style is the plain one: it changes no value, so it is no reason to refuse a file.
    int style_number(const Attribute& attribute) {
        return int(std::clamp<int64_t>(lenient_count(attribute), 0, INT32_MAX));
    }

    Address address(const Attribute& attribute) {
        Address place = parse_address(attribute.value);
        if (place.is_cell()) return place;
        string_view text = decode(attribute, scratch_);
        // Some exporters number their cells. That says no more than leaving `r` out.
        if (!(place = parse_address(text)).is_cell() && !text.empty() && parse_count(text) < 0)
            refuse(attribute);
        return place;
    }

    bool is_true(const Attribute& attribute) {
        string_view value = decode(attribute, scratch_);
        return value == "1" || value == "true";
    }

    CellType cell_type(const Attribute& attribute) {
        if (attribute.value == "s") return CellType::SHARED;
        if (attribute.value == "n") return CellType::NUMBER;
        string_view type = decode(attribute, scratch_);
        if (type == "str") return CellType::STRING;
        if (type == "inlineStr") return CellType::INLINE;
        if (type == "b") return CellType::LOGICAL;
        if (type == "e") return CellType::ERROR_TEXT;
        if (type == "d") return CellType::DATE;
        if (type == "s") return CellType::SHARED;
        if (type != "n" && !type.empty()) refuse(attribute);
        return CellType::NUMBER;
    }

    Level level_ = OUTSIDE;
    char row_digits_[8] = {};  // with the closing quote
    size_t row_digits_length_ = 0;
    int64_t depth_ = 0;
    int row_ = -1, column_ = -1;
    bool began_ = false, had_data_ = false;
    string data_name_, row_name_, scratch_;
};

}  // namespace xlsx
