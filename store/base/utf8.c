#include "base/utf8.h"

#include "base/cpu.h"

static bool is_ascii_without_nul(const char *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return !((word | (word - EACH_BYTE)) & UINT64_C(0x8080808080808080));
}

static size_t portable_prefix(struct slice bytes, size_t at)
{
    while (at < bytes.size) {
        if (bytes.size - at >= sizeof(uint64_t) && is_ascii_without_nul(bytes.data + at)) {
            at += sizeof(uint64_t);
            continue;
        }

        size_t size = bytes.data[at] ? slice_character_size(slice_after(bytes, at)) : 0;
        if (size == 0)
            break;
        at += size;
    }
    return at;
}

#ifdef AVX2_FUNCTION
#include <immintrin.h>

/*
 * Keiser and Lemire's validation algorithm. Each error that a pair of adjacent bytes can show has a
 * bit. Both nibbles of the first byte and the high nibble of the second each index a table of the
 * errors that they could be part of. A bit that is set in all three results is an error.
 */
enum {
    TOO_SHORT = 1 << 0,  /* a lead, then no continuation */
    TOO_LONG = 1 << 1,   /* ASCII, then a continuation */
    OVERLONG_3 = 1 << 2, /* E0, then 80 to 9F */
    TOO_HIGH = 1 << 3,   /* F4 or more, then 90 to BF */
    SURROGATE = 1 << 4,  /* ED, then A0 to BF */
    OVERLONG_2 = 1 << 5, /* C0 or C1, then a continuation */
    BAD_4 = 1 << 6,      /* F0, or F5 or more, then 80 to 8F */
    CONTINUED = 1 << 7,  /* two continuations: right only as a third or fourth byte */
    ANY_LOW = TOO_SHORT | TOO_LONG | CONTINUED,
    ABOVE_F4 = ANY_LOW | TOO_HIGH | BAD_4,
    CONTINUATION = TOO_LONG | OVERLONG_2 | CONTINUED,
};

/* clang-format off */
static const uint8_t by_first_high[16] = {
    TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG,
    CONTINUED, CONTINUED, CONTINUED, CONTINUED,
    TOO_SHORT | OVERLONG_2, TOO_SHORT, TOO_SHORT | OVERLONG_3 | SURROGATE,
    TOO_SHORT | TOO_HIGH | BAD_4,
};
static const uint8_t by_first_low[16] = {
    ANY_LOW | OVERLONG_2 | OVERLONG_3 | BAD_4, ANY_LOW | OVERLONG_2, ANY_LOW, ANY_LOW,
    ANY_LOW | TOO_HIGH, ABOVE_F4, ABOVE_F4, ABOVE_F4,
    ABOVE_F4, ABOVE_F4, ABOVE_F4, ABOVE_F4,
    ABOVE_F4, ABOVE_F4 | SURROGATE, ABOVE_F4, ABOVE_F4,
};
static const uint8_t by_second_high[16] = {
    TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT,
    CONTINUATION | OVERLONG_3 | BAD_4, CONTINUATION | OVERLONG_3 | TOO_HIGH,
    CONTINUATION | SURROGATE | TOO_HIGH, CONTINUATION | SURROGATE | TOO_HIGH,
    TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT,
};
/* clang-format on */

AVX2_FUNCTION static __m256i look_up(const uint8_t table[16], __m256i low_nibbles)
{
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                               _mm256_and_si256(low_nibbles, _mm256_set1_epi8(0x0F)));
}

/* A character that continues past `block` is checked with the next block. */
AVX2_FUNCTION static bool has_fault(__m256i before, __m256i block)
{
    __m256i straddle = _mm256_permute2x128_si256(before, block, 0x21);
    __m256i back_1 = _mm256_alignr_epi8(block, straddle, 15);
    __m256i back_2 = _mm256_alignr_epi8(block, straddle, 14);
    __m256i back_3 = _mm256_alignr_epi8(block, straddle, 13);

    __m256i faults = look_up(by_first_high, _mm256_srli_epi16(back_1, 4)) &
                     look_up(by_first_low, back_1) &
                     look_up(by_second_high, _mm256_srli_epi16(block, 4));
    __m256i third_or_fourth = _mm256_subs_epu8(back_2, _mm256_set1_epi8(0xE0 - 0x80)) |
                              _mm256_subs_epu8(back_3, _mm256_set1_epi8(0xF0 - 0x80));

    faults ^= third_or_fourth & _mm256_set1_epi8((char)CONTINUED);
    faults |= _mm256_cmpeq_epi8(block, _mm256_setzero_si256());
    return !_mm256_testz_si256(faults, faults);
}

/* Returns a character boundary shortly before the first error, or shortly before the end. */
AVX2_FUNCTION static size_t avx2_prefix(struct slice bytes)
{
    __m256i before = _mm256_set1_epi8(' ');
    size_t at = 0;

    for (; bytes.size - at >= sizeof before; at += sizeof before) {
        __m256i block = _mm256_loadu_si256((const void *)(bytes.data + at));
        __m256i ascii = _mm256_cmpgt_epi8(_mm256_min_epi8(before, block), _mm256_setzero_si256());

        if (_mm256_movemask_epi8(ascii) != -1 && has_fault(before, block))
            break;
        before = block;
    }
    return at ? slice_clip(bytes, at - 1).size : 0;
}
#endif

size_t utf8_prefix(struct slice bytes)
{
#ifdef AVX2_FUNCTION
    if (cpu_level() == CPU_AVX2)
        return portable_prefix(bytes, avx2_prefix(bytes));
#endif
    return portable_prefix(bytes, 0);
}

void utf8_add_any(struct buffer *out, struct slice bytes)
{
    while (bytes.size) {
        const size_t size = utf8_prefix(bytes);

        buffer_add(out, bytes.data, size);
        if (size < bytes.size)
            buffer_printf(out, "\\x%02X", (unsigned char)bytes.data[size]);
        bytes = slice_after(bytes, min(size + 1, bytes.size));
    }
}
