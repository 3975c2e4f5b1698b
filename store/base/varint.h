/*
 * Variable-length encoding of the two kinds of field in stored records:
 *
 *   number   unsigned LEB128: seven bits a byte, lowest first, the top bit set on all but the last
 *   slice    a number, then that many bytes
 *
 * Unpacking never reads past its input. Failure is sticky: check `failed` once, at the end.
 */
#ifndef BASE_VARINT_H
#define BASE_VARINT_H

#include "base/buffer.h"

enum {
    PACK_NUMBER_MAX = 10
};

static inline size_t pack_number_size(uint64_t number)
{
    size_t size = 1;

    for (; number >= 0x80; number >>= 7)
        size++;
    return size;
}

/* Writes a number into room that the caller has made. Returns the byte after it. */
static inline char *pack_number_at(char *at, uint64_t number)
{
    for (; __builtin_expect(number >= 0x80, 0); number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

static inline char *pack_slice_at(char *at, struct slice text)
{
    return slice_put(pack_number_at(at, text.size), text);
}

static inline void pack_number(struct buffer *out, uint64_t number)
{
    char *end = buffer_reserve(out, PACK_NUMBER_MAX);

    if (end)
        out->size += (size_t)(pack_number_at(end, number) - end);
}

static inline void pack_slice(struct buffer *out, struct slice text)
{
    pack_number(out, text.size);
    buffer_add_slice(out, text);
}

struct unpack {
    const char *at;
    const char *end;
    bool failed;
};

static inline struct unpack unpack_of(struct slice text)
{
    return (struct unpack){text.data, text.size ? text.data + text.size : text.data, false};
}

static inline bool unpack_has_more(const struct unpack *in)
{
    return !in->failed && in->at != in->end;
}

static inline uint64_t unpack_number(struct unpack *in)
{
    uint64_t number = 0;

    if (__builtin_expect(in->at != in->end && (unsigned char)*in->at < 0x80, 1))
        return (unsigned char)*in->at++;
    for (unsigned shift = 0; in->at != in->end && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*in->at++;

        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return number;
    }
    in->failed = true;
    return 0;
}

/* The result points into the input. */
static inline struct slice unpack_bytes(struct unpack *in, uint64_t size)
{
    if (size > (size_t)(in->end - in->at))
        in->failed = true;
    if (in->failed)
        return (struct slice){"", 0};
    in->at += size;
    return (struct slice){in->at - size, size};
}

static inline struct slice unpack_rest(struct unpack *in)
{
    return unpack_bytes(in, (size_t)(in->end - in->at));
}

static inline struct slice unpack_slice(struct unpack *in)
{
    return unpack_bytes(in, unpack_number(in));
}

/* Zigzag encoding of `to - from`: a small step in either direction gives a small number. */
static inline uint64_t zigzag_between(uint64_t from, uint64_t to)
{
    return (to - from) << 1 ^ (0 - ((to - from) >> 63));
}

static inline uint64_t zigzag_apply(uint64_t from, uint64_t step)
{
    return from + (step >> 1 ^ (0 - (step & 1)));
}

#endif
