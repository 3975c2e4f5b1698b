/* XXH3 hashes for checksums and fingerprints. They are stored on disk, so must never change. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <xxhash.h>
#ifdef HAVE_XXH_DISPATCH
#define XXH_DISPATCH_DISABLE_REPLACE
#include <xxh_x86dispatch.h>
#endif

#include "base/slice.h"

static inline uint64_t hash_slice(struct slice text, uint64_t seed)
{
#ifdef HAVE_XXH_DISPATCH
    /* This gives the same hash, using the widest vector instructions available. */
    if (text.size >= 1024)
        return XXH3_64bits_withSeed_dispatch(text.data, text.size, seed);
#endif
    return XXH3_64bits_withSeed(text.data, text.size, seed);
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    return XXH3_64bits_withSeed(&first, sizeof first, second);
}

#endif
