#include "storage/kv/pointer.h"

#include "storage/kv/checksum.h"

#define INVERTED_BITS UINT64_C(0xFFFFFFFF00000000) /* none that checksum_is_for_key tests */

enum {
    POINTER_SIZE_MAX = 3 * PACK_NUMBER_MAX + CHECKSUM_SIZE
};

bool pointer_is_allowed(struct slice kv_key)
{
    return kv_key.size && (kv_key.data[0] == KEYSPACE_BLOCK || kv_key.data[0] == KEYSPACE_PLAN ||
                           kv_key.data[0] == KEYSPACE_KEY_LIST_CHUNK);
}

bool pointer_unpack(struct slice kv_key, struct slice value, struct pointer *pointer)
{
    uint64_t checksum;

    if (value.size > POINTER_SIZE_MAX || value.size < CHECKSUM_SIZE || !pointer_is_allowed(kv_key))
        return false;
    value.size -= CHECKSUM_SIZE;
    memcpy(&checksum, value.data + value.size, sizeof checksum);
    if (checksum != (checksum_of(kv_key, value) ^ INVERTED_BITS))
        return false;

    struct unpack in = unpack_of(value);
    pointer->segment = unpack_number(&in);
    pointer->offset = unpack_number(&in);
    pointer->size = unpack_number(&in);
    return !in.failed;
}

void pointer_add(struct buffer *write_batch, struct slice kv_key, struct pointer pointer)
{
    char value[POINTER_SIZE_MAX];
    char *end = pack_number_at(value, pointer.segment);

    end = pack_number_at(pack_number_at(end, pointer.offset), pointer.size);

    const size_t size = (size_t)(end - value);
    const uint64_t checksum = checksum_of(kv_key, (struct slice){value, size}) ^ INVERTED_BITS;
    memcpy(end, &checksum, sizeof checksum);
    pack_slice(write_batch, kv_key);
    pack_slice(write_batch, (struct slice){value, size + CHECKSUM_SIZE});
}
