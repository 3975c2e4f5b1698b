/* The ranges of KV keys in which a damaged database may have lost records. */
#ifndef STORAGE_KV_GAPS_H
#define STORAGE_KV_GAPS_H

#include "base/buffer.h"
#include "storage/kv/kv_key.h"

/* Start one as {0}. */
struct gaps {
    struct buffer bounds; /* for each, its first and last key as slices */
};

/* An empty `last` stands for no limit. Running out of memory is sticky, as for a buffer. */
void gaps_add(struct gaps *gaps, struct slice first, struct slice last);
void gaps_release(struct gaps *gaps);

/* Whether a gap has a key from `start` on that shares its first `prefix` bytes. */
bool gaps_reach(const struct gaps *gaps, const struct kv_key *start, size_t prefix);

static inline bool gaps_touch(const struct gaps *gaps, const struct kv_key *prefix)
{
    return gaps_reach(gaps, prefix, prefix->size);
}

#endif
