#include "base/byte_planes.h"

#include <errno.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/memory.h"

enum {
    COUNT_MAX = 1 << 20 /* far more than any chunk has */
};

int byte_planes_pack(const struct number_list *list, struct buffer *out)
{
    struct buffer plane = {0};
    struct buffer frame = {0};
    uint64_t bits = 0;
    size_t planes = 0;

    for (size_t i = 0; i < list->count; i++)
        bits |= list->items[i];
    for (; bits; bits >>= 8)
        planes++;
    pack_number(out, list->count);
    pack_number(out, planes);

    int err = buffer_reserve(&plane, list->count) ? 0 : error_plain(ENOMEM);
    for (size_t byte = 0; byte < planes && !err; byte++) {
        for (size_t i = 0; i < list->count; i++)
            plane.data[i] = (char)(list->items[i] >> 8 * byte);
        err = compress_zstd((struct slice){plane.data, list->count}, COMPRESS_QUICK, &frame);
        pack_slice(out, buffer_slice(&frame));
    }
    buffer_release(&plane);
    buffer_release(&frame);
    return err ? err : buffer_status(out);
}

static int refuse(void)
{
    return error_set(EUCLEAN, "the store is damaged: a list of numbers is malformed");
}

int byte_planes_unpack(struct unpack *in, struct number_list *list)
{
    const uint64_t count = unpack_number(in);
    const uint64_t planes = unpack_number(in);
    struct buffer plane = {0};

    list->count = 0;
    if (in->failed || count > COUNT_MAX || planes > sizeof *list->items)
        return refuse();
    int err = memory_grow(&list->items, &list->capacity, count + 1, sizeof *list->items);
    if (err)
        return err;
    memset(list->items, 0, count * sizeof *list->items);
    for (size_t byte = 0; byte < planes && !err; byte++) {
        err = decompress_zstd(unpack_slice(in), &plane);
        if (!err && plane.size != count)
            err = refuse();
        for (size_t i = 0; i < count && !err; i++)
            list->items[i] |= (uint64_t)(unsigned char)plane.data[i] << 8 * byte;
    }
    buffer_release(&plane);
    list->count = err ? 0 : count;
    return err;
}
