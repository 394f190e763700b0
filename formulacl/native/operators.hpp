// Conversions and operators on single values, as formulacl/functions/core defines them.
#pragma once

#include "arithmetic.hpp"
#include "host.hpp"

namespace engine {

// A register holds a box, or one of these.
constexpr Box RANGE = Box(0x7FFF) << 48;         // plus an index into the cell's ranges
constexpr Box MISSING = RANGE + (Box(1) << 40);  // an argument that was left empty
constexpr Box UNSURE = MISSING + 1;              // an operation met a case that only a function's body knows
constexpr Box STOP = UNSURE + 1;                 // the cell awaits another, or is left to Python

inline bool is_range(Box word) { return word >= RANGE && word < MISSING; }
inline Box logical(bool truth) { return LOGICAL + truth; }

inline bool is_normal(Box box) { return (uint64_t(box) << 1 >> 53) - 1 < 2046; }

inline Box storable(double number) {
    double size = std::fabs(number);
    if (size >= std::numeric_limits<double>::min())
        return size <= std::numeric_limits<double>::max() ? number_box(number) : NUM_ERROR;
    return size == size ? 0 : NUM_ERROR;
}

constexpr double NEAR = 1.1e-14;

// A formula's last `+` or `-` gives 0 where it nearly cancels the left operand.
inline Box snapped(double result, double left) {
    double size = std::fabs(left);
    if (std::fabs(result) > NEAR * size) return storable(result);
    double unit = size - std::nextafter(size, 0.0);
    if (size < std::numeric_limits<double>::max()) unit = std::nextafter(size, HUGE_VAL) - size;
    return std::fabs(result) < 8 * unit ? 0 : storable(result);
}

inline Box power(double base, double exponent) {
    if (base == 0 && exponent <= 0) return exponent == 0 ? NUM_ERROR : DIV0_ERROR;
    if (exponent == 2) return storable(base * base);
    if (base >= 0 || exponent == std::floor(exponent)) return storable(std::pow(base, exponent));
    double degree = std::nearbyint(1 / exponent);  // Excel takes odd roots of negative numbers
    if (std::fabs(std::fmod(degree, 2)) != 1 || std::fabs(degree * exponent - 1) > 1e-15) return NUM_ERROR;
    return storable(-std::pow(-base, exponent));
}

inline int compare_numbers(double left, double right) {
    if (left != right && std::fabs(left - right) <= NEAR * std::fabs(left))
        left = round15(left), right = round15(right);
    return (left > right) - (left < right);
}

// From a few words to one. All is forgotten when it is full.
class Memo {
  public:
    const Box* find(const Box* key, size_t count) const {
        if (slots_.empty()) return nullptr;
        uint32_t wanted = hash(key, count);
        for (size_t mask = slots_.size() - 1, place = wanted & mask; slots_[place].start;
             place = (place + 1) & mask) {
            const Box* entry = &words_[slots_[place].start - 1];
            if (slots_[place].hash == wanted && size_t(entry[0]) == count &&
                std::equal(key, key + count, entry + 2))
                return entry + 1;
        }
        return nullptr;
    }

    void add(const Box* key, size_t count, Box value) {
        if (words_.size() > MOST_WORDS) clear();
        if (++size_ * 2 > slots_.size()) {
            std::vector<Slot> old(std::max<size_t>(256, slots_.size() * 2));
            old.swap(slots_);
            for (Slot slot : old)
                if (slot.start) insert(slot);
        }
        insert({hash(key, count), uint32_t(words_.size() + 1)});
        words_.push_back(Box(count)), words_.push_back(value), words_.insert(words_.end(), key, key + count);
    }

    void clear() { slots_.clear(), words_.clear(), size_ = 0; }

  private:
    static constexpr size_t MOST_WORDS = 1 << 21;
    struct Slot {
        uint32_t hash, start;  // from 1; 0 is a free slot
    };

    static uint32_t hash(const Box* key, size_t count) {
        uint64_t state = count;
        for (size_t k = 0; k < count; ++k)
            state = (state ^ state >> 29 ^ uint64_t(key[k])) * 0x9E3779B97F4A7C15;
        return uint32_t((state ^ state >> 29) * 0xBF58476D1CE4E5B9 >> 32);
    }

    void insert(Slot slot) {
        size_t mask = slots_.size() - 1, place = slot.hash & mask;
        while (slots_[place].start) place = (place + 1) & mask;
        slots_[place] = slot;
    }

    std::vector<Slot> slots_;
    std::vector<Box> words_;
    size_t size_ = 0;
};

// What Python knows of a text, asked once for each. formulacl/runtime/tape/texts.py says what they are.
#define FCL_FACTS(X) X(NUMBER) X(TRUTH) X(FOLD) X(KEY) X(IS_PATTERN) X(LOOSE_KEY) X(TEST) X(OPERAND)
enum class Fact { FCL_FACTS(FCL_ENUMERATOR) };
constexpr const char* FACT_NAMES = FCL_FACTS(FCL_SPELLING);

class Values {
  public:
    explicit Values(Host& host) : host_(host) {}

    FCL_INLINE Box fact(Fact kind, Box text) {
        auto& known = facts_[int(kind)];
        size_t index = size_t(text - TEXT);
        return index < known.size() && known[index] != PENDING ? known[index] : learn(kind, text);
    }

    // A number or an error.
    FCL_INLINE Box number(Box value) {
        if (value < BLANK || value >= ERROR_BOX) return value;
        return is_text(value) ? fact(Fact::NUMBER, value) : value == TRUE_BOX ? number_box(1) : 0;
    }

    // A logical or an error.
    FCL_INLINE Box truth(Box value) {
        if (value >= LOGICAL) return value;
        return is_text(value) ? fact(Fact::TRUTH, value) : logical(value != BLANK && box_number(value) != 0);
    }

    // Of two values that are no errors. Unless `ordered`, only whether it is 0 means anything.
    int compare(Box left, Box right, bool ordered) {
        if (left == right) return 0;
        if (left == BLANK) left = emptied(right);
        if (right == BLANK) right = emptied(left);
        if (left < BLANK && right < BLANK) return compare_numbers(box_number(left), box_number(right));
        if (is_text(left) && is_text(right))
            return fact(Fact::FOLD, left) == fact(Fact::FOLD, right) ? 0
                   : ordered                                         ? order_texts(left, right)
                                                                     : 1;
        return (left > right) - (left < right);
    }

  private:
    static Box emptied(Box other) { return other < BLANK ? 0 : is_text(other) ? TEXT : LOGICAL; }

    Box learn(Fact kind, Box text) {
        Box answer = host_.ask(Question::TEXT_FACT, {Box(kind), text});
        require(answer < UNKNOWN, "a fact must be a value");
        auto& known = facts_[int(kind)];
        if (size_t(text - TEXT) >= known.size()) known.resize(size_t(text - TEXT) * 9 / 8 + 16, PENDING);
        return known[text - TEXT] = answer;
    }

    int order_texts(Box left, Box right) {
        Box key[] = {left, right};
        if (const Box* known = orders_.find(key, 2)) return int(*known);
        Box order = host_.ask(Question::ORDER_TEXTS, key, 2);
        return orders_.add(key, 2, order), int(order);
    }

    Host& host_;
    std::vector<Box> facts_[int(Fact::OPERAND) + 1];
    Memo orders_;
};

}  // namespace engine
