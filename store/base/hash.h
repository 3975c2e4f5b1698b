/* XXH3, for checksums and fingerprints. The values are stored. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <xxhash.h>

#include "base/text.h"

static inline uint64_t hash_text(struct text text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text.data, text.size, seed);
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    return XXH3_64bits_withSeed(&first, sizeof first, second);
}

#endif
