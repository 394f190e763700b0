// Reading and writing buffers. `left` counts the lanes from this vector's first to the end of the launch.
// Lanes past the end copy the last real one, and store nothing.

__constant double fcl_steps[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

#define FCL_EACH(k) _Pragma("unroll") for (int k = 0; k < WIDTH; k++)

FCL_INLINE mask fcl_live(long left) {
    return WIDTH == 1 ? FCL_SPREAD(1) : FCL_READ(fcl_steps) < (double)left;
}

FCL_INLINE real fcl_lane(long first, long left) {
    return (double)first + (fcl_live(left) ? FCL_READ(fcl_steps) : (real)(double)(left - 1));
}

FCL_RARE word fcl_load_end(__global const long *from, long left) {
    long words[WIDTH];
    FCL_EACH(k) words[k] = from[k < left ? k : left - 1];
    return FCL_READ(words);
}

FCL_INLINE word fcl_load(__global const long *from, long left) {
    if (WIDTH > 1 && left < WIDTH) return fcl_load_end(from, left);
    return FCL_READ(from);
}

FCL_RARE void fcl_store_end(__global long *to, long left, word value) {
    long words[WIDTH];
    FCL_WRITE(value, words);
    FCL_EACH(k) if (k < left) to[k] = words[k];
}

FCL_INLINE void fcl_store(__global long *to, long left, word value) {
    if (WIDTH > 1 && left < WIDTH) fcl_store_end(to, left, value);
    else FCL_WRITE(value, to);
}

FCL_INLINE mask fcl_inside(real index, long length) {
    return (index >= 0.0) & (index < (double)length);
}

// 0 for the lanes that are left out, so that every lane may read.
FCL_INLINE word fcl_places(mask inside, real index) {
    return fcl_small_word(inside ? fcl_trunc(index) : (real)0.0);
}

FCL_INLINE word fcl_pick(__global const long *from, word places) {
    long words[WIDTH];
    FCL_WRITE(places, words);
    FCL_EACH(k) words[k] = from[words[k]];
    return FCL_READ(words);
}

FCL_INLINE long fcl_gather_one(__global const long *from, long length, double index) {
    return index >= 0.0 && index < (double)length ? from[(long)index] : BLANK;
}

FCL_RARE word fcl_gather_apart(__global const long *from, long length, real index) {
    mask inside = fcl_inside(index, length);
    return inside ? fcl_pick(from, fcl_places(inside, index)) : (word)BLANK;
}

static word fcl_gather(__global const long *from, long length, real index) {
#if WIDTH == 1
    return fcl_gather_one(from, length, index);
#else
    // Neighbouring rows often read neighbouring cells, as in a sliding window.
    double first = index.s0;
    if (!fcl_any(index - FCL_READ(fcl_steps) != first) && first >= 0.0 && first <= (double)(length - WIDTH))
        return FCL_READ(from + (long)first);
    return fcl_gather_apart(from, length, index);
#endif
}

static void fcl_scatter(__global long *to, long length, long left, mask chosen, real index, word value) {
    mask inside = chosen & fcl_live(left) & fcl_inside(index, length);
    long places[WIDTH], words[WIDTH];
    FCL_WRITE(inside ? fcl_places(inside, index) : (word)-1, places);
    FCL_WRITE(value, words);
    FCL_EACH(k) if (places[k] >= 0) to[places[k]] = words[k];
}

// NaN counts as 0.
FCL_INLINE word fcl_clamp(real index, long length) {
    return fcl_places(index > 0.0, index > (double)length ? (real)(double)length : index);
}

// All lanes bisect in step, so that their cache misses overlap.
static real fcl_search(__global const long *from, long length, word key, real start, real stop) {
    word low = fcl_clamp(start, length), high = fcl_clamp(stop, length);
    while (fcl_any(low < high)) {
        mask open = low < high;
        word middle = open ? as_word(as_bits(low + high) >> 1) : (word)0;
        mask less = fcl_pick(from, middle) < key;
        low = (open & less) ? middle + 1 : low;
        high = (open & !less) ? middle : high;
    }
    return fcl_small_real(high);
}

static real fcl_table(__constant double *table, long length, real index) {
    mask inside = fcl_inside(index, length);
    long places[WIDTH];
    double entries[WIDTH];
    FCL_WRITE(fcl_places(inside, index), places);
    FCL_EACH(k) entries[k] = table[places[k]];
    return inside ? FCL_READ(entries) : (real)0.0;
}

// A local array interleaves its lanes, so that an index which they share moves one whole vector.
// `space` is where the array lies: kernels keep it private, and the interpreter in a buffer.
#define FCL_LOCAL_ARRAYS(space, suffix)                                                     \
    static real fcl_element##suffix(space const double *array, long length, real index) {   \
        double first = FCL_FIRST(index);                                                    \
        if (WIDTH == 1 || !fcl_any(index != first)) {                                       \
            if (!(first >= 0.0 && first < (double)length)) return 0.0;                      \
            return FCL_READ(array + (long)first * WIDTH);                                   \
        }                                                                                   \
        mask inside = fcl_inside(index, length);                                            \
        long places[WIDTH];                                                                 \
        double entries[WIDTH];                                                              \
        FCL_WRITE(fcl_places(inside, index), places);                                       \
        FCL_EACH(k) entries[k] = array[places[k] * WIDTH + k];                              \
        return inside ? FCL_READ(entries) : (real)0.0;                                      \
    }                                                                                       \
    static void fcl_set_element##suffix(                                                    \
        space double *array, long length, mask chosen, real index, real value) {            \
        double first = FCL_FIRST(index);                                                    \
        if (WIDTH == 1 || !fcl_any(index != first)) {                                       \
            if (!(first >= 0.0 && first < (double)length)) return;                          \
            space double *place = array + (long)first * WIDTH;                              \
            FCL_WRITE(chosen ? value : FCL_READ(place), place);                             \
            return;                                                                         \
        }                                                                                   \
        mask inside = chosen & fcl_inside(index, length);                                   \
        long places[WIDTH];                                                                 \
        double entries[WIDTH];                                                              \
        FCL_WRITE(inside ? fcl_places(inside, index) : (word)-1, places);                   \
        FCL_WRITE(value, entries);                                                          \
        FCL_EACH(k) if (places[k] >= 0) array[places[k] * WIDTH + k] = entries[k];          \
    }

FCL_LOCAL_ARRAYS(__private, )
