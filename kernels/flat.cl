// The operations of a flat program, as native/flat.hpp has them. compiler/render/flat.py says which step calls
// which, and defines the errors. What needs the host's knowledge of a text is UNKNOWN, which reaches the outputs.

#define UNKNOWN (PENDING - 1)
#define FLAT_TRUE (LOGICAL + 1)
#define FLAT_NEAR 1.1e-14
#define FLAT_IS_TEXT(box) (((box) >= TEXT) & ((box) < LOGICAL))
#define FLAT_APART static __attribute__((noinline))

#if WIDTH > 4  // PoCL's own is then a call, through memory
#undef fabs
#define fabs(x) as_real(as_word(x) & LONG_MAX)
#endif

FCL_INLINE word flat_stored(real x) {
    return fabs(x) <= DBL_MAX ? (fabs(x) >= DBL_MIN ? as_word(x) : (word)0) : (word)NUM_ERROR;
}

FCL_INLINE word flat_least(word a, word b) {
    return a < b ? a : b;
}

// `result` holds if both are numbers.
FCL_INLINE word flat_checked(word a, word b, word result) {
    mask is_unknown = ((a >= BLANK) & (a < ERROR)) | ((b >= BLANK) & (b < ERROR)) | (a >= UNKNOWN) | (b >= UNKNOWN);
    return is_unknown ? (word)UNKNOWN : a >= ERROR ? a : b >= ERROR ? b : result;
}

enum { FLAT_PLAIN, FLAT_QUOTIENT, FLAT_LAST, FLAT_TOTAL };

FLAT_APART word flat_unusual(word a, word b, real x, int kind) {
    word result = flat_stored(x);
    if (kind == FLAT_QUOTIENT) result = as_real(b) == 0.0 ? (word)DIV0_ERROR : result;
    if (kind == FLAT_TOTAL) result = fabs(x) <= DBL_MAX ? as_word(x + 0.0) : (word)UNKNOWN;
    if (kind == FLAT_LAST) {
        word size = flat_least(as_word(fabs(as_real(a))), as_long(DBL_MAX) - 1);
        result = fabs(x) < 8.0 * (as_real(size + 1) - as_real(size)) ? (word)0 : result;
    }
    return flat_checked(a, b, result);
}

// `x` is the result on doubles. Any box but a number's makes it NaN.
FCL_INLINE word flat_arithmetic(word a, word b, real x, int kind) {
    mask is_usual = (fabs(x) >= DBL_MIN) & (fabs(x) <= DBL_MAX);
    if (kind == FLAT_LAST) is_usual &= fabs(x) > FLAT_NEAR * fabs(as_real(a));
    if (fcl_any(!is_usual & (x != 0.0))) return flat_unusual(a, b, x, kind);
    return as_word(x + 0.0);
}

FLAT_APART word flat_power(word a, word b) {
    real base = as_real(a), exponent = as_real(b), degree = fcl_rint(1.0 / exponent), x = base * base;
    mask is_root = (base < 0.0) & (exponent != fcl_floor(exponent));
    mask is_odd = (degree - 2.0 * fcl_floor(0.5 * degree) == 1.0) & (fabs(degree * exponent - 1.0) <= 1e-15);
    if (fcl_any(exponent != 2.0)) x = exponent == 2.0 ? x : fcl_pow(is_root ? -base : base, exponent);
    mask is_undefined = ((base == 0.0) & (exponent == 0.0)) | (is_root & !is_odd);
    word result = is_undefined ? (word)NUM_ERROR : flat_stored(is_root ? -x : x);
    return flat_checked(a, b, (base == 0.0) & (exponent < 0.0) ? (word)DIV0_ERROR : result);
}

// The bits of a comparison's `truths`.
enum { FLAT_LESS = 1, FLAT_EQUAL = 2, FLAT_GREATER = 4 };

FCL_INLINE word flat_by_order(mask is_less, mask is_greater, long truths) {
    return LOGICAL + ((is_less ? (word)truths : is_greater ? (word)(truths >> 2) : (word)(truths >> 1)) & 1);
}

FCL_INLINE word flat_emptied(word box, word other) {
    return box != BLANK ? box : other < BLANK ? (word)0 : FLAT_IS_TEXT(other) ? (word)TEXT : (word)LOGICAL;
}

FLAT_APART word flat_compared_closely(word a, word b, long truths) {
    word left = flat_emptied(a, b), right = flat_emptied(b, a);
    real x = as_real(left), y = as_real(right);
    mask are_numbers = (left < BLANK) & (right < BLANK), is_near = fabs(x - y) <= FLAT_NEAR * fabs(x);
    if (fcl_any(is_near & (x != y))) x = is_near ? fcl_round15(x) : x, y = is_near ? fcl_round15(y) : y;
    word truth = flat_by_order(are_numbers ? x < y : left < right, are_numbers ? x > y : left > right, truths);
    mask is_unknown = (a >= UNKNOWN) | (b >= UNKNOWN) | (FLAT_IS_TEXT(left) & FLAT_IS_TEXT(right) & (left != right));
    return is_unknown ? (word)UNKNOWN : a >= ERROR ? a : b >= ERROR ? b : truth;
}

FCL_INLINE word flat_compared(word a, word b, long truths) {
    real x = as_real(a), y = as_real(b);
    mask is_plain = (fabs(x - y) > FLAT_NEAR * fabs(x)) | (x == y);
    if (fcl_any(!is_plain)) return flat_compared_closely(a, b, truths);
    return flat_by_order(x < y, x > y, truths);
}

FCL_INLINE word flat_as_number(word a) {
    word number = (a < BLANK) | (a >= ERROR) ? a : a == FLAT_TRUE ? (word)as_long(1.0) : (word)0;
    return FLAT_IS_TEXT(a) | (a >= UNKNOWN) ? (word)UNKNOWN : number;
}

FCL_INLINE word flat_as_truth(word a) {
    word truth = a >= LOGICAL ? a : (a == BLANK) | (as_real(a) == 0.0) ? (word)LOGICAL : (word)FLAT_TRUE;
    return FLAT_IS_TEXT(a) | (a >= UNKNOWN) ? (word)UNKNOWN : truth;
}

// `error` is the one to catch, or 0.
FCL_INLINE word flat_caught(word a, word b, long error) {
    return (a >= ERROR + error) & (a < (error ? ERROR + error + 1 : UNKNOWN)) ? b : a;
}

// A table holds boxes, and a list the numbers of registers.
typedef struct {
    __global const long *items;
    long count;
} flat_part;

// `whole` begins with where each of its parts starts.
FCL_INLINE flat_part flat_part_of(__global const long *whole, long number) {
    flat_part part = {whole + whole[number], whole[number + 1] - whole[number]};
    return part;
}

FCL_INLINE word flat_entry(flat_part table, real index, word otherwise) {
    mask inside = fcl_inside(index, table.count);
    return inside ? fcl_pick(table.items, fcl_places(inside, index)) : otherwise;
}

// Of INDEX, whose position counts from 1.
FCL_INLINE real flat_item_index(word a) {
    return as_real(a) + 0x1p-22 - 1.0;
}

FCL_INLINE word flat_no_item(word a, long is_whole) {
    mask is_past = (as_real(a) >= 1.0) & (as_real(a) < 1e9) & FCL_SPREAD(is_whole != 0);
    return a >= ERROR ? a : is_past ? (word)REF_ERROR : (word)UNKNOWN;
}

// The keys are rising numbers.
static word flat_looked_up(word a, flat_part keys, flat_part results, int is_exact) {
    word low = 0, high = keys.count;
    while (fcl_any(low < high)) {
        mask is_open = low < high;
        word middle = is_open ? (low + high) >> 1 : (word)0;
        mask is_passed = as_real(fcl_pick(keys.items, middle)) <= as_real(a);
        low = is_open & is_passed ? middle + 1 : low;
        high = is_open & !is_passed ? middle : high;
    }
    word last = low > 0 ? low - 1 : low;
    mask is_found = (low > 0) & (FCL_SPREAD(!is_exact) | (as_real(fcl_pick(keys.items, last)) == as_real(a)));
    return a >= BLANK ? (word)UNKNOWN : is_found ? fcl_pick(results.items, last) : (word)NA_ERROR;
}

#ifdef FLAT_IS_INTERPRETED
typedef struct {
    flat_part part;
    __global const long *file;
    int stride;
} flat_list;

#define FLAT_COUNT(list) (list).part.count
#define FLAT_LISTED(list, place) FCL_READ((list).file + (list).part.items[place] * (list).stride)

FCL_INLINE word flat_chosen(flat_list list, real index, word otherwise) {
    mask inside = fcl_inside(index, list.part.count);
    if (!fcl_any(inside)) return otherwise;
    word registers = fcl_pick(list.part.items, fcl_places(inside, index));
    return inside ? fcl_pick(list.file, registers * list.stride + fcl_small_word(FCL_READ(fcl_steps))) : otherwise;
}
#else
// Registers are variables here, so a step copies those that it lists. There is one lane.
typedef struct {
    const word *items;
    long count;
} flat_list;

#define FLAT_COUNT(list) (list).count
#define FLAT_LISTED(list, place) (list).items[place]

FCL_INLINE word flat_chosen(flat_list list, real index, word otherwise) {
    return fcl_inside(index, list.count) ? list.items[(int)index] : otherwise;
}
#endif

// A sorted list must hold rising numbers.
FCL_INLINE word flat_found(flat_list list, word key, int is_sorted) {
    word position = NA_ERROR;
    mask is_fit = key < BLANK;
    real before = -FCL_INFINITY;
    for (int step = 0; step < FLAT_COUNT(list); step++) {
        int place = is_sorted ? step : FLAT_COUNT(list) - 1 - step;
        word box = FLAT_LISTED(list, place);
        real item = as_real(box);
        mask is_met = is_sorted ? item <= as_real(key) : item == as_real(key);
        position = is_met ? (word)as_long((double)(place + 1)) : position;
        is_fit &= is_sorted ? before < item : box < UNKNOWN;
        before = item;
    }
    return is_fit ? position : (word)UNKNOWN;
}

// A cell of an input, an output or an errand: where its first lane lies, and how far apart its lanes are.
typedef struct {
    long start, step;
    long is_raw;  // it holds the caller's doubles, with NaN for a blank
} flat_column;

// runtime/opencl/flat.py fills it. The columns of the inputs follow it, and then those of the outputs.
typedef struct {
    long first, stop;  // of the steps
    long first_result, results;  // of the last errand before them
    long lanes, registers, inputs;
    long seed;  // the first lane's, unless they have a column
    flat_column seeds;
} flat_launch;

#define FLAT_PARAMETERS                                                                                    \
    __global const flat_launch *launch, __global const long *tables, __global const long *given,           \
        __global long *found, __global uchar *unanswered
#define FLAT_COLUMN(cell) ((__global const flat_column *)(launch + 1))[cell]

// Spare lanes repeat the last.
FCL_RARE word flat_read(__global const long *from, long step, long lane, long lanes) {
    long words[WIDTH];
    FCL_EACH(k) words[k] = from[min(lane + k, lanes - 1) * step];
    return FCL_READ(words);
}

FCL_RARE void flat_write(__global long *to, long step, long lane, long lanes, word value) {
    long words[WIDTH];
    FCL_WRITE(value, words);
    FCL_EACH(k) if (lane + k < lanes) to[(lane + k) * step] = words[k];
}

FCL_INLINE word flat_input(
    __global const flat_launch *launch, __global const long *given, long lane, long cell, long is_number) {
    word box = flat_read(given + FLAT_COLUMN(cell).start, FLAT_COLUMN(cell).step, lane, launch->lanes);
    if (FLAT_COLUMN(cell).is_raw) box = as_real(box) != as_real(box) ? (word)BLANK : flat_stored(as_real(box));
    return (box >= BLANK) & FCL_SPREAD(is_number != 0) ? (word)UNKNOWN : box;
}

FCL_INLINE word flat_seed(__global const flat_launch *launch, __global const long *given, long lane) {
    if (launch->seeds.step) return flat_read(given + launch->seeds.start, 1, lane, launch->lanes);
    return as_word((ulong)launch->seed + as_bits(fcl_small_word(fcl_lane(lane, launch->lanes - lane))));
}

// `unanswered` has a mark for any lane, and then one for each. A column without a step is only checked.
FCL_RARE void flat_output(
    __global const flat_launch *launch, __global long *found, __global uchar *unanswered, long lane, long cell,
    word box) {
    flat_column column = FLAT_COLUMN(launch->inputs + cell);
    if (column.step) flat_write(found + column.start, column.step, lane, launch->lanes, box);
    if (!fcl_any(box >= UNKNOWN)) return;
    long words[WIDTH];
    FCL_WRITE(box, words);
    FCL_EACH(k) if (lane + k < launch->lanes && words[k] >= UNKNOWN) unanswered[0] = unanswered[1 + lane + k] = 1;
}
