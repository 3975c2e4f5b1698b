/* A few keys out of many: those with the lowest hashes, whatever order threads offer them in. */
#ifndef LOAD_APPLY_KEY_SAMPLE_H
#define LOAD_APPLY_KEY_SAMPLE_H

#include "storage/kv/kv_key.h"
#include <pthread.h>
#include <stdatomic.h>

enum {
    KEY_SAMPLE_SIZE = 12
};

struct sampled_key {
    uint64_t hash;
    size_t size;
    char bytes[ENCODED_KEY_MAX];
};

struct key_sample {
    _Atomic uint64_t limit; /* no higher hash can get in */
    pthread_mutex_t lock;
    size_t count;
    struct sampled_key keys[KEY_SAMPLE_SIZE]; /* from the lowest hash up */
};

void key_sample_init(struct key_sample *sample);
void key_sample_add(struct key_sample *sample, uint64_t hash, struct slice key);

static inline void key_sample_offer(struct key_sample *sample, uint64_t hash, struct slice key)
{
    if (hash <= atomic_load_explicit(&sample->limit, memory_order_relaxed))
        key_sample_add(sample, hash, key);
}

#endif
