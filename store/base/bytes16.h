/* Sixteen bytes at a time, in whichever vector instructions every processor of its kind has. */
#ifndef BASE_BYTES16_H
#define BASE_BYTES16_H

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/slice.h"

/* Comparing one gives another, with all bits set in each byte for which the comparison holds. */
typedef unsigned char bytes16 __attribute__((vector_size(16)));
typedef signed char matches16 __attribute__((vector_size(16)));

static ALWAYS_INLINE bytes16 bytes16_load(const char *at)
{
    bytes16 bytes;

    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

static ALWAYS_INLINE void bytes16_store(char *at, bytes16 bytes)
{
    memcpy(at, &bytes, sizeof bytes);
}

/* A bit for each byte of a comparison's result, the first byte's lowest. */
static ALWAYS_INLINE unsigned matches16_bits(matches16 matches)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)matches);
#else
    const uint64_t gather = UINT64_C(0x0102040810204080);
    uint64_t halves[2];

    memcpy(halves, &matches, sizeof halves);
    return (unsigned)((le64toh(halves[0]) & EACH_BYTE) * gather >> 56 |
                      (le64toh(halves[1]) & EACH_BYTE) * gather >> 56 << 8);
#endif
}

#endif
