/* Text as masks, 64 bytes at a time. It is for the scanner, the skimmer and sheets. */
#ifndef CSV_MASKS_H
#define CSV_MASKS_H

#include <endian.h>

#include "base/text.h"
#include "csv/processor.h"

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

/* The bytes that follow those of `mask`, given the same mask of the block before. */
static inline uint64_t following(uint64_t mask, uint64_t earlier)
{
    return mask << 1 | earlier >> (BLOCK_SIZE - 1);
}

/* The bytes from each odd quote up to the next, given all ones if the block starts among them. */
static inline uint64_t quoted_mask(uint64_t quotes, uint64_t carry)
{
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < BLOCK_SIZE; shift *= 2)
        quotes ^= quotes << shift;
    return quotes ^ carry;
}

static IN_LINE uint64_t find_portably(const char *block, char byte)
{
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    const uint64_t low_bits = 0x7F * each_byte;
    /* Multiplying by this moves the top bits of the eight bytes, in order, into the top byte. */
    const uint64_t gather = UINT64_C(0x0002040810204081);
    uint64_t mask = 0;

    for (unsigned at = 0; at < BLOCK_SIZE; at += sizeof(uint64_t)) {
        uint64_t word;

        memcpy(&word, block + at, sizeof word);
        word = le64toh(word) ^ ((unsigned char)byte * each_byte);

        uint64_t zero_bytes = ~(((word & low_bits) + low_bits) | word | low_bits);
        mask |= (zero_bytes * gather >> 56) << at;
    }
    return mask;
}

#ifdef CSV_AVX2_FUNCTION
#include <immintrin.h>

CSV_AVX2_FUNCTION static IN_LINE uint64_t find_with_avx2(const char *block, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);
    __m256i low = _mm256_loadu_si256((const void *)block);
    __m256i high = _mm256_loadu_si256((const void *)(block + sizeof low));

    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) << 32;
}
#endif

#endif
