/* The checksum that ends every stored value: see kv.h. */
#ifndef STORAGE_KV_CHECKSUM_H
#define STORAGE_KV_CHECKSUM_H

#include "base/slice.h"

enum {
    CHECKSUM_SIZE = 8
};

uint64_t checksum_of(struct slice kv_key, struct slice record);

/* Whether a stored value was written under this KV key, even if its record is damaged. */
bool checksum_is_for_key(struct slice kv_key, struct slice value);

#endif
