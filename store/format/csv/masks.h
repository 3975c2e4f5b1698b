/* Bit masks that locate bytes in 64-byte blocks of text. Private to this directory. */
#ifndef FORMAT_CSV_MASKS_H
#define FORMAT_CSV_MASKS_H

#include <endian.h>

#include "base/cpu.h"
#include "base/slice.h"

enum {
    BLOCK_SIZE = 64
};

/* A mask has a bit for each byte of a block, the lowest for the first. */
typedef uint64_t byte_finder(const char *block, char byte);

/* The bits of `mask` below the lowest of `limits`; all of them if it has none. */
static inline uint64_t before_first(uint64_t mask, uint64_t limits)
{
    return mask & ~limits & (limits - 1);
}

static inline size_t count_before_first(uint64_t mask, uint64_t limits)
{
    return (size_t)__builtin_popcountll(before_first(mask, limits));
}

/* Moves each bit to the next byte, carrying in from `earlier`, the previous block's mask. */
static inline uint64_t following(uint64_t mask, uint64_t earlier)
{
    return mask << 1 | earlier >> (BLOCK_SIZE - 1);
}

/* Marks the bytes inside quotes. `carry` is all ones if the block starts inside quotes, else 0. */
static inline uint64_t quoted_mask(uint64_t quotes, uint64_t carry)
{
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < BLOCK_SIZE; shift *= 2)
        quotes ^= quotes << shift;
    return quotes ^ carry;
}

/* Eight bytes, the first lowest. */
static inline uint64_t word_at(const char *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* Sets the top bit of each byte of `word` that equals `wanted`. */
static inline uint64_t find_in_word(uint64_t word, char wanted)
{
    const uint64_t low_bits = EACH_BYTE * 0x7F;
    const uint64_t difference = word ^ EACH_BYTE * (unsigned char)wanted;

    return ~(((difference & low_bits) + low_bits) | difference | low_bits);
}

static ALWAYS_INLINE uint64_t find_portably(const char *block, char byte)
{
    /* Multiplying by this moves the top bits of the eight bytes, in order, into the top byte. */
    const uint64_t gather = UINT64_C(0x0002040810204081);
    uint64_t mask = 0;

    for (unsigned at = 0; at < BLOCK_SIZE; at += sizeof(uint64_t))
        mask |= (find_in_word(word_at(block + at), byte) * gather >> 56) << at;
    return mask;
}

#ifdef AVX2_FUNCTION
#include <immintrin.h>

AVX2_FUNCTION static ALWAYS_INLINE uint64_t find_with_avx2(const char *block, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);
    __m256i low = _mm256_loadu_si256((const void *)block);
    __m256i high = _mm256_loadu_si256((const void *)(block + sizeof low));

    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) << 32;
}
#endif

#endif
