// Vectors of WIDTH lanes, and the boxes of formulacl/sheet/values.py. Every program starts with this file.

#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define BLANK 0x7FF9000000000000L
#define TEXT 0x7FFA000000000000L
#define LOGICAL 0x7FFB000000000000L
#define ERROR 0x7FFC000000000000L
#define PENDING 0x7FFD000000000000L

#define FCL_PASTE(a, b) a##b
#define FCL_JOIN(a, b) FCL_PASTE(a, b)
#ifndef FCL_INLINE
#define FCL_INLINE static inline __attribute__((always_inline))
#endif

// A true mask is 1 in a scalar and -1 in a vector, so masks meet only `& | ^ !` and `?:`.
#if WIDTH == 1
#define FCL_WIDE(name) name
#define FCL_READ(from) (*(from))
#define FCL_WRITE(value, to) (*(to) = (value))
#define FCL_FIRST(value) (value)
#define FCL_SPREAD(truth) (truth)
#define FCL_RARE static
typedef int mask;
#else
#define FCL_WIDE(name) FCL_JOIN(name, WIDTH)
#define FCL_READ(from) FCL_WIDE(vload)(0, from)
#define FCL_WRITE(value, to) FCL_WIDE(vstore)(value, 0, to)
#define FCL_FIRST(value) (value).s0
#define FCL_SPREAD(truth) ((mask)(-(long)(truth)))
// Keeping seldom-run vector code out of line shortens builds.
#define FCL_RARE static __attribute__((noinline))
typedef FCL_WIDE(long) mask;
#endif

// PoCL compiles what stands in a kernel three times over, and a function that it calls only once.
#if defined(__x86_64__) || defined(__aarch64__)
#define FCL_BODY static __attribute__((noinline))
#else
#define FCL_BODY FCL_INLINE
#endif

// PoCL's own take a dozen instructions, where the processor has one.
#if (defined(__SSE4_1__) || defined(__aarch64__)) && __clang_major__ >= 14
#define fcl_floor __builtin_elementwise_floor
#define fcl_ceil __builtin_elementwise_ceil
#define fcl_trunc __builtin_elementwise_trunc
#define fcl_rint __builtin_elementwise_roundeven
#else
#define fcl_floor floor
#define fcl_ceil ceil
#define fcl_trunc trunc
#define fcl_rint rint
#endif

typedef FCL_WIDE(double) real;
typedef FCL_WIDE(long) word;
typedef FCL_WIDE(ulong) bits;

#define as_real FCL_WIDE(as_double)
#define as_word FCL_WIDE(as_long)
#define as_bits FCL_WIDE(as_ulong)

#define FCL_INFINITY as_double(0x7FF0000000000000L)
#define FCL_NAN as_double(0x7FF8000000000000L)

// The built-in `any` tests lane after lane on PoCL, and ignores a scalar's 1.
FCL_INLINE int fcl_any(mask m) {
#if WIDTH == 1
    return m;
#elif WIDTH == 2
    return (m.s0 | m.s1) < 0;
#else
#if WIDTH == 4
    long4 four = m;
#elif WIDTH == 8
    long4 four = m.lo | m.hi;
#else
    long4 four = m.lo.lo | m.lo.hi | m.hi.lo | m.hi.hi;
#endif
    long2 two = four.lo | four.hi;
    return (two.s0 | two.s1) < 0;
#endif
}

// C leaves a conversion undefined where the value does not fit.
FCL_INLINE word fcl_to_word(real x) {
    return FCL_WIDE(convert_long)(fabs(x) < 0x1p63 ? x : (real)0.0);
}

FCL_INLINE real fcl_to_real(word x) {
    return FCL_WIDE(convert_double)(x);
}

// For a whole number from 0 to 2^52. Many processors lack a vector conversion.
FCL_INLINE word fcl_small_word(real x) {
    return as_word(x + 0x1p52) & 0xFFFFFFFFFFFFFL;
}

FCL_INLINE real fcl_small_real(word x) {
    return as_real(x | 0x4330000000000000L) - 0x1p52;
}
