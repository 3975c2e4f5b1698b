#include "base/varint.h"

void pack_numbers(struct buffer *out, const void *numbers, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t number;

        memcpy(&number, (const char *)numbers + at, sizeof number);
        pack_number(out, number);
    }
}

void unpack_numbers(struct unpack *in, void *numbers, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t number = unpack_number(in);

        memcpy((char *)numbers + at, &number, sizeof number);
    }
}
