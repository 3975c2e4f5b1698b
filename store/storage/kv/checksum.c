#include "storage/kv/checksum.h"

#include "base/hash.h"

#define KV_KEY_BITS UINT64_C(0xFFFF) /* the checksum bits that depend only on the KV key */

uint64_t checksum_of(struct slice kv_key, struct slice record)
{
    uint64_t seed = hash_slice(kv_key, 0);

    return (hash_slice(record, seed) & ~KV_KEY_BITS) | (seed & KV_KEY_BITS);
}

bool checksum_is_for_key(struct slice kv_key, struct slice value)
{
    uint64_t checksum;

    if (value.size < CHECKSUM_SIZE)
        return false;
    memcpy(&checksum, value.data + value.size - CHECKSUM_SIZE, sizeof checksum);
    return ((checksum ^ hash_slice(kv_key, 0)) & KV_KEY_BITS) == 0;
}
