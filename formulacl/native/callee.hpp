// What the machine knows of a worksheet function.
#pragma once

#include "paths.hpp"

namespace engine {

// As `Takes` in formulacl/functions/core/declaration.py. An array given to one before RANGE lifts the call.
enum class Takes : uint8_t {
    NUMBER,
    INTEGER,
    STRICT_NUMBER,
    STRICT_INTEGER,
    STRICT_VALUE,
    LOGICAL,
    TEXT,
    VALUE,
    RANGE,
    MATRIX,
    POOLED,
    OTHER
};

// A function, for calls with so many arguments.
struct Callee {
    enum Flag {
        REMEMBERED = 1,  // equal values give an equal result
        BY_SHEET = 2,    // on one sheet, that is
        LIFTS = 4,       // over arrays it is the function of each item
        OVERREADS = 8,   // it may depend on more than the cells of its arguments
        // Its pool counts these in a range, and logicals given directly.
        POOLS_LOGICALS = 16,
        POOLS_TEXT = 32,
        POOLS_ERRORS = 64,
        SKIPS_ERRORS = 128,
        POOLS_DIRECT_LOGICALS = 256,
        LISTS_POOL = 512,           // its program goes through the numbers
        POOLS_ARRAYS_APART = 1024,  // other things count in an array than in cells
        GIVES_NUMBER = 2048,        // its program stores one, which need not be finite
    };
    std::vector<Takes> takes;
    size_t unpooled = 0;  // arguments, which come first
    int flags = 0;
    int64_t calls = 0, calls_until_review = 1;
    const Program* program = nullptr;
    UsualPath path;

    bool has(Flag flag) const { return flags & flag; }
    bool is_of_its_arguments() const { return (flags & (REMEMBERED | BY_SHEET | OVERREADS)) == REMEMBERED; }
};

}  // namespace engine
