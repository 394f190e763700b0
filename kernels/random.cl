// The counter-based generator of formulacl/functions/core/context.py.

#define FCL_GOLDEN_GAMMA 0x9E3779B97F4A7C15UL

FCL_INLINE bits fcl_mix(bits state) {
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9UL;
    state = (state ^ state >> 27) * 0x94D049BB133111EBUL;
    return state ^ state >> 31;
}

static real fcl_draw(word seed, real cell, real index) {
    bits stream = fcl_mix(as_bits(seed) + as_bits(fcl_to_word(cell)) * FCL_GOLDEN_GAMMA);
    bits state = fcl_mix(stream + (as_bits(fcl_to_word(index)) + 1UL) * FCL_GOLDEN_GAMMA);
    return fcl_to_real(as_word(state >> 11)) * 0x1p-53;
}
