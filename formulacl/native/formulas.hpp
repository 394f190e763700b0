// A workbook's groups as arrays. Each is an instance of a shape: code, with a table of operands of its own.
#pragma once

#include "patterns.hpp"

namespace engine {

// formulacl/runtime/tape/emitter.py says what each does.
#define FCL_OPERATORS(X) \
    X(ADD)               \
    X(SUBTRACT)          \
    X(MULTIPLY)          \
    X(DIVIDE)            \
    X(POWER) X(LAST_ADD) X(LAST_SUBTRACT) X(EQUAL) X(UNEQUAL) X(LESS) X(AT_MOST) X(GREATER) X(AT_LEAST)
#define FCL_CELL_OPERATIONS(X)                                                                         \
    FCL_OPERATORS(X)                                                                                   \
    X(CELL)                                                                                            \
    X(POOLED_CELL)                                                                                     \
    X(AREA)                                                                                            \
    X(CONSTANT)                                                                                        \
    X(ARRAY)                                                                                           \
    X(MOVE)                                                                                            \
    X(INTERSECT)                                                                                       \
    X(DEREFERENCE)                                                                                     \
    X(ONLY) X(FIRST) X(COPY) X(SPAN) X(DECIDE_BY_TRUTH) X(DECIDE_BY_NUMBER) X(DECIDE_BY_ERROR) X(SKIP) \
        X(PICK) X(CALL) X(CALL_IF_UNSURE) X(HERE) X(EDGE) X(PART) X(ITEM) X(FIND) X(SHIFT) X(RESIZE)   \
            X(ALIGNED) X(SELECT) X(SELECTED) X(PRODUCTS) X(UNSKIPPED) X(WATCH) X(END)
enum class CellOperation : uint8_t { FCL_CELL_OPERATIONS(FCL_ENUMERATOR) };
constexpr const char* CELL_OPERATION_NAMES = FCL_CELL_OPERATIONS(FCL_SPELLING);

struct CellInstruction {
    CellOperation op;
    uint16_t result, a, b, c;  // registers, but for some operations `b` is a count
    // Of CALL_IF_UNSURE, the instructions before it that try to answer; of PICK, how far back it was decided.
    uint16_t back;
    int32_t attribute;
};

struct Shape {
    enum Flag { DYNAMIC = 1, ALWAYS_STALE = 2, READS_ALL = 4, READS_TOO_MUCH = 8, IS_SUBTOTAL = 16 };
    int flags = 0, registers = 0, operands = 0;
    int64_t cells = 0, longest_array = 0;
    std::vector<CellInstruction> code;  // none if only Python can calculate it

    bool has(Flag flag) const { return flags & flag; }
};

enum class Kind : uint8_t { FILLED, ARRAY, SPILL, DATA_TABLE, EACH_ARRAY, EACH_SPILL };

struct Group {
    Rect rect;
    int32_t sheet, shape;
    uint32_t operands;
    Kind kind;
    bool is_alive = true, is_wide = false;
    bool is_outgrown = false;      // a spill whose rectangle has changed, and only Python knows it
    bool is_always_stale = false;  // what it last read is not known, so any edit makes it stale

    bool is_filled() const { return kind == Kind::FILLED || kind >= Kind::EACH_ARRAY; }
};

// Some cells of a group. An array formula is never divided.
struct Part {
    int32_t group;
    Rect rect;
};

// The rows of a column that something takes up.
struct Stretch {
    int32_t top, bottom, item;
};

class Formulas {
  public:
    Formulas(Host& host, Sheets& sheets)
        : host_(host), sheets_(sheets), splitter_(host, sheets), columns_(sheets.count()) {}

    std::vector<Group> groups;
    std::vector<Shape> shapes;
    int64_t cells = 0, alive = 0;
    int64_t arrays = 0, each_spills = 0;  // array formulas of many cells, and groups of that kind

    // Its cells must belong to no group. Without a text, Python defines it.
    int add(int sheet, const Rect& rect, Kind kind, string_view text, int row, int column) {
        require(sheet >= 0 && sheet < sheets_.count() && !is_empty(rect) && rect.top >= 0 && rect.left >= 0 &&
                    rect.right <= COLUMNS,
                "a group lies outside the sheets");
        Group group{rect, sheet, 0, 0, kind};
        const Template* shared = nullptr;
        if (!text.empty() && splitter_.split(text, row, column, sheet, rect)) shared = find_template(group);
        int id = int(groups.size());
        if (!shared || !instantiate(*shared, group)) {
            host_.ask(Question::DEFINE_GROUP, {id, sheet});
            splitter_.holes.clear();
            instantiate(read_template(), group);
        }
        groups.push_back(group), count(group, 1);
        auto& columns = columns_[sheet];
        if (columns.size() < size_t(rect.right)) columns.resize(rect.right);
        for (int number = rect.left; number < rect.right; ++number) {
            auto& column = columns[number];
            bool is_last = column.empty() || column.back().top < rect.top;
            column.insert(is_last ? column.end() : after(column, rect.top), {rect.top, rect.bottom, id});
        }
        return id;
    }

    void remove(int id) {
        Group& group = groups.at(id);
        if (!group.is_alive) return;
        group.is_alive = false, count(group, -1);
        for (int number = group.rect.left; number < group.rect.right; ++number) {
            auto& column = columns_[group.sheet][number];
            auto found = std::find_if(after(column, group.rect.top), column.end(),
                                      [&](auto& each) { return each.item == id; });
            if (found != column.end()) column.erase(found);
        }
    }

    // -1 if the cell holds no formula.
    int at(int sheet, int row, int number) {
        auto& columns = columns_.at(sheet);
        if (size_t(number) >= columns.size()) return -1;
        auto found = after(columns[number], row);
        return found != columns[number].end() && found->top <= row ? found->item : -1;
    }

    template <class Visit>
    void each_overlapping(int sheet, const Rect& rect, Visit visit) {
        auto& columns = columns_.at(sheet);
        for (int number = std::max(rect.left, 0); number < std::min<int>(rect.right, int(columns.size()));
             ++number)
            for (auto found = after(columns[number], rect.top);
                 found != columns[number].end() && found->top < rect.bottom; ++found)
                if (number == rect.left || groups[found->item].rect.left == number) visit(found->item);
    }

    const std::vector<std::vector<Stretch>>& columns(int sheet) const { return columns_[sheet]; }
    const Shape& shape(const Group& group) const { return shapes[group.shape]; }
    const Operand* operands(const Group& group) const { return operands_.data() + group.operands; }

    // The cells from which a part's relative references count.
    Rect origin(const Part& part) const {
        const Group& group = groups[part.group];
        return group.is_filled() ? part.rect : cell_rect(group.rect.top, group.rect.left);
    }

    template <class Visit>
    void each_read(const Group& group, Visit visit) const {
        for (const Operand *each = operands(group), *end = each + shape(group).operands; each < end; ++each)
            if (each->has(Operand::READ)) visit(*each);
    }

    bool are_alike(const Group& a, const Group& b) const {
        return a.shape == b.shape && a.kind == b.kind &&
               !std::memcmp(operands(a), operands(b), sizeof(Operand) * shape(a).operands);
    }

  private:
    // How a shape's operands come from the holes of a pattern.
    struct Template {
        int shape = -1;
        std::vector<std::pair<int, Operand>> sources;  // a hole, or else -1 and the operand itself
        std::vector<std::pair<int, int>> alike;        // holes that must have one shape
    };

    void count(const Group& group, int sign) {
        cells += sign * size(group.rect), alive += sign;
        // Python shares what the long arrays of many cells have in common, and NumPy is quick on very long
        // ones.
        Shape& shape = shapes[group.shape];
        shape.cells += sign * (group.is_filled() ? size(group.rect) : 1);
        shape.longest_array = std::clamp<int64_t>((1 << 25) / std::max<int64_t>(shape.cells, 1), 1024, 65536);
        arrays += sign * (group.kind == Kind::ARRAY && size(group.rect) > 1),
            each_spills += sign * (group.kind == Kind::EACH_SPILL);
    }

    // The first that ends below the row.
    static std::vector<Stretch>::iterator after(std::vector<Stretch>& column, int row) {
        return std::partition_point(column.begin(), column.end(),
                                    [=](auto& each) { return each.bottom <= row; });
    }

    const Template* find_template(const Group& group) {
        int32_t scope[] = {splitter_.has_names ? group.sheet : -1, group.kind == Kind::FILLED};
        string& key = splitter_.pattern;
        size_t length = key.size(),
               index = patterns_.intern(key.append(reinterpret_cast<const char*>(scope), sizeof scope));
        if (index >= templates_.size()) {
            string_view pattern = string_view(key).substr(0, length);
            bool is_shared =
                host_.ask(Question::DEFINE_PATTERN, pattern, {group.sheet, scope[1]}) == Host::LISTED;
            templates_.resize(index + 1);
            if (is_shared) templates_[index] = read_template();
        }
        return templates_[index].shape < 0 ? nullptr : &templates_[index];
    }

    bool instantiate(const Template& made, Group& group) {
        const auto& holes = splitter_.holes;
        for (auto [first, second] : made.alike)
            if (!holes[first].is_shaped_like(holes[second])) return false;
        require(operands_.size() + made.sources.size() < 1u << 31, "the formulas have too many operands");
        group.shape = made.shape, group.operands = uint32_t(operands_.size());
        group.is_always_stale = shapes[made.shape].has(Shape::ALWAYS_STALE);
        for (auto& [hole, given] : made.sources) {
            Operand operand = hole < 0 ? given : holes[hole];
            operand.flags |= given.flags;
            if (operand.has(Operand::INTERSECTED) && group.is_filled() && size(group.rect) > 1)
                operand.narrow_to(group.rect);
            if (operand.is_one_row() && operand.is_one_column()) operand.flags |= Operand::CELL;
            operands_.push_back(operand);
        }
        return true;
    }

    Template read_template() {
        enum Source { CONSTANT = -2, REFERENCE };
        Reply reply(host_);
        Template made;
        Shape shape;
        int last_hole = int(splitter_.holes.size()) - 1;
        shape.flags = reply.number(0, 255), shape.registers = reply.number(1, 1 << 15);
        shape.operands = reply.number(0, 1 << 24);
        for (int k = 0; k < shape.operands; ++k) {
            int source = reply.number(CONSTANT, last_hole), flags = reply.number(0, 127) & ~15;
            Operand given = source == CONSTANT    ? Operand::constant(reply.word())
                            : source == REFERENCE ? Splitter::read_reference(reply, sheets_)
                                                  : Operand();
            given.flags |= flags;
            made.sources.push_back({std::max(source, -1), given});
        }
        for (int count = reply.number(0, 1 << 16); count--;) {
            int first = reply.number(0, last_hole);
            made.alike.push_back({first, reply.number(0, last_hole)});
        }
        string key{char(shape.flags)};
        key += std::to_string(shape.operands) + ' ' + std::to_string(shape.registers) + ' ';
        while (!reply.is_over()) {
            int32_t words[6];
            for (int32_t& word : words) word = reply.number(-1, 1 << 30);
            shape.code.push_back(checked(words, shape));
            key.append(reinterpret_cast<const char*>(words), sizeof words);
        }
        require(shape.code.empty() || shape.code.back().op == CellOperation::END, "the code has no end");
        for (size_t k = 0; k < shape.code.size(); ++k)
            if (const auto& each = shape.code[k]; each.op == CellOperation::SKIP)
                require(size_t(each.attribute) > k && size_t(each.attribute) < shape.code.size(),
                        "no such instruction");
        made.shape = int(shape_keys_.intern(key));
        if (size_t(made.shape) == shapes.size()) shapes.push_back(std::move(shape));
        return made;
    }

    // 0 if it is too far.
    static uint16_t back_to_decision(const std::vector<CellInstruction>& code, int decision) {
        for (size_t back = 1; back <= std::min<size_t>(code.size(), 1024); ++back)
            if (const auto& each = code[code.size() - back];
                each.result == decision && each.op != CellOperation::SKIP)
                return uint16_t(back);
        return 0;
    }

    static CellInstruction checked(const int32_t* words, const Shape& shape) {
        using Op = CellOperation;
        require(words[0] >= 0 && words[0] <= int(Op::END), "no such operation");
        for (int k = 1; k < 5; ++k) require(words[k] >= 0 && words[k] < 1 << 16, "no such register");
        CellInstruction made{
            Op(words[0]), uint16_t(words[1]), uint16_t(words[2]), uint16_t(words[3]), uint16_t(words[4]), 0,
            words[5]};
        if (made.op == Op::CALL_IF_UNSURE)
            made.back = uint16_t(words[5] >> 20), made.attribute &= (1 << 20) - 1;
        require(made.back <= shape.code.size(), "no such instruction");
        if (made.op == Op::PICK) made.back = back_to_decision(shape.code, made.c);
        bool calls = made.op == Op::CALL || made.op == Op::CALL_IF_UNSURE || made.op == Op::PICK;
        bool counts = made.op == Op::ARRAY || made.op == Op::SKIP;
        require(std::max(made.result, made.a) < shape.registers, "no such register");
        require(counts || (made.c < shape.registers &&
                           (calls ? made.a + made.b <= shape.registers : made.b < shape.registers)),
                "no such register");
        require(!counts || made.op == Op::SKIP || (made.b && made.c), "an array has no items");
        int64_t operands =
            made.op == Op::ARRAY ? int64_t(made.b) * made.c : made.op >= Op::CELL && made.op <= Op::CONSTANT;
        require(!operands || (made.attribute >= 0 && made.attribute + operands <= shape.operands),
                "no such operand");
        return made;
    }

    Host& host_;
    Sheets& sheets_;
    Splitter splitter_;
    TextSet patterns_, shape_keys_;
    std::vector<Template> templates_;
    std::vector<Operand> operands_;
    std::vector<std::vector<std::vector<Stretch>>> columns_;  // by sheet and column, from the top
};

}  // namespace engine
